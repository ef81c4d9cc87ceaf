//! What the leaders say of one topic.

use super::Fault;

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
    pub leader: Option<i32>,
    pub log: Result<Log, Fault>,
}

/// `start <= end` and `stable <= end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Log {
    pub start: i64,
    /// The last stable offset: where the oldest open transaction begins, or else the end.
    pub stable: i64,
    /// The high watermark.
    pub end: i64,
}
