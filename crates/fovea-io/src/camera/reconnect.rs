//! Keeps a live camera connected.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use log::{info, warn};

use super::{Camera, Frame, Next, WAIT};

#[derive(Clone, Copy, Debug)]
pub(super) struct Patience {
    /// For a connection's first frame, which may have to wait for a key frame.
    pub first_frame: Duration,
    pub next_frame: Duration,
    /// Between attempts to reconnect.
    pub retry: Duration,
}

const PATIENCE: Patience = Patience {
    first_frame: Duration::from_secs(15),
    next_frame: Duration::from_secs(3),
    retry: Duration::from_millis(500),
};

enum Link {
    Up { camera: Box<dyn Camera>, waiting_since: Option<Instant> },
    Down { since: Instant },
}

#[derive(PartialEq)]
enum Health {
    /// No frame has ever come, so a fault is one of set-up, and final.
    Untried,
    Flowing,
    /// The last fault that was reported.
    Lost(String),
}

pub(super) struct Reconnecting<Connect> {
    connect: Connect,
    patience: Patience,
    name: String,
    link: Link,
    health: Health,
}

/// Connects now, and again whenever a camera that has worked fails, ends or falls silent.
pub(super) fn keep(connect: impl FnMut() -> Result<Box<dyn Camera>> + Send + 'static) -> Result<Box<dyn Camera>> {
    Ok(Box::new(Reconnecting::new(connect, PATIENCE)?))
}

impl<Connect: FnMut() -> Result<Box<dyn Camera>>> Reconnecting<Connect> {
    pub fn new(mut connect: Connect, patience: Patience) -> Result<Self> {
        let camera = connect()?;
        let name = camera.name();
        Ok(Self { connect, patience, name, link: Link::Up { camera, waiting_since: None }, health: Health::Untried })
    }

    /// Takes one step with the link as it is. An error means that it is down.
    fn poll(&mut self) -> Result<Option<Frame>> {
        match &mut self.link {
            Link::Down { since } if since.elapsed() < self.patience.retry => thread::sleep(WAIT),
            Link::Down { .. } => self.link = Link::Up { camera: (self.connect)()?, waiting_since: None },
            Link::Up { camera, waiting_since } => match camera.next_frame()? {
                Next::Frame(frame) => {
                    *waiting_since = None;
                    return Ok(Some(frame));
                }
                Next::End => return Err(anyhow!("its stream ended")),
                Next::Waiting => {
                    let flowing = self.health == Health::Flowing;
                    let limit = if flowing { self.patience.next_frame } else { self.patience.first_frame };
                    if waiting_since.get_or_insert_with(Instant::now).elapsed() >= limit {
                        return Err(anyhow!("no frame came for {} s; check its cable or network", limit.as_secs()));
                    }
                }
            },
        }
        Ok(None)
    }

    /// Reports a drop-out, and later only a change of cause.
    fn lose(&mut self, error: Error) -> Result<()> {
        self.link = Link::Down { since: Instant::now() };
        let cause = format!("{error:#}");
        match &self.health {
            Health::Untried => return Err(error.context(format!("cannot read the camera {}", self.name))),
            Health::Flowing => warn!("the camera {} dropped out: {cause}; reconnecting", self.name),
            Health::Lost(reported) if *reported == cause => {}
            Health::Lost(_) => warn!("the camera {} is still away: {cause}", self.name),
        }
        self.health = Health::Lost(cause);
        Ok(())
    }
}

impl<Connect: FnMut() -> Result<Box<dyn Camera>> + Send> Camera for Reconnecting<Connect> {
    fn next_frame(&mut self) -> Result<Next> {
        match self.poll() {
            Ok(Some(frame)) => {
                if matches!(self.health, Health::Lost(_)) {
                    info!("the camera {} is back", self.name);
                }
                self.health = Health::Flowing;
                Ok(Next::Frame(frame))
            }
            Ok(None) => Ok(Next::Waiting),
            Err(error) => self.lose(error).map(|()| Next::Waiting),
        }
    }

    fn is_live(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        self.name.clone()
    }

    fn recycle(&mut self, spent: Frame) {
        if let Link::Up { camera, .. } = &mut self.link {
            camera.recycle(spent);
        }
    }
}
