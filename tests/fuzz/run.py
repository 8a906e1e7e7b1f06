"""Runs the fuzz targets, and prints a line for each."""
import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import SEEDS, write_seeds

# zstd's window may take 128 MiB.
LIMITS = ["-malloc_limit_mb=160", "-rss_limit_mb=2048", "-timeout=60", "-max_len=16384"]


def fuzz(target, options):
    kept = options.build / "fuzzed" / target
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, open(kept / "log", "w") as log:
        seeds, corpus = Path(scratch, "seeds"), Path(scratch, "corpus")
        seeds.mkdir()
        corpus.mkdir()
        for path in write_seeds(target, seeds):
            if path.parent != seeds:
                shutil.copy(path, seeds)
        extent = ([f"-runs={options.runs}", "-seed=1", corpus] if options.runs else
                  [f"-max_total_time={options.seconds}", kept / "corpus"])
        process = subprocess.Popen(
            [options.build / "fuzzer", f"--{target}", *LIMITS, f"-artifact_prefix={kept}/",
             "-reload=0", *extent, seeds],
            stdout=log, stderr=log, env={**os.environ, "TMPDIR": scratch})
        _, status, usage = os.wait4(process.pid, 0)
    output = (kept / "log").read_text(errors="replace")
    if status:
        print(f"{target} FAILED:", *output.splitlines()[-60:], sep="\n", flush=True)
        return False
    runs, edges = re.search(r"#(\d+)\s+DONE +cov: (\d+)", output).groups()
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{target:10}{runs:>10} runs{edges:>7} edges{seconds:7.1f} s of CPU", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=300,
                        help="for each target, going on from earlier runs")
    parser.add_argument("--runs", type=int, help="instead, from the seeds and with fixed dice")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_intermixed_args()
    if unknown := set(options.targets) - set(SEEDS):
        parser.error(f"there is no target {unknown.pop()}")
    with ThreadPoolExecutor(options.jobs) as pool:
        return not all(list(pool.map(lambda target: fuzz(target, options),
                                     options.targets or SEEDS)))


if __name__ == "__main__":
    sys.exit(main())
