"""The size and speed of a page with a million samples and 100,000 distinct stacks."""

import random
import statistics
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import SOURCE, Setting, row, run, skipped

sys.path.append(str(SOURCE / "tests" / "cli"))
from chromium import Chromium, chromium_path, running_chromium  # noqa: E402

SAMPLES, STACKS, FUNCTIONS, THREADS = 1_000_000, 100_000, 20_000, 16
DEEPEST = 48
CODE, FUNCTION_SIZE = 0xffff_ffff_c000_0000, 64
COMM, SAMPLE, KSYMBOL, ROUND = 3, 9, 17, 68
IP_TID_TIME_CALLCHAIN_PERIOD = 0x127
IN_KERNEL, KERNEL_CONTEXT = 1, 2 ** 64 - 128

# A task that is queued in an animation frame runs once that frame has been painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
FIRST_DRAWN = f"pageShown.then(() => {PAINTED}).then(() => performance.now())"
TIMED_CHANGE = f"""pageShown.then(async (page) => {{
  await {PAINTED};
  const changes = %s;
  const start = performance.now();
  page.change(changes);
  await {PAINTED};
  return performance.now() - start;
}})"""
ZOOMS = [f"{{zoom: page.graph.rows[{depth}][0].box.address()}}" for depth in (3, 6, 9)]
SEARCHES = [f"{{zoom: [], search: '{pattern}'}}" for pattern in ("step", "part1.*7$", "_1234$")]


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("IHH", kind, IN_KERNEL, 8 + len(body)) + body


def invent_stacks(dice: random.Random) -> list[tuple[int, ...]]:
    """Each branches off an earlier one. The outermost function comes first."""
    stacks: list[tuple[int, ...]] = [(0, 1, 2)]
    known = set(stacks)
    while len(stacks) < STACKS:
        trunk = dice.choice(stacks)
        stack = (*trunk[:dice.randint(len(trunk) // 2, len(trunk))],
                 *dice.choices(range(FUNCTIONS), k=dice.randint(1, 12)))[:DEEPEST]
        if stack not in known:
            known.add(stack)
            stacks.append(stack)
    return stacks


def invent_records() -> Iterator[bytes]:
    """Uneven periods, and stacks that are spread evenly over time, pack worst."""
    dice = random.Random(1)
    for thread in range(1, THREADS + 1):
        yield record(COMM, struct.pack("II16s", 1, thread, b"worker"))
    for function in range(FUNCTIONS):
        yield record(KSYMBOL, struct.pack(
            "QIHH64s", CODE + function * FUNCTION_SIZE, FUNCTION_SIZE, 1, 0,
            f"service::part{function % 97}::Handler::step_{function}".encode()))
    chains = [struct.pack(f"{len(stack) + 2}Q", len(stack) + 1, KERNEL_CONTEXT,
                          *(CODE + function * FUNCTION_SIZE + 8 for function in reversed(stack)))
              for stack in invent_stacks(dice)]
    order = list(range(STACKS)) * (SAMPLES // STACKS)
    dice.shuffle(order)
    for number, stack in enumerate(order):
        address = chains[stack][16:24]
        yield record(SAMPLE, address + struct.pack(
            "IIQQ", 1, 1 + stack % THREADS, 10 ** 9 + number * 62_500,
            dice.randint(2_000_000, 4_000_000)) + chains[stack])
        if number % 1000 == 0:
            yield record(ROUND, b"")


def write_recording(path: Path) -> None:
    header_size = 104
    cycles = struct.pack("IIQQQ", 0, 64, 0, 1, IP_TID_TIME_CALLCHAIN_PERIOD).ljust(64 + 16, b"\0")
    start = header_size + len(cycles)
    with path.open("wb") as file:
        file.seek(start)
        size = sum(map(file.write, invent_records()))
        file.seek(0)
        file.write(struct.pack("8s6Q48x", b"PERFILE2", header_size, len(cycles), header_size,
                               len(cycles), start, size) + cycles)


def measure(browser: Chromium, html: Path) -> tuple[float, float, float]:
    """Milliseconds until the first picture, and for the slowest zoom and the slowest search."""
    browser.open(html.as_uri())
    drawn = browser.evaluate(FIRST_DRAWN)
    zoom, search = (max(browser.evaluate(TIMED_CHANGE % change) for change in changes)
                    for changes in (ZOOMS, SEARCHES))
    samples = browser.evaluate("pageShown.then((page) => page.scene.scope.all.samples)")
    if browser.errors or samples != SAMPLES:
        sys.exit(f"the page has {samples} samples, and these errors: {browser.errors}")
    return drawn, zoom, search


def page(setting: Setting) -> None:
    recording, html = setting.scratch / "million.data", setting.scratch / "million.html"
    write_recording(recording)
    run([setting.tacho, "flame", "-i", recording, "-o", html])
    recording.unlink()
    megabytes = html.stat().st_size / 1e6
    row("page of a million samples", f"{megabytes:.1f} MB", "", "", "under 10 MB", megabytes < 10)
    if not chromium_path():
        skipped("its speed", "Chromium is not installed")
        return
    with running_chromium() as browser:
        # Watching requests copies the whole page, which a reader's browser does not.
        browser.call("Network.disable")
        runs = [measure(browser, html) for _ in range(setting.runs)]
    for (figure, goal), times in zip({"first drawn": 1000, "zoom": 100, "search": 100}.items(),
                                     zip(*runs)):
        median = statistics.median(times)
        row(f"  {figure}", f"{median:.0f} ms", "", "", f"under {goal} ms", median < goal)


FIGURES = [page]
