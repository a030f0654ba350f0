//! Sony's cameras with four-digit positions, from their command lists.

use anyhow::Result;
use fovea_core::geometry::{Limits, MotorAngles};

pub const UNITS_PER_DEGREE: f64 = 51.2;

const VERSION_INQUIRY: [u8; 5] = [0x81, 0x09, 0x00, 0x02, 0xFF];
const TOP_SPEED_INQUIRY: [u8; 5] = [0x81, 0x09, 0x06, 0x11, 0xFF];
const FLIP_INQUIRY: [u8; 5] = [0x81, 0x09, 0x04, 0x66, 0xFF];
const FLIPPED: u8 = 0x02;

const UPRIGHT: Limits = Limits { min: MotorAngles::new(-170.0, -20.0), max: MotorAngles::new(170.0, 90.0) };
const HANGING: Limits = Limits { min: MotorAngles::new(-170.0, -90.0), max: MotorAngles::new(170.0, 20.0) };

#[derive(Clone, Copy, Debug)]
pub struct Model {
    /// In true degrees.
    pub travel: Limits,
    /// Whether a move has one speed for both axes, and zero in place of the second.
    pub has_one_speed: bool,
}

/// `ask` puts an inquiry, and awaits an answer of so many bytes.
///
/// Other makers put their firmware's version where Sony has its model, and to take one of theirs for Sony's would
/// drive it 3.6 times too far. So the maker, the model, its sockets and its top speeds must all agree.
pub fn identify(mut ask: impl FnMut(&[u8], usize) -> Result<Option<Vec<u8>>>) -> Result<Option<Model>> {
    let Some(&[0x00, 0x01, high, low, _, _, 0x02]) = ask(&VERSION_INQUIRY, 7)?.as_deref() else { return Ok(None) };
    let (travel, top_tilt_speed, has_one_speed) = match u16::from_be_bytes([high, low]) {
        // SRG-120DH.
        0x0511 => (Limits::symmetric(100.0, 25.0), 0x14, false),
        // SRG-300H and SRG-300SE.
        0x0513 | 0x0516 => (UPRIGHT, 0x17, false),
        // The families of the BRC-X400, the SRG-X40UH and the SRG-A40.
        0x051C | 0x051D | 0x0617 | 0x0618 | 0x061A..=0x061C | 0x061F..=0x0622 => (UPRIGHT, 0x17, true),
        _ => return Ok(None),
    };
    if ask(&TOP_SPEED_INQUIRY, 2)? != Some(vec![0x18, top_tilt_speed]) {
        return Ok(None);
    }
    let hangs = travel == UPRIGHT && ask(&FLIP_INQUIRY, 1)? == Some(vec![FLIPPED]);
    Ok(Some(Model { travel: if hangs { HANGING } else { travel }, has_one_speed }))
}
