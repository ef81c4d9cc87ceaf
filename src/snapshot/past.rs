//! The commits and members before a look, from the offsets topic. That is the topic `__consumer_offsets`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use smallvec::SmallVec;

use super::{Fault, Member, Name, TopicPartition};

/// By how much the clocks of brokers, producers and this machine may differ for a past to be believed.
pub const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, Clone, Default)]
pub struct GroupPasts {
    /// Set where the past of every group was asked for, from this time on.
    pub asked_since: Option<Timestamp>,
    /// The time of the look that it leads up to.
    pub until: Timestamp,
    pub groups: BTreeMap<Name, Result<GroupPast, Fault>>,
    /// The times for which lag is to be drawn, rising.
    pub times: Vec<Timestamp>,
}

/// How much of the offsets topic's end must be without a record of a group, for its old commits to show it abandoned.
pub const LEAST_SILENCE: SignedDuration = SignedDuration::from_mins(5);

/// How far back to read the offsets topic for one group.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reach {
    pub needed: Timestamp,
    /// It is read on to this time while that is cheap.
    pub wanted: Timestamp,
    /// Whether to read on until the group has a record.
    pub needs_a_record: bool,
    /// Commits that were not found by then are looked for in what is older than this. That part is small, since it has
    /// been compacted.
    pub old_before: Option<Timestamp>,
    /// Whether only the time-out limits what is needed, and no number of bytes.
    pub is_exhaustive: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GroupPast {
    /// No record of the group from this time on is missing.
    pub whole_since: Timestamp,
    /// Why that is later than was wanted.
    pub cutoff: Option<Cutoff>,
    /// The group's last commit on each partition, and its last change of members, were read if they came after this
    /// time. Compaction keeps those, so it can be earlier than `whole_since`.
    pub read_since: Timestamp,
    /// Set where an open transaction may hold commits of the group from this time on.
    pub whole_until: Option<Timestamp>,
    /// The group had a member, or made a commit on any topic, at this time or later.
    pub used_at: Option<Timestamp>,
    /// Set for an empty group whose commits are all in the old part, and which had no member at this time there.
    pub rested_since: Option<Timestamp>,
    /// Whether one of its present commits was in nothing that was read. Its silence may then be that of another name.
    pub lacks_a_commit: bool,
    /// A partition without a commit, now and in all that was read, is absent.
    pub commits: BTreeMap<TopicPartition, CommitHistory>,
    /// The longest time between two of its recent commits, even those that changed nothing.
    pub longest_pause: Option<Duration>,
    /// Oldest first. The members before the first are unknown.
    pub members: Vec<MemberChange>,
    /// The time of the last record about its members, even one from before `whole_since`. For an empty group it is when
    /// the last member left. It is not recorded.
    pub members_changed_at: Option<Timestamp>,
    /// The times of its last three commits on any topic, even those that changed nothing. They are not recorded either.
    pub latest_commits: Vec<Timestamp>,
    /// The time of the newest record of any group that the same read met, which shows the brokers' clock. Not recorded.
    pub newest_record_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cutoff {
    Compaction,
    /// The bytes or the time for reading were used up.
    Budget,
    /// A Spark job keeps only its latest batches.
    Batches,
}

/// A stopped group has one change for each partition, and often the time before it. Those take no allocation.
pub type Changes = SmallVec<[(Timestamp, Option<i64>); 2]>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CommitHistory {
    /// From each time on the commit was this, or there was none. Oldest first, and unknown before the first.
    pub changes: Changes,
    /// The time of the last commit, even one that changed nothing. `None` if none was read.
    pub last_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct MemberChange {
    pub at: Timestamp,
    /// Those that joined, or whose partitions changed.
    pub members: Vec<Arc<Member>>,
    /// The consumer ids of those that are gone.
    pub left: Vec<String>,
    /// False where partitions only follow an earlier change, and for members that were there all along.
    pub is_rebalance: bool,
    /// The longest among the members, where the offsets topic gives it.
    pub session_timeout: Option<Duration>,
}

impl GroupPasts {
    pub fn of(&self, group: &str) -> Option<&GroupPast> {
        self.groups.get(group)?.as_ref().ok()
    }
}

impl GroupPast {
    /// The time of the first commit that is known. `None` for a group without any.
    pub fn first_commit_at(&self) -> Option<Timestamp> {
        let first = |history: &CommitHistory| Some(history.changes.iter().find(|(_, commit)| commit.is_some())?.0);
        self.commits.values().filter_map(first).min()
    }

    pub fn last_commit_at(&self) -> Option<Timestamp> {
        self.commits.values().filter_map(|history| history.last_at).max()
    }
}
