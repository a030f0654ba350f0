//! Labels photos with DINOv2: the maps' probabilities and an embedding, for each of 32 × 32 patches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fovea_io::photo;
use fovea_lab::eval::Coverage;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tch::{Device, Kind, Tensor};

use super::boxed::Boxed;
use super::dino::{self, Dino, FEATURES, PATCHES};
use super::machine::Machine;
use super::run::Progress;
use super::tensors::Tensors;
use crate::files;
use crate::photos::Photo;
use crate::weights::Weights;

pub const MAPS: i64 = 21;
pub use crate::photos::ANIMAL;
pub const PERSON: i64 = 1;
pub const EMBEDDING: i64 = 128;
/// The probe's layers, with their weights' shapes.
pub const PROBE: [(&str, [i64; 2]); 2] = [("1", [512, FEATURES]), ("3", [MAPS, 512])];
/// The photos that DINOv2 takes at once.
pub const BATCH: usize = 16;

/// The one that the shipped model learnt from. Another turns the embedding's axes.
const BUILTIN: &[u8] = include_bytes!("../../labeller.safetensors");
/// The least probability of a patch in the core of a box.
const CORE: f64 = 0.7;
const SHAPE: [i64; 3] = [MAPS + EMBEDDING, PATCHES, PATCHES];
/// Part of a labels file's name, so that one of another format is never read.
const FORMAT: &str = "labels 1: float16, channel by row by column";

/// Each patch's log-odds for each map.
pub fn probe(labeller: &Tensors, patches: &Tensor) -> Tensor {
    labeller.linear(PROBE[1].0, &labeller.linear(PROBE[0].0, patches).gelu("none"))
}

/// Scales vectors along `axis` to a length of 1.
pub fn unit(vectors: &Tensor, axis: i64) -> Tensor {
    vectors / vectors.norm_scalaropt_dim(2, [axis], true).clamp_min(1e-12)
}

/// A photo whose labels are on disk.
pub struct Labelled {
    pub photo: Photo,
    file: PathBuf,
}

impl Labelled {
    /// (maps then embedding, row, column), in fp16. Where the photo has boxes, they overrule the probe.
    pub fn labels(&self) -> Result<Tensor> {
        let bytes = std::fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        ensure!(
            bytes.len() as i64 == 2 * SHAPE.iter().product::<i64>(),
            "{} is damaged; delete it",
            self.file.display()
        );
        let labels = Tensor::from_data_size(&bytes, &SHAPE, Kind::Half);
        if self.photo.is_boxed() {
            let (Boxed { outer, core }, mut maps) = (self.photo.boxed(), labels.narrow(0, 0, MAPS));
            maps.copy_(&(&maps * outer).maximum(&(core * CORE)));
        }
        Ok(labels)
    }
}

pub struct Labeller {
    tensors: Tensors,
    dino: Dino,
    /// Of all that decides the labels but the photo.
    hash: Sha256,
    cache: PathBuf,
}

impl Labeller {
    pub fn new(labeller: Option<&Path>, dino: &Path, cache: PathBuf, machine: Machine) -> Result<Self> {
        let read = || {
            let bytes = labeller.map_or_else(|| Ok(BUILTIN.into()), files::read)?;
            let tensors = Tensors::new(&Weights::parse(&bytes)?, machine.device);
            PROBE.iter().try_for_each(|(layer, shape)| tensors.check_shape(&format!("{layer}.weight"), shape))?;
            tensors.check_shape("mean", &[FEATURES])?;
            tensors.check_shape("axes", &[FEATURES, EMBEDDING])?;
            anyhow::Ok((tensors, Sha256::new_with_prefix(FORMAT).chain_update(bytes)))
        };
        let (tensors, hash) = read().context("cannot use the labeller; `fovea-train labeller` makes one")?;
        Ok(Self { tensors, dino: Dino::load(dino, machine)?, hash: hash.chain_update(files::read(dino)?), cache })
    }

    /// Labels the photos that the cache lacks. Each one that cannot be read is named, counted and left out.
    pub fn label(&self, photos: Vec<Photo>, coverage: &mut Coverage) -> Result<Vec<Labelled>> {
        let (hash, cache) = (&self.hash, &self.cache);
        let prepare = |photo: Photo| {
            let bytes = std::fs::read(&photo.path).with_context(|| photo.path.display().to_string())?;
            let name: String =
                hash.clone().chain_update(bytes).finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            let file = cache.join(&name[..2]).join(name);
            let square = (!file.is_file()).then(|| photo::open_rgb(&photo.path)).transpose()?;
            Ok((Labelled { photo, file }, square.as_ref().map(dino::stretch)))
        };
        let (mut progress, mut labelled) = (Progress::new("labelling", 0, photos.len()), Vec::new());
        let mut photos = photos.into_iter().peekable();
        while photos.peek().is_some() {
            let batch: Vec<Result<_>> =
                Vec::from_iter(photos.by_ref().take(BATCH)).into_par_iter().map(prepare).collect();
            let (mut files, mut squares) = (Vec::new(), Vec::new());
            for (photo, square) in
                batch.into_iter().filter_map(|photo| photo.inspect_err(|error| coverage.fault(error)).ok())
            {
                files.extend(square.is_some().then(|| photo.file.clone()));
                squares.extend(square);
                labelled.push(photo);
            }
            if !squares.is_empty() {
                self.store(&self.dino.patches(&squares), &files)?;
            }
            progress.report(labelled.len(), String::new);
        }
        ensure!(!labelled.is_empty(), "no photo can be trained on ({} are faulty)", coverage.faulty);
        Ok(labelled)
    }

    fn store(&self, patches: &Tensor, files: &[PathBuf]) -> Result<()> {
        let embedding = unit(&(patches - &self.tensors["mean"]).matmul(&self.tensors["axes"]), -1);
        let labels = Tensor::cat(&[probe(&self.tensors, patches).sigmoid(), embedding], -1);
        let labels = labels.transpose(1, 2).to_kind(Kind::Half).to(Device::Cpu).contiguous();
        for (labels, file) in labels.unbind(0).iter().zip(files) {
            let mut bytes = vec![0; 2 * labels.numel()];
            labels.copy_data_u8(&mut bytes, labels.numel());
            files::write(file, &bytes)?;
        }
        Ok(())
    }
}
