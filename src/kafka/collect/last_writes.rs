//! The newest timestamp in each partition. Like a search, it needs no right but Describe.

use std::collections::BTreeSet;

use super::dispatcher::{Calls, Dispatcher};
use super::leaders::{self, Wanted};
use super::metadata::{self, ByTopic};
use super::search::leader;
use crate::kafka::api::{Error, ListOffsets, OffsetSpec};
use crate::snapshot::{Fault, FaultKind, LastWrites, TopicPartition};

/// Requests that have been sent, and not yet awaited.
pub struct MaxTimestamps {
    calls: Calls<ListOffsets>,
    answers: LastWrites,
}

impl MaxTimestamps {
    pub fn start(dispatcher: &mut Dispatcher, known: &mut ByTopic, partitions: &BTreeSet<TopicPartition>) -> Self {
        metadata::describe_unknown(dispatcher, known, partitions.iter().map(|(topic, _)| topic));
        let (mut by_leader, mut answers, left_out) = (Wanted::new(), LastWrites::new(), Error::LeftOut.fault());
        for partition in partitions {
            let why = match leader(known, &partition.0, partition.1) {
                Ok(leader) => {
                    by_leader.entry((OffsetSpec::MaxTimestamp, leader)).or_default().push(partition.clone());
                    left_out.clone()
                }
                Err(error) => error.fault(),
            };
            answers.insert(partition.clone(), Err(why));
        }
        Self { calls: leaders::send(dispatcher, by_leader, true), answers }
    }

    pub fn finish(mut self, dispatcher: &mut Dispatcher) -> LastWrites {
        leaders::receive(dispatcher, self.calls, |(_, partition, found)| {
            self.answers.insert(partition, found.map_err(|error| reworded(error.fault())));
        });
        self.answers
    }
}

fn reworded(fault: Fault) -> Fault {
    match fault.kind {
        FaultKind::Unsupported => Fault::new(fault.kind, "it takes Kafka 3.0 or later, and the direct client."),
        _ => fault,
    }
}
