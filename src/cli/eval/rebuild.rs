//! `eval rebuild`: what a glimpse keeps of a photo.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_core::geometry::Pixel;
use fovea_core::retina::{self, Fixation, Retina, Sampler};
use fovea_io::file::Inputs;
use fovea_io::photo;
use fovea_lab::eval;
use image::RgbImage;
use image::imageops::{self, FilterType};

use crate::cli::{output, values};

/// The side of each of the three panels.
const PANEL: u32 = 512;
const GUTTER: u32 = 8;

#[derive(Args)]
pub struct Rebuild {
    photo: PathBuf,
    /// Look through the paper's 224x224 grid, rather than the net's wide retina
    #[arg(long)]
    paper: bool,
    /// Fixate here, rather than at the photo's middle
    #[arg(long, value_name = "X,Y", value_parser = values::pixel)]
    at: Option<Pixel>,
    #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
    out: PathBuf,
}

impl Rebuild {
    pub fn run(self) -> Result<()> {
        let (picture, retina) = (photo::open(&self.photo)?, if self.paper { Retina::PAPER } else { Retina::WIDE });
        Inputs::from_iter([&self.photo]).check_output(&self.out)?;
        let central = Fixation::central_disc(picture.size());
        let fixation = Fixation { at: self.at.unwrap_or(central.at), ..central };
        let disc = Retina { rings: PANEL as usize, wedges: PANEL as usize, ..Retina::CARTESIAN };
        let glimpse = Sampler::new(retina)?.sample(&picture, fixation);
        let panels = [
            retina::to_rgb(Sampler::new(disc)?.sample(&picture, fixation).view()),
            imageops::resize(&retina::to_rgb(glimpse.view()), PANEL, PANEL, FilterType::Nearest),
            eval::rebuild(glimpse.view(), retina, PANEL),
        ];
        let mut sheet = RgbImage::new(3 * PANEL + 2 * GUTTER, PANEL);
        for (index, panel) in (0..).zip(&panels) {
            imageops::replace(&mut sheet, panel, (index * (PANEL + GUTTER)).into(), 0);
        }
        output::save_picture(&sheet, &self.out)
    }
}
