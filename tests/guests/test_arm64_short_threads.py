"""Threads shorter than a period, on a kernel that does not report their times, and with cycles."""
import pytest

from guest import ROOT, USER
from inside import PARANOID, record

UNSAMPLED = "[unsampled]"


def weight_of(guest, path):
    folded = guest.run(f"tacho export -i {path} --weight period").stdout
    return sum(int(line.split()[-1]) for line in folded.splitlines())


@pytest.mark.parametrize("user", [ROOT, USER])
def test_their_sum_is_counted(arm64, user):
    with arm64.setting(PARANOID, 2):
        recording = record(arm64, "-e cpu-clock -F 250 short_threads 100", user)
    assert recording.stacks.through(UNSAMPLED).count > 0.8 * recording.stacks.count
    assert 200e6 <= weight_of(arm64, recording.path) < 300e6
    # Their lifetimes tell the two kinds apart, unless the kernel's share is unknown too.
    named = [recording.stacks.of_thread(name).through(UNSAMPLED).count
             for name in ("heavy", "light")]
    assert named == [0, 0] if user == USER else 45 > named[0] > 2 * named[1]


def test_threads_of_one_name_get_it(arm64):
    recording = record(arm64, "-e cpu-clock -F 250 brief_threads")
    assert recording.stacks.through(UNSAMPLED).of_thread("request").count > (
        0.6 * recording.stacks.count)


def test_cycles(arm64):
    # The guest runs at one cycle a nanosecond.
    recording = record(arm64, "-e cycles -c 4000000 short_threads 100")
    assert recording.stacks.through(UNSAMPLED).count > 0.8 * recording.stacks.count
    assert 180e6 <= weight_of(arm64, recording.path) < 300e6
