"""CPU time that ends with a thread, before a period is over."""
import json
import os

import pytest

from driver import Recording
from machine import LINUX, needs_root, tool
from steering import Session, start_beside
from toolchain import perf

PERIOD = 4000000
CLOCK = ("-e", "cpu-clock", "-F", 10 ** 9 // PERIOD)


def assert_times(recording, printed):
    """Each thread also has its start and end, which it cannot measure itself."""
    heavy, light = map(int, printed.split())
    stacks = recording.stacks
    assert stacks.through("[unsampled]").count > stacks.count / 2
    if "[ended threads]" in stacks.threads:
        assert stacks.count * PERIOD == pytest.approx(heavy + light, rel=0.35)
        return
    for name, time in ("heavy", heavy), ("light", light):
        assert 0.7 * time < stacks.of_thread(name).count * PERIOD < 1.3 * time + heavy / 10


def test_their_time_is_counted_under_their_names(anyone, programs):
    recording = anyone.record(programs.build("short_threads.c"), 200, flags=CLOCK)
    assert_times(recording, recording.result.stdout)
    assert recording.read("export") == recording.read("export", "--weight", "samples")
    assert "is [unsampled]: CPU time that no sample covers" in recording.read("report")
    rows = json.loads(recording.read("report", "--json"))["events"][0]["rows"]
    assert rows[0]["symbol"] == "[unsampled]"
    assert rows[0]["self"]["weight"] == recording.info["events"][0]["unsampled_weight"]
    assert "[unsampled]" in perf(anyone, "script", "--force")


@needs_root
@pytest.mark.skipif(LINUX < (7, 0), reason="needs a kernel that reports an ended thread's time")
@pytest.mark.parametrize("user", ["tacho", "loner"])
def test_none_is_left_without_a_name(request, user, programs):
    tacho = request.getfixturevalue(user)
    recording = tacho.record(programs.build("short_threads.c"), 100, flags=CLOCK)
    assert "[ended threads]" not in recording.stacks.threads
    assert_times(recording, recording.result.stdout)


def test_the_thread_that_starts_them_is_sampled(anyone, programs):
    """On one CPU it switches straight to each, and the kernel would hand that its period."""
    recording = anyone.record(tool("taskset"), "-c", min(os.sched_getaffinity(0)),
                              programs.build("starter.c"), flags=("-e", "cpu-clock", "-F", 1000))
    assert recording.stacks.through("prepare").count > 0.6 * int(recording.result.stdout) / 1e6


def test_when_attached(anyone, programs):
    target = start_beside(anyone, programs.build("short_threads.c"), 200, "wait")
    session = Session(anyone, *CLOCK, "-p", target.pid)
    target.stdin.write(b"\n")
    target.stdin.flush()
    printed = target.stdout.readline()
    assert_times(session.stop(), printed)


@pytest.mark.parametrize("flag", ["--keep-stacks", "--threads", "--overwrite"])
def test_in_every_form(tacho, programs, flag):
    result = tacho.run("record", *CLOCK, flag, "--", programs.build("short_threads.c"), 100)
    assert_times(Recording(tacho), result.stdout)


def test_other_events_get_no_such_samples(tacho, programs):
    recording = tacho.record(programs.build("short_threads.c"), 20,
                             flags=("-e", "page-faults", "-c", 10))
    assert "[unsampled]" not in recording.stacks.functions
