"""The broker at Debian's paranoid level 3."""
from guest import USER
from inside import PARANOID

PROBE = "kprobe:__x64_sys_getsid"
STEPS = 50
# One command, since nothing that a command starts outlives it.
SCRIPT = f"""
tacho broker --socket socket --allow-uid {USER} --allow-kernel --allow-event {PROBE} \
    --max-events 12 2>log &
until grep -qs . log; do sleep 0.1; done
ulimit -l 0
as_user() {{ nsenter -S {USER} -G {USER} "$@" 2>&1; }}
echo alone $(as_user measure page-faults:u true)
echo rounds $(as_user borrower -r 20 socket watched:u)
echo nested $(as_user unshare -Upf borrower -j 8 socket watched:u)
echo probe $(as_user borrower -g socket {PROBE})
echo hoard $(as_user borrower -k -r 13 socket watched:u)
echo sigtrap $(as_user borrower -s socket watched:u)
echo symbol $(as_user borrower socket symbols | grep ' _stext$')
echo real $(grep -m 1 ' _stext$' /proc/kallsyms)
echo release $(uname -r)
kill $!; wait $! && rm log && ! test -e socket
"""


def test_serves_a_user_who_may_open_nothing(x86):
    with x86.setting(PARANOID, 3):
        said = dict(line.split(" ", 1) for line in x86.run(SCRIPT).stdout.splitlines())
    assert "perf_event_paranoid is 3" in said["alone"]
    assert said["rounds"] == f"{20 * STEPS} {20 * STEPS} 0 0"
    assert said["nested"] == f"{8 * STEPS} {8 * STEPS} 0 0"
    assert said["probe"] == f"{STEPS} {STEPS} {STEPS} {STEPS}"
    assert said["hoard"].startswith("EDQUOT")
    assert said["symbol"] == said["real"] and said["real"].startswith("ffff")
    version = tuple(map(int, said["release"].split(".")[:2]))
    assert ("not safe" in said["sigtrap"]) == (version < (6, 12))
