"""Progress, the pager, and a reader of the output that goes away."""
import fcntl
import os
import pty
import select
import struct
import termios
from contextlib import contextmanager, suppress

import pytest

from driver import wait_until

ROWS = 24


@contextmanager
def terminal():
    """Gives the program's end, and a function for all that has been shown so far."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, 80, 0, 0))
    shown = bytearray()

    def screen():
        with suppress(OSError):
            while select.select([ours], [], [], 0.05)[0]:
                shown.extend(os.read(ours, 65536))
        return shown.decode().replace("\r\n", "\n")

    yield theirs, screen
    os.close(ours)
    os.close(theirs)


def stacks(count):
    return "".join(f"app;f{number:06} 1\n" for number in range(count))


@pytest.mark.parametrize("lines, flags, pager, is_paged", [
    (ROWS - 1, [], "cat >paged", False),
    (ROWS, [], "cat >paged", True),
    (ROWS, ["--no-pager"], "cat >paged", False),
    (ROWS, [], "", False),
])
def test_only_long_output_is_paged(tacho, lines, flags, pager, is_paged):
    (tacho.directory / "perf.data").write_text(stacks(lines))
    with terminal() as (tty, screen):
        tacho.run("export", *flags, stdout=tty, environment={"PAGER": pager})
        wait_until(lambda: is_paged or screen() == stacks(lines))
    assert is_paged == ("paged" in tacho.files())
    assert not is_paged or (tacho.directory / "paged").read_text() == stacks(lines)


def test_quitting_the_pager_or_closing_the_pipe_ends_quietly(tacho):
    (tacho.directory / "perf.data").write_text(stacks(20000))
    with terminal() as (tty, _):
        assert tacho.run("script", stdout=tty, environment={"PAGER": "true"}).stderr == ""
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert tacho.run("export", stdout=write_end).stderr == ""
    os.close(write_end)


def test_a_long_read_shows_progress_and_clears_it(tacho):
    with terminal() as (tty, screen):
        process = tacho.start("info", "-i", "-", stderr=tty)

        def feed():
            process.stdin.write(stacks(5000).encode())
            return "reading: " in screen()

        wait_until(feed)
        assert "Samples" in tacho.finish(process).stdout
        wait_until(lambda: screen().endswith(" samples\r\x1b[K"))
