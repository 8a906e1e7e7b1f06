"""Recordings with waits and stored names, made up from docs/file-format.md."""
import struct
import zlib

from driver import Recording
from invented import padded, record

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


def uleb(*numbers):
    out = bytearray()
    for number in numbers:
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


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
