//! The report as one page that needs no other file.

use std::fmt::Write;

use anyhow::Result;

use super::figures::{KEY, SECTIONS};
use super::summary::MAX_PICTURES;
use super::{Summary, plots};
use crate::overlay::jpeg_url;
use crate::trial::{Outcome, Record};

const TEMPLATE: &str = include_str!("page.html");

pub(super) fn html(runs: &[Summary]) -> Result<String> {
    let mut body = String::new();
    for run in runs {
        let warn = |fault: &String| writeln!(body, "<p class=fault><b>{}</b>: {}.</p>", text(&run.name), text(fault));
        run.faults.iter().try_for_each(warn)?;
    }
    table(&mut body, runs)?;
    writeln!(body, "<h2>Plots</h2><div class=plots>{}</div>", plots::all(runs)?.concat())?;
    for run in runs {
        contact_sheet(&mut body, run, "Failures", Record::is_failure)?;
        contact_sheet(&mut body, run, "To be judged", Record::is_unjudged)?;
    }
    Ok(TEMPLATE.replacen("<!-- body -->", &body, 1))
}

/// Makes any words safe between tags and in a quoted attribute.
fn text(words: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    escapes.iter().fold(words.to_owned(), |words, (mark, escape)| words.replace(*mark, escape))
}

fn table(body: &mut String, runs: &[Summary]) -> std::fmt::Result {
    body.push_str("<div class=table><table><thead><tr><td></td>");
    runs.iter().try_for_each(|run| write!(body, "<th>{}</th>", text(&run.name)))?;
    body.push_str("</tr></thead>");
    for (title, rows) in SECTIONS {
        write!(body, "<tbody><tr class=section><th colspan={}>{title}</th></tr>", runs.len() + 1)?;
        for (title, cell) in rows {
            write!(body, "\n<tr><th scope=row>{title}</th>")?;
            runs.iter().try_for_each(|run| write!(body, "<td>{}</td>", text(&cell(run))))?;
            body.push_str("</tr>");
        }
        body.push_str("</tbody>");
    }
    writeln!(body, "</table></div><p class=hint>{KEY}</p>")
}

fn contact_sheet(body: &mut String, run: &Summary, title: &str, belongs: fn(&Record) -> bool) -> std::fmt::Result {
    let records: Vec<_> = run.trials.iter().filter(|record| belongs(record)).collect();
    if records.is_empty() {
        return Ok(());
    }
    writeln!(body, "<h2>{title}: {}</h2><div class=sheet>", text(&run.name))?;
    let shown: Vec<_> = records.iter().filter_map(|record| Some((record, run.pictures.get(&record.trial)?))).collect();
    for (record, picture) in &shown {
        let (picture, caption) = (jpeg_url(picture), text(&record.to_string()));
        write!(body, "<figure><img src=\"{picture}\" alt=\"The final frame\"><figcaption>{caption}")?;
        if record.is_unjudged() {
            let key = text(&format!("{},{}", run.run.replace(|c: char| !c.is_alphanumeric(), ""), record.trial));
            body.push_str("<br>");
            for outcome in [Outcome::Hit, Outcome::Miss, Outcome::Void].map(Outcome::name) {
                write!(body, "<label><input type=radio name=\"{key}\" value={outcome}> {outcome}</label>")?;
            }
        }
        body.push_str("</figcaption></figure>\n");
    }
    body.push_str("</div>");
    match records.len() - shown.len() {
        0 => Ok(()),
        more => writeln!(
            body,
            "<p class=hint>{more} more are in trials.csv: a run shows at most {MAX_PICTURES} frames.</p>"
        ),
    }
}
