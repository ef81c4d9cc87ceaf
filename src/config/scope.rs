//! Which groups and topics a look covers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use regex::RegexSet;

use super::external::ExternalChoice;
use super::limits::LimitsFile;
use crate::snapshot::{Fault, FaultKind, Group, Listing, Membership, Name, Snapshot};
use crate::words::shell;

#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub named: BTreeSet<Name>,
    pub all_groups: bool,
    pub group_patterns: RegexSet,
    pub excluded_groups: Exclusions,
    /// Their names are not among `named`, since no coordinator knows them.
    pub external: ExternalChoice,
    /// The groups that it ignores are left out, unless they are named.
    pub limits: Arc<LimitsFile>,
    pub idle_for: Option<Duration>,
    /// The groups that were then found to be idle.
    pub only: Option<BTreeSet<Name>>,
    /// They say what that choice left out.
    pub notes: Vec<String>,
    /// With neither these nor patterns, it has every topic.
    pub topics: BTreeSet<Name>,
    pub topic_patterns: RegexSet,
    pub excluded_topics: Exclusions,
    /// Whether topics are measured even if none of the groups reads them.
    pub unread_topics: bool,
    /// Whether the followers of the topics are measured, whichever groups read them.
    pub replicas: bool,
    /// Whether streams and share groups are left out unless they are named, as Kafka's tool leaves them out.
    pub consumer_groups_only: bool,
    /// Whether every KIP-848 group is described with its epochs, even if it is empty.
    pub epochs: bool,
    /// A gate needs every pattern to match. It also has high watermarks checked where all followers count as in sync.
    pub is_gate: bool,
    /// Whether the chosen groups keep the topics that the filters leave out. A member's work there tells what a wait means.
    pub keeps_other_topics: bool,
    pub catalog: Option<Catalog>,
}

#[derive(Debug, Clone, Default)]
pub struct Exclusions {
    pub names: BTreeSet<Name>,
    pub patterns: RegexSet,
}

impl Exclusions {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.patterns.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name) || matches(&self.patterns, name)
    }

    /// Gives each name or pattern that matches none of `candidates`, as it was typed.
    pub fn idle<'a>(&self, option: &str, candidates: impl Iterator<Item = &'a Name> + Clone) -> Vec<String> {
        let mut idle = Vec::new();
        for name in self.names.iter().filter(|name| !candidates.clone().any(|it| it == *name)) {
            idle.push(format!("{option} {}", shell(name)));
        }
        idle.extend(idle_patterns(&self.patterns, candidates).map(|pattern| format!("{option}-regex {pattern}")));
        idle
    }

    /// Gives a hint for each name that looks like a pattern, and does not exist.
    fn hints(&self, option: &str, exists: impl Fn(&Name) -> bool) -> Vec<String> {
        let doubtful = self.names.iter().filter(|name| name.contains(|c| r"*?+^$|[(\".contains(c)) && !exists(name));
        let hint = |name: &Name| {
            format!(
                "{option} {} matches nothing, since it takes a literal name. For a pattern, use {option}-regex.",
                shell(name)
            )
        };
        doubtful.map(hint).collect()
    }
}

/// Gives each pattern that matches none of the names, as it was typed.
fn idle_patterns<'a>(
    patterns: &RegexSet,
    names: impl Iterator<Item = &'a Name> + Clone,
) -> impl Iterator<Item = String> {
    let is_idle = move |index: &usize| !names.clone().any(|name| patterns.matches(name).matched(*index));
    (0..patterns.len()).filter(is_idle).map(|index| shell(&patterns.patterns()[index]).to_string())
}

fn matches(patterns: &RegexSet, name: &str) -> bool {
    !patterns.is_empty() && patterns.is_match(name)
}

/// What there is, for a cluster that cannot be asked.
#[derive(Debug, Clone)]
pub struct Catalog {
    pub groups: BTreeMap<Name, Membership>,
    pub topics: Vec<Name>,
}

impl Scope {
    /// Whether it reaches beyond the named groups.
    pub fn is_open(&self) -> bool {
        self.all_groups || !self.group_patterns.is_empty()
    }

    pub fn has_groups(&self) -> bool {
        self.has_kafka_groups() || !self.external.is_empty()
    }

    pub fn has_kafka_groups(&self) -> bool {
        self.is_open() || !self.named.is_empty()
    }

    pub fn has_group(&self, group: &str) -> bool {
        let is_left_out = || {
            self.only.as_ref().is_some_and(|only| !only.contains(group))
                || self.limits.entry(group).is_some_and(|entry| entry.is_ignored)
        };
        self.external.has(group) || (self.chooses_by_name(group) && (self.named.contains(group) || !is_left_out()))
    }

    fn chooses_by_name(&self, group: &str) -> bool {
        (self.all_groups || self.named.contains(group) || matches(&self.group_patterns, group))
            && !self.excluded_groups.has(group)
    }

    /// A catalog has only consumer groups, and does not give their types.
    pub fn has_listing(&self, listing: &Listing) -> bool {
        let is_of_its_kind = !self.consumer_groups_only || listing.is_consumer_group() || self.catalog.is_some();
        is_of_its_kind && self.has_group(&listing.name)
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        (!self.chooses_topics() || self.topics.contains(topic) || matches(&self.topic_patterns, topic))
            && !self.excluded_topics.has(topic)
    }

    /// Whether it has only the topics that are named or match a pattern.
    pub fn chooses_topics(&self) -> bool {
        !self.topics.is_empty() || !self.topic_patterns.is_empty()
    }

    pub fn filters_topics(&self) -> bool {
        self.chooses_topics() || !self.excluded_topics.is_empty()
    }

    pub fn with_all_topics(&self) -> Self {
        let (topics, topic_patterns, excluded_topics) = Default::default();
        Self { topics, topic_patterns, excluded_topics, unread_topics: false, replicas: false, ..self.clone() }
    }

    /// Takes the topics that are out of scope from a group. Returns whether that took its last.
    pub fn narrow(&self, group: &mut Group) -> bool {
        if !self.filters_topics() {
            return false;
        }
        let had_topics = group.has_topics();
        group.commits.iter_mut().for_each(|commits| commits.retain_topics(|topic| self.has_topic(topic)));
        for member in group.membership.iter_mut().flat_map(|it| it.members.iter_mut().chain(&mut it.departed)) {
            Arc::make_mut(member).partitions.retain(|(topic, _)| self.has_topic(topic));
        }
        group.membership.iter_mut().for_each(|it| it.unassigned_topics.retain(|topic| self.has_topic(topic)));
        had_topics && !group.has_topics()
    }

    /// The same, but adds the group as it was to `whole`, if `restore` is to put its other topics back.
    pub fn narrow_for_now(&self, group: &mut Group, whole: &mut Vec<Group>) -> bool {
        let before =
            (self.keeps_other_topics && self.filters_topics() && group.external.is_none()).then(|| group.clone());
        let is_emptied = self.narrow(group);
        whole.extend(before.filter(|_| group.has_topics()));
        is_emptied
    }

    /// Puts whole groups in the place of narrowed ones, and notes which topics are there only for that reason.
    pub fn restore(&self, snapshot: &mut Snapshot, whole: Vec<Group>) {
        for group in whole {
            if let Ok(index) = snapshot.groups.binary_search_by(|it| it.name.cmp(&group.name)) {
                snapshot.other_topics.extend(group.topics().into_iter().filter(|it| !self.has_topic(it)).cloned());
                snapshot.groups[index] = group;
            }
        }
    }

    /// The failure of a chosen group from which `narrow` took the last topic.
    pub fn no_partition_left() -> Fault {
        let why = "the topic filters leave the group no partition. Run without them to see its topics.";
        Fault::new(FaultKind::NoMatch, why)
    }

    /// Why the filters are mistaken about the groups that there are. A typo must not pass for no lag.
    pub fn group_mismatch<'a>(&self, groups: impl Iterator<Item = &'a Name> + Clone) -> Option<Fault> {
        if let Some(pattern) = self.unmatched(&self.group_patterns, groups.clone()) {
            let why =
                format!("no group matches --group-regex {pattern}. Run groups --list without it to see the names.");
            return Some(Fault::new(FaultKind::NoMatch, why));
        }
        let leaves_none = !self.excluded_groups.is_empty()
            && groups.clone().any(|it| self.excluded_groups.has(it))
            && !groups.clone().any(|it| self.chooses_by_name(it))
            && self.named.is_empty();
        leaves_none
            .then(|| Fault::new(FaultKind::NoMatch, "the exclusions leave no group to measure. Exclude fewer groups."))
    }

    /// Gives a pattern for topics that is mistaken about these, as it was typed.
    pub fn unmatched_topic_pattern<'a>(&self, topics: impl Iterator<Item = &'a Name> + Clone) -> Option<String> {
        self.unmatched(&self.topic_patterns, topics)
    }

    /// Patterns are mistaken if none matches. For a gate, one that matches nothing is enough.
    fn unmatched<'a>(&self, patterns: &RegexSet, names: impl Iterator<Item = &'a Name> + Clone) -> Option<String> {
        let mut idle = idle_patterns(patterns, names).peekable();
        let first = idle.peek().cloned()?;
        (self.is_gate || idle.count() == patterns.len()).then_some(first)
    }

    /// Gives the places in the limits file of the groups that must run, and are not among all that there are.
    pub fn missing_groups<'a>(&self, groups: impl Iterator<Item = &'a Name>) -> Vec<usize> {
        if self.is_open() && self.idle_for.is_none() { self.limits.missing(groups) } else { Vec::new() }
    }

    /// Gives the notes on this choice, given the groups that there are.
    pub fn hints<'a>(&self, groups: impl Iterator<Item = &'a Name> + Clone) -> Vec<String> {
        // Only an open scope has every group listed.
        let unused_limits = if self.is_open() { self.limits.unused(groups.clone()) } else { None };
        [
            // No topic can have a name that looks like a pattern, but a group can.
            self.excluded_groups.hints("--exclude-group", |name| groups.clone().any(|group| group == name)),
            self.excluded_topics.hints("--exclude-topic", |_| false),
            Vec::from_iter(unused_limits.or_else(|| self.limits.emptiness())),
            self.notes.clone(),
        ]
        .concat()
    }

    /// Gives the chosen topics that none of the groups reads.
    pub fn named_topics_unread_by(&self, groups: &[Group]) -> Vec<&Name> {
        self.topics.iter().filter(|topic| !groups.iter().any(|group| group.topics().contains(topic))).collect()
    }
}
