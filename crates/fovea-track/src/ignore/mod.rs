//! What the user said to ignore: things, by their looks, and zones, by their directions.

mod format;
mod thing;
mod zone;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fovea_net::verifier::Verifier;
use ndarray::Array1;

pub use self::thing::Thing;
pub use self::zone::Zone;
use crate::gaze::Direction;

/// The most things and zones together.
pub const MOST_IGNORED: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Ignored {
    Thing(Arc<Thing>),
    Zone(Zone),
}

impl std::fmt::Display for Ignored {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Thing(thing) => write!(f, "a thing that is not {:?}", thing.target),
            Self::Zone(zone) => {
                let [pan, tilt] = [zone.middle().pan, zone.middle().tilt].map(|degrees| degrees.round() as i32);
                write!(f, "a zone about pan {pan}°, tilt {tilt}°")
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IgnoreList {
    /// Oldest first, each with a number that no other ever gets.
    entries: Vec<(u32, Ignored)>,
    last_number: u32,
}

impl IgnoreList {
    pub fn entries(&self) -> &[(u32, Ignored)] {
        &self.entries
    }

    /// Returns its number. One that is there already keeps that.
    pub fn add(&mut self, ignored: Ignored) -> Result<u32> {
        if let Some((number, _)) = self.entries.iter().find(|(_, other)| *other == ignored) {
            return Ok(*number);
        }
        ensure!(
            self.entries.len() < MOST_IGNORED,
            "{MOST_IGNORED} things and zones are ignored already; `fovea-edge ignored remove N` drops one"
        );
        self.last_number = self.last_number.checked_add(1).context("the list has no numbers left")?;
        self.entries.push((self.last_number, ignored));
        Ok(self.last_number)
    }

    pub fn remove(&mut self, number: u32) -> Result<Ignored> {
        let index = self.entries.iter().position(|(other, _)| *other == number);
        let index = index
            .with_context(|| format!("nothing ignored has the number {number}; `fovea-edge ignored` lists them"))?;
        Ok(self.entries.remove(index).1)
    }

    /// Hands the things of the target with one [key](crate::target::Target::key) to that with another, and its `name`.
    pub fn retarget(&mut self, from: &str, to: &str, name: &str) {
        for (_, ignored) in &mut self.entries {
            if let Ignored::Thing(thing) = ignored
                && thing.key == from
            {
                *thing = Arc::new(Thing::of(to.into(), name.into(), thing.example.clone()));
            }
        }
    }

    /// Without other targets' things.
    pub(crate) fn for_target(&self, key: &str) -> Self {
        self.only(|ignored| !matches!(ignored, Ignored::Thing(thing) if thing.key != key))
    }

    /// Without other cameras' zones.
    pub fn for_camera(&self, camera: Option<&str>) -> Self {
        self.only(|ignored| !matches!(ignored, Ignored::Zone(zone) if Some(zone.camera.as_str()) != camera))
    }

    /// Its things, and another's zones.
    pub fn with_zones_of(&self, other: &Self) -> Self {
        let mut list = self.for_camera(None);
        list.entries.extend(other.only(|ignored| matches!(ignored, Ignored::Zone(_))).entries);
        list
    }

    fn only(&self, keep: impl Fn(&Ignored) -> bool) -> Self {
        Self { entries: self.entries.iter().filter(|(_, ignored)| keep(ignored)).cloned().collect(), ..*self }
    }

    pub fn things(&self) -> impl Iterator<Item = &Thing> {
        self.entries.iter().filter_map(|(_, it)| if let Ignored::Thing(thing) = it { Some(&**thing) } else { None })
    }

    pub fn zones(&self) -> impl Iterator<Item = &Zone> {
        self.entries.iter().filter_map(|(_, it)| if let Ignored::Zone(zone) = it { Some(zone) } else { None })
    }

    /// Whether a direction that is fixed to the base is in a zone.
    pub fn covers(&self, direction: Direction) -> bool {
        self.zones().any(|zone| zone.contains(direction))
    }

    /// Whether some crops, by their `embeddings`, show one of its things.
    pub(crate) fn has_like(&self, verifier: &Verifier, embeddings: &[Array1<f32>]) -> Result<bool> {
        self.things().try_fold(false, |found, thing| Ok(found || thing.is_shown(verifier, embeddings)?))
    }
}
