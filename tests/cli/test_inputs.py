"""The ways in which a perf.data can come: gzipped, through a FIFO, big-endian, or oddly ordered."""
import gzip
import os
import random

import pytest

from driver import FAST
from machine import IS_ROOT
from outputs import assert_one_message, samples_of
from perf_data import COMPRESSED, COMPRESSED2, SAMPLE, UPDATE, PerfData
from toolchain import FRAME_POINTERS, perf

KINDS = {
    "stacks": "-e cpu-clock,page-faults/period=5/ -g --user-callchains --buildid-mmap",
    "raw_stacks": "-e page-faults:u -c 9 --call-graph dwarf,4096",
    "late_raw_stacks": "-e page-faults/period=9/u,cpu-clock/call-graph=dwarf,period=500000/u",
    "group": "-e {cpu-clock,page-faults}:S",
    "memory": "-e page-faults -c 3 -d -W --sample-cpu --data-page-size",
    "tracepoints": "-e sched:sched_process_exec,raw_syscalls:sys_enter",
}


@pytest.fixture(scope="module")
def recorded(module_tacho, programs):
    def content(kind):
        path = module_tacho.directory / kind
        if kind == "tracepoints" and not (IS_ROOT and os.path.exists("/sys/kernel/tracing/events")):
            pytest.skip("needs root and tracefs")
        if not path.exists():
            perf(module_tacho, "record", "--no-bpf-event", "-N", "-o", path, *KINDS[kind].split(),
                 "--", programs.build("named.c", *FRAME_POINTERS), 5)
        return path.read_bytes()
    return content


def saved(tacho, content):
    (tacho.directory / "perf.data").write_bytes(content)
    return tacho


def everything(tacho, content):
    return saved(tacho, content).run("script", "--json", "--no-inline").stdout.split("\n")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "late_raw_stacks"])
def test_big_endian(tacho, recorded, kind):
    little, big = PerfData(recorded(kind)), PerfData(recorded(kind), ">")
    expected = everything(tacho, recorded(kind))
    header = tacho.output("script", "--header-only")
    assert len(expected) > 3 and everything(tacho, big.as_file()) == expected
    assert tacho.output("script", "--header-only") == header
    expected = everything(tacho, little.as_pipe())
    for compression in None, COMPRESSED, COMPRESSED2:
        assert everything(tacho, big.as_pipe(compression)) == expected


@pytest.mark.parametrize("kind", ["stacks", "group", "memory"])
def test_perf_agrees_with_the_conversion(tacho, recorded, kind):
    def shown(content, more=",cpu,addr,data_src,weight" if kind == "memory" else ",dso"):
        return perf(saved(tacho, content), "script", "--force", "--no-inline", "-i", "perf.data",
                    "-F", "comm,pid,tid,time,period,event,ip" + more).split("\n")

    big, expected = PerfData(recorded(kind), ">"), shown(recorded(kind))
    assert shown(big.as_file()) == expected
    if kind == "memory":
        # In a foreign pipe, perf reads the CPU's number from the wrong half of its word.
        more = ",addr,data_src,weight"
        assert shown(big.as_pipe(), more) == shown(recorded(kind), more)


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_gzipped(tacho, recorded, form):
    content = getattr(PerfData(recorded("memory")), form)()
    expected = everything(tacho, content)
    members = b"".join(map(gzip.compress, [content[:3], b"", content[3:]])) + bytes(9)
    assert everything(tacho, members) == expected
    assert samples_of(tacho.run("info", "--json", "-i", "-", typed=members)) == len(expected) - 1
    assert tacho.files() == ["perf.data"]
    result = saved(tacho, gzip.compress(content)[:-3]).run("info", "--json")
    assert samples_of(result) == len(expected) - 1 and "damaged or cut off at byte" in result.stderr


def test_fifo_and_descriptor(tacho, programs):
    recording = tacho.record(programs.build("named.c"), 5, flags=FAST)
    expected, fifo = recording.read("script"), tacho.directory / "fifo"
    os.mkfifo(fifo)
    process = tacho.start("script", "-i", fifo)
    fifo.write_bytes(recording.path.read_bytes())
    assert tacho.finish(process).stdout == expected
    assert tacho.output("script", "-i", "/dev/fd/0", typed=recording.path.read_bytes()) == expected


def test_nowhere_to_copy_a_file_from_a_pipe(tacho, recorded):
    saved(tacho, gzip.compress(recorded("memory")))
    result = tacho.run("report", status=1, environment={"TMPDIR": "missing"})
    assert_one_message(result, "cannot copy", "TMPDIR")


def test_raw_stacks_of_an_event_that_a_pipe_announces_late(tacho, recorded):
    data = PerfData(recorded("late_raw_stacks"))
    late = [record for record in data.records
            if record[0] == SAMPLE and data.attr_of(SAMPLE, record[2]) == data.events[1][0]]
    data.records = [record for record in data.records if record not in late]
    del data.features[12]
    start = data.pipe_header() + data.attr_record(0) + data.feature_records()
    ending = b"".join(data.encode(*record) for record in late)
    early, then = (everything(tacho, start + middle + ending) for middle in (
        data.attr_record(1) + data.data(), data.data() + data.attr_record(1)))
    assert early == then and any('"_start"' in line and '"main"' in line for line in then)


def test_event_that_a_pipe_announces_late(tacho, recorded):
    data = PerfData(recorded("stacks"))
    late = [record for record in data.records
            if record[0] == SAMPLE and data.attr_of(SAMPLE, record[2]) == data.events[1][0]]
    data.records = [record for record in data.records if record not in late]
    content = data.pipe_header() + data.attr_record(0) + data.data() + data.attr_record(1)
    content += data.record(UPDATE, data.pack("QQ8s", 2, data.events[1][1][0], b"late"))
    content += b"".join(data.encode(*record) for record in late)
    result = saved(tacho, content).run("info", "--json", "--event", "late")
    assert samples_of(result) == len(late) > 0


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["stacks", "group", "tracepoints"])
def test_random_damage(tacho, recorded, kind, order):
    data, dice = PerfData(recorded(kind), order), random.Random(kind)
    for form in [data.as_file(), data.as_pipe(COMPRESSED2)] * 3:
        content = bytearray(form)
        for _ in range(len(content) // 1000):
            content[dice.randrange(16, len(content))] = dice.randrange(256)
        saved(tacho, content).run("script", "--no-inline", status={0, 1})
