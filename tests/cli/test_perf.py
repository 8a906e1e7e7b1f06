"""perf reads tacho's recordings, and tacho reads perf's."""
import re
import subprocess

import pytest

from driver import EVERY_FAULT, FAST
from machine import tool
from outputs import ENOUGH_SAMPLES, Stacks, parse_script, parse_table
from steering import launch, stopped
from toolchain import FRAME_POINTERS, perf, run_tool

KINDS = {
    "plain": FAST,
    "default_event": (),
    "compressed": (*FAST, "-z"),
    "several_events": ("-e", "cpu-clock,page-faults,task-clock", "-F", "1000"),
    "several_compressed": ("-e", "cpu-clock,page-faults", "-z"),
    "counted": EVERY_FAULT,
    "counted_with_stacks": (*EVERY_FAULT, "-g"),
    "frame_pointers": (*FAST, "--call-graph", "fp"),
    "no_stacks": (*FAST, "--call-graph", "none"),
    "truncated": (*FAST, "--call-graph", "dwarf,1024"),
}


def perf_script(tacho):
    return perf(tacho, "script", "--force", "--no-inline", "--max-stack", 2048)


def without_functions(script):
    """The two may choose different aliases, and only tacho names a nameless function."""
    return re.sub(r"(?m)^(\t *[0-9a-f]+|.*: +[0-9a-f]+) .+ (\(.*\))$", r"\1 \2", script).split("\n")


def assert_same_script(recording, program):
    ours, theirs = recording.read("script", "--no-inline"), perf_script(recording.tacho)
    assert without_functions(ours) == without_functions(theirs)
    assert len(parse_script(theirs)) == recording.info["samples"] >= ENOUGH_SAMPLES
    in_program = [(our, their) for our, their in zip(ours.split("\n"), theirs.split("\n"))
                  if our.endswith(f"({program})") and re.search(r" (main|descend|leaf)\+", their)]
    assert all(our == their for our, their in in_program)
    return len(in_program)


@pytest.mark.parametrize("kind", KINDS)
def test_perf_script_shows_the_same(tacho, programs, kind):
    program = programs.workload("deep")
    named = assert_same_script(tacho.record(program, 10, 40, flags=KINDS[kind]), program)
    assert named or "page-faults" in KINDS[kind]


@pytest.mark.parametrize("kind", ["plain", "compressed"])
def test_perf_script_of_an_unprivileged_recording(unprivileged, programs, kind):
    program = programs.workload("deep")
    assert assert_same_script(unprivileged.record(program, 10, 40, flags=KINDS[kind]), program)


def test_perf_script_of_the_deepest_stacks(tacho, programs):
    recording = tacho.record(programs.shapes(), "too_many_frames",
                             flags=(*FAST[:2], "--call-graph", "dwarf,60000", "-z"))
    assert max(len(sample.frames) for sample in recording.samples) >= 1024
    assert_same_script(recording, programs.shapes())


def test_perf_script_of_threads_children_and_kernel_frames(tacho, programs):
    storm, faults = programs.workload("storm"), programs.workload("faults")
    recording = tacho.record_shell(f"{storm} 2 100000 & {faults} 2 2000; wait")
    assert_same_script(recording, storm)
    assert {"storm", "toucher-2"} <= recording.stacks.threads


def test_perf_script_of_lost_samples(tacho, programs):
    session, puppet = launch(tacho, programs, *EVERY_FAULT, "-m", "4")
    with stopped(session.process):
        puppet.do(first=5000)
    recording = session.finish()
    assert recording.info["lost"] > 0
    assert_same_script(recording, programs.build("puppet.c"))


@pytest.mark.parametrize("kind", ["plain", "compressed"])
def test_perf_report_shows_the_same(tacho, programs, kind):
    recording = tacho.record(programs.workload("split"), 60, flags=KINDS[kind])
    ours = parse_table(recording.read("report"))
    report = perf(tacho, "report", "--stdio", "--no-inline", "-g", "none", "--sort", "symbol")
    theirs = {function: (float(own), float(total)) for total, own, function
              in re.findall(r"([\d.]+)% +([\d.]+)% +\[\.\] (\w+)", report)}
    for function in "main", "heavy", "medium", "light", "spin":
        assert theirs[function] == pytest.approx(ours[function], abs=0.011)


# With -z, perf stores build ids only if asked to, and tacho names no file that it cannot identify.
@pytest.mark.parametrize("flags", ["-g", "-g -z --buildid-mmap", "-e page-faults"])
def test_recording_made_by_perf(tacho, programs, flags):
    program = programs.build("named.c", *FRAME_POINTERS)
    if "-z" in flags and "zstd: [ on" not in perf(tacho, "version", "--build-options"):
        pytest.skip("this perf has no zstd")
    perf(tacho, "record", "--no-bpf-event", "-N", "-o", "perf.data", *FAST, *flags.split(),
         "--user-callchains", "--", program, 30)
    ours, theirs = parse_script(tacho.run("script").stdout), parse_script(perf_script(tacho))
    assert [sample[:-1] for sample in ours] == [sample[:-1] for sample in theirs]
    stacks = Stacks.parse(tacho.run("export", "--weight", "samples").stdout)
    stacks = stacks.where(lambda stack: stack.user[-1:] == ("spin",))
    assert {path[-3:] for path in stacks.paths_to("spin")} == {
        ("main", "outer", "spin") if "-g" in flags else ("spin",)}


@pytest.mark.parametrize("command", "record report stat top script annotate diff list".split())
def test_no_flag_of_perf_is_unknown(tacho, command):
    if not run_tool("perf", "--version").startswith("perf version 6.1."):
        pytest.skip("the lists of perf's flags follow perf 6.1")

    def flags_in(text):
        return {flag for pair in re.findall(r"^ {2,8}(-\w)?(?:, )?(--[\w-]+)?", text, re.M)
                for flag in pair if flag}

    theirs = flags_in(subprocess.run([tool("perf"), command, "-h"], stdout=subprocess.PIPE,
                                     stderr=subprocess.STDOUT, text=True).stdout)
    assert theirs
    for flag in theirs - flags_in(tacho.output(command, "--help")):
        assert "unknown option" not in tacho.run(command, flag, "-h", "-h",
                                                 status={0, 2, 125}).stderr
