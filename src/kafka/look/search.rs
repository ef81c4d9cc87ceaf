//! Offsets by time. It needs no right but Describe.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Look;
use super::logs::PARTITIONS_PER_CALL;
use super::outcome::fault_or_gap;
use crate::kafka::failure::Failure;
use crate::kafka::ffi::{OffsetReply, Request};
use crate::kafka::lane::Stage;
use crate::snapshot::{Name, Search};

impl Look<'_> {
    pub fn search(mut self, partitions: &[(Name, i32)], times: &[Timestamp]) -> Search {
        for (topic, _) in partitions {
            self.want_topic(topic);
        }
        self.describe_topics();
        let mut by_leader = BTreeMap::<i32, Vec<_>>::new();
        for (topic, partition) in partitions {
            let leader = self.log_slot(topic, *partition).map(|log| log.placement.leader);
            let fault = match leader {
                Some(None) => Failure::leaderless().fault,
                _ => fault_or_gap(self.topics.get(topic).and_then(|slot| slot.failure.as_ref())),
            };
            self.found.extend(times.iter().map(|time| ((topic.clone(), *partition, *time), Err(fault.clone()))));
            if let Some(Some(leader)) = leader {
                by_leader.entry(leader).or_default().push((topic.clone(), *partition));
            }
        }
        for (leader, partitions) in by_leader {
            for (partitions, time) in
                partitions.chunks(PARTITIONS_PER_CALL).flat_map(|some| times.iter().map(move |time| (some, time)))
            {
                self.flight.send(leader, Request::Search(*time, partitions.to_vec()));
            }
        }
        self.settle(Stage::Offsets);
        self.found
    }

    pub(super) fn on_found(&mut self, time: Timestamp, broker: i32, replies: Vec<OffsetReply>) {
        for (topic, partition, found) in replies {
            let found = found.map_err(|error| Failure::from_broker(error, broker).fault);
            self.found.insert((topic, partition, time), found);
        }
    }

    pub(super) fn on_search_failed(&mut self, time: Timestamp, partitions: Vec<(Name, i32)>, failure: &Failure) {
        let failed = |(topic, partition)| ((topic, partition, time), Err(failure.fault.clone()));
        self.found.extend(partitions.into_iter().map(failed));
    }
}
