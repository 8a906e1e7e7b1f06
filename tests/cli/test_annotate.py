"""tacho annotate, on page faults whose lines are known."""
import os
import re
import shutil
from collections import namedtuple

import pytest

from driver import EVERY_FAULT, EVERY_FAULT_WITH_STACK
from pseudo_terminal import PseudoTerminal
from toolchain import SOURCES, run_tool, symbols

SOURCE = SOURCES / "annotated.cc"
MARKS = {line.split("mark: ")[1]: number
         for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if "mark: " in line}
Row = namedtuple("Row", "self callees place text")


def tables(text):
    """The rows of the tables of lines, and those of the tables of instructions."""
    found, rows = {"Line": [], "Address": [], "Offset": []}, None
    for line in text.splitlines():
        words = line[38:].split(None, 1)
        if not line:
            rows = None
        elif line.split()[:2] == ["Self", "Samples"]:
            rows = found[words[0]]
        elif rows is not None and re.fullmatch("[0-9a-f]+", words[0]):
            rows.append(Row(int(line[8:18].strip() or 0), int(line[27:37].strip() or 0),
                            words[0], "".join(words[1:])))
    return found["Line"], found["Address"] + found["Offset"]


def hot(rows):
    return {int(row.place): (row.self, row.callees) for row in rows if row.self or row.callees}


def build(tacho, *flags, name="annotated"):
    """From a copy of the source, which a test may change."""
    if not (tacho.directory / SOURCE.name).exists():
        tacho.copy_in(SOURCE)
    run_tool("g++", "-O1", "-fno-optimize-sibling-calls", *flags, SOURCE.name, "-o", name,
             cwd=tacho.directory)


@pytest.fixture(scope="module")
def recording(module_tacho):
    build(module_tacho, "-g")
    return module_tacho.record("./annotated", flags=EVERY_FAULT_WITH_STACK)


def annotate(recording, *flags):
    return tables(recording.read("annotate", "-n", *flags))


def test_lines_and_instructions_have_exact_counts(recording):
    lines, code = annotate(recording, "mixture")
    assert hot(lines) == {MARKS["own"]: (10, 0), MARKS["holds"]: (20, 0), MARKS["calls"]: (0, 70)}
    assert all("mark: " in row.text for row in lines if row.self)
    assert sorted(row.self for row in code if row.self) == [10, 20]
    [call] = [row for row in code if row.callees]
    assert call.callees == 70 and re.fullmatch(r"(call|bl).* <shop::overloaded>", call.text)


def test_shares(recording):
    assert re.search(r"^ +70\.00% +\d+ .*mark: calls", recording.read("annotate", "mixture"), re.M)
    share = 100 * 70 / recording.info["samples"]
    assert f" {share:.2f}% " in recording.read("annotate", "--no-asm", "--percent-type",
                                               "global-hits", "mixture")


@pytest.mark.parametrize("function", ["mixture", "lengthy"])
def test_instructions_agree_with_objdump(recording, function):
    program = recording.tacho.directory / "annotated"
    start, size = symbols(program)[function]
    dump = run_tool("objdump", "-d", "--no-show-raw-insn", f"--start-address={start}",
                    f"--stop-address={start + size}", program)
    expected = dict(re.findall(r"^ +([0-9a-f]+):\t(.*)", dump, re.M))
    code = annotate(recording, "--all", "--no-source", "-s", function)[1]
    assert [row.place for row in code] == list(expected)
    for row in code:
        assert (re.findall(rf"<{function}\+\w+>", row.text) ==
                re.findall(rf"<{function}\+\w+>", expected[row.place].split("#")[0]))


def test_cold_stretches_are_left_out(recording):
    code = annotate(recording, "lengthy")[1]
    assert len(code) < 10 and sum(row.self for row in code) == 1


def test_overloads_and_the_hottest(recording):
    lines, code = annotate(recording)
    assert hot(lines) == {MARKS["long"]: (70, 0), MARKS["int"]: (30, 0)}
    assert [row.self for row in code if row.self] == [70, 30]
    for name in "overloaded", "shop::overloaded(char*, int)", "_ZN4shop10overloadedEPVcl":
        assert annotate(recording, name) == (lines, code)


def test_function_that_is_only_inlined(recording):
    text = recording.read("annotate", "-n", "only_inlined")
    lines, code = tables(text)
    assert hot(lines) == {MARKS["inlined"]: (25, 0)}
    assert re.findall(r"inlined into (\w+)", text) == ["mixture", "recursive"]
    assert not any("overloaded" in row.text for row in code)


def test_recursion_counts_once(recording):
    assert hot(annotate(recording, "recursive")[0])[MARKS["recurs"]] == (0, 5)


@pytest.mark.parametrize("words, status, said", [
    (["mixtrue"], 1, "mixture"), (["nothing_like_it"], 1, "tacho report"),
    (["a", "b"], 2, "more than one"), (["--tui"], 2, "perf's option --tui"),
    (["--no-asm", "--no-source"], 2, "nothing to show"), (["--prefix-strip", "1"], 2, "--prefix")])
def test_refusals(recording, words, status, said):
    assert said in recording.tacho.run("annotate", *words, status=status).stderr


@pytest.mark.parametrize("environment, has_colour", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour(recording, environment, has_colour):
    with PseudoTerminal() as terminal:
        recording.tacho.run("annotate", "--no-pager", "--no-asm", "lengthy", stdout=terminal.end,
                            environment=environment)
        assert "lengthy" in terminal.shown() and ("\033[" in terminal.shown()) == has_colour


def test_without_capstone(recording, tacho):
    for version in range(4, 8):
        (tacho.directory / f"libcapstone.so.{version}").touch()
    result = tacho.run("annotate", "-n", "-i", recording.path, "mixture",
                       environment={"LD_LIBRARY_PATH": str(tacho.directory)})
    assert "install capstone" in result.stderr
    assert hot(tables(result.stdout)[0])[MARKS["own"]] == (10, 0)


def test_source_that_is_elsewhere_newer_or_hostile(tacho):
    build(tacho, "-g", f"-fdebug-prefix-map={tacho.directory}=/not/here")
    tacho.record("./annotated", flags=EVERY_FAULT)
    source = tacho.directory / SOURCE.name
    lost = tacho.run("annotate", "-n", "mixture")
    assert "No stacks were recorded" in lost.stdout
    assert "--source-path" in lost.stderr and MARKS["own"] in hot(tables(lost.stdout)[0])
    for flags in ["--source-path", "."], ["--prefix", ".", "--prefix-strip", "2"]:
        assert "mark: own" in tacho.output("annotate", *flags, "mixture")

    source.write_bytes(source.read_bytes().replace(b"mark: own", b"\033[2J\0\xff" + b"x" * 9999))
    os.utime(source, (0, (tacho.directory / "annotated").stat().st_mtime + 5))
    result = tacho.run("annotate", "--source-path", ".", "mixture")
    assert "newer than the binary" in result.stderr
    assert r"\x1b[2J\x00\xff" in result.stdout and len(result.stdout) < 9999

    source.unlink()
    os.mkfifo(source)
    result = tacho.run("annotate", "--prefix", ".", "--prefix-strip", "2", "mixture")
    assert "not a regular file" in result.stderr


def test_clones_in_two_binaries_without_lines(tacho):
    build(tacho, name="one")
    shutil.copy(tacho.directory / "one", tacho.directory / "two")
    run_tool("objcopy", "-R", ".note.gnu.build-id", "--redefine-sym", "mixture=mixture.isra.0",
             tacho.directory / "two")
    tacho.record_shell("./one; ./two", flags=EVERY_FAULT)
    result = tacho.run("annotate", "-n", "mixture")
    assert sorted(re.findall(r"^mixture\S* in (\w+)", result.stdout, re.M)) == ["one", "two"]
    assert sorted(row.self for row in tables(result.stdout)[1] if row.self) == [10, 10, 20, 20]
    assert "build with -g" in result.stderr
    assert " in two" not in tacho.run("annotate", "--dsos", "one", "mixture").stdout


def test_code_that_is_in_no_file(tacho):
    (tacho.directory / "in").write_text(
        "a 1 1.000000: 1 cycles:\n\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])\n"
        "\t    7f0000000050 run+0x50 (/tmp/perf-1.map)\n\n" * 3)
    for function, reason, row in [("vfs_read", "kernel", Row(3, 0, "ffffffff81000010", "+0x10")),
                                  ("run", "run time", Row(0, 3, "7f0000000050", "+0x50"))]:
        result = tacho.run("annotate", "-n", "-i", "in", function)
        assert reason in result.stderr and tables(result.stdout) == ([], [row])
    (tacho.directory / "in").write_text("a;b 1\n")
    assert "no addresses" in tacho.run("annotate", "-i", "in", status=1).stderr


def test_a_rust_method_is_named_by_its_type(tacho):
    names = "<app::Parser<u8> as core::iter::Iterator>::next", "<app::Lexer>::next"
    (tacho.directory / "perf.data").write_text("".join(
        f"app 7 1.000000: 1 cpu-clock: \n\t 1010 {name}+0x10 (/app)\n\n" for name in names))
    for typed, meant in (("Parser::next", names[:1]), ("app::Lexer::next", names[1:]),
                         ("<app::Parser as Iterator>::next", names[:1]), ("next", names)):
        text = tacho.run("annotate", typed).stdout
        assert tuple(name for name in names if f"{name} in app" in text) == meant
