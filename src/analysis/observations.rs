//! All that a run knows: its latest look, the answers to the questions that this raised, and the activity so far.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::activity::Activity;
use super::thresholds::{LATEST_SKIP, RECENT};
use super::time::{self, Time};
use crate::snapshot::{Answers, Damage, GroupPasts, Name, Position, Probes, Read, Search, Snapshot, TopicConfig};

/// Topic settings and quotas are read again after this many seconds.
const CONFIG_SECONDS: i64 = 300;
const QUOTA_SECONDS: i64 = 60;

/// What `--window` asks for. A commit that rests for the whole of it is `frozen`, and rates are measured over it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Window {
    #[default]
    None,
    /// From the run's first look to its latest.
    WholeRun,
    Last(Duration),
}

#[derive(Debug, Clone)]
pub struct Observations {
    latest: Snapshot,
    pub probes: Probes,
    /// After a single look, this holds only the groups whose past was read.
    pub activity: Activity,
    pub window: Window,
    /// What was read of the offsets topic after the latest look.
    pub past: Option<GroupPasts>,
    /// Set if the past of every group was asked for, to the start of that span.
    pub asked_since: Option<Timestamp>,
    pub cluster_id: Option<Name>,
    first_at: Time,
    previous_at: Option<Time>,
    /// The times of the recent looks that measured nothing.
    failures: Vec<Time>,
    /// The last look that measured anything. Kept only while the latest look has failed.
    last_success: Option<Snapshot>,
}

impl Observations {
    pub fn new(first: Snapshot, window: Window) -> Self {
        let first_at = time::of(first.taken_at);
        Self {
            cluster_id: first.cluster_id.clone(),
            failures: Vec::from_iter(first.is_failure().then_some(first_at)),
            latest: first,
            probes: Probes::default(),
            activity: Activity::default(),
            window,
            past: None,
            asked_since: None,
            first_at,
            previous_at: None,
            last_success: None,
        }
    }

    /// Goes on from what earlier runs have seen.
    pub fn resume(activity: Activity, first: Snapshot, window: Window) -> Self {
        let mut observed = Self::new(first, window);
        let groups = observed.latest.groups.iter().filter_map(|group| activity.groups.get(&group.name));
        let seen_at = groups.flat_map(|group| group.topics.values()).map(|topic| topic.seen_at).reduce(f64::max);
        if seen_at.is_none_or(|seen_at| seen_at <= observed.now()) {
            (observed.activity, observed.previous_at) = (activity, seen_at);
        }
        observed.remember_latest();
        observed.activity.trim(&observed.latest);
        observed
    }

    pub fn push(&mut self, look: Snapshot) {
        // Rates divide by time, so a clock that was set back starts the observations anew.
        if look.taken_at < self.latest.taken_at {
            *self = Self::new(look, self.window);
            return;
        }
        if self.previous_at.is_none() {
            self.remember_latest();
        }
        self.forget_answers(&look);
        self.cluster_id = look.cluster_id.clone().or(self.cluster_id.take());
        let before = std::mem::replace(&mut self.latest, look);
        if before.taken_at == self.latest.taken_at {
            return self.remember_latest();
        }
        (self.past, self.previous_at) = (None, Some(time::of(before.taken_at)));
        self.remember_latest();
        self.activity.trim(&self.latest);

        let start = self.now() - self.recent_seconds();
        self.failures.retain(|at| *at >= start);
        if !self.latest.is_failure() {
            self.last_success = None;
            return;
        }
        self.failures.push(self.now());
        if !before.is_failure() {
            self.last_success = Some(before);
        }
    }

    /// Adds every group of the latest look to the activity, which a single look does not need otherwise.
    pub fn remember_latest(&mut self) {
        self.activity.add_look(&self.latest, |_| true);
        self.activity.add_search(&self.probes.search, &self.latest);
    }

    /// Adds a read of the offsets topic to any earlier one after the same look. Without `keeps_commits`, only the
    /// activity keeps the commits, which halves their memory.
    pub fn add_past(&mut self, mut past: GroupPasts, keeps_commits: bool) {
        self.activity.add_look(&self.latest, |_| false);
        self.activity.distrust_timestamps(&self.probes.misdated);
        self.activity.add_search(&self.probes.search, &self.latest);
        self.activity.add_pasts(&mut past, &self.latest, keeps_commits);
        self.asked_since = past.asked_since.or(self.asked_since);
        match &mut self.past {
            Some(earlier) if earlier.until == past.until && past.asked_since.is_none() => {
                earlier.groups.append(&mut past.groups)
            }
            none => *none = Some(past),
        }
    }

    pub fn add_answers(&mut self, Answers { search, reads, mut configs, quotas, mut last_writes }: Answers) {
        self.probes.last_writes.append(&mut last_writes);
        self.add_search(search);
        self.probes.reads.extend(reads);
        self.probes.configs.append(&mut configs);
        self.probes.quotas = quotas.or(self.probes.quotas.take());
    }

    pub fn add_search(&mut self, mut search: Search) {
        self.activity.add_search(&search, &self.latest);
        self.probes.search.append(&mut search);
    }

    /// Marks topics whose timestamps are wrong, so that no rate or past lag rests on them.
    pub fn add_misdated(&mut self, topics: impl Iterator<Item = Name>) {
        self.probes.misdated.extend(topics);
        self.activity.distrust_timestamps(&self.probes.misdated);
    }

    /// Takes the answers that a recording has for the latest look.
    pub fn set_probes(&mut self, probes: Probes) {
        self.activity.add_search(&probes.search, &self.latest);
        self.probes = probes;
    }

    /// Ends the run at its last look that measured anything, and adds the later failure to that look's problems.
    /// Returns by how many seconds the end moved.
    pub fn drop_failed_end(&mut self) -> Option<f64> {
        let last_success = self.last_success.take_if(|_| self.window == Window::WholeRun)?;
        let failed = std::mem::replace(&mut self.latest, last_success);
        let now = self.now();
        self.latest.problems.extend(failed.problems);
        self.failures.retain(|at| *at < now);
        self.previous_at = Some(self.first_at).filter(|first_at| *first_at < now);
        Some(-self.seconds_since(failed.taken_at))
    }

    /// Drops the answers that the next look outdates. A record is kept while a commit still points at it in the same
    /// log. A failed read is dropped, so that it is tried again.
    fn forget_answers(&mut self, next: &Snapshot) {
        self.probes.keys.clear();
        self.probes.search.clear();
        self.probes.misdated.clear();
        self.probes.transactions.clear();
        self.probes.after_look.clear();
        self.probes.last_writes.retain(|(topic, partition), newest| {
            let end_in = |look: &Snapshot| {
                look.topics.get(topic).and_then(|it| Some((it.id, it.log(*partition)?.high_watermark)))
            };
            newest.is_ok() && end_in(next).is_some() && end_in(next) == end_in(&self.latest)
        });
        let same_lap = |seconds| next.taken_at.as_second() / seconds == self.latest.taken_at.as_second() / seconds;
        self.probes.configs.retain(|topic, _| same_lap(CONFIG_SECONDS) && next.topics.contains_key(topic));
        self.probes.quotas.take_if(|_| !same_lap(QUOTA_SECONDS));
        if self.probes.reads.is_empty() {
            return;
        }

        let commits = next.groups.iter().flat_map(|group| &group.commits).flat_map(|commits| commits.iter());
        let resting: BTreeSet<_> =
            commits.filter_map(|(topic, partition, commit)| Some((topic, partition, *commit.as_ref().ok()?))).collect();
        self.probes.reads.retain(|Position { topic, partition, offset, .. }, read| {
            let log_in = |look: &Snapshot| look.topics.get(topic).and_then(|it| Some((it.id, it.log(*partition)?)));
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

    pub fn config(&self, topic: &str) -> Option<&TopicConfig> {
        self.probes.configs.get(topic)?.as_ref().ok()
    }

    pub fn now(&self) -> Time {
        time::of(self.latest.taken_at)
    }

    pub fn seconds_since(&self, time: Timestamp) -> f64 {
        self.latest.taken_at.duration_since(time).as_secs_f64()
    }

    /// Gives the length of `--window`, or `None` without one and for the first look of a run.
    pub fn asked_window(&self) -> Option<f64> {
        match self.window {
            Window::None => None,
            Window::WholeRun => Some(self.now() - self.first_at).filter(|seconds| *seconds > 0.0),
            Window::Last(length) => Some(length.as_secs_f64()),
        }
    }

    /// The seconds over which rates are measured and events are flagged. They reach at least to the look before, so
    /// that runs which are far apart miss no event.
    pub fn recent_seconds(&self) -> f64 {
        self.asked_window().unwrap_or(RECENT).max(self.previous_at.map_or(0.0, |at| self.now() - at))
    }

    /// Rewinds and skips are flagged from this time on. A single look reaches no further back than `--since` asks.
    pub fn events_since(&self) -> Time {
        let recent = self.now() - self.recent_seconds();
        match (self.asked_since, self.previous_at) {
            (Some(asked), None) => recent.max(time::of(asked)),
            _ => recent,
        }
    }

    /// A skip is a finding from this time on, where the past was asked for. Its flag ends sooner.
    pub fn skips_since(&self) -> Time {
        let asked = self.asked_since.map(|asked| time::of(asked).max(self.now() - LATEST_SKIP));
        self.events_since().min(asked.unwrap_or(f64::INFINITY))
    }

    /// Gives how many of the recent seconds looks have covered, or `None` for a single look.
    pub fn sampled_seconds(&self) -> Option<f64> {
        let first_at = self.previous_at?.min(self.first_at);
        Some((self.now() - first_at).min(self.recent_seconds())).filter(|seconds| *seconds > 0.0)
    }

    /// Counts the recent looks that measured nothing.
    pub fn failures(&self) -> usize {
        self.failures.len()
    }
}
