"""report's keys, trees and forms, on exact counts."""
import json
import re

import pytest

from driver import EVERY_FAULT, Recording
from outputs import assert_one_message, parse_table
from toolchain import SOURCES, perf

FAULTS = (*EVERY_FAULT, "--call-graph", "dwarf,2048")
EDITED = ("edited.c", "-DPARSE=500", "-DEXTRA=extra")
STACKS = """\
main;walk;walk;leaf 40
main;walk;leaf 10
main;other;leaf 20
main;other 25
main;rare;leaf 5
"""


@pytest.fixture(scope="module")
def threads(module_tacho, programs):
    """toucher-k takes 100 * k faults in touch()."""
    module_tacho.record(programs.workload("faults"), 3, 100,
                        flags=(*FAULTS, "--sample-cpu", "-o", "threads.data"))
    return Recording(module_tacho, name="threads.data")


@pytest.fixture(scope="module")
def lines(module_tacho, programs):
    module_tacho.record(programs.build(*EDITED, "-g"), flags=(*FAULTS, "-o", "lines.data"))
    return Recording(module_tacho, name="lines.data")


def rows(recording, *flags):
    [event] = json.loads(recording.read("report", "--json", *flags))["events"]
    return event["rows"]


def of_text(tacho, *flags, text=STACKS):
    return tacho.output("report", "-i", "-", *flags, typed=text.encode())


def tree(tacho, *flags):
    return [" ".join(line.split())
            for line in of_text(tacho, *flags).split("\n\n")[-1].splitlines()[1:]]


def test_keys_of_threads(threads):
    found = rows(threads, "--sort", "comm,pid,tid,sym", "-S", "touch")
    assert [(row["comm"], row["self"]["samples"]) for row in found] == [
        ("toucher-3", 300), ("toucher-2", 200), ("toucher-1", 100)]
    assert len({row["tid"] for row in found}) == 3 and len({row["pid"] for row in found}) == 1
    assert threads.read("report", "-qn", "-s", "pid", "-S", "touch").split()[2:] == [
        "600", str(found[0]["pid"])]
    assert f" {found[0]['tid']}:toucher-3\n" in threads.read("report", "-s", "tid")


@pytest.mark.parametrize("keys", ["comm", "cpu", "dso", "tid,dso", "srcline", "srcfile,cpu,symbol"])
def test_every_sample_is_in_one_row(threads, keys):
    found, samples = rows(threads, "--sort", keys), threads.info["samples"]
    assert sum(row["self"]["samples"] for row in found) == samples
    assert all(row["self"]["samples"] <= row["total"]["samples"] <= samples for row in found)


def test_counts_are_those_of_perf(threads):
    flags = "--stdio", "-q", "-n", "--no-children", "-g", "none", "-s", "comm", "-t", ";"

    def cells(text):
        return sorted(line.replace(" ", "").split(";") for line in text.split("\n") if line)

    assert cells(threads.read("report", *flags)) == cells(
        perf(threads.tacho, "report", "-i", threads.path, *flags))


def test_stats_and_header_are_those_of_perf(threads):
    assert threads.read("report", "--stats").rstrip() == perf(
        threads.tacho, "report", "--stats", "-i", threads.path).rstrip()
    header = threads.read("report", "--header-only")
    theirs = perf(threads.tacho, "report", "--header-only", "-i", threads.path)
    for label in "hostname", "os release", "arch", "nrcpus online", "cmdline":
        assert re.search(f"# {label} : .+", header)[0] in theirs
    assert threads.read("script", "--header-only") == header
    assert threads.read("report", "--header") == header + threads.read("report")


def test_lines_and_inlined_functions(lines):
    source = (SOURCES / "edited.c").read_text().splitlines()
    at = {text.split("// in ")[1]: number for number, text in enumerate(source[2:], 3)
          if "// in " in text}
    found = {row["srcline"]: (row["self"]["samples"], row["total"]["samples"])
             for row in rows(lines, "--sort", "srcline")
             if row["srcfile"] == str(SOURCES / "edited.c")}
    assert [found[at[name]] for name in ("fill", "parse", "steady")] == [
        (500, 500), (0, 500), (300, 300)]
    assert f"edited.c:{at['fill']}\n" in lines.read("report", "--sort", "srcline")
    report = lines.read("report")
    assert "fill (inlined)" in report and "parse (inlined)" not in report
    assert "for edited" not in report
    assert next(iter(parse_table(lines.read("report", "--no-inline")))) == "parse"


@pytest.mark.parametrize("flag, remark", [("-g0", "No debug information for edited. Compile"),
                                          ("-s", "No symbols for edited. Keep")])
def test_missing_debug_information(tacho, programs, flag, remark):
    recording = tacho.record(programs.build(*EDITED, flag), flags=FAULTS)
    assert remark in recording.read("report").split("\n\n")[-1]


def test_shares_under_a_filter(threads):
    whole = threads.info["samples"]
    report = threads.read("report", "-S", "touch")
    assert "600 samples" in report and f"of the {whole:,} samples" in report
    assert list(parse_table(report)) == ["touch"]
    assert parse_table(report)["touch"].self == pytest.approx(60000 / whole, abs=0.006)
    assert parse_table(threads.read("report", "-S", "touch", "--percentage", "relative")) == {
        "touch": (100, 100)}
    assert "No sample matches the filters" in threads.read("report", "-S", "nowhere")


def test_trees_by_thread(threads):
    report = threads.read("report", "-s", "comm", "-S", "touch", "-g", "count,0")
    assert re.findall(r"(\d+)  [|`]- (\S+)\n *\1  .  `- touch", report) == [
        ("300", "toucher-3"), ("200", "toucher-2"), ("100", "toucher-1")]


def test_children(tacho):
    assert list(parse_table(of_text(tacho, "--children")).items()) == [
        ("main", (0, 100)), ("leaf", (75, 75)), ("walk", (0, 50)), ("other", (25, 45)),
        ("rare", (0, 5))]
    assert of_text(tacho, "--no-children", "-n", "-q", "-t", ",") == (
        "75.00%,75,leaf\n25.00%,25,other\n")
    assert parse_table(of_text(tacho, "-S", "other")) == {"other": (25, 45)}
    assert parse_table(of_text(tacho, "--max-stack", "1")) == {
        "leaf": (75, 75), "other": (25, 25), "[truncated]": (0, 100)}


@pytest.mark.parametrize("flags, expected", [
    ("-g callee,15", ["75.00% |- leaf", "50.00% | |- walk", "40.00% | | walk", "40.00% | | main",
                      "20.00% | `- other", "20.00% | main", "25.00% `- other", "25.00% main"]),
    ("-g fractal,30", ["100.00% `- main", "50.00% |- walk", "80.00% | walk", "100.00% | leaf",
                       "45.00% `- other"]),
    ("-g folded,20,count", ["40 main;walk;walk;leaf", "25 main;other", "20 main;other;leaf"]),
    ("-g flat,0,1 --no-children", ["40.00% leaf", "walk", "walk", "main"]),
    ("-g folded,0,1 --no-children -G", ["40.00% main;walk;walk;leaf"]),
    ("-g callee -S other", ["45.00% `- other", "45.00% main"]),
    ("-G -S other", ["45.00% `- other", "20.00% leaf"])])
def test_trees(tacho, flags, expected):
    assert tree(tacho, *flags.split()) == expected


def test_hostile_names(tacho):
    text = 'main;a,"b\x1b[2J 1\n'
    assert of_text(tacho, "-q", "-t,", "--no-children", text=text) == '100.00%,a._b\\x1b[2J\n'
    [event] = json.loads(of_text(tacho, "--json", text=text))["events"]
    assert event["unit"] == "samples" and event["rows"][0] == {
        "symbol": 'a,"b\x1b[2J', "dso": None, "inlined": False,
        "self": {"samples": 1, "weight": 1}, "total": {"samples": 1, "weight": 1}}


@pytest.mark.parametrize("flags, status, cause", [
    *((f"--sort {key}", 1, f"cannot sort by {key}")
      for key in ("comm", "pid", "cpu", "dso", "srcline", "label")),
    ("--stats", 1, "no recording"), ("--sort parent", 2, "cannot sort by 'parent'"),
    ("--json -g", 2, "no call trees"), ("--stats -S main", 2, "no filters"),
    ("-g address", 2, "cannot be 'address'"), ("-t .", 2, "cannot be '.'")])
def test_refusals(tacho, flags, status, cause):
    (tacho.directory / "stacks").write_text(STACKS)
    assert_one_message(tacho.run("report", "-i", "stacks", *flags.split(), status=status), cause)


def test_a_shortened_rust_method_keeps_its_type(tacho):
    name = f"<app::Parser<{'a::Long, ' * 20}u8> as Iterator>::next"
    assert "  <app::Parser<..> as Iterator>::next\n" in tacho.output(
        "report", "-i", "-", typed=f"main;{name} 1\n".encode())


def test_the_short_table_has_the_callers_of_the_hot_spot(tacho):
    """Neither the runtime's way to main() nor stray samples take their places."""
    trunk = ";".join(["_start", "main", *(f"std::rt::step{i}" for i in range(20)), "app::main"])
    callers = [f"app::caller{i}" for i in range(15)]
    text = f"{trunk};{';'.join(callers)};memmove 470\n" + "".join(
        f"{trunk};stray{i} 1\n" for i in range(30))
    listed = re.findall(r"%  (\S+)$", of_text(tacho, text=text), re.M)
    assert listed[:17] == ["memmove", "app::main", *sorted(callers)]
    assert "  _start\n" in of_text(tacho, "--percent-limit", 0, text=text)
