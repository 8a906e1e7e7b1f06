"""The figures of `tacho stat`, beside perf."""

import resource
import subprocess
import tempfile
from pathlib import Path

from harness import Setting, interleaved, ratio_row, row, wall_seconds


def stat_start_up(setting: Setting) -> None:
    ours, perfs = interleaved(10 * setting.runs,
                              lambda: wall_seconds([setting.tacho, "stat", "--", "true"]),
                              lambda: wall_seconds(["perf", "stat", "--", "true"]))
    ratio_row("stat -- true", 1000 * ours, 1000 * perfs, "ms", 3)


def cost_of_threads(setting: Setting, tool: str | Path, threads: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes for three seconds of intervals."""
    with subprocess.Popen([setting.build / "workloads/crowd", str(threads)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as crowd, \
            tempfile.NamedTemporaryFile("r") as report:
        assert crowd.stdout and crowd.stdout.readline()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        wall_seconds(["/usr/bin/time", "-f", "%M", "-o", report.name, tool, "stat", "--per-thread",
                      "-I", "100", "--interval-count", "30", "-p", str(crowd.pid)])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return seconds, int(report.read()) * 1024 / 1e6


def stat_of_many_threads(setting: Setting) -> None:
    ours, perfs, fewer = interleaved(
        3, lambda: cost_of_threads(setting, setting.tacho, 2000)[0],
        lambda: cost_of_threads(setting, "perf", 2000)[0],
        lambda: cost_of_threads(setting, setting.tacho, 200)[0])
    ratio_row("stat of 2,000 threads, CPU time", ours, perfs, "s", 2)
    ratio_row("  peak memory", cost_of_threads(setting, setting.tacho, 2000)[1],
              cost_of_threads(setting, "perf", 2000)[1], "MB", 2)
    row("  beside itself on 200 threads", f"{ours:.3g} s", f"{fewer:.3g} s", f"{ours / fewer:.1f}x",
        "12x or less", ours <= 12 * fewer)


FIGURES = [stat_start_up, stat_of_many_threads]
