"""Where a recording goes, and that nothing else there is harmed."""
from driver import FAST, Recording


def test_writes_through_a_link_and_keeps_the_earlier_recording_beside_its_target(tacho):
    (tacho.directory / "disk").mkdir()
    (tacho.directory / "disk/real").write_text("earlier")
    (tacho.directory / "link").symlink_to("disk/real")
    tacho.run("record", *FAST, "-o", "link", "--", "true")
    assert (tacho.directory / "link").is_symlink()
    assert Recording(tacho, name="disk/real").info["command"][-1] == "true"
    assert (tacho.directory / "disk/real.old").read_text() == "earlier"


def test_files_that_only_have_a_journals_name_are_kept(tacho):
    for name in "run.names", "run.old.names":
        (tacho.directory / name).write_text(name)
    for _ in range(2):
        tacho.run("record", *FAST, "-o", "run", "--", "true")
    for name in "run.names", "run.old.names":
        assert (tacho.directory / name).read_text() == name
