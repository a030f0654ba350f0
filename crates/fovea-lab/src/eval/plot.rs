//! The three kinds of plot that the figures are made of, as SVG.

use std::ops::Range;

use anyhow::Result;
use ndarray::Array2;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FONT: &str = "sans-serif";
const CHART: (u32, u32) = (760, 440);
const COMPACT_CHART: (u32, u32) = (420, 300);
const PANEL: u32 = 300;

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

/// A value at `x`, with its 95% interval.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: (f64, f64),
}

pub struct Series {
    pub name: String,
    pub points: Vec<Point>,
}

/// The horizontal axis. The vertical one runs from 0 to 1.
pub struct Axis<'a> {
    pub title: &'a str,
    pub range: Range<f64>,
    pub ticks: usize,
    pub label: &'a dyn Fn(&f64) -> String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// With a band for the interval.
    Line,
    /// Side by side at whole numbers, with whiskers.
    Bars,
}

fn svg(size: (u32, u32), draw: impl FnOnce(&Area) -> Result<()>) -> Result<String> {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    area.fill(&WHITE)?;
    draw(&area)?;
    area.present()?;
    drop(area);
    Ok(text)
}

/// The colour of a chart's series, for a legend in HTML.
pub(crate) fn css_colour(series: usize) -> String {
    let RGBColor(red, green, blue) = COLOURS[series % COLOURS.len()];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub fn chart(title: &str, quantity: &str, axis: &Axis, mark: Mark, series: &[Series]) -> Result<String> {
    draw_chart(title, quantity, axis, mark, series, true)
}

/// Lines that can be read on a phone. The page around it must give the legend.
pub(crate) fn compact_chart(title: &str, quantity: &str, axis: &Axis, series: &[Series]) -> Result<String> {
    draw_chart(title, quantity, axis, Mark::Line, series, false)
}

fn draw_chart(
    title: &str,
    quantity: &str,
    axis: &Axis,
    mark: Mark,
    series: &[Series],
    has_legend: bool,
) -> Result<String> {
    svg(if has_legend { CHART } else { COMPACT_CHART }, |area| {
        let mut builder = ChartBuilder::on(area);
        builder.caption(title, (FONT, 20)).margin(16).x_label_area_size(44).y_label_area_size(52);
        let (plot, legend) = (builder.margin_right(if has_legend { 190 } else { 24 }), (CHART.0 as i32 - 178, 56));
        let mut chart = plot.build_cartesian_2d(axis.range.clone(), 0.0..1.0)?;
        let mut mesh = chart.configure_mesh();
        mesh.light_line_style(TRANSPARENT).bold_line_style(BLACK.mix(0.08)).label_style((FONT, 14));
        mesh.x_labels(axis.ticks).x_label_formatter(axis.label).x_desc(axis.title).y_desc(quantity).draw()?;
        let width = 0.8 / series.len() as f64;
        for (index, (Series { name, points }, colour)) in series.iter().zip(COLOURS.iter().cycle()).enumerate() {
            if mark == Mark::Line {
                let lower = points.iter().map(|point| (point.x, point.interval.0));
                let band = lower.chain(points.iter().rev().map(|point| (point.x, point.interval.1)));
                chart.draw_series([Polygon::new(band.collect::<Vec<_>>(), colour.mix(0.15))])?;
                chart.draw_series(LineSeries::new(
                    points.iter().map(|point| (point.x, point.y)),
                    colour.stroke_width(2),
                ))?;
            }
            for &Point { x, y, interval: (low, high) } in points.iter().filter(|_| mark == Mark::Bars) {
                let (left, middle) = (x - 0.4 + width * index as f64, x - 0.4 + width * (index as f64 + 0.5));
                chart.draw_series([Rectangle::new([(left, 0.0), (left + width, y)], colour.filled())])?;
                chart.draw_series([PathElement::new([(middle, low), (middle, high)], BLACK)])?;
            }
            if has_legend {
                let (x, y) = (legend.0, legend.1 + 22 * index as i32);
                area.draw(&Rectangle::new([(x, y), (x + 12, y + 12)], colour.filled()))?;
                area.draw(&Text::new(name.as_str(), (x + 18, y), (FONT, 14)))?;
            }
        }
        Ok(())
    })
}

/// A square of values; those that are not numbers stay grey.
pub struct Panel {
    pub title: String,
    pub values: Array2<f64>,
}

/// How heat maps are laid out and coloured.
#[derive(Clone, Copy)]
pub struct Sheet {
    pub panels_a_row: usize,
    /// The value that is white. Those above it are red, and those below blue.
    pub neutral: f64,
    /// The row and the column of a cell to outline in each panel.
    pub outlined: Option<(usize, usize)>,
}

/// Panels on one scale of colour, which is white at 0.
pub fn heat_maps(title: &str, panels: &[Panel]) -> Result<String> {
    sheet_of_maps(title, Sheet { panels_a_row: 3, neutral: 0.0, outlined: None }, panels)
}

pub fn sheet_of_maps(
    title: &str,
    Sheet { panels_a_row, neutral, outlined }: Sheet,
    panels: &[Panel],
) -> Result<String> {
    let values = || panels.iter().flat_map(|panel| panel.values.iter().copied());
    let (low, high) = (values().fold(neutral, f64::min), values().fold(neutral + f64::EPSILON, f64::max));
    let colour = |value: f64| {
        let (value, reach) = (value - neutral, (high - neutral).max(neutral - low));
        let RGBColor(red, green, blue) = if value < 0.0 { RGBColor(33, 82, 160) } else { RGBColor(178, 24, 43) };
        let tint = |full: u8| (255.0 - f64::from(255 - full) * value.abs() / reach) as u8;
        if value.is_nan() { RGBColor(200, 200, 200) } else { RGBColor(tint(red), tint(green), tint(blue)) }
    };
    let (rows, columns) = (panels.len().div_ceil(panels_a_row), panels.len().clamp(1, panels_a_row));
    svg((PANEL * columns as u32 + 160, (PANEL + 50) * rows as u32 + 30), |area| {
        let (maps, key) = area.titled(title, (FONT, 18))?.split_horizontally(PANEL * columns as u32 + 40);
        for (area, Panel { title, values }) in maps.split_evenly((rows, columns)).iter().zip(panels) {
            let side = values.nrows() as i32;
            let mut chart =
                ChartBuilder::on(area).caption(title, (FONT, 15)).margin(14).build_cartesian_2d(0..side, side..0)?;
            let cell = |(row, column): (usize, usize), style: ShapeStyle| {
                let (x, y) = (column as i32, row as i32);
                Rectangle::new([(x, y), (x + 1, y + 1)], style)
            };
            chart.draw_series(values.indexed_iter().map(|(at, &value)| cell(at, colour(value).filled())))?;
            chart.draw_series(outlined.map(|at| cell(at, BLACK.stroke_width(2))))?;
        }
        colour_key(&key, low..high, &colour)
    })
}

fn colour_key(
    area: &Area,
    Range { start: low, end: high }: Range<f64>,
    colour: &dyn Fn(f64) -> RGBColor,
) -> Result<()> {
    const STEPS: i32 = 48;
    for step in 0..=STEPS {
        let (value, y) = (high + (low - high) * f64::from(step) / f64::from(STEPS), 36 + 5 * step);
        area.draw(&Rectangle::new([(10, y), (30, y + 5)], colour(value).filled()))?;
        if step % (STEPS / 4) == 0 {
            let style = TextStyle::from((FONT, 14)).pos(Pos::new(HPos::Left, VPos::Center));
            area.draw(&Text::new(format!("{:.2}", (100.0 * value).round() / 100.0 + 0.0), (38, y + 2), style))?;
        }
    }
    Ok(())
}
