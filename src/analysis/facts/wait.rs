//! Since when a record has waited at a commit that does not move.

use super::habit::{self, Gap};
use super::member::{Backlog, MemberCommits, Partition};
use crate::analysis::activity::GroupActivity;
use crate::analysis::thresholds::*;
use crate::analysis::time::{LONG_AGO, Time};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wait {
    /// The proven start of the wait: since then the record has been there, and the commit has not moved.
    pub since: Time,
    /// The earliest possible start, which only timestamps suggest.
    pub maybe_since: Time,
    /// Whether the timestamps are those of a single batch, which may have come only just now.
    pub is_lone_batch: bool,
}

/// `past_read_at` is when the offsets topic was last read.
pub fn of(partition: &Partition, backlog: &Backlog, now: Time, past_read_at: Option<Time>) -> Wait {
    let (committed_after, committed_at) = match partition.commits.last() {
        Some(last) => (last.after, last.at),
        None if partition.has_commit => (LONG_AGO, now),
        None => (LONG_AGO, LONG_AGO),
    };
    let seen_at = partition.ends.first_seen(backlog.first).unwrap_or(now).min(now);
    let by_age = backlog.age.map_or(now, |age| now - age);
    let by_search = partition.ends.first_with(backlog.first_sure).map_or(now, |point| point.at);

    // Java's consumer repeats its commit on a timer for as long as it polls.
    let repeated_at = partition.logged_at.filter(|at| *at > committed_at);
    let is_repeating = repeated_at.zip(past_read_at).is_some_and(|(at, read_at)| read_at - at <= IN_DOUBT);
    let is_lone_batch = past_read_at.and(backlog.written_at).is_some_and(|written_at| {
        let is_older_than_the_commit = partition.owner.is_some() && written_at < committed_at - CLOCK_SKEW;
        (is_repeating || is_older_than_the_commit) && stands_alone(partition, backlog, written_at)
    });
    let arrived_at = match repeated_at {
        _ if !is_lone_batch => seen_at.min(by_age).min(by_search),
        Some(stopped_at) if !is_repeating => seen_at.min(stopped_at),
        _ => seen_at,
    };
    let since = arrived_at.max(committed_at);
    let seen_without = partition.ends.last_without(backlog.first).filter(|point| point.was_seen());
    let may_have_come_at = if backlog.is_undated { seen_without.map_or(LONG_AGO, |point| point.at) } else { by_age };
    let maybe_since = may_have_come_at.max(committed_after);
    Wait { since, maybe_since: maybe_since.min(since), is_lone_batch }
}

/// Whether records have waited through a silence that no slow poll explains, so that the member's earlier pace cannot
/// change the verdict. A silence shorter than `LONGEST_POLL` counts only if all its partitions stopped together.
pub fn is_beyond_any_poll(member: &MemberCommits, activity: &GroupActivity, now: Time) -> bool {
    let committed_at = member.times.last().map_or(LONG_AGO, |it| it.at);
    let read_at = activity.past.known().map(|it| it.read_at);
    let gaps = habit::gaps_that_count(member, activity, now);
    let longest_poll = gaps.iter().rev().take(HABIT_COMMITS).map(Gap::longest_next_poll).fold(0.0, f64::max);
    let longest_silence = match member.has_stopped_together() {
        true => (CRITICAL_INTERVALS * longest_poll).clamp(LONG_WAIT, LONGEST_POLL),
        false => LONGEST_POLL,
    };
    let mut waits = member.partitions.iter().filter_map(|it| Some(of(it, it.backlog.as_ref()?, now, read_at)));
    now - committed_at > longest_silence && waits.any(|wait| now - wait.since > longest_silence)
}

/// Whether the waiting records may have come just now, with old timestamps from change data capture or a mirror. That
/// is ruled out by records of about the same time before the commit, or by later records after it.
pub fn stands_alone(partition: &Partition, backlog: &Backlog, written_at: Time) -> bool {
    let has_neighbour =
        partition.ends.last_without(backlog.first - 1).is_some_and(|it| (it.at - written_at).abs() <= IN_DOUBT);
    let last = partition.ends.points.last().map_or(backlog.first, |point| point.end - 1);
    let has_followers =
        partition.ends.last_without(last).is_some_and(|it| it.end > backlog.first && it.at >= written_at + IN_DOUBT);
    !has_neighbour && !has_followers
}
