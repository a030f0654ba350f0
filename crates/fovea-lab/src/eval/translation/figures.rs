//! The paper's curves (its figure 4) and heat maps (its figure 5).

use anyhow::Result;
use ndarray::Array2;

use super::design::{FARTHEST, GRID, TRAINED_CELL};
use super::scores::{self, Family, Row, Scores};
use crate::eval::figures::mean_at;
use crate::eval::plot::{self, Axis, Mark, Panel, Series, Sheet};
use crate::statistics::Mean;

const CHARTS: [(&str, Family); 3] =
    [("pretrained", Family::Pretrained), ("scratch", Family::Scratch), ("ours", Family::Ours)];

/// Each family of VGG16 fills a row, and chance is white.
const SHEET: Sheet = Sheet { panels_a_row: 4, neutral: 0.5, outlined: Some(TRAINED_CELL) };

/// Takes named results, and gives named SVGs.
pub fn figures(results: &[(&str, &Scores)]) -> Result<Vec<(&'static str, String)>> {
    let label = |name: &str, row: &Row| match results {
        [_] => row.condition.clone(),
        _ => format!("{name}: {}", row.condition),
    };
    let rows = results.iter().flat_map(|(name, scores)| scores.rows.iter().map(|row| (label(name, row), row)));
    let rows: Vec<_> = rows.collect();
    let mut figures = Vec::new();
    for (file, family) in CHARTS {
        let members = rows.iter().filter(|(_, row)| row.family == family);
        let curves: Vec<_> = members.map(|(label, row)| curve(label, &row.displaced)).collect();
        if !curves.is_empty() {
            figures.push((file, chart(family, curves)?));
        }
    }
    let panel = |(label, row): &(String, &Row)| Panel {
        title: format!("{}: {label}", row.family),
        values: Array2::from_shape_fn((GRID, GRID), |(down, across)| row.grid[down][across].mean),
    };
    let panels: Vec<_> = rows.iter().map(panel).collect();
    figures.push(("grid", plot::sheet_of_maps("Accuracy by place; the trained one is outlined", SHEET, &panels)?));
    Ok(figures)
}

fn curve(name: &str, displaced: &[(u32, Mean)]) -> Series {
    Series { name: name.into(), points: displaced.iter().filter_map(|&(by, mean)| mean_at(by.into(), mean)).collect() }
}

fn chart(family: Family, mut curves: Vec<Series>) -> Result<String> {
    curves.push(curve("people (the paper)", &scores::people()));
    let title = "displacement from the trained place, in pixels";
    let axis = Axis { title, range: 0.0..FARTHEST.into(), ticks: 9, label: &|x| format!("{x:.0}") };
    plot::chart(&family.to_string(), "accuracy (chance is 0.5)", &axis, Mark::Line, &curves)
}
