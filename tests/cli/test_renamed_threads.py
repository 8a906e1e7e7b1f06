"""A thread that is renamed and back: each sample has the name of its time, the thread its last."""
import json
import re
from itertools import groupby

import pytest

from driver import FAST, Recording

NAMES = ["first", "second", "first"]


@pytest.fixture(scope="module")
def renamed(programs):
    return programs.build("renamed.c")


@pytest.fixture(scope="module")
def recording(module_tacho, renamed):
    return module_tacho.record(renamed, *NAMES)


def names_in(samples):
    return [name for name, _ in groupby(sample.thread for sample in samples) if name in NAMES]


def test_samples_have_the_name_of_their_time(recording):
    assert names_in(recording.samples) == NAMES
    assert recording.stacks.threads >= set(NAMES)


def test_so_they_do_across_a_rotation(tacho, renamed):
    tacho.run("record", *FAST, "--switch-output=4K", "--", renamed, *NAMES)
    assert names_in(sample for name in tacho.files() if name.startswith("perf.data.")
                    for sample in Recording(tacho, name=name).samples) == NAMES


@pytest.mark.parametrize("key", ["tid", "pid"])
def test_report_gives_an_id_its_last_name(recording, key):
    assert set(re.findall(r"\d+:(\w+)", recording.read("report", "--sort", key))) == {"first"}


def test_firefox_gives_the_process_and_its_id_to_the_last_name(recording):
    threads = json.loads(recording.read("export", "--format", "firefox"))["threads"]
    assert {thread["processName"] for thread in threads} == {"first"}
    assert [thread["name"] for thread in threads if isinstance(thread["tid"], int)] == ["first"]
    assert [thread["name"] for thread in threads if thread["isMainThread"]] == ["first"]
