//! How often a group's members commit.
//!
//! Samples give two bounds. Records that waited for a commit show that commits can be at least
//! that far apart. Two commits of one member show that they can be that close, though a quiet
//! topic may be all that kept them from being closer.

use jiff::Timestamp;

use super::seconds;

/// The commit interval of Kafka Connect, and the longest that is assumed without evidence.
pub const SLOW_COMMIT_SECONDS: f64 = 60.0;
/// After this long, even such a commit is late.
pub const LATE_SECONDS: f64 = overdue(SLOW_COMMIT_SECONDS);
/// A wait is remembered for this many times its length, and for at least a slow commit.
const REMEMBERED_LENGTHS: f64 = 4.0;
const MOST_INTERVALS: usize = 4;
const MOST_WAITS: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rhythm {
    /// The first and last sample of each recent wait that a commit ended. None overlap.
    pub waits: Vec<(Timestamp, Timestamp)>,
    /// The latest seconds between two commits of a member.
    pub intervals: Vec<f64>,
}

impl Rhythm {
    /// Takes what a file holds, which may be more than is ever learnt.
    pub fn of(mut waits: Vec<(Timestamp, Timestamp)>, mut intervals: Vec<f64>) -> Self {
        waits.truncate(MOST_WAITS);
        intervals.truncate(MOST_INTERVALS);
        Self { waits, intervals }
    }

    /// Adds the waits that began before `start`, and the intervals if it has none.
    pub(super) fn reach_back(&mut self, older: Self, start: Timestamp) {
        let older_waits: Vec<_> = older.waits.into_iter().filter(|wait| wait.0 < start).collect();
        self.waits.retain(|wait| older_waits.iter().all(|older| older.1 < wait.0));
        self.waits.extend(older_waits);
        if self.intervals.is_empty() {
            self.intervals = older.intervals;
        }
    }

    pub(in crate::analysis) fn note_interval(&mut self, seconds: Option<f64>) {
        self.intervals.extend(seconds.filter(|seconds| *seconds > 0.0));
        self.intervals.drain(..self.intervals.len().saturating_sub(MOST_INTERVALS));
    }

    /// A member has committed, after an earlier commit and a wait if those were seen.
    pub(super) fn note_commit(
        &mut self,
        now: Timestamp,
        earlier: Option<Timestamp>,
        wait: Option<(Timestamp, Timestamp)>,
    ) {
        self.note_interval(earlier.map(|earlier| seconds(earlier, now)));
        self.waits.retain(|wait| seconds(wait.1, now) <= (REMEMBERED_LENGTHS * length(wait)).max(SLOW_COMMIT_SECONDS));
        // One outage halts all members at once, and must not count as a habit.
        let Some(wait) = wait.filter(|wait| length(wait) > 0.0) else { return };
        let overlaps = |other: &(Timestamp, Timestamp)| other.1 >= wait.0;
        if self.waits.iter().all(|other| !overlaps(other) || length(other) <= length(&wait)) {
            self.waits.retain(|other| !overlaps(other));
            self.waits.push(wait);
        }
        if self.waits.len() > MOST_WAITS {
            self.waits.sort_by(|a, b| length(b).total_cmp(&length(a)));
            self.waits.truncate(MOST_WAITS);
        }
    }

    /// The longest that records usually wait for a commit. A long wait was an outage, unless
    /// another was about as long.
    pub fn usual_wait(&self) -> f64 {
        let came_twice =
            |wait: f64| self.waits.iter().filter(|other| (length(other) / wait - 1.0).abs() <= 0.2).count() > 1;
        let usual = self.waits.iter().map(length).filter(|wait| *wait <= LATE_SECONDS || came_twice(*wait));
        usual.fold(0.0, f64::max)
    }

    /// The seconds from one commit to the next. `None` until one member has committed twice.
    pub fn interval(&self) -> Option<f64> {
        let (shortest, usual) = (self.intervals.iter().copied().reduce(f64::min)?, self.usual_wait());
        (shortest <= overdue(usual.max(SLOW_COMMIT_SECONDS))).then(|| shortest.max(usual))
    }
}

/// After how many seconds a commit is late that comes at this interval. The slack covers a slow
/// poll, and a short restart.
pub const fn overdue(interval: f64) -> f64 {
    1.25 * interval + 10.0
}

fn length((since, until): &(Timestamp, Timestamp)) -> f64 {
    seconds(*since, *until)
}
