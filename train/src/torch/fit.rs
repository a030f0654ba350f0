//! `fovea-train labeller`: fits the probe that turns DINOv2's features into maps, and the embedding's axes.

use std::f64::consts::PI;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fovea_io::photo;
use fovea_lab::eval::Coverage;
use image::imageops::{self, FilterType};
use rand::RngExt;
use rand::seq::SliceRandom;
use tch::{Device, Kind, Reduction, Tensor};

use super::boxed::Boxed;
use super::dino::{self, Dino, PATCHES};
use super::labels::{ANIMAL, BATCH, EMBEDDING, MAPS, PROBE, probe};
use super::machine::{self, Machine};
use super::optimiser::{Optimiser, Rule};
use super::run::Progress;
use super::tensors::Tensors;
use crate::photos::{self, Photo};
use crate::{files, import};

/// The most photos with boxes, and with only a class. Their features stay in memory, at 0.9 MB a photo.
const MOST_BOXED: usize = 6000;
const MOST_CLASSED: usize = 4000;
const PHOTOS_A_STEP: usize = 96;
const PEAK_RATE: f64 = 3e-3;
/// In a photo of an animal, at least so many patches are taken to show it, and so many not to.
const SHOWN: (i64, i64) = (120, 400);
/// A mask's patch counts this much more than a box's.
const MASK_WEIGHT: f64 = 2.0;
/// The maps that together make `animal` in a VOC mask.
const VOC_ANIMALS: (i64, i64) = (2, 6);
/// The axes are fitted to one patch in so many.
const AXES_STRIDE: i64 = 37;

#[derive(clap::Args)]
pub struct Fit {
    #[command(flatten)]
    photos: photos::Options,
    /// The safetensors file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[arg(long, default_value_t = 1200, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// DINOv2-small's weights
    #[arg(long, value_name = "WEIGHTS", default_value = dino::DEFAULT)]
    dino: PathBuf,
    #[command(flatten)]
    machine: machine::Options,
}

/// One photo's share of the probe's lesson. Axes are (patch, feature or map).
struct Lesson {
    features: Tensor,
    truth: Tensor,
    weight: Tensor,
    animal: Option<bool>,
}

impl Fit {
    pub fn run(self) -> Result<()> {
        let (machine, mut coverage) = (self.machine.start()?, Coverage::default());
        let mut photos = self.photos.index(&mut coverage)?;
        photos.shuffle(&mut machine::reseed(self.seed, 0));
        let boxed = photos.iter().filter(|photo| photo.is_boxed()).take(MOST_BOXED);
        let taught: Vec<_> =
            boxed.chain(photos.iter().filter(|photo| photo.has_animal().is_some()).take(MOST_CLASSED)).collect();
        let lessons = lessons(&taught, &Dino::load(&self.dino, machine)?, &mut coverage);
        ensure!(lessons.iter().any(|lesson| lesson.animal.is_none()), "a labeller needs some photos with boxes");
        log::info!("fitting to {} photos; {} are faulty", lessons.len(), coverage.faulty);
        let mut labeller = self.train_probe(&lessons, machine);
        let sample: Vec<_> = lessons.iter().map(|lesson| lesson.features.slice(0, 0, None, AXES_STRIDE)).collect();
        let sample = Tensor::cat(&sample, 0).to_kind(Kind::Float);
        let (_, axes) = sample.tr().cov(1, None::<Tensor>, None).linalg_eigh("L");
        labeller.0.insert("axes".into(), axes.flip([1]).narrow(1, 0, EMBEDDING));
        labeller.0.insert("mean".into(), sample.mean_dim(0, false, None));
        files::write(&self.out, &labeller.serialise(None)?)
    }

    fn train_probe(&self, lessons: &[Lesson], machine: Machine) -> Tensors {
        let mut labeller = Tensors::default();
        PROBE.iter().for_each(|(layer, shape)| labeller.add_random(layer, shape, true, machine.device));
        let mut optimiser = Optimiser::new(Rule::AdamW { betas: [0.9, 0.999], clip: None });
        labeller.0.iter().for_each(|(name, tensor)| optimiser.add(name, tensor, 1.0, 0.1));
        let (steps, mut progress) = (self.steps as usize, Progress::new("fitting", 0, self.steps as usize));
        for step in 0..steps {
            let mut random = machine::reseed(self.seed, 1 + step as u64);
            let batch: Vec<_> =
                (0..PHOTOS_A_STEP.min(lessons.len())).map(|_| &lessons[random.random_range(..lessons.len())]).collect();
            let loss = loss(&labeller, &batch, machine.device);
            optimiser.step(&loss, step, one_cycle((step as f64 + 0.5) / steps as f64));
            progress.report(step + 1, || format!("loss {:.3}", loss.double_value(&[])));
        }
        labeller
    }
}

/// Rises for the first three tenths of the run, and then falls.
fn one_cycle(done: f64) -> f64 {
    let height = (done / 0.3).min((1.0 - done) / 0.7);
    PEAK_RATE * (1.0 - (PI * height).cos()) / 2.0
}

fn lessons(photos: &[&Photo], dino: &Dino, coverage: &mut Coverage) -> Vec<Lesson> {
    let (mut lessons, mut progress) = (Vec::new(), Progress::new("reading", 0, photos.len()));
    for batch in photos.chunks(BATCH) {
        let read = |photo: &&Photo| {
            anyhow::Ok((dino::stretch(&photo::open_rgb(&photo.path)?), (truth(photo)?, photo.has_animal())))
        };
        let read = batch.iter().map(read).filter_map(|photo| photo.inspect_err(|error| coverage.fault(error)).ok());
        let (squares, known): (Vec<_>, Vec<_>) = read.unzip();
        let features = if squares.is_empty() { Vec::new() } else { dino.patches(&squares).unbind(0) };
        for (features, (maps, animal)) in features.into_iter().zip(known) {
            let [truth, weight] = maps.map(|maps| maps.flatten(1, 2).tr().to_kind(Kind::Half));
            lessons.push(Lesson { features: features.to_kind(Kind::Half), truth, weight, animal });
        }
        progress.report(lessons.len(), String::new);
    }
    lessons
}

/// What each (map, row, column) should be, and how much it counts. Between a box's core and its edge, nothing is known.
fn truth(photo: &Photo) -> Result<[Tensor; 2]> {
    let stem = Path::new(photo.path.file_name().unwrap_or_default()).with_extension("png");
    let mask = photo.path.with_file_name("../SegmentationClass").join(stem);
    if photo.is_boxed() && mask.is_file() {
        let maps = mask_maps(&mask)?;
        return Ok([maps.shallow_clone(), maps.full_like(MASK_WEIGHT)]);
    }
    let Boxed { outer, core } = photo.boxed();
    Ok([core.shallow_clone(), core - outer + 1.0])
}

/// VOC colours its classes, in alphabetical order from 1, by dealing their numbers' bits out to red, green and blue.
fn mask_maps(mask: &Path) -> Result<Tensor> {
    let patches = imageops::resize(&photo::open_rgb(mask)?, PATCHES as u32, PATCHES as u32, FilterType::Nearest);
    let maps = import::maps();
    let map = |name: &String| {
        let class = 1 + maps[1..].iter().filter(|other| *other < name).count();
        let colour = [0, 1, 2].map(|channel| ((class >> channel & 1) << 7 | (class >> (channel + 3) & 1) << 6) as u8);
        patches.pixels().map(move |patch| f32::from(patch.0 == colour))
    };
    let maps = Tensor::from_slice(&maps.iter().flat_map(map).collect::<Vec<_>>()).view([MAPS, PATCHES, PATCHES]);
    maps.get(ANIMAL).copy_(&maps.narrow(0, VOC_ANIMALS.0, VOC_ANIMALS.1).amax([0], false));
    Ok(maps)
}

/// Masks and boxes teach every map. Photos with only a class widen `animal` to all species.
fn loss(labeller: &Tensors, batch: &[&Lesson], device: Device) -> Tensor {
    let stack = |part: fn(&Lesson) -> &Tensor| {
        Tensor::stack(&batch.iter().map(|lesson| part(lesson)).collect::<Vec<_>>(), 0).to(device).to_kind(Kind::Float)
    };
    let those = |animal: bool| {
        Tensor::from_slice(&batch.iter().map(|lesson| f32::from(lesson.animal == Some(animal))).collect::<Vec<_>>())
            .to(device)
    };
    let logits = probe(labeller, &stack(|lesson| &lesson.features).dropout(0.1, true));
    let (truth, weight) = (stack(|lesson| &lesson.truth), stack(|lesson| &lesson.weight));
    let placed = logits.binary_cross_entropy_with_logits(&truth, Some(weight), None, Reduction::Mean) * MAPS;
    let (ranked, _) = logits.select(2, ANIMAL).sort(1, true);
    let cost = |wrong_log_odds: Tensor| wrong_log_odds.softplus().mean_dim(1, false, None);
    let shown = cost(-ranked.narrow(1, 0, SHOWN.0)) + cost(ranked.narrow(1, -SHOWN.1, SHOWN.1));
    placed + (those(true) * shown * 0.3 + those(false) * cost(ranked) * 0.5).mean(None)
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};

    use super::*;

    #[test]
    fn a_mask_is_read_in_vocs_colours() {
        let file = tempfile::Builder::new().suffix(".png").tempfile().unwrap();
        let (dog, person) = (Rgb([64, 0, 128]), Rgb([192, 128, 128]));
        RgbImage::from_fn(64, 64, |x, _| if x < 16 { dog } else { person }).save(file.path()).unwrap();
        let shares =
            Vec::<f32>::try_from(mask_maps(file.path()).unwrap().flatten(1, 2).mean_dim(1, false, None)).unwrap();
        let shown: Vec<_> = import::maps().into_iter().zip(shares).filter(|(_, share)| *share > 0.0).collect();
        assert_eq!(shown, [("animal".into(), 0.25), ("person".into(), 0.75), ("dog".into(), 0.25)]);
    }
}
