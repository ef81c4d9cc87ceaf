//! Each partition's log start, last stable offset and high watermark. They are asked for once, however many groups read it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::leaders::{Wanted, list_offsets};
use super::retry::{Unfinished, retrying};
use super::{Dispatcher, metadata};
use crate::kafka::api::{Error, ErrorCode, OffsetSpec, Retry, TopicMetadata};
use crate::snapshot::{Log, Name, Partition, Placement, Topic, TopicPartition};

/// Holds what is known of some topics. `measure` fills in the rest.
#[derive(Default)]
pub struct Logs(BTreeMap<Name, TopicState>);

struct TopicState {
    id: Option<u128>,
    partitions: Result<Vec<PartitionState>, Error>,
    needs_metadata: bool,
    /// Whether an earlier `measure` has left it undescribed, so that a later one does not try again.
    is_given_up: bool,
}

#[derive(Default)]
pub struct PartitionState {
    placement: Arc<Placement>,
    start: Option<i64>,
    pub stable: Option<i64>,
    pub high_watermark: Option<i64>,
    /// Why an offset is missing.
    error: Option<Box<Error>>,
    is_given_up: bool,
}

impl PartitionState {
    pub fn log(&self) -> Option<Log> {
        // The three are read moments apart, and lag is measured from the high watermark.
        let high_watermark = self.high_watermark?;
        Some(Log { start: self.start?.min(high_watermark), stable: self.stable?.min(high_watermark), high_watermark })
    }

    pub fn leave_out(&mut self) {
        (self.error, self.is_given_up) = (Some(Error::LeftOut.into()), true);
    }

    fn offset(&mut self, spec: OffsetSpec) -> &mut Option<i64> {
        match spec {
            OffsetSpec::LogStart => &mut self.start,
            OffsetSpec::LastStable => &mut self.stable,
            _ => &mut self.high_watermark,
        }
    }

    fn retry(&self, is_silent: impl Fn(i32) -> bool) -> Retry {
        let is_hopeless = self.is_given_up || self.placement.leader.is_some_and(is_silent);
        match &self.error {
            Some(error) if !is_hopeless => error.retry(),
            _ => Retry::Never,
        }
    }
}

impl TopicState {
    fn update(&mut self, metadata: Result<TopicMetadata, Error>) {
        self.needs_metadata = false;
        let TopicMetadata { id, partitions: placements } = match metadata {
            Ok(metadata) => metadata,
            // What has been measured holds unless the topic is gone.
            Err(error) if self.partitions.is_ok() && error.code() != Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION) => {
                return;
            }
            Err(error) => return (self.id, self.partitions) = (None, Err(error)),
        };
        // Offsets of a topic that has since been made anew must not be mixed in.
        let mut partitions = match &mut self.partitions {
            Ok(known) if self.id == id => std::mem::take(known),
            _ => Vec::new(),
        };
        partitions.resize_with(placements.len(), PartitionState::default);
        partitions.iter_mut().zip(placements).for_each(|(partition, placement)| partition.placement = placement);
        (self.id, self.partitions) = (id, Ok(partitions));
    }

    fn retry(&self, is_silent: impl Fn(i32) -> bool) -> Retry {
        match &self.partitions {
            Ok(partitions) => partitions.iter().map(|it| it.retry(&is_silent)).max().unwrap_or_default(),
            Err(_) if self.is_given_up => Retry::Never,
            Err(error) => error.retry(),
        }
    }
}

impl Logs {
    pub fn described(topics: metadata::ByTopic) -> Self {
        let mut logs = Self::default().with(topics.keys());
        logs.0.values_mut().zip(topics.into_values()).for_each(|(state, metadata)| state.update(metadata));
        logs
    }

    pub fn with<'a>(mut self, topics: impl IntoIterator<Item = &'a Name>) -> Self {
        for topic in topics {
            if !self.0.contains_key(topic) {
                let state =
                    TopicState { id: None, partitions: Err(Error::LeftOut), needs_metadata: true, is_given_up: false };
                self.0.insert(topic.clone(), state);
            }
        }
        self
    }

    /// Looks up the leaders of the topics that need it.
    pub fn describe(&mut self, dispatcher: &mut Dispatcher) {
        let names = self.0.iter().filter(|(_, topic)| topic.needs_metadata).map(|(name, _)| name.clone());
        for (name, metadata) in metadata::describe(dispatcher, names.collect()) {
            self.0.entry(name).and_modify(|topic| topic.update(metadata));
        }
    }

    /// Fills in every offset that is missing, and follows leaders as they move.
    pub fn measure(mut self, dispatcher: &mut Dispatcher) -> Self {
        retrying(dispatcher, |dispatcher, retries| {
            self.describe(dispatcher);
            let others_wait = self.all_partitions().any(|partition| partition.start.is_some());
            let wanted = self.missing_offsets(|broker| dispatcher.is_silent(broker));
            list_offsets(dispatcher, wanted, others_wait, |(spec, partition, found)| {
                let Some(state) = self.partition(&partition) else { return };
                match found.and_then(|found| Ok(found.ok_or(ErrorCode::OFFSET_NOT_AVAILABLE)?)) {
                    Ok((offset, _)) => *state.offset(spec) = Some(offset),
                    Err(error) => state.error = Some(error.into()),
                }
            });
            // After a first silence the leaders are looked up again, since another broker may have taken over.
            let retries = self.0.values_mut().map(|topic| {
                let retry = topic.retry(|broker| retries > 0 && dispatcher.is_silent(broker));
                topic.needs_metadata = retry > Retry::Never;
                retry
            });
            Unfinished { retry: retries.max().unwrap_or_default(), others_wait: true }
        });
        self.0.values_mut().for_each(|it| (it.needs_metadata, it.is_given_up) = (false, it.partitions.is_err()));
        self.all_partitions().for_each(|partition| partition.is_given_up = partition.log().is_none());
        self
    }

    fn missing_offsets(&mut self, is_silent: impl Fn(i32) -> bool) -> Wanted {
        let mut wanted = Wanted::new();
        for (name, topic) in &mut self.0 {
            for (number, partition) in (0..).zip(topic.partitions.iter_mut().flatten()) {
                if partition.log().is_some()
                    || (partition.error.is_some() && partition.retry(&is_silent) == Retry::Never)
                {
                    continue;
                }
                let leader = partition.placement.leader;
                partition.error = leader.is_none().then(|| Box::new(ErrorCode::LEADER_NOT_AVAILABLE.into()));
                for spec in [OffsetSpec::HighWatermark, OffsetSpec::LogStart, OffsetSpec::LastStable] {
                    if let (Some(leader), None) = (leader, partition.offset(spec)) {
                        wanted.entry((spec, leader)).or_default().push((name.clone(), number));
                    }
                }
            }
        }
        wanted
    }

    pub fn of_topic(&self, topic: &str) -> &[PartitionState] {
        self.0.get(topic).and_then(|topic| topic.partitions.as_deref().ok()).unwrap_or_default()
    }

    pub fn partition(&mut self, (topic, number): &TopicPartition) -> Option<&mut PartitionState> {
        self.0.get_mut(topic)?.partitions.as_mut().ok()?.get_mut(usize::try_from(*number).ok()?)
    }

    pub fn all_partitions(&mut self) -> impl Iterator<Item = &mut PartitionState> {
        self.0.values_mut().flat_map(|topic| topic.partitions.iter_mut().flatten())
    }

    /// `None` unless every topic is described, since a topic that is left out would seem to have no commits.
    pub fn partition_names(&self) -> Option<Arc<[TopicPartition]>> {
        let mut names = Vec::new();
        for (name, topic) in &self.0 {
            names.extend((0..).take(topic.partitions.as_ref().ok()?.len()).map(|number| (name.clone(), number)));
        }
        (!names.is_empty()).then(|| names.into())
    }

    pub fn into_topics(self) -> BTreeMap<Name, Topic> {
        let partition = |state: &PartitionState| Partition {
            placement: state.placement.clone(),
            log: state.log().ok_or_else(|| state.error.as_deref().unwrap_or(&Error::LeftOut).fault()),
        };
        let topic = |TopicState { id, partitions, .. }| Topic {
            id,
            partitions: partitions.map(|all| all.iter().map(partition).collect()).map_err(|error| error.fault()),
        };
        self.0.into_iter().map(|(name, state)| (name, topic(state))).collect()
    }
}
