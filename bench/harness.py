"""Running and timing commands, and printing one figure beside its peer's."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
SOURCE = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Setting:
    """Where things are, and how often to repeat."""

    build: Path
    scratch: Path
    runs: int

    @property
    def tacho(self) -> Path:
        return self.build / "tacho"


def run(command: Command) -> subprocess.CompletedProcess[str]:
    """Runs a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done


def wall_seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def peak_megabytes(command: Command) -> float:
    """By GNU time, since a child of this process would start with its memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        wall_seconds(["/usr/bin/time", "-f", "%M", "-o", report.name, *command])
        return int(report.read()) * 1024 / 1e6


def resident_megabytes(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 1e6


def interleaved(runs: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each measure. They take turns at going first, so drift hits all alike."""
    results: list[list[float]] = [[] for _ in measures]
    for turn in range(runs):
        for step in range(len(measures)):
            index = (turn + step) % len(measures)
            results[index].append(measures[index]())
    return [statistics.median(values) for values in results]


def is_root() -> bool:
    return os.geteuid() == 0


def row(figure: str, ours: str, peer: str, ratio: str, goal: str, met: bool | None) -> None:
    verdict = {True: "met", False: "SHORT", None: ""}[met]
    print(f"{figure:<34}{ours:>12}{peer:>12}{ratio:>9}  {goal:<16}{verdict}".rstrip(), flush=True)


def ratio_row(figure: str, ours: float, peer: float, unit: str, goal: float) -> None:
    """For a figure where less is better, and the peer's should be `goal` times ours."""
    row(figure, f"{ours:.4g} {unit}", f"{peer:.4g} {unit}", f"{peer / ours:.1f}x", f"{goal:g}x",
        peer / ours >= goal)


def skipped(figure: str, reason: str) -> None:
    print(f"{figure:<34}skipped: {reason}", flush=True)
