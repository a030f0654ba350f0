//! The profiles in `boards/`: what differs from one robot computer to the next.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use anyhow::{Context, Result};
use fovea_core::retina::Retina;
use serde::{Deserialize, Serialize};

const PROFILES: [&str; 5] = [
    include_str!("../../../../boards/jetson-nano.toml"),
    include_str!("../../../../boards/xavier-nx.toml"),
    include_str!("../../../../boards/orin.toml"),
    include_str!("../../../../boards/pi4.toml"),
    include_str!("../../../../boards/pi5.toml"),
];

static BOARDS: LazyLock<[Board; 5]> =
    LazyLock::new(|| PROFILES.map(|profile| toml::from_str(profile).expect("the built-in profiles are valid")));

/// The program that develops a ribbon-cable camera's picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CsiProgram {
    /// GStreamer's `nvarguscamerasrc`, on a Jetson.
    Argus,
    /// `rpicam-vid` or `libcamera-vid`, on a Raspberry Pi.
    Rpicam,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    /// What `--board` takes.
    pub name: String,
    pub title: String,
    /// The entry of the device tree's `compatible` list that names its chip.
    compatible: String,
    threads: NonZeroUsize,
    /// The I²C bus on pins 3 and 5 of its header.
    pub i2c: PathBuf,
    /// The serial port on pins 8 and 10.
    pub uart: PathBuf,
    pub has_usable_gpu: bool,
    /// What to try when it runs slowly.
    pub speed_fix: String,
    pub csi_program: CsiProgram,
    /// The most samples of a glimpse that it should search with.
    max_search_samples: Option<usize>,
}

impl Board {
    pub fn all() -> &'static [Self] {
        &*BOARDS
    }

    /// Takes a profile's name or its title, whatever the letter case and the separators.
    pub fn named(name: &str) -> Result<&'static Self> {
        let plain = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let is_called = |board: &&Self| [&board.name, &board.title].iter().any(|own| plain(own) == plain(name));
        Self::all().iter().find(is_called).with_context(|| {
            let names: Vec<_> = Self::all().iter().map(|board| board.name.as_str()).collect();
            format!("there is no board `{name}`; the profiles are {}", names.join(", "))
        })
    }

    /// The board that this is running on, if it has a profile.
    pub fn detect() -> Option<&'static Self> {
        Self::compatible_with(&fs::read("/proc/device-tree/compatible").ok()?)
    }

    fn compatible_with(list: &[u8]) -> Option<&'static Self> {
        Self::all().iter().find(|board| list.split(|&byte| byte == 0).any(|entry| entry == board.compatible.as_bytes()))
    }

    /// The threads for perception. A Jetson's power mode can turn cores off, so it is at most those that are on.
    pub fn threads(&self) -> NonZeroUsize {
        available_parallelism().map_or(self.threads, |cores| cores.min(self.threads))
    }

    /// The largest of a model's retinas that a slow board should search with. `None` leaves the model's own choice.
    pub fn search_retina(&self, retinas: &[Retina]) -> Option<Retina> {
        let (most, samples) = (self.max_search_samples?, |retina: &Retina| retina.rings * retina.wedges);
        retinas.iter().copied().filter(|retina| samples(retina) <= most).max_by_key(samples)
    }
}

#[cfg(test)]
mod tests {
    use fovea_net::Model;

    use super::*;

    #[test]
    fn each_board_is_known_by_its_device_tree() {
        let trees: [(&[u8], Option<&str>); 7] = [
            (b"nvidia,p3449-0000-b00+p3448-0000-b00\0nvidia,jetson-nano\0nvidia,tegra210\0", Some("jetson-nano")),
            (b"nvidia,p3509-0000+p3668-0000\0nvidia,tegra194\0", Some("xavier-nx")),
            (b"nvidia,p3737-0000+p3701-0000\0nvidia,p3701-0000\0nvidia,tegra234\0", Some("orin")),
            (b"raspberrypi,4-model-b\0brcm,bcm2711\0", Some("pi4")),
            (b"raspberrypi,5-model-b\0brcm,bcm2712\0", Some("pi5")),
            (b"raspberrypi,3-model-b\0brcm,bcm2837\0", None),
            (b"", None),
        ];
        for (tree, name) in trees {
            assert_eq!(Board::compatible_with(tree).map(|board| board.name.as_str()), name);
        }
    }

    #[test]
    fn a_board_is_named_as_people_write_it() {
        for name in ["pi5", "Pi 5", "raspberry-pi-5"] {
            assert_eq!(Board::named(name).unwrap().name, "pi5");
        }
        assert!(Board::named("pi3").unwrap_err().to_string().ends_with("jetson-nano, xavier-nx, orin, pi4, pi5"));
    }

    #[test]
    fn only_slow_boards_search_with_the_narrow_retina() {
        let retinas = Model::builtin().unwrap().metadata().retinas.clone();
        assert_eq!(Board::named("pi4").unwrap().search_retina(&retinas), Some(retinas[1]));
        assert_eq!(Board::named("orin").unwrap().search_retina(&retinas), None);
    }
}
