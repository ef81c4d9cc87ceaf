//! Each partition's start, last stable offset and end, asked once however many groups read it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Look;
use crate::kafka::failure::{Failure, Retry};
use crate::kafka::ffi::{Code, OffsetQuery, OffsetReply, Request};
use crate::kafka::lane::Stage;
use crate::snapshot::{Log, Placement, TopicPartition};

/// librdkafka's work on a call grows with the square of its size.
pub const PARTITIONS_PER_CALL: usize = 100;

#[derive(Default)]
pub struct LogSlot {
    pub placement: Arc<Placement>,
    pub start: Option<i64>,
    pub stable: Option<i64>,
    pub end: Option<i64>,
    /// Only while an offset is missing.
    pub failure: Option<Box<Failure>>,
}

impl LogSlot {
    pub fn log(&self) -> Option<Log> {
        // The three are read moments apart, and the end is the one that lag is measured from.
        let end = self.end?;
        Some(Log { start: self.start?.min(end), stable: self.stable?.min(end), high_watermark: end })
    }

    pub fn place(&mut self, placement: Arc<Placement>) {
        if self.placement.leader != placement.leader && self.retry(|_| false) > Retry::Never {
            self.failure = None;
        }
        self.placement = placement;
    }

    pub fn retry(&self, is_lost: impl Fn(i32) -> bool) -> Retry {
        match &self.failure {
            Some(failure) if !self.placement.leader.is_some_and(is_lost) => failure.retry,
            _ => Retry::Never,
        }
    }

    fn offset(&mut self, query: OffsetQuery) -> &mut Option<i64> {
        match query {
            OffsetQuery::Start => &mut self.start,
            OffsetQuery::Stable => &mut self.stable,
            OffsetQuery::End => &mut self.end,
        }
    }
}

impl Look<'_> {
    /// Fills in every offset that is missing, following leaders as they move.
    pub(super) fn measure_logs(&mut self) {
        let mut rounds = self.rounds();
        loop {
            self.describe_topics();
            self.ask_offsets();
            self.settle(Stage::Offsets);

            // After a first silence the leaders are looked up again: another may have taken over.
            let is_lost = |broker| !rounds.is_first() && self.flight.is_lost(broker);
            let retries = self.topics.iter().map(|(name, slot)| (name.clone(), slot.retry(is_lost)));
            let (due, retries): (Vec<_>, Vec<_>) = retries.filter(|(_, retry)| *retry > Retry::Never).unzip();
            if !self.again(&mut rounds, retries.into_iter().max().unwrap_or(Retry::Never), true) {
                break;
            }
            self.new_topics.extend(due);
        }
        self.topics.values_mut().for_each(|slot| slot.accept_failures());
    }

    fn ask_offsets(&mut self) {
        const QUERIES: [OffsetQuery; 3] = [OffsetQuery::End, OffsetQuery::Start, OffsetQuery::Stable];
        let mut wanted: [BTreeMap<i32, Vec<TopicPartition>>; 3] = Default::default();
        for (name, slot) in &mut self.topics {
            for (partition, log) in (0..).zip(slot.logs.iter_mut().flatten()) {
                let given_up = log.failure.is_some() && log.retry(|broker| self.flight.is_lost(broker)) == Retry::Never;
                if given_up || log.log().is_some() {
                    continue;
                }
                // Asking for a partition without a leader can crash librdkafka: see `Request::Offsets`.
                log.failure = log.placement.leader.is_none().then(|| Failure::leaderless().into());
                let Some(leader) = log.placement.leader else { continue };
                for (query, wanted) in QUERIES.into_iter().zip(&mut wanted) {
                    if log.offset(query).is_none() {
                        wanted.entry(leader).or_default().push((name.clone(), partition));
                    }
                }
            }
        }
        for (query, wanted) in QUERIES.into_iter().zip(wanted) {
            for (leader, partitions) in wanted {
                for partitions in partitions.chunks(PARTITIONS_PER_CALL) {
                    self.flight.send(leader, Request::Offsets(query, partitions.to_vec()));
                }
            }
        }
    }

    pub(super) fn log_slot(&mut self, topic: &str, partition: i32) -> Option<&mut LogSlot> {
        self.topics.get_mut(topic)?.logs.as_mut()?.get_mut(usize::try_from(partition).ok()?)
    }

    pub(super) fn on_offsets(&mut self, query: OffsetQuery, broker: i32, offsets: Vec<OffsetReply>) {
        let mut unanswered = None;
        for (topic, partition, offset) in offsets {
            let offset = offset.and_then(|found| Ok(found.ok_or(Code::OFFSET_NOT_AVAILABLE)?.0)).map_err(|error| {
                match error.code {
                    Code::TRANSPORT => unanswered.get_or_insert_with(|| self.flight.unanswered(broker)).clone(),
                    _ => Failure::from_broker(error, broker),
                }
            });
            match (self.log_slot(&topic, partition), offset) {
                (Some(log), Ok(offset)) => *log.offset(query) = Some(offset),
                (Some(log), Err(failure)) => log.failure = Some(failure.into()),
                (None, _) => {}
            }
        }
    }

    pub(super) fn on_offsets_failed(&mut self, partitions: &[TopicPartition], failure: &Failure) {
        for (topic, partition) in partitions {
            if let Some(log) = self.log_slot(topic, *partition) {
                log.failure = Some(failure.clone().into());
            }
        }
    }
}
