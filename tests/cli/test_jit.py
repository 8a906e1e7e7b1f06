"""Names for generated code, from perf maps and jitdump files."""
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from driver import Recording, wait_until
from machine import needs_root, tool
from outputs import ENOUGH_SAMPLES, Stacks
from toolchain import SOURCES, build_java, perf, run_tool

FLAGS = ("-e", "cpu-clock", "-F", "4000", "--call-graph", "dwarf,2048")
A, B, C = "10000000", "10000100", "10000200"
ADVICE = "wrote no map"
REUSED = "[reused address]"
# The journal has this command line too, where a space comes before each name.
UNTIL_NAMED = r"until tr '\0' '\n' <perf.data.names | grep -qa '[^ ]{}$'; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def remove_maps(request):
    """Every program here adds its pid to the file "pids"."""
    user = request.getfixturevalue("anyone" if "anyone" in request.fixturenames else "tacho")
    yield
    with suppress(FileNotFoundError):
        for pid in (user.directory / "pids").read_text().split():
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.fixture
def jit(programs):
    return programs.build("jit.c")


def run(address):
    return "run", address, 20


def leaves(stacks):
    """The well sampled functions of generated code."""
    found = {stack.user[-1] for stack in stacks if stack.user}
    return {name for name in found if name.endswith("_[j]") or name == "[anon]"
            if stacks.through(name).count >= ENOUGH_SAMPLES}


def history(recording):
    """The generated functions that ran, in order. A recorder that is held up may not know when
    one gave way to the next."""
    names = [sample.frames[0].function for sample in recording.samples
             if sample.frames[0].path == "//anon" and sample.frames[0].function != REUSED]
    return [name for name, before in zip(names, [None, *names]) if name != before]


def record_runtime(tacho, *command):
    return tacho.record("sh", "-c", 'echo $$ >pids; exec "$@"', "sh", *command,
                        flags=("-e", "cpu-clock", "-F", "500"))


def samples_in(stacks, text):
    return stacks.where(lambda stack: any(text in name and name.endswith("_[j]")
                                          for name in stack.user)).count


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(anyone, flag):
    script = anyone.copy_in(SOURCES / "hot.js")
    recording = record_runtime(anyone, tool("node"), flag, script)
    assert samples_in(recording.stacks, f"hot {script}") >= 40
    assert "perf-" not in recording.notices and "jit-" not in recording.notices


@pytest.fixture(scope="module")
def classes(scratch):
    return build_java(scratch / "classes", "Hot.java")


def test_java_names_its_code_as_it_exits(anyone, classes):
    recording = record_runtime(anyone, tool("java"), "-XX:-UsePerfData",
                               "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                               "-XX:+DumpPerfMapAtExit", "-cp", classes, "Hot")
    assert samples_in(recording.stacks, "long Hot.hot(long)") >= ENOUGH_SAMPLES
    assert "perf-" not in recording.notices


def test_node_uses_addresses_again(tacho):
    recording = record_runtime(tacho, tool("node"), "--expose-gc", "--perf-basic-prof",
                               SOURCES / "reused.js")
    jobs = [int(found[1]) for sample in recording.samples
            if (found := re.search(r"job(\d+)", sample.frames[0].function))]
    assert len(set(jobs)) >= 8
    assert sum(later < job for job, later in zip(jobs, jobs[1:])) == 0


def test_map_gives_the_function_of_each_samples_time(anyone, jit):
    steps = [word for name in "abcd" for word in ("tell", f"{A} 100 {name}\n", *run(A))]
    recording = anyone.record(jit, *steps, "tell", "100000f0 110 overlaps\n", *run(B), flags=FLAGS)
    assert history(recording) == [*"abcd", "overlaps"]


def test_map_that_is_written_anew_for_each_function(tacho, jit):
    steps = [word for name in ("one", "two", "three")
             for word in ("retell", f"{A} 100 {name}\n", *run(A))]
    assert history(tacho.record(jit, *steps, flags=FLAGS)) == ["one", "two", "three"]


def test_lines_that_come_together_leave_their_address_unnamed(anyone, jit):
    text = (f"{A} 300 old\n0x{B} 0x100 _ZN3new4nameEv@1; x\n10000800 100 never hit\n"
            f"{C} 100 half a li")
    recording = anyone.record(jit, *run(A), *run(B), *run(C), "map", text, flags=FLAGS)
    assert leaves(recording.stacks) == {"old_[j]", f"{REUSED}_[j]"}
    assert recording.path.read_bytes().count(b"never hit") == 1, "only in the command line"
    recording = anyone.record(jit, "map", text, "sh", "true", "run", B, 100, flags=FLAGS)
    assert "_ZN3new4nameEv@1: x_[j]" in leaves(recording.stacks)


def test_buffered_map_gives_no_function_the_samples_of_another(tacho, jit):
    padding = "20000000 10 padding\n" * 205
    recording = tacho.record(jit, "tell", f"{A} 100 early\n{padding}", "run", A, 300,
                             "map", f"{A} 100 late\n{padding}", flags=FLAGS)
    assert "late_[j]" not in recording.stacks.functions
    assert "written line by line" in recording.notices


def test_map_at_exit_does_not_name_the_code_that_was_there_before(tacho, jit):
    """The recorder looks at the code before it adds another name to the journal."""
    recording = tacho.record(
        jit, *run(A), "map", f"{B} 100 seen\n", *run(B), "sh", UNTIL_NAMED.format("seen"),
        "change", "map", f"{C} 100 changed\n", *run(C), "sh", UNTIL_NAMED.format("changed"),
        *run(A), "map", f"{A} 100 last\n", flags=FLAGS)
    assert history(recording) == ["seen", "changed", "last"]
    assert f"{REUSED}_[j]" in leaves(recording.stacks)


def test_dump_that_is_cut_does_not_vouch_for_an_address_that_changes_hands(tacho, jit):
    recording = tacho.record(jit, "load", A, "first", "load", B, "lasting", *run(A),
                             "load", A, "second", "sh", "printf half | tee -a jit-*.dump",
                             *run(A), *run(B), flags=FLAGS)
    assert leaves(recording.stacks) == {"first_[j]", f"{REUSED}_[j]", "lasting_[j]"}


def test_each_file_of_a_rotation_has_the_functions_of_its_time(tacho, jit):
    steps = [word for name in "abc" for word in ("tell", f"{A} 100 {name}\n", "run", A, 40)]
    tacho.run("record", *FLAGS, "--switch-output=8K", "--", jit, *steps)
    names = [name for path in tacho.files() if path.startswith("perf.data.")
             for name in history(Recording(tacho, name=path))]
    assert names == sorted(names) and set(names) == set("abc")


def attach(tacho, jit, *steps):
    """Records the process that gets to the end of the steps, as it runs the loop at A."""
    target = tacho.beside(jit).start(*steps, "wait", "run", A, 60000)
    pid = int(target.stdout.readline())
    target.stdin.write(b"\n")
    target.stdin.flush()
    tacho.run("record", *FLAGS, "-p", pid, "--", jit, "run", C, 100)
    return leaves(Recording(tacho).stacks)


def test_attaching_takes_the_last_function_of_an_address(anyone, jit):
    assert attach(anyone, jit, "map", f"{A} 100 old\n{A} 100 new\n") == {"new_[j]"}


@pytest.mark.parametrize("steps", [
    ("map", f"{A} 100 inherited\n", "fork", "fork"),
    ("load", A, "inherited", "fork", "fork"),
    ("load", A, "inherited", "leave"),
], ids=["map", "dump", "orphan"])
def test_attaching_to_a_forked_child(anyone, jit, steps):
    assert attach(anyone, jit, *steps) == {"inherited_[j]"}


@pytest.mark.parametrize("name", [lambda text: ("tell", f"{A} 100 {text}\n"),
                                  lambda text: ("load", A, text)], ids=["map", "dump"])
def test_child_keeps_what_it_inherited_when_its_parent_moves_on(anyone, jit, name):
    recording = anyone.record(jit, *name("inherited"), *run(A), "split", 3, *run(A),
                              "run", A, 60, *name("parent's"), *run(A), flags=FLAGS)
    assert history(recording) == ["inherited", "parent's", "inherited"]


def test_agent_gives_a_child_its_parents_names(tacho, jit):
    recording = tacho.record(jit, "map", f"{A} 100 inherited\n", "fork", "run", A, 100,
                             flags=("-e", "cpu-clock", "--engine", "agent"))
    assert leaves(recording.stacks) == {"inherited_[j]"}


def record_with_perf(tacho, *command):
    perf(tacho, "record", "-N", "-o", "perf.data", *FLAGS, *command)
    result = tacho.run("export", "--weight", "samples")
    return leaves(Stacks.parse(result.stdout)), result.stderr


def test_perfs_recording_does_not_choose_among_the_functions_of_an_address(tacho, jit):
    names, notices = record_with_perf(
        tacho, jit, "map", f"{A} 100 old\n{B} 100 only\n{B} 100 only\n", *run(A), *run(B),
        "map", f"{A} 100 new\n", *run(A))
    assert names == {f"{REUSED}_[j]", "only_[j]"} and notices.count(REUSED) == 1


def test_child_has_its_parents_names_in_perfs_recording(tacho, jit):
    names, _ = record_with_perf(tacho, jit, "memory", "shm", "map", f"{A} 100 inherited\n", "fork",
                                "fork", "map", f"{B} 100 own\n", *run(A), *run(B))
    assert names == {"inherited_[j]", "own_[j]"}


def test_map_that_is_replaced_and_then_removed(tacho, jit):
    """Each wait lasts until the recorder has read the map."""
    recording = tacho.record(
        jit, "map", f"{A} 100 kept\n{B} 100 outdated\n", *run(B),
        "sh", UNTIL_NAMED.format("outdated"), "sh", f"rm $MAP; echo {B} 200 replaced >$MAP",
        *run(C), "sh", UNTIL_NAMED.format("replaced"), "map", "10000300 100 last\n",
        "sh", "rm $MAP", *run("10000300"), *run(A), flags=FLAGS)
    assert history(recording) == ["outdated", "replaced", "last", "kept"]


def test_dump_names_an_address_by_time_and_outranks_a_map(anyone, jit):
    recording = anyone.record(
        jit, "load", A, "first", *run(A), "load", A, "second", *run(A), "move", A, B,
        "load", A, "third", *run(A), *run(B), *run(C), "map", f"{A} 300 from the map\n",
        flags=FLAGS)
    assert history(recording) == ["first", "second", "third", "second", "from the map"]


def test_processes_have_their_own_names_and_children_their_parents_too(anyone, jit):
    other = f"{jit} map '{A} 100 other\n' run {A} 20"
    recording = anyone.record(
        jit, "map", f"{A} 100 shared\n{B} 100 parent\n", *run(B), "sh", other, "fork", "fork",
        "map", f"{B} 100 grandchild\n", *run(B), *run(A), flags=FLAGS)
    assert history(recording) == ["parent", "other", "grandchild", "shared"]


@pytest.mark.parametrize("kind", ["memfd", "shm", "tmpfile", "file", "private", "zero", "sysv"])
def test_code_in_a_file(anyone, jit, kind):
    """A leaf without a frame is unwound by reading its code, so the program waits for that."""
    process = anyone.start("record", *FLAGS, "--", jit, "memory", kind, "map", f"{A} 100 mapped\n",
                           "load", B, "dumped", *run(A), *run(B), "wait")
    process.stdout.readline()
    wait_until(lambda: re.search(rf"(?m)^\s*{B[:-2]}\w\w$", anyone.run(
        "script", "-G", "-F", "ip", status={0, 1}).stdout))
    recording = Recording(anyone, anyone.finish(process, typed=b"\n"))
    for name in "mapped_[j]", "dumped_[j]":
        assert any(path[0] == "_start" for path in recording.stacks.paths_to(name))


@pytest.mark.parametrize("change, reason", [
    ("mv $MAP real; ln -s $PWD/real $MAP", "symbolic link"),
    ("rm $MAP; mkfifo $MAP", "not a regular file"),
    ("touch -d '-5 seconds' $MAP", "left over"),
    ("echo nonsense >$MAP", "no line of the form"),
    pytest.param("chown nobody $MAP", "belongs neither", marks=needs_root),
], ids=["link", "pipe", "old", "junk", "foreign"])
def test_map_is_ignored_with_the_reason(tacho, jit, change, reason):
    recording = tacho.record(jit, "map", f"{A} 100 wrong\n", "sh", change, *run(A), flags=FLAGS)
    assert leaves(recording.stacks) == {"[anon]"}
    assert recording.notices.count(reason) == 1 and ADVICE not in recording.notices


@needs_root
def test_strangers_dump_is_ignored(tacho, jit):
    recording = tacho.record(jit, "load", A, "wrong", *run(A), flags=FLAGS,
                             environment={"DUMP_OWNER": "65534"})
    assert leaves(recording.stacks) == {"[anon]"}
    assert recording.notices.count("belongs neither") == 1


def test_missing_map_is_mentioned_once(tacho, jit):
    recording = tacho.record(jit, *run(A), *run(B), "fork", *run(A), *run(B), flags=FLAGS)
    assert leaves(recording.stacks) == {"[anon]"}
    assert recording.notices.count(ADVICE) == 1
    assert "Java" not in recording.notices and "node" not in recording.notices


def test_advice_on_a_missing_map_is_for_that_runtime(tacho):
    notices = record_runtime(tacho, tool("node"), SOURCES / "hot.js").notices
    assert "--perf-basic-prof" in notices and "Java" not in notices


@needs_root
def test_container_has_its_own_map_even_once_it_is_gone(tacho, jit):
    if subprocess.call([tool("unshare"), "-mpf", "true"]):
        pytest.skip("cannot make namespaces")
    # The recorder too has a /tmp of its own, for the decoy. Both hide the tests' directory.
    tacho.copy_in(jit)
    private_tmp = "mount --no-canonicalize -t tmpfs none /tmp"
    inside = f"{private_tmp}; exec ./jit run {A} 100 sh 'rm pids' map '{A} 100 inside\n'"
    outside = (f'{private_tmp}; ./tacho record {" ".join(FLAGS)} -- sh -ec '
               f"""'unshare -mpf sh -ec "$0"; echo {A} 100 outside >/tmp/perf-1.map' "$0" """)
    tacho.copy_in(tacho.program)
    run_tool("unshare", "-m", "sh", "-ec", outside, inside, cwd=tacho.directory)
    assert leaves(Stacks.parse(tacho.output("export"))) == {"inside_[j]"}


def test_journal_has_the_names_when_the_recorder_is_killed(tacho, jit):
    def read():
        return leaves(Stacks.parse(tacho.run("export").stdout))

    process = tacho.start("record", *FLAGS, "--", jit, *run(A), "map", f"{A} 100 early\n",
                          "sh", "sleep 60")
    wait_until(lambda: "perf.data.names" in tacho.files() and read() == {"early_[j]"})
    os.killpg(process.pid, signal.SIGKILL)
    tacho.finish(process, status=-signal.SIGKILL)
    assert read() == {"early_[j]"}


def test_perf_sees_ordinary_anonymous_memory(tacho, jit):
    tacho.record(jit, "map", f"{A} 100 for both\n", *run(A), flags=FLAGS)
    text = perf(tacho, "script", "--show-mmap-events")
    assert "rwxp //anon" in text and "for both+0x" in text and "[jit]" not in text
