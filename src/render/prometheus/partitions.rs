//! The series of a group on one partition. They are most of a page.

use std::io::{self, Write};

use super::{family, label, of};
use crate::analysis::{Flag, GroupReport, Report, Row};
use crate::words::round;

type OfRow = fn(&Row) -> Option<f64>;

const MEASURES: [(&str, &str, OfRow); 5] = [
    ("laglens_partition_age_seconds", "Age of the oldest unread record.", |row| row.age_seconds()),
    ("laglens_partition_drain_seconds", "Time until the backlog is gone, at the net rate.", Row::drain_seconds),
    ("laglens_partition_frozen_seconds", "For how long the commit has been frozen.", Row::frozen_seconds),
    ("laglens_partition_produce_rate", "Offsets written in a second.", Row::produce_rate),
    ("laglens_partition_consume_rate", "Offsets committed in a second.", Row::consume_rate),
];

fn labels(group: &GroupReport, row: &Row) -> String {
    format!("{},{},partition=\"{}\"", of(group), label("topic", &row.topic), row.partition)
}

fn offsets(report: &Report, value: fn(&Row) -> Option<i64>) -> impl Iterator<Item = (String, i64)> {
    report.rows().filter_map(move |(group, row)| value(row).map(|it| (labels(group, row), it)))
}

pub fn write_kafka_exporters(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let lags = offsets(report, |row| row.lag());
    family(out, "kafka_consumergroup_lag", "Log end minus committed offset. It can be negative.", lags)?;
    family(out, "kafka_consumergroup_current_offset", "The committed offset.", offsets(report, |row| row.committed()))
}

pub fn write_own(out: &mut impl Write, report: &Report) -> io::Result<()> {
    family(out, "laglens_partition_backlog", "Offsets left to read.", offsets(report, |row| row.backlog()))?;
    let help = "An upper bound on a share group's lag, where the broker gives none.";
    family(out, "laglens_partition_lag_at_most", help, offsets(report, |row| row.lag_at_most()))?;
    for (name, help, value) in MEASURES {
        family(
            out,
            name,
            help,
            report.rows().filter_map(|(group, row)| value(row).map(|it| (labels(group, row), round(it)))),
        )?;
    }
    let marked = |group, row, name, word| (format!("{},{}", labels(group, row), label(name, word)), 1);
    let flags = report
        .rows()
        .flat_map(|(group, row)| row.flags.iter().map(Flag::name).map(move |flag| marked(group, row, "flag", flag)));
    family(out, "laglens_partition_flag", "1 for each flag that is raised.", flags)?;
    let trends = report.rows().filter_map(|(group, row)| Some(marked(group, row, "trend", row.trend()?.name())));
    family(out, "laglens_partition_trend", "1 for the trend of the lag.", trends)?;
    // A consumer id changes with each restart, and would make a new series each time.
    let owners = report.rows().filter_map(|(group, row)| {
        let owner = row.owner.as_ref()?;
        Some((
            format!("{},{},{}", labels(group, row), label("client_id", &owner.client_id), label("host", &owner.host)),
            1,
        ))
    });
    family(out, "laglens_partition_owner", "1 for the member that owns the partition.", owners)?;
    let statuses = report.rows().map(|(group, row)| marked(group, row, "status", row.status.name()));
    family(out, "laglens_partition_status", "1 for the partition's status.", statuses)
}
