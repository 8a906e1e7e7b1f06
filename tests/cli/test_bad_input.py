"""Bad input gets one message with its cause and a remedy, and destroys nothing."""
import os
import shlex
from resource import RLIMIT_NOFILE

import pytest

from machine import HAS_PMU, needs_user_mode_only
from outputs import assert_one_message

READERS = ["report", "script", "export", "info"]


def snapshot(tacho):
    return {path: path.is_file() and path.read_bytes() for path in tacho.directory.rglob("*")}


def assert_refused(tacho, line, status, cause, remedy, **options):
    """A command that ran in spite of the error would leave the file "ran"."""
    for name in "perf.data", "perf.data.old":
        if name not in tacho.files():
            (tacho.directory / name).write_text(f"the earlier {name}")
            tacho.own(tacho.directory / name)
    before = snapshot(tacho)
    assert_one_message(tacho.run(*shlex.split(line), status=status, **options), cause, remedy)
    assert snapshot(tacho) == before


@pytest.mark.parametrize("flags, cause, remedy", [
    ("-e cpu-clok", "unknown event 'cpu-clok'", "cpu-clock"),
    ("-e page-faults,nonsense", "unknown event 'nonsense'", "such as"),
    ("-e ''", "an event is missing", "such as"),
    ("-e cpu-clock:x", "unknown modifier", "u (user)"),
    ("--frq 99", "unknown option --frq", "--freq"),
    ("-Y", "unknown option -Y", "--help"),
    ("-F 0", "-F cannot be '0'", "number"),
    ("-F -5", "-F cannot be '-5'", "number"),
    ("-F 99x", "-F cannot be '99x'", "number"),
    ("-F", "-F needs a value", "HZ"),
    ("-c 0", "-c cannot be '0'", "number"),
    ("-c 99999999999999999999", "-c cannot be", "number"),
    ("-F 99 -c 99", "-F and -c", "give -F"),
    ("--call-graph lbr", "cannot be 'lbr'", "dwarf"),
    ("--call-graph dwarf,1000000", "cannot be", "number"),
    ("-m 0", "-m cannot be '0'", "pages"),
    ("-m 4X", "-m cannot be '4X'", "512K"),
    ("--compression-level=23", "cannot be '23'", "22"),
    ("--quiet=yes", "takes no value", "--help"),
    ("-e intel_pt//u", "AUX hardware traces, such as intel_pt", "perf"),
    ("-e cpu-clock,arm_spe_0//", "AUX hardware traces", "perf"),
    ("--filter 'fd == 1'", "follows no tracepoint", "after one"),
    ("-e page-faults --filter 'fd == 1'", "follows no tracepoint", "after one"),
    ("-e '{page-faults,minor-faults:S}'", "does not lead its group", "brace"),
    ("-k sundial", "-k cannot be 'sundial'", "monotonic"),
    ("-j any,nonsense", "-j cannot be", "any_call"),
    ("-p 0", "-p cannot be '0'", "number"),
    ("-p 12,", "-p cannot be ''", "number"),
    ("-t x", "-t cannot be 'x'", "number"),
    ("-p 2147483647", "no process 2147483647", "ps"),
    ("-t 2147483647", "no thread 2147483647", "ps"),
    ("-u no-such-user", "-u cannot be", "user"),
    ("-p 2147483647 -a", "more than one kind of target", "give -p"),
    ("-t 2147483647 -u nobody", "more than one kind of target", "give -p"),
    ("-e cs -G a,b", "more cgroups than there are events", "events first"),
    ("-e '{cs,faults}' -G a,b", "group in different cgroups", "leader"),
    ("--off-cpu -C 0", "cannot be used with -C", "-p"),
    ("--keep-stacks --call-graph fp", "--keep-stacks needs", "drop"),
    ("--duration 0", "--duration cannot be '0'", "seconds"),
    ("--duration 5x", "--duration cannot be '5x'", "500ms"),
    ("-D -2", "-D cannot be '-2'", "number"),
    ("-D -1", "never start", "--control"),
    ("--control pipe:x", "--control cannot be", "fifo:"),
    ("--control fifo:missing", "cannot use the FIFO missing", "mkfifo"),
    ("--control fifo:perf.data", "no FIFO", "mkfifo"),
    ("--control fd:99", "cannot use '99'", "descriptor"),
    ("--max-size big", "--max-size cannot be 'big'", "100M"),
    ("--max-size 1M --overwrite", "cannot be used with --overwrite", "-m"),
    ("--switch-output=100", "--switch-output cannot be '100'", "signal"),
    ("--switch-output=1M --overwrite", "cannot be a size", "signal"),
    ("--switch-max-files 3", "no files to limit", "--switch-output"),
    ("--switch-output-event nonsense", "unknown event 'nonsense'", "such as"),
    ("--switch-output -o -", "a pipe cannot hold", "-o"),
    ("--overwrite -o /dev/null", "/dev/null cannot hold", "-o"),
    ("--threads -o -", "a pipe cannot hold", "drop"),
    *((f"-e faults:u -c 1 --threads={layout}", cause, remedy) for layout, cause, remedy in [
        ("cores", "is no layout", "numa"),
        ("0", "no affinity mask", "0-3/0"),
        ("0/0:", "no affinity mask", "0-3/0"),
        ("/0", "CPU mask '' is empty", "give each thread"),
        ("4000/0", "CPU mask '4000' is empty", "give each thread"),
        ("0/4000", "affinity mask '4000' is empty", "give each thread"),
        ("0/0:0/1", "CPU masks overlap in CPU 0", "one thread"),
        ("x/0", "--threads cannot be 'x/0'", "0,2-3")]),
    ("-o ''", "cannot write", "-o"),
    ("-o missing/perf.data", "cannot write missing/perf.data", "-o"),
    ("-o .", "cannot write .", "-o"),
    ("-o perf.data/inside", "cannot write perf.data/inside", "-o"),
    *((flag, f"perf's option {flag.split()[0]}", "--help")
      for flag in ("-W", "-S", "--aux-sample", "--intr-regs", "--aio", "--kcore")),
])
def test_record_with_bad_flags(tacho, flags, cause, remedy):
    assert_refused(tacho, f"record {flags} -- touch ran", 125, cause, remedy)


@pytest.mark.parametrize("line", ["record", "record --", "record -g -F 99"])
def test_record_without_a_command(tacho, line):
    assert_refused(tacho, line, 125, "nothing to record", "tacho record --")


@pytest.mark.parametrize("command, status, remedy", [
    ("no-such-command", 127, "spelling"), ("./missing", 127, "path"),
    ("./not-executable", 126, "chmod"), ("./no-interpreter", 127, "interpreter"),
    ("/", 126, "program")])
def test_command_that_cannot_run(tacho, command, status, remedy):
    (tacho.directory / "not-executable").write_text("true\n")
    (tacho.directory / "no-interpreter").write_text("#!/no/such/shell\n")
    (tacho.directory / "no-interpreter").chmod(0o755)
    assert_refused(tacho, f"record -q -- {command}", status, f"cannot run {command}", remedy)


def test_unwritable_directory(unprivileged):
    (unprivileged.directory / "closed").mkdir(0o555)
    assert_refused(unprivileged, "record -o closed/perf.data -- touch ran", 125,
                   "Permission denied", "-o")


def test_old_file_cannot_be_made(tacho):
    (tacho.directory / "perf.data.old").mkdir()
    assert_refused(tacho, "record -- touch ran", 125, "perf.data.old", "-o")


def test_output_is_a_named_pipe(tacho):
    os.mkfifo(tacho.directory / "pipe")
    assert_refused(tacho, "record -o pipe -- touch ran", 125, "not a regular file", "-o")


@needs_user_mode_only
def test_event_that_needs_privilege(unprivileged):
    assert_refused(unprivileged, "record -e cpu-clock:k -- touch ran", 125,
                   "perf_event_paranoid is 2", "sysctl")


@pytest.mark.skipif(HAS_PMU, reason="needs a machine without a PMU")
def test_event_that_the_machine_lacks(tacho):
    assert_refused(tacho, "record -e cpu-clock,cache-misses -- touch ran", 125, "cache-misses",
                   "cpu-clock")


def test_too_few_descriptors_for_the_events(tacho):
    assert_refused(tacho, f"record -q {'-e page-faults ' * 40} -- touch ran", 125,
                   "cannot open the event", "ulimit -n", limits={RLIMIT_NOFILE: 32})


@pytest.mark.parametrize("line, cause, remedy", [
    ("reprot", "unknown command 'reprot'", "tacho report"),
    ("sched record", "perf's command 'sched'", "from-perf.md"),
    ("--nonsense", "unknown option", "--help"),
    *((f"{command} --nonsense", "unknown option --nonsense", "--help") for command in READERS),
    *((f"{command} perf.data", "unexpected argument", "-i perf.data") for command in READERS),
    ("info -i", "-i needs a value", "FILE"),
    ("info -i a -i a", "twice", "each input once"),
    ("report -g sideways", "cannot be 'sideways'", "caller"),
    ("report --percent-limit 101", "cannot be '101'", "percentage"),
    ("report --gtk", "perf's option --gtk", "--help"),
    ("script --gen-script python", "perf's option --gen-script", "--help"),
    ("export --format jpeg", "cannot be 'jpeg'", "folded"),
    ("export --weight tons", "cannot be 'tons'", "period"),
])
def test_usage_errors(tacho, line, cause, remedy):
    assert_refused(tacho, line, 2, cause, remedy)


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("name, cause", [
    ("missing", "No such file"), ("empty", "empty"), ("text", "not a recording"),
    (".", "cannot open"), ("/dev/null", "not a regular file")])
def test_file_that_is_no_recording(tacho, command, name, cause):
    (tacho.directory / "empty").touch()
    (tacho.directory / "text").write_text("some text\n" * 100)
    assert_refused(tacho, f"{command} -i {name}", 1, cause, "tacho record")


def test_unreadable_recording(unprivileged):
    unprivileged.record("true").path.chmod(0)
    assert_one_message(unprivileged.run("report", status=1), "Permission denied", "user")


@pytest.mark.parametrize("flags, cause, remedy", [
    ("-o perf.data", "is a recording", "-i"),
    ("-o missing/stacks", "cannot write missing/stacks", "-o"),
    ("--event branches -o perf.data.old", "branches", "cpu-clock")])
def test_export_refusals(tacho, flags, cause, remedy):
    tacho.record("true")
    assert_refused(tacho, f"export {flags}", 1, cause, remedy)


@pytest.mark.parametrize("command", READERS)
def test_failure_to_write_the_result(tacho, programs, command):
    tacho.record(programs.build("named.c"), 5)
    with open("/dev/full", "w") as full:
        assert "No space left" in tacho.run(command, stdout=full, status=1).stderr


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_failure_to_write_about_itself(tacho, flag):
    with open("/dev/full", "w") as full:
        tacho.run(flag, stdout=full, status=1)
