"""What a stranger installs, run after the clone that made it is gone. See `make test-packages`."""
import shutil
import subprocess

import pytest

from confinement import DENIALS, seccomp
from driver import Recording
from machine import REPOSITORY, needs_root, tool
from outputs import assert_whole
from toolchain import run_tool

pytestmark = pytest.mark.packages


@pytest.fixture(scope="module")
def forms(scratch):
    clone = scratch / "clone"
    run_tool("git", "-c", "safe.directory=*", "clone", "--quiet", REPOSITORY.as_uri(), clone)
    for words in ["install", f"PREFIX={scratch}/a prefix"], ["package"]:
        subprocess.run([tool("make"), "-C", clone, *words], check=True,
                       env={"PATH": "/usr/bin:/bin"})
    [package] = clone.glob("build/*.deb")
    run_tool("dpkg", "-x", package, scratch / "unpacked")
    (scratch / "alone").mkdir()
    shutil.copy(clone / "build/tacho-static", scratch / "alone/tacho")
    shutil.rmtree(clone)
    return {"installed": scratch / "a prefix/bin/tacho", "deb": scratch / "unpacked/usr/bin/tacho",
            "static": scratch / "alone/tacho"}


@pytest.fixture(params=["installed", "deb", "static"])
def shipped(request, forms, unprivileged):
    return unprivileged.beside(forms[request.param])


@pytest.mark.parametrize("engine", ["kernel", "agent", "timer", "auto"])
def test_the_main_job(shipped, programs, engine):
    """`auto` has to do without perf_event_open."""
    recording = shipped.record(programs.workload("split"), 300, flags=["--engine", engine],
                               prepare=seccomp(DENIALS["EPERM"]) if engine == "auto" else None)
    assert_whole(recording.stacks, "main", "heavy")
    assert " spin " in recording.read("report")
    shipped.run("flame")
    assert "<canvas" in (shipped.directory / "flame.html").read_text()


@pytest.mark.parametrize("form", ["installed", "deb"])
def test_manual_and_completion_are_there(forms, form):
    share = forms[form].parents[1] / "share"
    assert "--off-cpu" in run_tool("man", "-M", share / "man", "tacho", "record")
    for path in ("bash-completion/completions/tacho", "zsh/site-functions/_tacho",
                 "fish/vendor_completions.d/tacho.fish", "doc/tacho/docs/recording.md"):
        assert (share / path).stat().st_size > 100


@needs_root
def test_the_static_program_in_an_empty_root(forms, tacho, programs):
    """With nothing but /proc and /sys, which every container has."""
    tacho.copy_in(forms["static"])
    run_tool("gcc", "-O2", "-static", REPOSITORY / "workloads/split.c", "-o",
             tacho.directory / "split")
    inside = tacho.beside(tool("unshare"))
    inside.run("--mount", "sh", "-ec", """
        mkdir proc sys
        mount --rbind /proc proc
        mount --rbind /sys sys
        /usr/sbin/chroot . /tacho record -z -e cpu-clock -- /split 300
        /usr/sbin/chroot . /tacho flame
        /usr/sbin/chroot . /tacho stat -o counts -- /split 1
        /usr/sbin/chroot . /tacho report >report""")
    assert " spin " in (tacho.directory / "report").read_text()
    assert "page-faults" in (tacho.directory / "counts").read_text()
    assert_whole(Recording(tacho).stacks, "main", "heavy")


def test_the_static_program_says_what_it_lacks(forms, tacho, programs):
    static = tacho.beside(forms["static"])
    static.record(programs.workload("split"), 50)
    assert "cannot be loaded" in static.run("annotate", "spin", status={0, 1}).stderr
    assert "a user" in static.run("record", "-u", "no-such-user", status=125).stderr
