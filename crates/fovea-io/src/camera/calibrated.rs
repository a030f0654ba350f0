//! Keeps a camera to the mode that its lens was calibrated in. Another mode may crop, and no camera says by how much.

use anyhow::{Result, ensure};
use fovea_core::geometry::Size;

use super::{Camera, CameraSettings, CsiProgram, Frame, Next, Source, csi, open};

/// Shapes that are this near, as those of 854x480 and 1920x1080 or 1920x1088, are the same.
const SHAPE_TOLERANCE: f64 = 0.02;

/// As [`open`], for a lens that was calibrated at `size` with these `focal` lengths.
///
/// A camera that has that size, and whose settings name none, is asked for it. A frame of another shape is an error.
pub fn open_calibrated(settings: &CameraSettings, size: Size, focal: [f64; 2]) -> Result<Box<dyn Camera>> {
    let source = settings.source.as_deref().map(Source::parse).transpose()?;
    let has_modes = matches!(source, None | Some(Source::Device(_) | Source::Csi(_)));
    // Argus picks the sensor's mode by the size, and modes of one shape have different crops.
    let scales = !(matches!(source, Some(Source::Csi(_))) && csi::program(settings) == Some(CsiProgram::Argus));
    let camera = match has_modes && settings.size.is_none() {
        true => open(&CameraSettings { size: Some(size), ..settings.clone() }).or_else(|_| open(settings)),
        false => open(settings),
    };
    Ok(Box::new(Calibrated { camera: camera?, size, scales, pixel_aspect: focal[1] / focal[0] }))
}

struct Calibrated {
    camera: Box<dyn Camera>,
    size: Size,
    /// Whether another size of the same shape has the same field.
    scales: bool,
    /// A lens that was calibrated on squeezed pictures also fits them once their pixels are square.
    pixel_aspect: f64,
}

impl Camera for Calibrated {
    fn next_frame(&mut self) -> Result<Next> {
        let next = self.camera.next_frame()?;
        if let Next::Frame(frame) = &next {
            let (size, shape) = (frame.picture.size(), |size: Size| f64::from(size.width) / f64::from(size.height));
            let fits = |aspect: f64| (aspect * shape(self.size) / shape(size) - 1.0).abs() <= SHAPE_TOLERANCE;
            ensure!(
                size == self.size || self.scales && (fits(1.0) || fits(self.pixel_aspect)),
                "the camera {} gives {size}, but its lens was calibrated at {}, and this mode may see \
                 another field; set the camera to that size, calibrate it at this one, or give --fov",
                self.name(),
                self.size
            );
        }
        Ok(next)
    }

    fn is_live(&self) -> bool {
        self.camera.is_live()
    }

    fn name(&self) -> String {
        self.camera.name()
    }

    fn recycle(&mut self, spent: Frame) {
        self.camera.recycle(spent);
    }
}
