"""Callchains whose user frames follow in a record of their own, as from Linux 6.19 on."""
import json
import struct

import pytest

from invented import padded, places, record
from napping import IN_KERNEL, IN_LINUX, IN_NAP, IN_USER, PID, USER_CODE, trailer
from perf_data import ATTR, COMPRESSED2, DEFERRED, SAMPLE, PerfData

IN_USER_LATER = 2 ** 64 - 640
COMM, EXIT, EXEC = 3, 4, 0x2000
TOTAL_MEMORY = 10
OTHER = PID + 1
# Its samples have IP, TID, TIME and CALLCHAIN; the flags are sample_id_all and those that defer.
EVENT = struct.pack("IIQQQQQ", 1, 128, 0, 1000, 0x27, 0, 1 << 18 | 3 << 38).ljust(128, b"\0")
SCHED = IN_LINUX["sched0"] + 8


def user(*names):
    return [USER_CODE + IN_NAP[name] + 8 for name in reversed(names)]


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


class Story:
    """Records in order of time, of a program that has two threads."""

    def __init__(self):
        self.records = []
        for tid in PID, OTHER:
            self.rename(tid)
        self.add(1, 2, PID, struct.pack("IIQQQ", PID, PID, USER_CODE, 4096, 0) + padded("/nap"))

    def origin(self, tid):
        return struct.pack("IIQ", PID, tid, 1000 * (len(self.records) + 1))

    def add(self, kind, misc, tid, body):
        self.records.append(record(kind, misc, body + self.origin(tid)))
        return self

    def rename(self, tid, misc=0):
        return self.add(COMM, misc, tid, struct.pack("II", PID, tid) + padded("nap"))

    def exit(self, tid):
        return self.add(EXIT, 0, tid, struct.pack("IIIIQ", PID, PID, tid, PID, 0))

    def chain(self, tid, misc, ip, chain):
        self.records.append(record(SAMPLE, misc,
                                   words(ip) + self.origin(tid) + words(len(chain), *chain)))
        return self

    def sample(self, tid, cookie):
        return self.chain(tid, 1, SCHED, [IN_KERNEL, SCHED, IN_USER_LATER, cookie])

    def frames(self, tid, cookie, *names):
        return self.add(DEFERRED, 2, tid, words(cookie, len(names), *user(*names)))

    def as_file(self, data=None):
        data = b"".join(self.records) if data is None else data
        header = words(104, 144, 104, 144, 248, len(data), 0, 0, 1 << TOTAL_MEMORY, 0, 0, 0)
        return (b"PERFILE2" + header + EVENT + words(0, 0) + data
                + words(248 + len(data) + 16, 8, 1) + trailer())

    def as_pipe(self):
        return b"PERFILE2" + words(16) + record(ATTR, 0, EVENT) + b"".join(self.records)


def two_threads():
    """The last sample comes after its frames, as one on the way out of the kernel does."""
    return (Story().sample(PID, 5).sample(OTHER, 5).sample(PID, 5)
            .frames(OTHER, 5, "main", "rest").frames(PID, 5, "main", "work").sample(PID, 5))


def save(tacho, content):
    (tacho.directory / "perf.data").write_bytes(content)
    return tacho


def stacks(tacho, **options):
    """The addresses in each sample, in the order in which they are given."""
    text = tacho.run("script", "--json", *(["-i", "-"] if options else []), **options).stdout
    return [[int(frame["ip"], 16) for frame in json.loads(line)["stack"]]
            for line in text.splitlines()]


WORK, REST = [SCHED, *user("main", "work")], [SCHED, *user("main", "rest")]


def test_every_reader_has_the_frames(tacho, programs):
    save(tacho, two_threads().as_file())
    assert tacho.output("export") == "nap;main;rest;sched0_[k] 1\nnap;main;work;sched0_[k] 3\n"
    assert [sample[1].function for sample in places(tacho, programs)] == [
        "work", "rest", "work", "work"]
    assert json.loads(tacho.output("info", "--json"))["truncated"] == 0
    assert "CALLCHAIN_DEFERRED" in tacho.output("report", "--stats")


@pytest.mark.parametrize("order", "<>")
def test_forms(tacho, order):
    data = PerfData(two_threads().as_file(), order)
    for content in data.as_file(), data.as_pipe(), data.as_pipe(COMPRESSED2):
        assert stacks(tacho, typed=content) == [WORK, REST, WORK, WORK]


def test_frames_in_another_file_of_a_directory(tacho):
    story, folder = two_threads(), tacho.directory / "perf.data"
    head = PerfData(story.as_file(b"".join(story.records[:3])))
    head.features[24] = words(1)
    folder.mkdir()
    (folder / "data").write_bytes(head.as_file())
    (folder / "data.0").write_bytes(b"".join(story.records[6:8]))
    (folder / "data.1").write_bytes(b"".join(story.records[3:6] + story.records[8:]))
    assert stacks(tacho) == [WORK, REST, WORK, WORK]


@pytest.mark.parametrize("sequel", [
    lambda story: story,
    lambda story: story.exit(PID).frames(PID, 5, "main"),
    lambda story: story.rename(PID, EXEC).frames(PID, 5, "main"),
    lambda story: story.frames(PID, 7, "main"),
    lambda story: story.frames(OTHER, 5, "main"),
    lambda story: story.frames(PID, 5),
], ids=["end", "exit", "exec", "loss", "other-thread", "empty"])
def test_frames_that_never_come(tacho, sequel):
    save(tacho, sequel(Story().sample(PID, 5)).as_file())
    assert tacho.output("export") == "nap;[truncated];sched0_[k] 1\n"
    assert json.loads(tacho.output("info", "--json"))["truncated"] == 1


def test_a_sample_in_user_mode_keeps_its_own_address(tacho):
    save(tacho, Story().chain(PID, 2, *user("work"), [IN_USER_LATER, 5]).as_file())
    assert tacho.output("export") == "nap;[truncated];work 1\n"


def test_a_long_sleep_is_waited_for_in_a_file_and_not_in_a_pipe(tacho):
    story = Story().sample(PID, 5)
    for _ in range(1100):
        story.chain(OTHER, 2, *user("rest"), [IN_USER] * 4000 + user("rest"))
        story.records.append(record(68, 0, b""))
    story.frames(PID, 5, "main", "work")
    for content in story.as_file(), story.as_pipe():
        assert stacks(save(tacho, content)) == [WORK] + [user("rest")] * 1100
    info = json.loads(tacho.run("info", "--json", "-i", "-", typed=story.as_pipe()).stdout)
    assert (info["samples"], info["truncated"]) == (1101, 1)


def test_what_the_kernel_writes(tacho, programs):
    program = programs.build("deferring.c", "-O0", "-fno-omit-frame-pointer")

    def touching(*arguments):
        with open(tacho.directory / "perf.data", "wb") as out:
            if tacho.beside(program).run(*arguments, stdout=out, status={0, 77}).status:
                pytest.skip("this kernel cannot defer callchains")
        return tacho.run("export", "--focus", "^touch$").stdout

    deferred = touching("defer")
    assert "CALLCHAIN_DEFERRED" in tacho.output("report", "--stats")
    assert deferred == touching() and deferred.endswith(";main;work;touch 9\n")
