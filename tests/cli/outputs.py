"""Parsers for what tacho and perf print, and checks on the results."""
import json
import math
import re
import struct
from collections import Counter, namedtuple

TRUNCATED = "[truncated]"
BLOCKED, RUNNABLE = "[blocked]", "[runnable]"
# Every spin that the tests look for is worth at least twice as many.
ENOUGH_SAMPLES = 15

Stack = namedtuple("Stack", "thread user kernel wait", defaults=[None])
Sample = namedtuple("Sample", "thread tid time period event frames")
Frame = namedtuple("Frame", "address function path")
Row = namedtuple("Row", "self total")
Summary = namedtuple("Summary", "samples lost truncated size path")


class Stacks(Counter):
    """Folded stacks with their counts. Frames run from the root to the leaf."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.splitlines():
            path, count = line.rsplit(" ", 1)
            thread, *frames = path.split(";")
            wait = frames.pop() if frames and frames[-1] in (BLOCKED, RUNNABLE) else None
            user = [frame for frame in frames if not frame.endswith("_[k]")]
            assert frames[:len(user)] == user, "kernel frames belong on top"
            stack = Stack(thread, tuple(user), tuple(frames[len(user):]), wait)
            assert stack not in stacks and all(frames) and (frames or wait), line
            stacks[stack] = int(count)
        return stacks

    @property
    def count(self):
        return sum(self.values())

    @property
    def functions(self):
        return {function for stack in self for function in stack.user}

    @property
    def threads(self):
        return {stack.thread for stack in self}

    def where(self, condition):
        return Stacks({stack: count for stack, count in self.items() if condition(stack)})

    def through(self, function):
        return self.where(lambda stack: function in stack.user)

    def of_thread(self, name):
        return self.where(lambda stack: stack.thread == name)

    def waiting(self, wait):
        """BLOCKED, RUNNABLE, or None for on the CPU."""
        return self.where(lambda stack: stack.wait == wait)

    def truncated(self):
        return self.where(lambda stack: stack.user[:1] == (TRUNCATED,))

    def paths_to(self, function):
        """The distinct ways from the root to a function, which must be well sampled."""
        found = self.through(function)
        assert found.count >= ENOUGH_SAMPLES, f"{function} is missing from {self}"
        return {stack.user[:stack.user.index(function) + 1] for stack in found}


def from_main(path):
    """What follows the C library's start-up code, which must be there."""
    assert "main" in path[1:4] and path[0] == "_start", path
    return path[path.index("main"):]


def assert_whole(stacks, *path):
    """Every sample in the last function has exactly these callers, from main() on."""
    assert {from_main(found) for found in stacks.paths_to(path[-1])} == {path}


def assert_go_shapes(stacks):
    """For `gopher calls deep fault`."""
    # Go preempts by signals, and handles them on a stack of their own.
    stacks = stacks.where(lambda stack: not stack.kernel and not any(
        re.search("sigreturn|restore_rt|[sS]igtramp", frame) for frame in stack.user))
    main = ("runtime.goexit", "runtime.main", "main.main")
    assert stacks.paths_to("main.brief") == {(*main, "main.calls", "main.brief")}
    for stack in stacks.through("main.leaf"):
        assert stack.user[:6] == (*main, "main.calls", "main.brief", "main.leaf")
    deep, fault = sorted(stacks.paths_to("main.spin"))
    assert deep == (*main, "main.deep", *["main.(*walker).descend"] * 50, "main.spin")
    assert fault[:6] == (*main, "main.fault", "main.load", "runtime.sigpanic")
    assert fault[-2:] == ("main.rescue", "main.spin")


def assert_share(part, whole, expected):
    """Five standard errors, and a little for the time that a hypervisor takes."""
    assert whole >= 200
    assert abs(part / whole - expected) <= 5 * math.sqrt(expected * (1 - expected) / whole) + 0.01


def assert_60_30_10(stacks):
    """For workloads/split.c."""
    assert {from_main(path) for path in stacks.paths_to("spin")} == {
        ("main", caller, "spin") for caller in ("heavy", "medium", "light")}
    for caller, share in ("heavy", 0.6), ("medium", 0.3), ("light", 0.1):
        assert_share(stacks.through(caller).count, stacks.through("spin").count, share)


FRAME = r" *([0-9a-f]+) (.+?)(?:\+0x[0-9a-f]+)? \((.*)\)"
HEADING = re.compile(rf" *(.*?) +(\d+) +(\d+\.\d{{6}}): +(\d+) +(\S+): (?: {FRAME})?")
CALLER = re.compile(rf"\t{FRAME}")


def parse_script(text):
    """Frames run from the leaf to the root, as printed."""
    samples = []
    for line in filter(None, text.split("\n")):
        match = CALLER.fullmatch(line) or HEADING.fullmatch(line)
        assert match, line
        *heading, address, function, path = match.groups()
        if heading:
            thread, tid, time, period, event = heading
            samples.append(Sample(thread, int(tid), float(time), int(period), event, []))
        if address:
            samples[-1].frames.append(Frame(int(address, 16), function, path))
    return samples


def parse_table(report):
    """{function: Row}, in the order shown."""
    rows = re.findall(r"^ *([\d.]+)% +([\d.]+)%  (.+?)(?: \(inlined\))?(?:  .*)?$",
                      report, re.M)
    return {function: Row(float(own), float(total)) for own, total, function in rows}


def parse_summary(notices):
    match = re.fullmatch(r"tacho: ([\d,]+) samples?, ([\d,]+) lost, (?:no stacks|<?([\d.]+)% of "
                         r"stacks truncated), ([\d.]+) (\w+) in (.+)", notices.splitlines()[-1])
    assert match, notices
    samples, lost, truncated, size, unit, path = match.groups()
    return Summary(int(samples.replace(",", "")), int(lost.replace(",", "")),
                   truncated and float(truncated),
                   float(size) * {"kB": 1e3, "MB": 1e6}.get(unit, 1), path)


def samples_of(result):
    """From `info --json`."""
    return json.loads(result.stdout)["samples"]


def sample_ends(content):
    """Where each whole sample ends in the bytes of a recording that stop inside its data."""
    record_sample, ends = 9, []
    [at] = struct.unpack_from("Q", content, 40)
    while at + 8 <= len(content):
        kind, _, size = struct.unpack_from("IHH", content, at)
        assert size
        at += size
        if kind == record_sample and at <= len(content):
            ends.append(at)
    return ends


def assert_one_message(result, cause, remedy=""):
    """The cause on one line and the remedy indented on the next, and nothing else."""
    assert result.stdout == ""
    match = re.fullmatch(r"tacho: (.+)\n +(\S.+)\n", result.stderr)
    assert match, result.stderr
    assert cause in match[1] and remedy in match[2], result.stderr


def flags_in_help(text):
    pairs = re.findall(r"^ {2,6}(-\w)?(?:, )?(--[\w-]+)?", text, re.M)
    return {flag for pair in pairs for flag in pair if flag}
