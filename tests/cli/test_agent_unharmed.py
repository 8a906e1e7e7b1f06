"""Whatever a program does, the agent inside it does no harm and still samples it."""
import signal
from pathlib import Path

import pytest

from alone import ENGINES, each_engine, time_in
from machine import needs_root, tool
from steering import FAULTS, Session, pieces
from toolchain import LIBRARY, SOURCES, UNHARMED, build_go

MILLISECOND = 1e6
SPIN = 150 * MILLISECOND


@pytest.fixture
def unharmed(programs):
    return programs.build("unharmed.c", *UNHARMED)


def assert_spin_is_sampled(recording, caller):
    # A loaded machine has few ticks fall on a thread, and its last periods go unreported.
    assert time_in(recording, caller, "spin") >= SPIN / 2
    assert not recording.stacks.through("spin").through(caller).truncated()


@each_engine
@pytest.mark.parametrize("command, caller", [
    ("waits", "worker"), ("execs 200", "execs"), ("bare_execs 50", "bare_execs"),
    ("blocked", "blocked_worker"), ("own_handler", "own_handler"), ("own_pending", "own_pending"),
    ("closes", "worker"), ("tiny_stack", "tiny_stack"), ("in_handler", "in_handler"),
    ("headless", "worker"), ("smallest_stack", "worker"), ("churn 100", "worker")])
def test_is_unharmed_and_sampled(tacho, unharmed, flags, command, caller):
    recording = tacho.record(unharmed, *command.split(), flags=flags)
    assert_spin_is_sampled(recording, caller)
    assert "setuid" not in recording.notices


@pytest.mark.parametrize("mode", ["waits", "own_handler"])
def test_is_unharmed_without_privilege(unprivileged, unharmed, mode):
    recording = unprivileged.record(unharmed, mode, flags=ENGINES["agent"])
    assert time_in(recording, "spin") >= SPIN / 2


@pytest.mark.parametrize("flags", [*ENGINES.values(), (*ENGINES["agent"], "--call-graph", "fp")],
                         ids=[*ENGINES, "fp"])
def test_malloc_dlopen_exceptions_backtrace_and_dynamic_tls(tacho, programs, unharmed, flags):
    recording = tacho.record(unharmed, "busy", programs.build("thrower.cc", *LIBRARY), flags=flags)
    assert sum(sample.period for sample in recording.samples) >= SPIN
    assert "fp" in flags or time_in(recording, "keep_busy") >= SPIN


@each_engine
def test_fork_with_much_memory(tacho, unharmed, flags):
    # Long enough for many periods to end within the fork.
    assert_spin_is_sampled(tacho.record(unharmed, "big_fork", 128, flags=flags), "big_fork")


@needs_root
def test_a_system_call_that_fills_the_ring_loses_nothing(tacho, unharmed):
    recording = tacho.record(unharmed, "big_fork", 256, flags=(*ENGINES["agent"][:-1], "20000"))
    assert recording.info["lost"] == 0
    assert time_in(recording, "[unsampled]") < time_in(recording, "big_fork") / 3


@each_engine
def test_samples_of_a_killed_target_are_kept(unprivileged, unharmed, flags):
    recording = unprivileged.record(unharmed, "killed", flags=flags, status=128 + signal.SIGKILL)
    assert_spin_is_sampled(recording, "killed")


def test_processes_killed_amid_a_sample_hold_up_no_other(tacho, unharmed):
    session = Session(tacho, "--engine", "agent", *FAULTS, "-g", "--switch-output", "--", unharmed,
                      "kills_children")
    assert session.process.stdout.readline() == b"killed\n"
    # This empties the rings, which the children may have filled.
    session.send("snapshot")
    session.finish()
    assert pieces(tacho)[-1].stacks.through("touch").count == 100


@each_engine
def test_two_equal_threads(tacho, unharmed, flags):
    recording = tacho.record(unharmed, "twins", 150, flags=flags)
    assert time_in(recording, "twin") / time_in(recording, "spin") == pytest.approx(0.5, abs=0.1)


@each_engine
def test_time_with_the_signal_blocked_is_counted(tacho, unharmed, flags):
    assert time_in(tacho.record(unharmed, "bare_block", flags=flags), "[unsampled]") >= 1.8 * SPIN


def test_a_handler_on_a_tiny_alternate_stack_is_sampled(tacho, unharmed):
    assert_spin_is_sampled(tacho.record(unharmed, "tiny_stack", flags=ENGINES["agent"]),
                           "spin_in_handler")


@each_engine
def test_coroutine_with_a_small_stack(tacho, unharmed, flags):
    assert time_in(tacho.record(unharmed, "coroutine", flags=flags), "in_coroutine") >= SPIN / 2


def test_wall_clock_signals_stay_out_of_sigwait_and_signalfd(tacho, unharmed):
    recording = tacho.record(unharmed, "awaits_signals", flags=["--wall"])
    assert any("sigwait" in function for function in recording.stacks.functions)


@pytest.fixture(scope="module", params=["cgo", "pie"])
def gopher(request, scratch):
    """Without cgo, Go takes the thread pointer and the handlers for itself."""
    return build_go(scratch / f"gopher-{request.param}",
                    *{"cgo": ["gopher.go", "gopher_cgo.go"],
                      "pie": ["-ldflags=-buildmode=pie", "gopher.go"]}[request.param])


@each_engine
def test_go_still_preempts(tacho, gopher, flags):
    recording = tacho.record(gopher, "deep", "fault", "preempted", "preempted", flags=flags)
    if gopher.name.endswith("cgo"):
        assert time_in(recording, "runtime.goexit", "main.main", "main.deep", "main.spin")
        assert not recording.stacks.through("main.deep").truncated()
    else:
        assert "Go program without cgo" in recording.notices


def test_node(unprivileged):
    script = unprivileged.copy_in(SOURCES / "hot.js")
    recording = unprivileged.record(tool("node"), "--perf-basic-prof", script,
                                    flags=ENGINES["agent"])
    Path(f"/tmp/perf-{min(sample.tid for sample in recording.samples)}.map").unlink(True)
    assert any(f"hot {script}" in function for function in recording.stacks.functions)


@each_engine
def test_python_with_threads_signals_and_children(tacho, flags):
    script = """if True:
        import signal, subprocess, threading, time
        def spin():
            while time.thread_time() < 0.1: pass
        signal.signal(signal.SIGURG, lambda *_: print("urgent"))
        thread = threading.Thread(target=spin)
        thread.start()
        print(subprocess.check_output(["grep", "SigBlk", "/proc/self/status"]).split()[1].decode())
        thread.join()
        signal.raise_signal(signal.SIGURG)
        print(len(signal.pthread_sigmask(signal.SIG_BLOCK, [])))"""
    recording = tacho.record(tool("python3"), "-c", script, flags=flags)
    assert recording.result.stdout.split() == ["0" * 16, "urgent", "0"]
    assert time_in(recording, "_PyEval_EvalFrameDefault") >= 40 * MILLISECOND
