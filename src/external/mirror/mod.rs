//! MirrorMaker 2. It keeps the last offset that it has copied from each partition in a topic, usually on the target.

mod markers;
mod offsets_topic;
pub mod record;
mod target;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::{Reader, past};
use crate::config::{MirrorChoice, Scope};
use crate::kafka::{Collector, Limit};
use crate::snapshot::{
    Commits, External, ExternalKind, Fault, FaultKind, Group, GroupPast, Name, Problem, Reach, Snapshot,
};
use crate::words::some_of;
use markers::Markers;
use offsets_topic::{Written, is_in_use};
use record::{Key, Value};
use target::{TOO_LONG, Target, alias_in, nothing_copied};

type Records<'a> = Vec<(&'a Key, &'a [Written])>;

pub struct Mirror {
    target: Target,
    connector: Option<Name>,
    markers: Markers,
}

impl Mirror {
    pub fn new(target: Collector, choice: MirrorChoice) -> Self {
        Self { connector: choice.connector.clone(), target: Target::new(target, choice), markers: Markers::default() }
    }

    fn name(&self, connector: Option<&Name>) -> Name {
        let connector = connector.map(|name| format!("/{name}")).unwrap_or_default();
        ExternalKind::Mirror.group(&format!("{}{connector}", self.target.alias.as_deref().unwrap_or_default()))
    }

    /// The connectors are one group, unless two of them copy the same topic. Each then has its own lag.
    fn records_by_group(&self) -> BTreeMap<Name, Records<'_>> {
        let mut all = self.target.records();
        all.retain(|(key, _)| self.connector.as_ref().is_none_or(|it| *it == key.connector));
        let in_use = all.iter().filter(|(_, records)| is_in_use(records));
        let copies = BTreeSet::from_iter(in_use.map(|(key, _)| (&key.source.topic, &key.connector)));
        all.retain(|(key, _)| copies.contains(&(&key.source.topic, &key.connector)));
        if BTreeSet::from_iter(copies.iter().map(|(topic, _)| topic)).len() == copies.len() {
            return [(self.name(self.connector.as_ref()), all)].into();
        }
        let of_connectors = all.chunk_by(|(a, _), (b, _)| a.connector == b.connector);
        of_connectors.map(|records| (self.name(Some(&records[0].0.connector)), records.to_vec())).collect()
    }

    fn is_read_whole(&self) -> bool {
        self.target.topic().is_some_and(|(_, topic)| topic.is_read_whole())
    }

    /// `chosen` are the topics that the mirror is meant to copy.
    fn commits(&self, scope: &Scope, chosen: &BTreeSet<Name>) -> Result<Vec<(Name, Commits)>, Fault> {
        let groups = self.records_by_group().into_iter().map(|(name, records)| (name, commits_of(&records)));
        let mut groups = Vec::from_iter(groups);
        let copied = BTreeSet::from_iter(groups.iter().flat_map(|(_, commits)| commits.topics()).cloned());
        for (_, commits) in &mut groups {
            chosen.difference(&copied).for_each(|topic| commits.extend(topic, Vec::new()));
        }
        if copied.is_empty() && chosen.is_empty() {
            return Err(if self.is_read_whole() { nothing_copied() } else { not_read_whole() });
        }
        let is_in_scope = |(_, commits): &(Name, Commits)| commits.topics().any(|topic| scope.has_topic(topic));
        if groups.iter().any(is_in_scope) {
            groups.retain(is_in_scope);
        }
        Ok(groups)
    }

    /// Fails if one cluster was given twice. A Connect worker, though, may keep its offsets on the source.
    fn check_clusters(&self, source: &mut Collector, look: &Snapshot) -> Result<(), Fault> {
        let is_on_connect = self.target.topic().is_some_and(|(name, _)| alias_in(name).is_none());
        if is_on_connect || !self.target.is_the_source(source, look)? {
            return Ok(());
        }
        let why =
            "the source and the target are the same cluster. Give the source with -b, and the target with --mirror-to.";
        Err(Fault::new(FaultKind::Unmeasured, why))
    }

    fn notes(&self, scope: &Scope) -> Vec<String> {
        let (name, mut notes) = (self.name(self.connector.as_ref()), Vec::new());
        if !scope.chooses_topics() {
            notes.push(format!(
                "{name} shows the topics of which it has copied something. A topic that it has never copied cannot be known, unless you name it with --topic."
            ));
        }
        if !self.target.empty_mirrors.is_empty() {
            let others = some_of(self.target.empty_mirrors.iter());
            notes.push(format!(
                "{name} is taken to read -b, since nothing was copied by {others}. If that is wrong, name the mirror."
            ));
        }
        if let Some((topic, _)) = self.target.topic().filter(|(_, it)| it.has_misspelled_keys) {
            notes.push(format!(
                r#"{topic} has keys that MirrorMaker does not read, and laglens passes them over too. It reads only this form: ["CONNECTOR",{{"cluster":"ALIAS","partition":0,"topic":"TOPIC"}}]"#
            ));
        }
        notes
    }
}

impl Reader for Mirror {
    fn groups(&mut self, source: &mut Collector, scope: &Scope, limit: Limit) -> Result<Vec<Group>, Fault> {
        let group = |name, commits| External::of(ExternalKind::Mirror).group(name, commits);
        match self.target.read(limit).and_then(|()| self.commits(scope, &chosen_topics(source, scope)?)) {
            Ok(all) => Ok(all.into_iter().map(|(name, commits)| group(name, Ok(commits))).collect()),
            Err(fault) if self.target.alias.is_some() => {
                Ok(vec![group(self.name(self.connector.as_ref()), Err(fault))])
            }
            Err(fault) => Err(fault),
        }
    }

    fn verify(&mut self, source: &mut Collector, scope: &Scope, look: &mut Snapshot) {
        let is_own = |group: &Group| group.external.is_some_and(|it| it.kind == ExternalKind::Mirror);
        if let Err(fault) = self.check_clusters(source, look) {
            look.groups.iter_mut().filter(|it| is_own(it)).for_each(|group| group.commits = Err(fault.clone()));
        }
        if !look.groups.iter().any(|group| is_own(group) && group.commits.is_ok()) {
            return;
        }
        look.notes.extend(self.notes(scope));
        self.markers.pass_over(source, look);
        if self.is_read_whole() {
            return;
        }
        // What was not read may hold more partitions and topics, and on Kafka Connect more connectors too.
        let has_one_connector =
            self.connector.is_some() || self.target.topic().is_some_and(|(it, _)| alias_in(it).is_some());
        let may_lack_rows = !scope.chooses_topics() || (scope.is_gate && !has_one_connector);
        for group in look.groups.iter_mut().filter(|it| is_own(it)) {
            let Ok(commits) = &mut group.commits else { continue };
            for name in Vec::from_iter(commits.topics().cloned()) {
                let partitions = look.topics.get(&name).into_iter().flat_map(|topic| topic.partitions.iter().flatten());
                let numbers = (0..).zip(partitions).map(|(number, _)| number);
                let unknown = numbers.filter(|number| commits.get(&name, *number).is_none());
                commits.extend(&name, unknown.map(|number| (number, Err(not_read_whole().into()))).collect());
            }
            if may_lack_rows {
                look.problems.push(Problem::of_group(&group.name, not_read_whole().within("topics may be missing")));
            }
        }
    }

    fn past(&mut self, group: &Name, reach: &Reach, _: Instant) -> Option<Result<GroupPast, Fault>> {
        let (records, (_, topic)) = (self.records_by_group().remove(group)?, self.target.topic()?);
        let partitions = records.into_iter().map(|(Key { source, .. }, records)| {
            let positions = records.iter().filter_map(|record| match record.value {
                Value::Position(offset) => Some((record.at, Some(offset))),
                Value::Removed => Some((record.at, None)),
                Value::Unreadable => None,
            });
            ((source.topic.clone(), source.partition), positions.collect())
        });
        Some(Ok(past::of(partitions, topic.missing_before(), reach)))
    }
}

/// Only the user's choice shows that a topic is the mirror's work before anything of it has been copied.
fn chosen_topics(source: &mut Collector, scope: &Scope) -> Result<BTreeSet<Name>, Fault> {
    if scope.topic_patterns.is_empty() {
        return Ok(scope.topics.clone());
    }
    let topic_patterns = scope.topic_patterns.clone();
    let look = source.look(&Scope { topic_patterns, unread_topics: true, ..Scope::default() });
    if let Some(fault) = look.problems.into_iter().map(|problem| problem.fault).chain(look.unlisted_topics).next() {
        return Err(fault);
    }
    // MirrorMaker leaves out Kafka's topics and its own.
    let is_internal = |name: &Name| name.starts_with("__") || (name.starts_with("mm2") && name.ends_with(".internal"));
    Ok(look.topics.into_keys().filter(|name| !is_internal(name)).chain(scope.topics.iter().cloned()).collect())
}

fn commits_of(records: &Records) -> Commits {
    let mut by_topic = BTreeMap::<_, Vec<_>>::new();
    for (Key { source, .. }, records) in records {
        let commit = match records.last().map(|last| last.value) {
            Some(Value::Position(offset)) => Ok(offset),
            Some(Value::Removed) | None => continue,
            Some(Value::Unreadable) => {
                let why = "the mirror's last record for the partition holds no offset. Read it in the target's topic of offsets.";
                Err(Fault::new(FaultKind::Client, why).into())
            }
        };
        by_topic.entry(&source.topic).or_default().push((source.partition, commit));
    }
    let mut commits = Commits::default();
    by_topic.into_iter().for_each(|(name, partitions)| commits.extend(name, partitions));
    commits
}

fn not_read_whole() -> Fault {
    let why = format!("{TOO_LONG} Raise --timeout, or lower that topic's segment.ms, so that Kafka compacts it.");
    Fault::new(FaultKind::Timeout, why)
}
