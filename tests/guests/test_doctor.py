"""tacho list and tacho doctor where there is a PMU, and where settings can change."""
import json
import re

import pytest

from guest import USER
from inside import PARANOID


def examine(guest, **options):
    return re.sub(r"\n +", " ", guest.run("tacho doctor", **options).stdout)


def test_cycles_open_on_a_pmu(arm64):
    events = json.loads(arm64.run("tacho list --json").stdout)
    access = {event["name"]: event["access"] for event in events}
    assert access["cycles"] == access["rNNN"] == "yes"
    assert any(event["kind"] == "pmu" and event["access"] == "yes" for event in events)
    assert len(re.findall(r"^ok +PMU ", examine(arm64), re.M)) == 2


@pytest.mark.parametrize("setting, line", [
    (0, r"no +User-space reads: .*sysctl kernel.perf_user_access=1"),
    (1, r"ok +User-space reads"),
])
def test_user_reads_follow_the_setting(arm64, setting, line):
    with arm64.setting("/proc/sys/kernel/perf_user_access", setting):
        assert re.search(line, examine(arm64))


def test_the_remedy_at_level_3(x86):
    with x86.setting(PARANOID, 3):
        assert re.search(r"limited +Timer sampling: .* is 3.*timer engine.*paranoid=2`",
                         examine(x86, user=USER))


def test_probes_need_privilege(x86):
    assert re.search(r"ok +Kprobes", examine(x86))
    assert re.search(r"no +Kprobes", examine(x86, user=USER))
