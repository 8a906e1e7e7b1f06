"""Where things are, and what this machine allows."""
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TACHO_BUILD", REPOSITORY / "build")).resolve()
# Other projects' recordings.
CORPUS = REPOSITORY.parent / "shared" / "corpus"
IS_ROOT = os.geteuid() == 0
LINUX = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))


def sysctl(name):
    return int(Path("/proc/sys/kernel", name).read_text())


PARANOID = sysctl("perf_event_paranoid")
# Of all sources of events, only the processors' own PMUs are called "cpu" or list their CPUs.
HAS_PMU = any(source.name == "cpu" or (source / "cpus").exists()
              for source in Path("/sys/bus/event_source/devices").iterdir())

IS_SANITIZED = bool(re.search(r"(?m)^TACHO_SANITIZE:STRING=.",
                              (BUILD / "CMakeCache.txt").read_text()))

needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")
needs_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
needs_kernel_samples = pytest.mark.skipif(not IS_ROOT, reason="kernel frames need root")
needs_uprobes = pytest.mark.skipif(not Path("/sys/bus/event_source/devices/uprobe").exists(),
                                   reason="the kernel has no uprobes")
needs_user_mode_only = pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid=2")


def tool(name):
    """The path of a program, preferably the distribution's. Skips the test if there is none."""
    return (shutil.which(name, path="/usr/bin") or shutil.which(name)
            or pytest.skip(f"{name} is not installed"))
