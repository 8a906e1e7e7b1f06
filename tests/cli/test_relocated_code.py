"""Compiled code that is not mapped from its own file: moved, in an archive, or unpacked."""
import shutil
import struct
import zipfile

import pytest

from driver import FAST, Recording, wait_until
from machine import tool
from outputs import Stacks, assert_whole
from toolchain import BUILD_ID, LIBRARY, NO_BUILD_ID, SOURCES, perf, run_tool

PATH = ("main", "take_steps", "work", "spin")
ALIGNMENT = 65536


@pytest.fixture
def moved(programs):
    return programs.build("moved.c")


@pytest.mark.parametrize("steps", ["remap", "protect", "copy", "memfd", "part", "remap fork",
                                   "fork protect", "remap memfd"])
def test_moved_code(anyone, moved, steps):
    recording = anyone.record(moved, *steps.split(), "run", 40)
    assert_whole(recording.stacks, *PATH)
    assert "generated" not in recording.notices


def test_perf_names_moved_code(tacho, moved):
    tacho.record(moved, "remap", "run", 40)
    assert f"spin ({moved})" in perf(tacho, "script", "-F", "ip,sym,dso")


def test_moved_code_of_a_library(tacho, programs):
    library = programs.build("moved.c", *LIBRARY, "-DLIBRARY", name="libmoved.so")
    source = "int take_steps(char **); int main(int c, char **v) { return !!take_steps(v + 1); }"
    (tacho.directory / "main.c").write_text(source)
    run_tool("gcc", "main.c", library, "-o", "main", cwd=tacho.directory)
    assert_whole(tacho.record("./main", "remap", "run", 40).stacks, *PATH)


def test_code_that_is_copied_long_after_it_is_mapped(tacho, moved):
    process = tacho.start("record", *FAST, "--", moved, "late", "run", 150)
    process.stdout.readline()
    wait_until(lambda: "perf.data" in tacho.files())
    # Once it is in the file, the recorder has given up waiting for the code.
    wait_until(lambda: b"//anon" in (tacho.directory / "perf.data").read_bytes())
    assert_whole(Recording(tacho, tacho.finish(process, typed=b"\n")).stacks, *PATH)


@pytest.mark.parametrize("how", ["remap", "memfd"])
def test_attaching_to_moved_code(anyone, moved, how):
    program = anyone.beside(moved)
    target = program.start(how, "wait", "run", 60000)
    target.stdout.readline()
    target.stdin.write(b"\n")
    target.stdin.flush()
    anyone.run("record", *FAST, "-p", target.pid, "--", moved, "run", 100)
    assert_whole(Recording(anyone).stacks, *PATH)


def test_other_code_in_a_files_place_does_not_get_its_names(tacho, moved):
    stacks = tacho.record(moved, "other", "run", 40).stacks
    assert "spin" not in stacks.functions and stacks.paths_to("[anon]")


def test_agent_names_moved_code(tacho, moved):
    recording = tacho.record(moved, "remap", "run", 100, flags=(*FAST, "--engine", "agent"))
    assert_whole(recording.stacks, *PATH)


def member(programs, name, *flags):
    return programs.build("own_loader.c", *LIBRARY, "-g", "-nostdlib", f"-DNAME={name}",
                          "-Wl,-e,entry", *(flags or [BUILD_ID]), name=f"lib{name}.so")


def make_zip(path, libraries):
    """Uncompressed and aligned, as an APK. Gives the offsets of the members."""
    offsets = []
    with zipfile.ZipFile(path, "w") as archive:
        for library in libraries:
            info = zipfile.ZipInfo(f"lib/{library.name}")
            start = archive.fp.tell() + 30 + len(info.filename) + 4
            padding = -start % ALIGNMENT
            info.extra = struct.pack("<HH", 0xCAFE, padding) + bytes(padding)
            archive.writestr(info, library.read_bytes())
            offsets.append(start + padding)
    return offsets


@pytest.fixture
def loader(programs):
    return programs.build("own_loader.c")


def assert_loaded(stacks, *names):
    for name in names:
        assert_whole(stacks, "main", "run", "entry", name)


@pytest.mark.parametrize("flag", [BUILD_ID, NO_BUILD_ID])
def test_members_of_an_archive(anyone, programs, loader, flag):
    first, second = make_zip(anyone.directory / "app.apk",
                             [member(programs, name, flag) for name in ("first", "second")])
    command = (loader, "map", "app.apk", second, "map", "app.apk", first)
    recording = anyone.record(*command)
    assert_loaded(recording.stacks, "first", "second")
    assert Stacks.parse(recording.read("export")).paths_to("count_down")
    assert "burn.h:" in recording.read("report", "--sort", "srcline")
    raw = anyone.record(*command, flags=(*FAST, "--keep-stacks", "--call-graph", "dwarf,4096"))
    assert_loaded(raw.stacks, "first", "second")


def test_member_of_an_archive_in_perfs_recording(tacho, programs, loader):
    [offset] = make_zip(tacho.directory / "app.apk", [member(programs, "first")])
    perf(tacho, "record", "-N", "-o", "perf.data", *FAST, "--call-graph", "dwarf,4096", loader,
         "map", "app.apk", offset)
    assert_loaded(Recording(tacho).stacks, "first")


def test_archive_that_is_removed(anyone, programs, loader):
    [offset] = make_zip(anyone.directory / "app.apk", [member(programs, "first")])
    stacks = anyone.record(loader, "unlink", "app.apk", offset).stacks
    assert_loaded(stacks, "first")


def test_payload_after_a_program_keeps_its_lines_in_the_cache(tacho, programs, loader):
    program = tacho.copy_in(loader)
    content = program.read_bytes()
    content += bytes(-len(content) % ALIGNMENT)
    program.write_bytes(content + member(programs, "first").read_bytes())
    recording = tacho.record(program, "map", program, len(content))
    program.unlink()
    assert_loaded(recording.stacks, "first")
    assert Stacks.parse(recording.read("export")).paths_to("count_down")


@pytest.mark.parametrize("how", ["read", "rwx"])
def test_image_that_a_program_loads_by_itself(anyone, programs, loader, how):
    recording = anyone.record(loader, how, member(programs, "first"), 0,
                              how, member(programs, "second", NO_BUILD_ID), 0)
    assert_loaded(recording.stacks, "first", "second")
    assert "Java" not in recording.notices and "UPX" not in recording.notices


def test_stand_in_for_upx_gets_the_notice(tacho, programs, loader):
    """As UPX leaves it, it has a mark in its first bytes and no sections."""
    program = tacho.copy_in(loader)
    content = bytearray(program.read_bytes())
    content[12:16], content[60:64] = b"UPX!", bytes(4)
    program.write_bytes(content)
    recording = tacho.record(program, "read", member(programs, "first"), 0)
    assert {path[1] for path in recording.stacks.paths_to("first")} == {"__libc_start_main"}
    assert recording.notices.count("packed with UPX") == 1
    assert "packed with UPX" in recording.read("report")


def test_program_that_is_packed_with_upx(anyone, programs):
    upx = shutil.which("upx-ucl") or tool("upx")
    program = anyone.copy_in(programs.build("named.c", "-rdynamic", "-Wl,-z,max-page-size=65536"))
    run_tool(upx, "-q", program)
    recording = anyone.record(program, 60)
    assert recording.notices.count("packed with UPX") == 1 and "Java" not in recording.notices
    assert recording.stacks.paths_to("main")
    assert not recording.stacks.through("main").truncated()


def test_node_on_large_pages(tacho):
    stacks = tacho.record(tool("node"), "--use-largepages=on", SOURCES / "parse_json.js",
                          flags=("-e", "cpu-clock", "-F", "1000")).stacks
    parsing = stacks.where(lambda stack: any("JsonParse" in name for name in stack.user))
    assert parsing.count >= 50 and not parsing.truncated()
