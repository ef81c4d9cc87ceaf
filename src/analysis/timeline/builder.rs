//! Follows a run or a recording from look to look, and notes what is new in each group's activity.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::Timestamp;

use super::event::{self, Event, EventKind};
use super::points::{Offsets, Points};
use super::stalls::{self, Stalls};
use super::surges;
use crate::analysis::activity::{GroupActivity, offset_at};
use crate::analysis::criteria::{Criteria, GroupCriteria};
use crate::analysis::facts::Partition;
use crate::analysis::incidents::moments::{self, Moment};
use crate::analysis::leaps::Leap;
use crate::analysis::observations::Observations;
use crate::analysis::reading::{self, Reading};
use crate::analysis::thresholds::RECENT;
use crate::analysis::time::{self, LONG_AGO, Time};
use crate::analysis::{backlogs, progress};
use crate::snapshot::{Group, Name, TopicPartition};

/// By how many seconds the samples of two runs may be out of order in a recording, since each is written when its look
/// ends.
const LATE_LINE: f64 = 60.0;

/// The part of the time that is shown.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span {
    /// `None` for all that there is.
    pub length: Option<Duration>,
    /// A start time, in place of the length.
    pub since: Option<Timestamp>,
    /// `None` for the last look.
    pub until: Option<Timestamp>,
}

impl Span {
    /// `latest` is the time of the last look.
    pub fn times(self, latest: Timestamp) -> RangeInclusive<Timestamp> {
        let end = self.until.map_or(latest, |until| until.min(latest));
        self.since.or_else(|| end.checked_sub(self.length?).ok()).unwrap_or(Timestamp::MIN)..=end
    }
}

#[derive(Debug, Clone, Default)]
pub struct Timeline {
    pub points: Points,
    /// Oldest first.
    pub events: Vec<Event>,
}

pub struct TimelineBuilder {
    span: Span,
    criteria: Criteria,
    cluster_id: Option<Name>,
    latest: Option<Timestamp>,
    groups: BTreeMap<Name, GroupTimeline>,
}

#[derive(Default)]
struct GroupTimeline {
    seen_at: Option<Time>,
    points: Points,
    group_events: Vec<Event>,
    partitions: BTreeMap<TopicPartition, (Stalls, Vec<Leap>)>,
}

impl TimelineBuilder {
    pub fn new(span: Span, criteria: Criteria) -> Self {
        Self { span, criteria, cluster_id: None, latest: None, groups: BTreeMap::new() }
    }

    /// Adds the latest look, and what is known of the time since the look before.
    pub fn add_latest(&mut self, observed: &Observations) {
        let look = observed.latest();
        let is_elsewhere = self.cluster_id.as_ref().zip(look.cluster_id.as_ref()).is_some_and(|(a, b)| a != b);
        if is_elsewhere || self.latest.is_some_and(|latest| time::of(latest) - observed.now() > LATE_LINE) {
            *self = Self::new(self.span, self.criteria.clone());
        }
        self.cluster_id = look.cluster_id.clone().or(self.cluster_id.take());
        self.latest = self.latest.max(Some(look.taken_at));
        let rows = look.groups.iter().flat_map(|group| &group.commits).map(|commits| commits.count()).sum();
        let searched = observed.probes.search.keys().map(|(.., time)| *time);
        let drawn = observed.past.iter().flat_map(|past| past.times.iter().copied());
        let times = if observed.past.is_some() { searched.chain(drawn).collect() } else { BTreeSet::new() };
        for group in look.groups.iter().filter(|group| group.commits.is_ok()) {
            let timeline = self.groups.entry(group.name.clone()).or_default();
            if timeline.seen_at.is_none_or(|seen_at| seen_at <= observed.now()) {
                timeline.add(
                    observed,
                    group,
                    &self.criteria.of(&group.name),
                    (self.span.times(look.taken_at), &times),
                    rows,
                );
            }
        }
    }

    /// Groups without a point in the span are left out.
    pub(super) fn finish(mut self) -> BTreeMap<Name, Timeline> {
        let Some(times) = self.latest.map(|at| self.span.times(at)) else { return BTreeMap::new() };
        let stops = self.groups.iter().flat_map(|(name, group)| group.stops().into_iter().map(|it| (name.clone(), it)));
        let stops = Vec::from_iter(stops);
        let count = stops.len();
        moments::each_coincidence(stops, count, time::of(*times.end()), |coincidence| {
            let (at, others) = (time::timestamp(coincidence.at()), coincidence.members.len() - 1);
            for (name, _) in coincidence.members.iter().filter(|_| coincidence.is_shared_stop()) {
                let event = Event { at, partition: None, kind: EventKind::StoppedTogether { others } };
                self.groups.entry(name.clone()).and_modify(|group| group.group_events.push(event));
            }
            coincidence.is_shared_stop()
        });
        self.groups.into_iter().filter_map(|(name, group)| Some((name, group.finish(&times)?))).collect()
    }
}

impl GroupTimeline {
    fn add(
        &mut self,
        observed: &Observations,
        group: &Group,
        criteria: &GroupCriteria,
        (shown, times): (RangeInclusive<Timestamp>, &BTreeSet<Timestamp>),
        all_rows: usize,
    ) {
        let (now, rows) = (observed.now(), reading::of_group(observed, group, criteria));
        let seen_at = self.seen_at.replace(now).unwrap_or(LONG_AGO);
        let one_look = GroupActivity::of_one_look(group, observed.latest());
        let activity = observed.activity.groups.get(&group.name).unwrap_or(&one_look);
        let partitions = backlogs::partitions(observed, group, &rows);

        let is_shown = |(topic, _): &TopicPartition| !observed.latest().other_topics.contains(topic);
        let has_past = observed.past.as_ref().is_some_and(|past| past.of(&group.name).is_some());
        if has_past {
            for (at, mut offsets) in
                past_points(observed, activity, &partitions, &rows, times, seen_at.max(time::of(*shown.start())))
            {
                offsets.retain(|(place, _)| is_shown(place));
                if shown.contains(&at) {
                    self.points.add(at, true, offsets, *shown.start(), all_rows);
                }
            }
        }
        if shown.contains(&observed.latest().taken_at) {
            let offsets = |row: &Reading| Offsets {
                committed: row.committed(),
                log_end: row.log().map(|it| it.high_watermark),
                lag: row.lag(),
                is_unknown: row.fault().is_some(),
            };
            let offsets = rows
                .iter()
                .map(|row| (row.partition_id(), offsets(row)))
                .filter(|(place, _)| is_shown(place))
                .collect();
            self.points.add(observed.latest().taken_at, false, offsets, *shown.start(), all_rows);
        }

        // The offsets topic corrects what looks have shown of the members.
        let first_logged = observed.past.as_ref().and_then(|past| Some(past.of(&group.name)?.members.first()?.at));
        let members_since = first_logged.map_or(seen_at, |at| seen_at.min(time::of(at) - 0.001));
        self.group_events.retain(|event| time::of(event.at) <= members_since);
        self.group_events.extend(event::of_members(&activity.members, members_since));

        let (progress, _) = progress::of_group(observed, group, &rows, criteria);
        let mut ended = stalls::ended(observed, activity, &partitions, criteria, seen_at);
        for (index, (row, partition)) in
            rows.iter().zip(&partitions).enumerate().filter(|(_, (row, _))| is_shown(&row.partition_id()))
        {
            let (stalls, leaps) = self.partitions.entry(row.partition_id()).or_default();
            // Later commits can show that a step was no skip.
            let since = seen_at.min(now - RECENT).max(partition.commits.first().map_or(now, |first| first.at + 0.001));
            leaps.retain(|leap| leap.at < since);
            if let Some(log) = row.log() {
                leaps.extend(progress::steps(observed, activity, partition, log, row.is_share()).leaps(since));
            }
            ended.remove(&index).into_iter().flatten().for_each(|stall| stalls.add(stall));
            let verdict = progress.get(index).and_then(|(progress, _)| progress.verdict);
            stalls.update(partition, verdict, leaps, now);
        }
    }

    /// Gives a moment for each time that the group stopped, on however many partitions.
    fn stops(&self) -> Vec<Moment> {
        let mut moments = Vec::from_iter(self.partitions.values().flat_map(|(stalls, _)| stalls.moments()));
        moments.sort_by(|a, b| b.earliest.total_cmp(&a.earliest));
        moments.dedup_by(|earlier, kept| earlier.latest >= kept.earliest);
        moments
    }

    fn finish(mut self, times: &RangeInclusive<Timestamp>) -> Option<Timeline> {
        self.points.start_at(*times.start());
        let start = self.points.all().first()?.at;
        let mut events = self.group_events;
        for (place, (stalls, leaps)) in self.partitions {
            let kinds = stalls.events(time::of(start)).into_iter().chain(leaps.iter().map(event::of_leap));
            events.extend(kinds.map(|(at, kind)| Event {
                at: time::timestamp(at),
                partition: Some(place.clone()),
                kind,
            }));
        }
        events.extend(surges::events(&self.points));
        events.extend(self.points.peak().map(|(at, lag)| Event { at, partition: None, kind: EventKind::Peak { lag } }));
        events.retain(|event| times.contains(&event.at));
        events.sort_by_key(|event| event.at);
        Some(Timeline { points: self.points, events })
    }
}

/// Gives the group's offsets at each time for which the log ends of all its partitions are known.
fn past_points(
    observed: &Observations,
    activity: &GroupActivity,
    partitions: &[Partition],
    rows: &[Reading],
    times: &BTreeSet<Timestamp>,
    after: Time,
) -> Vec<(Timestamp, Vec<(TopicPartition, Offsets)>)> {
    let first_commit = partitions.iter().filter_map(|partition| Some(partition.commits.first()?.at)).reduce(f64::min);
    let start = activity.since.max(first_commit.unwrap_or(activity.since));
    let hidden_from = activity.past.known().and_then(|known| known.pending_since).map(time::timestamp);

    let offsets = |partition: &Partition, row: &Reading, at: Timestamp| {
        let (time, log) = (time::of(at), row.log());
        let end = partition.ends.exactly(time);
        let was_searched = || observed.probes.search.contains_key(&(partition.topic.clone(), partition.number, at));
        (end.is_some() || log.is_none() || was_searched()).then_some(())?;
        let committed = offset_at(partition.commits, time);
        // A commit proves that the log had got that far, even if timestamps that are out of order say otherwise.
        let end = end.map(|end| {
            committed.filter(|it| log.is_some_and(|log| *it <= log.high_watermark)).map_or(end, |it| it.max(end))
        });
        let had_no_commit = partition.commits.first().is_none_or(|first| first.is_move());
        let is_unknown = end.is_none() || (committed.is_none() && !had_no_commit);
        Some((
            row.partition_id(),
            Offsets { committed, log_end: end, lag: end.zip(committed).map(|(end, it)| end - it), is_unknown },
        ))
    };
    let times =
        times.iter().copied().filter(|at| time::of(*at) > after && (start..observed.now()).contains(&time::of(*at)));
    let points = times.filter(|at| hidden_from.is_none_or(|hidden| *at <= hidden)).filter_map(|at| {
        Some((
            at,
            partitions.iter().zip(rows).map(|(partition, row)| offsets(partition, row, at)).collect::<Option<_>>()?,
        ))
    });
    points.collect()
}
