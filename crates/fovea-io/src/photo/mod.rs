//! Photos on disk, as upright pictures. A file's content decides its format, whatever its name says.

mod heif;
pub(crate) mod jpeg;
#[cfg(test)]
mod tests;
mod tiff;
mod upright;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fovea_core::geometry::Size;
use fovea_core::picture::{Format, Layout, MAX_SIDE, Picture};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbImage, RgbaImage, imageops};

/// The most pixels of a photo: more than any phone or camera takes.
pub const MAX_PIXELS: u64 = 256_000_000;
const MAX_FILE_BYTES: u64 = 1 << 30;
/// What one format's decoder may allocate beside the pixels.
const MAX_DECODER_BYTES: u64 = 2 << 30;

/// Below this, converting to RGB takes under a millisecond, and a search reads one plane faster than three.
const LARGE_PIXELS: u32 = 4_000_000;

const READABLE: &str = "JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF or PNM";
const CUT_SHORT: &str = "the file is cut short; copy or download it again";

/// Names of pictures. Those that cannot be decoded are here too, so that they are reported rather than passed over.
pub const EXTENSIONS: [&str; 19] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "webp", "tif", "tiff", "bmp", "gif", "pnm", "ppm", "pgm", "pbm", "heic",
    "heif", "hif", "avif", "jxl",
];

/// What decodes a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Codec {
    Jpeg,
    /// HEIC and AVIF.
    Heif,
    Other(ImageFormat),
}

/// What a file says before its pixels.
struct Header {
    /// As stored.
    size: Size,
    orientation: Orientation,
    has_alpha: bool,
}

/// Reads a photo for the retina. A large JPEG stays in its own YUV planes, which is faster.
pub fn open(path: &Path) -> Result<Picture<'static>> {
    read(path, jpeg::Colour::PlanesFrom(LARGE_PIXELS))
}

/// Reads a photo as RGB with interpolated chroma, the pixels that other programs show.
pub fn open_rgb(path: &Path) -> Result<RgbImage> {
    let picture = read(path, jpeg::Colour::Interpolated)?;
    let Size { width, height } = picture.size();
    if picture.layout().format != Format::Rgb {
        return Ok(picture.to_rgb());
    }
    RgbImage::from_raw(width, height, picture.into_bytes()).context("the decoder left too few pixels")
}

/// As [`open_rgb`], with the alpha of a cut-out.
pub fn open_rgba(path: &Path) -> Result<RgbaImage> {
    cut_out(path)?.map_or_else(|| Ok(DynamicImage::from(open_rgb(path)?).into_rgba8()), Ok)
}

/// `None` for a picture with no alpha, of which it reads only the header.
pub fn cut_out(path: &Path) -> Result<Option<RgbaImage>> {
    let with_alpha = || {
        if !header(path)?.has_alpha {
            return Ok(None);
        }
        let (codec, bytes) = contents(path)?;
        let (mut image, orientation) = decode(bytes, codec)?;
        ensure!(!image.as_bytes().is_empty(), "it has no pixels");
        image.apply_orientation(orientation);
        anyhow::Ok(Some(image.into_rgba8()))
    };
    with_alpha().with_context(|| cannot_read(path))
}

/// As [`open_rgb`], with white showing through a cut-out. Its file may keep the old background under the clear pixels.
pub fn open_on_white(path: &Path) -> Result<RgbImage> {
    let Some(layer) = cut_out(path)? else { return open_rgb(path) };
    let mut shown = RgbaImage::from_pixel(layer.width(), layer.height(), [u8::MAX; 4].into());
    imageops::overlay(&mut shown, &layer, 0, 0);
    Ok(DynamicImage::from(shown).into_rgb8())
}

/// The upright size, from the header alone.
pub fn size(path: &Path) -> Result<Size> {
    let Header { size, orientation, .. } = header(path).with_context(|| cannot_read(path))?;
    Ok(upright::size(size, orientation))
}

/// A folder's pictures, by their extensions, in natural order: `2.jpg` comes before `10.JPG`.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot list the folder {}", folder.display()))?;
    let mut paths: Vec<_> = entries.iter().map(fs::DirEntry::path).filter(|path| is_picture(path)).collect();
    paths.sort_by(|a, b| natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy()).then(a.cmp(b)));
    Ok(paths)
}

pub fn is_picture(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let named = path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)));
    named && !hidden && !path.is_dir()
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read the photo {}", path.display())
}

fn file(path: &Path) -> Result<File> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a folder, not a picture");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "the file is too large: the limit is {} GiB", MAX_FILE_BYTES >> 30);
    Ok(File::open(path)?)
}

fn header(path: &Path) -> Result<Header> {
    let mut file = BufReader::new(file(path)?);
    let format = match codec(file.fill_buf()?)? {
        Codec::Jpeg => return jpeg::header(file),
        Codec::Heif => return heif::header(path),
        Codec::Other(format) => format,
    };
    if format == ImageFormat::Tiff {
        match tiff::header(&mut file)? {
            Some(header) => return Ok(header),
            None => file.rewind()?,
        }
    }
    let mut decoder = decoder(file, format)?;
    let ((width, height), has_alpha) = (decoder.dimensions(), decoder.color_type().has_alpha());
    Ok(Header { size: Size::new(width, height), orientation: decoder.orientation().map_err(explain)?, has_alpha })
}

fn contents(path: &Path) -> Result<(Codec, Vec<u8>)> {
    let mut file = BufReader::new(file(path)?);
    let codec = codec(file.fill_buf()?)?;
    let mut bytes = Vec::with_capacity(file.get_ref().metadata()?.len() as usize);
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok((codec, bytes))
}

fn read(path: &Path, colour: jpeg::Colour) -> Result<Picture<'static>> {
    let picture = contents(path).and_then(|(codec, bytes)| match codec {
        Codec::Jpeg => jpeg::decode(&bytes, colour, Vec::new()),
        _ => decode(bytes, codec).and_then(|(image, orientation)| upright::picture(opaque(image)?, orientation)),
    });
    picture.with_context(|| cannot_read(path))
}

/// Goes by a file's first bytes.
fn codec(start: &[u8]) -> Result<Codec> {
    ensure!(!start.is_empty(), "the file is empty");
    let unsupported = match (image::guess_format(start), start.get(4..12)) {
        _ if heif::is_one(start) => return Ok(Codec::Heif),
        (Ok(ImageFormat::Jpeg), _) => return Ok(Codec::Jpeg),
        (_, Some([b'f', b't', b'y', b'p', ..])) => bail!("it is a video, not a picture; play it with --camera"),
        (Ok(format), _) if format.reading_enabled() => return Ok(Codec::Other(format)),
        (Ok(format), _) => format!("{format:?}").to_uppercase(),
        (_, Some([b'J', b'X', b'L', ..])) => "JPEG XL".to_owned(),
        _ if start.starts_with(&[0xFF, 0x0A]) => "JPEG XL".to_owned(),
        _ => bail!("it is not a {READABLE} picture"),
    };
    bail!("the {unsupported} format is not supported; convert it to {READABLE}")
}

/// Refuses a size that no camera gives, before any memory is set aside for it.
pub fn check_size(size: Size) -> Result<()> {
    ensure!(
        u64::from(size.width) * u64::from(size.height) <= MAX_PIXELS && size.width.max(size.height) <= MAX_SIDE,
        "at {size} it is too large: the limits are {} megapixels and {MAX_SIDE} pixels a side",
        MAX_PIXELS / 1_000_000
    );
    Ok(())
}

/// Memory for pixels. In small pages, the faults of a large photo's would cost a third as much as decoding it.
fn zeroed(bytes: usize) -> Vec<u8> {
    let buffer = vec![0; bytes];
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let aligned = buffer.get(buffer.as_ptr().align_offset(HUGE_PAGE)..).unwrap_or_default();
        if aligned.len() >= HUGE_PAGE {
            // SAFETY: the range is the buffer's own, and this advice leaves its contents alone.
            unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), aligned.len(), libc::MADV_HUGEPAGE) };
        }
    }
    buffer
}

fn decoder<'a>(source: impl BufRead + Seek + 'a, format: ImageFormat) -> Result<impl ImageDecoder + 'a> {
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODER_BYTES);
    let mut reader = ImageReader::with_format(source, format);
    reader.limits(limits);
    let decoder = reader.into_decoder().map_err(explain)?;
    let (width, height) = decoder.dimensions();
    check_size(Size::new(width, height))?;
    Ok(decoder)
}

/// The pixels as stored, and how to turn them upright.
fn decode(mut bytes: Vec<u8>, codec: Codec) -> Result<(DynamicImage, Orientation)> {
    let format = match codec {
        Codec::Jpeg => ImageFormat::Jpeg,
        Codec::Heif => return Ok((heif::decode(&bytes)?, Orientation::NoTransforms)),
        Codec::Other(format) => format,
    };
    if format == ImageFormat::Tiff
        && let Some(header) = tiff::header(Cursor::new(&bytes))?
    {
        return Ok((tiff::decode(&mut bytes)?, header.orientation));
    }
    let mut decoder = decoder(Cursor::new(bytes), format)?;
    let orientation = decoder.orientation().map_err(explain)?;
    Ok((DynamicImage::from_decoder(decoder).map_err(explain)?, orientation))
}

/// Alpha is dropped, which leaves the colours that the file stores.
fn opaque(image: DynamicImage) -> Result<Picture<'static>> {
    let size = Size::new(image.width(), image.height());
    let (format, pixels) = if image.color().has_color() {
        (Format::Rgb, image.into_rgb8().into_raw())
    } else {
        (Format::Grey, image.into_luma8().into_raw())
    };
    Picture::new(Layout::tight(format, size), pixels)
}

fn explain(error: ImageError) -> anyhow::Error {
    match error {
        ImageError::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => anyhow!(CUT_SHORT),
        ImageError::Limits(_) => anyhow!("it is too large to decode"),
        ImageError::Decoding(error) => anyhow!("the file is damaged or cut short: {error}"),
        ImageError::Unsupported(error) => anyhow!("this form of its format is not read; convert it to PNG ({error})"),
        other => other.into(),
    }
}
