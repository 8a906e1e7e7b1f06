"""A binary that is deleted, replaced or rebuilt never lends its names to the code that ran."""
import subprocess

import pytest

from driver import Recording, wait_until
from outputs import ENOUGH_SAMPLES, assert_whole
from steering import Session, open_paths
from toolchain import BUILD_ID, LIBRARY, NO_BUILD_ID

# Few and small samples, which the rings can hold while the recorder is stopped.
SPARING = ("-e", "cpu-clock", "-F", "1000", "--call-graph", "dwarf,2048")
# Stopping the recorder makes sure that it comes too late, as it may on a busy machine.
STOP, CONTINUE = "kill -STOP $PPID", "kill -CONT $PPID"

CHANGES = {
    "deleted": "rm target",
    "replaced": "mv new target",
    "rebuilt": "rm target; cp new target",
    "overwritten": "cp new target",
    "overwritten_keeping_times": "touch -r target new; cp -p new target",
}
WHILE_RUNNING = ["deleted", "replaced", "rebuilt"]


@pytest.fixture(params=[BUILD_ID, NO_BUILD_ID], ids=["build_id", "no_build_id"])
def identity(request):
    return request.param


def install(tacho, programs, source, *flags):
    """Two builds with the same code at the same addresses, under different names."""
    tacho.copy_in(programs.build(source, *flags, "-DNAME=old_code"), "target")
    tacho.copy_in(programs.build(source, *flags, "-DNAME=new_code"), "new")


@pytest.mark.parametrize("change", WHILE_RUNNING)
def test_program_changes_while_it_runs(anyone, programs, identity, change):
    install(anyone, programs, "named.c", identity)
    script = f'{STOP}; ./target 120 "{CHANGES[change]}; {CONTINUE}"'
    assert_whole(anyone.record_shell(script, flags=SPARING).stacks, "main", "outer", "old_code")


@pytest.mark.parametrize("change", WHILE_RUNNING[:2])
def test_library_changes_right_after_dlopen(anyone, programs, identity, change):
    install(anyone, programs, "plugin.c", identity, *LIBRARY)
    script = f'{STOP}; {programs.build("host.c")} 120 "{CHANGES[change]}; {CONTINUE}" ./target'
    assert_whole(anyone.record_shell(script, flags=SPARING).stacks, "main", "run", "old_code")


@pytest.mark.parametrize("late", [False, True], ids=["in_time", "late"])
@pytest.mark.parametrize("change", list(CHANGES)[1:])
def test_program_changes_between_two_runs(tacho, programs, identity, change, late):
    install(tacho, programs, "named.c", identity)
    script = f"./target 40; {CHANGES[change]}; ./target 40"
    stacks = tacho.record_shell(f"{STOP}; {script}; {CONTINUE}" if late else script,
                                flags=SPARING).stacks
    old, new = stacks.of_thread("old_code"), stacks.of_thread("new_code")
    assert old.count >= ENOUGH_SAMPLES
    assert "new_code" not in old.functions and "old_code" not in new.functions
    assert_whole(new, "main", "outer", "new_code")


def test_program_is_overwritten_before_its_names_are_needed(tacho, programs, identity):
    # The first run is too short to be sampled, so the recorder has the file open but unread.
    install(tacho, programs, "named.c", identity)
    script = f"./target 0; read _; {STOP}; ./target 40; cp new target; ./target 40; {CONTINUE}"
    session = Session(tacho, *SPARING, "--", "sh", "-ec", script)
    wait_until(lambda: str(tacho.directory / "target") in open_paths(session.process.pid))
    stacks = Recording(tacho, tacho.finish(session.process, typed=b"\n")).stacks
    assert stacks.of_thread("old_code").count >= ENOUGH_SAMPLES
    assert "new_code" not in stacks.of_thread("old_code").functions
    assert_whole(stacks.of_thread("new_code"), "main", "outer", "new_code")


def test_program_is_deleted_before_recording(anyone, programs, identity):
    install(anyone, programs, "named.c", identity)
    with open(anyone.directory / "target", "rb") as program:
        (anyone.directory / "new").rename(anyone.directory / "target")
        recording = anyone.record(f"/proc/self/fd/{program.fileno()}", 120, flags=SPARING,
                                  pass_fds=[program.fileno()])
    assert_whole(recording.stacks, "main", "outer", "old_code")


def test_program_without_a_path(anyone, programs, identity):
    recording = anyone.record(programs.build("pathless.c"), programs.build("named.c", identity),
                              120, flags=SPARING)
    assert_whole(recording.stacks, "main", "outer", "spin")


@pytest.mark.parametrize("change", ["deleted", "rebuilt", "overwritten"])
def test_program_changes_after_recording(tacho, programs, identity, change):
    install(tacho, programs, "named.c", identity)
    recording = tacho.record("./target", 20)

    def outputs():
        """Without -q, the report says what has become of the program."""
        return [recording.read(*words) for words in (["report", "-q"], ["script"], ["export"])]

    before = outputs()
    subprocess.run(CHANGES[change], shell=True, check=True, cwd=tacho.directory)
    assert outputs() == before
    assert_whole(recording.stacks, "main", "outer", "old_code")


def test_recording_alone_is_enough(tacho, unprivileged, programs):
    # The reader has another home, and may see neither the program nor the kernel's symbols.
    program = tacho.copy_in(programs.build("named.c"))
    recording = tacho.record(program, 20)
    before = recording.read("script")
    program.unlink()
    unprivileged.copy_in(recording.path)
    moved = Recording(unprivileged)
    assert moved.read("script") == before
    assert_whole(moved.stacks, "main", "outer", "spin")
