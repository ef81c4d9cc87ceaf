//! Which groups and topics a look covers.

use std::collections::BTreeSet;

use regex::Regex;

use crate::snapshot::Name;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub named: BTreeSet<Name>,
    pub all_groups: bool,
    pub pattern: Option<Regex>,
    /// Empty for every topic.
    pub topics: BTreeSet<Name>,
    pub excluded_topics: BTreeSet<Name>,
    pub catalog: Option<Catalog>,
}

/// What there is, for a cluster that cannot be asked.
#[derive(Debug, Clone)]
pub struct Catalog {
    pub groups: Vec<Name>,
    pub topics: Vec<Name>,
}

impl Scope {
    /// Whether it reaches beyond the named groups.
    pub fn is_open(&self) -> bool {
        self.all_groups || self.pattern.is_some()
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.all_groups || self.named.contains(group) || self.pattern.as_ref().is_some_and(|re| re.is_match(group))
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        (self.topics.is_empty() || self.topics.contains(topic)) && !self.excluded_topics.contains(topic)
    }
}
