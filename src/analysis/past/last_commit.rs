//! When a partition was last committed, and since when its commit has been the same.

use jiff::Timestamp;

use crate::analysis::History;
use crate::analysis::series::Series;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LastCommit {
    /// `None` if it is older than all that was read.
    pub at: Option<Timestamp>,
    /// How long ago that was, or else at least.
    pub seconds: f64,
    /// For how long at least the commit has had its offset.
    pub unchanged_seconds: f64,
    /// Whether the last commit only repeated the offset, as Java's automatic commits do.
    pub was_repeated: bool,
}

impl LastCommit {
    /// `None` without a commit, or where the past does not tell.
    pub(in crate::analysis) fn of(history: &History, series: &Series) -> Option<Self> {
        let past = history.reported_past()?;
        let group = past.of(series.group).filter(|group| group.whole_until.is_none())?;
        let logged = group.commits.get(&(series.topic.clone(), series.partition))?;
        let (changed_at, offset) = *logged.changes.last()?;
        // A window that follows the past may have seen a later commit.
        let seen = series.memory.and_then(|memory| memory.moved_at()).filter(|at| *at > past.until);
        let at = logged.last_at.max(seen);
        let seconds = |time| history.seconds_since(time).max(0.0);
        let is_same = seen.is_none() && offset == Some(series.commit?);
        Some(Self {
            at,
            seconds: seconds(at.unwrap_or(changed_at)),
            unchanged_seconds: if is_same { seconds(changed_at) } else { 0.0 },
            was_repeated: is_same && at > Some(changed_at),
        })
    }

    /// The later of two.
    pub fn or_later(self, other: Self) -> Self {
        if (other.at.is_none(), other.seconds) < (self.at.is_none(), self.seconds) { other } else { self }
    }
}
