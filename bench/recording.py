"""The figures of `tacho record` and `tacho report`, beside perf."""

import functools
import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import (SOURCE, Command, Setting, interleaved, is_root, peak_megabytes, ratio_row,
                     row, run, skipped, wall_seconds)

COMPILE: Command = ["g++", "-O2", "-c", SOURCE / "workloads/compile.cc", "-o", "/dev/null"]
OPENSSL: Command = ["openssl", "speed", "-seconds", "2", "rsa2048"]
RATE = ["-e", "cpu-clock", "-F", "4000"]
# A stack is whole if it reaches the code that starts a program or a thread.
OUTERMOST = re.compile(r" (__libc_start_main|_start|_dl_start_user|_*clone3?)\b")
MARKS = "[truncated]", "[unsampled]"
KERNEL_FRAME = re.compile(r"\s*ffff[0-9a-f]{12} ")
NAMELESS_FRAME = re.compile(r"\s*(\w+) \[unknown\] \((/.*)\)")
START_SIZE = 34


@dataclass(frozen=True)
class Pair:
    """Recordings of the same command by both."""

    ours: Path
    perfs: Path


def tacho_record(setting: Setting, output: Path, *flags: str) -> Command:
    output.unlink(missing_ok=True)
    return [setting.tacho, "record", *RATE, *flags, "-o", output, "--"]


def perf_record(output: Path, *flags: str) -> Command:
    output.unlink(missing_ok=True)
    return ["perf", "record", *RATE, "--call-graph", "dwarf", *flags, "-o", output, "--"]


def record_both(setting: Setting, name: str, command: Command, *flags: str) -> Pair:
    pair = Pair(setting.scratch / f"{name}.tacho", setting.scratch / f"{name}.perf")
    if not pair.ours.exists():
        run([*tacho_record(setting, pair.ours, *flags), *command])
        run([*perf_record(pair.perfs, *flags), *command])
    return pair


@functools.cache
def entry_offset(program: str) -> int:
    text = run(["readelf", "--program-headers", "--wide", program]).stdout
    entry = int(re.findall(r"Entry point (\w+)", text)[0], 16)
    segments = [(int(address, 16), int(offset, 16))
                for offset, address in re.findall(r"LOAD +(\w+) (\w+)", text)]
    address, offset = max(segment for segment in segments if segment[0] <= entry)
    return entry - address + offset


def is_outermost(frame: str) -> bool:
    """A stripped program's _start has no name, and is known by its place."""
    nameless = NAMELESS_FRAME.match(frame)
    if nameless and Path(nameless[2]).is_file():
        return 0 <= int(nameless[1], 16) - entry_offset(nameless[2]) < START_SIZE
    return bool(OUTERMOST.search(frame))


def judge_stacks(recording: Path) -> tuple[float, int]:
    """By `perf script` for both: the whole share, and how many others bear no mark."""
    text = run(["perf", "script", "-i", recording, "--no-inline", "--max-stack", "2048",
                "-F", "tid,ip,sym,dso"]).stdout
    with_user_frame = whole = unmarked = 0
    for sample in text.split("\n\n"):
        frames = [line for line in sample.splitlines()
                  if line.startswith("\t") and not KERNEL_FRAME.match(line)]
        is_marked = bool(frames) and any(mark in frames[-1] for mark in MARKS)
        is_whole = not is_marked and any(map(is_outermost, frames[-2:]))
        with_user_frame += bool(frames)
        whole += is_whole
        unmarked += bool(frames) and not is_whole and not is_marked
    return 100 * whole / with_user_frame, unmarked


def whole_stacks(setting: Setting) -> None:
    for name, command in ("compile", COMPILE), ("openssl", OPENSSL):
        pair = record_both(setting, name, command)
        (ours, unmarked), (perfs, _) = judge_stacks(pair.ours), judge_stacks(pair.perfs)
        row(f"whole stacks, {name}", f"{ours:.2f}%", f"{perfs:.2f}%", "", "99.5%", ours >= 99.5)
        row("  cut but not marked", str(unmarked), "", "", "0", not unmarked)


def file_size(setting: Setting) -> None:
    for figure, pair, goal in (
            ("file size", record_both(setting, "compile", COMPILE), 25),
            ("file size with -z", record_both(setting, "compile-z", COMPILE, "-z"), 10)):
        ratio_row(figure, pair.ours.stat().st_size / 1e6, pair.perfs.stat().st_size / 1e6, "MB",
                  goal)


def report(setting: Setting) -> None:
    pair = record_both(setting, "compile", COMPILE)
    # perf lists every function, so tacho is asked to as well.
    flags = ["report", "--stdio", "-g", "none", "--no-inline", "--percent-limit", "0", "-i"]
    ours: Command = [setting.tacho, *flags, pair.ours]
    perfs: Command = ["perf", *flags, pair.perfs]
    times = interleaved(setting.runs, lambda: wall_seconds(ours), lambda: wall_seconds(perfs))
    ratio_row("report", 1000 * times[0], 1000 * times[1], "ms", 30)
    our_memory, perfs_memory = peak_megabytes(ours), peak_megabytes(perfs)
    row("report, peak memory", f"{our_memory:.1f} MB", f"{perfs_memory:.1f} MB",
        f"{perfs_memory / our_memory:.1f}x", "under 40 MB", our_memory < 40)


def start_up(setting: Setting) -> None:
    output = setting.scratch / "true.data"

    def first_run() -> float:
        with tempfile.TemporaryDirectory(dir=setting.scratch) as cache:
            return wall_seconds(["env", f"XDG_CACHE_HOME={cache}", *tacho_record(setting, output),
                                 "true"])

    ours, first, perfs = interleaved(
        setting.runs, lambda: wall_seconds([*tacho_record(setting, output), "true"]), first_run,
        lambda: wall_seconds([*perf_record(output), "true"]))
    ratio_row("record -- true", 1000 * ours, 1000 * perfs, "ms", 10)
    ratio_row("  with an empty cache", 1000 * first, 1000 * perfs, "ms", 10)


def unwinding(setting: Setting) -> None:
    pair = record_both(setting, "compile", COMPILE)
    times = run([setting.build / "bench/bench-unwind", pair.perfs]).stdout
    cold, warm, from_memory = map(float, times.split())
    row("unwinding a frame, warm cache", f"{warm:.1f} ns", "", "", "25 ns", warm <= 25)
    row("  with no rule cached", f"{cold:.1f} ns", "", "", "", None)
    row("  with stacks from main memory", f"{from_memory:.1f} ns", "", "", "", None)


def slowdown(setting: Setting) -> None:
    output, report_file = setting.scratch / "slowdown.data", setting.scratch / "elapsed"

    def elapsed(recorder: Command) -> float:
        run([*recorder, "/usr/bin/time", "-f", "%e", "-o", report_file, *COMPILE])
        return float(report_file.read_text())

    alone, ours, perfs = interleaved(
        2 * setting.runs + 1, lambda: elapsed([]),
        lambda: elapsed(tacho_record(setting, output)), lambda: elapsed(perf_record(output)))
    row(f"slowdown of a {alone:.2f} s compile", f"{100 * (ours / alone - 1):.1f}%",
        f"{100 * (perfs / alone - 1):.1f}%", f"{perfs / ours:.3f}x", "no more", ours <= perfs)


def lost_percent(setting: Setting, recording: Path) -> float:
    info = json.loads(run([setting.tacho, "info", "--json", "-i", recording]).stdout)
    return float(100 * info["lost"] / (info["lost"] + info["samples"]))


def loss_as_root(setting: Setting) -> None:
    if not is_root():
        skipped("lost as root", "not run as root")
        return
    pair = record_both(setting, "compile", COMPILE)
    ours, perfs = lost_percent(setting, pair.ours), lost_percent(setting, pair.perfs)
    row("lost as root", f"{ours:.3f}%", f"{perfs:.3f}%", "", "none", not ours)


def loss_with_little_memory(setting: Setting) -> None:
    home = setting.scratch / "nobody"
    home.mkdir()
    home.chmod(0o777)
    setting.scratch.chmod(0o755)
    for program in setting.tacho, setting.build / "workloads/split":
        shutil.copy(program, home)
    user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if is_root() else []
    limited: Command = ["prlimit", "--memlock=65536", *user, "env", "-C", home, f"HOME={home}"]
    busy = ["--", "sh", "-c", "for i in 1 2 3 4 5 6 7 8; do ./split 2000 & done; wait"]
    run([*limited, "./tacho", "record", "-o", "ours", *busy])
    perf = subprocess.run([*limited, "perf", "record", "-F", "999", "--call-graph", "dwarf",
                           "-o", "perfs", *busy], capture_output=True, check=False)
    ours = lost_percent(setting, home / "ours")
    row("lost, ulimit -l 64, 8 processes", f"{ours:.3f}%",
        "fails" if perf.returncode else f"{lost_percent(setting, home / 'perfs'):.3f}%", "",
        "under 0.1%", ours < 0.1)


FIGURES = [whole_stacks, file_size, report, start_up, unwinding, slowdown, loss_as_root,
           loss_with_little_memory]
