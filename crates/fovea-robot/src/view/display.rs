//! Shows the overlay on a Linux framebuffer, such as a small SPI panel or a console's monitor.

use std::fs::{File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use image::RgbImage;

use super::SharedStatus;
use super::budget::DrawBudget;
use crate::robot::Worker;
use crate::run::{Event, Sink};

const FBIOGET_VSCREENINFO: u32 = 0x4600;
const FBIOGET_FSCREENINFO: u32 = 0x4602;

const POLL: Duration = Duration::from_millis(30);

/// The kernel's `fb_var_screeninfo`.
#[repr(C)]
#[derive(Default)]
struct Variable {
    size: [u32; 2],
    _virtual_size: [u32; 2],
    offset: [u32; 2],
    bits_per_pixel: u32,
    greyscale: u32,
    /// For red, green and blue: the lowest bit, the number of bits, and their order.
    channels: [[u32; 3]; 3],
    _rest: [u32; 23],
}

/// The kernel's `fb_fix_screeninfo`.
#[repr(C)]
#[derive(Default)]
struct Fixed {
    _name: [u8; 16],
    _start: libc::c_ulong,
    _length_and_kind: [u32; 4],
    _steps: [u16; 3],
    line_length: u32,
    _mmio_start: libc::c_ulong,
    _rest: [u32; 4],
}

/// Draws until it is dropped, and then once more, since the screen keeps its last picture.
///
/// A display that fails stops with a warning, and the robot goes on.
pub struct Display {
    status: SharedStatus,
    _painter: Worker,
}

struct Screen {
    mode: Variable,
    stride: usize,
}

impl Display {
    pub fn start(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let (device, screen) = open(path).with_context(|| format!("cannot use the display {name}"))?;
        let shared = SharedStatus::default();
        let status = shared.clone();
        let painter = Worker::spawn("display", move |stop| {
            let (mut budget, mut drawn, mut is_last) = (DrawBudget::default(), None, false);
            while !is_last {
                std::thread::sleep(POLL);
                is_last = stop.is_asked();
                let status = status.get();
                if !(is_last || budget.wait().is_zero()) || drawn == status.picture_name() {
                    continue;
                }
                drawn = status.picture_name();
                let draw =
                    || status.picture().map(|picture| device.write_all_at(&screen.render(&picture), screen.start()));
                if let Some(Err(error)) = budget.spend(draw) {
                    log::warn!("the display {name} has stopped: {error}");
                    break;
                }
            }
            Ok(())
        })?;
        Ok(Self { status: shared, _painter: painter })
    }
}

impl Sink for Display {
    fn take(&mut self, event: Event) -> Result<()> {
        self.status.update(event);
        Ok(())
    }
}

fn open(path: &Path) -> Result<(File, Screen)> {
    let device = OpenOptions::new().read(true).write(true).open(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::PermissionDenied => anyhow::anyhow!("{error}; add this user to the group `video`"),
        _ => error.into(),
    })?;
    let (mut mode, mut fixed) = (Variable::default(), Fixed::default());
    // SAFETY: each request fills one structure, and is given one of that size and layout.
    let answered = unsafe {
        libc::ioctl(device.as_raw_fd(), FBIOGET_VSCREENINFO as _, &raw mut mode) == 0
            && libc::ioctl(device.as_raw_fd(), FBIOGET_FSCREENINFO as _, &raw mut fixed) == 0
    };
    ensure!(answered, "it is not a framebuffer, such as /dev/fb0");
    let fits = |[lowest, bits, _]: &[u32; 3]| (1..=8).contains(bits) && lowest + bits <= mode.bits_per_pixel;
    ensure!(
        matches!(mode.bits_per_pixel, 16 | 24 | 32) && mode.greyscale == 0 && mode.channels.iter().all(fits),
        "it has {} bits a pixel, and colour in 16, 24 or 32 is needed; try `fbset -depth 16`",
        mode.bits_per_pixel
    );
    ensure!(mode.size[0] * mode.bits_per_pixel / 8 <= fixed.line_length, "its driver gives no length of a line");
    Ok((device, Screen { mode, stride: fixed.line_length as usize }))
}

impl Screen {
    /// Where the visible rows start.
    fn start(&self) -> u64 {
        u64::from(self.mode.offset[1]) * self.stride as u64
    }

    /// The picture, as large as fits in the middle of a black screen.
    fn render(&self, picture: &RgbImage) -> Vec<u8> {
        let Variable { size: [width, height], offset: [pan, _], bits_per_pixel, channels, .. } = self.mode;
        let scale = (width as f32 / picture.width() as f32).min(height as f32 / picture.height() as f32);
        // For each of the screen's pixels along a side, the picture's.
        let sources = |screen: u32, side: u32| {
            let source = move |at: u32| (at as f32 + 0.5 - screen as f32 / 2.0) / scale + side as f32 / 2.0;
            (0..screen).map(source).map(move |at| (0.0..side as f32).contains(&at).then_some(at as u32))
        };
        let pack = |colour: [u8; 3]| -> u32 {
            colour
                .iter()
                .zip(channels)
                .map(|(&level, [lowest, bits, _])| u32::from(level) >> (8 - bits) << lowest)
                .sum()
        };
        let (columns, bytes) = (sources(width, picture.width()).collect::<Vec<_>>(), bits_per_pixel as usize / 8);
        let (mut screen, mut above) = (vec![0; self.stride * height as usize], None);
        for (start, y) in (0..).step_by(self.stride).zip(sources(height, picture.height())) {
            let Some(y) = y else { continue };
            if above.replace(y) == Some(y) {
                screen.copy_within(start - self.stride..start, start);
                continue;
            }
            let pixels = screen[start..start + self.stride].chunks_exact_mut(bytes).skip(pan as usize);
            for (pixel, x) in pixels.zip(&columns) {
                pixel.copy_from_slice(&x.map_or(0, |x| pack(picture[(x, y)].0)).to_le_bytes()[..bytes]);
            }
        }
        screen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_structures_are_the_kernels() {
        assert_eq!(size_of::<Variable>(), 160);
        #[cfg(target_pointer_width = "64")]
        assert_eq!((size_of::<Fixed>(), std::mem::offset_of!(Fixed, line_length)), (80, 48));
    }

    #[test]
    fn a_picture_is_centred_enlarged_and_packed() {
        let channels = [[11, 5, 0], [5, 6, 0], [0, 5, 0]];
        let screen =
            Screen { mode: Variable { size: [4, 4], bits_per_pixel: 16, channels, ..Variable::default() }, stride: 10 };
        let rows = screen.render(&RgbImage::from_raw(2, 1, vec![255, 0, 0, 0, 0, 255]).unwrap());
        let (black, lit) = ([0; 10], [0, 0xF8, 0, 0xF8, 0x1F, 0, 0x1F, 0, 0, 0]);
        assert_eq!(rows, [black, lit, lit, black].concat());
    }
}
