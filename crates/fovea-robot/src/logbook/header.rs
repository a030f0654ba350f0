//! What a run was made with. Each of its files starts with this, as an MCAP metadata record.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Time;
use fovea_core::retina::Retina;
use fovea_io::camera::without_password;
use fovea_track::gaze::{Framing, Patrol, Rig};
use sha2::{Digest, Sha256};

use super::calibration::LoggedCalibration;
use crate::robot::Perception;

/// The newest format that this build reads, and the one that it writes.
pub const FORMAT: u32 = 1;

pub(super) const RECORD: &str = "fovea-edge";

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// Random. It tells which files belong together.
    pub run: String,
    /// Which of the run's files this is, from 1.
    pub part: u32,
    pub started: SystemTime,
    /// The user's own words.
    pub name: String,
    pub note: String,
    /// The release of fovea-edge.
    pub version: String,
    pub model_sha256: String,
    /// Empty in a log of a release that had no matcher.
    pub matcher_sha256: String,
    /// Likewise.
    pub verifier_sha256: String,
    /// What ran the net, as [`Net::describe`](fovea_net::Net::describe) says it.
    pub device: String,
    pub camera: String,
    pub rig: Rig,
    pub framing: Framing,
    pub search_retina: Retina,
    /// `None` for the target's own.
    pub threshold: Option<f32>,
    pub patrol: Patrol,
}

pub fn sha256(file: &[u8]) -> String {
    Sha256::digest(file).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Header {
    /// For a run that starts now.
    pub fn new(perception: &Perception, camera: &str, name: &str, note: &str) -> Self {
        Self {
            run: format!("r{:012x}", rand::random::<u64>() >> 16),
            part: 1,
            started: SystemTime::now().max(UNIX_EPOCH),
            name: name.to_owned(),
            note: note.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            model_sha256: sha256(perception.net().model().bytes()),
            matcher_sha256: perception
                .net()
                .matcher()
                .map(|matcher| sha256(matcher.model().bytes()))
                .unwrap_or_default(),
            verifier_sha256: perception.net().verifier().map(|it| sha256(it.model().bytes())).unwrap_or_default(),
            device: perception.net().describe(),
            camera: without_password(camera),
            rig: perception.rig(),
            framing: perception.framing(),
            search_retina: perception.search_retina(),
            threshold: perception.policy().threshold,
            patrol: perception.policy().patrol,
        }
    }

    /// Such as `2027-01-02T09:08:00Z`.
    pub fn date(&self) -> String {
        humantime::format_rfc3339_seconds(self.started).to_string()
    }

    /// A time of the run, in nanoseconds since 1970.
    pub(super) fn stamp(&self, Time(seconds): Time) -> u64 {
        let start = self.started.duration_since(UNIX_EPOCH).unwrap_or_default();
        start.saturating_add(Duration::try_from_secs_f64(seconds).unwrap_or_default()).as_nanos() as u64
    }

    pub(super) fn record(&self) -> Result<mcap::records::Metadata> {
        let Rig { calibrated, lens, mount, dynamics, limits } = self.rig;
        let calibration =
            LoggedCalibration { calibrated, lens, mount, dynamics, limits, search_retina: self.search_retina };
        let fields = [
            ("format", FORMAT.to_string()),
            ("run", self.run.clone()),
            ("part", self.part.to_string()),
            ("started", humantime::format_rfc3339_nanos(self.started).to_string()),
            ("name", self.name.clone()),
            ("note", self.note.clone()),
            ("version", self.version.clone()),
            ("model_sha256", self.model_sha256.clone()),
            ("matcher_sha256", self.matcher_sha256.clone()),
            ("verifier_sha256", self.verifier_sha256.clone()),
            ("threshold", self.threshold.map(|threshold| threshold.to_string()).unwrap_or_default()),
            ("patrol", self.patrol.to_string()),
            ("device", self.device.clone()),
            ("camera", self.camera.clone()),
            ("calibration", toml::to_string(&calibration)?),
            ("framing", toml::to_string(&self.framing)?),
        ];
        Ok(mcap::records::Metadata {
            name: RECORD.into(),
            metadata: fields.map(|(key, text)| (key.into(), text)).into(),
        })
    }

    pub(super) fn from_fields(mut fields: BTreeMap<String, String>) -> Result<Self> {
        let mut field = |key: &str| fields.remove(key).with_context(|| format!("its header has no {key}"));
        let format: u32 = field("format")?.parse().context("its format version is not a number")?;
        ensure!(format <= FORMAT, "it has format version {format}, and this build reads {FORMAT}; update fovea-edge");
        let LoggedCalibration { calibrated, lens, mount, dynamics, limits, search_retina } =
            toml::from_str(&field("calibration")?).context("its calibration is damaged")?;
        Ok(Self {
            run: field("run")?,
            part: field("part")?.parse().context("its part is not a number")?,
            started: humantime::parse_rfc3339(&field("started")?).context("its start is not a date")?,
            name: field("name")?,
            note: field("note")?,
            version: field("version")?,
            model_sha256: field("model_sha256")?,
            matcher_sha256: field("matcher_sha256").unwrap_or_default(),
            verifier_sha256: field("verifier_sha256").unwrap_or_default(),
            threshold: field("threshold")
                .ok()
                .filter(|text| !text.is_empty())
                .map(|text| text.parse())
                .transpose()
                .context("its threshold is not a number")?,
            patrol: field("patrol").map_or(Ok(Patrol::Always), |text| text.parse()).context("its patrol is damaged")?,
            device: field("device")?,
            camera: without_password(&field("camera")?),
            rig: Rig { calibrated, lens, mount, dynamics, limits },
            framing: toml::from_str(&field("framing").unwrap_or_default()).context("its framing is damaged")?,
            search_retina,
        })
    }
}
