"""Nothing that happens to a recording harms the command, loses the file or leaves litter."""
import os
import shutil
import signal
from resource import RLIMIT_FSIZE

import pytest

from driver import Recording, wait_until
from outputs import assert_one_message
from steering import FAULTS, launch, open_paths, touches

FORMS = pytest.mark.parametrize("form", [(), ("--threads",)], ids=["file", "directory"])


@FORMS
def test_the_command_outlives_a_failed_write(anyone, programs, form):
    session, puppet = launch(anyone, programs, *FAULTS, *form, limits={RLIMIT_FSIZE: 20000})
    puppet.do(first=2000)
    wait_until(lambda: not any("perf_event" in path for path in open_paths(session.process.pid)))
    puppet.do(second=1)
    assert "File too large" in session.finish(125).notices


def test_the_command_outlives_a_closed_pipe(tacho):
    process = tacho.start("record", "-o", "-", *FAULTS, "--", "sh", "-c",
                          "read line; ls >/dev/null; read line; : >finished")
    process.stdout.read(16)
    process.stdout.close()
    process.stdout = None
    process.stdin.write(b"\n")
    process.stdin.flush()
    wait_until(lambda: not any("perf_event" in path for path in open_paths(process.pid)))
    assert "Broken pipe" in tacho.finish(process, 125, b"\n").stderr
    assert "finished" in tacho.files()


@pytest.mark.parametrize("flags", [(), ("--threads",), ("--overwrite",), ("--switch-output",)])
def test_a_second_recorder_is_refused_the_name(anyone, programs, flags):
    session, puppet = launch(anyone, programs, *FAULTS, *flags)
    if "--switch-output" in flags:
        session.send("snapshot")
    (anyone.directory / "link").symlink_to("perf.data")
    for name in "perf.data", anyone.directory / "perf.data", "link":
        refusal = anyone.run("record", "-o", name, "--", "touch", "ran", status=125)
        assert_one_message(refusal, f"process {session.process.pid} is recording", "-o")
    anyone.run("record", "-o", "other.data", "--", "true")
    puppet.do(first=20)
    session.finish()
    last = max(name for name in anyone.files() if name.startswith("perf.data"))
    assert touches(Recording(anyone, name=last).stacks) == {"puppet first": 20}
    assert "ran" not in anyone.files()
    anyone.record("true")


def test_a_recording_under_way_is_not_replaced_as_an_old_one(tacho, programs):
    tacho.record("true")
    session, _ = launch(tacho, programs, *FAULTS, "-o", "perf.data.old")
    assert "recording to perf.data.old" in tacho.run("record", "--", "true", status=125).stderr
    session.finish()


def test_one_of_many_recorders_gets_the_name(tacho):
    recorders = [tacho.start("record", "--", "cat") for _ in range(4)]
    wait_until(lambda: sum(recorder.poll() is not None for recorder in recorders) == 3)
    assert sorted(tacho.finish(each, {0, 125}).status for each in recorders) == [0, 125, 125, 125]


def test_a_deleted_recording_is_put_back(anyone, programs):
    folder = anyone.directory / "out"
    folder.mkdir()
    anyone.own(folder)
    session, puppet = launch(anyone, programs, *FAULTS, "-o", "out/perf.data")
    puppet.do(first=20)
    shutil.rmtree(folder)
    folder.mkdir()
    anyone.own(folder)
    puppet.do(second=5)
    assert "was deleted" in session.finish().notices
    assert touches(Recording(anyone, name="out/perf.data").stacks) == {
        "puppet first": 20, "puppet second": 5}


def test_a_recording_whose_name_was_taken_gets_another(tacho, programs):
    session, puppet = launch(tacho, programs, *FAULTS)
    puppet.do(first=20)
    (tacho.directory / "perf.data").unlink()
    (tacho.directory / "perf.data").write_text("mine")
    name = f"perf.data.{session.process.pid}"
    assert name in session.finish().notices
    assert touches(Recording(tacho, name=name).stacks) == {"puppet first": 20}
    assert (tacho.directory / "perf.data").read_text() == "mine"


def test_a_recording_that_is_overwritten_in_place_is_a_failure(tacho):
    result = tacho.run("record", "--", "sh", "-c",
                       "until [ -e perf.data.names ]; do :; done; : >perf.data", status=125)
    assert "perf.data was overwritten" in result.stderr


def test_a_deleted_directory_is_a_failure(tacho, programs):
    session, _ = launch(tacho, programs, *FAULTS, "--threads")
    shutil.rmtree(tacho.directory / "perf.data")
    assert "was deleted" in session.finish(125).notices


@FORMS
def test_a_recorder_that_is_killed_before_the_command_runs_leaves_nothing(tacho, form):
    # Its first notice comes after the file is made, and waits for room in the pipe.
    def fill_stderr():
        os.set_blocking(2, False)
        try:
            while os.write(2, bytes(512)):
                pass
        except BlockingIOError:
            os.set_blocking(2, True)

    process = tacho.start("record", *form, "-F", "999999", "--", "true", prepare=fill_stderr)
    wait_until(lambda: any(f"{tacho.directory}/" in path for path in open_paths(process.pid)))
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert tacho.files() == []
