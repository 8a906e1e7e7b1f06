"""Fixtures of the command-line tests. TACHO_BUILD names the build to test."""
import os
import pwd
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

pytest.register_assert_rewrite("driver", "outputs", "toolchain")

from browser import USUAL_SIZE  # noqa: E402
from chromium import chromium_path, running_chromium  # noqa: E402
from driver import Tacho  # noqa: E402
from machine import IS_ROOT, PARANOID  # noqa: E402
from page_driver import OpenPage  # noqa: E402
from toolchain import Programs  # noqa: E402


@pytest.fixture(scope="session")
def scratch():
    """Unlike pytest's own directories, it is open to other users."""
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="tacho-tests-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory).resolve()
    os.umask(mask)


@pytest.fixture(scope="session")
def programs(scratch):
    programs = Programs(scratch)
    programs.from_build("libtacho-agent.so.0")
    return programs


@cache
def kept_kernel_symbols(programs):
    directory = Path(tempfile.mkdtemp(dir=programs.directory))
    tacho = Tacho(programs.from_build("tacho"), directory)
    tacho.record("true")
    return tacho.cache / "kernel"


@contextmanager
def tacho_as(account, programs):
    """Root starts with the kernel's symbols in its cache, which saves each test their listing."""
    with tempfile.TemporaryDirectory(dir=programs.directory) as directory:
        tacho = Tacho(programs.from_build("tacho"), Path(directory), account)
        if IS_ROOT and not account and kept_kernel_symbols(programs).exists():
            tacho.cache.mkdir(0o700, parents=True)
            os.link(kept_kernel_symbols(programs), tacho.cache / "kernel")
        yield tacho
        tacho.kill_leftovers()


@pytest.fixture
def tacho(programs):
    """As whoever runs the tests."""
    with tacho_as(None, programs) as tacho:
        yield tacho


@pytest.fixture(scope="module")
def module_tacho(programs):
    """For a recording that the tests of one file share."""
    with tacho_as(None, programs) as tacho:
        yield tacho


@pytest.fixture
def unprivileged(programs):
    """As nobody if the tests run as root."""
    if PARANOID > 2:
        pytest.skip(f"perf_event_paranoid={PARANOID} lets only root record")
    with tacho_as(pwd.getpwnam("nobody") if IS_ROOT else None, programs) as tacho:
        yield tacho


@pytest.fixture
def loner(programs):
    """As a user with no other processes, for limits that all of a user's processes share."""
    if not IS_ROOT or PARANOID > 2:
        pytest.skip("needs root, and a kernel that lets other users record")
    number = 2 ** 30 + os.getpid()
    with tacho_as(pwd.struct_passwd(("", "", number, number, "", "", "")), programs) as tacho:
        yield tacho


@pytest.fixture(params=["root", "unprivileged"])
def anyone(request):
    """Once as root and once without privilege."""
    if request.param == "root" and not IS_ROOT:
        pytest.skip("needs root")
    return request.getfixturevalue("tacho" if request.param == "root" else "unprivileged")


@pytest.fixture(scope="session",
                params=["chromium", pytest.param("firefox", marks=pytest.mark.firefox)])
def browser(request):
    if request.param == "chromium":
        if not chromium_path():
            pytest.skip("Chromium is not installed")
        start = running_chromium
    else:
        # Here, since no other test needs its library.
        from firefox import firefox_path, running_firefox
        if not firefox_path():
            pytest.skip("Firefox is not installed")
        start = running_firefox
    with start() as running:
        yield running


@pytest.fixture
def show(tacho, browser):
    """Opens the page of perf.data, or of a profile in text. It may cause no error or request."""
    path = tacho.directory / "flame.html"

    def draw(text=None, *flags):
        if text:
            (tacho.directory / "perf.data").write_text(text)
        tacho.run("flame", *flags)
        return OpenPage(browser, path)

    yield draw
    browser.resize(*USUAL_SIZE)
    assert browser.errors == []
    assert {url.partition("#")[0] for url in browser.requests} <= {path.as_uri()}
