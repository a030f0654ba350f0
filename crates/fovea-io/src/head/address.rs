//! Which head, and where: `KIND:ADDRESS`, `uvc` or `none`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::lasting;

const FORMS: &str = "pca9685:/dev/i2c-1, pimoroni:/dev/i2c-1, dynamixel:/dev/ttyUSB0, feetech:/dev/ttyUSB0, \
                     waveshare:/dev/ttyUSB0, visca:HOST[:PORT], uvc or none";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum HeadAddress {
    #[default]
    None,
    /// An I²C bus: its device, or its controller's name, such as `c250000.i2c`.
    Pca9685(PathBuf),
    /// An I²C bus, as for [`Self::Pca9685`].
    Pimoroni(PathBuf),
    Dynamixel(PathBuf),
    Feetech(PathBuf),
    Waveshare(PathBuf),
    /// `HOST` or `HOST:PORT`.
    Visca(String),
    /// The camera's own motors.
    Uvc,
}

impl HeadAddress {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Pca9685(_) => "pca9685",
            Self::Pimoroni(_) => "pimoroni",
            Self::Dynamixel(_) => "dynamixel",
            Self::Feetech(_) => "feetech",
            Self::Waveshare(_) => "waveshare",
            Self::Visca(_) => "visca",
            Self::Uvc => "uvc",
        }
    }

    /// The same head, under a name that outlives a reboot, a replug and a new kernel, if it has one.
    pub fn lasting(&self) -> Self {
        let root = Path::new("/");
        match self {
            Self::Pca9685(bus) => Self::Pca9685(lasting::i2c_name(root, bus)),
            Self::Pimoroni(bus) => Self::Pimoroni(lasting::i2c_name(root, bus)),
            Self::Dynamixel(port) => Self::Dynamixel(lasting::serial_name(root, port)),
            Self::Feetech(port) => Self::Feetech(lasting::serial_name(root, port)),
            Self::Waveshare(port) => Self::Waveshare(lasting::serial_name(root, port)),
            Self::None | Self::Visca(_) | Self::Uvc => self.clone(),
        }
    }
}

impl FromStr for HeadAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, place) = text.split_once(':').unwrap_or((text, ""));
        let (kind, place) = (kind.trim().to_lowercase(), place.trim());
        let address = match kind.as_str() {
            "none" => Self::None,
            "uvc" => Self::Uvc,
            "pca9685" => Self::Pca9685(place.into()),
            "pimoroni" => Self::Pimoroni(place.into()),
            "dynamixel" => Self::Dynamixel(place.into()),
            "feetech" => Self::Feetech(place.into()),
            "waveshare" => Self::Waveshare(place.into()),
            "visca" => Self::Visca(place.into()),
            _ => bail!("`{text}` is no known head; write one of {FORMS}"),
        };
        if matches!(address, Self::None | Self::Uvc) {
            ensure!(place.is_empty(), "`{kind}` takes no address; write just `{kind}`");
        } else {
            ensure!(!place.is_empty(), "`{kind}` needs an address; write one of {FORMS}");
        }
        Ok(address)
    }
}

impl fmt::Display for HeadAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind();
        match self {
            Self::None | Self::Uvc => f.write_str(kind),
            Self::Visca(host) => write!(f, "{kind}:{host}"),
            Self::Pca9685(path)
            | Self::Pimoroni(path)
            | Self::Dynamixel(path)
            | Self::Feetech(path)
            | Self::Waveshare(path) => write!(f, "{kind}:{}", path.display()),
        }
    }
}

impl TryFrom<String> for HeadAddress {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<HeadAddress> for String {
    fn from(address: HeadAddress) -> Self {
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_documented_form_reads_back_as_written() {
        for form in FORMS.replace(" or ", ", ").split(", ") {
            assert_eq!(form.parse::<HeadAddress>().unwrap().to_string(), form);
        }
        assert_eq!(" PCA9685: /dev/i2c-7 ".parse::<HeadAddress>().unwrap(), HeadAddress::Pca9685("/dev/i2c-7".into()));
    }

    #[test]
    fn a_wrong_address_says_what_to_write() {
        for (text, cause) in [("servo:1", "no known head"), ("feetech", "needs an address"), ("uvc:0", "takes no")] {
            assert!(text.parse::<HeadAddress>().unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
