//! The fields of a report. They are a promise to scripts: add, and never rename or remove.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::partitions::Partition;
use super::past::{Depth, GroupPast};
use super::verdicts::{Finding, Headroom, Incident, Violation};
use crate::analysis::{self, Flag, Flags, GroupReport, MemberReport, Report, TopicTotals, Trend};
use crate::render::{Invocation, Subject, View};
use crate::snapshot::{self, Name, Problem, TopicPartition};
use crate::words::{round, time};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Document<'a> {
    schema_version: u32,
    taken_at: String,
    cluster_id: Option<&'a str>,
    window_seconds: Option<f64>,
    complete: bool,
    incidents: Vec<Incident<'a>>,
    groups: Vec<Group<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    violations: Option<Vec<Violation<'a>>>,
    errors: Vec<Error<'a>>,
    notes: Vec<String>,
}

impl<'a> Document<'a> {
    pub fn new(report: &'a Report, groups: Vec<Group<'a>>) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            taken_at: time(report.taken_at),
            cluster_id: report.cluster_id.as_deref(),
            window_seconds: report.window_seconds.map(round),
            complete: report.is_complete(),
            incidents: report.incidents.iter().map(Incident::new).collect(),
            groups,
            violations: report.violations.as_ref().map(|all| all.iter().map(Violation::new).collect()),
            errors: report.problems.iter().map(Error::new).collect(),
            notes: report.note_texts(),
        }
    }
}

#[derive(Serialize)]
pub struct Group<'a> {
    group: &'a str,
    state: Option<&'static str>,
    status: &'static str,
    complete: bool,
    member_count: Option<usize>,
    total_lag: Option<i64>,
    max_lag: Option<i64>,
    backlog: Option<i64>,
    #[serde(flatten)]
    age: Age,
    flags: FlagNames,
    trend: Option<&'static str>,
    seconds_to_loss: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    headroom: Option<Headroom>,
    protocol: Option<&'static str>,
    assignor: Option<&'a str>,
    coordinator: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<&'a BTreeMap<String, String>>,
    #[serde(flatten)]
    past: Option<GroupPast<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<Vec<Member>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    topics: Option<Vec<Topic>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<Vec<Partition<'a>>>,
    findings: Vec<Finding<'a>>,
}

impl<'a> Group<'a> {
    pub fn new(group: &'a GroupReport, view: View, past: Option<Depth<'a>>, invocation: &Invocation) -> Self {
        let (totals, membership) = (&group.totals, group.membership.as_ref());
        let members = || {
            group.members().into_iter().filter(|member| view.shows(&member.totals)).filter_map(Member::new).collect()
        };
        Self {
            group: &group.name,
            state: group.state().name(),
            status: totals.status.name(),
            complete: totals.complete,
            member_count: group.member_count(),
            total_lag: totals.total_lag,
            max_lag: totals.max_lag,
            backlog: totals.backlog,
            age: Age::new(totals.age),
            flags: FlagNames(totals.flags),
            trend: totals.trend.map(Trend::name),
            seconds_to_loss: group.seconds_to_loss().map(round),
            headroom: group.headroom.as_deref().map(Headroom::new),
            protocol: group.protocol_name(),
            assignor: membership.and_then(|membership| membership.assignor.as_deref()),
            coordinator: group.coordinator,
            labels: group.entry.as_ref().map(|entry| &entry.labels),
            past: past.map(|past| past.of_group(group)),
            members: (view.subject == Subject::Members).then(members),
            topics: (view.subject == Subject::Topics)
                .then(|| group.topics().filter(|it| view.shows(&it.totals)).map(Topic::new).collect()),
            partitions: (!matches!(view.subject, Subject::Groups | Subject::Topics)).then(|| {
                group
                    .rows
                    .iter()
                    .filter(|row| view.shows_row(row))
                    .map(|row| Partition::new(group, row, past))
                    .collect()
            }),
            findings: group.findings.iter().map(|finding| Finding::new(&group.name, finding, invocation)).collect(),
        }
    }
}

#[derive(Serialize)]
struct Topic {
    topic: Name,
    partition_count: usize,
    status: &'static str,
    complete: bool,
    total_lag: Option<i64>,
    max_lag: Option<i64>,
    backlog: Option<i64>,
    #[serde(flatten)]
    age: Age,
    flags: FlagNames,
    trend: Option<&'static str>,
}

impl Topic {
    fn new(TopicTotals { topic, partition_count, totals }: TopicTotals) -> Self {
        Self {
            topic,
            partition_count,
            status: totals.status.name(),
            complete: totals.complete,
            total_lag: totals.total_lag,
            max_lag: totals.max_lag,
            backlog: totals.backlog,
            age: Age::new(totals.age),
            flags: FlagNames(totals.flags),
            trend: totals.trend.map(Trend::name),
        }
    }
}

pub struct FlagNames(pub Flags);

impl Serialize for FlagNames {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Flag::name))
    }
}

#[derive(Serialize)]
pub struct AgeBounds {
    at_least: Option<f64>,
    at_most: Option<f64>,
}

impl AgeBounds {
    pub fn new(bounds: analysis::AgeBounds) -> Self {
        Self { at_least: bounds.at_least.map(round), at_most: bounds.at_most.map(round) }
    }
}

/// A group's oldest unread record, in the same two fields as a partition's.
#[derive(Serialize)]
pub struct Age {
    age_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    age_bounds: Option<AgeBounds>,
}

impl Age {
    pub fn new(bounds: analysis::AgeBounds) -> Self {
        let is_bounded = bounds.exact().is_none() && bounds != analysis::AgeBounds::default();
        Self { age_seconds: bounds.exact().map(round), age_bounds: is_bounded.then(|| AgeBounds::new(bounds)) }
    }
}

#[derive(Serialize)]
pub struct Owner<'a> {
    consumer_id: &'a str,
    client_id: &'a str,
    instance_id: Option<&'a str>,
    host: &'a str,
}

impl<'a> Owner<'a> {
    pub fn new(snapshot::Member { consumer_id, client_id, instance_id, host, .. }: &'a snapshot::Member) -> Self {
        Self { consumer_id, client_id, instance_id: instance_id.as_deref(), host }
    }
}

fn identity<S: Serializer>(member: &snapshot::Member, serializer: S) -> Result<S::Ok, S::Error> {
    Owner::new(member).serialize(serializer)
}

#[derive(Serialize)]
struct Member {
    #[serde(flatten, serialize_with = "identity")]
    identity: Arc<snapshot::Member>,
    status: &'static str,
    complete: bool,
    total_lag: Option<i64>,
    max_lag: Option<i64>,
    partitions: Vec<PartitionName>,
    subscription: Option<Vec<String>>,
}

impl Member {
    fn new(report: MemberReport) -> Option<Self> {
        let (subscription, MemberReport { member, partitions, totals }) = (report.subscription(), report);
        Some(Self {
            subscription,
            identity: member?,
            status: totals.status.name(),
            complete: totals.complete,
            total_lag: totals.total_lag,
            max_lag: totals.max_lag,
            partitions: partitions.iter().map(PartitionName::new).collect(),
        })
    }
}

#[derive(Serialize)]
pub struct PartitionName {
    topic: Name,
    partition: i32,
}

impl PartitionName {
    pub fn new((topic, partition): &TopicPartition) -> Self {
        Self { topic: topic.clone(), partition: *partition }
    }
}

#[derive(Serialize)]
pub struct Error<'a> {
    kind: &'static str,
    message: &'a str,
    group: Option<&'a str>,
    topic: Option<&'a str>,
    partition: Option<i32>,
    broker: Option<i32>,
}

impl<'a> Error<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Self {
            kind: problem.fault.kind.name(),
            message: &problem.fault.message,
            group: problem.group.as_deref(),
            topic: problem.topic.as_deref(),
            partition: problem.partition,
            broker: problem.fault.broker,
        }
    }
}
