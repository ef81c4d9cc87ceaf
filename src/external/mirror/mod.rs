//! MirrorMaker 2. It keeps the last offset that it has copied from each partition in a topic of the target cluster.

mod offsets_topic;
pub mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;

use regex::RegexSet;

use super::past;
use crate::config::{MirrorChoice, Scope};
use crate::kafka::{Collector, Limit};
use crate::snapshot::{
    Commits, External, ExternalKind, Fault, FaultKind, Group, GroupPast, Name, Problem, Reach, Snapshot, Topic,
};
use crate::words::some_of;
use offsets_topic::OffsetsTopic;
use record::Value;

/// A mirror that runs without Kafka Connect puts the source's alias between these.
const TOPIC_PREFIX: &str = "mm2-offsets.";
const TOPIC_SUFFIX: &str = ".internal";

pub struct Mirror {
    /// It is left for the end of the process to close, like the source's.
    target: ManuallyDrop<Collector>,
    target_id: Option<Name>,
    /// What was not given is filled in once a look has found it.
    choice: MirrorChoice,
    topics: BTreeMap<Name, OffsetsTopic>,
}

impl Mirror {
    pub fn new(target: Collector, mut choice: MirrorChoice) -> Self {
        let usual_topic = choice.alias.as_ref().map(|alias| format!("{TOPIC_PREFIX}{alias}{TOPIC_SUFFIX}").into());
        choice.offsets_topic = choice.offsets_topic.or(usual_topic);
        Self { target: ManuallyDrop::new(target), target_id: None, choice, topics: BTreeMap::new() }
    }

    /// It fails only while the group's name is not known.
    pub fn group(&mut self, scope: &Scope, limit: Limit) -> Result<Group, Fault> {
        self.target.limit = Some(limit);
        let commits = self.read().and_then(|()| self.find_source()).and_then(|()| self.commits(scope));
        match self.name() {
            Some(name) => Ok(External { kind: ExternalKind::Mirror, unfinished_batch: None }.group(name, commits)),
            None => Err(commits.err().unwrap_or_else(nothing_copied)),
        }
    }

    fn name(&self) -> Option<Name> {
        Some(ExternalKind::Mirror.group(self.choice.alias.as_ref()?))
    }

    fn known(&self) -> Option<(&OffsetsTopic, &Name)> {
        self.topics.get(self.choice.offsets_topic.as_ref()?).zip(self.choice.alias.as_ref())
    }

    fn read(&mut self) -> Result<(), Fault> {
        let found = self.find_topics()?;
        self.topics.retain(|name, _| found.contains_key(name));
        for (name, topic) in &found {
            let outcome = self.topics.entry(name.clone()).or_default().read(&mut self.target, name, topic);
            outcome.map_err(|fault| unreadable(name, fault))?;
        }
        Ok(())
    }

    fn find_topics(&mut self) -> Result<BTreeMap<Name, Topic>, Fault> {
        let mut scope = Scope { unread_topics: true, ..Scope::default() };
        match &self.choice.offsets_topic {
            Some(topic) => scope.topics = [topic.clone()].into(),
            None => {
                let pattern = format!("^{}.+{}$", regex::escape(TOPIC_PREFIX), regex::escape(TOPIC_SUFFIX));
                scope.topic_patterns = RegexSet::new([pattern]).unwrap_or_default();
            }
        }
        let look = self.target.look(&scope);
        self.target_id = look.cluster_id.or(self.target_id.take());
        match look.problems.into_iter().map(|problem| problem.fault).chain(look.unlisted_topics).next() {
            None => Ok(look.topics),
            Some(fault) if fault.kind == FaultKind::NoMatch => Err(Fault::new(
                FaultKind::UnknownTopic,
                "the mirror's target shows no topic mm2-offsets.ALIAS.internal. Check that -b is the source and --mirror-to the target, and the Describe right on that topic. If the mirror runs on Kafka Connect, give the worker's offset.storage.topic with --mirror-offsets-topic.",
            )),
            Some(fault) => {
                let message = format!(
                    "the mirror's target cannot be reached: {} The target takes its settings only from --mirror-to-profile.",
                    fault.message
                );
                Err(Fault::new(fault.kind, message))
            }
        }
    }

    /// The records give the source's alias, and nothing that ties it to a cluster. So only one may be in question.
    fn find_source(&mut self) -> Result<(), Fault> {
        if self.choice.alias.is_some() {
            return Ok(());
        }
        let mut found = BTreeSet::new();
        for (name, topic) in &self.topics {
            // A mirror that has stored nothing yet counts too, since it may be the one that reads -b.
            match name.strip_prefix(TOPIC_PREFIX).and_then(|rest| rest.strip_suffix(TOPIC_SUFFIX)) {
                Some(alias) => _ = found.insert((alias, name)),
                None if topic.is_read_whole() => found.extend(topic.aliases().map(|alias| (&**alias, name))),
                None => {
                    let why =
                        format!("{TOO_LONG} Name the mirror as the group, as in mirror:ALIAS, or raise --timeout.");
                    return Err(Fault::new(FaultKind::Timeout, why));
                }
            }
        }
        let (alias, topic) = match Vec::from_iter(found)[..] {
            [] => return Err(nothing_copied()),
            [(alias, topic)] => (alias.into(), topic.clone()),
            ref several => {
                let names = some_of(several.iter().map(|(alias, _)| ExternalKind::Mirror.group(alias)));
                let why = format!(
                    "the target has several mirrors ({names}), and laglens cannot tell which of them reads -b. Name that one as the group."
                );
                return Err(Fault::new(FaultKind::Unmeasured, why));
            }
        };

        (self.choice.alias, self.choice.offsets_topic) = (Some(alias), Some(topic));
        Ok(())
    }

    fn commits(&self, scope: &Scope) -> Result<Commits, Fault> {
        let (topic, alias) = self.known().ok_or_else(nothing_copied)?;
        // Only its name shows that a topic is the mirror's work before anything of it has been copied.
        let mut by_topic: BTreeMap<_, _> = scope.topics.iter().map(|name| (name, Vec::new())).collect();
        for (name, partition, records) in topic.records_of(alias) {
            let commit = match records.last().map(|last| last.value) {
                Some(Value::Position(offset)) => Ok(offset),
                Some(Value::Removed) | None => continue,
                Some(Value::Unreadable) => {
                    let why = "the mirror's last record for the partition holds no offset. Read it in the target's topic of offsets.";
                    Err(Fault::new(FaultKind::Client, why).into())
                }
            };
            by_topic.entry(name).or_default().push((partition, commit));
        }
        let mut commits = Commits::default();
        by_topic.into_iter().for_each(|(name, partitions)| commits.extend(name, partitions));
        match commits.topics().next() {
            Some(_) => {}
            None if topic.is_read_whole() => return Err(nothing_copied()),
            None => return Err(not_read_whole()),
        }
        Ok(commits)
    }

    /// Adds to a look what can be said only once the source has been seen.
    pub fn complete(&self, look: &mut Snapshot, scope: &Scope) {
        let name = self.name();
        let is_own = |group: &&mut Group| group.external.is_some() && Some(&group.name) == name.as_ref();
        let Some(group) = look.groups.iter_mut().find(is_own) else { return };
        if self.target_id.is_some() && self.target_id == look.cluster_id {
            let why = "the source and the target are the same cluster. Give the source with -b, and the target with --mirror-to.";
            group.commits = Err(Fault::new(FaultKind::Unmeasured, why));
        }
        let (Ok(commits), Some((topic, _))) = (&mut group.commits, self.known()) else { return };
        let has_only_named_topics = !scope.topics.is_empty() && scope.topic_patterns.is_empty();
        if !has_only_named_topics {
            look.notes.push(format!(
                "{} shows the topics of which it has copied something. A topic that it has never copied cannot be known, unless you name it with --topic.",
                group.name
            ));
        }
        if topic.is_read_whole() {
            return;
        }
        let unread = not_read_whole();
        for name in Vec::from_iter(commits.topics().cloned()) {
            let partitions = look.topics.get(&name).into_iter().flat_map(|topic| topic.partitions.iter().flatten());
            let numbers = (0..).zip(partitions).map(|(number, _)| number);
            let unknown = numbers.filter(|number| commits.get(&name, *number).is_none());
            commits.extend(&name, unknown.map(|number| (number, Err(unread.clone().into()))).collect());
        }
        if !has_only_named_topics {
            look.problems.push(Problem::of_group(&group.name, unread.within("topics may be missing")));
        }
    }

    pub fn past(&self, reach: &Reach) -> Option<GroupPast> {
        let (topic, alias) = self.known()?;
        let partitions = topic.records_of(alias).into_iter().map(|(name, partition, records)| {
            let positions = records.iter().filter_map(|record| match record.value {
                Value::Position(offset) => Some((record.at, Some(offset))),
                Value::Removed => Some((record.at, None)),
                Value::Unreadable => None,
            });
            ((name.clone(), partition), positions.collect())
        });
        Some(past::of(partitions, topic.missing_before(), reach))
    }
}

const TOO_LONG: &str = "the mirror's topic of offsets is too long to read whole in time.";

fn not_read_whole() -> Fault {
    let why = format!("{TOO_LONG} Raise --timeout, or lower that topic's segment.ms, so that Kafka compacts it.");
    Fault::new(FaultKind::Timeout, why)
}

fn nothing_copied() -> Fault {
    let why = "the target holds no offsets of this mirror. Check that -b is the source and --mirror-to the target. A mirror writes its first offsets a minute after it has copied something.";
    Fault::new(FaultKind::UnknownGroup, why)
}

fn unreadable(topic: &str, fault: Fault) -> Fault {
    let why = match fault.kind {
        FaultKind::Authorization => format!(
            "reading {topic} on the mirror's target is denied. Ask for the ACL: --operation Read --topic {topic}."
        ),
        FaultKind::UnknownTopic => format!(
            "the mirror's target has no topic {topic}. Check the name. If the mirror runs on Kafka Connect, give the worker's offset.storage.topic with --mirror-offsets-topic."
        ),
        _ => return fault.within(format_args!("{topic} on the mirror's target cannot be read")),
    };
    Fault::new(fault.kind, why)
}
