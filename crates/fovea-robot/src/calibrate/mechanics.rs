//! The mount and the delay, from the commands and the rotations that followed them.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::{Backlash, MotorAngles, Pose, Scale, Time};
use fovea_track::gaze::{Direction, Mount, orientation};
use nalgebra::{Matrix2, Matrix3x2, Rotation3, Vector2, Vector3};

use super::fit::{minimise, softened};
use super::routine::MAX_DELAY;

/// The step of the first search for the delay, in seconds.
const DELAY_STEP: f64 = 0.02;
/// A motor that turns the camera by less than this share of its command has not moved.
const LEAST_SCALE: f64 = 0.05;
/// Degrees of error beyond which a frame is doubted, at first and at last.
const DOUBT: [f64; 2] = [3.0, 0.3];
/// The most that may be left unexplained, as a share of the whole motion.
const MOST_UNEXPLAINED: f64 = 0.1;
/// One order of the motors is preferred only if the other's cost is this many times greater.
const DECISIVE: f64 = 1.02;

/// A frame's time, and what takes its rays to the reference's.
pub type Turn = (Time, Rotation3<f64>);

/// What the head was held at, in order of time, and when the reference frame was taken.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    pub log: &'a [(Time, MotorAngles)],
    pub reference: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Mechanics {
    pub mount: Mount,
    /// The lag with which the picture follows a smooth stream of commands.
    pub delay: f64,
    /// Degrees that the camera looks above the plane of panning when the head is at home.
    pub elevation: f64,
    /// The root mean square of what is left unexplained, in degrees.
    pub error: f64,
}

impl Mechanics {
    /// Rotations cannot tell a camera that is upside down from two reversed motors, and the head is steered alike
    /// either way. The answer is the one whose roll is within 90° of `roll_hint`.
    pub fn fit(commands: Commands<'_>, turns: &[Turn], roll_hint: f64) -> Result<Self> {
        let (delay, axes) = first_guess(commands, turns).context("the head was not seen to move")?;
        check_both_move(axes)?;
        let [straight, swapped] = [false, true].map(|swapped| {
            let refine = |(start, _), doubt| {
                minimise(start, |parameters| {
                    let errors = Self::from_parameters(swapped, parameters).errors(commands, turns);
                    errors.into_iter().map(|error| softened(error, doubt)).collect()
                })
            };
            let (found, cost) = DOUBT.into_iter().fold((Self::guess(swapped, delay, axes, roll_hint), 0.0), refine);
            (Self::from_parameters(swapped, found), cost)
        });
        let askew = |(it, _): (Self, f64)| wrapped(it.mount.roll - roll_hint).abs();
        let (likelier, other) =
            if askew(straight) <= askew(swapped) { (straight, swapped) } else { (swapped, straight) };
        let (best, _) = if other.1 * DECISIVE < likelier.1 { other } else { likelier };

        let rms = |sum_of_squares: f64| (sum_of_squares / turns.len() as f64).sqrt();
        let error = rms(best.errors(commands, turns).iter().map(|error| error * error).sum());
        let motion = rms(turns.iter().map(|(_, turn)| degrees(turn).norm_squared()).sum());
        ensure!(
            error <= MOST_UNEXPLAINED * motion && best.delay <= MAX_DELAY,
            "the picture does not follow the head ({error:.1}° of {motion:.1}° is unexplained): the scene or the robot \
             moves by itself, the camera is loose, or the picture is over {MAX_DELAY} s late"
        );
        Ok(Self { error, ..best })
    }

    /// The head's own angles, less its slack, in a frame turned by `turn` from the reference, taken at `reference`.
    pub fn motors(&self, reference: MotorAngles, turn: Rotation3<f64>) -> MotorAngles {
        let axis = Direction(self.attitude(reference) * turn * Vector3::z());
        self.mount.motors(axis.bearing_near(self.mount.pose(reference)) - Pose::new(0.0, self.elevation))
    }

    fn attitude(&self, shafts: MotorAngles) -> Rotation3<f64> {
        orientation(self.mount.pose(shafts) + Pose::new(0.0, self.elevation), self.mount.roll)
    }

    /// Three for each frame, in degrees.
    fn errors(&self, commands: Commands<'_>, turns: &[Turn]) -> Vec<f64> {
        let shafts = through_gears(commands.log, self.mount.backlash);
        let attitude = |time: Time| self.attitude(between(&shafts, time + -self.delay));
        let reference = attitude(commands.reference);
        let error = |(time, turn): &Turn| <[f64; 3]>::from(degrees(&(attitude(*time).inverse() * reference * turn)));
        turns.iter().flat_map(error).collect()
    }

    fn from_parameters(swapped: bool, [pan, tilt, roll, elevation, play_a, play_b, delay]: [f64; 7]) -> Self {
        let (scale, backlash) = (Scale::new(pan, tilt), Backlash::new(play_a.abs(), play_b.abs()));
        let mount = Mount { swapped, scale, roll: wrapped(roll), backlash };
        Self { mount, delay: delay.abs(), elevation, error: 0.0 }
    }

    fn guess(swapped: bool, delay: f64, axes: Matrix3x2<f64>, roll_hint: f64) -> [f64; 7] {
        const USUAL_BACKLASH: f64 = 0.5;
        let (panning, tilting) = (axes.column(usize::from(swapped)), axes.column(usize::from(!swapped)));
        let roll = (-tilting.y).atan2(tilting.x).to_degrees();
        let roll = if wrapped(roll - roll_hint).abs() > 90.0 { roll + 180.0 } else { roll };
        let (sin, cos) = roll.to_radians().sin_cos();
        let (pan, tilt) = (panning.x * sin + panning.y * cos, tilting.x * cos - tilting.y * sin);
        [pan, tilt, roll, 0.0, USUAL_BACKLASH, USUAL_BACKLASH, delay]
    }
}

/// The delay, and each motor's rotation vector for a degree, of the best linear model.
fn first_guess(commands: Commands<'_>, turns: &[Turn]) -> Option<(f64, Matrix3x2<f64>)> {
    let origin = between(commands.log, commands.reference);
    let regress = |delay: f64| {
        let (mut moments, mut products) = (Matrix2::zeros(), Matrix3x2::zeros());
        for (time, turn) in turns {
            let MotorAngles { pan, tilt } = between(commands.log, *time + -delay) - origin;
            moments += Vector2::new(pan, tilt) * Vector2::new(pan, tilt).transpose();
            products += degrees(turn) * Vector2::new(pan, tilt).transpose();
        }
        let axes = products * moments.try_inverse()?;
        Some((axes.dot(&products), delay, axes))
    };
    let delays = (0..=(MAX_DELAY / DELAY_STEP) as usize).map(|step| step as f64 * DELAY_STEP);
    delays.filter_map(regress).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, delay, axes)| (delay, axes))
}

fn check_both_move(axes: Matrix3x2<f64>) -> Result<()> {
    for (axis, name) in axes.column_iter().zip(["pan", "tilt"]) {
        ensure!(
            axis.norm() >= LEAST_SCALE,
            "the picture did not move with the head's {name} motor; check that motor's plug, and its channel or id"
        );
    }
    Ok(())
}

/// The path of the gears' far side, which moves only once the slack is taken up.
fn through_gears(log: &[(Time, MotorAngles)], backlash: Backlash) -> Vec<(Time, MotorAngles)> {
    let follow = |shafts: &mut MotorAngles, &(time, motors): &(Time, MotorAngles)| {
        *shafts = backlash.around(motors).nearest(*shafts);
        Some((time, *shafts))
    };
    log.iter().scan(log[0].1, follow).collect()
}

/// The pose at `time` along a path that is not empty.
pub fn between(path: &[(Time, MotorAngles)], time: Time) -> MotorAngles {
    let next = path.partition_point(|&(at, _)| at <= time);
    let (start, from) = path[next.saturating_sub(1)];
    match path.get(next) {
        Some(&(end, to)) if end > start => from + (to - from) * ((time - start) / (end - start)),
        _ => from,
    }
}

/// A small rotation as a vector along its axis, in degrees.
fn degrees(turn: &Rotation3<f64>) -> Vector3<f64> {
    let m = turn.matrix();
    let sine = Vector3::new(m.m32 - m.m23, m.m13 - m.m31, m.m21 - m.m12) / 2.0;
    sine * (sine.norm().atan2((m.trace() - 1.0) / 2.0).to_degrees() / sine.norm().max(f64::MIN_POSITIVE))
}

fn wrapped(degrees: f64) -> f64 {
    (degrees + 180.0).rem_euclid(360.0) - 180.0
}
