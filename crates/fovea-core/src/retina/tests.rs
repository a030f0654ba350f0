use std::f64::consts::TAU;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::geometry::{Pixel, Size};
use crate::picture::{Encoding, Format, Layout};

fn noise(layout: Layout, seed: u64) -> Picture<'static> {
    let mut random = SmallRng::seed_from_u64(seed);
    Picture::new(layout, (0..layout.bytes()).map(|_| random.random()).collect::<Vec<u8>>()).unwrap()
}

fn photo(name: &str) -> RgbImage {
    image::open(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../assets").join(name)).unwrap().into_rgb8()
}

/// In grey levels.
fn level(glimpse: &Array3<f32>, [channel, ring, wedge]: [usize; 3]) -> f64 {
    f64::from(255.0 * (glimpse[[channel, ring, wedge]] * DEVIATION[channel] + MEAN[channel]))
}

#[test]
fn senseless_fixations_see_only_the_background() {
    let picture = noise(Layout::tight(Format::I420, Size::new(64, 48)), 0);
    let senseless = [(f32::NAN, 9.0), (f32::INFINITY, 9.0), (-1e30, 9.0), (30.0, f32::NAN), (30.0, f32::INFINITY)];
    for (kernel, (x, radius)) in Kernel::available().into_iter().flat_map(|kernel| senseless.map(|it| (kernel, it))) {
        let glimpse = Sampler::with_kernel(Retina::TINY, kernel)
            .unwrap()
            .sample(&picture, Fixation::new(Pixel::new(x, 20.0), radius));
        assert!(glimpse.iter().all(|value| value.abs() < 1e-5), "{kernel:?} {x} {radius}");
    }
}

#[test]
fn the_paper_grid_is_within_a_grey_level_of_a_float_reference() {
    let image = photo("cat.jpg");
    let (width, height, picture) =
        (f64::from(image.width()), f64::from(image.height()), Picture::try_from(image.clone()).unwrap());
    let read = |x: f64, y: f64, channel: usize| {
        let inside = (0.0..width).contains(&x) && (0.0..height).contains(&y);
        if inside { f64::from(image.get_pixel(x as u32, y as u32)[channel]) } else { 0.0 }
    };
    for kernel in Kernel::available() {
        let glimpse = Sampler::with_kernel(Retina::PAPER, kernel)
            .unwrap()
            .sample(&picture, Fixation::central_disc(picture.size()));
        let error = |(channel, ring, wedge): (usize, usize, usize)| {
            let (radius, angle) = (height / 2.0 * (-5.0 * ring as f64 / 223.0).exp2(), TAU * wedge as f64 / 224.0);
            let (x, y) = ((width - 1.0) / 2.0 + radius * angle.cos(), (height - 1.0) / 2.0 + radius * angle.sin());
            let corner = |(dx, dy): (f64, f64)| {
                let (column, row) = (x.floor() + dx, y.floor() + dy);
                (1.0 - (x - column).abs()) * (1.0 - (y - row).abs()) * read(column, row, channel)
            };
            let expected: f64 = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(corner).iter().sum();
            (level(&glimpse, [channel, ring, wedge]) - expected).abs()
        };
        let worst = ndarray::indices(glimpse.dim()).into_iter().map(error).fold(0.0, f64::max);
        println!("{kernel:?}: at most {worst:.4} grey levels from the reference");
        assert!(worst < 1.0);
    }
}

/// The RMS error, in grey levels of green, of the smoothed rim and of one read a sample, against each footprint's mean.
fn aliasing(picture: &Picture) -> (f64, f64) {
    const READS: usize = 24;
    let (fixation, retina, rings) = (Fixation::central_disc(picture.size()), Retina::WIDE, 12);
    let glimpse = Sampler::new(retina).unwrap().sample(picture, fixation);
    let read = |ring: f64, wedge: f64| {
        let radius = f64::from(fixation.radius) * (-5.0 * ring / retina.rings as f64).exp2();
        let (sin, cos) = (TAU * wedge / retina.wedges as f64).sin_cos();
        let (x, y) = (f64::from(fixation.at.x) + radius * cos, f64::from(fixation.at.y) + radius * sin);
        f64::from(picture.channels(x as u32, y as u32)[1])
    };
    let (mut smoothed, mut single) = (0.0, 0.0);
    for (ring, wedge) in ndarray::indices((rings, retina.wedges)) {
        let within = |index: usize, step: usize| index as f64 + (step as f64 + 0.5) / READS as f64;
        let reads = ndarray::indices((READS, READS))
            .into_iter()
            .map(|(down, across)| read(within(ring, down), within(wedge, across)));
        let mean = reads.sum::<f64>() / (READS * READS) as f64;
        smoothed += (level(&glimpse, [1, ring, wedge]) - mean).powi(2);
        single += (read(ring as f64 + 0.5, wedge as f64 + 0.5) - mean).powi(2);
    }
    let rms = |sum: f64| (sum / (rings * retina.wedges) as f64).sqrt();
    (rms(smoothed), rms(single))
}

#[test]
fn smoothing_comes_near_a_true_area_average() {
    let white_noise = noise(Layout::tight(Format::Grey, Size::new(3840, 2160)), 7);
    for (name, picture, most) in
        [("white noise at 4K", white_noise, 28.0), ("mountains.jpg", photo("mountains.jpg").try_into().unwrap(), 4.0)]
    {
        let (smoothed, single) = aliasing(&picture);
        println!("{name}: {smoothed:.1} grey levels from the area average; one read is {single:.1}");
        assert!(smoothed < most && smoothed < 0.4 * single, "{name}: {smoothed} {single}");
    }
}

#[test]
fn every_format_shows_the_standards_colour_bars() {
    // Red, green and blue at 100%, from ITU-R BT.601, BT.709 and JPEG's equations.
    let encodings = [
        (Encoding::default(), [[81, 90, 240], [145, 54, 34], [41, 240, 110]]),
        (Encoding { bt709: true, full_range: false }, [[63, 102, 240], [173, 42, 26], [32, 240, 118]]),
        (Encoding { bt709: false, full_range: true }, [[76, 85, 255], [150, 44, 21], [29, 255, 107]]),
    ];
    for (encoding, (primary, [y, u, v])) in
        encodings.into_iter().flat_map(|(it, bars)| bars.into_iter().enumerate().map(move |bar| (it, bar)))
    {
        let pictures = [
            (Format::Yuyv, [y, u, y, v].repeat(32)),
            (Format::Uyvy, [u, y, v, y].repeat(32)),
            (Format::Nv12, [vec![y; 64], [u, v].repeat(16)].concat()),
            (Format::I420, [vec![y; 64], vec![u; 16], vec![v; 16]].concat()),
        ];
        for (format, bytes) in pictures {
            let picture = Picture::new(Layout::tight(format, Size::new(8, 8)).with_encoding(encoding), bytes).unwrap();
            let glimpse =
                Sampler::new(Retina::TINY).unwrap().sample(&picture, Fixation::new(Pixel::new(4.0, 4.0), 3.0));
            for channel in 0..3 {
                let expected = if channel == primary { 255.0 } else { 0.0 };
                assert!(
                    (level(&glimpse, [channel, 5, 40]) - expected).abs() < 2.0,
                    "{format:?} {encoding:?} {primary}"
                );
            }
        }
    }
}

#[test]
fn the_square_grid_keeps_the_corners_that_the_cartesian_one_masks() {
    let image = image::imageops::crop_imm(&photo("cat.jpg"), 0, 0, 224, 224).to_image();
    let picture = Picture::try_from(image.clone()).unwrap();
    let [square, disc] = [Retina::SQUARE, Retina::CARTESIAN].map(|retina| {
        to_rgb(Sampler::new(retina).unwrap().sample(&picture, Fixation::central_disc(picture.size())).view())
    });
    assert!(square == image);
    assert_eq!((disc[(9, 9)], disc[(99, 9)]), (image::Rgb([0; 3]), image[(99, 9)]));
}

#[test]
fn padding_is_never_read_as_pixels() {
    let (image, stride) = (photo("cat.jpg"), 3 * 451 + 111);
    let padded: Vec<u8> = image.chunks(3 * 451).flat_map(|row| [row, &[255; 111]].concat()).collect();
    let padded = Picture::new(Layout::strided(Format::Rgb, Size::new(451, 300), stride), padded).unwrap();
    let (sampler, fixation) = (Sampler::new(Retina::WIDE).unwrap(), Fixation::new(Pixel::new(400.0, 250.0), 200.0));
    assert_eq!(sampler.sample(&padded, fixation), sampler.sample(&image.try_into().unwrap(), fixation));
}

#[test]
fn a_batch_is_its_glimpses_and_an_array_is_a_picture() {
    let array = Array3::from_shape_fn((90, 120, 3), |(y, x, channel)| (x + y * channel) as u8);
    let (picture, sampler) = (Picture::try_from(array.view()).unwrap(), Sampler::new(Retina::TINY).unwrap());
    assert_eq!(picture.channels(100, 7), [100, 107, 114]);
    let fixations = [10.0, 60.0, 110.0].map(|x| Fixation::new(Pixel::new(x, 40.0), x));
    for (glimpse, fixation) in sampler.sample_batch(&picture, &fixations).outer_iter().zip(fixations) {
        assert_eq!(glimpse, sampler.sample(&picture, fixation));
    }
}

#[test]
fn short_buffers_and_strides_are_refused() {
    let (size, error) =
        (Size::new(8, 4), |layout, length| Picture::new(layout, vec![0; length]).unwrap_err().to_string());
    assert!(error(Layout::tight(Format::Nv12, size), 47).contains("needs 48 bytes"));
    assert!(error(Layout::strided(Format::Yuyv, size, 8), 999).contains("stride is 8"));
    assert!(error(Layout::strided(Format::Grey, size, usize::MAX), 999).contains("too large"));
    assert!(error(Layout::tight(Format::Rgb, Size::new(0, 4)), 999).contains("no pixels"));
}
