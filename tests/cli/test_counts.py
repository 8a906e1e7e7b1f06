"""Every event of every thread and child is kept once, or counted as lost."""
import os
import signal

import pytest

from driver import EVERY_FAULT
from machine import LINUX
from steering import launch, stopped, wait_for_state

pytestmark = pytest.mark.threaded

# Small enough for an ordinary user's rings to hold a whole run.
SHORT_STACKS = (*EVERY_FAULT, "--call-graph", "dwarf,1024")
# What a process takes to start and end, generously.
OTHER_FAULTS = 1000


def touches(stacks):
    found = stacks.where(lambda stack: stack.user[-1:] == ("touch",))
    return {thread: found.of_thread(thread).count for thread in found.threads}


def test_threads(anyone, programs):
    recording = anyone.record(programs.workload("faults"), 3, 500, flags=EVERY_FAULT)
    assert touches(recording.stacks) == {"toucher-1": 500, "toucher-2": 1000, "toucher-3": 1500}
    assert recording.info["lost"] == 0
    times = [sample.time for sample in recording.samples]
    assert times == sorted(times)


def test_threads_with_stacks(anyone, programs):
    stacks = anyone.record(programs.workload("faults"), 2, 40, flags=SHORT_STACKS).stacks
    assert touches(stacks) == {"toucher-1": 40, "toucher-2": 80}
    [path] = stacks.paths_to("touch")
    assert path[2:] == ("toucher", "touch") and not stacks.through("touch").truncated()


def test_children_and_grandchildren(anyone, programs):
    run = f"{programs.workload('faults')} 2 300 </dev/null"
    recording = anyone.record_shell(f"{run} & sh -c '{run}; true' & {run}; wait", flags=EVERY_FAULT)
    assert touches(recording.stacks) == {"toucher-1": 900, "toucher-2": 1800}
    assert len({s.tid for s in recording.samples if s.frames[0].function == "touch"}) == 6


def test_period(tacho, programs):
    recording = tacho.record("taskset", "-c", min(os.sched_getaffinity(0)),
                             programs.workload("faults"), 1, 5000,
                             flags=("-e", "page-faults", "-c", "100"))
    assert touches(recording.stacks)["toucher-1"] in (49, 50, 51)
    assert recording.export("--weight", "period").count == 100 * recording.info["samples"]


def assert_all_accounted_for(recording, generated):
    kept, lost = recording.info["samples"], recording.info["lost"]
    assert generated <= kept + lost <= generated + OTHER_FAULTS
    assert (recording.summary.samples, recording.summary.lost) == (kept, lost)


def test_tiny_ring(anyone, programs):
    recording = anyone.record(programs.workload("faults"), 2, 10000,
                              flags=(*EVERY_FAULT, "-g", "-m", "4", "--no-realtime"))
    assert_all_accounted_for(recording, 30000)


@pytest.mark.parametrize("afterwards", [100, 0], ids=["midway", "at_the_end"])
def test_stopped_recorder(tacho, programs, afterwards):
    if not afterwards and LINUX < (6, 0):
        pytest.skip("before Linux 6.0 only a later sample reveals a loss")
    session, puppet = launch(tacho, programs, *EVERY_FAULT, "-m", "64K")
    with stopped(session.process):
        puppet.do(first=10000)
        if not afterwards:
            os.kill(puppet.pid, signal.SIGKILL)
    if afterwards:
        # It goes back to sleep once it has made room.
        wait_for_state(session.process.pid, "S")
        puppet.do(second=afterwards)
    recording = session.finish(status=0 if afterwards else 128 + signal.SIGKILL)
    assert recording.info["lost"] > 0
    assert_all_accounted_for(recording, 10000 + afterwards)
    assert recording.stacks.through("second").count == afterwards
    assert "of samples were lost" in recording.notices
    assert "were lost" in recording.read("report")
