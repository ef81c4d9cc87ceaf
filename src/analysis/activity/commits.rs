//! The commits of one group on one partition.

use smallvec::SmallVec;

use crate::analysis::time::{self, LONG_AGO, Time};
use crate::snapshot::{CommitHistory, GroupPast, Log};

/// The commit moved to `offset` some time from `after` to `at`. The offsets topic gives the exact time, so both are the
/// same. Two looks give only the span between them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TimedCommit {
    pub offset: i64,
    /// `LONG_AGO` if the commit already had this offset when it was first seen.
    pub after: Time,
    pub at: Time,
}

impl TimedCommit {
    pub fn is_move(&self) -> bool {
        self.after > LONG_AGO
    }

    pub fn is_exact(&self) -> bool {
        self.after == self.at
    }
}

/// What is known of the last commit, even one that only repeated the offset.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LastCommit {
    /// `None` if the last commit is older than everything that was read.
    pub at: Option<Time>,
    /// The seconds since the last commit. Without `at`, this is a lower bound.
    pub seconds: f64,
    /// The commit has had its offset for at least this long.
    pub unchanged_seconds: f64,
}

impl LastCommit {
    /// The offsets topic was read from `read_since` on. Before that, the commit may have been repeated unseen.
    pub fn new(last: &TimedCommit, logged_at: Option<Time>, read_since: Time, now: Time) -> Self {
        let at = [logged_at, last.is_move().then_some(last.at)].into_iter().flatten().reduce(f64::max);
        Self { at, seconds: now - at.unwrap_or(last.at.max(read_since)), unchanged_seconds: now - last.at }
    }

    pub fn of_past(past: &GroupPast, now: Time) -> Self {
        let at = past.last_commit_at().map(time::of);
        let seconds = (now - at.unwrap_or(time::of(past.read_since))).max(0.0);
        Self { at, seconds, unchanged_seconds: seconds }
    }

    pub fn or_later(self, other: Self) -> Self {
        if (other.at.is_none(), other.seconds, other.unchanged_seconds)
            < (self.at.is_none(), self.seconds, self.unchanged_seconds)
        {
            other
        } else {
            self
        }
    }
}

/// Gives the commits that had been made by a time.
pub fn up_to(commits: &[TimedCommit], time: Time) -> &[TimedCommit] {
    &commits[..commits.partition_point(|commit| commit.at <= time)]
}

pub fn offset_at(commits: &[TimedCommit], time: Time) -> Option<i64> {
    Some(up_to(commits, time).last()?.offset)
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CommitList {
    /// The moves in order of time, each to another offset. The first is stored inline, since many commits never move.
    pub moves: SmallVec<[TimedCommit; 1]>,
    /// The last commit in the offsets topic, even if it only repeated the offset.
    pub logged_at: Option<Time>,
    /// A share group's start offset in the latest look. For such a group, `moves` holds positions, and not start
    /// offsets.
    pub share_start: Option<i64>,
}

impl CommitList {
    /// `after` is the time of the look before.
    pub fn add_look(&mut self, offset: i64, after: Time, at: Time) {
        if self.moves.last().is_none_or(|last| last.offset != offset) {
            let after = self.moves.last().map_or(after, |last| after.max(last.at));
            self.moves.push(TimedCommit { offset, after: after.min(at), at });
        }
    }

    /// A share group acknowledges records in any order, and its start offset trails by at least a batch. So its
    /// position is the log end minus the lag that the broker gives.
    ///
    /// The log end is read after the lag, so records that come in between make a position too high. It therefore
    /// moves only where progress is certain even by `end_before`, and a lower position that follows corrects it.
    pub fn add_share_look(&mut self, start: i64, lag: i64, log: Log, end_before: Option<i64>, span: (Time, Time)) {
        let start_before = self.share_start.replace(start);
        let mut position = share_position(start, lag, log);
        if let (Some(last), Some(end_before)) = (self.moves.last(), end_before)
            && start_before == Some(start)
            && end_before - lag <= last.offset
        {
            position = position.min(last.offset);
        }
        // Only a reset moves the start offset back.
        if start_before.is_some_and(|before| before <= start) {
            let reset =
                self.moves.windows(2).rposition(|pair| pair[1].offset < pair[0].offset).map_or(0, |index| index + 1);
            let sound = self.moves.iter().rposition(|it| it.offset < position).map_or(0, |index| index + 1).max(reset);
            self.moves.truncate(sound + 1);
            self.moves[sound..].iter_mut().for_each(|too_high| too_high.offset = position);
        }
        self.add_look(position, span.0, span.1);
    }

    /// Puts the offsets topic's exact times in place of those from looks. The list must end with the latest look's commit.
    pub fn add_logged(&mut self, logged: &CommitHistory, whole_since: Time, now: Time) {
        let Some(&looked) = self.moves.last() else { return };
        self.logged_at = logged.last_at.map(|at| time::of(at).min(now)).or(self.logged_at);
        let mut exact = exact_commits(logged, whole_since);
        // The offsets topic is read after the look, so it may go on beyond it.
        match exact.iter().rposition(|it| it.offset == looked.offset) {
            Some(index) => exact.truncate(index + 1),
            None => exact.retain(|it| it.at <= now && it.offset < looked.offset),
        }
        exact.iter_mut().for_each(|it| (it.after, it.at) = (it.after.min(now), it.at.min(now)));
        let Some(&first) = exact.first() else { return };
        // A look has seen the commit move, and the offsets topic has no record of it. The look is believed.
        if logged.last_at.is_none() && looked.after >= first.at {
            return;
        }

        let seen = self.moves.iter().find(|it| it.at >= first.at).copied();
        // An open transaction can hide the end of the offsets topic. What looks have seen since then still holds.
        let last = exact[exact.len() - 1];
        let unlogged =
            self.moves.iter().filter(|it| last.offset != looked.offset && it.at > last.at && it.offset > last.offset);
        let unlogged: Vec<_> = unlogged.copied().collect();
        self.moves.retain(|it| it.at < first.at);
        match self.moves.last() {
            Some(older) if older.offset == first.offset => drop(exact.remove(0)),
            Some(older) if !first.is_move() => {
                // `after` is when the older offset was last seen. If no record is missing from then on, the first
                // logged commit is the move itself, and its time is exact.
                let after = seen.map_or(older.at, |seen| seen.after.clamp(older.at, first.at));
                exact[0].after = if after >= whole_since { first.at } else { after };
            }
            // A look found no commit yet, and no record is missing since. So the first logged commit is the very first.
            None if seen.is_some_and(|seen| seen.after >= whole_since) => exact[0].after = first.at,
            _ => {}
        }
        self.moves.extend(exact);
        unlogged.into_iter().for_each(|it| self.add_look(it.offset, it.after, it.at));
        self.add_look(looked.offset, looked.after, now);
    }

    /// Merges old moves to save memory, and merges more of them the older they are. Long rests and the latest rewinds
    /// are kept, since they show how often a job runs and what went wrong.
    pub fn thin(&mut self, now: Time) {
        const MOST: usize = 256;
        let steps = self.moves.windows(2).rev().filter(|pair| pair[1].offset < pair[0].offset);
        let rewinds: Vec<Time> = steps.take(2).map(|pair| pair[1].at).collect();
        self.moves.dedup_by(|later, kept| {
            let age = now - later.at;
            let is_joined = later.at - kept.after <= age / 4.0
                && later.after - kept.at <= age / 16.0
                && !rewinds.contains(&later.at)
                && !rewinds.contains(&kept.at);
            if is_joined {
                (kept.offset, kept.at) = (later.offset, later.at);
            }
            is_joined
        });
        self.moves.dedup_by_key(|commit| commit.offset);
        self.moves.drain(..self.moves.len().saturating_sub(MOST));
        self.moves.shrink_to_fit();
    }
}

pub fn share_position(start: i64, lag: i64, log: Log) -> i64 {
    start.max(log.high_watermark - lag)
}

/// The commits in the offsets topic. The first counts as a move only if the topic shows that there was none before it.
fn exact_commits(logged: &CommitHistory, whole_since: Time) -> SmallVec<[TimedCommit; 1]> {
    // Before `whole_since`, compaction has left only the last commit.
    let first = logged.changes.partition_point(|(at, _)| time::of(*at) <= whole_since).saturating_sub(1);
    let mut commits = SmallVec::new();
    for (index, (at, offset)) in logged.changes[first..].iter().enumerate() {
        let at = time::of(*at);
        match offset {
            Some(offset) => {
                commits.push(TimedCommit { offset: *offset, after: if index == 0 { LONG_AGO } else { at }, at })
            }
            None => commits.clear(),
        }
    }
    commits
}
