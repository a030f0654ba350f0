//! A folder for each class, as torchvision's `ImageFolder` reads. Photos outside any folder have no label.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fovea_io::photo;

use super::{Frame, Object, Sample, Samples, files};

#[derive(Debug)]
pub struct Folders(PathBuf);

impl Folders {
    pub fn open(root: PathBuf) -> Result<Self> {
        let split = ["val", "valid", "test"].iter().any(|name| root.join(name).is_dir()) && root.join("train").is_dir();
        ensure!(!split, "it is split into train and other sets: choose one with --set");
        ensure!(files::walk(&root, photo::is_picture).next().transpose()?.is_some(), "it holds no photos");
        Ok(Self(root))
    }

    pub fn samples(&self) -> Samples<'_> {
        Box::new(files::walk(&self.0, photo::is_picture).map(|photo| labelled_by_folder(&self.0, photo?)))
    }
}

pub fn labelled_by_folder(root: &Path, photo: PathBuf) -> Result<Sample> {
    let label = files::class_folder(root, &photo).map(|name| Object::new(name, None));
    Sample::new(photo, Frame::Pixels, label.into_iter().collect())
}
