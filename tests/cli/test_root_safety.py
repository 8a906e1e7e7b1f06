"""Root writes through no link of another user's."""
import os

import pytest

from alone import FAULTS
from driver import FAST, wait_until
from machine import needs_root
from outputs import assert_one_message

pytestmark = needs_root

STRANGER = 65534
REFUSAL = "another user's symbolic link"
RECORD = f"record -q {' '.join(FAST)}"


def plant(path, target):
    path.symlink_to(target)
    os.lchown(path, STRANGER, STRANGER)


def contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def vault(tacho):
    """A directory that must not change, and links that lead there."""
    vault = tacho.directory / "vault"
    vault.mkdir()
    (vault / "file").write_text("kept")
    os.mkfifo(vault / "fifo")
    for name, target in {"to-vault": vault, "to-file": "vault/file", "to-new": "vault/new",
                         "to-fifo": "vault/fifo", "to-device": "/dev/null"}.items():
        plant(tacho.directory / name, target)
    (tacho.directory / "ours").symlink_to("to-vault/file")
    (tacho.directory / "in").write_text("main;work 1\n")
    before = contents(vault)
    yield vault
    assert contents(vault) == before


@pytest.mark.parametrize("command, status", [
    (RECORD + " -o {} true", 125), (RECORD + " --threads -o {} true", 125),
    (RECORD + " --switch-output=1s -o {} true", 125), (RECORD + " --engine timer -o {} true", 125),
    ("stat -e task-clock -o {} true", 125), ("stat -e task-clock --append -o {} true", 125),
    ("export -i in -o {}", 1), ("flame -i in -o {}", 1),
    ("flame -o page.html --save {} -- true", {1, 125})])
def test_output_is_refused(tacho, vault, command, status):
    for path in "to-file", "to-new", "to-device", "to-vault/file", "to-vault/new", "ours":
        assert_one_message(tacho.run(*command.format(path).split(), status=status), REFUSAL)


def test_an_ordinary_user_follows_a_colleagues_link(loner):
    plant(loner.directory / "shared", ".")
    loner.run(*RECORD.split(), "-o", "shared/out", "true")
    assert "out" in loner.files()


@pytest.mark.parametrize("fifos", ["to-fifo", "to-vault/fifo", "vault/fifo,to-fifo"])
def test_control_fifo_is_refused(tacho, vault, fifos):
    assert_one_message(tacho.run(*RECORD.split(), f"--control=fifo:{fifos}", "true", status=125),
                       REFUSAL)


def test_scratch_directory_is_refused(tacho, vault):
    assert_one_message(tacho.run("flame", "--", "true", environment={"TMPDIR": "to-vault"},
                                 status={1, 125}), REFUSAL)


def test_agents_output_is_refused(tacho, programs, vault):
    result = tacho.beside(programs.build("toucher.c")).run(environment={
        "LD_PRELOAD": str(programs.from_build("libtacho-agent.so.0")),
        "TACHO_AGENT": f"{FAULTS} -o to-vault/new"})
    assert REFUSAL in result.stderr


@pytest.mark.parametrize("flags", [(), ("--threads",)], ids=["file", "directory"])
@pytest.mark.parametrize("target", ["vault", "vault/file", "vault/new"])
def test_links_beside_a_recording_are_not_followed(tacho, vault, flags, target):
    for suffix in ".old", ".names", ".old.names":
        plant(tacho.directory / f"perf.data{suffix}", target)
    for _ in range(2):
        tacho.run(*RECORD.split(), *flags, "true")
    assert not (tacho.directory / "perf.data.old").is_symlink()


def test_directory_that_becomes_a_link_while_recording(tacho, vault):
    (tacho.directory / "out").mkdir()
    process = tacho.start(*RECORD.split(), "--switch-output=signal", "-o", "out/run", "cat")
    wait_until((tacho.directory / "out/run.names").exists)
    (tacho.directory / "out").rename(tacho.directory / "moved")
    plant(tacho.directory / "out", vault)
    tacho.finish(process)
    [piece] = (tacho.directory / "moved").iterdir()
    assert piece.name.startswith("run.2")


def test_roots_own_links_are_followed(tacho, vault):
    (tacho.directory / "real").mkdir()
    (tacho.directory / "folder").symlink_to("real")
    (tacho.directory / "real/link").symlink_to("../folder/out")
    tacho.output("export", "-i", "in", "-o", "folder/link")
    assert (tacho.directory / "real/out").read_text() == "main;work 1\n"
    assert tacho.output("export", "-i", "in", "-o", "/dev/stdout") == "main;work 1\n"
    (tacho.directory / "loop").symlink_to("loop")
    for path in "loop", "loop/out":
        assert_one_message(tacho.run("export", "-i", "in", "-o", path, status=1), "Too many levels")


def test_nothing_is_downloaded_into_another_users_home(tacho, programs):
    home = tacho.directory / "home"
    home.mkdir()
    os.chown(home, STRANGER, STRANGER)
    tacho.run("record", "-e", "page-faults:u", "-c", "1", programs.build("toucher.c", "-s"))
    result = tacho.run("export", environment={
        "HOME": str(home), "XDG_CACHE_HOME": f"{home}/.cache",
        "DEBUGINFOD_URLS": f"file://{tacho.directory}/server"})
    assert "nothing is downloaded" in result.stderr and not any(home.iterdir())
