//! Runs a log's frames through the tracker again, and compares the decisions.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fovea_net::Net;
use fovea_track::ignore::IgnoreList;
use fovea_track::search::Policy;
use fovea_track::target::Target;
use fovea_track::teach::Lesson;
use serde::Serialize;

use crate::logbook::messages::{Decision, Step};
use crate::logbook::{self, Entry, Frame, Log};
use crate::robot::{Perception, Response, Verdicts};

/// Two locks this many degrees apart are on different things.
pub const APART: f64 = 3.0;

/// How a replayed decision departs from the logged one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Departure {
    OnlyLogTracks,
    OnlyReplayTracks,
    /// Both track, more than [`APART`] from each other.
    Apart,
}

/// A stretch of replayed frames that all depart in one way.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stretch {
    pub departure: Departure,
    /// The first and the last.
    pub frames: [u64; 2],
    pub seconds: [f64; 2],
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    /// The frames that the tracker saw in the run, and those of them that were replayed.
    pub frames: u64,
    pub replayed: u64,
    /// Those replayed from a JPEG preview.
    pub lossy: u64,
    /// Those whose decisions agree to the last bit.
    pub identical: u64,
    /// Those in `stretches`.
    pub different: u64,
    pub first_change: Option<u64>,
    pub stretches: Vec<Stretch>,
    /// Each reason why the decisions need not be the same.
    pub caveats: Vec<String>,
    #[serde(skip)]
    last: Option<Departure>,
}

/// The head does not move: each frame comes with the pose that was logged. A taught target is learnt from the
/// log's own examples. The verifier judges afresh, and each verdict comes with the frame that it came with then.
pub fn replay(log: &Log, net: &Arc<Net>) -> Result<Comparison> {
    let policy = Policy {
        retina: Some(log.header.search_retina).filter(|it| net.metadata().retinas.contains(it)),
        threshold: log.header.threshold,
        patrol: log.header.patrol,
        ..Policy::default()
    };
    let (mut comparison, mut running, mut taught, mut choice) = (Comparison::default(), None, None, None);
    let (mut ignored, mut is_newly_ignored) = (IgnoreList::default(), false);
    let faults = log.read(&mut |entry| {
        if let Entry::Ignored(list) = &entry {
            (ignored, is_newly_ignored) =
                (IgnoreList::from_json(&list.json).context("cannot use its ignore list")?, true);
        }
        if let Entry::Lesson(lesson) = &entry {
            taught = Some(Lesson::from_json(&lesson.json).context("cannot use its taught target")?.learn(net)?);
        }
        let Entry::Step(step, frame) = entry else { return Ok(()) };
        comparison.frames = step.index.saturating_add(1);
        running.take_if(|_| step.first);
        // A choice whose frame was not kept waits for the next that was.
        choice =
            step.choice.as_deref().map(serde_json::from_str).transpose().context("a choice is damaged")?.or(choice);
        let Some(frame) = frame else { return Ok(()) };
        let perception = match &mut running {
            Some(perception) => perception,
            None => {
                let target = if step.taught {
                    taught.clone().with_context(|| format!("it lacks the examples of {:?}", step.target))?
                } else if step.target.is_empty() {
                    Target::none()
                } else {
                    Target::resolve(&step.target, net.metadata())?
                };
                running.insert(
                    Perception::new(Arc::clone(net), target.ignoring(&ignored), log.header.rig, policy)?
                        .with_framing(log.header.framing)?,
                )
            }
        };
        if std::mem::take(&mut is_newly_ignored) {
            perception.ignore(&ignored);
        }
        perception.verdicts = if step.decision.awaits_verdict { Verdicts::Withheld } else { Verdicts::Awaited };
        choice.take().into_iter().for_each(|choice| perception.choose(choice));
        let sight = step.sight(frame.decode().with_context(|| format!("frame {} is damaged", step.frame))?);
        let moment = perception.step(step.frame, sight, |_, _| Response::default())?;
        comparison.lossy += u64::from(matches!(frame, Frame::Preview(_)));
        comparison.add(&step, &(&moment.decision).into());
        Ok(())
    })?;
    ensure!(comparison.replayed > 0, "it holds no frame; record with `--log-frames all` to replay a run");
    comparison.caveats = [faults, comparison.lost_frames(), other_conditions(log, net)?].concat();
    Ok(comparison)
}

fn other_conditions(log: &Log, net: &Net) -> Result<Vec<String>> {
    let conditions = [
        ("model", &log.header.model_sha256, logbook::sha256(net.model().bytes())),
        ("matcher", &log.header.matcher_sha256, logbook::sha256(net.matcher()?.model().bytes())),
        ("verifier", &log.header.verifier_sha256, logbook::sha256(net.verifier()?.model().bytes())),
        ("device", &log.header.device, net.describe()),
        ("release", &log.header.version, env!("CARGO_PKG_VERSION").to_owned()),
    ];
    let other = conditions.into_iter().filter(|(_, then, now)| *then != now);
    let caveat = |(what, then, now): (&str, &String, String)| {
        format!("this is another {what}: {now:.24} now, {:.24} in the log", if then.is_empty() { "none" } else { then })
    };
    Ok(other.map(caveat).collect())
}

impl Comparison {
    fn add(&mut self, step: &Step, again: &Decision) {
        self.replayed += 1;
        if step.decision == *again {
            self.identical += 1;
        } else {
            self.first_change.get_or_insert(step.frame);
        }
        let departure = match (step.decision.tracking, again.tracking) {
            (true, false) => Some(Departure::OnlyLogTracks),
            (false, true) => Some(Departure::OnlyReplayTracks),
            (true, true) if step.decision.bearing.degrees_to(again.bearing) > APART => Some(Departure::Apart),
            _ => None,
        };
        let goes_on = std::mem::replace(&mut self.last, departure) == departure;
        let Some(departure) = departure else { return };
        self.different += 1;
        match self.stretches.last_mut().filter(|_| goes_on) {
            Some(stretch) => (stretch.frames[1], stretch.seconds[1]) = (step.frame, step.time),
            None => self.stretches.push(Stretch { departure, frames: [step.frame; 2], seconds: [step.time; 2] }),
        }
    }

    fn lost_frames(&self) -> Vec<String> {
        let Self { frames, replayed, lossy, .. } = self;
        let sparse = (replayed < frames).then(|| format!("the log is sparse: it kept {replayed} of {frames} frames"));
        let lossy = (*lossy > 0).then(|| {
            format!("the log is lossy: {lossy} frames are JPEG previews; `--log-frames all` keeps them all exactly")
        });
        sparse.into_iter().chain(lossy).collect()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Stretch { departure, frames: [first, last], seconds: [from, to] } in &self.stretches {
            write!(f, "frames {first} to {last}, {from:.2} s to {to:.2} s: ")?;
            match departure {
                Departure::OnlyLogTracks => writeln!(f, "only the log tracks")?,
                Departure::OnlyReplayTracks => writeln!(f, "only the replay tracks")?,
                Departure::Apart => writeln!(f, "both track, more than {APART}° apart")?,
            }
        }
        let Self { replayed, identical, different, .. } = self;
        match self.first_change {
            None => write!(f, "all {replayed} decisions are identical")?,
            Some(frame) => write!(
                f,
                "of {replayed} decisions, {identical} are identical, {} are close and {different} differ; \
                 the first change is in frame {frame}",
                replayed - identical - different
            )?,
        }
        self.caveats.iter().try_for_each(|caveat| write!(f, "\nnote: {caveat}"))
    }
}

#[cfg(test)]
mod tests {
    use fovea_track::gaze::State;

    use super::*;
    use crate::fixtures::moment;

    #[test]
    fn neighbouring_frames_that_depart_alike_are_one_stretch() {
        let mut comparison = Comparison::default();
        let replayed = [(true, 0.0), (true, 1.0), (false, 0.0), (false, 0.0), (true, 5.0), (true, 0.0), (true, 5.0)];
        for (frame, (tracking, turn)) in (0..).zip(replayed) {
            let step = Step::new(frame, &moment(frame, State::Tracking));
            let mut again = Decision { tracking, ..step.decision.clone() };
            again.bearing.pan += turn;
            comparison.add(&step, &again);
        }
        let stretches: Vec<_> = comparison.stretches.iter().map(|it| (it.departure, it.frames)).collect();
        assert_eq!(
            stretches,
            [(Departure::OnlyLogTracks, [2, 3]), (Departure::Apart, [4, 4]), (Departure::Apart, [6, 6])]
        );
        assert!(
            comparison
                .to_string()
                .ends_with("2 are identical, 1 are close and 4 differ; the first change is in frame 1")
        );
    }
}
