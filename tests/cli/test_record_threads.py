"""`tacho record --threads`, and the count of losses with and without it."""
import os
import re
from resource import RLIMIT_NOFILE, RLIMIT_NPROC

import pytest

from confinement import needs_tracefs
from machine import IS_SANITIZED
from outputs import assert_one_message, assert_whole, parse_script
from steering import (FAULT_STACKS, FAULTS, GETPPID, Session, launch, status_of, stopped,
                      threads_of, touches, touches_by_perf, wait_for_state)
from toolchain import perf

pytestmark = pytest.mark.threaded

CPUS = sorted(os.sched_getaffinity(0))
ONLINE = os.sysconf("SC_NPROCESSORS_ONLN")
TOTALS = re.compile(r"thread \d+: CPUs (\S+), affinity (\S+), (\d+) samples, (\d+) wake-ups, "
                    r"(\d+) bytes written(?:, compressed to (\d+))?")


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "compressed"])
def test_directory_is_merged_by_time(anyone, programs, flags):
    session, puppet = launch(anyone, programs, *FAULT_STACKS, "--threads", "-v", *flags)
    for cpu, verb in [(CPUS[0], "first"), (CPUS[-1], "second")] * 2:
        os.sched_setaffinity(puppet.pid, [cpu])
        puppet.do(**{verb: 10})
    recording = session.finish()
    parts = [recording.path / f"data.{number}" for number in range(ONLINE)]
    assert set(recording.path.iterdir()) == {recording.path / "data", *parts}
    for samples in recording.samples, parse_script(perf(anyone, "script", "--force")):
        leaves = [sample.frames[0].function for sample in samples]
        assert [name for name in leaves if name in ("first", "second")] == (
            ["first"] * 10 + ["second"] * 10) * 2
        assert len(samples) == recording.summary.samples
    assert_whole(recording.stacks, "main", "serve", "obey", "fault", "second")

    rows = TOTALS.findall(recording.notices)
    assert sum(int(row[2]) for row in rows) == recording.summary.samples
    assert [int(row[5] or row[4]) for row in rows] == [part.stat().st_size for part in parts]
    assert all(row[0] == row[1] and int(row[3]) and (not flags or row[2] == "0" or row[5])
               for row in rows)
    assert recording.summary.size == pytest.approx(
        sum(path.stat().st_size for path in recording.path.iterdir()), rel=0.01)


@pytest.mark.skipif(CPUS != list(range(ONLINE)) or ONLINE < 2, reason="needs all of several CPUs")
def test_masks_say_where_readers_run(tacho, programs):
    session, puppet = launch(tacho, programs, *FAULTS, f"--threads=0/1:1-{ONLINE}/0")
    readers = {status_of(tid, "Name"): os.sched_getaffinity(tid)
               for tid in threads_of(session.process.pid) if "cpu" in status_of(tid, "Name")}
    assert readers == {"tacho-cpu0": {1}, "tacho-cpu1": {0}}
    puppet.do(first=20)
    assert touches(session.finish().stacks) == touches_by_perf(tacho) == {"puppet first": 20}


@pytest.mark.skipif(ONLINE < 2, reason="needs several CPUs")
def test_cpus_that_the_masks_leave_out_are_read_too(tacho, programs):
    session, puppet = launch(tacho, programs, *FAULTS, "--threads=0/0")
    os.sched_setaffinity(puppet.pid, CPUS[-1:])
    puppet.do(first=20)
    recording = session.finish()
    assert touches(recording.stacks) == {"puppet first": 20}
    assert "leaves out CPUs 1" in recording.notices


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer needs threads and descriptors of its own")
@pytest.mark.parametrize("flags", [["--threads"], []], ids=["directory", "file"])
def test_whatever_runs_out_at_the_start_nothing_runs_or_is_left(tacho, flags):
    for limit in range(8, 100 + 10 * ONLINE):
        result = tacho.run("record", "-q", *FAULTS, "-m", "64K", *flags, "--", "echo", "ran",
                           limits={RLIMIT_NOFILE: limit}, status={0, 125})
        if result.status == 0:
            return
        assert_one_message(result, "", "ulimit -n")
        assert tacho.files() == []
    pytest.fail("no limit was enough")


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer has threads of its own")
def test_last_reader_fails_to_start(loner):
    needed = len(["main", "command", "side-band"]) + ONLINE
    line = ("record", "-q", *FAULTS, "--threads", "--", "echo", "ran")
    result = loner.run(*line, limits={RLIMIT_NPROC: needed - 1}, status=125)
    assert_one_message(result, "cannot start a thread", "ulimit -u")
    assert loner.files() == []


@needs_tracefs
@pytest.mark.parametrize("flags", ["", "--threads", "--threads -z", "--switch-output=200K"])
def test_every_call_of_a_storm_is_kept_or_counted_as_lost(tacho, programs, flags):
    summary = tacho.record(programs.workload("storm"), 2, 20000,
                           flags=(*GETPPID, "-m", "64K", *flags.split())).summary
    assert summary.samples + summary.lost == 40000


@needs_tracefs
@pytest.mark.parametrize("flags", [[], ["--threads"]], ids=["file", "directory"])
@pytest.mark.parametrize("after", [0, 100], ids=["at_the_end", "in_the_middle"])
def test_losses_of_a_stopped_recorder_add_up(tacho, programs, flags, after):
    storm = programs.workload("storm")
    session = Session(tacho, *GETPPID, "-m", "64K", *flags, "--", "sh", "-c",
                      f"echo; read _; {storm} 2 10000; echo; read _; {storm} 2 {after}")
    process = session.process
    process.stdout.readline()
    with stopped(process):
        os.write(process.stdin.fileno(), b"\n")
        process.stdout.readline()
    wait_for_state(process.pid, "S")
    recording = session.finish()
    summary, info = recording.summary, recording.info
    assert (summary.samples, summary.lost) == (info["samples"], info["lost"])
    # The shell makes one such call itself.
    assert summary.samples + summary.lost == 1 + 2 * (10000 + after)
    assert summary.lost > 10000 and "of samples were lost" in recording.notices
