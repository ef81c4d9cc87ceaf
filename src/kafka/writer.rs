//! Reads a group's commits whole, and writes them. Only the commands that take `--execute` come here.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Collector;
use super::api::{COORDINATOR, DeleteGroup, Error, ErrorCode, OffsetCommit, OffsetDelete, OffsetFetch, Request};
use super::budget::Deadline;
use super::collect::Dispatcher;
use crate::snapshot::{Fault, FaultKind, Name, StoredCommit, TopicPartition};

/// How long writes go on after a signal. It leaves time to report them before the process is ended.
const AFTER_SIGNAL: Duration = Duration::from_secs(3);

/// By topic and partition. `None` stands for no commit.
pub type GroupCommits = BTreeMap<TopicPartition, Option<StoredCommit>>;

impl Collector {
    /// The group must have been in the latest look.
    pub fn stored(&mut self, group: &Name, partitions: &[TopicPartition]) -> Result<GroupCommits, Fault> {
        let request = OffsetFetch { groups: vec![group.clone()], partitions: Some(partitions.into()) };
        let answer = self.exchange(group, request).and_then(|mut all| Ok(all.pop().ok_or(Error::LeftOut)??));
        let mut offsets = answer.map_err(|error| fault(&error))?;
        let mut stored: GroupCommits = partitions.iter().map(|partition| (partition.clone(), None)).collect();
        for (topic, partitions) in offsets.topics {
            for (partition, offset) in partitions {
                let (place, offset) = ((topic.clone(), partition), offset.map_err(ErrorCode::fault)?);
                let metadata = offsets.metadata.remove(&place).unwrap_or_default();
                stored.insert(place, Some(StoredCommit { offset, metadata }));
            }
        }
        Ok(stored)
    }

    /// Returns what the broker said against each partition. Only reading back tells what took.
    pub fn write(&mut self, group: &Name, commits: &GroupCommits) -> BTreeMap<TopicPartition, Fault> {
        let mut faults = BTreeMap::new();
        for is_set in [true, false] {
            let chosen = || commits.iter().filter(|(_, commit)| commit.is_some() == is_set);
            let partitions: Vec<_> = chosen().map(|(place, _)| place.clone()).collect();
            let commits =
                chosen().filter_map(|((topic, number), it)| Some((topic.clone(), *number, it.clone()?))).collect();
            let outcome = match is_set {
                _ if partitions.is_empty() => continue,
                true => self.exchange(group, OffsetCommit { group: group.clone(), commits }),
                false => self.exchange(group, OffsetDelete { group: group.clone(), partitions: partitions.clone() }),
            };
            match outcome {
                Ok(failed) => {
                    faults.extend(failed.into_iter().map(|(place, code)| (place, refusal(&code.into(), is_set))))
                }
                Err(error) => faults.extend(partitions.into_iter().map(|place| (place, refusal(&error, is_set)))),
            }
        }
        faults
    }

    pub fn delete_group(&mut self, group: &Name) -> Result<(), Fault> {
        self.exchange(group, DeleteGroup { group: group.clone() }).map_err(|error| match error.code() {
            Some(ErrorCode::GROUP_AUTHORIZATION_FAILED) => Fault {
                message: "deleting it is denied. Ask for the Delete right on the group.".into(),
                ..error.fault()
            },
            _ => refusal(&error, false),
        })
    }

    /// Has a new cluster create `__consumer_offsets`, as the first look-up of a coordinator does.
    pub fn find_coordinator(&mut self, group: &Name) {
        if self.cache.coordinators.contains_key(group) {
            return;
        }
        self.cache.coordinators.insert(group.clone(), COORDINATOR);
        // The next look shows whether it worked.
        let _ = self.exchange(group, OffsetFetch { groups: vec![group.clone()], partitions: None });
        self.cache.coordinators.remove(group);
    }

    /// Whether a signal came so long ago that no further write may begin.
    pub fn is_out_of_time(&self) -> bool {
        self.interrupt.delayed(AFTER_SIGNAL).is_raised()
    }

    /// The request has a deadline of its own, which a signal ends only after a while.
    fn exchange<R: Request>(&mut self, group: &Name, request: R) -> Result<R::Response, Error> {
        self.deadline = Deadline::start(self.settings.timeout, self.interrupt.delayed(AFTER_SIGNAL));
        let (Some(clients), Some(&coordinator)) = (&mut self.clients, self.cache.coordinators.get(group)) else {
            return Err(ErrorCode::NOT_COORDINATOR.into());
        };
        Dispatcher::new(clients, &mut self.deadline, self.settings.trace).ask(coordinator, request)
    }
}

fn fault(error: &Error) -> Fault {
    match error.fault() {
        Fault { kind: kind @ FaultKind::Interrupted, .. } => Fault::new(
            kind,
            "a signal came, and the broker had not answered 3s later. Describe the group once it does.",
        ),
        fault => fault,
    }
}

fn refusal(error: &Error, is_set: bool) -> Fault {
    let message = match error.code() {
        Some(ErrorCode::GROUP_AUTHORIZATION_FAILED) if is_set => {
            "the write is denied. Ask for the Read right on the group."
        }
        Some(ErrorCode::GROUP_AUTHORIZATION_FAILED) => {
            "removing a commit is denied. Ask for the Delete right on the group."
        }
        Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED) => "the write is denied. Ask for the Read right on the topic.",
        Some(ErrorCode::GROUP_SUBSCRIBED_TO_TOPIC) => "members subscribe to the topic. Stop them, and run it again.",
        Some(ErrorCode::UNKNOWN_MEMBER_ID | ErrorCode::REBALANCE_IN_PROGRESS | ErrorCode::NON_EMPTY_GROUP) => {
            "the group has members. Stop its consumers, and run it again."
        }
        _ => return fault(error),
    };
    Fault { message: message.into(), ..error.fault() }
}
