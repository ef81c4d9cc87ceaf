//! A member's partitions, and when it committed on any of them.
//!
//! A *member* here is a set of partitions that one consumer works through: those that a group member owns, or all that
//! no member owns. A consumer handles a fetch of one partition before the next, so only their sum shows its progress.

use std::collections::HashMap;
use std::sync::Arc;

use crate::analysis::activity::{LogEnds, TimedCommit, offset_at};
use crate::analysis::thresholds::{IN_DOUBT, SAME_COMMIT};
use crate::analysis::time::Time;
use crate::snapshot::{Member, Name};

/// One partition of a group, as it is at the time that is judged.
#[derive(Clone, Copy)]
pub struct Partition<'a> {
    pub topic: &'a Name,
    pub number: i32,
    pub owner: Option<&'a Arc<Member>>,
    pub has_commit: bool,
    /// Empty after a single look.
    pub commits: &'a [TimedCommit],
    /// The last commit in the offsets topic, even if it only repeated the offset.
    pub logged_at: Option<Time>,
    pub ends: &'a LogEnds,
    /// `None` if no record waits.
    pub backlog: Option<Backlog>,
}

/// The records that wait on a partition.
#[derive(Debug, Clone, Copy, Default)]
pub struct Backlog {
    /// The first offset that may hold a record, and the first that surely does. Without a read, a transaction marker
    /// may lie between them.
    pub first: i64,
    pub first_sure: i64,
    pub count: i64,
    /// By its timestamp, the oldest record is at least this many seconds old.
    pub age: Option<f64>,
    pub age_at_most: Option<f64>,
    /// The timestamp that a producer gave the oldest record. If that record was not read, the group's oldest one that
    /// was stands in.
    pub written_at: Option<Time>,
    pub record_bytes: Option<usize>,
    /// The bytes that the oldest record takes in the log, or else its size.
    pub stored_bytes: Option<usize>,
    /// Whether members subscribe to the topic, and none has been given any of it.
    pub is_unassigned: bool,
    /// Whether the oldest record is known to be too young to put its group in doubt.
    pub is_young: bool,
    /// Whether reads and searches could not tell if the wait is long.
    pub is_undated: bool,
    pub is_stale: bool,
    pub is_damaged: bool,
    /// Whether an open transaction keeps consumers from reading the records.
    pub is_held_back: bool,
}

/// The member committed some time from `after` to `at`.
#[derive(Debug, Clone, Copy)]
pub struct CommitTime {
    pub after: Time,
    pub at: Time,
}

pub struct MemberCommits<'a> {
    /// Indices into the group's partitions.
    pub indices: Vec<usize>,
    pub partitions: Vec<&'a Partition<'a>>,
    /// In order of time.
    pub times: Vec<CommitTime>,
}

impl<'a> MemberCommits<'a> {
    pub fn of_group(partitions: &'a [Partition<'a>]) -> Vec<Self> {
        let (mut members, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        let mut indices = 0..partitions.len();
        for same_owner in partitions.chunk_by(|a, b| a.owner.map(Arc::as_ptr) == b.owner.map(Arc::as_ptr)) {
            let place = *places.entry(same_owner[0].owner.map(|owner| &owner.consumer_id)).or_insert(members.len());
            members.resize_with(members.len().max(place + 1), Vec::new);
            members[place].extend(indices.by_ref().take(same_owner.len()));
        }
        members.into_iter().map(|indices| Self::new(partitions, indices)).collect()
    }

    pub fn new(all: &'a [Partition<'a>], indices: Vec<usize>) -> Self {
        let partitions: Vec<_> = indices.iter().map(|index| &all[*index]).collect();
        let mut moves = Vec::<CommitTime>::new();
        for commit in partitions.iter().flat_map(|partition| partition.commits).filter(|commit| commit.is_move()) {
            // One request commits many partitions.
            if moves.last().is_none_or(|last| (last.after, last.at) != (commit.after, commit.at)) {
                moves.push(CommitTime { after: commit.after, at: commit.at });
            }
        }
        moves.sort_by(|a, b| a.at.total_cmp(&b.at));

        let (mut times, mut began_at) = (Vec::<CommitTime>::new(), 0.0);
        for next in moves {
            match times.last_mut() {
                Some(last) if next.at - began_at < SAME_COMMIT && (next.at == last.at || next.after == next.at) => {
                    *last = CommitTime { after: last.after.min(next.after), at: next.at };
                }
                _ => {
                    began_at = next.at;
                    times.push(next);
                }
            }
        }
        // An entry of a thinned list stands for several commits, which may have come before earlier entries.
        for index in (1..times.len()).rev() {
            times[index - 1].after = times[index - 1].after.min(times[index].after);
        }
        Self { indices, partitions, times }
    }

    /// Gives the commits that came later than a time.
    pub fn after(&self, time: Time) -> &[CommitTime] {
        &self.times[self.times.partition_point(|commit| commit.at <= time + SAME_COMMIT / 10.0)..]
    }

    /// Whether every partition on which records wait was part of one of the member's last two commits.
    pub fn has_stopped_together(&self) -> bool {
        let waiting = self.partitions.iter().filter(|partition| partition.backlog.is_some());
        waiting.filter_map(|partition| partition.commits.last()).all(|last| self.after(last.at).len() < 2)
    }

    /// Whether records have waited on one partition since `since`, while the member caught up on another. That
    /// partition is then stuck, and the member's total says nothing of its pace.
    pub fn leaves_one_behind(&self, since: Time, now: Time) -> bool {
        let moved_at = |it: &Partition| it.commits.last().map(|last| last.at).filter(|at| *at > since);
        let age = |it: &Partition| it.backlog.map_or(Some(0.0), |it| it.age.or(it.is_young.then_some(0.0)));
        let has_caught_up =
            |it: &&Partition| moved_at(it).zip(age(it)).is_some_and(|(at, age)| age <= now - at + IN_DOUBT);
        let rests = |it: &&Partition| moved_at(it).is_none() && age(it).is_none_or(|age| age > IN_DOUBT);
        self.partitions.iter().any(rests) && self.partitions.iter().any(has_caught_up)
    }

    /// Gives the offsets by which all its partitions advanced from one time to another.
    pub fn advance(&self, from: Time, to: Time) -> f64 {
        let of_partition = |partition: &&Partition| {
            let start = offset_at(partition.commits, from).or(partition.commits.first().map(|first| first.offset))?;
            Some((offset_at(partition.commits, to)? - start).max(0) as f64)
        };
        self.partitions.iter().filter_map(of_partition).sum()
    }

    /// Gives the lag of all its partitions that have a commit, if their log ends are known for that time.
    pub fn lag_at(&self, time: Time) -> Option<f64> {
        let of_partition = |partition: &&Partition| {
            let offset = match partition.commits.first() {
                // Before a partition's first commit, its lag is what that commit went on to pass.
                Some(first) if first.at > time && first.is_move() => first.offset,
                _ => offset_at(partition.commits, time)?,
            };
            Some((partition.ends.closely(time)? - offset as f64).max(0.0))
        };
        self.partitions.iter().filter(|partition| partition.has_commit).map(of_partition).sum()
    }

    /// Gives the age of the member's oldest record, by its timestamp.
    pub fn age(&self) -> Option<f64> {
        let committed = self.partitions.iter().filter(|partition| partition.has_commit);
        committed.filter_map(|partition| partition.backlog?.age).reduce(f64::max)
    }
}
