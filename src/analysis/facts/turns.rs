//! What a member's other partitions say about one on which records wait.
//!
//! A consumer fetches up to `max.partition.fetch.bytes` of each partition, and handles all of that before it fetches
//! the same partition again. So the partitions of a member that is behind take turns.

use super::member::{MemberCommits, Partition};
use crate::analysis::activity::{TimedCommit, offset_at, up_to};
use crate::analysis::thresholds::{
    COMMITS_OF_A_RECOVERY, HABIT_COMMITS, IN_DOUBT, LONG_WAIT, POLL_RECORDS, SAME_COMMIT, SMALLEST_LEAP,
    TURNS_OF_A_MISSED_ROUND, USUAL_TURN_BYTES,
};
use crate::analysis::time::{LONG_AGO, Time};

pub struct Turns {
    /// The member's last commit on a partition where it was working through a backlog.
    pub worked_off_backlog_at: Time,
    /// The member's last commit on a partition whose records had long waited while it worked on others.
    pub began_a_turn_at: Time,
    /// After this time the member has twice fetched and committed new records of one partition. Between two such
    /// fetches, every partition gets its turn.
    pub fetched_twice_after: Time,
    /// After this time, one partition has had so many turns that every other must have had one.
    pub whole_round_after: Time,
    /// The fewest offsets that a recent commit passed on any partition. It takes two such commits.
    pub smallest_step: Option<i64>,
    /// Whether the member commits a partition whenever it has a fixed number of its records, as a sink that writes files does.
    pub commits_by_count: bool,
}

impl Turns {
    pub fn of(member: &MemberCommits) -> Self {
        let partitions = || member.partitions.iter().copied();
        let steps = partitions().flat_map(|partition| partition.commits.windows(2).rev().take(HABIT_COMMITS));
        let steps: Vec<_> = steps.map(|pair| pair[1].offset - pair[0].offset).filter(|step| *step > 0).collect();
        // A look may see several commits as one.
        let count =
            steps.iter().min().filter(|least| **least >= SMALLEST_LEAP && steps.iter().all(|step| step % *least == 0));
        Self {
            commits_by_count: count.is_some_and(|count| fills_buffers_of(member, *count)),
            worked_off_backlog_at: partitions().filter_map(worked_off_backlog_at).fold(LONG_AGO, f64::max),
            began_a_turn_at: partitions().filter_map(|it| began_a_turn_at(it, member)).fold(LONG_AGO, f64::max),
            fetched_twice_after: partitions().filter_map(fetched_twice_after).fold(LONG_AGO, f64::max),
            whole_round_after: partitions().filter_map(|it| whole_round_after(it, member)).fold(LONG_AGO, f64::max),
            smallest_step: if steps.len() > 1 { steps.into_iter().min() } else { None },
        }
    }
}

/// Whether the commits are those of a buffer that flushes when it is full. Equal steps alone also come from a timer, a
/// producer's batches or full polls. A buffer also has gaps of different lengths, and less than one step waiting.
fn fills_buffers_of(member: &MemberCommits, count: i64) -> bool {
    let fills_one = |partition: &&Partition| {
        let moves = partition.commits.windows(2).rev().filter(|pair| pair[0].is_exact()).take(HABIT_COMMITS);
        let gaps = Vec::from_iter(moves.map(|pair| (pair[1].after - pair[0].at, pair[1].at - pair[0].after)));
        let differ = gaps.iter().any(|(shortest, _)| gaps.iter().any(|(_, longest)| *shortest > longest + SAME_COMMIT));
        differ && partition.backlog.is_some_and(|it| it.count % count != 0)
    };
    member.partitions.iter().any(fills_one)
        && member.partitions.iter().filter_map(|it| it.backlog).all(|it| it.count < 2 * count)
}

/// Whether the member has handled its partitions one after another since a time, and no more of any than one fetch holds.
/// A few records are no backlog to work through, however old their timestamps.
pub fn is_first_round(member: &MemberCommits, since: Time) -> bool {
    let sizes = member.partitions.iter().filter_map(|it| it.backlog?.stored_bytes);
    let Some(bytes) = sizes.max() else { return false };
    let (mut turns, mut has_had_a_backlog) = (Vec::new(), false);
    for partition in &member.partitions {
        let later = &partition.commits[up_to(partition.commits, since).len()..];
        let Some((first, last)) = later.first().zip(later.last()) else { continue };
        let start = offset_at(partition.commits, since).unwrap_or(first.offset);
        if (last.offset - start) as f64 * bytes as f64 > USUAL_TURN_BYTES {
            return false;
        }
        has_had_a_backlog |=
            (last.offset - start).saturating_add(partition.backlog.map_or(0, |it| it.count)) >= SMALLEST_LEAP;
        turns.push((first.at, last.at));
    }
    turns.sort_by(|a, b| a.0.total_cmp(&b.0));
    has_had_a_backlog && turns.windows(2).all(|pair| pair[0].1 <= pair[1].0 + SAME_COMMIT)
}

/// The time of the latest of the last few commits that left old records unread.
fn worked_off_backlog_at(partition: &Partition) -> Option<Time> {
    let left_a_backlog = |commit: &TimedCommit| {
        let well_before = if commit.is_exact() { commit.at - IN_DOUBT } else { commit.after };
        partition.ends.first_with(commit.offset).is_some_and(|point| point.at <= well_before)
    };
    let last = partition.commits.last().filter(|last| last.is_move())?;
    let is_old = partition.backlog.and_then(|backlog| backlog.age).is_some_and(|age| age > IN_DOUBT);
    (is_old || partition.commits.iter().rev().take(COMMITS_OF_A_RECOVERY).any(left_a_backlog)).then_some(last.at)
}

/// The time after which the partition was fetched twice. A commit that passes a record proves a fetch after that record
/// was written.
fn fetched_twice_after(partition: &Partition) -> Option<Time> {
    let fetched_after = |commit: &TimedCommit| {
        let before = if commit.is_exact() { commit.at - SAME_COMMIT } else { commit.after };
        Some(partition.ends.last_without(commit.offset - 1)?.at.min(before))
    };
    let (last, earlier) = partition.commits.split_last()?;
    fetched_after(up_to(earlier, fetched_after(last)?).last()?)
}

/// The time at which the partition last began a turn. Quiet partitions alternate too, so a turn counts only if a whole
/// poll had waited while the member was busy elsewhere.
fn began_a_turn_at(partition: &Partition, member: &MemberCommits) -> Option<Time> {
    let end = partition.ends.points.last()?.end;
    let is_start = |index: &usize| {
        let (commit, before) = (&partition.commits[*index], partition.commits[..*index].last());
        let (rested_since, from) = before.map_or((LONG_AGO, 0), |before| (before.at, before.offset));
        let elsewhere = member.times[..member.times.partition_point(|it| it.at < commit.after - SAME_COMMIT)].last();
        let follows_others =
            elsewhere.is_some_and(|it| it.at > rested_since + SAME_COMMIT && commit.after - it.at <= LONG_WAIT);
        let end_then = elsewhere.and_then(|it| partition.ends.estimate(it.at)).map_or(end, |end| end as i64);
        follows_others && commit.after - rested_since > IN_DOUBT && end_then - from >= POLL_RECORDS
    };
    Some(partition.commits[(0..partition.commits.len()).rfind(is_start)?].at)
}

/// The time after which the partition had enough turns for a whole round. A turn begins when the member's previous
/// commit was on other partitions only.
fn whole_round_after(partition: &Partition, member: &MemberCommits) -> Option<Time> {
    partition.backlog.filter(|backlog| backlog.count >= POLL_RECORDS)?;
    let mut turns = partition.commits.windows(2).rev().filter(|pair| {
        let next = member.after(pair[0].at + SAME_COMMIT).first();
        next.is_some_and(|next| next.at <= pair[1].after && next.at < pair[1].at - SAME_COMMIT)
    });
    Some(turns.nth(TURNS_OF_A_MISSED_ROUND - 1)?[1].after)
}
