//! Lens files as ROS's `camera_info` and OpenCV's `FileStorage` write them: YAML, JSON, XML or ROS's older INI.

use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use fovea_core::geometry::{Pixel, Size};
use fovea_track::gaze::{Distortion, Lens};
use yaml_rust2::parser::{Event, Parser};

use super::calibration::check_lens;

// The names in use for each thing, the usual one first. Letter case, spaces and underscores do not count.
const MATRIX: &[&str] = &["camera_matrix", "k", "mtx", "intrinsic_matrix"];
const COEFFICIENTS: &[&str] = &["distortion_coefficients", "d", "dist", "dist_coeffs", "dist_coeff", "distortion"];
const WIDTH: &[&str] = &["image_width", "width"];
const HEIGHT: &[&str] = &["image_height", "height"];
/// Keys within a matrix that tell its shape.
const SHAPE: [&str; 4] = ["rows", "cols", "dt", "type_id"];
const MAX_DEPTH: usize = 16;
/// The YAML parser holds all of a bracketed list at once. OpenCV's samples may list every corner that they saw.
const MAX_PUNCTUATION: usize = 500_000;

/// A top-level key, with all the plain values beneath it.
struct Entry {
    key: String,
    line: usize,
    values: Vec<String>,
}

impl Entry {
    fn wrong(&self, reason: impl std::fmt::Display) -> Error {
        anyhow!("line {}, `{}`: {reason}", self.line, self.key)
    }

    fn numbers(&self) -> Result<Vec<f64>> {
        let number = |text: &String| text.parse().map_err(|_| self.wrong(format!("`{text}` is not a number")));
        self.values.iter().map(number).collect()
    }
}

/// Whether a file is meant as a lens file rather than as TOML.
pub fn is_one(path: &Path, text: &str) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_marked = ["%YAML", "<?xml"].iter().any(|mark| text.starts_with(mark)) || text.contains("camera_matrix:");
    is_marked || is_ini(text) || ["yaml", "yml", "xml", "json"].contains(&extension.as_str())
}

fn is_ini(text: &str) -> bool {
    text.split(['\n', '\r']).any(|line| line.trim().eq_ignore_ascii_case("camera matrix"))
}

pub fn parse(text: &str) -> Result<Lens> {
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let entries = if text.trim_start().starts_with('<') {
        xml_entries(text)?
    } else if is_ini(text) {
        ini_entries(text)?
    } else {
        yaml_entries(text)?
    };
    let matrix = required(&entries, MATRIX)?;
    let &[fx, _, cx, 0.0, fy, cy, 0.0, 0.0, 1.0] = &matrix.numbers()?[..] else {
        return Err(matrix.wrong("it should be the nine numbers fx, 0, cx, 0, fy, cy, 0, 0, 1"));
    };
    let size = Size::new(side(&entries, WIDTH)?, side(&entries, HEIGHT)?);
    // Both count from the first pixel's centre, and we from its corner.
    let centre = Pixel::new(cx as f32 + 0.5, cy as f32 + 0.5);
    let lens = Lens { size, focal: [fx, fy], centre, distortion: distortion(&entries)? };
    check_lens(&lens).map_err(|wrong| {
        let entry = find(&entries, COEFFICIENTS).filter(|_| wrong.key == "distortion").unwrap_or(matrix);
        entry.wrong(format!("for a picture of {size}, {wrong}"))
    })?;
    Ok(lens)
}

fn find<'a>(entries: &'a [Entry], names: &[&str]) -> Option<&'a Entry> {
    let plain = |key: &str| key.to_lowercase().replace(['_', ' '], "");
    names.iter().find_map(|name| entries.iter().find(|entry| plain(&entry.key) == plain(name)))
}

fn required<'a>(entries: &'a [Entry], names: &[&str]) -> Result<&'a Entry> {
    find(entries, names).with_context(|| format!("it has no `{}`; add it, as it was when calibrating", names[0]))
}

fn side(entries: &[Entry], names: &[&str]) -> Result<u32> {
    let entry = required(entries, names)?;
    match entry.numbers()?[..] {
        [pixels] if pixels >= 1.0 && pixels.fract() == 0.0 => Ok(pixels as u32),
        _ => Err(entry.wrong("it should be a whole number of pixels")),
    }
}

fn distortion(entries: &[Entry]) -> Result<Distortion> {
    let entry = required(entries, COEFFICIENTS)?;
    let mut numbers = entry.numbers()?;
    let model = find(entries, &["distortion_model"]);
    let is_fisheye = match model.map(|model| (model, model.values.concat().to_lowercase())) {
        None => find(entries, &["fisheye_model"]).is_some_and(|flag| flag.values == ["1"]),
        Some((model, name)) => match name.as_str() {
            "plumb_bob" | "rational_polynomial" | "" => false,
            "equidistant" | "fisheye" => true,
            _ => return Err(model.wrong("it should be plumb_bob, rational_polynomial or equidistant")),
        },
    };
    let (used, counts): (usize, &[usize]) = if is_fisheye { (4, &[4, 5]) } else { (8, &[0, 4, 5, 8, 12, 14]) };
    ensure!(counts.contains(&numbers.len()), entry.wrong(format!("{} numbers fit no model", numbers.len())));
    let has_more = numbers.iter().skip(used).any(|&number| number != 0.0);
    ensure!(!has_more, entry.wrong(format!("only the first {used} coefficients are supported; the rest must be 0")));
    numbers.resize(8, 0.0);
    let pick = |index: usize| numbers[index];
    Ok(match is_fisheye {
        true => Distortion::Equidistant { k: [0, 1, 2, 3].map(pick) },
        false if numbers.iter().all(|&number| number == 0.0) => Distortion::None,
        false => Distortion::RationalPolynomial { k: [0, 1, 4, 5, 6, 7].map(pick), p: [2, 3].map(pick) },
    })
}

/// Reads events rather than a tree, which gives line numbers and never expands an alias.
fn yaml_entries(text: &str) -> Result<Vec<Entry>> {
    let punctuation = text.matches([',', '[', '{', '\n']).count();
    ensure!(punctuation <= MAX_PUNCTUATION, "it has over {MAX_PUNCTUATION} lines or values, too many for a lens file");
    // OpenCV's first line, `%YAML:1.0`, is not YAML, and nor are the comments in its JSON.
    let is_opencvs = |line: &str| ["%YAML:", "//"].iter().any(|start| line.trim_start().starts_with(start));
    let text = text.lines().map(|line| if is_opencvs(line) { "" } else { line }).collect::<Vec<_>>().join("\n");
    let (mut parser, mut entries) = (Parser::new_from_str(&text), Vec::<Entry>::new());
    // For each open collection: whether it is a mapping, and the key whose value comes next.
    let mut open: Vec<(bool, Option<String>)> = Vec::new();
    loop {
        let (event, mark) = parser.next_token().map_err(|error| {
            let key = entries.last().map(|entry| format!(", in or after `{}`", entry.key)).unwrap_or_default();
            anyhow!("line {}{key}: {}", error.marker().line(), error.info())
        })?;
        let depth = open.len();
        match (event, open.last_mut()) {
            (Event::DocumentEnd | Event::StreamEnd, _) => return Ok(entries),
            (Event::Alias(_), _) => bail!("line {}: aliases are not supported; write the value out", mark.line()),
            (Event::Scalar(name, ..), Some((true, key @ None))) => {
                entries.extend((depth == 1).then(|| Entry {
                    key: name.clone(),
                    line: mark.line(),
                    values: Vec::new(),
                }));
                *key = Some(name);
            }
            (Event::Scalar(value, ..), Some((_, key))) => {
                let is_shape = key.take().is_some_and(|key| SHAPE.contains(&key.as_str()));
                if let Some(entry) = entries.last_mut().filter(|_| !is_shape) {
                    entry.values.push(value);
                }
            }
            (event @ (Event::MappingStart(..) | Event::SequenceStart(..)), parent) => {
                ensure!(depth < MAX_DEPTH, "line {}: it is nested more than {MAX_DEPTH} deep", mark.line());
                if let Some((_, key)) = parent {
                    *key = None;
                }
                open.push((matches!(event, Event::MappingStart(..)), None));
            }
            (Event::MappingEnd | Event::SequenceEnd, _) => drop(open.pop()),
            _ => {}
        }
    }
}

/// `ost.txt`, from ROS's calibrator: sections in which each key has a line of its own, above its numbers.
fn ini_entries(text: &str) -> Result<Vec<Entry>> {
    const MAX_LINES: usize = 1000;
    let mut entries = Vec::<Entry>::new();
    for (line, content) in (1..).zip(text.lines()) {
        ensure!(line <= MAX_LINES, "it has over {MAX_LINES} lines, too many for a lens file");
        let content = content.split(['#', ';']).next().unwrap_or_default().trim();
        if content.starts_with(char::is_alphabetic) {
            let entry = Entry { key: content.to_lowercase(), line, values: Vec::new() };
            let is_repeated = entries.iter().any(|other| other.key == entry.key);
            ensure!(!is_repeated, entry.wrong("this is a second camera; give left.yaml or right.yaml instead"));
            entries.push(entry);
        } else if let Some(entry) = entries.last_mut().filter(|_| !content.starts_with('[')) {
            entry.values.extend(content.split_whitespace().take(MAX_LINES).map(str::to_owned));
        }
    }
    if let Some(entry) = find(&entries, COEFFICIENTS).filter(|entry| entry.values.len() == 4) {
        bail!(entry.wrong("four numbers may be a fisheye's, which this file does not say; give ost.yaml instead"));
    }
    Ok(entries)
}

fn xml_entries(text: &str) -> Result<Vec<Entry>> {
    // A lens file has a few dozen elements.
    let options = roxmltree::ParsingOptions { nodes_limit: 1000, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(text, options)?;
    let entry = |element: roxmltree::Node<'_, '_>| {
        let data = element.children().find(|child| child.has_tag_name("data")).unwrap_or(element);
        Entry {
            key: element.tag_name().name().to_owned(),
            line: document.text_pos_at(element.range().start).row as usize,
            values: data.text().unwrap_or_default().split_whitespace().map(str::to_owned).collect(),
        }
    };
    Ok(document.root_element().children().filter(roxmltree::Node::is_element).map(entry).collect())
}
