"""The fields and layouts of `tacho script`, against those of the installed perf."""
import json
import os
import re

import pytest

from machine import IS_ROOT
from outputs import assert_one_message
from perf_data import SAMPLE, PerfData
from toolchain import FRAME_POINTERS, perf

KINDS = {
    "all": "-e page-faults -c 5 -d -W --sample-cpu --phys-data --data-page-size --code-page-size "
           "--intr-regs=sp --user-regs=sp",
    "stacks": "-e cpu-clock:u -g --user-callchains",
    "group": "-e {cpu-clock,page-faults}:S",
    "tracepoints": "-e sched:sched_process_exec,raw_syscalls:sys_enter,kmem:kmalloc,page-faults",
}


@pytest.fixture(scope="module")
def program(programs):
    return programs.build("named.c", "-g", *FRAME_POINTERS)


@pytest.fixture(scope="module")
def recorded(module_tacho, program):
    def path_of(kind):
        path = module_tacho.directory / kind
        if kind in ("all", "tracepoints") and not IS_ROOT:
            pytest.skip("needs root")
        if kind == "tracepoints" and not os.path.exists("/sys/kernel/tracing/events"):
            pytest.skip("needs tracefs")
        if not path.exists():
            perf(module_tacho, "record", "--no-bpf-event", "-N", "-o", path, *KINDS[kind].split(),
                 "--", program, 10)
        return path
    return path_of


def both(tacho, path, flags):
    flags = "-i", path, "--no-inline", *flags.split()
    return (tacho.run("script", *flags).stdout.split("\n"),
            perf(tacho, "script", "--force", *flags).split("\n"))


def objects(tacho, path, *flags):
    return [json.loads(line)
            for line in tacho.run("script", "--json", "-i", path, *flags).stdout.splitlines()]


@pytest.mark.parametrize("kind, flags", [
    ("all", "-F comm,pid,tid,cpu,misc,time,period,event,addr,data_src,weight,ip,iregs,uregs,"
            "phys_addr,data_page_size,code_page_size --ns"),
    ("all", "-F pid,time --reltime"),
    ("all", "-F -sym,-symoff,+pid --deltatime"),
    ("stacks", "-F comm,tid,ip --max-stack 1"),
    ("stacks", "-F comm,ip,dso -G"),
    ("stacks", "-F comm,period"),
    ("group", "-F comm,time,period,event,ip"),
    ("tracepoints", "-F sw:tid,event -F trace:comm,cpu,event,trace,ip"),
    ("tracepoints", "-F sw:"),
])
def test_same_as_perf(tacho, recorded, kind, flags):
    # Of two names for one function, each program may choose another.
    ours, theirs = ([re.sub(r"call_site=\(?\S+\+", "", line) for line in lines]
                    for lines in both(tacho, recorded(kind), flags))
    assert ours == theirs and len(ours) > 3


def test_source_lines(tacho, recorded):
    ours, theirs = ([(line, after) for line, after in zip(lines, lines[1:]) if " spin" in line]
                    for lines in both(tacho, recorded("stacks"), "-F ip,sym,symoff,srcline -G"))
    assert ours and [line for line, _ in ours] == [line for line, _ in theirs]
    assert all(re.fullmatch(r"  \w+\.[ch]:\d+", after) for _, after in ours)


def test_data_sources(tacho, recorded):
    data = PerfData(recorded("all").read_bytes())
    kind, misc, body = next(record for record in data.records if record[0] == SAMPLE)
    usual = data.pack("Q", int(objects(tacho, recorded("all"))[0]["data_src"], 16))
    data.records += [(kind, misc, body.replace(usual, data.pack("Q", 1 << bit)))
                     for bit in range(43)]
    (tacho.directory / "perf.data").write_bytes(data.as_file())
    ours, theirs = both(tacho, "perf.data", "-F data_src")
    assert [line.rstrip() for line in ours] == [line.rstrip() for line in theirs]


def test_header(tacho, recorded):
    ours, theirs = both(tacho, recorded("group"), "--header -F time")
    assert [line for line in ours if line not in theirs and "# event" not in line] == []
    assert sum(line.startswith("#") for line in ours) > 12


def test_json(tacho, recorded, program):
    samples = objects(tacho, recorded("stacks"), "-F", "+srcline", "--no-inline")
    lines = tacho.run("script", "-i", recorded("stacks"), "-F", "tid,time", "--ns").stdout
    assert [(sample["tid"], sample["time_ns"]) for sample in samples] == [
        (int(tid), int(time.replace(".", ""))) for tid, time in re.findall(r"(\d+) +(\S+):", lines)]
    stack = next(sample["stack"] for sample in samples if sample["stack"][0].get("sym") == "spin")
    assert [frame["sym"] for frame in stack[:3]] == ["spin", "outer", "main"]
    assert stack[2]["dso"] == str(program) and stack[2]["file"].endswith("named.c")
    assert set(objects(tacho, recorded("stacks"), "-F", "comm")[0]) == {"count", "comm"}


def test_json_of_tracepoints(tacho, recorded, program):
    by_event = {sample["event"]: sample for sample in objects(tacho, recorded("tracepoints"))}
    started = by_event["sched:sched_process_exec"]
    assert started["trace"].items() >= {"filename": str(program), "pid": started["pid"]}.items()
    assert len(by_event["raw_syscalls:sys_enter"]["trace"]["args"]) == 6
    assert "trace" not in by_event["page-faults"]


@pytest.mark.parametrize("expression", [
    b'"%d", REC->id % (REC->id - REC->id)', b'"%s", __print_array(REC->args, 999999999, 8)',
    b'"%d", REC->args[200000000]', b'"%d", (((('])
def test_format_that_libtraceevent_cannot_bear(tacho, recorded, expression):
    content = re.sub(rb'"NR %ld.*', lambda usual: expression.ljust(len(usual[0])),
                     recorded("tracepoints").read_bytes())
    result = tacho.run("script", "-i", "-", typed=content)
    assert result.stdout.count("\n") == len(objects(tacho, recorded("tracepoints")))
    assert "sched_process_exec: filename=" in result.stdout
    assert ("cannot format raw_syscalls" in result.stderr) == ("sys_enter: id=" in result.stdout)


def test_names_stay_harmless(tacho, recorded, program):
    name = os.fsencode(program.name[:15])
    content = recorded("tracepoints").read_bytes().replace(name, b'\x1b\n"\xff'.ljust(len(name)))
    script = tacho.run("script", "-i", "-", typed=content).stdout
    assert "\x1b" not in script and r'\x1b\n"\xff' in script
    assert script.count("\n") == len(objects(tacho, recorded("tracepoints")))
    for line in tacho.run("script", "--json", "-i", "-", typed=content).stdout.splitlines():
        json.loads(line)


def test_folded_stacks(tacho):
    sample = json.loads(tacho.output("script", "--json", "-i", "-", typed=b"main;work 7\n"))
    assert sample["count"] == 7 and [frame["sym"] for frame in sample["stack"]] == ["work", "main"]
    assert "tid" not in sample


@pytest.mark.parametrize("flags, status, cause, remedy", [
    ("-F +cpu", 1, "no field 'cpu'", "--sample-cpu"),
    ("-F insn", 2, "perf's field 'insn'", "perf script"),
    ("-F perod", 2, "no field 'perod'", "period"),
    ("-F comm,+ip", 2, "both lists", "+ or -"),
    ("-F ip,symoff", 2, "needs sym", "add sym"),
    ("-F gpu:ip", 2, "gpu", "trace"),
    ("--reltime --deltatime", 2, "do not go together", "one of them"),
    ("--json --header", 2, "no header", "info"),
])
def test_refusals(tacho, recorded, flags, status, cause, remedy):
    result = tacho.run("script", "-i", recorded("stacks"), *flags.split(), status=status)
    assert_one_message(result, cause, remedy)
