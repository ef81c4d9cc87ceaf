//! Gathers one group's commits on one partition.

use jiff::{SignedDuration, Timestamp};

use super::disagreement;
use super::runs::{Extent, Runs, keep_in_order};
use crate::snapshot::{CLOCK_TOLERANCE, Changes, CommitHistory, Fault};

/// Commits that advance more often than this are thinned out.
pub const RESOLUTION: SignedDuration = SignedDuration::from_millis(500);

pub type Change = (Timestamp, Option<i64>);

#[derive(Clone, Default)]
pub struct Commits {
    /// The commit that the look found.
    pub now: Option<i64>,
    has_met_now: bool,
    changes: Runs<Change>,
    /// The time of the partition's newest record.
    last_at: Option<Timestamp>,
}

impl Commits {
    /// Whether there is a commit, and no complete run has a record of the partition.
    pub fn is_missing(&self) -> bool {
        self.now.is_some() && self.changes.complete().is_empty()
    }

    /// Whether the complete runs show another offset than the present one.
    pub fn has_moved(&self) -> bool {
        self.changes.complete().iter().any(|(_, offset)| *offset != self.now)
    }

    /// Notes a commit. Returns whether it was kept, and so takes memory.
    pub fn note(&mut self, at: Timestamp, offset: Option<i64>) -> bool {
        self.has_met_now |= offset == self.now;
        if self.changes.complete().is_empty() {
            self.last_at = offset.map(|_| at);
        }
        match self.changes.under_way() {
            [.., (_, last)] if *last == offset => return false,
            [.., (earlier, Some(before)), last]
                if at.duration_since(*earlier) < RESOLUTION
                    && last.1.zip(offset).is_some_and(|(last, next)| *before < last && last < next) =>
            {
                *last = (at, offset);
                return false;
            }
            _ => self.changes.push((at, offset)),
        }
        true
    }

    pub fn complete_run(&mut self) {
        self.changes.complete_run();
    }

    /// `None` if there is no commit, and was none.
    pub fn finish(self, extent: Extent, look: Timestamp) -> Result<Option<CommitHistory>, Fault> {
        let last_at = self.last_at.filter(|_| !self.changes.complete().is_empty());
        let mut changes = Changes::from_iter(self.changes.oldest_first());
        keep_in_order(changes.iter_mut().map(|(at, _)| at));
        changes.dedup_by_key(|(_, offset)| *offset);
        let should_have_met_now = match changes.first() {
            Some((first, _)) => look.duration_since(*first) > CLOCK_TOLERANCE,
            None => extent.is_all_read,
        };
        if should_have_met_now && !self.has_met_now && self.now.is_some() {
            return Err(disagreement());
        }
        // What came before a deletion may belong to an earlier topic of the same name.
        if let Some(deleted) = changes.iter().rposition(|(_, offset)| offset.is_none()) {
            changes.drain(..deleted);
        } else if changes.is_empty() {
            let Some(now) = self.now else { return Ok(None) };
            changes.push((extent.read_since, Some(now)));
        } else if extent.is_all_whole {
            changes.insert(0, (extent.read_since.min(changes[0].0), None));
        }
        Ok(Some(CommitHistory { changes, last_at }))
    }
}
