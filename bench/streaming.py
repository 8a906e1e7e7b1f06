"""The figures of `tacho record` under a storm of events and over a long run, beside perf."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Command, Setting, is_root, peak_megabytes, row, run, skipped

EVERY_CALL = ["-e", "syscalls:sys_enter_getppid", "-c", "1"]
# perf would mount tracefs for the whole machine.
APART: Command = ["unshare", "--mount"]


@dataclass(frozen=True)
class Outcome:
    kept: float
    cpu_seconds: float


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def record_storm(setting: Setting, recorder: Command, calls: int) -> Outcome:
    """The CPU time is that of the whole run, less the workload's own."""
    output, report = setting.scratch / "storm.data", setting.scratch / "storm.time"
    before = cpu_of_children()
    run([*APART, *recorder, *EVERY_CALL, "-o", output, "--", "/usr/bin/time", "-f", "%U %S",
         "-o", report, setting.build / "workloads/storm", "2", str(calls)])
    seconds = cpu_of_children() - before - sum(map(float, report.read_text().split()))
    kept = json.loads(run([setting.tacho, "info", "--json", "-i", output]).stdout)["samples"]
    remove(output)
    return Outcome(kept, seconds)


def compare_storms(setting: Setting, calls: int, *flags: str) -> list[list[Outcome]]:
    """The runs of tacho, perf and perf --threads, taking turns."""
    recorders: list[Command] = [[setting.tacho, "record", *flags], ["perf", "record", *flags],
                                ["perf", "record", "--threads", *flags]]
    turns = [[record_storm(setting, recorder, calls) for recorder in recorders]
             for _ in range(setting.runs)]
    return [list(runs) for runs in zip(*turns)]


def kept_text(runs: list[Outcome], generated: int) -> str:
    least, most = (f"{100 * pick(run.kept for run in runs) / generated:.4g}" for pick in (min, max))
    return f"{least}%" if least == most else f"{least}-{most}%"


def storm(setting: Setting) -> None:
    if not is_root():
        skipped("storm", "not run as root")
        return
    storms: list[tuple[str, int, list[str]]] = [
        ("storm", 1_000_000, []), ("with stacks", 100_000, ["--call-graph", "dwarf"])]
    for title, calls, flags in storms:
        ours, *peers = compare_storms(setting, calls, *flags)
        our_cpu = statistics.median(run.cpu_seconds for run in ours)
        for name, runs in zip(("perf", "perf --threads"), peers):
            cpu = statistics.median(run.cpu_seconds for run in runs)
            row(f"{title}, {name}", kept_text(ours, 2 * calls), kept_text(runs, 2 * calls), "",
                "all kept", all(run.kept == 2 * calls for run in ours))
            row("  the recorder's CPU time", f"{our_cpu:.2f} s", f"{cpu:.2f} s",
                f"{cpu / our_cpu:.1f}x", "" if flags else "less", None if flags else our_cpu < cpu)


def cpu_of_process(pid: int) -> float:
    return sum(int(Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[0])
               for tid in os.listdir(f"/proc/{pid}/task")) / 1e9


def idle_percent(setting: Setting, tool: str | Path) -> float:
    seconds = 10
    with subprocess.Popen(["sleep", str(seconds + 3)]) as target, \
            subprocess.Popen([tool, "record", "-q", "-g", "-o", setting.scratch / "idle.data",
                              "-p", str(target.pid)]) as recorder:
        time.sleep(2)
        before = cpu_of_process(recorder.pid)
        time.sleep(seconds)
        return 100 * (cpu_of_process(recorder.pid) - before) / seconds


def idle(setting: Setting) -> None:
    ours, perfs = idle_percent(setting, setting.tacho), idle_percent(setting, "perf")
    row("recording an idle target, CPU", f"{ours:.3f}%", f"{perfs:.3f}%", "", "under 0.1%",
        ours < 0.1)


def long_run(setting: Setting) -> None:
    output = setting.scratch / "long.data"
    churn = f"while :; do {setting.build}/workloads/split 5; ls /usr/bin | sort >/dev/null; done"

    def peak(seconds: int) -> float:
        return peak_megabytes([setting.tacho, "record", "-o", output, "--duration", str(seconds),
                               "--", "sh", "-c", churn])

    short, long = peak(4), peak(40)
    row("peak memory, 40 s beside 4 s", f"{long:.1f} MB", f"{short:.1f} MB", f"{long / short:.2f}x",
        "within 5%", long <= 1.05 * short)


FIGURES = [storm, idle, long_run]
