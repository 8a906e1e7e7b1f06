"""Samples come out in order of time, in bounded memory, however the rings were drained."""
import random
import struct

import pytest

from driver import EVERY_FAULT, Recording
from machine import IS_SANITIZED
from toolchain import perf, run_tool

SAMPLE, FINISHED_ROUND, TID, TIME, RAW = 9, 68, 2, 4, 1024
END_OF_ROUND = struct.pack("<IHH", FINISHED_ROUND, 0, 8)


def write_recording(path, rounds, padding):
    """A round is a list of times. A sample's thread id is its place in the file."""
    attr = struct.pack("<IIQQQ32x", 1, 64, 2, 1, TID | TIME | RAW)
    body = struct.pack("<I", padding + 4) + bytes(padding + 4)
    records, tid = [], 0
    for times in rounds:
        for time in times:
            tid += 1
            records.append(struct.pack("<IHHIIQ", SAMPLE, 2, 32 + padding, 1, tid, time) + body)
        records.append(END_OF_ROUND if len(rounds) > 1 else b"")
    data = b"".join(records)
    start = 104 + len(attr) + 16
    hostname = struct.pack("<QQI4s", start + len(data) + 16, 8, 4, b"a")
    path.write_bytes(struct.pack("<8sQQQQQQ16xQ24x", b"PERFILE2", 104, len(attr) + 16, 104,
                                 len(attr) + 16, start, len(data), 1 << 3)
                     + attr + bytes(16) + data + hostname)


def rings(generator, start, count, length):
    """Each is nearly in order, as an interrupt can get ahead of a record. Times repeat."""
    times = []
    for _ in range(count):
        ring = sorted(start + generator.randrange(2 * length) for _ in range(length))
        for at in generator.sample(range(1, length), length // 50):
            ring[at - 1], ring[at] = ring[at], ring[at - 1]
        times += ring
    return times


SHAPES = {
    "small rounds": lambda g: [rings(g, 1 + 150 * n, 4, 100) for n in range(100)],
    "huge rounds": lambda g: [rings(g, 1 + 6000 * n, 5, 4000) for n in range(2)],
    "no rounds": lambda g: [sum((rings(g, 1 + 300 * n, 4, 200) for n in range(50)), [])],
    "no order": lambda g: [g.choices(range(1, 10 ** 6), k=10000)],
}


@pytest.mark.threaded
@pytest.mark.parametrize("shape", SHAPES)
def test_order_and_memory(tacho, shape):
    rounds = SHAPES[shape](random.Random(7))
    write_recording(tacho.directory / "perf.data", rounds, padding=1000)
    times = sum(rounds, [])
    peak = tacho.directory / "peak"
    tids = run_tool("time", "-f", "%M", "-o", peak, tacho.program, "script", "-F", "tid",
                    cwd=tacho.directory).split()
    assert list(map(int, tids)) == sorted(range(1, len(times) + 1), key=lambda n: times[n - 1])
    assert IS_SANITIZED or int(peak.read_text()) < 24 * 1024, "the file has 40 MB"


@pytest.mark.threaded
def test_raw_stacks_keep_their_order_and_their_own_address_space(tacho, programs):
    """Each exec replaces the mappings while earlier samples are still being unwound."""
    faults = programs.workload("faults")
    perf(tacho, "record", "--no-bpf-event", "-N", "--buildid-mmap", "--all-user", "-m", "16M",
         *EVERY_FAULT, "--call-graph", "dwarf,2048", "-o", "perf.data", "--",
         "sh", "-c", f"{faults} 2 100 & {faults} 1 300; wait; exec {faults} 1 50")
    recording = Recording(tacho)
    touches = recording.export("--no-inline").through("touch")
    assert touches.count == 650
    assert {stack.user[-3:] for stack in touches} == {("start_thread", "toucher", "touch")}
    flags = "script", "--ns", "-F", "tid,time"
    assert recording.read(*flags).split() == perf(tacho, *flags).split()
