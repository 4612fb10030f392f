"""The size and speed of a study's report: `python -m benchmarks.pages STUDY_FOLDER`. It needs Chromium."""

import argparse
import tempfile
import time
from pathlib import Path

from gpuforest.report import write_report
from gpuforest.study import Study
from tests.report.browser import Browser

_TABLES = "summary", "rankings", "ranking_metrics", "tissue_metrics", "genes", "silhouette_checks"


def main(folder: str) -> None:
    study = Study.load(folder)
    for table in _TABLES:  # the command has worked these out before it writes the report
        getattr(study, table)
    with tempfile.TemporaryDirectory() as scratch:
        path, start = Path(scratch, "report.html"), time.process_time()
        write_report(study, path)
        print(f"{study}, {study.predictions['sample'].nunique()} test samples: {path.stat().st_size / 1e6:.1f} MB")
        print(f"writing: {time.process_time() - start:.1f} CPU s")
        browser = Browser(Path(scratch))
        try:
            _time_the_page(browser, path)
        finally:
            browser.driver.quit()


def _time_the_page(browser: Browser, path: Path) -> None:
    """By the CPU time of the page's main thread, which other work on the machine does not change."""

    def spent() -> float:
        return next(
            metric["value"]
            for metric in browser.command("Performance.getMetrics")["metrics"]
            if metric["name"] == "ThreadTime"
        )

    def draw_the_rest() -> None:
        browser.until(lambda: browser.value("all('.chart').every((chart) => chart.data)"))

    browser.command("Performance.enable")
    browser.open(path)
    print(f"opening: {(before := spent()):.2f} CPU s")
    steps = {
        "drawing the other charts": draw_the_rest,
        "choosing a drug": lambda: browser.click("#drug-table tbody tr:last-child a"),
        "choosing a sample": lambda: browser.click("#sample-choice option:last-child"),
    }
    for name, step in steps.items():
        step()
        print(f"{name}: {(now := spent()) - before:.2f} CPU s")
        before = now


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    main(parser.parse_args().folder)
