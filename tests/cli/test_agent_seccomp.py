"""A program's own seccomp filter never finds the agent making a call that it forbids."""
import pytest

from alone import ENGINES, agent_library, each_engine, time_in
from confinement import DENIALS, seccomp
from driver import Recording

CALLS = """perf_event_open timer_create timer_settime timer_delete process_vm_readv gettid getpid
    getppid rt_sigreturn prctl sigaltstack ioctl fcntl close_range kill tgkill getrusage
    sched_getaffinity fstatfs getuid ftruncate openat read rest""".split()
CONFINED = 60e6


@pytest.fixture
def confined(programs):
    return programs.build("confined.c")


@pytest.mark.parametrize("engine, way, action", [
    ("agent", "prctl", "kill"), ("agent", "all", "trap"), ("timer", "all", "kill"),
    ("timer", "seccomp", "fail")])
def test_without_any_one_call(unprivileged, confined, engine, way, action):
    unprivileged.record(confined, way, action, *CALLS, flags=ENGINES[engine])


def test_on_its_own(unprivileged, programs, confined):
    for way in "prctl", "all":
        unprivileged.beside(confined).run(
            way, "kill", "perf_event_open", "ftruncate", "openat", "getpid", "rest",
            environment={"LD_PRELOAD": str(agent_library(programs)), "TACHO_AGENT": "-o %p.data"})


def test_a_file_that_could_not_go_on_is_finished(unprivileged, programs, confined):
    result = unprivileged.beside(confined).run("all", "kill", "rest", environment={
        "LD_PRELOAD": str(agent_library(programs)), "TACHO_AGENT": ""})
    assert "the profile ends here" in result.stderr
    assert Recording(unprivileged).info["lost"] == 0


@pytest.mark.parametrize("words", ["prctl kill perf_event_open", "all kill openat",
                                   "all kill process_vm_readv", "refused kill rest"])
def test_sampling_goes_on_where_it_is_safe(unprivileged, confined, words):
    recording = unprivileged.record(confined, *words.split(), flags=ENGINES["agent"])
    assert time_in(recording, "main", "confined", "spin") >= CONFINED / 2


@each_engine
@pytest.mark.parametrize("words", ["all kill rest", "twice kill timer_delete"])
def test_time_is_counted_where_it_is_not(tacho, confined, flags, words):
    recording = tacho.record(confined, *words.split(), flags=flags)
    assert time_in(recording, "[unsampled]") >= CONFINED * 0.9
    assert not time_in(recording, "confined")


@each_engine
@pytest.mark.parametrize("words", [
    "strict kill rest",    "inline kill perf_event_open timer_create timer_delete openat"])
def test_strict_mode_and_a_filter_that_no_hook_sees(unprivileged, confined, flags, words):
    unprivileged.record(confined, *words.split(), flags=flags)


def test_under_a_container_s_filter_too(unprivileged, confined):
    recording = unprivileged.record(confined, "all", "kill", "mount", flags=(),
                                    prepare=seccomp(DENIALS["kill"]))
    assert time_in(recording, "main", "confined", "spin")
    assert "not sampled" not in recording.notices
    unprivileged.record(confined, "inline", "kill", "timer_create", flags=(),
                        prepare=seccomp(DENIALS["kill"]))
