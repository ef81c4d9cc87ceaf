//! What a coordinator says of one group.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Fault, Name, TopicPartition};

#[derive(Debug, Clone)]
pub struct Group {
    pub name: Name,
    pub coordinator: Option<i32>,
    pub commits: Result<Commits, Fault>,
    pub membership: Result<Membership, Fault>,
    /// Members that joined after the sample before this one, and have left again.
    pub brief_members: Vec<Arc<Member>>,
}

impl Group {
    /// The topics that it has a commit on or is assigned.
    pub fn topics(&self) -> BTreeSet<&Name> {
        let committed = self.commits.iter().flat_map(Commits::topics);
        let members = self.membership.iter().flat_map(|membership| &membership.members);
        let assigned = members.flat_map(|member| member.partitions.iter().map(|(topic, _)| topic));
        committed.chain(assigned).collect()
    }

    pub fn has_topics(&self) -> bool {
        let mut members = self.membership.iter().flat_map(|membership| &membership.members);
        self.commits.as_ref().is_ok_and(|it| it.topics().next().is_some())
            || members.any(|it| !it.partitions.is_empty())
    }

    /// The member that each partition is assigned to.
    pub fn owners(&self) -> HashMap<(&str, i32), &Arc<Member>> {
        let members = self.membership.iter().flat_map(|membership| &membership.members);
        members
            .flat_map(|member| member.partitions.iter().map(move |(topic, partition)| ((&**topic, *partition), member)))
            .collect()
    }
}

/// An offset, or why the coordinator would not give it. Boxed to keep the usual case small.
pub type Commit = Result<i64, Box<Fault>>;

/// A commit with what the consumer attached to it, which a backup must not lose.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredCommit {
    pub offset: i64,
    pub metadata: Vec<u8>,
}

/// A group's commits, sorted by topic. A partition without one is absent. Most groups read one topic, for
/// which a map would take ten times the room.
#[derive(Debug, Clone, Default)]
pub struct Commits(Vec<(Name, Vec<(i32, Commit)>)>);

impl Commits {
    /// A commit replaces an earlier one on the same partition.
    pub fn extend(&mut self, topic: &Name, mut commits: Vec<(i32, Commit)>) {
        let index = self.position(topic).unwrap_or_else(|index| {
            self.0.reserve_exact(usize::from(self.0.is_empty()));
            self.0.insert(index, (topic.clone(), Vec::new()));
            index
        });
        let known = &mut self.0[index].1;
        commits.append(known);
        commits.sort_by_key(|(partition, _)| *partition);
        commits.dedup_by_key(|(partition, _)| *partition);
        *known = commits;
    }

    fn position(&self, topic: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| (**name).cmp(topic))
    }

    pub fn insert(&mut self, topic: &Name, partition: i32, commit: Commit) {
        self.extend(topic, vec![(partition, commit)]);
    }

    pub fn get(&self, topic: &str, partition: i32) -> Option<&Commit> {
        let commits = self.of_topic(topic);
        let index = commits.binary_search_by_key(&partition, |(partition, _)| *partition).ok()?;
        Some(&commits[index].1)
    }

    /// Sorted by partition.
    pub fn of_topic(&self, topic: &str) -> &[(i32, Commit)] {
        self.position(topic).map_or(&[], |index| &self.0[index].1)
    }

    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().map(|(topic, _)| topic)
    }

    pub fn retain_topics(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|(topic, _)| keep(topic));
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|(_, commits)| commits.len()).sum()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Membership {
    pub state: GroupState,
    pub protocol: Option<Protocol>,
    pub assignor: Option<String>,
    pub members: Vec<Arc<Member>>,
}

impl Membership {
    pub fn without_members(state: GroupState, protocol: Option<Protocol>) -> Self {
        Self { state, protocol, assignor: None, members: Vec::new() }
    }
}

/// A group as a broker lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    pub name: Name,
    pub state: GroupState,
    pub protocol: Option<Protocol>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Member {
    pub consumer_id: String,
    pub client_id: String,
    pub instance_id: Option<String>,
    pub host: String,
    /// Sorted.
    pub partitions: Vec<TopicPartition>,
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupState {
    Stable,
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    /// Assigning or Reconciling under KIP-848, which librdkafka does not tell apart.
    Rebalancing,
    Dead,
    Unknown,
}

impl GroupState {
    pub const ALL: [Self; 7] = [
        Self::Stable,
        Self::Empty,
        Self::PreparingRebalance,
        Self::CompletingRebalance,
        Self::Rebalancing,
        Self::Dead,
        Self::Unknown,
    ];

    /// `None` for a state that is not known.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::Stable => Some("stable"),
            Self::Empty => Some("empty"),
            Self::PreparingRebalance => Some("preparing-rebalance"),
            Self::CompletingRebalance => Some("completing-rebalance"),
            Self::Rebalancing => Some("rebalancing"),
            Self::Dead => Some("dead"),
            Self::Unknown => None,
        }
    }

    pub fn is_rebalancing(self) -> bool {
        matches!(self, Self::PreparingRebalance | Self::CompletingRebalance | Self::Rebalancing)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Classic,
    /// KIP-848.
    Consumer,
}

impl Protocol {
    pub const ALL: [Self; 2] = [Self::Classic, Self::Consumer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
        }
    }
}
