//! Offsets by time. It needs no right but Describe.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::Look;
use super::logs::PARTITIONS_PER_CALL;
use super::outcome::fault_or_gap;
use crate::kafka::failure::Failure;
use crate::kafka::ffi::{Code, OffsetReply, Request};
use crate::kafka::lane::Stage;
use crate::snapshot::{Fault, FaultKind, Position, Search, TopicPartition};

impl Look<'_> {
    pub fn search(mut self, wanted: &[(Timestamp, Vec<TopicPartition>)]) -> Search {
        self.search_all(wanted);
        self.found
    }

    /// Searches at each of `times`, latest first, until an answer lies at or before each position.
    /// To go further back could make a broker read indexes from tiered storage for nothing.
    pub fn bracket(mut self, positions: &[Position], times: &[Timestamp]) -> Search {
        let mut open: Vec<_> = positions.iter().collect();
        for &time in times.iter().rev() {
            let partitions: BTreeSet<_> = open.iter().map(|it| (it.topic.clone(), it.partition)).collect();
            self.search_all(&[(time, Vec::from_iter(partitions))]);
            open.retain(|it| match self.found.get(&(it.topic.clone(), it.partition, time)) {
                Some(Ok(found)) => found.is_none_or(|(offset, _)| offset > it.offset),
                _ => false,
            });
        }
        self.found
    }

    fn search_all(&mut self, wanted: &[(Timestamp, Vec<TopicPartition>)]) {
        for (topic, _) in wanted.iter().flat_map(|(_, partitions)| partitions) {
            self.want_topic(topic);
        }
        self.describe_topics();
        wanted.iter().for_each(|(time, partitions)| self.ask_for_time(partitions, *time));
        self.settle(Stage::Offsets);
    }

    fn ask_for_time(&mut self, partitions: &[TopicPartition], time: Timestamp) {
        let mut by_leader = BTreeMap::<i32, Vec<_>>::new();
        for (topic, partition) in partitions {
            let leader = self.log_slot(topic, *partition).map(|log| log.placement.leader);
            let fault = match leader {
                Some(None) => Failure::leaderless().fault,
                _ => fault_or_gap(self.topics.get(topic).and_then(|slot| slot.failure.as_ref())),
            };
            self.found.insert((topic.clone(), *partition, time), Err(fault));
            if let Some(Some(leader)) = leader {
                by_leader.entry(leader).or_default().push((topic.clone(), *partition));
            }
        }
        for (leader, partitions) in by_leader {
            for partitions in partitions.chunks(PARTITIONS_PER_CALL) {
                self.flight.send(leader, Request::Search(time, partitions.to_vec()));
            }
        }
    }

    pub(super) fn on_found(&mut self, time: Timestamp, broker: i32, replies: Vec<OffsetReply>) {
        for (topic, partition, found) in replies {
            let found = found.map_err(|error| match error.code {
                Code::TRANSPORT => self.flight.unanswered(broker).fault,
                // Kafka answers so for some seconds after a tiered partition gets a leader.
                Code::REPLICA_NOT_AVAILABLE => {
                    let why = "the broker cannot search the partition by time yet, as while it loads tiered storage. Look again in a moment.";
                    Fault::new(FaultKind::Broker, why).at_broker(broker)
                }
                _ => Failure::from_broker(error, broker).fault,
            });
            self.found.insert((topic, partition, time), found);
        }
    }

    pub(super) fn on_search_failed(&mut self, time: Timestamp, partitions: Vec<TopicPartition>, failure: &Failure) {
        let failed = |(topic, partition)| ((topic, partition, time), Err(failure.fault.clone()));
        self.found.extend(partitions.into_iter().map(failed));
    }
}
