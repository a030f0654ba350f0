//! Our own form of a clip's truth: a CSV file with a header, and a row for each frame that has a box.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Bounds;

const COLUMNS: [&str; 5] = ["frame", "xmin", "ymin", "xmax", "ymax"];

/// Each frame, by its name or its number, with its box.
pub(super) fn rows(text: &str) -> Result<Vec<(String, Bounds)>> {
    let no_header = || format!("it has no header with the columns {}", COLUMNS.join(", "));
    let header = text.lines().find(|line| line.to_lowercase().contains("xmin")).with_context(no_header)?;
    let delimiter = [b'\t', b';'].into_iter().find(|&byte| header.as_bytes().contains(&byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    let reader =
        reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All).from_reader(text.as_bytes());
    let (mut columns, mut rows) = (None, Vec::new());
    for record in reader.into_records() {
        let record = record?;
        let Some(columns) = &columns else {
            let column = |name: &&str| record.iter().position(|field| field.eq_ignore_ascii_case(name));
            columns = COLUMNS.iter().map(column).collect::<Option<Vec<_>>>();
            continue;
        };
        if record.iter().any(|field| !field.is_empty()) {
            let line = record.position().map_or(0, csv::Position::line);
            rows.push(
                row(|column| record.get(columns[column]).unwrap_or_default())
                    .with_context(|| format!("line {line}"))?,
            );
        }
    }
    columns.with_context(no_header)?;
    ensure!(!rows.is_empty(), "it lists no frame");
    Ok(rows)
}

fn row<'a>(field: impl Fn(usize) -> &'a str) -> Result<(String, Bounds)> {
    let number = |column| {
        field(column)
            .parse::<f32>()
            .with_context(|| format!("{} is {:?}, not a number", COLUMNS[column], field(column)))
    };
    let bounds = Bounds { left: number(1)?, top: number(2)?, right: number(3)?, bottom: number(4)? };
    ensure!(bounds.left < bounds.right && bounds.top < bounds.bottom, "its box is empty");
    Ok((field(0).to_owned(), bounds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spreadsheets_form_reads_as_the_clean_one() {
        let clean = rows("frame,xmin,ymin,xmax,ymax\n0.jpg,1,2,30,40\n").unwrap();
        assert_eq!(clean, [("0.jpg".to_owned(), Bounds { left: 1.0, top: 2.0, right: 30.0, bottom: 40.0 })]);
        assert_eq!(
            rows("My clip\r\n\r\nXMin; XMax;YMin;YMax;Frame\r\n;;;;\r\n1;30;2;40.0;\"0.jpg\"\r\n").unwrap(),
            clean
        );
        assert_eq!(
            format!("{:#}", rows("frame,xmin,ymin,xmax,ymax\na,1,2,0,4").unwrap_err()),
            "line 2: its box is empty"
        );
        assert!(rows("frame,x,y,w,h\na,1,2,3,4").unwrap_err().to_string().contains("no header"));
    }
}
