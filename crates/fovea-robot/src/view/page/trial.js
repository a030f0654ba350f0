// A series of trials. Each button keeps its place in every phase.

const PHASES = { ready: "ready", homing: "going home", running: "running", judging: "judging" };
const VERDICTS = { hit: "hit", miss: "miss", void: "void", later: null };

// The trial that the tap and the note are about, and the last one for which this page sent a verdict.
let drafted = null, tap = null, judged = null;
let isSending = false;

const isJudging = () => state?.series?.phase === "judging";
const showsFinalFrame = () => isJudging() && shown?.name === `trial-${state.series.number}`;

function question({ phase, target, empty }) {
  if (!isLive()) return "Nothing can be started or judged now.";
  if (empty) return `Was there no ${target} throughout? Keep the trial if so, and void it if not.`;
  if (showsFinalFrame()) return `Is the cross on the ${target}? Tap its middle first to measure the error.`;
  if (phase === "judging") return "Waiting for the final picture.";
  if (state.stop != null) return "No trial can start while the head is stopped.";
  if (state.stalled) return "No trial can run until the camera gives a picture.";
  return phase === "ready" ? "Say whether a target is there." : "";
}

function clearDraft(number) {
  if ((tap || $("note").value) && judged !== drafted) {
    notify(`Trial ${drafted} was closed without your ${$("note").value ? `note "${$("note").value}"` : "tap"}.`);
  }
  [drafted, tap, $("note").value, $("tap").hidden] = [number, null, "", true];
}

function showSeries(series) {
  const { plan, number, phase, empty, last, tally: { success, false_alarms: alarms, unjudged, void: voided } } = series;
  if (number !== drafted) clearDraft(number);
  const isDone = state.run.state !== "running" || number > plan.trials;
  $("trial").hidden = false;
  write("phase", isDone ? `${number - 1} of ${plan.trials} trials were run` : `Trial ${number} of ${plan.trials}: ${outage ? "not known" : PHASES[phase]}`);
  write("question", question(series));
  write("tally", `${outage && !isDone ? "When last heard. " : ""}Hits: ${success.hits} of ${success.trials}. `
    + `False alarms: ${alarms.hits} of ${alarms.trials}. Unjudged: ${unjudged}. Void: ${voided}.`);
  say("last", last ? sentence(last) : "");
  write("later", empty ? "Keep" : "Judge later");

  const canAct = isLive() && !isSending;
  $("tester").hidden = isDone || !plan.is_attended;
  $("start").disabled = $("empty").disabled = !canAct || phase !== "ready" || state.stop != null || state.stalled;
  $("hit").disabled = $("miss").disabled = !canAct || !showsFinalFrame() || empty;
  $("later").disabled = $("void").disabled = !canAct || !isJudging();
  $("note").disabled = !isJudging();
}

function markTarget(at) {
  if (state.series.empty) return;
  put("tap", tap = at);
  $("tap").hidden = false;
}

async function act(what, action) {
  isSending = true;
  show();
  const isTaken = await press(what, { trial: action }, 6 * PATIENCE);
  isSending = false;
  return isTaken;
}

for (const id of ["start", "empty"]) {
  $(id).onclick = () => act("Start", { start: { trial: drafted, empty: id === "empty" } });
}
for (const [id, outcome] of Object.entries(VERDICTS)) {
  $(id).onclick = async () => {
    const judge = { trial: judged = drafted, outcome, target: tap, note: $("note").value };
    if (!await act(`Your "${$(id).textContent}"`, { judge })) judged = null;
  };
}
