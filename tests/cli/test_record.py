"""The flags of `tacho record`, what it says, and the files that it leaves."""
import os
import re
import stat
from resource import RLIMIT_MEMLOCK, RLIMIT_NOFILE

import pytest

from driver import EVERY_FAULT, EVERY_FAULT_WITH_STACK, FAST, Recording, wait_until
from machine import HAS_PMU, needs_kernel_samples, needs_user_mode_only, needs_x86_64, sysctl
from outputs import ENOUGH_SAMPLES, TRUNCATED, assert_whole
from steering import Session, open_paths
from toolchain import FRAME_POINTERS


@pytest.fixture
def spinner(programs):
    return programs.build("named.c"), 30


def event_names(recording):
    """Without the ":u" that an ordinary user gets."""
    return [event["name"].split(":")[0] for event in recording.info["events"]]


def test_defaults(anyone, programs):
    recording = anyone.record(programs.build("named.c"), 80, flags=())
    [event] = recording.info["events"]
    assert event["frequency"] == 999 and event["stacks"]
    fell_back = recording.notices.count("sampling cpu-clock instead")
    assert (event_names(recording), fell_back) in [(["cpu-clock"], 1), (["cycles"], 0)]
    assert fell_back or HAS_PMU
    assert_whole(recording.stacks, "main", "outer", "spin")


@needs_user_mode_only
def test_falls_back_to_user_mode_with_one_notice(unprivileged, programs):
    recording = unprivileged.record(programs.workload("storm"), 1, 300000,
                                    flags=("-e", "cpu-clock,page-faults"))
    assert len(re.findall(r"user mode only.*perf_event_paranoid", recording.notices)) == 1
    assert [event["name"] for event in recording.info["events"]] == ["cpu-clock:u", "page-faults:u"]
    assert {frame.address >> 63 for sample in recording.samples for frame in sample.frames} == {0}


@needs_kernel_samples
@pytest.mark.parametrize("modifier, in_kernel", [(":u", {False}), (":k", {True}),
                                                 ("", {False, True})])
def test_modifiers_choose_the_mode(tacho, programs, modifier, in_kernel):
    recording = tacho.record(programs.workload("storm"), 1, 500000,
                             flags=("-e", "cpu-clock" + modifier, "-F", "4000"))
    assert {bool(stack.kernel) for stack in recording.stacks} == in_kernel
    assert "user mode only" not in recording.notices


def test_summary_describes_the_file(tacho, spinner):
    recording = tacho.record(*spinner)
    summary, info = recording.summary, recording.info
    assert summary.samples == info["samples"] == len(recording.samples) >= ENOUGH_SAMPLES
    assert summary.lost == info["lost"] and summary.truncated is not None
    assert summary.size == pytest.approx(recording.path.stat().st_size, rel=0.01)
    assert summary.path == "perf.data"
    assert recording.result.stdout == ""


@pytest.mark.parametrize("flags", [["-F", "2000"], ["-F2000"], ["--freq=2000"]], ids=" ".join)
def test_frequency(tacho, spinner, flags):
    recording = tacho.record(*spinner, flags=["--event", "cpu-clock", *flags])
    assert recording.info["events"][0]["frequency"] == 2000
    assert {sample.period for sample in recording.samples} == {500000}


@pytest.mark.parametrize("rate, is_told", [("max", False), ("100000000", True)])
def test_frequency_is_capped(tacho, rate, is_told):
    before = sysctl("perf_event_max_sample_rate")
    recording = tacho.record("true", flags=("-e", "page-faults", "-F", rate))
    # The kernel may lower its cap at any time.
    after = sysctl("perf_event_max_sample_rate")
    assert after <= recording.info["events"][0]["frequency"] <= before
    assert ("perf_event_max_sample_rate" in recording.notices) == is_told


@pytest.mark.parametrize("flags, has_stacks", [
    ("-c 250000", False), ("--count 250000 -g", True), ("-gc250000", True),
    ("-c 250000 --call-graph dwarf", True), ("-c 250000 --call-graph=none", False),
    ("-F 4000 --call-graph none", False), ("-F 4000 -g", True)])
def test_when_stacks_are_recorded(tacho, spinner, flags, has_stacks):
    recording = tacho.record(*spinner, flags=["-e", "cpu-clock", *flags.split()])
    assert recording.info["events"][0]["stacks"] == has_stacks
    assert {sample.period for sample in recording.samples} == {250000}
    assert ("no stacks" in recording.notices) != has_stacks
    if has_stacks:
        assert_whole(recording.stacks, "main", "outer", "spin")
    else:
        assert recording.stacks.paths_to("spin") == {("spin",)}


def test_frame_pointer_stacks(tacho, programs):
    recording = tacho.record(programs.build("named.c", *FRAME_POINTERS), 30,
                             flags=(*FAST, "--call-graph", "fp"))
    leaves = recording.stacks.where(lambda stack: stack.user[-1:] == ("spin",))
    assert {path[-3:] for path in leaves.paths_to("spin")} == {("main", "outer", "spin")}
    assert "without frame pointers" in recording.notices


def test_frame_pointer_stack_at_the_kernels_limit_is_marked(tacho, programs):
    if sysctl("perf_event_max_stack") >= 1000:
        pytest.skip("perf_event_max_stack has been raised")
    recording = tacho.record(programs.shapes(*FRAME_POINTERS), "thousand_frames",
                             flags=(*FAST, "--call-graph", "fp"))
    assert {path[:2] for path in recording.stacks.paths_to("spin")} == {(TRUNCATED, "recurse")}
    assert "perf_event_max_stack" in recording.notices


def test_size_of_the_stack_copy(tacho, programs):
    recording = tacho.record(programs.workload("deep"), 100, 40,
                             flags=(*FAST, "--call-graph", "dwarf,4096"))
    for path in recording.stacks.paths_to("leaf"):
        assert path[0] == TRUNCATED and 10 <= path.count("descend") <= 4096 / 256 + 1
    assert "4,096 bytes" in recording.notices


@pytest.mark.parametrize("size", ["128K", "100k", str((128 << 10) // os.sysconf("SC_PAGESIZE"))])
def test_ring_size_in_bytes_or_pages(tacho, size):
    assert "rings are 128 KiB" in tacho.record("true", flags=(*FAST, "-m", size)).notices


@pytest.mark.parametrize("flags", [["-e", "cpu-clock,page-faults"],
                                   ["-e", "cpu-clock", "-e", "page-faults"]], ids=" ".join)
def test_several_events(tacho, spinner, flags):
    recording = tacho.record(*spinner, flags=flags)
    assert event_names(recording) == ["cpu-clock", "page-faults"]
    for event in recording.info["events"]:
        assert 0 < event["samples"] == sum(s.event == event["name"] for s in recording.samples)


@pytest.mark.threaded
@pytest.mark.parametrize("flag", ["-z", "-z1", "--compression-level=9"])
def test_compression(tacho, programs, flag):
    recording = tacho.record(programs.workload("deep"), 30, 80, flags=(*FAST, flag))
    assert_whole(recording.stacks, "main", *["descend"] * 30, "leaf")
    frames = sum(len(sample.frames) for sample in recording.samples)
    assert recording.path.stat().st_size < 8 * frames / 2


@pytest.mark.parametrize("flag", ["-q", "--quiet"])
def test_quiet_leaves_the_streams_to_the_command(anyone, flag):
    recording = anyone.record_shell("cat; echo trouble >&2", flags=[flag], typed=b"input\n")
    assert (recording.result.stdout, recording.notices) == ("input\n", "trouble\n")


def test_options_end_at_the_command(tacho):
    assert tacho.output("record", "-q", "echo", "-o", "x", "--help") == "-o x --help\n"
    assert tacho.files() == ["perf.data"]


def test_command_inherits_nothing_of_the_recorders(tacho):
    script = "ulimit -n; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    result = tacho.record("bash", "-c", script, limits={RLIMIT_NOFILE: (100, 1000)}).result
    limit, *descriptors, _, blocked, _, ignored = result.stdout.split()
    assert limit == "100" and descriptors == ["0", "1", "2", "3"]
    pipe_and_file_size = 1 << 12 | 1 << 24
    assert int(blocked, 16) == 0 and int(ignored, 16) & pipe_and_file_size == 0


@pytest.mark.parametrize("flags, may_be_realtime", [
    (FAST, False), (EVERY_FAULT, True), ((*EVERY_FAULT, "--no-realtime"), False)],
    ids=["frequency", "count", "no_realtime"])
def test_real_time_priority_is_only_for_counted_events(tacho, flags, may_be_realtime):
    script = ("cut -d' ' -f41 /proc/$PPID/task/*/stat /proc/self/stat; "
              "chrt -f 1 true && echo allowed || echo refused")
    *recorder, command, verdict = tacho.record_shell(script, flags=flags).result.stdout.split()
    assert (str(os.SCHED_FIFO) in recorder) == (may_be_realtime and verdict == "allowed")
    assert command == str(os.sched_getscheduler(0))


def test_earlier_file_becomes_old(tacho):
    contents = [tacho.record("echo", run).path.read_bytes() for run in range(3)]
    assert tacho.files() == ["perf.data", "perf.data.old"]
    assert (tacho.directory / "perf.data.old").read_bytes() == contents[1] != contents[2]


@pytest.mark.parametrize("flag", ["-o", "--output"])
def test_output_is_private_whatever_was_there(tacho, flag):
    path = tacho.directory / "run.data"
    path.write_text("earlier")
    path.chmod(0o666)
    tacho.run("record", flag, path, "--", "true", prepare=lambda: os.umask(0))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert tacho.files() == ["run.data", "run.data.old"]
    assert Recording(tacho, name="run.data").info["command"][-1] == "true"


def test_says_when_nothing_was_sampled(tacho):
    recording = tacho.record("true", flags=("-e", "page-faults", "-c", "1000000"))
    assert "nothing was sampled" in recording.notices
    assert "Nothing was sampled" in recording.read("report")
    assert recording.info["samples"] == 0 and not recording.samples and not recording.stacks


@pytest.mark.threaded
def test_no_lockable_memory_gives_smaller_rings(loner, spinner):
    recording = loner.record(*spinner, limits={RLIMIT_MEMLOCK: 0})
    assert re.search(r"rings are .*KiB.*ulimit -l", recording.notices)
    assert_whole(recording.stacks, "main", "outer", "spin")


def test_program_that_the_kernel_will_not_sample_is_named(unprivileged, programs):
    unprivileged.copy_in(programs.build("named.c"), "secret").chmod(0o111)
    recording = unprivileged.record_shell("./secret 5; true")
    assert "secret is missing from the profile" in recording.notices


@needs_user_mode_only
def test_event_of_the_kernel_is_not_narrowed_to_nothing(unprivileged):
    result = unprivileged.run("record", "-e", "cs", "-c", "1", "--", "true", status=125)
    assert "perf_event_paranoid=1" in result.stderr


@needs_kernel_samples
@needs_x86_64
def test_threads_that_are_just_starting_are_not_truncated(tacho, programs):
    stacks = tacho.record(programs.build("newborn.c"), flags=EVERY_FAULT_WITH_STACK).stacks
    starting = stacks.where(lambda stack: any("ret_from_fork" in name for name in stack.kernel))
    assert starting.count == 20
    assert starting.truncated().count == 0


def test_binary_that_is_only_touched_keeps_its_names(tacho, programs):
    program = tacho.copy_in(programs.build("named.c"))
    session = Session(tacho, *FAST, "--", program, 20, "cat")
    wait_until(lambda: str(program) in open_paths(session.process.pid))
    os.utime(program, (0, 0))
    assert_whole(session.finish().stacks, "main", "outer", "spin")
