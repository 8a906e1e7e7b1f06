"""tacho reads the directories and the pipes that perf writes."""
import os
import random
import struct
import subprocess

import pytest

from driver import EVERY_FAULT, FAST, Recording
from machine import tool
from outputs import assert_one_message, parse_script, samples_of
from pseudo_terminal import PseudoTerminal
from toolchain import perf, run_tool

RECORD = ("record", "--no-bpf-event", "-N", "--buildid-mmap", "--synth=no", "--all-user")
FAULTS = 3 * 3000
SAMPLE = 9


def workload(programs):
    return *EVERY_FAULT, "--", programs.workload("faults"), 2, 3000


@pytest.fixture(scope="module")
def directories(module_tacho, programs):
    for name, flags in ("plain", []), ("compressed", ["-z"]):
        perf(module_tacho, *RECORD, "--threads", "-o", name, *flags, *workload(programs))
    return module_tacho.directory


def copy_directory(tacho, directories, name="plain"):
    run_tool("cp", "-r", directories / name, tacho.directory / "perf.data")
    return max((tacho.directory / "perf.data").glob("data.*"), key=lambda p: p.stat().st_size)


def piped_by_perf(tacho, *arguments):
    return subprocess.run([tool("perf"), *RECORD, "-q", "-o", "-", *map(str, arguments)],
                          cwd=tacho.directory, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          check=True).stdout


def whole_samples(content, at=0):
    count = 0
    while at + 8 <= len(content):
        kind, _, size = struct.unpack_from("IHH", content, at)
        at += size
        count += kind == SAMPLE and at <= len(content)
    return count


def samples_in_parts(directory):
    return sum(whole_samples(part.read_bytes()) for part in directory.glob("data.*"))


def assert_same_samples(tacho, script):
    ours, theirs = parse_script(script), parse_script(perf(tacho, "script", "-i", "perf.data"))
    assert sorted(sample[:-1] for sample in ours) == sorted(sample[:-1] for sample in theirs)
    assert [sample.time for sample in ours] == sorted(sample.time for sample in ours)
    assert sum(sample.frames[0].function == "touch" for sample in ours) == FAULTS


@pytest.mark.parametrize("name", ["plain", "compressed"])
def test_directory(tacho, directories, name):
    copy_directory(tacho, directories, name)
    assert_same_samples(tacho, tacho.run("script", "-i", "perf.data/").stdout)


def test_directory_with_a_cut_part(tacho, directories):
    part = copy_directory(tacho, directories)
    os.truncate(part, part.stat().st_size // 16 * 8 + 3)
    result = tacho.run("info", "--json")
    assert samples_of(result) == samples_in_parts(part.parent) > FAULTS / 3
    assert f"perf.data/{part.name}" in result.stderr and "cut off" in result.stderr


def test_directory_of_a_killed_perf(tacho):
    script = "until find perf.data -name 'data.*' -size +16k | grep -q .; do :; done; kill -9 $PPID"
    killed = subprocess.run([tool("perf"), *RECORD, "--threads", "-m", "4", *EVERY_FAULT, "--",
                             "sh", "-c", script], cwd=tacho.directory, timeout=60)
    assert killed.returncode == -9
    result = tacho.run("info", "--json")
    assert samples_of(result) == samples_in_parts(tacho.directory / "perf.data") > 0
    assert "unfinished" in result.stderr


def test_half_a_directory_does_not_pass_for_an_empty_profile(tacho, directories):
    part = copy_directory(tacho, directories)
    assert_one_message(tacho.run("report", "-i", "perf.data/data", status=1), "one file",
                       "directory")
    for path in part.parent.glob("data.*"):
        path.unlink()
    assert "none of the files" in tacho.run("info").stderr


@pytest.mark.parametrize("flags", [[], ["-z"]], ids=["plain", "compressed"])
def test_pipe(tacho, programs, flags):
    content = piped_by_perf(tacho, *flags, *workload(programs))
    (tacho.directory / "perf.data").write_bytes(content)
    script = tacho.run("script").stdout
    assert_same_samples(tacho, script)
    assert tacho.run("script", "-i", "-", typed=content).stdout == script
    with open(tacho.directory / "perf.data") as file:
        assert tacho.run("script", "-i", "-", stdin=file).stdout == script


def test_pipe_that_is_cut(tacho, programs):
    content = piped_by_perf(tacho, *workload(programs))
    for size in 0, 8, 16, 100:
        result = tacho.run("info", "-i", "-", typed=content[:size], status=1)
        assert_one_message(result, "standard input", "tacho record")
    for size in 301, len(content) // 2 | 1, len(content) - 1:
        result = tacho.run("info", "--json", "-i", "-", typed=content[:size])
        assert samples_of(result) == whole_samples(content[:size], 16)
        assert "cut off" in result.stderr


def test_random_damage_to_a_pipe_never_crashes(tacho):
    sound, dice = piped_by_perf(tacho, "-e", "{page-faults,minor-faults}", "true"), random.Random(1)
    for _ in range(40):
        content = bytearray(sound)
        for _ in range(6):
            content[dice.randrange(16, len(content))] = dice.randrange(256)
        result = tacho.run("report", "-i", "-", typed=content, status={0, 1})
        assert result.stderr if result.status else result.stdout


def test_file_form_on_standard_input(tacho, programs):
    recording = tacho.record(programs.build("named.c"), 5)
    with open(recording.path) as file:
        assert tacho.output("script", "-i", "-", stdin=file) == recording.read("script")
    content = recording.path.read_bytes()
    assert tacho.output("script", "-i", "-", typed=content) == recording.read("script")
    assert tacho.files() == ["perf.data"]


def test_terminal_on_standard_input(tacho):
    with PseudoTerminal() as terminal:
        result = tacho.run("report", "-i", "-", stdin=terminal.end, status=1)
    assert_one_message(result, "terminal", "-i")


def test_recording_replaces_a_directory(tacho, directories):
    copy_directory(tacho, directories)
    assert tacho.record("true", flags=FAST).path.is_file()
    assert Recording(tacho, name="perf.data.old").info["samples"] > FAULTS
