"""The broker at Debian's paranoid level 3."""
from guest import USER
from inside import PARANOID

SOCKET = "/tmp/broker.sock"
PROBE = "kprobe:__x64_sys_getsid"
STEPS = 50


def test_serves_a_user_who_may_open_nothing(x86):
    def borrow(event, flags="", before=""):
        result = x86.run(f"ulimit -l 0; {before} borrower {flags} {SOCKET} {event}", user=USER)
        return [int(word) for word in result.stdout.split()]

    with x86.setting(PARANOID, 3):
        pid = x86.run(f"tacho broker --socket {SOCKET} --allow-uid {USER} --allow-kernel "
                      f"--allow-event {PROBE} --max-events 40 >broker.log 2>&1 & echo $!; "
                      f"until grep -qs . broker.log; do sleep 0.1; done").stdout.strip()
        try:
            assert "ready" in x86.run("cat broker.log").stdout
            assert x86.run("measure page-faults:u true", user=USER, check=False).status == 2
            assert borrow("watched:u", "-r 60") == [60 * STEPS, 60 * STEPS, 0, 0]
            assert borrow("watched:u", "-j 8", "unshare -Upf")[0] == 8 * STEPS
            samples, _, in_kernel, with_callchain = borrow(PROBE, "-g")
            assert samples == in_kernel == with_callchain == STEPS
            first = x86.run(f"borrower {SOCKET} symbols >copy; grep ' _etext$' copy; rm copy",
                            user=USER).stdout
            assert first == x86.run("grep -m 1 ' _etext$' /proc/kallsyms").stdout

            def refusal(flags):
                return x86.run(f"borrower {flags} {SOCKET} watched:u", user=USER, check=False).stderr

            assert refusal("-k -r 41").startswith("EDQUOT")
            version = tuple(map(int, x86.run("uname -r").stdout.split(".")[:2]))
            assert ("not safe" in refusal("-s")) == (version < (6, 12))
        finally:
            x86.run(f"kill {pid}; while [ -e {SOCKET} ]; do sleep 0.1; done; rm broker.log")
