//! Accuracy at each place, over runs.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::design::{self, FARTHEST, GRID};
use crate::statistics::{Mean, Rate, Table};

/// Every percentage of the paper's Table 1, by displacement. Its objects span 5°, so a degree is 8 pixels.
const PEOPLE: [(u32, &[u8]); 5] = [
    (0, &[98, 97, 93, 93, 95, 83, 93, 97]),
    (24, &[97, 94, 92]),
    (48, &[96, 90, 86]),
    (72, &[94, 82, 80, 85, 81, 88]),
    (144, &[84, 89]),
];

/// People's accuracy on the paper's objects at each displacement, as a mean over its experiments' conditions.
pub(super) fn people() -> [(u32, Mean); 5] {
    PEOPLE.map(|(by, percentages)| {
        let mut mean = Mean::default();
        percentages.iter().for_each(|&percentage| mean.record(f64::from(percentage) / 100.0));
        (by, mean)
    })
}

/// One run's test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Whether its training reached 100%.
    pub learnt: bool,
    /// The share of the objects that it sorted rightly, at each of [`design::Place::tested`].
    pub accuracy: Vec<f32>,
}

impl Outcome {
    /// Takes the class that was chosen for each object at each place.
    pub fn new(learnt: bool, choices: impl IntoIterator<Item = Vec<bool>>, classes: &[bool]) -> Self {
        let accuracy = |chosen: Vec<bool>| {
            chosen.iter().zip(classes).filter(|(chosen, class)| chosen == class).count() as f32 / classes.len() as f32
        };
        Self { learnt, accuracy: choices.into_iter().map(accuracy).collect() }
    }
}

/// The rows that share a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Pretrained,
    Scratch,
    Ours,
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pretrained => "VGG16, pretrained",
            Self::Scratch => "VGG16, from scratch",
            Self::Ours => "our net",
        })
    }
}

/// One condition. Its means are over runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub family: Family,
    pub condition: String,
    /// The runs whose training reached 100%. As in the paper, the means are of those alone, if there are any.
    pub learnt: Rate,
    /// Each displacement in pixels, with its accuracy.
    pub displaced: Vec<(u32, Mean)>,
    /// Rows of places.
    pub grid: [[Mean; GRID]; GRID],
    pub whole_grid: Mean,
}

impl Row {
    pub fn new(family: Family, condition: String, runs: &[Outcome]) -> Self {
        let mut displaced: Vec<_> = design::displacements().map(|by| (by, Mean::default())).collect();
        let (mut grid, mut whole_grid) = ([[Mean::default(); GRID]; GRID], Mean::default());
        let learnt: Rate = runs.iter().map(|run| run.learnt).collect();
        for Outcome { accuracy, .. } in runs.iter().filter(|run| run.learnt || learnt.hits == 0) {
            let means = displaced.iter_mut().map(|(_, mean)| mean).chain(grid.as_flattened_mut());
            means.zip(accuracy).for_each(|(mean, &accuracy)| mean.record(accuracy.into()));
            whole_grid.record(f64::from(accuracy.iter().skip(displaced.len()).sum::<f32>()) / (GRID * GRID) as f64);
        }
        Self { family, condition, learnt, displaced, grid, whole_grid }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub rows: Vec<Row>,
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = PEOPLE.iter().map(|&(by, _)| by).chain([FARTHEST]).collect();
        let cell = |mean: &Mean| match mean.count {
            0 | 1 => format!("{:.2}", mean.mean),
            _ => format!("{:.2} ±{:.2}", mean.mean, mean.margin()),
        };
        let mut table = Table::default();
        let summaries = ["least", "whole grid", "runs that learnt"].map(String::from);
        table.row("accuracy, displaced by", shown.iter().map(|by| format!("{by} px")).chain(summaries));
        for Row { family, condition, learnt, displaced, whole_grid, .. } in &self.rows {
            let cells = displaced.iter().filter(|(by, _)| shown.contains(by)).map(|(_, mean)| cell(mean));
            let least = displaced.iter().map(|(_, mean)| mean.mean).fold(1.0, f64::min);
            let summaries = [format!("{least:.2}"), cell(whole_grid), format!("{} of {}", learnt.hits, learnt.trials)];
            table.row(&format!("{family}: {condition}"), cells.chain(summaries));
        }
        table.row("people, on the paper's objects", people().map(|(_, mean)| format!("{:.2}", mean.mean)));
        table.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::design::Place;
    use super::*;

    #[test]
    fn a_row_keeps_each_place_apart_and_leaves_out_a_run_that_did_not_learn() {
        let classes = [true, false];
        let run = |reach: u32| {
            let choice = |place: Place| vec![true, place.left > reach];
            Outcome::new(reach > 0, Place::tested().into_iter().map(choice), &classes)
        };
        let row = Row::new(Family::Ours, "near the left".into(), &[run(42), run(72), run(0)]);
        assert_eq!([0, 2, 3, 6, 7].map(|step| row.displaced[step].1.mean), [1.0, 1.0, 0.75, 0.75, 0.5]);
        assert_eq!([row.grid[18][4].mean, row.grid[0][5].mean, row.grid[4][18].mean], [1.0, 0.75, 0.5]);
        assert!((row.whole_grid.mean - (0.5 + 6.5 / 38.0)).abs() < 1e-6);
        let table = Scores { rows: vec![row] }.to_string();
        assert!(table.contains("1.00 ±0.00") && table.contains("0.75 ±0.49") && table.contains("2 of 3"), "{table}");
    }
}
