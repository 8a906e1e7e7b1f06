"""A bare terminal, for output that is read as it was sent. terminal.py has one with a screen."""
import fcntl
import os
import select
import struct
import termios
from contextlib import suppress

ROWS = 24


class PseudoTerminal:
    """`end` is the descriptor to give to a program."""

    def __init__(self, columns=80):
        self.ours, self.end = os.openpty()
        fcntl.ioctl(self.end, termios.TIOCSWINSZ, struct.pack("4H", ROWS, columns, 0, 0))
        self.received = bytearray()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.ours)
        os.close(self.end)

    def shown(self):
        """All so far. The kernel hands it over in the background, so one read may get only part."""
        with suppress(OSError):
            while select.select([self.ours], [], [], 0.05)[0]:
                self.received += os.read(self.ours, 65536)
        return self.received.decode().replace("\r\n", "\n")

    def type(self, keys):
        os.write(self.ours, keys)
