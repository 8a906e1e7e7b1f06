"""Each allocation and system call fails in turn, once and from then on.

A seeded share of the sites is tried by default, and all of them with TACHO_ALL_FAULTS=1.
"""
import os
import random
import re
import shutil
import subprocess
from collections import namedtuple

import pytest

from machine import IS_SANITIZED
from toolchain import LIBRARY, run_tool

pytestmark = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer has its own allocator")

TRIES_ALL = bool(os.environ.get("TACHO_ALL_FAULTS"))
RECORD = ("record", "-e", "page-faults:u", "-c", "1", "--call-graph", "dwarf,4096", "-m", "128")
TOUCHES = re.compile(r"(?m)^toucher;_start;.*;main;outer;touch 20$")
PATIENCE = 30

Run = namedtuple("Run", "status stdout stderr sites has_failed is_lasting left")


def warnings(run):
    return {re.sub(r"\d+", "N", line) for line in run.stderr.splitlines()
            if not re.match(r"tacho: [\d,]+ samples?, 0 lost", line)}


class Injector:
    def __init__(self, tacho, programs):
        self.tacho = tacho
        self.library = programs.build("faults.c", *LIBRARY)
        self.log = tacho.directory.with_suffix(".faults")
        self.log.touch()
        tacho.own(self.log)

    def run(self, arguments, **fault):
        process = self.tacho.start(*arguments, environment={
            "LD_PRELOAD": str(self.library), "FAULT_LOG": str(self.log), **fault})
        try:
            # A stray process would hold the pipes open.
            stdout, stderr = process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.tacho.kill_leftovers()
            raise AssertionError("it hangs, or leaves a process") from None
        finally:
            self.tacho.started.remove(process)
        logged = {"site": [], "failed": [], "left": []}
        for kind, text in map(str.split, self.log.read_text().splitlines()):
            logged[kind].append(text)
        return Run(process.returncode, stdout, stderr.decode(), logged["site"],
                   bool(logged["failed"]), "FAULT_LASTS" in fault, logged["left"])

    def describe(self, site):
        function, _, addresses = site.partition(":")
        if not addresses:
            return site
        names = run_tool("addr2line", "-fspi", "-e", self.tacho.program, *addresses.split(","))
        return " < ".join([function, *re.findall(r"(\S+ at \S+)", names)])

    def sweep(self, arguments, share, failure_status, prepare, check):
        """`check` gets the run, and whether it owned up to a problem."""
        prepare()
        sound = self.run(arguments)
        assert sound.status == 0 and not sound.left, [*map(self.describe, sound.left), sound.stderr]
        check(sound, False)
        faults = [{"FAULT_SITE": site, **lasting} for site in sound.sites
                  for lasting in ({}, {"FAULT_LASTS": "1"})]
        problems, injected = [], 0
        for fault in faults if TRIES_ALL else random.Random(1).sample(faults, share):
            prepare()
            try:
                run = self.run(arguments, **fault)
                injected += run.has_failed
                assert run.status in (0, failure_status), f"status {run.status}: {run.stderr}"
                if run.status:
                    assert re.search(r"(?m)^tacho: \S.*\n", run.stderr), f"unclear: {run.stderr}"
                assert not run.left, f"leaves {set(map(self.describe, run.left))}"
                check(run, run.status or warnings(run) - warnings(sound))
            except AssertionError as problem:
                problems.append(f"{self.describe(fault['FAULT_SITE'])} {fault}\n    "
                                + str(problem).split("\nassert")[0])
                print(problems[-1], flush=True)
        assert not problems, f"{len(problems)} of {injected} faults were handled badly"
        assert injected > share / 2


@pytest.fixture(scope="module")
def toucher(programs):
    return programs.build("toucher.c", "-g", "-gz", "-static")


@pytest.fixture(scope="module")
def earlier(module_tacho, toucher):
    module_tacho.run(*RECORD, "--", toucher)
    module_tacho.run(*RECORD, "--keep-stacks", "-z", "-o", "raw.data", "--", toucher)
    return module_tacho.directory / "perf.data"


def empty(directory):
    for path in directory.iterdir():
        (shutil.rmtree if path.is_dir() else os.unlink)(path)


@pytest.mark.parametrize("user, flags, share", [
    ("tacho", (), 60), ("unprivileged", ("--threads", "-z"), 30)], ids=["file", "directory"])
def test_record(request, programs, toucher, earlier, user, flags, share):
    tacho = request.getfixturevalue(user)
    path, old = tacho.directory / "perf.data", tacho.directory / "perf.data.old"
    before = earlier.read_bytes()

    def prepare():
        empty(tacho.directory)
        shutil.rmtree(f"{tacho.directory}.cache", ignore_errors=True)
        path.write_bytes(before)

    def check(run, has_owned_up):
        kept = [each for each in (path, old) if each.is_file() and each.read_bytes() == before]
        assert kept, "the earlier recording is harmed"
        assert run.status or kept == [old], "nothing was recorded"
        # With a lasting fault, clearing up may fail as well.
        assert run.is_lasting or set(tacho.files()) <= {path.name, old.name, "perf.data.names"}, (
            f"leaves {tacho.files()}")
        if kept == [old] and (path.exists() or not run.status):
            stacks = tacho.run("export", "--no-inline")
            assert has_owned_up or TOUCHES.search(stacks.stdout) or stacks.stderr, (
                f"silently wrong: {stacks.stdout[-150:]}")

    Injector(tacho, programs).sweep((*RECORD, *flags, "--", toucher), share, 125, prepare, check)


@pytest.mark.parametrize("arguments, share", [
    ("report --stdio -i perf.data", 40), ("script -i perf.data", 10),
    ("export --format pprof -o out -i perf.data", 10), ("flame -o out -i perf.data", 10),
    ("export -i raw.data", 10)], ids=["report", "script", "export", "flame", "raw"])
def test_reading(tacho, programs, earlier, arguments, share):
    out = tacho.directory / "out"
    first = {}

    def prepare():
        empty(tacho.directory)
        out.write_text("earlier")

    def check(run, has_owned_up):
        result = run.stdout, out.read_bytes()
        assert has_owned_up or result == first.setdefault("result", result), "silently wrong"

    *words, name = arguments.split()
    Injector(tacho, programs).sweep((*words, earlier.with_name(name)), share, 1, prepare, check)
