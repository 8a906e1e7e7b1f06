"""Completion in real shells, and the manual pages."""
import os
import re
import subprocess

import pytest

from machine import REPOSITORY, tool
from outputs import flags_in_help

SCRIPTS = REPOSITORY / "completions"


def answer(tacho, *words):
    kind, *lines = tacho.output("--complete", *words).splitlines()
    return kind, [line.split("\t")[0] for line in lines]


def test_completion_and_manual_have_the_flags_of_help(tacho):
    commands = answer(tacho, "")[1]
    assert commands == re.findall(r"^  (\w+)   *\w", tacho.output("--help"), re.M)
    for command in [None, *commands]:
        page = tacho.directory / "page.1"
        page.write_text(tacho.output("--manual", *filter(None, [command])))
        shown = subprocess.run([tool("groff"), "-man", "-Tutf8", "-P-cbou", "-ww", "-rLL=200n",
                                page], capture_output=True, text=True)
        assert shown.stderr == ""
        if not command:
            assert re.findall(r"tacho-(\w+)\(1\)", shown.stdout) == commands
            continue
        flags = flags_in_help(tacho.output(command, "--help"))
        assert set(answer(tacho, command, "-")[1]) == flags - {"-h"}
        assert flags <= set(re.findall(r"--?\w[\w-]*", shown.stdout))
        assert tacho.output(command, "--help").splitlines()[-1] in shown.stdout


@pytest.mark.parametrize("words, kind, offers", [
    ("rec", "words", "record"),
    ("help rep", "words", "report"),
    ("stat -e faults,task-", "words", "faults,task-clock"),
    ("stat -de {faults,task-", "words", "{faults,task-clock"),
    ("stat -etask-", "words", "-etask-clock"),
    ("list major-", "words", "major-faults"),
    ("report --sort=comm,sy", "words", "--sort=comm,symbol"),
    ("report -g --json --sor", "words", "--sort"),
    ("script -F comm,symo", "words", "comm,symoff"),
    ("record -F ", "words", ""),
    ("report --input=a", "files 8", ""),
    ("diff old ", "files 0", ""),
    ("report --symfs ", "directories 0", ""),
    ("record -e cs -g ma", "command 4", ""),
    ("flame -- make -", "command 2", ""),
    ("stat make -e ", "command 1", "")])
def test_answers(tacho, words, kind, offers):
    assert answer(tacho, *words.split(" ")) == (kind, offers.split())


def test_processes_are_offered(tacho):
    assert str(os.getpid()) in answer(tacho, "record", "-p", "")[1]


@pytest.mark.parametrize("command, flag", [
    ("record", "--call-graph"), ("record", "--engine"), ("record", "--clockid"),
    ("report", "--call-graph"), ("report", "--sort"),
    ("report", "--percentage"), ("export", "--format"), ("export", "--weight"),
    ("script", "--fields"), ("annotate", "--disassembler-style"), ("annotate", "--percent-type")])
def test_offered_values_are_accepted(tacho, command, flag):
    offers = answer(tacho, command, f"{flag}=")[1]
    assert len(offers) > 1
    # Options take effect in order, so the help appears only after a good value.
    for word in offers:
        assert tacho.output(command, word, "--help").startswith("Usage: ")
    tacho.run(command, f"{flag}=nonsense", "--help", status={2, 125})


SHELLS = {
    "bash": (["--norc", "--noprofile"],
             f". /usr/share/bash-completion/bash_completion; . '{SCRIPTS}/tacho.bash'"),
    "zsh": (["-f"], f"fpath=('{SCRIPTS}' $fpath); autoload compinit; compinit -u -D"),
    "fish": (["-N"], f"source '{SCRIPTS}/tacho.fish'"),
}
# What is typed before a tab, and the line that it becomes.
LINES = [("reco", "record"),
         ("record --off-", "record --off-cpu"),
         ("stat --event=faults,task-", "stat --event=faults,task-clock"),
         ("report -i my", "report -i my file.data"),
         ("report --input=my", "report --input=my file.data"),
         ("record --freq=99 -- tacho doc", "record --freq=99 -- tacho doctor")]


@pytest.mark.parametrize("shell", SHELLS)
def test_shell(tacho, shell):
    """A `tacho` in front of the real one notes the lines that are run."""
    (tacho.directory / "my file.data").touch()
    (tacho.directory / "tacho").write_text(
        f'#!/bin/sh\n[ "$1" = --complete ] && exec "{tacho.program}" "$@"\necho "$*" >>lines\n')
    (tacho.directory / "tacho").chmod(0o755)
    flags, set_up = SHELLS[shell]
    keys = "".join(f"tacho {typed}\t\n" for typed, _ in LINES)
    subprocess.run([tool("script"), "-qc", " ".join([tool(shell), *flags, "-i"]), "/dev/null"],
                   input=f"{set_up}\n{keys}exit\n".encode(), capture_output=True, timeout=120,
                   cwd=tacho.directory, env={"PATH": f"{tacho.directory}:/usr/bin:/bin",
                                             "HOME": str(tacho.directory), "TERM": "xterm"})
    assert (tacho.directory / "lines").read_text().splitlines() == [line for _, line in LINES]
