//! A topic whose input has surged, with the groups that fall behind on it.

use std::collections::BTreeMap;

use super::{Incident, Kind, Part, reading_on};
use crate::analysis::GroupReport;
use crate::analysis::change::Shift;
use crate::analysis::finding::Code;
use crate::analysis::time::{self, Time};
use crate::snapshot::Snapshot;
use crate::words::{self, count, duration, rate};

pub const CAUSE: &str = "A producer writes far more than before: a backfill, a retry storm, or real demand. The consumers were not seen to slow down.";
pub const STEP: &str = "Ask the owner of the topic's producers whether that is meant, and how long it will last. Once it ends, the lag drains by itself.";

pub fn rise(topic: &str, Shift { since, before, after }: &Shift, now: Time) -> String {
    let (at, ago) = (time::timestamp(*since), duration(now - since));
    format!(
        "Input on {topic} rose from {} to {} offsets a second at about {at:.0}, {ago} ago",
        rate(*before),
        rate(*after)
    )
}

pub fn find(look: &Snapshot, free: &[&GroupReport], all: &[&GroupReport]) -> Vec<Incident> {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for group in free {
        if let Some((topic, shift)) = group.findings.iter().find_map(|finding| finding.surge.as_deref()) {
            by_topic.entry(topic).or_default().push((*group, shift));
        }
    }
    let incidents = by_topic.into_iter().map(|(topic, mut behind)| {
        // Each group has its own estimate, and the middle one stands for all.
        behind.sort_by(|a, b| a.1.since.total_cmp(&b.1.since));
        let (shift, groups) = (behind[behind.len() / 2].1, Vec::from_iter(behind.iter().map(|(group, _)| *group)));
        let falls = if groups.len() == 1 { "falls" } else { "fall" };
        let summary = format!(
            "{}, and {} {falls} behind.",
            rise(topic, shift, time::of(look.taken_at)),
            count(groups.len(), "group")
        );
        let mut evidence = vec!["Their commits move, and their lag began to grow only then.".to_owned()];
        let others = words::some_of(reading_on(all, &[topic].into()).iter().map(|group| &group.name));
        evidence.extend((!others.is_empty()).then(|| format!("Keeping up with it: {others}.")));
        let (kind, since) = (Kind::TrafficSurge { topic: topic.clone() }, Some(time::timestamp(shift.since)));
        Incident::new(kind, &groups, since, summary, Part::Told(&[Code::TrafficSurge])).explained(evidence, CAUSE, STEP)
    });
    incidents.collect()
}
