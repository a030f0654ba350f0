//! One picture that tells how a run went: its first frame, the first lock, the first saccade's end and its last frame.

use fovea_edge::gaze::{Decision, Sight, State};
use fovea_edge::overlay::Overlay;
use image::{RgbImage, imageops};

const PANEL_WIDTH: u32 = 640;
const GUTTER: u32 = 4;

/// Seconds after a lock by which the head has turned to the target.
const SETTLED: f64 = 0.7;

type Moment = (Sight<'static>, Decision);

#[derive(Default)]
pub struct Snapshot {
    moments: Vec<Moment>,
    last: Option<Moment>,
}

impl Snapshot {
    pub fn offer(&mut self, sight: Sight<'static>, decision: Decision) {
        let is_next = match &self.moments[..] {
            [] => true,
            [_] => decision.state == State::Tracking,
            [_, (lock, _)] => sight.time - lock.time >= SETTLED,
            _ => false,
        };
        self.last = Some((sight, decision));
        self.moments.extend(self.last.take_if(|_| is_next));
    }

    /// The moments, two to a row. `None` if there was no frame.
    pub fn draw(&self, target: &str) -> Option<RgbImage> {
        let panels: Vec<_> = self.moments.iter().chain(&self.last).map(|moment| panel(moment, target)).collect();
        let (across, down) = (PANEL_WIDTH + GUTTER, panels.first()?.height() + GUTTER);
        let count = panels.len() as u32;
        let mut sheet = RgbImage::new(across * count.min(2) - GUTTER, down * count.div_ceil(2) - GUTTER);
        for (index, panel) in (0..).zip(&panels) {
            imageops::replace(&mut sheet, panel, (index % 2 * across).into(), (index / 2 * down).into());
        }
        Some(sheet)
    }
}

fn panel((sight, decision): &Moment, target: &str) -> RgbImage {
    let (size, pose, found) = (sight.picture.size(), sight.head.pose, decision.state == State::Tracking);
    let height = (PANEL_WIDTH * size.height / size.width).clamp(1, 2 * PANEL_WIDTH);
    let mut image = imageops::resize(&sight.picture.to_rgb(), PANEL_WIDTH, height, imageops::FilterType::Triangle);
    let doing = if found { "tracking" } else { "searching for" };
    let overlay = Overlay {
        size,
        likelihood: decision.likelihood.as_ref().map(|log_odds| log_odds.view()),
        fixations: &decision.fixations,
        answer: decision.at,
        found,
        caption: &format!("{:.2} s  {doing} {target}  pan {:.0}° tilt {:.0}°", sight.time.0, pose.pan, pose.tilt),
    };
    overlay.draw(&mut image);
    image
}
