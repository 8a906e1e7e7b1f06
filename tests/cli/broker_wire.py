"""A client that speaks the broker's wire format by hand, so that it can get it wrong."""
import errno
import os
import socket
import struct
import threading
from collections import namedtuple

EVENT, NAMED_EVENT, KERNEL_SYMBOLS = 1, 2, 3
USER_MODE, KERNEL_MODE = 1, 2
SOFTWARE, TRACEPOINT, RAW, BREAKPOINT = 1, 2, 4, 5
PAGE_FAULTS, BPF_OUTPUT = 2, 10

Reply = namedtuple("Reply", "error challenge message fd")


class Connection:
    def __init__(self, path, awaits_greeting=True):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(30)
        self.socket.connect(str(path))
        self.greeting = self.receive() if awaits_greeting else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def receive(self):
        packet, fds, _, _ = socket.recv_fds(self.socket, 512, 1)
        _, errnum, challenge, message = struct.unpack("IiQ304s192x", packet)
        return Reply(errno.errorcode.get(errnum), challenge,
                     message.rstrip(b"\0").decode(errors="replace"), fds[0] if fds else None)

    def request(self, **changes):
        """For this thread's page faults, unless changed."""
        fields = dict(version=1, want=EVENT, challenge=self.greeting.challenge,
                      tid=threading.get_native_id(), cpu=-1, flags=USER_MODE, precision=0,
                      period=1, type=SOFTWARE, access=0, config=PAGE_FAULTS, address=0, length=0,
                      name=b"")
        return struct.pack("IIQiiIIQIIQQQ440s", *{**fields, **changes}.values())

    def ask(self, packet=None, **changes):
        if self.greeting.error:
            return self.greeting
        self.socket.send(packet or self.request(**changes))
        return self.receive()


def ask(path, packet=None, **changes):
    with Connection(path) as connection:
        return connection.ask(packet, **changes)


def is_granted(path, **changes):
    reply = ask(path, **changes)
    if reply.fd is not None:
        os.close(reply.fd)
    return reply.fd is not None
