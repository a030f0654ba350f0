//! An ignore list as JSON: the form in which it is stored and logged. `docs/ignoring.md` specifies it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{IgnoreList, Ignored, MOST_IGNORED, Thing, Zone};
use crate::teach::format::{Record, parse};

/// The newest format that this build reads, and the one that it writes.
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Document {
    format: u64,
    last_number: u32,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    number: u32,
    #[serde(flatten)]
    what: What,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum What {
    Thing { key: String, target: String, example: Record },
    Zone(Zone),
}

impl IgnoreList {
    pub fn from_json(text: &str) -> Result<Self> {
        let Document { last_number, entries, .. } = parse(text, FORMAT, "it is damaged, or is not an ignore list")?;
        ensure!(entries.len() <= MOST_IGNORED, "it has over {MOST_IGNORED} entries");
        let last_number = entries.iter().map(|entry| entry.number).fold(last_number, u32::max);
        let decode = |Entry { number, what }| match what {
            What::Zone(zone) => Ok((number, Ignored::Zone(zone))),
            What::Thing { key, target, example } => {
                let example = example.decode().with_context(|| format!("entry {number} is damaged"))?;
                Ok((number, Ignored::Thing(Arc::new(Thing::of(key, target, example)))))
            }
        };
        Ok(Self { entries: entries.into_iter().map(decode).collect::<Result<_>>()?, last_number })
    }

    pub fn to_json(&self) -> Result<String> {
        let encode = |(number, ignored): &(u32, Ignored)| {
            let what = match ignored {
                Ignored::Zone(zone) => What::Zone(zone.clone()),
                Ignored::Thing(thing) => {
                    let Thing { key, target, example, .. } = &**thing;
                    What::Thing { key: key.clone(), target: target.clone(), example: Record::encode(example)? }
                }
            };
            Ok(Entry { number: *number, what })
        };
        let entries = self.entries.iter().map(encode).collect::<Result<_>>()?;
        Ok(serde_json::to_string_pretty(&Document { format: FORMAT, last_number: self.last_number, entries })?)
    }
}
