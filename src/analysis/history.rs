//! The samples of a window, and the records that were read for them.

use std::collections::BTreeMap;

use crate::snapshot::{Position, Read, Snapshot};

/// About 100 MB of commits and offsets. Beyond it, samples are thinned.
const MOST_ENTRIES: usize = 4_000_000;

#[derive(Debug, Clone)]
pub struct History {
    earlier: Vec<Snapshot>,
    latest: Snapshot,
    reads: BTreeMap<Position, Read>,
}

impl History {
    pub fn new(first: Snapshot) -> Self {
        Self { earlier: Vec::new(), latest: first, reads: BTreeMap::new() }
    }

    pub fn push(&mut self, snapshot: Snapshot) {
        self.earlier.push(std::mem::replace(&mut self.latest, snapshot));
        // Rates divide by time, so a clock that was set back starts the history anew.
        self.earlier.retain(|sample| sample.taken_at < self.latest.taken_at);
        if self.earlier.len() > 8 && self.earlier.len() * entries(&self.latest) > MOST_ENTRIES {
            let mut keep = false;
            self.earlier.retain(|_| {
                keep = !keep;
                keep
            });
        }
    }

    pub fn add_reads(&mut self, reads: impl IntoIterator<Item = (Position, Read)>) {
        self.reads.extend(reads);
    }

    pub fn latest(&self) -> &Snapshot {
        &self.latest
    }

    /// Oldest first.
    pub fn samples(&self) -> impl Iterator<Item = &Snapshot> {
        self.earlier.iter().chain([&self.latest])
    }

    pub fn read(&self, position: &Position) -> Option<&Read> {
        self.reads.get(position)
    }

    /// From the first sample to the last. `None` for a single look.
    pub fn window_seconds(&self) -> Option<f64> {
        self.earlier.first().map(|first| self.seconds_before_latest(first))
    }

    pub fn seconds_before_latest(&self, sample: &Snapshot) -> f64 {
        self.latest.taken_at.duration_since(sample.taken_at).as_secs_f64()
    }
}

fn entries(snapshot: &Snapshot) -> usize {
    let commits: usize = snapshot.groups.iter().flat_map(|group| &group.commits).map(|commits| commits.count()).sum();
    let partitions: usize = snapshot.topics.values().flat_map(|topic| &topic.partitions).map(Vec::len).sum();
    // A partition takes twice the room of a commit, and a snapshot some of its own.
    commits + 2 * partitions + 100
}
