"""The agent on its own: LD_PRELOAD with TACHO_AGENT."""
import os
import resource
import select
import signal

import pytest

from alone import FAULTS, agent_library, ask, touched, touched_in_each
from confinement import DENIALS, seccomp
from driver import TIMEOUT, Recording, start_broker, wait_until
from machine import needs_root, tool
from outputs import assert_whole

CONTROL = f"{FAULTS} -D -1 --control fifo:control,ack"


@pytest.fixture
def obedient(programs):
    return programs.build("obedient.c")


@pytest.fixture
def start(unprivileged, programs, obedient):
    def start(*words, agent=FAULTS, program=obedient, variables=None, **options):
        environment = {"LD_PRELOAD": str(agent_library(programs)), "TACHO_AGENT": agent,
                       **(variables or {})}
        return unprivileged.beside(program).start(*words, environment=environment, **options)
    return start


@pytest.fixture
def run(unprivileged, start):
    return lambda *words, status=0, **options: unprivileged.finish(start(*words, **options), status)


@pytest.fixture
def control(unprivileged):
    ends = []
    for path in unprivileged.directory / "control", unprivileged.directory / "ack":
        os.mkfifo(path)
        unprivileged.own(path)
        ends.append(os.open(path, os.O_RDWR))

    def send(command):
        os.write(ends[0], f"{command}\n".encode())
        assert select.select([ends[1]], [], [], TIMEOUT)[0]
        assert os.read(ends[1], 5) == b"ack\n\0"
    yield send
    for end in ends:
        os.close(end)


def test_each_process_has_its_file(unprivileged, run):
    result = run("pid", "spin 60", "fork", "pid", "spin 60", agent="-F 999 -o app.%p.data")
    parent, _, _, child, _ = result.stdout.split()
    assert unprivileged.files() == sorted(f"app.{pid}.data" for pid in (parent, child))
    for name in unprivileged.files():
        assert_whole(Recording(unprivileged, name=name).stacks, "main", "obey", "spin")
        assert f"0 lost, in {unprivileged.directory}/{name}\n" in result.stderr


@pytest.mark.parametrize("words, expected", [
    (["touch 3", "fork", "touch 5"], [3, 5]),
    (["touch 1", "exec", "touch 2", "exec", "touch 3", "exec", "touch 4"], [1, 2, 3, 4]),
    (["touch 3", "_exit 0"], [3]),
    (["touch 3", "exec /etc/passwd", "touch 5"], [3, 5]),
    (["touch 3", "exec /missing", "touch 5"], [8]),
    (["chdir /", "touch 3", "exec", "touch 5"], [3, 5]),
    (["touch 3", "spin 50", "close 0", "touch 5"], [8])])
def test_no_sample_is_lost(unprivileged, run, words, expected):
    run(*words)
    assert touched_in_each(unprivileged) == expected


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_programs_of_a_script(unprivileged, run, obedient, shell):
    run("-c", f"cd /; {obedient} 'touch 3'; exec {obedient} 'touch 5'", program=tool(shell))
    assert touched_in_each(unprivileged) == [3, 5]


def test_the_next_run_replaces_the_file(unprivileged, programs, obedient):
    command = f"LD_PRELOAD={agent_library(programs)} TACHO_AGENT='{FAULTS}' {obedient}"
    unprivileged.beside("sh").run("-c", f"for n in 1 2 3 4 5 6; do {command} \"touch $n\"; done")
    assert unprivileged.files() == ["perf.data", "perf.data.old"]
    assert touched(unprivileged) == 6


def test_a_device_is_shared(run):
    result = run("touch 1", "fork", "touch 1", agent=f"{FAULTS} -o /dev/null")
    assert result.stderr.count("lost, in /dev/null\n") == 2


def test_a_file_in_the_place_of_stderr_is_left_alone(unprivileged, run):
    assert run("close 2", "create mine", "touch 3").stdout == "0\n2\n0\n"
    assert (unprivileged.directory / "mine").read_text() == ""
    assert touched(unprivileged) == 3


def test_stderr_that_nobody_reads(unprivileged, run):
    reading, writing = os.pipe()
    os.close(reading)
    run("touch 3", stderr=writing)
    os.close(writing)
    assert touched(unprivileged) == 3


def test_the_first_thread_ends_first(unprivileged, run):
    assert run("touch 3", "survivor", "pthread_exit").stdout.endswith("buffered\n")
    assert touched(unprivileged) == 3


def test_a_handler_exits_in_the_middle_of_malloc(unprivileged, run):
    for number in range(8):
        run("touch 3", f"alarm {1000 + 4000 * number}", status=signal.SIGALRM)
        assert touched(unprivileged) == 3


def test_killed(unprivileged, start, obedient):
    def kept():
        return unprivileged.run("export", "--format", "folded", status={0, 1}).stdout

    program = unprivileged.copy_in(obedient)
    process = start(program=program)
    ask(process, "touch 7")
    wait_until(lambda: ";touch 7\n" in kept())
    process.kill()
    unprivileged.finish(process, -signal.SIGKILL)
    program.unlink()
    assert ";main;obey;touch 7\n" in kept()


def test_delay(unprivileged, start, run):
    result = run("touch 3", agent=f"{FAULTS} -D 600000")
    assert " 0 samples" in result.stderr
    process = start(agent=f"{FAULTS} -D 50")
    wait_until(lambda: ask(process, "events"))
    ask(process, "touch 5")
    unprivileged.finish(process)
    assert touched(unprivileged) == 5


def test_control(unprivileged, start, control):
    process = start(agent=CONTROL)
    for command, count in ("ping", 1), ("enable", 2), ("disable", 4), ("enable", 8), \
            ("snapshot", 16), ("stop", 32):
        control(command)
        ask(process, f"touch {count}")
    assert touched_in_each(unprivileged, "perf.data.2*") == [10, 16]
    unprivileged.finish(process)
    assert touched(unprivileged) == 0


@pytest.mark.parametrize("way", ["daemon", "fork", "script"])
def test_control_reaches_the_whole_service(unprivileged, start, control, obedient, way):
    if way == "script":
        process = start("-c", f"cd /; {obedient}; :", program="sh", agent=CONTROL)
    else:
        process = start(agent=CONTROL)
        assert ask(process, way) == 0
    pid = ask(process, "pid")
    try:
        for command in ["enable", "disable"] * 2 + ["enable"]:
            control(command)
            wait_until(lambda: ask(process, "events") == (command == "enable"))
        ask(process, "touch 5")
        control("snapshot")
        wait_until(lambda: list(unprivileged.directory.glob(f"perf.data.{pid}.2" + "?" * 15)))
        assert touched_in_each(unprivileged, f"perf.data.{pid}.2" + "?" * 15) == [5]
    finally:
        unprivileged.finish(process)


@pytest.mark.parametrize("options, cause", [
    ("--bogus", "no option --bogus"), ("-F", "needs a value"), ("-F fast", "cannot be 'fast'"),
    ("-F 9 -c 9", "together"), ("-e nonsense", "unknown event"), ("-e cs -e faults", "one event"),
    ("-o /missing/x", "cannot write /missing/x"), ("-o -", "cannot write"),
    ("-D -1", "never start"), ("--control fifo:missing", "mkfifo"), ("-C 99999", "99999"),
    ("--engine agent --broker missing", "cannot reach the broker")])
def test_the_program_runs_despite_bad_options(unprivileged, run, options, cause):
    result = run("fork", "events", agent=options)
    assert result.stdout == "0\n0\n" and unprivileged.files() == []
    assert cause in result.stderr and result.stderr.count("runs without a profile") == 1


@pytest.mark.parametrize("denial", ["EPERM", "kill"])
def test_timers_under_seccomp(unprivileged, run, denial):
    result = run("spin 300", agent="", prepare=seccomp(DENIALS[denial]))
    assert "seccomp" in result.stderr and "timers" in result.stderr
    assert Recording(unprivileged).stacks.through("spin").count > 0


@needs_root
def test_broker(tacho, unprivileged, run):
    _, socket = start_broker(tacho, "--allow-uid", unprivileged.account.pw_uid)
    result = run("touch 3", "chdir /", "fork", "touch 5", "exec", "touch 7",
                 prepare=seccomp(DENIALS["kill"]),
                 variables={"TACHO_BROKER": os.path.relpath(socket, unprivileged.directory)})
    assert "through the broker" in result.stderr
    assert touched_in_each(unprivileged) == [3, 5, 7]


def test_no_room(unprivileged, run):
    result = run("touch 5000", "spin 50", "touch 1", limits={resource.RLIMIT_FSIZE: 50000})
    assert result.stdout == "0\n0\n0\n" and "free some space" in result.stderr
    assert ";touch " in unprivileged.run("export", "--format", "folded").stdout
