"""`tacho record` with the agent and timer engines: what they sample, and what they refuse."""
import os
import random
import re
import resource
from collections import Counter

import pytest

from confinement import DENIALS, needs_tracefs, seccomp
from driver import Recording, start_broker
from machine import BUILD, LINUX, needs_root, tool
from outputs import TRUNCATED, assert_60_30_10, assert_one_message, assert_share, assert_whole
from steering import FAULTS, TO_FIRST, launch, pieces, start_puppet, touches, touches_by_perf
from toolchain import FRAME_POINTERS, LIBRARY, UNHARMED, perf, run_tool, symbols

AGENT = ("--engine", "agent")
CLOCK = (*AGENT, "-e", "cpu-clock", "-F", "4000")
TIMER = ("--engine", "timer")
EVERY_FAULT = (*AGENT, *FAULTS, "-g")
DENIED = seccomp(DENIALS["EPERM"])
MILLISECOND = 1e6
each_engine = pytest.mark.parametrize("flags", [CLOCK, TIMER], ids=["agent", "timer"])
needs_kernel_mode = pytest.mark.skipif(
    LINUX < (6, 12), reason="the agent samples the kernel from Linux 6.12 on")


@pytest.fixture
def spinner(programs):
    return programs.build("named.c")


def weight(recording, function=None):
    return sum(sample.period for sample in recording.samples
               if not function or function in (frame.function for frame in sample.frames))


def test_split_where_events_are_denied(unprivileged, programs):
    # Ticks are few, so it runs until there have been enough.
    stacks = None
    while not stacks or stacks.through("spin").count < 200:
        recording = unprivileged.record(programs.workload("split"), 600, flags=(), prepare=DENIED)
        recording.stacks.update(stacks)
        stacks = recording.stacks
    assert_60_30_10(stacks)


@pytest.mark.parametrize("denial", DENIALS)
def test_falls_back_to_timers_with_one_notice(unprivileged, spinner, denial):
    recording = unprivileged.record(spinner, 60, flags=(), prepare=seccomp(DENIALS[denial]))
    notice, _ = recording.notices.splitlines()
    assert "seccomp" in notice and "timers" in notice
    assert weight(recording, "outer") > 0


@needs_root
def test_split_through_a_broker_at_the_full_rate(tacho, unprivileged, programs):
    _, socket = start_broker(tacho, "--allow-uid=nobody")
    recording = unprivileged.record(programs.workload("split"), 700, flags=(),
                                    environment={"TACHO_BROKER": str(socket)},
                                    prepare=seccomp(DENIALS["kill"]))
    assert "through the broker" in recording.notices and "missed" not in recording.notices
    assert recording.info["events"][0]["frequency"] == 999
    if recording.info["events"][0]["name"].startswith("cpu-clock"):
        assert {sample.period for sample in recording.samples} == {10 ** 9 // 999}
    assert_60_30_10(recording.stacks)
    assert not any(stack.kernel for stack in recording.stacks)


@needs_root
@needs_kernel_mode
def test_kernel_names_through_a_broker(tacho, unprivileged, programs):
    _, socket = start_broker(tacho, "--allow-uid=nobody", "--allow-kernel")
    flags = ("--broker", socket, "-e", "cpu-clock", "-F", "4000")
    stacks = unprivileged.record(programs.workload("storm"), 1, 500000, flags=flags,
                                 prepare=DENIED).stacks
    assert stacks.where(lambda stack: stack.user and any(
        re.search("syscall|el0_svc", frame, re.I) for frame in stack.kernel)).count >= 15


@pytest.mark.parametrize("flags, depth, rounds", [(CLOCK, 900, 20), (TIMER, 900, 250),
                                                  (CLOCK[:-2], 6990, 60)])
def test_deep_stacks_are_exact(unprivileged, programs, flags, depth, rounds):
    stacks = unprivileged.record(programs.workload("deep"), depth, rounds, flags=flags).stacks
    assert_whole(stacks, "main", *["descend"] * depth, "leaf")


def test_more_than_7000_frames_are_marked(unprivileged, programs):
    recording = unprivileged.record(programs.workload("deep"), 7010, 60, flags=CLOCK[:-2])
    assert recording.stacks.paths_to("leaf") == {("[truncated]", *["descend"] * 6999, "leaf")}
    assert "deeper than 7,000 frames" in recording.notices


@pytest.mark.parametrize("flags", [CLOCK[:-2], TIMER], ids=["agent", "timer"])
def test_xz_is_whole_and_accounted_for(tacho, flags):
    (tacho.directory / "input").write_text(random.Random(0).randbytes(700000).hex())
    recording = tacho.record(tool("bash"), "-c", "xz -T2 -3 --block-size=300000 input; times",
                             flags=flags)
    user, system = (float(seconds) * 1e9 for seconds in
                    re.findall(r"0m([\d.]+)s", recording.result.stdout)[2:])
    assert 0.8 * user <= weight(recording) <= 1.25 * (user + system)
    assert len({sample.tid for sample in recording.samples if sample.thread == "xz"}) >= 2
    assert recording.stacks.truncated().count <= 2 + 0.005 * recording.stacks.count


def test_every_page_fault_of_threads_and_children(anyone, programs):
    session, puppet = launch(anyone, programs, *EVERY_FAULT)
    puppet.do(first=300, helper=200, thread=100, child=50)
    recording = session.finish()
    expected = {"puppet first": 300, "helper first": 200, "newcomer first": 100,
                "puppet second": 50}
    assert touches(recording.stacks) == touches_by_perf(anyone) == expected
    assert_whole(recording.stacks.of_thread("puppet"), *TO_FIRST)
    assert recording.info["lost"] == 0


def test_faults_of_the_handler_are_not_blamed_on_the_program(tacho, programs):
    session, puppet = launch(tacho, programs, *EVERY_FAULT)
    puppet.do(cold=40)
    stacks = session.finish().stacks
    assert touches(stacks) == {"puppet first": 40}
    assert not stacks.through("sched_getcpu")


@needs_tracefs
def test_every_hit_of_a_tracepoint(tacho):
    recording = tacho.record_shell("echo a; echo bc; echo d >&2; /bin/echo e", flags=(
        *AGENT, "-e", "syscalls:sys_enter_write", "--filter", "fd == 1 && count == 2", "-g"))
    assert Counter(sample.thread for sample in recording.samples) == {"sh": 2, "echo": 1}
    assert not recording.stacks.truncated()
    assert len(perf(tacho, "script", "-G").splitlines()) == 3


def test_every_hit_of_a_breakpoint(unprivileged, programs):
    program = programs.build("unharmed.c", *UNHARMED)
    event = f"mem:{symbols(program)['return_soon'][0]:#x}:x"
    recording = unprivileged.record(program, "churn", 40,
                                    flags=(*AGENT, "-e", event, "-c", "1", "-g"))
    assert {stack.user[-1] for stack in recording.stacks} == {"return_soon"}
    assert recording.stacks.count == 40 and not recording.stacks.truncated()


@needs_root
@needs_kernel_mode
@pytest.mark.parametrize("flag, has_kernel_addresses, has_kernel_stacks", [
    ("-g", True, True), ("--all-user", False, False), ("--user-callchains", True, False)])
def test_kernel_mode_and_stacks(tacho, programs, flag, has_kernel_addresses, has_kernel_stacks):
    recording = tacho.record(programs.workload("storm"), 1, 300000, flags=(*CLOCK, flag))
    assert any(len(stack.kernel) > 1 for stack in recording.stacks) == has_kernel_stacks
    assert any(int(address, 16) >> 63 for address in
               perf(tacho, "script", "-G", "-F", "ip").split()) == has_kernel_addresses


def test_frame_pointers(tacho, programs):
    recording = tacho.record(programs.build("named.c", *FRAME_POINTERS), 30,
                             flags=(*CLOCK, "--call-graph", "fp"))
    leaves = recording.stacks.where(lambda stack: stack.user[-1:] == ("spin",))
    assert {path[-3:] for path in leaves.paths_to("spin")} == {("main", "outer", "spin")}


@each_engine
def test_one_cpu_and_its_number(tacho, programs, flags):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    other, chosen = sorted(os.sched_getaffinity(0))[:2]
    wanted, unwanted = (programs.build("named.c", f"-DNAME={name}") for name in ("here", "there"))
    recording = tacho.record_shell(f"taskset -c {chosen} {wanted} 80; "
                                   f"taskset -c {other} {unwanted} 40",
                                   flags=(*flags, "-C", chosen, "--sample-cpu"))
    assert {"here", "there"} & recording.stacks.functions == {"here"}
    assert set(perf(tacho, "script", "-G", "-F", "cpu").split()) == {f"[{chosen:03}]"}


def test_weights_count_timer_overruns(tacho, spinner):
    recording = tacho.record(spinner, 300, flags=(*TIMER, "-F", "20000"))
    assert len(recording.samples) < 3000, "no kernel ticks that often"
    assert 200 * MILLISECOND <= weight(recording) <= 330 * MILLISECOND


def test_wall_clock_samples_a_sleeper(unprivileged, programs):
    recording = unprivileged.record(programs.build("unharmed.c", *UNHARMED), "sleeps",
                                    flags=["--wall"], prepare=DENIED)
    assert_whole(recording.stacks, "main", "sleeps", "doze")
    assert weight(recording, "doze") >= 250 * MILLISECOND
    assert weight(recording, "spin") >= 100 * MILLISECOND


@pytest.mark.parametrize("identity", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_two_libraries_at_the_same_address(tacho, programs, identity):
    libraries = [programs.build("plugin.c", *LIBRARY, identity, f"-DNAME={name}", name=name + ".so")
                 for name in ("alpha", "omega")]
    recording = tacho.record(programs.build("host.c"), 15, "", *libraries * 4, flags=CLOCK)
    assert len(set(recording.result.stdout.split())) == 1, "the loader did not reuse the address"
    turns = [frame.function for sample in recording.samples for frame in sample.frames
             if frame.function in ("alpha", "omega")]
    assert sum(this != following for this, following in zip(turns, turns[1:])) == 7
    for name in "alpha", "omega":
        assert_whole(recording.stacks, "main", "run", name)
        assert_share(turns.count(name), len(turns), 0.5)


def test_delay_and_control(tacho, programs):
    session, puppet = launch(tacho, programs, *EVERY_FAULT, "-D", "-1")
    puppet.do(first=1)
    session.send("enable")
    puppet.do(first=20, thread=30)
    session.send("disable")
    puppet.do(first=400, helper=500)
    session.send("enable")
    puppet.do(helper=7)
    assert touches(session.finish().stacks) == {"puppet first": 20, "newcomer first": 30,
                                                "helper first": 7}


def test_each_rotated_file_has_its_samples_and_names(tacho, programs):
    session, puppet = launch(tacho, programs, *EVERY_FAULT, "--switch-output=signal")
    puppet.do(first=20)
    session.send("snapshot")
    puppet.do(second=30)
    session.finish()
    assert [touches(piece.stacks) for piece in pieces(tacho)] == [{"puppet first": 20},
                                                                  {"puppet second": 30}]


def test_compressed(tacho, programs):
    session, puppet = launch(tacho, programs, *EVERY_FAULT, "-z")
    puppet.do(first=2000)
    recording = session.finish()
    assert touches(recording.stacks) == {"puppet first": 2000}
    assert recording.path.stat().st_size < 2000 * 50


def test_to_a_pipe(tacho, spinner):
    with open(tacho.directory / "perf.data", "wb") as output:
        tacho.run("record", *CLOCK, "-o", "-", spinner, 30, stdout=output)
    assert_whole(Recording(tacho).stacks, "main", "outer", "spin")


@each_engine
def test_perf_reads_the_same_samples(tacho, spinner, flags):
    recording = tacho.record(spinner, 100, flags=flags)
    text = perf(tacho, "script", "-F", "ip,sym")
    assert len(re.findall(r" outer\s+\w+ main\n", text)) == recording.stacks.through("outer").count
    assert " spin\n" in text and TRUNCATED not in text


@pytest.mark.parametrize("through_script", [False, True])
@pytest.mark.parametrize("flags, prepare", [(AGENT, None), ((), DENIED)], ids=["asked", "denied"])
def test_static_program_is_refused(tacho, programs, flags, prepare, through_script):
    program = static = programs.build("named.c", "-static")
    if through_script:
        program = tacho.directory / "script"
        program.write_text(f"#! {static} 1\n")
        program.chmod(0o755)
    result = tacho.run("record", *flags, program, 1, prepare=prepare, status={1, 125})
    assert_one_message(result, f"{static}: it is linked statically", "linked dynamically")
    assert ("seccomp" in result.stderr) == bool(prepare) and "perf.data" not in tacho.files()


@needs_root
def test_setuid_program_is_refused(tacho, unprivileged, spinner):
    program = tacho.copy_in(spinner)
    tacho.directory.chmod(0o755)
    os.chown(program, 1, 1)
    program.chmod(0o4755)
    result = unprivileged.run("record", *TIMER, program, 1, status={1, 125})
    assert_one_message(result, "setuid", "unprivileged program")


def test_attaching_where_events_are_denied(tacho, programs):
    puppet = start_puppet(tacho, programs)
    result = tacho.run("record", "-p", puppet.pid, prepare=DENIED, status={1, 125})
    assert_one_message(result, "seccomp", "LD_PRELOAD")


@pytest.mark.parametrize("flags, cause, remedy", [
    ("--engine agent --off-cpu", "--off-cpu", "--wall instead"),
    ("--engine timer -d", "-d", "kernel engine"),
    ("--engine agent --no-inherit", "--no-inherit", "kernel engine"),
    ("--engine agent -e cpu-clock,page-faults", "one event", "one at a time"),
    ("--engine timer -e page-faults", "timers cannot sample page-faults", "--engine agent")])
def test_what_the_agent_lacks(tacho, flags, cause, remedy):
    result = tacho.run("record", *flags.split(), "touch", "ran", status={1, 125})
    assert_one_message(result, cause, remedy)
    assert tacho.files() == []


@pytest.mark.parametrize("flags", ["--engine kernel", "--engine agent", "-e page-faults"])
def test_no_fallback_from_what_was_asked_for(tacho, flags):
    result = tacho.run("record", *flags.split(), "touch", "ran", prepare=DENIED, status={1, 125})
    assert_one_message(result, "seccomp")
    assert tacho.files() == []


@pytest.mark.parametrize("place", ["build", "prefix", "a prefix"])
def test_library_is_found(tacho, spinner, place):
    program = BUILD / "tacho"
    if place != "build":
        run_tool("cmake", "--install", BUILD, "--prefix", tacho.directory / place)
        program = tacho.directory / place / "bin/tacho"
    (tacho.directory / "link").symlink_to(program)
    recording = tacho.beside(tacho.directory / "link").record_shell(f"{spinner} 30", flags=CLOCK)
    assert_whole(recording.stacks, "main", "outer", "spin")


def test_library_is_missing(tacho):
    alone = tacho.beside(tacho.copy_in(tacho.program))
    assert_one_message(alone.run("record", *TIMER, "true", status={1, 125}),
                       "libtacho-agent.so.0", "make install")


def test_threads_without_a_timer_are_reported(unprivileged, spinner):
    recording = unprivileged.record(spinner, 1, flags=TIMER,
                                    limits={resource.RLIMIT_SIGPENDING: 0})
    assert re.search("threads were not sampled.*ulimit -i", recording.notices)
