"""Stacks through code without unwind tables, on fibers, and of 32-bit programs."""
import re
from collections import Counter
from pathlib import Path

import pytest

from driver import FAST, Recording
from machine import needs_x86_64, tool
from outputs import ENOUGH_SAMPLES, TRUNCATED, assert_whole, from_main
from toolchain import FRAME_POINTERS, NO_EH_FRAME, SOURCES, make_once, perf, run_tool

pytestmark = needs_x86_64

# The kernel's headers serve both widths, but only gcc-multilib links them where -m32 looks.
BITS_32 = ("-m32", "-I/usr/include/x86_64-linux-gnu")


def with_musl(tacho, *flags):
    recipe = (tool("musl-gcc"), "-O2", *flags, SOURCES / "inside_musl.c")
    return make_once(tacho.directory / "inside_musl", recipe,
                     lambda path: run_tool(*recipe, "-o", path))


def calls_of(program):
    """For each function, what it calls by name or reaches by jumps from there; * is a pointer."""
    calls, jumps = {}, {}
    for line in run_tool("objdump", "-d", "--no-show-raw-insn", program).splitlines():
        if match := re.fullmatch(r"\w+ <(.*)>:", line):
            function = match[1]
        elif match := re.search(r"\t(call|j\w+) +(?:\w+ <([^+>]*)|\*)", line):
            (calls if match[1] == "call" else jumps).setdefault(function, set()).add(
                match[2] or "*")
    for callees in calls.values():
        while further := set().union(*(jumps.get(callee, ()) for callee in callees)) - callees:
            callees |= further
    return calls


def test_static_musl_shows_only_calls_that_the_code_makes(anyone):
    program = with_musl(anyone, "-static", *FRAME_POINTERS)
    stacks = anyone.record(program).stacks
    calls = calls_of(program)
    addresses = {row[2]: row[0] for row in map(str.split, run_tool("nm", program).splitlines())
                 if len(row) == 3}
    calls = {addresses[caller]: {addresses.get(callee, "*") for callee in callees}
             for caller, callees in calls.items()}
    for stack in stacks:
        names = (frame.split(" or ")[0] for frame in stack.user)
        frames = [addresses[name] for name in names if name in addresses]
        for caller, callee in zip(frames, frames[1:]):
            assert calls[caller] & {callee, "*"}, stack
    for path in ("snprintf",), ("sorting",), ("parsing", "strtod"):
        assert stacks.paths_to(path[-1]) == {("__clone", "start", "worker", *path)}
    # While the stack grows, the kernel can copy none of it.
    assert {stack.user[1] for stack in stacks.truncated()} <= {"touch_stack"}


def test_copy_goes_on_past_untouched_pages(anyone, programs):
    program = programs.build("untouched.c", "-fno-stack-clash-protection", "-Wl,-z,now")
    stacks = anyone.record(program, flags=(*FAST[:2], "-F", "1000")).stacks
    assert_whole(stacks.where(lambda stack: stack.user[-1:] == ("after",)),
                 "main", "holder", "after")


def test_stripped_musl_under_a_program_without_tables(anyone):
    stacks = anyone.record(with_musl(anyone, *NO_EH_FRAME)).stacks
    (start,) = stacks.paths_to("worker")
    assert len(start) == 3 and TRUNCATED not in start
    for function in "snprintf", "sorting", "parsing":
        assert stacks.paths_to(function) == {(*start, function)}
    assert not stacks.through("qsort_r").truncated() and not stacks.through("vfprintf").truncated()


@pytest.mark.parametrize("tables", [(), NO_EH_FRAME], ids=["tables", "no_tables"])
@pytest.mark.parametrize("kind, root", [
    ("boost", ("make_fcontext", "boost_entry")), ("context", ("start_context", "context_entry")),
    ("zero", ("own_entry",)), ("planted", ("fiber_exit", "own_entry")),
    ("calling", ("calling_start", "own_entry"))])
def test_fiber_is_whole_at_its_entry(tacho, programs, kind, root, tables):
    boost = min(Path("/usr/lib").glob("*/libboost_context.so.1*"), default=None)
    if not boost:
        pytest.skip("Boost.Context is not installed")
    program = programs.build("fibers.c", *tables, f"-l:{boost.name}", "-Wl,-z,now")
    stacks = tacho.record(program, kind).stacks
    (path,) = stacks.paths_to("work")
    # glibc does not export the name of its root.
    assert path[kind == "context":] == (*root[kind == "context":], "work")
    assert TRUNCATED not in path
    switching = stacks.where(lambda stack: stack.user and stack.user[-1] in (
        "jump_fcontext", "swapcontext", "switch_stacks"))
    assert switching
    for stack in switching:
        callers = stack.user[:-1]
        assert callers in [(TRUNCATED,), path[:-1]] or re.fullmatch(
            "main run_[a-z]+", " ".join(from_main(callers)))


@pytest.mark.parametrize("flags", [(), ("-static", "-no-pie", *NO_EH_FRAME)],
                         ids=["pie", "static_without_tables"])
def test_32_bit_program(anyone, programs, flags):
    stacks = anyone.record(programs.build("named.c", *BITS_32, *flags), 30).stacks
    assert_whole(stacks, "main", "outer", "spin")


def assert_whole_in_vdso(recording):
    inside = [[frame.function for frame in reversed(sample.frames)] for sample in recording.samples
              if any(frame.path == "[vdso]" for frame in sample.frames)
              and any("clock_gettime" in frame.function for frame in sample.frames)]
    assert len(inside) >= ENOUGH_SAMPLES
    for path in inside:
        assert from_main(path)[1] == "in_vdso"


@pytest.mark.parametrize("flags", [(), ("--keep-stacks",)], ids=["unwound", "kept"])
def test_32_bit_vdso_beside_the_other(tacho, programs, flags):
    assert_whole_in_vdso(tacho.record("env", programs.shapes(*BITS_32), "in_vdso",
                                      flags=(*FAST[:2], "-F", "1000", *flags)))


def test_32_bit_program_recorded_by_perf(tacho, programs):
    perf(tacho, "record", "--no-bpf-event", "-o", "perf.data", *FAST[:2], "-F", "1000",
         "--call-graph", "dwarf", "--", programs.shapes(*BITS_32), "in_vdso")
    assert_whole_in_vdso(Recording(tacho))


def test_nameless_code_without_tables_is_grouped_by_function(tacho):
    program = with_musl(tacho, "-static", *NO_EH_FRAME)
    addresses = re.findall(r"(?m)^0*(\w+) [tTW] ", run_tool("nm", program))
    run_tool("strip", program)
    recording = tacho.record(program, flags=(*FAST, "--all-user"))
    leaves = Counter()
    for stack, count in recording.stacks.items():
        leaves[stack.user[-1]] += count
    starts = {f"[inside_musl+0x{address}]" for address in addresses}
    assert sum(leaves[name] for name in starts) > 0.9 * recording.stacks.count > ENOUGH_SAMPLES
