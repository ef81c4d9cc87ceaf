//! How long records usually wait for a commit.

use super::member::{MemberCommits, Partition};
use crate::analysis::activity::{GroupActivity, offset_at};
use crate::analysis::age::MARKER;
use crate::analysis::thresholds::*;
use crate::analysis::time::{self, Time};

/// The time between two commits.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    pub from: Time,
    pub until: Time,
    /// A long gap on a quiet topic is no habit. So for a long gap, this is only the part in which a record is known to
    /// have waited.
    pub seconds: f64,
}

impl Gap {
    fn length(&self) -> f64 {
        self.until - self.from
    }

    /// If the gap was one poll, the next may take this long.
    pub fn longest_next_poll(&self) -> f64 {
        POLL_GROWTH * self.length()
    }

    pub fn is_long(&self) -> bool {
        self.length() > SLOW_COMMIT_INTERVAL + 1.0
    }

    fn new<'a>(from: Time, until: Time, partitions: impl Iterator<Item = &'a Partition<'a>>) -> Self {
        let gap = Self { from, until: until.max(from), seconds: (until - from).max(0.0) };
        if !gap.is_long() {
            return gap;
        }
        // A consumer of transactions rests on a marker, which must not count as a record that waited.
        let waited = |partition: &Partition| {
            let arrival = partition.ends.first_with(offset_at(partition.commits, from)?.saturating_add(MARKER))?;
            Some(until - arrival.at.max(from))
        };
        Self { seconds: partitions.filter_map(waited).fold(SLOW_COMMIT_INTERVAL, f64::max), ..gap }
    }
}

/// Gives the gaps between a member's commits, in order of time.
pub fn of_member(member: &MemberCommits) -> Vec<Gap> {
    let gap =
        |pair: &[super::member::CommitTime]| Gap::new(pair[0].at, pair[1].after, member.partitions.iter().copied());
    member.times.windows(2).map(gap).collect()
}

/// Gives the gaps between the commits of one partition. They are longer where it waits for its turn, or in a buffer.
pub fn of_partition(partition: &Partition) -> Vec<Gap> {
    let moves = partition.commits.windows(2).filter(|pair| pair[0].is_move());
    moves.map(|pair| Gap::new(pair[0].at, pair[1].after, [partition].into_iter())).collect()
}

/// Gives the gaps that ended by a time. What came later may be part of the trouble, and teaches no habit.
pub fn ended_by(gaps: &[Gap], time: Time) -> &[Gap] {
    &gaps[..gaps.partition_point(|gap| gap.until <= time + SAME_COMMIT)]
}

/// Whether the partitions have no owner because the group's last member has left.
pub fn has_left(member: &MemberCommits, activity: &GroupActivity, now: Time) -> bool {
    member.partitions.iter().all(|it| it.owner.is_none()) && activity.members.emptied_at(now).is_some()
}

/// Gives the gaps that show a member's habit. Once it has left, those are only the gaps in which the group was empty,
/// as it is between the runs of a job.
pub fn gaps_that_count(member: &MemberCommits, activity: &GroupActivity, now: Time) -> Vec<Gap> {
    let (gaps, members) = (of_member(member), &activity.members);
    if !has_left(member, activity, now) {
        return gaps;
    }
    let has_a_leave = |gap: &Gap| {
        let changes = &members.up_to(gap.until)[members.up_to(gap.from - SAME_COMMIT).len()..];
        changes.iter().any(|change| members.emptied_at(time::of(change.at)).is_some())
    };
    gaps.into_iter().filter(has_a_leave).collect()
}

/// Gives the commit interval that the gaps show, up to the start of a wait. It is `None` without any.
pub fn interval(gaps: &[Gap], wait_start: Time) -> Option<f64> {
    let short = short_interval(gaps)?;

    // One long gap was an outage. Long gaps are a habit if they recur, with less time at work than between the runs.
    let (mut long, mut work_until) = (Vec::new(), wait_start);
    for gap in gaps.iter().rev().filter(|gap| gap.seconds > SLOW_COMMIT_INTERVAL).take(HABIT_COMMITS) {
        if work_until - gap.until > gap.length() {
            break;
        }
        long.push(gap.seconds);
        work_until = gap.from;
    }
    long.sort_by(|a, b| b.total_cmp(a));
    match long[..] {
        [longest, second, ..] => Some(longest.min(LATE_INTERVALS * second)),
        _ => Some(short),
    }
}

/// Gives the longest of the latest gaps, as far as that needs no proof.
pub fn short_interval(gaps: &[Gap]) -> Option<f64> {
    gaps.iter().rev().take(HABIT_COMMITS).map(|gap| gap.seconds.min(SLOW_COMMIT_INTERVAL)).reduce(f64::max)
}

/// Predicts how long the poll after these gaps takes, for a member that commits once a poll and falls behind.
pub fn next_poll(member: &MemberCommits, gaps: &[Gap], committed_at: Time) -> Option<f64> {
    let (gap, earlier) = gaps.split_last()?;
    let (before, left) = (member.lag_at(gap.from)?, member.lag_at(committed_at)?);
    let handled = member.advance(gap.from, committed_at);
    // It worked for the whole gap, on all that had waited or on a full poll of it.
    let was_one_poll = before > 0.0 && handled > 0.0 && handled >= before.min(POLL_RECORDS as f64) / 2.0;
    // A member that commits on a timer leaves a backlog too when it hangs, but its gaps have not been growing.
    let has_grown = earlier.last().is_none_or(|previous| gap.length() > LATE_INTERVALS * previous.length());
    let growth = if has_grown { (left.min(POLL_RECORDS as f64) / handled).min(POLL_GROWTH) } else { 1.0 };
    was_one_poll.then(|| (gap.length() * growth).min(LONGEST_POLL))
}
