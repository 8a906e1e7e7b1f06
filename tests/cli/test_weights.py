"""Every view and format has the shares of the report, which are by period."""
import re
from collections import Counter
from pathlib import Path

import pytest

from viewers import READERS, export

TEXTS = Path(__file__).parent / "texts"


def by_leaf(tacho, form, *flags):
    weights = Counter()
    if form == "folded":
        for line in tacho.run("export", *flags).stdout.splitlines():
            weights[re.split("[; ]", line)[-2]] += int(line.split()[-1])
    else:
        for stack, weight in READERS[form](export(tacho, form, *flags)).items():
            weights[stack[-1]] += weight
    return weights


def clock_samples(tacho, name, period, count):
    (tacho.directory / name).write_text(
        f"app 1 1.000000: {period} cpu-clock:\n\t1000 {name} (/app)\n\n" * count)


each_format = pytest.mark.parametrize("form", ["folded", *READERS])


@each_format
def test_uneven_periods(tacho, form):
    tacho.copy_in(TEXTS / "uneven-periods.perf.txt", "perf.data")
    assert by_leaf(tacho, form) == {"start_up": 10, "fill": 990}
    assert by_leaf(tacho, form, "--weight", "samples") == {"start_up": 6, "fill": 2}


def test_uneven_periods_in_call_trees(tacho):
    tacho.copy_in(TEXTS / "uneven-periods.perf.txt", "perf.data")
    assert "99.00%  main;fill\n" in tacho.output("report", "-g", "folded")
    assert re.search(r"99.00% +\|- fill\n", tacho.output("report", "-g"))


@each_format
def test_inputs_of_different_rates(tacho, form):
    clock_samples(tacho, "slow", 4_000_000, 3)
    clock_samples(tacho, "fast", 1_000_000, 4)
    assert by_leaf(tacho, form, "-i", "slow", "fast") == {"slow": 12_000_000, "fast": 4_000_000}
    assert by_leaf(tacho, form, "-i", "slow") == {"slow": 12_000_000 if form == "pprof" else 3}
