"""Progress, the pager, and a reader of the output that goes away."""
import os

import pytest

from driver import wait_until
from pseudo_terminal import ROWS, PseudoTerminal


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
    with PseudoTerminal() as terminal:
        tacho.run("export", *flags, stdout=terminal.end, environment={"PAGER": pager})
        wait_until(lambda: is_paged or terminal.shown() == stacks(lines))
    assert is_paged == ("paged" in tacho.files())
    assert not is_paged or (tacho.directory / "paged").read_text() == stacks(lines)


def test_quitting_the_pager_or_closing_the_pipe_ends_quietly(tacho):
    (tacho.directory / "perf.data").write_text(stacks(20000))
    with PseudoTerminal() as terminal:
        tacho.output("script", stdout=terminal.end, environment={"PAGER": "true"})
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert tacho.run("export", stdout=write_end).stderr == ""
    os.close(write_end)


def test_a_long_read_shows_progress_and_clears_it(tacho):
    with PseudoTerminal() as terminal:
        process = tacho.start("info", "-i", "-", stderr=terminal.end)

        def feed():
            process.stdin.write(stacks(5000).encode())
            return "reading: " in terminal.shown()

        wait_until(feed)
        assert "Samples" in tacho.finish(process).stdout
        wait_until(lambda: terminal.shown().endswith(" samples\r\x1b[K"))
