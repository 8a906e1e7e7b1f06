"""CPUs, cgroups and kernel events on eight CPUs in two sockets."""
import re

import pytest

from inside import Refusal, cases_of, measure, record, run_case
from outputs import parse_script

CALL = "syscalls:sys_enter_getsid"
KPROBE = "kprobe:__x64_sys_getsid"
CPUS = range(8)
CPU5_ONLINE = "/sys/devices/system/cpu/cpu5/online"
COUNTING_AND_SAMPLING = pytest.mark.parametrize("mode", ["", "-s 1"], ids=["counts", "samples"])


def calls_on(cpus):
    """Each CPU has a number of its own, so that a mix-up shows."""
    return {cpu: 10 + cpu for cpu in cpus}


def make_calls(cpus):
    return " && ".join(f"taskset -c {cpu} calls {count}" for cpu, count in calls_on(cpus).items())


def seen_on(cpus):
    return {CALL: (sum(calls_on(cpus).values()), calls_on(cpus))}


def topology(guest):
    """{cpu: (core, die, socket, node)}"""
    rows = [list(map(int, line.split())) for line in guest.run("topology").stdout.splitlines()]
    return {cpu: tuple(place) for cpu, *place in rows}


def test_topology(x86):
    assert topology(x86) == {cpu: (cpu // 2 % 2, 0, cpu // 4, cpu // 4) for cpu in CPUS}


@COUNTING_AND_SAMPLING
@pytest.mark.parametrize("text, cpus", [("all", CPUS), ("1,4-6", [1, 4, 5, 6])])
def test_cpu_wide(x86, mode, text, cpus):
    assert measure(x86, CALL, make_calls(CPUS), f"{mode} -C {text}") == seen_on(cpus)


def test_children_are_sampled_on_every_cpu(x86):
    assert measure(x86, CALL, make_calls(CPUS), "-s 1") == seen_on(CPUS)


@pytest.fixture
def cgroups(x86):
    x86.run("cd /sys/fs/cgroup; mkdir -p outer/inner other")
    yield
    x86.run("cd /sys/fs/cgroup; rmdir outer/inner outer other")


@COUNTING_AND_SAMPLING
@pytest.mark.parametrize("flags, total", [
    ("-G outer", 21), ("-G /outer/inner", 20), ("-G /sys/fs/cgroup/other", 300),
    ("-G outer -C 4-7", 20)])
def test_cgroup(x86, cgroups, mode, flags, total):
    command = "calls 4000" + "".join(
        f" && echo $$ >/sys/fs/cgroup/{cgroup}/cgroup.procs && taskset -c {cpu} calls {count}"
        for cgroup, cpu, count in [("outer", 1, 1), ("outer/inner", 6, 20), ("other", 6, 300)])
    assert measure(x86, CALL, command, f"{mode} {flags}")[CALL].total == total


def test_missing_cgroup_is_named(x86):
    with pytest.raises(Refusal, match="cgroup.*nowhere"):
        measure(x86, CALL, flags="-G nowhere")


@COUNTING_AND_SAMPLING
def test_kprobe(x86, mode):
    assert measure(x86, KPROBE, "calls 100", f"{mode} -C all")[KPROBE].total == 100
    assert x86.read("/sys/kernel/tracing/kprobe_events") == b""


def test_kprobe_is_not_inherited(x86):
    with pytest.raises(Refusal, match="cannot be inherited"):
        measure(x86, KPROBE)


def test_missing_kernel_function_is_named(x86):
    with pytest.raises(Refusal, match="no_such_function") as refusal:
        measure(x86, "kprobe:no_such_function", flags="-C all")
    assert "PMU" not in refusal.value.remedy


def test_tracepoint_pattern(x86):
    counts = measure(x86, "syscalls:sys_*_getsi?", "calls 100")
    assert {name: count.total for name, count in counts.items()} == {
        CALL: 100, "syscalls:sys_exit_getsid": 100}


@COUNTING_AND_SAMPLING
@pytest.mark.parametrize("target", ["", "-C all"])
def test_tracepoint_filter(x86, mode, target):
    assert measure(x86, CALL, "calls 100", f"{mode} {target} -f 'pid >= 93'")[CALL].total == 7


class TestOfflineCpu:
    ONLINE = [cpu for cpu in CPUS if cpu != 5]

    @pytest.fixture(scope="class", autouse=True)
    def offline(self, x86):
        with x86.setting(CPU5_ONLINE, 0):
            yield

    def test_topology_leaves_it_out(self, x86):
        assert list(topology(x86)) == self.ONLINE

    @COUNTING_AND_SAMPLING
    def test_all_leaves_it_out(self, x86, mode):
        assert measure(x86, CALL, make_calls(self.ONLINE), f"{mode} -C all") == seen_on(self.ONLINE)

    @COUNTING_AND_SAMPLING
    def test_naming_it_is_an_error(self, x86, mode):
        with pytest.raises(Refusal, match="CPU 5 is (offline|not online)") as refusal:
            measure(x86, CALL, flags=f"{mode} -C 4-6")
        assert refusal.value.remedy

    def test_record_covers_the_others(self, x86):
        script = "; ".join(f"taskset -c {cpu} faults 1 20" for cpu in self.ONLINE)
        stacks = record(x86, f"-e page-faults -c 1 --call-graph dwarf,256 sh -c '{script}'").stacks
        assert stacks.through("touch").count == 20 * len(self.ONLINE)


@pytest.mark.parametrize("case", cases_of("test_system_records"))
def test_system_records(x86, case):
    run_case(x86, "test_system_records", case)


def test_record_names_functions_of_a_module(x86):
    x86.run("insmod /modules/brd.ko rd_nr=1")
    [address] = re.findall(r"(\w+) t brd_submit_bio\s", x86.run("grep brd_ /proc/kallsyms").stdout)
    recording = record(x86, f"-e mem:0x{address}:x -c 1 dd if=/dev/zero of=/dev/ram0 bs=4k "
                            "count=50 oflag=direct status=none")
    script = x86.run(f"tacho script -i {recording.path}; rmmod brd").stdout
    assert [sample.frames[0][1:] for sample in parse_script(script)] == [
        ("brd_submit_bio", "[brd]")] * 50
