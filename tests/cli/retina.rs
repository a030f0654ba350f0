use crate::*;

#[test]
fn the_paper_grid_starts_at_the_rim_on_the_right_and_turns_clockwise() {
    let folder = tempfile::tempdir().unwrap();
    let (photo, out) = (folder.path().join("ramp.png"), folder.path().join("glimpse.png"));
    image::RgbImage::from_fn(250, 200, |x, y| image::Rgb([x as u8, y as u8, 77])).save(&photo).unwrap();
    results(run("retina --paper --out", &[&out, &photo]));
    let glimpse = image::open(&out).unwrap().into_rgb8();
    assert_eq!(glimpse.dimensions(), (224, 224));
    for (wedge, ring, pixel) in glimpse.enumerate_pixels().filter(|(_, ring, _)| *ring > 0) {
        let (radius, angle) =
            (100.0 * (-5.0 * f64::from(ring) / 223.0).exp2(), (f64::from(wedge) * 360.0 / 224.0).to_radians());
        let expected = [124.5 + radius * angle.cos(), 99.5 + radius * angle.sin(), 77.0];
        assert!(pixel.0.iter().zip(expected).all(|(&level, expected)| (f64::from(level) - expected).abs() < 0.51));
    }
}

#[test]
fn the_photo_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let photo = folder.path().join("cat.jpg");
    std::fs::copy(asset("cat.jpg"), &photo).unwrap();
    assert_fails(&run("retina --out", &[&folder.path().join(".").join("cat.jpg"), &photo]), 1, "overwrite");
    assert_fails(&run("--target cat --camera", &[&photo, Path::new("--snapshot"), &photo]), 1, "overwrite");
    assert_fails(&run("retina --out glimpse", &[&photo]), 2, ".png");
}
