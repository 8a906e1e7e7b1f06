"""Inlined functions and lines, from every form of debug information."""
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter

import pytest

from invented import Invented, places, text_section
from machine import REPOSITORY, tool
from outputs import Stacks, assert_whole
from toolchain import BUILD_ID, SOURCES, build_inlined, run_tool, symbols

BOTH = "(anonymous namespace)::both<unsigned long>"


@pytest.fixture(scope="module")
def plain(module_tacho):
    return build_inlined(module_tacho.directory, "g++")


@pytest.fixture(scope="module")
def expected(module_tacho, programs, plain):
    return [without_state(sample) for sample in sweep(module_tacho, programs, plain)]


def without_state(sample):
    return [place[:3] for place in sample]


def sweep(tacho, programs, program, addresses=None):
    Invented().sweep(program, addresses).write(tacho)
    return places(tacho, programs)


def in_functions(program, step=1):
    """Linkers disagree on whose the padding between them is. What rustc merged has no lines."""
    start, _, size = text_section(program)
    table = symbols(program)
    of_rust = Counter(place for name, place in table.items() if re.search("^_R|17h.{16}E", name))
    return sorted({at for first, length in table.values() if of_rust[first, length] < 2
                   for at in range(first, first + length, step) if start <= at < start + size})


def without_arguments(name):
    name = re.sub(r"operator *[^\w\s]+.*|<.*", "", name)
    return name.split("::")[-1]


def assert_like_llvm(tacho, programs, program, step=1):
    addresses = in_functions(program, step)
    answers = subprocess.run(
        [tool("llvm-symbolizer"), "--output-style=JSON", "--functions=short", "-e", program],
        input="".join(f"{at:#x}\n" for at in addresses), text=True,
        capture_output=True, check=True).stdout.splitlines()
    ours = sweep(tacho, programs, program, addresses)
    assert len(ours) == len(answers) == len(addresses)
    for sample, answer in zip(ours, answers):
        theirs = json.loads(answer)["Symbol"]
        assert [(os.path.basename(place.source), place.line) for place in sample if place.line] == [
            (os.path.basename(frame["FileName"]), frame["Line"])
            for frame in theirs if frame["Line"]], answer
        assert len(sample) == len(theirs), answer
        for place, frame in zip(sample[:-1], theirs):
            name = without_arguments(frame["FunctionName"])
            assert name in place.function or "{" in name, answer
    assert max(map(len, ours)) >= 4
    return {place.function for sample in ours for place in sample}


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-5"), ("g++", "-gdwarf-4"), ("g++", "-gdwarf64"),
    ("g++", "-flto"), ("clang++", "-gdwarf-5"), ("clang++", "-gdwarf-4 -ffunction-sections"),
])
def test_every_address_agrees_with_llvm(tacho, programs, compiler, flags):
    program = build_inlined(tacho.directory, compiler, *flags.split())
    functions = assert_like_llvm(tacho, programs, program)
    assert {BOTH, "(anonymous namespace)::Local::only_inlined",
            "shapes::Box<unsigned long>::stir", "shapes::Box<unsigned int>::stir"} <= functions
    assert len([name for name in functions if "both" in name]) == 1


def test_aranges_for_only_some_units(tacho, programs):
    assert_like_llvm(tacho, programs, build_inlined(tacho.directory, "g++", second="clang++"))


def test_the_standard_library_of_cxx(tacho, programs):
    functions = assert_like_llvm(tacho, programs, programs.build("inlined_library.cc", "-g"))
    assert "std::vector<int, std::allocator<int> >::push_back" in functions


def test_rust(tacho, programs):
    functions = assert_like_llvm(tacho, programs, programs.build("inlined.rs", "-g"), step=211)
    assert any(name.startswith("core::iter::") for name in functions)
    assert not any(name.startswith(("_ZN", "_R")) for name in functions)


@pytest.mark.parametrize("compiler, version", [("g++", 4), ("g++", 5), ("clang++", 5)])
def test_split_units_and_packages_of_them(tacho, programs, compiler, version):
    whole = sweep(tacho, programs, build_inlined(tacho.directory, compiler, f"-gdwarf-{version}"))
    program = build_inlined(tacho.directory, compiler, f"-gdwarf-{version}", "-gsplit-dwarf")
    assert sweep(tacho, programs, program) == whole
    if (compiler, version) != ("g++", 5):
        run_tool("llvm-dwp", "a.dwo", "b.dwo", "-o", "program.dwp", cwd=tacho.directory)
        (tacho.directory / "a.dwo").unlink()
        (tacho.directory / "b.dwo").unlink()
        assert sweep(tacho, programs, program) == whole


@pytest.mark.parametrize("impostor", ["pipe", "other unit"])
def test_without_its_split_unit_there_are_only_lines(tacho, programs, impostor):
    program = build_inlined(tacho.directory, "g++", "-gsplit-dwarf")
    lost = tacho.directory / "a.dwo"
    lost.unlink()
    os.mkfifo(lost) if impostor == "pipe" else shutil.copy(tacho.directory / "b.dwo", lost)
    start, size = symbols(program)["main"]
    for [place] in sweep(tacho, programs, program, range(start, start + size)):
        assert place.function == "main" and place.line and place.state == "incomplete"


def separate(program, debug="program.debug"):
    run_tool("objcopy", "--only-keep-debug", program, debug, cwd=program.parent)
    run_tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, cwd=program.parent)


def share(program):
    shutil.copy(program, program.with_name("twin"))
    run_tool("dwz", "-m", "shared.debug", program, "twin", cwd=program.parent)


@pytest.mark.parametrize("change", ["zlib", "zlib-gnu", "zstd", separate, share])
def test_the_way_it_is_stored_changes_nothing(tacho, programs, plain, expected, change):
    program = tacho.copy_in(plain)
    if callable(change):
        change(program)
    elif change in run_tool("objcopy", "--help"):
        run_tool("objcopy", f"--compress-debug-sections={change}", program)
    else:
        pytest.skip(f"objcopy does not know {change}")
    assert list(map(without_state, sweep(tacho, programs, program))) == expected


def test_without_the_file_that_dwz_shares(tacho, programs, plain):
    program = tacho.copy_in(plain)
    share(program)
    (tacho.directory / "shared.debug").unlink()
    assert sweep(tacho, programs, program)[0][-1].state == "incomplete"


def test_symbols_packed_into_the_binary(tacho, programs, plain):
    program = tacho.copy_in(plain)
    main = [symbols(program)["main"][0]]
    run_tool("objcopy", "--only-keep-debug", "--remove-section=.debug*", program, "mini",
             cwd=tacho.directory)
    run_tool("xz", "-0", "mini", cwd=tacho.directory)
    run_tool("strip", program)
    assert sweep(tacho, programs, program, main)[0][0].state == "no symbols"
    run_tool("objcopy", "--add-section", ".gnu_debugdata=mini.xz", program, cwd=tacho.directory)
    assert sweep(tacho, programs, program, main) == [[("main", "", 0, "no info")]]


def test_a_real_recording_has_inlined_frames_unless_refused(tacho, plain):
    recording = tacho.record(plain)
    stacks = Stacks.parse(recording.read("export", "--format", "folded", "--inline"))
    assert_whole(stacks, "main", "main::{lambda#1}::operator()",
                 "(anonymous namespace)::Local::only_inlined", BOTH,
                 "shapes::Box<unsigned long>::stir")
    assert "only_inlined" not in recording.read("export", "--format", "folded", "--no-inline")


def test_lambdas_are_numbered_in_the_order_of_the_source(tacho, programs):
    lines = (SOURCES / "lambdas.cc").read_text().splitlines()
    samples = sweep(tacho, programs, programs.build("lambdas.cc", "-O2", "-g", BUILD_ID))
    assert {(sample[0].function, lines[sample[0].line - 1].split()[1])
            for sample in samples if len(sample) > 1} == {
        (f"main::{{lambda#{number}}}::operator()", name)
        for number, name in enumerate(["first", "second", "third"], 1)}


@pytest.mark.parametrize("version", [3, 4, 5])
def test_discarded_code_lends_no_lines(tacho, programs, version):
    program = programs.build("discarded.c", f"-gdwarf-{version}", "-ffunction-sections",
                             "-Wl,--gc-sections", BUILD_ID)
    start, size = symbols(program)["main"]
    first = (SOURCES / "discarded.c").read_text().splitlines().index("int main(void)") + 1
    samples = sweep(tacho, programs, program, range(start, start + size))
    assert "unused" not in symbols(program) and min(own.line for own, in samples) >= first


def test_bare_names_come_with_a_notice(tacho, programs):
    Invented().sweep(programs.build("lambdas.cc", "-O2", "-g1", BUILD_ID)).write(tacho)
    result = tacho.run("export")
    assert ";main;operator() " in result.stdout
    assert result.stderr.count("those of one name count as one") == 1
    assert tacho.run("export", "--no-inline").stderr == ""


def test_a_caller_has_the_line_of_its_call(tacho, programs):
    tacho.record(programs.workload("split"), 40)
    lines = (REPOSITORY / "workloads" / "split.c").read_text().splitlines()
    calls = {(inner.function, lines[outer.line - 1]) for sample in places(tacho, programs)
             for inner, outer in zip(sample, sample[1:])
             if inner.function in ("spin", "heavy", "medium", "light")}
    assert calls and all(f"{callee}(" in line for callee, line in calls), calls


@pytest.mark.parametrize("form", ["plain", "compressed", "split"])
def test_damaged_debug_information(tacho, programs, plain, form):
    program = victim = tacho.copy_in(plain)
    if form == "compressed":
        run_tool("objcopy", "--compress-debug-sections", program)
    if form == "split":
        build_inlined(tacho.directory, "g++", "-gdwarf-4", "-gsplit-dwarf")
        run_tool("llvm-dwp", "a.dwo", "b.dwo", "-o", "program.dwp", cwd=tacho.directory)
        victim = tacho.directory / "program.dwp"
    sections = [(int(offset, 16), int(size, 16)) for offset, size in re.findall(
        r" \.debug\S+ +\w+ +\w+ (\w+) (\w+)", run_tool("readelf", "-SW", victim))]
    addresses = in_functions(program, 5)
    Invented().sweep(program, addresses).write(tacho)
    whole, chance = victim.read_bytes(), random.Random(1)
    for _ in range(int(os.environ.get("TACHO_DAMAGE_ROUNDS", 25))):
        content = bytearray(whole)
        offset, size = chance.choice(sections)
        for _ in range(chance.choice([1, 4, 30])):
            content[offset + chance.randrange(size)] = chance.choice([0, 255, *range(256)[::7]])
        victim.write_bytes(content)
        assert len(places(tacho, programs)) == len(addresses)
