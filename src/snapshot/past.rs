//! What a cluster holds of the time before a look: commits and members from the commit log, which
//! is the topic `__consumer_offsets`, and log ends from searches by time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Fault, FirstOffset, Member, Name, Position, Read, TopicPartition};

/// By how much the clocks of brokers, producers and this machine may differ for a past to be believed.
pub const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, Clone, Default)]
pub struct Past {
    /// The start of what was to be read, and of the span that was asked for. A short span holds no rhythm.
    pub since: Timestamp,
    pub asked_since: Timestamp,
    /// The time of the look that it leads up to.
    pub until: Timestamp,
    pub groups: BTreeMap<Name, Result<GroupPast, Fault>>,
    /// The times that were searched for, rising. Each becomes a sample.
    pub times: Vec<Timestamp>,
    pub log_ends: BTreeMap<TopicPartition, Result<LogEnds, Fault>>,
    /// The records at commits that once stood still.
    pub reads: BTreeMap<Position, Read>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GroupPast {
    /// No record of the group from this time on is missing.
    pub whole_since: Timestamp,
    /// Why that is later than `since`.
    pub cutoff: Option<Cutoff>,
    /// Set where a transaction that stays open hides the end of the commit log.
    pub whole_until: Option<Timestamp>,
    /// A partition without a commit, now and in all that was read, is absent.
    pub commits: BTreeMap<TopicPartition, CommitHistory>,
    /// The longest time between two of its recent commits, even those that changed nothing.
    pub longest_pause: Option<Duration>,
    /// Oldest first. The members before the first are unknown.
    pub members: Vec<MemberChange>,
    /// The time of the last record about its members, even one from before `whole_since`. For an empty group it is when
    /// the last member left. It is not recorded.
    pub members_changed_at: Option<Timestamp>,
    /// The times of its last three recent commits, even those that changed nothing. They are not recorded either.
    pub latest_commits: Vec<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cutoff {
    Compaction,
    /// The bytes or the time for reading were used up.
    Budget,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CommitHistory {
    /// From each time on the commit was this, or there was none. Oldest first, and unknown before the first.
    pub changes: Vec<(Timestamp, Option<i64>)>,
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
    /// The longest among the members, where the commit log gives it.
    pub session_timeout: Option<Duration>,
}

/// The answers to one partition's searches, by the time that was searched for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogEnds(pub BTreeMap<Timestamp, FirstOffset>);

impl Past {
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

impl CommitHistory {
    /// The changes up to a time. The last one holds then.
    pub fn up_to(&self, time: Timestamp) -> &[(Timestamp, Option<i64>)] {
        &self.changes[..self.changes.partition_point(|(at, _)| *at <= time)]
    }

    /// When the commit last moved, up to a time. The first that was read may only repeat an earlier one.
    pub fn moved_at(&self, time: Timestamp) -> Option<Timestamp> {
        if let [_, .., (at, _)] = self.up_to(time) { Some(*at) } else { None }
    }
}

impl LogEnds {
    /// What a search for this time gives. An answer also holds for every time up to that of its record.
    pub fn at(&self, time: Timestamp) -> Option<FirstOffset> {
        let (asked, found) = self.0.range(..=time).next_back()?;
        (*asked == time || found.is_none_or(|(_, written)| written >= time)).then_some(*found)
    }
}
