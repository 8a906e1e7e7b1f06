"""The filters that every reading command has, and several inputs as one."""
import json
import os
import re
import struct
from resource import RLIMIT_NOFILE

import pytest

from driver import EVERY_FAULT, Recording
from invented import Invented, record
from outputs import Stacks, assert_one_message, parse_script, parse_table
from toolchain import perf

PAGES = 500
# So short that a ring holds all of a run's samples.
STACKS = ("--call-graph", "dwarf,768")


@pytest.fixture(scope="module")
def faults(module_tacho, programs):
    """Thread toucher-K has K * PAGES samples in touch()."""
    return module_tacho.record(programs.workload("faults"), 3, PAGES,
                               flags=(*EVERY_FAULT, *STACKS, "--sample-cpu"))


@pytest.fixture(scope="module")
def samples(faults):
    return [json.loads(line) for line in faults.read("script", "--json").splitlines()]


def count(recording, *flags):
    return json.loads(recording.read("info", "--json", *flags))["samples"]


def touches(recording, *flags):
    return recording.export(*flags).through("touch").count


@pytest.mark.parametrize("flags, pages", [
    (["--comms", "toucher-2"], 2),
    (["-c", "toucher-1,toucher-3"], 4),
    (["-c", "toucher-1", "-c", "toucher-2"], 3),
    (["-c", "toucher"], 0),
    (["--symbols", "touch"], 6),
    (["--symbols", "toucher"], 0),
    (["--dsos", "faults"], 6),
    (["--dsos", "/any/where/faults"], 6),
    (["--dsos", "libc.so.6"], 0),
    (["--focus", "^touche[a-z]$"], 6),
    (["--focus", "^main$"], 0),
    (["--ignore", "^main$"], 6),
    (["--ignore", "start_thread|clone"], 0),
    (["--focus", "touch", "--ignore", "toucher"], 0),
    (["--event", "page-faults", "-S", "touch", "-c", "toucher-3"], 3),
])
def test_each_filter_keeps_its_exact_part(faults, flags, pages):
    assert touches(faults, *flags) == pages * PAGES


def test_every_command_sees_the_same_part(faults):
    flags = "--focus", "^touch$", "--comms", "toucher-2"
    assert count(faults, *flags) == faults.export(*flags).count == 2 * PAGES
    assert len(faults.read("script", "-F", "tid", *flags).splitlines()) == 2 * PAGES
    assert "1,000" in faults.read("report", *flags).splitlines()[0]


def test_shares_are_of_the_whole_unless_relative(faults):
    flags = "report", "--focus", "^touch$", "--comms", "toucher-2"
    assert parse_table(faults.read(*flags))["touch"].self == pytest.approx(
        100 * 2 * PAGES / count(faults), abs=0.006)
    assert parse_table(faults.read(*flags, "--percentage", "relative"))["touch"].self == 100


def test_ids_and_cpus(faults, samples):
    [tid] = {sample["tid"] for sample in samples if sample["comm"] == "toucher-3"}
    assert touches(faults, "--tid", f"{tid},1") == 3 * PAGES
    assert count(faults, "--pid", samples[0]["pid"]) == len(samples)
    assert count(faults, "--pid", tid) == 0
    for cpu in os.sched_getaffinity(0) & {0, 1}:
        assert count(faults, "--cpu", cpu) == sum(sample["cpu"] == cpu for sample in samples)


def test_ranges_of_time(faults):
    times = faults.read("script", "--ns", "-F", "time").replace(":", "").split()
    exact = [int(time.replace(".", "")) for time in times]

    def between(first, last):
        return sum(exact[first] <= time <= exact[last] for time in exact)

    assert count(faults, "--time", f"{times[100]},{times[199]}") == between(100, 199)
    assert count(faults, "--time", f",{times[99]}") == between(0, 99)
    assert count(faults, "--time", f"{times[-10]},") == between(-10, -1)
    assert count(faults, "--time", f"{times[1]},{times[5]} {times[900]},{times[909]}") == (
        between(1, 5) + between(900, 909))
    middle = exact[0] + (exact[-1] - exact[0] + 1) // 2
    assert count(faults, "--time", "0%-50%") == sum(time < middle for time in exact)
    assert sum(count(faults, "--time", f"25%/{n}") for n in (1, 2, 3, 4)) == len(times)
    assert count(faults, "--time", "25%/1,25%/2") == count(faults, "--time", "0%-50%")


def test_perf_keeps_the_same_samples(faults, samples):
    times = [line.strip(" :") for line in faults.read("script", "-F", "time").splitlines()]
    for flags in (["-c", "toucher-1,faults"], ["--tid", samples[-1]["tid"]], ["-S", "touch"],
                  ["-C", samples[0]["cpu"]], ["--time", f"{times[50]},{times[2000]}"]):
        theirs = perf(faults.tacho, "script", "-i", faults.path, "-F", "tid", *flags)
        assert count(faults, *flags) == len(theirs.split()), flags


def test_names_from_a_file_as_an_editor_saves_it(faults):
    names = faults.tacho.directory / "names.txt"
    names.write_bytes(b"\xef\xbb\xbftoucher-1\r\n\r\n toucher-3 ")
    assert touches(faults, "--comms", f"file://{names}") == 4 * PAGES


def test_a_comma_inside_a_name(tacho):
    (tacho.directory / "perf.data").write_text(
        "app;pair<int, int>::swap 3\napp;operator< 5\napp;other 7\napp;int 11\n")
    assert count(Recording(tacho), "-S", "pair<int, int>::swap,other") == 10
    assert count(Recording(tacho), "-S", "operator<,other") == 12


@pytest.mark.parametrize("flags, cause, remedy", [
    (["--focus", "("], "'(' is no regular expression", "backslash"),
    (["--time", "5,4"], "no range of time", "START,STOP"),
    (["--time", "10%/11"], "no range of time", "10%/2"),
    (["--time", "1.5s"], "no range of time", "seconds"),
    (["--time", ""], "no range of time", "seconds"),
    (["--pid", "x"], "--pid cannot be 'x'", "whole number"),
    (["--comms", ","], "--comms cannot be ','", "at least one name"),
    (["--comms", "file://absent"], "cannot open absent", "a name on each line"),
    (["--symfs", "absent"], "--symfs cannot be 'absent'", "directory"),
    (["-i", "a", "-i", "a"], "a is given twice", "count double"),
])
def test_wrong_filters(tacho, flags, cause, remedy):
    assert_one_message(tacho.run("report", *flags, status=2), cause, remedy)


def test_a_filter_on_what_was_not_recorded_is_refused(tacho, programs):
    tacho.record(programs.workload("faults"), 1, 1, flags=EVERY_FAULT)
    assert_one_message(tacho.run("report", "--cpu", 0, status=1), "no CPU", "--sample-cpu")


def test_inputs_are_merged_by_the_names_of_events_and_functions(tacho, faults, programs):
    tacho.record(programs.workload("faults"), 1, 70,
                 flags=("-e", "minor-faults,page-faults", "-c", 1, *STACKS))
    (tacho.directory / "text").write_text(faults.read("script"))
    inputs = "-i", faults.path, "perf.data", "-i", "text"
    info = json.loads(tacho.output("info", "--json", *inputs))
    assert [event["name"].split(":")[0] for event in info["events"]] == [
        "page-faults", "minor-faults"]
    assert info["samples"] == 2 * faults.info["samples"] + Recording(tacho).info["samples"]
    for event, pages in ("page-faults", 12 * PAGES + 70), ("minor-faults", 70):
        stacks = Stacks.parse(tacho.output("export", "--event", event, *inputs))
        assert stacks.through("touch").count == pages
    assert len(re.findall(r"%  touch ", tacho.output("report", *inputs))) == 2


def write_sample(tacho, name, event="cpu-clock"):
    (tacho.directory / name).write_text(f"app 7 1.000000: 1 {event}:\n\t10 main (/app)\n\n")


@pytest.mark.parametrize("inputs", [("root", "user"), ("user", "root")])
def test_an_event_without_modifiers_is_chosen_in_each_input(tacho, inputs):
    write_sample(tacho, "root")
    write_sample(tacho, "user", "cpu-clock:u")
    result = tacho.run("export", "--event", "cpu-clock", "-i", *inputs)
    assert result.stdout == "app;main 2\n"
    assert f"of {inputs[1]} is counted as" in result.stderr
    assert tacho.output("export", "--event", "cpu-clock:u", "-i", *inputs) == "app;main 1\n"


def test_the_lost_share_is_of_all_samples(tacho):
    lossy = Invented().map("/gone", 0x1000, 0x1000).sample(0x1000)
    lossy.records.append(record(2, 0, struct.pack("QQ", 0, 3)))
    lossy.write(tacho)
    for command in "info", "report":
        assert " (75.00%)" in tacho.run(command, "--comms", "absent").stdout


def test_one_file_under_two_names(tacho):
    write_sample(tacho, "first")
    (tacho.directory / "link").symlink_to("first")
    for other in "./first", "link":
        assert_one_message(tacho.run("report", "-i", "first", other, status=2),
                           f"first and {other} are the same file", "count double")


def test_a_glob_leaves_out_journals_and_the_earlier_recording(tacho):
    for name in "perf.data.1", "perf.data.2", "perf.data.old":
        write_sample(tacho, name)
    (tacho.directory / "perf.data.2.names").write_bytes(bytes(64))
    names = sorted(tacho.files())
    assert "2 samples drawn" in tacho.run("flame", "-i", *names).stderr
    result = tacho.run("export", "-i", *names)
    assert result.stdout == "app;main 2\n"
    assert "perf.data.old is left out" in result.stderr
    assert tacho.output("export", "-i", "perf.data.1", "-i", "perf.data.old") == "app;main 2\n"


def test_a_missing_input_is_found_before_the_others_are_read(tacho, faults):
    result = tacho.run("script", "-i", faults.path, "-i", "absent", status=1)
    assert_one_message(result, "cannot open absent")


def test_more_inputs_than_descriptors(tacho, faults):
    for number in range(40):
        tacho.copy_in(faults.path, f"piece.{number}")
    text = tacho.output("script", "-c", "toucher-1", "-S", "touch", "--no-inline", "-F", "-cpu",
                        "-i", *tacho.files(), limits={RLIMIT_NOFILE: 24})
    assert len(parse_script(text)) == 40 * PAGES
