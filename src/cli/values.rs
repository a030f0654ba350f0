//! Parsers for the values of flags.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use fovea_core::geometry::{Bounds, Pixel};

/// Makes a parser of numbers in a range.
pub fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64> + Clone {
    move |text| {
        let value = text.trim().parse().context("it is not a number")?;
        ensure!(range.contains(&value), "it must be from {} to {}", range.start(), range.end());
        Ok(value)
    }
}

/// A horizontal field of view, in degrees.
pub fn fov(text: &str) -> Result<f64> {
    within(1.0..=170.0)(text)
}

pub fn seconds(text: &str) -> Result<f64> {
    within(0.0..=1e9)(text)
}

/// `X,Y`.
pub fn pixel(text: &str) -> Result<Pixel> {
    let (x, y) = text.split_once(',').context("it must be X,Y in pixels from the top left")?;
    let coordinate = within(-1e6..=1e6);
    Ok(Pixel::new(coordinate(x)? as f32, coordinate(y)? as f32))
}

/// `LEFT,TOP,RIGHT,BOTTOM`, also as `--json` prints a box.
pub fn bounds(text: &str) -> Result<Bounds> {
    const FORM: &str = "it must be LEFT,TOP,RIGHT,BOTTOM in pixels from the top left";
    let sides =
        text.trim().trim_matches(['[', ']']).split(',').map(|side| within(-1e6..=1e6)(side).map(|side| side as f32));
    let sides: [f32; 4] = sides.collect::<Result<Vec<_>>>().context(FORM)?.try_into().ok().context(FORM)?;
    ensure!(sides[0] < sides[2] && sides[1] < sides[3], "{FORM}; the last two are not a width and a height");
    Ok(sides.into())
}

/// The values of a library's enum, each with the word that is typed for it and its help.
#[derive(Clone, Copy)]
pub struct Choices<T: 'static>(pub &'static [(&'static str, T, &'static str)]);

impl<T: Copy + PartialEq + Send + Sync> Choices<T> {
    pub fn parser(self) -> impl TypedValueParser<Value = T> {
        let words = self.0.iter().map(|&(word, _, help)| PossibleValue::new(word).help(help));
        PossibleValuesParser::new(words).try_map(move |typed| {
            self.0
                .iter()
                .find(|(word, ..)| *word == typed)
                .map(|&(_, value, _)| value)
                .ok_or("it is none of the choices")
        })
    }

    pub fn word(self, value: T) -> Option<String> {
        self.0.iter().find(|(_, own, _)| *own == value).map(|&(word, ..)| word.to_owned())
    }
}
