"""report, script, export and info agree with each other about one recording."""
import os
import platform
import re
import signal
from collections import Counter

import pytest

from outputs import Stacks, parse_table
from pseudo_terminal import PseudoTerminal


@pytest.fixture(scope="module")
def split(module_tacho, programs):
    return module_tacho.record(programs.workload("split"), 100)


@pytest.fixture
def two_events(tacho, programs):
    return tacho.record(programs.workload("split"), 30,
                        flags=("-e", "cpu-clock,page-faults", "-F", "2000"))


def tree_of(report):
    """The lines below the table, as (percentage, depth of indentation, function)."""
    rows = re.findall(r"^ *([\d.]+)%  ([ |`-]*)(.+)$", report.split("below it\n")[1], re.M)
    return [(float(share), len(margin), function) for share, margin, function in rows]


def share_of(recording, stacks):
    return pytest.approx(100 * stacks.count / recording.stacks.count, abs=0.011)


def test_report_is_a_short_table(split):
    report = split.tacho.output("report")
    table = parse_table(report)
    assert f" {split.info['samples']:,} samples" in report.splitlines()[0]
    assert next(iter(table)) == "spin" and len(report.splitlines()) <= 40
    assert table["spin"].self == share_of(
        split, split.stacks.where(lambda stack: stack.user[-1:] == ("spin",) and not stack.kernel))
    for function in "spin", "main", "heavy", "medium", "light":
        assert table[function].total == share_of(split, split.stacks.through(function))
    assert "\x1b" not in report and "below it" not in report


@pytest.mark.parametrize("line", ["report --stdio", "report -g none", "report --inline",
                                  "report --call-graph=none", "report --input perf.data",
                                  "script --inline", "export --inline",
                                  "export --format=folded", "export --weight samples",
                                  "export -o -"])
def test_flags_that_spell_out_the_default(split, line):
    command, *flags = line.split()
    assert split.tacho.output(command, *flags) == split.read(command) != ""


@pytest.mark.parametrize("flags", ["-g", "-g caller", "-g graph,0.5,caller", "--call-graph caller"])
def test_tree_of_callees(split, flags):
    tree = tree_of(split.read("report", *flags.split()))
    below = tree[[row[2] for row in tree].index("main"):]
    assert [row[2] for row in below[:3]] == ["main", "heavy", "spin"]
    rows = {function: (share, depth) for share, depth, function in reversed(below)}
    assert rows["main"][1] < rows["heavy"][1] == rows["medium"][1] == rows["light"][1]
    assert rows["medium"][0] == share_of(split, split.stacks.through("medium"))


def test_tree_of_callers(split):
    tree = tree_of(split.read("report", "-g", "callee"))
    assert [row[2] for row in tree[:3]] == ["spin", "heavy", "main"]
    assert tree[1][0] == share_of(split, split.stacks.where(
        lambda stack: stack.user[-2:] == ("heavy", "spin") and not stack.kernel))


def test_percent_limit(split):
    everything = split.read("report", "--percent-limit", "0", environment={"COLUMNS": "500"})
    assert split.stacks.functions <= set(parse_table(everything))
    assert "more function" not in everything
    table = parse_table(split.read("report", "--percent-limit", "45"))
    assert "heavy" in table and "light" not in table
    assert min(row.total for row in table.values()) >= 45


def test_recursion_counts_once(tacho, programs):
    recording = tacho.record(programs.workload("deep"), 20, 30)
    report = recording.read("report", "-g", "caller")
    assert parse_table(report)["descend"].total == share_of(
        recording, recording.stacks.through("descend"))
    assert "descend" in report.split("below it")[1]


def test_report_mentions_truncated_and_missing_stacks(tacho, programs):
    for mode, mention in ("dwarf,1024", "are truncated"), ("none", "No stacks"):
        recording = tacho.record(programs.workload("deep"), 20, 20, flags=("--call-graph", mode))
        report = recording.read("report")
        assert mention in report and max(map(len, report.splitlines())) <= 80


def test_report_fits_the_width(tacho, programs):
    program = tacho.copy_in(programs.build("mangled.cc"), "a-program-with-a-long-name-" * 4)
    recording = tacho.record(program)
    for order in "none", "caller", "callee":
        for width, environment in (80, {}), (60, {"COLUMNS": "60"}), (120, {"COLUMNS": "120"}):
            report = recording.read("report", "-g", order, environment=environment)
            assert max(len(line) for line in report.splitlines() if "%  " in line) == width
            assert max(map(len, report.splitlines())) <= max(width, 80)

    with PseudoTerminal(columns=70) as terminal:
        recording.read("report", "--percent-limit", "10", stdout=terminal.end,
                       environment={"NO_COLOR": "1"})
        shown = terminal.shown()
    assert max(len(line) for line in shown.splitlines() if "%  " in line) == 70
    assert "\x1b" not in shown


def test_script_and_export_show_the_same_stacks(split):
    def names(stack):
        return [frame.replace("_[k]", "") for frame in stack.user + stack.kernel]

    def key(thread, functions):
        """Only the two layouts' words for a nameless function differ."""
        return thread, *(re.sub(r"^\[.*\]$", "?", function) for function in functions)

    folded = Counter()
    for stack, count in split.stacks.items():
        folded[key(stack.thread, names(stack))] += count
    assert folded == Counter(key(sample.thread, [frame.function for frame in sample.frames[::-1]])
                             for sample in split.samples)


def test_script_ends_quietly_when_its_reader_does(split):
    reading, writing = os.pipe()
    os.close(reading)
    result = split.tacho.run("script", stdout=writing, status={0, -signal.SIGPIPE})
    os.close(writing)
    assert result.stderr == ""


@pytest.mark.parametrize("flag", ["-o", "--output"])
def test_export_to_a_file(tacho, split, flag):
    target = tacho.directory / "stacks.txt"
    target.write_text("longer than the stacks\n" * 10000)
    assert split.read("export", flag, target) == ""
    assert target.read_text() == split.read("export")


def test_export_by_period_is_in_nanoseconds(split):
    assert split.export("--weight", "period") == Stacks(
        {stack: 250000 * count for stack, count in split.stacks.items()})


def test_events_are_never_summed(two_events):
    first, second = two_events.info["events"]
    by_default = two_events.tacho.run("export", "--weight", "samples")
    assert Stacks.parse(by_default.stdout).count == first["samples"]
    assert "--event" in by_default.stderr
    assert two_events.export("--event", "page-faults").count == second["samples"] > 0
    assert two_events.export("--event", second["name"], "--weight", "period").count == sum(
        sample.period for sample in two_events.samples if sample.event == second["name"])
    assert re.findall(r"^(\S+): (\d+) sample", two_events.read("report"), re.M) == [
        (event["name"], str(event["samples"])) for event in (first, second)]
    assert two_events.info["samples"] == first["samples"] + second["samples"]


def test_info(split):
    info = split.info
    assert info["samples"] == split.stacks.count
    assert info["truncated"] == split.stacks.truncated().count
    assert (info["kernel"], info["arch"]) == (platform.release(), platform.machine())
    assert info["duration_ns"] / 1e9 == pytest.approx(
        split.samples[-1].time - split.samples[0].time, abs=1e-5)
    text = dict(line.split(maxsplit=1) for line in split.read("info").splitlines())
    assert text["Command"] == " ".join(info["command"]) and text["Command"].endswith("split 100")
    assert text["Samples"] == f"{info['samples']:,}"
    assert text["Lost"].split()[0] == f"{info['lost']:,}"
    assert re.match(r"cpu-clock(:u)? at 4,000 Hz", text["Event"])
