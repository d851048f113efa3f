"""Headless Chromium, driven as a person would."""

import os

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from servers import tool, wait_until

_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage"""


class Browser(webdriver.Chrome):
    def __init__(self, size=(1280, 800)):
        options = webdriver.ChromeOptions()
        options.binary_location = tool("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in _FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        super().__init__(options, webdriver.ChromeService(tool("chromedriver")))
        self.be(*size)

    def be(self, width, height, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def text(self, selector="body"):
        return self.execute_script(
            "return document.querySelector(arguments[0])?.innerText", selector
        )

    def wait_for(self, words, selector="body"):
        wait_until(lambda: words in (self.text(selector) or ""))

    def act(self, selector, keys=None):
        """Clicks or types, and tries again if the page has just swapped that element."""

        def attempt():
            try:
                element = self.find_element("css selector", selector)
                element.click() if keys is None else element.send_keys(keys)
            except WebDriverException:
                return False
            return True

        wait_until(attempt)
