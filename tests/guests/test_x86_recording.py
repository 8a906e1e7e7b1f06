"""`tacho record` on a running system of eight CPUs in two sockets."""
import struct
from collections import Counter

import pytest

from guest import ROOT, USER
from inside import PARANOID
from outputs import from_main
from steering import Steered, as_user, by_thread, callers, ending_in

CALL, RETURN = "syscalls:sys_enter_getsid", "syscalls:sys_exit_getsid"
EVERY_CALL = f"-e {CALL} -c 1"
CPUS = range(8)
OLD_STACK, NEW_STACK = ("main", "call_on", "getsid"), ("main", "getsid")
SYSTEM = "/sys/devices/system/cpu"


def calls_on(cpus):
    """Each CPU has a number of its own, so that a mix-up shows."""
    return {cpu: 10 + cpu for cpu in cpus}


def make_calls(cpus):
    return "".join(f"ask old {cpu} {count}; " for cpu, count in calls_on(cpus).items())


def cpus_in(lane):
    """The number of samples from each CPU, in a data.N of one tracepoint."""
    record_sample, cpu_offset, cpus, at = 9, 32, Counter(), 0
    while at < len(lane):
        kind, _, size = struct.unpack_from("IHH", lane, at)
        if kind == record_sample:
            cpus.update(struct.unpack_from("I", lane, at + cpu_offset))
        at += size
    return cpus


def assert_layout(recording, directory, threads):
    """`threads` has the CPUs and the affinity of each."""
    assert recording.lines == [f"tacho-cpu{cpus[0]} {affinity}" for cpus, affinity in threads]
    expected = calls_on(cpu for cpus, _ in threads for cpu in cpus)
    assert recording.summary[:2] == (sum(expected.values()), 0)
    assert Counter(recording.perf_script(directory, "comm,cpu")) == {
        ("old", f"[{cpu:03}]"): count for cpu, count in expected.items()}
    assert {path.name: cpus_in(path.read_bytes()) for path in directory.glob("perf.data/data.*")
            } == {f"data.{number}": calls_on(cpus) for number, (cpus, _) in enumerate(threads)}


SOCKETS = [([0, 1, 2, 3], "0-3"), ([4, 5, 6, 7], "4-7")]
LAYOUTS = {
    "-a --threads": [([cpu], cpu) for cpu in CPUS],
    "-a --threads=core": [([cpu, cpu + 1], f"{cpu}-{cpu + 1}") for cpu in CPUS[::2]],
    "-p $! --threads=package": SOCKETS,
    "-a --threads=numa": SOCKETS,
    "-C 1-3,6 --threads=core": [([1], "1"), ([2, 3], "2-3"), ([6], "6")],
    "-C 1-6 --threads=4-7/0:0-3/5,7": [([4, 5, 6], "0"), ([1, 2, 3], "5,7")],
    "-a --threads=0-1/7:5/0-1": [([0, 1], "7"), ([5], "0-1"), ([2, 3, 4, 6, 7], "2-4,6-7")],
}


@pytest.mark.parametrize("flags", LAYOUTS)
def test_layout(x86, tmp_path, flags):
    recording = Steered(x86, f"start_caller old; start {EVERY_CALL} {flags}; readers; "
                             f"{make_calls(CPUS)} stop")
    assert_layout(recording, tmp_path, LAYOUTS[flags])
    assert ("leaves out CPUs 2-4,6-7" in recording.notices) == ("0-1/7" in flags)


def test_all_cpus_have_whole_stacks_of_old_and_new_processes(x86, tmp_path):
    recording = Steered(x86, f"""
        cp /usr/bin/caller deleted; serve gone ./deleted gone; ask gone 0 0; rm deleted
        start_caller old; start -a -g {EVERY_CALL}
        {make_calls(CPUS)} ask gone 3 7; taskset -c 6 calls 5; stop""")
    assert callers(recording.stacks) == {
        ("old", OLD_STACK): 108, ("gone", OLD_STACK): 7, ("calls", NEW_STACK): 5}
    assert Counter(recording.perf_script(tmp_path, "comm")) == {
        ("old",): 108, ("gone",): 7, ("calls",): 5}


def test_kernel_threads_and_idle_cpus(x86, tmp_path):
    recording = Steered(x86, """
        start_caller old; start -a -g -e cpu-clock/freq=50/ -e kprobe:migration_cpu_stop/period=1/
        ask old 3 0; ask old 6 0; sleep 0.5; stop""")
    idle = recording.stacks.of_thread("swapper")
    assert idle.where(lambda stack: "do_idle_[k]" in stack.kernel).count >= 15
    assert not idle.functions
    moves = recording.export("--event kprobe:migration_cpu_stop")
    assert {"migration/0", "migration/3"} <= moves.threads
    assert {(stack.user, stack.kernel[:2], stack.kernel[-1]) for stack in moves} == {
        ((), ("ret_from_fork_[k]", "kthread_[k]"), "migration_cpu_stop_[k]")}
    assert {("swapper",), ("migration/3",)} <= set(recording.perf_script(tmp_path, "comm"))


def test_chosen_cpus_know_what_was_mapped_on_others(x86):
    recording = Steered(x86, f"""
        start -C 1,4-5 -g {EVERY_CALL}; start_caller old taskset -c 7; {make_calls(CPUS)} stop""")
    assert callers(recording.stacks) == {("old", OLD_STACK): 11 + 14 + 15}


@pytest.fixture
def cgroups(x86):
    x86.run("cd /sys/fs/cgroup; mkdir -p outer/inner other")
    yield
    x86.run("cd /sys/fs/cgroup; rmdir outer/inner outer other")


def test_one_cgroup(x86, cgroups):
    recording = Steered(x86, f"""
        start_caller old; move outer/inner $!
        start_caller outsider; move other $!
        start_caller visitor; visitor=$!
        start -g {EVERY_CALL} -G outer
        {make_calls(CPUS)} ask outsider 2 1000; calls 1000
        ask visitor 5 1000; move outer $visitor; ask visitor 5 7; move . $visitor; ask visitor 5 900
        sh -c 'echo $$ >/sys/fs/cgroup/outer/cgroup.procs; calls 3; true'
        stop""")
    assert callers(recording.stacks) == {
        ("old", OLD_STACK): 108, ("visitor", OLD_STACK): 7, ("calls", NEW_STACK): 3}


def test_a_cgroup_for_each_event(x86, cgroups):
    recording = Steered(x86, f"""
        start_caller a; move outer $!; start_caller b; move other $!; start_caller c
        start -c 1 -e {CALL},{CALL},{CALL} -G outer,other,
        ask a 1 1; ask b 1 20; ask c 6 300; stop""")
    assert [by_thread(recording.export(f"--event {CALL}{suffix}"))
            for suffix in ("@outer", "@other", "")] == [
        {"a": 1}, {"b": 20}, {"a": 1, "b": 20, "c": 300}]


@pytest.mark.parametrize("recorder", [ROOT, USER])
def test_one_user(x86, recorder):
    with x86.setting(PARANOID, 2):
        recording = Steered(x86, f"""
            start_caller old {as_user(USER)}; start_caller stranger {as_user(USER + 1)}
            start_caller root; serve shell {as_user(USER)} sh; ask shell echo
            as='{as_user(recorder)}'; start -u {USER} -g -e page-faults -c 1
            for name in old stranger root; do ask $name 3 0; done
            {as_user(USER + 1)} faults 2 30; faults 2 40
            ask shell 'faults 1 50 </dev/null; echo'
            echo | ask old 5 0; stop""")
    assert by_thread(recording.stacks.through("touch")) == {"toucher-1": 50}
    assert not {"stranger", "root", "tacho", "toucher-2"} & recording.stacks.threads


def test_running_processes_of_one_user(x86):
    recording = Steered(x86, f"""
        start_caller old {as_user(USER)}; start_caller stranger {as_user(USER + 1)}
        start -u {USER} -g {EVERY_CALL}; {make_calls(CPUS)} ask stranger 1 9; calls 9; stop""")
    assert callers(recording.stacks) == {("old", OLD_STACK): 108}


@pytest.fixture
def hotplug(x86):
    yield
    x86.run(f"for file in {SYSTEM}/cpu[1-7]/online; do echo 1 >$file; done")


@pytest.mark.parametrize("target", ["-a", "-p $!", "-a --threads", "-G outer"])
def test_a_cpu_goes_offline_and_returns(x86, hotplug, cgroups, target):
    recording = Steered(x86, f"""
        start_caller old; move outer $!; start -g {EVERY_CALL} {target}
        ask old 5 1; ask old 4 0; plug 5 0; ask old 4 20; plug 5 1; readers; ask old 5 300
        taskset -c 5 sh -c 'echo $$ >/sys/fs/cgroup/outer/cgroup.procs; exec calls 4'; stop""")
    new = {} if "-p" in target else {("calls", NEW_STACK): 4}
    assert callers(recording.stacks) == {("old", OLD_STACK): 321, **new}
    assert recording.lines == [f"tacho-cpu{cpu} {cpu}" for cpu in CPUS]
    assert len(recording.notices.splitlines()) == 1


def test_each_event_keeps_its_name_and_state_when_a_cpu_returns(x86, hotplug, tmp_path):
    recording = Steered(x86, f"""
        start_caller old
        start -a -c 1 -e '{{{CALL},{RETURN}}}:S' -e kprobe:__x64_sys_getsid -e kprobe:ksys_sync
        ask old 5 30; ask old 4 0; control 'disable kprobe:ksys_sync'; plug 5 0; plug 5 1
        ask old 5 40; taskset -c 5 sync; stop""")
    samples = Counter(recording.perf_script(tmp_path, "period,event"))
    # The first sample after each opening comes before any return.
    assert samples == {("1", f"{CALL}:"): 70, ("1", f"{RETURN}:"): 68,
                       ("1", "kprobe:__x64_sys_getsid:"): 70}


def test_online_cpus_with_holes(x86, hotplug, tmp_path):
    recording = Steered(x86, f"""
        for cpu in 1 4 5; do echo 0 >{SYSTEM}/cpu$cpu/online; done
        start_caller old; as='taskset -c 3'; start -a {EVERY_CALL} --threads=core; readers
        {make_calls([0, 2, 3, 6, 7])} plug 4 1; stop""")
    assert_layout(recording, tmp_path, [([0], "0"), ([2, 3], "2-3"), ([6, 7], "6-7")])
    assert "CPU 4 has come online, and is not recorded" in recording.notices


@pytest.mark.parametrize("target, threads", [
    ("-a", {"calls": 30, "old": 5}), ("", {"calls": 30})], ids=["all", "command"])
def test_kprobe_with_stacks(x86, target, threads):
    recording = Steered(x86, f"""
        start_caller old
        tacho record {target} -g -c 1 -e kprobe:__x64_sys_getsid \\
            sh -c 'calls 20 & calls 10; wait; echo 2 5 >old.in; read -r _ <old.out'
        cat /sys/kernel/tracing/dynamic_events""")
    stacks = recording.stacks
    assert by_thread(stacks) == threads and not recording.lines
    assert {from_main(stack.user) for stack in stacks.of_thread("calls")} == {NEW_STACK}
    assert {stack.kernel for stack in stacks} == {
        ("entry_SYSCALL_64_after_hwframe_[k]", "do_syscall_64_[k]", "__x64_sys_getsid_[k]")}


def test_perf_reads_the_fields_of_a_filtered_tracepoint(x86, tmp_path):
    recording = Steered(x86, f"tacho record -a {EVERY_CALL} --filter 'pid >= 97' calls 100")
    assert recording.perf_script(tmp_path, "trace") == [
        ("pid:", f"0x{pid:08x}") for pid in (99, 98, 97)]


@pytest.mark.parametrize("target, calls", [("", 20), ("-a", 320)], ids=["command", "all"])
def test_leader_sampling(x86, target, calls):
    recording = Steered(x86, f"""
        tacho record {target} -c 10 -e '{{{RETURN},{CALL}}}:S' \\
            taskset -c 2 sh -c 'calls 300; exec calls 20'""")
    assert recording.export(f"--event {RETURN}").count == calls // 10
    assert recording.export(f"--event {CALL} --weight period").count == calls
    assert ("needs Linux 6.12" in recording.notices) == (not target)


def sleeps_of(recording):
    """The stacks of nap's waits in rest(), by number."""
    return recording.export("--event blocked --weight samples").through("rest")


def assert_three_naps(recording):
    stacks = sleeps_of(recording)
    sleeps = stacks.where(lambda stack: "do_nanosleep_[k]" in stack.kernel)
    assert callers(sleeps) == {("nap", ("main", "rest", "nanosleep", "clock_nanosleep")): 3}
    # The timer is set a moment before the thread leaves its CPU.
    assert ending_in(recording.stacks, "[blocked]").through("rest").count > 60e6


def assert_no_wait_after_exit(recording):
    waits = recording.stacks.where(lambda stack: stack.kernel[-1:] in [
        ("[blocked]",), ("[runnable]",)])
    assert not waits.where(lambda stack: "do_task_dead_[k]" in stack.kernel)
    assert not waits.of_thread("nap").where(lambda stack: len(stack.kernel) == 1)


OFF_CPU = "--off-cpu -F 20"


def test_off_cpu_of_all_cpus(x86):
    recording = Steered(x86, f"start -a {OFF_CPU}; nap 3; faults 3 1; sleep 0.2; stop")
    assert_three_naps(recording)
    assert_no_wait_after_exit(recording)
    assert "swapper" not in recording.export("--event blocked").threads


def test_off_cpu_of_a_cgroup(x86, cgroups):
    recording = Steered(x86, f"""
        serve shell sh; move outer $!; start_caller outsider; start -G outer {OFF_CPU}
        ask shell 'nap 3; echo'; nap 2; ask outsider 1 1; stop""")
    assert_three_naps(recording)
    assert_no_wait_after_exit(recording)
    assert "outsider" not in recording.stacks.threads


def test_a_wait_ends_though_its_thread_has_left_the_cgroup(x86, cgroups, tmp_path):
    recording = Steered(x86, f"""
        start_caller leaver; leaver=$!; move outer $leaver; start_caller stayer; move outer $!
        start -G outer {OFF_CPU}
        ask leaver 1 0; until grep -q '^State:.S' /proc/$leaver/status; do :; done
        move . $leaver; ask leaver 1 0; ask stayer 2 0; stop""")
    # A wait is stamped with its end.
    threads = [thread for thread, event in recording.perf_script(tmp_path, "comm,event")
               if event in ("blocked:", "runnable:")]
    assert set(threads[:threads.index("stayer")]) == {"leaver"}
    assert set(threads[threads.index("stayer"):]) == {"stayer"}


@pytest.mark.parametrize("user, level", [(ROOT, 2), (USER, 1), (USER, 2)])
def test_off_cpu_of_a_command(x86, user, level):
    has_stacks = user == ROOT or level == 1
    with x86.setting(PARANOID, level):
        recording = Steered(x86, f"tacho record {OFF_CPU} sh -c 'nap 3; true'", user)
    assert ("will have no stacks" in recording.notices) == (not has_stacks)
    if has_stacks:
        assert_three_naps(recording)
        assert_no_wait_after_exit(recording)
    else:
        blocked = recording.export("--event blocked --weight period").of_thread("nap")
        assert blocked.count > 60e6 and blocked.functions == {"[blocked]"}


def pieces(recording):
    return [callers(recording.export(f"-i {name}"))
            for name in recording.output("ls -d perf.data.*").split()]


@pytest.mark.parametrize("flags", ["--switch-output", "--switch-output --threads=numa -z",
                                   "--overwrite"])
def test_each_piece_is_complete(x86, flags):
    recording = Steered(x86, f"""
        start_caller old; start -a -g {EVERY_CALL} {flags}
        {make_calls(CPUS)} start_caller new; ask new 1 2; calls 3; next_piece
        ask old 7 4; ask new 0 5; stop""")
    assert pieces(recording) == [
        {("old", OLD_STACK): 108, ("new", OLD_STACK): 2, ("calls", NEW_STACK): 3},
        {("old", OLD_STACK): 4, ("new", OLD_STACK): 5}]


def test_overwriting_keeps_the_latest_samples_of_all_cpus(x86):
    recording = Steered(x86, f"""
        start_caller early; start_caller flood; start_caller old
        start -a {EVERY_CALL} --overwrite -m 8K
        ask early 2 10; for cpu in 2 3 4; do ask flood $cpu 1000; done; {make_calls(CPUS)} stop""")
    kept = by_thread(recording.stacks)
    assert kept == {"old": 108, "flood": recording.summary.samples - 108}
    assert f"{3010 - kept['flood']:,} older samples were overwritten" in recording.notices
