// "Not this" on the followed track, drawing a zone, and the list of both.

// While a zone is being dragged out: the picture that the drag began on, which stays, and its first corner.
let isDrawing = false, drag = null;

async function listIgnored() {
  let entries;
  try {
    entries = await ask("ignored", {}, LONG_PATIENCE / 4);
  } catch (error) {
    return error instanceof Refusal && notify(sentence(reason(error)));
  }
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  $("ignored").replaceChildren(...entries.map(({ number, what, picture }) => {
    const row = make("li", { className: "row" }), button = make("button", { textContent: "Remove" });
    button.onclick = () => changeLesson([button], { heed: number }, notify);
    row.append(picture ? make("img", { src: picture, alt: "" }) : make("i"), make("p", { textContent: sentence(what) }), button);
    return row;
  }));
  $("ignored").hidden = !entries.length;
}

function setDrawing(isOn) {
  [isDrawing, drag] = [isOn, null];
  document.body.classList.toggle("drawing", isOn);
  write("zone", isOn ? "Cancel" : "Ignore a zone");
  $("drawing").hidden = !isOn;
  $("outline").hidden = true;
}

const corner = event => place(event).map(share => Math.min(Math.max(share, 0), 1));

$("not-this").onclick = () => changeLesson([$("not-this")], { ignore: shown.frame }, notify);
$("zone").onclick = () => setDrawing(!isDrawing);
$("camera").addEventListener("pointerdown", event => {
  if (!isDrawing || shown?.frame == null) return;
  drag = { frame: shown.frame, at: corner(event) };
  $("camera").setPointerCapture(event.pointerId);
  // The robot keeps that frame for as long as the drag takes. If this fails, so does the zone, which says why.
  send({ hold: drag }).catch(() => {});
});
$("camera").onpointermove = event => {
  if (!drag) return;
  const to = corner(event), [width, height] = to.map((share, axis) => `${100 * Math.abs(share - drag.at[axis])}%`);
  put("outline", to.map((share, axis) => Math.min(share, drag.at[axis])));
  Object.assign($("outline").style, { width, height });
  $("outline").hidden = false;
};
$("camera").onpointercancel = () => setDrawing(isDrawing);
$("camera").onpointerup = event => {
  if (!drag) return;
  const zone = [drag, { ...drag, at: corner(event) }];
  // The click that follows is no tap.
  touched = null;
  setDrawing(false);
  changeLesson([$("zone")], { zone }, notify);
};
