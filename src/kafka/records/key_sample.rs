//! The commonest key among a partition's latest records.

use std::collections::HashMap;
use std::ops::Range;

use crate::kafka::deadline::Deadline;
use crate::kafka::rdkafka::ffi::{Client, Fetcher};
use crate::snapshot::{KeySample, Read, TopicPartition};

const MOST_BYTES: usize = 8 << 20;

/// Stops early at the deadline, or after `MOST_BYTES`.
pub fn sample(reader: &Client, deadline: &Deadline, place: &TopicPartition, offsets: Range<i64>) -> KeySample {
    let (mut sample, mut counts, mut bytes) = (KeySample::default(), HashMap::new(), 0);
    let mut fetcher = Fetcher::new(reader);
    let mut reading = fetcher.start(place, offsets.start).is_ok();
    while reading && bytes < MOST_BYTES && !deadline.has_passed() {
        let Some(fetched) = fetcher.next(deadline.slice()) else { continue };
        let Ok(Read::Record(record)) = fetched.outcome else { break };
        (reading, bytes) = (record.offset < offsets.end - 1, bytes + record.size);
        sample.records += 1;
        match record.content.and_then(|content| Some((content.key.clone()?, content.key_hash))) {
            Some(key) => *counts.entry(key).or_insert(0) += 1,
            None => sample.without_key += 1,
        }
    }
    if let Some((count, key)) = counts.into_iter().map(|((key, _), count)| (count, key)).max() {
        (sample.commonest, sample.key) = (count, Some(key));
    }
    sample
}
