"""A fixture for each guest. TACHO_BUILD names the directory to build in."""
import functools
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("inside", "outputs")

from guest import MODELS, Guest  # noqa: E402
from image import make_image, with_large_pages  # noqa: E402
from packages import REPOSITORY  # noqa: E402

BUILD = Path(os.environ.get("TACHO_BUILD", REPOSITORY / "build"))
image_for = functools.cache(lambda architecture: make_image(architecture, BUILD))


def guest_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def fixture():
        model = MODELS[name]
        image = image_for(model.architecture)
        guest = Guest(model, with_large_pages(image) if model.has_large_pages else image)
        yield guest
        guest.stop()

    return fixture


arm64 = guest_fixture("arm64")
arm64_pauth = guest_fixture("arm64_pauth")
arm64_16k = guest_fixture("arm64_16k")
x86 = guest_fixture("x86")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """An architecture's tests stay with one worker, so that each guest boots once."""
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        name = next((name for name in MODELS if name in (*item.fixturenames, *parameters)), "x86")
        item.add_marker(pytest.mark.xdist_group(MODELS[name].architecture.name))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    for name in MODELS:
        if report.failed and name in item.funcargs:
            report.sections.append((f"console of {name}", item.funcargs[name].console))
