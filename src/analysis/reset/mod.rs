//! Plans a reset or a deletion of offsets: where each commit would go, and what speaks against it.

mod cautions;
mod deletion;
mod expiry;
mod target;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jiff::Timestamp;

use super::reading::lag;
use super::{Flag, LastCommit, Observations, Report};
use crate::snapshot::{
    Commits, Fault, FaultKind, Group, GroupState, Log, Membership, Name, Problem, Record, Search, Snapshot,
    TopicPartition,
};
use crate::words::shell;

pub use cautions::{refusal, refusals, warnings};
pub use deletion::plan_deletion;
pub use expiry::Expiry;
pub use target::reads_for_skip;
pub use unseen::{SILENCE, Unseen};

const SHARE_TOOL: &str = "Kafka's kafka-share-groups --reset-offsets moves start offsets.";

/// A group, a topic and a partition.
pub type Place = (Name, Name, i32);

/// `None` stands for no commit.
pub type Offsets = BTreeMap<Place, Option<i64>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Reset,
    DeleteOffsets,
    DeleteGroups,
}

/// A topic without numbers stands for all its partitions. Without topics, it is all partitions that have a commit.
pub type Partitions = BTreeMap<Name, Option<BTreeSet<i32>>>;

fn is_among(chosen: &Partitions, (topic, partition): &TopicPartition) -> bool {
    chosen.is_empty()
        || chosen.get(topic).is_some_and(|it| it.as_ref().is_none_or(|numbers| numbers.contains(partition)))
}

pub enum Target {
    Earliest,
    Latest,
    Current,
    Offset(i64),
    Shift(i64),
    Time(Timestamp),
    /// Refused if the commit is not the expected one.
    SkipRecord {
        expected: Option<i64>,
    },
    Listed(Offsets),
    /// Offsets from a backup, which are never clamped to the log.
    Restored(Offsets),
}

pub struct Request {
    pub target: Target,
    pub topics: Partitions,
    pub only: Option<Flag>,
}

#[derive(Debug, Clone)]
pub struct Move {
    pub place: Place,
    /// `None` only in a deletion.
    pub log: Option<Log>,
    pub old: Option<i64>,
    /// `None` removes the commit.
    pub new: Option<i64>,
    /// What was asked for, where that lies outside the log.
    pub clamped_from: Option<i64>,
    /// The timestamp of the log's first record, where that is later than the time that was asked for.
    pub log_begins_at: Option<Timestamp>,
    /// Whether the old commit has metadata, which the new one will lack.
    pub clears_metadata: bool,
    pub skipped_record: Option<Skipped>,
    /// Whether the commit read back as planned. `None` if it was not written, or could not be read back.
    pub applied: Option<bool>,
}

#[derive(Debug, Clone)]
pub enum Skipped {
    Record {
        record: Record,
        /// For an aborted record, the offset from which a `read_committed` consumer goes on.
        aborted_until: Option<i64>,
    },
    DamagedBatch {
        first: i64,
        next: i64,
    },
}

impl Move {
    fn unmoved(place: Place, log: Option<Log>, old: Option<i64>) -> Self {
        Self {
            place,
            log,
            old,
            new: old,
            clamped_from: None,
            log_begins_at: None,
            clears_metadata: false,
            skipped_record: None,
            applied: None,
        }
    }

    pub fn partition(&self) -> TopicPartition {
        (self.place.1.clone(), self.place.2)
    }

    pub fn lags(&self) -> [Option<i64>; 2] {
        [self.old, self.new].map(|commit| Some(lag(commit?, self.log?)))
    }

    /// Offsets that are in the log and will not be read.
    pub fn skipped(&self) -> Option<i64> {
        Some(self.distance()?.max(0))
    }

    pub fn read_again(&self) -> Option<i64> {
        Some((-self.distance()?).max(0))
    }

    fn distance(&self) -> Option<i64> {
        let log = self.log?;
        let within = |offset: i64| offset.clamp(log.start, log.high_watermark);
        Some(within(self.new?) - within(self.old?))
    }
}

#[derive(Default)]
pub struct Plan {
    pub operation: Operation,
    pub taken_at: Timestamp,
    /// Sorted by place.
    pub moves: Vec<Move>,
    /// What is in scope and could not be measured.
    pub problems: Vec<Problem>,
    /// Partitions for which the request makes no sense, each with the reason.
    pub objections: Vec<String>,
    /// The share groups that a pattern chose. They have no commits to reset.
    pub share_groups: Vec<Name>,
    pub streams_groups: Vec<Name>,
    /// The groups that do not exist yet.
    pub new_groups: Vec<Name>,
    /// The groups to delete, each with whether it was then seen to be gone. `None` if that was not tried, or is
    /// unknown.
    pub deleted_groups: BTreeMap<Name, Option<bool>>,
    pub last_commits: BTreeMap<Name, LastCommit>,
    /// This map and the next have an entry for each empty group.
    pub unseen: BTreeMap<Name, Unseen>,
    pub expiries: BTreeMap<Name, Expiry>,
    /// Whether the groups to delete may have commits on topics that we may not describe.
    pub may_hide_commits: bool,
    /// Whether such commits may go without a backup.
    pub may_delete_hidden: bool,
    /// Whether the plan goes ahead although something without membership still commits.
    pub is_forced: bool,
}

impl Plan {
    /// Gives the groups that it would change.
    pub fn groups(&self) -> BTreeSet<Name> {
        self.moves.iter().map(|step| &step.place.0).chain(self.deleted_groups.keys()).cloned().collect()
    }

    pub fn moves_of(&self, group: &str) -> Range<usize> {
        let up_to = |is_included: bool| {
            self.moves.partition_point(|it| &*it.place.0 < group || (is_included && &*it.place.0 == group))
        };
        up_to(false)..up_to(true)
    }

    pub fn partitions_of(&self, group: &str) -> impl Iterator<Item = TopicPartition> + use<'_> {
        self.moves[self.moves_of(group)].iter().map(Move::partition)
    }

    /// Notes for a whole group whether it was changed.
    pub fn set_outcome(&mut self, group: &Name, is_changed: Option<bool>) {
        let moves = self.moves_of(group);
        self.moves[moves].iter_mut().for_each(|step| step.applied = is_changed);
        self.deleted_groups.entry(group.clone()).and_modify(|is_gone| *is_gone = is_changed);
    }

    pub fn leave_out(&mut self, group: &Name) {
        self.moves.drain(self.moves_of(group));
        self.deleted_groups.remove(group);
    }
}

/// Treats each named group that does not exist as an empty one, and gives their names.
pub fn admit_new_groups(snapshot: &mut Snapshot) -> Vec<Name> {
    let unknown = snapshot.problems.extract_if(.., |it| it.fault.kind == FaultKind::UnknownGroup && it.group.is_some());
    let names: Vec<_> = unknown.filter_map(|problem| problem.group).collect();
    snapshot.groups.extend(names.iter().map(|name| Group {
        name: name.clone(),
        coordinator: None,
        commits: Ok(Commits::default()),
        membership: Ok(Membership::without_members(GroupState::Empty, None)),
        brief_members: Vec::new(),
        external: None,
    }));
    snapshot.groups.sort_by(|a, b| a.name.cmp(&b.name));
    names
}

/// Without the direct client, a share group shows only as one that cannot be measured.
fn may_be_share(group: &Group) -> bool {
    group.is_share() || group.commits.as_ref().is_err_and(|it| it.kind == FaultKind::NotConsumerGroup)
}

impl Request {
    pub fn plan(&self, observed: &Observations, report: &Report, named: &BTreeSet<Name>, search: &Search) -> Plan {
        let snapshot = observed.latest();
        // A group may be pointed at a topic that it has not read before.
        let names_topics = !self.topics.is_empty() || matches!(self.target, Target::Listed(_) | Target::Restored(_));
        let is_moot = |it: &Problem| {
            names_topics && it.fault.kind == FaultKind::NoMatch && (it.group.is_some() || it.topic.is_some())
        };
        let problems = snapshot.problems.iter().filter(|it| !is_moot(it));
        let mut plan = Plan { taken_at: snapshot.taken_at, problems: problems.cloned().collect(), ..Plan::default() };
        for (group, judged) in snapshot.groups.iter().zip(&report.groups) {
            if may_be_share(group) && !named.contains(&group.name) {
                plan.share_groups.push(group.name.clone());
                continue;
            } else if group.is_share() {
                plan.objections.push(format!("{} is a share group, which has no commits. {SHARE_TOOL}", group.name));
                continue;
            }
            plan.streams_groups.extend(group.is_streams().then(|| group.name.clone()));
            plan.problems.extend(judged.fault.clone().map(|fault| Problem::of_group(&group.name, fault)));
            let Ok(commits) = &group.commits else { continue };
            for (topic, partition) in self.partitions(observed, group) {
                let place = (group.name.clone(), topic.clone(), partition);
                let row = judged.rows.binary_search_by(|row| (&row.topic, row.partition).cmp(&(&topic, partition)));
                let row = row.ok().map(|index| &judged.rows[index]);
                let old = commits.get(&topic, partition).cloned().transpose().map_err(|fault| *fault);
                let outcome =
                    old.and_then(|old| Ok((old, log_of(observed, &topic, partition)?))).and_then(|(old, log)| {
                        if let Target::SkipRecord { expected: Some(expected) } = self.target && old != Some(expected) {
                            let found = old.map_or("it has no commit".to_owned(), |old| format!("its commit is {old}"));
                            return Ok(Some(Err(format!("{found}, and not {expected} as expected. If the skip was applied before, all is done. Otherwise run diagnose again."))));
                        }
                        if self.only.is_some_and(|flag| !row.is_some_and(|row| row.flags.contains(flag))) {
                            return Ok(None);
                        }
                        target::aim(&self.target, Move::unmoved(place, Some(log), old), log, row, observed, search)
                            .map(|aimed| Some(aimed.map_err(str::to_owned)))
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
                "there is no offset to take for what --topic names. Check it against the file, or the other group.",
            );
            plan.problems.extend(absent.map(|(topic, _)| Problem::of_topic(topic, fault.clone())));
            if self.topics.is_empty() {
                name_deleted_topics(&mut plan.problems, snapshot, matches!(self.target, Target::Restored(_)));
            }
        }
        plan
    }

    /// The partitions of one group that are in scope.
    pub fn partitions(&self, observed: &Observations, group: &Group) -> BTreeSet<TopicPartition> {
        if let Target::Listed(offsets) | Target::Restored(offsets) = &self.target {
            let from_group = offsets.range((group.name.clone(), Name::default(), i32::MIN)..).map(|(place, _)| place);
            let own = from_group.take_while(|(name, ..)| *name == group.name);
            return own
                .map(|(_, topic, partition)| (topic.clone(), *partition))
                .filter(|it| is_among(&self.topics, it))
                .collect();
        }
        if self.topics.is_empty() {
            let commits = group.commits.iter().flat_map(Commits::iter);
            return commits.map(|(topic, partition, _)| (topic.clone(), partition)).collect();
        }
        let numbers = |topic: &Name, chosen: &Option<BTreeSet<i32>>| {
            let found = observed.latest().topics.get(topic).and_then(|topic| topic.partitions.as_ref().ok());
            chosen.clone().unwrap_or_else(|| (0..).take(found.map_or(0, Vec::len)).collect())
        };
        self.topics
            .iter()
            .flat_map(|(topic, chosen)| numbers(topic, chosen).into_iter().map(|it| (topic.clone(), it)))
            .collect()
    }
}

/// Rewords the error for a deleted topic that came from a file. Nobody mistyped it, so the advice is to leave it out.
fn name_deleted_topics(problems: &mut Vec<Problem>, snapshot: &Snapshot, is_undo: bool) {
    for (name, topic) in &snapshot.topics {
        let count = problems.len();
        if topic.partitions.as_ref().is_err_and(|it| it.kind == FaultKind::UnknownTopic) {
            problems.retain(|it| it.topic.as_ref() != Some(name));
        }
        if problems.len() < count {
            let step = match is_undo {
                true => "The undo goes on without it.".to_owned(),
                false => format!("To apply the rest, add --exclude-topic={}", shell(name)),
            };
            let why = format!("no such topic, so it can take no commit. {step}");
            problems.push(Problem::of_topic(name, Fault::new(FaultKind::UnknownTopic, why)));
        }
    }
}

fn no_such_partition() -> Fault {
    Fault::new(FaultKind::UnknownTopic, "the topic has no such partition. The topic command shows those that it has.")
}

fn log_of(observed: &Observations, topic: &str, partition: i32) -> Result<Log, Fault> {
    let topic = observed.latest().topics.get(topic).ok_or_else(no_such_partition)?;
    topic.partitions.as_ref().map_err(Fault::clone)?;
    topic.partition(partition).ok_or_else(no_such_partition)?.log.clone()
}
