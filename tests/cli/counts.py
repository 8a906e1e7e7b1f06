"""Runs `tacho stat` and reads what it prints."""
import json
import subprocess
from contextlib import contextmanager

import pytest

from toolchain import perf


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def stat(tacho, *arguments, **options):
    return parse_lines(tacho.run("stat", "-j", *arguments, **options).stderr)


def value(line):
    """A thread that never ran is not counted."""
    return 0 if line["counter-value"] == "<not counted>" else float(line["counter-value"])


def of_event(lines, event):
    return [line for line in lines if line.get("event", "").split(":")[0] == event]


def by_thread(lines, event="faults"):
    """{name: count}, in the order printed."""
    return {line["thread"].rsplit("-", 1)[0]: value(line) for line in of_event(lines, event)}


@contextmanager
def running(tacho, *command):
    """A process of the same user as `tacho`."""
    account = tacho.account
    user = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          **user) as process:
        try:
            yield process
        finally:
            process.kill()


def skip_without_exact_totals(tacho):
    """Asks perf, whose per-thread counts come from the same records."""
    perf(tacho, "record", "-N", "-s", "-e", "page-faults:u", "-o", "probe", "sh", "-c",
         "/bin/true; :")
    if "READ events" not in perf(tacho, "report", "--stats", "-f", "-i", "probe"):
        pytest.skip("this kernel does not report a thread's counts when it ends")
