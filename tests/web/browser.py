"""Headless Chromium, through the few WebDriver calls that the tests need."""

import os
import re
import subprocess
from contextlib import contextmanager

import requests

from tests.support import program

PHONE, DESKTOP = 360, 1000
# Elements that stick out of the window, or out of their card. A table that scrolls may.
SPILLS = """[...document.querySelectorAll('main *:not(svg *, .scroll *)')].filter(e =>
    e.getBoundingClientRect().right >
    (e.parentElement.closest('.card')?.getBoundingClientRect().right ?? innerWidth)
).map(e => e.outerHTML)"""
HEIGHT = 740  # What a phone shows at once.
ENTER = "\ue007"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Browser:
    def __init__(self, url):
        self.url = url

    def call(self, path, **body):
        reply = requests.post(f"{self.url}/{path}", json=body, timeout=60)
        assert reply.ok, reply.text
        return reply.json()["value"]

    def open(self, url, width=1280, scheme="light"):
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.call("goog/cdp/execute", cmd="Emulation.setEmulatedMedia", params=media)
        screen = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self.call("goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=screen)
        self.complaints()
        self.call("url", url=url)

    def value(self, expression):
        return self.call("execute/sync", script=f"return {expression}", args=[])

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll(`{selector}`)].map(e => e.innerText.trim())")

    def text(self, selector="body"):
        """With single spaces; empty while the page is loading."""
        return " ".join(" ".join(self.texts(selector)).split())

    def click(self, text):
        (element,) = self.call("element", using="partial link text", value=text).values()
        self.call(f"element/{element}/click")

    def search(self, words):
        (element,) = self.call("element", using="css selector", value="[type=search]").values()
        self.call(f"element/{element}/value", text=words + ENTER)

    def on_first_screen(self, selector):
        return self.value(f"document.querySelector(`{selector}`).getBoundingClientRect().bottom") < HEIGHT

    def spills(self):
        return self.value(SPILLS)

    def complaints(self):
        """Since the last call: requests that failed, and what the content security policy stopped."""
        return [entry["message"] for entry in self.call("se/log", type="browser")]


@contextmanager
def chromium(folder):
    options = {"binary": program("chromium"), "args": [*FLAGS, f"--user-data-dir={folder}"]}
    with subprocess.Popen(
        [program("chromedriver"), "--port=0"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            port = next(
                m[1] for line in process.stdout if (m := re.search(r"successfully on port (\d+)", line))
            )
            driver = Browser(f"http://127.0.0.1:{port}")
            session = driver.call("session", capabilities={"alwaysMatch": {"goog:chromeOptions": options}})
            browser = Browser(f"{driver.url}/session/{session['sessionId']}")
            try:
                yield browser
            finally:
                requests.delete(browser.url, timeout=60)
        finally:
            process.terminate()
