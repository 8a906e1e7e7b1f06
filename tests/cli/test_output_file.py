"""Where a recording goes, and that nothing else there is harmed."""
import os

import pytest

from driver import FAST, Recording
from machine import IS_ROOT
from outputs import assert_one_message


def test_writes_through_a_link_and_keeps_the_earlier_recording_beside_its_target(tacho):
    (tacho.directory / "disk").mkdir()
    (tacho.directory / "disk/real").write_text("earlier")
    (tacho.directory / "link").symlink_to("disk/real")
    tacho.run("record", *FAST, "-o", "link", "--", "true")
    assert (tacho.directory / "link").is_symlink()
    assert Recording(tacho, name="disk/real").info["command"][-1] == "true"
    assert (tacho.directory / "disk/real.old").read_text() == "earlier"


@pytest.mark.skipif(not IS_ROOT, reason="needs root to give a link away")
def test_refuses_another_users_link(tacho):
    (tacho.directory / "precious").write_text("kept")
    (tacho.directory / "link").symlink_to("precious")
    os.lchown(tacho.directory / "link", 65534, 65534)
    result = tacho.run("record", "-q", "-o", "link", "--", "true", status=125)
    assert_one_message(result, "another user's symbolic link", "-o")
    assert (tacho.directory / "precious").read_text() == "kept"


def test_files_that_only_have_a_journals_name_are_kept(tacho):
    for name in "run.names", "run.old.names":
        (tacho.directory / name).write_text(name)
    for _ in range(2):
        tacho.run("record", *FAST, "-o", "run", "--", "true")
    for name in "run.names", "run.old.names":
        assert (tacho.directory / name).read_text() == name
