"""Folded stacks and `perf script` text as input."""
import csv
import gzip
import json
import os
import re
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from driver import EVERY_FAULT
from machine import CORPUS
from toolchain import perf

TEXTS = Path(__file__).parent / "texts"
FOLDED = """\
#7;f<a, b>(int) const;Ü𝄞_[j] 4
app 1;[truncated];[libx.so+0x1a20] 2
app 1;main;read;vfs_read_[k];[blocked] 18000000000
main 1
"""
SCRIPT = """\
Web 2 Content  70/71 [003]  5.000001:     250000 cpu-clock:u:
\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])
\t            113c small+0x13 (inlined)
\t            113c f<void (int)>::operator() (int)+0x13 (/opt/my (old) app (deleted))
\t    7f89cc46a890 LCounter;::count+0x50 (/tmp/perf-70.map)
\t            2000 [unknown] (/lib/libx.so)
\t            1060 _start+0x20 (/opt/app)

cc    72/72 [000]  5.000002:     250000 cpu-clock:u:
\t            1100 _ZN2ns5parseEv+0x2 (/opt/app)
\t            1200 memcpy@@GLIBC_2.14+0x2 (/lib/libc.so.6)
\t            1060 _start+0x20 (/opt/app)

"""
FIRST = ("Web 2 Content;_start;[libx.so];LCounter:::count_[j];f<void (int)>::operator() (int);"
         "small;vfs_read_[k] 1\n")
SCRIPT_FOLDED = FIRST + "cc;_start;memcpy;ns::parse 1\n"
WAYS_TO_SAVE = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "double-spaced": lambda text: text.replace("\n", "\n\n").encode(),
    "comments": lambda text: ("# ====\n# nrcpus online : 2\n#\n\n" + text).encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "tabs-expanded": lambda text: text.expandtabs().encode(),
    "tab-as-two-spaces": lambda text: text.replace("\t", "  ").encode(),
    "quoted": lambda text: textwrap.indent(text, "    ").encode(),
    "unindented": lambda text: re.sub(r"(?m)^[ \t]+", "", text).encode(),
    "squeezed": lambda text: squeezed(text).encode(),
    "no-blank-lines": lambda text: text.replace("\n\n", "\n").encode(),
    "squeezed-without-blank-lines": lambda text: squeezed(text).replace("\n\n", "\n").encode(),
    "warnings": lambda text: (text + "Warning:\nProcessed 30 samples and lost 6.67%!\n\n"
                              * ("cpu-clock" in text)).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def squeezed(text):
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def read(tacho, content, *flags, command="export", status=0):
    (tacho.directory / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    return tacho.run(command, "-i", "in", *flags, status=status)


def fold(tacho, content, *flags):
    result = read(tacho, content, *flags)
    assert result.stderr == ""
    return result.stdout


def counts(folded):
    total = Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(None, 1)
        total[stack] += int(count)
    return total


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_however_it_is_saved(tacho, way):
    assert fold(tacho, WAYS_TO_SAVE[way](FOLDED)) == FOLDED
    assert fold(tacho, WAYS_TO_SAVE[way](SCRIPT)) == SCRIPT_FOLDED


def test_pipe_and_long_line(tacho):
    text = ";".join(f"function{n}𝄞" for n in range(30000)) + " 3\n"
    assert tacho.output("export", "-i", "-", typed=text.encode("utf-16")) == text


def test_first_folded_frame_is_a_function_and_a_thread(tacho):
    assert "outermost" in read(tacho, "outermost;inner 3\n", command="report").stdout
    assert fold(tacho, FOLDED, "--comms", "main") == "main 1\n"


def test_folded_forms(tacho):
    text = "a;b 1\t234\na;c 2.0\na;c\t3\na;zero 0\nx_[j];y_[i] 1\n"
    assert fold(tacho, text) == "a;b 1 234\na;c 5\nx_[j];y_[j] 1\n"
    assert "x_[j] 1\n" in fold(tacho, text, "--no-inline")


@pytest.mark.parametrize("name, expected", [
    ("unindented", "server;main;serve;parse 2\nserver;main;serve;reply 1\n"),
    ("bpf-frame",
     "server;main;netif_receive_skb_[k];bpf_prog_0123456789abcdef_count_packets_[k] 2\n"),
    ("half-rust", "shop;shop::main;shop::main::{{closure}};"
                  "<shop::Cart as core::fmt::Display>::fmt 2\n")])
def test_ordinary_script_text(tacho, name, expected):
    text = (TEXTS / f"{name}.perf.txt").read_text()
    assert fold(tacho, text) == fold(tacho, re.sub(r"\+0x\w+ ", " ", text)) == expected


@pytest.mark.parametrize("frame, expected", [
    ("ffffffffc0201a2c bpf_trampoline_6442+0x2c (bpf_trampoline_6442)", "bpf_trampoline_6442_[k]"),
    ("ffffffffc0201a2c [unknown] (bpf_prog_0123)", "[bpf_prog_0123]_[k]"),
    ("1000 f+0x1 (app)", "f"), ("1000 f (target/release/app)", "f"), ("1000 f (int)", "f (int)")])
def test_files_that_are_no_absolute_paths(tacho, frame, expected):
    assert fold(tacho, f"a 1 1.000000: 1 cycles:\n\t{frame}\n\n") == f"a;{expected} 1\n"


def test_periods_without_times_or_padding(tacho):
    text = "cc 7 5 cycles:\n1f00 Builtin: Call (/tmp/perf-7.map)\n\ncc 7 3 cycles:\n10 f (/a)\n\n"
    assert fold(tacho, text) == "cc;Builtin: Call_[j] 5\ncc;f 3\n"


def test_last_stack_of_text_without_blank_lines(tacho):
    text = "a 1 1.000000: e:\n\t10 f (/a)\n\t20 main (/a)\na 1 2.000000: e:\n\t10 f (/a)\n"
    assert fold(tacho, text) == "a;f 1\na;main;f 1\n"


def test_fractions(tacho):
    text = (TEXTS / "fractions.folded").read_text()
    result = read(tacho, text)
    assert result.stdout == "main;parse 15\nmain;render 60\nmain;save 25\n"
    assert "multiplied by 10\n" in result.stderr
    assert "15.00%,parse" in read(tacho, text, "-t", ",", command="report").stdout


@pytest.mark.parametrize("given, expected", [
    ("2e3 1.5E+2 7.000", "2000 150 7"), (".5 1.250 0.0", "50 125"), ("1e-09 2.5e-9", "10 25"),
    ("0.1 0.2500000000000000000000000", "10 25"),
    (f"{2 ** 63 + 1}.0 1", f"{2 ** 63 + 1} 1")])
def test_spellings_of_counts(tacho, given, expected):
    text = "".join(f"a;f{at} {count}\n" for at, count in enumerate(given.split()))
    assert list(counts(read(tacho, text).stdout).values()) == list(map(int, expected.split()))


def test_fractions_that_start_late_keep_their_shares(tacho):
    result = read(tacho, f"{'a' * 100};b 1\n" * 11000 + "a;c 0.4\na;d 0.6\n" * 20000)
    found = counts(result.stdout)
    assert (found["a;c"], found["a;d"]) == pytest.approx((8000, 12000), rel=0.03)
    assert "line 11001 on" in result.stderr


def test_fractions_share_their_scale_with_other_inputs(tacho):
    (tacho.directory / "old").write_text("a;b 2\n")
    (tacho.directory / "new").write_text("a;b 0.5\n")
    assert json.loads(tacho.run("diff", "--json", "old", "new").stdout)[
        "events"][0]["all"]["percent"] == -75
    assert tacho.run("export", "-i", "old", "new").stdout == "a;b 25\n"


def test_marks_and_names_of_other_tools(tacho):
    text = ("java;run_[0];run_[1];run_[j] 1\nsleep;-;wake_[w] 2\n"
            "_ZN2ns5parseEv;shop::main::h1a2b3c4d5e6f7089 3\n")
    assert fold(tacho, text) == ("java;run_[j];run_[j];run_[j] 1\nns::parse;shop::main 3\n"
                                 "sleep;-;wake_[w] 2\n")
    assert "_[" not in read(tacho, text, command="report").stdout


def test_names_that_end_in_numbers(tacho):
    text = "main - a.rb line 3;f - a.rb line 12 345\nmain - a.rb line 4 5\n"
    assert fold(tacho, text) == text
    for text in "a;worker 1 234\nb 1000\n", "a;worker 1 234\na;worker 2 34\nb 1\n":
        assert read(tacho, text).stdout == text


def test_fields_of_script(tacho):
    assert fold(tacho, SCRIPT, "--pid", "70", "--tid", "71", "--cpu", "3") == FIRST
    assert fold(tacho, SCRIPT, "--time", "5,5.0000015") == FIRST
    assert "small" not in fold(tacho, SCRIPT, "--no-inline")
    assert "CPU time" in read(tacho, SCRIPT, command="report").stdout


def test_events_stay_apart(tacho):
    text = ("a 1 [000] 1.000000: PERF_RECORD_LOST lost 7\nPERF_RECORD_FINISHED_ROUND\n"
            "               a     1 [000] 1.000001: sched:sched_switch: prev_comm=a ==> 1f (x.y)\n"
            + SCRIPT)
    info = json.loads(read(tacho, text, "--json", command="info").stdout)
    assert info["lost"] == 7
    assert [(event["name"], event["samples"]) for event in info["events"]] == [
        ("sched:sched_switch", 1), ("cpu-clock:u", 2)]
    assert fold(tacho, text, "--event", "cpu-clock") == SCRIPT_FOLDED
    assert fold(tacho, text, "--event", "sched:sched_switch") == "a;[unknown] 1\n"


def test_wait_before_the_first_clock_sample(tacho):
    text = "a 1 1.000000: 9 blocked:\n\n" + SCRIPT
    assert fold(tacho, text) == (SCRIPT_FOLDED.replace(" 1\n", " 250000\n")
                                 .replace("cc;", "a;[blocked] 9\ncc;"))


@pytest.mark.parametrize("text, line, cause", [
    ("# before after\na;b 1 2\na;c 3 4\n", 2, "two counts"),
    ("a;b 1\na;c 1,5\n", 2, "'1,5'"),
    ("a;b 1\na;c 1.234.567\n", 2, "'1.234.567'"),
    ("a;b 1\na;c 1e20\n", 2, "2^64"),
    ("a;b 1,234\n", 1, "'1,234'"),
    ("a;b 1\na;c 1 234\n", 2, "'1 234'"),
    ("a;b -3\n", 1, "'-3'"),
    (f"a;b {2 ** 64}\n", 1, "2^64"),
    (f"a;b {2 ** 63}\n\na;c {2 ** 63}\n", 3, "64 bits"),
    ("a;b 1\na;c\na;d 1\n", 2, "no count"),
    ("a;b 1\na\0;c 1\n", 2, "zero bytes"),
    (SCRIPT + "Warning: something\n" + SCRIPT, 14, "neither"),
    (SCRIPT + "\t            1060 _start+0x20 (/opt/app)\n\n", 14, "no line before it"),
    (SCRIPT + "a 1 6.000000: cpu-clock:u:\n\n", 14, "period"),
])
def test_what_is_ambiguous_is_refused(tacho, text, line, cause):
    result = read(tacho, text, status=1)
    assert f"line {line} " in result.stderr and cause in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("text", ["Dear all,\nsee page 3\nof it.\n", "\x7fELF\0\0 1\n", "# a\n"])
def test_other_text_is_no_recording(tacho, text):
    assert "not a recording" in read(tacho, text, status=1).stderr


@pytest.mark.parametrize("end", ["cc    7", "cc    72/72 [000]  5.000002:     25", "1100 _ZN2",
                                 "(/lib/libc.so.6)\n", "(/lib/libc.so.6)\n\t   ", "(/lib/li"])
def test_cut_script(tacho, end):
    second = SCRIPT[SCRIPT.index("cc  "):]
    result = read(tacho, SCRIPT + second[:second.index(end) + len(end)])
    assert result.stdout == SCRIPT_FOLDED
    assert "cut short" in result.stderr and "line 14" in result.stderr


def test_cut_script_without_stacks(tacho):
    line = "               a     1 1.000000: 1 cycles:      7fe8f1b75df9 f+0x8 (/lib/a.so)\n"
    for end in "cycles:", "f+0", "/lib":
        result = read(tacho, line + line[:line.index(end) + len(end)])
        assert result.stdout == "a;f 1\n" and "line 2" in result.stderr


def test_cut_folded(tacho):
    result = read(tacho, FOLDED + "main;unfin")
    assert result.stdout == FOLDED and "line 5" in result.stderr
    lines = [f"main;f{n * 7919} 1000000\n" for n in range(2000)]
    result = read(tacho, gzip.compress("".join(lines).encode())[:3000])
    assert set(result.stdout.splitlines(True)) < set(lines) and "cut short" in result.stderr


@pytest.mark.parametrize("flags", [(), ("--off-cpu",)])
def test_own_text_reads_back(tacho, flags):
    recording = tacho.record("sh", "-c", "ls -lR /usr/include/linux >/dev/null; sleep 0.01",
                             flags=("-e", "cpu-clock", *flags))
    folded = tacho.run("export", "-i", recording.path).stdout
    assert fold(tacho, folded) == folded
    assert fold(tacho, tacho.run("script", "-i", recording.path).stdout) == folded


@pytest.mark.parametrize("stacks", [(), ("-g",)])
def test_fields_that_perf_prints(tacho, stacks):
    # On one CPU, since perf does not sort the records when it shows the rounds.
    perf(tacho, "record", "-N", *EVERY_FAULT, "-d", "--sample-cpu", *stacks, "-I", "-k", "mono",
         "--data-page-size", "-o", "perf.data", "/bin/true", cpu=min(os.sched_getaffinity(0)))

    def folded(*flags):
        return counts(fold(tacho, perf(tacho, "script", "-i", "perf.data", "--no-inline", *flags)))

    usual = folded()
    assert sum(usual.values()) == json.loads(tacho.run("info", "--json").stdout)["samples"]
    for flags in [("--header", "--ns", "--show-mmap-events", "--show-task-events",
                   "--show-round-events", "-F", "+pid,+misc,+addr"),
                  ("-F", "comm,tid,period,event,ip,sym,dso"), ("-F", "comm,time,ip,sym,dso"),
                  ("-F", "comm,event,ip,sym,dso"), ("-F", "comm,ip,sym,dso"),
                  ("-F", "comm,tid,event,ip,sym,dso", "--show-mmap-events", "--show-task-events"),
                  ("-F", "+iregs,+tod"), ("-F", "+data_page_size")]:
        assert folded(*flags) == usual, flags
    assert folded("-F", "ip,sym,dso") == {
        stack.split(";", 1)[1]: count for stack, count in usual.items()}


def corpus():
    if not (CORPUS / "TEXT.tsv").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"there is no {CORPUS}"))]
    with open(CORPUS / "TEXT.tsv") as listing:
        return [row["file"] for row in csv.DictReader(listing, delimiter="\t")]


@pytest.mark.parametrize("name", corpus())
def test_files_of_other_tools(tacho, name):
    text = (CORPUS / name).read_text()
    events = json.loads(tacho.output("info", "--json", "-i", CORPUS / name))["events"]
    found = counts("".join(tacho.output("export", "-i", CORPUS / name, "--event", event["name"],
                                        "--weight", "samples")
                           for event in events))
    if name.startswith("folded"):
        text = re.sub(r"@@GLIBC_[\d.]+", "", text)
        assert found == counts(text.replace(";  ", ";[unknown] "))
        return
    lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
    assert sum(found.values()) == sum(not line[0].isspace() for line in lines)
    assert sum(stack.count(";") * count for stack, count in found.items()) == sum(
        line[0].isspace() for line in lines)
