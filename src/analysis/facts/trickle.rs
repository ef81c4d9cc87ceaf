//! Whether a member still commits, but so little that it has as good as stopped.

use super::member::MemberCommits;
use crate::analysis::thresholds::*;
use crate::analysis::time::Time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trickle {
    #[default]
    No,
    /// The member handles under a tenth of its input, and is not known to have always been that slow.
    Possible,
    /// For `LONG_WAIT`, the member has handled under a tenth both of its input and of its earlier pace.
    Proven,
}

impl Trickle {
    /// How many seconds before the oldest record show the member's earlier pace.
    pub const EARLIER_SECONDS: f64 = 4.0 * IN_DOUBT;

    /// Every commit is known from `known_since` on.
    pub fn of(member: &MemberCommits, known_since: Time, now: Time) -> Self {
        if is_proven(member, now) {
            return Self::Proven;
        }
        let backlogs = || member.partitions.iter().filter_map(|it| it.backlog);
        // A record that could not be dated may have waited long.
        let is_undated = backlogs().any(|it| it.is_undated);
        let age = member.age().unwrap_or(0.0).max(if is_undated { LONG_WAIT } else { 0.0 });
        let Some(last) = member.times.last().filter(|_| age >= LONG_WAIT) else { return Self::No };
        // One commit may be the work of a whole slow commit interval.
        let start = start_of_span(member, now).or(member.times.first().map(|it| it.at).filter(|at| *at < last.at));
        let pace = match start {
            Some(start) => member.advance(start, last.at) / (last.at - start),
            None => member.advance(known_since, now) / (now - known_since).max(SLOW_COMMIT_INTERVAL),
        };
        let backlog: f64 = backlogs().map(|it| it.count as f64).sum();
        let pace = pace.max(latest_pace(member));
        let was_never_faster = || {
            let known_seconds = now - known_since + CLOCK_SKEW;
            backlogs().all(|it| it.age_at_most.is_some_and(|age| known_seconds >= age + Self::EARLIER_SECONDS))
                && paces(member, now).iter().all(|earlier| TRICKLE * earlier <= pace)
        };
        if pace < TRICKLE * backlog / age && !was_never_faster() { Self::Possible } else { Self::No }
    }
}

/// Gives the commit from which the present pace is measured: the last that is `LONG_WAIT` old, and has two after it.
/// A single small commit may be the last one before a stop.
fn start_of_span(member: &MemberCommits, now: Time) -> Option<Time> {
    Some(member.times.split_last_chunk::<2>()?.0.iter().rfind(|commit| commit.at <= now - LONG_WAIT)?.at)
}

/// A member that has just resumed after a stop is slow on average too, but not in its latest step.
fn latest_pace(member: &MemberCommits) -> f64 {
    let [.., before, last] = member.times[..] else { return 0.0 };
    member.advance(before.at, last.at) / (last.at - before.at).max(CLOCK_SKEW)
}

fn is_proven(member: &MemberCommits, now: Time) -> bool {
    let (Some(start), Some(last)) = (start_of_span(member, now), member.times.last()) else { return false };
    let pace_until = |until: Time| member.advance(start, until) / (until - start);
    // The span must be slow from its first seconds on, and not only on average.
    let early = member.after(start + CLOCK_SKEW).first().map_or(last.at, |commit| commit.at);
    let pace = pace_until(last.at).max(pace_until(early)).max(latest_pace(member));
    let committed = member.partitions.iter().filter(|partition| partition.has_commit);
    let written: f64 = committed.filter_map(|it| Some(it.ends.estimate(last.at)? - it.ends.estimate(start)?)).sum();
    written >= CHANCE_RECORDS
        && pace < TRICKLE * written / (last.at - start)
        && last.at - start >= LONG_WAIT / 2.0
        && !member.leaves_one_behind(start, now)
        // A single fast step may have been a reset.
        && paces(member, start).windows(2).any(|two| two.iter().all(|earlier| TRICKLE * earlier > pace))
}

/// Gives the member's pace in each step of at least `IN_DOUBT` before a time, the latest first.
fn paces(member: &MemberCommits, before: Time) -> Vec<f64> {
    let mut ends = Vec::<Time>::new();
    for commit in member.times.iter().rev().filter(|commit| commit.at <= before) {
        ends.extend(ends.last().is_none_or(|later| later - commit.at >= IN_DOUBT).then_some(commit.at));
    }
    ends.windows(2).map(|step| member.advance(step[1], step[0]) / (step[0] - step[1])).collect()
}
