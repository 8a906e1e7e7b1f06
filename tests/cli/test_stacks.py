"""Stacks are whole or marked, with no frame skipped or invented."""
import re

import pytest

from driver import EVERY_FAULT, FAST, SLOW
from machine import needs_kernel_samples, needs_x86_64, tool
from outputs import ENOUGH_SAMPLES, TRUNCATED, assert_60_30_10, assert_whole, from_main
from toolchain import FRAME_POINTERS, LIBRARY, NO_EH_FRAME, perf, run_tool, symbols

LONG_COPY = (*FAST[:2], "-F", "1000", "--call-graph", "dwarf,60000")


def assert_summary_gives_truncated_share(recording):
    stacks = recording.stacks.where(lambda stack: stack.user)
    assert recording.info["truncated"] == stacks.truncated().count
    assert recording.summary.truncated == pytest.approx(
        100 * stacks.truncated().count / stacks.count, abs=0.01)


def assert_nearly_all_whole(recording, least_samples):
    stacks = recording.stacks.where(lambda stack: stack.user)
    assert stacks.count >= least_samples
    # A few samples fall where the kernel is replacing or growing the stack.
    assert stacks.truncated().count <= 3 + 0.005 * stacks.count, stacks.truncated()
    return stacks


@pytest.mark.threaded
def test_split_is_60_30_10(anyone, programs):
    assert_60_30_10(anyone.record(programs.workload("split"), 500).stacks)


def test_200_deep(anyone, programs):
    stacks = anyone.record(programs.workload("deep"), 200, 150, flags=SLOW).stacks
    assert_whole(stacks, "main", *["descend"] * 200, "leaf")


def test_stack_longer_than_the_copy_is_marked(tacho, programs):
    recording = tacho.record(programs.workload("deep"), 2000, 150, flags=SLOW)
    for path in recording.stacks.paths_to("leaf"):
        assert path[0] == TRUNCATED and set(path[1:-1]) == {"descend"} and len(path) > 200
    assert_summary_gives_truncated_share(recording)
    assert "run past what the kernel copied" in recording.notices


def test_1000_small_frames_are_whole(tacho, programs):
    stacks = tacho.record(programs.shapes(), "thousand_frames", flags=LONG_COPY).stacks
    assert_whole(stacks, "main", "thousand_frames", *["recurse"] * 1000, "spin")


def test_more_than_1024_frames_are_marked(tacho, programs):
    recording = tacho.record(programs.shapes(), "too_many_frames", flags=LONG_COPY)
    for stack in recording.stacks.through("spin"):
        assert stack.user[0] == TRUNCATED and len(stack.user[1:]) in (1023, 1024)
    assert {path[1] for path in recording.stacks.paths_to("spin")} == {"recurse"}
    assert "deeper than 1,024 frames" in recording.notices


def test_untouched_array_gives_a_whole_or_marked_stack(tacho, programs):
    recording = tacho.record(programs.shapes(), "untouched_array", flags=LONG_COPY)
    for path in recording.stacks.paths_to("spin"):
        assert (path == (TRUNCATED, "untouched_array", "spin")
                or from_main(path) == ("main", "untouched_array", "spin"))
    assert_summary_gives_truncated_share(recording)


def test_stack_runs_through_a_signal_frame(anyone, programs):
    stacks = anyone.record(programs.shapes(), "in_handler", flags=LONG_COPY).stacks
    for path in map(from_main, stacks.paths_to("spin")):
        # Between them is the trampoline, whose name depends on the C library.
        assert path[:3] + path[4:] == ("main", "in_handler", "interrupted", "handler", "spin")


def test_handler_on_an_alternate_stack_is_marked(tacho, programs):
    stacks = tacho.record(programs.shapes(), "on_alternate_stack", flags=LONG_COPY).stacks
    for path in stacks.paths_to("spin"):
        assert path[0] == TRUNCATED and path[-2:] == ("handler", "spin")
        assert path[1:-3] in [(), ("interrupted",), ("on_alternate_stack", "interrupted")]


def test_over_aligned_local_beside_a_variable_length_array(tacho, programs):
    stacks = tacho.record(programs.shapes(), "over_aligned").stacks
    assert_whole(stacks, "main", "over_aligned", "realigned", "spin")


@needs_x86_64
@pytest.mark.parametrize("path", [
    "scratch_register", "indexed_memory", "return_address_in_register",
    "saved_register overwrites_register"])
def test_handwritten_assembly(tacho, programs, path):
    functions = path.split()
    program = programs.build("link.c", "-DNAME=main", f"-DNEXT={functions[0]}",
                             programs.build("handwritten.S", "-c", name="handwritten.o"))
    assert_whole(tacho.record(program).stacks, "main", *functions)


def test_call_as_the_last_instruction_names_the_caller(tacho, programs):
    table = symbols(programs.shapes())
    assert sum(table["ends_in_call"]) == table["neighbour"][0], "the program sets no trap"
    stacks = tacho.record(programs.shapes(), "ends_in_call").stacks
    assert_whole(stacks, "main", "ends_in_call", "never_returns", "spin")


def test_prologues_and_epilogues(tacho, programs):
    recording = tacho.record(programs.shapes(), "brief_calls")
    assert_whole(recording.stacks, "main", "brief_calls", "brief")
    for stack in recording.stacks.through("neighbour"):
        assert from_main(stack.user) == ("main", "brief_calls", "brief", "neighbour")
    assert_nearly_all_whole(recording, 100)


def test_plt(tacho, programs):
    recording = tacho.record(programs.shapes(), "through_plt")
    in_stub = recording.stacks.through("labs@plt")
    assert_nearly_all_whole(recording, 200)
    assert not any("@plt" in function for function in
                   recording.stacks.through("through_plt").functions
                   - {"labs@plt", "clock_gettime@plt"})
    # Some processors take no interrupt in a stub; test_stepping.c stops at each instruction.
    for stack in in_stub:
        assert from_main(stack.user) == ("main", "through_plt", "labs@plt")


def test_lazy_binding(tacho, programs):
    # With LD_BIND_NOT every call goes through the whole stub and the loader's resolver.
    recording = tacho.record("env", "LD_BIND_NOT=1", programs.shapes("-Wl,-z,lazy"),
                             "through_plt", flags=LONG_COPY)
    in_loader = [[frame.function for frame in reversed(sample.frames)]
                 for sample in recording.samples
                 if sample.thread == "shapes" and "/ld-" in sample.frames[0].path]
    under_main = [from_main(path) for path in in_loader if "main" in path]
    assert sum(path[1] == "through_plt" for path in under_main) >= 0.8 * len(in_loader) > 20
    assert_nearly_all_whole(recording, 50)


def test_vdso(anyone, programs):
    recording = anyone.record(programs.shapes(), "in_vdso")
    inside = [sample.frames for sample in recording.samples
              if any(frame.path == "[vdso]" for frame in sample.frames)]
    assert len(inside) >= ENOUGH_SAMPLES
    for frames in inside:
        outside = [frame.function for frame in reversed(frames) if frame.path.startswith("/")]
        main, caller, wrapper = from_main(outside)
        assert caller == "in_vdso" and "clock_gettime" in wrapper


@needs_kernel_samples
def test_vfork(tacho, programs):
    # The return address is in a register during the system call, as the child shares the stack.
    recording = tacho.record(programs.shapes(), "in_vfork",
                             flags=("-e", "context-switches", "-c", "1", "-g"))
    inside = recording.stacks.where(
        lambda stack: stack.user and stack.user[-1] in ("vfork", "__vfork", "__libc_vfork"))
    assert inside.count >= ENOUGH_SAMPLES
    for stack in inside:
        assert from_main(stack.user)[:-1] == ("main", "in_vfork", "vfork_once")


def test_dynamic_loader_at_start_up(tacho, programs):
    recording = tacho.record(programs.build("named.c"), 0,
                             flags=(*EVERY_FAULT, "--call-graph", "dwarf,16384"))
    roots = [sample.frames[-1] for sample in recording.samples if "/ld-" in sample.frames[0].path]
    whole = [root for root in roots if root.function != TRUNCATED]
    # The copy ends at a page of the stack that is untouched, and where those lie is random.
    assert len(whole) >= 10 and len(whole) > len(roots) / 2
    for root in whole:
        assert root.function in ("_start", "_dl_start_user") or (
            "/ld-" in root.path and re.fullmatch(r"\[.*\]", root.function))


def test_dynamic_loader_under_dlopen(tacho, programs):
    library = programs.build("plugin.c", *LIBRARY)
    recording = tacho.record(programs.build("host.c"), 0, "", *[library] * 1500,
                             flags=LONG_COPY)
    stacks = assert_nearly_all_whole(recording, ENOUGH_SAMPLES)
    loading = stacks.where(lambda stack: any("dlopen" in frame for frame in stack.user))
    assert loading
    for stack in loading.where(lambda stack: stack.user[0] != TRUNCATED):
        assert "dlopen" in from_main(stack.user)[1]


WAYS_TO_UNWIND = {
    "eh_frame": [],
    "no_eh_frame_hdr": ["-Wl,--no-eh-frame-hdr"],
    "debug_frame": ["-g", *NO_EH_FRAME],
    "compressed_debug_frame": ["-g", "-gz", *NO_EH_FRAME],
    "frame_pointers": [*FRAME_POINTERS, *NO_EH_FRAME],
    "nothing": NO_EH_FRAME,
}


def chain(programs, ways, packaging):
    """A program in which main() calls a function built in each way, and those call spin()."""
    callee, parts = "spin", [programs.build("link.c", "-c", name="spin.o")]
    for way in reversed(ways):
        flags = [f"-DNAME={way}", f"-DNEXT={callee}", *WAYS_TO_UNWIND[way], *packaging]
        parts.insert(0, programs.build("link.c", *flags, name=f"{way}.o"))
        callee = way
    return programs.build("link.c", "-DNAME=main", f"-DNEXT={callee}", *parts)


@pytest.mark.parametrize("way", list(WAYS_TO_UNWIND)[1:])
def test_program_without_the_usual_tables(tacho, programs, way):
    program = programs.build("named.c", *WAYS_TO_UNWIND[way])
    assert_whole(tacho.record(program, 30).stacks, "main", "outer", "spin")


@pytest.mark.parametrize("packaging", [["-c"], LIBRARY], ids=["one_program", "libraries"])
def test_all_ways_to_unwind_in_one_stack(tacho, programs, packaging):
    ways = list(WAYS_TO_UNWIND)
    assert_whole(tacho.record(chain(programs, ways, packaging)).stacks, "main", *ways, "spin")


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_debug_frame_in_a_separate_file(tacho, programs, compression):
    program = tacho.copy_in(programs.build("named.c", *WAYS_TO_UNWIND["debug_frame"]))
    run_tool("objcopy", "--only-keep-debug", f"--compress-debug-sections={compression}", program,
             f"{program}.debug")
    run_tool("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
    assert_whole(tacho.record(program, 30).stacks, "main", "outer", "spin")


@needs_kernel_samples
@pytest.mark.parametrize("shape, functions", [("slow_exit", {"do_exit", "exit_mmap"}),
                                              ("kernel_thread", {"io_sq_thread"})],
                         ids=["exit", "kernel_thread"])
def test_kernel_samples_without_a_user_stack_are_kept(tacho, programs, shape, functions):
    recording = tacho.record(programs.shapes(), shape)
    found = recording.stacks.where(
        lambda stack: all(f"{function}_[k]" in stack.kernel for function in functions))
    if not found:
        # Some kernels stop a thread's events first. Only perf can tell whether this one does.
        perf(tacho, "record", "--no-bpf-event", "-N", "-g", "-o", "perf.data", *FAST, "--",
             programs.shapes(), shape)
        for sample in perf(tacho, "script", "-F", "ip,sym").split("\n\n"):
            assert not functions <= set(sample.split())
        pytest.skip(f"this kernel takes no samples under {' and '.join(sorted(functions))}")
    assert not found.functions
    assert recording.stacks.count == recording.summary.samples
    assert_summary_gives_truncated_share(recording)


@needs_kernel_samples
def test_samples_inside_exec_have_no_invented_frames(tacho, programs):
    stacks = tacho.record(programs.shapes(), "slow_exec").stacks
    freeing = stacks.where(lambda stack: {"begin_new_exec_[k]", "exit_mmap_[k]"}
                           <= set(stack.kernel) or "setup_new_exec_[k]" in stack.kernel)
    assert freeing
    for stack in freeing:
        assert (not stack.user or "slow_exec" in stack.user
                or stack.user in [(TRUNCATED, "execve"), (TRUNCATED, "__execve")])


@needs_kernel_samples
def test_kernel_frames_are_on_top_of_user_frames(tacho, programs):
    stacks = tacho.record(programs.workload("storm"), 1, 500000).stacks
    in_kernel = stacks.through("storm").where(lambda stack: stack.kernel)
    assert in_kernel.count >= ENOUGH_SAMPLES and not in_kernel.truncated()
    assert in_kernel.where(lambda stack: stack.user[-2:] == ("storm", "syscall")
                           and re.search("syscall|svc", "".join(stack.kernel)))


@pytest.mark.threaded
def test_stripped_compiler(anyone):
    source = anyone.directory / "input.cc"
    source.write_text("#include <map>\n#include <string>\n"
                      "int count(std::map<std::string, int> &m) { return m[\"key\"]++; }\n")
    recording = anyone.record(tool("g++"), "-O2", "-c", source, "-o", "/dev/null", flags=LONG_COPY)
    stacks = assert_nearly_all_whole(recording, 100).of_thread("cc1plus")
    assert stacks.through("main").count >= 0.9 * stacks.count > 0
    assert stacks.through("toplev::main").count >= 0.9 * stacks.count


def test_openssl(anyone):
    # It would run by the wall clock, which gives fewer samples on a busy machine.
    script = f"ulimit -t 1; exec {tool('openssl')} speed -seconds 100 rsa2048"
    recording = anyone.record_shell(script, status=137)
    stacks = assert_nearly_all_whole(recording, 500)
    under_main = stacks.where(lambda stack: "__libc_start_main" in stack.user[:2])
    assert under_main.count >= 0.98 * stacks.count


@pytest.mark.parametrize("flags", [(), ("--keep-stacks",)], ids=["unwound", "kept"])
def test_precise_event_has_one_user_stack(tacho, programs, flags):
    # The kernel then follows the frame pointers too. test_skid.c has the skid, which this lacks.
    recording = tacho.record(programs.build("named.c", *FRAME_POINTERS), 60,
                             flags=("-e", "cpu-clock:pp", "-F", "1000", *flags))
    assert_whole(recording.stacks, "main", "outer", "spin")
    assert all(stack.user.count("main") == 1 for stack in recording.stacks.through("spin"))
