"""`tacho record` on a running system of eight CPUs in two sockets."""
import struct
from collections import Counter

import pytest

from guest import ROOT, USER
from inside import PARANOID
from steering import Steered, as_user, assert_three_naps, by_thread, callers

CALL, RETURN = "syscalls:sys_enter_getsid", "syscalls:sys_exit_getsid"
# Large rings are slow to set up under emulation. These hold all the samples of any test.
EVERY, STACKS = "-c 1 -m 256K", "--call-graph dwarf,4096"
EVERY_CALL = f"-e {CALL} {EVERY}"
KPROBE = "kprobe:__x64_sys_getsid"
CPUS = range(8)
OLD_STACK, NEW_STACK = ("main", "call_on", "getsid"), ("main", "getsid")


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
        start_caller old; start -a {STACKS} {EVERY_CALL}
        {make_calls(CPUS)} ask gone 3 7; taskset -c 6 calls 5; stop""")
    assert callers(recording.stacks) == {
        ("old", OLD_STACK): 108, ("gone", OLD_STACK): 7, ("calls", NEW_STACK): 5}
    assert Counter(recording.perf_script(tmp_path, "comm")) == {
        ("old",): 108, ("gone",): 7, ("calls",): 5}


def test_top_sums_all_cpus_across_refreshes(x86):
    watched = Steered(x86, f"""
        start_caller old; mkfifo control ack
        tacho top --control fd:7,8 -a {STACKS} {EVERY_CALL} --no-decay -d 1h -n --no-inline \\
            -s comm,symbol 7<control 8>ack &
        recorder=$!; exec 7>control 8<ack; control ping
        {make_calls(CPUS)} control snapshot; taskset -c 6 calls 5; stop""")
    assert [line.split()[2:4] for line in watched.lines if line.endswith(" getsid")] == [
        ["108", "old"], ["108", "old"], ["5", "calls"]]


def test_kernel_threads_and_idle_cpus(x86):
    recording = Steered(x86, f"""
        start_caller old
        start -a {STACKS} {EVERY} -e cpu-clock/freq=50/,kprobe:migration_cpu_stop
        ask old 3 0; ask old 6 0
        until [ $(tacho script -G -F comm 2>/dev/null | grep -c swapper) -ge 100 ]; do :; done
        stop""")
    idle = recording.export("--event cpu-clock/freq=50/").of_thread("swapper")
    assert idle.where(lambda stack: "do_idle_[k]" in stack.kernel).count >= 15
    assert not idle.functions
    moves = recording.export("--event kprobe:migration_cpu_stop")
    assert {"migration/0", "migration/3"} <= moves.threads
    assert {(stack.user, stack.kernel[:2], stack.kernel[-1]) for stack in moves} == {
        ((), ("ret_from_fork_[k]", "kthread_[k]"), "migration_cpu_stop_[k]")}


def test_chosen_cpus_know_what_was_mapped_on_others(x86):
    recording = Steered(x86, f"""
        start -C 1,4-5 {STACKS} {EVERY_CALL}
        start_caller old taskset -c 7; {make_calls(CPUS)} stop""")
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
        start {STACKS} {EVERY_CALL} -G outer
        {make_calls(CPUS)} ask outsider 2 1000; calls 1000
        ask visitor 5 1000; move outer $visitor; ask visitor 5 7; move . $visitor; ask visitor 5 900
        sh -c 'echo $$ >/sys/fs/cgroup/outer/cgroup.procs; calls 3; true'
        stop""")
    assert callers(recording.stacks) == {
        ("old", OLD_STACK): 108, ("visitor", OLD_STACK): 7, ("calls", NEW_STACK): 3}


def test_a_cgroup_for_each_event(x86, cgroups):
    recording = Steered(x86, f"""
        start_caller a; move outer $!; start_caller b; move other $!; start_caller c
        start {EVERY} -e {CALL},{CALL},{CALL} -G outer,other,
        ask a 1 1; ask b 1 20; ask c 6 300; stop""")
    assert [by_thread(recording.export(f"--event {CALL}{suffix}"))
            for suffix in ("@outer", "@other", "")] == [
        {"a": 1}, {"b": 20}, {"a": 1, "b": 20, "c": 300}]


@pytest.mark.parametrize("recorder", [ROOT, USER])
def test_one_user(x86, recorder):
    with x86.setting(PARANOID, 2):
        recording = Steered(x86, f"""
            for user in {ROOT} {USER} {USER + 1}; do
                serve $user {as_user("$user")} sh; ask $user echo
            done
            mkfifo go; {as_user(USER)} faults 1 7 <>go & old=$!
            until [ $(ls /proc/$old/task | wc -l) = 2 ]; do :; done
            as='{as_user(recorder)}'; start -u {USER} -e page-faults -c 1 -m 256K
            ask {ROOT} 'faults 1 100 </dev/null; echo'
            ask {USER + 1} 'faults 1 300 </dev/null; echo'
            ask {USER} 'faults 1 50 </dev/null; echo'
            echo >go; wait $old; stop""")
    assert by_thread(recording.stacks.through("touch")) == {"toucher-1": 57}
    assert "tacho" not in recording.stacks.threads


@pytest.fixture
def hotplug(x86):
    yield
    x86.run("for file in /sys/devices/system/cpu/cpu[1-7]/online; do echo 1 >$file; done")


@pytest.mark.parametrize("target", ["-p $!", "-a --threads", "-G outer"])
def test_a_cpu_goes_offline_and_returns(x86, hotplug, cgroups, target):
    recording = Steered(x86, f"""
        start_caller old; move outer $!; start {STACKS} {EVERY_CALL} {target}
        ask old 5 1; ask old 4 0; unplug 5; ask old 4 4; replug 5; readers; ask old 5 10
        taskset -c 5 sh -c 'echo $$ >/sys/fs/cgroup/outer/cgroup.procs; exec calls 4'; stop""")
    new = {} if "-p" in target else {("calls", NEW_STACK): 4}
    assert callers(recording.stacks) == {("old", OLD_STACK): 15, **new}
    assert recording.lines == [f"tacho-cpu{cpu} {cpu}" for cpu in CPUS]
    assert len(recording.notices.splitlines()) == 1


def test_each_event_keeps_its_name_and_state_when_a_cpu_returns(x86, hotplug, tmp_path):
    recording = Steered(x86, f"""
        start_caller old
        start -a {EVERY} -e '{{{CALL},{RETURN}}}:S,{KPROBE},page-faults'
        control 'disable page-faults'; ask old 5 30; ask old 4 0; unplug 5; replug 5
        ask old 5 40; taskset -c 5 faults 1 9; stop""")
    samples = recording.perf_script(tmp_path, "comm,period,event")
    # The first sample after each opening comes before any return.
    assert Counter(sample[1:] for sample in samples if sample[0] in ("old", "toucher-1")) == {
        ("1", f"{CALL}:S:"): 70, ("1", f"{RETURN}:S:"): 68, ("1", f"{KPROBE}:"): 70}


def test_online_cpus_with_holes(x86, hotplug, tmp_path):
    recording = Steered(x86, f"""
        for cpu in 1 4 5; do plug $cpu 0; done
        start_caller old; as='taskset -c 3'; start -a {EVERY_CALL} --threads=core; readers
        {make_calls([0, 2, 3, 6, 7])} plug 4 1; stop""")
    assert_layout(recording, tmp_path, [([0], "0"), ([2, 3], "2-3"), ([6, 7], "6-7")])
    assert "CPU 4 has come online, and is not recorded" in recording.notices


def test_a_command_inherits_a_kprobe(x86):
    recording = Steered(x86, f"""
        start_caller old
        tacho record {STACKS} {EVERY} -e {KPROBE} \\
            sh -c 'calls 20 & calls 10; wait; echo 2 5 >old.in; read -r _ <old.out'
        cat /sys/kernel/tracing/dynamic_events""")
    stacks = recording.stacks
    assert callers(stacks) == {("calls", NEW_STACK): 30} and not recording.lines
    assert {stack.kernel for stack in stacks} == {
        ("entry_SYSCALL_64_after_hwframe_[k]", "do_syscall_64_[k]", "__x64_sys_getsid_[k]")}


def test_perf_reads_the_fields_of_a_filtered_tracepoint(x86, tmp_path):
    recording = Steered(x86, f"tacho record -a {EVERY_CALL} --filter 'pid >= 97' calls 100")
    assert recording.perf_script(tmp_path, "trace") == [
        ("pid:", f"0x{pid:08x}") for pid in (99, 98, 97)]


def test_leader_sampling_leaves_out_children_before_linux_6_12(x86):
    recording = Steered(x86, f"""
        tacho record -m 256K -c 10 -e '{{{RETURN},{CALL}}}:S' \\
            taskset -c 2 sh -c 'calls 300; exec calls 20'""")
    assert recording.export(f"--event {RETURN}").count == 2
    assert recording.export(f"--event {CALL} --weight period").count == 20
    assert "children are left out" in recording.notices and "Linux 6.12" in recording.notices


def test_losses_of_all_cpus_add_up(x86):
    recording = Steered(x86, f"""
        start_caller old; start -a -e {CALL} -c 1 -m 4K
        kill -STOP $recorder; for cpu in 1 4 7; do ask old $cpu 500; done; kill -CONT $recorder
        ask old 1 10; stop""")
    assert recording.summary.lost and sum(recording.summary[:2]) == 1510


def assert_no_wait_after_exit(recording):
    for kind in "blocked", "runnable":
        assert not recording.waits(kind).where(lambda stack: "do_task_dead_[k]" in stack.kernel)


OFF_CPU = f"--off-cpu -F 20 -m 1M {STACKS}"


def test_off_cpu_of_all_cpus(x86):
    recording = Steered(x86, f"start -a {OFF_CPU}; nap 3; faults 3 1; stop")
    assert_three_naps(recording)
    assert_no_wait_after_exit(recording)
    assert "swapper" not in recording.waits().threads


def test_off_cpu_of_a_cgroup(x86, cgroups, tmp_path):
    recording = Steered(x86, f"""
        serve shell sh; move outer $!; start_caller outsider
        start_caller leaver; leaver=$!; move outer $leaver; start_caller stayer; move outer $!
        start -G outer {OFF_CPU}; ask shell 'nap 3; echo'; nap 1; ask outsider 1 1
        ask leaver 1 0; until grep -q '^State:.S' /proc/$leaver/status; do :; done
        move . $leaver; ask leaver 1 0; ask stayer 2 0; stop""")
    assert_three_naps(recording)
    assert_no_wait_after_exit(recording)
    # A wait is stamped with its end, and that of the leaver must end when it runs again.
    threads = [thread for thread, event in recording.perf_script(tmp_path, "comm,event")
               if event in ("blocked:", "runnable:")]
    assert "leaver" in threads and "leaver" not in threads[threads.index("stayer"):]
    assert "outsider" not in threads


@pytest.mark.parametrize("level, has_stacks", [(1, True), (2, False)])
def test_off_cpu_of_an_ordinary_users_command(x86, level, has_stacks):
    with x86.setting(PARANOID, level):
        recording = Steered(x86, "tacho record --off-cpu -F 20 sh -c 'nap 3; true'", USER)
    assert ("will have no stacks" in recording.notices) == (not has_stacks)
    if has_stacks:
        assert_three_naps(recording)
        assert_no_wait_after_exit(recording)
    else:
        blocked = recording.waits(weight="period").of_thread("nap")
        assert blocked.count > 60e6 and not blocked.functions


@pytest.mark.parametrize("flags", ["--switch-output --threads=numa -z", "--overwrite"])
def test_each_piece_is_complete(x86, flags):
    recording = Steered(x86, f"""
        start_caller old; start -a {STACKS} {EVERY_CALL} {flags}
        {make_calls(CPUS)} start_caller new; ask new 1 2; calls 3; next_piece
        ask old 7 4; ask new 0 5; stop""")
    # The last piece of --overwrite has no time in its name.
    names = recording.output("ls -d perf.data.2*; ls -d perf.data 2>/dev/null || true").split()
    assert [callers(recording.export(f"-i {name}")) for name in names] == [
        {("old", OLD_STACK): 108, ("new", OLD_STACK): 2, ("calls", NEW_STACK): 3},
        {("old", OLD_STACK): 4, ("new", OLD_STACK): 5}]


def test_overwriting_keeps_the_latest_samples_of_all_cpus(x86):
    recording = Steered(x86, f"""
        start_caller early; start_caller flood; start_caller old
        start -a -e {CALL} -c 1 --overwrite -m 8K
        ask early 2 10; for cpu in 2 3 4; do ask flood $cpu 1000; done; {make_calls(CPUS)} stop""")
    kept = by_thread(recording.stacks)
    assert kept == {"old": 108, "flood": recording.summary.samples - 108}
    assert f"{3010 - kept['flood']:,} older samples were overwritten" in recording.notices
