"""What exports and separated tables may hold, since they are passed on."""
import csv
import gzip
import json
import re
import struct

import pytest

from driver import EVERY_FAULT
from invented import padded, pipe_of, record
from perf_data import FEATURE
from viewers import READERS, export

SECRETS = ["--token=SECRET", "--key=/etc/passwd", "-pSECRET", "KEY=SECRET", "SECRET/+base64=",
           "https://me:SECRET@host/path", "/SECRET", "--", "SECRET"]


def title(tacho, *flags):
    return json.loads(export(tacho, "speedscope", *flags).read_bytes())["name"]


def test_only_arguments_that_name_files_are_exported(anyone):
    (anyone.directory / "input.txt").touch()
    command = ["env", "KEY=SECRET", "sh", "-c", ": SECRET", "input.txt", *SECRETS, "/etc"]
    anyone.run("record", *EVERY_FAULT, *command)
    # What counts is what was there then.
    (anyone.directory / "input.txt").rename(anyone.directory / "SECRET")
    assert title(anyone) == "env input.txt /etc"
    assert title(anyone, "--full-command") == " ".join(command)
    for form in READERS:
        for flags, is_there in ((), False), (["--full-command"], True):
            content = export(anyone, form, *flags).read_bytes()
            content = gzip.decompress(content) if form == "pprof" else content
            assert (b"SECRET" in content) == (b"passwd" in content) == is_there


@pytest.mark.parametrize("words, expected", [
    ("/usr/bin/perf record -g -- ./app /etc/passwd SECRET", "./app"),
    ("perf_6.1 record -ge cycles --call-graph dwarf -F99 ./app -- SECRET", "./app"),
    ("perf sched record -z app SECRET", "app"),
    ("perf record -p 12 -- sleep SECRET", "pid 12"),
    ("tacho record --pid=12,13 -o SECRET", "pid 12,13"),
    ("perf record -gt12 sleep SECRET", "pid 12"),
    ("perf record ./app -p 1234 SECRET", "./app"),
    ("/usr/bin/perf record -a -o SECRET", "perf"),
    ("perf inject -i SECRET -- SECRET", "perf"),
    ("/opt/server record -- SECRET", "server"),
    ("/opt/server\t--key=/a/SECRET", "server"),
])
def test_other_recordings_give_only_their_program(tacho, words, expected):
    words = words.split(" ")
    feature = struct.pack("QI", 11, len(words)) + b"".join(
        struct.pack("I", len(padded(word))) + padded(word) for word in words)
    (tacho.directory / "perf.data").write_bytes(pipe_of() + record(FEATURE, 0, feature))
    assert title(tacho) == expected
    assert title(tacho, "--full-command").endswith("SECRET")


def test_the_header_of_a_text_profile_is_not_exported(tacho):
    (tacho.directory / "perf.data").write_text(
        "# cmdline : perf record app SECRET\napp 1 1.000000: 1 cycles:\n\t1000 f (/app)\n\n")
    assert title(tacho) == "perf.data"


NAMES = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\uff1d1", '"open', 'a,"=1', "a,=1", "a\t=1",
         "a =1", "a'=1", "a_=1", "a:", "a::=1", "a\r=1"]


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "'", "_", "::", ", "])
def test_names_stay_text_between_separators(tacho, separator):
    (tacho.directory / "perf.data").write_text("".join(
        f"={number} 1 1.000000: 1 =e,=v:\n\t1000 {name}+0x1 (/=file)\n\t2000 @main (/app)\n\n"
        for number, name in enumerate(NAMES)))
    flags = "report", "-t", separator, "--sort", "comm,symbol,dso"
    rows = tacho.output(*flags, "-q").splitlines()
    assert {len(row.split(separator)) for row in rows} == {5} and len(rows) == 2 * len(NAMES)
    for tree in "none", "graph", "flat", "folded":
        for line in tacho.output(*flags, "-g", tree).splitlines():
            assert not any(re.match(' *[-=+@\uff1d]|.*"', cell) for cell in line.split(separator))


def test_a_formula_is_marked_as_in_stat(tacho):
    (tacho.directory / "perf.data").write_text('=1+1 5\n"open 4\nf(a, b) 1\n')
    text = tacho.output("report", "-q", "-t", ",", "--sort", "symbol")
    assert [row[-1] for row in csv.reader(text.splitlines())] == ["'=1+1", "_open", "f(a. b)"]
