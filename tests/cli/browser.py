"""Headless Chromium, driven through its DevTools protocol on a pair of pipes."""
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--remote-debugging-pipe",
         # These only cost time: the window's own pages, and a fresh frame for each document.
         "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,"
         "InitialWebUI,BackForwardCache,RenderDocument,SpareRendererForSitePerProcess",
         "--disable-site-isolation-trials"]
PATIENCE = 90
CONTROL, SHIFT = 2, 8
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40}

Point = tuple[float, float]


def chromium_path() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Browser:
    """One tab. `errors` and `requests` are those since the last page was opened."""

    def __init__(self, commands: BinaryIO, answers: int) -> None:
        self.commands, self.answers = commands, answers
        self.unread, self.last_id, self.session = b"", 0, None
        self.errors: list[Any] = []
        self.requests: list[str] = []
        self.is_loaded = False
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], PATIENCE)[0], "Chromium does not answer"
            more = os.read(self.answers, 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        self.note(message.get("method"), message.get("params"))
        return message

    def note(self, event: str | None, details: Any) -> None:
        if event == "Page.loadEventFired":
            self.is_loaded = True
        elif event == "Network.requestWillBeSent":
            if not details["request"]["url"].startswith("data:"):
                self.requests.append(details["request"]["url"])
        elif (event == "Runtime.exceptionThrown"
              or event == "Runtime.consoleAPICalled" and details["type"] in ("error", "assert")
              or event == "Log.entryAdded" and details["entry"]["level"] == "error"):
            self.errors.append(details)

    def call(self, method: str, **parameters: Any) -> Any:
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": parameters}
        if self.session:
            message["sessionId"] = self.session
        self.commands.write(json.dumps(message).encode() + b"\0")
        self.commands.flush()
        while (answer := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, url: str) -> None:
        """A change of the fragment alone goes by way of an empty page, so that it loads anew."""
        is_open = self.evaluate("location.href").partition("#")[0] == url.partition("#")[0]
        for step in ["about:blank", url] if is_open else [url]:
            self.errors, self.requests = [], []
            self.load("Page.navigate", url=step)

    def reload(self) -> None:
        self.load("Page.reload")

    def load(self, method: str, **parameters: Any) -> None:
        self.is_loaded = False
        self.call(method, **parameters)
        while not self.is_loaded:
            self.receive()

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, expression: str) -> Any:
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline and not self.errors, (expression, self.errors)
            time.sleep(0.02)
        return value

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def mouse(self, action: str, point: Point, **details: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=point[0], y=point[1],
                  **details)

    def click(self, point: Point, modifiers: int = 0) -> None:
        for action in "Pressed", "Released":
            self.mouse(action, point, button="left", clickCount=1, modifiers=modifiers)

    def drag(self, start: Point, end: Point) -> None:
        self.mouse("Pressed", start, button="left", clickCount=1)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=1)

    def press(self, *keys: str, modifiers: int = 0) -> None:
        """Each is a character, or one of KEY_CODES."""
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=modifiers,
                      text={"Enter": "\r"}.get(key, "" if key in KEY_CODES else key),
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)


@contextmanager
def running_browser() -> Iterator[Browser]:
    program = chromium_path()
    assert program, "Chromium is not installed"
    commands, answers = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory(prefix="tacho-browser-", ignore_cleanup_errors=True) as home:
        # It wants the pipes as descriptors 3 and 4, and does not start as root with its sandbox.
        process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *FLAGS,
             f"--user-data-dir={home}", *(["--no-sandbox"] if os.geteuid() == 0 else [])],
            stdin=commands[0], stdout=answers[1], stderr=subprocess.DEVNULL,
            env={"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home}, start_new_session=True)
        os.close(commands[0])
        os.close(answers[1])
        try:
            with open(commands[1], "wb") as stream:
                yield Browser(stream, answers[0])
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            os.close(answers[0])
