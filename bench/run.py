"""Measures tacho beside its peers in one run, and prints each figure with its goal."""

import argparse
import tempfile
from pathlib import Path

import agent
import counting
import flame
import library
import page
import reading
import recording
import streaming
import top
from harness import Setting, row

FIGURES = {figure.__name__: figure
           for module in (recording, reading, flame, page, top, streaming, agent, library,
                          counting)
           for figure in module.FIGURES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--only", action="append", choices=FIGURES, help="may be repeated")
    parser.add_argument("--runs", type=int, default=5, help="of each timed command")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tacho-bench-") as scratch:
        setting = Setting(arguments.build.resolve(), Path(scratch), arguments.runs)
        row("", "tacho", "peer", "ratio", "goal", None)
        for name in arguments.only or FIGURES:
            FIGURES[name](setting)


if __name__ == "__main__":
    main()
