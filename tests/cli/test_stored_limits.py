"""What limits a profile is stored in the recording, and said by its readers."""
import json
import re

import pytest

from driver import FAST, Recording
from machine import needs_root
from outputs import parse_table
from steering import FAULT_STACKS, Session, launch, start_puppet, stopped, wait_for_state


def limits(recording):
    return {limit["kind"]: limit for limit in recording.info["limits"]}


def unwrapped(text):
    return text.replace("\n  ", " ")


def test_a_sound_recording_has_none(tacho, programs):
    session, puppet = launch(tacho, programs, *FAULT_STACKS)
    puppet.do(first=5)
    recording = session.finish()
    assert recording.info["engine"] == "kernel"
    assert set(limits(recording)) <= {"truncated", "truncation-cause"}


def test_loss(tacho, programs):
    session, puppet = launch(tacho, programs, *FAULT_STACKS, "-m", "16")
    with stopped(session.process):
        puppet.do(first=500)
    recording = session.finish()
    lost = limits(recording)["lost-samples"]
    assert lost["count"] == recording.info["lost"] > 400
    assert lost["text"] in recording.read("report")


def test_the_engine_even_when_quiet(anyone, programs):
    recording = anyone.record(programs.workload("split"), 50, flags=("-q", "--engine", "timer"))
    assert recording.info["engine"] == "timer"
    text = limits(recording)["engine"]["text"]
    assert "timer engine" in text and text in unwrapped(recording.read("report"))
    assert text in recording.read("info")
    assert text in recording.read("export", "--format", "firefox")
    assert json.loads(recording.read("report", "--json"))["limits"] == recording.info["limits"]


def test_time_in_the_kernel_that_a_user_may_not_sample(unprivileged):
    recording = unprivileged.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000")
    if "user mode only" not in recording.notices:
        pytest.skip("this machine lets every user sample the kernel")
    limit = limits(recording)["user-mode"]
    assert limit["percent"] > 80 and limit["text"] in unwrapped(recording.read("report"))


def test_the_cause_of_truncation(tacho, programs):
    flags = (*FAST, "--call-graph", "dwarf,4096")
    recording = tacho.record(programs.workload("deep"), 200, 50, flags=flags)
    assert "at most 4,096 bytes" in limits(recording)["truncation-cause"]["text"]
    assert "at most 4,096 bytes" in unwrapped(recording.read("report"))


def test_the_agent_is_advised_only_where_it_can_enter(tacho, programs):
    flags = (*FAST, "--call-graph", "dwarf,8")
    for linking, is_advised in ((), True), (("-static",), False):
        recording = tacho.record(programs.build("stand_in.c", *linking), flags=flags)
        assert "what the kernel copied" in recording.notices
        assert ("--engine agent" in recording.notices) == is_advised


@needs_root
def test_truncation_is_weighed_as_the_table_is(tacho, programs):
    puppet = start_puppet(tacho, programs)
    wait_for_state(puppet.pid, "S")
    session = Session(tacho, *FAST, "--off-cpu", "--call-graph", "dwarf,8", "-p", puppet.pid)
    puppet.do(first=2000)
    recording = session.stop()
    report = recording.read("report", "--percent-limit", "0")
    said = float(re.search(r"([\d.]+)% of the time is in stacks that are truncated", report)[1])
    assert said == parse_table(report)["[truncated]"].total == recording.summary.truncated
    assert limits(recording)["truncated"]["percent"] == pytest.approx(said, abs=0.011)


def test_each_file_of_several_has_them(tacho, programs):
    session, _ = launch(tacho, programs, *FAST, "--call-graph", "fp", "--switch-output")
    session.send("snapshot")
    session.finish()
    assert len(tacho.files()) == 2
    for name in tacho.files():
        assert "frame-pointers" in limits(Recording(tacho, name=name))
