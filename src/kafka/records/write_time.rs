//! Where records may not be read, brackets their time by asking for offsets at a ladder of times.

use std::time::Duration;

use jiff::Timestamp;

use crate::snapshot::{Fault, Position, Search, Written};

const LADDER_SECONDS: [u64; 10] = [0, 5, 15, 60, 300, 900, 3_600, 21_600, 86_400, 604_800];

/// Every record that has a timestamp is later than this.
const EARLIEST: Timestamp = Timestamp::UNIX_EPOCH;

/// `limits` are ages that a verdict turns on.
pub fn ladder(now: Timestamp, limits: &[Duration]) -> Vec<Timestamp> {
    let ages = LADDER_SECONDS.into_iter().map(Duration::from_secs).chain(limits.iter().copied());
    let mut times: Vec<_> =
        ages.filter_map(|age| now.checked_sub(age).ok()).filter(|time| time.as_second() > 0).collect();
    times.push(EARLIEST);
    times.sort();
    times.dedup();
    times
}

/// Fails if a search did, since the rest would pass for a log without timestamps.
pub fn written(position: &Position, search: &Search) -> Result<Written, Fault> {
    let key = |time| (position.topic.clone(), position.partition, time);
    let mut written = Written::default();
    for ((_, _, time), found) in search.range(key(Timestamp::MIN)..=key(Timestamp::MAX)) {
        match found {
            Ok(Some((offset, timestamp))) if *offset <= position.offset => written.from = Some(*timestamp),
            // Nothing up to this offset has a timestamp.
            Ok(_) if *time == EARLIEST => break,
            Ok(_) => return Ok(Written { before: Some(*time), ..written }),
            Err(fault) => return Err(fault.clone()),
        }
    }
    Ok(written)
}
