//! What a coordinator says of one group.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Cause, External, Fault, Member, Name, TopicPartition};

#[derive(Debug, Clone)]
pub struct Group {
    pub name: Name,
    pub coordinator: Option<i32>,
    pub commits: Result<Commits, Fault>,
    pub membership: Result<Membership, Fault>,
    /// Members that joined after the sample before this one, and have left again.
    pub brief_members: Vec<Arc<Member>>,
    /// Set where the offsets are those of a Spark job or a mirror.
    pub external: Option<External>,
}

impl Group {
    /// The topics that the group has a commit on, is assigned, or has asked for in vain.
    pub fn topics(&self) -> BTreeSet<&Name> {
        let committed = self.commits.iter().flat_map(Commits::topics);
        let members = self.membership.iter().flat_map(Membership::with_departed);
        let assigned = members.flat_map(|member| member.partitions.iter().map(|(topic, _)| topic));
        committed.chain(assigned).chain(self.unassigned_topics()).collect()
    }

    pub fn unassigned_topics(&self) -> &[Name] {
        self.membership.as_ref().map_or(&[], |it| &it.unassigned_topics)
    }

    pub fn has_topics(&self) -> bool {
        let mut members = self.membership.iter().flat_map(Membership::with_departed);
        self.commits.as_ref().is_ok_and(|it| it.topics().next().is_some())
            || members.any(|it| !it.partitions.is_empty())
            || !self.unassigned_topics().is_empty()
    }

    pub fn is_known_to_be_empty(&self) -> bool {
        self.membership.as_ref().is_ok_and(|it| it.with_departed().next().is_none() && !it.state.is_rebalancing())
    }

    /// Whether the coordinator is known to count any member, even one that has closed.
    pub fn has_members(&self) -> bool {
        self.membership.as_ref().is_ok_and(|it| it.with_departed().next().is_some())
    }

    /// Of the protocols that librdkafka cannot describe, only that of streams groups has commits.
    pub fn state(&self) -> GroupState {
        self.membership.as_ref().map_or(GroupState::Unknown, |membership| membership.state)
    }

    pub fn is_streams(&self) -> bool {
        match &self.membership {
            Ok(membership) => membership.protocol == Some(Protocol::Streams),
            Err(fault) => self.commits.is_ok() && fault.cause == Some(Cause::OtherProtocol),
        }
    }

    pub fn is_share(&self) -> bool {
        self.commits.as_ref().is_ok_and(|commits| commits.share_lags.is_some())
    }

    /// The member that each partition is assigned to. In a share group it is one of several.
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
    /// It is that of the last record that was read. By it a consumer notices that the log was truncated.
    pub leader_epoch: Option<i32>,
}

/// `None` stands for no commit.
pub type GroupCommits = BTreeMap<TopicPartition, Option<StoredCommit>>;

/// A group's commits, sorted by topic. A partition without one is absent. Most groups read one topic, for
/// which a map would take ten times the room.
#[derive(Debug, Clone, Default)]
pub struct Commits {
    topics: Vec<(Name, Vec<(i32, Commit)>)>,
    /// Set for a share group, whose commits are its start offsets.
    pub share_lags: Option<Arc<ShareLags>>,
}

/// The broker's count of the offsets that are not yet done with. A partition for which it gives none is absent.
pub type ShareLags = BTreeMap<TopicPartition, i64>;

impl Commits {
    /// A commit replaces an earlier one on the same partition.
    pub fn extend(&mut self, topic: &Name, mut commits: Vec<(i32, Commit)>) {
        let index = self.position(topic).unwrap_or_else(|index| {
            self.topics.reserve_exact(usize::from(self.topics.is_empty()));
            self.topics.insert(index, (topic.clone(), Vec::new()));
            index
        });
        let known = &mut self.topics[index].1;
        commits.append(known);
        commits.sort_by_key(|(partition, _)| *partition);
        commits.dedup_by_key(|(partition, _)| *partition);
        *known = commits;
    }

    fn position(&self, topic: &str) -> Result<usize, usize> {
        self.topics.binary_search_by(|(name, _)| (**name).cmp(topic))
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
        self.position(topic).map_or(&[], |index| &self.topics[index].1)
    }

    /// Sorted by topic and partition.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, i32, &Commit)> {
        self.topics.iter().flat_map(|(topic, all)| all.iter().map(move |(number, commit)| (topic, *number, commit)))
    }

    pub fn topics(&self) -> impl Iterator<Item = &Name> {
        self.topics.iter().map(|(topic, _)| topic)
    }

    pub fn retain_topics(&mut self, keep: impl Fn(&str) -> bool) {
        self.topics.retain(|(topic, _)| keep(topic));
    }

    pub fn count(&self) -> usize {
        self.topics.iter().map(|(_, commits)| commits.len()).sum()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Membership {
    pub state: GroupState,
    pub protocol: Option<Protocol>,
    pub assignor: Option<String>,
    pub members: Vec<Arc<Member>>,
    /// Only a streams group has one. It is not recorded, since members have their partitions by name.
    pub topology: Option<Arc<Topology>>,
    /// These static members have closed. Kafka keeps their partitions for them until their sessions end.
    pub departed: Vec<Arc<Member>>,
    /// Only a KIP-848 group has these, and only the direct client can read them. They are not recorded.
    pub epochs: Option<Arc<Epochs>>,
    /// Whether static members that have closed may be among `members`, since their epochs could not be read.
    pub may_hide_departed: bool,
    /// The topics that members of a stable group subscribe to, and of which none has been given a partition.
    pub unassigned_topics: Vec<Name>,
}

/// How far a KIP-848 group has got with its assignment.
#[derive(Debug, PartialEq, Eq)]
pub struct Epochs {
    pub group: i32,
    pub target_assignment: i32,
    /// They are kept by consumer id.
    pub members: BTreeMap<String, MemberEpoch>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct MemberEpoch {
    pub epoch: i32,
    /// Sorted.
    pub target_assignment: Vec<TopicPartition>,
    /// It is false for a member that still speaks the classic protocol. Older brokers do not tell.
    pub is_upgraded: Option<bool>,
}

/// The source and repartition topics that each subtopology of a streams group reads, by its id.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Topology(pub BTreeMap<String, Vec<Name>>);

/// A subtopology's id, and the numbers of some of its tasks.
pub type Tasks = (String, Vec<i32>);

impl Topology {
    /// A task reads the partition with its number of each topic. A topic may have fewer partitions than there are tasks.
    pub fn partitions<'a>(&'a self, (id, numbers): &'a Tasks) -> impl Iterator<Item = TopicPartition> + 'a {
        self.0.get(id).into_iter().flatten().flat_map(|topic| numbers.iter().map(|number| (topic.clone(), *number)))
    }
}

impl Membership {
    pub fn without_members(state: GroupState, protocol: Option<Protocol>) -> Self {
        Self { state, protocol, ..Self::default() }
    }

    /// Gives all that the coordinator counts as members.
    pub fn with_departed(&self) -> impl Iterator<Item = &Arc<Member>> + Clone {
        self.members.iter().chain(&self.departed)
    }

    /// Whether any member subscribes to the topic. `None` if that is unknown.
    pub fn subscribes_to(&self, topic: &str) -> Option<bool> {
        self.with_departed().map(|member| member.subscribes_to(topic)).try_fold(false, |any, one| Some(any | one?))
    }

    pub fn lacks_subscriptions(&self) -> bool {
        self.members.iter().any(|member| member.subscription.is_none())
    }

    /// Gives the static member that has closed, and for which the partition is kept.
    pub fn departed_owner(&self, partition: &TopicPartition) -> Option<&Arc<Member>> {
        self.departed.iter().find(|member| member.partitions.binary_search(partition).is_ok())
    }
}

/// A group as a broker lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    pub name: Name,
    pub state: GroupState,
    pub protocol: Option<Protocol>,
    /// Set for a group that has another purpose than reading records, such as Connect's `connect`.
    pub other_protocol_type: Option<Name>,
}

/// How old the brokers are, as far as their list of groups shows. The oldest comes first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum KafkaRelease {
    /// The list has no types, and there are no streams or share groups.
    Before3_8,
    /// An unknown group is described as dead, where later releases give an error.
    Before4,
    #[default]
    Recent,
}

impl Listing {
    pub fn new(name: Name, state: GroupState, protocol: Option<Protocol>) -> Self {
        Self { name, state, protocol, other_protocol_type: None }
    }

    /// Whether Kafka's own tool for consumer groups lists it. librdkafka's list has the type of every such group.
    pub fn is_consumer_group(&self) -> bool {
        self.protocol.is_some_and(Protocol::is_of_consumers)
    }

    pub fn of_other_type(name: Name, protocol_type: Name) -> Self {
        Self { other_protocol_type: Some(protocol_type), ..Self::new(name, GroupState::Unknown, None) }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum GroupState {
    Stable,
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    Assigning,
    Reconciling,
    /// It is one of the two above, which librdkafka and recordings do not tell apart.
    Rebalancing,
    /// A streams group assigns no tasks while a topic of its topology is missing or has the wrong partitions.
    NotReady,
    Dead,
    #[default]
    Unknown,
}

impl GroupState {
    /// It has one state for each name.
    pub const ALL: [Self; 8] = [
        Self::Stable,
        Self::Empty,
        Self::PreparingRebalance,
        Self::CompletingRebalance,
        Self::Rebalancing,
        Self::NotReady,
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
            Self::Assigning | Self::Reconciling | Self::Rebalancing => Some("rebalancing"),
            Self::NotReady => Some("not-ready"),
            Self::Dead => Some("dead"),
            Self::Unknown => None,
        }
    }

    /// Whether both may stand for the same state.
    pub fn may_be(self, other: Self) -> bool {
        self == other || (self.name() == other.name() && [self, other].contains(&Self::Rebalancing))
    }

    pub fn is_rebalancing(self) -> bool {
        use GroupState::*;
        matches!(self, PreparingRebalance | CompletingRebalance | Assigning | Reconciling | Rebalancing)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Protocol {
    Classic,
    /// KIP-848.
    Consumer,
    /// KIP-1071.
    Streams,
    /// KIP-932.
    Share,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether librdkafka can list and describe such a group.
    pub fn is_of_consumers(self) -> bool {
        matches!(self, Self::Classic | Self::Consumer)
    }
}
