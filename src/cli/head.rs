//! The flags that describe a head.

use std::str::FromStr;

use anyhow::{Context, Result};
use clap::Args;
use fovea_io::head::{HeadAddress, HeadSettings};
use log::warn;

#[derive(Args)]
pub struct HeadFlags {
    /// KIND:ADDRESS, such as pca9685:/dev/i2c-1 or dynamixel:/dev/ttyUSB0; uvc; or none [default: the stored head]
    #[arg(long, value_name = "HEAD")]
    head: Option<HeadAddress>,
    /// The servos' channels on a PCA9685 [default: 0,1]
    #[arg(long, value_name = "PAN,TILT", value_parser = pair::<u8>)]
    channels: Option<[u8; 2]>,
    /// The servos' ids on a Dynamixel or Feetech bus [default: 1,2]
    #[arg(long, value_name = "PAN,TILT", value_parser = pair::<u8>)]
    ids: Option<[u8; 2]>,
    /// A serial head's baud rate [default: its maker's]
    #[arg(long)]
    baud: Option<u32>,
    /// How far the head may pan, in its own degrees [default: -20,20]
    #[arg(long, value_name = "MIN,MAX", value_parser = pair::<f64>, allow_hyphen_values = true)]
    pan_limits: Option<[f64; 2]>,
    /// How far the head may tilt, in its own degrees [default: -20,20]
    #[arg(long, value_name = "MIN,MAX", value_parser = pair::<f64>, allow_hyphen_values = true)]
    tilt_limits: Option<[f64; 2]>,
}

impl HeadFlags {
    pub fn names_one(&self) -> bool {
        self.head.is_some()
    }

    /// The stored settings, with each flag that was given in place of its value.
    pub fn over(&self, stored: &HeadSettings) -> Result<HeadSettings> {
        let mut head = self.head.clone().map_or_else(|| stored.clone(), |address| stored.moved_to(address));
        if head.limits != stored.limits && !head.is_none() {
            warn!("{} is not the stored head, so it does not take that one's wider limits", head.address);
        }
        head.channels = self.channels.or(head.channels);
        head.ids = self.ids.or(head.ids);
        head.baud = self.baud.or(head.baud);
        let (min, max) = (&mut head.limits.min, &mut head.limits.max);
        [min.pan, max.pan] = self.pan_limits.unwrap_or([min.pan, max.pan]);
        [min.tilt, max.tilt] = self.tilt_limits.unwrap_or([min.tilt, max.tilt]);
        head.check().context("the head's flags are wrong")?;
        Ok(head)
    }
}

fn pair<T: FromStr>(text: &str) -> Result<[T; 2]> {
    let parse = |(first, second): (&str, &str)| Some([first.trim().parse().ok()?, second.trim().parse().ok()?]);
    text.split_once(',').and_then(parse).context("it must be two numbers, with a comma between them")
}
