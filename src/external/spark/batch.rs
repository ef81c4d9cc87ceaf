//! The files in which Spark keeps offsets. Each starts with a line for its version.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::external::is_topic_name;
use crate::files;
use crate::snapshot::Name;

const DAMAGED: &str = "it is cut off or damaged. If the folder is a copy, copy it again.";

/// The next offsets to read, by topic and partition.
pub type Offsets = BTreeMap<Name, BTreeMap<i32, i64>>;

/// A file of the folder `offsets`.
pub struct Batch {
    /// The continuous trigger writes no time.
    pub began_at: Option<Timestamp>,
    /// Where the batch ends, for each use of a Kafka source.
    pub sources: Vec<Offsets>,
    /// Whether a source of any kind has no offset yet.
    pub has_unbegun_source: bool,
    /// Version 1 has a line for every use of a source. Version 2 leaves some out, so it gives no count.
    pub uses: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    batch_timestamp_ms: i64,
}

pub fn parse_batch(bytes: &[u8]) -> Result<Batch> {
    let (version, text) = after_version(bytes)?;
    let mut lines = text.lines().map(str::trim);
    let began_at = match lines.next().context(DAMAGED)? {
        "" => None,
        line => {
            let metadata: Metadata = serde_json::from_str(line).ok().context(DAMAGED)?;
            Some(Timestamp::from_millisecond(metadata.batch_timestamp_ms).ok().context(DAMAGED)?)
        }
    };
    let mut batch = Batch { began_at, sources: Vec::new(), has_unbegun_source: false, uses: None };
    let lines = Vec::from_iter(lines);
    ensure!(!lines.is_empty(), DAMAGED);
    batch.uses = (version == 1).then_some(lines.len());
    for line in lines {
        // Version 2 puts the source's name first.
        match if version == 1 { line } else { line.split_once(':').context(DAMAGED)?.1 } {
            "-" => batch.has_unbegun_source = true,
            json => batch.sources.extend(kafka_offsets(json)?),
        }
    }
    Ok(batch)
}

/// A Kafka source keeps the offsets from which it started in a file that begins with a zero byte. Other sources have
/// files of the same name, for which this gives `None`.
pub fn parse_start(bytes: &[u8]) -> Result<Option<Offsets>> {
    let Some(rest) = bytes.strip_prefix(&[0]) else { return Ok(None) };
    kafka_offsets(&after_version(rest)?.1)
}

fn after_version(bytes: &[u8]) -> Result<(u32, String)> {
    let text = files::decode(bytes).context(DAMAGED)?;
    let (first, rest) = text.trim().split_once('\n').context(DAMAGED)?;
    match first.trim().strip_prefix('v').and_then(|number| number.parse::<u32>().ok()) {
        Some(version @ (1 | 2)) => Ok((version, rest.to_owned())),
        Some(version) => {
            bail!(
                "it has version {version} of Spark's format, and laglens reads versions 1 and 2. Look for a newer laglens."
            )
        }
        None => bail!("it is no file of a Spark checkpoint. Check the folder."),
    }
}

/// Each kind of source writes JSON of its own shape.
fn kafka_offsets(json: &str) -> Result<Option<Offsets>> {
    let Ok(offsets) = serde_json::from_str::<Offsets>(json) else {
        ensure!(serde_json::from_str::<IgnoredAny>(json).is_ok(), DAMAGED);
        return Ok(None);
    };
    let is_sound = |(topic, partitions): (&Name, &BTreeMap<i32, i64>)| {
        is_topic_name(topic) && partitions.iter().all(|(partition, offset)| *partition >= 0 && *offset >= 0)
    };
    ensure!(
        offsets.iter().all(is_sound),
        "it holds a topic, a partition or an offset that Kafka cannot have. Check the file."
    );
    Ok(if offsets.is_empty() { None } else { Some(offsets) })
}

/// Where two sources read a partition, a record is handled once both have passed it.
pub fn lowest(sources: &[Offsets]) -> Offsets {
    let mut all = Offsets::new();
    for (topic, partitions) in sources.iter().flatten() {
        let known = all.entry(topic.clone()).or_default();
        for (&partition, &offset) in partitions {
            known.entry(partition).and_modify(|other| *other = offset.min(*other)).or_insert(offset);
        }
    }
    all
}
