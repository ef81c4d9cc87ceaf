//! Answers to the further questions that a look raises.

use std::collections::{BTreeMap, BTreeSet};

use super::{Excerpt, Fault, Name, OpenTransaction, Position, Read, Search, TopicConfig, TopicPartition};

#[derive(Debug, Clone, Default)]
pub struct Probes {
    pub reads: BTreeMap<Position, Read>,
    /// Holds for the latest sample only.
    pub search: Search,
    /// The topics whose new records were found to have wrong timestamps, after the latest sample.
    pub misdated: BTreeSet<Name>,
    pub configs: BTreeMap<Name, Result<TopicConfig, Fault>>,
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
