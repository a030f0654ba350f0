//! The report as one page that needs no other file.

use std::fmt::Write;

use anyhow::Result;
use fovea_robot::overlay::jpeg_url;

use super::figures::{KEY, SECTIONS};
use super::summary::MAX_PICTURES;
use super::{Report, Summary, plots, sheets};
use crate::eval::plot::css_colour;
use crate::trial::{Outcome, Record};

const TEMPLATE: &str = include_str!("page.html");

const HOW_TO_JUDGE: &str = "Mark each frame by whether the cross is on the target. Save the marks, and run the report \
    again with <code>--verdicts verdicts.csv</code>.";

pub(super) fn html(report: &Report) -> Result<String> {
    let (mut body, runs) = (String::new(), &report.runs[..]);
    let titles: Vec<_> = (0..runs.len()).map(|index| badge(runs, index) + &text(&runs[index].label)).collect();
    let titled = || runs.iter().zip(&titles);
    for (run, title) in titled() {
        run.faults
            .iter()
            .try_for_each(|fault| writeln!(body, "<p class=fault><b>{title}</b>: {}.</p>", text(fault)))?;
    }
    // These come before the figures and plots, which tell what the model made of them.
    let unjudged: usize = runs.iter().map(|run| run.tally.unjudged).sum();
    if unjudged > 0 {
        writeln!(body, "<details><summary>To be judged: {unjudged}</summary><p class=hint>{HOW_TO_JUDGE}</p>")?;
        titled().try_for_each(|(run, title)| contact_sheet(&mut body, run, title, Record::is_unjudged))?;
        let earlier = text(&sheets::verdicts(&report.later)?);
        writeln!(body, "<button data-earlier=\"{earlier}\">Save verdicts.csv</button></details>")?;
    }
    table(&mut body, runs, &titles)?;
    body.push_str("<h2>Plots</h2><section><ul class=legend>");
    titles.iter().try_for_each(|title| write!(body, "<li>{title}"))?;
    writeln!(body, "</ul><div class=plots>{}</div></section>", plots::all(runs)?.concat())?;
    for (run, title) in titled() {
        contact_sheet(&mut body, run, &format!("Failures: {title}"), Record::is_failure)?;
        notes(&mut body, run, title)?;
    }
    Ok(TEMPLATE.replacen("<!-- body -->", &body, 1))
}

/// A run's number on the colour of its lines. A lone run needs none.
fn badge(runs: &[Summary], index: usize) -> String {
    if runs.len() == 1 {
        return String::new();
    }
    format!("<span class=badge style=\"background:{}\">{}</span> ", css_colour(index), index + 1)
}

/// Makes any words safe between tags and in a quoted attribute.
fn text(words: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    escapes.iter().fold(words.to_owned(), |words, (mark, escape)| words.replace(*mark, escape))
}

fn table(body: &mut String, runs: &[Summary], titles: &[String]) -> std::fmt::Result {
    body.push_str("<div class=table><table><thead><tr><td></td>");
    titles.iter().try_for_each(|title| write!(body, "<th>{title}</th>"))?;
    body.push_str("</tr></thead>");
    for (title, rows) in SECTIONS {
        write!(body, "<tbody><tr class=section><th colspan={}>{title}</th></tr>", runs.len() + 1)?;
        for (title, cell) in rows {
            write!(body, "\n<tr><th scope=row>{title}</th>")?;
            for (index, run) in runs.iter().enumerate() {
                write!(body, "<td>{}{}</td>", badge(runs, index), text(&cell(run)))?;
            }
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
    writeln!(body, "<h2>{title}</h2><div class=sheet>")?;
    let shown: Vec<_> = records.iter().filter_map(|record| Some((record, run.pictures.get(&record.trial)?))).collect();
    for (record, picture) in &shown {
        let (picture, caption) = (jpeg_url(picture), text(&caption(record)));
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
            "<p class=hint>{more} more are in trials.csv: a sheet shows at most {MAX_PICTURES} frames.</p>"
        ),
    }
}

/// A frame that is yet to be judged comes with nothing of what the model made of it.
fn caption(record: &Record) -> String {
    if !record.is_unjudged() {
        return record.to_string();
    }
    let question = format!("trial {}: is the cross on the {}?", record.trial, record.target);
    if record.note.is_empty() { question } else { format!("{question} ({})", record.note) }
}

/// Those that are under no frame.
fn notes(body: &mut String, run: &Summary, title: &str) -> std::fmt::Result {
    let is_listed = |record: &&Record| !record.note.is_empty() && !run.pictures.contains_key(&record.trial);
    let items = run.trials.iter().filter(is_listed).map(|record| format!("<li>{}\n", text(&caption(record))));
    match items.collect::<String>() {
        none if none.is_empty() => Ok(()),
        items => writeln!(body, "<h2>Notes: {title}</h2><ul class=notes>{items}</ul>"),
    }
}
