"""At each limit of docs/limits.md tacho works, and past it says why not, with little to spend."""
import gzip
import json
import lzma
import resource
import struct
import zlib

import pytest

from invented import USER, Invented, pipe_of, record
from machine import IS_SANITIZED
from napping import made_up, uleb
from outputs import assert_one_message, samples_of
from perf_data import COMPRESSED, SAMPLE, ZSTD_START
from toolchain import BUILD_ID, run_tool, symbols

KIB, MIB = 2 ** 10, 2 ** 20
ZSTD_BLOCK = 128 * KIB
# A sanitizer reserves terabytes of addresses.
CAPS = {resource.RLIMIT_CPU: 60} if IS_SANITIZED else {resource.RLIMIT_CPU: 10,
                                                       resource.RLIMIT_AS: 1024 * MIB}


def run(tacho, *arguments, content=None, status=0):
    if content is not None:
        (tacho.directory / "perf.data").write_bytes(content)
    return tacho.run(*arguments, status=status, limits=CAPS)


def assert_refused(tacho, cause, *arguments, content=None, status=1):
    assert_one_message(run(tacho, *arguments, content=content, status=status), cause)


def gzipped(byte, mebibytes):
    return gzip.compress(byte * MIB) * mebibytes


def zstd_plain(content):
    return (len(content) << 3).to_bytes(3, "little") + content


def zstd_run(byte, size):
    return b"".join((min(left, ZSTD_BLOCK) << 3 | 2).to_bytes(3, "little") + byte
                    for left in range(size, 0, -ZSTD_BLOCK))


def folded_stack(depth):
    return b";".join([b"f"] * depth) + b" 1\n"


def script_stack(depth):
    return b"app 1 1.000000: 1 cycles:\n" + b"\t            1000 f (/app)\n" * depth + b"\n"


@pytest.mark.parametrize("command", [
    "report -g caller", "report -g callee", "script", "export --format pprof -o out",
    "export --format firefox", "export --format speedscope", "flame -o out.html",
    "flame -o out.svg", "diff perf.data perf.data"])
def test_the_deepest_stack_passes_through_every_command(tacho, command):
    result = run(tacho, *command.split(), content=folded_stack(65536))
    written = [path.stat().st_size for path in tacho.directory.glob("out*")]
    assert written[0] if "-o" in command else result.stdout


@pytest.mark.parametrize("stack", [folded_stack, script_stack])
def test_frames_in_text(tacho, stack):
    assert run(tacho, "export", content=stack(65536)).stdout.count("f") == 65536
    assert_refused(tacho, "more than 65536 frames", "export", content=stack(65537))


def test_a_line_of_separators_is_not_made_into_frames(tacho):
    content = gzip.compress(b"a;b 1\n" * 200) + gzipped(b";", 30) + gzip.compress(b"f 1\n")
    assert_refused(tacho, "line 201 makes a stack of more", "export", content=content)


def test_length_of_a_line(tacho):
    start = gzip.compress(b"a;b 1\n" * 200 + b"# ") + gzipped(b"x", 63)
    longest = start + gzip.compress(b"x" * (MIB - 2) + b"\n")
    assert run(tacho, "export", content=longest).stdout == "a;b 200\n"
    assert_refused(tacho, "line 201 is longer than 64 MiB", "export",
                   content=start + gzipped(b"x", 4096))


def test_a_long_name_in_text_stays_whole(tacho):
    line = "main;" + "x" * MIB + " 1\n"
    assert run(tacho, "export", content=line.encode()).stdout == line


def test_comments_are_not_held_while_the_kind_of_text_is_in_doubt(tacho):
    comment = gzip.compress(b"# " + b"x" * MIB + b"\n")
    content = gzip.compress(b"a;b 1 2\n") + comment * 2048
    assert_refused(tacho, "line 1 has two counts", "export", content=content)


def test_events_of_a_recording(tacho):
    result = run(tacho, "info", "--json", content=pipe_of((1, 1), events=16384))
    assert len(json.loads(result.stdout)["events"]) == 16384
    assert_refused(tacho, "more than 16384 events", "info", content=pipe_of((1, 1), events=16385))


def test_events_in_text(tacho):
    lines = [b"app 1 1.000000: 1 e%d:  1000 f (/app)\n" % number for number in range(4097)]
    result = run(tacho, "info", "--json", content=b"".join(lines[:-1]))
    assert len(json.loads(result.stdout)["events"]) == 4096
    assert_refused(tacho, "more than 4096 kinds of event", "info", content=b"".join(lines))


def test_event_groups(tacho):
    def stat(members):
        return "stat", "-x,", "-e", "{" + ",".join(["faults"] * members) + "}", "true"

    assert run(tacho, *stat(64)).stderr.count("faults") == 64
    assert_refused(tacho, "more than 64 events", *stat(65), status=125)
    assert_refused(tacho, "groups are nested", "stat", "-e", "{" * 100000, "true", status=125)


def test_nesting_of_a_metric(tacho):
    def stat(depth):
        return "stat", "-e", "faults", "--metric", f"x={'1+1*(' * depth}1+1*1{')' * depth}", "true"

    assert " 66.00" in run(tacho, *stat(64)).stderr
    for depth in 65, 20000:
        assert_refused(tacho, "more than 64 deep", *stat(depth), status=125)


@pytest.mark.parametrize("pattern", [
    "b|" + "x" * 4094, "(" * 2047 + "b" + ")" * 2047, "b|x{4078}", "b|(x{2,60}){52}",
    r"b|[]{9999}[:alpha:]\1]x|\{9999}", "b" + "*" * 255], ids=lambda pattern: pattern[:12])
def test_the_largest_regular_expressions(tacho, pattern):
    assert run(tacho, "export", "--focus", pattern, content=b"a;b 1\n").stdout == "a;b 1\n"


@pytest.mark.parametrize("pattern", [
    "b|" + "x" * 4095, "(" * 50000 + "b" + ")" * 50000, "b|x{4079}", "x{999}{999}{999,}",
    "((x{,999}){999}){999}", "x" + "+" * 40, "x" + "*" * 256, "x" + "{0,}" * 4000,
    "((x*)*){2000}"], ids=lambda pattern: pattern[:12])
def test_regular_expressions_that_are_too_large(tacho, pattern):
    assert_refused(tacho, "more than 4096 characters", "export", "--focus", pattern, status=2)


def test_back_references(tacho):
    assert_refused(tacho, "refer back with \\1", "export", "--ignore", r"(a*)*\1b", status=2)


def test_expansion_of_one_record(tacho):
    def pipe(mebibytes):
        # A run of this byte reads as records of an unknown kind, with this size.
        stream = ZSTD_START + zstd_run(b"\x80", mebibytes * MIB // 0x8080 * 0x8080)
        return (pipe_of((1, 1)) + record(COMPRESSED, 0, stream)
                + record(SAMPLE, USER, struct.pack("QQ", 1, 1)))

    result = run(tacho, "info", "--json", content=pipe(1023))
    assert (samples_of(result), result.stderr) == (2, "")
    result = run(tacho, "info", "--json", content=pipe(1025))
    assert samples_of(result) == 1 and "expands to more than 1 GiB" in result.stderr


def test_window_of_compression(tacho):
    def pipe(bits):
        start = ZSTD_START[:-1] + bytes([bits - 10 << 3])
        sample = record(SAMPLE, USER, struct.pack("QQ", 1, 1))
        return pipe_of() + record(COMPRESSED, 0, start + zstd_plain(sample))

    assert samples_of(run(tacho, "info", "--json", content=pipe(27))) == 1
    assert "too much memory" in run(tacho, "info", content=pipe(28)).stderr


def test_records_that_wait_for_their_turn(tacho):
    def pipe(count):
        """Without rounds, each sample may be older than all before it."""
        size = 63 * KIB
        sample = zstd_plain(struct.pack("IHHQ", SAMPLE, USER, size, 1)) + zstd_run(b"\0", size - 16)
        timed = record(64, 0, struct.pack("IIQQQ32x", 1, 64, 2, 1, 4))
        return (pipe_of(events=0) + timed + record(COMPRESSED, 0, ZSTD_START)
                + record(COMPRESSED, 0, sample * 100) * (count // 100))

    assert samples_of(run(tacho, "info", "--json", content=pipe(1000))) == 1000
    assert_refused(tacho, "takes more than 256 MiB", "info", content=pipe(100000))


def test_expansion_of_the_trailer(tacho):
    content = made_up(tacho, {"cpu-clock": [(1, ["main"])]}).path.read_bytes()
    start = len(content) - 16 - struct.unpack("Q", content[-16:-8])[0]
    names = content[start:-16]

    def with_padding(size, claimed=None):
        """Adds a block with an entry of an unknown kind, so that all expand to `size`."""
        size -= len(names) - 20
        head = uleb(99, size - 5)
        stored = ZSTD_START + zstd_plain(head) + zstd_run(b"\0", size - len(head)) + b"\1\0\0"
        header = b"TCHO" + struct.pack("HHII", 1, 1, len(stored), claimed or size)
        blocks = names + header + struct.pack("I", zlib.crc32(header + stored)) + stored
        return content[:start] + blocks + struct.pack("Q", len(blocks)) + b"TACHOEND"

    assert run(tacho, "export", content=with_padding(64 * MIB))[1:] == ("nap;main 1\n", "")
    result = run(tacho, "export", content=with_padding(64 * MIB + 1))
    assert "they expand to more than 64 MiB" in result.stderr and result.stdout.endswith(" 1\n")
    result = run(tacho, "export", content=with_padding(4096 * MIB, claimed=1000))
    assert "expands to more than 1000 bytes" in result.stderr


@pytest.fixture
def program(tacho, programs):
    path = tacho.copy_in(programs.build("named.c", "-g", BUILD_ID))
    Invented().sweep(path, [symbols(path)["main"][0]]).write(tacho)
    return path


UNUSABLE = "Debug information is damaged, or expands too far, in named"


def test_expansion_of_a_debug_section(tacho, program):
    run_tool("objcopy", "--compress-debug-sections=zlib-gabi", program)
    content = bytearray(program.read_bytes())
    row = run_tool("readelf", "-SW", program).partition(" .debug_info ")[2].split()
    offset, stored = int(row[2], 16), int(row[3], 16) - 24
    for ratio in 1024, 1025, 2 ** 40:
        struct.pack_into("Q", content, offset + 8, ratio * stored)
        program.write_bytes(content)
        assert (UNUSABLE in run(tacho, "report").stdout) == (ratio > 1024)


def xz_with_zeros(content, mebibytes):
    """Pads to that size. One piece is compressed and repeated, as all would take seconds."""
    def checked(part):
        return part + struct.pack("I", zlib.crc32(part))

    def aligned(part):
        return part + bytes(-len(part) % 4)

    first, other = (lzma.compress(piece.ljust(MIB, b"\0"), lzma.FORMAT_RAW,
                                  filters=[{"id": lzma.FILTER_LZMA2, "preset": 0}])[:-1]
                    for piece in (content, b""))
    block = checked(b"\2\0\x21\1\x10\0\0\0") + first + other * (mebibytes - 1) + b"\0"
    index = checked(aligned(uleb(0, 1, len(block), mebibytes * MIB)))
    footer = struct.pack("IH", len(index) // 4 - 1, 0)
    return (b"\xfd7zXZ\0" + checked(b"\0\0") + aligned(block) + index
            + struct.pack("I", zlib.crc32(footer)) + footer + b"YZ")


@pytest.mark.parametrize("mebibytes", [256, 4096])
def test_expansion_of_packed_symbols(tacho, program, mebibytes):
    run_tool("strip", "-g", program)
    (tacho.directory / "mini.xz").write_bytes(xz_with_zeros(program.read_bytes(), mebibytes))
    run_tool("objcopy", "-S", "--add-section", ".gnu_debugdata=mini.xz", program,
             cwd=tacho.directory)
    report = run(tacho, "report").stdout
    assert ("main" in report, UNUSABLE in report) == (mebibytes == 256, mebibytes > 256)
