//! What a coordinator says of one member.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Name, TopicPartition};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Member {
    pub consumer_id: String,
    pub client_id: String,
    pub instance_id: Option<String>,
    pub host: String,
    /// Sorted.
    pub partitions: Vec<TopicPartition>,
    /// What the member has asked for. Only the direct client can read that.
    pub subscription: Option<Arc<Subscription>>,
    /// The tasks of a streams group that are restoring their state, by the partitions that wait for them.
    pub restores: BTreeMap<TopicPartition, Restore>,
}

impl Member {
    /// The shortest name that people know the member by.
    pub fn label(&self) -> &str {
        match &self.instance_id {
            Some(instance) => instance,
            None if self.client_id.is_empty() => &self.consumer_id,
            None => &self.client_id,
        }
    }

    pub fn subscribes_to(&self, topic: &str) -> Option<bool> {
        Some(self.subscription.as_ref()?.has(topic))
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Subscription {
    pub topics: BTreeSet<Name>,
    /// The regular expression that the broker resolves, for a member of a KIP-848 group.
    pub pattern: Option<String>,
}

impl Subscription {
    pub fn of(topics: impl IntoIterator<Item = Name>) -> Arc<Self> {
        Arc::new(Self { topics: topics.into_iter().collect(), pattern: None })
    }

    /// A pattern that we cannot read may match.
    pub fn has(&self, topic: &str) -> bool {
        let matches = |pattern| regex::Regex::new(&format!("^(?:{pattern})$")).ok().is_none_or(|it| it.is_match(topic));
        self.topics.contains(topic) || self.pattern.as_ref().is_some_and(matches)
    }

    /// The topics, and then the pattern between slashes, which no topic's name can have.
    pub fn names(&self) -> Vec<String> {
        let pattern = self.pattern.iter().map(|pattern| format!("/{pattern}/"));
        self.topics.iter().map(Name::to_string).chain(pattern).collect()
    }
}

/// How far a task has read its changelogs. Each figure is a sum over them, and reaches the broker about once a minute.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Restore {
    pub offset: i64,
    pub end: i64,
}
