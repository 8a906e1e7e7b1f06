"""What the tests ask of a headless browser. chromium.py and firefox.py each drive one."""
import os
import signal
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

PATIENCE = 90
USUAL_SIZE = 1280, 800

Point = tuple[float, float]


class Browser(ABC):
    """One tab. `errors` and `requests` are those since the last page was opened.

    Keys have the names of KeyboardEvent.key, and so has a modifier that is `held`."""

    def __init__(self) -> None:
        self.errors: list[Any] = []
        self.requests: list[str] = []

    @abstractmethod
    def navigate(self, url: str) -> None: ...

    @abstractmethod
    def reload(self) -> None: ...

    @abstractmethod
    def evaluate(self, expression: str) -> Any: ...

    @abstractmethod
    def resize(self, width: int, height: int, scale: float = 1) -> None: ...

    @abstractmethod
    def hover(self, point: Point) -> None: ...

    @abstractmethod
    def click(self, point: Point, held: str = "", times: int = 1) -> None: ...

    @abstractmethod
    def drag(self, start: Point, end: Point) -> None: ...

    @abstractmethod
    def press(self, *keys: str, held: str = "") -> None: ...

    @abstractmethod
    def screenshot(self) -> bytes: ...

    def open(self, url: str) -> None:
        """A change of the fragment alone goes by way of an empty page, so that it loads anew."""
        if self.evaluate("location.href").partition("#")[0] == url.partition("#")[0]:
            self.navigate("about:blank")
        self.errors, self.requests = [], []
        self.navigate(url)

    def wait_for(self, expression: str) -> Any:
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline and not self.errors, (expression, self.errors)
            time.sleep(0.02)
        return value


@contextmanager
def own_home() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="tacho-browser-", ignore_cleanup_errors=True) as home:
        yield home


@contextmanager
def running(command: list[str], home: str, variables: dict[str, str],
            **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """It ends with all its helper processes."""
    environment = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, **variables}
    with subprocess.Popen(command, env=environment, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
