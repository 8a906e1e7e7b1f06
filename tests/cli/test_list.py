"""tacho list."""
import ctypes
import json

import pytest

from confinement import DENIALS, needs_tracefs, seccomp, with_tracefs, without_tracefs
from machine import HAS_PMU, needs_user_mode_only, needs_x86_64


def listed(tacho, *pattern, **options):
    return {event["name"]: event
            for event in json.loads(tacho.output("list", *pattern, "--json", **options))}


def test_every_kind_has_a_heading_and_every_refusal_a_note(anyone):
    text = anyone.output("list")
    for heading in ("Hardware events", "Software events", "Cache events", "Tracepoints",
                    "Raw events", "Breakpoints", "Probes"):
        assert f"{heading}:\n" in text
    for line in text.splitlines():
        if line.endswith("]") and line.startswith("  "):
            assert f"\n{line.split()[-1]} " in text
    assert anyone.files() == []


def test_refusals_have_a_reason_and_a_remedy(anyone):
    events = listed(anyone)
    for event in events.values():
        assert bool(event["reason"]) == bool(event["remedy"]) == (event["access"] in ("no", "user"))
    assert HAS_PMU or events["cycles"]["access"] == "no"


@pytest.mark.parametrize("pattern, names", [
    ("OR-FAULT", {"minor-faults", "major-faults"}),
    ("M??or-F*", {"minor-faults", "major-faults"}),
    ("idle-cycles-front*", {"stalled-cycles-frontend"}),
    ("tool", {"duration_time", "user_time", "system_time"}),
])
def test_patterns(tacho, pattern, names):
    assert {name for name, event in listed(tacho, pattern).items() if not event["form"]} == names


@pytest.mark.parametrize("word, kind", [
    ("hw", "hardware"), ("SW", "software"), ("cache", "cache"), ("tracepoint", "tracepoint")])
def test_kinds(tacho, word, kind):
    assert {event["kind"] for event in listed(tacho, word).values()} == {kind}


def test_no_match_is_no_error(tacho):
    result = tacho.run("list", "--json", "\x1b[2Jnothing")
    assert [event for event in json.loads(result.stdout) if not event["form"]] == []
    assert "\x1b" not in result.stdout + result.stderr


def test_software_events_open_as_listed(anyone):
    events = listed(anyone, "sw")
    usable = [name for name, event in events.items() if event["access"] != "no"]
    assert "page-faults" in usable
    anyone.run("record", "-e", ",".join(usable), "true")
    for name in events.keys() - usable:
        assert events[name]["reason"] in anyone.run("record", "-e", name, "true", status=125).stderr


@needs_user_mode_only
def test_without_privilege(unprivileged):
    events = listed(unprivileged)
    assert events["page-faults"]["access"] == "user"
    assert events["context-switches"]["access"] == "no"
    assert "perf_event_paranoid=1" in events["context-switches"]["remedy"]
    assert {event["access"] for event in events.values() if event["kind"] == "probe"} == {"no"}


@needs_x86_64
def test_vendors_names_have_their_unit_masks(tacho):
    try:
        ctypes.CDLL("libpfm.so.4")
    except OSError:
        pytest.skip("libpfm4 is not installed")
    events = listed(tacho, "vendor", environment={"LIBPFM_FORCE_PMU": "skl"})
    assert "skl::MEM_LOAD_RETIRED:L1_MISS" in events
    assert all(name.startswith("skl::") for name in events)


@pytest.mark.parametrize("denial", ["EPERM", "kill"])
def test_under_seccomp_only_the_tool_events_are_left(anyone, denial):
    events = listed(anyone, prepare=seccomp(DENIALS[denial]))
    assert {event["kind"] for event in events.values() if event["access"] != "no"} == {"tool"}
    assert "seccomp" in events["cpu-clock"]["reason"]


@pytest.mark.parametrize("words, message", [
    (["hw", "sw"], "unexpected argument 'sw'"),
    (["hw", "--jsno"], "unknown option"),
    (["--details"], "perf's option --details"),
])
def test_usage(tacho, words, message):
    result = tacho.run("list", *words, status=2)
    assert message in result.stderr and not result.stdout


@needs_tracefs
def test_tracepoints(tacho):
    events = listed(tacho, "tracepoint", prepare=without_tracefs)
    assert len(events) > 100 and "sched:enable" not in events
    assert {event["access"] for event in events.values()} == {"yes"}
    assert list(listed(tacho, "SCHED:*_process_for?", prepare=with_tracefs)) == [
        "sched:sched_process_fork"]
