"""Processors that this machine is not, through a stand-in for their drivers and their sysfs."""
import json
import os

import pytest

from counts import of_event, parse_lines, value
from driver import Recording
from machine import IS_SANITIZED, needs_root
from processors import BIG_CORE, PMUS, SHARES, SMALL_CORE, UNITS, shares
from toolchain import LIBRARY

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer must be loaded first")
needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0),
                                    reason="needs the CPUs 0 and 1")


class Processor:
    def __init__(self, tacho, programs, name):
        self.tacho = tacho
        self.log = tacho.directory / "opened"
        self.faults = programs.workload("faults")
        for pmu, files in PMUS[name].items():
            for file, text in files.items():
                path = tacho.directory / "pmus" / pmu / file
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
        self.environment = {"LD_PRELOAD": str(programs.build("processor.c", *LIBRARY)),
                            "PROCESSOR": name, "PROCESSOR_LOG": str(self.log),
                            "PROCESSOR_PMUS": str(tacho.directory / "pmus")}

    def run(self, *arguments, **options):
        return self.tacho.run(*arguments, environment=self.environment, **options)

    def on_cpus(self, first, second):
        """A command that makes so many faults on each."""
        return ("sh", "-c", f"taskset -c 0 {self.faults} 1 {first}; "
                f"taskset -c 1 {self.faults} 1 {second}")

    def stat(self, *flags, command=("true",)):
        allowed = os.sched_getaffinity(0) & {0, 1} or os.sched_getaffinity(0)
        return parse_lines(self.run("stat", "-j", *flags, "--", *command,
                                    prepare=lambda: os.sched_setaffinity(0, allowed)).stderr)

    def opened(self):
        """(config, precision) of the last event to have each descriptor."""
        rows = (line.split() for line in self.log.read_text().splitlines())
        return list({fd: (int(config, 0), int(level)) for fd, config, level in rows}.values())


@pytest.fixture
def processor(tacho, programs):
    return lambda name: Processor(tacho, programs, name)


@pytest.fixture
def anyones_processor(anyone, programs):
    return lambda name: Processor(anyone, programs, name)


def name_of(line):
    return line["event"].split(":")[0]


def unsupported(lines):
    return [name_of(line) for line in lines if line.get("counter-value") == "<not supported>"]


def test_generic_events_that_are_refused_are_not_supported(anyones_processor):
    intel = anyones_processor("intel")
    lines = intel.stat("-dd")
    assert unsupported(lines) == ["L1-icache-loads", "iTLB-loads"]
    assert value(*of_event(lines, "iTLB-load-misses")) == value(*of_event(lines, "cycles")) > 0
    lines = intel.stat("-e", "{iTLB-loads,cycles,bus-cycles,instructions},ref-cycles")
    assert unsupported(lines) == ["iTLB-loads", "bus-cycles", "ref-cycles"]
    assert value(lines[3]) == 2 * value(lines[1]) > 0
    assert "no counter" in intel.run("record", "-e", "iTLB-loads", "true", status=125).stderr


@pytest.mark.parametrize("event, message", [
    ("cycles/config1=5/", "refuses it"),
    ("cycles:p", "refuses it"),
    ("{" + ",".join(["cycles"] * 9) + "}", "does not fit"),
])
def test_mistakes_stay_errors(processor, event, message):
    assert message in processor("intel").run("stat", "-e", event, "true", status=125).stderr


@needs_two_cpus
def test_an_event_that_one_core_type_refuses_is_partial(processor):
    hybrid = processor("hybrid")
    [line] = hybrid.stat("-e", "node-loads", command=hybrid.on_cpus(2000, 1000))
    assert line["partial"] and 1000 <= value(line) < 2000


@needs_two_cpus
def test_children_that_end_on_the_other_core_type_are_not_overlooked(anyones_processor):
    hybrid = anyones_processor("hybrid")
    script = f"for i in 1 2 3; do taskset -c 0 {hybrid.faults} 1 900; done"
    clock, both, one = hybrid.stat("-e", "task-clock,cycles,cpu_core/cycles/",
                                   command=("taskset", "-c", 1, "sh", "-c", script))
    assert both["pcnt-running"] == 100 and "partial" not in both
    assert one["partial"] and one["pcnt-running"] == pytest.approx(
        100 * one["event-runtime"] / clock["event-runtime"], abs=0.1)


@needs_root
@pytest.mark.parametrize("event, expected", [
    ("cycles:p", {(0, 1)}),
    ("cycles:pp", {(0, 2)}),
    ("cycles:P", {(0, 2)}),
    ("cycles:P,instructions:P", {(0, 2), (1, 0)}),
    ("{cycles:P,page-faults}", {(0, 2)}),
    ("{cycles,instructions}:P", {(0, 0), (1, 0)}),
    ("{instructions,cycles}:P", {(0, 0), (1, 0)}),
    ("cycles:uP", {(0, 0)}),
    ("cycles:PH", {(0, 0)}),
])
def test_precision_on_amd(processor, event, expected):
    amd = processor("amd")
    assert "cpu-clock" not in amd.run("record", "-e", event, "true").stderr
    assert set(amd.opened()) == expected


def test_precision_in_user_mode_where_the_kernel_filters(anyones_processor):
    amd = anyones_processor("amd-filtering")
    amd.run("record", "-e", "cycles:uP", "true")
    assert set(amd.opened()) == {(0, 2)}


@needs_root
@pytest.mark.parametrize("event, message", [
    ("cycles:ppp", "cannot be that precise"),
    ("cycles:upp", "cannot be that precise"),
    ("{cycles:pp,instructions}", "cannot be counted together"),
])
def test_precision_that_is_named_is_never_dropped(processor, event, message):
    assert message in processor("amd").run("record", "-e", event, "true", status=125).stderr


@needs_two_cpus
def test_arm_counts_on_both_core_types(anyones_processor):
    arm = anyones_processor("arm")
    lines = arm.stat("-e", "faults,cycles,instructions,{branches,L1-dcache-loads},LLC-loads,"
                     "stalled-cycles-backend", command=arm.on_cpus(2000, 1000))
    faults = value(lines[0])
    counts = [line for line in lines if "event" in line]
    assert [value(line) for line in counts[1:5]] == [faults, 2 * faults, faults, faults]
    assert unsupported(lines) == ["LLC-loads"]
    assert counts[6]["partial"] and 1000 <= value(counts[6]) < 2000
    assert {0x11, 0x08, 0x0c, 0x21, 0x04, 0x24} == {config for config, _ in arm.opened()}


@needs_two_cpus
def test_arm_samples_on_both_core_types(anyones_processor):
    arm = anyones_processor("arm")
    result = arm.run("record", "-c", 100, "--sample-cpu", "--", *arm.on_cpus(1000, 1000))
    assert "cpu-clock" not in result.stderr
    assert set(Recording(arm.tacho).read("script", "-F", "cpu").split()) >= {"[000]", "[001]"}


@pytest.mark.parametrize("flags, leaders", [
    (["-e", "topdown-be-bound"], 1),
    (["-e", "topdown-be-bound,faults,topdown-retiring,slots"], 1),
    (["-e", "topdown-be-bound", "-e", "slots,duration_time", "-e", "cpu/topdown-retiring/"], 1),
    (["-e", "{faults,topdown-be-bound,slots,topdown-retiring}"], 1),
    (["-e", "{topdown-retiring,topdown-be-bound}:D"], 1),
    (["-e", "{slots,topdown-be-bound},topdown-retiring"], 2),
    (["-e", "topdown-be-bound,topdown-be-bound"], 2),
    (["-e", "topdown-be-bound:u,topdown-retiring:uh"], 2),
    (["-e", "r8300"], 1),
])
def test_topdown_events_are_grouped_under_slots(processor, flags, leaders):
    intel = processor("intel")
    *lines, in_all, in_user = intel.stat(*flags, "-e", "cycles,cycles:u")
    asked = ",".join(flags[1::2]).replace("{", "").replace("}", "").split(",")
    assert [name_of(line) for line in lines] == [name.split(":")[0] for name in asked]
    weights = {"be-bound": 2, "r8300": 2, "retiring": 4, "slots": 10}
    for line in lines:
        for weight in (weights[word] for word in weights if word in line["event"]):
            assert value(line) == weight * value(in_user if ":u" in line["event"] else in_all)
    assert [config for config, _ in intel.opened()].count(0x400) == leaders


@pytest.mark.parametrize("flags", [[], ["-r", 2], ["-I", 60000], ["--per-thread"],
                                   ["-e", "task-clock"]])
def test_topdown_shares(anyones_processor, flags):
    lines = anyones_processor("intel").stat("--topdown", *flags)
    # The mean of several runs is rounded.
    assert shares(lines) == pytest.approx(BIG_CORE, abs=0.5)


def test_topdown_as_table_and_csv(processor):
    intel = processor("intel")
    assert "#    30.0% frontend bound" in intel.run("stat", "--topdown", "true").stderr
    rows = intel.run("stat", "--topdown", "-x,", "true").stderr.splitlines()
    assert [row.split(",")[-2:] for row in rows] == [
        [f"{share}.0", unit] for share, unit in zip(BIG_CORE, UNITS)]


@needs_two_cpus
def test_topdown_on_two_core_types(anyones_processor):
    hybrid = anyones_processor("hybrid")
    for flags in ["--topdown"], ["-e", ",".join(SHARES)]:
        lines = hybrid.stat(*flags, command=hybrid.on_cpus(5000, 5000))
        assert shares(lines) == pytest.approx([25, 15, 30, 30], abs=2)
        assert all(line["pcnt-running"] == 100 and "partial" not in line for line in lines)
    each = ",".join(f"{pmu}/{name}/" for pmu in ("cpu_atom", "cpu_core") for name in SHARES)
    assert shares(hybrid.stat("-e", each, command=hybrid.on_cpus(9, 9))) == SMALL_CORE + BIG_CORE


def test_topdown_in_other_commands(processor):
    intel = processor("intel")
    text = intel.run("compare", "--json", "-r", 1, "-e", "faults", "--on", SHARES[0], "true",
                     "true").stdout
    assert json.loads(text)["on"].startswith(SHARES[0])
    assert {row["access"] for row in json.loads(intel.run("list", "--json", "topdown").stdout)
            } <= {"yes", "user"}
    assert "not sampled" in intel.run("record", "-e", SHARES[0], "true", status=125).stderr


def test_topdown_where_the_processor_lacks_it(processor):
    result = processor("amd").run("stat", "--topdown", "touch", "ran", status=125)
    assert "no top-down events" in result.stderr
