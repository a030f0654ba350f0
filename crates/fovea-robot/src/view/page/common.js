// What the page knows, and how it talks to the robot. The page's scripts are joined into one module.

const $ = id => document.getElementById(id);
const token = new URLSearchParams(location.search).get("token") ?? "";

// In ms. A slow link takes a while over a picture, and a small board over a target of many examples.
const PATIENCE = 5000, LONG_PATIENCE = 120000, NOTICE_TIME = 8000;

// The robot's latest state, and why there is no newer one.
let state = null, outage = "";
// The picture on the screen: its name, its frame's number, its address, and when it was last known to be the latest.
let shown = null;

const isOver = () => ["ended", "failed"].includes(state?.run.state);
const isLive = () => state?.run.state === "running" && !outage;

class Refusal extends Error {}

async function ask(path, query, patience = PATIENCE, options = {}) {
  const abort = new AbortController(), timer = setTimeout(() => abort.abort(), patience);
  try {
    const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`, { ...options, signal: abort.signal });
    if (!response.ok) throw new Refusal(await response.text());
    return await response.json();
  } finally {
    clearTimeout(timer);
  }
}

function send(command, patience = LONG_PATIENCE) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(command) };
  return ask("order", { run: state?.id }, patience, options);
}

const reason = error => error instanceof Refusal ? error.message : "the robot does not answer";
const sentence = text => text.replace(/^[a-z]/, letter => letter.toUpperCase()).replace(/[^.?]$/, "$&.");
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// An element with nothing to say is hidden.
function say(id, text) {
  write(id, text);
  $(id).hidden = !text;
}

// For what has happened once. What lasts is a warning, which a notice never covers.
let noticeTimer;
function notify(text) {
  say("notice", text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => say("notice", ""), NOTICE_TIME);
}

// Returns whether the robot confirmed it.
async function press(what, command, patience = PATIENCE) {
  try {
    await send(command, patience);
    notify("");
    return true;
  } catch (error) {
    notify(sentence(`${what} ${error instanceof Refusal ? "was not taken" : "may not have arrived"}: ${reason(error)}`));
    return false;
  }
}

const place = ({ offsetX, offsetY, target }) => [offsetX / target.clientWidth, offsetY / target.clientHeight];
const put = (id, [x, y]) => Object.assign($(id).style, { left: `${100 * x}%`, top: `${100 * y}%` });

// The second half of a double tap must not press a button that the first half brought under the finger.
const DOUBLE_TAP = { ms: 600, pixels: 24 };
let lastTap = null;
addEventListener("click", event => {
  const { target, clientX: x, clientY: y, timeStamp: time, detail: isPointer } = event;
  const isSecond = lastTap && time - lastTap.time < DOUBLE_TAP.ms && Math.hypot(x - lastTap.x, y - lastTap.y) < DOUBLE_TAP.pixels;
  if (isPointer && isSecond && target !== lastTap.target && target.matches("button:not(#stop)")) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastTap = { target, x, y, time };
  }
}, { capture: true });
