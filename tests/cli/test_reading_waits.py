"""Blocked and runnable time, in recordings that are made up from docs/file-format.md."""
import struct
import zlib

import pytest

from driver import Recording
from outputs import parse_script, parse_table

MS = 1_000_000
PID = 7
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
# The type, the config and config1.
EVENTS = {"cpu-clock": (1, 0, 0), "page-faults": (1, 2, 0), "blocked": (1, 9, 0x74610001),
          "runnable": (1, 9, 0x74610002)}
SCHEDULER = [f"sched{depth}" for depth in range(25)]
USER_CODE, KERNEL_CODE = 0x400000, 0xffffffff81000000
IN_NAP = {name: 16 * place for place, name in enumerate(["main", "work", "rest"])}
IN_LINUX = {name: KERNEL_CODE + 16 * place for place, name in enumerate(SCHEDULER)}
ASLEEP = ["main", "rest", *SCHEDULER]
FOLDED_ASLEEP = "nap;main;rest;" + "".join(f"{name}_[k];" for name in SCHEDULER) + "[blocked]"


def uleb(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


def padded(text):
    return text.encode().ljust(len(text) // 8 * 8 + 8, b"\0")


def record(kind, misc, body):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def sample(event_id, time, period, stack):
    kernel = [IN_LINUX[name] + 8 for name in reversed(stack) if name in IN_LINUX]
    user = [USER_CODE + IN_NAP[name] + 8 for name in reversed(stack) if name in IN_NAP]
    chain = [IN_KERNEL, *kernel] * bool(kernel) + [IN_USER, *user] * bool(user)
    return record(9, 1 if kernel else 2, struct.pack(
        f"QQIIQQQ{len(chain)}Q", event_id, chain[1] if chain else 0, PID, PID, time, period,
        len(chain), *chain))


def trailer():
    entries = []
    for number, (path, starts) in enumerate([("/nap", IN_NAP), ("[kernel.kallsyms]", IN_LINUX)]):
        entries.append((1, uleb(0, 0, 0, 0, 0, 0) + path.encode() + b"\0"))
        entries += [(2, uleb(number, start, 16, 0, 0, 0) + name.encode() + b"\0")
                    for name, start in starts.items()]
    plain = b"".join(uleb(kind, len(body)) + body for kind, body in entries)
    head = b"TCHO" + struct.pack("HHII", 1, 0, len(plain), len(plain))
    block = head + struct.pack("I", zlib.crc32(head + plain)) + plain
    return block + struct.pack("Q", len(block)) + b"TACHOEND"


def attr(name):
    kind, config, config1 = EVENTS[name]
    identifier_ip_tid_time_callchain_period, sample_id_all = 0x10127, 1 << 18
    return struct.pack("IIQQQQQ8xQ", kind, 128, config, 1, identifier_ip_tid_time_callchain_period,
                       0, sample_id_all, config1).ljust(128, b"\0")


def made_up(tacho, samples):
    """`samples` is {event: [(milliseconds, stack)]}. An event's id is its place plus 1."""
    sample_id = struct.pack("IIQQ", PID, PID, 0, 1)
    data = record(3, 0, struct.pack("II", PID, PID) + padded("nap") + sample_id)
    data += record(1, 2, struct.pack("IIQQQ", PID, PID, USER_CODE, 4096, 0) + padded("/nap")
                   + sample_id)
    ids, attrs, names = b"", b"", struct.pack("II", len(samples), 128)
    for event_id, event in enumerate(samples, 1):
        attrs += attr(event) + struct.pack("QQ", 104 + len(ids), 8)
        ids += struct.pack("Q", event_id)
        names += attr(event) + struct.pack("II", 1, len(padded(event))) + padded(event) + ids[-8:]
        for period, stack in samples[event]:
            data += sample(event_id, len(data) * MS, period * MS, stack)
    data_at, event_desc = 104 + len(ids) + len(attrs), 1 << 12
    header = b"PERFILE2" + struct.pack("6Q16xQ24x", 104, 144, 104 + len(ids), len(attrs), data_at,
                                       len(data), event_desc)
    table = struct.pack("QQ", data_at + len(data) + 16, len(names))
    (tacho.directory / "perf.data").write_bytes(
        header + ids + attrs + data + table + names + trailer())
    return Recording(tacho)


def nap(tacho, first="cpu-clock", asleep=ASLEEP, preempted=("main", "work")):
    return made_up(tacho, {first: [(1, ["main", "work"])] * 24, "blocked": [(25, asleep)] * 3,
                           "runnable": [(1, preempted)]})


def folded(recording, *flags):
    lines = (line.rsplit(" ", 1) for line in recording.read("export", *flags).splitlines())
    return {stack: int(count) for stack, count in lines}


def heading(report):
    return [" ".join(line.split()) for line in report.split("\n\n")[0].splitlines()]


@pytest.mark.parametrize("flags, weights", [
    ([], [24 * MS, 75 * MS, MS]),
    (["--weight", "period"], [24 * MS, 75 * MS, MS]),
    (["--weight", "samples"], [24, 3, 1]),
    (["--event", "cpu-clock"], [24, 0, 0]),
    (["--event", "blocked"], [0, 75 * MS, 0]),
    (["--event", "runnable", "--weight", "samples"], [0, 0, 1])])
def test_export(tacho, flags, weights):
    stacks = ["nap;main;work", FOLDED_ASLEEP, "nap;main;work;[runnable]"]
    assert folded(nap(tacho), *flags) == {
        stack: weight for stack, weight in zip(stacks, weights) if weight}


def test_report_is_one_table_without_the_scheduler(tacho):
    report = nap(tacho).read("report")
    assert heading(report) == ["cpu-clock: 24 samples and 4 waits, 100.0 ms in all",
                               "24.00% on CPU 24.0 ms", "75.00% blocked 75.0 ms",
                               "1.00% runnable 1.0 ms"]
    assert parse_table(report.split("\n\n", 1)[1]) == {
        "[blocked]": (75, 75), "work": (24, 25), "[runnable]": (1, 1), "main": (0, 100),
        "rest": (0, 75)}


def test_the_scheduler_is_there_for_the_asking(tacho):
    report = nap(tacho).read("report", "--percent-limit", "0", "-g", "callee")
    table, tree = report.split("below it\n")
    assert parse_table(table)["sched3"] == (0, 75)
    assert [line.split()[-1] for line in tree.splitlines()[:2]] == ["[blocked]", "sched24"]


def test_a_kernel_thread_keeps_its_frames(tacho):
    assert parse_table(nap(tacho, asleep=SCHEDULER[:2]).read("report"))["sched0"] == (0, 75)


def test_report_of_one_event(tacho):
    recording = nap(tacho)
    report = recording.read("report", "--event", "blocked")
    assert heading(report) == ["Off the CPU: 3 waits, 75.0 ms in all", "100.00% blocked 75.0 ms"]
    assert parse_table(report)["rest"].total == 100 and "work" not in report
    report = recording.read("report", "--event", "cpu-clock")
    assert parse_table(report) == {"work": (100, 100), "main": (0, 100)}
    assert "blocked, runnable" in tacho.run("report", "--event", "idle", status=1).stderr


def test_waits_join_no_event_but_a_clock(tacho):
    faults, waits = nap(tacho, first="page-faults").read("report").split("Off the CPU: 4 waits")
    assert set(parse_table(faults)) == {"work", "main"}
    assert parse_table(waits)["rest"].total == pytest.approx(100 * 75 / 76, abs=0.01)
    result = tacho.run("export")
    assert result.stdout == "nap;main;work 24\n" and "exporting page-faults;" in result.stderr


def test_waits_without_stacks(tacho):
    recording = nap(tacho, asleep=[], preempted=[])
    assert folded(recording) == {"nap;main;work": 24 * MS, "nap;[blocked]": 75 * MS,
                                 "nap;[runnable]": MS}
    assert "The waits have no stacks" in recording.read("report")
    assert recording.info["truncated"] == 0
    assert [event["stacks"] for event in recording.info["events"]] == [True, False, False]
    assert [len(sample.frames) for sample in recording.samples] == [2] * 24 + [0] * 4


def test_some_waits_without_stacks(tacho):
    assert "1.32% of the waiting has no stack" in nap(tacho, preempted=[]).read("report")


def test_script_adds_no_frame(tacho):
    wait = parse_script(nap(tacho).read("script"))[24]
    assert (wait.event, wait.period) == ("blocked", 25 * MS)
    assert [frame.function for frame in reversed(wait.frames)] == ASLEEP
