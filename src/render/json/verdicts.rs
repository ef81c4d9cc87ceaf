//! The incidents, findings and violations within a document.

use std::borrow::Cow;

use serde::Serialize;

use super::document::PartitionName;
use crate::analysis::headroom::{self, Downtime};
use crate::analysis::incidents::{self, Kind};
use crate::analysis::{diagnose, gate};
use crate::render::Invocation;
use crate::snapshot::Name;
use crate::words::{round, time};

#[derive(Serialize)]
pub struct Incident<'a> {
    code: &'static str,
    severity: &'static str,
    summary: &'a str,
    since: Option<String>,
    groups: &'a [Name],
    #[serde(flatten)]
    subject: Subject<'a>,
    evidence: &'a [String],
    cause: &'a str,
    next_steps: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Subject<'a> {
    Broker(i32),
    Topic(&'a str),
    Host(Option<&'a str>),
}

impl<'a> Incident<'a> {
    pub fn new(incident: &'a incidents::Incident) -> Self {
        Self {
            code: incident.kind.code(),
            severity: incident.severity.name(),
            summary: &incident.summary,
            since: incident.since.map(time),
            groups: &incident.groups,
            subject: match &incident.kind {
                Kind::BrokerFault { broker } => Subject::Broker(*broker),
                Kind::TrafficSurge { topic } => Subject::Topic(topic),
                Kind::StoppedTogether { host } => Subject::Host(host.as_deref()),
            },
            evidence: &incident.evidence,
            cause: &incident.cause,
            next_steps: &incident.next_steps,
        }
    }
}

#[derive(Serialize)]
pub struct Finding<'a> {
    code: &'static str,
    rule: &'static str,
    severity: &'static str,
    partitions: Vec<PartitionName>,
    summary: &'a str,
    evidence: &'a [String],
    cause: &'a str,
    /// A command is an item of its own, and starts with `laglens`.
    next_steps: Vec<String>,
    /// It is there only where the evidence singles one record out.
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<Record<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    consumers_to_keep_up: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    consumers_to_drain: Option<usize>,
}

#[derive(Serialize)]
struct Record<'a> {
    topic: &'a str,
    partition: i32,
    offset: i64,
    timestamp: Option<String>,
    size: usize,
    saved_in: Option<Cow<'a, str>>,
}

impl<'a> Record<'a> {
    fn new(diagnose::Suspect { partition: (topic, partition), record, saved_in }: &'a diagnose::Suspect) -> Self {
        Self {
            topic,
            partition: *partition,
            offset: record.offset,
            timestamp: record.timestamp.map(|(at, _)| time(at)),
            size: record.size,
            saved_in: saved_in.as_ref().map(|path| path.to_string_lossy()),
        }
    }
}

impl<'a> Finding<'a> {
    pub fn new(group: &str, finding: &'a diagnose::Finding, invocation: &Invocation) -> Self {
        Self {
            code: finding.code.name(),
            rule: finding.rule,
            severity: finding.severity.name(),
            partitions: finding.partitions.iter().map(PartitionName::new).collect(),
            summary: &finding.summary,
            evidence: &finding.evidence,
            cause: &finding.cause,
            next_steps: finding.next_steps.iter().map(|step| invocation.step(group, step)).collect(),
            record: if let [only] = &finding.suspects[..] { Some(Record::new(only)) } else { None },
            consumers_to_keep_up: finding.consumers_needed.map(|it| it.to_keep_up),
            consumers_to_drain: finding.consumers_needed.map(|it| it.to_drain),
        }
    }
}

#[derive(Serialize)]
pub struct Violation<'a> {
    condition: &'static str,
    group: &'a str,
    topic: Option<&'a str>,
    partition: Option<i32>,
    value: serde_json::Value,
    limit: Option<serde_json::Value>,
    remark: Option<&'static str>,
}

impl<'a> Violation<'a> {
    pub fn new(violation: &'a gate::Violation) -> Self {
        let value = |value| match value {
            gate::Value::Count(count) => count.into(),
            gate::Value::Seconds(seconds) => round(seconds).into(),
            gate::Value::Word(word) => word.into(),
        };
        Self {
            condition: violation.condition,
            group: &violation.group,
            topic: violation.partition.as_ref().map(|(topic, _)| &**topic),
            partition: violation.partition.as_ref().map(|(_, partition)| *partition),
            value: value(violation.value),
            limit: violation.limit.map(value),
            remark: violation.remark,
        }
    }
}

#[derive(Serialize)]
pub struct Headroom {
    /// If so, `seconds` is null because nothing would ever be lost.
    unlimited: bool,
    seconds: Option<f64>,
    best_consume_rate: Option<f64>,
    produce_rate: Option<f64>,
}

impl Headroom {
    pub fn new(headroom::Headroom { downtime, catch_up }: &headroom::Headroom) -> Self {
        Self {
            unlimited: *downtime == Downtime::Unlimited,
            seconds: if let Downtime::AtMost(seconds, _) = downtime { Some(round(*seconds)) } else { None },
            best_consume_rate: catch_up.map(|it| round(it.best_pace)),
            produce_rate: catch_up.map(|it| round(it.present_input)),
        }
    }
}
