"""--help and --version."""
import re

import pytest

from outputs import flags_in_help

FLAGS = {
    "record": "-e -F -c -g --call-graph -m -z -o -q --no-realtime",
    "top": "-p -a -e -F -d -E -z -K -U --stdio --duration --off-cpu --comms",
    "report": "-i -g --percent-limit --stdio --no-inline",
    "diff": "--percent-limit --json -C --comms --cpu",
    "script": "-i --no-inline",
    "annotate": "-i -s -n -M --all --no-source --no-asm --source-path --prefix --stdio",
    "export": "-i -o --format --event --weight",
    "info": "-i --json",
    "stat": "-e -d -p -t -a -C -G -A --per-thread --metric -I -r -D --control -x -j -o",
    "compare": "--runs --warmup --shell -e --on --fail-above --json",
    "list": "--json",
    "doctor": "",
    "broker": "--socket --allow-uid --allow-kernel --allow-event --max-events",
}


def assert_fits_and_has_examples(text, start):
    assert text.startswith(f"Usage: {start} ")
    assert f"\nExamples:\n  {start}" in text
    assert max(map(len, text.splitlines())) <= 80


def test_overview(tacho):
    text = tacho.output("--help")
    assert_fits_and_has_examples(text, "tacho")
    assert set(FLAGS) <= set(re.findall(r"^  (\w+)  ", text, re.M))
    assert tacho.output("-h") == tacho.output("help") == text


def test_no_arguments_is_a_usage_error(tacho):
    assert tacho.run(status=2)[1:] == ("", tacho.output("--help"))


@pytest.mark.parametrize("command", FLAGS)
def test_command(tacho, command):
    text = tacho.output(command, "--help")
    assert_fits_and_has_examples(text, f"tacho {command}")
    assert set(FLAGS[command].split()) <= flags_in_help(text)
    assert tacho.output(command, "-h") == tacho.output("help", command) == text
    assert tacho.files() == []


def test_version(tacho):
    assert re.fullmatch(r"tacho \d+\.\d+\.\d+\n", tacho.output("--version"))
