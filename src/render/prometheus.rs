//! Prometheus's text format. What is unknown has no series. The names are a promise.
//!
//! Those that start with `kafka_` are kafka_exporter's, so that its dashboards work.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use jiff::Timestamp;

use crate::analysis::{GroupReport, Report, Row, Totals};
use crate::snapshot::Follower;
use crate::words::{printable, round};

type OfRow = fn(&Row) -> Option<f64>;

const MEASURES: [(&str, &str, OfRow); 5] = [
    ("laglens_partition_age_seconds", "Age of the oldest unread record.", Row::age_seconds),
    ("laglens_partition_drain_seconds", "Time until the backlog is gone, at the net rate.", Row::drain_seconds),
    ("laglens_partition_frozen_seconds", "For how long the commit has been frozen.", Row::frozen_seconds),
    ("laglens_partition_produce_rate", "Offsets written in a second.", Row::produce_rate),
    ("laglens_partition_consume_rate", "Offsets committed in a second.", Row::consume_rate),
];

/// `report` is `None` until the first look has ended.
pub fn write(out: &mut impl Write, report: Option<&Report>, last_good: Option<Timestamp>) -> io::Result<()> {
    if let Some(report) = report {
        partitions(out, report)?;
        groups(out, report)?;
        logs(out, report)?;
        if report.replicas.is_some() {
            replicas(out, report)?;
        }
    }
    let complete = u8::from(report.is_some_and(Report::is_complete));
    family(out, "laglens_complete", "Whether the latest look measured everything.", [(String::new(), complete)])?;
    let time = last_good.map(|time| (String::new(), round(time.as_duration().as_secs_f64())));
    family(out, "laglens_last_success_timestamp_seconds", "When a look last measured everything.", time)
}

fn partitions(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let labels = |group: &GroupReport, row: &Row| {
        format!("{},{},partition=\"{}\"", of(group), label("topic", &row.topic), row.partition)
    };
    let offsets = |value: fn(&Row) -> Option<i64>| {
        report.rows().filter_map(move |(group, row)| Some((labels(group, row), value(row)?)))
    };
    family(out, "kafka_consumergroup_lag", "Log end minus committed offset. It can be negative.", offsets(Row::lag))?;
    family(out, "kafka_consumergroup_current_offset", "The committed offset.", offsets(|row| row.committed()))?;
    family(out, "laglens_partition_backlog", "Offsets left to read.", offsets(Row::backlog))?;
    let help = "An upper bound on a share group's lag, where the broker gives none.";
    family(out, "laglens_partition_lag_at_most", help, offsets(Row::lag_at_most))?;
    for (name, help, value) in MEASURES {
        family(
            out,
            name,
            help,
            report.rows().filter_map(|(group, row)| value(row).map(|it| (labels(group, row), round(it)))),
        )?;
    }
    let marked = |group, row, name, word| (format!("{},{}", labels(group, row), label(name, word)), 1);
    let flags =
        report.rows().flat_map(|(group, row)| row.flags.names().map(move |flag| marked(group, row, "flag", flag)));
    family(out, "laglens_partition_flag", "1 for each flag that is raised.", flags)?;
    let trends = report.rows().filter_map(|(group, row)| Some(marked(group, row, "trend", row.trend()?.name())));
    family(out, "laglens_partition_trend", "1 for the trend of the lag.", trends)?;
    let statuses = report.rows().map(|(group, row)| marked(group, row, "status", row.status.name()));
    family(out, "laglens_partition_status", "1 for the partition's status.", statuses)
}

fn groups(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let topics = report
        .groups
        .iter()
        .flat_map(|group| group.rows.chunk_by(|a, b| a.topic == b.topic).map(move |rows| (group, rows)));
    // A sum that lacks a partition would look like lag that fell.
    let sums = topics.filter_map(|(group, rows)| {
        let totals = Some(Totals::of(rows.iter())).filter(|totals| totals.complete)?;
        Some((format!("{},{}", of(group), label("topic", &rows[0].topic)), totals.total_lag?))
    });
    family(out, "kafka_consumergroup_lag_sum", "The positive lags on a topic, summed.", sums)?;
    let all = || report.groups.iter();
    family(
        out,
        "kafka_consumergroup_members",
        "The group's members.",
        all().filter_map(|it| Some((of(it), it.member_count()?))),
    )?;
    let statuses = all().map(|group| (format!("{},{}", of(group), label("status", group.totals.status.name())), 1));
    family(out, "laglens_group_status", "1 for the group's status.", statuses)?;
    family(
        out,
        "laglens_group_complete",
        "Whether all of the group was measured.",
        all().map(|it| (of(it), u8::from(it.totals.complete))),
    )
}

fn logs(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let logs: BTreeMap<_, _> =
        report.rows().filter_map(|(_, row)| Some(((&row.topic, row.partition), row.log()?))).collect();
    let labelled = || {
        logs.iter()
            .map(|((topic, partition), log)| (format!("{},partition=\"{partition}\"", label("topic", topic)), log))
    };
    family(
        out,
        "kafka_topic_partition_current_offset",
        "The log end.",
        labelled().map(|(labels, log)| (labels, log.high_watermark)),
    )?;
    family(
        out,
        "kafka_topic_partition_oldest_offset",
        "The log start.",
        labelled().map(|(labels, log)| (labels, log.start)),
    )
}

pub fn replicas(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let followers = || {
        report.replicas.iter().flat_map(|replicas| &replicas.followers).map(|it| {
            let Follower { topic, partition, broker, .. } = &it.follower;
            (format!("{},partition=\"{partition}\",follower=\"{broker}\"", label("topic", topic)), it)
        })
    };
    let lags = followers().filter_map(|(labels, it)| Some((labels, it.lag?)));
    family(out, "laglens_replica_lag", "The leader's log end minus the follower's.", lags)?;
    let in_sync = followers().map(|(labels, it)| (labels, u8::from(it.follower.is_in_sync)));
    family(out, "laglens_replica_in_sync", "Whether the follower is among the in-sync replicas.", in_sync)?;
    let times = followers().filter_map(|(labels, it)| Some((labels, round(it.catch_up_seconds?))));
    family(out, "laglens_replica_catch_up_seconds", "Time until the follower has caught up, at the net rate.", times)?;
    let brokers = report.replicas.iter().flat_map(|replicas| &replicas.brokers).filter(|broker| broker.unknown == 0);
    let sums = brokers.filter_map(|broker| Some((format!("follower=\"{}\"", broker.id), broker.total_lag?)));
    family(out, "laglens_broker_replica_lag", "The positive lags of a broker's followers, summed.", sums)?;
    let complete = u8::from(report.replicas.as_ref().is_some_and(|replicas| replicas.problems.is_empty()));
    family(out, "laglens_replicas_complete", "Whether every follower was measured.", [(String::new(), complete)])
}

fn family(
    out: &mut impl Write,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (String, impl Display)>,
) -> io::Result<()> {
    for (index, (labels, value)) in series.into_iter().enumerate() {
        if index == 0 {
            // promtool refuses a gauge whose name ends like part of a summary.
            let kind = if name.ends_with("_sum") { "untyped" } else { "gauge" };
            writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
        }
        if labels.is_empty() { writeln!(out, "{name} {value}") } else { writeln!(out, "{name}{{{labels}}} {value}") }?;
    }
    Ok(())
}

fn of(group: &GroupReport) -> String {
    label("consumergroup", &group.name)
}

/// The format can escape a line end, but no other control character. Those are spelt out.
fn label(name: &str, value: &str) -> String {
    let lines = value.split('\n').map(|line| printable(line).replace('\\', r"\\").replace('"', "\\\""));
    format!("{name}=\"{}\"", lines.collect::<Vec<_>>().join(r"\n"))
}
