"""Headless Chromium, driven through Selenium."""

import base64
import io
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars"),
    "--disable-features=BackForwardCache",  # so that Back loads the page again, and the browser restores its controls
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
_SETTLE = """
    const frame = () => new Promise(requestAnimationFrame);
    (async () => {
        do await frame(); while (document.querySelector("#drug-details") && document.body.ariaBusy !== "false");
        await frame();
    })().then(arguments[0]);
"""
A4, LETTER = {"paperWidth": 8.27, "paperHeight": 11.69}, {"paperWidth": 8.5, "paperHeight": 11}


class Browser:
    def __init__(self, folder):
        programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
        if not all(programs):
            give_up = pytest.fail if os.environ.get("GPUFOREST_REQUIRE_BROWSER") else pytest.skip
            give_up("chromium and chromedriver are not both installed")
        options = webdriver.ChromeOptions()
        options.binary_location = programs[0]
        for flag in *_FLAGS, f"--user-data-dir={folder / 'profile'}":
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver, self.downloads = webdriver.Chrome(options, webdriver.ChromeService(programs[1])), folder / "saved"
        self.command("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))
        self.resize(1280)

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def resize(self, width, height=800):
        self.command(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False
        )

    def open(self, address):
        self.driver.get("about:blank")
        self.driver.get(address.as_uri() if isinstance(address, Path) else address)
        self.settle()

    def until(self, condition):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

    def settle(self):
        """Wait until a report has followed its address, and drawn the charts in view."""
        self.driver.execute_async_script(_SETTLE)

    def value(self, expression):
        """Of some JavaScript, in which `one` and `all` select."""
        helpers = "const one = (s) => document.querySelector(s), all = (s) => [...document.querySelectorAll(s)];"
        return self.driver.execute_script(f"{helpers} return {expression};")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.value(f"all({selector!r}).map((node) => node.textContent.trim())")

    def click(self, selector, text=""):
        """On the first such element that holds the text."""
        element = self.value(f"all({selector!r}).find((node) => node.textContent.includes({text!r}))")
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center', inline: 'center'})", element)
        element.click()
        self.settle()

    def point_at(self, element):
        """Click where the element is, even if a clear layer lies over it."""
        webdriver.ActionChains(self.driver).move_to_element(element).pause(0.1).click().perform()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def download(self, selector, ending):
        """The content of the file that a figure or a table gives."""
        shutil.rmtree(self.downloads, ignore_errors=True)
        self.click(f"{selector} .downloads button", ending.upper())
        return self.until(lambda: next(self.downloads.glob(f"*.{ending}"), None)).read_bytes()

    def printed(self, **paper):
        return base64.b64decode(self.command("Page.printToPDF", **paper or A4)["data"])

    def printed_sheets(self, **paper):
        """The text of each."""
        return [" ".join(sheet.extract_text().split()) for sheet in PdfReader(io.BytesIO(self.printed(**paper))).pages]

    @contextmanager
    def laid_out_for_print(self, width):
        self.command("Emulation.setEmulatedMedia", media="print")
        self.resize(width)
        self.settle()
        self.value("dispatchEvent(new Event('beforeprint'))")
        try:
            yield
        finally:
            self.command("Emulation.setEmulatedMedia", media="")

    def errors(self):
        """Since the last call. A request that the page's policy blocked is one."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
