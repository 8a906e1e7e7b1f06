"""`tacho record --off-cpu`. Waits only grow on a busy machine, so most bounds are from below."""
import os
import time

import pytest

from confinement import needs_tracefs
from driver import Recording, wait_until
from machine import needs_user_mode_only
from outputs import BLOCKED, RUNNABLE, assert_whole
from steering import Session, launch, pieces, start_beside, start_puppet, status_of
from toolchain import perf

OFF_CPU = ("--off-cpu", "-e", "cpu-clock", "--call-graph", "dwarf,4096")
MS = 1e6
UNSEEN = "of sleeps include the wait for a CPU"


def blocked(recording, thread):
    return recording.stacks.waiting(BLOCKED).of_thread(thread)


def sleeping_puppet(tacho, programs):
    puppet = start_puppet(tacho, programs)
    wait_until(lambda: status_of(puppet.pid, "State") == status_of(puppet.helper, "State") == "S")
    return puppet


def pause(milliseconds=50):
    time.sleep(milliseconds / 1000)


@needs_tracefs
@pytest.mark.threaded
@pytest.mark.parametrize("flags", ["", "--threads", "--overwrite"])
def test_nap_works_a_quarter_and_rests_the_rest(tacho, programs, flags):
    recording = tacho.record(programs.workload("nap"), 8, flags=(*OFF_CPU, *flags.split()))
    stacks = recording.export("--weight", "period")
    working, resting = stacks.waiting(None).through("work"), stacks.waiting(BLOCKED).through("rest")
    assert_whole(stacks, "main", "work")
    assert_whole(stacks, "main", "rest")
    assert all(stack.kernel for stack in resting)
    assert working.count == pytest.approx(8 * 10 * MS, rel=0.25)
    sleeps = [sample for sample in recording.samples if sample.event == "blocked"
              and "rest" in (frame.function for frame in sample.frames)]
    assert len(sleeps) == 8 and sum(sleep.period for sleep in sleeps) == resting.count
    # A busy machine prolongs every sleep, but none can reach into the time on the CPU around it.
    on_cpu = [sample.time * 1e9 for sample in recording.samples if sample.event == "cpu-clock"]
    for sleep in sleeps:
        end = sleep.time * 1e9
        assert sleep.period >= 0.85 * 30 * MS
        assert not any(end - sleep.period + MS < moment < end - MS for moment in on_cpu)
    assert stacks.waiting(RUNNABLE).through("rest") or UNSEEN in recording.notices
    rows = [line.split() for line in perf(tacho, "script", "-G", "-F", "event,period").splitlines()]
    assert sum(int(period) for period, event in rows
               if event == "blocked:") == stacks.waiting(BLOCKED).count


@needs_user_mode_only
def test_without_privilege_durations_are_right_and_stacks_missing(unprivileged, programs):
    start = time.monotonic_ns()
    recording = unprivileged.record(programs.workload("nap"), 5, flags=("--off-cpu",))
    elapsed = time.monotonic_ns() - start
    assert recording.notices.count("time off the CPU will have no stacks") == 1
    assert f"100.00% {UNSEEN}" in recording.notices
    waits = [sample.period for sample in recording.samples if sample.event == "blocked"]
    assert sum(period >= 29 * MS for period in waits) >= 5 and sum(waits) < elapsed - 50 * MS
    assert not recording.stacks.waiting(BLOCKED).functions


def test_waiting_for_a_cpu_is_not_sleeping(anyone, programs):
    cpu = [min(os.sched_getaffinity(0))]
    stacks = anyone.record(programs.build("threads.c"), "a", "b", "c", flags=OFF_CPU,
                           prepare=lambda: os.sched_setaffinity(0, cpu)).stacks
    spinners = stacks.where(lambda stack: stack.thread in ("a", "b", "c"))
    # Each needs 25 ms, and the main thread sleeps until they have had it.
    assert stacks.waiting(RUNNABLE).count >= 50 * MS
    assert spinners.waiting(BLOCKED).through("spin").count == 0
    assert stacks.of_thread("threads").waiting(BLOCKED).count >= 20 * MS


@needs_tracefs
def test_time_from_waking_to_running_is_runnable(tacho, programs):
    cpu = [min(os.sched_getaffinity(0))]
    session, puppet = launch(tacho, programs, *OFF_CPU,
                             prepare=lambda: os.sched_setaffinity(0, cpu))
    for _ in range(20):
        wait_until(lambda: status_of(puppet.helper, "State") == "S")
        puppet.do(helper=0)
    events = [sample.event for sample in session.finish().samples if sample.tid == puppet.helper
              and sample.event != "cpu-clock"]
    assert list(zip(events, events[1:])).count(("blocked", "runnable")) >= 20


@pytest.mark.threaded
def test_threads_that_were_asleep_before(anyone, programs):
    puppet = sleeping_puppet(anyone, programs)
    start = time.monotonic_ns()
    session = Session(anyone, *OFF_CPU, "-p", puppet.pid)
    pause()
    recording = session.stop()
    for thread, function in ("puppet", "serve"), ("helper", "help"):
        stacks = blocked(recording, thread)
        assert 50 * MS <= stacks.count <= time.monotonic_ns() - start
        assert stacks.through(function) == stacks and not stacks.truncated()


@pytest.mark.parametrize("flags", ["-t {helper}", "-t {helper} -p {other}"])
def test_siblings_of_a_chosen_thread_are_not_taken_for_asleep(tacho, programs, flags):
    puppet = sleeping_puppet(tacho, programs)
    flags = flags.format(helper=puppet.helper, other=start_beside(tacho, "cat").pid)
    assert Session(tacho, *OFF_CPU, *flags.split()).stop().stacks.threads - {"cat"} == {"helper"}


@pytest.mark.parametrize("event", ["", " cpu-clock"], ids=["all", "by_name"])
def test_time_while_paused_is_left_out(tacho, programs, event):
    puppet = sleeping_puppet(tacho, programs)
    session = Session(tacho, *OFF_CPU, "-D", "-1", "-p", puppet.pid)
    at_most = 0
    for _ in range(2):
        pause()
        start = time.monotonic_ns()
        session.send("enable" + event)
        pause(20)
        session.send("disable" + event)
        at_most += time.monotonic_ns() - start
        puppet.do(helper=1)
    assert 40 * MS <= blocked(session.stop(), "helper").count <= at_most


@pytest.mark.threaded
@pytest.mark.parametrize("flag", ["--switch-output", "--overwrite"])
def test_long_wait_is_shared_among_the_pieces(tacho, programs, flag):
    puppet = sleeping_puppet(tacho, programs)
    start = time.monotonic_ns()
    session = Session(tacho, *OFF_CPU, flag, "-p", puppet.pid)
    for command in "snapshot", "snapshot", "stop":
        pause()
        session.send(command)
    session.finish()
    elapsed = time.monotonic_ns() - start
    parts = pieces(tacho) + [Recording(tacho)] * (flag == "--overwrite")
    shares = [blocked(part, "helper").through("help").count for part in parts]
    assert len(shares) == 3 and min(shares) >= 50 * MS and sum(shares) <= elapsed
