"""Where a recording's binaries and its kernel's symbols are found, and which are refused."""
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from driver import FAST, wait_until
from invented import BASE, Invented, build_id, places, text_section
from machine import CORPUS, needs_kernel_samples, needs_root, tool
from outputs import Stacks
from toolchain import BUILD_ID, perf, run_tool, symbols

HERE = socket.gethostname()
TEXT = 0xffff_ffff_9100_0000
KERNEL = "[kernel.kallsyms]_text"
KALLSYMS = """\
ffffffff81000000 T _text
ffffffff81000100 T first
ffffffff81000200 t second
ffffffff81000300 T _etext
ffffffffc0000000 t in_module\t[some_driver]
"""


def version(programs, number):
    """Builds of one program, in which main() has an inlined function of another name."""
    return programs.build("versions.c", "-g", BUILD_ID, f"-DINNER=inner_{number}")


def read(tacho, *flags, **options):
    """The functions of perf.data, and the notices."""
    result = tacho.run("export", "--format", "folded", *flags, **options)
    return ({frame.removesuffix("_[k]") for stack in Stacks.parse(result.stdout)
             for frame in stack.user + stack.kernel}, result.stderr)


def cached(tacho):
    return {path.parent.name for path in tacho.cache.rglob("elf")}


@pytest.mark.parametrize("separate", [False, True], ids=["whole", "separate"])
def test_lines_and_inlined_frames_outlive_a_rebuild(tacho, programs, separate):
    program = tacho.copy_in(version(programs, 1))
    if separate:
        run_tool("objcopy", "--only-keep-debug", program, "debug", cwd=tacho.directory)
        run_tool("objcopy", "-S", "--add-gnu-debuglink=debug", program, cwd=tacho.directory)
    tacho.record(program)
    before = places(tacho, programs)
    for path in program, tacho.directory / "debug":
        path.write_bytes(version(programs, 2).read_bytes())
    assert places(tacho, programs) == before
    assert "inner_1" in read(tacho)[0]


def test_without_the_cache_another_build_is_not_used(tacho, programs):
    program = tacho.copy_in(version(programs, 1))
    tacho.record(program, flags=(*FAST, "-N"))
    assert not cached(tacho)
    shutil.copy(version(programs, 2), program)
    for state in "other build", "no binary":
        found = {place for sample in places(tacho, programs) for place in sample
                 if place.function in ("main", "inner_1", "inner_2")}
        assert found == {("main", "", 0, state)}
        program.unlink(missing_ok=True)


def test_a_spoiled_entry_is_refused_and_then_replaced(tacho, programs):
    program = tacho.copy_in(version(programs, 1))
    for is_spoiled in True, False:
        shutil.copy(version(programs, 1), program)
        tacho.record(program)
        program.unlink()
        if is_spoiled:
            [entry] = tacho.cache.glob("builds/*/elf")
            shutil.copy(version(programs, 2), entry)
        assert read(tacho)[0] & {"inner_1", "inner_2"} == (set() if is_spoiled else {"inner_1"})


def test_the_cache_drops_what_was_used_longest_ago(tacho, programs):
    builds = []
    for number in 1, 2, 3:
        program = tacho.copy_in(version(programs, number), f"program{number}")
        os.truncate(program, 400_000)
        builds.append(build_id(program))
        tacho.record(program, environment={"TACHO_CACHE_MIB": "1"})
        os.utime(tacho.cache / "builds" / builds[-1], (0, 100 - number))
    assert cached(tacho) == {builds[0], builds[2]}


@needs_root
@pytest.mark.parametrize("link", [None, ".cache", ".cache/tacho"])
def test_root_keeps_out_of_another_users_cache(tacho, programs, link):
    home, target = tacho.directory / "home", tacho.directory / "target"
    target.mkdir()
    (home / (link or ".cache/tacho")).parent.mkdir(parents=True)
    if link:
        (home / link).symlink_to(target)
    for path in home, *home.rglob("*"):
        os.lchown(path, 65534, 65534)
    before = sorted(home.rglob("*"))
    tacho.record(version(programs, 1), environment={"XDG_CACHE_HOME": str(home / ".cache")})
    assert sorted(home.rglob("*")) == before and not any(target.iterdir())


def test_perfs_cache(tacho, programs):
    program = tacho.copy_in(version(programs, 1))
    perf(tacho, "buildid-cache", "--add", program)
    Invented().sweep(program).write(tacho)
    program.unlink()
    functions, notices = read(tacho)
    assert "main" not in functions and f"no names for {program}" in notices
    cache = {"PERF_BUILDID_DIR": str(tacho.directory / "cache")}
    assert {"main", "inner_1"} <= read(tacho, environment=cache)[0]
    (tacho.directory / "cache").rename(tacho.directory / ".debug")
    assert {"main", "inner_1"} <= read(tacho)[0]


@pytest.mark.parametrize("has_build_id", [True, False])
def test_symfs(tacho, programs, has_build_id):
    details = {} if has_build_id else {"identity": None}
    Invented().sweep(version(programs, 1), path="/opt/program", **details).write(tacho)
    tacho.copy_in(version(programs, 1), "opt/program")
    assert "main" not in read(tacho)[0]
    functions, notices = read(tacho, "--symfs", tacho.directory)
    assert "inner_1" in functions and ("unchecked" in notices) != has_build_id
    tacho.copy_in(version(programs, 2), "opt/program")
    assert ("main" in read(tacho, "--symfs", tacho.directory)[0]) != has_build_id


@pytest.mark.parametrize("difference", [None, "host", "inode", "rewritten"])
def test_without_a_build_id_it_must_be_the_same_file(tacho, programs, difference):
    program = tacho.copy_in(version(programs, 1))
    Invented("elsewhere" if difference == "host" else HERE).sweep(
        program, identity=None, inode=program.stat().st_ino + (difference == "inode")).write(tacho)
    if difference == "rewritten":
        os.utime(tacho.directory / "perf.data", (0, time.time() - 60))
    assert ("main" in read(tacho)[0]) == (difference is None)


@pytest.mark.parametrize("flags", [("-z",), ("-o", "-")], ids=["compressed", "pipe"])
def test_perfs_recordings_that_have_no_build_ids(tacho, programs, flags):
    with open(tacho.directory / "perf.data", "wb") as output:
        subprocess.run([tool("perf"), "record", "-q", "--no-bpf-event", "-N", "--all-user", *FAST,
                        *flags, tacho.copy_in(version(programs, 1))], cwd=tacho.directory,
                       env={"HOME": str(tacho.directory)}, stdin=subprocess.DEVNULL,
                       stdout=output, check=True)
    assert "inner_1" in read(tacho)[0]


@needs_root
def test_a_system_file_that_perf_has_since_linked_into_its_cache(tacho, programs):
    name = tacho.copy_in(version(programs, 1)).name
    folded = run_tool("unshare", "--mount", "sh", "-ec", f"""
        mount --bind . /usr/libexec
        {tool("perf")} record -o perf.data --no-bpf-event -Nz {" ".join(FAST)} /usr/libexec/{name}
        ln {name} link
        {tacho.program} export""", cwd=tacho.directory)
    assert "inner_1" in folded


def test_missing_binaries_are_mentioned_up_to_a_point(tacho):
    recording = Invented()
    for number in range(30):
        recording.map(f"/gone/{number}", BASE + number * 4096, 4096).sample(BASE + number * 4096)
    recording.write(tacho)
    *first, last = read(tacho)[1].splitlines()
    assert len(first) == 5 and "more binaries are missing" in last


@needs_kernel_samples
@pytest.mark.parametrize("difference", [None, "build", "boot", "host"])
def test_this_kernel_names_only_its_own_recordings(tacho, difference):
    with open("/proc/kallsyms") as lines:
        found = {}
        while not {"_text", "_stext", "do_exit"} <= found.keys() and "_etext" not in found:
            address, _, name = next(lines).split()[:3]
            found[name] = int(address, 16)
    shift = 0x200000 * (difference == "boot")
    identity = {"build": "12" * 20, "host": None}.get(
        difference, perf(tacho, "buildid-list", "-k").strip())
    Invented().map_kernel("[kernel.kallsyms]_stext", found["_stext"] + shift, 1 << 28,
                          identity).sample(found["do_exit"] + shift).write(tacho)
    assert read(tacho)[0] == {"[kernel.kallsyms]" if difference else "do_exit"}


@pytest.mark.parametrize("route", ["flag", "cache"])
@pytest.mark.parametrize("start", [TEXT, 0xffff_ffff_8100_0000], ids=["moved", "same"])
def test_a_copy_of_kallsyms(tacho, route, start):
    module = 0xffff_ffff_c000_0000
    Invented().map_kernel(KERNEL, start, 4096, "12" * 20).map_kernel(
        "/lib/modules/some-driver.ko.xz", module, 4096).sample(
        start + 0x108, start + 0x208, module + 8).write(tacho)
    copy = tacho.directory / f".debug/.build-id/12/{'12' * 19}/kallsyms"
    copy = tacho.directory / "kallsyms" if route == "flag" else copy
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(KALLSYMS)
    assert read(tacho, *(["--kallsyms", copy] if route == "flag" else [])) == (
        {"first", "second", "[some-driver.ko.xz]" if start == TEXT else "in_module"}, "")


@pytest.mark.parametrize("text", [
    KALLSYMS.rstrip(), KALLSYMS.replace("\n", "\r\n"), KALLSYMS.replace("\n", "\r"),
    "\ufeff" + KALLSYMS.replace("\n", " \n"), KALLSYMS.expandtabs(),
    "ffffffff8100010g T garbled\n[sudo] password for somebody or other:\n" + KALLSYMS,
], ids=["unfinished", "crlf", "cr", "padded", "spaces", "noise"])
def test_an_edited_copy_of_kallsyms(tacho, text):
    start, module = 0xffff_ffff_8100_0000, 0xffff_ffff_c000_0000
    Invented().map_kernel(KERNEL, start, 4096).map_kernel("/some_driver.ko", module, 4096).sample(
        start + 0x118, start + 0x208, module + 8).write(tacho)
    (tacho.directory / "kallsyms").write_bytes(text.encode())
    assert read(tacho, "--kallsyms", "kallsyms") == ({"first", "second", "in_module"}, "")


def test_the_files_of_a_kernel_and_a_module(tacho, programs):
    """A program and an object file are enough like them."""
    image = tacho.copy_in(version(programs, 1), "vmlinux")
    module = tacho.directory / "driver.ko"
    run_tool("ld", "-r", "--build-id", "-o", module,
             programs.build("versions.c", "-c", "-O0", "-DINNER=inner"))
    start = 0xffff_ffff_c000_0000
    Invented().map_kernel(KERNEL, TEXT, 4096, build_id(image)).map_kernel(
        "/driver.ko", start, 4096, build_id(module)).sample(
        *range(TEXT, TEXT + text_section(image)[2]),
        start + symbols(module)["only_if_unoptimized"][0]).write(tacho)
    assert {"main", "inner_1", "only_if_unoptimized"} <= read(tacho, "--symfs", tacho.directory)[0]


def test_code_that_the_kernel_announces(tacho):
    Invented().announce("bpf_prog_one", TEXT, 64).sample(TEXT).announce(
        "bpf_prog_one", TEXT, 64, is_gone=True).sample(TEXT).announce(
        "bpf_prog_two", TEXT, 64).sample(TEXT).write(tacho)
    assert read(tacho)[0] == {"bpf_prog_one", "[kernel.kallsyms]", "bpf_prog_two"}


@pytest.mark.parametrize("flaw", [
    None, "host", "later", pytest.param("owner", marks=needs_root), "left over"])
def test_perf_maps_for_perfs_recordings(tacho, flaw):
    pid = 2 ** 30 + os.getpid()  # which no process has
    path = Path(f"/tmp/perf-{pid}.map")
    Invented("elsewhere" if flaw == "host" else HERE, pid).map("//anon", BASE, 4096).sample(
        BASE + 1).write(tacho)
    path.write_text(f"{BASE:x} 10 compiled\n")
    try:
        end = (tacho.directory / "perf.data").stat().st_mtime
        os.utime(path, (0, {"later": end + 60, "left over": 1000}.get(flaw, end)))
        if flaw == "owner":
            os.chown(path, 65534, 65534)
        functions, notices = read(tacho)
    finally:
        path.unlink()
    assert functions == {"[anon]" if flaw else "compiled_[j]"}
    assert ("is not used" in notices) == (flaw not in (None, "host"))


@pytest.mark.parametrize("name, function", [
    ("simpleperf-group-read.data", "setlocale"), ("simpleperf-arm64-lost.data", "android.os.")])
def test_the_symbols_that_simpleperf_stores(tacho, name, function):
    for path in CORPUS.rglob(name):
        assert function in tacho.run("export", "--format", "folded", "-i", path).stdout
        return
    pytest.skip("needs the corpus")


def served_by(tacho, port, **more):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(tacho.directory / "downloads"), **more}


@pytest.fixture
def server(tacho, programs):
    """The port of a debuginfod that has version 1."""
    tacho.copy_in(version(programs, 1), "served/program")
    # Version 0.188 cannot be told an address, and would listen on every interface.
    loopback = programs.build("loopback.c", "-shared", "-fPIC")
    process = subprocess.Popen(
        [tool("debuginfod"), "-F", "-d", ":memory:", "-c", "1", "served"], cwd=tacho.directory,
        env={"LD_PRELOAD": str(loopback)}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    request = f"GET /buildid/{build_id(version(programs, 1))}/debuginfo HTTP/1.0\r\n\r\n"

    def has_indexed():
        with socket.socket() as client:
            return (client.connect_ex(("127.0.0.1", port)) == 0 and client.send(request.encode())
                    and b" 200 " in client.recv(64))

    try:
        port = next(int(line[5:]) for line in process.stdout if line.startswith(b"port "))
        wait_until(has_indexed)
        yield port
    finally:
        process.kill()
        process.communicate()


def test_debuginfod(tacho, programs, server):
    program = tacho.copy_in(version(programs, 1))
    Invented().sweep(program).write(tacho)
    run_tool("strip", program)
    patient = served_by(tacho, server, DEBUGINFOD_TIMEOUT="100")
    for _ in "the debug file", "the executable too":
        assert "main" not in read(tacho)[0]
        functions, notices = read(tacho, environment=patient)
        assert {"main", "inner_1"} <= functions and not notices
        program.unlink(missing_ok=True)
    Invented().sweep(version(programs, 2), path="/gone").write(tacho)
    assert "no answer" not in read(tacho, environment=patient)[1]


def test_a_silent_server_is_waited_for_once(tacho):
    recording = Invented()
    for number in range(4):
        start = BASE + number * 4096
        recording.map(f"/gone/{number}", start, 4096, identity=f"1{number}" * 20).sample(start)
    recording.write(tacho)
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        notices = read(tacho, environment=served_by(tacho, silent.getsockname()[1],
                                                    DEBUGINFOD_TIMEOUT="1"))[1]
        assert notices.count("no answer from") == 1
        assert not list(tacho.directory.glob("downloads/*/*")), "it must not be noted as a miss"
        silent.setblocking(False)
        requests = set()
        with pytest.raises(BlockingIOError):
            while True:
                with silent.accept()[0] as connection:
                    requests.add(connection.recv(60))
    assert len(requests - {b""}) <= 1
