"""The report's page in Chromium, at a phone's size. Screenshots go to out/screens."""

import json
from pathlib import Path

from conftest import ROOT, Start, photograph
from playwright.sync_api import Page


def test_a_trial_is_judged_on_the_report(start: Start, page: Page, tmp_path: Path) -> None:
    log = ROOT / "tests/cli/format-1.mcap"
    assert start("report --out out", log).wait(60) == 0
    page.goto((tmp_path / "out/report.html").as_uri())
    photograph(page, "report")
    page.get_by_label("hit").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save verdicts.csv").tap()
    out, _ = start("report --json", log, "--verdicts", download.value.path()).communicate()
    assert json.loads(out)["runs"][0]["success"]["hits"] == 2
