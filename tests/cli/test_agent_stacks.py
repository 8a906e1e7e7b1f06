"""The agent needs none of a thread's stack, and leaves it the alternate one that it asks for."""
import pytest

from alone import ENGINES, agent_library, each_engine, time_in
from driver import Recording
from outputs import from_main
from toolchain import UNHARMED

MODES = ["thread", "first_thread", "fiber", "notified", "execs", "exits", "unusable_alternate",
         "nested_handlers", "disarming_handler", "large_handlers", "overflows"]


@pytest.fixture
def cramped(programs):
    return programs.build("cramped.c", *UNHARMED, "-D_FORTIFY_SOURCE=2")


@each_engine
@pytest.mark.parametrize("mode", MODES)
def test_is_unharmed_and_sampled(unprivileged, cramped, flags, mode):
    recording = unprivileged.record(cramped, mode, flags=flags)
    assert time_in(recording, "spin") + time_in(recording, "[unsampled]") >= 20e6
    assert time_in(recording, "spin") or "timer" in flags


@pytest.mark.parametrize("mode", ["thread", "older_threads", "execs", "nested_handlers"])
def test_with_an_agent_that_starts_late(unprivileged, programs, cramped, mode):
    unprivileged.beside(cramped).run(mode, agent_library(programs))
    assert time_in(Recording(unprivileged), "spin")


def test_preloaded(unprivileged, programs, cramped):
    unprivileged.beside(cramped).run("thread", environment={
        "LD_PRELOAD": str(agent_library(programs)), "TACHO_AGENT": "-F 5000"})
    assert time_in(Recording(unprivileged), "spin", "fill_own_stack")


def test_handlers_on_an_alternate_stack_have_their_callers(tacho, cramped):
    stacks = tacho.record(cramped, "nested_handlers", flags=ENGINES["agent"]).stacks
    own = {"main", "nested_handlers", "on_alternate", "spin"}
    assert {tuple(frame for frame in from_main(path) if frame in own)
            for path in stacks.paths_to("spin")} == {
        ("main", "nested_handlers", "on_alternate", "on_alternate", "spin")}
