use std::path::Path;

use clap::Parser;
use fovea_net::verifier::{LAYERS, PATCH, VerifierModel, WIDTH};
use fovea_track::search::{self, Policy};
use fovea_track::target::Target;
use half::f16;
use rand::RngExt;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::*;

/// A file with DINOv2-small's names and shapes, and random weights.
fn random_trunk() -> Vec<u8> {
    let mut shapes = vec![
        ("embeddings.cls_token".to_owned(), vec![1, 1, WIDTH]),
        ("embeddings.position_embeddings".to_owned(), vec![1, 101, WIDTH]),
    ];
    let mut layer = |name: &str, shape: &[usize]| {
        shapes.extend([(format!("{name}.weight"), shape.to_vec()), (format!("{name}.bias"), vec![shape[0]])]);
    };
    layer("embeddings.patch_embeddings.projection", &[WIDTH, 3, PATCH, PATCH]);
    layer("layernorm", &[WIDTH]);
    for name in (0..LAYERS).map(|index| format!("encoder.layer.{index}")) {
        for part in ["attention.query", "attention.key", "attention.value", "output.dense"] {
            layer(&format!("{name}.attention.{part}"), &[WIDTH, WIDTH]);
        }
        layer(&format!("{name}.mlp.fc1"), &[4 * WIDTH, WIDTH]);
        layer(&format!("{name}.mlp.fc2"), &[WIDTH, 4 * WIDTH]);
        ["norm1", "norm2"].into_iter().for_each(|norm| layer(&format!("{name}.{norm}"), &[WIDTH]));
    }
    let scale = |index: usize| format!("encoder.layer.{}.layer_scale{}.lambda1", index / 2, index % 2 + 1);
    shapes.extend((0..2 * LAYERS).map(|index| (scale(index), vec![WIDTH])));
    let mut random = StdRng::seed_from_u64(0);
    let halves: Vec<_> = (0..4 * WIDTH * WIDTH).map(|_| f16::from_f32(random.random_range(-0.1..0.1))).collect();
    let view = |shape: Vec<usize>| {
        let bytes = bytemuck::cast_slice(&halves[..shape.iter().product()]);
        TensorView::new(Dtype::F16, shape, bytes).unwrap()
    };
    safetensors::serialize(shapes.into_iter().map(|(name, shape)| (name, view(shape))), None).unwrap()
}

#[test]
fn a_run_makes_a_verifier_of_what_its_photos_teach_and_goes_on_from_its_crops() {
    let folder = tempfile::tempdir().unwrap();
    let (path, asset) =
        (|name: &str| folder.path().join(name), Path::new(env!("CARGO_MANIFEST_DIR")).join("../assets"));
    let write = |name: &str, bytes: &[u8]| files::write(&path(name), bytes).unwrap();
    for number in 0..12 {
        let (photo, boxes) = [("cat.jpg", "0 0.42 0.5 0.76 1"), ("mountains.jpg", "")][number % 2];
        write(&format!("set/images/{number}.jpg"), &std::fs::read(asset.join(photo)).unwrap());
        write(&format!("set/labels/{number}.txt"), boxes.as_bytes());
    }
    write("set/classes.txt", b"cat");
    write("trunk.safetensors", &random_trunk());
    let run = |limit: &str| {
        let [set, out, trunk] = ["set", "out", "trunk.safetensors"].map(|name| path(name).display().to_string());
        let line = ["", "verifier", &set, "--out", &out, "--dino", &trunk, "--limit", limit];
        crate::Command::parse_from(line).run().unwrap();
        std::fs::read(path("out/verifier.onnx")).unwrap()
    };
    let file = run("12");
    assert!(run("0") == file, "the crops alone give the same verifier");

    let net = Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap();
    let net = net.with_verifier(VerifierModel::from_bytes(file).unwrap()).unwrap();
    assert_eq!(net.verifier().unwrap().metadata().maps, ["animal", "cat"]);
    let is_found = |target: &str, photo: &str| {
        let (target, photo) = (Target::resolve(target, net.metadata())?, fovea_io::photo::open(&asset.join(photo))?);
        search::locate(&net, &photo, &target, &Policy::default()).map(|located| located.found)
    };
    assert!(is_found("cat", "cat.jpg").unwrap() && !is_found("cat", "mountains.jpg").unwrap());
    assert!(is_found("dog", "dogs.jpg").unwrap_err().to_string().contains("cannot judge"));
}
