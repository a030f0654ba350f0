//! The experiment of Blything, Biscione, Vankov, Ludwig and Bowers: is an object that was learnt at one place
//! recognised at others? Here are its design, its scores and our net's part. `fovea-train` adds VGG16's.

pub mod design;
mod figures;
mod gaze;
mod objects;
mod scores;
mod taught;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use fovea_net::Net;

use self::design::Place;
pub(super) use self::figures::figures;
pub use self::objects::Objects;
pub use self::scores::{Family, Outcome, Row, Scores};

const PLACES_A_MESSAGE: usize = 100;

/// How much of the experiment to run, and on what.
pub struct Study {
    /// A folder with a picture of each object. Its first half pairs up with its second.
    pub objects: PathBuf,
    /// How many times each condition is run, each time with other classes.
    pub runs: u16,
    /// That of the first run.
    pub seed: u32,
    /// Whether to add a row in which `teach` and `locate` tell each object from its partner.
    pub taught: bool,
}

impl Study {
    pub fn seeds(&self) -> Range<u64> {
        u64::from(self.seed)..u64::from(self.seed) + u64::from(self.runs)
    }

    /// For a report.
    pub fn conditions(&self) -> [(&'static str, String); 2] {
        [("data", self.objects.display().to_string()), ("seed", self.seed.to_string())]
    }

    pub fn our_rows(&self, net: &Net, objects: &Objects) -> Result<Vec<Row>> {
        let mut rows = gaze::rows(net, objects, self.seeds())?;
        rows.extend(self.taught.then(|| taught::row(net, objects)).transpose()?);
        Ok(rows)
    }
}

/// Runs a test at each of [`Place::tested`], and says now and then how far it is.
fn at_each_place<T>(tested: &str, test: impl Fn(Place) -> Result<T>) -> Result<Vec<T>> {
    let places = Place::tested();
    let test = |(done, &place): (usize, &Place)| {
        if done.is_multiple_of(PLACES_A_MESSAGE) {
            log::info!("testing {tested} at place {} of {}", done + 1, places.len());
        }
        test(place)
    };
    places.iter().enumerate().map(test).collect()
}
