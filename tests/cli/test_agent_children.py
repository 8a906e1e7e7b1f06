"""Children get the agent only if they can load it, and their CPU time is counted either way."""
import os
import platform
import re
import shutil
from collections import Counter

import pytest

from alone import ENGINES, agent_library, each_engine, time_in
from machine import IS_SANITIZED, needs_root, tool
from toolchain import SOURCES, make_once, run_tool

LAUNCHES = 14
MILLISECOND = 1e6


@pytest.fixture
def launcher(programs):
    return programs.build("launcher.c")


def libraries_of(program):
    return re.findall(r"(/\S+) \(0x", run_tool("ldd", program))


def make_child(tacho, programs, kind):
    path = tacho.directory / "brief"
    if kind in ("musl", "script"):
        recipe = (tool("musl-gcc"), "-O2", SOURCES / "brief.c")
        make_once(path, recipe, lambda output: run_tool(*recipe, "-o", output))
    elif kind == "old glibc":
        loader = next(name for name in libraries_of(tool("true")) if "ld-linux" in name)
        with open(loader, "rb") as file:
            older = re.sub(rb"(release version 2\.)\d\d", rb"\g<1>31", file.read())
        # Its first note changes too, to tell it from the agent's own.
        (tacho.directory / "ld-linux").write_bytes(older.replace(b"GNU\0", b"gnu\0", 1))
        (tacho.directory / "ld-linux").chmod(0o755)
        tacho.copy_in(programs.build("brief.c", "-Wl,--dynamic-linker=ld-linux"))
    elif kind == "32-bit" and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    else:
        tacho.copy_in(programs.build("brief.c", {"32-bit": "-m32", "static": "-static"}[kind]))
    if kind == "script":
        path.rename(path.with_name("interpreter"))
        path.write_text(f"#!{path.with_name('interpreter')} 5\n")
        path.chmod(0o755)
    return path


def time_by_name(recording):
    times = Counter()
    for sample in recording.samples:
        times[sample.thread] += sample.period
    return times


def launch(tacho, launcher, *words, engine="timer"):
    recording = tacho.record(launcher, *words, flags=ENGINES[engine])
    assert recording.result.stdout == "unharmed\n" * LAUNCHES
    assert all(line.startswith(("tacho: ", " ")) for line in recording.notices.splitlines())
    return recording


@pytest.mark.parametrize("kind", ["musl", "32-bit", "static", "script", "old glibc"])
def test_unharmed_and_counted(unprivileged, programs, launcher, kind):
    recording = launch(unprivileged, launcher, make_child(unprivileged, programs, kind), 5)
    assert time_by_name(recording)["brief"] >= 5 * (LAUNCHES - 1) * MILLISECOND
    assert not time_in(recording, "spin")


@pytest.mark.parametrize("first", [[], ["threads"], ["clear"]])
def test_sampled_however_it_is_started(unprivileged, programs, launcher, first):
    recording = launch(unprivileged, launcher, *first, programs.build("brief.c"), 3, engine="agent")
    assert len({sample.tid for sample in recording.samples
                if "spin" in (frame.function for frame in sample.frames)}) == LAUNCHES


def test_with_address_sanitizer(unprivileged, programs):
    program = programs.build("brief_threads.c", "-fsanitize=address")
    recording = unprivileged.record("env", "-i", program, flags=ENGINES["agent"])
    assert time_in(recording, "main", "steady")


@each_engine
def test_thread_sanitizer_finds_no_race_in_the_agent(unprivileged, programs, flags):
    program = programs.build("overlapping.c", "-fsanitize=thread")
    result = unprivileged.run("record", *flags, "--", program)
    assert "ThreadSanitizer" not in result.stderr


def test_ldd_does_not_list_the_agent(unprivileged):
    result = unprivileged.run("record", *ENGINES["timer"], "--", tool("ldd"), tool("true"))
    assert re.findall(r"(/\S+) \(0x", result.stdout) == libraries_of(tool("true"))


def test_preloaded(unprivileged, programs, launcher):
    result = unprivileged.beside(launcher).run(
        make_child(unprivileged, programs, "musl"), 0,
        environment={"LD_PRELOAD": str(agent_library(programs)), "TACHO_AGENT": "-q"})
    assert (result.stdout, result.stderr) == ("unharmed\n" * LAUNCHES, "")


@needs_root
def test_after_chroot(tacho, programs, launcher):
    for name in "/bin/sh", *libraries_of("/bin/sh"):
        (tacho.directory / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(name, tacho.directory / name[1:])
    tacho.copy_in(programs.build("brief.c"))
    recording = launch(tacho, launcher, "chroot", tacho.directory, "/brief", 5)
    assert time_by_name(recording)["brief"] >= 5 * (LAUNCHES - 3) * MILLISECOND


@needs_root
def test_as_another_user(tacho, programs, launcher):
    recording = launch(tacho, launcher, "user", 65534, programs.build("brief.c"), 5)
    assert time_by_name(recording)["brief"] >= 5 * (LAUNCHES - 3) * MILLISECOND


@needs_root
def test_setuid(tacho, unprivileged, programs, launcher):
    program = tacho.copy_in(programs.build("brief.c"))
    tacho.directory.chmod(0o755)
    os.chown(program, 1, 1)
    program.chmod(0o4755)
    launch(unprivileged, launcher, program, 0)


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitized tacho takes no LD_PRELOAD")
def test_the_environment_is_the_program_s_own(tacho):
    recording = tacho.record_shell("env -i /usr/bin/env; env | grep -e TACHO -e LD_ -e link_order",
                                   flags=ENGINES["timer"], environment={"LD_PRELOAD": "libm.so.6"})
    assert recording.result.stdout == "LD_PRELOAD=libm.so.6\n"


@each_engine
def test_short_children_have_the_time_that_the_shell_says(tacho, flags):
    recording = tacho.record(tool("bash"), "-c", f". {SOURCES}/short-children.sh 200; times",
                             flags=(*flags[:-2], "-F", "999"))
    own_user, own_system, user, system = (float(seconds) * 1e9 for seconds in
                                          re.findall(r"0m([\d.]+)s", recording.result.stdout))
    total = own_user + own_system + user + system
    times = time_by_name(recording)
    if "user mode only" not in recording.notices:
        assert sum(times.values()) == pytest.approx(total, rel=0.1)
    assert times["sed"] / sum(times.values()) == pytest.approx((user + system) / total, abs=0.1)


@each_engine
def test_short_threads(tacho, programs, flags):
    times = time_by_name(tacho.record(programs.build("brief_threads.c"),
                                      flags=(*flags[:-2], "-F", "999")))
    assert 0.7 * 240 * MILLISECOND <= times["request"] <= 1.5 * 240 * MILLISECOND
