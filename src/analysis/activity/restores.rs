//! How the tasks of a streams group get on with restoring their state.

use std::collections::BTreeMap;

use crate::analysis::time::Time;
use crate::snapshot::{Membership, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RestoreProgress {
    pub offset: i64,
    /// The first look that found this offset.
    pub since: Time,
    /// Whether an earlier look found another offset.
    pub has_moved: bool,
    /// Offsets a second, between the last two moves.
    pub rate: Option<f64>,
}

/// Each restore, by the input partition that waits for it.
pub type Restores = BTreeMap<TopicPartition, RestoreProgress>;

pub fn after_look(known: &Restores, membership: &Membership, now: Time) -> Restores {
    let reported = membership.members.iter().flat_map(|member| &member.restores);
    let progress = reported.map(|(partition, restore)| {
        let new = RestoreProgress { offset: restore.offset, since: now, has_moved: false, rate: None };
        let progress = match known.get(partition) {
            // An offset that goes back is no progress: the restore has started over.
            Some(before) if new.offset <= before.offset => *before,
            Some(before) => {
                let rate = (new.offset - before.offset) as f64 / (now - before.since);
                RestoreProgress { has_moved: true, rate: before.has_moved.then_some(rate), ..new }
            }
            None => new,
        };
        (partition.clone(), progress)
    });
    progress.collect()
}
