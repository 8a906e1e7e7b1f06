"""Small recordings with every kind of record, field and feature that tacho reads."""
import gzip
from pathlib import Path
from struct import pack

from invented import padded, record
from perf_data import (ATTR, CALLCHAIN, COMPRESSED, COMPRESSED2, CPU, ID, IDENTIFIER, IP, PERIOD,
                       RAW, READ, ROUND, SAMPLE, TID, TIME, UPDATE, PerfData)

RECORDED = Path(__file__).parent / "recorded"
KERNEL_TEXT, USER_TEXT = 0xffff_ffff_8100_0000, 0x40_0000
IN_KERNEL, IN_USER = 2 ** 64 - 128, 2 ** 64 - 512
FORMAT = b"""name: probe
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:char comm[4];\toffset:4;\tsize:4;\tsigned:0;
\tfield:int value;\toffset:8;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;
\tfield:__rel_loc u16[] list;\toffset:16;\tsize:4;\tsigned:0;

print fmt: "%ps", REC->value
"""
TRACING_DATA = (b"\x17\x08\x44tracing0.6\0\0\x08" + pack("I", 4096) + b"header_page\0" + bytes(8)
                + b"header_event\0" + pack("=QII", 0, 0, 1) + b"own\0"
                + pack("=IQ", 1, len(FORMAT)) + FORMAT + bytes(8))


def words(*values):
    return pack(f"{len(values)}Q", *values)


def sized(content):
    return pack("I", len(content)) + content


def attr(fields, kind=1, config=0, read_format=0, branches=0, registers=0):
    sample_id_all = 1 << 18
    return pack("IIQQQQQ24xQQ8xQ24x", kind, 128, config, 1000, fields, read_format, sample_id_all,
                branches, registers, registers)


def side_band(identity):
    def mmap(pid, start, path):
        return pack("iiQQQ", pid, pid, start, 0x1000, start) + padded(path)

    def mmap2(start, file, path):
        return pack("IIQQQ24sII", 1, 1, start, 0x1000, 0, file, 5, 2) + padded(path)

    return [(kind, misc, body + identity) for kind, misc, body in [
        (3, 0x2000, pack("II", 1, 1) + padded("app")),
        (1, 1, mmap(-1, KERNEL_TEXT, "[kernel.kallsyms]_text")),
        (1, 1, mmap(-1, KERNEL_TEXT + 0x1000, "/m.ko")),
        (10, 2, mmap2(USER_TEXT, b"", "/a.out")),
        (10, 0x4002, mmap2(USER_TEXT + 0x800, b"\x14\0\0\0build", "/b.so")),
        (10, 2, mmap2(USER_TEXT + 0x2000, b"", "//anon")),
        (17, 0, pack("QIHH", KERNEL_TEXT + 0x2000, 64, 1, 0) + padded("bpf")),
        (7, 0, pack("IIIIQ", 2, 1, 2, 1, 5)), (4, 0, pack("IIIIQ", 2, 1, 2, 1, 6)),
        (2, 0, words(1, 3)), (5, 0, words(1, 1, 1)), (13, 0, words(2))]]


def recording(attrs, records, features):
    empty = PerfData(pack("8s12Q", b"PERFILE2", 104, 144, *[0] * 10))
    empty.events = [(own, (index + 1,)) for index, own in enumerate(attrs)]
    empty.records, empty.features = records, features
    return empty


def described():
    fields = IDENTIFIER | IP | TID | TIME | CPU | PERIOD | CALLCHAIN
    attrs = [attr(fields), attr(fields | RAW, kind=2, config=7)]
    stack = words(8, IN_KERNEL, KERNEL_TEXT + 8, KERNEL_TEXT + 0x1008, KERNEL_TEXT + 0x2008,
                  IN_USER, USER_TEXT + 8, USER_TEXT + 0x808, USER_TEXT + 0x2008)
    payload = sized(pack("I4siHHHH8s", 7, b"app", -1, 20, 4, 4, 4, b"/x\0\0\1\0\2\0"))
    samples = [(SAMPLE, 1, words(event, KERNEL_TEXT, 1 << 32 | 1, time, 0, 1000) + stack
                + (payload if event == 2 else b"")) for event, time in ((1, 9), (2, 8), (1, 10))]
    features = {
        1: TRACING_DATA,
        2: record(0, 0x8001, pack("i20sB3x", -1, b"kernel", 20) + padded("[kernel.kallsyms]")),
        3: sized(padded("host")), 5: sized(padded("6.1")), 7: pack("II", 2, 2), 10: words(4096),
        11: pack("I", 1) + sized(padded("app")),
        12: pack("II", 1, 128) + attrs[0] + pack("I", 1) + sized(padded("clock")) + words(1),
        17: pack("I", 1) + sized(padded("group")) + pack("II", 0, 2), 21: words(8, 10)}
    return recording(attrs, [*side_band(words(1 << 32 | 1, 1, 0, 1)), *samples[:2],
                             (ROUND, 0, b""), samples[2]], features)


def with_group_reads():
    attrs = [attr(IP | TID | ID | READ, config=config, read_format=15) for config in (0, 2)]
    return recording(attrs, [(SAMPLE, 2, words(USER_TEXT, 1, 1, 2, 9, 9, count, 1, 2 * count, 2))
                             for count in (1, 5)], {3: sized(padded("host"))})


def with_every_field(arch, registers):
    """Raw stacks and calls in the branches are among them."""
    fields, call_stack = 2 ** 24 - 1 & ~(READ | 1 << 20), 1 << 11 | 1
    values = words(2, *[USER_TEXT + 0x2008] * bin(registers).count("1"))
    sample = (words(1, USER_TEXT, 1 << 32 | 1, 9, 64, 1, 1, 0, 1000, 1, IN_USER) + sized(bytes(4))
              + words(1, USER_TEXT + 8, USER_TEXT + 64, 0) + values
              + words(16, USER_TEXT, USER_TEXT, 16, 5, 0x68100142, 0) + values + words(1, 1, 1, 1))
    return recording([attr(fields, kind=4, branches=call_stack, registers=registers)],
                     [*side_band(words(1 << 32 | 1, 1, 1, 1, 0, 1))[3:6], (SAMPLE, 2, sample)],
                     {6: sized(padded(arch))})


def with_lone_feature(file, number, section):
    """For one that PerfData does not know."""
    file.features = {1: section}
    content = file.as_file()
    return content[:72] + (1 << number).to_bytes(32, "little") + content[104:]


def from_simpleperf(feature, symbols):
    records = [side_band(words(1 << 32 | 1))[3], (SAMPLE, 2, words(USER_TEXT + 8, 1 << 32 | 1))]
    return with_lone_feature(recording([attr(IP | TID)], records, {}), feature, sized(symbols))


def directory():
    file = described()
    parts = [file.encode(*file.records.pop()) for _ in range(4)]
    return b"<part>".join([with_lone_feature(file, 24, words(1)), parts[3] + parts[0], parts[2]])


def late_announcements():
    pipe = with_group_reads()
    return pipe.as_pipe() + b"".join([
        record(ATTR, 0, attr(IP | TID | ID, kind=4, config=9) + words(3)),
        record(65, 0, words(9) + padded("old")), record(UPDATE, 0, words(2, 3) + padded("new")),
        record(32774, 0, words(1, 2, 4)), record(70, 0, words(1)),
        record(71, 0, words(8, 0, 0, 0, 0)), bytes(8), record(SAMPLE, 2, words(USER_TEXT, 1, 4)),
        *(record(kind, 0, words(1, 1, 0, 0, 1, 1)) for kind in (15, 16, 18, 19))])


def recordings():
    for file in described(), with_group_reads():
        for file.order in "<>":
            yield from (file.as_file(), file.as_pipe())
    yield from (described().as_pipe(kind) for kind in (COMPRESSED, COMPRESSED2))
    yield from (with_every_field("x86_64", 0xff0fff).as_file(),
                with_every_field("aarch64", 2 ** 33 - 1).as_pipe(), late_announcements())
    yield directory()
    yield from_simpleperf(128, b"/a.out\0" + pack("=IQIQI", 2, 0, 1, 0, 64) + b"f\0")
    yield from_simpleperf(132, b"\x0a\6/a.out\x10\2\x22\7\x08\0\x10\x40\x1a\1f\x32\2\x08\0")
    yield gzip.compress(with_group_reads().as_file(), 0, mtime=0)
    yield from (path.read_bytes() for path in sorted(RECORDED.iterdir()))
