//! What the leaders say of one topic.

use std::sync::Arc;

use super::{Fault, TimestampType};

#[derive(Debug, Clone)]
pub struct Topic {
    /// Changes when the topic is deleted and made again. Brokers before 2.8 give none.
    pub id: Option<u128>,
    /// Indexed by partition number.
    pub partitions: Result<Vec<Partition>, Fault>,
}

impl Topic {
    pub fn partition(&self, partition: i32) -> Option<&Partition> {
        self.partitions.as_ref().ok()?.get(usize::try_from(partition).ok()?)
    }

    pub fn log(&self, partition: i32) -> Option<Log> {
        self.partition(partition)?.log.as_ref().ok().copied()
    }
}

#[derive(Debug, Clone)]
pub struct Partition {
    /// Shared, because a wide topic has only a few different ones.
    pub placement: Arc<Placement>,
    pub log: Result<Log, Fault>,
}

/// Which brokers hold a partition.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// `None` unless it is among the live brokers.
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub out_of_sync: Vec<i32>,
}

impl Placement {
    pub fn is_whole(&self) -> bool {
        self.leader.is_some() && self.out_of_sync.is_empty()
    }
}

/// Neither `start` nor `stable` is beyond `high_watermark`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Log {
    pub start: i64,
    /// The last stable offset: where the oldest open transaction begins, or else the log end.
    pub stable: i64,
    /// The log end, as far as consumers can read.
    pub high_watermark: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicConfig {
    /// `None` for no limit.
    pub retention_ms: Option<i64>,
    pub retention_bytes: Option<i64>,
    /// Kafka deletes only whole segments, and starts a new one at either of these limits.
    pub segment_ms: Option<i64>,
    pub segment_bytes: Option<i64>,
    pub cleanup_policy: String,
    pub timestamp_type: Option<TimestampType>,
    /// It is not recorded.
    pub min_insync_replicas: Option<usize>,
}

impl TopicConfig {
    /// A topic that only compacts has retention settings too, but they do nothing.
    pub fn deletes(&self) -> bool {
        self.cleanup_policy.contains("delete")
    }

    /// In seconds.
    pub fn time_limit(&self) -> Option<f64> {
        self.retention_ms.filter(|_| self.deletes()).map(|millis| millis as f64 / 1000.0)
    }

    /// In bytes of one partition.
    pub fn size_limit(&self) -> Option<f64> {
        self.retention_bytes.filter(|_| self.deletes()).map(|bytes| bytes as f64)
    }
}
