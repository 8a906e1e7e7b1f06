"""The disassembler's own tests, on stand-ins for each version of capstone."""
import pytest

from toolchain import LIBRARY


@pytest.mark.parametrize("major, soname", [(4, 4), (5, 5), (6, 6), (5, 4)])
def test_the_version_that_is_loaded_is_driven(tacho, programs, major, soname):
    for other in {4, 5, 6} - {soname}:
        (tacho.directory / f"libcapstone.so.{other}").touch()
    tacho.copy_in(programs.build("other_capstone.c", *LIBRARY, f"-DMAJOR={major}"),
                  f"libcapstone.so.{soname}")
    result = tacho.beside(programs.from_build("tests/test_disassembler")).run(
        environment={"LD_LIBRARY_PATH": str(tacho.directory)})
    assert f"stand-in for {major}" in result.stderr and "PASSED" in result.stderr
