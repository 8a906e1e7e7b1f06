"""However the command or the recorder ends, the status says so and the recording opens."""
import fcntl
import json
import os
import signal
import termios
from resource import RLIMIT_FSIZE

import pytest

from driver import FAST, TIMEOUT, Recording, read_unfinished, wait_until
from outputs import ENOUGH_SAMPLES, assert_whole, sample_ends
from pseudo_terminal import PseudoTerminal
from steering import FAULTS, launch, touches


@pytest.mark.parametrize("ending, status", [
    ("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -ABRT $$", 134),
    ("kill -KILL $$", 137)])
def test_status_is_the_commands(tacho, programs, ending, status):
    recording = tacho.record_shell(f"{programs.build('named.c')} 20; {ending}", status=status)
    assert_whole(recording.stacks, "main", "outer", "spin")


def test_status_when_started_with_sigchld_ignored(tacho):
    result = tacho.run("record", "--", "sh", "-c", "exit 3", status=3,
                       prepare=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert "in perf.data" in result.stderr


def start_waiting(tacho, programs, **options):
    process = tacho.start("record", *FAST, "--", programs.shapes(), "then_wait", **options)
    assert process.stdout.readline() == b"ready\n"
    return process


def assert_ends_cleanly(tacho, process, number):
    # Before its input is closed, which would end the command too.
    process.wait(TIMEOUT)
    recording = Recording(tacho, tacho.finish(process, status=128 + number))
    assert_whole(recording.stacks, "main", "then_wait", "spin")
    assert recording.summary.samples == recording.info["samples"]
    assert tacho.files() == ["perf.data"]


@pytest.mark.threaded
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP],
                         ids=lambda number: number.name)
def test_signal_to_the_recorder_is_passed_on(tacho, programs, number):
    process = start_waiting(tacho, programs)
    process.send_signal(number)
    assert_ends_cleanly(tacho, process, number)


def test_ctrl_c_on_a_terminal(tacho, programs):
    with PseudoTerminal() as terminal:
        process = start_waiting(tacho, programs, stdin=terminal.end,
                                prepare=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        terminal.type(b"\x03")
        assert_ends_cleanly(tacho, process, signal.SIGINT)


def test_command_that_handles_ctrl_c_is_recorded_to_its_end(tacho, programs):
    script = (f"trap '{programs.build('named.c')} 20; exit 7' INT; kill -INT $PPID; "
              "while :; do sleep 0.01; done")
    assert_whole(tacho.record_shell(script, status=7).stacks, "main", "outer", "spin")


def test_idle_process_left_behind_does_not_hold_the_recorder(tacho):
    # cat lives until its input is closed, after the recorder has ended.
    process = tacho.start("record", *FAST, "--", "sh", "-c", "exec 3<&0; cat <&3 &")
    process.wait(TIMEOUT)
    assert "left processes running" in tacho.finish(process).stderr


@pytest.mark.parametrize("flags", [FAST, (*FAST, "-z")], ids=["plain", "compressed"])
def test_killed_recorder_leaves_samples_and_names(tacho, programs, flags):
    program = tacho.copy_in(programs.build("named.c"))
    process = tacho.start("record", *flags, "--", program, 60000)
    wait_until(lambda: "perf.data.names" in tacho.files()
               and read_unfinished(tacho).through("spin").count >= ENOUGH_SAMPLES)
    os.killpg(process.pid, signal.SIGKILL)
    tacho.finish(process, status=-signal.SIGKILL)
    program.unlink()
    stacks = read_unfinished(tacho)
    assert_whole(stacks, "main", "outer", "spin")
    assert (tacho.directory / "perf.data.names").stat().st_mode & 0o777 == 0o600

    tacho.record("true")
    assert tacho.files() == ["perf.data", "perf.data.old", "perf.data.old.names"]
    assert read_unfinished(tacho, "perf.data.old") == stacks


@pytest.mark.threaded
def test_full_disk_is_an_error_and_what_was_written_opens(tacho, programs):
    session, puppet = launch(tacho, programs, "-q", *FAULTS, limits={RLIMIT_FSIZE: 50000})
    # One write succeeds before the one that fails halfway.
    puppet.do(first=20)
    wait_until(lambda: touches(read_unfinished(tacho)) == {"puppet first": 20})
    result = tacho.finish(session.process, status=125, typed=b"second 5000\n")
    assert "cannot write perf.data" in result.stderr and "free some space" in result.stderr
    written = len(sample_ends((tacho.directory / "perf.data").read_bytes()))
    assert json.loads(tacho.run("info", "--json").stdout)["samples"] == written >= ENOUGH_SAMPLES
