"""Starting, pausing and stopping a recording, by --control and -D."""
import os
import time

from driver import FAST, TIMEOUT, Recording, read_unfinished, wait_until
from outputs import ENOUGH_SAMPLES, assert_whole
from steering import FAULTS, Puppet, Session, launch, touches


def test_control_through_fifos(anyone, programs):
    def send(command):
        (anyone.directory / "control").write_text(command)
        assert acks.read(5) == b"ack\n\0"

    for name in "control", "ack":
        os.mkfifo(anyone.directory / name)
        anyone.own(anyone.directory / name)
    process = anyone.start("record", *FAULTS, "-D", "-1", "--control", "fifo:control,ack", "--",
                           programs.build("puppet.c"))
    puppet = Puppet(process)
    with open(anyone.directory / "ack", "rb", buffering=0) as acks:
        puppet.do(first=1)
        send("enable\n")
        puppet.do(first=20, helper=21, thread=22)
        send("disable\r\n")
        puppet.do(first=2, helper=3, child=4)
        send("nonsense\nevlist\n")
        send("enable")
        puppet.do(child=23)
        send("stop\n")
    process.wait(TIMEOUT)
    recording = Recording(anyone, anyone.finish(process))
    assert touches(recording.stacks) == {
        "puppet first": 20, "helper first": 21, "newcomer first": 22, "puppet second": 23}
    assert "command 'nonsense'" in recording.notices and ": page-faults:u\n" in recording.notices


def test_control_of_one_event(tacho, programs):
    session, puppet = launch(tacho, programs, *FAULTS, "-e", "minor-faults:u")
    session.send("disable page-faults")
    puppet.do(first=20)
    session.send("enable page-faults:u")
    session.send("disable cycles")
    session.send("snapshot")
    puppet.do(second=30)
    recording = session.finish()
    assert touches(recording.export("--event", "page-faults:u")) == {"puppet second": 30}
    assert sum(touches(recording.export("--event", "minor-faults:u")).values()) == 50
    assert "no event is called 'cycles'" in recording.notices
    assert "snapshot does nothing" in recording.notices


def test_endless_input_on_the_control_channel_holds_nothing_up(tacho):
    with open("/dev/zero") as zeros:
        assert tacho.record("true", flags=(*FAULTS, "--control=fd:0"), stdin=zeros).samples


def test_delay_leaves_out_the_start_and_keeps_the_names(tacho, programs):
    start = time.monotonic()
    session = Session(tacho, *FAST, "-D", 100, "--duration", 1000, "--", programs.build("named.c"),
                      10 ** 6)
    session.send("enable no-such-event")
    wait_until(lambda: read_unfinished(tacho).through("spin").count >= ENOUGH_SAMPLES)
    recording = session.stop()
    assert recording.samples[0].time >= start + 0.1
    assert_whole(recording.stacks, "main", "outer", "spin")
