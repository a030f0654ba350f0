//! The lens, and each frame's rotation, from where the reference's patches were seen.
//!
//! A turning camera moves its picture by a homography, which stretches the edges the more the shorter the lens.
//! Only the right lens makes every frame a pure rotation of the reference.

use fovea_core::geometry::Size;
use fovea_track::gaze::{Distortion, Lens};
use nalgebra::{Matrix3, Rotation3, Vector3};

use super::fit::{median, minimise, softened, weight};
use super::patches::Match;

/// How many frames the lens is fitted on.
const FRAMES: usize = 24;
/// As shares of the picture's long side: the least shift of a frame that tells of the lens,
/// and the errors beyond which a match is doubted, at first and at last.
const LEAST_SHIFT: f64 = 0.01;
const DOUBT: [f64; 2] = [0.01, 0.001];
/// Less barrel distortion than this is taken to be none.
const SLIGHT: f64 = 0.015;
const REWEIGHTINGS: usize = 4;

/// Takes a frame's rays to the reference's.
pub fn rotation(lens: &Lens, matches: &[Match]) -> Rotation3<f64> {
    let rays: Vec<_> = matches.iter().map(|pair| (lens.ray(pair.seen), lens.ray(pair.reference))).collect();
    let mut weights = vec![1.0; rays.len()];
    let mut best = Rotation3::identity();
    for _ in 0..REWEIGHTINGS {
        best = align(&rays, &weights);
        let errors: Vec<_> = rays.iter().map(|(seen, reference)| (best * seen - reference).norm()).collect();
        let scale = 2.0 * median(errors.iter().copied()) + 1e-9;
        weights = errors.into_iter().map(|error| weight(error, scale)).collect();
    }
    best
}

/// Kabsch's solution.
fn align(rays: &[(Vector3<f64>, Vector3<f64>)], weights: &[f64]) -> Rotation3<f64> {
    let covariance: Matrix3<f64> =
        rays.iter().zip(weights).map(|((from, to), weight)| to * from.transpose() * *weight).sum();
    let svd = covariance.try_svd(true, true, f64::EPSILON, 200);
    let Some((u, v_t)) = svd.and_then(|svd| svd.u.zip(svd.v_t)) else { return Rotation3::identity() };
    Rotation3::from_matrix_unchecked(u * Matrix3::from_diagonal(&Vector3::new(1.0, 1.0, (u * v_t).determinant())) * v_t)
}

/// Fits the focal length and the barrel distortion of a centred lens. `frames` are in order of time.
pub fn lens(size: Size, frames: &[&[Match]]) -> Lens {
    let (frames, side) = (steadiest(size, frames), f64::from(size.long_side()));
    let errors = |lens: Lens, doubt: f64| {
        let errors = frames.iter().flat_map(|matches| reprojection(&lens, matches));
        errors.map(|error| softened(error / side, doubt)).collect::<Vec<_>>()
    };
    let refine = |start, doubt| minimise(start, |[zoom, barrel]| errors(candidate(size, zoom, barrel), doubt)).0;
    let [zoom, barrel] = DOUBT.into_iter().fold([0.0; 2], refine);
    if barrel.abs() >= SLIGHT {
        return candidate(size, zoom, barrel);
    }
    let plain = |[zoom]: [f64; 1]| Lens { distortion: Distortion::None, ..candidate(size, zoom, 0.0) };
    plain(minimise([zoom], |zoom| errors(plain(zoom), DOUBT[1])).0)
}

/// `zoom` is the logarithm of the focal length over the usual one. `barrel` runs from 0, a pinhole, through ⅓,
/// where the ratio is Padé's for an equidistant fisheye; unlike a polynomial, it never folds the corners back.
fn candidate(size: Size, zoom: f64, barrel: f64) -> Lens {
    const PADE: f64 = 4.0 / 15.0;
    let usual = Lens::pinhole(size, Lens::USUAL_FOV);
    let k = [PADE, 0.0, 0.0, PADE + barrel.clamp(-PADE, 0.5), 0.0, 0.0];
    let focal = usual.focal.map(|focal| focal * zoom.clamp(-1.5, 3.5).exp());
    Lens { focal, distortion: Distortion::RationalPolynomial { k, p: [0.0; 2] }, ..usual }
}

/// Each match's error along x and y, in pixels.
fn reprojection<'a>(lens: &'a Lens, matches: &'a [Match]) -> impl Iterator<Item = f64> + 'a {
    let back = rotation(lens, matches).inverse();
    matches.iter().flat_map(move |&Match { reference, seen }| {
        let expected = lens.pixel(back * lens.ray(reference));
        expected.map_or([lens.size.long_side(); 2], |pixel| [pixel.x - seen.x, pixel.y - seen.y]).map(f64::from)
    })
}

/// Frames taken away from the reference but nearly at rest, so that neither blur nor a rolling shutter bends them.
fn steadiest<'a>(size: Size, frames: &[&'a [Match]]) -> Vec<&'a [Match]> {
    let least_shift = LEAST_SHIFT * f64::from(size.long_side());
    let mut moved: Vec<_> = frames
        .windows(2)
        .filter(|pair| Match::typical_shift(pair[1]).norm() > least_shift)
        .map(|pair| ((Match::typical_shift(pair[1]) - Match::typical_shift(pair[0])).norm(), pair[1]))
        .collect();
    let mut speeds: Vec<_> = moved.iter().map(|&(speed, _)| speed).collect();
    speeds.sort_by(f64::total_cmp);
    moved.retain(|&(speed, _)| speed <= speeds[speeds.len() / 3]);
    moved.iter().step_by(moved.len().div_ceil(FRAMES).max(1)).map(|&(_, matches)| matches).collect()
}
