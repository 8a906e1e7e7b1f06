"""What is made for sharing holds no secrets: not of the command line, nor of the reader's files."""
import os
import shutil
import socket

import pytest

from driver import EVERY_FAULT
from invented import Invented, build_id
from machine import IS_ROOT
from page_data import description, drawn_page, heading, sample, unpacked
from toolchain import BUILD_ID, run_tool, symbols

SECRET = "hunter2"
STRANGER = 12345
PROGRAM = """char pages[1 << 16];
#line 2 "%s"
int main(void) { for (int i = 0; i < 1 << 16; i += 4096) pages[i] = 1; }
"""


@pytest.fixture
def secret(tacho):
    path = tacho.directory / "private" / "secret.env"
    path.parent.mkdir()
    path.write_text(f"a\nPASSWORD={SECRET}\nb\n")
    path.chmod(0o600)
    (tacho.directory / "src").mkdir()
    return path


def is_shown(tacho, *flags, **options):
    """In the page; `annotate` must agree."""
    tacho.run("flame", *flags, **options)
    is_in_page = SECRET.encode() in unpacked(tacho.directory / "flame.html")
    assert is_in_page == (SECRET in tacho.run("annotate", *flags, "main", **options).stdout)
    return is_in_page


def send_text(tacho, source, name="perf.data"):
    (tacho.directory / name).write_text(
        f"p 1 1.000000: 1000 cpu-clock:\n\t1131 main+0x8 (/a/p)\n  {source}:2\n\n")


def build_naming(tacho, source, *flags):
    (tacho.directory / "p.c").write_text(PROGRAM % source)
    run_tool("gcc", "-g", BUILD_ID, *flags, "p.c", "-o", "program", cwd=tacho.directory)
    return tacho.directory / "program"


def send_recording(tacho, program, path=None):
    Invented().sweep(program, [symbols(program)["main"][0]], path=path).write(tacho)


def test_a_text_profile_names_only_files_under_the_source_path(tacho, secret):
    (tacho.directory / "src" / "link.c").symlink_to(secret)
    (tacho.directory / "src" / "folder").symlink_to("../private")
    (tacho.directory / "srcs").symlink_to("private")
    for source in (secret, "private/secret.env", "../private/secret.env", "link.c",
                   "/x/../private/secret.env", "folder/secret.env", "../srcs/secret.env"):
        send_text(tacho, source)
        assert not is_shown(tacho) and not is_shown(tacho, "--source-path", "src"), source
    send_text(tacho, "/../private/secret.env")
    assert SECRET not in tacho.run("annotate", "--prefix", "src", "main").stdout
    send_text(tacho, "/build/secret.env")
    assert is_shown(tacho, "--source-path", "private") and is_shown(tacho, "--source-path", "srcs")


def test_the_other_side_of_a_comparison_names_no_source(tacho, secret):
    send_text(tacho, secret, "old")
    (tacho.directory / "perf.data").write_text(sample("p", 1, 0, "main"))
    assert drawn_page(tacho, "--diff", "old", "--source-path", ".")["sources"] == []


def test_devices_and_pipes_are_not_read(tacho):
    os.mkfifo(tacho.directory / "pipe.c")
    for source, directory in ("pipe.c", "."), ("/dev/zero", "/"):
        send_text(tacho, source)
        assert drawn_page(tacho, "--source-path", directory)["sources"] == [{"path": source}]


def test_only_a_local_binary_names_source_files(tacho, secret):
    program = build_naming(tacho, secret)
    send_recording(tacho, program)
    assert is_shown(tacho)

    # Merged with a local one, a text gains nothing.
    other = shutil.copy(secret, secret.with_name("other.env"))
    (tacho.directory / "text").write_text(
        f"p 1 1.000000: 1000 cpu-clock:\n\t1131 main+0x8 ({program})\n  {other}:2\n\n")
    secret.write_text("int main;\n" * 3)
    assert not is_shown(tacho, "-i", "perf.data", "-i", "text")
    shutil.copy(other, secret)

    send_recording(tacho, program, "/proc/self/cwd/program")
    assert not is_shown(tacho)

    identity = build_id(program)
    send_recording(tacho, program, "/opt/program")
    for place, flags, variables in [
            ("root/opt/program", ["--symfs", "root"], {}),
            (f".debug/.build-id/{identity[:2]}/{identity[2:]}/elf", [], {}),
            (f"server/buildid/{identity}/executable", [],
             {"DEBUGINFOD_URLS": f"file://{tacho.directory}/server"})]:
        copy = tacho.directory / place
        copy.parent.mkdir(parents=True)
        shutil.copy(program, copy)
        assert not is_shown(tacho, *flags, environment=variables), place
        assert is_shown(tacho, *flags, "--source-path", "private", environment=variables), place
        copy.unlink()


def test_a_debug_file_that_was_sent_does_not_speak_for_a_local_binary(tacho, secret):
    program = build_naming(tacho, secret)
    identity = build_id(program)
    debug = tacho.directory / f"root/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run_tool("objcopy", "--only-keep-debug", program, debug)
    run_tool("strip", "-g", program)
    send_recording(tacho, program)
    assert not is_shown(tacho, "--symfs", "root")
    assert is_shown(tacho, "--symfs", "root", "--source-path", "private")
    shutil.copy(debug, tacho.directory / "program.debug")
    run_tool("objcopy", "--add-gnu-debuglink=program.debug", program, cwd=tacho.directory)
    assert is_shown(tacho)


def test_a_relative_path_does_not_leave_the_working_directory(tacho, secret, tmp_path):
    send_recording(tacho, build_naming(tacho, "main.c", f"-fdebug-prefix-map={tacho.directory}=."))
    (tacho.directory / "main.c").symlink_to(shutil.copy(secret, tmp_path))
    assert not is_shown(tacho)
    (tacho.directory / "main.c").unlink()
    shutil.copy(secret, tacho.directory / "main.c")
    assert is_shown(tacho)


def test_a_recorded_binary_still_names_its_source_once_it_is_gone(tacho):
    source = tacho.directory / "main.c"
    source.write_text(f"a\n{SECRET}\n")
    program = build_naming(tacho, source)
    tacho.record(program, flags=EVERY_FAULT)
    program.unlink()
    assert is_shown(tacho)


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_root_reads_nothing_for_a_program_that_its_owner_cannot(tacho, secret):
    program = build_naming(tacho, secret)
    os.chown(program, STRANGER, STRANGER)
    tacho.record(program, flags=EVERY_FAULT)
    for _ in "at its path", "in the cache":
        for folder, file, expected in (0o755, 0o600, False), (0o700, 0o644, False), (
                0o755, 0o644, True):
            tacho.directory.chmod(folder)
            secret.chmod(file)
            assert is_shown(tacho) == expected
        program.unlink(missing_ok=True)


@pytest.mark.parametrize("output", ["flame.html", "flame.svg"])
def test_arguments_are_left_out_unless_they_name_files(anyone, output):
    (anyone.directory / "input.txt").touch()
    command = ["sh", "-c", "exit 3", f"--token={SECRET}", "input.txt", SECRET]
    path = anyone.directory / output

    def title(*arguments):
        anyone.run("flame", "-o", output, *arguments)
        is_page = output.endswith("html")
        assert (SECRET.encode() in (unpacked(path) if is_page else path.read_bytes())) == (
            "--full-command" in arguments)
        return description(path)["title"] if is_page else heading(path)[0]

    assert title(*EVERY_FAULT, "--save", "perf.data", "--", *command) == title() == "sh input.txt"
    assert title("--full-command") == " ".join(command)


def test_the_address_of_a_debuginfod_server_is_left_out(tacho):
    Invented().map("/gone", 4096, 4096, identity="12" * 20).sample(4096).write(tacho)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:{SECRET}@127.0.0.1:{closed.getsockname()[1]}"
        page = drawn_page(tacho, environment={"DEBUGINFOD_URLS": url})
    assert "cannot download" in str(page["notices"]) and SECRET not in str(page)
