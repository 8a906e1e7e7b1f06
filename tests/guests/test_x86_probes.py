"""Probes that a command's threads and children inherit."""
import pytest

from counts import parse_lines, value

GETSID = "__x64_sys_getsid"


def count(x86, events, command):
    result = x86.run(f"tacho stat -j -e {events} {command}")
    assert x86.read("/sys/kernel/tracing/dynamic_events") == b""
    return [value(line) for line in parse_lines(result.stderr)]


def test_kprobes(x86):
    events = f"kprobe:{GETSID},kretprobe:{GETSID},kprobe:{GETSID}+5"
    assert count(x86, events, "sh -c 'calls 100 & calls 20; wait'") == [120] * 3


def test_many_returns_may_be_pending(x86):
    script = ('for i in $(seq 40); do sleep 1000 & all="$all $!"; '
              "until grep -q nanosleep /proc/$!/wchan; do :; done; done; kill $all; wait")
    assert count(x86, "kretprobe:hrtimer_nanosleep", f"sh -c '{script}'") == [40]


@pytest.mark.parametrize("depth, calls", [(1, 90), (3, 570)])
def test_uprobes_beside_a_kprobe(x86, depth, calls):
    events = f"uprobe:/usr/bin/family:probed,uretprobe:/usr/bin/family:probed,kprobe:{GETSID}"
    assert count(x86, events, f"sh -c 'family {depth} 10; calls 7'") == [calls, calls, 7]


def test_a_refused_probe_takes_the_others_with_it(x86):
    result = x86.run(f"tacho stat -e kprobe:{GETSID},kprobe:{GETSID}+1 true", check=False)
    assert result.status == 125 and "start of an instruction" in result.stderr
    assert x86.read("/sys/kernel/tracing/dynamic_events") == b""


def test_tracefs_need_not_be_mounted(x86):
    result = x86.run("unshare -m sh -c 'umount /sys/kernel/tracing; "
                     f"tacho stat -j -e kprobe:{GETSID},syscalls:sys_enter_getsid calls 9'")
    assert [value(line) for line in parse_lines(result.stderr)] == [9, 9]
