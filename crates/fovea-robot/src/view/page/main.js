// Fetches the state and the pictures, each at its own pace, and shows them.

// In ms. A picture is marked as old, and a state is no longer believed, after so long.
const STATE_PERIOD = 200, RETRY_PERIOD = 1000, OLD = 3000;

const viewer = crypto.getRandomValues(new Uint32Array(1))[0];
// When the latest state came, and the picture that a finger came down on.
let heardAt = 0, touched = null;

// The heading, and whether it tells of a lock.
function heading() {
  if (isOver()) return [state.headline];
  if (outage) return ["Not connected"];
  const { stop, headline, series, frame } = state;
  if (stop != null && isLive()) return ["Stopped"];
  if (headline) return [headline];
  // The model's confidence must not sway the judge.
  if (isJudging()) return [`Judging: ${series.target}`];
  if (!frame) return [series?.phase === "ready" ? "Ready" : "Waiting for the camera"];
  if (series && series.phase !== "running") return [`Next: ${frame.target}`];
  const { subject, chosen, following: { seen, unsure } } = frame;
  if (frame.state !== "tracking") return [frame.target || chosen ? `Searching for ${subject}` : "Tap what to follow"];
  return seen ? [`Tracking ${subject}`, true] : [`${unsure ? "Unsure which is" : "Cannot see"} ${subject}`];
}

function subtitle() {
  if (isLive()) return state.stop == null ? state.name : "The head holds still";
  return outage && !isOver() ? "The head may be moving" : state.name;
}

function showWarnings() {
  const own = outage && !isOver() ? [] : state.warnings;
  const texts = [outage, ...own].filter(Boolean).map(sentence);
  if (texts.join("") !== $("warnings").textContent) {
    $("warnings").replaceChildren(...texts.map(textContent => Object.assign(document.createElement("p"), { textContent })));
  }
  $("warnings").hidden = !texts.length;
}

function showFigures() {
  const { frame, fps } = isLive() && !state.stalled ? state : {};
  const figure = (id, value, digits, unit = "") => write(id, value == null ? "–" : (value.toFixed(digits) - 0 || 0).toFixed(digits) + unit);
  figure("pan", frame?.pose.pan, 1, "°");
  figure("tilt", frame?.pose.tilt, 1, "°");
  figure("probability", frame?.probability, 2);
  figure("fps", fps, 1, " /s");
  figure("delay", frame && 1000 * (frame.delay ?? frame.deciding), 0, " ms");
  figure("tracks", frame?.tracks, 0);
  $("choice").hidden = !frame?.chosen;
  $("not-this").disabled = !(frame?.target && frame.following.seen && shown?.frame != null);
  $("ignoring").hidden = Boolean(state?.series || held) || !shown;
}

function showPictureAge() {
  if (shown && isLive() && shown.name === state.picture) shown.time = heardAt;
  const age = shown ? performance.now() - shown.time : 0, isOld = !isLive() || age > OLD;
  document.body.classList.toggle("old", isOld);
  say("age", !isOld ? "" : isLive() ? `Slow link: this picture is ${Math.round(age / 1000)} s old` : "This picture is not live");
}

function show() {
  if (heardAt && !outage && !isOver() && performance.now() - heardAt > OLD) outage = "waiting for the robot";
  if (!state && !outage) return;
  const [title, isTracking = false] = heading();
  write("state", title);
  $("state").classList.toggle("tracking", isTracking);
  write("name", subtitle());
  document.body.classList.toggle("judging", isJudging());
  document.body.classList.toggle("over", isOver());
  document.body.classList.toggle("no-frames", Boolean(state?.stalled));
  if (isOver()) letGo();
  if (isDrawing && !isLive()) setDrawing(false);
  if (state?.series) showSeries(state.series);
  showWarnings();
  showStop();
  showFigures();
  showPictureAge();
}

// Nothing of one run is carried into the next, whose page may even be of another release.
async function enterRun(id) {
  if (!state || id === state.id) return;
  outage = "a new run has begun";
  show();
  location.reload();
  await sleep(LONG_PATIENCE);
}

async function pollState() {
  for (;;) {
    try {
      const wasOver = isOver(), wasJudging = isJudging(), hadFrame = Boolean(state?.frame);
      // The robot stays until each page has said that it knows of the end.
      const news = await ask("state", { viewer, ended: wasOver ? state.id : "" });
      await enterRun(news.id);
      [state, outage, heardAt] = [news, "", performance.now()];
      if (isJudging() && !wasJudging) letGo();
      if (state.frame && !hadFrame) listIgnored();
      show();
      if (isOver() === wasOver) await sleep(isOver() || document.hidden ? RETRY_PERIOD : STATE_PERIOD);
    } catch (error) {
      outage = error instanceof Refusal ? error.message : isOver() ? "" : "the robot does not answer: it is out of reach, or its run is over";
      show();
      await sleep(RETRY_PERIOD);
    }
  }
}

async function showPictures({ name, frame, camera, retina }, time) {
  $("camera").src = camera;
  if (retina) $("retina").src = retina;
  await Promise.all([$("camera").decode(), retina && $("retina").decode()]);
  const isCrop = $("retina").naturalWidth === $("retina").naturalHeight;
  write("sampled", isCrop ? "The crop in which the matcher looks" : "The retina's picture: rim at the top, fovea at the bottom");
  shown = { name, frame, camera, time };
  document.body.style.setProperty("--shape", $("camera").naturalWidth / $("camera").naturalHeight);
  $("frame").hidden = false;
  show();
}

async function pollPictures() {
  for (;;) {
    let wait = STATE_PERIOD;
    if (isLive() && !document.hidden && state.picture && !(state.picture === shown?.name && (state.stalled || isJudging()))) {
      const began = performance.now();
      try {
        const answer = await ask("pictures", { have: shown?.name ?? "" }, LONG_PATIENCE / 4);
        if (answer.id === state.id && answer.pictures?.camera && !drag) await showPictures(answer.pictures, began);
        // Resting for half as long as it took leaves room on a slow link for the state, and for Stop.
        wait = Math.min(Math.max(answer.wait, 100, (performance.now() - began) / 2), RETRY_PERIOD);
      } catch {
        wait = RETRY_PERIOD;
      }
    }
    await sleep(wait);
  }
}

$("camera").onpointerdown = () => touched = shown;
$("camera").onclick = event => {
  if (showsFinalFrame()) markTarget(place(event));
  else if (isLive() && !isJudging() && touched?.frame != null) {
    if (!state.series) press("The tap", { follow: { frame: touched.frame, at: place(event) } });
    hold(touched, place(event));
  }
};
$("release").onclick = () => press("Letting go", "release");
setInterval(show, STATE_PERIOD);
document.onvisibilitychange = show;
listTaught();
pollState();
pollPictures();
