//! "Not this" and zones, from the page: stores them, lists them, and tells the run.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Bounds;
use fovea_track::gaze::Choice;
use fovea_track::ignore::{IgnoreList, Ignored, Thing, Zone};
use fovea_track::teach::Subject;
use image::DynamicImage;
use serde_json::{Value, json};

use super::commands::Controls;
use super::teaching::Tap;
use crate::overlay::{jpeg, jpeg_url};
use crate::robot::Moment;
use crate::run::Command;
use crate::store::{self, Store};

/// The side of a thing's picture in the list, in pixels.
const THUMBNAIL: u32 = 96;

impl Controls {
    /// The track that was followed in the picture of this frame.
    pub(super) fn ignore_followed(&self, frame: u64) -> Result<Value> {
        let moment = self.teaching.hold_frame(frame)?;
        let track = moment.decision.track().filter(|track| track.is_seen());
        let track = track.context("nothing was followed in that picture")?;
        ensure!(!moment.target.is_empty(), "there is no target that could ignore it");
        self.ignore_thing(&moment.target, &moment, track.bounds.into())
    }

    pub(super) fn ignore_thing(&self, target: &str, moment: &Moment, subject: Subject) -> Result<Value> {
        let thing = Thing::new(&self.teaching.resolve(target)?.target, &moment.sight.picture, subject)?;
        let news = self.ignore(Ignored::Thing(Arc::new(thing)))?;
        // A tap chooses a thing, and what is chosen is never dropped.
        let chosen = self.status.get().moment.is_some_and(|now| now.decision.chosen);
        chosen.then(|| self.commander.send(Command::Choose(Choice::Release))).transpose()?;
        Ok(news)
    }

    /// Between two opposite corners.
    pub(super) fn ignore_zone(&self, corners: &[Tap; 2]) -> Result<Value> {
        let moment = self.teaching.hold(&corners[0])?;
        let bounds = Bounds::enclosing(corners.iter().map(|corner| corner.place(moment.sight.picture.size())));
        self.ignore(Ignored::Zone(Zone::new(
            self.camera.get().context("there is no camera yet")?,
            &moment.view,
            bounds,
        )?))
    }

    fn ignore(&self, ignored: Ignored) -> Result<Value> {
        let news = format!("now ignoring {ignored}");
        let number = self.change_ignored(|list| list.add(ignored))?;
        log::info!("{news}; `fovea-edge ignored remove {number}` undoes that");
        Ok(json!({ "news": news, "ignored": number }))
    }

    pub(super) fn stop_ignoring(&self, number: u32) -> Result<Value> {
        let news = format!("no longer ignoring {}", self.change_ignored(|list| list.remove(number))?);
        log::info!("{news}");
        Ok(json!({ "news": news }))
    }

    fn change_ignored<T>(&self, change: impl FnOnce(&mut IgnoreList) -> Result<T>) -> Result<T> {
        let outcome = Store::user()?.change_ignored(change)?;
        self.commander.send(Command::Ignore(self.ignored_here()?))?;
        Ok(outcome)
    }

    fn ignored_here(&self) -> Result<IgnoreList> {
        Ok(store::ignored()?.for_camera(self.camera.get().map(String::as_str)))
    }

    pub(super) fn list_ignored(&self) -> Result<Value> {
        let describe = |(number, ignored): &(u32, Ignored)| {
            let thing = if let Ignored::Thing(thing) = ignored { Some(thing) } else { None };
            let small = thing.map(|it| DynamicImage::from(it.example.crop.clone()).thumbnail(THUMBNAIL, THUMBNAIL));
            let picture = small.map(|small| jpeg(&small.into_rgb8())).transpose()?.map(|jpeg| jpeg_url(&jpeg));
            Ok(json!({ "number": number, "what": ignored.to_string(), "picture": picture }))
        };
        self.ignored_here()?.entries().iter().map(describe).collect()
    }
}
