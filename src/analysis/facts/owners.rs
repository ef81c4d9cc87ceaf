//! Who has owned each partition, and how each of them came to give it up.

use std::collections::HashMap;

use crate::analysis::thresholds::{BRIEF_STAY, SESSION_TIMEOUT};
use crate::analysis::time::{self, LONG_AGO, Time};
use crate::snapshot::{MemberChange, TopicPartition};

/// The time for which one member had a partition.
#[derive(Debug, Clone, Copy)]
pub struct Ownership<'a> {
    pub consumer_id: &'a str,
    pub joined_at: Time,
    /// `LONG_AGO` if the member had the partition before everything that is known.
    pub since: Time,
    /// Set if the member left the group while it had the partition.
    pub left_at: Option<Time>,
    session_timeout: f64,
}

impl Ownership<'_> {
    /// Whether the member left, or stopped its heartbeats, soon after it got the partition.
    pub fn ended_in_a_crash(&self) -> bool {
        self.left_at.is_some_and(|left_at| left_at - self.since <= BRIEF_STAY) || self.ended_with_its_session()
    }

    pub fn ended_with_its_session(&self) -> bool {
        let late = |left_at: Time| left_at - self.since - self.session_timeout;
        self.left_at.is_some_and(|left_at| (-1.0..BRIEF_STAY).contains(&late(left_at)))
    }
}

/// Gives each partition's owners in order of time.
pub fn of_partitions(changes: &[MemberChange]) -> HashMap<&TopicPartition, Vec<Ownership<'_>>> {
    let mut owners = HashMap::<_, Vec<Ownership>>::new();
    let mut members = HashMap::<&str, (Time, &[TopicPartition])>::new();
    for (index, change) in changes.iter().enumerate() {
        let at = if index == 0 && !change.is_rebalance { LONG_AGO } else { time::of(change.at) };
        for id in &change.left {
            for partition in members.remove(id.as_str()).map_or(&[][..], |(_, partitions)| partitions) {
                let last = owners.get_mut(partition).and_then(|all| all.last_mut());
                last.into_iter().filter(|last| last.consumer_id == id).for_each(|last| last.left_at = Some(at));
            }
        }
        let session_timeout = change.session_timeout.map_or(SESSION_TIMEOUT, |timeout| timeout.as_secs_f64());
        for member in &change.members {
            let consumer_id = member.consumer_id.as_str();
            let joined_at = members.get(consumer_id).map_or(at, |(joined_at, _)| *joined_at);
            members.insert(consumer_id, (joined_at, &member.partitions));
            for partition in &member.partitions {
                let all = owners.entry(partition).or_default();
                if all.last().is_none_or(|last| last.consumer_id != consumer_id || last.left_at.is_some()) {
                    all.push(Ownership { consumer_id, joined_at, since: at, left_at: None, session_timeout });
                }
            }
        }
    }
    owners
}
