//! Ribbon-cable cameras. Their sensors give raw Bayer, so the platform's own program develops the picture.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::{Size, Time};
use fovea_core::picture::{Encoding, Format, Layout, Picture};
use log::warn;

use super::feed::{Delivery, Inlet};
use super::program::Program;
use super::rpicam::{self, Rpicam};
use super::{Camera, CameraSettings, reconnect};
use crate::board::{Board, CsiProgram};

/// The programs pad rows to as much as this, and a raw pipe does not say by how much. At such a width none pads.
const WIDTH_STEP: u32 = 128;
/// nvarguscamerasrc ignores a range that starts lower.
const ARGUS_MIN_EXPOSURE_NS: u32 = 34_000;
/// Two flickers of a 50 Hz lamp. Gain makes up for the rest.
const ARGUS_DEFAULT_MAX_EXPOSURE_MS: f64 = 20.0;

pub(super) fn program(settings: &CameraSettings) -> Option<CsiProgram> {
    settings.csi_program.or_else(|| Board::detect().map(|board| board.csi_program))
}

pub(super) fn open(sensor: u8, settings: &CameraSettings) -> Result<Box<dyn Camera>> {
    let program = program(settings).context(
        "this is not a Jetson or a Raspberry Pi that has a profile; \
         set the camera's csi_program to \"argus\" or \"rpicam\"",
    )?;
    let layout = program.layout(settings.wanted_size())?;
    if program == CsiProgram::Rpicam && settings.max_exposure_ms.is_some() {
        warn!("rpicam-vid has no limit for the exposure; it keeps it short, and within one frame");
    }
    let settings = settings.clone();
    let rpicam = (program == CsiProgram::Rpicam).then(|| Rpicam::find(rpicam::PROGRAMS, sensor, &settings));
    reconnect::keep(move || {
        let command = rpicam.as_ref().map_or_else(|| argus(sensor, &settings), |it| it.command(sensor, &settings));
        connect(command, program, sensor, layout)
    })
}

pub(super) fn connect(command: Command, program: CsiProgram, sensor: u8, layout: Layout) -> Result<Box<dyn Camera>> {
    let (package, check) = match program {
        CsiProgram::Argus => ("gstreamer1.0-tools nvidia-l4t-gstreamer", "sudo systemctl restart nvargus-daemon"),
        CsiProgram::Rpicam => ("rpicam-apps", "rpicam-hello --list-cameras"),
    };
    Program::start(command, package)?.into_camera(
        format!("csi:{sensor}"),
        Delivery::Live,
        move |output, inlet| pump(output, layout, inlet),
        move |ending| {
            bail!("{}; check the ribbon cable and that no other program has it, then try `{check}`", ending.cause())
        },
    )
}

fn pump(mut stream: impl Read, layout: Layout, mut inlet: Inlet) -> Result<()> {
    while let Some(mut buffer) = inlet.buffer() {
        buffer.resize(layout.bytes(), 0);
        stream.read_exact(&mut buffer).ok().context("its program stopped")?;
        inlet.send(Picture::new(layout, buffer)?, Instant::now(), Time::default());
    }
    Ok(())
}

impl CsiProgram {
    pub(super) fn layout(self, size: Size) -> Result<Layout> {
        let near = Size::new(size.width.next_multiple_of(WIDTH_STEP), size.height.next_multiple_of(2));
        ensure!(
            size == near,
            "its width must be a multiple of {WIDTH_STEP} and its height even; use {near}, not {size}"
        );
        Ok(Layout::tight(Format::I420, size).with_encoding(Encoding { bt709: false, full_range: self == Self::Rpicam }))
    }
}

pub(super) fn argus(sensor: u8, settings: &CameraSettings) -> Command {
    let Size { width, height } = settings.wanted_size();
    let longest = (settings.max_exposure_ms.unwrap_or(ARGUS_DEFAULT_MAX_EXPOSURE_MS) * 1e6).round();
    let mut command = gstreamer(&format!(
        "nvarguscamerasrc sensor-id={sensor} exposuretimerange=\"{ARGUS_MIN_EXPOSURE_NS} {longest}\" \
         ! video/x-raw(memory:NVMM),width={width},height={height},framerate={}/1 \
         ! nvvidconv ! video/x-raw,format=I420",
        settings.wanted_fps().ceil()
    ));
    // Argus needs no screen, but opens EGL on any that is named, and fails on one that `ssh -X` forwards.
    command.env_remove("DISPLAY");
    command
}

/// Runs a pipeline that ends in raw video. Argus prints on standard output, so the frames travel on descriptor 3.
pub(super) fn gstreamer(pipeline: &str) -> Command {
    let pipeline = format!("{pipeline} ! queue leaky=downstream max-size-buffers=1 ! fdsink fd=3 sync=false");
    let mut command = Command::new("gst-launch-1.0");
    command.arg("--quiet").args(pipeline.split(' ')).stdin(Stdio::null());
    #[cfg(target_os = "linux")]
    // SAFETY: dup2 is safe between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::dup2(libc::STDOUT_FILENO, 3);
            libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
            Ok(())
        });
    }
    command
}
