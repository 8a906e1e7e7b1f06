"""Headless Chromium, driven through its DevTools protocol on a pair of pipes."""
import base64
import json
import os
import select
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from browser import PATIENCE, USUAL_SIZE, Browser, Point, own_home, running

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--remote-debugging-pipe",
         # These only cost time: the window's own pages, and a fresh frame for each document.
         "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,"
         "InitialWebUI,BackForwardCache,RenderDocument,SpareRendererForSitePerProcess",
         "--disable-site-isolation-trials"]
MODIFIERS = {"": 0, "Control": 2, "Shift": 8}
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34,
             "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
             "ArrowDown": 40}


def chromium_path() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Chromium(Browser):
    def __init__(self, commands: IO[bytes], answers: int) -> None:
        super().__init__()
        self.commands, self.answers = commands, answers
        self.unread, self.last_id, self.session = b"", 0, None
        self.is_loaded = False
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(*USUAL_SIZE)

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

    def navigate(self, url: str) -> None:
        self.load("Page.navigate", url=url)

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

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def mouse(self, action: str, point: Point, **details: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=point[0], y=point[1],
                  **details)

    def hover(self, point: Point) -> None:
        self.mouse("Moved", point)

    def click(self, point: Point, held: str = "", times: int = 1) -> None:
        for count in range(1, times + 1):
            for action in "Pressed", "Released":
                self.mouse(action, point, button="left", clickCount=count,
                           modifiers=MODIFIERS[held])

    def drag(self, start: Point, end: Point) -> None:
        self.mouse("Pressed", start, button="left", clickCount=1)
        self.mouse("Moved", end, button="left", buttons=1)
        self.mouse("Released", end, button="left", clickCount=1)

    def press(self, *keys: str, held: str = "") -> None:
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, modifiers=MODIFIERS[held],
                      text={"Enter": "\r"}.get(key, "" if key in KEY_CODES else key),
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def running_chromium() -> Iterator[Chromium]:
    program = chromium_path()
    assert program, "Chromium is not installed"
    with own_home() as home:
        # It wants the pipes as descriptors 3 and 4, and does not start as root with its sandbox.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *FLAGS,
                   f"--user-data-dir={home}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        with running(command, home, {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                     stderr=subprocess.DEVNULL) as process:
            assert process.stdin and process.stdout
            yield Chromium(process.stdin, process.stdout.fileno())
