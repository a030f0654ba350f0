//! The truth of OTB, VOT and MOTChallenge, as each publishes it.

use anyhow::{Context, Result, bail, ensure};
use fovea_core::geometry::{Bounds, Pixel};

use super::{Labelled, Truth};

/// MOT16's class of the people who count.
const PEDESTRIAN: f32 = 1.0;

/// Each line's number, from 1, and its values. A title before the first of them is passed over.
fn lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let separators = [',', ';', '\t', ' ', '"'];
    let values = move |line| str::split(line, separators).filter(|value| !value.is_empty()).collect::<Vec<_>>();
    let lines = text.split_terminator(if text.contains('\n') { '\n' } else { '\r' }).map(str::trim).map(values);
    let is_title = |values: &[&str]| values[0].trim_start_matches('m').parse::<f32>().is_err();
    (1..).zip(lines).filter(|(_, values)| !values.is_empty()).skip_while(move |(_, values)| is_title(values))
}

fn numbers(values: &[&str]) -> Result<Vec<f32>> {
    values.iter().map(|value| value.parse().ok().with_context(|| format!("{value:.20} is not a number"))).collect()
}

/// Whether it has a row for each thing in each frame, and not for each frame.
pub(super) fn is_mot(text: &str) -> bool {
    lines(text).next().is_some_and(|(_, values)| !values[0].starts_with('m') && matches!(values.len(), 6 | 7 | 9 | 10))
}

/// `None` for a box with no area, which marks a thing that is out of view.
fn sized(left: f32, top: f32, width: f32, height: f32) -> Option<Bounds> {
    let bounds = Bounds { left, top, right: left + width, bottom: top + height };
    (width > 0.0 && height > 0.0 && bounds.area().is_finite()).then_some(bounds)
}

/// A line for each frame: a rectangle, or one of VOT's polygons or masks. Pixels count from `origin`.
pub(super) fn single(text: &str, origin: f32) -> Result<Vec<Option<Bounds>>> {
    let read = |mut values: Vec<&str>| {
        if let Some(left) = values[0].strip_prefix('m') {
            values[0] = left;
            values.truncate(4);
        }
        Ok(match numbers(&values)?[..] {
            [_] => None,
            [left, top, width, height] => sized(left - origin, top - origin, width, height),
            ref corners if corners.len() >= 8 && corners.len().is_multiple_of(2) => {
                let bounds = Bounds::enclosing(corners.as_chunks().0.iter().map(|&[x, y]| Pixel { x, y }));
                sized(bounds.left, bounds.top, bounds.width(), bounds.height())
            }
            ref other => bail!("it has {} numbers, where a rectangle has 4 and a polygon 8", other.len()),
        })
    };
    lines(text).map(|(line, values)| read(values).with_context(|| format!("line {line}"))).collect()
}

/// Frames and pixels count from 1.
pub(super) fn mot(text: &str) -> Result<Truth> {
    let mut truth = Truth::new();
    for (line, values) in lines(text) {
        let mut read = || {
            let [frame, id, left, top, width, height, ref rest @ ..] = numbers(&values)?[..] else {
                bail!("it has {} numbers, where MOTChallenge has a frame, an id and a box first", values.len());
            };
            ensure!(frame >= 1.0, "MOTChallenge's frames count from 1");
            let bounds = sized(left - 1.0, top - 1.0, width, height).context("its box is empty")?;
            let counts = rest.first() != Some(&0.0) && (rest.len() != 3 || [PEDESTRIAN, -1.0].contains(&rest[1]));
            truth.entry(frame as usize - 1).or_default().push(Labelled { id: id as i64, bounds, counts });
            Ok(())
        };
        read().with_context(|| format!("line {line}"))?;
    }
    Ok(truth)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_benchmarks_lines_give_the_same_box() {
        let expected = [Some(Bounds::from([10.0, 20.0, 40.0, 60.0])), None];
        for (text, origin) in [
            ("11,21,30,40\n0,0,0,0\n", 1.0),
            ("Basketball\r\n11\t21\t30\t40\r\n\r\n0 0 0 0", 1.0),
            ("10,20,30,40\rnan,nan,nan,nan\r", 0.0),
            ("25,20,40,40,25,60,10,40\nNaN,NaN,NaN,NaN,NaN,NaN,NaN,NaN\n", 0.0),
            ("m10,20,30,40,5,2,28\n0\n", 0.0),
        ] {
            assert!(!is_mot(text) && single(text, origin).unwrap() == expected, "{text:?}");
        }
        assert_eq!(format!("{:#}", single("1,2,3,4\n1,2,x,4", 0.0).unwrap_err()), "line 2: x is not a number");
    }

    #[test]
    fn only_pedestrians_that_mot_marks_count() {
        let text = "1,7,11,21,30,40,1,-1,-1,-1\n3,7,11,21,30,40,1,1,0.5\n3,8,1,1,5,5,0,1,1\n3,9,1,1,5,5,1,7,1\n";
        let truth = mot(text).unwrap();
        assert!(is_mot(text));
        assert_eq!(truth[&0], [Labelled { id: 7, bounds: [10.0, 20.0, 40.0, 60.0].into(), counts: true }]);
        assert_eq!(Vec::from_iter(truth[&2].iter().map(|it| it.counts)), [true, false, false]);
    }
}
