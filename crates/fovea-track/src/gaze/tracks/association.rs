//! Looks for every individual in a frame, and gives each place to at most one of them.

use anyhow::Result;
use fovea_core::geometry::Bounds;
use fovea_net::matcher::{Crop, Features};

use super::Sighted;
use super::expected::{Expected, WIDE_SIDE};
use super::individual::Individual;
use super::looks::Claim;
use crate::gaze::observation::Observation;

/// The probabilities above which a thing is easy to find again, below which it may have turned, and below which it may
/// be beyond its crop.
const EASY: f32 = 0.75;
const TURNED: f32 = 0.45;
const WEAK: f32 = 0.3;

/// The least worth of a sighting.
const WORTH: f32 = 0.08;

/// Its least probability and likeness at first, and once the thing has been unseen for long; and the seconds between
/// which the one becomes the other. The longer it is gone, the more else may have come by.
const PROBABILITY: (f32, f32) = (0.25, 0.55);
const LIKENESS: (f32, f32) = (0.0, 0.68);
const GONE: (f64, f64) = (0.25, 1.25);

/// A sighting is of something else if its likeness is this far below the usual, and below a ceiling too. That is
/// higher among other tracks, where there is more to mistake it for.
const STRANGE: f32 = 0.2;
const STRANGE_CEILING: f32 = 0.5;
const STRANGE_CEILING_IN_COMPANY: f32 = 0.58;

/// Inside another individual's box, this far below is enough.
const STRANGE_BEHIND: f32 = 0.1;

/// Two boxes that overlap by this much cannot both be plainly seen; and a box with this share in another's is covered.
const CLASH: f32 = 0.45;
const COVERED: f32 = 0.3;

/// A second place, or a second individual at one place, leaves it unsure from this share of the first's worth.
const RIVAL_PLACE: f32 = 0.7;
const RIVAL_INDIVIDUAL: f32 = 0.6;

/// Two individuals are in doubt over one place if their likeness to it differs by less than this, for so many seconds.
const CONTEST: (f32, f64) = (0.04, 0.6);

/// A lookalike is noted from this probability, beside a sighting of the second.
const LOOKALIKE: (f32, f32) = (0.15, 0.4);

/// How an individual is looked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Look {
    /// In a crop of its own, and in a wider one too if that shows little.
    Followed,
    /// In a crop of its own.
    Near,
    /// Only in the crops that were taken for others.
    Beside,
    /// In a crop about this box, far from where it was last seen.
    Afar(Bounds),
}

/// One individual in one frame.
struct Entry<'a> {
    look: Look,
    /// Seconds.
    unseen: f64,
    usual_likeness: f32,
    has_company: bool,
    /// Best first.
    claims: &'a [Claim],
    taken: Option<&'a Claim>,
}

/// Returns what the followed individual could have been taken for, and is no one's.
pub(super) fn associate(all: &mut [(&mut Individual, Look)], frame: &mut Observation) -> Result<Option<Claim>> {
    let claims = claims(all, frame)?;
    let has_company = all.iter().filter(|(_, look)| *look != Look::Beside).count() > 1;
    let mut entries: Vec<_> = (all.iter().zip(&claims))
        .map(|((individual, look), claims)| {
            let (unseen, usual_likeness) = (individual.unseen(frame.sight.time), individual.looks.usual_likeness);
            Entry { look: *look, unseen, usual_likeness, has_company, claims, taken: None }
        })
        .collect();
    share_out(&mut entries);
    let mut lookalike = None;
    for (index, ((individual, _), entry)) in all.iter_mut().zip(&entries).enumerate() {
        let Some(claim) = entry.taken else {
            (individual.sighted, individual.probability) = (Sighted::Predicted, 0.0);
            continue;
        };
        let mut spare = entry.claims.iter().filter(|other| is_free(&entries, other));
        let has_rival = spare.clone().any(|other| other.worth > RIVAL_PLACE * claim.worth);
        if has_rival || entries.iter().any(|other| other.contests(claim)) {
            (individual.sighted, individual.probability) = (Sighted::Unsure, claim.found.probability / 2.0);
            continue;
        }
        let bounds = claim.found.bounds;
        if entry.look == Look::Followed && claim.found.probability > LOOKALIKE.1 {
            lookalike = spare.find(|it| it.found.probability > LOOKALIKE.0 && it.found.bounds.overlap(bounds) < 0.1);
        }
        let mut others = others(&entries, index).filter_map(|other| other.taken);
        individual.see(claim, others.all(|other| bounds.share_within(other.found.bounds) <= COVERED), frame);
    }
    Ok(lookalike.cloned())
}

/// The best claims go first. One that has been hidden must do better than one that was there a moment ago.
fn share_out(entries: &mut [Entry]) {
    let mut order = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let claims = entry.claims.iter().filter(|claim| entry.accepts(claim) && !is_masked(entries, index, claim));
        order.extend(claims.map(|claim| (claim.worth / (1.0 + entry.unseen.min(1.0) as f32), index, claim)));
    }
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, index, claim) in order {
        if entries[index].taken.is_none() && is_free(entries, claim) {
            entries[index].taken = Some(claim);
        }
    }
}

fn others<'a, 'b>(entries: &'a [Entry<'b>], index: usize) -> impl Iterator<Item = &'a Entry<'b>> {
    entries[..index].iter().chain(&entries[index + 1..])
}

fn clash(a: &Claim, b: &Claim) -> bool {
    a.found.bounds.overlap(b.found.bounds) > CLASH
}

fn is_free(entries: &[Entry], claim: &Claim) -> bool {
    entries.iter().filter_map(|entry| entry.taken).all(|taken| !clash(taken, claim))
}

/// Whether a claim is on a part of another individual, who stands in front.
fn is_masked(entries: &[Entry], index: usize, claim: &Claim) -> bool {
    let is_in_front = |other: &Claim| {
        let is_plain = other.likeness > claim.likeness && other.found.probability > 0.5;
        is_plain && claim.found.bounds.share_within(other.found.bounds) > 0.5
    };
    claim.likeness < entries[index].usual_likeness - STRANGE_BEHIND
        && others(entries, index).filter_map(|other| other.claims.first()).any(is_in_front)
}

impl Entry<'_> {
    fn accepts(&self, claim: &Claim) -> bool {
        let share = ((self.unseen - GONE.0) / (GONE.1 - GONE.0)).clamp(0.0, 1.0) as f32;
        let least = |(first, last): (f32, f32)| first + share * (last - first);
        let ceiling = if self.has_company { STRANGE_CEILING_IN_COMPANY } else { STRANGE_CEILING };
        let is_strange = claim.turn.is_none() && claim.likeness <= (self.usual_likeness - STRANGE).min(ceiling);
        let is_enough = claim.found.probability > least(PROBABILITY) && claim.likeness > least(LIKENESS);
        claim.worth > WORTH && is_enough && !is_strange
    }

    /// Whether it went without a place that is as much like it as like the one who took it.
    fn contests(&self, taken: &Claim) -> bool {
        let is_as_good =
            |own: &Claim| own.likeness > taken.likeness - CONTEST.0 && own.worth > RIVAL_INDIVIDUAL * taken.worth;
        let is_waiting = self.taken.is_none() && self.look != Look::Beside && self.unseen < CONTEST.1;
        is_waiting && self.claims.first().is_some_and(|own| clash(own, taken) && is_as_good(own))
    }
}

/// For each individual, the places where it may be.
fn claims(all: &[(&mut Individual, Look)], frame: &mut Observation) -> Result<Vec<Vec<Claim>>> {
    let (matcher, anywhere) = (frame.eye.matcher()?, frame.view.lens.size.long_side());
    let expect = |(individual, look): &(&mut Individual, Look)| {
        let expected = match *look {
            Look::Afar(bounds) => Expected { bounds, last: bounds.centre(), doubt: anywhere },
            _ => individual.expected(frame)?,
        };
        let is_easy = all.len() == 1 && individual.probability > EASY;
        Some((expected, (*look != Look::Beside).then(|| expected.crop(is_easy))))
    };
    let expected: Vec<_> = all.iter().map(expect).collect();
    let crops: Vec<_> = expected.iter().flatten().filter_map(|&(_, crop)| crop).collect();
    let (mut encoded, mut features) = (frame.eye.encode(&crops)?.into_iter(), Vec::<Features>::new());
    let mut each = Vec::new();
    // Those who have no crop of their own must come last in `all`.
    for ((individual, look), expected) in all.iter().zip(expected) {
        let (looks, mut claims) = (&individual.looks, Vec::new());
        let is_below = |claims: &[Claim], least: f32| claims.first().is_none_or(|best| best.found.probability < least);
        match expected.map(|(expected, crop)| (expected, crop.and_then(|_| encoded.next()))) {
            Some((expected, Some(mut own))) => {
                claims = looks.claims(matcher, &own, expected)?;
                if *look == Look::Followed && is_below(&claims, WEAK) && own.crop().side < WIDE_SIDE {
                    own = frame.eye.encode(&[Crop { side: WIDE_SIDE, ..own.crop() }])?.remove(0);
                    claims = looks.claims(matcher, &own, expected)?;
                }
                if *look == Look::Followed && is_below(&claims, TURNED) {
                    claims.extend(looks.turned_claim(matcher, &own, expected)?);
                    claims.sort_by(|a, b| b.worth.total_cmp(&a.worth));
                }
                features.push(own);
            }
            Some((expected, None)) => {
                let shared = features.iter().find(|features| expected.is_within(features.crop()));
                claims = shared.map(|shared| looks.claims(matcher, shared, expected)).transpose()?.unwrap_or_default();
            }
            None => {}
        }
        each.push(claims);
    }
    Ok(each)
}
