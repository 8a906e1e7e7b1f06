"""`tacho stat --per-thread`, attaching, and limits."""
import csv
import os
import re
from pathlib import Path
from resource import RLIMIT_NOFILE

import pytest

from counts import (by_thread, of_event, parse_lines, running, skip_without_exact_totals, stat,
                    value)
from driver import TIMEOUT, wait_until
from machine import IS_SANITIZED
from steering import Session
from toolchain import LIBRARY

PER_THREAD = ("--per-thread", "-e", "task-clock,faults")


@pytest.fixture(scope="module")
def exact_totals(module_tacho):
    skip_without_exact_totals(module_tacho)


needs_exact_totals = pytest.mark.usefixtures("exact_totals")


def assert_touchers(counts, pages):
    assert list(counts)[:3] == ["toucher-3", "toucher-2", "toucher-1"], counts
    for k in 1, 2, 3:
        assert k * pages <= counts[f"toucher-{k}"] <= k * pages + 30, counts
    assert counts["faults"] < 300, counts


def assert_none_is_partial(lines):
    partial = [line for line in lines if "partial" in line]
    assert not partial, "\n".join(map(str, partial))


@pytest.mark.threaded
@pytest.mark.parametrize("events", ["task-clock,faults", "{task-clock,faults,minor-faults}"])
@needs_exact_totals
def test_each_thread_has_its_exact_count_and_its_own_rate(anyone, programs, events):
    lines = stat(anyone, "--per-thread", "-e", events, programs.workload("faults"), 3, 10000)
    assert_touchers(by_thread(lines), 10000)
    assert_none_is_partial(lines)
    clocks = {line["thread"]: value(line) for line in of_event(lines, "task-clock")}
    for line in of_event(lines, "faults")[:4]:
        rate = line["metric-value"] * {"K/sec": 1, "M/sec": 1e3}[line["metric-unit"]]
        assert rate == pytest.approx(value(line) / clocks[line["thread"]], rel=1e-3)


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer must be loaded first")
def test_a_thread_started_by_a_fork_handler_in_tacho_is_not_the_commands(tacho, programs):
    library = programs.build("forked_thread.c", *LIBRARY)
    lines = stat(tacho, *PER_THREAD, "true", environment={"LD_PRELOAD": str(library)})
    assert [line["thread"].rsplit("-", 1)[0] for line in lines] == ["true", "true"], lines
    assert_none_is_partial(lines)


@needs_exact_totals
def test_runs_are_matched_by_name_and_children_have_rows(tacho, programs):
    script = f"{programs.workload('faults')} 3 1000; true"
    lines = stat(tacho, *PER_THREAD, "-r", 3, "sh", "-c", script)
    assert_touchers(by_thread(lines), 1000)
    assert len(of_event(lines, "faults")) == 5 and "sh" in by_thread(lines)


@pytest.mark.threaded
@needs_exact_totals
def test_intervals_of_new_threads_are_labelled_and_add_up(tacho, programs):
    def threads_shown():
        return set(re.findall(r'-([1-9]\d*)"', out.read_text() if out.exists() else ""))

    out = tacho.directory / "out"
    process = tacho.start("stat", "-j", "-o", out, *PER_THREAD, "-I", 50, "--summary", "sh", "-c",
                          f"{programs.workload('faults')} 3 2000; true")
    # The shell, the workload and its three threads, which wait for the end of their input.
    wait_until(lambda: len(threads_shown()) == 5)
    tacho.finish(process)
    lines = parse_lines(out.read_text())
    totals = [line for line in lines if "interval" not in line]
    assert_touchers(by_thread(totals), 2000)
    for total in of_event(totals, "faults")[:3]:
        tid = total["thread"].rsplit("-", 1)[1]
        own = [line for line in of_event(lines, "faults")
               if "interval" in line and line["thread"].endswith(f"-{tid}")]
        assert sum(map(value, own)) == value(total) and "partial" not in total
        assert [line.get("partial") for line in own] == [True] + [None] * (len(own) - 1)


@needs_exact_totals
def test_thread_of_one_run_in_four_counts_a_quarter(tacho, programs):
    script = f"test -e once || {{ :>once; {programs.workload('faults')} 1 4000; }}"
    counts = by_thread(stat(tacho, *PER_THREAD, "-r", 4, "sh", "-c", script))
    assert 1000 <= counts["toucher-1"] <= 1010


@needs_exact_totals
def test_a_crowd_that_is_ended_at_once_is_exact(tacho, programs):
    session = Session(tacho, "-j", "-o", "out", *PER_THREAD, programs.workload("crowd"), 1000,
                      command="stat")
    assert session.process.stdout.readline() == b"ready\n"
    session.send("stop")
    # Before its input is closed, which would end the crowd too.
    session.process.wait(TIMEOUT)
    session.finish()
    lines = parse_lines((tacho.directory / "out").read_text())
    assert_none_is_partial(lines)
    assert len(lines) == 2 * 1001


def start_attached(tacho, *arguments):
    """Returns once it is counting."""
    os.mkfifo(tacho.directory / "ctl")
    tacho.own(tacho.directory / "ctl")
    with open(os.open(tacho.directory / "ctl", os.O_RDWR), "wb", 0) as control:
        reader, writer = os.pipe()
        process = tacho.start("stat", "-j", "--control", "fd:0,1", *arguments, stdin=control,
                              stdout=writer)
        os.close(writer)
        control.write(b"ping\n")
        assert os.read(reader, 5) == b"ack\n\0"
        os.close(reader)
    return process


@pytest.mark.threaded
@pytest.mark.parametrize("starts_later", [False, True])
@needs_exact_totals
def test_attached_until_the_process_ends(anyone, programs, starts_later):
    script = "read go; " * starts_later + f"exec {programs.workload('faults')} 3 2000"
    with running(anyone, "sh", "-c", script) as target:
        if not starts_later:
            wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 4)
        process = start_attached(anyone, *PER_THREAD, "-p", target.pid)
        target.stdin.close()
        assert_touchers(by_thread(parse_lines(anyone.finish(process).stderr)), 2000)


def test_one_thread(tacho, programs):
    with running(tacho, programs.workload("faults"), 2, 2000) as target:
        def names():
            return {path.read_text(): path.parent.name
                    for path in Path(f"/proc/{target.pid}/task").glob("*/comm")}
        wait_until(lambda: "toucher-2\n" in names())
        process = start_attached(tacho, "-e", "faults", "-t", names()["toucher-2\n"])
        target.stdin.close()
        assert 4000 <= value(parse_lines(tacho.finish(process).stderr)[0]) <= 4030


def test_attaching_amid_short_threads_never_fails_or_counts_twice(anyone, programs):
    with running(anyone, programs.build("churn.c")) as target:
        target.stdout.readline()
        rows = 0
        for _ in range(50):
            lines = stat(anyone, "--per-thread", "-e", "task-clock", "--timeout", 5,
                         "-p", target.pid)
            assert len({line["thread"] for line in lines}) == len(lines)
            rows += len(lines)
        assert rows > 100


def test_many_threads_raise_the_soft_limit_or_say_how_many_descriptors(tacho, programs):
    with running(tacho, programs.workload("crowd"), 600) as target:
        target.stdout.readline()
        arguments = "stat", "-j", *PER_THREAD, "-p", target.pid, "sh", "-c", "ulimit -n"
        result = tacho.run(*arguments, limits={RLIMIT_NOFILE: (1024, 4096)})
        assert result.stdout == "1024\n" and len(parse_lines(result.stderr)) == 2 * 602
        assert "[unseen]-0" in result.stderr
        result = tacho.run(*arguments, limits={RLIMIT_NOFILE: 256}, status=125)
        assert "1202 descriptors" in result.stderr and result.stdout == ""


@needs_exact_totals
def test_names_cannot_break_a_row_or_become_formulas(tacho, programs):
    names = [b"=cmd|x", b"a,b", b'q"q', b"line\nbreak", b"cut\xe2\x82", b"", b" @x"]
    command = "--per-thread", "-e", "task-clock", programs.build("threads.c"), *names
    rows = list(csv.reader(tacho.run("stat", "-x,", *command).stderr.splitlines()))
    assert len(rows) == len(names) + 1 and {len(row) for row in rows} == {8}
    assert not any(re.match(r" *[=+\-@]", row[0]) for row in rows)
    assert {"=cmd|x", "a,b", 'q"q', "line\nbreak", ""} < set(
        by_thread(stat(tacho, *command), "task-clock"))
