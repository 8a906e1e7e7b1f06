"""The figures of libtacho, beside a bare read() and PAPI."""

from harness import Setting, row, run, skipped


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


FIGURES = [reads_and_decoding]
