"""`tacho stat`: its events, its timing, its endings and its refusals."""
import os
import re
import signal

import pytest

from counts import of_event, parse_lines, running, stat, value
from driver import wait_until
from machine import HAS_PMU, needs_user_mode_only
from outputs import assert_one_message

DEFAULTS = ("task-clock context-switches cpu-migrations page-faults cycles instructions branches "
            "branch-misses").split()


@pytest.fixture
def faults(programs):
    return programs.workload("faults")


def test_default_events_and_their_metrics(anyone, faults):
    lines = stat(anyone, faults, 2, 2000)
    assert [line["event"].split(":")[0] for line in lines if "event" in line] == DEFAULTS
    [clock], [count] = of_event(lines, "task-clock"), of_event(lines, "page-faults")
    assert 6000 <= value(count) <= 6300
    assert (clock["unit"], clock["metric-unit"]) == ("msec", "CPUs utilized")
    rate = count["metric-value"] * {"K/sec": 1e3, "M/sec": 1e6}[count["metric-unit"]]
    assert rate == pytest.approx(value(count) / value(clock) * 1000, rel=1e-3)
    assert HAS_PMU or of_event(lines, "cycles")[0]["counter-value"] == "<not supported>"


@pytest.mark.parametrize("flag, events", [("-d", 12), ("-dd", 18), ("-ddd", 20)])
def test_detail(tacho, flag, events):
    assert len([line for line in stat(tacho, flag, "true") if "event" in line]) == events


@needs_user_mode_only
def test_kernel_events_are_labelled_for_an_ordinary_user(unprivileged):
    text = unprivileged.run("stat", "sleep", "0.01").stderr
    assert re.search(r"<not counted> +context-switches", text) and "paranoid=1" in text


def test_no_inherit(tacho, faults):
    assert value(stat(tacho, "-i", "-e", "faults", faults, 2, 2000)[0]) < 300


def test_times_of_the_tool(tacho, programs):
    lines = stat(tacho, "-e", "user_time,task-clock,duration_time,system_time",
                 programs.build("named.c"), 50)
    user, clock, duration, system = map(value, lines)
    assert clock >= 50 and duration >= 50e6 and user + system >= 45e6
    assert value(stat(tacho, "-e", "duration_time", "sleep", "0.02")[0]) >= 20e6


def test_own_metrics(tacho, faults):
    lines = stat(tacho, "-e", "page-faults,minor-faults,major-faults,software/config=99/",
                 "--metric", "a b = -(page-faults-minor-faults*3) / 2 + 1.5e1",
                 "--metric", "none=page-faults/(major-faults-major-faults)",
                 "--metric", "missing=software/config=99/ * 2", faults, 1, 1000)
    expected = -(value(lines[0]) - value(lines[1]) * 3) / 2 + 15
    assert [(line["metric-unit"], line["metric-value"]) for line in lines[4:]] == [
        ("a b", expected), ("none", None), ("missing", None)]


def count_after(tacho, condition, command, *flags):
    """The command runs once the intervals in the file `out` meet the condition."""
    tacho.run("stat", "-j", "-o", "out", "-I", 20, "--summary", "-e", "faults", *flags, "sh", "-c",
              f"until {condition}; do sleep 0.01; done; {command}")
    return parse_lines((tacho.directory / "out").read_text())


def test_intervals_keep_to_the_clock_and_add_up(tacho, faults):
    *intervals, summary = count_after(tacho, "[ $(wc -l <out) -ge 5 ]", f"{faults} 1 5000")
    assert "interval" not in summary and sum(map(value, intervals)) == value(summary) > 5000
    slots = [int(line["interval"] / 0.02) for line in intervals[:-1]]
    assert slots == sorted(set(slots)) and slots[0] >= 1


def test_interval_count_and_timeout_end_the_command(tacho):
    assert len(stat(tacho, "-I", 10, "--interval-count", 3, "-e", "faults", "sleep", 100)) == 3
    assert len(stat(tacho, "--timeout", 10, "-e", "faults", "sleep", 100)) == 1


def test_repeats_give_the_mean_and_its_error_around_hooks(tacho, faults):
    script = f"exec {faults} 1 $(( $(wc -l <log) * 1000 ))"
    [line] = stat(tacho, "-r", 3, "--pre", "echo pre >>log", "--post", "echo post >>log",
                  "-e", "faults", "sh", "-c", script)
    assert (tacho.directory / "log").read_text() == "pre\npost\n" * 3
    # The runs have 1,000, 3,000 and 5,000, and a few hundred each besides.
    assert 3000 <= value(line) <= 3600
    assert line["variance"] == pytest.approx(100 * 2000 / 3**0.5 / value(line), rel=0.02)


def test_delay(tacho, faults):
    assert value(stat(tacho, "-D", 100000, "-e", "faults", faults, 1, 1000)[0]) == 0
    lines = count_after(tacho, """grep -q 'value" : "[1-9]' out""", f"{faults} 1 5000", "-D", 1)
    assert value(lines[-1]) > 5000


def test_control(anyone, faults):
    for name in "ctl", "ack":
        os.mkfifo(anyone.directory / name)
        anyone.own(anyone.directory / name)
    script = f"""say() {{ echo $1 >ctl; head -c5 ack; }}
        {faults} 1 1000; say enable; {faults} 1 4000; say ping; say disable; {faults} 1 9000"""
    result = anyone.run("stat", "-j", "-D", "-1", "--control", "fifo:ctl,ack", "-e", "faults",
                        "sh", "-c", script)
    assert result.stdout == "ack\n\0" * 3
    assert 4000 <= value(parse_lines(result.stderr)[0]) < 5000


def test_output_file(tacho):
    path = tacho.directory / "out"
    for flags, runs in ((), 1), (("--append",), 2), ((), 1):
        assert tacho.run("stat", "-x,", "-e", "faults", "-o", path, *flags, "true").stderr == ""
        assert path.read_text().count("# started on") == path.read_text().count("faults") == runs
    tacho.run("stat", "-o", path, "no-such-command", status=127)
    assert "faults" in path.read_text()


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -ABRT $$", 134)])
def test_exit_status_is_the_commands(tacho, script, status):
    assert value(stat(tacho, "-e", "faults", "sh", "-c", script, status=status)[0]) > 0


def test_interrupted_command_ends_in_its_own_way(tacho):
    script = "trap '/bin/true; exit 7' INT; kill -INT $PPID; while :; do sleep 0.01; done"
    assert value(stat(tacho, "-e", "faults", "sh", "-c", script, status=7)[0]) > 0


def test_interrupt_ends_an_attachment_and_leaves_its_target(anyone):
    with running(anyone, "cat") as target:
        process = anyone.start("stat", "-j", "-I", 10, "-o", "out", "-e", "faults",
                               "-p", target.pid)
        output = anyone.directory / "out"
        wait_until(lambda: output.exists() and output.stat().st_size)
        process.send_signal(signal.SIGINT)
        anyone.finish(process)
        assert target.poll() is None and parse_lines(output.read_text())


@pytest.mark.parametrize("arguments, cause, remedy", [
    ("", "nothing to count", "-p"),
    ("-e fualts true", "unknown event", "faults"),
    ("-A true", "need CPUs", "-a"),
    ("-p 1 -a", "cannot be used", "either"),
    ("-p 2147483647", "No such process", "ps"),
    ("-x, -j true", "together", "choose"),
    ("--interval-count 2 true", "intervals", "-I"),
    ("--metric x=nothing true", "'nothing'", "-e"),
    ("--metric x=(faults -e faults true", "ends too soon", "brackets"),
    ("--metric x=" + "(" * 1000 + " true", "nested", "simplify"),
    ("--control fifo:missing true", "missing", "mkfifo"),
    ("--pre false true", "status 1", "true"),
    ("--td-level 2 true", "perf's option", "--help"),
    ("-o no/such/file true", "cannot write", "-o")], ids=lambda text: text[:24])
def test_bad_input(tacho, arguments, cause, remedy):
    assert_one_message(tacho.run("stat", *arguments.split(), status=125), cause, remedy)
