//! How long records usually wait for a commit.

use super::member::{CommitTime, MemberCommits, Partition};
use crate::analysis::activity::{GroupActivity, offset_at};
use crate::analysis::age::MARKER;
use crate::analysis::thresholds::*;
use crate::analysis::time::{self, Time};

/// The time between two commits.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    pub from: Time,
    pub until: Time,
    /// The length that counts. If the gap needs proof, that is only the part in which records waited, since a quiet
    /// topic says nothing of how seldom a consumer commits.
    pub seconds: f64,
    /// Whether the gap is so long that believing it would delay a page.
    pub needs_proof: bool,
}

impl Gap {
    fn length(&self) -> f64 {
        self.until - self.from
    }

    /// The longest that the next poll can take, if this gap was one poll.
    pub fn longest_next_poll(&self) -> f64 {
        POLL_GROWTH * self.length()
    }

    fn new<'a>(
        from: Time,
        until: Time,
        usual: f64,
        partitions: impl Iterator<Item = &'a Partition<'a>> + Clone,
    ) -> Self {
        let length = (until - from).max(0.0);
        let stands_out = CRITICAL_INTERVALS * length > LONG_WAIT && length > 2.0 * usual;
        let needs_proof = length > SLOW_COMMIT_INTERVAL + 1.0 || stands_out;
        let gap = Self { from, until: until.max(from), seconds: length, needs_proof };
        if !needs_proof {
            return gap;
        }
        // A consumer of transactions rests on a marker, which must not count as a record that waited.
        let waited = |partition: &Partition| {
            let arrival = partition.ends.first_with(offset_at(partition.commits, from)?.saturating_add(MARKER))?;
            Some(until - arrival.at.max(from))
        };
        // The log is known to have been silent for the first part of the gap.
        let waited_at_most = |partition: &Partition| {
            let offset = offset_at(partition.commits, from)?;
            let silent_until = partition.ends.last_without(offset).filter(|it| (from..until).contains(&it.at))?.at;
            Some(until - silent_until)
        };
        let assumed = partitions.clone().filter_map(waited_at_most).reduce(f64::max).unwrap_or(length);
        Self { seconds: partitions.filter_map(waited).fold(assumed.min(SLOW_COMMIT_INTERVAL), f64::max), ..gap }
    }
}

/// Gives the gaps between a member's commits, in order of time.
pub fn of_member(member: &MemberCommits) -> Vec<Gap> {
    let mut lengths: Vec<_> = member.times.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
    let middle = lengths.len() / 2;
    let usual = if lengths.is_empty() { 0.0 } else { *lengths.select_nth_unstable_by(middle, f64::total_cmp).1 };
    let gap = |pair: &[CommitTime]| Gap::new(pair[0].at, pair[1].after, usual, member.partitions.iter().copied());
    member.times.windows(2).map(gap).collect()
}

/// Gives the gaps between the commits of one partition. They are longer where it waits for its turn, or in a buffer.
pub fn of_partition(partition: &Partition) -> Vec<Gap> {
    let moves = partition.commits.windows(2).filter(|pair| pair[0].is_move());
    moves.map(|pair| Gap::new(pair[0].at, pair[1].after, f64::INFINITY, [partition].into_iter())).collect()
}

/// Gives the gaps that ended by `time`. Later ones may be part of the fault, so they must not set the commit interval.
pub fn ended_by(gaps: &[Gap], time: Time) -> &[Gap] {
    &gaps[..gaps.partition_point(|gap| gap.until <= time + SAME_COMMIT)]
}

/// Whether the partitions have no owner because the group's last member has left.
pub fn has_left(member: &MemberCommits, activity: &GroupActivity, now: Time) -> bool {
    member.partitions.iter().all(|it| it.owner.is_none()) && activity.members.emptied_at(now).is_some()
}

/// Gives the gaps that show how often a member commits. Once it has left, only gaps in which the group was empty count,
/// like those between the runs of a job.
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

/// Gives the commit interval that the gaps before a wait show, or `None` if there are none.
pub fn interval(gaps: &[Gap], wait_start: Time) -> Option<f64> {
    let short = short_interval(gaps)?;

    // One long gap was an outage. Long gaps set the interval only if they recur, and the runs between them are shorter
    // than they are.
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

/// Gives the longest of the latest gaps that needs no proof.
pub fn short_interval(gaps: &[Gap]) -> Option<f64> {
    gaps.iter().rev().take(HABIT_COMMITS).map(|gap| gap.seconds.min(SLOW_COMMIT_INTERVAL)).reduce(f64::max)
}

/// Predicts how long the poll after these gaps takes, for a member that commits once a poll and falls behind.
pub fn next_poll(member: &MemberCommits, gaps: &[Gap], committed_at: Time) -> Option<f64> {
    let (gap, earlier) = gaps.split_last()?;
    let (before, left) = (member.lag_at(gap.from)?, member.lag_at(committed_at)?);
    let handled = member.advance(gap.from, committed_at);
    // The gap was one poll if the member had a backlog, and handled at least half of it or of a full poll.
    let was_one_poll = before > 0.0 && handled > 0.0 && handled >= before.min(POLL_RECORDS as f64) / 2.0;
    // A member that commits on a timer leaves a backlog too when it hangs, but its gaps have not been growing.
    let has_grown = earlier.last().is_none_or(|previous| gap.length() > LATE_INTERVALS * previous.length());
    // A poll that handled under a tenth of the new input was itself a fault, and must not excuse a longer one.
    let has_grown = has_grown && handled >= TRICKLE * (left + handled - before);
    let growth = if has_grown { (left.min(POLL_RECORDS as f64) / handled).min(POLL_GROWTH) } else { 1.0 };
    was_one_poll.then(|| (gap.length() * growth).min(LONGEST_POLL))
}

/// A time in which one partition's commit rested, while its member went on with the others.
pub struct Pause<'a> {
    pub partition: &'a Partition<'a>,
    /// The commit during the pause, and after it.
    offsets: (i64, i64),
    pub from: Time,
    pub until: Time,
}

/// Gives the member's latest pauses that ended within a minute, and without a change of members.
pub fn pauses<'a>(member: &MemberCommits<'a>, activity: &GroupActivity, now: Time) -> Vec<Pause<'a>> {
    let mut all = Vec::new();
    for partition in &member.partitions {
        for pair in partition.commits.windows(2).rev().take_while(|pair| now - pair[1].at <= TREND_SPAN) {
            let (offsets, from, until) = ((pair[0].offset, pair[1].offset), pair[0].at, pair[1].after);
            let went_on = || member.after(from + SAME_COMMIT).get(1).is_some_and(|commit| commit.at <= until);
            let has_same_members = || activity.members.up_to(from).len() == activity.members.up_to(pair[1].at).len();
            let has_its_length = pair[0].is_move() && (IN_DOUBT..=SLOW_COMMIT_INTERVAL).contains(&(pair[1].at - from));
            if has_its_length && went_on() && has_same_members() {
                all.push(Pause { partition, offsets, from, until: pair[1].at });
            }
        }
    }
    all.sort_by(|a, b| b.until.total_cmp(&a.until));
    all.truncate(HABIT_COMMITS);
    all
}

/// Gives the longest pause through which a fresh record waited, and at whose end the commit caught up. A consumer that
/// works out of order has such pauses, each as long as one slow call. One that falls behind does not catch up.
pub fn longest_pause(member: &MemberCommits, activity: &GroupActivity, now: Time) -> Option<f64> {
    let is_proven = |Pause { partition, offsets: (offset, next), from, until }: &&Pause| {
        let was_fresh = partition.ends.last_without(*offset).is_some_and(|it| it.at >= from - 2.0 * IN_DOUBT);
        let arrival = partition.ends.first_with(offset.saturating_add(MARKER));
        let has_caught_up = partition.ends.last_without(next - 1).is_some_and(|it| it.at >= until - IN_DOUBT - 1.0);
        was_fresh && has_caught_up && arrival.is_some_and(|it| it.at <= until - IN_DOUBT)
    };
    pauses(member, activity, now).iter().filter(is_proven).map(|it| it.until - it.from).reduce(f64::max)
}
