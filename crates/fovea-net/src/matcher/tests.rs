use fovea_core::geometry::Size;
use fovea_core::picture::{Format, Layout};

use super::*;
use crate::Model;

/// A ringed egg on a gradient.
fn scene(bounds: Bounds) -> Picture<'static> {
    let level = |byte: usize| {
        let (x, y, channel) = ((byte / 3 % 240) as f32, (byte / 3 / 240) as f32, byte % 3);
        let (u, v) = ((x - bounds.centre().x) / bounds.width(), (y - bounds.centre().y) / bounds.height());
        let is_light = (20.0 * (u - 0.1).hypot(v + 0.2)).sin() > 0.0;
        match u.hypot(v) < 0.5 {
            true => [[170, 30, 20], [250, 210, 90]][usize::from(is_light)][channel],
            false => [60.0 + x / 6.0, 100.0 + y / 5.0, 110.0][channel] as u8,
        }
    };
    let layout = Layout::tight(Format::Rgb, Size::new(240, 200));
    Picture::new(layout, Vec::from_iter((0..layout.bytes()).map(level))).unwrap()
}

/// The best match in a later frame, with the egg's true box; and the best probability in a frame without it.
pub(crate) fn follow(device: Device) -> (Match, Bounds, f32) {
    let matcher = Matcher::new(MatcherModel::builtin().unwrap(), device).unwrap();
    let (first, later) = (Bounds::from([90.0, 70.0, 130.0, 130.0]), Bounds::from([120.0, 55.0, 164.0, 121.0]));
    let encode = |bounds, side| matcher.encode(&scene(bounds), &[Crop::around(first, side)]).unwrap().remove(0);
    let template = encode(first, 96).template(first);
    let best = |bounds| {
        let matches = matcher.find(&encode(bounds, 128), &template, 2.0 / 3.0).unwrap();
        matches.into_iter().max_by(|a, b| a.probability.total_cmp(&b.probability)).unwrap()
    };
    (best(later), later, best([-90.0, 0.0, -50.0, 60.0].into()).probability)
}

#[test]
fn a_thing_is_found_again_in_int8_as_on_tract() {
    let [(fast, truth, absent), (exact, ..)] = [Device::Cpu, Device::Fp32].map(follow);
    assert!(fast.bounds.overlap(truth) > 0.75 && fast.probability > 0.6 && absent < 0.1, "{fast:?} {absent}");
    assert!(fast.bounds.overlap(exact.bounds) > 0.9 && (fast.probability - exact.probability).abs() < 0.1, "{exact:?}");
}

#[test]
fn what_is_no_matcher_is_refused() {
    let refusal = |bytes: &[u8]| format!("{:#}", MatcherModel::from_bytes(bytes.to_vec()).unwrap_err());
    let matcher = MatcherModel::builtin().unwrap();
    assert!(refusal(Model::builtin().unwrap().bytes()).contains("another kind of model"));
    assert!(refusal(&matcher.bytes()[..100_000]).contains("cut short"));
    let mut newer = matcher.bytes().to_vec();
    *newer.last_mut().unwrap() = b'2';
    assert!(refusal(&newer).contains("update fovea-edge"));
}
