"""Starts the binary, and a phone-sized Chromium, for the tests that need another project's program."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

ROOT = Path(__file__).parents[2]

Start = Callable[..., "subprocess.Popen[str]"]

MARKUP = "<img src=x onerror=document.title=1>"

expect.set_options(timeout=60_000)


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    """Runs the binary in a new folder, with the words of a line and then more arguments."""
    started: list[subprocess.Popen[str]] = []

    def run(line: str, *more: str | Path, stdin: int = subprocess.DEVNULL) -> "subprocess.Popen[str]":
        started.append(
            subprocess.Popen(
                [ROOT / "target/release/fovea-edge", *line.split(), *more],
                cwd=tmp_path,
                env={**os.environ, "XDG_CONFIG_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def page() -> Iterator[Page]:
    """It fails a test in which a script throws, or in which anything is fetched from another machine."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True)
        faults: list[object] = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda it: None if re.match("http://127|data:|file:|blob:", it.url) else faults.append(it))
        yield page
        assert not faults


def photograph(page: Page, name: str) -> None:
    assert page.evaluate("document.documentElement.scrollWidth") == 390, "it must fit a phone"
    page.screenshot(path=ROOT / f"out/screens/{name}.png", full_page=True)
