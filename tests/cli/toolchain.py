"""Other tools, and tests/programs compiled on demand."""
import fcntl
import hashlib
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from machine import BUILD, IS_SANITIZED, REPOSITORY, tool

SOURCES = REPOSITORY / "tests" / "programs"
# What was compiled from there, for all workers and for later runs.
STORE = Path(os.environ.get("TACHO_PROGRAM_STORE", BUILD / "tests" / "stored-programs"))
FLAGS = ["-O2", "-Wall", "-Wextra", "-Werror", "-pthread", "-fomit-frame-pointer",
         "-fno-optimize-sibling-calls"]
LIBRARY = ["-shared", "-fPIC"]
NO_EH_FRAME = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
FRAME_POINTERS = ["-fno-omit-frame-pointer"]
NO_BUILD_ID = "-Wl,--build-id=none"
BUILD_ID = "-Wl,--build-id"
# For unharmed.c: fixed addresses for breakpoints, and no lazy binding on its tiny stacks.
UNHARMED = ["-no-pie", "-Wl,-z,now"]


def run_tool(name, *arguments, cwd=None):
    result = subprocess.run([tool(name), *map(str, arguments)], cwd=cwd, capture_output=True,
                            stdin=subprocess.DEVNULL, text=True, errors="replace", timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def perf(tacho, *arguments, cpu=None):
    """With a `cpu`, perf and its command run only there."""
    pin = [] if cpu is None else ["taskset", "-c", cpu]
    # Its own cache of binaries, so that the user's is neither read nor filled.
    return run_tool(*pin, tool("perf"), "--buildid-dir", tacho.directory / "cache", *arguments,
                    cwd=tacho.directory)


def symbols(path):
    """{name: (address, size)}"""
    rows = (line.split() for line in run_tool("nm", "-S", "--defined-only", path).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def install(prefix):
    if IS_SANITIZED:
        pytest.skip("a sanitized library needs its sanitizer's runtime")
    run_tool("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix


def libraries_in(prefix):
    return next(prefix.glob("lib*/**/libtacho.a")).parent


@cache
def digest_of_sources():
    digest = hashlib.sha256()
    for path in sorted([*SOURCES.rglob("*"), *(REPOSITORY / "include").rglob("*")]):
        if path.is_file():
            digest.update(bytes(path) + path.read_bytes())
    return digest.hexdigest()[:16]


def make_once(output, recipe, make):
    """Puts at `output` the file or folder that `make(path)` makes from tests/programs with the
    `recipe`, a compiler's path and its words. It is made anew only if one of those has changed."""
    key = hashlib.sha256(repr((os.stat(recipe[0]).st_mtime, recipe, output.name)).encode())
    entry = STORE / digest_of_sources() / key.hexdigest()[:16]
    entry.mkdir(parents=True, exist_ok=True)
    with open(entry / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (entry / "whole").exists():
            (entry / "partial").mkdir(exist_ok=True)
            make(entry / "partial" / output.name)
            (entry / "partial").rename(entry / "whole")
    stored = entry / "whole" / output.name
    (shutil.copytree if stored.is_dir() else shutil.copy)(stored, output)
    return output


def build_go(output, *arguments, variables=()):
    """With the `go` that TACHO_GO names, or else the distribution's."""
    go = shutil.which(os.environ.get("TACHO_GO") or tool("go"))
    return make_once(output, (go, *arguments, *variables), lambda path: run_tool(
        "env", *variables, go, "build", "-o", path, *arguments, cwd=SOURCES))


def build_java(folder, source):
    """The folder of its classes."""
    return make_once(folder, (tool("javac"), source), lambda path: run_tool(
        "javac", "-J-XX:-UsePerfData", "-J-XX:TieredStopAtLevel=1", "-d", path, SOURCES / source))


def build_inlined(directory, compiler, *flags, second=None):
    """inlined.cc as two units, of which the second may have another compiler."""
    for unit, own in ("a.o", [compiler]), ("b.o", [second or compiler, "-DSECOND"]):
        run_tool(*own, "-O2", "-g", *flags, "-c", SOURCES / "inlined.cc", "-o", unit, cwd=directory)
    run_tool(compiler, "-O2", "-g", *flags, BUILD_ID, "a.o", "b.o", "-o", "program", cwd=directory)
    return directory / "program"


def is_storable(flag):
    """Not if it names a file or a folder that the store does not watch."""
    flag = str(flag)
    return ("/" not in flag and "split-dwarf" not in flag or flag.startswith("-I/usr/")
            or flag == f"-I{REPOSITORY}/include")


class Programs:
    """Files that every user can run. Each is made once; a test that changes one must copy it."""

    def __init__(self, directory):
        self.directory = directory
        self.made = {}

    def build(self, source, *flags, name=None):
        key = (source, flags, name)
        if key not in self.made:
            stem, suffix = source.split(".")
            output = self.directory / str(len(self.made)) / (name or stem)
            output.parent.mkdir(exist_ok=True)
            compiler = {"rs": ["rustc", "-O"], "cc": ["g++", *FLAGS]}.get(suffix, ["gcc", *FLAGS])
            recipe = (tool(compiler[0]), *compiler[1:], SOURCES / source, *flags)

            def make(path):
                run_tool(*recipe, "-o", path)

            if all(map(is_storable, flags)):
                make_once(output, recipe, make)
            else:
                make(output)
            self.made[key] = output
        return self.made[key]

    def from_build(self, path):
        """A copy, since the checkout may be closed to other users."""
        copy = self.directory / (BUILD / path).name
        if not copy.exists():
            shutil.copy(BUILD / path, copy)
            copy.chmod(0o755)
        return copy

    def workload(self, name):
        return self.from_build(f"workloads/{name}")

    def shapes(self, *flags):
        return self.build("shapes.c", "-fno-builtin", "-fno-toplevel-reorder",
                          "-fno-reorder-functions", "-fno-align-functions",
                          "-fno-stack-clash-protection", *flags)
