"""Every reader shows what limits a profile, and shows it once."""
import json

import pytest

from driver import wait_until
from pseudo_terminal import PseudoTerminal
from terminal import running_terminal

ENGINE = "The timer engine sampled from inside"


@pytest.fixture(scope="module")
def timed(module_tacho, programs):
    return module_tacho.record(programs.workload("split"), 100, flags=("--engine", "timer"))


def test_diff_gives_those_of_each_side(timed):
    text = timed.tacho.output("diff", timed.path, timed.path)
    assert text.count(f"Old: {ENGINE}") == text.count(f"New: {ENGINE}") == 1
    sides = json.loads(timed.tacho.output("diff", "--json", timed.path, timed.path))["limits"]
    assert sides["old"] == sides["new"] == timed.info["limits"]


def test_annotate(timed):
    assert timed.tacho.run("annotate", "spin").stdout.count(ENGINE) == 1


@pytest.mark.parametrize("command", ["script", "export"])
def test_output_for_programs_has_them_beside_it_on_a_terminal(timed, command):
    with PseudoTerminal() as terminal:
        assert ENGINE not in timed.tacho.run(command, stderr=terminal.end).stdout
        wait_until(lambda: ENGINE in terminal.shown())


def test_the_browser(timed):
    with running_terminal(timed.tacho) as terminal:
        terminal.start("report")
        assert terminal.wait_for("? keys").count(ENGINE) == 1
        terminal.press("q")
        terminal.finish()
