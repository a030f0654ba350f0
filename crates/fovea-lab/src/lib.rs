//! Measuring: data sets, statistics, evals, the papers' experiments, trials and their reports.

pub mod dataset;
pub mod eval;
#[cfg(test)]
#[path = "../../fovea-robot/src/fixtures.rs"]
mod fixtures;
pub mod report;
pub mod simulate;
pub mod statistics;
pub mod trial;
