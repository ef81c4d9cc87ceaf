//! What `history` shows: the timelines, and the state at their end.

use std::collections::BTreeMap;

use super::builder::{Timeline, TimelineBuilder};
use super::event::{Event, EventKind};
use crate::analysis::incidents::{Incident, Kind};
use crate::analysis::{GroupReport, Observations, Report, coverage};
use crate::snapshot::{Fault, FaultKind, Name, Problem};
use crate::words;

pub struct HistoryReport {
    /// The report of the last sample.
    pub report: Report,
    timelines: BTreeMap<Name, Timeline>,
    pub is_replay: bool,
}

impl HistoryReport {
    pub fn new(observed: &Observations, mut report: Report, builder: TimelineBuilder, is_replay: bool) -> Self {
        let mut timelines = builder.finish();
        if let Some(past) = &observed.past {
            // A recording has samples of its own, so a past that could not be read is no error in a replay.
            if !is_replay || (observed.asked_since.is_some() && observed.sampled_seconds().is_none()) {
                report.problems.extend(coverage::problems(observed));
                timelines.retain(|name, _| past.of(name).is_some());
            }
            report.add_notes([coverage::cutoffs(past), coverage::cautions(past, observed)].concat());
        }
        report.incidents.iter().for_each(|incident| add_shared_stop(&mut timelines, incident));
        let is_gone = |name: &&Name| report.groups.binary_search_by(|group| group.name.cmp(name)).is_err();
        let gone = words::some_of(timelines.keys().filter(is_gone));
        if !gone.is_empty() {
            report.add_notes([format!("the last sample lacks {gone}. Name a group to see it up to its last.")]);
        }
        for group in &mut report.groups {
            let first = timelines.get(&group.name).and_then(|it| Some(it.points.all().first()?.at));
            group.covered_since = if is_replay { first } else { group.covered_since.or(first) };
            if first.is_none() && !report.problems.iter().any(|it| it.group.as_ref() == Some(&group.name)) {
                let why = "nothing is known of it in that span. Choose a later --until, or leave that out.";
                report.problems.push(Problem::of_group(&group.name, Fault::new(FaultKind::Unmeasured, why)));
            }
        }
        let spans = timelines.values().map(|it| it.points.seconds());
        (report.has_past, report.window_seconds) = (true, spans.reduce(f64::max).filter(|seconds| *seconds > 0.0));
        Self { report, timelines, is_replay }
    }

    pub fn timeline(&self, group: &GroupReport) -> Option<&Timeline> {
        self.timelines.get(&group.name)
    }
}

/// Adds the event for a shared stop that still lasts. The other groups in it need not have a timeline.
fn add_shared_stop(timelines: &mut BTreeMap<Name, Timeline>, incident: &Incident) {
    let (Kind::StoppedTogether { .. }, Some(at)) = (&incident.kind, incident.since) else { return };
    let kind = EventKind::StoppedTogether { others: incident.groups.len() - 1 };
    for (_, Timeline { points, events }) in timelines.iter_mut().filter(|(name, _)| incident.has(name)) {
        if points.all().first().zip(points.all().last()).is_some_and(|(first, last)| (first.at..=last.at).contains(&at))
        {
            events.retain(|it| it.kind.name() != kind.name() || it.at.duration_since(at).as_secs().abs() > 60);
            events.insert(events.partition_point(|it| it.at < at), Event { at, partition: None, kind: kind.clone() });
        }
    }
}
