"""Records a churning workload with rotation, and fails unless memory and descriptors stay flat."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import churn
from harness import resident_megabytes, row, run

ROTATION_SECONDS = 5
KEPT_FILES = 6
# From the lowest reading of the second quarter to that of the last. In the first, caches fill.
ALLOWED_GROWTH = {"resident MB": 1.5, "descriptors": 4, "threads": 0, "mappings": 8}


def usage(pid: int) -> dict[str, float]:
    return {"resident MB": resident_megabytes(pid),
            "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
            "threads": len(os.listdir(f"/proc/{pid}/task")),
            "mappings": Path(f"/proc/{pid}/maps").read_bytes().count(b"\n")}


def follow(recorder: subprocess.Popen[bytes], seconds: int) -> list[dict[str, float]]:
    readings = []
    for second in range(1, seconds + 1):
        time.sleep(1)
        if recorder.poll() is not None:
            sys.exit(f"tacho ended after {second} s, with status {recorder.returncode}")
        readings.append(usage(recorder.pid))
        if second % 60 == 0:
            figures = ", ".join(f"{value:.4g} {name}" for name, value in readings[-1].items())
            print(f"{second:4} s: {figures}", flush=True)
    return readings


def is_flat(name: str, readings: list[dict[str, float]]) -> bool:
    values, quarter = [reading[name] for reading in readings], len(readings) // 4
    early, late = min(values[quarter:2 * quarter]), min(values[-quarter:])
    flat = late <= early + ALLOWED_GROWTH[name]
    row(name, f"{late:.4g}", f"{early:.4g}", "", f"at most +{ALLOWED_GROWTH[name]:g}", flat)
    return flat


def opens(tacho: Path, piece: Path) -> bool:
    """Without damage, with all of its samples, and with names from binaries that are gone."""
    info = run([tacho, "info", "--json", "-i", piece])
    stored = json.loads(info.stdout)
    stacks = run([tacho, "export", "--format", "folded", "--weight", "samples", "-i", piece]).stdout
    count = sum(int(line.rpartition(" ")[2]) for line in stacks.splitlines())
    whole = not info.stderr and count == stored["samples"]
    print(f"{piece.name}: {count:,} of {stored['samples']:,} samples, {stored['lost']:,} lost")
    # The last piece may have lasted only a moment.
    return whole and (count < 100 or ";main;" in stacks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     epilog="Other options go to `tacho record`.",
                                     allow_abbrev=False)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--cores", default="0.33", help="what the workload may use")
    arguments, flags = parser.parse_known_args()
    if arguments.seconds < 4 * churn.CYCLE_SECONDS:
        parser.error(f"it takes at least {4 * churn.CYCLE_SECONDS} seconds")
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory(prefix="tacho-soak-") as scratch:
        output = Path(scratch, "output")
        output.mkdir()
        os.environ.update(XDG_CACHE_HOME=f"{scratch}/cache", TACHO_CACHE_MIB="16")
        with subprocess.Popen(
                [build / "tacho", "record", "-q", "-o", output / "perf.data", *flags,
                 f"--switch-output={ROTATION_SECONDS}s", f"--switch-max-files={KEPT_FILES}", "--",
                 sys.executable, Path(churn.__file__).resolve(), build / "workloads/split",
                 arguments.cores],
                stdin=subprocess.PIPE, cwd=scratch) as recorder:
            readings = follow(recorder, arguments.seconds)
        pieces = sorted(output.iterdir())
        opened = sum(opens(build / "tacho", piece) for piece in pieces)
    row("", "last quarter", "second", "", "goal", None)
    verdicts = [is_flat(name, readings) for name in ALLOWED_GROWTH]
    verdicts.append(opened == len(pieces) == KEPT_FILES)
    row("files that open", f"{opened} of {len(pieces)}", "", "", str(KEPT_FILES), verdicts[-1])
    sys.exit(recorder.returncode or not all(verdicts))


if __name__ == "__main__":
    main()
