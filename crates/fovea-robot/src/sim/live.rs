//! The simulator as devices, which run in real time under the robot's own loop.

use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::Result;
use fovea_core::geometry::{MotorAngles, Pose, Time};
use fovea_io::camera::{Camera, Captured, Frame, Next};

use super::{FRAME_PERIOD, HEAD_PERIOD, Path, Poster, Setup, World};
use crate::robot::{Clock, Devices, Motors};

/// Keeps a world up with the wall clock.
struct LiveCamera {
    world: World,
    commands: Receiver<(Time, MotorAngles)>,
    clock: Clock,
}

struct LiveHead {
    commands: Sender<(Time, MotorAngles)>,
    clock: Clock,
    start: MotorAngles,
}

impl World {
    pub fn into_devices(self) -> Devices {
        let (rig, start) = (self.setup().calibrated(), self.setup().start);
        let (clock, (sender, commands)) = (Clock::start(), channel());
        let head = LiveHead { commands: sender, clock, start };
        Devices { camera: Box::new(LiveCamera { world: self, commands, clock }), head: Some(Box::new(head)), rig }
    }

    /// A landscape, before which a photo of two dogs drifts about, off to one side.
    pub fn demo() -> Result<Self> {
        let poster = |bytes: &[u8], width| {
            anyhow::Ok(Poster::new(&image::load_from_memory(bytes)?.into_rgb8().try_into()?, width))
        };
        let landscape = poster(include_bytes!("../../../../assets/mountains.jpg"), 140.0)?;
        let path = Path { start: Pose::new(19.0, -9.0), sway: Pose::new(12.0, 3.0), ..Path::default() };
        let dogs = poster(include_bytes!("../../../../assets/dogs.jpg"), 24.0)?.along(path);
        Ok(Self::new(Setup::default(), vec![landscape, dogs]))
    }
}

impl Camera for LiveCamera {
    fn next_frame(&mut self) -> Result<Next> {
        let due = Time(((self.clock.now().0 / FRAME_PERIOD).floor() + 1.0) * FRAME_PERIOD);
        self.clock.sleep_until(due);
        let world = &mut self.world;
        for (time, motors) in self.commands.try_iter() {
            world.run_until(time);
            world.command(motors);
        }
        world.run_until(due);
        let (picture, time) = world.frame()?;
        Ok(Next::Frame(Frame { picture, captured: Captured::Live(self.clock.instant(time)) }))
    }

    fn is_live(&self) -> bool {
        true
    }

    fn name(&self) -> String {
        "the simulator".to_owned()
    }
}

impl Motors for LiveHead {
    fn start(&self) -> Pose {
        self.start.nominal_pose()
    }

    fn period(&self) -> f64 {
        HEAD_PERIOD
    }

    fn command(&mut self, motors: Pose, _now: Time) -> Pose {
        // Once the camera has gone there is no world left to move.
        self.commands.send((self.clock.now(), MotorAngles::from_nominal(motors))).ok();
        motors
    }

    fn park(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
