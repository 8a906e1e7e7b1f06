"""<tacho/agent.h>, called by tests/programs/obedient.c."""
import errno
from collections import Counter

import pytest

from alone import INCLUDE, agent_library, ask, obedient_with_api, touched, touched_in_each
from driver import Recording, wait_until
from outputs import parse_script, parse_table

PAUSED = 1 << 7
LABELLED = ["touch 1", "label search", "touch 2", "label log in", "touch 4", "label", "touch 8"]


@pytest.fixture(scope="module")
def obedient(programs):
    return obedient_with_api(programs)


@pytest.fixture
def program(unprivileged, obedient):
    return unprivileged.beside(obedient)


def succeed(program, *words):
    assert program.run(*words).stdout == "0\n" * len(words)


@pytest.mark.parametrize("words", [
    ["spawn 20", "spawned", "start"],
    ["start", "spawn 20", "spawned"],
    ["spawn 20", "start", "spawned"],
    ["spawn 20", *["start", "stop"] * 3, "start", *["pause", "resume"] * 5, "spawned"]])
def test_each_thread_has_one_event_until_it_ends(unprivileged, program, words):
    process = program.start()
    for word in "shut", *words:
        assert ask(process, word) == 0
    wait_until(lambda: ask(process, "events") == 21)
    ask(process, "open")
    wait_until(lambda: ask(process, "events") == 1)
    assert ask(process, "stop") == ask(process, "events") == 0
    program.finish(process)
    samples = Recording(unprivileged).samples
    faults = Counter(sample.tid for sample in samples if sample.frames[0].function == "touch")
    assert list(faults.values()) == [5] * 20


def test_pause_dump_stop_and_start_again(unprivileged, program):
    succeed(program, f"flags {PAUSED}", "start", "touch 1", "resume", "touch 2", "pause",
            "touch 4", "resume", "touch 8", "dump first", "touch 16", "dump", "touch 32", "stop",
            "touch 64", "flags 0", "output again", "start", "touch 128")
    assert [touched(unprivileged, name) for name in ("first", "perf.data", "again")] == [
        10, 32, 128]
    assert touched_in_each(unprivileged, "perf.data.2*") == [16]
    assert len(unprivileged.files()) == 4


@pytest.mark.parametrize("words, number, message", [
    *[([verb], errno.ESRCH, "call tacho_agent_start() first")
      for verb in ("pause", "resume", "dump", "stop")],
    (["start", "start"], errno.EBUSY, "stop it first"),
    (["flags 4096", "start"], errno.E2BIG, "flag"),
    (["event cs,faults", "start"], errno.EINVAL, "one event"),
    (["output missing/file", "start"], errno.ENOENT, "cannot write")])
def test_errors(program, words, number, message):
    result = program.run(*words, "message")
    assert int(result.stdout.split()[-2]) == number and message in result.stderr


@pytest.mark.parametrize("path", ["missing/file", "perf.data"])
def test_a_dump_to_a_bad_path_loses_nothing(unprivileged, program, path):
    result = program.run("start", "touch 3", f"dump {path}", "message", "touch 5")
    assert result.stdout.split()[2] != "0" and "they are in" in result.stderr
    assert touched_in_each(unprivileged) == [3, 5]


def test_start_after_a_failure_and_fork(unprivileged, program):
    program.run("output missing/file", "start", "output perf.data", "start", "touch 3", "fork",
                "touch 5", "stop")
    assert touched_in_each(unprivileged) == [3, 5]


def test_a_thread_from_before_the_start_ends_the_process(unprivileged, program):
    result = program.run("survivor", "start", "touch 3", "pthread_exit")
    assert result.stdout.endswith("buffered\n") and touched(unprivileged) == 3


@pytest.mark.parametrize("way", ["alone", "after a dump", "under record"])
def test_labels(unprivileged, program, obedient, way):
    if way == "under record":
        unprivileged.record(obedient, *LABELLED,
                            flags=("--engine", "agent", "-e", "page-faults:u", "-c", "1", "-g"))
    else:
        succeed(program, "start", *[*LABELLED, "dump"] * (way != "alone"), *LABELLED)
    recording = Recording(unprivileged)
    assert touched(unprivileged) == 15
    assert touched(unprivileged, "perf.data", "--label", "search") == 2
    samples = parse_script(recording.read("script", "--label", "log in"))
    assert [sample.frames[0].function for sample in samples].count("touch") == 4
    assert parse_table(recording.read("report", "--label", "log in"))["touch"].self == round(
        400 / len(samples), 1)
    assert sorted(recording.info["labels"]) == ["log in", "search"]
    assert "search" in recording.read("info")
    assert "search" in unprivileged.run("report", "--label", "serch", status={1, 2}).stderr


def test_from_cxx_through_dlopen(unprivileged, programs):
    program = programs.build("late_agent.cc", INCLUDE)
    unprivileged.beside(program).run(agent_library(programs))
    stacks = Recording(unprivileged).stacks
    assert stacks.paths_to("before") and stacks.paths_to("after")
    assert not stacks.through("before").truncated() and not stacks.through("after").truncated()
