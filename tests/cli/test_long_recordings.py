"""Rotation, limits on size, the flight recorder, crashes, full disks and memory."""
import os
import re
import signal
from collections import Counter
from pathlib import Path
from resource import RLIMIT_NOFILE

import pytest

from confinement import needs_tracefs, private_mounts
from driver import FAST, Recording, read_unfinished, wait_until
from machine import IS_SANITIZED
from outputs import ENOUGH_SAMPLES, Stacks, assert_whole
from steering import (FAULTS, FAULT_STACKS, GETPPID, TO_FIRST, Puppet, Session, launch, open_paths,
                      pieces, start_beside, start_puppet, status_of, touches, touches_by_perf)

FORMS = pytest.mark.parametrize("form", ["", "-z", "--threads", "--threads -z"],
                                ids=["file", "compressed", "directory", "compressed_directory"])


def size_of(recording):
    path = recording.path
    return sum(part.stat().st_size for part in (path.iterdir() if path.is_dir() else [path]))


@pytest.mark.threaded
@FORMS
def test_each_piece_is_complete_in_itself(tacho, programs, form):
    program = tacho.copy_in(programs.build("puppet.c"))
    session = Session(tacho, *FAULT_STACKS, "--switch-output", *form.split(), "--", program)
    puppet = Puppet(session.process)
    for count in 20, 21:
        puppet.do(first=count, helper=count, child=count)
        session.send("snapshot")
    puppet.do(first=22, helper=22, child=22)
    summary = session.finish().summary
    parts = pieces(tacho)
    assert tacho.files() == [part.path.name for part in parts] + ["puppet"]
    expected = [dict.fromkeys(["puppet first", "helper first", "puppet second"], count)
                for count in (20, 21, 22)]
    assert touches_by_perf(tacho, parts[1].path) == expected[1]
    program.unlink()
    assert [touches(part.stacks) for part in parts] == expected
    for part in parts:
        assert_whole(part.stacks.of_thread("puppet"), *TO_FIRST)
    assert (summary.samples, summary.path) == (sum(part.stacks.count for part in parts), "3 files")


@pytest.mark.parametrize("flags", ["--switch-output", "--overwrite --switch-output"])
@pytest.mark.parametrize("naming", [("map", "10000000 100 made\n"), ("load", "10000000", "made")],
                         ids=["map", "jitdump"])
def test_each_piece_names_generated_code(tacho, programs, flags, naming):
    run = ("run", "10000000", 15, "sh", "echo; read _")
    session = Session(tacho, *FAST, "--call-graph", "dwarf,2048", *flags.split(), "--",
                      programs.build("jit.c"), *naming, *run, *run, "fork", *run, *run)
    for _ in range(4):
        session.process.stdout.readline()
        session.send("snapshot")
        os.write(session.process.stdin.fileno(), b"\n")
    session.finish()
    for pid in (tacho.directory / "pids").read_text().split():
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    for part in pieces(tacho)[:4]:
        assert part.stacks.through("made_[j]").count >= ENOUGH_SAMPLES, part.stacks


@pytest.mark.parametrize("form", ["", "--threads"], ids=["file", "directory"])
def test_only_the_latest_pieces_are_kept(anyone, programs, form):
    session, puppet = launch(anyone, programs, *FAULTS, "--switch-output=signal",
                             "--switch-max-files", 2, *form.split())
    for count in 1, 2, 3:
        puppet.do(first=count)
        session.process.send_signal(signal.SIGUSR2)
        assert any(b"wrote perf.data." in line for line in session.process.stderr)
    puppet.do(first=4)
    session.finish()
    assert [touches(part.stacks) for part in pieces(anyone)] == [{"puppet first": 3},
                                                                 {"puppet first": 4}]
    assert len(anyone.files()) == 2


@pytest.mark.threaded
@pytest.mark.parametrize("flags", ["--switch-output=10ms", "--switch-output=10ms --threads -z",
                                   "--switch-output=10ms --overwrite"])
def test_no_sample_is_lost_between_pieces(tacho, programs, flags):
    session, puppet = launch(tacho, programs, *FAULTS, *flags.split())
    rounds = 0
    while len(pieces(tacho)) < 5:
        puppet.do(first=50, thread=50, child=50)
        rounds += 1
    session.finish()
    assert sum((touches(part.stacks) for part in pieces(tacho)), Counter()) == dict.fromkeys(
        ["puppet first", "newcomer first", "puppet second"], 50 * rounds)


@FORMS
def test_switch_at_a_size(tacho, programs, form):
    session, puppet = launch(tacho, programs, *FAULTS, "--switch-output=8K", *form.split())
    faults = 0
    while len(pieces(tacho)) < 2:
        puppet.do(first=50)
        session.send("ping")
        faults += 50
        assert faults < 50000
    session.finish()
    parts = pieces(tacho)
    assert sum(touches(part.stacks)["puppet first"] for part in parts) == faults
    assert min(map(size_of, parts[:2])) >= 8192


@pytest.mark.threaded
@FORMS
def test_max_size_ends_the_recording_and_the_command(tacho, programs, form):
    process = tacho.start("record", *FAULTS, "--max-size", "100K", *form.split(), "--",
                          programs.build("puppet.c"))
    recording = Recording(tacho, tacho.finish(process, typed=b"first 1000000000\n"))
    assert "--max-size" in recording.notices
    assert 100 << 10 <= size_of(recording) <= 150 << 10
    assert recording.summary.samples == recording.info["samples"]
    assert touches(recording.stacks)["puppet first"] > 2000


def test_max_size_of_a_compressed_trickle(tacho, programs):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, "-z", "--max-size", "2K", "-p", puppet.pid)
    wait_until(lambda: puppet.do(first=50) or session.process.poll() is not None)
    assert 2048 <= size_of(session.finish()) <= 20480


@pytest.mark.threaded
@FORMS
def test_flight_recorder_keeps_the_latest(tacho, programs, form):
    session, puppet = launch(tacho, programs, *FAULT_STACKS, "--overwrite", "-m", "16K",
                             *form.split())
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    puppet.do(second=300 * cpus, first=300 * cpus, helper=20)
    assert tacho.files() == []
    session.process.send_signal(signal.SIGUSR2)
    wait_until(lambda: pieces(tacho))
    puppet.do(child=300 * cpus, first=300 * cpus, thread=21)
    last = session.finish()
    [dump] = pieces(tacho)
    assert touches(dump.stacks)["helper first"] == 20
    kept = touches(last.stacks)
    assert kept == touches_by_perf(tacho) and "helper first" not in kept
    assert kept["puppet first"] > 100 * cpus > kept["puppet second"]
    assert kept["newcomer first"] == 21 and "older samples were overwritten" in last.notices
    for recording in dump, last:
        assert_whole(recording.stacks.of_thread("puppet"), *TO_FIRST)


@needs_tracefs
def test_kept_lost_and_overwritten_add_up(tacho, programs):
    recording = tacho.record(programs.workload("storm"), 2, 50000,
                             flags=(*GETPPID, "--overwrite", "-m", "64K"))
    [overwritten] = [int(line.split()[1].replace(",", ""))
                     for line in recording.notices.splitlines() if "overwritten" in line]
    assert recording.info["samples"] + recording.info["lost"] + overwritten == 100000


@needs_tracefs
@pytest.mark.threaded
@pytest.mark.parametrize("flags", [[], ["--overwrite"]], ids=["rotation", "flight"])
def test_event_ends_a_piece(tacho, programs, flags):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, *flags, "--switch-output-event", "sched:sched_process_fork",
                      "-p", puppet.pid)
    puppet.do(first=20, child=0)
    wait_until(lambda: pieces(tacho))
    puppet.do(second=30)
    session.stop()
    assert [touches(part.stacks) for part in pieces(tacho)] == [{"puppet first": 20},
                                                                {"puppet second": 30}]
    assert [event["name"] for event in pieces(tacho)[0].info["events"]] == ["page-faults:u"]


@pytest.mark.parametrize("flags", ["", "--threads", "--threads -z", "--switch-output",
                                   "--switch-output --threads"])
def test_killed_recorder_has_written_everything_with_its_names(tacho, programs, flags):
    program = tacho.copy_in(programs.build("puppet.c"))
    session = Session(tacho, *FAULT_STACKS, *flags.split(), "--", program)
    puppet = Puppet(session.process)
    session.send("snapshot")
    puppet.do(first=20, helper=21)
    expected = {"puppet first": 20, "helper first": 21}
    wait_until(lambda: session.send("ping") or touches(read_unfinished(tacho)) == expected)
    session.send("ping")
    session.process.kill()
    session.finish(status=-signal.SIGKILL)
    assert "-z" in flags or touches_by_perf(tacho) == expected
    program.unlink()
    assert touches(read_unfinished(tacho)) == expected
    assert_whole(read_unfinished(tacho).of_thread("puppet"), *TO_FIRST)


@needs_tracefs
@pytest.mark.threaded
@pytest.mark.parametrize("flags", ["", "--threads", "--switch-output=64K",
                                   "--switch-output=64K --threads"])
def test_full_disk(tacho, programs, flags):
    program = tacho.copy_in(programs.build("puppet.c"))
    script = ("mkdir disk; mount -t tmpfs -o size=512K none disk || exit; "
              f"echo first 100000 | {tacho.program} record -q {' '.join(FAULT_STACKS)} {flags} "
              f"-o disk/perf.data -- {program} >/dev/null; echo $?; cp -r disk/* .")
    shell = start_beside(tacho, "sh", "-c", script, prepare=private_mounts)
    result = tacho.finish(shell)
    assert result.stdout == "125\n"
    assert "No space left" in result.stderr and "free some space" in result.stderr
    names = [name for name in tacho.files() if name.startswith("perf") and "names" not in name]
    theirs = sum(touches_by_perf(tacho, name)["puppet first"] for name in names)
    program.unlink()
    stacks = Stacks()
    for name in names:
        stacks.update(Stacks.parse(tacho.run("export", "-i", name).stdout))
    assert touches(stacks)["puppet first"] == theirs > 1000
    assert_whole(stacks, *TO_FIRST)


def run_distinct_programs(tacho, programs, count):
    """A script that prints a line when it is done, and then waits."""
    for number in range(count):
        os.link(programs.build("named.c"), tacho.directory / f"brief-{number}")
    return "sh", "-c", "for program in ./brief-*; do $program 0; done; echo; read _; :"


@pytest.mark.parametrize("flags", ["--overwrite --threads", "--switch-output --threads"])
def test_binaries_leave_descriptors_for_the_next_file(tacho, programs, flags):
    limit = 60 + 10 * os.sysconf("SC_NPROCESSORS_ONLN")
    session = Session(tacho, *FAULTS, *flags.split(), "--",
                      *run_distinct_programs(tacho, programs, limit), limits={RLIMIT_NOFILE: limit})
    session.process.stdout.readline()
    session.send("snapshot")
    assert "no descriptor left" in session.finish().notices
    assert len(pieces(tacho)[0].stacks.threads) > limit


@pytest.mark.threaded
def test_processes_and_binaries_that_have_gone_are_forgotten(tacho, programs):
    def held():
        return sum("/brief-" in path for path in open_paths(session.process.pid))

    def programs_in_a_new_piece():
        """A piece starts with all that the recorder remembers."""
        session.send("snapshot")
        return len(set(re.findall(rb"brief-\d+", pieces(tacho)[-1].path.read_bytes())))

    session = Session(tacho, *FAULTS, "--switch-output", "--",
                      *run_distinct_programs(tacho, programs, 200))
    wait_until(held)
    session.process.stdout.readline()
    assert programs_in_a_new_piece() == 200
    # Some stay open, in case they run again.
    wait_until(lambda: held() < 100)
    wait_until(lambda: programs_in_a_new_piece() == 0)
    session.finish()


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer holds on to memory")
@pytest.mark.parametrize("flags", ["--switch-output", "--overwrite -m 64K"])
def test_ten_times_the_samples_and_threads_cost_no_more_memory(tacho, programs, flags):
    def kilobytes_after(rounds):
        for _ in range(rounds):
            puppet.do(first=4000, thread=1, child=1)
            session.send("snapshot")
        return int(status_of(session.process.pid, "RssAnon"))

    session, puppet = launch(tacho, programs, *FAULTS, "-d", "--sample-cpu", *flags.split(),
                             "--switch-max-files", 1)
    early = kilobytes_after(2)
    # Their samples take 4 MB.
    assert kilobytes_after(18) < early + 2000
