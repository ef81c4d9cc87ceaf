//! The commonest key among a partition's latest records.

use std::collections::HashMap;
use std::ops::Range;

use super::connection::Connection;
use super::deadline::Deadline;
use crate::snapshot::{KeySample, Name, Read};

const MOST_BYTES: usize = 8 << 20;

/// Stops early at the deadline, or after `MOST_BYTES`.
pub fn sample(
    connection: &Connection,
    deadline: &Deadline,
    topic: &Name,
    partition: i32,
    offsets: Range<i64>,
) -> KeySample {
    let (mut sample, mut counts, mut bytes) = (KeySample::default(), HashMap::new(), 0);
    let mut reading = connection.client.assign(&[(topic.clone(), partition, offsets.start)]).is_ok();
    while reading && bytes < MOST_BYTES && !deadline.has_passed() {
        let Some(fetched) = connection.client.fetch(deadline.slice()) else { continue };
        let Ok(Read::Record(record)) = fetched.outcome else { break };
        (reading, bytes) = (record.offset < offsets.end - 1, bytes + record.size);
        sample.records += 1;
        match record.content.and_then(|content| content.key.clone()) {
            Some(key) => *counts.entry(key).or_insert(0) += 1,
            None => sample.without_key += 1,
        }
    }
    let _ = connection.client.assign(&[]);
    if let Some((count, key)) = counts.into_iter().map(|(key, count)| (count, key)).max() {
        (sample.commonest, sample.key) = (count, Some(key));
    }
    sample
}
