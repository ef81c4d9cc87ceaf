//! The document of `topic`. Its fields are a promise too.

use serde::Serialize;

use super::document::{Age, Error, FlagNames, SCHEMA_VERSION};
use crate::analysis::{PartitionFacts, TopicReport, TopicsReport, Totals};
use crate::snapshot::{GroupState, Name, TimestampType};
use crate::words::{round, time};

#[derive(Serialize)]
pub struct Document<'a> {
    schema_version: u32,
    taken_at: String,
    cluster_id: Option<&'a str>,
    at: Option<String>,
    complete: bool,
    topics: Vec<Topic<'a>>,
    errors: Vec<Error<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Topic<'a> {
    topic: &'a str,
    /// If so, a limit that is null does not exist.
    retention_known: bool,
    retention_ms: Option<i64>,
    retention_bytes: Option<i64>,
    cleanup_policy: Option<&'a str>,
    timestamp_type: Option<&'static str>,
    partitions: Vec<Partition<'a>>,
    groups: Vec<Reader<'a>>,
}

#[derive(Serialize)]
struct Partition<'a> {
    partition: i32,
    log_start_offset: Option<i64>,
    log_end_offset: Option<i64>,
    last_stable_offset: Option<i64>,
    offset_at: Option<i64>,
    last_write_at: Option<String>,
    produce_rate: Option<f64>,
    leader: Option<i32>,
    replicas: &'a [i32],
    out_of_sync: &'a [i32],
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct Reader<'a> {
    group: &'a str,
    state: Option<&'static str>,
    status: &'static str,
    complete: bool,
    total_lag: Option<i64>,
    max_lag: Option<i64>,
    #[serde(flatten)]
    age: Age,
    flags: FlagNames,
}

pub fn document(report: &TopicsReport) -> Document<'_> {
    Document {
        schema_version: SCHEMA_VERSION,
        taken_at: format!("{:.3}", report.taken_at),
        cluster_id: report.cluster_id.as_deref(),
        at: report.at.map(|time| format!("{time:.3}")),
        complete: report.problems.is_empty(),
        topics: report.topics.iter().map(topic).collect(),
        errors: report.problems.iter().map(Error::new).collect(),
        notes: &report.notes,
    }
}

fn topic(topic: &TopicReport) -> Topic<'_> {
    let config = topic.config.as_ref();
    Topic {
        topic: &topic.name,
        retention_known: config.is_some(),
        retention_ms: config.and_then(|config| config.retention_ms),
        retention_bytes: config.and_then(|config| config.retention_bytes),
        cleanup_policy: config.map(|config| config.cleanup_policy.as_str()),
        timestamp_type: config.and_then(|config| config.timestamp_type).map(TimestampType::name),
        partitions: topic.partitions.iter().map(partition).collect(),
        groups: topic.readers.iter().map(reader).collect(),
    }
}

fn partition(
    PartitionFacts { number, partition, offset_at, last_write, produce_rate }: &PartitionFacts,
) -> Partition<'_> {
    let log = partition.log.as_ref().ok();
    Partition {
        partition: *number,
        log_start_offset: log.map(|log| log.start),
        log_end_offset: log.map(|log| log.high_watermark),
        last_stable_offset: log.map(|log| log.stable),
        offset_at: *offset_at,
        last_write_at: last_write.map(time),
        produce_rate: produce_rate.map(round),
        leader: partition.placement.leader,
        replicas: &partition.placement.replicas,
        out_of_sync: &partition.placement.out_of_sync,
        error: partition.log.as_ref().err().map(|fault| &*fault.message),
    }
}

fn reader((group, state, totals): &(Name, GroupState, Totals)) -> Reader<'_> {
    Reader {
        group,
        state: state.name(),
        status: totals.status.name(),
        complete: totals.complete,
        total_lag: totals.total_lag,
        max_lag: totals.max_lag,
        age: Age::new(totals.age),
        flags: FlagNames(totals.flags),
    }
}
