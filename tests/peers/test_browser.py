"""The live view in Chromium, at a phone's size. Screenshots go to out/screens."""

import json
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import MARKUP, ROOT, Start, photograph
from playwright.sync_api import Locator, Page, expect

DOGS: list[str | Path] = ["ffmpeg", "-v", "error", "-loop", "1", "-i", ROOT / "assets/dogs.jpg"]
DOGS += ["-vf", "crop=800:600:0:250,scale=320:240", "-r", "10", "-pix_fmt", "yuv420p", "-f", "yuv4mpegpipe"]


class Camera:
    """Films two dogs into a pipe, ten times a second, while it is switched on."""

    def __init__(self) -> None:
        video = subprocess.run([*DOGS, "-frames:v", "1", "-"], check=True, capture_output=True).stdout
        header, self.frame = video.split(b"\n", 1)
        self.pipe, self.end = os.pipe()
        os.write(self.end, header + b"\n")
        self.is_on, self.closed = True, threading.Event()
        threading.Thread(target=self.film, daemon=True).start()

    def film(self) -> None:
        while not self.closed.wait(0.1):
            if self.is_on:
                os.write(self.end, self.frame)


@pytest.fixture
def camera() -> Iterator[Camera]:
    camera = Camera()
    yield camera
    camera.closed.set()


@pytest.fixture
def other(page: Page) -> Page:
    """A second phone."""
    assert page.context.browser
    return page.context.browser.new_page(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True)


def heading(page: Page) -> Locator:
    return page.get_by_role("heading", level=1)


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def middle(of: Locator) -> tuple[float, float]:
    box = of.bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def find(page: Page, target: str) -> None:
    page.get_by_label("New target").fill(target)
    button(page, "Find").tap()


def link(robot: "subprocess.Popen[str]") -> str:
    """The view's link on loopback."""
    assert robot.stderr
    return next(line for line in robot.stderr if "the view is at http://127" in line).split()[-1]


def test_a_phone_watches_stops_and_changes_the_target(start: Start, page: Page) -> None:
    robot = start("--target animal --demo --duration 300 --view 0.0.0.0:0 --name", MARKUP)
    page.goto(link(robot))
    expect(heading(page)).to_have_text("Tracking animal")
    expect(page.locator("#camera")).to_have_js_property("naturalWidth", 640)
    expect(page.locator("#retina")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#delay")).to_have_text(re.compile(r"\d+ ms"))
    expect(page.locator("#name")).to_have_text(MARKUP)
    photograph(page, "tracking")

    for name, answer in (MARKUP, f'Unknown target "{MARKUP}"'), ("anmial", 'Did you mean "animal"'):
        find(page, name)
        expect(page.get_by_text(answer)).to_be_in_viewport(ratio=1)
    photograph(page, "misspelt")
    find(page, "bicycle")
    expect(heading(page)).to_have_text("Searching for bicycle")
    button(page, "Stop").tap()
    expect(heading(page)).to_have_text("Stopped")
    expect(button(page, "End run")).to_be_enabled()
    photograph(page, "stopped")
    button(page, "End run").tap()
    assert robot.wait(60) == 0
    page.wait_for_timeout(2500)  # By then it has failed to reach the robot.
    expect(heading(page)).to_have_text("Run ended")
    expect(page.locator("#warnings")).to_be_hidden()
    photograph(page, "ended")


def test_no_repeated_or_late_tap_undoes_a_stop(start: Start, camera: Camera, page: Page, other: Page) -> None:
    robot = start("--target dog --camera - --head none --view 0", stdin=camera.pipe)
    view = link(robot)
    for phone in page, other:
        phone.goto(view)
        expect(heading(phone)).to_contain_text("dog")
    stop = middle(button(page, "Stop"))
    button(other, "Stop").tap()
    expect(button(page, "Resume")).to_be_enabled()
    page.touchscreen.tap(*stop)
    expect(other.get_by_text("Stop has been pressed again")).to_be_visible()

    # This phone does not hear of the other's next Stop.
    expect(button(page, "Resume")).to_be_enabled()
    stale = page.request.get(view + "state").json()
    page.route("**/state?*", lambda route: route.fulfill(json=stale))
    with other.expect_response("**/order?*"):
        button(other, "Stop").tap()
    button(page, "Resume").tap()
    expect(page.get_by_text("Resume was not taken")).to_be_visible()
    photograph(page, "late-resume")
    assert page.request.get(view + "state").json()["stop"] is not None
    page.unroute("**/state?*")
    expect(page.get_by_text("Stop has been pressed again.")).to_be_visible()
    button(page, "Resume").tap()
    expect(heading(other)).to_contain_text("dog")

    button(page, "Stop").tap()
    expect(page.get_by_text("The head holds still")).to_be_visible()
    robot.kill()
    expect(heading(page)).to_have_text("Not connected")
    expect(page.get_by_text("The head holds still")).to_be_hidden()
    expect(button(page, "Resume")).to_be_hidden()
    photograph(page, "disconnected")


def test_a_slow_link_a_dead_camera_and_a_lost_press_are_each_told(start: Start, camera: Camera, page: Page) -> None:
    page.goto(link(start("--target dog --camera - --head none --view 0", stdin=camera.pipe)))
    expect(heading(page)).to_have_text("Tracking dog")
    expect(page.locator("#camera")).to_be_visible()
    link_speed = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": 200, "downloadThroughput": 3000, "uploadThroughput": 3000}
    link_speed.send("Network.enable")
    link_speed.send("Network.emulateNetworkConditions", slow)
    expect(page.get_by_text("Slow link")).to_be_visible()
    photograph(page, "slow-link")
    camera.is_on = False
    expect(heading(page)).to_have_text("No picture")
    expect(heading(page)).not_to_have_class("tracking")
    link_speed.send("Network.emulateNetworkConditions", {**slow, "latency": 0, "downloadThroughput": -1})

    page.route("**/order?*", lambda route: route.abort())
    button(page, "Stop").tap()
    lost, warning = page.get_by_text("Stop may not have arrived"), page.get_by_text("The camera gives no frames")
    expect(lost).to_be_visible()
    expect(warning).to_be_visible()
    photograph(page, "dead-camera")
    expect(lost).to_be_hidden()
    camera.is_on = True
    expect(heading(page)).to_have_text("Tracking dog")
    expect(warning).to_be_hidden()


def test_a_page_carries_nothing_into_the_next_run(start: Start, camera: Camera, page: Page) -> None:
    robot = start("--target dog --camera - --head none --view 0", stdin=camera.pipe)
    view = link(robot)
    port = view.strip("/").rsplit(":", 1)[1]
    page.goto(view)
    page.locator("#camera").tap(position={"x": 152, "y": 60})
    page.get_by_label("Name", exact=True).fill("rex")
    robot.kill()
    robot.wait()
    expect(heading(page)).to_have_text("Not connected")

    robot = start(f"--target cat --camera - --head none --view {port}", stdin=subprocess.PIPE)
    assert robot.stdin
    print("YUV4MPEG2 W320 H240 F10:1", file=robot.stdin, flush=True)
    expect(heading(page)).to_have_text("No picture")
    expect(page.locator("#camera")).to_be_hidden()
    expect(page.get_by_label("Name", exact=True)).to_be_hidden()
    robot.kill()
    robot.wait()

    start(f"--target cat --demo --view 0.0.0.0:{port}")
    expect(page.get_by_text("Each run has a new link")).to_be_visible()
    page.reload()
    expect(heading(page)).to_have_text("This link does not open the view")
    photograph(page, "bad-token")


def test_a_tap_teaches_and_can_be_undone(start: Start, page: Page) -> None:
    page.goto(link(start("--target dog --demo --duration 300 --view 0.0.0.0:0")))
    picture, ring, news = page.locator("#camera"), page.locator("#ring"), page.get_by_role("status")
    expect(heading(page)).to_have_text("Tracking dog")
    page.wait_for_timeout(2000)  # By then the dog is in the middle.
    picture.tap()
    expect(ring).not_to_have_css("width", "12px")
    expect(button(page, "Let go")).to_be_visible()
    photograph(page, "first-ring")
    page.get_by_role("slider").fill("0.06")
    page.get_by_label("Name", exact=True).fill("Dog")
    button(page, "Teach").tap()
    expect(page.get_by_text('"Dog" is a built-in target')).to_be_visible()
    photograph(page, "teaching")
    page.wait_for_timeout(5000)  # By then a frame that was only shown is forgotten.
    page.get_by_label("Name", exact=True).fill(MARKUP)
    button(page, "Teach").tap()
    expect(heading(page)).to_have_text(f"Tracking {MARKUP}")
    expect(news).to_have_text(f'"{MARKUP}" now has 1 example.')
    expect(button(page, "Let go")).to_be_hidden()
    photograph(page, "taught")

    def teach(name: str, role: str) -> None:
        picture.tap(position={"x": 60, "y": 220})
        expect(page.get_by_label("Name", exact=True)).to_have_value("")
        page.get_by_role("slider").fill("0.1")
        with page.expect_response(lambda it: "measure" in (it.request.post_data or "")):
            page.locator("#still").tap(position={"x": 70, "y": 200})
        expect(page.get_by_role("slider")).to_have_value("0.1")
        page.get_by_label("Name", exact=True).fill(name)
        button(page, role).tap()

    teach(MARKUP, "Not this")
    expect(news).to_contain_text("1 example and 1 counter-example")
    button(page, "Undo").tap()
    expect(news).to_have_text(f'"{MARKUP}" is back to 1 example.')
    teach("a mistake", "Teach")
    expect(heading(page)).to_contain_text("a mistake")
    button(page, "Undo").tap()
    expect(news).to_have_text('"a mistake" is no longer taught.')
    expect(heading(page)).to_contain_text(MARKUP)

    find(page, "bicycle")
    expect(heading(page)).to_have_text("Searching for bicycle")
    page.reload()
    expect(page.get_by_role("group").get_by_role("button")).to_have_text([MARKUP])
    button(page, MARKUP).tap()
    expect(heading(page)).to_contain_text(MARKUP)
    assert page.title() == "fovea-edge"


def test_with_no_target_a_tap_is_followed_until_it_is_let_go(start: Start, camera: Camera, page: Page) -> None:
    page.goto(link(start("--camera - --head none --view 0", stdin=camera.pipe)))
    expect(heading(page)).to_have_text("Tap what to follow")
    page.locator("#camera").tap(position={"x": 152, "y": 60})
    expect(heading(page)).to_have_text("Tracking your choice")
    button(page, "Close").tap()
    photograph(page, "following")
    button(page, "Let go").tap()
    expect(heading(page)).to_have_text("Tap what to follow")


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
    assert page.request.get(view + "state").json()["stop"] is None


def test_trials_are_judged_on_two_phones(start: Start, camera: Camera, page: Page, other: Page) -> None:
    flags = "trial --target dog --trials 4 --timeout 1 --camera - --head none --view 0 --log run.mcap"
    robot = start(flags, stdin=camera.pipe)
    view = link(robot)
    page.goto(view)
    other.goto(view)

    button(page, "Start, with a target").tap()
    expect(button(page, "Hit")).to_be_enabled()
    page.get_by_label("Note").fill(MARKUP)
    page.locator("#camera").tap(position={"x": 152, "y": 60})
    other.get_by_label("Note").fill("too late")
    with page.expect_response("**/order?*"):
        find(page, "cat")
    page.wait_for_timeout(500)
    expect(heading(page)).to_have_text("Judging: dog")
    button(page, "Hit").scroll_into_view_if_needed()
    photograph(page, "judging")
    hit = middle(button(page, "Hit"))
    page.touchscreen.tap(*hit)
    expect(other.get_by_text('Trial 1 was closed without your note "too late"')).to_be_visible()
    expect(page.get_by_text("Trial 2 of 4: ready")).to_be_visible()
    page.wait_for_timeout(700)
    page.touchscreen.tap(*hit)
    page.wait_for_timeout(500)
    assert page.request.get(view + "state").json()["series"]["phase"] == "ready"
    photograph(page, "ready")

    button(page, "Start, with a target").tap()
    expect(button(other, "Hit")).to_be_enabled()
    camera.is_on = False
    expect(heading(page)).to_have_text("No picture")
    stale = page.request.get(view + "state").json()
    other.route("**/state?*", lambda route: route.fulfill(json=stale))
    button(page, "Miss").tap()
    expect(page.get_by_text("No trial can run until the camera gives a picture")).to_be_visible()
    photograph(page, "trial-without-camera")
    button(other, "Hit").tap()
    expect(other.get_by_text('Your "Hit" was not taken: trial 2 was already closed as "miss"')).to_be_visible()
    other.close()
    camera.is_on = True

    button(page, "Start, with no target").tap()
    expect(button(page, "Keep")).to_be_enabled()
    photograph(page, "no-target")
    button(page, "Void").tap()
    button(page, "Start, with a target").tap()
    button(page, "Judge later").tap()
    assert robot.wait(60) == 0
    expect(heading(page)).to_have_text("Series ended")
    expect(page.locator("#tally")).to_have_text("Hits: 1 of 2. False alarms: 0 of 0. Unjudged: 1. Void: 1.")
    photograph(page, "series-ended")

    (run,) = json.loads(start("report run.mcap --json").communicate()[0])["runs"]
    told = [(it["target"], it["verdict"], it["note"]) for it in run["trials"]]
    assert told == [("dog", "hit", MARKUP), ("cat", "miss", ""), ("cat", "void", ""), ("cat", None, "")]
    assert run["trials"][0]["error"] is not None


def test_one_tap_ignores_a_thing_and_a_drag_a_zone_and_both_are_undone(
    start: Start, page: Page, camera: Camera
) -> None:
    robot = start("--target animal --camera - --view 0", stdin=camera.pipe)
    page.goto(link(robot))
    expect(heading(page)).to_have_text("Tracking animal")
    button(page, "Not this").tap()
    entries = page.get_by_role("listitem")
    expect(entries).to_have_text(['A thing that is not "animal".Remove'])

    button(page, "Ignore a zone").tap()
    box = page.locator("#camera").bounding_box()
    assert box
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + box["height"] + 20, steps=4)
    expect(page.locator("#outline")).to_be_visible()
    photograph(page, "zone-drawing")
    page.mouse.up()
    expect(entries).to_have_count(2)
    expect(heading(page)).to_have_text("Searching for animal")
    expect(page.locator("#teaching")).to_be_hidden()
    page.reload()
    expect(entries).to_have_count(2)
    expect(page.locator("#camera")).to_have_js_property("naturalWidth", 320)
    photograph(page, "ignoring")

    for left in 1, 0:
        page.wait_for_timeout(700)  # Any sooner it would be a double tap.
        button(page, "Remove").last.tap()
        expect(entries).to_have_count(left)
    expect(heading(page)).to_have_text("Tracking animal")
