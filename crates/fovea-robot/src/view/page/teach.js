// Choosing a target, and teaching a new one by a tap.

// The tap that waits for its name, and the command that undoes the last change.
let held = null, undo = null;

function tell({ news = "", undo: example = null, ignored = null }) {
  write("news", news && sentence(news));
  $("learnt").hidden = !news;
  undo = ignored != null ? { heed: ignored } : example != null ? { undo: example } : null;
  $("undo").hidden = !undo;
}

function refuse(error) {
  say("refusal", sentence(reason(error)));
  $("finding").scrollIntoView({ block: "nearest" });
}

async function find(name) {
  try {
    await send({ target: name });
    say("refusal", $("target").value = "");
    tell({});
  } catch (error) {
    refuse(error);
  }
}

async function listTaught() {
  let names;
  try {
    names = (await ask("taught", {})).map(({ name }) => name);
  } catch (error) {
    return error instanceof Refusal && refuse(error);
  }
  const button = name => Object.assign(document.createElement("button"), { textContent: name, onclick: () => find(name) });
  $("taught").replaceChildren(...names.map(button));
  $("taught").hidden = !names.length;
  $("names").replaceChildren(...names.map(name => new Option(name, name)));
}

// Shows the tapped picture beside the live one, and has the robot keep that very frame.
async function hold({ frame, camera }, at) {
  $("still").src = camera;
  $("new-name").value = "";
  $("held").hidden = $("teaching").hidden = false;
  $("invitation").hidden = true;
  mark({ frame, at, radius: null });
  // If this fails, so does the marking, which says why.
  const clean = await send({ hold: held }).catch(() => camera);
  if (held?.frame === frame) $("still").src = clean;
}

// The robot estimates a radius if there is none yet, and objects to a blank patch.
async function mark(marked) {
  held = marked;
  put("ring", marked.at);
  fitRing(marked.radius ?? 0);
  say("objection", "");
  try {
    const radius = await send({ measure: marked });
    if (held === marked) fitRing(marked.radius ??= radius);
  } catch (error) {
    if (held === marked) say("objection", sentence(reason(error)));
  }
}

function fitRing(radius) {
  $("ring").style.width = `${200 * radius}%`;
  $("size").value = radius;
}

function letGo() {
  held = null;
  $("held").hidden = $("teaching").hidden = true;
  $("invitation").hidden = false;
}

async function changeLesson(buttons, command, fail) {
  buttons.forEach(button => button.disabled = true);
  try {
    tell(await send(command));
    letGo();
  } catch (error) {
    fail(sentence(reason(error)));
  }
  buttons.forEach(button => button.disabled = false);
  listTaught();
  listIgnored();
}

$("still").onclick = event => mark({ ...held, at: place(event) });
$("size").oninput = () => fitRing(held.radius = $("size").valueAsNumber);
$("cancel").onclick = letGo;
$("undo").onclick = () => changeLesson([$("undo")], undo, notify);
$("lesson").onsubmit = event => {
  event.preventDefault();
  // "Not this" needs no name: it then speaks of the present target.
  const teach = { tap: held, name: $("new-name").value || state.frame.target, role: event.submitter?.value ?? "target" };
  changeLesson($("lesson").querySelectorAll("button"), { teach }, text => say("objection", text));
};
$("change").onsubmit = event => {
  event.preventDefault();
  find($("target").value);
};
$("target").onfocus = listTaught;
