//! The live view's addresses: the page, the robot's state, the taught targets, and the orders that the page sends.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use serde::Deserialize;
use serde_json::{Value, json};

use super::board::Shown;
use super::guard::Guard;
use super::http::{Answer, Refusal, Request, Server};
use super::pace::Pace;
use super::tutor::{Tap, Tutor};
use super::{Board, ViewAddress, address};
use crate::net::Net;
use crate::overlay::{jpeg, jpeg_url, preview};
use crate::retina::{self, Sampler};
use crate::robot::{Moment, Stop, lock};
use crate::teach::{Added, Quarry, Role, Store};
use crate::trial::Call;

const PAGE: &str = include_str!("page.html");

/// The orders that may wait for the loop.
const QUEUE: usize = 16;

/// What a viewer asks of the loop. Stopping needs no order: it acts on the head directly.
#[derive(Debug)]
pub enum Order {
    Target(Box<Quarry>),
    Trial(Call),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wish {
    Stop,
    Resume,
    Quit,
    Target(String),
    /// Keep the tapped frame, and send it without the overlay.
    Hold(Tap),
    /// Say what radius would be taken.
    Measure(Tap),
    Teach {
        tap: Tap,
        name: String,
        role: Role,
    },
    Trial(Call),
}

/// Serves the page until it is dropped.
pub struct LiveView {
    orders: Receiver<Order>,
    links: Vec<String>,
    _server: Server,
}

struct Site {
    name: String,
    guard: Guard,
    board: Board,
    tutor: Tutor,
    stop: Stop,
    orders: Sender<Order>,
    easel: Mutex<Easel>,
}

/// The latest pictures, which all viewers share. None is drawn while no one looks.
#[derive(Default)]
struct Easel {
    pace: Pace,
    pictures: Value,
}

impl LiveView {
    pub fn start(ViewAddress(at): ViewAddress, name: &str, board: Board, net: Arc<Net>, stop: Stop) -> Result<Self> {
        let listener = TcpListener::bind(at)
            .with_context(|| format!("cannot serve the view at {at}; give --view another address"))?;
        let (guard, (sender, orders)) = (Guard::new(at), crossbeam_channel::bounded(QUEUE));
        let links = address::reachable(listener.local_addr()?)?.into_iter().map(|at| guard.link(at)).collect();
        let tutor = Tutor::new(net)?;
        let site = Site { name: name.to_owned(), guard, board, tutor, stop, orders: sender, easel: Mutex::default() };
        Ok(Self { orders, links, _server: Server::start(listener, Arc::new(move |request| site.answer(request)))? })
    }

    /// One for each address at which it can be reached, with the token if one is needed.
    pub fn links(&self) -> &[String] {
        &self.links
    }

    /// Never waits.
    pub fn order(&self) -> Option<Order> {
        self.orders.try_recv().ok()
    }
}

impl Site {
    fn answer(&self, request: &Request) -> Answer {
        self.guard.admit(request)?;
        let json = match (request.method.as_str(), request.path()) {
            ("GET", "/") => return Ok(("text/html", PAGE.to_owned())),
            ("GET", "/state") => self.state(request.parameter("have")),
            ("GET", "/taught") => Store::user().and_then(|store| store.list()).map(|all| json!(all)),
            ("POST", "/order") => self.obey(&request.body),
            _ => return Err(Refusal("404 Not Found", "the view has only /, /state, /taught and /order".into())),
        };
        Ok(("application/json", json.map_err(Refusal::bad)?.to_string()))
    }

    fn obey(&self, body: &[u8]) -> Result<Value> {
        let send = |order| self.orders.try_send(order).ok().context("the robot is busy; try again");
        match serde_json::from_slice(body).context("that is no order")? {
            Wish::Stop => self.stop.set_brake(true),
            Wish::Resume => self.stop.set_brake(false),
            Wish::Quit => self.stop.ask(),
            Wish::Target(name) => send(Order::Target(Box::new(self.tutor.resolve(&name)?)))?,
            Wish::Hold(tap) => return Ok(json!(jpeg_url(&jpeg(&preview(&self.tutor.hold(&tap)?.sight.picture))?))),
            Wish::Measure(tap) => return Ok(json!(self.tutor.measure(&tap)?)),
            Wish::Teach { tap, name, role } => {
                let Added { lesson, .. } = self.tutor.teach(&tap, &name.parse()?, role)?;
                let news = format!("{} now has {}", lesson.name, lesson.count());
                log::info!("{news}");
                send(Order::Target(Box::new(self.tutor.learn(lesson)?)))?;
                return Ok(json!(news));
            }
            Wish::Trial(call) => send(Order::Trial(call))?,
        }
        Ok(json!({}))
    }

    /// Pictures come with it unless the viewer already has the latest. `wait` is the time until newer ones, in ms.
    fn state(&self, have: Option<&str>) -> Result<Value> {
        let (shown, mut easel) = (self.board.shown(), lock(&self.easel));
        if easel.pace.wait().is_zero() && easel.pictures["name"].as_str() != shown.picture_name().as_deref() {
            easel.pictures = easel.pace.time(|| pictures(&shown))?;
            shown.live().inspect(|moment| self.tutor.show(moment));
        }
        Ok(json!({
            "name": self.name,
            "stopped": self.stop.is_braked(),
            "frame": shown.moment.as_deref().map(describe),
            "age": shown.arrived.map(|arrived| arrived.elapsed().as_secs_f64()),
            "fps": shown.period.map(f64::recip),
            "trial": shown.prompt,
            "trouble": shown.trouble,
            "pictures": (easel.pictures["name"].as_str() != have).then_some(&easel.pictures),
            "wait": easel.pace.wait().as_millis() as u64 + 1,
        }))
    }
}

fn describe(Moment { frame, sight, target, decision, deciding, response, .. }: &Moment) -> Value {
    json!({
        "number": frame,
        "target": target,
        "state": decision.state,
        "probability": decision.probability,
        "pose": sight.head.pose,
        "bearing": decision.bearing,
        "glimpses": decision.fixations.len(),
        "deciding": deciding,
        "delay": response.delay,
    })
}

fn pictures(shown: &Shown) -> Result<Value> {
    let url = |image| jpeg(&image).map(|jpeg| jpeg_url(&jpeg));
    let glimpse = |moment: &Moment| {
        let (retina, fixation) = moment.glimpse?;
        Some(retina::to_rgb(Sampler::new(retina).ok()?.sample(&moment.sight.picture, fixation).view()))
    };
    Ok(json!({
        "name": shown.picture_name(),
        "frame": shown.live().map(|moment| moment.frame),
        "camera": shown.picture().map(url).transpose()?,
        "retina": shown.moment.as_deref().and_then(glimpse).map(url).transpose()?,
    }))
}
