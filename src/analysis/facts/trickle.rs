//! Whether a member still commits, but so little that it has as good as stopped.

use super::member::MemberCommits;
use crate::analysis::thresholds::{CHANCE_RECORDS, IN_DOUBT, LONG_WAIT, TRICKLE};
use crate::analysis::time::Time;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trickle {
    #[default]
    No,
    /// The member handles under a tenth of its input, and its pace before the backlog began is not known.
    Possible,
    /// For `LONG_WAIT` it has handled under a tenth both of its input and of its earlier pace.
    Proven,
}

impl Trickle {
    /// So many seconds before the oldest record show the member's earlier pace.
    pub const EARLIER_SECONDS: f64 = 4.0 * IN_DOUBT;

    /// Every commit is known from `known_since` on.
    pub fn of(member: &MemberCommits, known_since: Time, now: Time) -> Self {
        if is_proven(member, now) {
            return Self::Proven;
        }
        let (age, seconds) = (member.age().unwrap_or(0.0), (now - known_since).min(LONG_WAIT));
        if age < LONG_WAIT || seconds <= 0.0 || known_since <= now - age - Self::EARLIER_SECONDS / 2.0 {
            return Self::No;
        }
        let backlog: f64 = member.partitions.iter().filter_map(|it| Some(it.backlog?.count as f64)).sum();
        let handled = member.advance(now - seconds, now);
        if handled > 0.0 && handled / seconds < TRICKLE * backlog / age { Self::Possible } else { Self::No }
    }
}

fn is_proven(member: &MemberCommits, now: Time) -> bool {
    let (start, middle) = (now - LONG_WAIT, now - LONG_WAIT / 2.0);
    if member.after(start).len() < 2 {
        return false;
    }
    let committed = member.partitions.iter().filter(|partition| partition.has_commit);
    let written: f64 = committed.filter_map(|it| Some(it.ends.estimate(now)? - it.ends.estimate(start)?)).sum();
    let pace = member.advance(start, middle).max(member.advance(middle, now)) / (LONG_WAIT / 2.0);
    written >= CHANCE_RECORDS && pace < TRICKLE * written / LONG_WAIT && has_held(member, pace / TRICKLE, start)
}

/// Whether the member was faster than this twice in a row, before a time. Once may have been a reset.
fn has_held(member: &MemberCommits, pace: f64, before: Time) -> bool {
    let mut ends = Vec::<Time>::new();
    for commit in member.times.iter().rev().filter(|commit| commit.at <= before) {
        ends.extend(ends.last().is_none_or(|later| later - commit.at >= IN_DOUBT).then_some(commit.at));
    }
    let is_faster = |from: Time, to: Time| member.advance(from, to) > pace * (to - from);
    ends.windows(3).any(|three| is_faster(three[1], three[0]) && is_faster(three[2], three[1]))
}
