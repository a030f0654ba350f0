//! The profiles of `calibration/`, built in.

macro_rules! profiles {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../../calibration/", $name, ".toml")))),*]
    };
}

const PROFILES: &[(&str, &str)] = profiles![
    "logitech-c270",
    "logitech-c920",
    "pi-camera-1",
    "pi-camera-2",
    "pi-camera-3",
    "pi-camera-3-wide",
    "dynamixel-xl330",
    "dynamixel-xl430",
    "feetech-sts3215",
    "mg996r",
    "sg90",
];

pub fn profile_names() -> Vec<&'static str> {
    PROFILES.iter().map(|&(name, _)| name).collect()
}

pub fn find(name: &str) -> Option<&'static str> {
    PROFILES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, text)| text)
}
