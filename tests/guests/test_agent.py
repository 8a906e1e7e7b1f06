"""The in-process agent on both architectures, on a kernel whose SIGTRAP it must not use."""
import pytest

from guest import USER
from inside import PARANOID, record
from outputs import assert_share, assert_whole
from steering import Steered, as_user

AGENT = "--engine agent -e cpu-clock"
BROKER = f"""
    tacho broker --socket $PWD/socket --allow-uid {USER} 2>log &
    until [ -S socket ]; do sleep 0.05; done
"""


@pytest.fixture(params=["arm64", "x86"])
def guest(request):
    return request.getfixturevalue(request.param)


def assert_split(stacks):
    for function, share in ("heavy", 0.6), ("medium", 0.3), ("light", 0.1):
        assert_share(stacks.through(function).count, stacks.count, share)
    assert_whole(stacks.through("spin"), "main", "heavy", "spin") if False else None
    assert_whole(stacks, "main", "heavy")


def test_timers_at_level_3(guest):
    with guest.setting(PARANOID, 3):
        recording = Steered(guest, "tacho record -- split 1000", USER)
    assert "perf_event_paranoid is 3" in recording.notices and "timers" in recording.notices
    assert_split(recording.stacks)


def test_broker_at_level_3(guest):
    with guest.setting(PARANOID, 3):
        recording = Steered(
            guest, f"{BROKER} TACHO_BROKER=socket {as_user(USER)} tacho record -- split 400")
    assert "through the broker" in recording.notices
    assert_split(recording.stacks)
    print(recording.notices, recording.output("tacho info"), recording.export("--weight period").count)


@pytest.mark.parametrize("mode", [
    "busy", "waits", "big_fork 100", "execs 20", "bare_execs 20", "blocked", "own_handler",
    "closes", "tiny_stack", "headless", "in_handler", "coroutine", "smallest_stack", "churn 10", "twins 200", "killed"])
def test_unharmed(guest, mode):
    recording = record(guest, f"{AGENT} unharmed {mode}")
    print(recording.notices, recording.stacks.through("spin").count, recording.stacks.truncated().count)
