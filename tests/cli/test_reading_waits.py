"""Blocked and runnable time, as the reading commands show it."""
import pytest

from napping import ASLEEP, MS, SCHEDULER, nap
from outputs import parse_script, parse_table

FOLDED_ASLEEP = "nap;main;rest;" + "".join(f"{name}_[k];" for name in SCHEDULER) + "[blocked]"


def folded(recording, *flags):
    lines = (line.rsplit(" ", 1) for line in recording.read("export", *flags).splitlines())
    return {stack: int(count) for stack, count in lines}


def heading(report):
    return [" ".join(line.split()) for line in report.split("\n\n")[0].splitlines()]


@pytest.mark.parametrize("flags, weights", [
    ([], [24 * MS, 75 * MS, MS]),
    (["--weight", "period"], [24 * MS, 75 * MS, MS]),
    (["--weight", "samples"], [24, 3, 1]),
    (["--event", "cpu-clock"], [24, 0, 0]),
    (["--event", "blocked"], [0, 75 * MS, 0]),
    (["--event", "runnable", "--weight", "samples"], [0, 0, 1])])
def test_export(tacho, flags, weights):
    stacks = ["nap;main;work", FOLDED_ASLEEP, "nap;main;work;[runnable]"]
    assert folded(nap(tacho), *flags) == {
        stack: weight for stack, weight in zip(stacks, weights) if weight}


def test_report_is_one_table_without_the_scheduler(tacho):
    report = nap(tacho).read("report")
    assert heading(report) == ["cpu-clock: 24 samples and 4 waits, 100.0 ms in all",
                               "24.00% on CPU 24.0 ms", "75.00% blocked 75.0 ms",
                               "1.00% runnable 1.0 ms"]
    assert parse_table(report.split("\n\n", 1)[1]) == {
        "[blocked]": (75, 75), "work": (24, 25), "[runnable]": (1, 1), "main": (0, 100),
        "rest": (0, 75)}


def test_the_scheduler_is_there_for_the_asking(tacho):
    report = nap(tacho).read("report", "--percent-limit", "0", "-g", "callee")
    table, tree = report.split("below it\n")
    assert parse_table(table)["sched3"] == (0, 75)
    assert [line.split()[-1] for line in tree.splitlines()[:2]] == ["[blocked]", "sched24"]


def test_a_kernel_thread_keeps_its_frames(tacho):
    assert parse_table(nap(tacho, asleep=SCHEDULER[:2]).read("report"))["sched0"] == (0, 75)


def test_report_of_one_event(tacho):
    recording = nap(tacho)
    report = recording.read("report", "--event", "blocked")
    assert heading(report) == ["Off the CPU: 3 waits, 75.0 ms in all", "100.00% blocked 75.0 ms"]
    assert parse_table(report)["rest"].total == 100 and "work" not in report
    report = recording.read("report", "--event", "cpu-clock")
    assert parse_table(report) == {"work": (100, 100), "main": (0, 100)}
    assert "blocked, runnable" in tacho.run("report", "--event", "idle", status=1).stderr


def test_waits_join_no_event_but_a_clock(tacho):
    faults, waits = nap(tacho, first="page-faults").read("report").split("Off the CPU: 4 waits")
    assert set(parse_table(faults)) == {"work", "main"}
    assert parse_table(waits)["rest"].total == pytest.approx(100 * 75 / 76, abs=0.01)
    result = tacho.run("export")
    assert result.stdout == "nap;main;work 24\n" and "exporting page-faults;" in result.stderr


def test_waits_without_stacks(tacho):
    recording = nap(tacho, asleep=[], preempted=[])
    assert folded(recording) == {"nap;main;work": 24 * MS, "nap;[blocked]": 75 * MS,
                                 "nap;[runnable]": MS}
    assert "The waits have no stacks" in recording.read("report")
    assert recording.info["truncated"] == 0
    assert [event["stacks"] for event in recording.info["events"]] == [True, False, False]
    assert [len(sample.frames) for sample in recording.samples] == [2] * 24 + [0] * 4


def test_some_waits_without_stacks(tacho):
    assert "1.32% of the waiting has no stack" in nap(tacho, preempted=[]).read("report")


def test_script_adds_no_frame(tacho):
    wait = parse_script(nap(tacho).read("script"))[24]
    assert (wait.event, wait.period) == ("blocked", 25 * MS)
    assert [frame.function for frame in reversed(wait.frames)] == ASLEEP
