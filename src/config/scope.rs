//! Which groups and topics a look covers.

use std::collections::BTreeSet;
use std::sync::Arc;

use regex::Regex;

use crate::snapshot::{Group, Name};

#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub named: BTreeSet<Name>,
    pub all_groups: bool,
    pub pattern: Option<Regex>,
    /// Empty for every topic.
    pub topics: BTreeSet<Name>,
    pub excluded_topics: BTreeSet<Name>,
    /// Whether the followers of the topics are measured, whichever groups read them.
    pub replicas: bool,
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

    pub fn has_groups(&self) -> bool {
        self.is_open() || !self.named.is_empty()
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.all_groups || self.named.contains(group) || self.pattern.as_ref().is_some_and(|re| re.is_match(group))
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        (self.topics.is_empty() || self.topics.contains(topic)) && !self.excluded_topics.contains(topic)
    }

    /// Takes the topics that are out of scope from a group. Returns whether that took its last.
    pub fn narrow(&self, group: &mut Group) -> bool {
        if self.topics.is_empty() && self.excluded_topics.is_empty() {
            return false;
        }
        let had_topics = group.has_topics();
        group.commits.iter_mut().for_each(|commits| commits.retain_topics(|topic| self.has_topic(topic)));
        for member in group.membership.iter_mut().flat_map(|membership| &mut membership.members) {
            Arc::make_mut(member).partitions.retain(|(topic, _)| self.has_topic(topic));
        }
        had_topics && !group.has_topics()
    }

    /// Whether there is a pattern, and none of the groups matches it.
    pub fn misses_pattern<'a>(&self, mut groups: impl Iterator<Item = &'a Name>) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| !groups.any(|group| pattern.is_match(group)))
    }

    /// Gives the chosen topics that none of the groups reads.
    pub fn unread_topics(&self, groups: &[Group]) -> Vec<&Name> {
        self.topics.iter().filter(|topic| !groups.iter().any(|group| group.topics().contains(topic))).collect()
    }
}
