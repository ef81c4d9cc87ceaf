//! A report by topic instead of by group.

use jiff::Timestamp;

use super::input::last_write::PartitionLog;
use super::thresholds::{CLOCK_SKEW, RECENT};
use super::{Note, Observations, Report, Totals, time};
use crate::config::Scope;
use crate::snapshot::{FaultKind, GroupState, Name, Partition, Problem, Search, TimestampType, TopicConfig};

pub struct TopicsReport {
    pub taken_at: Timestamp,
    pub cluster_id: Option<Name>,
    /// The time that offsets were searched for.
    pub at: Option<Timestamp>,
    pub topics: Vec<TopicReport>,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
}

pub struct TopicReport {
    pub name: Name,
    pub config: Option<TopicConfig>,
    pub partitions: Vec<PartitionFacts>,
    /// Each group that reads it, with its totals on this topic alone.
    pub readers: Vec<(Name, GroupState, Totals)>,
}

pub struct PartitionFacts {
    pub number: i32,
    pub partition: Partition,
    /// The first offset from that time on, which is the log end if no record is that late.
    pub offset_at: Option<i64>,
    pub last_write: Option<Timestamp>,
    /// Offsets a second.
    pub produce_rate: Option<f64>,
}

impl TopicsReport {
    /// The time to search for, for the rates of writes.
    pub fn rates_since(observed: &Observations) -> Timestamp {
        time::timestamp((observed.now() - RECENT).floor().max(1.0))
    }

    /// `search` has the answers for `rates_since`, and for `at`.
    pub fn new(observed: &Observations, report: Report, scope: &Scope, at: Option<Timestamp>, search: &Search) -> Self {
        // A topic that no group reads is no error here. A partition's fault is added once, below.
        let is_news = |problem: &Problem| problem.fault.kind != FaultKind::NoMatch && problem.topic.is_none();
        // Topics that cannot be listed are an error here, and no mere note.
        let notes = report.notes.iter().filter(|note| !matches!(note, Note::UnlistedTopics(_)));
        let mut notes: Vec<_> = notes.map(Note::to_string).collect();
        let mut problems: Vec<_> = report.problems.into_iter().filter(is_news).collect();
        problems.extend(observed.latest().unlisted_topics.clone().map(Problem::from));
        let mut topics = Vec::new();
        for (name, topic) in observed.latest().topics.iter().filter(|(name, _)| scope.has_topic(name)) {
            let Ok(found) =
                topic.partitions.as_ref().map_err(|fault| problems.push(Problem::of_topic(name, fault.clone())))
            else {
                continue;
            };
            let (mut partitions, has_true_timestamps) = (Vec::new(), has_true_timestamps(observed, name, search));
            for (number, partition) in (0..).zip(found) {
                let at = at.and_then(|time| search.get(&(name.clone(), number, time)));
                if let Some(fault) = partition.log.as_ref().err().or(at.and_then(|at| at.as_ref().err())) {
                    problems.push(Problem { partition: Some(number), ..Problem::of_topic(name, fault.clone()) });
                }
                let offset_at = at.and_then(|at| {
                    at.as_ref().ok()?.map(|(offset, _)| offset).or(Some(topic.log(number)?.high_watermark))
                });
                let last_write = PartitionLog::new(observed, name, number).and_then(|it| it.last_write());
                let produce_rate = produce_rate(observed, (name, number), search).filter(|_| has_true_timestamps);
                partitions.push(PartitionFacts {
                    number,
                    partition: partition.clone(),
                    offset_at,
                    last_write,
                    produce_rate,
                });
            }
            let of_topic = (name.clone(), 0)..=(name.clone(), i32::MAX);
            if let Some(fault) = observed.probes.last_writes.range(of_topic).find_map(|(_, it)| it.as_ref().err()) {
                notes.push(format!("the last write to {name} is unknown: {}", fault.message));
            }
            let config = observed.probes.configs.get(name);
            if let Some(Err(fault)) = config {
                notes.push(format!("the retention of {name} is unknown: {}", fault.message));
            }
            let readers = report
                .groups
                .iter()
                .filter_map(|group| Some((group.name.clone(), group.state(), group.totals_on(name)?)));
            let config = config.and_then(|config| config.clone().ok());
            topics.push(TopicReport { name: name.clone(), config, partitions, readers: readers.collect() });
        }
        Self { cluster_id: report.cluster_id, taken_at: report.taken_at, at, topics, problems, notes }
    }
}

/// Whether a topic's timestamps can give a rate. Without a recent one, a quiet topic looks like one whose new records
/// have old timestamps.
fn has_true_timestamps(observed: &Observations, topic: &Name, search: &Search) -> bool {
    let (since, partitions) = (TopicsReport::rates_since(observed), PartitionLog::of_topic(observed, topic).flatten());
    let found = partitions.clone().filter_map(|it| *search.get(&(topic.clone(), it.number, since))?.as_ref().ok()?);
    let newest = found.map(|(_, at)| time::of(at)).chain(partitions.clone().filter_map(|it| Some(it.newest()?.1)));
    let is_recent = |at: f64| (time::of(since)..=observed.now() + 2.0 * CLOCK_SKEW).contains(&at);
    observed.config(topic).is_some_and(|it| it.timestamp_type == Some(TimestampType::LogAppendTime))
        || partitions.into_iter().all(|it| it.log.high_watermark == 0)
        || newest.reduce(f64::max).is_some_and(is_recent)
}

fn produce_rate(observed: &Observations, (topic, number): (&Name, i32), search: &Search) -> Option<f64> {
    let (since, log) = (TopicsReport::rates_since(observed), observed.latest().topics.get(topic)?.log(number)?);
    let Some((offset, first_at)) = *search.get(&(topic.clone(), number, since))?.as_ref().ok()? else {
        return Some(0.0);
    };
    // A log that is younger than the span, or keeps less, is measured from its first record.
    let seconds = observed.seconds_since(if offset <= log.start { first_at } else { since });
    (seconds >= CLOCK_SKEW).then(|| (log.high_watermark - offset).max(0) as f64 / seconds)
}
