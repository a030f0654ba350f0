use std::path::Path;

use fovea_lab::eval::translation::design::Place;
use image::{Rgb, RgbImage};
use tch::{Kind, Tensor};
use tempfile::TempDir;

use super::maps::Maps;
use super::*;
use crate::torch::tensors::normalise;
use crate::torch::tests::{CPU, GENERATOR, command};

/// Takes libtorch's generator, and keeps to one thread: more would spin between these tiny steps on a busy machine.
fn alone() -> impl Sized {
    tch::set_num_threads(1);
    GENERATOR.lock()
}

/// Stripes and checks, in two colours.
fn folder(period: u32) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, colour, checked) in [("1.png", [200, 30, 30], 0), ("2.png", [30, 30, 200], 1)] {
        let paint =
            |x: u32, y: u32| Rgb(if (x / period + checked * y / period).is_multiple_of(2) { colour } else { [0; 3] });
        RgbImage::from_fn(40, 40, paint).save(folder.path().join(name)).unwrap();
    }
    folder
}

/// Convolves whole canvases.
fn plain_maps(vgg: &Vgg, objects: &Objects, shown: &[(usize, Place)]) -> Tensor {
    let canvas = |&(object, place): &(usize, Place)| Tensor::from_slice(&objects.shown(object, place));
    let canvases = Tensor::cat(&shown.iter().map(canvas).collect::<Vec<_>>(), 0).view([-1, 224, 224, 3]);
    let mut maps = normalise(&(canvases.permute([0, 3, 1, 2]) / 255.0));
    for (_, numbers) in vgg::BLOCKS {
        for number in numbers {
            let (weight, bias) = vgg.0.layer(&format!("features.{number}"), &maps);
            maps = maps.conv2d(&weight, bias, 1, 1, 1, 1).relu();
        }
        maps = maps.max_pool2d_default(2);
    }
    maps
}

#[test]
fn windows_give_the_maps_and_the_gradients_of_whole_canvases() {
    let (_generator, objects) = (alone(), Objects::open(folder(5).path()).unwrap());
    let mut random = machine::reseed(0, 0);
    let mut vgg = Vgg::random(8, Neck::Gap, CPU);
    vgg.0.0.values_mut().for_each(|tensor| *tensor = (&*tensor + tensor.randn_like() * 0.02).set_requires_grad(true));
    let parameters: Vec<_> = vgg.0.0.values().collect();
    let alone = Place::tested().into_iter().skip(21).step_by(18).map(|place| vec![(1, place)]);
    let together = [0, 1, 0].map(|object| (object, Place::jittered(&mut random))).to_vec();
    for shown in alone.chain([together]) {
        let [ours, plain] = [vgg.maps(Maps::of(&objects, &shown, CPU)), plain_maps(&vgg, &objects, &shown)];
        let error = |ours: &Tensor, plain: &Tensor| ((ours - plain).norm() / plain.norm()).double_value(&[]);
        assert!(error(&ours, &plain) < 1e-5, "{shown:?}");
        let gradients =
            |maps: Tensor| Tensor::run_backward(&[maps.square().sum(Kind::Float)], &parameters, false, false);
        assert!(
            gradients(ours).iter().zip(&gradients(plain)).all(|(ours, plain)| error(ours, plain) < 1e-2),
            "{shown:?}"
        );
    }
}

#[test]
fn on_frozen_layers_pooling_carries_the_choice_further() {
    let (_generator, objects) = (alone(), Objects::open(folder(5).path()).unwrap());
    machine::reseed(0, 0);
    let experiment = Experiment { objects: &objects, machine: CPU };
    let frozen = experiment.freeze(&Vgg::random(8, Neck::Gap, CPU), [Neck::Flat, Neck::Gap]);
    let [flat, pooled] = frozen.map(|frozen| {
        Row::new(Family::Pretrained, String::new(), &[experiment.with_frozen(&frozen, true, 0).unwrap()])
    });
    assert_eq!((flat.learnt.hits, flat.displaced[0].1.mean, flat.displaced[20].1.mean), (1, 1.0, 0.5));
    let (flat, further) = (flat.whole_grid.mean, pooled.whole_grid.mean);
    assert!(pooled.learnt.hits == 1 && further > flat + 0.1, "{flat} {further}");
}

#[test]
fn one_result_has_vggs_rows_and_ours_and_its_runs_are_kept() {
    let (_generator, objects, out) = (alone(), folder(5), TempDir::new().unwrap());
    let run =
        |words: &str, objects: &Path| command(&format!("translation --runs 1 {words} --out"), &[out.path(), objects]);
    run("--start scratch", objects.path()).unwrap();
    let Results::Translation(Scores { rows }) = Report::load(&out.path().join(Report::FILE)).unwrap().results else {
        panic!("the result is of another kind");
    };
    let families: Vec<_> = rows.iter().map(|row| row.family).collect();
    assert_eq!(families, [&[Family::Scratch; 4][..], &[Family::Ours; 2]].concat());
    assert!(rows.iter().all(|row| row.learnt.hits == 1 && row.displaced[0].1.mean == 1.0));
    assert!(["scratch", "ours", "grid"].iter().all(|name| out.path().join(format!("{name}.svg")).is_file()));

    let mut ledger = Ledger::open(out.path(), &Objects::open(objects.path()).unwrap()).unwrap();
    let kept = ledger.outcome("VGG16, from scratch (1/8 width), GAP, seed 0".into(), || panic!("it was run again"));
    assert_eq!(Row::new(Family::Scratch, "GAP".into(), &[kept.unwrap()]).displaced, rows[2].displaced);

    let refusal = |words: &str, objects: &Path| format!("{:#}", run(words, objects).unwrap_err());
    assert!(refusal("", folder(8).path()).contains("its runs are of other objects"));
    assert!(refusal("--from labeller.safetensors", objects.path()).contains("is not a VGG16"));
}
