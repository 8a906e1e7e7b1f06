"""Prints how many instructions a user-space read of one counter takes on arm64."""

import argparse
from pathlib import Path

from guest import MODELS, Guest
from image import ARM64, make_image


def instructions_of_a_read(guest: Guest) -> int:
    with guest.setting("/proc/sys/kernel/perf_user_access", 1):
        return int(guest.run("read_cost").stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    guest = Guest(MODELS["arm64"], make_image(ARM64, parser.parse_args().build))
    try:
        print(instructions_of_a_read(guest))
    finally:
        guest.stop()


if __name__ == "__main__":
    main()
