"""The command `tacho flame`, and its pictures. test_page.py has the page."""
import signal
from xml.etree import ElementTree

import pytest

from driver import EVERY_FAULT, EVERY_FAULT_WITH_STACK, Recording, wait_until
from napping import nap
from outputs import assert_one_message
from page_data import SVG, boxes, description, heading
from pseudo_terminal import PseudoTerminal
from steering import Session, start_puppet

HOSTILE = "</script><img onerror=alert(1) src=x>]]>&amp"


def test_one_command_gives_a_page_and_leaves_nothing_else(anyone, programs):
    program = programs.workload("faults")
    result = anyone.run("flame", *EVERY_FAULT, "--focus", "^touch$", "--comms", "toucher-2",
                        "--", program, 2, 300)
    assert result.stderr.splitlines()[-1] == "tacho: 600 samples drawn in flame.html"
    assert anyone.files() == ["flame.html"]
    page = description(anyone.directory / "flame.html")
    assert page["title"] == str(program)
    totals = page["events"][0]["totals"]
    assert totals["samples"] == 600 < totals["wholeWeight"]
    assert [name for name, *_ in page["threads"]] == ["toucher-2"]


def test_the_recording_can_be_kept_and_drawn_again(tacho, programs):
    tacho.run("flame", *EVERY_FAULT_WITH_STACK, "--save", "perf.data", "-o", "first.html", "--",
              programs.workload("faults"), 2, 100)
    assert Recording(tacho).stacks.through("touch").count == 300
    assert tacho.output("flame", "-q") == ""
    first, again = (description(tacho.directory / name) for name in ("first.html", "flame.html"))
    assert {**first, "notices": []} == again
    [tid] = [tid for name, _, tid, *_ in again["threads"] if name == "toucher-1"]
    for flags in ["--tid", tid], ["-t", tid, "-e", "page-faults"], ["-c", "toucher-1"]:
        assert "100 samples" in tacho.run("flame", "-i", "perf.data", "-S", "touch", *flags).stderr


def test_a_running_process_until_ctrl_c(tacho, programs):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *EVERY_FAULT, "-S", "first", "-p", puppet.pid, command="flame")
    puppet.do(first=200)
    session.process.send_signal(signal.SIGINT)
    assert "200 samples drawn" in session.finish().notices


def test_being_killed_leaves_nothing(anyone, programs):
    """The working directory is also TMPDIR."""
    puppet = start_puppet(anyone, programs)
    session = Session(anyone, *EVERY_FAULT, "-p", puppet.pid, command="flame")
    puppet.do(first=10)
    assert anyone.files() == []
    session.process.kill()
    anyone.finish(session.process, -signal.SIGKILL)
    assert anyone.files() == []


def test_a_failing_command_is_still_drawn(tacho):
    result = tacho.run("flame", *EVERY_FAULT, "--", "sh", "-c", "exit 3")
    assert "ended with status 3" in result.stderr
    assert "the command ended with status 3" in description(
        tacho.directory / "flame.html")["notices"]


def test_a_failure_keeps_the_last_page_and_runs_nothing_in_vain(tacho):
    page = tacho.directory / "flame.html"
    page.write_text("earlier")
    assert "not found" in tacho.run("flame", "--", "absent", status=1).stderr
    for flags, cause in (["-o", "no/such.html"], "cannot write"), (["--diff", "gone"], "gone"):
        assert_one_message(tacho.run("flame", *flags, "--", "touch", "ran", status=1), cause)
    assert tacho.files() == ["flame.html"] and page.read_text() == "earlier"


@pytest.mark.parametrize("line, cause", [
    ("-i a -F 99", "-F is for recording"),
    ("-i a -- true", "both -i and a command"),
    ("--save a", "no recording to keep"),
    ("--save a --diff a -- true", "would replace"),
    ("--open -o - -- true", "needs a file"),
    ("-F 9 -c 9 -- true", "-F and -c"),
])
def test_wrong_usage(tacho, line, cause):
    assert_one_message(tacho.run("flame", *line.split(), status=2), cause)


@pytest.mark.parametrize("flags, is_paged", [(["-o", "-"], True), ([], False),
                                             (["-o", "-", "--no-pager"], False)])
def test_a_page_on_the_terminal_goes_to_the_pager(tacho, flags, is_paged):
    (tacho.directory / "perf.data").write_text("a;b 1\n")
    with PseudoTerminal() as terminal:
        process = tacho.start("flame", *flags, stdout=terminal.end,
                              environment={"PAGER": "cat >paged"})
        wait_until(lambda: "</html>" in terminal.shown() or process.poll() is not None)
        tacho.finish(process)
    assert is_paged == ("paged" in tacho.files())


def test_open_passes_the_name_as_one_word(tacho):
    (tacho.directory / "perf.data").write_text("a;b 1\n")
    viewer = tacho.directory / "viewer"
    viewer.write_text('#!/bin/sh\nprintf %s "$1" >said; mv said opened\n')
    viewer.chmod(0o755)
    tacho.run("flame", "--open", "-o", "-a $(b).html", environment={"BROWSER": str(viewer)})
    wait_until(lambda: "opened" in tacho.files())
    assert (tacho.directory / "opened").read_text() == f"{tacho.directory}/-a $(b).html"
    assert "set BROWSER" in tacho.run("flame", "--open", environment={"BROWSER": "gone"}).stderr


def test_source_text_can_be_left_out(tacho, programs):
    tacho.record(programs.workload("faults"), 1, 50, flags=EVERY_FAULT_WITH_STACK)
    for flags, has_text in ([], True), (["--no-source"], False):
        tacho.run("flame", *flags)
        [source] = [source for source in description(tacho.directory / "flame.html")["sources"]
                    if source["path"].endswith("faults.c")]
        assert has_text == ("memory[i * page_size] = 1;" in "".join(
            source.get("lines", {}).values()))


def summary(path):
    return heading(path)[1]


def test_the_picture_is_to_scale(tacho):
    (tacho.directory / "perf.data").write_text(
        f"main;b;sys_[k] 50\nmain;a 25\nmain;{HOSTILE}\x1b\uffff 20\nmain 5\n")
    tacho.run("flame", "-o", "x.svg", "--title", HOSTILE)
    drawn = boxes(tacho.directory / "x.svg")
    left, bottom, width, _ = drawn["all (100 samples, 100.00%)"]
    expected = {"main (100 samples, 100.00%)": (0, 1, 100),
                f"{HOSTILE}\\x1b? (20 samples, 20.00%)": (0, 2, 20),
                "a (25 samples, 25.00%)": (20, 2, 25),
                "b (50 samples, 50.00%)": (45, 2, 50),
                "sys (50 samples, 50.00%)": (45, 3, 50)}
    assert len(drawn) == 1 + len(expected)
    for tooltip, (start, row, share) in expected.items():
        assert drawn[tooltip][:3] == pytest.approx(
            (left + width * start / 100, bottom - 17 * row, width * share / 100), abs=1)
    assert drawn["sys (50 samples, 50.00%)"][3] != drawn["b (50 samples, 50.00%)"][3]
    root = ElementTree.parse(tacho.directory / "x.svg").getroot()
    assert {element.tag.removeprefix(SVG) for element in root.iter()} == {
        "svg", "g", "title", "rect", "text"}
    assert root.find(f"{SVG}text").text == HOSTILE


def test_a_picture_of_a_tiny_part_is_valid(tacho):
    (tacho.directory / "perf.data").write_text("main;rare 1\nmain;usual 99999\n")
    tacho.run("flame", "--focus", "rare", "-o", "x.svg")
    assert "rare (1 sample, <0.01%)" in boxes(tacho.directory / "x.svg")
    assert "1 sample, filtered to <0.01%" in summary(tacho.directory / "x.svg")


def test_a_picture_does_not_pass_waiting_for_cpu_time(tacho):
    nap(tacho)
    tacho.run("flame", "-o", "x.svg")
    assert summary(tacho.directory / "x.svg").endswith("100.0 ms, of which 76.0 ms waiting")


def test_a_picture_of_a_change(tacho):
    (tacho.directory / "old").write_text("m;up 1000\nm;down 3000\nm;same 1000\nm;gone 9\n")
    (tacho.directory / "perf.data").write_text("m;up 3000\nm;down 1000\nm;same 1020\n")
    tacho.run("flame", "--diff", "old", "-o", "x.svg")
    colours = {tooltip.split()[0]: box[3] for tooltip, box in boxes(
        tacho.directory / "x.svg").items()}
    assert colours["same"] == colours["m"]
    assert len({colours[name] for name in ("up", "down", "same")}) == 3
    assert "up (3,000 samples, 59.76%; was 1,000 samples)" in boxes(tacho.directory / "x.svg")
