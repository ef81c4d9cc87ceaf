//! A topic's traffic before its last write, as searches by time show it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::last_write::PartitionLog;
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::{CLOCK_SKEW, IN_DOUBT, SHORTEST_SILENCE};
use crate::analysis::time::{self, Time};
use crate::snapshot::Name;

/// Searches reach back this many times the length of the silence, within the bounds in seconds below.
const REACH: f64 = 8.0;
const REACH_BOUNDS: (f64, f64) = (3600.0, 8.0 * 86_400.0);
/// The rate is measured over at least this many seconds and offsets, if the traffic lasted so long.
const RATE_SECONDS: f64 = 300.0;
const RATE_OFFSETS: i64 = 20;
const FEWEST_OFFSETS: i64 = 10;
/// A silence is far longer than the usual gaps once this many records are missing.
const MISSING_RECORDS: f64 = 20.0;

/// The times to search for, the latest first. Each lies a quarter further back, so that gaps of any length are found.
pub fn times(last_write: Time, now: Time) -> Vec<Time> {
    let reach = (REACH * (now - last_write)).clamp(REACH_BOUNDS.0, REACH_BOUNDS.1);
    let distances = std::iter::successors(Some(2.0), |seconds| Some(seconds * 1.25)).take_while(|it| *it <= reach);
    distances.map(|seconds| (last_write - seconds).floor()).filter(|time| *time > 1.0).collect()
}

/// What the searches of all partitions for one time add up to.
struct Found {
    time: Time,
    /// The first timestamp from that time on.
    next: Time,
    offsets: i64,
    /// Whether nothing older is in the log, so that the time until `next` is no gap.
    is_log_start: bool,
}

impl Found {
    fn gap(&self) -> f64 {
        if self.is_log_start { 0.0 } else { self.next - self.time }
    }
}

/// The last run of writes that has no gap comparable to the present silence.
#[derive(Debug, Clone, Copy)]
pub struct Traffic {
    /// The offsets that came in the last `seconds` of the run.
    offsets: i64,
    pub seconds: f64,
    longest_gap: f64,
    /// Whether the topic has been silent like this before, as it is between the runs of a job.
    pauses_as_a_habit: bool,
}

impl Traffic {
    /// Gives `None` if the searches were not made.
    pub fn before(observed: &Observations, topic: &Name, last_write: Time, silence: f64) -> Option<Self> {
        let all = found(observed, topic, last_write);
        let is_long = |it: &&Found| it.gap() >= (silence / 4.0).max(CLOCK_SKEW);
        let pauses = BTreeSet::from_iter(all.iter().filter(is_long).map(|it| time::timestamp(it.next)));
        let resumed_at = pauses.last().map_or(0.0, |at| time::of(*at));
        let run = || all.iter().filter(|it| it.next >= resumed_at - 0.001);
        let is_enough = |it: &&Found| last_write - it.next >= RATE_SECONDS && it.offsets >= RATE_OFFSETS;
        let first = run().find(is_enough).or(run().next_back())?;
        // Searches that were made for another purpose are too few to show the gaps.
        let furthest = *times(last_write, observed.now()).last()?;
        all.iter().any(|it| it.time == furthest).then(|| Self {
            offsets: first.offsets,
            seconds: last_write - first.next,
            longest_gap: run().filter(|it| !is_long(it)).map(Found::gap).fold(0.0, f64::max),
            pauses_as_a_habit: pauses.len() > 1 || (pauses.len() == 1 && last_write - resumed_at < silence),
        })
    }

    /// Offsets a second.
    pub fn rate(&self) -> Option<f64> {
        (self.seconds > 0.0 && self.offsets > 1).then(|| (self.offsets - 1) as f64 / self.seconds)
    }

    /// A time in which this traffic would almost surely bring a record.
    pub fn seconds_to_a_record(&self) -> f64 {
        self.rate().map_or(0.0, |rate| 6.0 / rate).max(3.0 * self.longest_gap)
    }

    /// Whether the traffic was steady, and `silence` is far longer than its gaps.
    pub fn has_stopped(&self, silence: f64) -> bool {
        let was_steady = self.offsets >= FEWEST_OFFSETS && self.seconds >= IN_DOUBT && !self.pauses_as_a_habit;
        was_steady && silence >= SHORTEST_SILENCE && self.rate().is_some_and(|rate| rate * silence >= MISSING_RECORDS)
    }
}

/// Gives the times for which every partition with a later record has answered, the latest first.
fn found(observed: &Observations, topic: &Name, last_write: Time) -> Vec<Found> {
    let partitions = Vec::from_iter(PartitionLog::of_topic(observed, topic).flatten());
    let newest = Vec::from_iter(partitions.iter().map(|it| it.newest().map_or(0.0, |(_, at)| at)));
    let of_topic = (topic.clone(), 0, Timestamp::MIN)..=(topic.clone(), i32::MAX, Timestamp::MAX);
    let mut by_time = BTreeMap::<_, BTreeMap<_, _>>::new();
    for ((_, number, at), first) in observed.probes.search.range(of_topic) {
        by_time.entry(*at).or_default().extend(first.iter().flatten().map(|first| (*number, *first)));
    }
    let add_up = |(at, answers): (Timestamp, BTreeMap<i32, (i64, Timestamp)>)| {
        let mut sum = Found { time: time::of(at), next: last_write, offsets: 0, is_log_start: true };
        for (partition, newest) in partitions.iter().zip(&newest).filter(|(it, _)| !it.is_empty()) {
            if *newest < sum.time {
                sum.is_log_start = false;
                continue;
            }
            let (offset, next) = answers.get(&partition.number)?;
            sum.next = sum.next.min(time::of(*next));
            sum.offsets = sum.offsets.saturating_add((partition.log.high_watermark - offset).max(0));
            sum.is_log_start &= *offset <= partition.log.start;
        }
        Some(sum)
    };
    by_time.into_iter().rev().filter(|(at, _)| time::of(*at) < last_write).filter_map(add_up).collect()
}
