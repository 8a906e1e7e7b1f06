"""What the readers of the exported formats make of a file. Stacks run from the root to the leaf."""
import json
import os
import re
import subprocess
import tempfile
from collections import Counter, namedtuple
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from driver import wait_until
from machine import REPOSITORY, tool
from toolchain import run_tool

Line = namedtuple("Line", "function source line")
Location = namedtuple("Location", "address mapping lines")
Mapping = namedtuple("Mapping", "start path build_id")
PprofSample = namedtuple("PprofSample", "values locations labels")


def node_package(name):
    path = REPOSITORY / "node_modules" / name
    return path if path.exists() else pytest.skip(f"{name} is missing: tools/setup-node adds it")


@cache
def pprof_program():
    return run_tool("go", "tool", "-n", "pprof").strip()


def run_pprof(path, *flags):
    return run_tool(pprof_program(), "-symbolize=none", *flags, path)


class Pprof:
    def __init__(self, path):
        head, types, samples, locations, mappings = re.fullmatch(
            r"(?s)(.*)Samples:\n([^\n]*)\n(.*)Locations\n(.*)Mappings\n(.*)",
            run_pprof(path, "-raw")).groups()
        self.head, self.types = dict(re.findall(r"(?m)^(\w+): (.*)", head)), types.split()
        self.mappings = {number: Mapping(int(start, 16), name, build_id)
                         for number, start, name, build_id
                         in re.findall(r"(?m)^(\d+): (\w+)/\S+ (\S*) (\w*)", mappings)}
        by_number = {
            number: Location(int(address, 16), self.mappings.get(mapping), [
                Line(function, source, int(line)) for function, source, line
                in re.findall(r"(?m)^ *(.*) (\S*):(\d+)(?::\d+)? s=0(?:\(\))?$", lines)][::-1])
            for number, address, mapping, lines
            in re.findall(r"(?m)^ *(\d+): (\w+) (?:M=(\d+) )?(.*\n(?: {13}.*\n)*)", locations)}
        self.samples = [
            PprofSample([int(value) for value in values.split()],
                        [by_number[number] for number in reversed(numbers.split())],
                        dict(re.findall(r"(\w+):\[(.*?)\](?= \w+:\[|\s*\n)", labels)))
            for values, numbers, labels
            in re.findall(r"(?m)^([ \d]+):([ \d]*)\n((?: {16}[a-z].*\n)*)", samples)]

    def stacks(self):
        """Weighed by the default type."""
        [column] = [index for index, name in enumerate(self.types) if name.endswith("[dflt]")]
        stacks = Counter()
        for values, locations, labels in self.samples:
            functions = (line.function for location in locations for line in location.lines)
            stacks[(labels.get("thread", "[any thread]"), *functions)] += values[column]
        return stacks


def speedscope_stacks(path):
    document, stacks = json.loads(path.read_bytes()), Counter()
    for profile in document["profiles"]:
        assert profile["endValue"] == sum(profile["weights"])
        thread = re.sub(r" \(\d+\)( on .*)?$", "", profile["name"])
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[(thread, *(document["shared"]["frames"][at]["name"] for at in stack))] += weight
    return stacks


def rows(table):
    columns = {name: cells for name, cells in table.items() if isinstance(cells, list)}
    assert {len(cells) for cells in columns.values()} == {table["length"]}
    return [dict(zip(columns, cells)) for cells in zip(*columns.values())]


def firefox_samples(document, thread):
    """Rows of the samples table, with `frames`: rows of that table, with their function's name."""
    stacks, frames, functions = (rows(thread[f"{key}Table"]) for key in ("stack", "frame", "func"))
    for sample in rows(thread["samples"]):
        path, at = [], sample["stack"]
        while at is not None:
            frame = frames[stacks[at]["frame"]]
            function = functions[frame["func"]]
            path.append({**frame, **function,
                         "name": document["shared"]["stringArray"][function["name"]]})
            at = stacks[at]["prefix"]
        yield {**sample, "frames": path[::-1]}


def firefox_stacks(path):
    document, stacks = json.loads(path.read_bytes()), Counter()
    for thread in document["threads"]:
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])
        scale = 10 ** 6 if thread["samples"]["weightType"] == "tracing-ms" else 1
        for sample in firefox_samples(document, thread):
            names = (frame["name"] for frame in sample["frames"])
            stacks[(thread["name"], *names)] += round(sample["weight"] * scale)
    return stacks


@contextmanager
def firefox_profiler(path):
    """Gives a function that asks Mozilla's reader. It needs Node 24 only for proxies."""
    package = node_package("@firefox-devtools/profiler-cli")
    command = [tool("node"), package / "dist/profiler-cli.js"]
    if int(run_tool("node", "--version")[1:].split(".")[0]) < 20:
        pytest.skip("the Firefox Profiler's reader needs a newer Node.js")
    with tempfile.TemporaryDirectory() as sessions:
        variables = {"PATH": os.environ["PATH"], "PROFILER_CLI_SESSION_DIR": sessions}

        def ask(*words):
            return json.loads(subprocess.check_output(
                [*command, *words, "--session", "test", "--json"], env=variables, timeout=120))

        # Its `load` gives the daemon half a second to start, and leaves it behind.
        daemon = subprocess.Popen([*command, "--daemon", path, "--session", "test"], env=variables,
                                  stdin=subprocess.DEVNULL)
        try:
            log = Path(sessions, "test.log")
            wait_until(lambda: log.exists() and re.search(
                "loaded successfully|Failed to load", log.read_text()))
            yield ask
        finally:
            daemon.kill()
            daemon.wait()


READERS = {"pprof": lambda path: Pprof(path).stacks(), "firefox": firefox_stacks,
           "speedscope": speedscope_stacks}


def export(tacho, form, *flags):
    path = tacho.directory / f"out.{form}.json"
    tacho.run("export", "--format", form, "-o", path, *flags)
    return path
