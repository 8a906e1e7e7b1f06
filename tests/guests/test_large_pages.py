"""A kernel with pages of 16 KiB."""
import pytest

from counts import by_thread, parse_lines
from guest import ROOT, USER
from inside import PARANOID
from outputs import assert_whole
from steering import Steered

# Nothing but what the kernel allows each user for rings.
NO_LOCKED_MEMORY = "ulimit -l 0;"


@pytest.fixture
def guest(arm64_16k):
    with arm64_16k.setting(PARANOID, 1):
        yield arm64_16k


def test_the_pages_are_large(guest):
    assert guest.run("grep -m1 KernelPageSize /proc/self/smaps").stdout.split()[1] == "16"


@pytest.mark.parametrize("engine, user", [("kernel", ROOT), ("kernel", USER), ("agent", USER),
                                          ("timer", USER)])
def test_recording(guest, engine, user):
    recording = Steered(guest, f"{NO_LOCKED_MEMORY} tacho record --engine {engine} -- split 30",
                        user)
    assert_whole(recording.stacks, "main", "heavy")


def test_the_agent_has_rings_for_several_threads(guest):
    recording = Steered(guest, f"{NO_LOCKED_MEMORY} tacho record --engine agent -e page-faults "
                               "-c 1 -- faults 4 10 </dev/null", USER)
    assert recording.stacks.through("touch").count == 10 + 20 + 30 + 40


def test_the_agents_rings_do_not_grow_with_the_pages(guest):
    session = Steered(guest, "start_caller old tacho record --engine agent -g --; "
                             "grep perf_event /proc/$(pidof caller)/maps")
    sizes = {int(end, 16) - int(start, 16)
             for start, end in (line.split()[0].split("-") for line in session.lines)}
    assert sizes == {(16 + 64) * 1024}


def test_counting_by_thread(guest):
    """The threads are there first: this kernel does not say what a new one did unheard of."""
    result = guest.run(f"""
        cd $(mktemp -d); mkfifo go; faults 2 500 <>go &
        threads="grep -c toucher /proc/$!/task/*/comm"
        until [ "$($threads | grep -c :1)" = 2 ]; do sleep 0.05; done
        {NO_LOCKED_MEMORY} tacho stat -j --per-thread -e faults,cycles -p $! -- \\
            sh -c "echo >go; while $threads 2>/dev/null | grep -q :1; do sleep 0.05; done"
        """, user=USER)
    faults = by_thread(parse_lines(result.stderr))
    assert faults["toucher-2"] - faults["toucher-1"] == pytest.approx(500, abs=10)
