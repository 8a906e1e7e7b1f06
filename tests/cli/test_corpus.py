"""Other projects' recordings, from many versions of perf and from simpleperf, read in place."""
import csv
import json
import re

import pytest

from machine import CORPUS
from outputs import Stacks, parse_table
from perf_data import SAMPLE, PerfData
from toolchain import perf

# Newer than perf 6.1, which gives up on them.
UNREADABLE = {"attr136,file", "compressed2"}
FIELDS = {"branch-stack": ",brstack", "data-src": ",addr,data_src,weight,ins_lat",
          "regs-stack": ",uregs", "tracepoint": ",trace"}


def corpus(is_wanted=lambda row: True):
    if not (CORPUS / "MANIFEST.tsv").exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"there is no {CORPUS}"))]
    with open(CORPUS / "MANIFEST.tsv") as manifest:
        rows = [{**row, "traits": set(row["traits"].split(","))}
                for row in csv.DictReader(manifest, delimiter="\t")]
    return [pytest.param(row, id=row["file"]) for row in rows if is_wanted(row)]


def perf_reads(row):
    return not any(set(traits.split(",")) <= row["traits"] for traits in UNREADABLE)


def every_field(row):
    """Not the names: perf takes them from this machine, whatever the recording is of."""
    more = "".join(fields for trait, fields in FIELDS.items() if trait in row["traits"])
    if "tracepoint" in row["traits"]:
        more = more.replace(",uregs", "")
    # Of raw stacks and calls among the branches, each program makes its own callchain.
    stacks = ["-G"] if row["traits"] & {"regs-stack", "lbr-callstack"} else []
    fields = "comm,pid,tid,misc,time,period,event,ip" + more
    return "--ns", "--max-stack", 999, *stacks, "-F", fields


def of_perf(tacho, path, *flags):
    return perf(tacho, "script", "--force", "--no-itrace", "--no-inline", "-i", path, *flags)


@pytest.mark.parametrize("row", corpus())
def test_every_sample_is_read(tacho, row):
    path = CORPUS / row["file"]
    result = tacho.run("info", "--json", "-i", path)
    info = json.loads(result.stdout)
    assert info["samples"] == int(row["samples"])
    assert ("hardware trace" in result.stderr) == ("auxtrace" in row["traits"])
    assert ("damaged" in result.stderr) == ("perf-stderr-text-appended" in row["traits"])
    stacks = Stacks.parse(tacho.run("export", "--weight", "samples", "-i", path).stdout)
    assert stacks.count == info["events"][0]["samples"]
    assert parse_table(tacho.run("report", "-i", path).stdout)


@pytest.mark.parametrize("row", corpus(perf_reads))
def test_samples_agree_with_perf(tacho, row):
    path, flags = CORPUS / row["file"], every_field(row)
    ours, theirs = tacho.run("script", "-i", path, *flags).stdout, of_perf(tacho, path, *flags)
    assert ours.count("\n") == theirs.count("\n") >= int(row["samples"])
    assert next(((our, their) for our, their in zip(ours.split("\n"), theirs.split("\n"))
                 if our != their), None) is None


@pytest.mark.parametrize("row", corpus(lambda row: row["file"].startswith(
    ("branch-", "arm64-branch", "mem-weight", "simpleperf-group", "i686", "dwarf-", "lost-"))))
def test_big_endian(tacho, row):
    path, turned, flags = CORPUS / row["file"], tacho.directory / "perf.data", every_field(row)
    word = "I" if "i686" in row["traits"] else "Q"
    turned.write_bytes(PerfData(path.read_bytes(), ">").as_file(word))
    assert tacho.run("script", *flags).stdout == tacho.run("script", "-i", path, *flags).stdout


@pytest.mark.parametrize("row", corpus(lambda row: "lbr-callstack" in row["traits"]))
def test_calls_among_the_branches_are_the_stack(tacho, row):
    path = CORPUS / row["file"]
    ours, theirs = (re.findall(r"\t +(\w+)", script.strip().split("\n\n")[-1]) for script in
                    (tacho.run("script", "-i", path).stdout, of_perf(tacho, path)))
    # For the innermost, perf shows where the last call led.
    assert len(ours) > 3 and ours[1:] == theirs[1:]


@pytest.mark.parametrize("row", corpus(lambda row: row["file"].startswith(
    ("group-", "mem-weight", "simpleperf-group"))))
def test_default_layout_agrees_with_perf(tacho, row):
    path = CORPUS / row["file"]
    ours, theirs = tacho.run("script", "-i", path).stdout, of_perf(tacho, path)
    if "simpleperf" in path.name:
        # perf does not read the symbols that simpleperf stores.
        ours = re.sub(r"(?m)^(\t +\w+) .+\+0x\w+ \(", r"\1 [unknown] (", ours)
    assert ours.split("\n") == theirs.split("\n")


@pytest.mark.parametrize("is_broken", [False, True], ids=["whole", "broken"])
@pytest.mark.parametrize("row", corpus(lambda row: row["file"] == "tracepoints-6.6.data"))
def test_tracepoints_keep_their_lines_across_batches(tacho, row, is_broken):
    data = PerfData((CORPUS / row["file"]).read_bytes())
    data.features = {1: data.features[1]}
    if is_broken:
        data.features[1] = re.sub(
            rb'"prev_comm=%s.*', lambda usual: b'"%d", (((('.ljust(len(usual[0])), data.features[1])
    flags = "script", "-i", "-", "-F", "time,event,trace", "--ns"
    once = tacho.run(*flags, typed=data.as_pipe()).stdout.splitlines()
    data.records = [record for record in data.records
                    for _ in range(20 if record[0] == SAMPLE else 1)]
    result = tacho.run(*flags, typed=data.as_pipe())
    assert result.stdout.splitlines() == [line for line in once for _ in range(20)]
    assert result.stderr.count("cannot format sched:sched_switch") == is_broken
    assert ("==> next_comm=" in result.stdout) != is_broken
