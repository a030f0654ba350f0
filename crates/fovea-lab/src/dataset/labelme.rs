//! The JSON that LabelMe writes for each photo.

use anyhow::{Context, Result, bail};
use fovea_core::geometry::Pixel;
use serde::Deserialize;

use super::{Frame, Object};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Annotation {
    shapes: Vec<Shape>,
    image_width: Option<f32>,
    image_height: Option<f32>,
}

#[derive(Deserialize)]
struct Shape {
    label: String,
    points: Vec<[f32; 2]>,
    shape_type: Option<String>,
}

pub fn parse(json: &str) -> Result<(Frame, Vec<Object>)> {
    let annotation: Annotation = serde_json::from_str(json).context("it is not LabelMe's JSON")?;
    let objects = annotation.shapes.iter().map(object).collect::<Result<_>>()?;
    Ok((Frame::declared(annotation.image_width, annotation.image_height), objects))
}

fn object(Shape { label, points, shape_type }: &Shape) -> Result<Object> {
    let name = label.trim();
    match (shape_type.as_deref().unwrap_or("polygon"), &points[..]) {
        ("circle", &[[x, y], [rim_x, rim_y]]) => {
            let radius = (rim_x - x).hypot(rim_y - y);
            Ok(Object::around(name, [-radius, radius].map(|reach| Pixel::new(x + reach, y + reach))))
        }
        ("rectangle" | "oriented_rectangle" | "rotation" | "polygon" | "mask", [_, _, ..]) => {
            Ok(Object::around(name, points.iter().map(|&[x, y]| Pixel::new(x, y))))
        }
        (kind, _) => bail!("the {kind} labelled {name:?} encloses nothing; draw a rectangle, a polygon or a circle"),
    }
}
