//! The further questions that a look raises, and their answers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{
    Excerpt, Fault, FirstOffset, Name, OpenTransaction, Position, Quota, Read, Search, Searches, TopicConfig,
    TopicPartition,
};

/// Requests that go out together, since none needs the answer to another.
#[derive(Debug, Clone, Default)]
pub struct Round {
    pub searches: Searches,
    pub reads: BTreeSet<Position>,
    /// Where reading is denied, a record's age is bounded instead. The bounds then tell its side of each of these ages.
    pub age_limits: Vec<Duration>,
    /// The topics whose settings are wanted.
    pub configs: Vec<Name>,
    pub quotas: bool,
    /// The partitions whose newest timestamps are wanted.
    pub last_writes: BTreeSet<TopicPartition>,
    /// Whether to look up the leaders of the offsets topic, since it will probably be read next.
    pub expects_past: bool,
}

impl Round {
    pub fn is_empty(&self) -> bool {
        self.searches.values().all(BTreeSet::is_empty)
            && self.reads.is_empty()
            && self.configs.is_empty()
            && !self.quotas
            && self.last_writes.is_empty()
    }
}

#[derive(Debug, Default)]
pub struct Answers {
    pub search: Search,
    pub reads: Vec<(Position, Read)>,
    pub configs: BTreeMap<Name, Result<TopicConfig, Fault>>,
    pub quotas: Option<Result<Vec<Quota>, Fault>>,
    pub last_writes: LastWrites,
}

/// The newest timestamp in each partition, with its offset. An empty log has none.
pub type LastWrites = BTreeMap<TopicPartition, Result<FirstOffset, Fault>>;

/// What a topic did in a short wait after a look.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AfterLook {
    Grew,
    RestedFor(Duration),
}

#[derive(Debug, Clone, Default)]
pub struct Probes {
    pub reads: BTreeMap<Position, Read>,
    /// Holds for the latest sample only.
    pub search: Search,
    /// The topics whose new records were found to have wrong timestamps, after the latest sample.
    pub misdated: BTreeSet<Name>,
    pub configs: BTreeMap<Name, Result<TopicConfig, Fault>>,
    /// `None` unless they were asked for.
    pub quotas: Option<Result<Vec<Quota>, Fault>>,
    /// Each is kept for as long as its log does not grow.
    pub last_writes: LastWrites,
    /// Holds for the latest sample only.
    pub after_look: BTreeMap<Name, AfterLook>,
    /// By topic and partition.
    pub keys: BTreeMap<TopicPartition, KeySample>,
    /// Holds for the latest sample only. A transaction that had ended by the time of asking is absent.
    pub transactions: BTreeMap<TopicPartition, Result<OpenTransaction, Fault>>,
}

/// The commonest key among a partition's latest records.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KeySample {
    pub records: usize,
    pub without_key: usize,
    /// How many have the commonest key.
    pub commonest: usize,
    /// Absent in a replay.
    pub key: Option<Excerpt>,
}
