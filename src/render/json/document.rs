//! The fields of a report. They are a promise to scripts: add, and never rename or remove.

use serde::{Serialize, Serializer};

use super::past::{Depth, GroupPast, PartitionPast};
use super::verdicts::{Finding, Violation};
use crate::analysis::{self, Flags, GroupReport, MemberReport, Report, Row, Trend};
use crate::render::{Invocation, Subject, View};
use crate::snapshot::{self, Name, Problem, Protocol, TimestampType, TopicPartition};
use crate::words::{round, time};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Document<'a, G> {
    schema_version: u32,
    taken_at: String,
    window_seconds: Option<f64>,
    complete: bool,
    groups: G,
    #[serde(skip_serializing_if = "Option::is_none")]
    violations: Option<Vec<Violation<'a>>>,
    errors: Vec<Error<'a>>,
    notes: Vec<String>,
}

impl<'a, G> Document<'a, G> {
    pub fn new(report: &'a Report, groups: G) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            taken_at: time(report.taken_at),
            window_seconds: report.window_seconds.map(round),
            complete: report.is_complete(),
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
    protocol: Option<&'static str>,
    assignor: Option<&'a str>,
    coordinator: Option<i32>,
    #[serde(flatten)]
    past: Option<GroupPast<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<Vec<Member>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<Partitions<'a>>,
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
            protocol: group.protocol().map(Protocol::name),
            assignor: membership.and_then(|membership| membership.assignor.as_deref()),
            coordinator: group.coordinator,
            past: past.map(|past| past.of_group(group)),
            members: (view.subject == Subject::Members).then(members),
            partitions: (view.subject != Subject::Groups).then_some(Partitions(&group.rows, view, past)),
            findings: group.findings.iter().map(|finding| Finding::new(&group.name, finding, invocation)).collect(),
        }
    }
}

/// Converted one by one as they are written, so that a large report is not held twice.
struct Partitions<'a>(&'a [Row], View, Option<Depth<'a>>);

impl Serialize for Partitions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().filter(|row| self.1.shows_row(row)).map(|row| Partition::new(row, self.2)))
    }
}

pub struct FlagNames(pub Flags);

impl Serialize for FlagNames {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.names())
    }
}

#[derive(Serialize)]
struct Partition<'a> {
    topic: &'a str,
    partition: i32,
    committed_offset: Option<i64>,
    log_start_offset: Option<i64>,
    log_end_offset: Option<i64>,
    lag: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lag_at_most: Option<i64>,
    backlog: Option<i64>,
    age_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    age_bounds: Option<AgeBounds>,
    timestamp_type: Option<&'static str>,
    produce_rate: Option<f64>,
    consume_rate: Option<f64>,
    trend: Option<&'static str>,
    drain_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frozen_seconds: Option<f64>,
    owner: Option<Owner>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner_count: Option<usize>,
    status: &'static str,
    flags: FlagNames,
    error: Option<&'a str>,
    #[serde(flatten)]
    past: Option<PartitionPast<'a>>,
}

impl<'a> Partition<'a> {
    fn new(row: &'a Row, past: Option<Depth<'a>>) -> Self {
        Self {
            topic: &row.topic,
            partition: row.partition,
            committed_offset: row.committed(),
            log_start_offset: row.log().map(|log| log.start),
            log_end_offset: row.log().map(|log| log.high_watermark),
            lag: row.lag(),
            lag_at_most: row.lag_at_most(),
            backlog: row.backlog(),
            age_seconds: row.age_seconds().map(round),
            age_bounds: row.age_bounds().map(AgeBounds::new),
            timestamp_type: row.timestamp_type().map(TimestampType::name),
            produce_rate: row.produce_rate().map(round),
            consume_rate: row.consume_rate().map(round),
            trend: row.trend().map(Trend::name),
            drain_seconds: row.drain_seconds().map(round),
            frozen_seconds: row.frozen_seconds().map(round),
            owner: row.owner.as_deref().map(Owner::new),
            owner_count: row.is_share().then(|| row.owner_count()),
            status: row.status.name(),
            flags: FlagNames(row.flags),
            error: row.fault().map(|fault| &*fault.message),
            past: past.map(|past| past.of_row(row)),
        }
    }
}

#[derive(Serialize)]
struct AgeBounds {
    at_least: Option<f64>,
    at_most: Option<f64>,
}

impl AgeBounds {
    fn new(bounds: analysis::AgeBounds) -> Self {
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
struct Owner {
    consumer_id: String,
    client_id: String,
    instance_id: Option<String>,
    host: String,
}

impl Owner {
    fn new(member: &snapshot::Member) -> Self {
        Self {
            consumer_id: member.consumer_id.clone(),
            client_id: member.client_id.clone(),
            instance_id: member.instance_id.clone(),
            host: member.host.clone(),
        }
    }
}

#[derive(Serialize)]
struct Member {
    #[serde(flatten)]
    identity: Owner,
    status: &'static str,
    complete: bool,
    total_lag: Option<i64>,
    max_lag: Option<i64>,
    partitions: Vec<PartitionName>,
}

impl Member {
    fn new(MemberReport { member, partitions, totals }: MemberReport) -> Option<Self> {
        Some(Self {
            identity: Owner::new(&*member?),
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
