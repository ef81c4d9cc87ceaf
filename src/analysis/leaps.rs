//! Steps of a commit that consuming does not explain: rewinds and skips.
//!
//! A big step alone proves nothing, since that is also how a batch is committed.

use super::activity::{Members, TimedCommit};
use super::facts::Partition;
use super::thresholds::*;
use super::time::{self, Time};
use crate::snapshot::Log;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The commit had fallen off the log.
    FromExpired,
    WithoutMembers,
    BeyondItsPace,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Leap {
    pub at: Time,
    pub from: i64,
    pub to: i64,
    /// `None` for a rewind.
    pub skip: Option<Sign>,
}

pub struct Steps<'a> {
    pub partition: &'a Partition<'a>,
    pub members: &'a Members,
    pub log: Log,
    /// The topic's `retention.ms` in seconds, if it is known. Infinite for no limit.
    pub retention: Option<f64>,
    pub has_size_limit: bool,
    pub has_broker_timestamps: bool,
    pub now: Time,
    /// A share group acknowledges records in any order, so the signs of a skip do not apply to it.
    pub is_share: bool,
}

impl Steps<'_> {
    /// Gives the leaps from a time on, oldest first.
    pub fn leaps(&self, since: Time) -> Vec<Leap> {
        self.candidates(since).filter_map(|(leap, is_proven)| is_proven.then_some(leap)).collect()
    }

    /// Whether a step looks like a skip, but only producers' timestamps show a backlog before it. A producer that flushes
    /// its queue looks alike.
    pub fn may_have_skipped(&self, since: Time) -> bool {
        self.candidates(since).any(|(_, is_proven)| !is_proven)
    }

    /// Gives each possible leap, and whether it is proven.
    fn candidates(&self, since: Time) -> impl Iterator<Item = (Leap, bool)> {
        let commits = self.partition.commits;
        let first = commits.partition_point(|commit| commit.at < since).max(1);
        let leap = move |index: usize| {
            let (from, TimedCommit { offset: to, at, .. }) = (commits[index - 1].offset, commits[index]);
            let skip = if to > from { Some(self.sign(index)?) } else { None };
            let was_seen =
                self.partition.ends.before(commits[index - 1].after + 1.0).is_some_and(|point| point.was_seen());
            Some((
                Leap { at, from, to, skip },
                skip != Some(Sign::BeyondItsPace) || was_seen || self.has_broker_timestamps,
            ))
        };
        (first..commits.len()).filter_map(leap)
    }

    fn sign(&self, index: usize) -> Option<Sign> {
        let (before, commit) = (self.partition.commits[index - 1], self.partition.commits[index]);
        if self.is_share || commit.offset > self.log.high_watermark {
            None
        } else if self.had_expired(before, commit) || self.was_overtaken(index) {
            Some(Sign::FromExpired)
        } else if self.is_logged_reset(index) {
            Some(Sign::WithoutMembers)
        } else if commit.offset - before.offset < SMALLEST_LEAP || !self.reaches_the_end(commit) {
            None
        } else if self.is_unattended(index) {
            Some(Sign::WithoutMembers)
        } else {
            self.is_beyond_pace(index).then_some(Sign::BeyondItsPace)
        }
    }

    /// Whether the commit moved from below the log start. One offset below does not count, since that may be an expired
    /// transaction marker.
    fn had_expired(&self, before: TimedCommit, commit: TimedCommit) -> bool {
        let is_from_below = |start: i64| before.offset < start - 1;
        if let Some(start) = self.partition.ends.before(commit.after).and_then(|point| point.start) {
            return is_from_below(start) && commit.offset >= start;
        }
        // The past has no log starts, so retention must tell whether the records were gone before the commit passed
        // them.
        let Some(retention) = self.retention else { return false };
        if !commit.is_exact() || !is_from_below(self.log.start) {
            return false;
        }
        let rest = commit.after - before.at;
        if rest > retention {
            // An idle topic's next records may have been consumed at once. If so they would still be in the log, within
            // the retention.
            return self.now - commit.at < retention || self.members.is_empty_at(commit.at - rest / 2.0);
        }
        // Under a limit of size, the log start has since moved about as far as the log end. A log that starts right at
        // the commit was purged by its consumer, and nothing was lost.
        let start_then = self.log.start - (self.log.high_watermark - self.end_at(commit));
        rest > RESTART
            && self.now - before.at < retention
            && self.log.start < commit.offset
            && is_from_below(start_then)
    }

    /// Whether retention overtook a consumer that kept committing. It was slower than its input, and then leapt over about
    /// as many offsets as the log can hold.
    fn was_overtaken(&self, index: usize) -> bool {
        let ([.., before, commit], Some(retention)) = (&self.partition.commits[..=index], self.retention) else {
            return false;
        };
        let (leap, held) = (commit.offset - before.offset, self.log.high_watermark - self.log.start);
        let Some(pace) = self.earlier_pace(index).filter(|_| commit.is_exact() && self.now > commit.at) else {
            return false;
        };
        let input = (self.log.high_watermark - commit.offset) as f64 / (self.now - commit.at);
        before.offset < self.log.start - 1
            && leap >= SMALLEST_LEAP.max(held / 3)
            && (self.has_size_limit || leap as f64 >= input * retention / 2.0)
            && pace < SLOWED_DOWN * input
            && leap as f64 > IMPOSSIBLE_SPEED_UP * pace * (commit.at - before.at)
    }

    /// The fastest of the latest steps before a commit, in offsets a second.
    fn earlier_pace(&self, index: usize) -> Option<f64> {
        let steps =
            self.partition.commits[..index].windows(2).rev().take(HABIT_COMMITS).filter(|pair| pair[0].is_move());
        steps.map(|pair| (pair[1].offset - pair[0].offset) as f64 / (pair[1].at - pair[0].at)).reduce(f64::max)
    }

    fn end_at(&self, commit: TimedCommit) -> i64 {
        self.partition.ends.estimate(commit.at).map_or(commit.offset, |end| commit.offset.max(end as i64))
    }

    /// Whether the offsets topic shows a step to be a reset. That is one of a few steps after the last member left, or
    /// one of a few steps without members that a rewind then took back.
    fn is_logged_reset(&self, index: usize) -> bool {
        let (commits, commit) = (self.partition.commits, self.partition.commits[index]);
        if !commit.is_exact() || !self.members.is_empty_at(commit.at) {
            return false;
        }
        let changes = self.members.up_to(commit.at).len();
        let is_of_the_run = |index: &usize| {
            commits[*index].offset > commits[*index - 1].offset
                && self.members.up_to(commits[*index].at).len() == changes
        };
        let earlier = (1..index).rev().take(MOST_RESETS).take_while(is_of_the_run).count();
        let later = (index + 1..commits.len()).take(MOST_RESETS).take_while(is_of_the_run).count();
        let is_undone = commits.get(index + later + 1).is_some_and(|next| next.offset < commits[index + later].offset);
        earlier + later < MOST_RESETS && (is_undone || self.members.emptied_at(commit.at).is_some())
    }

    fn reaches_the_end(&self, commit: TimedCommit) -> bool {
        let ends = self.partition.ends;
        // If no log end is known that early, the first known one serves. It is at least as great.
        let end = ends.before(commit.after - CLOCK_SKEW * f64::from(commit.is_exact())).or(ends.points.first());
        end.is_some_and(|it| commit.offset >= it.end)
    }

    /// Whether a step is the only move of a group without members, and passes more records than its traffic explains.
    fn is_unattended(&self, index: usize) -> bool {
        let (commits, points) = (self.partition.commits, &self.partition.ends.points);
        let (before, commit, leap) =
            (commits[index - 1], commits[index], commits[index].offset - commits[index - 1].offset);
        let is_empty = |time: Time| self.members.is_empty_at(time);
        let has_changed =
            self.members.up_to(commit.at).last().is_some_and(|last| last.is_rebalance && time::of(last.at) > before.at);
        // Two things look like a reset and are none: a single poll by a member that came and crashed between two looks,
        // and a job's last commit that shows one look after the job has left.
        let may_be_a_poll = leap == POLL_RECORDS || (leap < POLL_RECORDS && has_changed);
        let may_have_just_left = commit.after == before.at && commit.at - commit.after < BRIEF_STAY;
        let is_alone = self.follows_no_habit(index) && commits.get(index + 1).is_none_or(|next| !is_empty(next.at));

        // Looks from before the commit tell more than timestamps do.
        let seen = &points[points.partition_point(|point| !point.was_seen())..];
        let points = if seen.first().is_some_and(|first| first.at <= commit.after) { seen } else { points };
        let [first, .., last] = points else { return false };
        let rate = (last.end - first.end) as f64 / (last.at - first.at);
        let standing = points.iter().rfind(|it| it.at <= commit.after - IN_DOUBT).unwrap_or(first).end - before.offset;
        is_empty(commit.after)
            && is_empty(commit.at)
            && is_alone
            && !may_be_a_poll
            && !may_have_just_left
            && standing >= SMALLEST_LEAP.max(leap / 4)
            && leap as f64 > rate * LONG_WAIT
    }

    /// Whether a commit is unlike those of a consumer that runs without membership. It is the first known move or ended
    /// a long rest, and no next one came in time.
    fn follows_no_habit(&self, index: usize) -> bool {
        let (earlier, commit) = (&self.partition.commits[..index], self.partition.commits[index]);
        let rest = commit.after - earlier[index - 1].at;
        let gaps = earlier.windows(2).rev().take(HABIT_COMMITS).filter(|pair| pair[1].offset > pair[0].offset);
        gaps.map(|pair| pair[1].at - pair[0].at).reduce(f64::max).is_none_or(|usual| {
            let is_overdue = self.now - commit.at > LATE_INTERVALS * usual + LATE_SLACK;
            rest > TREND_SPAN * 2.0 || (rest > RESTART.max(CRITICAL_INTERVALS * usual) && is_overdue)
        })
    }

    /// Whether a step is too fast to be work: the consumer was creeping through this very backlog, and has not lately
    /// come near this pace.
    fn is_beyond_pace(&self, index: usize) -> bool {
        let commits = self.partition.commits;
        let [.., first, second, commit] = commits[..=index] else { return false };
        let leap = commit.offset - second.offset;
        let left =
            |it: TimedCommit| self.partition.ends.before(it.after + 1.0).map_or(0, |point| point.end - it.offset);
        if !first.is_move() || second.offset <= first.offset || left(first).min(left(second)) < leap / 2 {
            return false;
        }
        leap as f64
            > IMPOSSIBLE_SPEED_UP
                * self.earlier_pace(index).unwrap_or(0.0)
                * (commit.at - second.at).max(second.at - first.at)
    }
}
