"""Kinds of events, what is stored with their samples, and the pipe and raw forms."""
import os
import re
import time

import pytest

from confinement import needs_tracefs
from driver import FAST
from machine import HAS_PMU, needs_uprobes, tool
from outputs import BLOCKED, Stacks, assert_one_message, assert_whole, parse_script
from pseudo_terminal import PseudoTerminal
from steering import (FAULTS, FAULT_STACKS, TO_FIRST, Session, launch, start_puppet, touches,
                      touches_by_perf)
from toolchain import perf, symbols

CALLS = {("call", "probed"), ("live", "probed")}


def fields(tacho, names, *flags):
    """As perf reads them."""
    text = perf(tacho, "script", "--force", "-G", "-F", names, *flags)
    return [line.split() for line in text.splitlines()]


def test_group_whose_members_sample(tacho, programs):
    session, puppet = launch(tacho, programs, "-e", "{page-faults,minor-faults}:u", "-c", "1")
    puppet.do(first=20, thread=21)
    recording = session.finish()
    for event in recording.info["events"]:
        assert touches(recording.export("--event", event["name"])) == {
            "puppet first": 20, "newcomer first": 21}
    assert "{page-faults:u,minor-faults:u}" in perf(tacho, "evlist", "--group")


@pytest.mark.threaded
@pytest.mark.parametrize("flags", ["--call-graph dwarf,2048", "--threads"])
def test_leader_samples_for_its_group(anyone, programs, flags):
    puppet = start_puppet(anyone, programs)
    puppet.do(first=1, helper=1)
    # What is counted on one CPU shows only in the next sample there.
    for tid in puppet.pid, puppet.helper:
        os.sched_setaffinity(tid, [min(os.sched_getaffinity(0))])
    session = Session(anyone, "-e", "{page-faults,minor-faults,task-clock}:Su", "-c", "10",
                      *flags.split(), "-p", puppet.pid)
    puppet.do(first=200, helper=300)
    recording = session.stop()
    leader, member, clock = (event["name"] for event in recording.info["events"])
    for event in leader, member:
        assert touches(recording.export("--event", event)) == {"puppet first": 20,
                                                               "helper first": 30}
    weights = [event["weight"] for event in recording.info["events"]]
    # A fault is known to be minor only after the leader has sampled it.
    assert weights[:2] == [500, 498] and weights[2] > 0
    rows = fields(anyone, "event,period")
    assert [sum(int(period) for period, name in rows if name == f"{event}:")
            for event in (leader, member, clock)] == weights


@needs_tracefs
def test_tracepoint_samples_for_another(tacho, programs):
    events = "{syscalls:sys_enter_getppid,syscalls:sys_exit_getppid}:S"
    cpu = [min(os.sched_getaffinity(0))]
    recording = tacho.record(programs.workload("storm"), 1, 100, flags=("-e", events, "-c", 1),
                             prepare=lambda: os.sched_setaffinity(0, cpu))
    assert [event["weight"] for event in recording.info["events"]] == [100, 99]
    assert recording.export("--event", recording.info["events"][1]["name"]).count == 99
    assert re.search(r"Event count.*: (199|100)\n", perf(tacho, "report", "--stdio"))


@needs_tracefs
@pytest.mark.parametrize("flags", ["", "--threads -z"])
def test_tracepoint_with_filters(tacho, flags):
    script = "echo a; echo bc; echo de; echo fg >&2"
    recording = tacho.record_shell(script, flags=(
        "-e", "syscalls:sys_enter_write", "--filter", "fd == 1", "--filter", "count < 3",
        "-e", "syscalls:sys_exit_write", *flags.split()))
    assert [event["samples"] for event in recording.info["events"]] == [1, 4]
    assert recording.info["truncated"] == 0
    assert re.findall(r"count(?:=|: 0x0*)(\d+)", perf(tacho, "script", "-G")) == ["2"]


@needs_tracefs
def test_filter_that_the_kernel_refuses(tacho):
    result = tacho.run("record", "-e", "syscalls:sys_enter_write", "--filter", "nonsense == 1",
                       "--", "touch", "ran", status=125)
    assert_one_message(result, "nonsense")
    assert tacho.files() == []


@needs_tracefs
@needs_uprobes
def test_uprobe_follows_threads_and_children(tacho, programs):
    family = programs.build("family.c")
    recording = tacho.record_shell(f"{family} 3 10; :", flags=(
        "-e", f"uprobe:{family}:probed", "--call-graph", "dwarf,8192"))
    assert int(recording.result.stdout) == recording.info["samples"] == 570
    assert {stack.user[-2:] for stack in recording.stacks} == CALLS
    assert recording.info["truncated"] == 0
    assert [row[-1] for row in fields(tacho, "ip,sym")] == ["probed"] * 570
    assert "# Samples: 570 " in perf(tacho, "report", "--stdio")


def test_breakpoint(anyone, programs):
    family = programs.build("family.c", "-no-pie")
    event = f"mem:{symbols(family)['probed'][0]:#x}:x"
    by_perf = anyone.beside(tool("perf")).run("stat", "-e", f"{event}:u", "true", status={0, 255})
    if by_perf.status or "<not supported>" in by_perf.stderr:
        pytest.skip("this machine has no hardware breakpoints")
    recording = anyone.record(family, 1, 5, flags=("-e", event, "--call-graph", "dwarf,4096"))
    assert int(recording.result.stdout) == recording.stacks.through("probed").count == 45
    assert {stack.user[-2:] for stack in recording.stacks} == CALLS
    assert [row[-1] for row in fields(anyone, "ip,sym")] == ["probed"] * 45


def test_data_addresses_and_cpus(anyone, programs):
    cpu = max(os.sched_getaffinity(0))
    recording = anyone.record(programs.workload("faults"), 1, 50,
                              flags=(*FAULTS, "-d", "--sample-cpu"),
                              prepare=lambda: os.sched_setaffinity(0, [cpu]))
    rows = [row for row in fields(anyone, "cpu,addr,ip,sym") if row[-1] == "touch"]
    page, start = os.sysconf("SC_PAGESIZE"), int(rows[0][1], 16)
    assert [(row[0], int(row[1], 16)) for row in rows] == [
        (f"[{cpu:03}]", start + i * page) for i in range(50)]
    assert recording.stacks.through("touch").count == 50


@pytest.mark.parametrize("name, clock", [
    ("mono", time.CLOCK_MONOTONIC), ("CLOCK_MONOTONIC_RAW", time.CLOCK_MONOTONIC_RAW),
    ("realtime", time.CLOCK_REALTIME), ("7", time.CLOCK_BOOTTIME)])
def test_clock(tacho, programs, name, clock):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULT_STACKS, "-k", name, "-p", puppet.pid)
    before = time.clock_gettime(clock)
    puppet.do(first=20)
    after = time.clock_gettime(clock)
    recording = session.stop()
    assert all(before <= sample.time <= after for sample in recording.samples)
    assert_whole(recording.stacks, *TO_FIRST)
    assert re.search(rf"clockid: .* \({clock}\)", perf(tacho, "report", "--header-only"))


@needs_tracefs
def test_clock_that_a_tracepoint_cannot_have(tacho):
    result = tacho.run("record", "-k", "tai", "-e", "sched:sched_switch", "true", status=125)
    assert_one_message(result, "sched:sched_switch", "drop -k")
    assert tacho.record("sleep", 0.01, flags=("-k", "tai", "--off-cpu")).stacks.waiting(BLOCKED)


def test_context_switches(anyone, programs):
    recording = anyone.record(programs.workload("nap"), 2, flags=(*FAULTS, "--switch-events"))
    text = perf(anyone, "script", "--force", "--show-switch-events")
    assert len(re.findall(r"SWITCH OUT(?! preempt)", text)) >= 2
    assert text.count("SWITCH IN") == text.count("SWITCH OUT")
    assert text.count("page-faults") == recording.info["samples"]


@pytest.mark.skipif(HAS_PMU, reason="this machine may record branches")
@pytest.mark.parametrize("flags", ["-b", "-j any_call,u"])
def test_branches_without_the_hardware(anyone, flags):
    result = anyone.run("record", *flags.split(), "--", "touch", "ran", status=125)
    assert_one_message(result, "cannot record branches", "LBR")
    assert anyone.files() == []


@pytest.mark.parametrize("attaches", [False, True], ids=["launched", "attached"])
def test_raw_stacks_are_unwound_by_both(tacho, programs, attaches):
    flags = (*FAULT_STACKS, "--keep-stacks")
    if attaches:
        puppet = start_puppet(tacho, programs)
        session = Session(tacho, *flags, "-p", puppet.pid, "--", "cat")
    else:
        session, puppet = launch(tacho, programs, *flags)
    puppet.do(first=20)
    recording = session.finish()
    assert_whole(recording.stacks, *TO_FIRST)
    assert "STACK_USER" in perf(tacho, "evlist", "-v")
    theirs = [tuple(frame.function for frame in reversed(sample.frames[:5]))
              for sample in parse_script(perf(tacho, "script", "--no-inline"))]
    assert theirs.count(TO_FIRST) == 20


@pytest.mark.threaded
@pytest.mark.parametrize("flags", [
    FAULT_STACKS, (*FAULT_STACKS, "-z"),
    pytest.param((*FAULT_STACKS, "-e", "syscalls:sys_enter_write"), marks=needs_tracefs)],
    ids=["plain", "compressed", "tracepoint"])
def test_pipe_is_read_by_both_and_the_command_prints_elsewhere(tacho, programs, flags):
    process = tacho.start("record", *flags, "-o", "-", "--", programs.build("puppet.c"))
    stream, messages = process.communicate(b"first 20\n")
    assert process.returncode == 0 and tacho.files() == []
    assert re.fullmatch(r"(?s)\d+ \d+\n\ntacho: .* in the pipe\n", messages.decode())
    folded = tacho.output("export", "-i", "-", "--event", "page-faults:u", typed=stream)
    stacks = Stacks.parse(folded)
    assert_whole(stacks, *TO_FIRST)
    (tacho.directory / "saved").write_bytes(stream)
    assert touches(stacks) == touches_by_perf(tacho, "saved") == {"puppet first": 20}


@pytest.mark.threaded
def test_reader_of_the_pipe_quits(tacho, programs):
    process = tacho.start("record", "-q", *FAST, "-o", "-", "--", programs.build("named.c"), 50,
                          "cat")
    assert process.stdout.read(8) == b"PERFILE2"
    process.stdout.close()
    assert_one_message(tacho.finish(process, status=125), "standard output", "reader")


def test_pipe_to_a_terminal_is_refused(tacho):
    with PseudoTerminal() as terminal:
        result = tacho.run("record", "-o", "-", "touch", "ran", stdout=terminal.end, status=125)
    assert_one_message(result, "terminal", "redirect")
    assert tacho.files() == []
