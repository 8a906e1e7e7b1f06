"""A cut or damaged recording gives what is whole and a warning, and never a crash."""
import json
import random
import struct

import pytest

from driver import FAST
from invented import pipe_of
from outputs import Stacks, assert_one_message, assert_whole, sample_ends

FOOTER_SIZE = 16


class Layout:
    """Where the parts of a recording are."""

    def __init__(self, recording):
        self.bytes = recording.path.read_bytes()
        self.data_start, size = struct.unpack_from("QQ", self.bytes, 40)
        self.data_end = self.data_start + size
        footer = len(self.bytes) - FOOTER_SIZE
        self.trailer_start = footer - struct.unpack_from("Q", self.bytes, footer)[0]
        self.sample_ends = sample_ends(self.bytes[:self.data_end])


def record_layout(tacho, programs, *flags):
    return Layout(tacho.record(programs.build("named.c"), 25, flags=(*FAST, *flags)))


def run_on(tacho, content, *arguments, **options):
    (tacho.directory / "damaged.data").write_bytes(content)
    return tacho.run(*arguments, "-i", "damaged.data", **options)


def flipped(content, offset, bits=0x40):
    return content[:offset] + bytes([content[offset] ^ bits]) + content[offset + 1:]


def test_cut_before_the_first_record_is_an_error(tacho, programs):
    layout = record_layout(tacho, programs)
    for size in 1, 8, 16, 50, 103, 104, 150, layout.data_start - 20:
        assert_one_message(run_on(tacho, layout.bytes[:size], "report", status=1), "damaged.data")


def test_cut_later_keeps_every_whole_sample(tacho, programs):
    layout = record_layout(tacho, programs)
    middle, end = layout.sample_ends[len(layout.sample_ends) // 2], len(layout.bytes)
    for size in [*range(layout.data_start, end, end // 20), middle - 1, middle, middle + 1,
                 middle + 8, layout.data_end - 1, layout.data_end, layout.data_end + 9,
                 layout.trailer_start, end - FOOTER_SIZE, end - 1]:
        result = run_on(tacho, layout.bytes[:size], "info", "--json")
        assert json.loads(result.stdout)["samples"] == sum(at <= size for at in layout.sample_ends)
        assert "damaged.data" in result.stderr, size


def test_cut_compressed_file(tacho, programs):
    layout = record_layout(tacho, programs, "-z")
    counts = []
    for size in [*range(layout.data_start, layout.data_end, 151), layout.data_end]:
        result = run_on(tacho, layout.bytes[:size], "export", "--weight", "samples")
        assert "damaged.data" in result.stderr, size
        counts.append(Stacks.parse(result.stdout).count)
    assert counts == sorted(counts)
    assert counts[-1] == json.loads(tacho.output("info", "--json"))["samples"]


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "compressed"])
def test_damaged_trailer_is_noticed_and_not_used(tacho, programs, flags):
    layout = record_layout(tacho, programs, *flags)
    start, end = layout.trailer_start, len(layout.bytes)
    for offset in [*range(start, start + 20, 2), (start + end) // 2, *range(end - 17, end, 3)]:
        result = run_on(tacho, flipped(layout.bytes, offset), "export")
        assert "cannot use the names" in result.stderr, offset - start
        # The program is still there to give its names.
        assert_whole(Stacks.parse(result.stdout), "main", "outer", "spin")


def test_without_a_trailer_another_build_gives_no_names(tacho, programs):
    program = tacho.copy_in(programs.build("named.c"))
    content = tacho.record(program, 20).path.read_bytes()
    tacho.copy_in(programs.build("named.c", "-DNAME=new_code"))
    result = run_on(tacho, content[:-1], "export")
    assert f"no names for {program}" in result.stderr
    functions = Stacks.parse(result.stdout).functions
    assert "[named]" in functions and not functions & {"new_code", "outer", "main"}


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "compressed"])
def test_random_damage_never_crashes(tacho, programs, flags):
    layout = record_layout(tacho, programs, *flags)
    dice = random.Random(1)
    parts = [(8, layout.data_start), (layout.data_start, layout.data_end),
             (layout.data_end, layout.trailer_start)]
    for command in [["report", "-g", "callee"], ["script"], ["export"], ["info", "--json"]] * 4:
        for start, end in parts:
            content = layout.bytes
            for _ in range(1 + (end - start) // 200):
                content = flipped(content, dice.randrange(start, end), dice.randrange(1, 256))
            result = run_on(tacho, content, *command, status={0, 1})
            assert result.status == 0 or "damaged.data" in result.stderr


def test_periods_do_not_overflow_their_sum(tacho):
    periods = 2 ** 64 - 1, 3, 2 ** 63 - 2, 2 ** 63 - 2, 4
    result = run_on(tacho, pipe_of(*((1, period) for period in periods)), "export", "--weight",
                    "period")
    assert result.stdout.split()[-1] == str(3 + 2 ** 63 - 2 + 4)
    assert "2 samples of damaged.data have impossibly large periods" in result.stderr


def test_address_like_a_marker_of_context_is_still_a_frame(tacho):
    assert run_on(tacho, pipe_of((2 ** 64 - 512, 1)), "export").stdout == "swapper;[unknown] 1\n"
