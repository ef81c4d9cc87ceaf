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

/// These are the next offsets to read, by topic and partition.
pub type Offsets = BTreeMap<Name, BTreeMap<i32, i64>>;

/// A file of the folder `offsets`. Spark writes it before the batch runs.
pub struct Batch {
    pub began_at: Timestamp,
    /// The batch ends here for each of the job's sources. One that is not Kafka has `None`.
    pub sources: Vec<Option<Offsets>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    batch_timestamp_ms: i64,
}

pub fn parse_batch(bytes: &[u8]) -> Result<Batch> {
    let text = after_version(bytes)?;
    let mut lines = text.lines();
    let metadata: Metadata = serde_json::from_str(lines.next().unwrap_or_default()).ok().context(DAMAGED)?;
    let sources = lines.map(source).collect::<Result<Vec<_>>>()?;
    ensure!(!sources.is_empty(), DAMAGED);
    Ok(Batch { began_at: Timestamp::from_millisecond(metadata.batch_timestamp_ms).ok().context(DAMAGED)?, sources })
}

/// A Kafka source keeps the offsets from which it started in a file that begins with a zero byte.
pub fn parse_start(bytes: &[u8]) -> Result<Offsets> {
    source(&after_version(bytes.strip_prefix(&[0]).unwrap_or(bytes))?)?.context(DAMAGED)
}

fn after_version(bytes: &[u8]) -> Result<String> {
    let text = files::decode(bytes).context(DAMAGED)?;
    let (first, rest) = text.trim().split_once('\n').context(DAMAGED)?;
    match first.trim().strip_prefix('v').and_then(|number| number.parse::<u32>().ok()) {
        Some(1) => Ok(rest.to_owned()),
        Some(version) => {
            bail!("it has version {version} of Spark's format, and laglens reads version 1. Upgrade laglens.")
        }
        None => bail!("it is no file of a Spark checkpoint. Check the folder."),
    }
}

/// Each kind of source writes JSON of its own shape, or a dash while it has no offset.
fn source(line: &str) -> Result<Option<Offsets>> {
    let Ok(offsets) = serde_json::from_str::<Offsets>(line) else {
        ensure!(line.trim() == "-" || serde_json::from_str::<IgnoredAny>(line).is_ok(), DAMAGED);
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
