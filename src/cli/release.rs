//! Lets go of a head that a killed or stopped run left holding.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_io::head::{Head, HeadAddress};
use fovea_robot::settings::Settings;
use log::info;

use super::head::HeadFlags;

#[derive(Args)]
pub struct Release {
    /// Let go even if the settings say to hold
    #[arg(long)]
    force: bool,
    /// The settings file [default: the one that a run uses]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    head: HeadFlags,
}

impl Release {
    pub fn run(self) -> Result<()> {
        let settings = self.head.over(&Settings::load(self.config.as_deref())?.head)?;
        let address = &settings.address;
        if matches!(address, HeadAddress::None | HeadAddress::Uvc | HeadAddress::Visca(_)) {
            info!("the head is {address}, which has no servos to release");
        } else if settings.hold && !self.force {
            info!("{address} keeps holding, as the settings say; --force releases it");
        } else {
            Head::release(&settings)?;
            info!("released {address}");
        }
        Ok(())
    }
}
