//! Plans a reset of offsets: where each commit would go, and what speaks against it.

mod cautions;
mod target;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::row::lag;
use super::{Flag, History, Report};
use crate::snapshot::{Fault, FaultKind, Group, Log, Name, Problem, Record, Search, TopicPartition};

pub use cautions::{refusals, warnings};
pub use target::reads_for_skip;

const SHARE_TOOL: &str = "Kafka's kafka-share-groups --reset-offsets moves start offsets.";

/// A group, a topic and a partition.
pub type Place = (Name, Name, i32);

/// `None` stands for no commit.
pub type Offsets = BTreeMap<Place, Option<i64>>;

pub enum Target {
    Earliest,
    Latest,
    Current,
    Offset(i64),
    Shift(i64),
    Time(Timestamp),
    SkipRecord,
    Listed(Offsets),
    /// The same, but never clamped.
    Restored(Offsets),
}

pub struct Request {
    pub target: Target,
    /// Without numbers, all of a topic's partitions. Without topics, all that have a commit.
    pub topics: BTreeMap<Name, Option<BTreeSet<i32>>>,
    pub only: Option<Flag>,
}

#[derive(Debug, Clone)]
pub struct Move {
    pub place: Place,
    pub log: Log,
    pub old: Option<i64>,
    /// `None` removes the commit.
    pub new: Option<i64>,
    /// What was asked for, where that lies outside the log.
    pub clamped_from: Option<i64>,
    pub skipped_record: Option<Skipped>,
    /// Whether it read back as planned. `None` if it was not tried, or could not be read back.
    pub applied: Option<bool>,
}

#[derive(Debug, Clone)]
pub enum Skipped {
    Record {
        record: Record,
        /// Set if it was aborted, to the offset from which a `read_committed` consumer goes on.
        aborted_until: Option<i64>,
    },
    DamagedBatch {
        first: i64,
        next: i64,
    },
}

impl Move {
    pub fn lags(&self) -> [Option<i64>; 2] {
        [self.old, self.new].map(|commit| Some(lag(commit?, self.log)))
    }

    /// Offsets that are in the log and will not be read.
    pub fn skipped(&self) -> Option<i64> {
        Some(self.distance()?.max(0))
    }

    pub fn read_again(&self) -> Option<i64> {
        Some((-self.distance()?).max(0))
    }

    fn distance(&self) -> Option<i64> {
        let within = |offset: i64| offset.clamp(self.log.start, self.log.high_watermark);
        Some(within(self.new?) - within(self.old?))
    }
}

#[derive(Default)]
pub struct Plan {
    pub taken_at: Timestamp,
    /// Sorted by place.
    pub moves: Vec<Move>,
    /// What is in scope and could not be measured.
    pub problems: Vec<Problem>,
    /// Partitions for which the request makes no sense, each with the reason.
    pub objections: Vec<String>,
    /// These were chosen without being named, and have no commits to reset.
    pub share_groups: Vec<Name>,
    pub streams_groups: Vec<Name>,
}

impl Request {
    pub fn plan(&self, history: &History, report: &Report, named: &BTreeSet<Name>, search: &Search) -> Plan {
        let snapshot = history.latest();
        // A group may be pointed at a topic that it has not read before.
        let problems = snapshot
            .problems
            .iter()
            .filter(|it| it.fault.kind != FaultKind::NoMatch || (it.group.is_none() && it.topic.is_none()));
        let mut plan = Plan { taken_at: snapshot.taken_at, problems: problems.cloned().collect(), ..Plan::default() };
        for (group, judged) in snapshot.groups.iter().zip(&report.groups) {
            let may_be_share = judged.fault.as_ref().is_some_and(|it| it.kind == FaultKind::NotConsumerGroup);
            if (group.is_share() || may_be_share) && !named.contains(&group.name) {
                plan.share_groups.push(group.name.clone());
                continue;
            } else if group.is_share() {
                plan.objections.push(format!("{} is a share group, which has no commits. {SHARE_TOOL}", group.name));
                continue;
            }
            plan.streams_groups.extend(group.is_streams().then(|| group.name.clone()));
            plan.problems.extend(judged.fault.clone().map(|fault| Problem::of_group(&group.name, fault)));
            let Ok(commits) = &group.commits else { continue };
            for (topic, partition) in self.partitions(history, group) {
                let place = (group.name.clone(), topic.clone(), partition);
                let row = judged.rows.binary_search_by(|row| (&row.topic, row.partition).cmp(&(&topic, partition)));
                let row = row.ok().map(|index| &judged.rows[index]);
                let old = commits.get(&topic, partition).cloned().transpose().map_err(|fault| *fault);
                let outcome =
                    old.and_then(|old| Ok((old, log_of(history, &topic, partition)?))).and_then(|(old, log)| {
                        if self.only.is_some_and(|flag| !row.is_some_and(|row| row.flags.has(flag))) {
                            return Ok(None);
                        }
                        let unmoved =
                            Move { place, log, old, new: old, clamped_from: None, skipped_record: None, applied: None };
                        target::aim(&self.target, unmoved, row, history, search).map(Some)
                    });
                match outcome {
                    Ok(None) => {}
                    Ok(Some(Ok(step))) => plan.moves.push(step),
                    Ok(Some(Err(why))) => plan.objections.push(format!("{topic}/{partition} of {}: {why}", group.name)),
                    Err(fault) => plan.problems.push(Problem::of_row(&group.name, topic, partition, fault)),
                }
            }
        }
        if let Target::Listed(offsets) | Target::Restored(offsets) = &self.target {
            let is_listed = |topic: &Name, number: Option<&i32>| {
                offsets.keys().any(|it| it.1 == *topic && number.is_none_or(|number| it.2 == *number))
            };
            let absent = self.topics.iter().filter(|(topic, numbers)| {
                !is_listed(topic, None) || numbers.iter().flatten().any(|it| !is_listed(topic, Some(it)))
            });
            let fault = Fault::new(
                FaultKind::NoMatch,
                "the file has no offset for what --topic names. Check the two against each other.",
            );
            plan.problems.extend(absent.map(|(topic, _)| Problem::of_topic(topic, fault.clone())));
        }
        plan
    }

    /// Those of one group that are in scope.
    pub fn partitions(&self, history: &History, group: &Group) -> BTreeSet<TopicPartition> {
        let is_chosen = |(topic, partition): &TopicPartition| {
            self.topics.is_empty()
                || self
                    .topics
                    .get(topic)
                    .is_some_and(|it| it.as_ref().is_none_or(|numbers| numbers.contains(partition)))
        };
        if let Target::Listed(offsets) | Target::Restored(offsets) = &self.target {
            let from_group = offsets.range((group.name.clone(), Name::default(), i32::MIN)..).map(|(place, _)| place);
            let own = from_group.take_while(|(name, ..)| *name == group.name);
            return own.map(|(_, topic, partition)| (topic.clone(), *partition)).filter(is_chosen).collect();
        }
        if self.topics.is_empty() {
            let commits =
                group.commits.iter().flat_map(|commits| commits.topics().map(|topic| (topic, commits.of_topic(topic))));
            return commits
                .flat_map(|(topic, commits)| commits.iter().map(|(partition, _)| (topic.clone(), *partition)))
                .collect();
        }
        let numbers = |topic: &Name, chosen: &Option<BTreeSet<i32>>| {
            let found = history.latest().topics.get(topic).and_then(|topic| topic.partitions.as_ref().ok());
            chosen.clone().unwrap_or_else(|| (0..).take(found.map_or(0, Vec::len)).collect())
        };
        self.topics
            .iter()
            .flat_map(|(topic, chosen)| numbers(topic, chosen).into_iter().map(|it| (topic.clone(), it)))
            .collect()
    }
}

fn log_of(history: &History, topic: &str, partition: i32) -> Result<Log, Fault> {
    let absent = || {
        Fault::new(
            FaultKind::UnknownTopic,
            "the topic has no such partition. The topic command shows those that it has.",
        )
    };
    let topic = history.latest().topics.get(topic).ok_or_else(absent)?;
    topic.partitions.as_ref().map_err(Fault::clone)?;
    topic.partition(partition).ok_or_else(absent)?.log.clone()
}
