//! Checks the GPU, and how fast the net runs.

use std::time::Instant;

use anyhow::Result;
use fovea_core::geometry::Size;
use fovea_core::picture::{Format, Layout, Picture};
use fovea_core::retina::Fixation;
use fovea_io::board::Board;
use fovea_net::matcher::Crop;
use fovea_net::{Device, Model, Net, Wanted};

use super::Finding;
use crate::cli::engine::Engine;

const FRAME: Size = Size::new(1280, 720);
const TRIES: usize = 9;
/// Pursuit takes one glimpse a frame.
const SLOW_PURSUIT_MS: f64 = 1000.0 / 30.0;
const SLOW_SEARCH_MS: f64 = 100.0;

pub(super) fn check_gpu(board: Option<&Board>) -> Result<Finding> {
    Ok(match Net::new(Model::builtin()?, Device::Cuda) {
        Ok(net) => Finding::ok(format!("{}, which gives the processor's answers", net.describe())),
        Err(error) if board.is_some_and(|board| board.has_usable_gpu) => Finding::warning(format!(
            "{error:#}; it needs JetPack 5 or later with CUDA: `sudo apt install nvidia-cuda`"
        )),
        Err(error) => Finding::ok(format!("the processor is used ({})", error.root_cause())),
    })
}

pub(super) fn check_speed(engine: &Engine) -> Result<Finding> {
    let net = engine.start()?;
    let (matcher, retina) = (net.matcher()?, engine.policy(&net).retina(&net));
    let (fixation, crop) =
        (Fixation::new(FRAME.centre(), FRAME.short_side()), Crop { centre: FRAME.centre(), step: 4.0, side: 96 });
    let search = median_ms(|picture| net.look(picture, retina, &[fixation], Wanted::MAPS).map(drop))?;
    let pursuit = median_ms(|picture| matcher.encode(picture, &[crop]).map(drop))?;
    Ok(judge_speed(&net.describe(), search, pursuit, engine.board()))
}

/// Of a look at a frame.
fn median_ms(look: impl Fn(&Picture) -> Result<()>) -> Result<f64> {
    let layout = Layout::tight(Format::Yuyv, FRAME);
    let picture = Picture::new(layout, vec![128; layout.bytes()])?;
    let mut times = [0.0; TRIES];
    for time in &mut times {
        let start = Instant::now();
        look(&picture)?;
        *time = start.elapsed().as_secs_f64() * 1000.0;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[TRIES / 2])
}

fn judge_speed(backend: &str, search_ms: f64, pursuit_ms: f64, board: Option<&Board>) -> Finding {
    let about = format!("{backend}: a glimpse takes {search_ms:.1} ms to search and {pursuit_ms:.1} ms to pursue");
    if search_ms <= SLOW_SEARCH_MS && pursuit_ms <= SLOW_PURSUIT_MS {
        return Finding::ok(about);
    }
    let fix = board.map_or("see with `top` what else is running", |board| &board.speed_fix);
    Finding::warning(format!("{about}, so frames will be skipped; {fix}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::doctor::Verdict;

    #[test]
    fn a_slow_board_is_told_its_own_fix() {
        assert_eq!(judge_speed("CPU", 40.0, 12.0, None).verdict, Verdict::Ok);
        assert!(judge_speed("CPU", 90.0, 40.0, Board::named("orin").ok()).message.contains("jetson_clocks"));
        assert!(judge_speed("CPU", 150.0, 20.0, Board::named("pi4").ok()).message.contains("get_throttled"));
    }
}
