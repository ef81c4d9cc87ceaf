//! The findings and violations within a document.

use serde::Serialize;

use super::document::PartitionName;
use crate::analysis::{diagnose, gate};
use crate::render::Invocation;
use crate::words::round;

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
