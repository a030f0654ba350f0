//! Which track the head follows.

use anyhow::{Result, ensure};
use fovea_core::geometry::{Bounds, Pixel, Time};
use fovea_net::matcher::Crop;
use serde::{Deserialize, Serialize};

use super::observation::Observation;
use super::tracks::{Individual, Track, Tracks};
use crate::detector::MapDetector;
use crate::search::{extent, peaks};
use crate::teach::Subject;

/// Seconds for which a chosen track is awaited while it is lost, if there is a target to go back to.
const LOYALTY: f64 = 10.0;

/// Seconds for which a track is followed before it counts against it that it has not moved.
const PROBATION: f64 = 2.5;

/// The least width and height of a chosen box, in pixels.
const SMALLEST: f32 = 4.0;

/// The probability from which a tapped place is taken to be on a whole object.
const WHOLE: f32 = 0.4;

/// What the user wants followed. Places are in the next frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// Whatever is in this box.
    Box(Bounds),
    /// The track at this place, or else whatever is there.
    Place(Pixel),
    /// The track with this id, if it is still known.
    Track(u32),
    /// Nothing in particular: the tracker chooses again.
    Release,
}

/// The head stays on its track until that is lost. One that has never been seen to move yields to one that has, and
/// one that the user chose never yields.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Attention {
    /// It may be lost.
    pub id: Option<u32>,
    pub is_chosen: bool,
    /// When it was taken up.
    since: Time,
}

impl Attention {
    /// Fails for a box that has too little in the picture.
    pub fn choose(&mut self, choice: Choice, tracks: &mut Tracks, frame: &mut Observation) -> Result<()> {
        let size = frame.view.lens.size;
        let id = match choice {
            Choice::Release => None,
            Choice::Track(id) if tracks.get(id).is_none() => return Ok(()),
            Choice::Track(id) => Some(id),
            Choice::Box(given) => {
                let (bounds, Bounds { left, top, right, bottom }) = (given.within(size.bounds()), given);
                ensure!(
                    left < right && top < bottom && bounds.width().min(bounds.height()) >= SMALLEST,
                    "the box {left},{top},{right},{bottom} must be left, top, right and bottom, with at least \
                     {SMALLEST} pixels each way inside the picture, which is {size}"
                );
                Some(adopt(bounds, tracks, frame)?)
            }
            Choice::Place(at) => {
                let at = size.bounds().nearest(at);
                match Track::at(&tracks.report(frame), at) {
                    Some(track) => Some(track.id),
                    None => Some(adopt(thing_at(at, frame)?, tracks, frame)?),
                }
            }
        };
        // One that was a track only because it was chosen ends with that.
        tracks.known.retain(|known| known.checks.is_some() || Some(known.id) == id);
        *self = Self { id, is_chosen: id.is_some(), since: frame.sight.time };
        tracks.make_room(id, frame.sight.time);
        Ok(())
    }

    /// The track to follow in this frame.
    pub fn attend(&mut self, tracks: &mut Tracks, has_target: bool, frame: &Observation) -> Option<Track> {
        let (now, shown) = (frame.sight.time, tracks.report(frame));
        let own = self.id.and_then(|id| tracks.get(id));
        if self.is_chosen && own.is_none_or(|own| has_target && own.unseen(now) > LOYALTY) {
            tracks.known.retain(|known| known.checks.is_some());
            *self = Self::default();
        }
        let has_moved = |track: &Track| tracks.get(track.id).is_some_and(|known| known.has_moved);
        let others = shown.iter().filter(|track| !self.is_chosen && track.is_seen());
        let best =
            others.max_by(|a, b| has_moved(a).cmp(&has_moved(b)).then(a.bounds.area().total_cmp(&b.bounds.area())));
        let same = shown.iter().find(|track| Some(track.id) == self.id);
        let yields = |same: &Track| !has_moved(same) && now - self.since > PROBATION && best.is_some_and(has_moved);
        let track = same.filter(|same| !yields(same)).or(best).copied();
        if let Some(other) = track.filter(|track| Some(track.id) != self.id) {
            (self.id, self.since) = (Some(other.id), now);
        }
        track
    }
}

fn adopt(bounds: Bounds, tracks: &mut Tracks, frame: &mut Observation) -> Result<u32> {
    let same = tracks.report(frame).into_iter().find(|track| track.bounds.overlap(bounds) > 0.5);
    if let Some(known) = same.and_then(|same| tracks.get_mut(same.id)) {
        known.individual = Individual::chosen(bounds, frame)?;
        return Ok(known.id);
    }
    let (individual, is_person) = (Individual::chosen(bounds, frame)?, is_person(bounds, frame)?);
    let known = tracks.add(individual, frame);
    known.is_person = is_person;
    Ok(known.id)
}

/// The box of whatever is at a place.
fn thing_at(at: Pixel, frame: &mut Observation) -> Result<Bounds> {
    let (input, size) = (frame.eye.input, frame.view.lens.size);
    // A blank place has no outline.
    let subject = Subject::find(input.net, input.picture, Some(at), None);
    let radius = subject.map_or(0.05 * size.long_side(), |subject| subject.radius);
    let square = |radii: f32| Bounds::around(at, radii * radius, radii * radius);
    let features = frame.eye.encode(&[1.2, 2.2].map(|radii| Crop::around(square(radii), 96)))?;
    let objects =
        features.iter().flat_map(|it| it.objects()).filter(|it| it.probability > WHOLE && it.bounds.contains(at));
    let whole = peaks(objects.copied().collect(), |bounds| 0.3 + bounds.overlap(square(1.5))).into_iter().next();
    Ok(whole.map_or(square(1.5), |whole| whole.bounds).within(size.bounds()))
}

/// Whether a box is of a person, as far as the model can tell.
fn is_person(bounds: Bounds, frame: &Observation) -> Result<bool> {
    let person = MapDetector::person(frame.eye.input.net.metadata());
    person.map_or(Ok(false), |person| extent::is_filled(&mut frame.eye.for_kind(&person), bounds))
}
