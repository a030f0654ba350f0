//! Takes a measurement through a data set, and accounts for every photo of it.

use anyhow::{Context, Result, ensure};
use fovea_core::picture::Picture;
use fovea_io::photo;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::dataset::{Dataset, Sample};

/// Photos in hand at once, for each thread.
const PHOTOS_A_THREAD: usize = 4;
/// The faults whose messages a result keeps. All are logged and counted.
const KEPT_FAULTS: usize = 100;
const PROGRESS_EVERY: usize = 500;

/// The photos to measure.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    pub dataset: &'a Dataset,
    /// Only the first so many.
    pub limit: Option<usize>,
}

/// What became of a set's photos.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub measured: usize,
    /// Those that could not be measured. They are in no other figure.
    pub faulty: usize,
    /// The first of their messages.
    pub faults: Vec<String>,
}

impl Coverage {
    /// Names a fault on standard error, and counts it.
    pub fn fault(&mut self, error: &anyhow::Error) {
        log::warn!("{error:#}");
        self.faulty += 1;
        if self.faults.len() < KEPT_FAULTS {
            self.faults.push(format!("{error:#}"));
        }
    }

    /// Fails if any photo was faulty.
    pub fn check(&self) -> Result<()> {
        let Self { measured, faulty, .. } = *self;
        ensure!(faulty == 0, "{faulty} of {} photos could not be measured", measured + faulty);
        Ok(())
    }
}

impl Survey<'_> {
    /// Runs `measure` on rayon's threads, and hands its results to `keep` in the set's order.
    ///
    /// An error of `measure` is that photo's fault; one of `keep` ends the survey.
    pub fn run<T: Send>(
        self,
        measure: impl Fn(&Sample, Picture<'static>) -> Result<T> + Sync,
        keep: impl FnMut(T) -> Result<()>,
    ) -> Result<Coverage> {
        self.run_with(std::iter::repeat(()), |sample, picture, ()| measure(sample, picture), keep)
    }

    /// As [`Self::run`], with the next of `extras` for each photo.
    pub fn run_with<E: Send, T: Send>(
        self,
        extras: impl Iterator<Item = E>,
        measure: impl Fn(&Sample, Picture<'static>, E) -> Result<T> + Sync,
        mut keep: impl FnMut(T) -> Result<()>,
    ) -> Result<Coverage> {
        let mut samples = self.dataset.samples().take(self.limit.unwrap_or(usize::MAX)).zip(extras).peekable();
        let open_and_measure = |(sample, extra): (Result<Sample>, E)| {
            let sample = sample?;
            measure(&sample, photo::open(&sample.photo)?, extra).with_context(|| sample.photo.display().to_string())
        };
        let mut coverage = Coverage::default();
        while samples.peek().is_some() {
            let batch: Vec<_> = samples.by_ref().take(PHOTOS_A_THREAD * rayon::current_num_threads()).collect();
            for result in batch.into_par_iter().map(open_and_measure).collect::<Vec<_>>() {
                match result {
                    Ok(result) => keep(result).map(|()| coverage.measured += 1)?,
                    Err(error) => coverage.fault(&error),
                }
                if (coverage.measured + coverage.faulty).is_multiple_of(PROGRESS_EVERY) {
                    log::info!("{} photos", coverage.measured + coverage.faulty);
                }
            }
        }
        ensure!(coverage.measured > 0, "no photo could be measured ({} were faulty)", coverage.faulty);
        Ok(coverage)
    }
}
