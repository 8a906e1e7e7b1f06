"""`tacho record` on arm64: groups of counters, running processes, waits and generated code."""
from outputs import TRUNCATED, assert_whole
from steering import Steered, assert_three_naps

# A prime, so as not to keep step with a loop.
PERIOD = 200003


def test_cycles_lead_instructions(arm64):
    recording = Steered(arm64, f"tacho record -g -c {PERIOD} -e '{{cycles,instructions}}:S' "
                               "split 20")
    cycles, instructions = (recording.export(f"--event {event} --weight period")
                            for event in ("cycles", "instructions"))
    assert cycles.keys() == instructions.keys()
    assert cycles.through("heavy").count > 20 * PERIOD
    # The counters are read a few instructions apart.
    assert abs(cycles.count / instructions.count - 2) < 0.01
    assert abs(cycles.through("heavy").count / instructions.through("heavy").count - 2) < 0.01


def test_attaching(arm64):
    recording = Steered(arm64, f"""
        start_caller old; start -p $! -g -e cycles -c {PERIOD}; ask old 0 30000; stop""")
    assert_whole(recording.stacks, "main", "call_on", "getsid")
    assert recording.stacks.threads == {"old"}


def test_off_cpu(arm64):
    recording = Steered(arm64, "tacho record --off-cpu nap 3")
    assert_three_naps(recording)
    assert 25e6 < recording.export("--event cpu-clock --weight period").through("work").count < 35e6


def test_a_thread_that_sleeps_throughout(arm64):
    recording = Steered(arm64, "start_caller old; start -p $! --off-cpu; stop")
    [stack] = recording.stacks
    assert stack.user[-1] == "read" and stack.wait == "[blocked]" and "fgets" in stack.user


def test_generated_code(arm64):
    recording = Steered(arm64, f"""
        tacho record -g -e cycles -c {PERIOD} jit map '10000000 100 mapped\n' run 10000000 10 \\
            load 10000100 dumped run 10000100 20""")
    # The code is gone with the process before the last samples are unwound.
    whole = recording.stacks.where(lambda stack: TRUNCATED not in stack.user)
    for name in "mapped_[j]", "dumped_[j]":
        assert_whole(whole, "main", name)
