//! The live view's addresses: the page, the robot's state, its pictures, the taught targets, and commands.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use fovea_core::retina::{self, Sampler};
use fovea_net::Net;
use serde_json::{Value, json};

use super::access::AccessControl;
use super::budget::DrawBudget;
use super::commands::Controls;
use super::http::{Answer, Refusal, Request, Server};
use super::status::Status;
use super::teaching::TapTeaching;
use super::viewers::Viewers;
use super::{SharedStatus, ViewAddress, address};
use crate::overlay::{jpeg, jpeg_url};
use crate::report::Tracks;
use crate::robot::{Moment, lock};
use crate::run::{Commander, Event, Sink};
use crate::store::Store;

/// One response, so that the page and its script are never of different releases.
const PAGE: &str = concat!(
    include_str!("page/page.html"),
    "<style>",
    include_str!("page/page.css"),
    "</style><script type=module>",
    include_str!("page/common.js"),
    include_str!("page/stop.js"),
    include_str!("page/trial.js"),
    include_str!("page/teach.js"),
    include_str!("page/ignore.js"),
    include_str!("page/main.js"),
    "</script>",
);

/// Serves the page until it is dropped. It then waits briefly for the open pages to learn how the run ended.
pub struct LiveView {
    links: Vec<String>,
    routes: Arc<Routes>,
    _server: Server,
}

struct Routes {
    name: String,
    /// Random, so that a page can tell this run from the last one at the same address.
    run: String,
    access: AccessControl,
    controls: Controls,
    viewers: Viewers,
    cache: Mutex<PictureCache>,
}

/// The latest pictures, which all viewers share. None is drawn while no one looks.
#[derive(Default)]
struct PictureCache {
    budget: DrawBudget,
    pictures: Value,
}

impl LiveView {
    pub fn start(at: ViewAddress, name: &str, net: Arc<Net>, commander: Commander) -> Result<Self> {
        let ViewAddress(at) = at;
        let listener = TcpListener::bind(at)
            .with_context(|| format!("cannot serve the view at {at}; give --view another address"))?;
        let (access, status) = (AccessControl::new(at), SharedStatus::default());
        let links = address::reachable(listener.local_addr()?)?.into_iter().map(|at| access.link(at)).collect();
        let routes = Arc::new(Routes {
            name: name.to_owned(),
            run: format!("{:016x}", rand::random::<u64>()),
            access,
            controls: Controls { status, teaching: TapTeaching::new(net)?, commander, camera: OnceLock::new() },
            viewers: Viewers::default(),
            cache: Mutex::default(),
        });
        let served = Arc::clone(&routes);
        let server = Server::start(listener, Arc::new(move |request| served.answer(request)))?;
        Ok(Self { links, routes, _server: server })
    }

    /// Names the camera's source, under which the zones that are drawn here are kept.
    pub fn set_camera(&self, source: &str) {
        self.routes.controls.camera.get_or_init(|| source.to_owned());
    }

    /// One for each address at which it can be reached, with the token if one is needed.
    pub fn links(&self) -> &[String] {
        &self.links
    }
}

impl Sink for LiveView {
    fn take(&mut self, event: Event) -> Result<()> {
        self.routes.controls.status.update(event);
        Ok(())
    }
}

impl Drop for LiveView {
    fn drop(&mut self) {
        self.routes.viewers.wait_until_all_know_of_end();
    }
}

impl Routes {
    fn answer(&self, request: &Request) -> Answer {
        self.access.admit(request).map_err(|reason| match request.path() {
            "/" => Refusal::forbidden("text/html", include_str!("page/refused.html").replace("REASON", reason)),
            _ => Refusal::forbidden("text/plain", reason.into()),
        })?;
        let json = match (request.method.as_str(), request.path()) {
            ("GET", "/") => return Ok(("text/html", PAGE.to_owned())),
            ("GET", "/state") => Ok(self.state(request)),
            ("GET", "/pictures") => self.pictures(request.parameter("have")),
            ("GET", "/taught") => Store::user().and_then(|store| store.list()).map(|all| json!(all)),
            ("GET", "/ignored") => self.controls.list_ignored(),
            ("POST", "/order") => self.controls.handle(&request.body, request.parameter("run") == Some(&self.run)),
            _ => return Err(Refusal::plain("404 Not Found", "the view has no such address")),
        };
        Ok(("application/json", json.map_err(Refusal::bad)?.to_string()))
    }

    /// It is small and waits for no drawing, so that it gets through where pictures do not.
    fn state(&self, request: &Request) -> Value {
        if let Some(viewer) = request.parameter("viewer").and_then(|viewer| viewer.parse().ok()) {
            self.viewers.note(viewer, request.parameter("ended") == Some(&self.run));
        }
        let status = self.controls.status.get();
        json!({
            "name": self.name,
            "id": self.run,
            "run": status.run,
            "stop": self.controls.commander.stop().braked_by(),
            "headline": status.headline(),
            "warnings": status.warnings(),
            "frame": status.moment.as_deref().map(describe),
            "fps": status.frame_rate(),
            "stalled": status.is_stalled(),
            "series": status.series,
            "picture": status.picture_name(),
        })
    }

    /// They are left out if the viewer already has the latest. `wait` is the time until newer ones, in ms.
    fn pictures(&self, have: Option<&str>) -> Result<Value> {
        let mut cache = lock(&self.cache);
        let status = self.controls.status.get();
        if cache.budget.wait().is_zero() && cache.pictures["name"].as_str() != status.picture_name().as_deref() {
            cache.pictures = cache.budget.spend(|| draw(&status))?;
            status.shown_moment().inspect(|moment| self.controls.teaching.show(moment));
        }
        Ok(json!({
            "id": self.run,
            "pictures": (cache.pictures["name"].as_str() != have).then_some(&cache.pictures),
            "wait": cache.budget.wait().as_millis() as u64 + 1,
        }))
    }
}

fn describe(moment @ Moment { frame, sight, target, decision, deciding, response, .. }: &Moment) -> Value {
    json!({
        "number": frame,
        "target": target,
        "subject": moment.subject(),
        "state": decision.state,
        "following": Tracks::new(moment).followed,
        "chosen": decision.chosen,
        "tracks": decision.tracks.len(),
        "probability": decision.probability,
        "pose": sight.head.pose,
        "bearing": decision.bearing,
        "deciding": deciding,
        "delay": response.delay,
    })
}

fn draw(status: &Status) -> Result<Value> {
    let url = |image| jpeg(&image).map(|jpeg| jpeg_url(&jpeg));
    let glimpse = |moment: &Moment| {
        let (retina, fixation) = moment.glimpse?;
        Some(retina::to_rgb(Sampler::new(retina).ok()?.sample(&moment.sight.picture, fixation).view()))
    };
    Ok(json!({
        "name": status.picture_name(),
        "frame": status.shown_moment().map(|moment| moment.frame),
        "camera": status.picture().map(url).transpose()?,
        "retina": status.moment.as_deref().and_then(glimpse).map(url).transpose()?,
    }))
}
