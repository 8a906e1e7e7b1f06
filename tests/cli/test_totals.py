"""Every export of a random profile keeps its total. TACHO_SEEDS says how many seeds to try."""
import base64
import json
import os
import random
import re
import zlib
from collections import Counter

import pytest

from napping import IN_NAP, MS, SCHEDULER, made_up
from viewers import READERS, export

NAMES = ["main", "a b", "ns::f<int, 3>", "é→", '"\\', "<b>&", "[unknown]", "[libx.so+0x10]",
         "sys_[k]", "lambda_[j]", "small_[i]", "x" * 300]


def some(dice, names, most):
    return dice.choices(names, k=dice.randrange(most + 1))


def recording(tacho, dice):
    """These give the totals by each weight."""
    events = dice.choice([["page-faults", "cpu-clock"], ["cpu-clock", "page-faults"],
                          ["cpu-clock", "blocked", "runnable"]])
    samples = {event: [(dice.randrange(1, 10 ** dice.randrange(1, 5)),
                        some(dice, list(IN_NAP), 6) + some(dice, SCHEDULER, 2))
                       for _ in range(dice.randrange(1, 200))] for event in events}
    made_up(tacho, samples)
    shown = [period for event in (events if "blocked" in events else events[:1])
             for period, _ in samples[event]]
    return {"samples": len(shown), "period": sum(shown) * MS}


def folded_text(tacho, dice):
    counts = [dice.randrange(1, 2 ** dice.randrange(1, 40)) for _ in range(dice.randrange(1, 200))]
    (tacho.directory / "perf.data").write_text("".join(
        ";".join([dice.choice(["main", "[truncated]"]), *some(dice, NAMES, 8)]) + f"\t{count}\n"
        for count in counts))
    return {"samples": sum(counts), "period": sum(counts)}


def script_text(tacho, dice):
    periods = [dice.randrange(1, 2 ** dice.randrange(1, 40)) for _ in range(dice.randrange(1, 200))]
    (tacho.directory / "perf.data").write_text("".join(
        f"{dice.choice(['app', 'pool worker'])} {dice.randrange(1, 5)} {1 + time / 7:.6f}: {period}"
        " cycles:\n" + "".join(f"\t{dice.randrange(1, 9):16x} {name} (/lib{dice.randrange(2)})\n"
                               for name in some(dice, NAMES[:7], 8)) + "\n"
        for time, period in enumerate(periods)))
    return {"samples": len(periods), "period": sum(periods)}


def page_totals(path):
    """Of the first event's timeline, from which the page adds up its boxes."""
    [packed] = re.findall(r'type="text/plain">([^<]*)<', path.read_text())
    description, _, columns = zlib.decompress(base64.b64decode(packed)).partition(b"\0")
    numbers = (sum((byte & 127) << 7 * place for place, byte in enumerate(match[0]))
               for match in re.finditer(rb"[\x80-\xff]*[\0-\x7f]", columns))

    def table(width):
        length = next(numbers)
        return [[next(numbers) for _ in range(length)] for _ in range(width)]

    table(2)
    _, _, samples, weights, shifts = table(5)
    totals = {"samples": sum(samples), "period": sum(map(int.__lshift__, weights, shifts))}
    stated = json.loads(description)["events"][0]["totals"]
    assert totals == {"samples": stated["samples"], "period": stated["weight"]}
    return totals


def folded_stacks(path):
    return Counter({number: int(line.rpartition(b" ")[2])
                    for number, line in enumerate(path.read_bytes().splitlines())})


@pytest.mark.parametrize("seed", range(int(os.environ.get("TACHO_SEEDS", 2))), ids="seed={}".format)
@pytest.mark.parametrize("invent", [recording, folded_text, script_text])
def test_every_export_keeps_the_total(tacho, invent, seed):
    dice = random.Random(seed)
    totals = invent(tacho, dice)
    weight = ["samples", "period"][seed % 2]
    flags = ["--weight", weight, dice.choice(["--inline", "--no-inline"])]
    for form, read in {"folded": folded_stacks, **READERS}.items():
        assert read(export(tacho, form, *flags)).total() == totals[weight], form
    tacho.run("flame", "-o", "page.html", flags[-1])
    assert page_totals(tacho.directory / "page.html") == totals
