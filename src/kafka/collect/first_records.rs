//! Reads the first record at each of many positions, with the direct client. librdkafka's reader is slow on thousands of
//! partitions, because each time that it starts one it goes through all of that broker's.

use std::collections::{BTreeMap, BTreeSet};

use super::dispatcher::{Answer, Calls, Dispatcher};
use super::metadata::ByTopic;
use super::search::leader;
use crate::budget::MOST_RECORD_BYTES;
use crate::kafka::api::{ErrorCode, FetchFirstRecords, FoundRecords, REMOTE_READS_AT_ONCE, WantedRecords};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Isolation, Position, Read, TopicPartition};

/// Fetches that have been sent, and not yet awaited.
pub struct FirstRecords(Calls<FetchFirstRecords>);

impl FirstRecords {
    pub fn start(dispatcher: &mut Dispatcher, topics: &ByTopic, positions: &[Position]) -> Self {
        let mut by_leader = BTreeMap::<(i32, Isolation), BTreeMap<TopicPartition, BTreeSet<i64>>>::new();
        for Position { topic, partition, offset, isolation } in positions {
            if let Ok(leader) = leader(topics, topic, *partition) {
                let partitions = by_leader.entry((leader, *isolation)).or_default();
                partitions.entry((topic.clone(), *partition)).or_default().insert(*offset);
            }
        }
        let calls = dispatcher.calls(Patience::new(true));
        for ((leader, isolation), partitions) in by_leader {
            let partitions = partitions.into_iter().filter_map(|(place, offsets)| {
                Some(WantedRecords { place, from: *offsets.first()?, offsets: Vec::from_iter(offsets) })
            });
            for piece in Vec::from_iter(partitions).chunks(REMOTE_READS_AT_ONCE) {
                dispatcher.send(&calls, leader, FetchFirstRecords { isolation, partitions: piece.to_vec() });
            }
        }
        Self(calls)
    }

    /// A position that met an error other than a denial, or a flawed batch, gets no answer. librdkafka's reader then
    /// tells what is there.
    pub fn finish(mut self, dispatcher: &mut Dispatcher) -> Vec<(Position, Read)> {
        let (mut found, mut bytes) = (Vec::new(), 0);
        while let Some(Answer { broker, request, result }) = dispatcher.next(&mut self.0) {
            let FetchFirstRecords { isolation, partitions } = request;
            let (mut answers, was_alone) = (BTreeMap::from_iter(result.unwrap_or_default()), partitions.len() == 1);
            let (mut together, mut alone) = (Vec::new(), Vec::new());
            for WantedRecords { place, from, mut offsets } in partitions {
                let FoundRecords { reads, next } = match answers.remove(&place) {
                    Some(Ok(answer)) => answer,
                    Some(Err(error @ ErrorCode::TOPIC_AUTHORIZATION_FAILED)) => {
                        FoundRecords { reads: vec![Read::Failed(error.fault()); offsets.len()], next: None }
                    }
                    _ => continue,
                };
                bytes += reads.iter().map(Read::record_size).sum::<usize>();
                let position = |offset| Position { topic: place.0.clone(), partition: place.1, offset, isolation };
                found.extend(offsets.drain(..reads.len()).map(position).zip(reads));
                match next.filter(|_| !offsets.is_empty()) {
                    Some(next) if next > from => together.push(WantedRecords { place, from: next, offsets }),
                    // Only a fetch's first partition gets a batch that is larger than was asked for.
                    Some(_) if !was_alone => alone.push(vec![WantedRecords { place, from, offsets }]),
                    _ => {}
                }
            }
            if bytes > MOST_RECORD_BYTES {
                dispatcher.cancel(&self.0);
                break;
            }
            for partitions in [together].into_iter().chain(alone).filter(|it| !it.is_empty()) {
                dispatcher.send(&self.0, broker, FetchFirstRecords { isolation, partitions });
            }
        }
        found
    }
}
