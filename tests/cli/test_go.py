"""Go programs have names and whole stacks, however they were linked and stripped."""
import re

import pytest

from machine import tool
from outputs import TRUNCATED, assert_go_shapes
from toolchain import build_go, run_tool, symbols

STRIPPED = "-ldflags=-s -w"
CGO = ("gopher.go", "gopher_cgo.go")


@pytest.fixture(scope="module")
def gopher(scratch):
    return build_go(scratch / "gopher", "gopher.go")


@pytest.fixture(scope="module")
def stripped(scratch):
    return build_go(scratch / "gopher-stripped", STRIPPED, "gopher.go")


@pytest.mark.parametrize("program", ["gopher", "stripped"])
def test_names_and_whole_stacks(tacho, request, program):
    recording = tacho.record(request.getfixturevalue(program), "calls", "deep", "fault")
    assert_go_shapes(recording.stacks)


def test_position_independent_with_c(tacho):
    # This linker leaves the table no section of its own, and its pointers to the loader.
    # Asking only the linker for PIE saves compiling Go's library again.
    tool("ld.lld")
    program = build_go(tacho.directory / "gopher",
                       "-ldflags=-buildmode=pie -linkmode=external -extldflags=-fuse-ld=lld", *CGO)
    assert (TRUNCATED, "runtime.asmcgocall", "through_c", "spin_in_c") in {
        tuple(frame for frame in path if "_Cfunc_" not in frame)
        for path in tacho.record(program, "cgo").stacks.paths_to("spin_in_c")}
    run_tool("strip", program)
    recording = tacho.record(program, "calls", "deep", "fault", "cgo")
    assert_go_shapes(recording.stacks.where(lambda stack: "runtime.cgocallback" not in stack.user))
    for function in "runtime.asmcgocall", "runtime.cgocallback":
        assert (TRUNCATED, function) in recording.stacks.paths_to(function)
    # Recovering from the fault leaves return addresses on the stack that C then runs on.
    assert not recording.stacks.through("runtime.asmcgocall").through("runtime.recovery")
    assert "Go switched stacks" in recording.notices


def test_other_stacks_are_whole_or_marked(tacho, stripped):
    stacks = tacho.record(stripped, "yield", "grow", "garbage", "clock").stacks
    assert stacks.paths_to("runtime.gosched_m") == {("runtime.mcall", "runtime.gosched_m")}
    assert (TRUNCATED, "runtime.morestack", "runtime.newstack") in stacks.paths_to(
        "runtime.newstack")
    assert (TRUNCATED, "runtime.systemstack") in stacks.paths_to("runtime.systemstack")
    for stack in stacks.through("time.now"):
        # The garbage collector reads the clock too.
        assert (stack.user[:2] == (TRUNCATED, "time.now") or "runtime.gcMarkDone" in stack.user
                or stack.user[:3] == ("runtime.goexit", "runtime.main", "main.main"))
    assert {stack.user[0] for stack in stacks if stack.user and "." in stack.user[0]
            and not stack.user[0].startswith("[")} <= {
        "runtime.goexit", "runtime.mcall", "runtime.mstart", "runtime.rt0_go"}


def test_preemption_and_signals(tacho, gopher):
    # Reading the statistics stops the world, which takes a signal to the spinning goroutine.
    # Each passage is a sample, however brief it is.
    table = symbols(gopher)
    events = [f"mem:{table[name][0]:#x}:x"
              for name in ("runtime.asyncPreempt2", "runtime.sighandler")]
    by_perf = tacho.beside(tool("perf")).run("stat", "-e", events[0], "true", status={0, 255})
    if by_perf.status or "<not supported>" in by_perf.stderr:
        pytest.skip("this machine has no hardware breakpoints")
    spinning, handling = (
        tacho.record(gopher, "preempted", flags=("-e", event, "--call-graph", "dwarf,16384")).stacks
        for event in events)
    assert spinning.through("main.spin") and handling
    for stack in spinning.through("main.spin"):
        assert re.fullmatch(r"runtime.goexit (\S+ )?main.spinForever main.spin",
                            " ".join(stack.user[:stack.user.index("runtime.asyncPreempt")]))
    for stack in handling:
        assert "sigreturn" in stack.user[stack.user.index("runtime.sigtramp") - 1]
