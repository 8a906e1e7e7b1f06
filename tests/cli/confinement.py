"""Changes to a child's surroundings, for the `prepare` of a run. They end with the child."""
import ctypes
import errno
import platform
import struct
import subprocess

import pytest

LIBC = ctypes.CDLL(None, use_errno=True)
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
ALLOW, KILL = 0x7fff0000, 0x80000000
DENIALS = {"EPERM": 0x50000 | errno.EPERM, "EACCES": 0x50000 | errno.EACCES,
           "ENOSYS": 0x50000 | errno.ENOSYS, "kill": KILL}


def check(result):
    if result:
        raise OSError(ctypes.get_errno(), "cannot confine the child")


def seccomp(action):
    """A filter that answers perf_event_open with `action`."""
    load, jump_if_equal, give = 0x20, 0x15, 0x06
    no_new_privileges, set_seccomp, filter_mode = 38, 22, 2
    steps = [(load, 0, 0, 0), (jump_if_equal, 0, 1, PERF_EVENT_OPEN), (give, 0, 0, action),
             (give, 0, 0, ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))

    def prepare():
        check(LIBC.prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        check(LIBC.prctl(set_seccomp, ctypes.c_ulong(filter_mode),
                         struct.pack("HP", len(steps), ctypes.addressof(code))))
    return prepare


def private_mounts():
    """Gives the child a mount namespace of its own. Needs root."""
    new_namespace, all_private = 0x20000, ctypes.c_ulong(0x44000)
    check(LIBC.unshare(new_namespace))
    check(LIBC.mount(None, b"/", None, all_private, None))


def without_tracefs():
    """The same, with no way to tracefs."""
    detach = 2
    private_mounts()
    with open("/proc/mounts", "rb") as mounts:
        for _, directory, kind, *_ in map(bytes.split, reversed(mounts.readlines())):
            if kind in (b"tracefs", b"debugfs"):
                check(LIBC.umount2(directory, detach))


def with_tracefs():
    """The same, with tracefs in its usual place."""
    without_tracefs()
    check(LIBC.mount(b"nodev", b"/sys/kernel/tracing", b"tracefs", ctypes.c_ulong(0), None))


def can_have_tracefs():
    try:
        return subprocess.call(["true"], preexec_fn=with_tracefs) == 0
    except subprocess.SubprocessError:
        return False


needs_tracefs = pytest.mark.skipif(not can_have_tracefs(), reason="needs root, to mount tracefs")
