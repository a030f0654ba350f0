//! HEIC and AVIF, through libheif's programs, which join a photo's tiles and turn it upright.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::Size;
use image::metadata::Orientation;
use image::{DynamicImage, ImageFormat};

use super::{Header, check_size, decoder, explain};

const BRANDS: [&[u8]; 8] = [b"heic", b"heix", b"hevc", b"mif1", b"mif2", b"msf1", b"avif", b"avis"];

pub(super) fn is_one(start: &[u8]) -> bool {
    start.get(4..12).and_then(|kind| kind.strip_prefix(b"ftyp")).is_some_and(|brand| BRANDS.contains(&brand))
}

pub(super) fn header(path: &Path) -> Result<Header> {
    Ok(primary(&std::path::absolute(path)?)?.0)
}

/// The upright picture. The EXIF orientation that comes with it has been applied already.
pub(super) fn decode(bytes: &[u8]) -> Result<DynamicImage> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let [photo, only] = ["photo.heif", "decoded.png"].map(|name| folder.path().join(name));
    fs::write(&photo, bytes).context("cannot write a temporary file")?;
    let (_, number) = primary(&photo)?;
    run(Command::new("heif-convert").arg(&photo).arg(&only))?;
    let png = if only.exists() { only } else { folder.path().join(format!("decoded-{number}.png")) };
    let png = File::open(png).context("libheif wrote no picture: the file is damaged or cut short")?;
    DynamicImage::from_decoder(decoder(BufReader::new(png), ImageFormat::Png)?).map_err(explain)
}

/// The header of the picture that viewers show, and its number among the file's pictures.
fn primary(path: &Path) -> Result<(Header, usize)> {
    let info = run(Command::new("heif-info").arg(path))?;
    let header = |picture: &str| {
        let title = picture.lines().next().filter(|title| title.contains("primary"))?;
        let (width, height) = title.split(' ').next()?.split_once('x')?;
        let size = Size::new(width.parse().ok()?, height.parse().ok()?);
        Some(Header { size, orientation: Orientation::NoTransforms, has_alpha: picture.contains("alpha channel: yes") })
    };
    let mut pictures = info.split("\nimage: ").enumerate().skip(1);
    let primary = pictures.find_map(|(number, picture)| Some((header(picture)?, number)));
    let (header, number) = primary.context("libheif finds no still picture in it")?;
    check_size(header.size)?;
    Ok((header, number))
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("HEIC and AVIF need libheif's {program}: sudo apt install libheif-examples")
        }
        output => output.with_context(|| format!("cannot run libheif's {program}"))?,
    };
    let complaint = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    let advice = if ["codec", "plugin"].iter().any(|word| complaint.contains(word)) {
        "libheif lacks its decoder: install libheif-plugin-libde265 for HEIC, or libheif-plugin-dav1d for AVIF"
    } else {
        "the file is damaged or cut short, or needs a newer libheif"
    };
    ensure!(output.status.success(), "{advice} ({complaint})");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
