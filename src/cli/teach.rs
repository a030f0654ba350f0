//! `teach`: a new target from photos, more examples of one, or things that a built-in one is to ignore.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_io::file::Inputs;
use fovea_io::photo;
use fovea_net::Net;
use fovea_robot::overlay::{example_sheet, numbered_sheet};
use fovea_robot::store::{Added, Store};
use fovea_track::ignore::{IgnoreList, Ignored, Thing};
use fovea_track::search::{self, Policy};
use fovea_track::target::Target;
use fovea_track::teach::{Count, Example, MAX_EXAMPLES, Name, Role, Subject};
use serde::Serialize;

use super::engine::Engine;
use super::locate::photos_at;
use super::output::{self, rounded};
use super::values;

#[derive(Args)]
#[command(after_help = "Example: fovea-edge teach \"my mug\" desk.jpg --at 410,260 --out taught.png")]
pub struct Teach {
    /// What --target will call it: any text but a built-in name. A name that was taught before is added to, and a
    /// built-in one takes only --not
    name: Name,
    /// Photos that show it, or folders of them
    #[arg(value_name = "PHOTO", required_unless_present = "not")]
    photos: Vec<PathBuf>,
    /// Counter-examples: photos of things that it must not be taken for
    #[arg(long, value_name = "PHOTO", num_args = 1..)]
    not: Vec<PathBuf>,
    /// The object's middle, in pixels from the top left of the upright photo. Give it once for all photos, or once
    /// for each, with those of --not last [default: the lone object on a plain backdrop, or else the photo's middle]
    #[arg(long, value_name = "X,Y", value_parser = values::pixel, allow_hyphen_values = true)]
    at: Vec<Pixel>,
    /// Half of the object's size, given as --at is [default: an estimate]
    #[arg(long, value_name = "PIXELS", value_parser = values::within(1.0..=1e6))]
    radius: Vec<f64>,
    /// Draw all of the target's examples, each with a ring around what was taken
    #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
    out: Option<PathBuf>,
    /// Print what was taught as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: Engine,
}

/// A photo, and what the user said of it.
struct Shown {
    photo: PathBuf,
    role: Role,
    at: Option<Pixel>,
    radius: Option<f32>,
}

/// What was taken from a photo, in its own pixels.
#[derive(Serialize)]
struct Taken {
    image: String,
    role: Role,
    x: f64,
    y: f64,
    radius: f64,
}

#[derive(Serialize)]
struct Taught<'a> {
    name: &'a Name,
    taken: Vec<Taken>,
    /// How many of those the target did not have.
    new: usize,
    #[serde(flatten)]
    count: Count,
}

impl Teach {
    pub fn run(self) -> Result<()> {
        let (store, shown) = (Store::user()?, self.shown()?);
        let is_ignoring = self.photos.is_empty() && store.is_built_in(&self.name);
        if !is_ignoring {
            store.check_name(&self.name)?;
        }
        if let Some(out) = &self.out {
            Inputs::from_iter(shown.iter().map(|shown| &shown.photo).chain(self.engine.inputs())).check_output(out)?;
        }
        let net = self.engine.start()?;
        if is_ignoring {
            return self.ignore(&net, &store, &shown);
        }
        let (examples, taken) = take_all(&shown, |shown, picture| shown.example(&net, &self.name, picture))?;
        let Added { lesson, new } = store.add(&self.name, examples)?;
        let taught = Taught { name: &lesson.name, taken, new, count: lesson.count() };
        if self.json { output::json_line(&taught) } else { output::line(taught) }?;
        self.out.iter().try_for_each(|out| output::save_picture(&example_sheet(lesson.examples()), out))
    }

    fn ignore(&self, net: &Net, store: &Store, shown: &[Shown]) -> Result<()> {
        let (target, policy) = (Target::resolve(self.name.as_str(), net.metadata())?, self.engine.policy(net));
        let (things, taken) = take_all(shown, |shown, picture| shown.thing(net, &target, &policy, picture))?;
        let add = |list: &mut IgnoreList| things.iter().map(|it| list.add(Ignored::Thing(Arc::clone(it)))).collect();
        let numbers: Vec<_> = store.change_ignored(add)?;
        if self.json {
            output::json_line(&serde_json::json!({ "name": self.name, "taken": taken, "ignored": numbers }))?;
        } else {
            for (taken, number) in taken.iter().zip(&numbers) {
                output::line(format_args!(
                    "{taken}; {} ignores it until `fovea-edge ignored remove {number}`",
                    self.name
                ))?;
            }
        }
        let examples = Vec::from_iter(numbers.into_iter().zip(things.iter().map(|thing| &thing.example)));
        self.out.iter().try_for_each(|out| output::save_picture(&numbered_sheet(&examples), out))
    }

    fn shown(&self) -> Result<Vec<Shown>> {
        let mut photos = Vec::new();
        for (paths, role) in [(&self.photos, Role::Target), (&self.not, Role::Counter)] {
            for photo in paths.iter().flat_map(|path| photos_at(path)) {
                photos.push((photo?, role));
            }
        }
        let count = photos.len();
        ensure!(count <= MAX_EXAMPLES, "those are {count} photos, and a target keeps at most {MAX_EXAMPLES} examples");
        let marks = self.for_each_photo("--at", &self.at, count)?.into_iter();
        let marks = marks.zip(self.for_each_photo("--radius", &self.radius, count)?);
        let shown = |((photo, role), (at, radius)): (_, (_, Option<f64>))| Shown {
            photo,
            role,
            at,
            radius: radius.map(|radius| radius as f32),
        };
        Ok(photos.into_iter().zip(marks).map(shown).collect())
    }

    /// One value serves all photos, unless they are of both roles: it could then be meant for either.
    fn for_each_photo<T: Copy>(&self, flag: &str, values: &[T], photos: usize) -> Result<Vec<Option<T>>> {
        match values {
            [] => Ok(vec![None; photos]),
            [value] if self.photos.is_empty() || self.not.is_empty() => Ok(vec![Some(*value); photos]),
            _ if values.len() == photos => Ok(values.iter().copied().map(Some).collect()),
            _ => {
                bail!("the photos number {photos}, and {flag} {}; give it once for each photo, in order", values.len())
            }
        }
    }
}

/// Reports every photo that fails, and then fails as a whole.
fn take_all<T>(
    shown: &[Shown],
    take: impl Fn(&Shown, &Picture) -> Result<(T, Subject)>,
) -> Result<(Vec<T>, Vec<Taken>)> {
    let take = |shown: &Shown| {
        let (picture, image) =
            (Picture::try_from(photo::open_on_white(&shown.photo)?)?, shown.photo.display().to_string());
        let (kept, Subject { at, radius }) =
            take(shown, &picture).with_context(|| format!("cannot teach from {image}"))?;
        let [x, y, radius] = [at.x, at.y, radius].map(|pixels| rounded(pixels, 1));
        Ok((kept, Taken { image, role: shown.role, x, y, radius }))
    };
    let report = |error: &anyhow::Error| log::error!("{error:#}");
    let taken: Vec<_> = shown.iter().filter_map(|shown| take(shown).inspect_err(report).ok()).collect();
    let failures = shown.len() - taken.len();
    ensure!(failures == 0, "{failures} of {} photos failed, so nothing was taught", shown.len());
    Ok(taken.into_iter().unzip())
}

impl Shown {
    fn example(&self, net: &Net, name: &Name, picture: &Picture) -> Result<(Example, Subject)> {
        let subject = Subject::find(net, picture, self.at, self.radius)?;
        let example = Example::cut(picture, subject, self.role)?;
        example.rehearse(net, name).map(|()| (example, subject))
    }

    /// Unless the user says otherwise, it is what the target is wrongly found in.
    fn thing(&self, net: &Net, target: &Target, policy: &Policy, picture: &Picture) -> Result<(Arc<Thing>, Subject)> {
        let mistakes =
            search::objects(net, picture, target, &search::locate(net, picture, target, policy)?, usize::MAX, policy)?;
        let meant = mistakes.iter().find(|it| self.radius.is_none() && self.at.is_none_or(|at| it.bounds.contains(at)));
        let subject =
            meant.map_or_else(|| Subject::find(net, picture, self.at, self.radius), |it| Ok(it.bounds.into()))?;
        Ok((Arc::new(Thing::new(target, picture, subject)?), subject))
    }
}

impl std::fmt::Display for Taken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { image, role, x, y, radius } = self;
        write!(f, "{image}: {} at ({x:.0}, {y:.0}), radius {radius:.0} pixels", role.noun())
    }
}

impl std::fmt::Display for Taught<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.taken.iter().try_for_each(|taken| writeln!(f, "{taken}"))?;
        write!(f, "{} now has {}", self.name, self.count)?;
        match self.taken.len() - self.new {
            0 => Ok(()),
            known => write!(f, "; it already had {known} of these"),
        }
    }
}
