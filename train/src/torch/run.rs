//! Takes a net through a course of steps, with checkpoints to resume from and a record of its progress.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use fovea_lab::statistics::{Mean, Rate};
use fovea_net::{Metadata, Net, ScoreCalibration};
use rand::rngs::StdRng;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tch::Tensor;

use super::machine;
use super::optimiser::Optimiser;
use super::resnet::ResNet;
use super::tensors::{Tensors, tensor};
use crate::checkpoint::{self, Header};
use crate::weights::Weights;
use crate::{export, files};

const REPORT_EVERY: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The steps between checkpoints
    #[arg(long, value_name = "STEPS", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    pub every: u32,
}

/// Parses a learning rate.
pub fn rate(text: &str) -> Result<f64> {
    text.parse().ok().filter(|rate| *rate > 0.0 && *rate <= 1.0).context("a rate is above 0 and at most 1")
}

/// Parses a loss's weight.
pub fn weight(text: &str) -> Result<f64> {
    text.parse().ok().filter(|weight| (0.0..=1000.0).contains(weight)).context("a weight is from 0 to 1000")
}

pub struct Lesson {
    /// Each loss, with its name and its weight in their sum.
    pub losses: Vec<(&'static str, f64, Tensor)>,
    pub rate: f64,
}

/// What a net is taught.
pub trait Course {
    fn steps(&self) -> usize;

    /// All that decides the course, but the seed and the first weights.
    fn settings(&self) -> Value;

    fn lesson(&mut self, net: &mut ResNet, step: usize, random: &mut StdRng) -> Result<Lesson>;

    /// Shares what the course remembers from step to step.
    fn state(&self) -> Vec<(String, Tensor)> {
        Vec::new()
    }

    /// Writes what the robot is to run into the run's folder.
    fn export(&self, weights: &Weights, header: &Header, folder: &Path) -> Result<Net> {
        let net = export::to_net(weights, header.padding, &header.metadata)?;
        export::save(&net, &folder.join("model.onnx"))?;
        Ok(net)
    }

    /// Measures the model on photos that it does not learn from, if there are any.
    fn check(&self, net: &Net) -> Result<Vec<(&'static str, Rate)>>;

    /// Fits the finished model's thresholds, if it has maps.
    fn calibration(&self, _: &Net) -> Result<BTreeMap<String, ScoreCalibration>> {
        Ok(BTreeMap::new())
    }
}

/// A short name for a list of photos, whatever folder it is given from.
pub fn fingerprint<'a>(photos: impl Iterator<Item = &'a Path>) -> String {
    let names = photos.map(|photo| photo.file_name().unwrap_or_default().as_encoded_bytes());
    let (count, hash) = names.fold((0, Sha256::new()), |(count, hash), name| (count + 1, hash.chain_update(name)));
    format!("{count} ({:02x?})", &hash.finalize()[..4])
}

pub struct Run<'a> {
    pub folder: &'a Path,
    pub options: Options,
    pub net: ResNet,
    pub optimiser: Optimiser,
    pub metadata: Metadata,
}

impl Run<'_> {
    /// Starts from the folder's checkpoint if it has one, and leaves what the course exports there.
    pub fn follow(mut self, course: &mut dyn Course) -> Result<ResNet> {
        let _lock = lock(self.folder)?;
        let mut header = self.header(course)?;
        self.resume(course, &mut header)?;
        let (mut progress, mut means) =
            (Progress::new("step", header.step, course.steps()), BTreeMap::<_, Mean>::new());
        while header.step < course.steps() {
            let mut random = machine::reseed(self.options.seed, header.step as u64);
            let Lesson { losses, rate } = course.lesson(&mut self.net, header.step, &mut random)?;
            let total: Tensor = losses.iter().map(|(_, weight, loss)| loss * *weight).sum();
            self.optimiser.step(&total, header.step, rate);
            header.step += 1;
            ensure!(total.double_value(&[]).is_finite(), "the loss overflowed at step {}; lower --rate", header.step);
            losses.iter().for_each(|(name, _, loss)| means.entry(*name).or_default().record(loss.double_value(&[])));
            progress.report(header.step, || {
                means.iter().map(|(name, loss)| format!("{name} {:.3}  ", loss.mean)).collect()
            });
            if header.step.is_multiple_of(self.options.every as usize) || header.step == course.steps() {
                self.save(course, &header, std::mem::take(&mut means))?;
            }
        }
        let net = self.store(course, &header)?;
        header.metadata.calibration = course.calibration(&net)?;
        self.store(course, &header)?;
        Ok(self.net)
    }

    fn header(&self, course: &dyn Course) -> Result<Header> {
        let mut settings: Map<_, _> = serde_json::from_value(course.settings())?;
        let first = self.net.tensors["conv1.weight"].abs().sum(tch::Kind::Double);
        settings.insert("first weights".into(), format!("{:.3}", first.double_value(&[])).into());
        settings.insert("seed".into(), self.options.seed.into());
        Ok(Header {
            format: checkpoint::FORMAT,
            step: 0,
            settings,
            padding: self.net.padding,
            metadata: self.metadata.clone(),
        })
    }

    /// Shares every tensor that a checkpoint holds.
    fn tensors(&self, course: &dyn Course) -> Tensors {
        let net = self.net.tensors.0.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone()));
        Tensors(net.chain(self.optimiser.state()).chain(course.state()).collect())
    }

    fn resume(&self, course: &dyn Course, header: &mut Header) -> Result<()> {
        let path = self.folder.join(checkpoint::FILE);
        if !path.exists() {
            return Ok(());
        }
        let (saved, weights) = checkpoint::load(&path)?;
        if let Some((name, now)) = header.settings.iter().find(|(name, now)| saved.settings.get(*name) != Some(now)) {
            let (folder, then) = (self.folder.display(), saved.settings.get(name).unwrap_or_default());
            bail!("{folder} holds another run, with {name} {then} rather than {now}; choose another --out");
        }
        for (name, mut current) in self.tensors(course).0 {
            let saved = weights.0.get(&name).with_context(|| format!("{} has no {name}", path.display()))?;
            tch::no_grad(|| current.f_copy_(&tensor(saved.view())))?;
        }
        header.step = saved.step;
        log::info!("resuming {} after step {}", self.folder.display(), saved.step);
        Ok(())
    }

    /// Exporting comes first, since it refuses weights that have overflowed.
    fn store(&self, course: &dyn Course, header: &Header) -> Result<Net> {
        let net = course.export(&self.net.tensors.weights()?, header, self.folder)?;
        let entries = HashMap::from([(checkpoint::HEADER_KEY.to_owned(), serde_json::to_string(header)?)]);
        files::write(&self.folder.join(checkpoint::FILE), &self.tensors(course).serialise(Some(entries))?)?;
        Ok(net)
    }

    fn save(&self, course: &dyn Course, header: &Header, losses: BTreeMap<&str, Mean>) -> Result<()> {
        let net = self.store(course, header)?;
        let checks = BTreeMap::from_iter(course.check(&net)?);
        checks.iter().for_each(|(name, rate)| log::info!("step {}: {name} {rate}", header.step));
        let losses: BTreeMap<_, _> = losses.into_iter().map(|(name, loss)| (name, loss.mean)).collect();
        let line = json!({"format": checkpoint::FORMAT, "step": header.step, "losses": losses, "checks": checks});
        let path = self.folder.join("progress.jsonl");
        let append =
            || File::options().create(true).append(true).open(&path)?.write_all(format!("{line}\n").as_bytes());
        append().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Two runs in one folder would overwrite each other's checkpoints.
pub fn lock(folder: &Path) -> Result<File> {
    let file = fs::create_dir_all(folder).and_then(|()| File::create(folder.join(".lock")));
    let file = file.with_context(|| format!("cannot write in {}", folder.display()))?;
    file.try_lock().with_context(|| format!("another run is using {}", folder.display()))?;
    Ok(file)
}

/// Says now and then how far a long job is.
pub struct Progress {
    job: &'static str,
    first: usize,
    total: usize,
    started: Instant,
    reported: Instant,
}

impl Progress {
    pub fn new(job: &'static str, first: usize, total: usize) -> Self {
        Self { job, first, total, started: Instant::now(), reported: Instant::now() }
    }

    pub fn report(&mut self, done: usize, detail: impl FnOnce() -> String) {
        if self.reported.elapsed() >= REPORT_EVERY || done == self.total {
            let left =
                self.started.elapsed().as_secs_f64() * (self.total - done) as f64 / (done - self.first).max(1) as f64;
            log::info!("{} {done}/{}, {:.0} min left  {}", self.job, self.total, left / 60.0, detail().trim_end());
            self.reported = Instant::now();
        }
    }
}
