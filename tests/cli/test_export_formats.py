"""Exports to pprof, the Firefox Profiler and speedscope. Folded stacks say what to expect."""
import json
import os
import re
import time
from base64 import b64encode
from collections import Counter
from datetime import datetime
from uuid import UUID

import pytest

from alone import obedient_with_api
from driver import EVERY_FAULT
from invented import Invented, build_id, places, text_section
from napping import MS, made_up, nap
from pseudo_terminal import PseudoTerminal
from toolchain import build_inlined, run_tool
from viewers import (READERS, Pprof, export, firefox_profiler, firefox_samples, node_package, rows,
                     run_pprof)

each_format = pytest.mark.parametrize("form", READERS)


def document(tacho, form, *flags):
    return json.loads(export(tacho, form, *flags).read_bytes())


def folded(tacho, *flags):
    stacks = Counter()
    for line in tacho.run("export", *flags).stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(re.sub(r"_\[[kj]\]$", "", name) for name in stack.split(";"))] += int(count)
    return stacks


def assert_as_folded(tacho, form, *flags, weight="samples"):
    expected = folded(tacho, "--weight", weight, *flags)
    assert expected and READERS[form](export(tacho, form, "--weight", weight, *flags)) == expected


@pytest.fixture(scope="module")
def faults(module_tacho, programs):
    return module_tacho.record(programs.workload("faults"), 2, 100, flags=EVERY_FAULT)


@pytest.fixture(scope="module")
def inlining(module_tacho):
    return build_inlined(module_tacho.directory, "g++")


@each_format
@pytest.mark.parametrize("flags", [(), ("--comms", "toucher-2", "--focus", "^touch$"),
                                   ("--time", "0%-70%", "--no-inline")])
def test_a_real_recording_under_filters(faults, form, flags):
    assert_as_folded(faults.tacho, form, *flags)


@each_format
@pytest.mark.parametrize("weight", ["samples", "period"])
def test_waits_with_and_without_stacks(tacho, form, weight):
    nap(tacho, preempted=())
    assert_as_folded(tacho, form, weight=weight)


@each_format
def test_events_are_not_summed(tacho, form):
    made_up(tacho, {"cpu-clock": [(1, ["main", "work"])] * 3, "page-faults": [(7, ["rest"])] * 2})
    assert "--event chooses" in tacho.run("export", "--format", form, "-o", "out").stderr
    read = READERS[form]
    assert read(export(tacho, form, "--weight", "samples")) == {("nap", "main", "work"): 3}
    assert read(export(tacho, form, "--event", "page-faults", "--weight", "period")) == {
        ("nap", "rest"): 14 * MS}


@each_format
def test_a_recording_merged_with_its_own_text(faults, tacho, form):
    (tacho.directory / "text").write_text(faults.read("script"))
    assert_as_folded(tacho, form, "-i", faults.path, "-i", "text")


@each_format
def test_folded_input_with_hostile_names_and_a_truncated_stack(tacho, form):
    (tacho.directory / "in").write_bytes(
        b'a"\\;</script>\x1b[2J;caf\xc3\xa9\xff 5\n[truncated];deep;sys_[k] 5000000000\n')
    assert READERS[form](export(tacho, form, "-i", "in")) == {
        ("[any thread]", 'a"\\', r"</script>\x1b[2J", r"café\xff"): 5,
        ("[any thread]", "[truncated]", "deep", "sys"): 5_000_000_000}


@each_format
def test_an_empty_profile_is_valid_and_is_mentioned(tacho, form):
    nap(tacho)
    result = tacho.run("export", "--format", form, "--focus", "nothing", "-o", "out")
    assert "no samples that match" in result.stderr
    assert READERS[form](tacho.directory / "out") == {}


def test_binary_output_goes_to_a_pipe_and_not_to_a_terminal(tacho):
    nap(tacho)
    with PseudoTerminal() as terminal:
        assert "-o" in tacho.run("export", "--format=pprof", stdout=terminal.end, status=2).stderr
        tacho.run("export", "--format", "pprof", "-o", "named", stdout=terminal.end)
    piped = tacho.start("export", "--format", "pprof").stdout.read()
    assert piped[:2] == b"\x1f\x8b" and piped == (tacho.directory / "named").read_bytes()


def test_an_unknown_format_lists_the_known(tacho):
    assert "folded, pprof, firefox or speedscope" in tacho.run(
        "export", "--format", "gecko", status=2).stderr


def test_pprof_refuses_a_total_that_would_turn_negative(tacho):
    result = tacho.run("export", "--format", "pprof", "-i-", typed=b"f %d\n" % 2 ** 63, status=1)
    assert "63 bits" in result.stderr and not result.stdout


def test_pprof_types_time_and_ids(faults):
    profile = Pprof(export(faults.tacho, "pprof"))
    assert profile.types[0] == "samples/count"
    assert re.fullmatch(r"page-faults(_u)?/count\[dflt\]", profile.types[1])
    start = datetime.strptime(re.sub(r"\.\d+| \S+$", "", profile.head["Time"]), "%Y-%m-%d %X %z")
    assert abs(start.timestamp() - time.time()) < 3600 and "Duration" in profile.head
    assert {(each.labels["thread"], int(each.labels["tid"]), each.labels["host"])
            for each in profile.samples} == {(sample.thread, sample.tid, os.uname().nodename)
                                             for sample in faults.samples}


def test_pprof_calls_time_with_waits_wall_time(tacho):
    nap(tacho)
    profile = Pprof(export(tacho, "pprof"))
    assert profile.types == ["samples/count", "wall/nanoseconds[dflt]"]
    assert profile.head["Period"] == str(MS) and "Time" not in profile.head
    assert sorted(each.values for each in profile.samples) == [[1, MS], [3, 75 * MS], [24, 24 * MS]]


def test_pprof_has_the_labels_that_a_program_set(tacho, programs):
    program = obedient_with_api(programs)
    tacho.record(program, "touch 1", "label search", "touch 2", "label log in", "touch 4",
                 flags=("--engine", "agent", "-e", "page-faults:u", "-c", "1", "-g"))
    profile, counts = Pprof(export(tacho, "pprof", "--focus", "^touch$")), Counter()
    for sample in profile.samples:
        counts[sample.labels.get("label")] += sample.values[0]
    assert counts == {None: 1, "search": 2, "log in": 4}
    assert profile.types[1].startswith("page-faults_u/")


def test_pprof_has_a_location_for_each_address_with_its_inlined_lines(tacho, programs, inlining):
    Invented().sweep(inlining).write(tacho)
    expected = [[place[:3] for place in reversed(stack)] for stack in places(tacho, programs)]
    path = export(tacho, "pprof")
    locations = [location for sample in Pprof(path).samples for location in sample.locations]
    assert max(map(len, expected)) >= 4
    assert {each.address - each.mapping.start: each.lines for each in locations} == dict(
        enumerate(expected, text_section(inlining)[1]))
    assert {each.mapping[1:] for each in locations} == {(str(inlining), build_id(inlining))}
    assert re.search(r"\dns +\d+:\s+content = content \* 3", run_pprof(path, "-list", "stir"))


def test_hosts_stay_apart_when_their_ids_are_the_same(tacho, inlining):
    for host, count in ("east", 2), ("west", 3):
        Invented(host).sweep(inlining, [text_section(inlining)[0]] * count).write(tacho)
        (tacho.directory / "perf.data").rename(tacho.directory / host)
    inputs = "-i", "east", "-i", "west"
    assert {each.labels["host"]: each.values[0]
            for each in Pprof(export(tacho, "pprof", *inputs)).samples} == {"east": 2, "west": 3}
    threads = document(tacho, "firefox", *inputs)["threads"]
    assert [(each["pid"], each["samples"]["time"]) for each in threads] == [
        ("1 on east", [0, 1]), ("1 on west", [0, 1, 2])]
    assert threads[0]["tid"] != threads[1]["tid"]
    assert [(each["name"].split(" ", 1)[1], each["weights"])
            for each in document(tacho, "speedscope", *inputs)["profiles"]] == [
        ("(1) on east", [2]), ("(1) on west", [3])]


def test_firefox_has_lines_inline_depths_and_libs(tacho, programs, inlining):
    Invented().sweep(inlining).write(tacho)
    profile = document(tacho, "firefox")
    [thread], [lib], shared = profile["threads"], profile["libs"], profile["shared"]
    sources = [shared["stringArray"][row["filename"]] for row in rows(shared["sources"])]
    samples = firefox_samples(profile, thread)
    for sample, stack in zip(samples, places(tacho, programs), strict=True):
        for depth, (frame, place) in enumerate(zip(sample["frames"], stack[::-1], strict=True)):
            assert (frame["name"], frame["inlineDepth"]) == (place.function, depth)
            if place.line:
                assert (sources[frame["source"]], frame["line"]) == (place.source, place.line)
    identity = bytes.fromhex(build_id(inlining))
    assert (lib["path"], lib["codeId"]) == (str(inlining), identity.hex())
    assert lib["breakpadId"] == UUID(bytes_le=identity[:16]).hex.upper() + "0"


def test_firefox_spreads_a_wait_over_its_time_and_puts_it_in_its_category(tacho):
    ends = [round(sample.time * 1000) for sample in nap(tacho).samples]
    profile = document(tacho, "firefox")
    samples = list(firefox_samples(profile, profile["threads"][0]))
    starts = ends[:24] + [start for end, length in zip(ends[24:], [25] * 3 + [1], strict=True)
                          for start in range(end - length, end)]
    assert [sample["time"] for sample in samples] == [start - ends[0] for start in starts]
    assert {sample["weight"] for sample in samples} == {1}
    assert [sample["threadCPUDelta"] for sample in samples] == [MS] * 24 + [0] * 76
    assert profile["meta"]["profilingEndTime"] >= ends[-1] - ends[0]
    assert {profile["meta"]["categories"][frame["category"]]["name"]
            for frame in samples[24]["frames"]} == {"User", "Kernel", "Blocked"}


def test_mozillas_reader_finds_the_same_call_tree(tacho, inlining):
    Invented().sweep(inlining).write(tacho)
    with firefox_profiler(export(tacho, "firefox")) as ask:
        tree = ask("thread", "samples-top-down", "--max-lines", "1000")["regularCallTree"]

    def ends(node, path):
        if node["selfSamples"]:
            yield path, node["selfSamples"]
        for child in node.get("children", []):
            yield from ends(child, (*path, child["name"]))

    assert dict(ends(tree, ())) == {stack[1:]: count for stack, count in folded(tacho).items()}
    assert tree["hasInlinedFrames"]
    assert tree["children"][0]["nameWithLibrary"].startswith("program!")


def test_speedscope_fits_its_schema(faults):
    schema = node_package("speedscope") / "dist/release/file-format-schema.json"
    check = """const [Ajv, schema, profile] = process.argv.slice(1).map(path => require(path));
               const ajv = new Ajv();
               if (!ajv.validate(schema, profile)) throw new Error(ajv.errorsText());"""
    run_tool("node", "-e", check, node_package("ajv"), schema, export(faults.tacho, "speedscope"))


# It needs WebGL, which a headless Firefox lacks.
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_speedscope_shows_it(tacho, browser):
    nap(tacho)
    page = node_package("speedscope").resolve() / "dist/release/index.html"
    encoded = b64encode(export(tacho, "speedscope").read_bytes()).decode()
    script = tacho.directory / "load.js"
    script.write_text(f'speedscope.loadFileFromBase64("profile.json", "{encoded}")')
    browser.open(f"{page.as_uri()}#localProfilePath={script}&view=sandwich")
    text = browser.wait_for("/\\[blocked/.test(document.body.innerText) && document.body.innerText")
    assert "nap (7)" in text and not browser.errors
    assert re.search(r"75\.00ms \(75%\)\s+75\.00ms \(75%\)\s+\[blocked\]", text), text
    assert re.search(r"25\.00ms \(25%\)\s+24\.00ms \(24%\)\s+work", text), text
