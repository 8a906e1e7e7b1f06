"""Runs the cmocka programs that are built from unit/test_*.c."""

import os
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TACHO_BUILD", TESTS.parent / "build"))
THREADED = {"test_process_table", "test_sideband", "test_watch"}
SKIP_PREFIX = "skipped: "

PROGRAMS = [
    pytest.param(source.stem, marks=[pytest.mark.threaded] if source.stem in THREADED else [])
    for source in sorted(TESTS.glob("unit/test_*.c"))
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program: str) -> None:
    result = subprocess.run(
        [BUILD / "tests" / program],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="backslashreplace",
        timeout=900,
    )
    print(result.stdout)
    assert result.returncode == 0
    lines = result.stdout.splitlines()
    reasons = [line[len(SKIP_PREFIX):] for line in lines if line.startswith(SKIP_PREFIX)]
    if reasons:
        passed = result.stdout.count("[       OK ]")
        pytest.skip(f"{'; '.join(reasons)} ({passed} other tests of {program} passed)")
