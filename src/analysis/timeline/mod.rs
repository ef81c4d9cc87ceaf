//! Lag over a span, and what happened in it. Each sample is judged as `watch` would have judged it.

mod event;
mod members;
mod partition;
mod points;
mod report;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Criteria, GroupReport, History, Horizon, past};
use crate::snapshot::{GroupPast, Name, Past, Position, Probes, Snapshot, TopicPartition};
use members::MemberEvents;
use partition::PartitionEvents;

pub use event::{Began, Event, EventKind};
pub use points::{Offsets, Points};
pub use report::HistoryReport;

/// That of `watch`, with enough samples to show a pace where they are far apart.
const HORIZON: Horizon = Horizon { span: Duration::from_secs(30), least: 6 };
/// A run records a sample when its look has ended. Another run's later sample may be so far ahead of it in the file.
const LATE_LINE: SignedDuration = SignedDuration::from_mins(1);
const MOST_READS: usize = 200;

/// The part of the samples that is shown.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    /// `None` for all that there is.
    pub length: Option<Duration>,
    /// `None` for the last sample.
    pub until: Option<Timestamp>,
}

#[derive(Debug, Clone, Default)]
pub struct Timeline {
    pub points: Points,
    /// Oldest first.
    pub events: Vec<Event>,
}

/// By group.
type Timelines = BTreeMap<Name, Timeline>;

pub struct TimelineBuilder {
    span: Span,
    criteria: Criteria,
    /// Runs on different groups may share a recording, and each has its own. The latest is the last.
    histories: Vec<History>,
    groups: BTreeMap<Name, GroupEvents>,
}

#[derive(Default)]
struct GroupEvents {
    points: Points,
    members: MemberEvents,
    partitions: BTreeMap<TopicPartition, PartitionEvents>,
}

impl Span {
    /// `latest` is the time of the last sample.
    fn times(self, latest: Timestamp) -> RangeInclusive<Timestamp> {
        let end = self.until.map_or(latest, |until| until.min(latest));
        self.length.and_then(|length| end.checked_sub(length).ok()).unwrap_or(Timestamp::MIN)..=end
    }
}

impl TimelineBuilder {
    pub fn new(span: Span, criteria: Criteria) -> Self {
        Self { span, criteria, histories: Vec::new(), groups: BTreeMap::new() }
    }

    /// Adds the history's latest sample, after its past if it has one.
    pub fn add_latest(&mut self, source: &History) {
        let latest = source.latest();
        let is_unrelated = |own: &History| {
            let clusters = own.latest().cluster_id.as_ref().zip(latest.cluster_id.as_ref());
            let is_clock_set_back = own.latest().taken_at.duration_since(latest.taken_at) > LATE_LINE;
            is_clock_set_back || clusters.is_some_and(|(before, now)| before != now)
        };
        if self.histories.iter().any(is_unrelated) {
            *self = Self::new(self.span, self.criteria);
        }
        let known_until = self.history_of(latest).map(|index| self.histories[index].latest().taken_at);
        if known_until > Some(latest.taken_at) {
            return;
        }
        let past = source.past.as_deref().filter(|past| past.until == latest.taken_at || known_until.is_none());
        if let Some(past) = past {
            // A record that still waits was read for the look.
            let mut probes = Probes { reads: source.probes.reads.clone(), ..Probes::default() };
            probes.reads.extend(past.reads.clone());
            for sample in past::samples(past, latest).filter(|sample| Some(sample.taken_at) > known_until) {
                self.add(sample, &probes, Some(past));
            }
        }
        self.add(latest.clone(), &source.probes, past);
    }

    /// Finds the latest history with any of the sample's groups. A sample without groups continues any.
    fn history_of(&self, sample: &Snapshot) -> Option<usize> {
        let has_its_group = |earlier: &Snapshot| sample.groups.iter().any(|it| earlier.group(&it.name).is_some());
        self.histories.iter().rposition(|it| sample.groups.is_empty() || it.samples().rev().any(has_its_group))
    }

    fn add(&mut self, sample: Snapshot, probes: &Probes, past: Option<&Past>) {
        let (now, times) = (sample.taken_at, self.span.times(sample.taken_at));
        let mut history = match self.history_of(&sample).map(|index| self.histories.remove(index)) {
            Some(mut history) => {
                history.push(sample);
                history
            }
            None => History::new(sample, Some(HORIZON)),
        };
        history.probes = probes.clone();
        let rows = history.latest().groups.iter().flat_map(|group| &group.commits).map(|it| it.count()).sum();
        for group in history.latest().groups.iter().filter(|group| group.commits.is_ok()) {
            let report = GroupReport::new(&history, group, &self.criteria);
            let logged = past.and_then(|past| past.of(&group.name));
            let events = self.groups.entry(group.name.clone()).or_default();
            events.members.add(group, now, logged);
            events.add_rows(&report, now, logged);
            if times.contains(&now) {
                events.points.add(history.latest(), &report.rows, *times.start(), rows);
            }
        }
        self.histories.push(history);
    }

    /// The reads that would tell whether records or only markers waited in the longest stalls.
    pub fn reads(&self, look: &Snapshot) -> Vec<Position> {
        let partitions = self.groups.values().flat_map(|group| &group.partitions);
        let mut stalls: Vec<_> = partitions.flat_map(|(place, events)| events.unread_stalls(place, look)).collect();
        stalls.sort_by(|a, b| b.0.total_cmp(&a.0));
        stalls.into_iter().take(MOST_READS).map(|(_, position)| position).collect()
    }

    /// Groups without a sample in the span are left out.
    pub(super) fn finish(self) -> Timelines {
        let last_at = self.histories.iter().map(|history| history.latest().taken_at).max();
        let Some(times) = last_at.map(|at| self.span.times(at)) else { return Timelines::new() };
        self.groups.into_iter().filter_map(|(name, group)| Some((name, group.finish(&times)?))).collect()
    }
}

impl GroupEvents {
    fn add_rows(&mut self, report: &GroupReport, now: Timestamp, logged: Option<&GroupPast>) {
        for row in &report.rows {
            let commits = logged.and_then(|logged| logged.commits.get(&row.partition_id()));
            self.partitions.entry(row.partition_id()).or_default().add(row, now, commits, &self.members);
        }
    }

    fn finish(mut self, times: &RangeInclusive<Timestamp>) -> Option<Timeline> {
        self.points.start_at(*times.start());
        let start = self.points.all().first()?.at;
        let peak = self.points.peak().map(|(at, lag)| Event { at, partition: None, kind: EventKind::Peak { lag } });
        let of_partitions = self.partitions.into_iter().flat_map(|(place, events)| events.finish(place, start));
        let mut events: Vec<_> = self.members.finish().chain(of_partitions).chain(peak).collect();
        events.retain(|event| times.contains(&event.at));
        events.sort_by_key(|event| event.at);
        Some(Timeline { points: self.points, events })
    }
}
