//! Each topic's partitions and their leaders.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Look;
use super::logs::LogSlot;
use crate::kafka::OFFSETS_TOPIC;
use crate::kafka::failure::{Failure, Retry};
use crate::kafka::ffi::{Request, TopicReply};
use crate::kafka::lane::Stage;
use crate::snapshot::{Name, Topic, TopicPartition};

/// librdkafka matches a reply's topics to the request's in quadratic time.
const TOPICS_PER_CALL: usize = 200;

/// Up to this many groups, naming partitions asks for less than fetching every commit.
const GROUPS_TO_NAME_FOR: usize = 8;

#[derive(Default)]
pub struct TopicSlot {
    pub id: Option<u128>,
    /// `None` until the topic has been described.
    pub logs: Option<Vec<LogSlot>>,
    /// Why the latest attempt to describe it failed.
    pub failure: Option<Failure>,
}

impl Look<'_> {
    /// The topics' offsets, without any group.
    pub fn measure_topics(mut self, names: &[Name]) -> BTreeMap<Name, Topic> {
        names.iter().for_each(|name| drop(self.want_topic(name)));
        self.measure_logs();
        self.topics.into_iter().map(|(name, slot)| (name, super::outcome::topic(slot))).collect()
    }

    /// Puts the topic among those to measure, and returns the one copy of its name.
    pub(super) fn want_topic(&mut self, topic: &Name) -> Name {
        if let Some((known, _)) = self.topics.get_key_value(topic) {
            return known.clone();
        }
        self.topics.insert(topic.clone(), TopicSlot::default());
        self.new_topics.push(topic.clone());
        topic.clone()
    }

    /// Sends, and does not wait.
    pub(super) fn ask_new_topics(&mut self) {
        let Some(broker) = self.flight.healthy_broker() else { return };
        for names in std::mem::take(&mut self.new_topics).chunks(TOPICS_PER_CALL) {
            self.flight.send(broker, Request::Topics(names.to_vec()));
        }
    }

    /// Describes the new topics, and waits for every description that is on its way.
    pub(super) fn describe_topics(&mut self) {
        if !self.new_topics.is_empty()
            && self.flight.healthy_broker().is_none()
            && let Err(fault) = self.flight.refresh_brokers()
        {
            let names = std::mem::take(&mut self.new_topics);
            self.on_topics_failed(&names, &Failure::unanswered(fault));
        }
        self.ask_new_topics();
        self.settle(Stage::Topics);
    }

    /// The partitions to ask for commits on, where the topics are known beforehand. Some
    /// clusters give commits in no other way.
    pub(super) fn partitions_to_name(&mut self) -> Option<Arc<[TopicPartition]>> {
        let scope = self.scope;
        let catalog = scope.catalog.iter().flat_map(|catalog| &catalog.topics).filter(|topic| scope.has_topic(topic));
        for topic in scope.topics.iter().chain(catalog) {
            self.want_topic(topic);
        }
        if self.topics.is_empty() || (scope.catalog.is_none() && self.groups.len() > GROUPS_TO_NAME_FOR) {
            return None;
        }
        self.describe_topics();
        let mut partitions = Vec::new();
        for (name, slot) in &self.topics {
            // Leaving a topic out would pass its commits off as absent.
            let count = slot.logs.as_ref()?.len();
            partitions.extend((0..).take(count).map(|partition| (name.clone(), partition)));
        }
        (!partitions.is_empty()).then(|| partitions.into())
    }

    pub(super) fn on_topics(&mut self, topics: Vec<TopicReply>) {
        for (name, layout) in topics {
            if &*name == OFFSETS_TOPIC {
                self.on_offsets_topic(&layout);
            }
            let Some(slot) = self.topics.get_mut(&name) else { continue };
            match layout {
                Ok(layout) => {
                    let logs = slot.logs.get_or_insert_default();
                    // Offsets of a topic that has since been made anew must not be mixed in.
                    if slot.id != layout.id {
                        logs.clear();
                    }
                    logs.resize_with(layout.partitions.len(), LogSlot::default);
                    for (log, placement) in logs.iter_mut().zip(layout.partitions) {
                        log.place(placement);
                    }
                    (slot.id, slot.failure) = (layout.id, None);
                }
                Err(error) => *slot = TopicSlot { failure: Some(error.into()), ..TopicSlot::default() },
            }
        }
    }

    pub(super) fn on_topics_failed(&mut self, names: &[Name], failure: &Failure) {
        for name in names {
            if let Some(slot) = self.topics.get_mut(name) {
                slot.failure = Some(failure.clone());
            }
        }
    }
}

impl TopicSlot {
    /// How much it is worth to describe the topic again and ask for what is missing.
    pub fn retry(&self, is_lost: impl Fn(i32) -> bool) -> Retry {
        match (&self.logs, &self.failure) {
            (None, Some(failure)) => failure.retry,
            (None, None) => Retry::Never,
            (Some(logs), _) => logs.iter().map(|log| log.retry(&is_lost)).max().unwrap_or(Retry::Never),
        }
    }

    /// Keeps later rounds from trying again what this one gave up on.
    pub fn accept_failures(&mut self) {
        let of_logs = self.logs.iter_mut().flatten().filter_map(|log| log.failure.as_deref_mut());
        for failure in of_logs.chain(&mut self.failure) {
            failure.retry = Retry::Never;
        }
    }
}
