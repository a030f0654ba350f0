use std::collections::VecDeque;
use std::io::{self, Write};

use anyhow::{anyhow, bail};

use super::*;
use crate::camera::feed::{Delivery, Feed};
use crate::camera::reconnect::{Patience, Reconnecting};

const HASTY: Patience = Patience { first_frame: Duration::ZERO, next_frame: Duration::ZERO, retry: Duration::ZERO };

#[test]
fn a_live_pipe_drops_stale_frames_and_delivers_its_last() {
    let (done, all_read) = std::sync::mpsc::channel();
    let read = move |inlet| y4m::pump(&grey_y4m(0..100)[..], inlet).inspect(|()| done.send(()).unwrap());
    let mut feed = Feed::spawn("pipe".into(), Delivery::Live, read).unwrap();
    all_read.recv().unwrap();
    let frames = frames(&mut feed).unwrap();
    assert_eq!(frames.iter().map(level).collect::<Vec<_>>(), [99]);
    assert!(matches!(frames[0].captured, Captured::Live(_)));
}

#[test]
fn a_silent_pipe_blocks_neither_a_read_nor_closing() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut feed = Feed::spawn("pipe".into(), Delivery::Live, |inlet| y4m::pump(reader, inlet)).unwrap();
    assert!(matches!(feed.next_frame().unwrap(), Next::Waiting));
    writer.write_all(&grey_y4m([7])).unwrap();
    assert_eq!(level(&frame(&mut feed).unwrap().unwrap()), 7);
    assert!(matches!(feed.next_frame().unwrap(), Next::Waiting));
    drop(feed);
}

#[test]
fn a_pipe_of_something_else_says_how_to_make_y4m() {
    let mut feed = Feed::spawn("pipe".into(), Delivery::Live, |inlet| y4m::pump(io::repeat(0), inlet)).unwrap();
    assert_fails(frame(&mut feed), "yuv4mpegpipe");
}

/// Gives at most one frame, and then whatever `after` says, for ever.
struct Scripted {
    level: Option<u8>,
    after: fn() -> Result<Next>,
}

impl Camera for Scripted {
    fn next_frame(&mut self) -> Result<Next> {
        let Some(level) = self.level.take() else { return (self.after)() };
        let picture = image::RgbImage::from_pixel(1, 1, [level; 3].into()).try_into()?;
        Ok(Next::Frame(Frame { picture, captured: Captured::Live(Instant::now()) }))
    }

    fn is_live(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        "porch".into()
    }
}

fn reconnecting(connections: impl Into<VecDeque<Result<Scripted>>>) -> impl Camera {
    let mut connections = connections.into();
    Reconnecting::new(move || Ok(Box::new(connections.pop_front().unwrap()?) as Box<dyn Camera>), HASTY).unwrap()
}

#[test]
fn a_camera_that_fails_ends_or_falls_silent_is_reconnected() {
    let mut camera = reconnecting([
        Ok(Scripted { level: Some(1), after: || bail!("it is unplugged") }),
        Err(anyhow!("it is unplugged")),
        Ok(Scripted { level: None, after: || bail!("it is busy") }),
        Ok(Scripted { level: Some(2), after: || Ok(Next::Waiting) }),
        Ok(Scripted { level: Some(3), after: || Ok(Next::End) }),
        Ok(Scripted { level: Some(4), after: || Ok(Next::End) }),
    ]);
    for expected in 1..=4 {
        assert_eq!(level(&frame(&mut camera).unwrap().unwrap()), expected);
    }
}

#[test]
fn a_camera_that_never_gave_a_frame_is_an_error_by_name() {
    let refused = Scripted { level: None, after: || bail!("wrong password") };
    assert_fails(frame(&mut reconnecting([Ok(refused)])), "the camera porch: wrong password");
    let silent = Scripted { level: None, after: || Ok(Next::Waiting) };
    assert_fails(frame(&mut reconnecting([Ok(silent)])), "the camera porch: no frame came");
}
