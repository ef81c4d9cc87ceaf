//! How far each follower has copied its leader's log.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Fault, Name, Problem, TopicPartition};

#[derive(Debug, Clone, Default)]
pub struct Replicas {
    /// Whether all followers of the topics in scope are here, and not only those that are out of sync.
    pub has_all: bool,
    /// Sorted by topic, partition and broker.
    pub followers: Vec<Follower>,
    /// So many partitions have only their leader.
    pub single_replicas: usize,
    /// The failures that belong to no follower.
    pub problems: Vec<Problem>,
    /// These partitions have records above a high watermark that has stopped. Each comes with its leader's log end,
    /// or with why that is unknown where the high watermark may well have stopped.
    pub stopped: BTreeMap<TopicPartition, Result<i64, Fault>>,
}

/// Every replica of a partition without a leader counts as one.
#[derive(Debug, Clone)]
pub struct Follower {
    pub topic: Name,
    pub partition: i32,
    pub broker: i32,
    pub leader: Option<i32>,
    pub is_in_sync: bool,
    /// The log end offset, which lies beyond the high watermark until followers have copied it.
    pub leader_end: Result<i64, Arc<Fault>>,
    pub end: Result<i64, Arc<Fault>>,
}

impl Follower {
    pub fn key(&self) -> (&str, i32, i32) {
        (&self.topic, self.partition, self.broker)
    }

    pub fn ends(&self) -> Option<(i64, i64)> {
        Some((*self.leader_end.as_ref().ok()?, *self.end.as_ref().ok()?))
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.end.as_ref().err().or(self.leader_end.as_ref().err()).map(Arc::as_ref)
    }
}

impl Replicas {
    pub fn get(&self, key: (&str, i32, i32)) -> Option<&Follower> {
        self.followers.get(self.followers.binary_search_by(|follower| follower.key().cmp(&key)).ok()?)
    }
}
