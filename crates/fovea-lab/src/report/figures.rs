//! The rows of the table that the terminal and the page share.

use std::fmt;

use super::spread::{Hourly, Percentiles, Spread};
use super::{Report, Summary};
use crate::statistics::{Rate, Table};

const NONE: &str = "-";

/// A row's title, and its cell for a run.
pub(super) type Row = (&'static str, fn(&Summary) -> String);

pub(super) const SECTIONS: [(&str, &[Row]); 4] = [
    (
        "Judged trials",
        &[
            ("Success", |run| share(run.tally.success)),
            ("False alarms", |run| share(run.tally.false_alarms)),
            ("False locks an hour", |run| hourly(run.false_locks_an_hour)),
            ("Time to acquire, s", |run| spread(&run.acquire_s, 2)),
            ("Angular error, degrees", |run| spread(&run.error_deg, 1)),
            ("Left out", |run| format!("{} unjudged, {} void", run.tally.unjudged, run.tally.void)),
        ],
    ),
    (
        "Speed",
        &[
            ("Frames a second", |run| run.frames_a_second.map_or(NONE.into(), |rate| format!("{rate:.1}"))),
            ("Capture to decision, ms", |run| spread(&run.delay_ms, 1)),
            ("Deciding alone, ms", |run| spread(&run.deciding_ms, 1)),
        ],
    ),
    (
        "By the model's own word",
        &[
            ("Tracking", |run| {
                run.tracking_share.map_or(NONE.into(), |share| format!("{:.0}% of frames", 100.0 * share))
            }),
            ("Locks an hour", |run| hourly(run.locks_an_hour)),
            ("Search before a lock, s", |run| spread(&run.search_s, 2)),
            ("Axis to target, degrees", |run| spread(&run.lag_deg, 1)),
        ],
    ),
    (
        "Run",
        &[
            ("Started", |run| run.started.clone()),
            ("Length", |run| format!("{}, {} frames", duration(run.seconds), run.frames)),
            ("Target", |run| Vec::from_iter(run.targets.iter().cloned()).join(", ")),
            ("Camera", |run| run.camera.clone()),
            ("Model", |run| format!("{:.12} on the {}", run.model_sha256, run.device)),
            ("Log", |run| run.file.clone()),
            ("Note", |run| if run.note.is_empty() { NONE.into() } else { run.note.clone() }),
        ],
    ),
];

pub(super) const KEY: &str = "Brackets hold 95% intervals. Three figures are the 50th, 90th and 99th percentiles.";

fn share(rate: Rate) -> String {
    let (Some(value), (low, high)) = (rate.value(), rate.interval()) else { return NONE.into() };
    // The interval is rounded outward, so that it never claims more than the trials show.
    let (low, high, digits) = ((100.0 * low).floor(), (100.0 * high).ceil(), usize::from(rate.trials > 100));
    format!("{:.digits$}% ({low}-{high}), {} of {}", 100.0 * value, rate.hits, rate.trials)
}

fn hourly(hourly: Option<Hourly>) -> String {
    let Some(Hourly { count, seconds, rate, low, high }) = hourly else { return NONE.into() };
    let digits = usize::from(high < 100.0);
    format!("{rate:.digits$} ({low:.digits$}-{high:.digits$}), {count} in {}", duration(seconds))
}

fn spread(spread: &Spread, digits: usize) -> String {
    let Percentiles { p50: Some(p50), p90: Some(p90), p99: Some(p99), count, .. } = spread.percentiles() else {
        return NONE.into();
    };
    format!("{p50:.digits$} / {p90:.digits$} / {p99:.digits$}, of {count}")
}

fn duration(seconds: f64) -> String {
    if seconds < 120.0 { format!("{seconds:.1} s") } else { format!("{:.1} min", seconds / 60.0) }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A log may come from anywhere, and must not steer the terminal.
        let plain = |text: &str| text.replace(char::is_control, " ");
        let mut table = Table::default();
        table.row("", self.runs.iter().map(|run| plain(&run.label)));
        for (title, rows) in SECTIONS {
            table.row(title, [""]);
            for (title, cell) in rows {
                table.row(&format!("  {title}"), self.runs.iter().map(|run| plain(&cell(run))));
            }
        }
        write!(f, "{table}{KEY}")
    }
}
