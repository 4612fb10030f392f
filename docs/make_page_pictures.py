"""Photograph the pages that the tutorial writes: `python -m docs.make_page_pictures`. It needs Chromium."""

import base64
import contextlib
import tempfile
from pathlib import Path

from tests.report.browser import Browser
from tests.test_docs import TUTORIAL, run_examples

IMAGES = Path(__file__).parent.resolve() / "images"
WIDTH = 1100


def photograph(browser: Browser, page: Path, first: str, last: str, name: str) -> None:
    """From the top of one element to the bottom of another."""
    browser.open(page)
    browser.until(lambda: browser.value("all('.chart').every((chart) => chart.data)"))
    top, bottom = browser.value(f"[one({first!r}), one({last!r})].map((own) => own.getBoundingClientRect().toJSON())")
    clip = {"x": 0, "y": top["top"] - 12, "width": WIDTH, "height": bottom["bottom"] - top["top"] + 20, "scale": 1.25}
    shot = browser.command("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)["data"]
    (IMAGES / name).write_bytes(base64.b64decode(shot))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run_examples(TUTORIAL)
        pages = "study/report.html", "ranked.html", "why/explanation.html"
        report, sheets, explanation = (Path(page).resolve() for page in pages)
        browser = Browser(Path(folder))
        try:
            browser.resize(WIDTH, 1600)
            photograph(browser, report, "h1", ".verdicts", "report.png")
            photograph(browser, report, "#drug h2", "#drug .panels", "report-drug.png")
            photograph(browser, sheets, ".sheet h2", ".sheet .quiet", "sheet.png")
            photograph(browser, explanation, "#genes h2", "#genes .panels", "explanation.png")
        finally:
            browser.driver.quit()


if __name__ == "__main__":
    main()
