//! The base's orientation, as another program writes it to a named pipe.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fovea_core::fault::NeedsPerson;
use fovea_core::geometry::Time;
use fovea_track::gaze::Odometry;

use super::{Clock, lock};

/// Readings that are kept: a second's worth at 1 kHz.
const KEPT: usize = 1000;

/// A reading serves frames captured within this many seconds of its arrival. A slower feed is no use.
const FRESH: f64 = 0.15;

/// Readings that arrive within this many seconds of each other tell nothing of the base's speed.
const BURST: f64 = 0.015;

const MAX_LINE: u64 = 256;

type Readings = Mutex<VecDeque<(Time, Odometry)>>;

pub(super) struct Odometer(Arc<Readings>);

impl Odometer {
    pub fn start(pipe: &Path, clock: Clock) -> Result<Self> {
        check_odometry(pipe)?;
        let name = pipe.display().to_string();
        let readings = Arc::<Readings>::default();
        let (pipe, shared) = (pipe.to_owned(), Arc::downgrade(&readings));
        // Never joined: opening and reading a pipe wait for its writer, which may come and go.
        std::thread::Builder::new().name("odometry".to_owned()).spawn(move || {
            while shared.strong_count() > 0 {
                if let Err(error) = read(&pipe, clock, &shared) {
                    log::warn!("odometry from {name} has stopped: {error:#}");
                    break;
                }
                std::thread::sleep(Duration::from_secs_f64(FRESH));
            }
        })?;
        Ok(Self(readings))
    }

    pub fn at(&self, time: Time) -> Option<Odometry> {
        let readings = lock(&self.0);
        estimate(&readings, time)
    }
}

/// Fails if odometry cannot be read from `pipe`. It does not open it, which its writer would notice.
pub fn check_odometry(pipe: &Path) -> Result<()> {
    let check = || -> Result<()> {
        // A missing pipe needs no person: at boot, its writer may be about to make it.
        let kind = pipe.metadata()?;
        let is_stream = !kind.is_file() && !kind.is_dir();
        ensure!(is_stream, NeedsPerson(anyhow!("it must be live, but is not a pipe; make one with mkfifo")));
        #[cfg(target_os = "linux")]
        {
            let path = std::ffi::CString::new(pipe.as_os_str().as_encoded_bytes())?;
            // SAFETY: `path` ends in a zero, and outlives the call.
            let may_read = unsafe { libc::access(path.as_ptr(), libc::R_OK) } == 0;
            ensure!(may_read, NeedsPerson(std::io::Error::last_os_error().into()));
        }
        Ok(())
    };
    check().with_context(|| format!("cannot read odometry from {}", pipe.display()))
}

/// On the line through the two readings around `time`, or the newest two. `None` if they are stale or far apart.
///
/// `readings` has the newest first.
fn estimate(readings: &VecDeque<(Time, Odometry)>, time: Time) -> Option<Odometry> {
    let (end, to) = *readings.get(readings.partition_point(|(arrived, _)| *arrived > time).saturating_sub(1))?;
    let &(start, from) = readings.iter().find(|(arrived, _)| end - *arrived > BURST)?;
    let along =
        |from: f64, to: f64| to + ((to - from + 180.0).rem_euclid(360.0) - 180.0) * (time - end) / (end - start);
    let (yaw, pitch, roll) = (along(from.yaw, to.yaw), along(from.pitch, to.pitch), along(from.roll, to.roll));
    ((time - end).abs() < FRESH && end - start < FRESH).then_some(Odometry { yaw, pitch, roll })
}

/// Reads until the writer closes the pipe. Only its first bad line is reported.
fn read(pipe: &Path, clock: Clock, readings: &Weak<Readings>) -> Result<()> {
    let (mut reader, mut line, mut warned) = (BufReader::new(File::open(pipe)?), Vec::new(), false);
    while reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
        let Some(readings) = readings.upgrade() else { break };
        match parse(&String::from_utf8_lossy(&line)) {
            Ok(Some(odometry)) => {
                let mut readings = lock(&readings);
                readings.push_front((clock.now(), odometry));
                readings.truncate(KEPT);
            }
            Err(error) if !std::mem::replace(&mut warned, true) => log::warn!("skipping odometry: {error:#}"),
            _ => {}
        }
        line.clear();
    }
    Ok(())
}

/// `None` for an empty line. Commas do not separate, since `1,5` may be one number.
fn parse(line: &str) -> Result<Option<Odometry>> {
    let angle = |word: &str| word.parse::<f64>().ok().filter(|angle| angle.is_finite());
    let angles: Option<Vec<_>> = line.split_whitespace().map(angle).collect();
    Ok(match angles.as_deref() {
        Some([]) => None,
        Some(&[yaw]) => Some(Odometry { yaw, ..Odometry::default() }),
        Some(&[yaw, pitch]) => Some(Odometry { yaw, pitch, roll: 0.0 }),
        Some(&[yaw, pitch, roll]) => Some(Odometry { yaw, pitch, roll }),
        _ => bail!("{:?} is not YAW [PITCH [ROLL]] in degrees, with spaces between", line.trim()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_between_readings_get_the_turn_between_them() {
        let feed = |period: f64| {
            let reading = |index: i32| {
                (
                    Time(period * f64::from(index)),
                    Odometry { yaw: (356.0 + 30.0 * period * f64::from(index)) % 360.0, ..Odometry::default() },
                )
            };
            (0..4).rev().map(reading).collect()
        };
        for time in [0.05, 0.16, 0.2, 0.34] {
            let yaw = estimate(&feed(0.1), Time(time)).unwrap().yaw;
            assert!((yaw - 356.0 - 30.0 * time).to_radians().cos() > 1.0 - 1e-12, "{time} {yaw}");
        }
        assert_eq!([estimate(&feed(0.1), Time(0.6)), estimate(&feed(0.25), Time(0.5))], [None; 2]);
    }

    #[test]
    fn lines_hold_one_to_three_angles() {
        assert_eq!(parse("-12.5\t3 1e0\r\n").unwrap(), Some(Odometry { yaw: -12.5, pitch: 3.0, roll: 1.0 }));
        assert_eq!(parse("7\n").unwrap(), Some(Odometry { yaw: 7.0, pitch: 0.0, roll: 0.0 }));
        assert_eq!(parse(" \n").unwrap(), None);
        assert!(["1,5", "nan", "1 2 3 4", "yaw"].iter().all(|line| parse(line).is_err()));
    }
}
