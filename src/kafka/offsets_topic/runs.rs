//! The offsets topic is read backwards in runs of offsets. The newest run comes first, and each run is read forwards.

use jiff::Timestamp;
use smallvec::SmallVec;

use crate::snapshot::Cutoff;

/// How much of a partition of the offsets topic was read.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// Everything from this time on was read. Compaction may have thinned it, but has kept the last record of every
    /// key.
    pub read_since: Timestamp,
    pub whole_since: Timestamp,
    pub cutoff: Option<Cutoff>,
    /// Whether the partition was read from its start. The next field says whether compaction has also removed nothing.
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

    /// Must not be called while a run is under way.
    pub fn keep_newest(&mut self, count: usize) {
        self.items.truncate(count);
        self.items.shrink_to_fit();
        self.complete = self.items.len();
    }

    /// Leaves out a run that was cut short, since a gap lies between it and the others.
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
