//! The searches and reads that follow a look.

use std::time::Duration;

use crate::analysis::{Criteria, History, ReadPolicy, questions};
use crate::kafka::Collector;
use crate::snapshot::{Position, Read, TopicPartition};

/// Learns how old each backlog is, as far as `policy` allows for its group. `age_limit` is an age
/// that a verdict turns on, besides that of `criteria`.
pub fn learn_ages(
    collector: &mut Collector,
    history: &mut History,
    criteria: &Criteria,
    age_limit: Option<Duration>,
    policy: impl Fn(&str) -> ReadPolicy,
) {
    let time = questions::stale_before(history, criteria);
    let search = |collector: &mut Collector, history: &mut History, partitions: Vec<TopicPartition>| {
        if let Some(time) = time.filter(|_| !partitions.is_empty()) {
            history.probes.search.append(&mut collector.search(&partitions, time));
        }
    };
    search(collector, history, questions::searches(history, &policy));
    let limits: Vec<_> = [criteria.stale_after].into_iter().chain(age_limit).collect();
    read_records(collector, history, &limits, |history| questions::reads(history, &policy));
    search(collector, history, time.map_or(Vec::new(), |time| questions::searches_for_denied(history, time)));
}

/// Makes the reads that `wanted` asks for. `limits` are ages that a verdict turns on.
pub fn read_records(
    collector: &mut Collector,
    history: &mut History,
    limits: &[Duration],
    wanted: impl Fn(&History) -> Vec<Position>,
) {
    // A second round reads into an open transaction that the first has run up against.
    for _ in 0..2 {
        let positions = wanted(history);
        if positions.is_empty() {
            break;
        }
        let mut reads = collector.read(positions, history.latest().taken_at, limits);
        for (Position { topic, partition, .. }, read) in &mut reads {
            if let Read::Damaged(damage) = read
                && let Some(log) = history.latest().topics.get(topic).and_then(|it| it.log(*partition))
            {
                damage.next = collector.end_of_batch(&(topic.clone(), *partition), damage.first..log.high_watermark);
            }
        }
        history.probes.reads.extend(reads);
    }
}
