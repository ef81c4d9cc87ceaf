//! The samples of a window, and the answers to the questions that they raised.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::progress::memory::Memory;
use crate::snapshot::{Damage, Past, Position, Probes, Read, Snapshot};

/// About 100 MB of commits and offsets. Beyond either limit, samples are thinned.
const MOST_ENTRIES: usize = 4_000_000;
const MOST_SAMPLES: usize = 600;

/// How far back a history that slides goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Horizon {
    /// Also how long a commit that once moved must stand still to be frozen.
    pub span: Duration,
    /// This many earlier samples are kept, however old.
    pub least: usize,
}

#[derive(Debug, Clone)]
pub struct History {
    earlier: Vec<Snapshot>,
    latest: Snapshot,
    /// `None` for a fixed window, which forgets nothing.
    pub horizon: Option<Horizon>,
    /// Reaches further back than the samples. It is empty after one look without a horizon.
    pub memory: Memory,
    pub probes: Probes,
    /// What the cluster held of the time before this run's first sample.
    pub past: Option<Arc<Past>>,
    /// Set while at least this much of the past stands in for a window. Each group then has a window of its own.
    pub past_window: Option<Duration>,
}

impl History {
    pub fn new(first: Snapshot, horizon: Option<Horizon>) -> Self {
        let (mut memory, probes) = (Memory::default(), Probes::default());
        if horizon.is_some() {
            memory.update(&first, None, &probes);
        }
        Self { earlier: Vec::new(), latest: first, horizon, memory, probes, past: None, past_window: None }
    }

    pub fn push(&mut self, snapshot: Snapshot) {
        // Rates divide by time, so a clock that was set back starts the history anew.
        if snapshot.taken_at < self.latest.taken_at {
            *self = Self::new(snapshot, self.horizon);
            return;
        }
        if snapshot.taken_at > self.latest.taken_at {
            self.leave_past(&snapshot);
        }
        if self.earlier.is_empty() && self.memory.groups.is_empty() {
            self.memory.update(&self.latest, None, &self.probes);
        }
        self.memory.update(&snapshot, Some(&self.latest), &self.probes);
        self.forget_answers(&snapshot);
        let before = std::mem::replace(&mut self.latest, snapshot);
        if before.taken_at < self.latest.taken_at {
            self.earlier.push(before);
        }
        if let Some(Horizon { span, least }) = self.horizon {
            let beyond = self.earlier.iter().take_while(|it| self.seconds_before_latest(it) >= span.as_secs_f64());
            // The newest of those stays, so that the whole span is covered.
            self.earlier.drain(..beyond.count().saturating_sub(1).min(self.earlier.len().saturating_sub(least)));
        }
        let count = self.earlier.len();
        if count > MOST_SAMPLES || (count > 8 && count * entries(&self.latest) > MOST_ENTRIES) {
            self.thin();
        }
    }

    /// The past belongs to the run that read it, which a sample beyond the horizon is no part of.
    fn leave_past(&mut self, next: &Snapshot) {
        if self.past_window.take().is_some() {
            self.earlier.clear();
        }
        let reach = self.horizon.map(|horizon| horizon.span.saturating_add(horizon.span / 4));
        self.past
            .take_if(|past| reach.is_some_and(|reach| next.taken_at.duration_since(past.until).unsigned_abs() > reach));
    }

    /// Replaces the samples before the latest, and returns those that it had.
    pub(super) fn set_earlier(&mut self, samples: Vec<Snapshot>) -> Vec<Snapshot> {
        std::mem::replace(&mut self.earlier, samples)
    }

    /// Ends a fixed window at its last sample that measured anything. What went wrong after that
    /// becomes a problem of that sample. Returns by how many seconds the end moved.
    pub fn drop_failed_end(&mut self) -> Option<f64> {
        let last_good = self.earlier.iter().rposition(|sample| !sample.is_failure());
        self.earlier.truncate(last_good.filter(|_| self.horizon.is_none() && self.latest.is_failure())? + 1);
        let failed = std::mem::replace(&mut self.latest, self.earlier.pop()?);
        self.latest.problems.extend(failed.problems);
        Some(-self.seconds_since(failed.taken_at))
    }

    /// Keeps the first sample, every other one after it, and those around the latest steps back.
    fn thin(&mut self) {
        let samples: Vec<_> = self.samples().collect();
        let steps: Vec<_> =
            (1..samples.len()).rev().filter(|index| went_back(samples[index - 1], samples[*index])).take(2).collect();
        let mut indices = 0_usize..;
        self.earlier.retain(|_| {
            indices.next().is_some_and(|it| it % 2 == 0 || steps.contains(&it) || steps.contains(&(it + 1)))
        });
    }

    /// A read holds while a commit rests on it and the log is the same one. A failure is tried again.
    fn forget_answers(&mut self, next: &Snapshot) {
        self.probes.keys.clear();
        self.probes.search.clear();
        self.probes.transactions.clear();
        let lap = |snapshot: &Snapshot| snapshot.taken_at.as_second() / 300;
        let same_lap = lap(next) == lap(&self.latest);
        self.probes.configs.retain(|topic, _| same_lap && next.topics.contains_key(topic));
        if self.probes.reads.is_empty() {
            return;
        }
        let mut resting = BTreeSet::new();
        for commits in next.groups.iter().flat_map(|group| &group.commits) {
            for topic in commits.topics() {
                let offsets = commits.of_topic(topic).iter();
                resting.extend(
                    offsets.filter_map(|(partition, commit)| Some((topic, *partition, *commit.as_ref().ok()?))),
                );
            }
        }
        self.probes.reads.retain(|Position { topic, partition, offset, .. }, read| {
            let log_in =
                |snapshot: &Snapshot| snapshot.topics.get(topic).and_then(|it| Some((it.id, it.log(*partition)?)));
            let (Some((old_id, old)), Some((id, log))) = (log_in(&self.latest), log_in(next)) else { return false };
            let in_use = resting.contains(&(topic, *partition, *offset)) || [log.start, log.stable].contains(offset);
            in_use
                && id == old_id
                && log.high_watermark >= old.high_watermark
                && !matches!(read, Read::Failed(_) | Read::Damaged(Damage { next: None, .. }))
        });
    }

    pub fn latest(&self) -> &Snapshot {
        &self.latest
    }

    /// Oldest first.
    pub fn samples(&self) -> impl DoubleEndedIterator<Item = &Snapshot> + Clone {
        self.earlier.iter().chain([&self.latest])
    }

    /// Those of the samples by which a group is judged.
    pub fn samples_of<'a>(&'a self, group: &'a str) -> impl DoubleEndedIterator<Item = &'a Snapshot> + Clone {
        self.samples().filter(move |sample| !sample.is_past || sample.group(group).is_some())
    }

    /// Like `window_seconds`, for one group.
    pub fn window_of(&self, group: &str) -> Option<f64> {
        let first = self.samples_of(group).next().filter(|first| !std::ptr::eq(*first, &self.latest))?;
        Some(self.seconds_before_latest(first))
    }

    /// The seconds from the first sample to the last. `None` for a single look.
    pub fn window_seconds(&self) -> Option<f64> {
        self.earlier.first().map(|first| self.seconds_before_latest(first))
    }

    pub fn seconds_before_latest(&self, sample: &Snapshot) -> f64 {
        self.seconds_since(sample.taken_at)
    }

    pub fn seconds_since(&self, time: jiff::Timestamp) -> f64 {
        self.latest.taken_at.duration_since(time).as_secs_f64()
    }
}

/// Whether any commit or log end went back from one sample to the next.
fn went_back(before: &Snapshot, after: &Snapshot) -> bool {
    let commit_did = after.groups.iter().any(|group| {
        let (Ok(new), Some(Ok(old))) = (&group.commits, before.group(&group.name).map(|it| &it.commits)) else {
            return false;
        };
        new.iter().any(
            |(topic, partition, new)| matches!((old.get(topic, partition), new), (Some(Ok(old)), Ok(new)) if new < old),
        )
    });
    let mut topics = after.topics.iter().filter_map(|(name, new)| Some((before.topics.get(name)?, new)));
    commit_did
        || topics.any(|(old, new)| {
            let count = new.partitions.as_ref().map_or(0, Vec::len);
            (0..).take(count).any(|partition| {
                old.log(partition)
                    .zip(new.log(partition))
                    .is_some_and(|(old, new)| new.high_watermark < old.high_watermark)
            })
        })
}

fn entries(snapshot: &Snapshot) -> usize {
    let commits: usize = snapshot.groups.iter().flat_map(|group| &group.commits).map(|commits| commits.count()).sum();
    let partitions: usize = snapshot.topics.values().flat_map(|topic| &topic.partitions).map(Vec::len).sum();
    // A partition takes twice the room of a commit, a follower thrice, and a snapshot some of its own.
    commits + 2 * partitions + 3 * snapshot.replicas.followers.len() + 100
}
