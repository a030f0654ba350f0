//! Training, on libtorch.

mod boxed;
mod dino;
mod fit;
mod glimpses;
mod labels;
mod machine;
mod matcher;
mod optimiser;
mod paper;
mod recipe;
mod resnet;
mod run;
mod tensors;
#[cfg(test)]
mod tests;
mod translation;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fine-tune the robot's model on your photos, or train one from ImageNet weights
    Train(recipe::Train),
    /// Train the matcher, which follows one individual from frame to frame
    Matcher(matcher::Train),
    /// Make the raw, regular and focus networks of Jérémie, Daucé and Perrinet
    Paper(paper::Paper),
    /// Train VGG16 at one place and test it at others, as Blything et al. did, beside our net
    Translation(translation::Translation),
    /// Fit a new labeller on DINOv2's features
    Labeller(fit::Fit),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Train(train) => train.run(),
            Self::Matcher(train) => train.run(),
            Self::Paper(paper) => paper.run(),
            Self::Translation(translation) => translation.run(),
            Self::Labeller(fit) => fit.run(),
        }
    }
}
