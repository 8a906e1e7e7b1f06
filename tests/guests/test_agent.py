"""The in-process agent on both architectures, on a kernel whose SIGTRAP it must not use."""
import re

import pytest

from guest import USER
from inside import PARANOID
from outputs import assert_share, assert_whole
from steering import Steered, as_user

RECORD = "tacho record --engine agent -e cpu-clock"
UNHARMED = "/usr/bin/unharmed"
BROKER = f"""
    tacho broker --socket socket --allow-uid {USER} 2>log &
    until grep -qs . log; do sleep 0.05; done
"""


@pytest.fixture
def guest(request):
    return request.getfixturevalue(request.param)


def assert_split(stacks):
    for function, share in ("heavy", 0.6), ("medium", 0.3), ("light", 0.1):
        assert_share(stacks.through(function).count, stacks.through("spin").count, share)
    assert_whole(stacks, "main", "heavy")


@pytest.mark.parametrize("guest, rounds", [("arm64", 140), ("x86", 2400)], indirect=["guest"])
def test_timers_at_level_3(guest, rounds):
    with guest.setting(PARANOID, 3):
        recording = Steered(guest, f"tacho record -- split {rounds}", USER)
    assert "perf_event_paranoid is 3" in recording.notices and "timers" in recording.notices
    assert_split(recording.stacks)


def record_through_broker(guest, rounds):
    with guest.setting(PARANOID, 3):
        recording = Steered(guest, f"{BROKER} TACHO_BROKER=socket {as_user(USER)} "
                                   f"tacho record -- split {rounds}; kill $!")
    assert "through the broker" in recording.notices
    assert_split(recording.stacks)
    return recording


def test_cycles_through_the_broker_at_level_3(arm64):
    recording = record_through_broker(arm64, 50)
    seconds = recording.export("--weight period").count / 1e9
    assert recording.stacks.through("spin").count / seconds == pytest.approx(999, rel=0.1)


def test_the_clock_through_the_broker_at_level_3(x86):
    recording = record_through_broker(x86, 600)
    assert recording.export("--weight period").count == recording.stacks.count * (10**9 // 999)


@pytest.mark.parametrize("guest, command, caller", [
    ("x86", "waits", "worker"),
    ("x86", "big_fork 100", "big_fork"),
    ("x86", "execs 5", "execs"),
    ("x86", "bare_execs 5", "bare_execs"),
    ("x86", "blocked", "blocked_worker"),
    ("x86", "own_handler", "own_handler"),
    ("x86", "closes", "worker"),
    ("x86", "headless", "worker"),
    ("x86", "churn 3", "worker"),
    ("x86", "killed || [ $? = 137 ]", "killed"),
    ("x86", "busy", "keep_busy"),
    ("arm64", "tiny_stack", "tiny_stack")], indirect=["guest"])
def test_is_unharmed_and_sampled(guest, command, caller):
    recording = Steered(guest, f"{RECORD} {UNHARMED} {command}")
    assert recording.stacks.through(caller).count > 0
    assert "setuid" not in recording.notices


def test_small_and_alternate_stacks(arm64):
    modes = "thread fiber large_handlers overflows disarming_handler nested_handlers"
    recording = Steered(arm64, f"for mode in {modes}; do {RECORD} cramped $mode || exit; done")
    assert recording.stacks.through("main").through("on_alternate").through("spin")


def test_a_program_s_own_filters(arm64):
    recording = Steered(arm64, f"{RECORD} confined all kill perf_event_open rt_sigreturn openat "
                               "gettid rest")
    assert recording.stacks.through("confined").through("spin")


def test_cycles_of_short_threads(arm64):
    cycles = Steered(arm64, "tacho record --engine agent brief_threads").export("--weight period")
    assert cycles.of_thread("request").count > 2.5 * cycles.through("steady").count


@pytest.mark.parametrize("engine", ["agent", "timer"])
def test_two_equal_threads_with_the_highest_ids(arm64, engine):
    highest, last = 2**22, "/proc/sys/kernel/ns_last_pid"
    with arm64.setting("/proc/sys/kernel/pid_max", highest), arm64.setting(last, highest - 40):
        recording = Steered(arm64, f"tacho record --engine {engine} -e cpu-clock unharmed twins 60")
    ids = set(re.findall(r"^ *unharmed +(\d+) ", recording.output("tacho script"), re.M))
    assert len(ids) == 2 and all(int(tid) > highest - 40 for tid in ids)
    time = recording.export("--weight period").through("spin")
    assert time.through("twin").count / time.count == pytest.approx(0.5, abs=0.05)


def test_weights_are_corrected_for_multiplexing(arm64):
    # Longer than a tick, which is when a counter other than that for cycles overflows.
    period, rivals = 5000011, ",".join(["cycles"] * 14)
    recording = Steered(arm64, f"tacho record --engine agent -e cycles:u -c {period} "
                               f"tacho stat -x, -o counts -e {rivals} split 60; cat counts")
    cycles = int(next(line for line in recording.lines if ",cycles" in line).split(",")[0])
    assert recording.stacks.of_thread("split").count * period < 0.6 * cycles
    assert recording.export("--weight period").of_thread("split").count == pytest.approx(
        cycles, rel=0.2)


def test_preloaded_on_a_full_disk(x86):
    recording = Steered(x86, """
        unshare -m sh -ec 'mount -t tmpfs -o size=24k none .; cd $PWD
            LD_PRELOAD=libtacho-agent.so.0 TACHO_AGENT= split 600
            tacho export --format folded'""")
    assert "No space left" in recording.notices
    assert any(";main;heavy;spin " in line for line in recording.lines)
