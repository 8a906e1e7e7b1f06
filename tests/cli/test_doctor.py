"""tacho doctor."""
import re
import resource

import pytest

from confinement import ALLOW, DENIALS, needs_tracefs, seccomp, with_tracefs, without_tracefs
from machine import HAS_PMU, needs_kernel_samples, needs_user_mode_only, sysctl

OPENING = ["Timer sampling", "PMU counting", "PMU sampling", "User-space reads", "Kernel stacks",
           "CPU-wide events"]
OTHERS = ["Seccomp", "Kernel names", "Tracepoints", "Uprobes", "Kprobes", "Locked memory",
          "Descriptors"]


def examine(tacho, **options):
    """Each finding on one line, from its status on. All that is not ok must have a remedy."""
    text = tacho.output("doctor", **options)
    assert max(map(len, text.splitlines())) <= 80
    findings = {}
    for line in re.sub(r"\n +", " ", text).splitlines():
        status, title, rest = re.fullmatch(r"(ok|limited|no) +([^:]+): (.*)", line).groups()
        assert ("Remedy: " in rest) == (status != "ok")
        findings[title] = f"{status} {rest}"
    assert set(findings) == {*OPENING, *OTHERS}
    return findings


def test_what_anyone_has(anyone):
    findings = examine(anyone)
    assert findings["Timer sampling"].startswith("ok")
    assert HAS_PMU or "no PMU" in findings["PMU counting"]
    assert anyone.files() == []


@needs_kernel_samples
def test_root(tacho):
    findings = examine(tacho)
    assert findings["Kernel stacks"].startswith("ok")
    assert findings["CPU-wide events"].startswith("ok")


@needs_user_mode_only
def test_each_remedy_is_the_smallest(unprivileged):
    findings = examine(unprivileged)
    assert "perf_event_paranoid=1`" in findings["Kernel stacks"]
    assert "perf_event_paranoid=1`" in findings["Kernel names"]
    assert "perf_event_paranoid=0`" in findings["CPU-wide events"]
    assert findings["Uprobes"].startswith("no")


@needs_user_mode_only
def test_no_locked_memory_shortens_the_stack_copy(loner):
    if sysctl("perf_event_mlock_kb") != 516:
        pytest.skip("needs the default perf_event_mlock_kb")
    hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    finding = examine(loner, limits={resource.RLIMIT_MEMLOCK: 0})["Locked memory"]
    assert finding.startswith("limited") and "stacks are cut" in finding
    advised = int(re.search(r"ulimit -l (\d+)", finding)[1]) * 1024
    if hard == resource.RLIM_INFINITY or advised <= hard:
        after = examine(loner, limits={resource.RLIMIT_MEMLOCK: advised})
        assert after["Locked memory"].startswith("ok")


def test_the_advised_descriptor_limit_is_enough(tacho):
    finding = examine(tacho, limits={resource.RLIMIT_NOFILE: 40})["Descriptors"]
    advised = int(re.search(r"ulimit -n (\d+)", finding)[1])
    assert examine(tacho, limits={resource.RLIMIT_NOFILE: advised})["Descriptors"].startswith("ok")


@pytest.mark.parametrize("denial", DENIALS)
def test_a_filter_that_forbids_is_blamed(anyone, denial):
    findings = examine(anyone, prepare=seccomp(DENIALS[denial]))
    assert re.match("limited a seccomp filter forbids.*timer engine.*tacho broker",
                    findings["Timer sampling"])
    for title in "Seccomp", *OPENING[1:]:
        assert findings[title].startswith("no a seccomp filter forbids")


def test_a_filter_that_allows_is_not(anyone):
    findings = examine(anyone, prepare=seccomp(ALLOW))
    assert findings["Seccomp"] == "ok the filter allows perf_event_open"


def test_usage(tacho):
    assert tacho.run("doctor", "now", status=2).stdout == ""
    assert tacho.run("doctor", "--fix", status=2).stdout == ""


def test_a_full_disk_is_a_failure(tacho):
    with open("/dev/full", "w") as full:
        result = tacho.run("doctor", status=1, stdout=full)
    assert "cannot write to standard output" in result.stderr


@needs_tracefs
@pytest.mark.parametrize("prepare", [with_tracefs, without_tracefs])
def test_root_has_tracepoints_with_no_set_up(tacho, prepare):
    assert examine(tacho, prepare=prepare)["Tracepoints"].startswith("ok")


@needs_tracefs
def test_others_are_told_to_mount_tracefs(unprivileged):
    assert "mount -t tracefs" in examine(unprivileged, prepare=without_tracefs)["Tracepoints"]
