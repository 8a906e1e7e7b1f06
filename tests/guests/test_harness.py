"""What the other tests take for granted."""
import random

import pytest

from guest import USER, GuestError, Result


def test_gives_status_and_both_streams(arm64):
    result = arm64.run("id -u; cat >&2; exit 3", user=USER, stdin=b"text", check=False)
    assert result == Result(3, b"1000\n", "text")


def test_files_survive_the_round_trip(arm64):
    content = random.Random(0).randbytes(300000)
    arm64.write("/tmp/round trip", content)
    assert arm64.read("/tmp/round trip") == content


def test_boots_again_after_a_time_out(arm64):
    with pytest.raises(GuestError, match="(?s)timed out.*last words"):
        arm64.run("echo last words >/dev/console; sleep 1000", timeout=1)
    assert arm64.run("echo back").stdout == "back\n"
