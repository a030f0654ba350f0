//! `locate`: finds a target in photos.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use fovea_core::picture::Picture;
use fovea_io::file::Inputs;
use fovea_io::photo;
use fovea_net::Net;
use fovea_robot::overlay::{BoxMark, Overlay};
use fovea_robot::report::rounded_box;
use fovea_robot::store;
use fovea_track::search::{self, Located, Object, Policy};
use fovea_track::target::Target;
use rayon::prelude::*;
use serde::Serialize;

use super::engine::{Engine, ThresholdFlag};
use super::output::{self, rounded};

/// Photos that each thread takes before the results so far are printed, in order.
const BATCH: usize = 16;

/// Where to draw a photo's result, and the photo.
type Job = (Option<PathBuf>, PathBuf);

#[derive(Args)]
pub struct Locate {
    /// Photos, or folders of them
    #[arg(required = true, value_name = "PHOTO")]
    photos: Vec<PathBuf>,
    /// What to find: animal, person, dog, an ImageNet label, a WordNet name or a name from `teach`
    #[arg(long, value_name = "NAME")]
    target: String,
    #[command(flatten)]
    threshold: ThresholdFlag,
    #[command(flatten)]
    search: Search,
    /// Find every one in each photo, and not only the likeliest
    #[arg(long)]
    all: bool,
    /// Print a line of JSON for each photo
    #[arg(long)]
    json: bool,
    /// Draw the likelihood map, the fixations and the answer on each photo, as DIR/NAME-located.png
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    engine: Engine,
}

/// The flags that choose a search.
#[derive(Args, Clone, Copy)]
pub struct Search {
    #[arg(long = "search", value_enum, default_value_t)]
    pub method: Method,
    /// The most glimpses that a saccade search may take
    #[arg(long, value_name = "N", default_value_t = Policy::default().glimpses as u8)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    pub glimpses: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// A few glimpses, each at the likeliest place
    #[default]
    Saccade,
    /// The paper's 121 fixed views
    Grid,
}

impl Search {
    pub fn run(self, net: &Net, policy: Policy, picture: &Picture, target: &Target) -> Result<Located> {
        match self.method {
            Method::Saccade => {
                search::locate(net, picture, target, &Policy { glimpses: self.glimpses.into(), ..policy })
            }
            Method::Grid if policy.threshold.is_some() => {
                bail!("--threshold is for the saccade search, not the paper's grid")
            }
            Method::Grid => search::grid::locate(net, picture, target),
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    image: String,
    target: &'a str,
    found: bool,
    x: f64,
    y: f64,
    probability: f64,
    /// `None` unless it is found.
    #[serde(rename = "box")]
    bounds: Option<[f64; 4]>,
    label: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    objects: Option<Vec<Listed<'a>>>,
    glimpses: usize,
    /// Decoding and searching.
    ms: f64,
}

#[derive(Serialize)]
struct Listed<'a> {
    x: f64,
    y: f64,
    probability: f64,
    #[serde(rename = "box")]
    bounds: [f64; 4],
    label: &'a str,
}

impl Locate {
    pub fn run(self) -> Result<()> {
        let net = self.engine.start()?;
        let (target, policy) =
            (store::resolve(&net, &self.target)?.target, self.threshold.over(self.engine.policy(&net)));
        net.prepare(policy.retina(&net))?;
        let mut jobs = self.jobs()?.into_iter().peekable();
        let (mut photos, mut failures) = (0, 0);
        while jobs.peek().is_some() {
            let batch: Vec<_> = jobs.by_ref().take(BATCH * rayon::current_num_threads()).collect();
            let locate = |(drawing, photo): Job| self.locate(&net, policy, &target, &photo, drawing);
            for result in batch.into_par_iter().map(|job| job.and_then(locate)).collect::<Vec<_>>() {
                photos += 1;
                match result {
                    Ok(line) if self.json => output::json_line(&line)?,
                    Ok(line) => output::line(&line)?,
                    Err(error) => {
                        failures += 1;
                        log::error!("{error:#}");
                    }
                }
            }
        }
        ensure!(failures == 0, "{failures} of {photos} photos failed");
        Ok(())
    }

    fn jobs(&self) -> Result<Vec<Result<Job>>> {
        let mut names = HashSet::new();
        let mut job = |photo: PathBuf| (self.out.as_ref().map(|out| out.join(drawing_name(&photo, &mut names))), photo);
        let jobs: Vec<_> =
            self.photos.iter().flat_map(|path| photos_at(path)).map(|photo| photo.map(&mut job)).collect();
        let mut drawings = jobs.iter().flatten().filter_map(|(drawing, _)| drawing.as_ref());
        if let Some(first) = drawings.next() {
            let inputs = Inputs::from_iter(jobs.iter().flatten().map(|(_, photo)| photo).chain(self.engine.inputs()));
            inputs.check_output(first)?;
            drawings.try_for_each(|drawing| inputs.check_distinct(drawing))?;
        }
        Ok(jobs)
    }

    fn locate(
        &self,
        net: &Net,
        policy: Policy,
        target: &Target,
        photo: &Path,
        drawing: Option<PathBuf>,
    ) -> Result<Line<'_>> {
        let started = Instant::now();
        let picture = photo::open(photo)?;
        let located = self.search.run(net, policy, &picture, target)?;
        let objects = search::objects(net, &picture, target, &located, if self.all { usize::MAX } else { 1 }, &policy)?;
        let listed = |&Object { at, bounds, probability }: &Object| Listed {
            x: rounded(at.x, 1),
            y: rounded(at.y, 1),
            probability: rounded(probability, 4),
            bounds: rounded_box(bounds),
            label: &self.target,
        };
        let line = Line {
            image: photo.display().to_string(),
            target: &self.target,
            found: located.found,
            x: rounded(located.at.x, 1),
            y: rounded(located.at.y, 1),
            probability: rounded(located.probability, 4),
            bounds: objects.first().map(|object| rounded_box(object.bounds)),
            label: located.found.then_some(&self.target),
            objects: self.all.then(|| objects.iter().map(listed).collect()),
            glimpses: located.fixations.len(),
            ms: rounded(1e3 * started.elapsed().as_secs_f64(), 2),
        };
        if let Some(path) = drawing {
            output::save_picture(&draw(&picture, &located, &objects, &line.verdict()), &path)?;
        }
        Ok(line)
    }
}

impl Line<'_> {
    fn verdict(&self) -> String {
        format!("{} {}", self.target, if self.found { "found" } else { "not found" })
    }
}

impl std::fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { image, found, x, y, probability, glimpses, ms, .. } = self;
        let (verdict, place) = (self.verdict(), if *found { " at" } else { "; best guess" });
        write!(
            f,
            "{image}: {verdict}{place} ({x:.0}, {y:.0}), probability {probability:.2}, {glimpses} glimpses, {ms:.0} ms"
        )?;
        let corners = |[left, top, right, bottom]: [f64; 4]| format!("box {left:.0},{top:.0},{right:.0},{bottom:.0}");
        let Some(objects) = &self.objects else {
            return self.bounds.iter().try_for_each(|&bounds| write!(f, ", {}", corners(bounds)));
        };
        objects.iter().try_for_each(|it| write!(f, "\n  {}, probability {:.2}", corners(it.bounds), it.probability))
    }
}

/// The photo, or the folder's photos.
pub fn photos_at(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    match photo::list(path) {
        Ok(photos) if photos.is_empty() => vec![Err(anyhow::anyhow!("the folder {} holds no photos", path.display()))],
        Ok(photos) => photos.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }
}

/// A name that is not the photo's own, and that no earlier photo's drawing has taken.
fn drawing_name(photo: &Path, taken: &mut HashSet<String>) -> String {
    let stem = photo.file_stem().unwrap_or_default().to_string_lossy();
    let (mut name, mut number) = (format!("{stem}-located.png"), taken.len());
    while !taken.insert(name.to_lowercase()) {
        number += 1;
        name = format!("{stem}-{number}-located.png");
    }
    name
}

pub fn draw(picture: &Picture, located: &Located, objects: &[Object], verdict: &str) -> image::RgbImage {
    let mut image = picture.to_rgb();
    let mark = |(index, object): (usize, &Object)| BoxMark {
        bounds: object.bounds,
        label: format!("{:.2}", object.probability),
        is_seen: true,
        is_main: index == 0,
    };
    let overlay = Overlay {
        size: picture.size(),
        likelihood: Some(located.likelihood.view()),
        // A scan with a view for every cell has no path worth drawing, and its marks would hide the map.
        fixations: if located.fixations.len() == located.likelihood.len() { &[] } else { &located.fixations },
        boxes: &Vec::from_iter(objects.iter().enumerate().map(mark)),
        answer: Some(located.at),
        found: located.found,
        caption: &format!("{verdict}, p = {:.2}", located.probability),
    };
    overlay.draw(&mut image);
    image
}
