//! The offsets topic is read backwards in runs: the newest run first, and each oldest first.

use jiff::Timestamp;
use smallvec::SmallVec;

use crate::snapshot::Cutoff;

/// How much of a partition of the offsets topic was read.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// The last record of every key from this time on was read, since compaction keeps those.
    pub read_since: Timestamp,
    pub whole_since: Timestamp,
    pub cutoff: Option<Cutoff>,
    /// Whether no record at all is older, and whether compaction has also removed none.
    pub is_all_read: bool,
    pub is_all_whole: bool,
}

/// What was kept of the runs.
#[derive(Clone)]
pub struct Runs<T> {
    /// What the complete runs hold, newest first, and then what the run under way holds, oldest first. A stopped
    /// group has one record for each partition, which takes no allocation.
    items: SmallVec<[T; 1]>,
    complete: usize,
}

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Self { items: SmallVec::new(), complete: 0 }
    }
}

impl<T> Runs<T> {
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    pub fn under_way(&mut self) -> &mut [T] {
        &mut self.items[self.complete..]
    }

    pub fn complete_run(&mut self) {
        self.under_way().reverse();
        self.complete = self.items.len();
    }

    /// What the complete runs hold, newest first.
    pub fn complete(&self) -> &[T] {
        &self.items[..self.complete]
    }

    /// For when no run is under way.
    pub fn keep_newest(&mut self, count: usize) {
        self.items.truncate(count);
        self.items.shrink_to_fit();
        self.complete = self.items.len();
    }

    /// A run that was cut short does not reach the others, and is left out.
    pub fn oldest_first(mut self) -> impl Iterator<Item = T> {
        self.items.truncate(self.complete);
        self.items.into_iter().rev()
    }
}

/// A new coordinator's clock may be a little behind that of the last.
pub fn keep_in_order<'a>(times: impl Iterator<Item = &'a mut Timestamp>) {
    times.fold(Timestamp::MIN, |latest, time| {
        *time = latest.max(*time);
        *time
    });
}
