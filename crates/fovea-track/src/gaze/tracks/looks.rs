//! What one individual looks like, and which places in a crop look like it.

use std::f32::consts::FRAC_PI_4;

use anyhow::Result;
use fovea_core::geometry::Bounds;
use fovea_net::matcher::{Crop, Features, Match, Matcher, Template};

use super::expected::{Expected, USUAL_SIDE};
use super::share_of;
use crate::search::{Eye, peaks};

/// The share of its recent looks in the template that finds it, and the share of each frame in those.
const RECENT: f32 = 0.55;
const ADAPTATION: f32 = 0.06;

/// A sighting is learnt from if it is this probable, and has this share of its usual objectness.
const LEARNT: (f32, f32) = (0.4, 0.7);

/// The share of each frame in its usual likeness, and in its usual objectness.
const HABIT: (f32, f32) = (0.03, 0.02);

/// A claim's worth grows by e for each 1/`LIKENESS` of likeness, and is unchanged at [`PLAIN_LIKENESS`].
const LIKENESS: f32 = 3.0;
const PLAIN_LIKENESS: f32 = 0.8;

/// A whole object's box moves up to this share of the way to the nearest of the matcher's objects: not at all while it
/// has its first looks, and fully once its likeness to them is down to the second figure.
const SNAP: f32 = 0.3;
const SNAP_LIKENESS: (f32, f32) = (0.88, 0.73);

/// A thing is taken to have turned only at this probability and likeness, and such a claim has this share of its worth.
const TURNED: (f32, f32) = (0.55, 0.65);
const TURNED_WORTH: f32 = 0.6;

#[derive(Clone, Debug)]
pub(super) struct Looks {
    /// As it was first seen, which cannot drift; and as it has looked of late.
    first: Template,
    recent: Template,
    /// Its first width over its height.
    pub aspect: f32,
    /// How far the matcher put each side from the box that it was first given, as shares of its own box. Left in, that
    /// would be learnt again with each frame, and the box would swell.
    bias: [f32; 4],
    /// Those of its sightings.
    pub usual_likeness: f32,
    usual_objectness: f32,
    /// That of its last sighting to its first looks.
    pub constancy: f32,
    /// Whether it is known to be a whole object, and not a part that the user chose.
    pub is_whole: bool,
    /// Its first looks at each eighth of a turn, with the shape of its box; and the one that it has now.
    turns: Vec<(Template, Bounds)>,
    turn: usize,
}

/// A place where an individual may be.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub found: Match,
    /// Of what is there.
    template: Template,
    pub likeness: f32,
    /// How much the box is that of a whole object, and not of a piece of the background.
    objectness: f32,
    /// Another turn than its present one.
    pub turn: Option<usize>,
    /// The match's probability, less for a place, a size or looks that were not expected.
    pub worth: f32,
}

impl Looks {
    pub fn learn(bounds: Bounds, eye: &mut Eye) -> Result<Self> {
        let features = eye.encode(&[Crop::around(bounds, USUAL_SIDE)])?.remove(0);
        let looks = Self::new(features.template(bounds), bounds, objectness(&features, bounds));
        let matches = eye.matcher()?.find(&features, &looks.first, looks.aspect)?;
        let own = peaks(matches, |found| found.overlap(bounds)).first().map_or(bounds, |own| own.bounds);
        let (lengths, own, given) = ([own.width(), own.height()], <[f32; 4]>::from(own), <[f32; 4]>::from(bounds));
        let bias = [0, 1, 2, 3].map(|side| ((own[side] - given[side]) / lengths[side % 2]).clamp(-0.25, 0.25));
        Ok(Self { bias, ..looks })
    }

    /// Of whatever another's claim was on.
    pub fn of(claim: Claim) -> Self {
        Self::new(claim.template, claim.found.bounds, 0.3)
    }

    fn new(template: Template, bounds: Bounds, usual_objectness: f32) -> Self {
        Self {
            first: template.clone(),
            recent: template,
            aspect: bounds.width() / bounds.height(),
            bias: [0.0; 4],
            usual_likeness: 0.9,
            usual_objectness,
            constancy: 1.0,
            is_whole: false,
            turns: Vec::new(),
            turn: 0,
        }
    }

    /// For a thing that no search will find again once it has turned, as a fish does from above.
    pub fn learn_turns(&mut self, bounds: Bounds, eye: &Eye) -> Result<()> {
        let turns: Vec<_> = (0..8u8).map(|turn| f32::from(turn) * FRAC_PI_4).collect();
        self.turns = eye.matcher()?.turned(eye.input.picture, bounds, USUAL_SIDE, &turns)?;
        Ok(())
    }

    /// How like it another individual now is, up to 1.
    pub fn resemblance(&self, other: &Self) -> f32 {
        self.likeness(&other.recent)
    }

    /// Keeps half of the first looks of an `earlier` track, which has turned out to be of the same individual.
    pub fn inherit(&mut self, earlier: &Self) {
        self.first = self.first.blend(&earlier.first, 0.5);
    }

    fn likeness(&self, template: &Template) -> f32 {
        self.first.likeness(template).max(self.recent.likeness(template))
    }

    /// The places in a crop where it may be, best first.
    pub fn claims(&self, matcher: &Matcher, features: &Features, expected: Expected) -> Result<Vec<Claim>> {
        let claim = |found: Match| {
            let found = Match { bounds: self.snapped(found.bounds, features), ..found };
            let (template, objectness) = (features.template(found.bounds), objectness(features, found.bounds));
            let (likeness, wholeness) = (self.likeness(&template), (objectness + 0.1) / (self.usual_objectness + 0.1));
            let looks = (LIKENESS * (likeness - PLAIN_LIKENESS)).exp() * wholeness.min(1.0);
            let worth = found.probability * expected.plausibility(found.bounds) * looks;
            Claim { found, template, likeness, objectness, turn: None, worth }
        };
        let peaks = peaks(self.matches(matcher, features)?, |found| expected.plausibility(found));
        let mut claims: Vec<_> = peaks.into_iter().map(claim).collect();
        claims.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        Ok(claims)
    }

    /// Its recent looks say where it is. Its first looks say where it ends, as far as they still match.
    fn matches(&self, matcher: &Matcher, features: &Features) -> Result<Vec<Match>> {
        let mut matches = matcher.find(features, &self.first, self.aspect)?;
        if self.recent != self.first {
            let recent = matcher.find(features, &self.first.blend(&self.recent, RECENT), self.aspect)?;
            for (first, Match { bounds, probability }) in matches.iter_mut().zip(recent) {
                let share = (first.probability / probability.max(f32::MIN_POSITIVE)).min(1.0);
                *first = Match { bounds: bounds.blend(first.bounds, share), probability };
            }
        }
        for Match { bounds, .. } in &mut matches {
            let (lengths, sides) = ([bounds.width(), bounds.height()], <[f32; 4]>::from(*bounds));
            *bounds = [0, 1, 2, 3].map(|side| sides[side] - self.bias[side] * lengths[side % 2]).into();
        }
        Ok(matches)
    }

    fn snapped(&self, bounds: Bounds, features: &Features) -> Bounds {
        if !self.is_whole {
            return bounds;
        }
        let ((same, changed), likeness) = (SNAP_LIKENESS, self.first.likeness(&features.template(bounds)));
        let share = SNAP * ((same - likeness) / (same - changed)).clamp(0.0, 1.0);
        let agreement = |object: Bounds| object.overlap(bounds) - 0.5;
        let near = features.objects().iter().filter(|object| agreement(object.bounds) > 0.0);
        let object = peaks(near.copied().collect(), agreement).into_iter().next();
        object.map_or(bounds, |object| bounds.blend(object.bounds, share * (2.0 * object.probability).min(1.0)))
    }

    /// The best place where it may be at another turn.
    pub fn turned_claim(&self, matcher: &Matcher, features: &Features, expected: Expected) -> Result<Option<Claim>> {
        let mut claims = Vec::new();
        for (turn, (template, shape)) in self.turns.iter().enumerate().filter(|(turn, _)| *turn != self.turn) {
            let scale = (expected.bounds.area() / self.turns[self.turn].1.area()).sqrt();
            let bounds = Bounds::around(expected.bounds.centre(), scale * shape.width(), scale * shape.height());
            let turned = Self::new(template.clone(), bounds, self.usual_objectness);
            let best = turned.claims(matcher, features, Expected { bounds, ..expected })?.into_iter().next();
            let best = best.filter(|it| it.found.probability > TURNED.0 && it.likeness > TURNED.1);
            claims.extend(best.map(|it| Claim { turn: Some(turn), worth: TURNED_WORTH * it.worth, ..it }));
        }
        Ok(claims.into_iter().max_by(|a, b| a.worth.total_cmp(&b.worth)))
    }

    /// Takes in a sighting, `seconds` after the last. It is learnt from only if it `is_clear` of others.
    pub fn see(&mut self, claim: &Claim, is_clear: bool, seconds: f64) {
        if let Some(turn) = claim.turn {
            let (template, shape) = self.turns[turn].clone();
            let (turns, looks) = (std::mem::take(&mut self.turns), Self::new(template, shape, self.usual_objectness));
            *self = Self { usual_likeness: claim.likeness, is_whole: self.is_whole, turns, turn, ..looks };
        }
        self.constancy = self.first.likeness(&claim.template);
        self.usual_likeness += share_of(HABIT.0, seconds) * (claim.likeness - self.usual_likeness);
        self.usual_objectness += share_of(HABIT.1, seconds) * (claim.objectness - self.usual_objectness);
        if is_clear && claim.found.probability > LEARNT.0 && claim.objectness > LEARNT.1 * self.usual_objectness {
            self.recent = self.recent.blend(&claim.template, share_of(ADAPTATION, seconds));
        }
    }
}

fn objectness(features: &Features, bounds: Bounds) -> f32 {
    features.objects().iter().map(|object| object.probability * object.bounds.overlap(bounds)).fold(0.0, f32::max)
}
