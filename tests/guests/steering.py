"""Recordings that a shell script steers step by step, so that nothing depends on timing."""
import io
import tarfile
from collections import Counter
from functools import cached_property

from guest import ROOT
from outputs import Stacks, from_main, parse_summary
from toolchain import run_tool

FUNCTIONS = """
cd $(mktemp -d); chmod 777 .; pwd; umask 0
# serve NAME COMMAND...: starts a command that answers each line with a line. Its pid is $!.
serve() { name=$1; shift; mkfifo $name.in $name.out; "$@" <>$name.in 1<>$name.out & }
ask() { name=$1; shift; echo "$*" >$name.in; read -r _ <$name.out; }
# start_caller NAME PREFIX...: commands/caller.c says what to ask it.
start_caller() { name=$1; shift; serve $name "$@" caller $name; ask $name 0 0; }
move() { echo $2 >/sys/fs/cgroup/$1/cgroup.procs; }
control() { echo "$1" >&7; read -r _ <&8; }
# start ARGUMENTS...: returns once tacho records. $as is a prefix for it.
start() {
    mkfifo control ack
    $as tacho record --control fd:7,8 "$@" 7<control 8>ack &
    recorder=$!
    exec 7>control 8<ack
    control ping
}
stop() { control stop; wait $recorder; }
next_piece() { control snapshot; until ls -d perf.data.2* >/dev/null 2>&1; do sleep 0.1; done; }
# Prints a line for each reader thread: its name and where it may run.
readers() {
    cat /proc/$recorder/task/*/status | awk '/^Name/ { name = $2 }
        /^Cpus_allowed_list/ && name ~ /^tacho-cpu/ { print name, $2 }'
}
plug() { echo $2 >/sys/devices/system/cpu/cpu$1/online; }
is_pinned() { readers | grep -qx "tacho-cpu$1 $1"; }
# A sleeping thread keeps its affinity, so the signal wakes them all.
unplug() { plug $1 0; kill -STOP $recorder; while is_pinned $1; do :; done; kill -CONT $recorder; }
# The recorder pins its readers again once it has opened the events again.
replug() { plug $1 1; until is_pinned $1; do :; done; }
"""


def as_user(user):
    """A prefix for a command that root runs."""
    return f"nsenter -S {user} -G {user}"


class Steered:
    """Runs a script that has the FUNCTIONS, in a new directory."""

    def __init__(self, guest, script, user=ROOT):
        result = guest.run(FUNCTIONS + script, user=user)
        self.guest, self.notices = guest, result.stderr
        self.directory, *self.lines = result.stdout.splitlines()

    def output(self, command):
        result = self.guest.run(f"cd {self.directory}; {command}")
        assert result.stderr == "", result.stderr
        return result.stdout

    @property
    def summary(self):
        return parse_summary(self.notices)

    def export(self, flags=""):
        """It counts samples, unless the flags ask for another weight."""
        return Stacks.parse(self.output(f"tacho export --no-inline --weight samples {flags}"))

    def waits(self, kind="blocked", weight="samples"):
        return self.export(f"--event {kind} --weight {weight}")

    @cached_property
    def stacks(self):
        return self.export()

    def copy_to(self, directory):
        archive = self.guest.run(f"tar c -C {self.directory} perf.data").output
        tarfile.open(fileobj=io.BytesIO(archive)).extractall(directory)
        return directory / "perf.data"

    def perf_script(self, directory, fields):
        """The words of each sample, as the host's perf prints them."""
        text = run_tool("perf", "--buildid-dir", directory / "cache", "script", "-f", "-G",
                        "-F", fields, "-i", self.copy_to(directory))
        return [tuple(line.split()) for line in text.splitlines()]


def by_thread(stacks):
    return {thread: stacks.of_thread(thread).count for thread in stacks.threads}


def callers(stacks):
    """{(thread, user frames from main() on): count}. Every stack must be whole."""
    counts = Counter()
    for stack, count in stacks.items():
        counts[stack.thread, from_main(stack.user)] += count
    return counts


def assert_three_naps(recording):
    """For `nap 3`. Its timer is set a moment before it leaves the CPU."""
    sleeps = recording.waits().through("rest").where(
        lambda stack: "do_nanosleep_[k]" in stack.kernel)
    assert callers(sleeps) == {("nap", ("main", "rest", "nanosleep", "clock_nanosleep")): 3}
    assert recording.waits(weight="period").through("rest").count > 60e6
