//! Prometheus's text format. What is unknown has no series. The names are a promise.
//!
//! Those that start with `kafka_` are kafka_exporter's, so that its dashboards work.

mod cluster;
mod groups;
mod incidents;
mod partitions;
mod replicas;

use std::fmt::Display;
use std::io::{self, Write};

use jiff::Timestamp;

use crate::analysis::{GroupReport, Report};
use crate::words::{identifying, round};

pub use replicas::write as replicas;

/// Which series there are for each partition. Each has those before it too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum PartitionSeries {
    /// None, but those of --replicas
    None,
    /// Those of topics
    Topics,
    /// Also each group's offset and lag: all that kafka_exporter has
    Kafka,
    /// Also ages, rates, flags, statuses and owners
    #[default]
    All,
}

/// `report` is `None` until the first look has ended.
pub fn write(
    out: &mut impl Write,
    report: Option<&Report>,
    last_good: Option<Timestamp>,
    series: PartitionSeries,
) -> io::Result<()> {
    if let Some(report) = report {
        if series >= PartitionSeries::Kafka {
            partitions::write_kafka_exporters(out, report)?;
        }
        if series == PartitionSeries::All {
            partitions::write_own(out, report)?;
        }
        incidents::write(out, report)?;
        groups::write(out, report)?;
        cluster::write(out, report)?;
        if series >= PartitionSeries::Topics {
            cluster::write_partitions(out, report)?;
        }
        if report.replicas.is_some() {
            replicas(out, report)?;
        }
    }
    let complete = u8::from(report.is_some_and(Report::is_complete));
    family(out, "laglens_complete", "Whether the latest look measured everything.", [(String::new(), complete)])?;
    let time = last_good.map(|time| (String::new(), seconds(time)));
    family(out, "laglens_last_success_timestamp_seconds", "When a look last measured everything.", time)
}

/// Adds labels to every series of a page.
pub fn with_labels(page: Vec<u8>, labels: &[(String, String)]) -> Vec<u8> {
    if labels.is_empty() {
        return page;
    }
    let labels = Vec::from_iter(labels.iter().map(|(name, value)| label(name, value))).join(",");
    let line = |line: &str| match (line.split_once('{'), line.split_once(' ')) {
        _ if line.starts_with('#') => format!("{line}\n"),
        (Some((name, rest)), _) => format!("{name}{{{labels},{rest}\n"),
        (None, Some((name, value))) => format!("{name}{{{labels}}} {value}\n"),
        (None, None) => String::new(),
    };
    String::from_utf8_lossy(&page).lines().map(line).collect::<String>().into_bytes()
}

fn seconds(time: Timestamp) -> f64 {
    round(time.as_duration().as_secs_f64())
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
    let lines = value.split('\n').map(|line| identifying(line).replace('\\', r"\\").replace('"', "\\\""));
    format!("{name}=\"{}\"", lines.collect::<Vec<_>>().join(r"\n"))
}
