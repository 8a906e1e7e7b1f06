"""Headless Firefox, driven through WebDriver BiDi on a socket of the loopback interface."""
import base64
import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import websocket

from browser import PATIENCE, USUAL_SIZE, Browser, own_home, running
from driver import wait_until

# Without names it finds no server, and under this variable it refuses other machines' addresses.
PREFERENCES = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False,
               "services.settings.server": "data:,",
               # These only cost time.
               "fission.autostart": False, "dom.ipc.processPrelaunch.enabled": False,
               "browser.newtabpage.enabled": False, "browser.startup.page": 0}
VARIABLES = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
KEYS = {"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008",
        "Control": "\ue009", "Escape": "\ue00c", "PageUp": "\ue00e", "PageDown": "\ue00f",
        "End": "\ue010", "Home": "\ue011", "ArrowLeft": "\ue012", "ArrowUp": "\ue013",
        "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
DOWN, UP = {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}


def firefox_path():
    return shutil.which("firefox-esr") or shutil.which("firefox")


def move(point):
    return {"type": "pointerMove", "x": round(point[0]), "y": round(point[1])}


class Firefox(Browser):
    def __init__(self, socket):
        super().__init__()
        self.socket, self.last_id = socket, 0
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", contexts=[self.tab],
                  events=["log.entryAdded", "network.beforeRequestSent"])
        self.resize(*USUAL_SIZE)

    def note(self, event, details):
        if event == "log.entryAdded" and details["level"] == "error":
            self.errors.append(details)
        elif event == "network.beforeRequestSent":
            if not details["request"]["url"].startswith("data:"):
                self.requests.append(details["request"]["url"])

    def call(self, method, **parameters):
        self.last_id += 1
        self.socket.send(json.dumps({"id": self.last_id, "method": method, "params": parameters}))
        while (answer := json.loads(self.socket.recv())).get("id") != self.last_id:
            self.note(answer.get("method"), answer.get("params"))
        assert answer["type"] == "success", answer
        return answer["result"]

    def navigate(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def reload(self):
        self.call("browsingContext.reload", context=self.tab, wait="complete")

    def evaluate(self, expression):
        answer = self.call(
            "script.evaluate", target={"context": self.tab}, awaitPromise=True,
            expression=f"(async () => JSON.stringify([await ({expression})]))()")
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])[0]

    def resize(self, width, height, scale=1):
        self.call("browsingContext.setViewport", context=self.tab, devicePixelRatio=scale,
                  viewport={"width": width, "height": height})

    def perform(self, device, actions):
        self.call("input.performActions", context=self.tab,
                  actions=[{"type": device, "id": device, "actions": actions}])

    def perform_holding(self, held, device, actions):
        if held:
            self.perform("key", [{"type": "keyDown", "value": KEYS[held]}])
        self.perform(device, actions)
        # It also keeps the next click from counting as a double one.
        self.call("input.releaseActions", context=self.tab)

    def hover(self, point):
        self.perform("pointer", [move(point)])

    def click(self, point, held="", times=1):
        self.perform_holding(held, "pointer", [move(point), *times * [DOWN, UP]])

    def drag(self, start, end):
        self.perform_holding("", "pointer", [move(start), DOWN, move(end), UP])

    def press(self, *keys, held=""):
        self.perform_holding(held, "key", [{"type": action, "value": KEYS.get(key, key)}
                                           for key in keys for action in ("keyDown", "keyUp")])

    def screenshot(self):
        return base64.b64decode(
            self.call("browsingContext.captureScreenshot", context=self.tab)["data"])


@contextmanager
def running_firefox():
    with own_home() as home:
        Path(home, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        command = [firefox_path(), "--headless", "--no-remote", "--profile", home,
                   "--remote-debugging-port=0"]
        log = Path(home, "log")
        with log.open("w") as errors, running(command, home, VARIABLES, stdin=subprocess.DEVNULL,
                                              stdout=errors, stderr=errors) as process:
            def address():
                assert process.poll() is None, log.read_text()
                return re.search(r"listening on (ws://127\S+)\n", log.read_text())

            wait_until(address)
            with closing(websocket.create_connection(
                    f"{address()[1]}/session", timeout=PATIENCE, suppress_origin=True,
                    http_no_proxy=["*"])) as socket:
                yield Firefox(socket)
