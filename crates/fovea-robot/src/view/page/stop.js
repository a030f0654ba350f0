// Stop, Resume and End run. No repeated or late tap may undo a Stop.

// Resume and End run work only after so many ms with no new Stop, and no tap on them.
const QUIET = 1500;

// The Stop that they answer, and since when it has been quiet.
let answered = null, quietSince = 0;

function showStop() {
  const stop = isLive() ? state.stop : null;
  if (stop !== answered) {
    if (stop != null && answered != null) notify("Stop has been pressed again.");
    [answered, quietSince] = [stop, performance.now()];
  }
  $("stopped").hidden = stop == null;
  $("resume").disabled = $("quit").disabled = performance.now() - quietSince < QUIET;
  $("stop").disabled = isOver();
}

function waitAnew() {
  quietSince = performance.now();
  showStop();
}

$("stop").onclick = () => {
  waitAnew();
  press("Stop", "stop");
};
// A finger that came down before the latest Stop was shown does not answer it.
let underFinger = null;
$("stopped").onpointerdown = () => underFinger = $("resume").disabled ? null : answered;
$("stopped").onclick = ({ target, detail: isPointer }) => {
  if (target.matches("button") && (!isPointer || underFinger === answered)) press(target.textContent, { [target.id]: answered });
  waitAnew();
};
