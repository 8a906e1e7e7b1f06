"""Tracepoints and probes need no set-up, follow threads and children, and leave nothing behind."""
import os
import signal
import subprocess

import pytest

from confinement import needs_tracefs, with_tracefs, without_tracefs
from counts import parse_lines, stat, value
from machine import needs_uprobes, tool
from outputs import assert_one_message
from toolchain import symbols

pytestmark = [needs_tracefs, needs_uprobes]
UPROBES = "/sys/kernel/tracing/uprobe_events"


@pytest.fixture
def family(programs):
    return programs.build("family.c")


def in_tracefs(script):
    return subprocess.run(["sh", "-ec", script], preexec_fn=with_tracefs, check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def planted_by(pid):
    return in_tracefs(f"cat {UPROBES}").count(f":tacho_{pid}_")


def start_waiting(tacho, family, **options):
    """It has planted its probe, and calls it 10 times once its input ends."""
    process = tacho.start("stat", "-j", "-e", f"uprobe:{family}:probed", "sh", "-c",
                          f"echo; cat; {family} 0 10", **options)
    assert process.stdout.readline() == b"\n"
    return process


def test_a_tracepoint_is_counted_and_nothing_is_mounted(tacho):
    result = tacho.run("stat", "-j", "-e", "sched:sched_process_fork", "sh", "-c",
                       "cat /proc/mounts; ls -l /proc/self/fd; :", prepare=without_tracefs)
    assert [value(line) for line in parse_lines(result.stderr)] == [2]
    assert "tracefs" not in result.stdout and "-> /\n" not in result.stdout


@pytest.mark.parametrize("prepare", [with_tracefs, without_tracefs])
def test_every_call_of_threads_and_children_is_counted(tacho, family, prepare):
    program = tacho.copy_in(family, "a b:c#d")
    events = [f"uprobe:{program}:probed", f"uretprobe:{program}:probed",
              f"uprobe:{program}:probed+0:u", f"uprobe:{program}:main"]
    process = tacho.start("stat", "-j", "-e", ",".join(events), "sh", "-c", '"$0" 3 10; :', program,
                          prepare=prepare)
    result = tacho.finish(process)
    assert result.stdout == "570\n"
    assert [(line["event"], value(line)) for line in parse_lines(result.stderr)] == list(
        zip(events, [570, 570, 570, 1]))
    assert planted_by(process.pid) == 0


def test_a_return_probe_fires_only_on_return(tacho, family):
    lines = stat(tacho, "-e", f"uprobe:{family}:leave,uretprobe:{family}:leave", family, 1, 1)
    assert [value(line) for line in lines] == [2, 0]


def test_by_thread_and_repeated(tacho, family):
    event = f"uprobe:{family}:probed"
    command = "sh", "-c", f"{family} 1 10; :"
    assert sum(map(value, stat(tacho, "--per-thread", "-e", event, *command))) == 90
    assert [value(line) for line in stat(tacho, "-r", 2, "-e", event, *command)] == [90]


def test_by_thread_when_tacho_hears_of_the_threads_late(tacho, family):
    lines = stat(tacho, "--per-thread", "-e", f"uprobe:{family}:probed", "sh", "-c",
                 f"kill -STOP $PPID; {family} 1 10; kill -CONT $PPID")
    assert sum(map(value, lines)) == 90


def test_only_the_probes_of_a_dead_tacho_are_cleared_away(tacho, family):
    theirs = f"tacho_{os.getpid()}_test/theirs"
    in_tracefs(f"echo p:{theirs} {family}:{symbols(family)['probed'][0]:#x} >>{UPROBES}")
    try:
        living, killed = start_waiting(tacho, family), start_waiting(tacho, family)
        assert planted_by(living.pid) == planted_by(killed.pid) == 1
        killed.kill()
        tacho.finish(killed, -signal.SIGKILL)
        stat(tacho, "-e", f"uprobe:{family}:probed", "true")
        assert (planted_by(living.pid), planted_by(killed.pid)) == (1, 0)
        assert theirs in in_tracefs(f"cat {UPROBES}")
        assert value(*parse_lines(tacho.finish(living).stderr)) == 10
    finally:
        in_tracefs(f"echo -:{theirs} >>{UPROBES}")


def test_the_same_pid_in_another_namespace_is_another_owner(tacho, family):
    """The outer one's probe is not open while its --pre runs, so only its claim protects it."""
    as_pid_1 = [tool("unshare"), "--pid", "--fork", "--mount-proc", str(tacho.program), "stat"]
    inner = " ".join([*as_pid_1, "-j", "-e", f"uprobe:{family}:main", str(family), "0", "10"])
    result = subprocess.run([*as_pid_1, "-j", "--pre", inner, "-e", f"uprobe:{family}:probed",
                             family, "0", "10"], capture_output=True, text=True, check=True)
    assert [value(line) for line in parse_lines(result.stderr)] == [1, 10]


def test_a_failure_leaves_nothing_behind(tacho, family):
    process = tacho.start("stat", "-e", f"uprobe:{family}:probed", "./missing")
    tacho.finish(process, 127)
    assert planted_by(process.pid) == 0


@pytest.mark.parametrize("prepare", [with_tracefs, without_tracefs])
def test_without_privilege(unprivileged, family, prepare):
    result = unprivileged.run("stat", "-e", f"uprobe:{family}:probed", family, 0, 1, status=125,
                              prepare=prepare)
    assert_one_message(result, "needs tracefs", "run as root")
