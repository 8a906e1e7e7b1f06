"""A QEMU guest that runs shell commands for the host."""

import shlex
import socket
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from image import AMD64, ARM64, Architecture, Image

ROOT, USER = 0, 1000
BOOT_SECONDS = 120


@dataclass(frozen=True)
class Model:
    architecture: Architecture
    qemu: str
    console: str
    kernel_options: str = ""
    has_large_pages: bool = False


# One CPU, as another's instructions would be counted too. With shift=1 an instruction takes two
# cycles, so the two counters cannot be mistaken for each other.
ARM64_QEMU = "qemu-system-aarch64 -accel tcg -M virt -m 512 -icount shift=1"
# On a busy host the timer fails the kernel's check, which panics. Page-table isolation would empty
# QEMU's TLB twice for each system call.
X86_OPTIONS = "no_timer_check mitigations=off"
MODELS = {
    "arm64": Model(ARM64, f"{ARM64_QEMU} -cpu cortex-a57", "ttyAMA0"),
    # The standard algorithm for signing is several times slower to emulate.
    "arm64_pauth": Model(ARM64, f"{ARM64_QEMU} -cpu max,pauth-impdef=on", "ttyAMA0"),
    "arm64_16k": Model(ARM64, f"{ARM64_QEMU} -cpu cortex-a76", "ttyAMA0", has_large_pages=True),
    "x86": Model(AMD64, """
        qemu-system-x86_64 -accel tcg,thread=single -M q35 -cpu Nehalem -m 1G -vga none
        -smp 8,sockets=2,cores=2,threads=2
        -object memory-backend-ram,id=m0,size=512M -numa node,nodeid=0,cpus=0-3,memdev=m0
        -object memory-backend-ram,id=m1,size=512M -numa node,nodeid=1,cpus=4-7,memdev=m1
        """, "ttyS0", X86_OPTIONS),
}


class GuestError(Exception):
    """The guest has died or does not answer."""


@dataclass(frozen=True)
class Result:
    status: int  # as a shell gives it
    output: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.output.decode(errors="backslashreplace")


class Guest:
    """It boots for the first command, and again after a command that it did not survive."""

    def __init__(self, model: Model, image: Image) -> None:
        self._model, self._image = model, image
        self._console = tempfile.NamedTemporaryFile(prefix="tacho-console-")
        self._qemu: subprocess.Popen[bytes] | None = None

    @property
    def console(self) -> str:
        """What the kernel and QEMU have printed."""
        return Path(self._console.name).read_text(errors="replace")

    def run(self, command: str, *, user: int = ROOT, stdin: bytes = b"", check: bool = True,
            timeout: float = 180) -> Result:
        """Runs `sh -ec COMMAND` in /tmp, then kills what it left in the background."""
        __tracebackhide__ = True
        try:
            if not self._qemu:
                self._boot()
            script = command.encode()
            self._port.settimeout(timeout)
            self._port.sendall(struct.pack("<3I", user, len(script), len(stdin)) + script + stdin)
            status, output_size, error_size = struct.unpack("<3I", self._receive(12))
            result = Result(status, self._receive(output_size),
                            self._receive(error_size).decode(errors="backslashreplace"))
        except OSError as error:
            self.stop()
            raise GuestError(f"`{command}`: {error}\nconsole:\n{self.console}") from None
        if check and status:
            raise AssertionError(f"`{command}` gave {status}:\n{result.stdout}{result.stderr}")
        return result

    def read(self, path: str) -> bytes:
        return self.run(f"cat {shlex.quote(path)}").output

    def write(self, path: str, content: bytes, mode: int = 0o644) -> None:
        self.run(f"cat >{shlex.quote(path)}; chmod {mode:o} {shlex.quote(path)}", stdin=content)

    @contextmanager
    def setting(self, path: str, value: int) -> Iterator[None]:
        """Changes a file of /proc or /sys for a while."""
        before = self.run(f"cat {path}; echo {value} >{path}").stdout.strip()
        try:
            yield
        finally:
            self.run(f"echo {before} >{path}")

    def stop(self) -> None:
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
            self._port.close()
            self._qemu = None

    def _boot(self) -> None:
        self._port, theirs = socket.socketpair()
        with theirs:
            self._qemu = subprocess.Popen(
                [*self._model.qemu.split(), "-nodefaults", "-nic", "none", "-display", "none",
                 "-no-reboot", "-serial", "stdio", "-device", "virtio-serial-pci",
                 "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
                 "-device", "virtserialport,chardev=agent",
                 "-kernel", self._image.kernel, "-initrd", self._image.initramfs, "-append",
                 f"console={self._model.console} quiet panic=-1 cryptomgr.notests "
                 f"{self._model.kernel_options}"],
                stdin=subprocess.DEVNULL, stdout=self._console, stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()])
        self._port.settimeout(BOOT_SECONDS)
        self._receive(1)

    def _receive(self, size: int) -> bytes:
        received = bytearray()
        while len(received) < size:
            part = self._port.recv(size - len(received))
            if not part:
                raise ConnectionError("QEMU has exited")
            received += part
        return bytes(received)
