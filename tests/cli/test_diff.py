"""diff, on exact counts."""
import json
import random
import re

import pytest

from driver import EVERY_FAULT
from outputs import assert_one_message

STACKS = ("--call-graph", "dwarf,2048")
BEFORE = ("edited.c", "-DPARSE=1000", "-DEXTRA=dropped")
AFTER = ("edited.c", "-DPARSE=400", "-DEXTRA=added")


def record(tacho, program, name="program", flags=EVERY_FAULT):
    tacho.copy_in(program, "next").replace(tacho.directory / name)
    tacho.record(f"./{name}", flags=(*STACKS, *flags))


def compare(tacho, *arguments, **options):
    """The event, its rows by function, and the notices."""
    result = tacho.run("diff", "--json", *arguments, **options)
    [event] = json.loads(result.stdout)["events"]
    return event, {row["symbol"]: row for row in event["rows"]}, result.stderr


def brief(measure):
    return measure["old"]["weight"], measure["new"]["weight"], measure["verdict"]


def write(tacho, old, new):
    (tacho.directory / "perf.data.old").write_text(old)
    (tacho.directory / "perf.data").write_text(new)


def script(*samples, event="cpu-clock", period=1000):
    """Each is a count and frames, innermost first, as "function (file)"."""
    return "".join(count * (f"app 7 1.000000: {period} {event}: \n"
                            + "".join(f"\t 1000 {frame}\n" for frame in frames) + "\n")
                   for count, *frames in samples)


def test_json_tells_what_is_missing(tacho):
    write(tacho, "main;f 8\n", "main;f 5\n[truncated];f 3\n")
    whole = json.loads(tacho.output("diff", "--json"))
    assert whole["lost"] == whole["throttles"] == {"old": 0, "new": 0}
    assert whole["events"][0]["truncated"] == {"old": 0, "new": 3}


def test_record_edit_rebuild_record(tacho, programs):
    record(tacho, programs.build(*BEFORE))
    record(tacho, programs.build(*AFTER))
    event, rows, notices = compare(tacho)
    assert notices == "" and event["all"]["verdict"] == "lower"
    expected = {"parse": (1000, 400, "lower"), "steady": (300, 300, "noise"),
                "dropped": (200, 0, "lower"), "added": (0, 200, "higher")}
    assert {name: brief(rows[name]["self"]) for name in expected} == expected
    assert rows["parse"]["total"]["percent"] == -60
    text = tacho.output("diff")
    assert text == tacho.output("diff", "perf.data.old", "perf.data")
    for line in (r"1,000 +400 +-600 +-60.0% .* parse", r"200 +0 +-200 +gone .* dropped",
                 r"0 +200 +\+200 +new .* added", r"300 +300 +0 +~\+0.0% .* steady"):
        assert re.search(line, text), text
    assert max(map(len, text.splitlines())) <= 80


def test_inline_frames_on_both_sides(tacho, programs):
    record(tacho, programs.build(*BEFORE, "-g"), "before")
    record(tacho, programs.build(*AFTER, "-g"), "after")
    _, rows, notices = compare(tacho)
    assert notices == "" and rows["fill"]["inlined"] and not rows["parse"]["inlined"]
    assert brief(rows["fill"]["self"]) == brief(rows["parse"]["total"]) == (1000, 400, "lower")


def test_inline_frames_on_one_side_under_another_name_and_period(tacho, programs):
    record(tacho, programs.build(*BEFORE, "-g"), "before")
    record(tacho, programs.build(*AFTER), "after", flags=("-e", "page-faults", "-c", "2"))
    _, rows, notices = compare(tacho, "--dsos", "before")
    assert "only one side has inline frames for after" in notices and "fill" not in rows
    assert rows["parse"]["self"]["old"]["weight"] == 1000
    # Each CPU that the program moves to counts its own period.
    assert rows["parse"]["self"]["new"]["weight"] == pytest.approx(400, abs=20)
    assert rows["steady"]["self"]["verdict"] == "noise"
    assert {row["dso"] for row in rows.values()} == {"after"}


def test_addresses_match_only_within_a_build(tacho, programs):
    record(tacho, programs.build(*BEFORE, "-s"))
    record(tacho, programs.build(*BEFORE, "-s"))
    name, row = max(compare(tacho)[1].items(), key=lambda item: item[1]["self"]["old"]["weight"])
    assert name.startswith("[program+0x") and brief(row["self"]) == (1000, 1000, "noise")
    record(tacho, programs.build(*AFTER, "-s"))
    assert list(compare(tacho, "-d", "program")[1]) == ["[program]"]
    record(tacho, programs.build(*AFTER))
    _, rows, notices = compare(tacho, "-d", "program")
    assert list(rows) == ["[program]"] and "only one side has symbols for program" in notices


def test_one_build_with_and_without_symbols(tacho, programs):
    same = (*BEFORE, "-Wl,--build-id=0x0123456789abcdef")
    record(tacho, programs.build(*same))
    record(tacho, programs.build(*same, "-s"))
    assert list(compare(tacho, "-d", "program")[1]) == ["[program]"]


def test_a_stripped_side_that_exports_some_names(tacho, programs):
    record(tacho, programs.build(*BEFORE), "before")
    record(tacho, programs.build(*AFTER, "-s", "-Wl,--export-dynamic-symbol=main"), "before.s")
    _, rows, notices = compare(tacho, "-d", "before.s")
    assert list(rows) == ["[before.s]"] and "only one side has symbols" in notices


def test_names_that_change_with_the_build(tacho):
    write(tacho, "main;f.isra.0 5\nmain;f.isra.0;f.cold 2\nx::y::h0123456789abcdef 3\n"
                 "main.run.func1.2 4\nObject.clone 6\n[a.so+0x10] 1\n",
          "main;f.constprop.1.lto_priv.0 9\nx::y::hfedcba9876543210.llvm.12 8\n[a.so+0x20] 2\n")
    assert {name: brief(row["total"])[:2] for name, row in compare(tacho)[1].items()} == {
        "main": (7, 9), "f": (7, 9), "x::y": (3, 8), "main.run.func1.2": (4, 0),
        "Object.clone": (6, 0), "[a.so]": (1, 2)}
    assert [brief(row["total"]) for row in compare(tacho, "-S", "f")[1].values()] == [
        (7, 9, "noise")]
    assert set(compare(tacho, "--percent-limit", "40")[1]) == {"main", "f", "x::y"}


def test_a_library_does_not_hide_that_the_program_lacks_inline_frames(tacho):
    library = (9, "copy (inlined)", "qsort (/libc.so)")
    write(tacho, script(library, (20, "helper (inlined)", "work (/app)")),
          script(library, (20, "work (/app)")))
    _, rows, notices = compare(tacho)
    assert set(rows) == {"copy", "qsort", "work"} and "for app, so" in notices
    assert brief(rows["work"]["self"]) == (20000, 20000, "noise")


@pytest.mark.parametrize("old, new, verdict", [
    # Two-sided binomial tails: 0.0625, 0.031, 0.057 and 0.041.
    (5, 0, "noise"), (6, 0, "lower"), (40, 60, "noise"), (1000, 1095, "higher"),
    (10 ** 12, 10 ** 12 + 10 ** 6, "noise"), (10 ** 12, 10 ** 12 + 10 ** 7, "higher")])
def test_one_question(tacho, old, new, verdict):
    write(tacho, f"f {old}\n", f"f {new}\n" if new else "g 1\n")
    assert compare(tacho, "-S", "f")[1]["f"]["self"]["verdict"] == verdict


def test_noise_follows_the_period(tacho):
    rest = "rest (/app)"
    write(tacho, script((100, "f (/app)"), (100, rest), period=10), script((2, rest), period=1000))
    assert brief(compare(tacho, "-S", "f")[1]["f"]["self"]) == (1000, 0, "noise")


def test_many_functions_give_no_false_findings(tacho):
    chance = random.Random(1)

    def draw():
        return "".join(f"f{number} 1\n" for number in chance.choices(range(400), k=20000))

    write(tacho, draw() + "real 100\n", draw() + "real 200\n")
    assert [name for name, row in compare(tacho)[1].items()
            if row["self"]["verdict"] != "noise"] == ["real"]


@pytest.mark.parametrize("percentage, whole", [("absolute", 50), ("relative", 0)])
def test_the_function_in_focus_is_gone(tacho, percentage, whole):
    write(tacho, "main;slow 40\nmain;rest 50\n", "main;rest 50\n")
    flags = ("--focus", "slow", "--percentage", percentage)
    event, rows, notices = compare(tacho, *flags)
    assert brief(event["all"]) == brief(rows["slow"]["self"]) == (40, 0, "lower")
    assert event["whole_weight"]["new"] == whole and "no stack in perf.data matches" in notices
    assert re.search(r"-40 +gone .* 0.0% +slow", tacho.run("diff", *flags).stdout)


def test_a_pattern_that_can_match_on_one_side_only(tacho):
    write(tacho, script((20, "helper (inlined)", "work (/app)"), (5, "copy (inlined)", "f (/app)")),
          script((20, "work (/app)"), (5, "f (/app)")))
    assert "add --no-inline" in compare(tacho, "--ignore", "helper")[2]
    event, _, notices = compare(tacho, "--ignore", "helper", "--no-inline")
    assert notices == "" and event["all"]["change"] == 0


def test_one_side_from_a_pipe(tacho):
    write(tacho, "f 10\n", "")
    assert brief(compare(tacho, "-", typed=b"f 90\n")[1]["f"]["self"]) == (10, 90, "higher")


@pytest.mark.parametrize("event, flags, status, cause", [
    ("page-faults", "", 1, "cannot compare cpu-clock in perf.data.old with page-faults"),
    ("cpu-clock:u", "", 1, "only one side counts both the kernel"),
    ("cpu-clock", "-C other", 1, "no samples that match"),
    ("cpu-clock", "--focus other", 1, "no stack of either side"),
    ("cpu-clock", "-S other", 1, "no function of either side"),
    ("cpu-clock", "a b c", 2, "two profiles"), ("cpu-clock", "- -", 2, "both sides"),
    ("cpu-clock", "-c ratio", 2, "perf's option -c")])
def test_refusals(tacho, event, flags, status, cause):
    write(tacho, script((1, "f (/app)")), script((1, "f (/app)"), event=event))
    assert_one_message(tacho.run("diff", *flags.split(), status=status), cause)


def test_the_way_to_main_leaves_room_for_the_change(tacho):
    trunk = ";".join([*(f"runtime{i}" for i in range(25)), "app::main"])
    write(tacho, f"{trunk};rest 100\n{trunk};pop;memmove 900\n", f"{trunk};rest 50\n")
    text = tacho.output("diff")
    assert "  pop\n" in text and "  app::main\n" in text and "runtime" not in text
    assert "  runtime0\n" in tacho.output("diff", "--percent-limit", 0)
