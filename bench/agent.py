"""The figures of libtacho-agent, beside perf and gperftools."""

import ctypes.util
import json
import re
import statistics
from pathlib import Path

from harness import Command, Setting, interleaved, peak_megabytes, row, run, skipped, wall_seconds

FREQUENCY = "10000"
RATE = ["-e", "cpu-clock", "-F", FREQUENCY]


def cost_of_a_sample(setting: Setting) -> None:
    """The median of the longest gaps in the target's work, as many as there were samples."""
    target, output = setting.build / "bench/bench-interrupted", setting.scratch / "cost.data"
    profiler = ctypes.util.find_library("profiler")

    def microseconds(*command: str | Path) -> float:
        done = run(command)
        counted = re.search(r"(?:signals|interrupts/evictions/bytes) = (\d+)", done.stderr)
        samples = int(counted[1]) if counted else int(json.loads(
            run([setting.tacho, "info", "--json", "-i", output]).stdout)["samples"])
        return statistics.median(sorted(map(int, done.stdout.split()))[-samples:]) / 1000

    measures = [
        lambda: microseconds(setting.tacho, "record", "--engine", "agent", *RATE, "-o", output,
                             "--", target),
        lambda: microseconds("perf", "record", *RATE, "-o", output, "--", target),
        lambda: microseconds(target, FREQUENCY)]
    if profiler:
        measures.append(lambda: microseconds("env", f"LD_PRELOAD={profiler}",
                                             f"CPUPROFILE={output}", "CPUPROFILE_FREQUENCY=4000",
                                             target))
    ours, perfs, floor, *others = interleaved(2 * setting.runs + 1, *measures)
    row("agent's sample, perf's stackless", f"{ours:.1f} us", f"{perfs:.1f} us",
        f"{ours / perfs:.2f}x", "1.4x or less", ours <= 1.4 * perfs)
    row("  a signal that is only counted", f"{floor:.1f} us", f"{perfs:.1f} us",
        f"{floor / perfs:.2f}x", "", None)
    if others:
        row("  gperftools', on the kernel's tick", f"{ours:.1f} us", f"{others[0]:.1f} us",
            f"{ours / others[0]:.2f}x", "", None)
    else:
        skipped("  gperftools'", "libprofiler is not installed")


def loading_the_agent(setting: Setting) -> None:
    alone: Command = ["env", "true"]
    loaded: Command = ["env", f"LD_PRELOAD={setting.build}/libtacho-agent.so",
                       f"TACHO_AGENT=-o {setting.scratch}/loaded.data", "true"]
    times = interleaved(10 * setting.runs, lambda: wall_seconds(loaded),
                        lambda: wall_seconds(alone))
    sizes = interleaved(setting.runs, lambda: peak_megabytes(loaded), lambda: peak_megabytes(alone))
    time, size = 1000 * (times[0] - times[1]), sizes[0] - sizes[1]
    row("the agent adds to `true`", f"{time:.1f} ms", "", "", "under 5 ms", time < 5)
    row("  peak memory", f"{size:.1f} MB", "", "", "under 8 MB", size < 8)


FIGURES = [cost_of_a_sample, loading_the_agent]
