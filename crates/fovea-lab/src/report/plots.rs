//! The report's plots, with a line for each run.

use anyhow::Result;

use super::Summary;
use super::spread::Spread;
use crate::eval::plot::{Axis, Point, Series, compact_chart};
use crate::trial::{Record, Tally};

/// A distribution is drawn up to this share, so that one slow frame does not squeeze all the rest.
const DRAWN_SHARE: f64 = 0.995;

type Pick = fn(&Summary) -> &Spread;

/// Those that have anything to show, as SVG.
pub(super) fn all(runs: &[Summary]) -> Result<Vec<String>> {
    let spreads: [(_, _, Pick); 5] = [
        ("Time to acquire", "seconds", |run| &run.acquire_s),
        ("Angular error", "degrees", |run| &run.error_deg),
        ("Capture to decision", "ms", |run| &run.delay_ms),
        ("Deciding alone", "ms", |run| &run.deciding_ms),
        ("Axis to target, by the model's word", "degrees", |run| &run.lag_deg),
    ];
    let spreads =
        spreads.map(|(title, unit, pick)| lines(title, unit, "share at or below", runs, &|run| steps(pick(run))));
    let first = [lines("Success so far", "trial", "share of hits", runs, &success_so_far)];
    let last = [lines("Tracking, by the model's word", "seconds", "share of frames", runs, &tracking)];
    first.into_iter().chain(spreads).chain(last).filter_map(Result::transpose).collect()
}

fn lines(
    title: &str,
    x: &str,
    y: &str,
    runs: &[Summary],
    points: &dyn Fn(&Summary) -> Vec<Point>,
) -> Result<Option<String>> {
    let series = |run: &Summary| Series { name: run.label.clone(), points: points(run) };
    let series: Vec<_> = runs.iter().map(series).collect();
    let end = series.iter().flat_map(|series| &series.points).map(|point| point.x).fold(0.0, f64::max);
    let label = |x: &f64| ((x * 1000.0).round() / 1000.0).to_string();
    let axis = Axis { title: x, range: 0.0..end * 1.03, ticks: 5, label: &label };
    (1e-3..1e12).contains(&end).then(|| compact_chart(title, y, &axis, &series)).transpose()
}

fn exact(x: f64, y: f64) -> Point {
    Point { x, y, interval: (y, y) }
}

fn steps(spread: &Spread) -> Vec<Point> {
    let (mut points, mut below) = (Vec::new(), 0.0);
    for (value, share) in spread.cumulative() {
        if below < DRAWN_SHARE {
            points.extend([exact(value, below), exact(value, share)]);
        }
        below = share;
    }
    points
}

fn success_so_far(run: &Summary) -> Vec<Point> {
    let mut tally = Tally::default();
    let point = |record: &Record| {
        tally.add(record);
        Some(Point { x: record.trial.into(), y: tally.success.value()?, interval: tally.success.interval() })
    };
    run.trials.iter().filter_map(point).collect()
}

fn tracking(run: &Summary) -> Vec<Point> {
    let middles = (0..).map(|bin| (f64::from(bin) + 0.5) * run.timeline.width);
    middles.zip(&run.timeline.bins).filter_map(|(x, bin)| Some(exact(x, bin.value()?))).collect()
}
