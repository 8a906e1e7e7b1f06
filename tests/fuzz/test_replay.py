"""Gives each fuzz target its seeds, and every input that once made it fail."""
import os
import subprocess

import pytest

from seeds import SEEDS, write_seeds
from machine import BUILD


@pytest.mark.parametrize("target", SEEDS)
def test_replay(target, tmp_path):
    result = subprocess.run(
        [BUILD / "tests" / "replay", target, *write_seeds(target, tmp_path)], timeout=120,
        env={**os.environ, "TMPDIR": str(tmp_path)}, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stderr
