""".debug_frame in a file other than the program."""
import re
import shutil
import subprocess

import pytest

from driver import FAST
from machine import needs_root, tool
from outputs import Stacks, assert_whole
from toolchain import BUILD_ID, NO_EH_FRAME, perf, run_tool

RAW = (*FAST, "--keep-stacks", "--call-graph", "dwarf,4096")
BOTH_WAYS = pytest.mark.parametrize("flags", [FAST, RAW], ids=["unwound", "raw"])


@pytest.fixture
def program(tacho, programs):
    """Stripped, with its debug file in "kept"."""
    path = tacho.copy_in(programs.build("named.c", "-g", BUILD_ID, *NO_EH_FRAME))
    run_tool("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", path,
             tacho.directory / "kept")
    run_tool("objcopy", "--strip-all", path)
    return path


def build_id(path):
    return re.search(r"Build ID: (\w+)", run_tool("readelf", "-n", path))[1]


def assert_unwound(stacks):
    assert_whole(stacks, "main", "outer", "spin")


@BOTH_WAYS
def test_linked_file_that_has_nothing_else_is_kept_in_the_cache(tacho, program, flags):
    debug = tacho.directory / ".debug" / "frames"
    debug.parent.mkdir()
    run_tool("objcopy", "--remove-section=.debug_info", tacho.directory / "kept", debug)
    run_tool("objcopy", f"--add-gnu-debuglink={debug}", program)
    recording = tacho.record(program, 30, flags=flags)
    debug.unlink()
    assert_unwound(recording.stacks)


@BOTH_WAYS
def test_file_that_is_packed_into_the_program(tacho, program, flags):
    run_tool("xz", tacho.directory / "kept")
    run_tool("objcopy", f"--add-section=.gnu_debugdata={tacho.directory}/kept.xz", program)
    assert_unwound(tacho.record(program, 30, flags=flags).stacks)


@needs_root
@BOTH_WAYS
def test_file_by_build_id_in_a_container(tacho, program, flags):
    if subprocess.call([tool("unshare"), "-m", "true"]):
        pytest.skip("cannot make namespaces")
    name = build_id(program)
    folder = f"/usr/lib/debug/.build-id/{name[:2]}"
    script = (f"mount -t tmpfs none /usr/lib/debug; mkdir -p {folder}; mv kept /usr/lib/debug; "
              f"ln -s /usr/lib/debug/kept {folder}/{name[2:]}.debug; exec {program} 100")
    assert_unwound(tacho.record("unshare", "-m", "sh", "-ec", script, flags=flags).stacks)


def test_raw_stacks_are_unwound_by_a_file_from_debuginfod(tacho, program):
    served = tacho.directory / "server" / "buildid" / build_id(program)
    served.mkdir(parents=True)
    shutil.move(tacho.directory / "kept", served / "debuginfo")
    perf(tacho, "record", "-N", "-o", "perf.data", *FAST, "--call-graph", "dwarf,4096", program, 30)
    environment = {"DEBUGINFOD_URLS": f"file://{tacho.directory}/server"}
    result = tacho.run("export", "--no-inline", "--weight", "samples", environment=environment)
    assert_unwound(Stacks.parse(result.stdout))
