"""The browser that `tacho report` opens on a terminal, in tmux."""
import os
import pty
import re
import signal
import struct
import textwrap
from contextlib import suppress

import pytest

from driver import EVERY_FAULT_WITH_STACK, wait_until
from invented import Invented, record
from outputs import parse_table
from terminal import PROMPT, running_terminal
from toolchain import SOURCES


def as_script(*stacks):
    """Text as `perf script` prints it, which unlike folded stacks has threads."""
    return "".join(
        f"{thread} 1.000000: 1 cycles:\n"
        + "".join(f"\t0 {name} (/bin/app)\n" for name in reversed(path.split())) + "\n"
        for thread, path, count in stacks for _ in range(count))


STACKS = as_script(
    ("app 7/7", "main parse read", 30), ("app 7/7", "main parse", 10),
    ("app 7/7", "main walk walk walk read", 15), ("app 7/7", "main walk walk", 5),
    ("app 7/8", "start hash", 32), ("app 7/8", "start read", 8))
HOSTILE = "evil\x1bkx\x07\x1b[2J\x9b31m"
WIDE, COMBINED = "計算" * 30, "cafe\u0301"
NAMES = f"{HOSTILE} 50\n{WIDE} 30\n{COMBINED} 20\n"


@pytest.fixture(scope="module")
def window(module_tacho):
    (module_tacho.directory / "perf.data").write_text(STACKS)
    (module_tacho.directory / "names").write_text(NAMES)
    with running_terminal(module_tacho) as terminal:
        yield terminal


@pytest.fixture
def terminal(window):
    yield window
    window.resize(100, 30)
    if not window.screen().rstrip().endswith(PROMPT):
        window.press("C-c")
        window.finish()


@pytest.fixture(scope="module")
def faults(module_tacho, programs):
    """Two events, and sources whose lines have known counts."""
    program = programs.build("annotated.cc", "-g", "-O1", "-fno-optimize-sibling-calls")
    module_tacho.run("record", "-o", "faults", *EVERY_FAULT_WITH_STACK,
                     "-e", "minor-faults/period=7/", "--", program)
    return "faults"


def browse(terminal, *flags, **options):
    terminal.start("report", *flags, **options)
    return terminal.wait_for("? keys")


def rows(screen):
    """With single spaces, and without the one file of STACKS."""
    return [" ".join(line.split()).removesuffix(" app")
            for line in screen.splitlines() if re.match(r" *[\d.]+%  ", line)]


def expect_rows(terminal, *expected):
    terminal.wait_for(lambda screen: rows(screen) == list(expected))


def leave(terminal):
    terminal.press("q")
    assert terminal.finish() == 0


def test_sorting_and_filtering(terminal):
    browse(terminal, "--percent-limit", "25")
    expect_rows(terminal, "53.00% 53.00% read", "32.00% 32.00% hash", "10.00% 40.00% parse",
                "0.00% 60.00% main", "0.00% 40.00% start")
    terminal.press("s", "/", "a", "x", "BSpace", "r", "Enter")
    expect_rows(terminal, "10.00% 40.00% parse", "0.00% 40.00% start")
    terminal.press("Escape")
    terminal.wait_for(lambda screen: list(parse_table(screen))[:2] == ["main", "read"])
    terminal.press("s", "#")
    terminal.wait_for(lambda screen: rows(screen)[:1] == ["32.00% 32.00% 32 hash"])
    terminal.press("?")
    assert "pause" not in terminal.wait_for("the next event")
    leave(terminal)


def test_callers_and_callees_count_recursion_once(terminal):
    browse(terminal)
    terminal.press("Enter")
    of_read = ("8.00% 8.00% caller start", "15.00% 15.00% caller walk",
               "30.00% 30.00% caller parse", "53.00% 53.00% read")
    expect_rows(terminal, *of_read)
    terminal.press("Up", "Up", "Enter")
    expect_rows(terminal, "0.00% 20.00% caller main", "5.00% 20.00% caller walk",
                "5.00% 20.00% walk", "5.00% 20.00% callee walk", "15.00% 15.00% callee read")
    terminal.press("Left")
    expect_rows(terminal, *of_read)
    terminal.press("a")
    terminal.wait_for("no addresses")
    leave(terminal)


def test_a_thread_narrows_the_pages_that_follow(terminal):
    browse(terminal, "-i", "-", redirect="<perf.data")
    terminal.press("t")
    expect_rows(terminal, "60.00% 7 7 app read", "40.00% 7 8 app hash")
    terminal.press("Down", "Enter")
    expect_rows(terminal, "32.00% 32.00% hash", "8.00% 8.00% read", "0.00% 40.00% start")
    terminal.press("Down", "Enter")
    expect_rows(terminal, "8.00% 8.00% caller start", "8.00% 8.00% read")
    terminal.wait_for("of read in thread 8:app")
    leave(terminal)


def test_flame_graph(terminal):
    def boxes(*parts):
        return "".join(f"|{name}".ljust(width) for name, width in parts).rstrip() + "\n"

    browse(terminal)
    terminal.press("f")
    terminal.wait_for(boxes(("all", 100)) + boxes(("main", 60), ("start", 40))
                      + boxes(("parse", 40), ("walk", 20), ("hash", 32), ("read", 8)))
    terminal.press("Down", "Down", "Right", "Right")
    terminal.wait_for("32.00% total, 32.00% self: hash")
    terminal.press("Left", "Left", "Enter")
    terminal.wait_for(boxes(("main", 100)) + boxes(("parse", 100)) + boxes(("read", 75)) + "\n")
    terminal.press("Escape")
    terminal.wait_for("|start")
    terminal.type("/walk\n")
    terminal.wait_for("20.00% match")
    terminal.press("c")
    terminal.wait_for("Callers and callees of parse")
    leave(terminal)


@pytest.mark.parametrize("flags", [(), ("--children", "-S", "mixture,recursive,main")])
def test_each_event_has_the_numbers_of_the_text(terminal, faults, flags):
    text = terminal.tacho.output("report", "-i", faults, "--percent-limit", "0", *flags,
                                 environment={"COLUMNS": "500"})
    terminal.resize(500, 300)
    browse(terminal, "-i", faults, *flags)
    for section in re.split(r"\n(?=minor-faults)", text, 1):
        assert len(rows(section)) >= 2
        terminal.wait_for(section.splitlines()[0])
        expect_rows(terminal, *rows(section))
        terminal.press("e")
    leave(terminal)


def test_annotation(terminal, faults):
    text = terminal.tacho.output("annotate", "-i", faults, "--event", "page-faults", "mixture")
    terminal.resize(500, 200)
    browse(terminal, "-i", faults)
    terminal.wait_for("a annotate")
    terminal.type("/mixture\na")
    terminal.wait_for(textwrap.indent(text, " "))
    assert str(SOURCES / "annotated.cc") in text
    terminal.press("a")
    terminal.wait_for("Functions")
    terminal.resize(200, 7)
    terminal.press("a")
    terminal.wait_for("mark: calls")
    terminal.press("N", "N")
    terminal.wait_for("mark: own")
    leave(terminal)


def test_loss_truncation_and_notices_are_shown(terminal):
    directory = terminal.tacho.directory
    (directory / "cut").write_text("app;[truncated];f 1\napp;main;f 3\n")
    assert "25.00% truncated" in browse(terminal, "-i", "cut")
    leave(terminal)
    lossy = Invented().map("/gone", 0x1000, 0x1000).sample(0x1000)
    lossy.records.append(record(2, 0, struct.pack("QQ", 0, 3)))
    lossy.write(terminal.tacho)
    (directory / "perf.data").rename(directory / "lossy")
    (directory / "perf.data").write_text(STACKS)
    assert "75.00% lost" in browse(terminal, "-i", "lossy")
    terminal.press("m")
    terminal.wait_for(re.compile(r"Notices\n - .*gone", re.S))
    leave(terminal)
    assert "gone" in terminal.screen()


def test_names_stay_text_at_any_size(terminal):
    shown = r"evil\x1bkx\x07\x1b[2J\xc2\x9b31m"
    assert {shown, COMBINED} < set(parse_table(browse(terminal, "-i", "names")))
    for keys in ["Enter"], ["f", "Down"], ["t"], ["?"], ["m"], ["Home", "Left"]:
        terminal.press(*keys)
        for size in (1, 1), (7, 3), (21, 6):
            terminal.resize(*size)
    terminal.press(*["BSpace"] * 5)
    terminal.resize(51, 12)
    terminal.wait_for(re.compile(r"30.00%  [計算]+\.\.\.[計算]+\n  20.00%"))
    terminal.resize(200, 12)
    terminal.wait_for(WIDE)
    terminal.type("/算\n")
    expect_rows(terminal, f"30.00% 30.00% {WIDE}")
    leave(terminal)


def test_plain_terminals_get_ascii_and_no_colour(terminal):
    colour = re.compile(r"\x1b\[(\d+;)*[34][0-8][;m]")
    browse(terminal)
    assert colour.search(terminal.screen(colours=True))
    leave(terminal)
    screen = browse(terminal, "-i", "names", environment={"LC_ALL": "C", "NO_COLOR": "1"})
    assert screen.isascii() and "????" in screen
    assert not colour.search(terminal.screen(colours=True))
    leave(terminal)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT,
                                    signal.SIGUSR1], ids=lambda number: number.name)
def test_the_terminal_is_restored_after_a_signal(terminal, number):
    browse(terminal)
    assert terminal.modes() != terminal.first_modes
    os.kill(terminal.pid, number)
    assert terminal.finish() == 128 + number


def test_suspending_and_resuming(terminal):
    browse(terminal)
    running = terminal.modes()
    terminal.press("C-z")
    assert terminal.finish() == 128 + signal.SIGTSTP
    terminal.resize(60, 10)
    terminal.type("fg\n")
    terminal.wait_for(lambda screen: "? keys" in screen.splitlines()[9])
    wait_until(lambda: terminal.modes() == running)
    terminal.press("Down", "Enter")
    terminal.wait_for("callees of hash")
    leave(terminal)


@pytest.mark.parametrize("flags, variables, printed", [
    (["--stdio"], {}, "53.00%   53.00%  read"),
    ([], {"TERM": "dumb"}, "53.00%   53.00%  read"),
    (["--json"], {}, '"lost"'),
    (["--sort", "tid"], {}, "8:app"),
    (["--tui", "-g"], {}, "cannot follow --call-graph"),
    (["-S", "nothing"], {}, "No sample matches"),
])
def test_what_the_browser_cannot_show_is_printed(terminal, flags, variables, printed):
    terminal.resize(100, 60)
    terminal.start("report", *flags, environment=variables)
    terminal.wait_for(printed)
    assert terminal.finish() == 0


def test_it_ends_when_the_terminal_goes_away_without_a_signal(tacho):
    (tacho.directory / "perf.data").write_text(STACKS)
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    process = tacho.start("report", stdin=theirs, stdout=theirs, environment={"TERM": "xterm"})
    shown = bytearray()

    def is_drawn():
        with suppress(BlockingIOError):
            shown.extend(os.read(ours, 65536))
        return b"quit" in shown

    wait_until(is_drawn)
    os.close(ours)
    os.close(theirs)
    tacho.finish(process, -signal.SIGHUP)
