"""The report's page in Chromium, at a phone's size. Screenshots go to out/screens."""

import json
import shutil
from pathlib import Path

from conftest import MARKUP, ROOT, Start, photograph
from playwright.sync_api import Page, expect


def record(start: Start, tmp_path: Path, log: str, name: str) -> None:
    """Three unjudged trials on a folder of frames."""
    (tmp_path / "frames").mkdir(exist_ok=True)
    for number in range(24):
        shutil.copy(ROOT / "assets/dogs.jpg", tmp_path / f"frames/{number}.jpg")
    robot = start(f"trial --unattended --trials 3 --timeout 0.1 --target bus --camera frames --log {log} --name", name)
    assert robot.wait(120) == 0


def open_report(start: Start, page: Page, tmp_path: Path, words: str) -> None:
    assert start(f"report --out out {words}").wait(60) == 0
    page.goto((tmp_path / "out/report.html").as_uri())


def judge(page: Page, trial: int, verdict: str) -> None:
    page.get_by_text("To be judged").tap()
    page.locator("figure", has_text=f"trial {trial}:").get_by_label(verdict).check()


def save(page: Page, path: Path) -> None:
    with page.expect_download() as download:
        page.get_by_role("button", name="Save verdicts.csv").tap()
    download.value.save_as(path)


def test_no_sitting_loses_the_marks_of_an_earlier_one(start: Start, page: Page, tmp_path: Path) -> None:
    record(start, tmp_path, "run.mcap", MARKUP)
    open_report(start, page, tmp_path, "run.mcap")
    judge(page, 1, "hit")
    page.goto("about:blank")
    open_report(start, page, tmp_path, "run.mcap")
    judge(page, 2, "void")
    photograph(page, "report-judging")
    save(page, tmp_path / "verdicts.csv")

    page.evaluate("localStorage.clear()")  # As on another phone.
    open_report(start, page, tmp_path, "run.mcap --verdicts verdicts.csv")
    judge(page, 3, "miss")
    expect(page.locator("figure")).to_have_count(1)
    save(page, tmp_path / "verdicts.csv")
    (run,) = json.loads(start("report run.mcap --json --verdicts verdicts.csv").communicate()[0])["runs"]
    assert [trial["verdict"] for trial in run["trials"]] == ["hit", "void", "miss"]
    assert page.title() == "Field report"


def test_an_unjudged_frame_does_not_give_the_answer_away(start: Start, page: Page, tmp_path: Path) -> None:
    shutil.copy(ROOT / "tests/cli/format-1.mcap", tmp_path)
    open_report(start, page, tmp_path, "format-1.mcap")
    page.get_by_text("To be judged").tap()
    expect(page.locator("details")).to_contain_text("trial 3: is the cross on")
    expect(page.locator("details")).not_to_contain_text("lock")


def test_runs_of_one_name_are_read_and_told_apart_on_a_phone(start: Start, page: Page, tmp_path: Path) -> None:
    for log in "monday.mcap", "tuesday.mcap":
        record(start, tmp_path, log, "the meadow behind the barn")
    run = json.loads(start("report monday.mcap --json").communicate()[0])["runs"][0]["run"]
    rows = [f"{run},1,hit,{MARKUP}", f"{run},2,void,a gust", f"{run},3,miss,"]
    (tmp_path / "verdicts.csv").write_text("\n".join(["run,trial,verdict,note", *rows]))
    open_report(start, page, tmp_path, "monday.mcap tuesday.mcap --verdicts verdicts.csv")
    photograph(page, "report-two-runs")

    names = [f"{n} the meadow behind the barn ({day}.mcap)" for n, day in [(1, "monday"), (2, "tuesday")]]
    expect(page.locator(".legend li")).to_have_text(names)
    expect(page.locator(".notes li")).to_have_text([f"trial 1: hit ({MARKUP})", "trial 2: void (a gust)"])
    assert page.locator("td").evaluate_all("all => Math.max(...all.map(it => it.getBoundingClientRect().right))") < 390
    pixels = "it => parseFloat(getComputedStyle(it).fontSize) * it.ownerSVGElement.getScreenCTM().a"
    assert page.locator("svg text").evaluate_all(f"all => Math.min(...all.map({pixels}))") > 11
    page.set_viewport_size({"width": 1200, "height": 900})
    page.screenshot(path=ROOT / "out/screens/report-two-runs-wide.png", full_page=True)
