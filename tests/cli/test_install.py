"""The installed libraries, used as their users would use them."""
import os
import re
import shlex
import subprocess

import pytest

from driver import Recording
from machine import HAS_PMU, REPOSITORY, needs_user_mode_only, tool
from napping import nap
from outputs import parse_script
from toolchain import install, libraries_in, run_tool

EXAMPLES = REPOSITORY / "examples"
STRICT = ["-Wall", "-Wextra", "-Werror"]


@pytest.fixture(scope="module")
def prefix(scratch):
    return install(scratch / "a prefix")


@pytest.fixture(scope="module")
def libraries(prefix):
    return libraries_in(prefix)


def flags(libraries, package, *options):
    return shlex.split(subprocess.check_output(
        [tool("pkg-config"), "--cflags", "--libs", *options, package], text=True,
        env={"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}))


def build(libraries, example, package="tacho", static=False):
    output = libraries.parent / (example + "-static" * static)
    if not output.exists():
        run_tool("gcc", *STRICT, EXAMPLES / f"{example}.c", "-o", output,
                 *flags(libraries, package, *["--static"] * static), *["-static"] * static)
    return output


def run_as(user, program, *arguments, **options):
    return user.beside(program).run(*arguments, **options)


@pytest.mark.parametrize("static", [False, True])
def test_count_region(unprivileged, libraries, static):
    text = run_as(unprivileged, build(libraries, "count_region", static=static)).stdout
    assert 1000 <= int(re.search(r"(\d+)  page-faults", text)[1]) <= 1010
    assert float(re.search(r"([\d.]+) msec  task-clock", text)[1]) > 0
    assert HAS_PMU or re.search(r" -  cycles.*does not have the event", text)


@needs_user_mode_only
@pytest.mark.parametrize("event, cause, remedy", [
    ("context-switches", "perf_event_paranoid is 2", "sysctl"),
    ("uprobe:/proc/self/exe:main", "CAP_PERFMON", "setcap"),
    ("page-fault", "unknown event", "page-faults")])
def test_refusals_have_their_own_remedies(unprivileged, libraries, event, cause, remedy):
    result = run_as(unprivileged, build(libraries, "count_region"), event, status=1)
    message, advice = result.stderr.splitlines()
    assert cause in message and remedy in advice


def test_sample_self(unprivileged, libraries):
    text = run_as(unprivileged, build(libraries, "sample_self")).stdout
    long, short = map(int, re.findall(r"phase: (\d+) samples", text))
    assert long > short > 10 and "lost: 0" in text


def test_profile_self(unprivileged, libraries):
    result = run_as(unprivileged, build(libraries, "profile_self", "tacho-agent"))
    recording = Recording(unprivileged, name="requests.data")
    search, login = (recording.export("--label", label).count for label in ("search", "login"))
    assert search > login > 0 and "0 lost" in result.stderr


def test_the_agent_exports_only_its_api_and_needs_only_libc(prefix, libraries):
    library, header = libraries / "libtacho-agent.so", prefix / "include/tacho/agent.h"
    declared = re.findall(r"^TACHO_API[^;(]*?\b(tacho_agent_\w+)\(", header.read_text(), re.M)
    exported = re.findall(r" [^A] (\w+)", run_tool("nm", "-D", "--defined-only", library))
    assert sorted(exported) == sorted(declared) and declared
    needed = re.findall(r"NEEDED +(\S+)", run_tool("objdump", "-p", library))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_watch_sideband(unprivileged, libraries):
    text = run_as(unprivileged, build(libraries, "watch_sideband")).stdout
    [pid] = re.findall(r"^comm (\d+) sleep$", text, re.M)
    assert re.search(rf"^fork {pid} .*^mmap {pid} \S*/sleep$.*^exit {pid}$", text, re.M | re.S)
    assert text.endswith(f"{len(text.splitlines()) - 1} records\n")


@pytest.mark.parametrize("static", [False, True])
def test_list_stacks_agrees_with_script(tacho, programs, libraries, static):
    recording = tacho.record(programs.build("mangled.cc"))
    program = build(libraries, "list_stacks", "tacho-profile", static)
    rows = [line.split(" ", 2) for line in run_as(tacho, program).stdout.splitlines()]
    assert len(rows) > 10
    samples = parse_script(recording.read("script"))
    assert [int(depth) for _, depth, _ in rows] == [len(sample.frames) for sample in samples]
    assert any("::" in function for _, _, function in rows)
    os.truncate(recording.path, recording.path.stat().st_size // 2)
    assert "cut off" in run_as(tacho, program).stderr
    assert "missing.data" in run_as(tacho, program, "missing.data", status=1).stderr


def test_list_stacks_survives_waits_without_frames(tacho, libraries):
    nap(tacho, asleep=[], preempted=[])
    rows = run_as(tacho, build(libraries, "list_stacks", "tacho-profile")).stdout.splitlines()
    assert [row.split()[1:] for row in rows[-4:]] == [["0", "-"]] * 4


@pytest.mark.parametrize("static", [False, True])
def test_frames_have_lines_and_inlined_functions(tacho, libraries, static):
    (tacho.directory / "own.c").write_text("""#include <stdio.h>
        #include <tacho/profile.h>
        static volatile char pages[1 << 20];
        static inline __attribute__((always_inline)) void touch(int at) { pages[at] = 1; }
        int main(int count, char **words) {
            struct tacho_recording *recording;
            const struct tacho_stack *stack;
            for (int at = 0; at < 1 << 20; at += 4096) touch(at);
            if (count < 2 || tacho_recording_open(words[1], &recording)) return 0;
            while (!tacho_recording_next(recording, &stack) && stack)
                for (size_t i = 0; i < stack->depth; i++)
                    printf("%s %s:%u %d;", stack->frames[i]->function, stack->frames[i]->source,
                           stack->frames[i]->line, stack->frames[i]->is_inlined);
        }""")
    program = tacho.directory / "own"
    run_tool("gcc", "-g", f"{program}.c", "-o", program,
             *flags(libraries, "tacho-profile", *["--static"] * static), *["-static"] * static)
    recording = tacho.record(program, flags=["-e", "page-faults:u", "-c", "1"])
    text = run_as(tacho, program, recording.path).stdout
    assert f"touch {program}.c:4 1;main {program}.c:8 0;" in text


@pytest.mark.parametrize("compiler, language", [("gcc", ["c", "-std=c11"]),
                                                ("g++", ["c++", "-std=c++11"])])
def test_each_header_stands_alone(prefix, compiler, language):
    headers = sorted((prefix / "include/tacho").iterdir())
    assert len(headers) > 5
    run_tool(compiler, *STRICT, "-Wpedantic", "-fsyntax-only", "-I", prefix / "include",
             "-x", *language, *headers)


def test_cmake_package_from_cxx(tacho, prefix):
    (tacho.directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user CXX)\n"
        "find_package(tacho 0.1 REQUIRED)\n"
        "foreach(name tacho-profile tacho-profile-static)\n"
        "  add_executable(${name} user.cc)\n  target_link_libraries(${name} tacho::${name})\n"
        "endforeach()\n")
    (tacho.directory / "user.cc").write_text(
        "#include <cstdio>\n#include <tacho/profile.h>\n#include <tacho/tacho.h>\n"
        "int main() { tacho_events *events; tacho_recording *recording;\n"
        '  tacho_events_parse("faults,cs", &events);\n'
        '  std::printf("%zu %d", tacho_events_count(events),\n'
        '              tacho_error_errno(tacho_recording_open("missing", &recording))); }\n')
    run_tool("cmake", "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tacho.directory)
    run_tool("cmake", "--build", "out", cwd=tacho.directory)
    for name in "tacho-profile", "tacho-profile-static":
        assert run_as(tacho, tacho.directory / "out" / name).stdout == "2 2"


@pytest.mark.parametrize("library, headers", [
    ("tacho", ["error", "events", "counters", "sampler", "sideband"]),
    ("tacho-profile", ["profile"])])
def test_exports_the_declared_functions_with_versions(prefix, libraries, library, headers):
    text = "".join((prefix / f"include/tacho/{name}.h").read_text() for name in headers)
    declared = set(re.findall(r"^TACHO_API[^;(]*?\b(tacho_\w+)\(", text, re.M))
    shared = run_tool("nm", "-D", "--defined-only", libraries / f"lib{library}.so")
    static = run_tool("nm", "-g", "--defined-only", libraries / f"lib{library}.a")
    assert set(re.findall(r" [^A] (\w+)@@TACHO\w+\.\d+$", shared, re.M)) == declared
    assert len(shared.splitlines()) == len(declared) + 1
    assert set(re.findall(r"^\w+ \w (\S+)$", static, re.M)) == declared


def test_libtacho_needs_only_libc_and_neither_prints_nor_exits(libraries):
    needed = re.findall(r"NEEDED +(\S+)", run_tool("objdump", "-p", libraries / "libtacho.so"))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    for library in "libtacho.so", "libtacho-profile.so":
        used = set(re.findall(r" U (\w+)", run_tool("nm", "-D", libraries / library)))
        assert "free" in used
        assert not used & {"exit", "_exit", "printf", "fprintf", "puts", "perror", "stderr"}
