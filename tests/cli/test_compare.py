"""tacho compare, judged by exact counts."""
import json
import os
import signal

import pytest

from driver import wait_until
from machine import HAS_PMU
from pseudo_terminal import PseudoTerminal
from toolchain import SOURCES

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


def test_a_regression_that_is_not_ruled_out_does_not_pass(tacho):
    tacho.copy_in(SOURCES / "noisy.sh")
    result = tacho.run("compare", "-r", 8, "--fail-above", "10%", "sh noisy.sh 40",
                       "sh noisy.sh 50", status=3)
    assert "cannot tell whether `sh noisy.sh 50` is within 10%" in result.stderr
    assert "Command 2 (8 runs)" in result.stdout and "by noise" not in result.stdout


@pytest.fixture
def in_turn(faults):
    """A script that makes each number of faults in turn, and then always the last."""
    def script(name, *pages):
        return (f"echo >>{name}; set -- {' '.join(map(str, pages))}; while read -r _; do pages=$1; "
                f"[ $# = 1 ] || shift; done <{name}; exec {faults('$pages')}")
    return script


def judged(tacho, *arguments, status):
    result = tacho.run("compare", "--json", "--shell", "-w", 0, "-e", "page-faults", "--on",
                       "page-faults", "--fail-above", "50%", *arguments, status=status)
    return json.loads(result.stdout)


@pytest.mark.parametrize("first, rest, outcome, status",
                         [(1000, 200, "within", 0), (200, 1000, "above", 1)])
def test_it_goes_on_until_it_can_tell(anyone, faults, in_turn, first, rest, outcome, status):
    result = judged(anyone, "-r", 6, "--time-limit", "2m", faults(200),
                    in_turn("turn", first, rest), status=status)
    assert (result["limit"], result["outcome"]) == (50, outcome)
    assert [command["runs"] for command in result["commands"]] == [12, 12]


def test_it_gives_up_at_the_time_limit(anyone, faults, in_turn):
    result = judged(anyone, "--time-limit", "1ms", faults(200), in_turn("turn", 1000, 200),
                    status=3)
    command = result["commands"][1]
    change = command["metrics"][-1]["change"]
    assert (result["outcome"], command["runs"]) == ("undecided", 6)
    assert change["low"] < 50 < change["high"]


@pytest.mark.parametrize("pages, outcome, whole, status",
                         [(200, "within", "undecided", 3), (1000, "above", "above", 1)])
def test_the_worst_of_several_decides(tacho, faults, in_turn, pages, outcome, whole, status):
    result = judged(tacho, "-r", 4, faults(200), in_turn("turn", 1000, 200), faults(pages),
                    status=status)
    assert [command.get("outcome") for command in result["commands"]] == [
        None, "undecided", outcome]
    assert result["outcome"] == whole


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
    (["--time-limit", 5, "true", "true"], "--fail-above"),
    (["--fail-above", "5%", "--time-limit", 0, "true", "true"], "a time"),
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
    process = tacho.start("compare", "--shell", "--json", "-r", 99, "-w", 0,
                          "--fail-above", "1000000%", "true", stalls)
    wait_until((tacho.directory / "stalled").exists)
    os.killpg(process.pid, signal.SIGINT)
    result = tacho.finish(process, status=1)
    assert "interrupted" in result.stderr
    if runs == 1:
        assert result.stdout == ""
    else:
        assert json.loads(result.stdout)["interrupted"]
        assert json.loads(result.stdout)["outcome"] == "undecided"
        assert metrics(result.stdout)[1]["wall-time"]["runs"] == runs


def test_progress_on_a_terminal(tacho):
    with PseudoTerminal() as terminal:
        tacho.run("compare", *FEW, "true", "true", stderr=terminal.end)
        assert terminal.shown().startswith("\r")
