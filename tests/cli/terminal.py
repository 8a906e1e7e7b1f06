"""Runs tacho from a shell in real tmux, on a private socket, and reads its screen."""
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from driver import SANITIZER_REPORT, TIMEOUT, reset_what_is_inherited, wait_until

PROMPT = "ready>"


class Terminal:
    """One window with an interactive shell, in the directory of a `Tacho`."""

    def __init__(self, tacho, private):
        self.tacho = tacho
        self.private = private
        self.variables = {name: value for name, value in os.environ.items() if "SAN_" in name}
        self.variables.update(PATH="/usr/bin:/bin", HOME=str(tacho.directory), LANG="C.UTF-8",
                              TMPDIR=str(tacho.directory), PS1=PROMPT, SHELL="/bin/sh",
                              XDG_CACHE_HOME=f"{tacho.directory}.cache")

    def tmux(self, *words):
        return subprocess.run(
            [shutil.which("tmux"), "-u", "-f", "/dev/null", "-S", self.private / "socket",
             *map(str, words)], env=self.variables, cwd=self.tacho.directory, check=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, timeout=60).stdout

    def open(self, width, height):
        reset_what_is_inherited()
        # Unlike bash, sh does not mend the terminal's modes after a program.
        self.tmux("start-server", ";", "set", "-g", "status", "off", ";",
                  "set", "-g", "default-terminal", "screen-256color", ";",
                  "new-session", "-d", "-x", width, "-y", height,
                  "env", f"PS1={PROMPT}", "sh", "-i")
        self.wait_for(PROMPT)
        self.first_modes = self.modes()

    def close(self):
        with suppress(OSError, ValueError):
            if os.path.samefile(f"/proc/{self.pid}/cwd", self.tacho.directory):
                os.killpg(self.pid, signal.SIGKILL)
        with suppress(subprocess.CalledProcessError):
            self.tmux("kill-server")

    def start(self, *arguments, environment=None, redirect=""):
        """Starts tacho as a job of the shell. `redirect` is shell text, such as "<file"."""
        settings = [f"{name}={value}" for name, value in (environment or {}).items()]
        command = shlex.join(["env", *settings, *map(str, [self.tacho.program, *arguments])])
        (self.private / "job").write_text(
            f"printf '\\033[H\\033[J'; echo $$ >{self.private}/pid; exec {command} {redirect}\n")
        (self.private / "pid").write_text("")
        wait_until(self.knows_its_size)
        self.type(f"sh {self.private}/job\n")
        wait_until((self.private / "pid").read_text)

    @property
    def pid(self):
        """Of the tacho that was started last."""
        return int((self.private / "pid").read_text())

    def press(self, *keys):
        """By tmux's names: "q", "Enter", "Escape", "Down", "C-c"."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def knows_its_size(self):
        """tmux tells the device of a new size at most four times a second."""
        device, *size = self.tmux("display", "-p",
                                  "#{pane_tty} #{pane_height} #{pane_width}").split()
        return subprocess.check_output(["stty", "-F", device, "size"], text=True).split() == size

    def screen(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def wait_for(self, wanted, colours=False):
        """Gives the screen once it has the text, or matches the pattern or the function."""
        def is_there(screen):
            if isinstance(wanted, re.Pattern):
                return wanted.search(screen)
            return wanted(screen) if callable(wanted) else wanted in screen

        deadline = time.monotonic() + TIMEOUT
        while not is_there(screen := self.screen(colours)):
            assert time.monotonic() < deadline, f"no {wanted!r} in:\n{screen}"
            time.sleep(0.02)
        return screen

    def modes(self):
        """All that a full-screen program changes and must put back."""
        device, *flags = self.tmux("display", "-p", "#{pane_tty} #{alternate_on} #{cursor_flag} "
                                   "#{keypad_cursor_flag} #{keypad_flag}").split()
        return flags, subprocess.check_output(["stty", "-g", "-F", device])

    def finish(self):
        """Waits for the shell, checks that the terminal is as it was, and gives the status."""
        screen = self.wait_for(lambda screen: screen.rstrip().endswith(PROMPT))
        assert not SANITIZER_REPORT.search(self.tmux("capture-pane", "-p", "-S", "-")), screen
        assert self.modes() == self.first_modes
        self.type("echo status=$?.\n")
        status = re.compile(rf"status=(\d+)\.\n{PROMPT}\s*\Z")
        return int(status.search(self.wait_for(status))[1])


@contextmanager
def running_terminal(tacho, width=100, height=30):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    with tempfile.TemporaryDirectory(prefix="tacho-tmux-") as private:
        terminal = Terminal(tacho, Path(private))
        try:
            terminal.open(width, height)
            yield terminal
        finally:
            terminal.close()
