//! The offsets topic is read backwards in runs: the newest run first, and each oldest first.

use jiff::Timestamp;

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
    newest_first: Vec<T>,
    pub under_way: Vec<T>,
}

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Self { newest_first: Vec::new(), under_way: Vec::new() }
    }
}

impl<T> Runs<T> {
    pub fn complete_run(&mut self) {
        // A stopped group has one record for each partition, and a vector would make room for four.
        self.newest_first.reserve_exact(self.under_way.len());
        self.newest_first.extend(std::mem::take(&mut self.under_way).into_iter().rev());
    }

    /// What the complete runs hold, newest first.
    pub fn complete(&self) -> &[T] {
        &self.newest_first
    }

    pub fn keep_newest(&mut self, count: usize) {
        self.newest_first.truncate(count);
        self.newest_first.shrink_to_fit();
    }

    /// A run that was cut short does not reach the others, and is left out.
    pub fn oldest_first(mut self) -> Vec<T> {
        self.newest_first.reverse();
        self.newest_first
    }
}

/// A new coordinator's clock may be a little behind that of the last.
pub fn keep_in_order<'a>(times: impl Iterator<Item = &'a mut Timestamp>) {
    times.fold(Timestamp::MIN, |latest, time| {
        *time = latest.max(*time);
        *time
    });
}
