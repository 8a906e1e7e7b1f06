"""`tacho stat` with hardware counters, and on CPUs and cgroups."""
import pytest

from counts import by_thread, of_event, parse_lines, value
from steering import Steered

CALL = "syscalls:sys_enter_getsid"
CALLS = "sh -c 'for cpu in 0 1 2 3 4 5 6 7; do taskset -c $cpu calls $((1 << cpu)); done'"


def stat(guest, arguments):
    return parse_lines(guest.run(f"tacho stat -j {arguments} </dev/null").stderr)


def totals_by_thread(guest, arguments, meanwhile):
    """A new thread is counted from when tacho hears of it, which its first interval shows. The
    command's input ends after the script `meanwhile`, in which `shows TEXT` looks for that."""
    script = Steered(guest, f"""
        shows() {{ grep -qs -e "$1" counts; }}
        ulimit -n 16384  # so that it can follow the new threads of a whole system
        mkfifo input; tacho stat -j -o counts --per-thread -I 100 --summary {arguments} <input &
        counter=$!; exec 3>input
        {meanwhile}
        exec 3>&-; wait $counter""")
    return [line for line in parse_lines(script.output("cat counts")) if "interval" not in line]


AWAIT_TOUCHERS = "for k in 1 2 3; do until shows toucher-$k; do sleep 0.05; done; done"


def test_each_thread_has_its_own_instructions_per_cycle(arm64):
    lines = totals_by_thread(arm64, "-e task-clock,cycles,instructions faults 3 3000",
                             AWAIT_TOUCHERS)
    cycles, instructions = by_thread(lines, "cycles"), by_thread(lines, "instructions")
    assert list(cycles)[:3] == ["toucher-3", "toucher-2", "toucher-1"]
    assert instructions["toucher-3"] - instructions["toucher-2"] == pytest.approx(
        instructions["toucher-2"] - instructions["toucher-1"], rel=0.2)
    for line in of_event(lines, "instructions"):
        name = line["thread"].rsplit("-", 1)[0]
        assert line["metric-unit"] == "insn per cycle"
        assert line["metric-value"] == pytest.approx(instructions[name] / cycles[name], rel=1e-5)
        assert line["metric-value"] == pytest.approx(0.5, rel=0.02)
    assert {line["metric-unit"] for line in of_event(lines, "cycles")} == {"GHz"}


def test_multiplexing_is_labelled(arm64):
    events = ",".join(["instructions"] * 12)
    lines = stat(arm64, f"-e {events} split 100")
    assert len(lines) == 12 and all(20 < line["pcnt-running"] < 80 for line in lines)
    assert min(map(value, lines)) > 0.95 * max(map(value, lines))
    assert "took turns" in arm64.run(f"tacho stat -e {events} split 30").stderr


@pytest.mark.parametrize("flag, key, cpus, expected", [
    ("-A", "cpu", None, {str(cpu): 1 << cpu for cpu in range(8)}),
    ("--per-core", "core", 2, {"S0-D0-C0": 3, "S0-D0-C1": 12, "S1-D0-C0": 48, "S1-D0-C1": 192}),
    ("--per-die", "die", 4, {"S0-D0": 15, "S1-D0": 240}),
    ("--per-socket", "socket", 4, {"S0": 15, "S1": 240}),
    ("--per-node", "node", 4, {"N0": 15, "N1": 240}),
    ("", "none", None, {None: 255}),
    ("-C 1,6", "none", None, {None: 66})])
def test_rows_add_up_to_the_total(x86, flag, key, cpus, expected):
    lines = stat(x86, f"-a {flag} -e {CALL},cpu-clock {CALLS}")
    calls = of_event(lines, "syscalls")
    assert {line.get(key): value(line) for line in calls} == expected
    assert {line.get("aggregate-number") for line in calls} == {cpus}
    assert all(line["metric-unit"].endswith("/sec") for line in calls)


def test_csv_by_socket(x86):
    rows = x86.run(f"tacho stat -x, -a --per-socket -e {CALL} {CALLS}").stderr.splitlines()
    assert [row.split(",")[:5] for row in rows] == [["S0", "4", "15", "", CALL],
                                                    ["S1", "4", "240", "", CALL]]


def test_system_wide_by_thread_shows_new_threads_and_hides_idle_ones(x86):
    lines = totals_by_thread(x86, f"-a -e {CALL},cs cat", """
        until shows interval; do sleep 0.05; done
        for count in 3 500 40; do
            start_caller new$count 3>&-
            until shows new$count; do ask new$count 0 0; done
            ask new$count 0 $count
        done""")
    assert list(by_thread(lines, "syscalls").items()) == [("new500", 500), ("new40", 40),
                                                          ("new3", 3)]


def test_threads_are_counted_where_the_kernel_reports_no_totals(x86):
    counts = by_thread(totals_by_thread(x86, "-e faults faults 3 1000", AWAIT_TOUCHERS))
    assert all(0 <= counts[f"toucher-{k}"] - 1000 * k < 30 for k in (1, 2, 3))


def test_cgroups(x86):
    x86.run("cd /sys/fs/cgroup; mkdir one two")
    script = "; ".join(f"echo $$ >/sys/fs/cgroup/{name}/cgroup.procs; calls {count}"
                       for name, count in [("one", 5), ("two", 70)])
    try:
        lines = stat(x86, f"-e {CALL},{CALL},{CALL} -G one,two, sh -c '{script}'")
    finally:
        x86.run("cd /sys/fs/cgroup; rmdir one two")
    assert [(line["cgroup"], value(line)) for line in lines] == [("one", 5), ("two", 70), ("", 75)]
