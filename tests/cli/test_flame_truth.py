"""What pages and pictures say of a recording's duration, its shares and its limits."""
import json
import struct
import time

import pytest

from driver import EVERY_FAULT
from invented import record
from napping import PID, made_up
from page_data import boxes, drawn_page, heading, sample
from steering import Session, pieces, start_puppet

SECOND = 10 ** 9


def duration(tacho, *flags):
    page = drawn_page(tacho, *flags)
    assert 0 <= page["slots"] * page["slotLength"] - page["duration"] <= 2 * page["slotLength"]
    return page["duration"]


@pytest.mark.parametrize("flags", [[], ["--switch-output=signal"]], ids=["whole", "rotated"])
def test_time_without_samples_is_part_of_the_duration(tacho, programs, flags):
    puppet = start_puppet(tacho, programs)
    before = time.monotonic_ns()
    session = Session(tacho, *EVERY_FAULT, "-k", "monotonic", *flags, "-p", puppet.pid)
    begun = time.monotonic_ns()
    puppet.do(first=5)
    if flags:
        session.send("snapshot")
    session.send("ping")
    ending = time.monotonic_ns()
    session.stop()
    inputs = ["-i", *([piece.path for piece in pieces(tacho)] or ["perf.data"])]
    whole = duration(tacho, *inputs)
    assert ending - begun <= whole <= time.monotonic_ns() - before
    assert duration(tacho, *inputs, "-S", "first", "--tid", puppet.pid) == whole


@pytest.mark.parametrize("flags", [["--tid", "2"], ["--time", "101,103"], ["--time", "30%-60%"],
                                   ["--focus", "work"], ["-c", "b"]])
def test_no_filter_changes_the_duration(tacho, flags):
    (tacho.directory / "perf.data").write_text(
        sample("a", 1, 0, "early") + sample("b", 2, 2, "work") + sample("a", 1, 5, "late"))
    assert duration(tacho, "-i", "perf.data", *flags) == 5 * SECOND


def test_merged_inputs_follow_each_other_unless_they_overlap(tacho):
    for name, times in {"a": (0, 2), "beside": (1, 3), "later": (1000, 1004)}.items():
        (tacho.directory / name).write_text("".join(sample(name, 1, at, "f") for at in times))
    assert duration(tacho, "-i", "a", "beside") == 3 * SECOND
    assert duration(tacho, "-i", "later", "a") == 6 * SECOND
    assert duration(tacho, "-i", "a", "later", "beside", "-c", "later") == 6 * SECOND


def test_a_recording_of_perf_lasts_until_its_program_ends(tacho):
    comm, exits, a_sample, attr, tid_time_period, sample_id_all = 3, 4, 9, 64, 0x107, 1 << 18

    def identity(seconds):
        return struct.pack("IIQ", PID, PID, seconds * SECOND)

    (tacho.directory / "perf.data").write_bytes(b"".join([
        b"PERFILE2", struct.pack("Q", 16),
        record(attr, 0, struct.pack("IIQQQQQ16x", 1, 64, 0, 1, tid_time_period, 0, sample_id_all)),
        record(comm, 0, struct.pack("II8s", PID, PID, b"app") + identity(10)),
        record(a_sample, 2, struct.pack("Q", 4096) + identity(11) + struct.pack("Q", 1)),
        record(exits, 0, struct.pack("4IQ", PID, 1, PID, 1, 15 * SECOND) + identity(15))]))
    assert duration(tacho) == 5 * SECOND


def test_a_picture_has_the_shares_of_the_periods(tacho):
    (tacho.directory / "perf.data").write_text("".join(
        sample("app", 1, 0, name, "page-faults").replace("1000000", period)
        for name, period in [("start_up", "1")] * 3 + [("fill", "297")]))
    tacho.run("flame", "-o", "x.svg")
    drawn = boxes(tacho.directory / "x.svg")
    assert drawn["fill (297 events, 99.00%)"][2] > 90 * drawn["start_up (3 events, 1.00%)"][2]


def test_a_picture_tells_functions_of_one_name_apart(tacho):
    one = sample("app", 1, 0, "main;init")
    (tacho.directory / "perf.data").write_text(one + one.replace("/bin/app", "/lib/a.so", 1))
    tacho.run("flame", "-o", "x.svg")
    assert {"init in app (1.0 ms, 50.00%)", "init in a.so (1.0 ms, 50.00%)",
            "main (2.0 ms, 100.00%)"} <= set(boxes(tacho.directory / "x.svg"))


def limits_shown(tacho, *flags):
    """Those of the page, which the picture must have too."""
    limits = drawn_page(tacho, "-q", *flags)["events"][0]["limits"]
    tacho.run("flame", "-q", "-o", "x.svg", *flags)
    assert " ".join(limits) in " ".join(heading(tacho.directory / "x.svg"))
    return limits


def test_truncation_is_weighed_as_the_graph_is(tacho):
    cut = sample("app", 1, 0, "[truncated];deep").replace("1000000", "3000000")
    (tacho.directory / "old").write_text(cut + sample("app", 1, 1, "[unsampled]"))
    (tacho.directory / "perf.data").write_text(cut + 7 * sample("app", 1, 1, "main"))
    assert [line.split()[0] for line in limits_shown(tacho)] == ["30.00%"]
    assert [line[:11] for line in limits_shown(tacho, "--diff", "old")] == [
        "30.00% of s", "old: 75.00%", "old: 25.00%"]


def test_stored_limits_are_those_of_info(tacho, programs):
    tacho.record(programs.workload("faults"), 1, 50, flags=(*EVERY_FAULT, "--call-graph", "fp"))
    stored = [f"{limit['text']}." for limit in json.loads(tacho.output("info", "--json"))["limits"]]
    shown = limits_shown(tacho)
    assert any("frame pointers" in line for line in shown) and set(shown) <= set(stored)


def test_a_picture_of_a_cut_file_says_so(tacho):
    path = made_up(tacho, {"cpu-clock": [(1, ["main", "work"])] * 100}).path
    path.write_bytes(path.read_bytes()[:4000])
    [*notices, _] = tacho.run("flame", "-o", "x.svg").stderr.splitlines()
    shown = " ".join(heading(tacho.directory / "x.svg"))
    assert notices and all(notice.removeprefix("tacho: ") in shown for notice in notices)
