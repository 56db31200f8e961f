"""Just enough of the DevTools protocol to drive one tab, over a pipe so that no port opens."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count
from select import select

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
SECONDS_TO_ANSWER = 60


@contextmanager
def open_tab(program, profile):
    flags = [*FLAGS, f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


class Tab:
    def __init__(self, process):
        self._process, self._unread, self._ids, self._address = process, b"", count(), {}
        self._events = []
        target = self.call("Target.createTarget", url="about:blank")
        attached = self.call("Target.attachToTarget", **target, flatten=True)
        self._address = {"sessionId": attached["sessionId"]}
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def open(self, path, width=1200, scheme="light", media="screen"):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.events("Page.loadEventFired"):
            self._events.append(self._receive())
        self.settle()

    def settle(self):
        """Charts are drawn in the frame after they get room."""
        frame = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
        self.evaluate(f"{frame}.then(() => {frame})")

    def unfold(self):
        self.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        self.settle()

    def screenshot(self, path):
        """Of the whole page, as PNG."""
        width, height = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.settle()
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def point_at(self, selector):
        x, y = self.evaluate(
            f"""{{
                const element = document.querySelector({json.dumps(selector)});
                element.scrollIntoView({{block: "center"}});
                const box = element.getBoundingClientRect();
                [box.x + box.width / 2, box.y + box.height / 2]
            }}"""
        )
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        # Plotly answers the mouse at most every 50 ms.
        self.evaluate("new Promise(done => setTimeout(done, 150))")

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map(element => element.textContent.trim())")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def events(self, method):
        """The events of one kind since the page was opened."""
        return [event["params"] for event in self._events if event.get("method") == method]

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._address}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            self._events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        answers = self._process.stdout
        while b"\0" not in self._unread:
            assert select([answers], [], [], SECONDS_TO_ANSWER)[0], "Chromium does not answer"
            received = os.read(answers.fileno(), 1 << 20)
            assert received, "Chromium has quit"
            self._unread += received
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)
