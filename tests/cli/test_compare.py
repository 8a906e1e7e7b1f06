"""tacho compare, judged by exact counts."""
import json
import os
import signal

import pytest

from driver import wait_until
from machine import HAS_PMU
from pseudo_terminal import PseudoTerminal

FEW = ("--runs", 5, "--warmup", 0)
ONCE = ("--runs", 1, "--warmup", 0)


@pytest.fixture
def faults(programs):
    return lambda pages: f"{programs.workload('faults')} 1 {pages}"


def metrics(text):
    """For each command, {name: metric}."""
    return [{metric["name"].removesuffix(":u"): metric for metric in command["metrics"]}
            for command in json.loads(text)["commands"]]


def test_counts_and_their_change(anyone, faults):
    first, second = metrics(anyone.output("compare", *FEW, "--json", faults(2000), faults(4000)))
    assert {"wall-time", "cpu-time", "peak-memory", "task-clock"} <= set(first)
    assert all(metric["status"] != "unsupported" for metric in first.values())
    before, after = first["page-faults"], second["page-faults"]
    assert after["median"] - before["median"] == pytest.approx(2000, abs=50)
    assert (before["change"], after["runs"], after["status"]) == (None, 5, "exact")
    change = after["change"]
    assert change["verdict"] == "higher"
    assert 50 < change["low"] <= change["percent"] <= change["high"] < 101


def test_table(anyone, faults):
    text = anyone.output("compare", *FEW, "--on", "page-faults", faults(2000), faults(500),
                         "true " + "長い\\\n" * 60)
    assert max(map(len, text.splitlines())) <= 80
    assert "command 2 is lower than command 1" in text


def test_too_few_runs_are_said_to_be(tacho):
    assert "command 2 has too few runs to tell" in tacho.output("compare", *ONCE, "true", "true")


@pytest.mark.parametrize("pages, limit, status", [(2000, "5%", 1), (2000, "150", 0), (9, "0", 0)])
def test_fail_above(anyone, faults, pages, limit, status):
    result = anyone.run("compare", faults(1000), faults(pages), *FEW, "-e", "task-clock",
                        "--on", "page-faults", "--fail-above", limit, status=status)
    assert "page-faults" in result.stdout
    assert (faults(pages) in result.stderr) == bool(status)


def test_order_rotates_after_the_warm_up(tacho):
    text = tacho.output("compare", "--shell", "--runs", 3,
                        *(f"printf {name} >>log; echo LOUD{name} | tr L l" for name in "abc"))
    assert (tacho.directory / "log").read_text() == "abc" "abc" "bca" "cab"
    assert "lOUD" not in text


def test_quoting(tacho):
    line = r"""sh -c 'printf "[%s]" "$@" >words' sh a\ b "c \"\$\d" '' e'|'"f" """
    tacho.output("compare", *ONCE, line, "true")
    assert (tacho.directory / "words").read_text() == r'[a b][c "$\d][][e|f]'


def test_json_is_valid_whatever_the_command(tacho):
    text = tacho.output("compare", *ONCE, "--json", "true", b"true '\"\\\n\x1b\xff'",
                        environment={"LC_ALL": "de_DE.UTF-8"})
    assert json.loads(text)["commands"][1]["command"] == "true '\"\\\n\x1b\ufffd'"


@pytest.mark.parametrize("arguments, message", [
    (["true"], "two commands"),
    (["true", "true | true"], "--shell"),
    (["true", 'echo "$HOME"'], "--shell"),
    (["true", "A=1 true"], "--shell"),
    (["true", "echo 'a"], "not closed"),
    (["true", " "], "empty"),
    (["--runs", 0, "true", "true"], "--runs"),
    (["--fail-above", "-5%", "true", "true"], "percentage"),
    (["--fail-above", "5%", "--runs", 3, "true", "true"], "--runs 4"),
    (["--on", "page-fualts", "true", "true"], "page-fualts"),
    (["--on", "faults,cs", "true", "true"], "more than one"),
])
def test_usage_errors(tacho, arguments, message):
    result = tacho.run("compare", *arguments, status=2)
    assert result.stdout == "" and message in result.stderr


@pytest.mark.parametrize("command", ["false now", "no-such-program"])
def test_a_failing_command_is_named(tacho, command):
    result = tacho.run("compare", "true", command, status=1)
    assert result.stdout == "" and command in result.stderr


@pytest.mark.skipif(HAS_PMU, reason="needs a machine without a PMU")
def test_an_unsupported_event(anyone):
    arguments = ("compare", *FEW, "-e", "cycles", "true", "true")
    assert "<not supported>" in anyone.output(*arguments)
    cycles = metrics(anyone.output(*arguments, "--json"))[1]["cycles"]
    assert (cycles["status"], cycles["median"], cycles["change"]) == ("unsupported", None, None)
    assert "cannot count" in anyone.run(*arguments, "--on", "cycles", status=1).stderr


@pytest.mark.parametrize("runs", [1, 6])
def test_interruption(tacho, runs):
    stalls = f"printf x >>log; [ $(wc -c <log) -le {runs} ] || {{ : >stalled; exec sleep 60; }}"
    process = tacho.start("compare", "--shell", "--json", "-r", 99, "-w", 0, "true", stalls)
    wait_until((tacho.directory / "stalled").exists)
    os.killpg(process.pid, signal.SIGINT)
    result = tacho.finish(process, status=1)
    assert "interrupted" in result.stderr
    if runs == 1:
        assert result.stdout == ""
    else:
        assert json.loads(result.stdout)["interrupted"]
        assert metrics(result.stdout)[1]["wall-time"]["runs"] == runs


def test_progress_on_a_terminal(tacho):
    with PseudoTerminal() as terminal:
        tacho.run("compare", *FEW, "true", "true", stderr=terminal.end)
        assert terminal.shown().startswith("\r")
