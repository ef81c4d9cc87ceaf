//! Asks the leaders of partitions for offsets.

use std::collections::BTreeMap;

use super::dispatcher::{Answer, Calls, Dispatcher};
use crate::kafka::api::{Error, ListOffsets, OffsetSpec, REMOTE_READS_AT_ONCE};
use crate::kafka::deadline::Patience;
use crate::snapshot::{FirstOffset, TopicPartition};

/// This bounds the time for which one request keeps a broker's thread.
const PARTITIONS_PER_REQUEST: usize = 2000;

/// The partitions to ask about, by the offset that is wanted and by their leader.
pub type Wanted = BTreeMap<(OffsetSpec, i32), Vec<TopicPartition>>;

pub type Listed = (OffsetSpec, TopicPartition, Result<FirstOffset, Error>);

pub fn list_offsets(dispatcher: &mut Dispatcher, wanted: Wanted, others_wait: bool, take: impl FnMut(Listed)) {
    let calls = send(dispatcher, wanted, others_wait);
    receive(dispatcher, calls, take);
}

pub fn send(dispatcher: &mut Dispatcher, wanted: Wanted, others_wait: bool) -> Calls<ListOffsets> {
    let calls = dispatcher.calls(Patience::for_leaders(others_wait));
    let mut requests = Vec::new();
    for ((spec, leader), partitions) in wanted {
        let pieces = partitions.chunks(if spec.is_search() { REMOTE_READS_AT_ONCE } else { PARTITIONS_PER_REQUEST });
        requests.extend(pieces.map(|piece| (leader, ListOffsets { spec, partitions: piece.to_vec() })));
    }
    // Brokers can work on the direct client's requests while librdkafka prepares its own.
    requests.sort_by_key(|(_, request)| !request.is_better_direct());
    requests.into_iter().for_each(|(leader, request)| dispatcher.send(&calls, leader, request));
    calls
}

/// Hands on each partition's answer as it comes, since a wide topic has thousands.
pub fn receive(dispatcher: &mut Dispatcher, mut calls: Calls<ListOffsets>, mut take: impl FnMut(Listed)) {
    while let Some(Answer { broker, request: ListOffsets { spec, partitions }, result }) = dispatcher.next(&mut calls) {
        let mut silence = None;
        match result {
            Ok(offsets) => offsets.into_iter().for_each(|(partition, found)| {
                let found = found.map_err(|code| match code.is_silence() {
                    true => silence.get_or_insert_with(|| dispatcher.unanswered(broker)).clone(),
                    false => code.at(broker),
                });
                take((spec, partition, found));
            }),
            Err(error) => partitions.into_iter().for_each(|partition| take((spec, partition, Err(error.clone())))),
        }
    }
}
