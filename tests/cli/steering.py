"""A recorder and a target that do things only when told, so that counts are exact."""
import os
import re
import select
import signal
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from driver import TIMEOUT, Recording, wait_until
from toolchain import perf

FAULTS = ("-e", "page-faults:u", "-c", "1")
# A ring of an ordinary user holds hundreds of these, so none is lost however late it is read.
FAULT_STACKS = (*FAULTS, "--call-graph", "dwarf,2048")
GETPPID = ("-e", "syscalls:sys_enter_getppid", "-c", "1")
TOUCHERS = ("first", "second")
TO_FIRST = ("main", "serve", "obey", "fault", "first")


def start_beside(tacho, *command, **options):
    return tacho.beside(command[0]).start(*command[1:], **options)


class Puppet:
    """Talks to tests/programs/puppet.c, through the streams of `process`."""

    def __init__(self, process):
        self.process = process
        self.pid, self.helper = map(int, process.stdout.readline().split())

    def do(self, **steps):
        for verb, amount in steps.items():
            self.process.stdin.write(f"{verb} {amount}\n".encode())
            self.process.stdin.flush()
            assert self.process.stdout.readline() == b"\n"


class Session:
    """A `tacho record` that has begun, and takes commands."""

    def __init__(self, tacho, *arguments, command="record", **options):
        self.tacho = tacho
        their_control, self.control = os.pipe()
        self.acks, their_acks = os.pipe()
        self.process = tacho.start(command, f"--control=fd:{their_control},{their_acks}",
                                   *arguments, pass_fds=(their_control, their_acks), **options)
        os.close(their_control)
        os.close(their_acks)
        self.send("ping")

    def __del__(self):
        os.close(self.control)
        os.close(self.acks)

    def send(self, command):
        os.write(self.control, f"{command}\n".encode())
        assert select.select([self.acks], [], [], TIMEOUT)[0]
        assert os.read(self.acks, 5) == b"ack\n\0", self.process.communicate()

    def finish(self, status=0):
        """Closes the input of a command, which ends a puppet."""
        return Recording(self.tacho, self.tacho.finish(self.process, status))

    def stop(self):
        self.send("stop")
        return self.finish()


def launch(tacho, programs, *flags, **options):
    session = Session(tacho, *flags, "--", programs.build("puppet.c"), **options)
    return session, Puppet(session.process)


def start_puppet(tacho, programs, *arguments):
    return Puppet(start_beside(tacho, programs.build("puppet.c"), *arguments))


def touches(stacks):
    """{"THREAD FUNCTION": faults} of a puppet."""
    counts = Counter()
    for stack, count in stacks.items():
        if stack.user and stack.user[-1] in TOUCHERS:
            counts[f"{stack.thread} {stack.user[-1]}"] += count
    return counts


def touches_by_perf(tacho, name="perf.data"):
    text = perf(tacho, "script", "--force", "-i", name, "-G", "-F", "comm,ip,sym")
    rows = (line.split() for line in text.splitlines())
    return Counter(f"{row[0]} {row[-1]}" for row in rows if row and row[-1] in TOUCHERS)


def pieces(tacho):
    """The files whose names end in a time, oldest first."""
    return [Recording(tacho, name=name) for name in tacho.files()
            if re.fullmatch(r"perf\.data\.\d{16}", name)]


def status_of(pid, field):
    return re.search(rf"(?m)^{field}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text())[1]


def open_paths(pid):
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            yield os.readlink(link)


def threads_of(pid):
    return [int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()]


def wait_for_state(pid, state):
    """Until all threads have that letter: S if asleep, T if stopped."""
    def is_reached():
        # A thread may end meanwhile.
        with suppress(FileNotFoundError, ProcessLookupError):
            return all(status_of(tid, "State") == state for tid in threads_of(pid))

    wait_until(is_reached)


@contextmanager
def stopped(process):
    """A recorder that is stopped reads no ring, so what does not fit is lost for certain."""
    process.send_signal(signal.SIGSTOP)
    wait_for_state(process.pid, "T")
    yield
    process.send_signal(signal.SIGCONT)
