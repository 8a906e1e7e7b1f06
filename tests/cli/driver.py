"""Runs tacho as some user in a directory of its own, and checks how every run ends."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from collections import namedtuple
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from outputs import Stacks, parse_script, parse_summary

TIMEOUT = 120
# Not the default event, so that a machine with a PMU gives the same results.
FAST = ("-e", "cpu-clock", "-F", "4000")
# Slow enough for the longest copy of a stack to fit an ordinary user's rings.
SLOW = ("-e", "cpu-clock", "-F", "450")
EVERY_FAULT = ("-e", "page-faults", "-c", "1")
# For exact counts. A ring of 4 MiB holds 1,500 of these however late it is read, but 63 with -g.
EVERY_FAULT_WITH_STACK = (*EVERY_FAULT, "--call-graph", "dwarf,2048")
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")

Result = namedtuple("Result", "status stdout stderr")


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@cache
def reset_what_is_inherited():
    """Done here, a child mostly needs no preparation, and so no slow fork of this process."""
    # A run in the background has these ignored. Unlike that, a handler does not survive an exec.
    for number in signal.SIGINT, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


class Tacho:
    def __init__(self, program, directory, account=None):
        self.program = program
        self.directory = directory
        self.cache = Path(f"{directory}.cache/tacho")
        self.account = account
        self.started = []
        self.own(directory)

    def own(self, path):
        if self.account:
            os.chown(path, self.account.pw_uid, self.account.pw_gid)

    def copy_in(self, source, name=None):
        path = self.directory / (name or source.name)
        path.parent.mkdir(exist_ok=True)
        shutil.copy(source, path)
        self.own(path)
        return path

    def beside(self, program):
        """Runs another program as the same user and in the same directory. It ends with this."""
        other = Tacho(program, self.directory, self.account)
        other.started = self.started
        return other

    def files(self):
        return sorted(path.name for path in self.directory.iterdir())

    def start(self, *arguments, limits=None, environment=None, prepare=None, **streams):
        def set_up():
            for kind, limit in (limits or {}).items():
                resource.setrlimit(kind, limit if isinstance(limit, tuple) else (limit, limit))
            if prepare:
                prepare()
            if self.account:
                os.setgroups([])
                os.setgid(self.account.pw_gid)
                os.setuid(self.account.pw_uid)

        reset_what_is_inherited()
        variables = {name: value for name, value in os.environ.items() if "SAN_" in name}
        variables["XDG_CACHE_HOME"] = str(self.cache.parent)
        variables.update(PATH="/usr/bin:/bin", HOME=str(self.directory),
                         TMPDIR=str(self.directory))
        variables.update(environment or {})
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        words = [word if isinstance(word, bytes) else str(word) for word in arguments]
        process = subprocess.Popen([self.program, *words], cwd=self.directory, env=variables,
                                   preexec_fn=set_up if limits or prepare or self.account else None,
                                   start_new_session=True, **{**pipes, **streams})
        self.started.append(process)
        return process

    def finish(self, process, status=0, typed=None):
        """`status` is the one to expect, or a set. All output must be valid UTF-8."""
        stdout, stderr = process.communicate(typed, timeout=TIMEOUT)
        self.started.remove(process)
        result = Result(process.returncode, (stdout or b"").decode(), (stderr or b"").decode())
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert result.status in (status if isinstance(status, set) else {status}), result.stderr
        return result

    def kill_leftovers(self):
        for process in self.started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

    def run(self, *arguments, status=0, typed=None, **options):
        return self.finish(self.start(*arguments, **options), status, typed)

    def output(self, *arguments, **options):
        """What a run prints that has nothing to warn of."""
        result = self.run(*arguments, **options)
        assert result.stderr == ""
        return result.stdout

    def record(self, *command, flags=FAST, **options):
        return Recording(self, self.run("record", *flags, "--", *command, **options))

    def record_shell(self, script, **options):
        return self.record("sh", "-ec", script, **options)


class Recording:
    """A sound recording: reading it must give no warning."""

    def __init__(self, tacho, result=None, name="perf.data"):
        self.tacho = tacho
        self.result = result
        self.path = tacho.directory / name

    def read(self, command, *flags, **options):
        return self.tacho.output(command, "-i", self.path, *flags, **options)

    @property
    def notices(self):
        return self.result.stderr

    @property
    def summary(self):
        return parse_summary(self.notices)

    @cached_property
    def info(self):
        return json.loads(self.read("info", "--json"))

    @cached_property
    def stacks(self):
        return self.export()

    @cached_property
    def samples(self):
        return parse_script(self.read("script", "--no-inline"))

    def export(self, *flags):
        """Unless asked otherwise, it counts samples, or nanoseconds if there are waits, and has no
        inlined frames, as they depend on what debug files are installed."""
        has_waits = any(event["name"] == "blocked" for event in self.info["events"])
        return Stacks.parse(self.read("export", "--format", "folded", "--no-inline",
                                      "--weight", "period" if has_waits else "samples", *flags))


def read_unfinished(tacho, path="perf.data"):
    result = tacho.run("export", "--weight", "samples", "-i", path)
    assert "unfinished" in result.stderr
    return Stacks.parse(result.stdout)


def start_broker(tacho, *flags, **options):
    """Gives it and its socket once it listens, which is later than when the socket appears."""
    socket = tacho.directory / "socket"
    tacho.directory.chmod(0o755)
    process = tacho.start("broker", "--socket", socket, *flags, **options)
    while b"is ready" not in (line := process.stderr.readline()):
        assert b"every client will be refused" in line
    return process, socket
