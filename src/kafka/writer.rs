//! Reads a group's commits whole, and writes them. `reset-offsets` alone comes here.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Collector;
use super::deadline::Deadline;
use super::failure::Failure;
use super::ffi::{Code, Commits, Reply, Request};
use super::flight::Flight;
use crate::snapshot::{Fault, FaultKind, Name, StoredCommit, TopicPartition};

/// How long writes go on after a signal. It leaves time to report them before the process is ended.
const AFTER_SIGNAL: Duration = Duration::from_secs(3);

/// By topic and partition. `None` stands for no commit.
pub type GroupCommits = BTreeMap<TopicPartition, Option<StoredCommit>>;

impl Collector {
    /// The group must have been in the latest look.
    pub fn stored(&mut self, group: &Name, partitions: &[TopicPartition]) -> Result<GroupCommits, Fault> {
        let Commits { offsets, mut metadata } =
            self.exchange(group, Request::Commits(group.clone(), Some(partitions.into())))?;
        let mut stored: GroupCommits = partitions.iter().map(|partition| (partition.clone(), None)).collect();
        for (topic, partition, offset) in offsets {
            let offset = offset.map_err(|error| Failure::from(error).fault)?;
            let metadata = metadata.remove(&(topic.clone(), partition)).unwrap_or_default();
            stored.insert((topic, partition), Some(StoredCommit { offset, metadata }));
        }
        Ok(stored)
    }

    /// Returns what the broker said against each partition. Only reading back tells what took.
    pub fn write(&mut self, group: &Name, commits: &GroupCommits) -> BTreeMap<TopicPartition, Fault> {
        let of = |kept: bool| {
            commits.iter().filter(move |(_, commit)| commit.is_some() == kept).map(|(place, _)| place.clone())
        };
        let set = commits
            .iter()
            .filter_map(|((topic, partition), commit)| Some((topic.clone(), *partition, commit.clone()?)));
        let requests = [
            (true, Request::SetCommits(group.clone(), set.collect())),
            (false, Request::DeleteCommits(group.clone(), of(false).collect())),
        ];
        let mut faults = BTreeMap::new();
        for (kept, request) in requests.into_iter().filter(|(kept, _)| of(*kept).next().is_some()) {
            match self.exchange(group, request) {
                Ok(reply) => {
                    let refused = reply
                        .offsets
                        .into_iter()
                        .filter_map(|(topic, partition, it)| Some(((topic, partition), it.err()?)));
                    faults.extend(refused.map(|(place, error)| (place, reworded(error.into(), kept))));
                }
                Err(fault) => faults.extend(of(kept).map(|place| (place, fault.clone()))),
            }
        }
        faults
    }

    /// Whether a signal came so long ago that no further write may begin.
    pub fn is_out_of_time(&self) -> bool {
        self.interrupt.delayed(AFTER_SIGNAL).is_raised()
    }

    /// With a deadline of its own, which a signal ends only after a while.
    fn exchange(&mut self, group: &Name, request: Request) -> Result<Commits, Fault> {
        self.deadline = Deadline::start(self.settings.timeout, self.interrupt.delayed(AFTER_SIGNAL));
        let (Some(clients), Some(&coordinator)) = (&mut self.clients, self.coordinators.get(group)) else {
            return Err(Failure::from(super::ffi::Error::from(Code::NOT_COORDINATOR)).fault);
        };
        let (is_read, is_set) = (matches!(request, Request::Commits(..)), matches!(request, Request::SetCommits(..)));
        match Flight::resume(&mut clients.admin, &mut self.deadline).ask(coordinator, request) {
            Ok(Reply::Commits(commits)) => Ok(commits),
            Ok(_) => Err(Fault::new(FaultKind::Client, "an answer of another kind came back. Run it again.")),
            Err(Failure { fault, .. }) if fault.kind == FaultKind::Interrupted => Err(Fault::new(
                fault.kind,
                "a signal came, and the broker had not answered 3s later. Describe the group once it does.",
            )),
            Err(failure) if is_read => Err(failure.fault),
            Err(failure) => Err(reworded(failure, is_set)),
        }
    }
}

fn reworded(Failure { fault, code, .. }: Failure, is_set: bool) -> Fault {
    let message = match code {
        Some(Code::GROUP_DENIED) if is_set => "the write is denied. Ask for the Read right on the group.",
        Some(Code::GROUP_DENIED) => "removing a commit is denied. Ask for the Delete right on the group.",
        Some(Code::TOPIC_DENIED) => "the write is denied. Ask for the Read right on the topic.",
        Some(Code::UNKNOWN_MEMBER | Code::REBALANCE_IN_PROGRESS | Code::GROUP_SUBSCRIBED) => {
            "the group has members. Stop its consumers, and run it again."
        }
        _ => return fault,
    };
    Fault { message: message.into(), ..fault }
}
