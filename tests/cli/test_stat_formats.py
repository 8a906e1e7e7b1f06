"""CSV and JSON of `tacho stat`, beside those of the installed perf."""
import re

import pytest

from counts import parse_lines, running
from toolchain import run_tool

EVENTS = "-e", "task-clock:u,faults:u,software/config=99/u"
MODES = pytest.mark.parametrize("flags", [(), ("-r", "2"), ("-I", "20000", "--summary"),
                                          ("--per-thread", "-p")], ids=str)


def both(tacho, *flags):
    """The lines of tacho and of perf."""
    laps = tacho.directory / "laps"
    # A target that got no turn would have no rows.
    await_a_lap = f": >{laps}; until [ $(wc -l <{laps}) -ge 2 ]; do sleep 0.02; done"
    with running(tacho, "sh", "-c", f"while :; do echo $(echo a) >>{laps}; done") as target:
        arguments = [*EVENTS, *flags, *[target.pid] * (flags[-1] == "-p"), "-i", "sh", "-c",
                     await_a_lap]
        run_tool("perf", "stat", "-o", tacho.directory / "perf", *arguments)
        tacho.run("stat", "-o", "tacho", *arguments)
    return [[line for line in (tacho.directory / name).read_text().splitlines()
             if line and line[0] != "#"] for name in ("tacho", "perf")]


def shape(text):
    """Without what differs from run to run."""
    text = re.sub(r"\d+\.(\d+)", lambda number: "N." + "D" * len(number[1]), text)
    return re.sub(r"[KMG]/sec", "/sec", re.sub(r"(?<!=)\b\d+\b", "N", text))


@MODES
def test_csv_has_perfs_columns(tacho, flags):
    ours, perfs = both(tacho, "-x;", *flags)
    assert len(ours) >= 3 and list(map(shape, ours)) == list(map(shape, perfs))


@MODES
def test_json_has_perfs_keys_and_types(tacho, flags):
    def outline(lines):
        return [[(key, type(field), field if key in ("event", "unit") else None)
                 for key, field in line.items()] for line in parse_lines("\n".join(lines))]
    ours, perfs = both(tacho, "-j", *flags)
    assert len(ours) >= 3 and outline(ours) == outline(perfs)


def test_a_decimal_comma_locale_changes_nothing(tacho):
    run_tool("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tacho.directory / "de_DE")
    german = {"LOCPATH": str(tacho.directory), "LC_ALL": "de_DE"}
    result = tacho.run("stat", "-x;", *EVENTS, "--metric", "half=0.5", "locale", "decimal_point",
                       environment=german)
    assert result.stdout == ",\n" and "," not in result.stderr and "0.500;half" in result.stderr
