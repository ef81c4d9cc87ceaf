//! What lies between a commit and the log end: which read tells, and what its answer means.

use super::observations::Observations;
use crate::snapshot::{Damage, Fault, Isolation, Log, Name, Position, Read, Record, Written};

#[derive(Debug, Clone, PartialEq)]
pub enum Found {
    /// The commit is at the log end, or beyond it.
    Nothing,
    MarkersOnly,
    Record(Record),
    /// This read would tell what waits, and has not been made yet.
    Needs(Position),
    Damaged(Damage),
    Denied(Written),
    Failed(Fault),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unread {
    pub found: Found,
    /// An open transaction is all that keeps a `read_committed` consumer from going on.
    pub held_back: bool,
}

pub fn unread(observed: &Observations, (topic, partition): (&Name, i32), commit: i64, log: Log) -> Unread {
    let read = |offset, isolation, limit| {
        let position = Position { topic: topic.clone(), partition, offset, isolation };
        match observed.probes.reads.get(&position) {
            Some(Read::Record(record)) if record.offset < log.high_watermark => Found::Record(record.clone()),
            // A record that came after the end was measured is no part of this lag.
            Some(Read::Record(_)) => Found::MarkersOnly,
            Some(Read::NothingBefore(reached)) if *reached >= limit => Found::MarkersOnly,
            Some(Read::NothingBefore(_)) | None => Found::Needs(position),
            Some(Read::Damaged(damage)) => Found::Damaged(*damage),
            Some(Read::Denied(written)) => Found::Denied(*written),
            Some(Read::Failed(fault)) => Found::Failed(fault.clone()),
        }
    };
    let from = commit.max(log.start);
    if from >= log.high_watermark {
        return Unread { found: Found::Nothing, held_back: false };
    }
    // From the last stable offset on, a `read_committed` fetch gets nothing, not even an end.
    if from >= log.stable {
        return match read(from, Isolation::Uncommitted, log.high_watermark) {
            Found::MarkersOnly => Unread { found: Found::MarkersOnly, held_back: false },
            found => Unread { found, held_back: from == log.stable },
        };
    }
    match read(from, Isolation::Committed, log.stable) {
        Found::MarkersOnly if log.stable < log.high_watermark => unread(observed, (topic, partition), log.stable, log),
        Found::Record(record) => Unread { held_back: record.offset >= log.stable, found: Found::Record(record) },
        found => Unread { found, held_back: false },
    }
}
