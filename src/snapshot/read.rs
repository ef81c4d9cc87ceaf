//! What was found by reading a partition from an offset. Keys and values are never kept.

use jiff::Timestamp;

use super::{Fault, Name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    Committed,
    Uncommitted,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub topic: Name,
    pub partition: i32,
    pub offset: i64,
    pub isolation: Isolation,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Read {
    /// The first record at or after the position.
    Record(Record),
    /// No record between the position and this offset, which was as far as one could read.
    NothingBefore(i64),
    /// We lack the Read right. A search by time told this much.
    Denied(Written),
    Failed(Fault),
}

/// When the entry at an offset was written. It may be a transaction marker, and no record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Written {
    pub from: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record {
    pub offset: i64,
    pub timestamp: Option<(Timestamp, TimestampType)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimestampType {
    CreateTime,
    LogAppendTime,
}

impl TimestampType {
    pub fn name(self) -> &'static str {
        match self {
            Self::CreateTime => "create-time",
            Self::LogAppendTime => "log-append-time",
        }
    }
}
