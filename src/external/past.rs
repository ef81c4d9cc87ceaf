//! Turns lists of positions with their times into a group's past.

use jiff::Timestamp;

use crate::snapshot::{CommitHistory, Cutoff, GroupPast, Reach, TopicPartition};

/// Times, each with the next offset to read from then on, or with its removal. The oldest comes first.
pub type Positions = Vec<(Timestamp, Option<i64>)>;

/// `missing_before` is the time before which positions may be missing, and why. `None` says that all are there.
pub fn of(
    partitions: impl Iterator<Item = (TopicPartition, Positions)>,
    missing_before: Option<(Timestamp, Cutoff)>,
    reach: &Reach,
) -> GroupPast {
    let cutoff = missing_before.filter(|(time, _)| *time > reach.wanted);
    let whole_since = cutoff.map_or(reach.wanted, |(time, _)| time);
    let history = |mut changes: Positions| {
        // A clock may have been set back.
        for index in 1..changes.len() {
            changes[index].0 = changes[index].0.max(changes[index - 1].0);
        }
        let last_at = changes.last().map(|(time, _)| *time);
        changes.dedup_by_key(|(_, offset)| *offset);
        match changes.partition_point(|(time, _)| *time <= whole_since) {
            0 if missing_before.is_none() => changes.insert(0, (whole_since, None)),
            earlier => drop(changes.drain(..earlier.saturating_sub(1))),
        }
        CommitHistory { changes: changes.into(), last_at }
    };
    GroupPast {
        whole_since,
        read_since: whole_since,
        cutoff: cutoff.map(|(_, why)| why),
        commits: partitions.map(|(partition, positions)| (partition, history(positions))).collect(),
        ..GroupPast::default()
    }
}
