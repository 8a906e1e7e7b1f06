"""The kernel's symbols, kept from one recording to the next."""
import shutil
import struct
from bisect import bisect_right
from collections import defaultdict

import pytest

from driver import FAST
from invented import Invented
from machine import needs_root
from outputs import Stacks
from toolchain import perf

pytestmark = needs_root

BOOT_ID_AT, SYMBOLS_AT = 32, 104


@pytest.fixture
def kept(tacho):
    """A file of this test's own."""
    path = tacho.cache / "kernel"
    with open("/proc/kallsyms") as lines:
        if not any(int(line.split()[0], 16) for line in lines):
            pytest.skip("this kernel hides its addresses from root")
    shutil.rmtree(tacho.cache.parent)
    tacho.record("true")
    assert [each.stat().st_mode & 0o777 for each in (tacho.cache, path)] == [0o700, 0o600]
    return path


def kernel_frames(tacho, *flags):
    recording = tacho.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000",
                             flags=(*FAST, *flags))
    return {(frame.address, frame.function) for sample in recording.samples
            for frame in sample.frames if frame.address >> 63}


def misspell(path):
    """Shows where names come from."""
    path.write_bytes(path.read_bytes().replace(b"\0vfs_read\0", b"\0vfs_reed\0"))


def test_it_gives_the_names_that_the_kernel_lists(tacho, kept):
    listed = defaultdict(set)
    with open("/proc/kallsyms") as lines:
        for address, _, name, *_ in map(str.split, lines):
            listed[int(address, 16)].add(name)
    starts, written = sorted(listed), kept.stat().st_ino
    # Only the kernel's own code is kept. Filters and trampolines come and go beside it.
    first, last = (next(start for start in starts if name in listed[start])
                   for name in ("_stext", "_etext"))
    frames = [frame for frame in kernel_frames(tacho) if first <= frame[0] < last]
    assert len(frames) > 10 and kept.stat().st_ino == written
    for address, function in frames:
        assert any(function in listed[starts[bisect_right(starts, place) - 1]]
                   for place in (address, address - 1)), f"{address:x} {function}"


@pytest.mark.parametrize("spoil, is_used", [
    (lambda content: content, True),
    (lambda content: content[:BOOT_ID_AT] + b"x" + content[BOOT_ID_AT + 1:], False),
    (lambda content: content[:-1], False),
    (lambda content: content[:SYMBOLS_AT + 8] + struct.pack("I", 2 ** 31)
     + content[SYMBOLS_AT + 12:], False),
], ids=["sound", "other_boot", "cut", "name_outside"])
def test_only_a_sound_one_of_this_boot_is_used(tacho, kept, spoil, is_used):
    misspell(kept)
    kept.write_bytes(spoil(kept.read_bytes()))
    assert {"vfs_read", "vfs_reed"} & {name for _, name in kernel_frames(tacho)} == {
        "vfs_reed" if is_used else "vfs_read"}
    assert (b"vfs_reed" in kept.read_bytes()) == is_used


def test_what_lies_beyond_it_is_still_named(tacho, kept):
    with open("/proc/kallsyms") as lines:
        found = {name: int(address, 16) for address, _, name, *_ in map(str.split, lines)}
    if found.get("start_kernel", 0) < found["_etext"]:
        pytest.skip("this kernel lists no code after its own ends")
    misspell(kept)
    recording = Invented().map_kernel("[kernel.kallsyms]_stext", found["_stext"], 1 << 30,
                                      perf(tacho, "buildid-list", "-k").strip())
    for name in "start_kernel", "vfs_read":
        recording.sample(found[name] + 8)
    recording.write(tacho)
    stacks = Stacks.parse(tacho.output("export", "--no-inline"))
    assert {stack.kernel for stack in stacks} == {("start_kernel_[k]",), ("vfs_reed_[k]",)}


def test_nothing_is_kept_on_request(tacho):
    shutil.rmtree(tacho.cache.parent, ignore_errors=True)
    tacho.record("true", flags=(*FAST, "-N"))
    tacho.record("true", environment={"TACHO_CACHE_MIB": "0"})
    assert not tacho.cache.exists()
