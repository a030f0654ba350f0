//! What the user says about a head.

use std::ops::RangeInclusive;

use anyhow::Context;
use fovea_core::geometry::{Limits, MotorAngles};
use log::warn;
use serde::{Deserialize, Serialize};

use super::{HeadAddress, driver, visca};
use crate::wrong_value::{WrongValue, require, within};

/// Small enough for any bracket and cable, until the user has looked and widened it.
const SAFE_LIMITS: Limits = Limits::symmetric(20.0, 20.0);
/// What comes before the scale in a head's identity.
const UNITS: &str = " units ";
const ANGLES: RangeInclusive<f64> = -180.0..=180.0;

/// A value that is `None` takes the usual one for the kind of head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeadSettings {
    pub address: HeadAddress,
    /// The pan and tilt servos' channels on a PCA9685.
    pub channels: Option<[u8; 2]>,
    /// The pan and tilt servos' ids on a servo bus.
    pub ids: Option<[u8; 2]>,
    #[serde(with = "ranges")]
    pub limits: Limits,
    /// Home, in degrees from the middle of the servos' own travel.
    pub home: Option<MotorAngles>,
    /// Keep the motors powered after parking.
    pub hold: bool,
    pub baud: Option<u32>,
    pub i2c_address: Option<u8>,
    /// A hobby servo's pulses at −90° and at 90°.
    pub pulse_us: Option<[f64; 2]>,
    /// A PCA9685's clock, if it was measured.
    pub oscillator_mhz: Option<f64>,
    /// A VISCA camera's position units in one degree.
    pub units_per_degree: Option<f64>,
}

impl Default for HeadSettings {
    fn default() -> Self {
        Self::at(HeadAddress::None)
    }
}

impl HeadSettings {
    /// The usual settings of the head at `address`.
    pub fn at(address: HeadAddress) -> Self {
        Self {
            address,
            channels: None,
            ids: None,
            limits: SAFE_LIMITS,
            home: None,
            hold: false,
            baud: None,
            i2c_address: None,
            pulse_us: None,
            oscillator_mhz: None,
            units_per_degree: None,
        }
    }

    pub fn is_none(&self) -> bool {
        self.address == HeadAddress::None
    }

    /// Finds the first value that no head could work with.
    pub fn check(&self) -> Result<(), WrongValue> {
        let Limits { min, max } = self.limits;
        for (key, low, high) in [("limits.pan", min.pan, max.pan), ("limits.tilt", min.tilt, max.tilt)] {
            within(key, [low, high], ANGLES)?;
            require(key, low <= high, "the lower limit comes first")?;
        }
        within("home", self.home.iter().flat_map(|home| [home.pan, home.tilt]), ANGLES)?;
        for (key, servos, highest) in [("channels", self.channels, 15), ("ids", self.ids, 252)] {
            within(key, servos.into_iter().flatten(), 0..=highest)?;
            require(key, servos.is_none_or(|[pan, tilt]| pan != tilt), "pan and tilt need a servo each")?;
        }
        if let Some([short, long]) = self.pulse_us {
            within("pulse_us", [short, long], 300.0..=3000.0)?;
            require("pulse_us", long - short >= 400.0, "the pulse at 90° comes second, and is 400 µs longer or more")?;
        }
        within("baud", self.baud, 9600..=4_500_000)?;
        within("i2c_address", self.i2c_address, 0x08..=0x7F)?;
        within("oscillator_mhz", self.oscillator_mhz, 20.0..=30.0)?;
        within("units_per_degree", self.units_per_degree, 1.0..=180.0)?;
        self.check_kind()
    }

    /// A key that the head would ignore is most likely a mistake for another, and the wrong servos would move.
    fn check_kind(&self) -> Result<(), WrongValue> {
        let kind = self.address.kind();
        let keys: [(&str, bool, &[&str]); 7] = [
            ("channels", self.channels.is_some(), &["pca9685"]),
            ("ids", self.ids.is_some(), &["dynamixel", "feetech"]),
            ("baud", self.baud.is_some(), &["dynamixel", "feetech", "waveshare"]),
            ("i2c_address", self.i2c_address.is_some(), &["pca9685", "pimoroni"]),
            ("pulse_us", self.pulse_us.is_some(), &["pca9685", "pimoroni"]),
            ("oscillator_mhz", self.oscillator_mhz.is_some(), &["pca9685"]),
            ("units_per_degree", self.units_per_degree.is_some(), &["visca"]),
        ];
        keys.into_iter().filter(|&(_, is_set, _)| is_set && !self.is_none()).try_for_each(|(key, _, kinds)| {
            require(key, kinds.contains(&kind), &format!("it is for {}, not {kind}", kinds.join(" or ")))
        })
    }

    /// These settings, for a head that the user names outright. Another head does not inherit wide limits,
    /// nor a scale that could drive it too far, and another kind of head inherits no wiring.
    pub fn moved_to(&self, address: HeadAddress) -> Self {
        if self.is_none() || self.address.lasting() == address.lasting() {
            return Self { address, ..self.clone() };
        }
        let limits = Limits { min: self.limits.nearest(SAFE_LIMITS.min), max: self.limits.nearest(SAFE_LIMITS.max) };
        let wiring = if self.address.kind() == address.kind() { self.clone() } else { Self::default() };
        let units_per_degree = wiring.units_per_degree.filter(|&units| units < visca::USUAL_UNITS_PER_DEGREE);
        Self { address, limits, units_per_degree, ..wiring }
    }

    /// Asks a VISCA camera for its model, and takes that one's scale if the settings give none.
    ///
    /// Angles that were stored without a scale count in the usual one, and a finer one would stretch them. So the
    /// usual one is kept if `stored` has such a home or limits, or if a mount was measured with it. `measured_for`
    /// gives the [`Self::identity`] that goes with each mount, if it has one.
    pub fn detect_scale<'a>(
        &mut self,
        stored: &Self,
        measured_for: impl IntoIterator<Item = Option<&'a str>>,
    ) -> anyhow::Result<()> {
        let (HeadAddress::Visca(host), None) = (&self.address, self.units_per_degree) else { return Ok(()) };
        let scale = driver::visca_scale(host).with_context(|| format!("cannot use the head {}", self.address))?;
        let Some(scale) = scale else { return Ok(()) };
        let is_unscaled = |identity: &str| identity.starts_with("visca:") && !identity.contains(UNITS);
        let has_angles = stored.home.is_some() || stored.limits != SAFE_LIMITS;
        if has_angles && (stored.is_none() || is_unscaled(&stored.identity()))
            || measured_for.into_iter().any(|identity| identity.is_none_or(is_unscaled))
        {
            let usual = visca::USUAL_UNITS_PER_DEGREE;
            warn!(
                "{} has {scale} units a degree, but its stored angles count {usual}, so it turns less than they say; \
                 under [head] set `units_per_degree = {scale}`, give `limits` and `home` in true degrees, and calibrate",
                self.address
            );
        } else {
            self.units_per_degree = Some(scale);
        }
        Ok(())
    }

    /// Names the head, with every setting that changes which motor turns or how far.
    pub fn identity(&self) -> String {
        let details = [
            self.channels.or(self.ids).map(|servos| format!(" servos {servos:?}")),
            self.i2c_address.map(|address| format!(" at {address:#04x}")),
            self.pulse_us.map(|pulses| format!(" pulses {pulses:?}")),
            self.oscillator_mhz.map(|clock| format!(" clock {clock}")),
            self.units_per_degree.map(|units| format!("{UNITS}{units}")),
        ];
        [self.address.lasting().to_string()].into_iter().chain(details.into_iter().flatten()).collect()
    }
}

/// Limits as people write them: `{ pan = [-90, 90], tilt = [-20, 45] }`.
mod ranges {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Limits, MotorAngles, SAFE_LIMITS};

    #[derive(Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Ranges {
        pan: [f64; 2],
        tilt: [f64; 2],
    }

    impl Default for Ranges {
        fn default() -> Self {
            Self::from(&SAFE_LIMITS)
        }
    }

    impl From<&Limits> for Ranges {
        fn from(Limits { min, max }: &Limits) -> Self {
            Self { pan: [min.pan, max.pan], tilt: [min.tilt, max.tilt] }
        }
    }

    pub fn serialize<S: Serializer>(limits: &Limits, serializer: S) -> Result<S::Ok, S::Error> {
        Ranges::from(limits).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limits, D::Error> {
        let Ranges { pan, tilt } = Ranges::deserialize(deserializer)?;
        Ok(Limits { min: MotorAngles::new(pan[0], tilt[0]), max: MotorAngles::new(pan[1], tilt[1]) })
    }
}
