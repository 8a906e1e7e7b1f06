"""tacho broker: what it grants, each thing that it refuses, and its socket."""
import fcntl
import mmap
import multiprocessing
import os
import pwd
import re
import resource
import signal
import socket
import struct
import subprocess
from collections import namedtuple
from contextlib import ExitStack
from pathlib import Path

import pytest

import broker_wire as wire
from broker_wire import Connection, ask, is_granted
from confinement import DENIALS, LIBC, check, needs_tracefs, seccomp, with_tracefs
from driver import Tacho, start_broker, wait_until
from machine import HAS_PMU, IS_ROOT, LINUX, PARANOID, needs_uprobes, needs_x86_64, tool
from outputs import assert_one_message
from toolchain import LIBRARY

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="a broker needs root")

NOBODY = pwd.getpwnam("nobody")
STEPS = 50
CALL = "syscalls:sys_enter_getsid"
ENABLE = 0x2400
SET_DUMPABLE = 4

Counts = namedtuple("Counts", "samples signals in_kernel with_callchain")


class Broker:
    """Serves root, which is the test itself, and nobody, who may open no event."""

    def __init__(self, tacho, programs, *flags, users=("0", "nobody"), **options):
        self.tacho = tacho
        (tacho.directory / "client").mkdir(exist_ok=True)
        self.client = Tacho(programs.from_build("tests/borrower"), tacho.directory / "client",
                            NOBODY)
        self.process, self.path = start_broker(
            tacho, *flags, *(f"--allow-uid={user}" for user in users), **options)

    def start_borrower(self, event, *flags, **options):
        return self.client.start(*flags, self.path, event,
                                 **{"prepare": seccomp(DENIALS["EPERM"]), **options})

    def borrow(self, *arguments, **options):
        result = self.client.finish(self.start_borrower(*arguments, **options))
        return Counts(*map(int, result.stdout.split()))

    def refusal(self, *arguments):
        return self.client.finish(self.start_borrower(*arguments), status=2).stderr

    def stop(self, number=signal.SIGTERM):
        """Gives the lines of its log."""
        self.process.send_signal(number)
        return self.tacho.finish(self.process).stderr.splitlines()


@pytest.fixture
def start(tacho, programs):
    yield lambda *flags, **options: Broker(tacho, programs, *flags, **options)
    for process in list(tacho.started):
        process.terminate()
        tacho.finish(process)


@pytest.fixture
def broker(start):
    return start()


def in_child(function):
    """What it returns in a forked process."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(function()))
    child.start()
    theirs.close()
    result = ours.recv()
    child.join()
    return result


def become_nobody(saved_uid=NOBODY.pw_uid, saved_gid=NOBODY.pw_gid, dumpable=1):
    os.setresgid(NOBODY.pw_gid, NOBODY.pw_gid, saved_gid)
    os.setresuid(NOBODY.pw_uid, NOBODY.pw_uid, saved_uid)
    check(LIBC.prctl(SET_DUMPABLE, dumpable, 0, 0, 0))


def assert_refused(reply, error, words):
    assert (reply.error, reply.fd) == (error, None) and words in reply.message, reply


# What is granted

@pytest.mark.parametrize("flags", ["-j1", "-s", "-i"], ids=["async", "sigtrap", "interrupted"])
def test_samples_and_signals(broker, flags):
    if flags == "-s" and LINUX < (6, 12):
        pytest.skip("SIGTRAP events need Linux 6.12")
    counts = broker.borrow("page-faults:u", flags, "-r20")
    assert counts.samples >= 20 * STEPS and counts.signals >= 20 * STEPS
    assert broker.stop() == []


@needs_x86_64
def test_breakpoint(broker):
    assert broker.borrow("watched:u") == (STEPS, STEPS, 0, 0)


@needs_x86_64
def test_more_threads_at_once_than_connections(broker):
    # Not page faults: one that raises a signal is repeated while another thread maps memory.
    assert broker.borrow("watched:u", "-j130").samples == 130 * STEPS


def test_client_without_locked_memory(start):
    rings = 2 + os.cpu_count() * int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) // 68
    counts = start("--allow-kernel").borrow("page-faults", "-gk", f"-r{rings}",
                                            limits={resource.RLIMIT_MEMLOCK: 0})
    assert counts.samples >= rings * STEPS


def test_client_in_another_pid_namespace(broker):
    inside = broker.tacho.beside(tool("unshare"))
    result = inside.run("--pid", "--fork", "--mount-proc", f"--setuid={NOBODY.pw_uid}",
                        f"--setgid={NOBODY.pw_gid}", broker.client.program, "-j20", "-r2",
                        broker.path, "page-faults:u")
    # On any other thread, an event would miss this one's faults.
    assert int(result.stdout.split()[0]) >= 40 * STEPS


def test_ids_of_the_brokers_namespace_mean_nothing_in_another(broker):
    def ask_for_both():
        return is_granted(broker.path, tid=1), ask(broker.path, tid=int(os.readlink("/proc/self")))

    def enter():
        check(LIBC.unshare(0x20000000))
        return in_child(ask_for_both)

    own, outer = in_child(enter)
    assert own
    assert_refused(outer, "ESRCH", "not a thread of the client")


def test_kernel_samples_and_stacks(start):
    counts = start("--allow-kernel").borrow("cpu-clock:k", "-g", "-r5")
    assert counts.samples == counts.in_kernel > 0 and counts.with_callchain > 0


def test_samples_have_no_address_without_allow_kernel(broker):
    fd = ask(broker.path).fd
    with mmap.mmap(fd, 2 * mmap.PAGESIZE) as ring, mmap.mmap(-1, mmap.PAGESIZE) as fresh:
        [own_id] = struct.unpack("Q", fcntl.ioctl(fd, 0x80082407, bytes(8)))
        fcntl.ioctl(fd, ENABLE, 0)
        fresh[0] = 1
        assert struct.unpack_from("I2xHQ", ring, mmap.PAGESIZE) == (9, 24, own_id)
    os.close(fd)


@pytest.mark.skipif(LINUX < (5, 13), reason="remove_on_exec needs Linux 5.13")
def test_event_ends_at_exec(broker):
    def faults(code):
        script = (f"import broker_wire, fcntl, os, sys\nfd = broker_wire.ask('{broker.path}').fd\n"
                  f"os.set_inheritable(fd, True); fcntl.ioctl(fd, {ENABLE}, 0)\n{code}")
        return int(subprocess.check_output([tool("python3"), "-Bc", script],
                                           cwd=Path(__file__).parent))

    measure = ("import mmap, os, sys; count = lambda: int.from_bytes(os.read(%d, 8), 'little');"
               "before = count(); mmap.mmap(-1, 8192).write(bytes(8192)); print(count() - before)")
    assert faults(f"exec({measure!r} % fd)") > 0
    assert faults(f"os.execv(sys.executable, [sys.executable, '-c', {measure!r} % fd])") == 0


def test_kernel_symbols(start):
    broker = start("--allow-kernel")
    first_line = open("/proc/kallsyms").readline()
    text = broker.client.finish(broker.start_borrower("symbols")).stdout
    assert text.startswith(first_line) and text.endswith("\n") and " _etext\n" in text
    fds = [ask(broker.path, want=wire.KERNEL_SYMBOLS).fd for _ in range(2)]
    for fd in fds:
        assert os.read(fd, len(first_line)).decode() == first_line
        assert fcntl.fcntl(fd, fcntl.F_GET_SEALS) & 15 == 15
        os.close(fd)


@needs_tracefs
def test_allowed_tracepoint_and_no_other(start):
    broker = start("--allow-event", CALL, prepare=with_tracefs)
    assert broker.borrow(CALL, "-n") == broker.borrow(CALL + ":u", "-n") == (STEPS, STEPS, 0, 0)
    for name in CALL[:-1], CALL + "u", "syscalls:*", "uprobe:/bin/sh:main":
        assert broker.refusal(name, "-n").startswith(
            f"EPERM: the broker at {broker.path} refuses: the event '{name}' is not allowed\n")


@needs_uprobes
def test_allowed_uprobe(start, programs):
    probe = f"uprobe:{programs.from_build('tests/borrower')}:borrower_step"
    assert start("--allow-event", probe).borrow(probe + ":u").samples == STEPS


# What is refused

@pytest.mark.parametrize("users", [(), ("0",)])
def test_user_that_is_not_allowed(start, users):
    broker = start(users=users)
    assert re.fullmatch(f"EPERM: .* is not allowed\n.* --allow-uid {NOBODY.pw_uid}\n",
                        broker.refusal("cpu-clock:u"))
    [line] = broker.stop()
    assert re.fullmatch(rf"tacho: refused process \d+ of user {NOBODY.pw_uid}: .*not allowed", line)


@pytest.mark.parametrize("event, expected", [
    ("cpu-clock", "EACCES: .*kernel mode is not allowed\n.*--allow-kernel"),
    ("symbols", "EACCES: .*symbols are not allowed\n.*--allow-kernel"),
    ("context-switches:u", "EPERM: .*only in the kernel\n.*--allow-kernel"),
    ("cycles:upp", "EPERM: .*precise.*\n.*--allow-kernel"),
    ("cycles:uD", "EPERM: .*does not reserve counters"),
    ("r1234:u", "EPERM: .*'r1234:u' is not allowed\n.*--allow-event")])
def test_event_that_is_not_allowed(broker, event, expected):
    assert re.match(expected, broker.refusal(event))


@pytest.mark.skipif(HAS_PMU, reason="needs a machine without counters")
def test_event_that_the_machine_lacks(broker):
    assert re.match("ENOENT: .*no counter", broker.refusal("cycles:u"))


def test_requests_that_even_allow_kernel_refuses(start):
    path = start("--allow-kernel").path
    watch = dict(type=wire.BREAKPOINT, config=0, access=2, address=4096, length=8)
    for changes, error, words in [
            (dict(tid=os.getppid()), "ESRCH", "not a thread of the client"),
            (dict(tid=0), "ESRCH", "not a thread"),
            (dict(tid=-1, cpu=0), "ESRCH", "not a thread"),
            (dict(type=wire.TRACEPOINT, config=1), "EPERM", "not a plain"),
            (dict(type=wire.RAW), "EPERM", "not a plain"),
            (dict(config=wire.BPF_OUTPUT), "EPERM", "not a plain"),
            (dict(type=0, config=wire.TRACEPOINT << 32), "EPERM", "not a plain"),
            # Where an attr has the pointer to a probe's name.
            (dict(address=id(path)), "EPERM", "not a plain"),
            (dict(type=8, config=0, address=id(path)), "EPERM", "not a plain"),
            ({**watch, "address": 0xffffffff81000000}, "EPERM", "not at a user address"),
            ({**watch, "flags": wire.USER_MODE | wire.KERNEL_MODE}, "EACCES", "user mode only"),
            ({**watch, "length": 1 << 60}, "EINVAL", "malformed"),
            (dict(flags=1 << 20), "EINVAL", "out of range"),
            (dict(precision=4), "EINVAL", "out of range"),
            (dict(period=0), "EINVAL", "out of range"),
            (dict(cpu=-2), "EINVAL", "out of range"),
            (dict(version=2), "EPROTO", "version 2"),
            (dict(want=9), "EPROTO", "malformed"),
            (dict(want=wire.NAMED_EVENT, name=b"x" * 440), "EPROTO", "malformed"),
            (dict(challenge=0), "EPROTO", "does not answer the greeting"),
            (dict(packet=b"\1"), "EPROTO", "malformed"),
            (dict(packet=struct.pack("I", 1) + bytes(5000)), "EPROTO", "malformed")]:
        assert_refused(ask(path, **changes), error, words)
    assert is_granted(path)


@pytest.mark.parametrize("changes, words", [
    (dict(saved_uid=0), "setuid"), (dict(saved_gid=0), "setgid"), (dict(dumpable=0), "dumpable")])
def test_client_that_is_more_than_its_user(broker, changes, words):
    assert_refused(in_child(lambda: become_nobody(**changes) or ask(broker.path)), "EPERM", words)


def test_client_that_changes_user_after_connecting(broker):
    def change():
        with Connection(broker.path) as connection:
            become_nobody()
            return connection.ask()

    assert_refused(in_child(change), "EPERM", "changed its ids")


def test_connection_that_is_handed_on(broker):
    with Connection(broker.path) as connection:
        assert_refused(in_child(lambda: connection.ask(tid=os.getppid())), "EPERM",
                       "not from the process that connected")


def test_client_that_has_ended(broker):
    def ask_and_end():
        connection = Connection(broker.path)
        os.kill(broker.process.pid, signal.SIGSTOP)
        wait_until(lambda: "stopped" in Path(f"/proc/{broker.process.pid}/status").read_text())
        connection.socket.send(connection.request())

    in_child(ask_and_end)
    broker.process.send_signal(signal.SIGCONT)
    assert is_granted(broker.path)
    assert "is not a thread of the client" in broker.stop()[0]


def test_client_outside_the_brokers_pid_namespace(tacho):
    path = tacho.directory / "socket"
    outside = tacho.beside(tool("unshare"))
    words = ["--pid", "--fork", tacho.program, "broker", "--socket", path, "--allow-uid=0"]
    assert "/proc is not that of this pid namespace" in outside.run(*words, status=1).stderr
    assert b"ready" in outside.start("--mount-proc", *words).stderr.readline()
    assert_refused(ask(path), "EPERM", "outside the broker's pid namespace")


# Limits

def test_events_count_for_as_long_as_they_are_mapped(start):
    broker = start("--max-events=3")
    assert broker.borrow("page-faults:u", "-r30").samples >= 30 * STEPS
    assert broker.borrow("page-faults:u", "-k", "-r3").samples >= 3 * STEPS
    assert re.match("EDQUOT: .* has 3 events\n.*--max-events",
                    broker.refusal("page-faults:u", "-k", "-r4"))


def test_events_count_for_their_user_in_any_process(start):
    broker = start("--max-events=1")
    fd = ask(broker.path).fd
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[fd]):
        os.close(fd)
        assert_refused(ask(broker.path), "EDQUOT", "user 0 already has 1 events")
        assert broker.borrow("page-faults:u").samples >= STEPS
    assert is_granted(broker.path)


def test_silent_clients_hold_up_only_their_own_user(broker):
    def connect(count):
        """All at once, as on a busy machine the first would time out before the last is greeted."""
        made = [stack.enter_context(Connection(broker.path, awaits_greeting=False))
                for _ in range(count)]
        for connection in made:
            connection.greeting = connection.receive()
        return made

    with ExitStack() as stack:
        *silent, unread, surplus = connect(65)
        unread.socket.send(unread.request())
        unread.socket.shutdown(socket.SHUT_WR)
        assert_refused(surplus.greeting, "EAGAIN", "64 connections")
        assert broker.borrow("page-faults:u").samples >= STEPS
        for connection in silent:
            assert_refused(connection.receive(), "EAGAIN", "no request came in time")
        # The ring is let go, but a descriptor in flight still takes up a connection.
        assert "perf_event" not in Path(f"/proc/{broker.process.pid}/maps").read_text()
        assert [each.greeting.error for each in connect(64)] == [None] * 63 + ["EAGAIN"]


@pytest.fixture
def timeless_broker(start, programs):
    """Its limits are not replenished, however slow the test."""
    library = programs.build("still_clock.c", *LIBRARY)
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return start(environment={"LD_PRELOAD": str(library), "ASAN_OPTIONS": asan})


def test_flood_is_refused_and_others_are_served(timeless_broker):
    # The limit is 4000 a second, and a second's worth may be asked for in advance.
    replies = [ask(timeless_broker.path, tid=1) for _ in range(4010)]
    assert ["asks too often" in reply.message for reply in replies] == [False] * 4001 + [True] * 9
    assert timeless_broker.borrow("page-faults:u").samples >= STEPS


def test_log_is_harmless_and_limited(timeless_broker):
    broker = timeless_broker
    for _ in range(100):
        ask(broker.path, want=wire.NAMED_EVENT, name=b"a\ntacho: \x1b[2J\xff")
    broker.refusal("cpu-clock")
    log = broker.stop()
    logged = [line for line in log if r"the event 'a\ntacho: \x1b[2J\xff' is not allowed" in line]
    omitted = re.findall(r"(\d+) more refusals of user 0", "\n".join(log))
    assert (len(logged), omitted) == (20, ["80"])
    assert len(log) == len(logged) + len(omitted) + 1


# The client, when the broker fails it

def test_no_broker(broker):
    broker.stop()
    assert re.match("ECONNREFUSED: cannot reach .*No such file.*\n.*tacho broker",
                    broker.refusal("cpu-clock:u"))


def test_broker_that_does_not_answer(broker):
    broker.process.send_signal(signal.SIGSTOP)
    try:
        assert re.match("ETIMEDOUT: .*does not answer", broker.refusal("cpu-clock:u", "-i"))
    finally:
        broker.process.send_signal(signal.SIGCONT)


def test_server_that_hangs_up_and_then_talks_nonsense(broker):
    broker.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.settimeout(30)
        server.bind(str(broker.path))
        broker.path.chmod(0o666)
        server.listen()
        borrower = broker.start_borrower("cpu-clock:u")
        for packet in struct.pack("I508x", 1), b"hello":
            with server.accept()[0] as connection:
                connection.shutdown(socket.SHUT_RD)
                connection.send(packet)
        assert broker.client.finish(borrower, status=2).stderr.startswith("EPROTO: ")


# Starting and stopping

@pytest.mark.skipif(LINUX < (5, 8), reason="CAP_PERFMON needs Linux 5.8")
@pytest.mark.parametrize("flags", [(), ("--allow-kernel",)])
def test_privileges(start, flags):
    status = Path(f"/proc/{start(*flags).process.pid}/status").read_text()
    perfmon, ipc_lock, kill, syslog, sys_admin = (1 << bit for bit in (38, 14, 5, 34, 21))
    kept = (perfmon | ipc_lock | kill * (LINUX >= (6, 12)) | syslog * len(flags)
            | sys_admin * (PARANOID > 2))
    assert {name: int(bits, 16) for name, bits in re.findall(r"Cap(\w+):\t(\w+)", status)} == dict(
        Inh=0, Prm=kept, Eff=kept, Bnd=kept, Amb=0)
    assert "NoNewPrivs:\t1" in status


def test_broker_without_privilege(unprivileged):
    assert_one_message(unprivileged.run("broker", "--socket=s", status=1), "needs CAP_", "root")
    assert unprivileged.files() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_socket_is_removed(broker, number):
    assert broker.stop(number) == [] and not broker.path.exists()


def test_socket_is_replaced_only_when_dead(start, tacho):
    first = start()
    assert_one_message(tacho.run("broker", "--socket", first.path, status=1), "is listening there")
    assert is_granted(first.path)
    first.process.kill()
    tacho.finish(first.process, status=-signal.SIGKILL)
    assert first.path.exists() and is_granted(start().path)


def test_successors_socket_is_left(start):
    first = start()
    first.path.unlink()
    second = start()
    first.stop()
    assert is_granted(second.path)


def test_other_files_are_left(tacho):
    (tacho.directory / "file").write_text("kept")
    (tacho.directory / "link").symlink_to("target")
    for name in "file", "link":
        assert_one_message(tacho.run("broker", "--socket", name, status=1), "not a socket")
    assert tacho.files() == ["file", "link"] and (tacho.directory / "file").read_text() == "kept"


def test_only_roots_links_are_followed(tacho):
    (tacho.directory / "real").mkdir()
    for name, target in ("ours", "real"), ("theirs", "real"), ("via", "theirs"):
        (tacho.directory / name).symlink_to(target)
    os.lchown(tacho.directory / "theirs", NOBODY.pw_uid, -1)
    for name in "theirs", "via":
        assert_one_message(tacho.run("broker", f"--socket={name}/socket", status=1),
                           "another user's symbolic link")
    process = tacho.start("broker", "--socket=ours/socket", "--allow-uid=0")
    assert b"listening on ours/socket" in process.stderr.readline()
    assert is_granted(tacho.directory / "real/socket")


@pytest.mark.parametrize("flags, status, cause", [
    ("--allow-uid=0", 2, "needs a socket"),
    ("--socket=s --allow-uid=0 1", 2, "unexpected argument"),
    ("--socket=s --allow-event=cycles", 2, "needs no --allow-event"),
    ("--socket=s --allow-event=r1234:u", 2, "has modifiers"),
    ("--socket=missing/s", 1, "cannot listen on missing/s: No such"),
    ("--socket=" + "s" * 108, 1, "cannot be the broker's socket")])
def test_bad_options(tacho, flags, status, cause):
    assert_one_message(tacho.run("broker", *flags.split(), status=status), cause)
    assert tacho.files() == []


@needs_tracefs
def test_kernels_tracepoint_needs_allow_kernel(tacho):
    assert_one_message(tacho.run("broker", "--socket=s", "--allow-event=sched:sched_switch",
                                 prepare=with_tracefs, status=2), "only in the kernel",
                       "--allow-kernel")
