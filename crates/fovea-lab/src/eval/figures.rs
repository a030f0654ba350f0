//! The paper's figures, for one result or for several side by side.

use std::path::Path;

use anyhow::{Result, ensure};
use fovea_track::search::grid::SIDE;
use ndarray::Array2;

use super::attacks::{self, Attack};
use super::plot::{self, Axis, Mark, Panel, Point, Series};
use super::{Report, Results, classify, pointing, report, translation};
use crate::statistics::{Mean, Rate};

/// Keeps the log-odds of a mean probability finite.
const SUREST: f64 = 1e-6;

pub struct Figure {
    /// A file's name, without its extension.
    pub name: &'static str,
    pub svg: String,
}

type Named<'a, T> = [(&'a str, &'a T)];

pub fn save_figures(reports: &[Report], folder: &Path) -> Result<()> {
    figures(reports)?
        .iter()
        .try_for_each(|Figure { name, svg }| report::write(&folder.join(format!("{name}.svg")), svg))
}

/// The reports must be of one kind. Differences are taken from the first.
pub fn figures(reports: &[Report]) -> Result<Vec<Figure>> {
    let (mut pointed, mut classified, mut attacked, mut moved) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for Report { name, results, .. } in reports {
        match results {
            Results::Pointing(scores) => pointed.push((name.as_str(), &**scores)),
            Results::Classify(scores) => classified.push((name.as_str(), scores)),
            Results::Attacks(scores) => attacked.push((name.as_str(), scores)),
            Results::Translation(scores) => moved.push((name.as_str(), scores)),
        }
    }
    let kinds = [pointed.len(), classified.len(), attacked.len(), moved.len()];
    ensure!(kinds.contains(&reports.len()), "results of different `eval` commands cannot be compared");
    let drawn = match kinds {
        [_, 0, 0, 0] => pointing_figures(&pointed)?,
        [_, _, 0, 0] => classify_figures(&classified)?,
        [_, _, _, 0] => attack_figures(&attacked)?,
        _ => translation::figures(&moved)?,
    };
    Ok(drawn.into_iter().map(|(name, svg)| Figure { name, svg }).collect())
}

fn rate_at(x: f64, rate: Rate) -> Option<Point> {
    rate.value().map(|y| Point { x, y, interval: rate.interval() })
}

pub(super) fn mean_at(x: f64, mean: Mean) -> Option<Point> {
    let interval = ((mean.mean - mean.margin()).max(0.0), (mean.mean + mean.margin()).min(1.0));
    (mean.count > 0).then_some(Point { x, y: mean.mean, interval })
}

fn series<T>(results: &Named<T>, points: impl Fn(&T) -> Vec<Option<Point>>) -> Vec<Series> {
    let series = |&(name, scores): &(&str, &T)| Series {
        name: name.to_owned(),
        points: points(scores).into_iter().flatten().collect(),
    };
    results.iter().map(series).collect()
}

fn bars(title: &str, quantity: &str, groups: &[&str], series: &[Series]) -> Result<String> {
    let label = |x: &f64| groups.get(*x as usize).filter(|_| x.fract() == 0.0).copied().unwrap_or_default().to_owned();
    let axis = Axis { title: "", range: -0.5..groups.len() as f64 - 0.5, ticks: groups.len() + 1, label: &label };
    plot::chart(title, quantity, &axis, Mark::Bars, series)
}

fn rate_bars<T>(title: &str, groups: &[&str], results: &Named<T>, rates: impl Fn(&T) -> Vec<Rate>) -> Result<String> {
    let points = |scores: &T| (0..).map(f64::from).zip(rates(scores)).map(|(x, rate)| rate_at(x, rate)).collect();
    bars(title, "share of photos", groups, &series(results, points))
}

fn pointing_figures(results: &Named<pointing::Scores>) -> Result<Vec<(&'static str, String)>> {
    let groups = ["always the centre", "pointing game", "top-1, central", "top-1, saccade"];
    let game = rate_bars("Pointing and the cued saccade", &groups, results, |scores| {
        vec![scores.heat.centre_baseline, scores.heat.pointing_game, scores.top1_central, scores.top1_after_saccade]
    })?;
    let mut sides = series(results, |scores| {
        vec![mean_at(0.0, scores.heat.likelihood.inside), mean_at(1.0, scores.heat.likelihood.outside)]
    });
    for (series, (_, scores)) in sides.iter_mut().zip(results) {
        series.name += &format!(": x{:.1}", scores.heat.likelihood.value());
    }
    let sides = bars("Likelihood on and off the target", "mean likelihood", &["in", "out"], &sides)?;
    let axis = Axis { title: "threshold on the likelihood", range: 0.0..1.0, ticks: 11, label: &|x| format!("{x:.1}") };
    let iou =
        series(results, |scores| scores.heat.iou.iter().map(|&(threshold, iou)| mean_at(threshold, iou)).collect());
    let iou = plot::chart("Overlap of the map and the target", "mean IoU", &axis, Mark::Line, &iou)?;
    Ok([vec![("pointing", game), ("in-out", sides), ("iou", iou)], mean_maps(results)?].concat())
}

fn mean_maps(results: &Named<pointing::Scores>) -> Result<Vec<(&'static str, String)>> {
    let panel = |&(name, scores): &(&str, &pointing::Scores)| {
        let cell =
            |(row, column): (usize, usize)| mean_at(0.0, scores.heat.mean_map[row][column]).map_or(f64::NAN, |at| at.y);
        Panel { title: name.to_owned(), values: Array2::from_shape_fn((SIDE, SIDE), cell) }
    };
    let means: Vec<_> = results.iter().map(panel).collect();
    let mut figures = vec![("mean-map", plot::heat_maps("Mean likelihood around its peak", &means)?)];
    if let [first, others @ ..] = &means[..]
        && !others.is_empty()
    {
        let less_first = |scale: fn(f64) -> f64| {
            let less = |Panel { title, values }: &Panel| Panel {
                title: format!("{title} - {}", first.title),
                values: values.mapv(scale) - first.values.mapv(scale),
            };
            others.iter().map(less).collect::<Vec<_>>()
        };
        let log_odds = |probability: f64| ((probability + SUREST) / (1.0 - probability + SUREST)).ln();
        figures.push(("difference-map", plot::heat_maps("Difference of the mean maps", &less_first(|value| value))?));
        figures.push(("log-odds-map", plot::heat_maps("Log-odds ratio of the mean maps", &less_first(log_odds))?));
    }
    Ok(figures)
}

fn classify_figures(results: &Named<classify::Scores>) -> Result<Vec<(&'static str, String)>> {
    let top1 = |scores: &classify::Scores| scores.rows().map(|(_, accuracy)| accuracy.top1).into();
    let groups = classify::Scores::default().rows().map(|(name, _)| name);
    Ok(vec![("classify", rate_bars("Top-1 accuracy", &groups, results, top1)?)])
}

fn attack_figures(results: &Named<attacks::Scores>) -> Result<Vec<(&'static str, String)>> {
    let curve = |scores: &attacks::Scores, attack| scores.curves.iter().find(|curve| curve.attack == attack).cloned();
    let worst = rate_bars(
        "Top-1 at each photo's worst setting",
        &["no attack", "rotation", "zoom out", "translation"],
        results,
        |scores| {
            let worst =
                Attack::ALL.map(|attack| curve(scores, attack).map(|curve| curve.worst_case).unwrap_or_default());
            [scores.central].into_iter().chain(worst).collect()
        },
    )?;
    let mut figures = vec![("worst-case", worst)];
    for attack in Attack::ALL {
        let x = |setting: f32| f64::from(if attack == Attack::Zoom { setting.log10() } else { setting });
        let mut curves = series(results, |scores| {
            curve(scores, attack)
                .iter()
                .flat_map(|curve| &curve.points)
                .map(|&(at, rate)| rate_at(x(at), rate))
                .collect()
        });
        curves.retain(|curve| !curve.points.is_empty());
        if !curves.is_empty() {
            figures.push((attack.name(), attack_figure(attack, curves)?));
        }
    }
    Ok(figures)
}

fn attack_figure(attack: Attack, curves: Vec<Series>) -> Result<String> {
    let title = format!("Top-1 under {}", attack.name());
    let axis = match attack {
        Attack::Rotation => Axis { title: "degrees", range: -180.0..180.0, ticks: 9, label: &|x| format!("{x:.0}") },
        Attack::Zoom => {
            Axis { title: "zoom", range: -1.0..1.0, ticks: 5, label: &|x| format!("x{:.1}", 10f64.powf(*x)) }
        }
        Attack::Translation => {
            let panel = |Series { name, points }| {
                let values = Array2::from_shape_vec((SIDE, SIDE), points.iter().map(|point| point.y).collect())?;
                Ok(Panel { title: name, values })
            };
            return plot::heat_maps(&title, &curves.into_iter().map(panel).collect::<Result<Vec<_>>>()?);
        }
    };
    plot::chart(&title, "top-1 accuracy", &axis, Mark::Line, &curves)
}
