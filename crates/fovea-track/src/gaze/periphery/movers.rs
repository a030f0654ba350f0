//! Follows the patches that change from look to look. Leaves, rain and a clock change in place, and an animal travels.

use fovea_core::geometry::{Bounds, Time};

use crate::gaze::{Direction, View};

const MOST_MOVERS: usize = 32;

/// Seconds for which one is kept unseen.
const MEMORY: f64 = 0.7;

/// The looks that must show one before it counts.
const SIGHTINGS: usize = 3;

/// A journey ends this many of a mover's lengths from where it began, by a way at most so many times as long. It has at
/// least so many steps, with no look missed and none over this share of the way: drops of rain seldom line up like
/// that, and a patch of leaves leaps when it splits.
const JOURNEY: f64 = 0.4;
const DETOUR: f64 = 1.6;
const STEPS: usize = 4;
const LEAP: f64 = 0.5;

/// Seconds after a journey for which a mover counts as having travelled.
const TRAVELLING: f64 = 2.0;

/// A smaller one counts as this share of the picture's long side, since its box jitters by a cell or two.
const LEAST_SIZE: f32 = 0.06;

/// Seconds before one is examined again: after the first time, and at most. Each time lengthens them by half.
const RETRY: (f64, f64) = (0.2, 2.0);

#[derive(Clone, Copy, Debug)]
pub(in crate::gaze) struct Mover {
    pub id: u64,
    /// Fixed to the scene.
    pub direction: Direction,
    /// Of its box, in pixels.
    pub size: [f32; 2],
    pub has_travelled: bool,
    /// The running mean of the margins of the verdicts on it.
    pub margin: Option<f32>,
    journey: Journey,
    /// When its last one ended.
    arrived: Time,
    sightings: usize,
    seen: Time,
    tries: i32,
    due: Time,
}

#[derive(Clone, Copy, Debug)]
struct Journey {
    origin: Direction,
    /// In degrees: all its steps, and the longest.
    way: f64,
    leap: f64,
    steps: usize,
}

impl Journey {
    fn begin(origin: Direction) -> Self {
        Self { origin, way: 0.0, leap: 0.0, steps: 0 }
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::gaze) struct Movers {
    all: Vec<Mover>,
    last_id: u64,
    time: Time,
}

impl Movers {
    pub(super) fn step(&mut self, patches: &[Bounds], view: &View, now: Time) {
        let last = std::mem::replace(&mut self.time, now);
        self.all.retain(|mover| (0.0..MEMORY).contains(&(now - mover.seen)));
        let mut patches = patches.to_vec();
        patches.sort_by(|a, b| b.area().total_cmp(&a.area()));
        for bounds in patches.into_iter().take(MOST_MOVERS) {
            let (direction, size) = (view.direction(bounds.centre()), [bounds.width(), bounds.height()]);
            let span = view.lens.degrees(bounds.area().sqrt());
            let length = view.lens.degrees(size[0].max(size[1]).max(LEAST_SIZE * view.lens.size.long_side()));
            let distance = |mover: &Mover| {
                let own = view.lens.degrees((mover.size[0] * mover.size[1]).sqrt());
                mover.direction.degrees_to(direction) / own.max(span) + 0.5 * (own / span).ln().abs()
            };
            let near = self.all.iter_mut().filter(|mover| mover.seen < now).map(|mover| (distance(mover), mover));
            match near.filter(|(distance, _)| *distance < 1.2).min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((_, mover)) => mover.see(direction, size, length, [last, now]),
                None => self.add(direction, size, now),
            }
        }
    }

    /// If there are too many, the least established goes.
    fn add(&mut self, direction: Direction, size: [f32; 2], now: Time) {
        if self.all.len() >= MOST_MOVERS {
            self.all.sort_by_key(|mover| std::cmp::Reverse((mover.has_travelled, mover.sightings)));
            self.all.pop();
        }
        self.last_id += 1;
        let (id, journey, [arrived, seen, due]) = (self.last_id, Journey::begin(direction), [now; 3]);
        let (has_travelled, margin, tries) = Default::default();
        self.all.push(Mover {
            id,
            direction,
            size,
            has_travelled,
            margin,
            journey,
            arrived,
            sightings: 1,
            seen,
            tries,
            due,
        });
    }

    /// Those that count, and that the last look showed.
    pub fn present(&self) -> impl Iterator<Item = &Mover> {
        self.all.iter().filter(|mover| mover.sightings >= SIGHTINGS && mover.seen == self.time)
    }

    /// The one whose turn it is to be examined, of those that are `open`: one that has travelled first, and then the
    /// least tried.
    pub fn next(&mut self, now: Time, open: impl Fn(&Mover) -> bool) -> Option<Mover> {
        let due = self.present().filter(|mover| mover.due <= now && open(mover));
        let id = due.min_by_key(|mover| (!mover.has_travelled, mover.tries, std::cmp::Reverse(mover.sightings)))?.id;
        let mover = self.get_mut(id)?;
        (mover.due, mover.tries) = (now + (RETRY.0 * 1.5f64.powi(mover.tries)).min(RETRY.1), mover.tries + 1);
        Some(*mover)
    }

    pub fn get_mut(&mut self, id: u64) -> Option<&mut Mover> {
        self.all.iter_mut().find(|mover| mover.id == id)
    }
}

impl Mover {
    /// With its `length` in degrees, and the times of the last look and of this one.
    fn see(&mut self, direction: Direction, size: [f32; 2], length: f64, [last, now]: [Time; 2]) {
        let (was_missed, step, Journey { origin, way, leap, steps }) =
            (self.seen < last, self.direction.degrees_to(direction), self.journey);
        let (journey, distance) =
            (Journey { origin, way: way + step, leap: leap.max(step), steps: steps + 1 }, origin.degrees_to(direction));
        (self.direction, self.size, self.seen, self.sightings) = (direction, size, now, self.sightings + 1);
        let is_astray = was_missed || journey.way > DETOUR * distance.max(JOURNEY * length);
        let is_over = distance > JOURNEY * length && journey.steps >= STEPS;
        self.journey = if is_astray || is_over { Journey::begin(direction) } else { journey };
        if is_over && !is_astray && journey.leap < LEAP * journey.way {
            if !self.has_travelled {
                (self.tries, self.due) = (0, now);
            }
            (self.has_travelled, self.arrived) = (true, now);
        }
        self.has_travelled &= now - self.arrived < TRAVELLING;
    }
}
