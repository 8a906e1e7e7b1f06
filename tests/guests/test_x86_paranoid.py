"""What each level of kernel.perf_event_paranoid lets an ordinary user do."""
import pytest

from guest import USER
from inside import PARANOID, Refusal, measure, record
from outputs import assert_one_message

CALL, SWITCH = "syscalls:sys_enter_getsid", "sched:sched_switch"


@pytest.fixture(scope="module", params=[-1, 0, 1, 2, 3])
def level(request, x86):
    with x86.setting(PARANOID, request.param):
        yield request.param


@pytest.fixture
def open_tracefs(x86):
    folders = " ".join(f"events/{event.replace(':', '/')}" for event in (CALL, SWITCH))
    x86.run("cd /sys/kernel/tracing; chmod a+rx . events events/header_* events/syscalls "
            f"events/sched; chmod -R a+rx {folders}")
    yield
    x86.run("chmod 700 /sys/kernel/tracing")


@pytest.mark.parametrize("event, flags, needed", [
    ("page-faults:u", "", 2),
    ("page-faults:u", "-s 1", 2),
    ("page-faults:k", "", 1),
    ("context-switches", "", 1),
    ("page-faults", "-C all", 0),
    ("page-faults:u", "-C all -s 1", 0),
    (CALL, "-C all -s 1 -r", -1)])
def test_opens_or_names_the_level_that_it_needs(x86, level, open_tracefs, event, flags, needed):
    if level <= needed:
        assert measure(x86, event, "calls 1; sleep 0.01", flags, USER)[event].total > 0
        return
    with pytest.raises(Refusal, match=f"perf_event_paranoid is {level}") as refusal:
        measure(x86, event, flags=flags, user=USER)
    assert f"perf_event_paranoid={needed}" in refusal.value.remedy


def test_narrows_to_user_mode(x86, level):
    if level <= 2:
        assert list(measure(x86, "page-faults", user=USER)) == [
            "page-faults:u" if level == 2 else "page-faults"]
        return
    with pytest.raises(Refusal) as refusal:
        measure(x86, "page-faults", user=USER)
    assert "perf_event_paranoid=2" in refusal.value.remedy


def test_root_is_exempt(x86, level):
    assert measure(x86, "page-faults:k", flags="-C all")["page-faults:k"].total > 0


def test_kprobes_need_privilege_at_every_level(x86, level):
    with pytest.raises(Refusal) as refusal:
        measure(x86, "kprobe:__x64_sys_getsid", flags="-C all", user=USER)
    assert "root" in refusal.value.remedy and "paranoid" not in refusal.value.remedy


def test_closed_tracefs_is_named(x86):
    with pytest.raises(Refusal, match="tracing|tracefs") as refusal:
        measure(x86, CALL, user=USER)
    assert "root" in refusal.value.remedy


def test_record(x86, level):
    if level == 3:
        result = x86.run("tacho record --engine kernel true", user=USER, check=False)
        assert_one_message(result, "perf_event_paranoid is 3", "perf_event_paranoid=2")
        return
    recording = record(x86, "-e page-faults -c 1 calls 1", USER)
    assert any(stack.user for stack in recording.stacks)
    assert any(stack.kernel for stack in recording.stacks) == (level < 2)
    assert ("user mode only" in recording.notices) == (level == 2)


def test_record_of_the_kernel_alone(x86, level):
    result = x86.run("tacho record -e page-faults:k -c 1 true", user=USER, check=level < 2)
    if level >= 2:
        assert_one_message(result, f"perf_event_paranoid is {level}", "perf_event_paranoid=1")


@pytest.mark.parametrize("flags, needed", [
    ("--off-cpu", 2),
    ("-e page-faults,page-faults:k", 1),
    ("-e page-faults:u -c 1000 -G /", 0),
    (f"-e page-faults:k,{CALL} -C 1", -1),
    (f"-e {SWITCH}", -1)])
def test_record_names_the_level_that_all_of_it_needs(x86, open_tracefs, flags, needed):
    command = f"tacho record -m 64K -o /tmp/level.data {flags} calls 1"
    for level in range(3, needed, -1):
        with x86.setting(PARANOID, level):
            assert_one_message(x86.run(command, user=USER, check=False),
                               f"perf_event_paranoid is {level}", f"perf_event_paranoid={needed}`")
    with x86.setting(PARANOID, needed):
        x86.run(command, user=USER)


def test_no_level_is_low_enough_for_a_kprobe(x86):
    with x86.setting(PARANOID, 2):
        result = x86.run("tacho record -a -e cpu-clock,kprobe:__x64_sys_getsid true", user=USER,
                         check=False)
    assert_one_message(result, "CAP_PERFMON", "as root")


def test_no_level_opens_the_process_of_another_user(x86, level):
    result = x86.run("tacho record --engine kernel -p 1 true", user=USER, check=False)
    assert_one_message(result, "another user's", "as root")
