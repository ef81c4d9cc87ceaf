//! The cluster that holds a mirror's offsets, and which of its topics and records are those of our mirror.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

use regex::RegexSet;

use super::offsets_topic::{OffsetsTopic, Written};
use super::record::Key;
use crate::config::{MirrorChoice, Scope};
use crate::kafka::{Collector, Limit};
use crate::snapshot::{ExternalKind, Fault, FaultKind, Name, Snapshot, Topic};
use crate::words::some_of;

/// A mirror that runs without Kafka Connect puts the source's alias between these.
const TOPIC_PREFIX: &str = "mm2-offsets.";
const TOPIC_SUFFIX: &str = ".internal";
pub const TOO_LONG: &str = "the mirror's topic of offsets is too long to read whole in time.";

/// Gives the alias in the name of a topic that serves one mirror alone. A Connect worker's topic has none.
pub fn alias_in(topic: &str) -> Option<&str> {
    topic.strip_prefix(TOPIC_PREFIX)?.strip_suffix(TOPIC_SUFFIX)
}

pub struct Target {
    /// Left for the end of the process to close, like the source's.
    collector: ManuallyDrop<Collector>,
    cluster_id: Option<Name>,
    /// The alias and the topic are filled in once a look has found them.
    pub alias: Option<Name>,
    topic: Option<Name>,
    topics: BTreeMap<Name, OffsetsTopic>,
    /// The mirrors that were passed over, since they have copied nothing.
    pub empty_mirrors: Vec<Name>,
}

impl Target {
    pub fn new(collector: Collector, MirrorChoice { alias, offsets_topic, .. }: MirrorChoice) -> Self {
        let topic = offsets_topic.or(alias.as_ref().map(|alias| format!("{TOPIC_PREFIX}{alias}{TOPIC_SUFFIX}").into()));
        let (cluster_id, topics, empty_mirrors) = Default::default();
        Self { collector: ManuallyDrop::new(collector), cluster_id, alias, topic, topics, empty_mirrors }
    }

    pub fn read(&mut self, limit: Limit) -> Result<(), Fault> {
        self.collector.limit = Some(limit);
        let found = self.find_topics()?;
        self.topics.retain(|name, _| found.contains_key(name));
        for (name, topic) in &found {
            let outcome = self.topics.entry(name.clone()).or_default().read(&mut self.collector, name, topic);
            outcome.map_err(|fault| unreadable(name, fault))?;
        }
        if self.alias.is_none() { self.find_alias() } else { Ok(()) }
    }

    pub fn topic(&self) -> Option<(&Name, &OffsetsTopic)> {
        self.topics.get_key_value(self.topic.as_ref()?)
    }

    /// Gives the records of our mirror. In a topic of its own, its keys have whatever `source.cluster.alias` was set to last.
    pub fn records(&self) -> Vec<(&Key, &[Written])> {
        let (Some((name, topic)), Some(alias)) = (self.topic(), &self.alias) else { return Vec::new() };
        let mut all = Vec::from_iter(topic.records());
        let mut newest = BTreeMap::new();
        for (key, records) in all.iter().filter(|(_, records)| super::is_in_use(records)) {
            let written = (records.last().map(|last| last.at), &key.source.cluster);
            let known = newest.entry(&key.connector).or_insert(written);
            *known = written.max(*known);
        }
        let is_its_own = alias_in(name) == Some(alias);
        all.retain(|(key, _)| match newest.get(&key.connector) {
            Some((_, in_use)) if is_its_own => key.source.cluster == **in_use,
            _ => key.source.cluster == *alias,
        });
        all
    }

    /// Whether the offsets are on the source cluster. Clusters can share an id, as all from Apache's Docker image do.
    /// Their topics cannot.
    pub fn is_the_source(&self, source: &mut Collector, look: &Snapshot) -> Result<bool, Fault> {
        let has_same_id = self.cluster_id.is_some() && self.cluster_id == look.cluster_id;
        let Some((name, topic)) = self.topic().filter(|_| has_same_id) else { return Ok(false) };
        match source.topics(std::slice::from_ref(name)).remove(name) {
            Some(Topic { partitions: Err(fault), .. }) if fault.kind == FaultKind::UnknownTopic => Ok(false),
            Some(Topic { partitions: Err(fault), .. }) => Err(fault
                .within(format_args!("both clusters have one id, and only {name} on the source can tell them apart"))),
            found => Ok(found.is_none_or(|it| it.id == topic.id)),
        }
    }

    fn find_topics(&mut self) -> Result<BTreeMap<Name, Topic>, Fault> {
        let mut scope = Scope { unread_topics: true, ..Scope::default() };
        match &self.topic {
            Some(topic) => scope.topics = [topic.clone()].into(),
            None => {
                let pattern = format!("^{}.+{}$", regex::escape(TOPIC_PREFIX), regex::escape(TOPIC_SUFFIX));
                scope.topic_patterns = RegexSet::new([pattern]).unwrap_or_default();
            }
        }
        let look = self.collector.look(&scope);
        self.cluster_id = look.cluster_id.or(self.cluster_id.take());
        match look.problems.into_iter().map(|problem| problem.fault).chain(look.unlisted_topics).next() {
            // A listing of all topics lacks their ids.
            None if self.topic.is_none() => Ok(self.collector.topics(&Vec::from_iter(look.topics.into_keys()))),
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
    fn find_alias(&mut self) -> Result<(), Fault> {
        // MirrorMaker makes a topic for every pair of clusters, even those between which it copies nothing.
        let (mut in_use, mut empty) = (Vec::new(), Vec::new());
        for (name, topic) in &self.topics {
            match alias_in(name) {
                Some(alias) if topic.is_read_whole() && topic.aliases().is_empty() => empty.push((alias, name)),
                Some(alias) => in_use.push((alias, name)),
                None if topic.is_read_whole() => {
                    in_use.extend(topic.aliases().into_iter().map(|alias| (&**alias, name)))
                }
                None => {
                    let why =
                        format!("{TOO_LONG} Name the mirror as the group, as in mirror:ALIAS, or raise --timeout.");
                    return Err(Fault::new(FaultKind::Timeout, why));
                }
            }
        }
        if in_use.is_empty() {
            in_use.append(&mut empty);
        }
        let group = |(alias, _): &(&str, &Name)| ExternalKind::Mirror.group(alias);
        match in_use[..] {
            [] => Err(nothing_copied()),
            [(alias, topic)] => {
                self.empty_mirrors = empty.iter().map(group).collect();
                (self.alias, self.topic) = (Some(alias.into()), Some(topic.clone()));
                Ok(())
            }
            _ => {
                let why = format!(
                    "the target has several mirrors ({}), and laglens cannot tell which of them reads -b. Name that one as the group.",
                    some_of(in_use.iter().map(group))
                );
                Err(Fault::new(FaultKind::Unmeasured, why))
            }
        }
    }
}

pub fn nothing_copied() -> Fault {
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
