//! Reads groups' commits whole, and writes them. Only the commands that take `--execute` write.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Collector;
use super::api::{
    COORDINATOR, DeleteGroup, DescribeOffsetsRetention, Error, ErrorCode, GroupOffsets, OffsetCommit, OffsetDelete,
    OffsetFetch,
};
use super::collect::{self, Cache, Dispatcher};
use super::deadline::Deadline;
use crate::config::Timeout;
use crate::snapshot::{Fault, FaultKind, GroupCommits, Name, StoredCommit, TopicPartition};

/// How long writes go on after a signal. It leaves time to report them before the process is ended.
const AFTER_SIGNAL: Duration = Duration::from_secs(3);

/// librdkafka holds a write back for a broker that is away. After this long it drops it. By default a broker, too,
/// gives up on a commit by then.
const WRITE_TIME: Duration = Duration::from_secs(5);

type ByGroup<T> = BTreeMap<Name, Result<T, Fault>>;

impl Collector {
    /// Gives the commits on these partitions of each group. For no partitions it gives all commits, as bare offsets.
    pub fn stored(&mut self, wanted: &BTreeMap<Name, Arc<[TopicPartition]>>) -> ByGroup<GroupCommits> {
        let mut answers = self.exchange(self.settings.timeout, |it, cache| collect::stored_commits(it, cache, wanted));
        let of_group = |(group, partitions): (&Name, &Arc<[TopicPartition]>)| {
            let offsets = answers.remove(group).unwrap_or(Err(Error::LeftOut)).map_err(|error| fault(&error));
            (group.clone(), offsets.and_then(|offsets| group_commits(offsets, partitions)))
        };
        wanted.iter().map(of_group).collect()
    }

    /// The groups must have been in the latest look. It gives what the brokers said against each partition.
    /// Only reading back tells what took.
    pub fn write(&mut self, writes: &BTreeMap<Name, GroupCommits>) -> BTreeMap<(Name, TopicPartition), Fault> {
        let (mut sets, mut removals) = (Vec::new(), Vec::new());
        for (group, all) in writes {
            let (mut commits, mut partitions) = (Vec::new(), Vec::new());
            for ((topic, number), commit) in all {
                match commit {
                    Some(commit) => commits.push((topic.clone(), *number, commit.clone())),
                    None => partitions.push((topic.clone(), *number)),
                }
            }
            sets.extend((!commits.is_empty()).then(|| OffsetCommit { group: group.clone(), commits }));
            removals.extend((!partitions.is_empty()).then(|| OffsetDelete { group: group.clone(), partitions }));
        }
        let (mut of_sets, mut of_removals) = self.exchange(self.write_timeout(), |dispatcher, cache| {
            let of_sets = collect::send_once(dispatcher, cache, sets, |it| &it.group);
            (of_sets, collect::send_once(dispatcher, cache, removals, |it| &it.group))
        });
        let mut faults = BTreeMap::new();
        for (group, all) in writes {
            for (is_set, answers) in [(true, &mut of_sets), (false, &mut of_removals)] {
                let sent = all.iter().filter(|(_, commit)| commit.is_some() == is_set);
                let errors: Vec<(TopicPartition, Error)> = match answers.remove(group).unwrap_or(Err(Error::LeftOut)) {
                    Ok(failed) => failed.into_iter().map(|(place, code)| (place, code.into())).collect(),
                    Err(error) => sent.map(|(place, _)| (place.clone(), error.clone())).collect(),
                };
                faults.extend(errors.into_iter().map(|(place, it)| ((group.clone(), place), refusal(&it, is_set))));
            }
        }
        faults
    }

    pub fn delete_groups(&mut self, groups: &[Name]) -> ByGroup<()> {
        let requests = groups.iter().map(|group| DeleteGroup { group: group.clone() }).collect();
        let mut answers =
            self.exchange(self.write_timeout(), |it, cache| collect::send_once(it, cache, requests, |it| &it.group));
        let reworded = |error: Error| match error.code() {
            Some(ErrorCode::GROUP_AUTHORIZATION_FAILED) => Fault {
                message: "deleting it is denied. Ask for the Delete right on the group.".into(),
                ..error.fault()
            },
            _ => refusal(&error, false),
        };
        groups
            .iter()
            .map(|it| (it.clone(), answers.remove(it).unwrap_or(Err(Error::LeftOut)).map_err(reworded)))
            .collect()
    }

    /// Gives a broker's `offsets.retention.minutes`, if it tells.
    pub fn offsets_retention(&mut self, broker: i32) -> Option<Duration> {
        self.follow_up(|dispatcher, _| dispatcher.ask(broker, DescribeOffsetsRetention).ok())
    }

    /// Has a new cluster create `__consumer_offsets`, as the first look-up of a coordinator does.
    pub fn find_coordinator(&mut self, group: &Name) {
        if !self.cache.coordinators.contains_key(group) {
            let request = OffsetFetch { groups: vec![group.clone()], partitions: None };
            // The next look shows whether it worked.
            self.exchange(self.settings.timeout, |dispatcher, _| drop(dispatcher.ask(COORDINATOR, request)));
        }
    }

    /// Whether a signal came so long ago that no further write may begin.
    pub fn is_out_of_time(&self) -> bool {
        self.interrupt.delayed(AFTER_SIGNAL).is_raised()
    }

    fn write_timeout(&self) -> Timeout {
        Timeout { length: WRITE_TIME.min(self.settings.timeout.length), elastic: false }
    }

    /// The work has a deadline of its own, which a signal ends only after a while.
    fn exchange<T: Default>(&mut self, timeout: Timeout, work: impl FnOnce(&mut Dispatcher, &mut Cache) -> T) -> T {
        self.deadline = Deadline::start(timeout, self.interrupt.delayed(AFTER_SIGNAL));
        self.follow_up(work)
    }
}

fn group_commits(mut offsets: GroupOffsets, wanted: &[TopicPartition]) -> Result<GroupCommits, Fault> {
    let mut stored: GroupCommits = wanted.iter().map(|partition| (partition.clone(), None)).collect();
    for (topic, partitions) in offsets.topics {
        for (partition, offset) in partitions {
            let (place, offset) = ((topic.clone(), partition), offset.map_err(ErrorCode::fault)?);
            let metadata = offsets.metadata.remove(&place).unwrap_or_default();
            let leader_epoch = offsets.leader_epochs.remove(&place);
            stored.insert(place, Some(StoredCommit { offset, metadata, leader_epoch }));
        }
    }
    Ok(stored)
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
