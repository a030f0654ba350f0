//! `fovea-train verifier`: mines the search's proposals in labelled photos, and fits the verifier's heads on them.

mod conditions;
mod dense;
mod examples;
mod heads;
mod mine;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::{Context, Result};
use fovea_lab::eval::Coverage;
use fovea_net::verifier::{Verifier, VerifierMetadata};
use fovea_net::{Device, Model, Net};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use self::mine::Miner;
pub use self::{dense::Dense, heads::Heads};
use crate::export::verifier::to_model;
use crate::photos::{self, Photo};
use crate::weights::Weights;
use crate::{files, import};

/// The photos whose crops are kept in one file.
const BATCH: usize = 250;
const CROPS: &str = "crops";

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    photos: photos::Options,
    /// The folder for verifier.onnx and the mined crops. The heads learn from all the crops in it, so a later run
    /// adds its photos, and an interrupted one goes on
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Use only so many of the photos, drawn at random
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Another seed takes other crops of the same photos
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u8,
    /// JSON that gives maps the slope, offset and threshold of their verdicts, as `eval pointing` fits them
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    /// The model whose search is mined [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// DINOv2-small's weights: a safetensors file, or hf:OWNER/NAME on Hugging Face
    #[arg(long, value_name = "FILE", default_value = "hf:facebook/dinov2-small")]
    dino: PathBuf,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let calibration = self.calibration.as_deref().map(import::read_calibration).transpose()?.unwrap_or_default();
        let mut coverage = Coverage::default();
        let photos = self.photos.index(&mut coverage)?;
        let net = Net::new(self.model.as_deref().map_or_else(Model::builtin, Model::load)?, Device::Cpu)?;
        let trunk = Weights::load(&self.dino)?;
        let metadata = VerifierMetadata { maps: import::maps(), classes: import::imagenet_classes(), calibration };
        let blank = to_model(&trunk, &Heads::blank(&metadata), &metadata);
        let blank = blank.with_context(|| format!("{} is not DINOv2-small", self.dino.display()))?;
        let blank = Verifier::new(blank, Device::Cpu)?;
        self.mine(&Miner::new(&net, &blank)?, photos, &mut coverage)?;
        let examples = examples::load(&self.out.join(CROPS))?;
        log::info!("fitting the heads on {} crops", examples.len());
        let (heads, metadata) = heads::fit(&examples, metadata)?;
        let path = self.out.join("verifier.onnx");
        files::write(&path, to_model(&trunk, &heads, &metadata)?.bytes())?;
        log::info!("wrote {}; {} photos were faulty", path.display(), coverage.faulty);
        Ok(())
    }

    /// A photo's crops depend on it alone, so any number of threads and of interruptions give the same.
    fn mine(&self, miner: &Miner, photos: Vec<Photo>, coverage: &mut Coverage) -> Result<()> {
        let seed = |photo: &Photo| -> [u8; 32] {
            let digest: [u8; 32] = Sha256::digest(photo.path.as_os_str().as_encoded_bytes()).into();
            digest.map(|byte| byte ^ self.seed)
        };
        let mut photos: Vec<_> = photos.into_iter().map(|photo| (seed(&photo), photo)).collect();
        photos.sort_by_key(|(seed, _)| *seed);
        photos.truncate(self.limit.unwrap_or(usize::MAX));
        for (index, batch) in photos.chunks(BATCH).enumerate() {
            let name = batch.iter().fold(Sha256::new(), |name, (seed, _)| name.chain_update(seed)).finalize();
            let name = u64::from_le_bytes(name[..8].try_into()?);
            let path = self.out.join(CROPS).join(format!("{name:016x}.{}", examples::EXTENSION));
            if !path.exists() {
                let mined = batch.par_iter().map(|(seed, photo)| miner.mine(photo, &mut StdRng::from_seed(*seed)));
                let mined = mined.collect::<Vec<_>>().into_iter();
                let mined = mined.flat_map(|mined| mined.inspect_err(|error| coverage.fault(error))).flatten();
                examples::save(&path, &Vec::from_iter(mined))?;
                log::info!("mined {} of {} photos", index * BATCH + batch.len(), photos.len());
            }
        }
        Ok(())
    }
}
