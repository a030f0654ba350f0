//! The camera's thread. A live camera's newest frame replaces the one that waits; a recording loses none.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError, SendTimeoutError, Sender};
use fovea_io::camera::{Camera, Captured, Frame, Next};

use super::Clock;
use super::stop::{Stop, Worker};

/// The longest that either side waits before it looks for a request to stop.
const POLL: Duration = Duration::from_millis(50);

pub(super) struct Capture {
    frames: Receiver<(u64, Frame)>,
    worker: Worker,
    live: bool,
}

impl Capture {
    /// With a `pace`, a recording's frames come no sooner than their time on that clock.
    pub fn start(camera: Box<dyn Camera>, pace: Option<Clock>) -> Result<Self> {
        let (live, (sender, frames)) = (camera.is_live(), crossbeam_channel::bounded(1));
        let stale = frames.clone();
        let worker = Worker::spawn("camera", move |stop| capture(camera, &sender, &stale, pace, &stop))?;
        Ok(Self { frames, worker, live })
    }

    /// A pipe stops being live with its first frame, if that shows it to carry a clip.
    pub fn is_live(&self) -> bool {
        self.live
    }

    /// The waiting frame and its number. The camera's error comes after its last frame.
    pub fn next(&mut self) -> Result<(u64, Next)> {
        match self.frames.recv_timeout(POLL) {
            Ok((number, frame)) => {
                self.live &= matches!(frame.captured, Captured::Live(_));
                Ok((number, Next::Frame(frame)))
            }
            Err(RecvTimeoutError::Timeout) => Ok((0, Next::Waiting)),
            Err(RecvTimeoutError::Disconnected) => self.worker.finish().map(|()| (0, Next::End)),
        }
    }
}

fn capture(
    mut camera: Box<dyn Camera>,
    frames: &Sender<(u64, Frame)>,
    stale: &Receiver<(u64, Frame)>,
    pace: Option<Clock>,
    stop: &Stop,
) -> Result<()> {
    // A live camera that was taken for a clip would steer a head by old frames, so with a head a pipe stays live.
    let stays_live = camera.is_live() && pace.is_some();
    let mut number = 0;
    while !stop.is_asked() {
        let mut frame = match camera.next_frame()? {
            Next::Frame(frame) => frame,
            Next::Waiting => continue,
            Next::End => break,
        };
        if stays_live && let Captured::Recorded(_) = frame.captured {
            frame.captured = Captured::Live(Instant::now());
        }
        if let (Captured::Recorded(time), Some(clock)) = (frame.captured, pace) {
            while clock.now() < time && !stop.is_asked() {
                std::thread::sleep(POLL.min(Duration::from_secs_f64((time - clock.now()).max(0.0))));
            }
        }
        if (stays_live || camera.is_live())
            && let Ok((_, dropped)) = stale.try_recv()
        {
            camera.recycle(dropped);
        }
        let mut waiting = (number, frame);
        while let Err(SendTimeoutError::Timeout(back)) = frames.send_timeout(waiting, POLL) {
            if stop.is_asked() {
                break;
            }
            waiting = back;
        }
        number += 1;
    }
    Ok(())
}
