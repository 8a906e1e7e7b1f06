"""What `tacho top` costs at 999 Hz, and whether its memory stays flat."""

import os
import subprocess
import time
from pathlib import Path

from harness import Setting, resident_megabytes, row

# Until as many samples decay as come.
SETTLING_SECONDS = 60
MEASURED_SECONDS = 30


def cpu_with_ended_threads(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def watch(setting: Setting, name: str, script: str) -> None:
    """In the browser, on a terminal that `script` provides and nobody looks at."""
    with subprocess.Popen(
            ["script", "-qc", 'stty rows 50 cols 120; exec "$TACHO" top -F 999 -- sh -c "$LOAD"',
             "/dev/null"],
            env={**os.environ, "TERM": "xterm", "SHELL": "/bin/sh", "TACHO": str(setting.tacho),
                 "LOAD": script},
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as terminal:
        time.sleep(SETTLING_SECONDS)
        pid = int(Path(f"/proc/{terminal.pid}/task/{terminal.pid}/children").read_text())
        early, before = resident_megabytes(pid), cpu_with_ended_threads(pid)
        time.sleep(MEASURED_SECONDS)
        late = resident_megabytes(pid)
        cpu = 100 * (cpu_with_ended_threads(pid) - before) / MEASURED_SECONDS
        terminal.communicate(b"q")
    row(f"top on {name}, CPU", f"{cpu:.2f}%", "", "", "under 2%", cpu < 2)
    row(f"  memory, {SETTLING_SECONDS + MEASURED_SECONDS} s beside {SETTLING_SECONDS} s",
        f"{late:.1f} MB", f"{early:.1f} MB", f"{late / early:.2f}x", "within 5%",
        late <= 1.05 * early)


def top(setting: Setting) -> None:
    split = setting.build / "workloads/split"
    watch(setting, "a busy process", f"exec {split} 1000000")
    watch(setting, "short processes",
          f"while :; do {split} 5; ls /usr/bin | sort >/dev/null; done")


FIGURES = [top]
