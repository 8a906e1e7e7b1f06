"""-p takes in the children that a process has already."""
import os
import subprocess

import pytest

from machine import needs_root
from steering import FAULT_STACKS, Puppet, Session, start_beside, touches


def start_grandchild(tacho, programs, *wrapper):
    inner = f'"$@" {programs.build("puppet.c")}; :'
    founder = start_beside(tacho, "sh", "-c", 'sh -c "$0" - "$@"; :', inner, *wrapper)
    return founder, Puppet(founder)


@pytest.mark.parametrize("command", ["record", "stat"])
def test_each_process_that_is_named_must_exist(tacho, command):
    pids = f"{start_beside(tacho, 'cat').pid},2147483647"
    assert "2147483647" in tacho.run(command, "-p", pids, "true", status=125).stderr


def test_record(anyone, programs):
    founder, puppet = start_grandchild(anyone, programs)
    session = Session(anyone, *FAULT_STACKS, "-p", founder.pid)
    puppet.do(first=20, helper=21, child=22)
    assert touches(session.stop().stacks) == {
        "puppet first": 20, "helper first": 21, "puppet second": 22}


def test_a_child_that_is_also_named_counts_once(tacho, programs):
    founder, puppet = start_grandchild(tacho, programs)
    session = Session(tacho, *FAULT_STACKS, "-p", f"{founder.pid},{puppet.pid}")
    puppet.do(first=20)
    assert touches(session.stop().stacks) == {"puppet first": 20}


def test_no_inherit_leaves_them_out(tacho, programs):
    founder, puppet = start_grandchild(tacho, programs)
    session = Session(tacho, *FAULT_STACKS, "-i", "-p", founder.pid)
    puppet.do(first=20)
    assert session.stop().info["samples"] == 0


@pytest.mark.parametrize("flags", [(), ("--per-thread",)])
def test_stat(anyone, programs, flags):
    founder, puppet = start_grandchild(anyone, programs)
    session = Session(anyone, "-e", "page-faults:u", "-x,", *flags, "-p", founder.pid,
                      command="stat")
    puppet.do(first=300)
    rows = [line.split(",") for line in session.stop().notices.splitlines() if "faults" in line]
    assert 300 <= sum(int(row[len(flags)]) for row in rows if row[len(flags)].isdigit()) < 330


def test_tacho_leaves_itself_out(tacho):
    tacho.beside("sh").run("-c", f"{tacho.program} record -e page-faults -c 1 -p $$ -- ls; :")
    assert tacho.output("export") == ""


@needs_root
def test_children_of_another_user_are_said_to_be_missing(unprivileged):
    nobody = unprivileged.account
    founder = subprocess.Popen(
        ["sh", "-c", f"sleep 120 & exec setpriv --reuid={nobody.pw_uid} --regid={nobody.pw_gid} "
         "--clear-groups sh -c 'echo; read line'"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        start_new_session=True)
    unprivileged.started.append(founder)
    assert os.read(founder.stdout.fileno(), 1) == b"\n"
    recording = Session(unprivileged, *FAULT_STACKS, "-p", founder.pid).stop()
    assert "1 of the target's children are left out" in recording.notices
    assert "missing-threads" in [limit["kind"] for limit in recording.info["limits"]]
    counted = Session(unprivileged, "-p", founder.pid, command="stat").stop()
    assert "1 of the target's children are left out" in counted.notices
