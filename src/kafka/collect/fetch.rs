//! Reads records in bulk. librdkafka's reader is slow on thousands of partitions, because each time that it starts one
//! it goes through all of that broker's.

use std::collections::{BTreeMap, BTreeSet};

use super::dispatcher::{Answer, Dispatcher};
use super::metadata::ByTopic;
use super::search::leader;
use crate::kafka::api::{Fetch, REMOTE_READS_AT_ONCE};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Isolation, Position, Record, TopicPartition};

/// Gives the first record at those of the positions where that is plain. The rest are left for librdkafka's reader.
pub fn fetch(dispatcher: &mut Dispatcher, topics: &ByTopic, positions: &[Position]) -> Vec<(Position, Record)> {
    let mut by_leader = BTreeMap::<(i32, Isolation), BTreeMap<TopicPartition, BTreeSet<i64>>>::new();
    for Position { topic, partition, offset, isolation } in positions {
        if let Ok(leader) = leader(topics, topic, *partition) {
            let partitions = by_leader.entry((leader, *isolation)).or_default();
            partitions.entry((topic.clone(), *partition)).or_default().insert(*offset);
        }
    }
    // For fewer partitions, another connection would cost more than it saves.
    by_leader.retain(|_, partitions| partitions.len() > REMOTE_READS_AT_ONCE);

    let mut calls = dispatcher.calls(Patience::new(true));
    for ((leader, isolation), partitions) in by_leader {
        let partitions =
            Vec::from_iter(partitions.into_iter().map(|(place, offsets)| (place, Vec::from_iter(offsets))));
        for piece in partitions.chunks(REMOTE_READS_AT_ONCE) {
            dispatcher.send(&calls, leader, Fetch { isolation, partitions: piece.to_vec() });
        }
    }
    let mut found = Vec::new();
    while let Some(Answer { broker, request, result }) = dispatcher.next(&mut calls) {
        let records = result.unwrap_or_default();
        if let Some(rest) = rest_of(request, &records) {
            dispatcher.send(&calls, broker, rest);
        }
        found.extend(records);
    }
    found
}

/// Where groups share a partition, one response may not reach the later offsets. A partition that gave no record at
/// all is not asked again.
fn rest_of(mut request: Fetch, records: &[(Position, Record)]) -> Option<Fetch> {
    let reached: BTreeMap<_, _> = records.iter().map(|(it, _)| ((&*it.topic, it.partition), it.offset)).collect();
    request.partitions.retain_mut(|((topic, partition), offsets)| {
        let Some(reached) = reached.get(&(&**topic, *partition)) else { return false };
        offsets.retain(|offset| offset > reached);
        !offsets.is_empty()
    });
    (!request.partitions.is_empty()).then_some(request)
}
