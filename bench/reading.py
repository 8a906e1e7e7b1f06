"""The figures of reading perf's own recordings, beside perf and samply."""

import shutil
from pathlib import Path

from harness import (Command, Setting, interleaved, is_root, peak_megabytes, ratio_row, row, run,
                     skipped, wall_seconds)
from recording import COMPILE, record_both
from streaming import APART, EVERY_CALL

REPORT = ["report", "--stdio", "-g", "none", "--no-inline"]
# perf lists every function, so tacho is asked to as well.
WHOLE_REPORT = [*REPORT, "--percent-limit", "0"]


def race(setting: Setting, figure: str, ours: Command, peers: Command, goal: float) -> None:
    times = interleaved(setting.runs, lambda: wall_seconds([setting.tacho, *ours]),
                        lambda: wall_seconds(peers))
    ratio_row(figure, 1000 * times[0], 1000 * times[1], "ms", goal)


def read_raw_stacks(setting: Setting) -> None:
    source: Command = ["-i", record_both(setting, "compile", COMPILE).perfs]
    perfs_script: Command = ["perf", "script", "--no-inline", *source]
    race(setting, "report of raw stacks", [*WHOLE_REPORT, *source], ["perf", *REPORT, *source], 10)
    if shutil.which("samply"):
        race(setting, "  beside samply import", [*WHOLE_REPORT, *source],
             ["samply", "import", "--save-only", "-o", setting.scratch / "samply.json", source[1]],
             1)
    else:
        skipped("  beside samply import", "samply is not on the PATH")
    race(setting, "script of raw stacks", ["script", "--no-inline", *source], perfs_script, 8)
    race(setting, "  inline frames on for tacho", ["script", *source], perfs_script, 4)


def storm_by_perf(setting: Setting, calls: int) -> Path:
    """With rings that are large enough to lose nothing."""
    path = setting.scratch / f"storm-{calls}.perf"
    run([*APART, "perf", "record", *EVERY_CALL, "-g", "-m", "32M", "-o", path, "--",
         setting.build / "workloads/storm", "2", str(calls)])
    return path


def read_storm(setting: Setting) -> None:
    if not is_root():
        skipped("report of a storm", "not run as root")
        return
    small, large = (storm_by_perf(setting, calls) for calls in (100_000, 1_000_000))
    perfs: Command = ["perf", *REPORT, "-i", large]
    race(setting, "report of a storm", [*WHOLE_REPORT, "-i", large], perfs, 8)
    ours: Command = [setting.tacho, *WHOLE_REPORT, "-i"]
    our_memory, perfs_memory = peak_megabytes([*ours, large]), peak_megabytes(perfs)
    row("  peak memory", f"{our_memory:.1f} MB", f"{perfs_memory:.1f} MB",
        f"{perfs_memory / our_memory:.1f}x", "under 64 MB", our_memory < 64)
    row("  with a tenth of the samples", f"{peak_megabytes([*ours, small]):.1f} MB", "", "", "",
        None)
    few, many = interleaved(setting.runs, lambda: wall_seconds([*ours, small]),
                            lambda: wall_seconds([*ours, large]))
    row("  time for ten times the samples", f"{many / few:.1f}x", "", "", "at most 11x",
        many / few <= 11)


FIGURES = [read_raw_stacks, read_storm]
