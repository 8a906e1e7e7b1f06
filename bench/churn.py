"""Starts short processes, threads and binaries never seen before, until its input closes.

usage: churn.py PROGRAM CORES
"""

import ctypes
import os
import random
import select
import subprocess
import sys
import threading
import time
from pathlib import Path

BUILD_ID_NOTE = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0"
BUILD_ID_SIZE = 20
# How much a recorder holds depends on the load, so it is compared when there is none.
CYCLE_SECONDS, REST_SECONDS = 30, 5


def fresh_copy(content: bytes, name: str) -> Path:
    """Under a new name and a new build id, as if it had been rebuilt."""
    at = content.index(BUILD_ID_NOTE) + len(BUILD_ID_NOTE)
    path = Path(f"{name}-{random.getrandbits(48):x}").absolute()
    path.write_bytes(content[:at] + os.urandom(BUILD_ID_SIZE) + content[at + BUILD_ID_SIZE:])
    path.chmod(0o755)
    return path


def use_library(path: Path) -> None:
    library = ctypes.CDLL(str(path))
    library.crc32(0, bytes(1 << 20), 1 << 20)
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(library._handle))


def one_round(program: bytes, zlib: bytes) -> None:
    binary, library = fresh_copy(program, "program"), fresh_copy(zlib, "library")
    subprocess.run([binary, "3"], stdout=subprocess.DEVNULL, check=True)
    subprocess.run("ls / | sort | wc", shell=True, stdout=subprocess.DEVNULL, check=True)
    threads = [threading.Thread(target=use_library, args=[library]),
               *(threading.Thread(target=sum, args=[range(20000)]) for _ in range(4))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    binary.unlink()
    library.unlink()


def path_of_zlib() -> Path:
    ctypes.CDLL("libz.so.1")
    return next(Path(word) for word in Path("/proc/self/maps").read_text().split()
                if "/libz.so" in word)


def main() -> None:
    program, zlib = Path(sys.argv[1]).read_bytes(), path_of_zlib().read_bytes()
    cores, start, rounds, pause = float(sys.argv[2]), time.monotonic(), 0, 0.0
    while not select.select([sys.stdin], [], [], pause)[0]:
        one_round(program, zlib)
        rounds += 1
        elapsed = time.monotonic() - start
        until_next_cycle = -elapsed % CYCLE_SECONDS
        pause = max(sum(os.times()[:4]) / cores - elapsed,
                    until_next_cycle if until_next_cycle < REST_SECONDS else 0)
    print(f"{5 * rounds:,} processes, {5 * rounds:,} threads and {2 * rounds:,} new binaries")


if __name__ == "__main__":
    main()
