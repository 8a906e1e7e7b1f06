"""How long after its workload `tacho flame` has a page, beside `perf script` alone."""

import subprocess
import time

from harness import Setting, interleaved, ratio_row, wall_seconds
from recording import COMPILE, RATE, record_both


def flame(setting: Setting) -> None:
    def after_the_workload() -> float:
        """The workload's last act is to print the time."""
        done = subprocess.run(
            [setting.tacho, "flame", *RATE, "-o", setting.scratch / "flame.html", "--",
             "sh", "-c", '"$@" && exec date +%s.%N', "sh", *COMPILE],
            capture_output=True, text=True, check=True)
        return time.time() - float(done.stdout)

    perfs = record_both(setting, "compile", COMPILE).perfs
    times = interleaved(setting.runs, after_the_workload,
                        lambda: wall_seconds(["perf", "script", "--no-inline", "-i", perfs]))
    ratio_row("from the workload's end to a page", 1000 * times[0], 1000 * times[1], "ms", 20)


FIGURES = [flame]
