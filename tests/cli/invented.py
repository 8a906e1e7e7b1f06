"""Recordings in perf's format with samples at chosen addresses, to leave nothing to chance."""
import re
import struct
from collections import namedtuple

from perf_data import ATTR, IP, PERIOD
from toolchain import run_tool

BASE = 0x7000_0000_0000
KERNEL_PID = 2 ** 32 - 1
USER, KERNEL = 2, 1
MMAP, SAMPLE, MMAP2, KSYMBOL = 1, 9, 10, 17
BUILD_IDS, HOSTNAME = 2, 3

Place = namedtuple("Place", "function source line state")


def build_id(path):
    return re.search(r"Build ID: (\w+)", run_tool("readelf", "-n", path))[1]


def text_section(path):
    """Its ELF address, file offset and size."""
    row = re.search(r" \.text +\w+ +(\w+) (\w+) (\w+)", run_tool("readelf", "-SW", path))
    return [int(number, 16) for number in row.groups()]


def padded(text):
    return str(text).encode().ljust(len(str(text)) // 8 * 8 + 8, b"\0")


def record(kind, misc, body):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


def pipe_of(*samples, events=1):
    """Each sample is an address and a period."""
    attr = record(ATTR, 0, struct.pack("IIQQQ32x", 1, 64, 2, 1, IP | PERIOD))
    return b"".join([b"PERFILE2", struct.pack("Q", 16), events * attr,
                     *(record(SAMPLE, USER, struct.pack("QQ", *sample)) for sample in samples)])


class Invented:
    def __init__(self, host="elsewhere", pid=1):
        self.host, self.pid = host, pid
        self.records, self.build_ids = [], b""

    def list_build(self, path, identity, mode):
        raw = bytes.fromhex(identity)
        self.build_ids += record(0, 0x8000 | mode, struct.pack("i20sB3x", -1, raw, len(raw))
                                 + padded(path))

    def map(self, path, start, size, offset=0, identity=None, inode=0):
        self.records.append(record(MMAP2, USER, struct.pack(
            "IIQQQ8xQQII", self.pid, self.pid, start, size, offset, inode, 0, 5, 2) + padded(path)))
        if identity:
            self.list_build(path, identity, USER)
        return self

    def map_kernel(self, path, start, size, identity=None):
        offset = start if "kallsyms" in path else 0
        self.records.append(record(MMAP, KERNEL, struct.pack(
            "IIQQQ", KERNEL_PID, 0, start, size, offset) + padded(path)))
        if identity:
            self.list_build(re.sub(r"\]_s?text", "]", path), identity, KERNEL)
        return self

    def announce(self, name, start, size, is_gone=False):
        self.records.append(record(KSYMBOL, 0, struct.pack("QIHH", start, size, 1, is_gone)
                                   + padded(name)))
        return self

    def sample(self, *addresses):
        self.records += [record(SAMPLE, KERNEL if address >> 63 else USER,
                                struct.pack("QII", address, self.pid, self.pid))
                         for address in addresses]
        return self

    def sweep(self, program, addresses=None, path=None, **details):
        """Maps a program's code, and samples it at ELF addresses: by default at all of them."""
        start, offset, size = text_section(program)
        details.setdefault("identity", build_id(program))
        self.map(path or program, BASE + start, size, offset, **details)
        return self.sample(*(BASE + at for at in addresses or range(start, start + size)))

    def write(self, tacho):
        ip_and_tid, header_size = 3, 104
        attr = struct.pack("IIQQQ", 1, 64, 0, 1, ip_and_tid).ljust(64 + 16, b"\0")
        data, host = b"".join(self.records), padded(self.host)
        features = [self.build_ids, struct.pack("I", len(host)) + host]
        start = header_size + len(attr)
        at = start + len(data) + 16 * len(features)
        (tacho.directory / "perf.data").write_bytes(b"".join([
            struct.pack("8s6Q16xQ24x", b"PERFILE2", header_size, len(attr), header_size, len(attr),
                        start, len(data), 1 << BUILD_IDS | 1 << HOSTNAME), attr, data,
            struct.pack("4Q", at, len(features[0]), at + len(features[0]), len(features[1])),
            *features]))


def places(tacho, programs, **options):
    """The frames of each sample of perf.data, innermost first."""
    text = tacho.beside(programs.from_build("tests/lister")).output("perf.data", **options)
    return [[Place(function, source, int(line), state) for function, source, line, state
             in (row.split("\t") for row in sample.split("\n"))]
            for sample in text.split("\n\n")[:-1]]
