//! `retina`: saves a glimpse as a picture.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fovea_core::geometry::Pixel;
use fovea_core::picture::Picture;
use fovea_core::retina::{self, Fixation, Sampler};
use fovea_io::file::Inputs;
use fovea_io::photo;

use super::{output, values};

#[derive(Args)]
pub struct Retina {
    photo: PathBuf,
    /// The paper's unsmoothed 224x224 grid, rather than the net's wide retina
    #[arg(long)]
    paper: bool,
    /// The fixation [default: the photo's middle]
    #[arg(long, value_name = "X,Y", value_parser = values::pixel)]
    at: Option<Pixel>,
    /// From the fixation to the rim [default: half of the photo's shorter side]
    #[arg(long, value_name = "PIXELS", value_parser = values::within(1.0..=1e6))]
    radius: Option<f64>,
    /// The rim is its top row; its columns turn clockwise from the right
    #[arg(long, value_name = "FILE.png", value_parser = output::picture_path)]
    out: PathBuf,
}

impl Retina {
    pub fn run(self) -> Result<()> {
        Inputs::from_iter([&self.photo]).check_output(&self.out)?;
        // As RGB, whose colours are interpolated as the paper's were. A JPEG's own planes hold half of them.
        let picture = Picture::try_from(photo::open_rgb(&self.photo)?)?;
        let disc = Fixation::central_disc(picture.size());
        let fixation =
            Fixation::new(self.at.unwrap_or(disc.at), self.radius.map_or(disc.radius, |radius| radius as f32));
        let sampler = Sampler::new(if self.paper { retina::Retina::PAPER } else { retina::Retina::WIDE })?;
        output::save_picture(&retina::to_rgb(sampler.sample(&picture, fixation).view()), &self.out)
    }
}
