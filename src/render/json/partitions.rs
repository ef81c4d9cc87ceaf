//! The fields of a partition.

use serde::Serialize;

use super::document::{AgeBounds, FlagNames, Owner};
use super::past::{Depth, PartitionPast};
use crate::analysis::{GroupReport, Row, Trend};
use crate::snapshot::TimestampType;
use crate::words::{round, time};

#[derive(Serialize)]
pub struct Partition<'a> {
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
    seconds_to_loss: Option<f64>,
    /// Only a named group has it, and it is null there if it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    last_write_at: Option<Option<String>>,
    owner: Option<Owner<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner_count: Option<usize>,
    status: &'static str,
    flags: FlagNames,
    error: Option<&'a str>,
    #[serde(flatten)]
    past: Option<PartitionPast<'a>>,
}

impl<'a> Partition<'a> {
    pub fn new(group: &GroupReport, row: &'a Row, past: Option<Depth<'a>>) -> Self {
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
            seconds_to_loss: row.seconds_to_loss().map(round),
            last_write_at: group.last_writes.is_some().then(|| group.last_write(row).map(time)),
            owner: row.owner.as_deref().map(Owner::new),
            owner_count: row.is_share().then(|| row.owner_count()),
            status: row.status.name(),
            flags: FlagNames(row.flags),
            error: row.fault().map(|fault| &*fault.message),
            past: past.map(|past| past.of_row(row)),
        }
    }
}
