use fovea_core::geometry::{Pixel, Size};
use fovea_core::picture::{Format, Layout};

use super::*;
use crate::Model;

/// Rings and stripes of three colours.
fn opinion(verifier: Result<Verifier>) -> Opinion {
    let level = |byte: usize| {
        let (x, y, channel) = ((byte / 3 % 200) as f32, (byte / 3 / 200) as f32, (byte % 3) as f32);
        (128.0 + 70.0 * ((x - 90.0).hypot(y - 70.0) / (5.0 + channel)).sin() + 40.0 * (y / 17.0 + channel).cos()) as u8
    };
    let (layout, verifier) = (Layout::tight(Format::Rgb, Size::new(200, 150)), verifier.unwrap());
    let picture = Picture::new(layout, Vec::from_iter((0..layout.bytes()).map(level))).unwrap();
    verifier.judge(&verifier.crop(&picture, Fixation::new(Pixel::new(100.0, 75.0), 70.0))).unwrap()
}

#[test]
fn the_verifier_in_int8_stays_close_to_tract() {
    let [fast, exact] =
        [Device::Cpu, Device::Fp32].map(|it| opinion(Verifier::new(VerifierModel::builtin().unwrap(), it)));
    let cosine = |a: &Array1<f32>, b: &Array1<f32>| a.dot(b) / (a.dot(a) * b.dot(b)).sqrt();
    let cosines = [cosine(&fast.embedding, &exact.embedding), cosine(&fast.logits, &exact.logits)];
    assert!(cosines.iter().all(|&cosine| cosine > 0.98), "{cosines:?}");
    assert!((fast.maps[0] - exact.maps[0]).abs() < 0.7, "{fast:?} {exact:?}");
}

#[test]
fn every_instruction_set_gives_the_same_opinion() {
    let on = |kernel| opinion(Verifier::with_kernel(VerifierModel::builtin().unwrap(), kernel));
    let scalar = on(Kernel::Scalar);
    assert!(Kernel::available().into_iter().skip(1).all(|kernel| on(kernel) == scalar));
}

#[test]
fn it_judges_every_map_and_class_of_the_built_in_model() {
    let (verifier, model) = (VerifierModel::builtin().unwrap().metadata, Model::builtin().unwrap());
    assert!(verifier.maps == model.metadata().maps && verifier.classes == model.metadata().classes);
}

#[test]
fn what_is_no_verifier_is_refused() {
    let refusal = |bytes: &[u8]| {
        let verifier = VerifierModel::from_bytes(bytes.to_vec()).and_then(|model| Verifier::new(model, Device::Cpu));
        format!("{:#}", verifier.err().unwrap())
    };
    let mut bytes = VerifierModel::builtin().unwrap().bytes().to_vec();
    assert!(refusal(Model::builtin().unwrap().bytes()).contains("another kind of model"));
    assert!(refusal(&bytes[..100_000]).contains("cut short"));
    let middle = bytes.len() / 2;
    let levels = bytes[middle..].windows(13).position(|name| name == b".widen.levels").unwrap();
    bytes[middle + levels + 100..][..64].fill(127);
    assert!(refusal(&bytes).contains("too large for sums"));
    *bytes.last_mut().unwrap() = b'2';
    assert!(refusal(&bytes).contains("update fovea-edge"));
}
