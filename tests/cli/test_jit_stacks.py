"""Generated and compiled frames form one stack. The runtimes' own maps say who called whom."""
import re
from collections import Counter
from pathlib import Path

import pytest

from driver import FAST
from machine import tool
from outputs import ENOUGH_SAMPLES, TRUNCATED, Stack, Stacks
from steering import Session, pieces
from toolchain import LIBRARY, SOURCES, build_java


def record(tacho, thread, *command):
    """The stacks of one thread, with each generated frame named from the runtime's map."""
    session = Session(tacho, *FAST, "--switch-output", "--", "sh", "-c", 'echo $$; exec "$@"', "sh",
                      *command)
    path = Path(f"/tmp/perf-{int(session.process.stdout.readline())}.map")
    if thread == "java":
        # It stays until all of its samples have been unwound.
        assert session.process.stdout.readline() == b"done\n"
        session.send("snapshot")
    session.finish()
    recording = pieces(tacho)[0]
    rows = [line.split(" ", 2) for line in path.read_text(errors="replace").splitlines()]
    path.unlink()
    code = [(int(start, 16), int(size, 16), name) for start, size, name in reversed(rows)]
    names = {}

    def name_of(frame):
        if frame.path != "//anon" and not frame.path.endswith(".map"):
            return frame.function
        if frame.address not in names:
            names[frame.address] = next(
                (name for start, size, name in code if 0 <= frame.address - start < size), "?")
        return names[frame.address]

    return Stacks(Counter(
        Stack(thread, tuple(name_of(frame) for frame in reversed(sample.frames)
                            if "kernel" not in frame.path), ())
        for sample in recording.samples if sample.thread == thread))


def containing(stacks, text):
    found = stacks.where(lambda stack: any(text in frame for frame in stack.user))
    assert found.count >= ENOUGH_SAMPLES, f"{text} is missing from {stacks}"
    return found


def assert_nearly_all_whole(stacks):
    # The code of the last samples may be gone with the process before they are unwound.
    assert stacks.truncated().count <= 3 + 0.05 * stacks.count, stacks.truncated()


def whole_paths(stacks, pattern):
    """For each whole stack, what the pattern's group matches in its frames."""
    return {tuple(match[1] for frame in stack.user if (match := re.search(pattern, frame)))
            for stack in stacks if stack.user[:1] != (TRUNCATED,)}


def node(tacho, flags, *shapes):
    return record(tacho, "node", tool("node"), "--perf-basic-prof", *flags,
                  tacho.copy_in(SOURCES / "jitted.js"), *shapes)


@pytest.mark.parametrize("tier", ["--no-opt", "--no-turbo-inlining"])
def test_node_skips_and_invents_no_caller(tacho, tier):
    stacks = containing(node(tacho, [tier, "--interpreted-frames-native-stack"], "calls"), "brief ")
    assert_nearly_all_whole(stacks)
    assert whole_paths(stacks, r"\b(calls|brief|leaf) .*jitted.js") - {
        ("calls", "brief", "leaf")} == {("calls", "brief")}


def test_node_through_builtins_regexps_and_native_code(tacho):
    stacks = node(tacho, [], "sort", "regexp", "json", "objects")
    for text in "compare ", "RegExp", "JsonParseInternalizer":
        assert_nearly_all_whole(containing(stacks, text))
    assert whole_paths(containing(stacks, "compare "),
                       r"(^node::LoadEnvironment$|ArrayPrototypeSort|compare )") == {
        ("node::LoadEnvironment", "ArrayPrototypeSort", "compare ")}


@pytest.fixture(scope="module")
def java(programs):
    headers = Path(tool("javac")).resolve().parents[1] / "include"
    library = programs.build("jitted_jni.c", *LIBRARY, f"-I{headers}", f"-I{headers}/linux")
    classes = build_java(library.parent / "classes", "Jitted.java")
    return lambda tacho, flags, *shapes: record(
        tacho, "java", headers.parent / "bin/java", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit", "-XX:-Inline", "-Xbatch", *flags, "-cp", classes,
        "Jitted", library, *shapes)


@pytest.mark.parametrize("frame_pointers", ["+", "-"])
@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"],
                         ids=["c1", "c2"])
def test_java_is_right_or_marked(tacho, java, compiler, frame_pointers):
    stacks = java(tacho, [compiler, f"-XX:{frame_pointers}PreserveFramePointer"], "jni")
    assert whole_paths(containing(stacks, "spin"), r"(^JavaMain|Java_Jitted_throughC|^spin)") == {
        ("JavaMain", "Java_Jitted_throughC", "spin")}
    operators = containing(stacks, "applyAsInt")
    for stack in operators.where(lambda stack: stack.user[0] != TRUNCATED):
        place = next(i for i, frame in enumerate(stack.user) if "applyAsInt" in frame)
        assert re.search(r"Jitted\.calls|Interpreter", stack.user[place - 1]), stack
        assert "Java_Jitted_throughC" in stack.user
    if frame_pointers == "+":
        assert_nearly_all_whole(containing(stacks, "Jitted"))
