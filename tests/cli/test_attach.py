"""Recording processes that are running already."""
import fcntl
import os
import re
import signal
import subprocess
import termios
import time
from pathlib import Path
from resource import RLIMIT_MEMLOCK, RLIMIT_NOFILE

import pytest

from driver import FAST, Recording, wait_until
from machine import needs_root, tool
from outputs import ENOUGH_SAMPLES, assert_one_message, assert_whole
from pseudo_terminal import PseudoTerminal
from steering import (FAULTS, FAULT_STACKS, TO_FIRST, Puppet, Session, open_paths, start_beside,
                      start_puppet, status_of, touches, touches_by_perf, wait_for_state)
from toolchain import BUILD_ID, NO_BUILD_ID, run_tool, symbols

EVERYONE = dict(first=20, helper=21, thread=22, child=23)


@pytest.mark.threaded
def test_process_with_its_old_and_new_threads_and_children(anyone, programs):
    puppet = start_puppet(anyone, programs)
    puppet.do(second=5)
    session = Session(anyone, *FAULT_STACKS, "-p", puppet.pid)
    puppet.do(**EVERYONE)
    recording = session.stop()
    assert touches(recording.stacks) == touches_by_perf(anyone) == {
        "puppet first": 20, "helper first": 21, "newcomer first": 22, "puppet second": 23}
    assert_whole(recording.stacks.of_thread("puppet"), *TO_FIRST)
    assert not recording.stacks.through("first").truncated()
    puppet.do(first=1)


@pytest.mark.parametrize("flags, expected", [
    ("-t {helper}", {"helper first": 21}),
    ("-t {pid}", {"puppet first": 20}),
    ("-t {pid},{helper} -t {pid}", {"puppet first": 20, "helper first": 21}),
    ("-i -p {pid},{pid} -t {helper}", {"puppet first": 20, "helper first": 21})])
def test_chosen_threads_and_no_others(tacho, programs, flags, expected):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, *flags.format(**vars(puppet)).split())
    puppet.do(**EVERYONE)
    assert touches(session.stop().stacks) == expected


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_signal_ends_the_recording_and_not_the_target(tacho, programs, number):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, "-p", puppet.pid)
    puppet.do(first=20)
    session.process.send_signal(number)
    assert touches(session.finish().stacks) == {"puppet first": 20}
    puppet.do(first=1)


def test_recording_ends_with_the_last_of_its_targets(tacho, programs):
    early, late = start_puppet(tacho, programs), start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, "-p", f"{early.pid},{late.pid}")
    early.do(first=20)
    tacho.finish(early.process)
    session.send("ping")
    session.send("ping")
    late.do(second=30)
    late.process.kill()
    assert touches(session.finish().stacks) == {"puppet first": 20, "puppet second": 30}


def test_trailing_command_sets_the_time_and_the_status_and_is_not_recorded(tacho, programs):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, "-p", puppet.pid, "--", "sh", "-c", "cat; exit 3")
    puppet.do(first=20)
    stacks = session.finish(status=3).stacks
    assert touches(stacks) == {"puppet first": 20} and stacks.threads == {"puppet"}


@pytest.mark.parametrize("target", ["-p {pid}", "-- sleep 1000", "-p {pid} -- sleep 1000"])
def test_duration(tacho, programs, target):
    target = target.format(pid=start_puppet(tacho, programs).pid)
    start = time.monotonic()
    result = tacho.run("record", *FAULTS, "--duration", "100ms", *target.split())
    assert time.monotonic() - start >= 0.1
    assert Recording(tacho, result).info["lost"] == 0


def test_status_line_on_a_terminal(tacho, programs):
    def wait_for(pattern):
        wait_until(lambda: re.search(pattern, terminal.shown()))

    puppet = start_puppet(tacho, programs)
    with PseudoTerminal() as terminal:
        session = Session(tacho, *FAULTS, "-p", puppet.pid, stderr=terminal.end,
                          prepare=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0))
        wait_for(r"recording 0:0\d, ")
        puppet.do(first=1500)
        session.send("disable")
        wait_for(r"stops\r\033\[Kpaused 0:\d\d, 1,5\d\d samples, 0 lost, [\d.]+ kB")
        terminal.type(b"\x03")
        wait_for(r"Ctrl-C stops(\^C)?\r\033\[Ktacho: 1,5\d\d samples.* in perf.data\n")
        assert "\033" not in session.finish().notices


def test_threads_that_keep_starting_are_each_counted_once(tacho, programs):
    puppet = start_puppet(tacho, programs)
    puppet.do(relay=1)
    named = 0
    for _ in range(100):
        session = Session(tacho, *FAULTS, "-m", "64K", "-p", puppet.pid)
        puppet.do(relay=2)
        recording = session.stop()
        found = touches(recording.stacks)
        assert sum(found.values()) == 2, recording.notices
        # A thread has no name if it and its creators all ended before /proc could be read.
        assert all(key == "puppet first" or key.startswith(":") for key in found)
        named += found["puppet first"]
    assert named > 180


@pytest.mark.parametrize("identity", [BUILD_ID, NO_BUILD_ID], ids=["build_id", "inode"])
@pytest.mark.parametrize("mode", [[], ["headless"]], ids=["ordinary", "main_thread_ended"])
def test_program_that_was_replaced_keeps_its_names(anyone, programs, identity, mode):
    program = anyone.copy_in(programs.build("puppet.c", identity))
    puppet = Puppet(start_beside(anyone, program, *mode))
    wait_until(lambda: not mode or status_of(puppet.pid, "State") == "Z")
    program.unlink()
    anyone.copy_in(programs.build("named.c", identity), program.name)
    session = Session(anyone, *FAULT_STACKS, "-p", puppet.pid)
    puppet.do(first=20, helper=21)
    recording = session.stop()
    assert touches(recording.stacks) == {"puppet first": 20, "helper first": 21}
    assert not recording.stacks.through("first").truncated()


def test_stripped_program_has_whole_stacks(tacho, programs):
    program = tacho.copy_in(programs.build("puppet.c"))
    nameless = {name: f"[puppet+{start:#x}]" for name, (start, _) in symbols(program).items()}
    run_tool("strip", program)
    puppet = Puppet(start_beside(tacho, program))
    session = Session(tacho, *FAULT_STACKS, "-p", puppet.pid)
    puppet.do(first=20)
    [path] = session.stop().stacks.paths_to(nameless["first"])
    assert path[0] == nameless["_start"]
    assert path[-4:] == tuple(nameless[name] for name in ("serve", "obey", "fault", "first"))


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_that_compiled_its_code_before(unprivileged, flag):
    script = ("function hot(n) { let s = 0; while (n--) s = (s * 31 + n) % 1000003; return s }"
              "function run(ms) { const from = process.cpuUsage();"
              "  while (process.cpuUsage(from).user < ms * 1000) hot(100000); console.log() }"
              "run(30); process.stdin.on('data', () => run(100))")
    node = start_beside(unprivileged, tool("node"), flag, "-e", script)
    try:
        node.stdout.readline()
        session = Session(unprivileged, "-e", "cpu-clock", "-F", "450", "-p", node.pid, "--", "cat")
        # It holds back the end of its jitdump until it exits.
        unprivileged.finish(node, typed=b"\n")
        stacks = session.finish().stacks
    finally:
        Path(f"/tmp/perf-{node.pid}.map").unlink(missing_ok=True)
    whole = stacks.where(lambda stack: re.fullmatch(r"_start;.*;node::Start;.*\bhot [^;]*_\[j\]",
                                                    ";".join(stack.user)))
    assert whole.count >= ENOUGH_SAMPLES and "[anon]" not in whole.functions, stacks


@needs_root
@pytest.mark.parametrize("identity", [BUILD_ID, NO_BUILD_ID], ids=["build_id", "inode"])
@pytest.mark.parametrize("attaches", [False, True], ids=["launched", "attached"])
def test_container_has_its_own_file_at_the_path(tacho, programs, identity, attaches):
    if subprocess.call([tool("unshare"), "-mpf", "true"]):
        pytest.skip("cannot make namespaces")
    decoy = tacho.copy_in(programs.build("named.c", identity), "bin/server")
    container = (tool("unshare"), "-mpf", "--mount-proc", "sh", "-ec",
                 f"mount -t tmpfs none bin; cp {programs.build('puppet.c', identity)} {decoy}; "
                 f"exec {decoy}")
    if attaches:
        puppet = Puppet(start_beside(tacho, *container))
        outer = puppet.process.pid
        inner = Path(f"/proc/{outer}/task/{outer}/children").read_text().strip()
        session = Session(tacho, *FAULT_STACKS, "-p", inner, "--", "cat")
    else:
        session = Session(tacho, *FAULT_STACKS, "--", *container)
        puppet = Puppet(session.process)
    assert puppet.pid == 1
    puppet.do(first=20, child=21)
    # The file goes with the container, which on a busy machine can end before tacho has had a turn.
    wait_until(lambda: str(decoy) in open_paths(session.process.pid))
    stacks = session.finish().stacks
    assert touches(stacks) == {"server first": 20, "server second": 21}
    assert_whole(stacks, *TO_FIRST)


def test_recorder_idles_after_a_thread_has_ended(tacho, programs):
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, "-p", puppet.pid)
    puppet.do(helper=5, dismiss=0)
    # A thread that polled the events of the one that has ended would never sleep.
    wait_for_state(session.process.pid, "S")
    puppet.do(first=20)
    assert touches(session.stop().stacks) == {"helper first": 5, "puppet first": 20}


def test_600_threads_and_the_limit_on_descriptors(unprivileged, programs):
    def record(limit, **options):
        return unprivileged.run("record", *FAST, "-p", crowd.pid, "--", "sh", "-c", "ulimit -n",
                                limits={RLIMIT_NOFILE: limit}, **options)

    crowd = start_beside(unprivileged, programs.workload("crowd"), 600)
    crowd.stdout.readline()
    refusal = record(256, status=125)
    assert_one_message(refusal, "", "ulimit -n")
    assert unprivileged.files() == []
    needed = int(re.search(r"needs (\d+) descriptors", refusal.stderr)[1])
    assert record((1024, needed)).stdout == "1024\n"


def test_two_recorders_without_lockable_memory(loner, programs):
    puppet = start_puppet(loner, programs)
    sessions = {name: Session(loner, *FAULTS, "-p", puppet.pid, "-o", name, "-g",
                              limits={RLIMIT_MEMLOCK: 0}) for name in ("one", "two")}
    puppet.do(first=2)
    for name, session in sessions.items():
        assert re.search(r"rings are .*KiB.*ulimit -l", session.stop().notices)
        assert touches(Recording(loner, name=name).stacks) == {"puppet first": 2}


def test_recorder_that_is_kept_to_one_cpu(tacho, programs):
    cpus = sorted(os.sched_getaffinity(0))
    puppet = start_puppet(tacho, programs)
    session = Session(tacho, *FAULTS, "-p", puppet.pid,
                      prepare=lambda: os.sched_setaffinity(0, cpus[:1]))
    for cpu in cpus:
        os.sched_setaffinity(puppet.pid, [cpu])
        puppet.do(first=20)
    assert touches(session.stop().stacks) == {"puppet first": 20 * len(cpus)}


@needs_root
def test_process_of_another_user_is_refused(tacho, unprivileged, programs):
    result = unprivileged.run("record", *FAST, "-p", start_puppet(tacho, programs).pid, status=125)
    assert_one_message(result, "cpu-clock", "root")
    assert unprivileged.files() == []


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_target_that_has_ended_but_was_not_waited_for(tacho, flag):
    zombie = start_beside(tacho, "true")
    wait_until(lambda: status_of(zombie.pid, "State") == "Z")
    assert_one_message(tacho.run("record", *FAST, flag, zombie.pid, status=125), "", "ps")
