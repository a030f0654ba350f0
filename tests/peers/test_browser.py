"""The live view in Chromium, at a phone's size. Screenshots go to out/screens."""

import json
import re
import subprocess
from pathlib import Path

from conftest import MARKUP, ROOT, Start, photograph
from playwright.sync_api import Page, expect


def link(robot: "subprocess.Popen[str]") -> str:
    """The view's link on loopback."""
    assert robot.stderr
    return next(line for line in robot.stderr if "the view is at http://127" in line).split()[-1]


def test_a_phone_watches_stops_and_changes_the_target(start: Start, page: Page) -> None:
    robot = start("--target animal --demo --duration 300 --view 0.0.0.0:0 --name", MARKUP)
    page.goto(link(robot))
    expect(page.get_by_role("heading", level=1)).to_have_text("Tracking animal")
    expect(page.locator("#camera")).to_have_js_property("naturalWidth", 640)
    expect(page.locator("#retina")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#delay")).to_have_text(re.compile(r"\d+ ms"))
    expect(page.locator("#name")).to_have_text(MARKUP)
    photograph(page, "tracking")

    for name, answer in (MARKUP, f'unknown target "{MARKUP}"'), ("bicycle", "Searching for bicycle"):
        page.get_by_label("New target").fill(name)
        page.get_by_role("button", name="Find").tap()
        expect(page.get_by_text(answer)).to_be_visible()
    page.get_by_role("button", name="Stop").tap()
    expect(page.get_by_role("heading", level=1)).to_have_text("Stopped")
    page.wait_for_timeout(1100)
    photograph(page, "stopped")
    page.get_by_role("button", name="End run").tap()
    assert robot.wait(60) == 0
    expect(page.get_by_role("heading", level=1)).to_have_text("Not connected")


def test_a_tap_teaches_and_the_robot_follows(start: Start, page: Page) -> None:
    view = link(start("--target dog --demo --duration 300 --view 0.0.0.0:0"))
    page.goto(view)
    heading, camera = page.get_by_role("heading", level=1), page.locator("#camera")
    expect(heading).to_have_text("Tracking dog")
    page.wait_for_timeout(2000)  # By then the dog is in the middle.
    camera.tap()
    expect(page.locator("#ring")).not_to_have_css("width", "12px")
    page.get_by_role("slider").fill("0.06")
    page.get_by_label("Name").fill("Dog")
    page.get_by_role("button", name="Teach").tap()
    expect(page.get_by_text('"Dog" is a built-in target')).to_be_visible()
    photograph(page, "teaching")
    page.wait_for_timeout(5000)  # By then a frame that was only shown is forgotten.
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("button", name="Teach").tap()
    expect(heading).to_have_text(f"Tracking {MARKUP}")
    expect(page.get_by_role("status")).to_have_text(f'"{MARKUP}" now has 1 example.')
    photograph(page, "taught")

    camera.tap(position={"x": 60, "y": 220})
    expect(page.get_by_label("Name")).to_have_value(MARKUP)
    page.locator("#still").tap(position={"x": 70, "y": 200})
    page.get_by_role("slider").fill("0.1")
    page.get_by_role("button", name="Not this").tap()
    expect(page.get_by_role("status")).to_contain_text("1 example and 1 counter-example")

    page.get_by_label("New target").fill("bicycle")
    page.get_by_role("button", name="Find").tap()
    expect(heading).to_have_text("Searching for bicycle")
    page.reload()
    page.get_by_role("button", name=MARKUP).tap()
    expect(heading).to_contain_text(MARKUP)
    assert page.title() == "fovea-edge"


def test_another_page_cannot_steer_or_see(start: Start, page: Page, tmp_path: Path) -> None:
    view = link(start("--target animal --demo --duration 300 --view 0"))
    (tmp_path / "other.html").write_text("<p>Another page")
    page.goto((tmp_path / "other.html").as_uri())
    answers = page.evaluate(
        """view => Promise.allSettled([
            fetch(view + "order", { method: "POST", mode: "no-cors", body: '"stop"' }).then(it => it.json()),
            fetch(view + "order", { method: "POST", headers: { "Content-Type": "application/json" }, body: '"stop"' }),
            fetch(view + "state"),
        ]).then(all => all.map(it => it.status))""",
        view,
    )
    assert answers == ["rejected"] * 3
    assert page.request.get(view + "state").json()["stopped"] is False


def test_trials_are_judged_on_the_phone(start: Start, page: Page, tmp_path: Path) -> None:
    video = ["-t", "8", "-vf", "crop=800:600:0:250,scale=640:480", "-pix_fmt", "yuv420p", f"{tmp_path}/dogs.y4m"]
    subprocess.run(["ffmpeg", "-v", "error", "-loop", "1", "-i", ROOT / "assets/dogs.jpg", *video], check=True)
    robot = start("trial --trials 3 --timeout 1 --camera dogs.y4m --view 0 --log run.mcap --name", MARKUP)
    page.goto(link(robot))
    for number, verdict in enumerate(["Hit", "Miss", "Judge later"], 1):
        expect(page.get_by_text(f"Trial {number} of 3: ready")).to_be_visible()
        page.get_by_role("button", name="Start, with a target").tap()
        page.get_by_label("Note").fill(MARKUP)
        page.locator("#camera").tap(position={"x": 152, "y": 60})
        photograph(page, "judging")
        page.get_by_role("button", name=verdict).tap()
    assert robot.wait(60) == 0

    (run,) = json.loads(start("report run.mcap --json").communicate()[0])["runs"]
    assert [(it["verdict"], it["note"]) for it in run["trials"]] == [("hit", MARKUP), ("miss", MARKUP), (None, MARKUP)]
    assert all(it["error"] is not None for it in run["trials"])
