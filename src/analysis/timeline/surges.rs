//! When a topic's input surged, and the group's lag grew with it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::event::{Event, EventKind};
use super::points::Points;
use crate::analysis::change::{Onset, Shift};
use crate::analysis::thresholds::{CHANCE_RECORDS, IN_DOUBT, SLOW_COMMIT_INTERVAL};
use crate::analysis::time::{self, Time};
use crate::analysis::trend::Trough;
use crate::snapshot::TopicPartition;

pub fn events(points: &Points) -> Vec<Event> {
    let (partitions, mut events) = (Vec::from_iter(points.partitions()), Vec::new());
    for topic in partitions.chunk_by(|a, b| a.0 == b.0) {
        events.extend(of_topic(points, topic).into_iter().map(|Shift { since, before, after }| Event {
            at: time::timestamp(since),
            partition: None,
            kind: EventKind::TrafficSurge { topic: topic[0].0.clone(), before, after },
        }));
    }
    events
}

fn of_topic(points: &Points, partitions: &[&TopicPartition]) -> Vec<Shift> {
    // For each time: the partitions that were measured, their log ends and their lags.
    let mut sums = BTreeMap::<Timestamp, (usize, f64, f64)>::new();
    for (at, offsets) in partitions.iter().flat_map(|partition| points.of(partition)) {
        if let (Some(end), Some(lag)) = (offsets.log_end, offsets.lag) {
            let sum = sums.entry(at).or_default();
            *sum = (sum.0 + 1, sum.1 + end as f64, sum.2 + lag as f64);
        }
    }
    let whole = sums.into_iter().filter(|(_, sum)| sum.0 == partitions.len());
    let (ends, lags): (Vec<_>, Vec<_>) =
        whole.map(|(at, (_, end, lag))| (end, Trough { at: time::of(at), lag })).unzip();
    let written = |from: Time, to: Time| {
        let end_at = |time: Time| ends[lags.partition_point(|it| it.at < time)];
        end_at(to) - end_at(from)
    };

    // A surge ends where lag peaks. A stop or a burst makes a peak too, but without input that stays high.
    let mut surges = Vec::<Shift>::new();
    for (index, peak) in lags.iter().enumerate().filter(|(_, it)| it.lag > CHANCE_RECORDS) {
        let mut later = lags[index..].iter().take_while(|it| it.at - peak.at <= SLOW_COMMIT_INTERVAL);
        if later.any(|it| it.lag > peak.lag) {
            continue;
        }
        let onset = Onset::find(&lags[..=index], lags[..=index].iter().map(|it| it.at));
        let is_new = |it: &Shift| {
            peak.lag > IN_DOUBT * it.after
                && surges.iter().all(|known| (known.since - it.since).abs() > SLOW_COMMIT_INTERVAL)
        };
        surges.extend(onset.and_then(|onset| onset.surge(written, written)).filter(is_new));
    }
    surges
}
