//! The scan of Jérémie, Daucé and Perrinet: 11 × 11 fixed views, each scored for what it shows. It is the reference
//! that the saccade search is measured against, and far too slow for a robot.

use anyhow::{Context, Result};
use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::Picture;
use fovea_core::retina::{Fixation, Grid, Retina};
use fovea_net::{Answer, Net, Wanted, probability};
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::Located;
use crate::detector::{Input, LikelihoodMap, class_log_odds};
use crate::target::{Kind, Target};

/// The views along each side.
pub const SIDE: usize = 11;
/// The row, and the column, of the central view.
pub const MIDDLE: usize = SIDE / 2;
/// From one view to the next, where the picture spans -1 to 1.
const STEP: f32 = 0.18;

/// Where the view in a row and a column is centred.
pub fn place(size: Size, (row, column): (usize, usize)) -> Pixel {
    let along = |index: usize| 1.0 + STEP * (index as f32 - MIDDLE as f32);
    Pixel::new(size.centre().x * along(column), size.centre().y * along(row))
}

/// The central view. The paper's retinas take the largest disc inside the picture. The robot's has learnt to look past
/// a picture's edge, so its disc spans the long side, as the authors' ellipse does.
pub fn central(size: Size, retina: Retina) -> Fixation {
    let side = if retina.grid == Grid::Smooth { size.long_side() } else { size.short_side() };
    Fixation::new(size.centre(), side / 2.0)
}

/// Every view, row by row. The outermost have a tenth of the central one's radius.
pub fn views(size: Size, retina: Retina) -> Vec<Fixation> {
    let view = |(row, column): (usize, usize)| {
        let steps_out = row.abs_diff(MIDDLE).max(column.abs_diff(MIDDLE));
        Fixation::new(place(size, (row, column)), central(size, retina).radius * (1.0 - STEP * steps_out as f32))
    };
    ndarray::indices((SIDE, SIDE)).into_iter().map(view).collect()
}

/// The likelihood of a view is the softmax's share for the target's classes or, for a target with no class, its
/// trained map at the fovea. For a taught target it is the detector's verdict.
///
/// A classifier must name one of its classes in every view, so among 121 some always pass for a large group such as
/// `animal`. Where the model has a map for the target, that must therefore confirm the answer too.
pub fn locate(net: &Net, picture: &Picture, target: &Target) -> Result<Located> {
    let retina = net.metadata().retinas[0];
    let fixations = views(picture.size(), retina);
    let judged = match target.kind() {
        Some(kind) => judge(net, picture, kind, &fixations)?,
        None => {
            let examine = |&view| target.detector().examine(Input { net, picture, embedding: false }, retina, view);
            fixations.par_iter().map(|view| examine(view).map(|it| (it.centred, it.centred))).collect::<Result<_>>()?
        }
    };
    let (likelihood, scores): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
    let best = scores.iter().zip(&fixations).max_by(|a, b| a.0.total_cmp(b.0));
    let (&score, &Fixation { at, .. }) = best.context("the net gave no answer")?;
    let likelihood = Array2::from_shape_vec((SIDE, SIDE), likelihood)?;
    Ok(Located { at, found: score > 0.0, probability: probability(score), score, fixations, likelihood })
}

/// The likelihood and the score of each view, for a built-in target.
fn judge(net: &Net, picture: &Picture, kind: &Kind, fixations: &[Fixation]) -> Result<Vec<(f32, f32)>> {
    let retina = net.metadata().retinas[0];
    let wanted = Wanted { maps: kind.map.is_some(), logits: true, ..Wanted::default() };
    let judge = |(answer, &fixation): (&Answer, &Fixation)| {
        let cells = kind.map.map(|map| answer.maps.index_axis(Axis(0), map).to_owned());
        let mapped = cells.map(|log_odds| LikelihoodMap { log_odds, fixation, octaves: retina.octaves }.foveal());
        let classed = (!kind.classes.is_empty()).then(|| class_log_odds(answer.logits.view(), &kind.classes));
        let likelihood = classed.or(mapped).unwrap_or(f32::MIN);
        (likelihood, likelihood.min(mapped.unwrap_or(f32::MAX)))
    };
    Ok(net.look(picture, retina, fixations, wanted)?.iter().zip(fixations).map(judge).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_shrink_towards_the_border_and_stay_in_the_picture() {
        let size = Size::new(400, 200);
        assert_eq!(central(size, Retina::WIDE).radius, 200.0);
        let views = views(size, Retina::PAPER);
        assert_eq!((views.len(), views[60]), (121, Fixation::central_disc(size)));
        let corner = views[SIDE - 1];
        assert!(corner.at.distance(Pixel::new(380.0, 10.0)) < 1e-3 && (corner.radius - 10.0).abs() < 1e-3);
        for Fixation { at, radius, .. } in views {
            assert!([at.x, at.y, 400.0 - at.x, 200.0 - at.y].iter().all(|room| room + 1e-3 >= radius));
        }
    }
}
