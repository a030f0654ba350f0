//! Measures the camera and the head, and remembers them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use fovea_core::geometry::{Limits, MotorAngles, Pose, Time};
use fovea_io::camera::{Camera, Captured, Frame, Next};
use fovea_io::file::Inputs;
use fovea_robot::calibrate::{Calibrator, Known, Measured, Routine};
use fovea_robot::connect::{Overrides, connect};
use fovea_robot::robot::{Clock, Devices, Motors, Stop};
use fovea_robot::settings::{Calibration, Settings};
use fovea_robot::sim::World;
use fovea_track::gaze::{Dynamics, Mount};
use log::{info, warn};

use super::output::{self, rounded};
use super::rig::RigFlags;
use super::{end_on_signal, values};

/// Seconds that a camera may take over its first frame.
const FIRST_FRAME: f64 = 20.0;
/// Degrees off level at home, beyond which the gaze's geometry suffers.
const ASKEW: f64 = 10.0;

/// How parking the head went. Its failure loses no measurement.
type Parked = Result<()>;

#[derive(Args)]
pub struct Calibrate {
    /// Roughly how far the camera is turned clockwise, seen from behind: 180 if it is upside down
    /// [default: as last calibrated, or else 0]
    #[arg(long, value_name = "DEGREES", value_parser = values::within(-360.0..=360.0), allow_hyphen_values = true)]
    roll: Option<f64>,
    /// Also write the result to a file of its own, for --calibration
    #[arg(long, value_name = "FILE.toml", conflicts_with = "demo")]
    out: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rig: RigFlags,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        let stop = end_on_signal()?.stop().clone();
        if self.rig.demo {
            let mut world = World::demo()?;
            world.posters.iter_mut().for_each(|poster| poster.path.sway = Pose::HOME);
            let (found, parked) = self.measure(world.into_devices(), false, &stop)?;
            return parked.and(self.print(&found));
        }
        let path = self.rig.config.clone().map_or_else(Settings::user_path, Ok)?;
        let is_new = self.rig.config.is_some() && !path.exists();
        let stored = if is_new { Settings::default() } else { Settings::load(self.rig.config.as_deref())? };
        self.check_outputs(&path)?;
        let overrides = Overrides { is_calibrating: true, ..self.rig.overrides(&stored)? };
        let (devices, mut settings) = connect(stored, overrides)?;
        let keeps_lens = self.rig.fov.is_some() || settings.calibration.lens_from.is_some();
        let (found, parked) = self.measure(devices, keeps_lens, &stop).context("nothing was stored")?;

        let (lens, mount, dynamics) = (Some(found.lens), Some(found.mount), Some(found.dynamics));
        settings.calibration = Calibration { fov: None, lens, mount, dynamics, ..settings.calibration };
        // Each is tried whatever becomes of the others, since a calibration takes long to repeat.
        let stored = settings.store(&path);
        let copied = self.out.iter().try_for_each(|out| settings.calibration.store(out));
        let printed = self.print(&found);
        if stored.is_err() {
            let text = toml::to_string(&settings.calibration)?;
            warn!("the calibration was not stored. Save these lines as a .toml file for --calibration:\n\n{text}");
        }
        stored.and(copied).and(parked).and(printed)?;
        let Limits { min, max } = settings.head.limits;
        info!("stored in {}", path.display());
        info!(
            "the head may pan from {}° to {}° and tilt from {}° to {}°; widen `limits` there as far as it is free to go",
            min.pan, max.pan, min.tilt, max.tilt
        );
        Ok(())
    }

    fn check_outputs(&self, settings: &Path) -> Result<()> {
        let given = || self.rig.calibration.iter().map(PathBuf::as_path);
        Inputs::from_iter(given()).check_output(settings)?;
        let Some(out) = &self.out else { return Ok(()) };
        Inputs::from_iter(given().chain([settings])).check_distinct(out)?;
        Calibration::check_storable(out)
    }

    fn print(&self, found: &Measured) -> Result<()> {
        if self.json { output::json_line(found) } else { output::line(summary(found)) }
    }

    fn measure(
        &self,
        Devices { mut camera, head, rig }: Devices,
        keeps_lens: bool,
        stop: &Stop,
    ) -> Result<(Measured, Parked)> {
        ensure!(camera.is_live(), "{} is a recording; calibrating needs the camera on the head", camera.name());
        let head = head.context("there is no head to calibrate; name it, as in --head pca9685:/dev/i2c-1")?;
        let routine = Routine::new(MotorAngles::from_nominal(head.start()), rig.limits, rig.dynamics)?;
        let roll = self.roll.unwrap_or(rig.mount.roll);
        let known = Known { lens: keeps_lens.then_some(rig.lens), roll, dynamics: rig.dynamics };

        let first = next_frame(camera.as_mut(), Clock::start(), Time(FIRST_FRAME), stop)?;
        first.with_context(|| format!("{} gave no frame in {FIRST_FRAME} s", camera.name()))?;
        info!("calibrating for {:.0} s; keep the robot and the scene still", routine.end().0);
        let (found, parked) = perform(camera.as_mut(), head, &routine, known, stop)?;
        if found.elevation.abs() > ASKEW {
            warn!("at home the camera looks {:.0}° off level; set `home` under [head] to level it", found.elevation);
        }
        Ok((tidied(found), parked))
    }
}

/// Runs the routine on the head while watching through the camera, and parks the head however that ends.
fn perform(
    camera: &mut dyn Camera,
    head: Box<dyn Motors>,
    routine: &Routine,
    known: Known,
    stop: &Stop,
) -> Result<(Measured, Parked)> {
    let (clock, done) = (Clock::start(), Stop::default());
    let mut calibrator = Calibrator::new(routine.clone(), known);
    let mut watch = || {
        while let Some(frame) = next_frame(camera, clock, routine.end(), stop)? {
            if let Captured::Live(instant) = frame.captured {
                calibrator.see(&frame.picture, clock.at(instant))?;
            }
            camera.recycle(frame);
        }
        anyhow::Ok(())
    };
    let (commands, parked) = std::thread::scope(|scope| {
        let driver = scope.spawn(|| drive(head, routine, clock, &done));
        let watched = watch();
        done.ask();
        watched.and(driver.join().map_err(|_| anyhow!("the head's thread crashed")))
    })?;
    match calibrator.finish(&commands) {
        Ok(found) => Ok((found, parked)),
        Err(error) => parked.and(Err(error)),
    }
}

/// Returns where the head was held after each command.
fn drive(
    mut head: Box<dyn Motors>,
    routine: &Routine,
    clock: Clock,
    done: &Stop,
) -> (Vec<(Time, MotorAngles)>, Parked) {
    let mut commands = Vec::new();
    while !done.is_asked() && clock.now() < routine.end() {
        let now = clock.now();
        commands.push((now, MotorAngles::from_nominal(head.command(routine.pose(now).nominal_pose(), now))));
        clock.sleep_until(now + head.period());
    }
    (commands, head.park())
}

/// `None` once it is past the `deadline`.
fn next_frame(camera: &mut dyn Camera, clock: Clock, deadline: Time, stop: &Stop) -> Result<Option<Frame>> {
    while clock.now() < deadline {
        ensure!(!stop.is_asked(), "the calibration was interrupted");
        match camera.next_frame()? {
            Next::Frame(frame) => return Ok(Some(frame)),
            Next::Waiting => {}
            Next::End => bail!("the frames from {} ended before the calibration did", camera.name()),
        }
    }
    Ok(None)
}

/// Drops the digits that mean nothing, as people read and edit the stored file.
fn tidied(mut found: Measured) -> Measured {
    let Measured { mount: Mount { scale, roll, backlash, .. }, dynamics: Dynamics { delay, speed, .. }, .. } =
        &mut found;
    for value in [&mut scale.pan, &mut scale.tilt, roll, &mut backlash.pan, &mut backlash.tilt, delay] {
        *value = rounded(*value, 3);
    }
    *speed = speed.round().max(1.0);
    found.lens.focal = found.lens.focal.map(|focal| rounded(focal, 2));
    found
}

fn summary(Measured { lens, mount, dynamics, error, .. }: &Measured) -> String {
    let ([across, down], Mount { scale, roll, backlash, swapped }) = (lens.field(), mount);
    [
        format!("field of view  {across:.1}° by {down:.1}° at {}", lens.size),
        format!("axes           {}", if *swapped { "swapped" } else { "as named" }),
        format!("scale          pan {:+.3}, tilt {:+.3}", scale.pan, scale.tilt),
        format!("roll           {roll:+.1}°"),
        format!("backlash       pan {:.2}°, tilt {:.2}°", backlash.pan, backlash.tilt),
        format!("delay          {:.0} ms", 1000.0 * dynamics.delay),
        format!("speed          {:.0}°/s", dynamics.speed),
        format!("unexplained    {error:.2}°"),
    ]
    .join("\n")
}
