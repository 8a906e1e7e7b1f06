"""Other tools, and tests/programs compiled on demand."""
import os
import shutil
import subprocess

from machine import BUILD, REPOSITORY, tool

SOURCES = REPOSITORY / "tests" / "programs"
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


def perf(tacho, *arguments):
    # Its own cache of binaries, so that the user's is neither read nor filled.
    return run_tool("perf", "--buildid-dir", tacho.directory / "cache", *arguments,
                    cwd=tacho.directory)


def symbols(path):
    """{name: (address, size)}"""
    rows = (line.split() for line in run_tool("nm", "-S", "--defined-only", path).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def build_go(output, *arguments, variables=()):
    """With the `go` that TACHO_GO names, or else the distribution's."""
    run_tool("env", *variables, os.environ.get("TACHO_GO") or tool("go"), "build", "-o", output,
             *arguments, cwd=SOURCES)
    return output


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
            run_tool(*compiler, SOURCES / source, *flags, "-o", output)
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
