"""The figures of libtacho-agent, beside perf and gperftools."""

import ctypes.util
import json
import re
import statistics

from harness import Command, Setting, interleaved, peak_megabytes, row, run, skipped, wall_seconds

RATE = ["-e", "cpu-clock", "-F", "10000"]


def cost_of_a_sample(setting: Setting) -> None:
    """The median of the longest gaps in the target's work, as many as there were samples."""
    target, output = setting.build / "bench/bench-interrupted", setting.scratch / "cost.data"
    profiler = ctypes.util.find_library("profiler")

    def microseconds(*recorder: str) -> float:
        done = run([*recorder, target])
        counted = re.search(r"interrupts/evictions/bytes = (\d+)", done.stderr)
        samples = int(counted[1]) if counted else int(json.loads(
            run([setting.tacho, "info", "--json", "-i", output]).stdout)["samples"])
        return statistics.median(sorted(map(int, done.stdout.split()))[-samples:]) / 1000

    measures = [
        lambda: microseconds(str(setting.tacho), "record", "--engine", "agent", *RATE, "-o",
                             str(output), "--"),
        lambda: microseconds("perf", "record", *RATE, "-o", str(output), "--")]
    if profiler:
        measures.append(lambda: microseconds("env", f"LD_PRELOAD={profiler}",
                                             f"CPUPROFILE={output}", "CPUPROFILE_FREQUENCY=4000"))
    ours, perfs, *others = interleaved(2 * setting.runs + 1, *measures)
    row("agent's sample, perf's stackless", f"{ours:.1f} us", f"{perfs:.1f} us",
        f"{ours / perfs:.2f}x", "1.4x or less", ours <= 1.4 * perfs)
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
