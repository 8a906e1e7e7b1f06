"""The figures of libtacho, beside a bare read() and PAPI."""

import shutil
import sys

from harness import SOURCE, Setting, row, run, skipped


def reads_and_decoding(setting: Setting) -> None:
    bare, ours, papi, rate = map(float, run([setting.build / "bench/bench-library"]).stdout.split())
    row("a read, beside a bare read()", f"{ours:.0f} ns", f"{bare:.0f} ns",
        f"{100 * (ours / bare - 1):+.1f}%", "within 5%", ours <= 1.05 * bare)
    if papi:
        row("  beside PAPI_read", f"{ours:.0f} ns", f"{papi:.0f} ns", f"{papi / ours:.2f}x", "less",
            ours < papi)
    else:
        skipped("  beside PAPI_read", "PAPI is missing, or cannot open the event here")
    row("samples decoded a second", f"{rate:.1f} M", "", "", "20 M", rate >= 20)


def user_space_read(setting: Setting) -> None:
    figure = "a user-space read, arm64"
    if not shutil.which("qemu-system-aarch64") or not shutil.which("aarch64-linux-gnu-gcc"):
        skipped(figure, "it needs the guests, which `make test-guests` sets up")
        return
    output = run([sys.executable, SOURCE / "tests/guests/read_cost.py", setting.build]).stdout
    instructions = int(output.split()[-1])
    row(figure, f"{instructions} instr.", "", "", "60", instructions <= 60)


FIGURES = [reads_and_decoding, user_space_read]
