"""`tacho top`. Page faults of a puppet give exact counts, and `snapshot` forces a refresh."""
import ctypes
import os
import re
import signal
import subprocess
from collections import Counter, namedtuple
from pathlib import Path

import pytest

from confinement import DENIALS, seccomp
from driver import wait_until
from machine import needs_kernel_samples
from steering import (FAULT_STACKS, FAULTS, TOUCHERS, Session, start_puppet, status_of, stopped,
                      threads_of)
from terminal import running_terminal

NEVER = ("-d", "1h")
ALL_ROWS = ("-n", "--percent-limit", "0", "--no-inline")
Row = namedtuple("Row", "self total samples")
ROW = re.compile(r"(?m)^ *([\d.]+)% +([\d.]+)% +(\d+)  (.*)$")


def refreshes(text):
    return re.split(r"(?m)^(?=# )", text)[1:]


def rows(refresh):
    """By the cells that name them, with single spaces between."""
    return {" ".join(name.split()): Row(float(own), float(total), int(samples))
            for own, total, samples, name in ROW.findall(refresh)}


def touches(refresh):
    return {name.split()[0]: row.samples for name, row in rows(refresh).items()
            if name.split()[0] in TOUCHERS}


def watch(tacho, programs, steps, *flags, sampling=FAULT_STACKS):
    """The text of a refresh after each of the steps, the last being that at the end."""
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, "-p", puppet.pid, *sampling, *NEVER, *ALL_ROWS, *flags, command="top")
    for step in steps[:-1]:
        puppet.do(**step)
        session.send("snapshot")
    puppet.do(**steps[-1])
    shown = refreshes(session.stop().result.stdout)
    assert len(shown) == len(steps)
    assert tacho.files() == []
    return shown


@pytest.mark.threaded
@pytest.mark.parametrize("flags, words, expected", [
    ([], "older samples decay", [{"first": 64}, {"first": 56, "second": 80},
                                 {"first": 49 + 5, "second": 70}]),
    (["--no-decay"], "no decay", [{"first": 64}, {"first": 64, "second": 80},
                                  {"first": 69, "second": 80}]),
    (["-z"], "since the last refresh", [{"first": 64}, {"second": 80}, {"first": 5}]),
])
def test_what_a_refresh_keeps(anyone, programs, flags, words, expected):
    shown = watch(anyone, programs, [{"first": 64}, {"second": 80}, {"first": 5}], *flags)
    assert list(map(touches, shown)) == expected
    for refresh, state in zip(shown, ["after", "after", "ended after"]):
        assert re.match(rf"# [\d-]+ [\d:]+, {state} [\d.]+ s, {words}\n", refresh)
        table = rows(refresh)
        assert f": {sum(row.samples for row in table.values())} samples" in refresh
        assert sum(row.self for row in table.values()) == pytest.approx(100, abs=0.2)
        assert table["main puppet"].total >= max(
            table.get(f"{name} puppet", Row(0, 0, 0)).self for name in TOUCHERS) > 0


def test_what_no_longer_runs_is_forgotten(tacho, programs):
    counts = [touches(refresh).get("first", 0)
              for refresh in watch(tacho, programs, [{"first": 3}] + [{}] * 80)]
    assert counts == sorted(counts, reverse=True)
    assert (counts[0], counts[-1]) == (3, 0)


def test_threads_and_children_are_told_apart(tacho, programs):
    steps = [{"helper": 10, "child": 20}, {"thread": 30, "helper": 1}]
    table = rows(watch(tacho, programs, steps, "--no-decay", "-s", "comm,symbol")[-1])
    assert {name: row.samples for name, row in table.items() if name.endswith(TOUCHERS)} == {
        "helper first": 11, "puppet second": 20, "newcomer first": 30}


def test_one_thread(tacho, programs):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, "-t", puppet.helper, *FAULT_STACKS, *NEVER, *ALL_ROWS, command="top")
    puppet.do(first=40, second=9, helper=7)
    assert touches(session.stop().result.stdout) == {"first": 7}


@pytest.mark.parametrize("flags, expected", [
    (["--comms", "helper"], {"first": 7}), (["--ignore", "^first$"], {"second": 90}),
    (["-E", "1"], {"second": 90})])
def test_filters(tacho, programs, flags, expected):
    steps = [{"first": 40, "helper": 7}, {"second": 90}]
    assert touches(watch(tacho, programs, steps, "--no-decay", *flags)[-1]) == expected


def test_truncated_share(tacho, programs):
    shown = watch(tacho, programs, [{"first": 64}, {}],
                  sampling=(*FAULTS, "--call-graph", "dwarf,8"))
    assert all("100.00% of stacks are truncated" in refresh for refresh in shown)


def test_lost_share(tacho, programs):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, "-p", puppet.pid, *FAULTS, "-m", "1", *NEVER, *ALL_ROWS,
                      command="top")
    with stopped(session.process):
        puppet.do(first=900)
    text = session.stop().result.stdout
    lost = int(re.search(r"(\d+) samples \([\d.]+%\) were lost", text)[1])
    assert 0 < 900 - touches(text)["first"] <= lost


def test_no_sample_falls_between_refreshes(tacho, programs):
    """They come by the clock here, and the output is no terminal."""
    puppet = start_puppet(tacho, programs)
    log = tacho.directory / "log"
    with log.open("w") as output:
        session = Session(tacho, "-p", puppet.pid, *FAULTS, "-z", "-d", "100ms", *ALL_ROWS,
                          command="top", stdout=output)
    taken = 0
    while len(refreshes(log.read_text())) < 3:
        puppet.do(first=10, spin=2)
        taken += 10
    session.stop()
    assert sum(map(Counter, map(touches, refreshes(log.read_text()))), Counter()) == {
        "first": taken}


@needs_kernel_samples
def test_kernel_functions(tacho, programs):
    def files(flag):
        shown = watch(tacho, programs, [{"spin": 1}, {"spin": 1}], "-z", "--off-cpu", flag,
                      sampling=())
        return rows(shown[-1])

    kernel = files("-U")
    assert "schedule [kernel]" in kernel
    assert all(name.endswith(" [kernel]") for name in kernel)
    user = files("-K")
    assert {"main puppet", "[blocked]"} <= set(user)
    assert not any(name.endswith(" [kernel]") for name in user)


def test_generated_code_keeps_its_name(tacho, programs):
    log = tacho.directory / "log"
    with log.open("w") as output:
        process = tacho.start("top", "-e", "cpu-clock", "-z", "-d", "100ms", *ALL_ROWS, "--",
                              programs.build("jit.c"), "map", "10000000 100 made_early",
                              "run", "10000000", 60000, stdout=output)
    wait_until(lambda: sum("made_early" in text for text in refreshes(log.read_text())) >= 3)
    Path(f"/tmp/perf-{(tacho.directory / 'pids').read_text().strip()}.map").unlink()
    process.terminate()
    tacho.finish(process)


def test_without_perf_events(tacho, programs):
    result = tacho.run("top", "--no-decay", "-d", "100ms", *ALL_ROWS, "--",
                       programs.build("puppet.c"), typed=b"spin 200\n",
                       prepare=seccomp(DENIALS["EPERM"]))
    assert rows(refreshes(result.stdout)[-1])["main puppet"].total > 50


def has_ended(pid):
    try:
        return status_of(pid, "State") == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


FAMILY = "sleep 600 >/dev/null 2>&1 & echo $$ $! >pids.new; mv pids.new pids; "


def family(tacho):
    wait_until((tacho.directory / "pids").exists)
    return (tacho.directory / "pids").read_text().split()


@pytest.mark.parametrize("ending", ["SIGINT", "SIGHUP", "SIGKILL", "closed output", "own end"])
def test_no_process_is_left(tacho, ending):
    process = tacho.start("top", *FAULTS, "-d", "100ms", "--", "sh", "-c", FAMILY + "read line",
                          stdin=(pipe := os.pipe())[0])
    pids = family(tacho)
    if ending == "closed output":
        process.stdout.close()
    elif ending == "own end":
        os.write(pipe[1], b"\n")
    else:
        process.send_signal(signal.Signals[ending])
    tacho.finish(process, -signal.SIGKILL if ending == "SIGKILL" else 0)
    wait_until(lambda: all(map(has_ended, pids)))
    for end in pipe:
        os.close(end)


def test_duration_ends_the_command(tacho):
    result = tacho.run("top", *FAULTS, "--duration", "50ms", "--", "sleep", "600")
    assert (len(refreshes(result.stdout)), result.stderr) == (1, "")


def test_the_command_keeps_out_of_the_log(tacho):
    result = tacho.run("top", *FAULTS, "--", "sh", "-c", "echo greetings; exit 3")
    assert "greetings" not in result.stdout
    assert result.stderr == "greetings\ntacho: the command ended with status 3\n"


@pytest.mark.parametrize("arguments, status, words", [
    ("", 2, "nothing to watch"),
    ("-d 0 true", 2, "-d cannot be '0'"),
    ("-z --no-decay true", 2, "give one of the two"),
    ("-K -U true", 2, "every function"),
    ("--tui -E 5 true", 2, "--tui does not go with"),
    ("-D true", 2, "does not support perf's option -D"),
    ("--hierarchy true", 2, "does not support perf's option --hierarchy"),
    ("--input perf.data", 2, "unknown option --input"),
    ("--tui true", 1, "not a terminal"),
    ("-- no-such-program", 1, "command not found"),
    ("-p 2147483647", 1, "no process 2147483647"),
])
def test_refusals(tacho, arguments, status, words):
    result = tacho.run("top", *arguments.split(), status=status)
    assert words in result.stderr
    assert result.stdout == ""


def test_a_full_disk_is_a_failure(tacho):
    with open("/dev/full", "w") as full:
        result = tacho.run("top", *FAULTS, "-d", "100ms", "--", "sleep", "600", stdout=full,
                           stdin=subprocess.DEVNULL, status=1)
    assert "cannot write to standard output" in result.stderr


@pytest.fixture
def terminal(tacho):
    with running_terminal(tacho) as terminal:
        yield terminal


def counted(name, samples):
    return re.compile(rf"(?m)% +{samples}  {name} ")


@pytest.mark.threaded
def test_browser(tacho, programs, terminal):
    puppet = start_puppet(tacho, programs)
    terminal.start("top", "-p", puppet.pid, *FAULT_STACKS, "-d", "100ms", "--no-decay", "-n")
    terminal.wait_for("decay off")
    puppet.do(first=64, helper=6)
    assert "annotate" not in terminal.wait_for(counted("first", 70))
    terminal.press("a")
    terminal.wait_for("use `tacho record`")
    terminal.press("a", "?")
    assert "annotate" not in terminal.wait_for("lilac for waits")

    terminal.press("?", "t")
    terminal.wait_for(re.compile(rf"{puppet.helper} +helper"))
    terminal.press("t", "/", "firs", "Enter")
    terminal.wait_for(lambda screen: "matching firs" in screen and " main " not in screen)
    terminal.press("Enter")
    terminal.wait_for(re.compile("Callers and callees of first.*caller ", re.S))
    terminal.press("BSpace", "BSpace", "p")
    terminal.wait_for("paused")
    puppet.do(second=30)
    assert " second " not in terminal.screen()
    terminal.press("p")
    terminal.wait_for(counted("second", 30))

    terminal.press("z")
    terminal.wait_for(lambda screen: " first " not in screen and "page-faults:u: " in screen)
    puppet.do(second=2)
    assert " first " not in terminal.wait_for(counted("second", 2))
    terminal.press("d")
    terminal.wait_for(lambda screen: "decay on" in screen and " second " not in screen)
    terminal.press("q")
    assert terminal.finish() == 0
    puppet.do(first=1)
    assert tacho.files() == []


def test_zeroing_forgets_the_samples_that_were_not_yet_shown(tacho, programs, terminal):
    puppet = start_puppet(tacho, programs)
    terminal.start("top", "-p", puppet.pid, *FAULTS, *NEVER, "--no-decay", "-n")
    terminal.wait_for("page-faults:u: ")
    puppet.do(second=3)
    os.kill(terminal.pid, signal.SIGUSR2)
    terminal.wait_for(counted("second", 3))
    puppet.do(first=64)
    terminal.press("z")
    terminal.wait_for("page-faults:u: 0 samples")
    puppet.do(second=2)
    os.kill(terminal.pid, signal.SIGUSR2)
    assert " first " not in terminal.wait_for(counted("second", 2))


def test_a_fault_in_a_background_thread_restores_the_terminal(tacho, programs, terminal):
    """The sanitizers would report any fault but SIGILL."""
    terminal.start("top", "-p", start_puppet(tacho, programs).pid, *FAULTS, *NEVER)
    terminal.wait_for("page-faults:u: ")
    [thread] = [tid for tid in threads_of(terminal.pid) if status_of(tid, "Name") == "tacho-live"]
    assert ctypes.CDLL(None).tgkill(terminal.pid, thread, signal.SIGILL) == 0
    assert terminal.finish() == 128 + signal.SIGILL


def test_the_command_keeps_off_the_screen(tacho, terminal):
    """It would swallow the keys, and its last refresh stays."""
    (tacho.directory / "noisy").write_text(
        "echo noise; echo noise >&2; cat; echo noise >/dev/tty; exit 3")
    terminal.start("top", *FAULTS, "--", "sh", "noisy")
    assert "noise" not in terminal.wait_for(re.compile(r" ended\n.*\d%", re.S))
    terminal.press("q")
    assert "noise" not in terminal.wait_for("the command ended with status 3")
    assert terminal.finish() == 0


def test_leaving_the_browser_leaves_no_process(tacho, terminal):
    for leave in [lambda: terminal.press("q"), lambda: terminal.press("C-c"),
                  lambda: os.kill(terminal.pid, signal.SIGTERM)]:
        terminal.start("top", *FAULTS, "--", "sh", "-c", FAMILY + "wait")
        terminal.wait_for("decay on")
        pids = family(tacho)
        leave()
        assert terminal.finish() == 0
        wait_until(lambda: all(map(has_ended, pids)))
        (tacho.directory / "pids").unlink()


def test_a_stubborn_command_can_be_killed(tacho, terminal):
    terminal.start("top", *FAULTS, "--", "sh", "-c", "trap '' TERM; " + FAMILY + "wait")
    terminal.wait_for("decay on")
    pids = family(tacho)
    terminal.press("q")
    terminal.wait_for("waiting for sh to end")
    terminal.press("C-c")
    assert terminal.finish() == 0
    wait_until(lambda: all(map(has_ended, pids)))
