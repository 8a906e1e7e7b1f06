"""Names from a separate debug file, found by build id or by link."""
import re
from pathlib import Path

import pytest

from invented import build_id
from outputs import ENOUGH_SAMPLES, assert_whole
from toolchain import BUILD_ID, NO_BUILD_ID, run_tool, symbols


def test_debug_file_by_build_id(tacho, programs):
    program = programs.build("named.c")
    libc = re.search(r"libc\.so\.6 => (\S+)", run_tool("ldd", program))[1]
    identity = build_id(libc)
    if not Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug").exists():
        pytest.skip("libc6-dbg is not installed, or is for another libc6")
    # The third is local, so only the debug file has it.
    assert tacho.record(program, 20).stacks.paths_to("main") == {
        ("_start", "__libc_start_main", "__libc_start_call_main", "main")}


def split_off_debug_file(tacho, program, place):
    program = tacho.copy_in(program)
    debug_file = tacho.copy_in(program, place)
    run_tool("objcopy", "--only-keep-debug", debug_file)
    run_tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)
    return program, debug_file


@pytest.mark.parametrize("identity", [BUILD_ID, NO_BUILD_ID])
@pytest.mark.parametrize("place", ["named.debug", ".debug/named.debug", ".debug/named"])
def test_debug_file_by_link(tacho, programs, identity, place):
    program, _ = split_off_debug_file(tacho, programs.build("named.c", identity), place)
    assert_whole(tacho.record(program, 20).stacks, "main", "outer", "spin")


@pytest.mark.parametrize("identity", [BUILD_ID, NO_BUILD_ID])
def test_debug_file_of_another_build_is_not_used(tacho, programs, identity):
    original = programs.build("named.c", identity)
    program, debug_file = split_off_debug_file(tacho, original, "named.debug")
    run_tool("objcopy", "--only-keep-debug",
             programs.build("named.c", identity, "-DNAME=new_code"), debug_file)
    stacks = tacho.record(program, 20).stacks
    assert stacks.through(f"[named+{symbols(original)['spin'][0]:#x}]").count >= ENOUGH_SAMPLES
    assert not stacks.functions & {"new_code", "outer"}
