//! What was found by reading a partition from an offset, or searching it by time.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use jiff::Timestamp;

use super::{Fault, Name, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isolation {
    Committed,
    Uncommitted,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub topic: Name,
    pub partition: i32,
    pub offset: i64,
    pub isolation: Isolation,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Read {
    /// The first record at or after the position.
    Record(Record),
    /// No record between the position and this offset, which was as far as one could read.
    NothingBefore(i64),
    /// The first batch at or after the position fails its CRC check.
    Damaged(Damage),
    /// We lack the Read right. A search by time told this much.
    Denied(Written),
    Failed(Fault),
}

impl Read {
    pub fn record_size(&self) -> usize {
        if let Self::Record(record) = self { record.size } else { 0 }
    }
}

/// The offsets of a damaged batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Damage {
    pub first: i64,
    /// The first offset after it, if that could be found.
    pub next: Option<i64>,
}

/// When the entry at an offset was written. It may be a transaction marker, and no record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Written {
    pub from: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

/// The first offset from some time on, with its timestamp. `None` if nothing in the log is that late.
pub type FirstOffset = Option<(i64, Timestamp)>;

/// The partitions to search, by time.
pub type Searches = BTreeMap<Timestamp, BTreeSet<TopicPartition>>;

/// By topic, partition and time.
pub type Search = BTreeMap<(Name, i32, Timestamp), Result<FirstOffset, Fault>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub offset: i64,
    pub timestamp: Option<(Timestamp, TimestampType)>,
    /// Of the key, value and headers, uncompressed.
    pub size: usize,
    /// The bytes of its batch in the log, divided among the batch's records. Only the direct client sees batches.
    pub stored_size: Option<u32>,
    /// Never recorded, so absent in a replay.
    pub content: Option<Arc<Content>>,
}

impl Record {
    /// About how many bytes the record takes in the log, and so in a fetch.
    pub fn room(&self) -> usize {
        self.stored_size.map_or(self.size, |size| size as usize)
    }

    /// Copies only the start of the key, the value and the names of the headers.
    pub fn new<'a>(
        offset: i64,
        timestamp: Option<(Timestamp, TimestampType)>,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        headers: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>,
    ) -> Self {
        const NAME_BYTES: usize = 128;
        const VALUE_BYTES: usize = 512;
        const MOST_HEADERS: usize = 20;
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        let (mut size, mut header_names) = (length(key) + length(value), Vec::new());
        for (name, value) in headers {
            size += name.len() + length(value);
            if header_names.len() < MOST_HEADERS {
                header_names.push(Excerpt::of(name, NAME_BYTES));
            }
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(key.unwrap_or_default());
        let content = Content {
            key_hash: hasher.finish(),
            key: key.map(|key| Excerpt::of(key, NAME_BYTES)),
            value: value.map(|value| Excerpt::of(value, VALUE_BYTES)),
            header_names,
        };
        Self { offset, timestamp, size, stored_size: None, content: Some(content.into()) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Content {
    pub key: Option<Excerpt>,
    /// A hash of the whole key, which tells apart keys that start alike.
    pub key_hash: u64,
    pub value: Option<Excerpt>,
    pub header_names: Vec<Excerpt>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WholeRecord {
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    /// Each has its name and its value.
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

/// The start of some bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Excerpt {
    pub start: Vec<u8>,
    pub whole_length: usize,
}

impl Excerpt {
    pub fn of(bytes: &[u8], limit: usize) -> Self {
        Self { start: bytes[..bytes.len().min(limit)].to_vec(), whole_length: bytes.len() }
    }
}

/// In quotes, with all that is not printable text escaped.
impl std::fmt::Display for Excerpt {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "\"")?;
        for chunk in self.start.utf8_chunks() {
            write!(out, "{}{}", crate::words::printable(chunk.valid()), chunk.invalid().escape_ascii())?;
        }
        match self.whole_length > self.start.len() {
            true => write!(out, "\" (the first {} of {} bytes)", self.start.len(), self.whole_length),
            false => write!(out, "\""),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum TimestampType {
    CreateTime,
    LogAppendTime,
}

impl TimestampType {
    /// Producers that set no time send -1, and some send 0.
    pub fn at(self, millis: i64) -> Option<(Timestamp, Self)> {
        if millis > 0 { Some((Timestamp::from_millisecond(millis).ok()?, self)) } else { None }
    }
    pub fn name(self) -> &'static str {
        self.into()
    }
}
