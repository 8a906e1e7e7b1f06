"""Functions and threads get their own names, or none."""
import ctypes
import json
import os
import re
import struct

import pytest

from driver import FAST
from machine import tool
from outputs import ENOUGH_SAMPLES, assert_share, assert_whole, from_main, parse_table
from toolchain import BUILD_ID, LIBRARY, NO_BUILD_ID, run_tool, symbols

WIDE = {"COLUMNS": "5000"}


@pytest.mark.parametrize("kind", ["-pie", "-no-pie", "-static", "-static-pie"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_linkers_give_the_same_stacks(tacho, programs, linker, kind):
    tool(f"ld.{linker}")
    if (linker, kind) == ("gold", "-static-pie"):
        kind = "-Wl,-Ttext-segment=0x10000000"  # gold has no static PIE
    program = programs.build("named.c", "-fPIE", f"-fuse-ld={linker}", kind)
    assert_whole(tacho.record(program, 25).stacks, "main", "outer", "spin")


@pytest.mark.threaded
@pytest.mark.parametrize("identity", [BUILD_ID, NO_BUILD_ID])
def test_two_libraries_at_the_same_address(tacho, programs, identity):
    libraries = [programs.build("plugin.c", *LIBRARY, identity, f"-DNAME={name}", name=name + ".so")
                 for name in ("alpha", "omega")]
    recording = tacho.record(programs.build("host.c"), 20, "", *libraries * 6)
    assert len(set(recording.result.stdout.split())) == 1, "the loader did not reuse the address"
    for name in "alpha", "omega":
        assert_whole(recording.stacks, "main", "run", name)
        assert_share(recording.stacks.through(name).count, recording.stacks.through("run").count,
                     0.5)
    turns = [frame.function for sample in recording.samples for frame in sample.frames
             if frame.function in ("alpha", "omega")]
    assert sum(this != following for this, following in zip(turns, turns[1:])) <= 11


@pytest.mark.threaded
def test_child_of_a_parent_that_exits_at_once(anyone, programs):
    assert_whole(anyone.record(programs.shapes(), "orphan").stacks, "main", "orphan", "spin")


def test_stripped_library_is_grouped_by_function(tacho, programs):
    library = tacho.copy_in(programs.build("plugin.c", *LIBRARY), "libx.so")
    table = symbols(library)
    run_tool("strip", library)
    stacks = tacho.record(programs.build("host.c"), 60, "", library).stacks
    for local in "first_local", "second_local":
        assert_whole(stacks, "main", "run", "plugin", f"[libx.so+{table[local][0]:#x}]")
    assert stacks.where(lambda stack: stack.user[-1:] in [("plugin",), ("run",)]).count <= 3


def test_cxx_names(tacho, programs):
    recording = tacho.record(programs.build("mangled.cc"))
    lengthy = f"shop::lengthy<{', '.join(map(str, range(400)))}>"
    table = parse_table(recording.read("report", environment=WIDE))
    in_script = {frame.function for sample in recording.samples for frame in sample.frames}
    for name in ("(anonymous namespace)::hidden", "shop::Box<unsigned long, 3>::operator()",
                 lengthy, "shop::promoted", "plain"):
        assert_whole(recording.stacks, "main", name)
        assert name in table and name in in_script
    cold = [name for name in recording.stacks.functions if "rare" in name]
    assert len(cold) == 1 and re.fullmatch(r"shop::rare(.*\.cold.?)?", cold[0])
    assert max(map(len, recording.read("report", "-g", "caller").splitlines())) <= 80


@pytest.mark.parametrize("mangling, name", [
    ("legacy", "<mangled::shop::Crate<[T: 3]> as mangled::shop::Work>::work"),
    ("v0", "<mangled::shop::Crate<[u8: 3]> as mangled::shop::Work>::work")], ids=["legacy", "v0"])
def test_rust_names(tacho, programs, mangling, name):
    flags = ["-Csymbol-mangling-version=v0"] if mangling == "v0" else []
    program = programs.build("mangled.rs", *flags)
    is_v0 = any(symbol.startswith("_R") and "Crate" in symbol for symbol in symbols(program))
    if is_v0 and mangling == "legacy":
        pytest.skip("this machine's rustc no longer has the legacy mangling")
    stacks = tacho.record(program).stacks
    for path in stacks.paths_to(name):
        assert from_main(path)[-2] == "mangled::main"
        assert not any(re.search(r"^_[RZ]|\$|::h[0-9a-f]{16}", function) for function in path)


def test_symbol_versions_are_dropped(tacho, programs):
    functions = tacho.record(programs.build("named.c"), 20).stacks.functions
    assert "__libc_start_main" in functions
    assert not any("GLIBC" in function for function in functions)


class OpenCounter:
    """Counts how often any process opens a file."""

    ACCESS, CLOSE, OPEN = 0x1, 0x18, 0x20

    def __init__(self, path):
        libc = ctypes.CDLL(None)
        self.fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # Equal events in a row are merged, so the others are there to keep opens apart.
        assert libc.inotify_add_watch(self.fd, bytes(path),
                                      self.ACCESS | self.CLOSE | self.OPEN) >= 0

    def finish(self):
        events = struct.iter_unpack("iIII", os.read(self.fd, 1 << 20))
        os.close(self.fd)
        return sum(mask == self.OPEN for _, mask, _, _ in events)


@pytest.mark.threaded
@pytest.mark.parametrize("identity", [BUILD_ID, NO_BUILD_ID])
def test_binary_that_runs_300_times_is_read_once(tacho, programs, identity):
    runs = 300
    counter = OpenCounter(tacho.copy_in(programs.build("named.c", identity)))
    recording = tacho.record_shell(f"for run in $(seq {runs}); do ./named 1; done")
    # Each exec opens it too.
    assert runs <= counter.finish() <= runs + 3
    assert_whole(recording.stacks, "main", "outer", "spin")
    assert recording.stacks.through("spin").count >= 0.5 * recording.stacks.of_thread("spin").count


def test_odd_thread_names(tacho, programs):
    # As given, in `script`, and folded. The kernel cuts the last one inside a character.
    names = [("a b) 12",) * 3, ("a;b", "a;b", "a:b"), ("", "", "[unnamed]"),
             ("a\nb", r"a\nb", r"a\nb"), ("\x1b[2J", r"\x1b[2J", r"\x1b[2J"),
             ("é" * 8, "é" * 7 + r"\xc3", "é" * 7 + r"\xc3")]
    recording = tacho.record(programs.build("threads.c"), *(name[0].encode() for name in names))
    spinning = [sample for sample in recording.samples if sample.frames[0].function == "spin"]
    assert {sample.thread for sample in spinning} == {name[1] for name in names}
    assert recording.stacks.through("spin").threads == {name[2] for name in names}
    assert "\x1b" not in recording.read("info") + recording.read("report", "-g", "caller")
    assert recording.info["command"][-len(names):] == [name[0] for name in names]


@pytest.mark.parametrize("name, shown", [
    ("my program (2)", "my program (2)"), ("a;b", "a;b"), ("a\nb", r"a\nb"),
    ('"é\\', '"é\\'), (os.fsdecode(b"a\xff"), r"a\xff")],
    ids=["spaces", "semicolon", "line_break", "quotes", "invalid_utf8"])
def test_odd_paths(tacho, programs, name, shown):
    program = tacho.copy_in(programs.build("named.c"), f"some where/{name}")
    address = symbols(program)["spin"][0]
    run_tool("strip", "--strip-symbol=spin", program)
    recording = tacho.record(program, 25)
    nameless = f"[{shown}+{address:#x}]"
    assert_whole(recording.stacks, "main", "outer", nameless.replace(";", ":"))
    assert f" ({program.parent}/{shown})\n" in recording.read("script")
    assert nameless in parse_table(recording.read("report", environment=WIDE))
    assert shown in recording.read("info")
    assert recording.info["command"][-2] == bytes(program).decode(errors="replace")


def test_output_path_with_spaces(tacho, programs):
    tacho.run("record", *FAST, "-o", "my run.data", "--", programs.build("named.c"), 20)
    assert tacho.files() == ["my run.data"]
    info = json.loads(tacho.output("info", "--json", "-i", "my run.data"))
    assert info["samples"] >= ENOUGH_SAMPLES
