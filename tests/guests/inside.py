"""The programs inside a guest, as functions."""
import json
import re
import shlex
from collections import namedtuple

from guest import ROOT
from image import HERE
from outputs import Stacks, parse_summary

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
USER_ACCESS = "/proc/sys/kernel/perf_user_access"

Recording = namedtuple("Recording", "path stacks summary notices")
Measured = namedtuple("Measured", "total by_cpu")


class Refusal(Exception):
    """An error from the library."""

    def __init__(self, message, remedy):
        super().__init__(message, remedy)
        self.message, self.remedy = message, remedy


def cases_of(program):
    """The names of the tests in a cmocka program."""
    return re.findall(r"^TEST\((\w+)\)", (HERE / f"commands/{program}.c").read_text(), re.M)


def run_case(guest, program, case):
    result = guest.run(f"{program} {case}")
    assert "[  PASSED  ] 1 test" in result.stderr, result.stdout + result.stderr


def measure(guest, events, command="true", flags="", user=ROOT):
    """{event: Measured}, of counts or with -s of samples. commands/measure.c has the flags."""
    result = guest.run(f"measure {flags} {shlex.quote(events)} {shlex.quote(command)}",
                       user=user, check=False)
    if result.status == 2:
        raise Refusal(*result.stderr.splitlines())
    assert result.status == 0, result
    return {name: Measured(total, dict(by_cpu))
            for name, total, by_cpu in map(json.loads, result.stdout.splitlines())}


def record(guest, arguments, user=ROOT):
    path = f"/tmp/{user}.data"
    notices = guest.run(f"rm -f {path}; tacho record -g -o {path} {arguments}", user=user).stderr
    folded = guest.run(f"tacho export -i {path} --no-inline --weight samples", user=user).stdout
    return Recording(path, Stacks.parse(folded), parse_summary(notices), notices)
