//! CSV, with the JSON's field names. What is unknown is an empty field.

use std::io::{self, Write};

use jiff::Timestamp;

use super::table::assignment;
use super::{Subject, View};
use crate::analysis::timeline::{HistoryReport, Offsets};
use crate::analysis::{Flag, LastCommit};
use crate::analysis::{Flags, GroupReport, MemberReport, Report, Row, TopicTotals, Trend};
use crate::snapshot::{Member, TimestampType, TopicPartition};
use crate::words::{self, identifying, round};

pub(super) type Field<R> = (&'static str, fn(&R) -> String);

const LAST_COMMIT: &str = "last_commit_at";

pub fn write(out: &mut impl Write, report: &Report, view: View) -> io::Result<()> {
    match view.subject {
        Subject::Partitions => {
            let last: Field<(&GroupReport, &Row)> = (LAST_COMMIT, |(_, row)| committed_at(row.last_commit()));
            let bound: Field<(&GroupReport, &Row)> = ("lag_at_most", |(_, row)| known(row.lag_at_most()));
            let has_bound = report.groups.iter().any(|group| group.is_share);
            let further = [view.last_commits.then_some(last), has_bound.then_some(bound)];
            let fields: Vec<_> = partition_fields().into_iter().chain(further.into_iter().flatten()).collect();
            records(out, &fields, view.partitions(report))
        }
        Subject::Topics => records(out, &topic_fields(), view.topics(report)),
        Subject::Members => records(out, &member_fields(), view.members(report)),
        Subject::States | Subject::Groups => {
            let last: Field<&GroupReport> = (LAST_COMMIT, |group| committed_at(group.last_commit()));
            records(out, &[&group_fields(), view.last_commits.then_some(last).as_slice()].concat(), view.groups(report))
        }
    }
}

/// A line for each point of each partition.
pub fn write_history(out: &mut impl Write, history: &HistoryReport) -> io::Result<()> {
    let fields: [Field<(&GroupReport, &TopicPartition, Timestamp, Offsets)>; 7] = [
        ("group", |(group, ..)| text(&group.name)),
        ("topic", |(_, (topic, _), ..)| text(topic)),
        ("partition", |(_, (_, partition), ..)| partition.to_string()),
        ("at", |(.., at, _)| words::time(*at)),
        ("committed_offset", |(.., offsets)| known(offsets.committed)),
        ("log_end_offset", |(.., offsets)| known(offsets.log_end)),
        ("lag", |(.., offsets)| known(offsets.lag)),
    ];
    let groups = history.report.groups.iter().filter_map(|group| Some((group, &history.timeline(group)?.points)));
    let partitions = groups.flat_map(|(group, points)| points.partitions().map(move |it| (group, it, points.of(it))));
    let points = partitions.flat_map(|(group, it, points)| points.map(move |(at, offsets)| (group, it, at, offsets)));
    records(out, &fields, points)
}

pub(super) fn records<R>(
    out: &mut impl Write,
    fields: &[Field<R>],
    rows: impl IntoIterator<Item = R>,
) -> io::Result<()> {
    // The library's own conversion would hide a closed pipe behind another kind of error.
    let unwrap = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(fields.iter().map(|(name, _)| name)).map_err(unwrap)?;
    for row in rows {
        writer.write_record(fields.iter().map(|(_, value)| value(&row))).map_err(unwrap)?;
    }
    writer.flush()
}

fn partition_fields<'a>() -> [Field<(&'a GroupReport, &'a Row)>; 21] {
    [
        ("group", |(group, _)| text(&group.name)),
        ("topic", |(_, row)| text(&row.topic)),
        ("partition", |(_, row)| row.partition.to_string()),
        ("committed_offset", |(_, row)| known(row.committed())),
        ("log_start_offset", |(_, row)| known(row.log().map(|log| log.start))),
        ("log_end_offset", |(_, row)| known(row.log().map(|log| log.high_watermark))),
        ("lag", |(_, row)| known(row.lag())),
        ("backlog", |(_, row)| known(row.backlog())),
        ("age_seconds", |(_, row)| known(row.age_seconds().map(round))),
        ("timestamp_type", |(_, row)| known(row.timestamp_type().map(TimestampType::name))),
        ("produce_rate", |(_, row)| known(row.produce_rate().map(round))),
        ("consume_rate", |(_, row)| known(row.consume_rate().map(round))),
        ("trend", |(_, row)| known(row.trend().map(Trend::name))),
        ("drain_seconds", |(_, row)| known(row.drain_seconds().map(round))),
        ("consumer_id", |(_, row)| of(row.owner.as_deref(), |member| Some(&member.consumer_id))),
        ("client_id", |(_, row)| of(row.owner.as_deref(), |member| Some(&member.client_id))),
        ("instance_id", |(_, row)| of(row.owner.as_deref(), |member| member.instance_id.as_ref())),
        ("host", |(_, row)| of(row.owner.as_deref(), |member| Some(&member.host))),
        ("status", |(_, row)| row.status.name().to_owned()),
        ("flags", |(_, row)| flags(row.flags)),
        ("error", |(_, row)| known(row.fault().map(|fault| text(&fault.message)))),
    ]
}

fn topic_fields<'a>() -> [Field<(&'a GroupReport, TopicTotals)>; 13] {
    [
        ("group", |(group, _)| text(&group.name)),
        ("topic", |(_, it)| text(&it.topic)),
        ("partition_count", |(_, it)| it.partition_count.to_string()),
        ("status", |(_, it)| it.totals.status.name().to_owned()),
        ("complete", |(_, it)| it.totals.complete.to_string()),
        ("total_lag", |(_, it)| known(it.totals.total_lag)),
        ("max_lag", |(_, it)| known(it.totals.max_lag)),
        ("backlog", |(_, it)| known(it.totals.backlog)),
        ("flags", |(_, it)| flags(it.totals.flags)),
        ("trend", |(_, it)| known(it.totals.trend.map(Trend::name))),
        ("age_seconds", |(_, it)| known(it.totals.age.exact().map(round))),
        ("age_at_least", |(_, it)| known(it.totals.age.at_least.map(round))),
        ("age_at_most", |(_, it)| known(it.totals.age.at_most.map(round))),
    ]
}

fn member_fields<'a>() -> [Field<(&'a GroupReport, MemberReport)>; 10] {
    [
        ("group", |(group, _)| text(&group.name)),
        ("consumer_id", |(_, it)| of(it.member.as_deref(), |member| Some(&member.consumer_id))),
        ("client_id", |(_, it)| of(it.member.as_deref(), |member| Some(&member.client_id))),
        ("instance_id", |(_, it)| of(it.member.as_deref(), |member| member.instance_id.as_ref())),
        ("host", |(_, it)| of(it.member.as_deref(), |member| Some(&member.host))),
        ("status", |(_, it)| it.totals.status.name().to_owned()),
        ("complete", |(_, it)| it.totals.complete.to_string()),
        ("total_lag", |(_, it)| known(it.totals.total_lag)),
        ("max_lag", |(_, it)| known(it.totals.max_lag)),
        ("partitions", |(_, it)| text(&assignment(&it.partitions))),
    ]
}

fn group_fields<'a>() -> [Field<&'a GroupReport>; 16] {
    [
        ("group", |group| text(&group.name)),
        ("state", |group| known(group.state().name())),
        ("status", |group| group.totals.status.name().to_owned()),
        ("complete", |group| group.totals.complete.to_string()),
        ("member_count", |group| known(group.member_count())),
        ("total_lag", |group| known(group.totals.total_lag)),
        ("max_lag", |group| known(group.totals.max_lag)),
        ("backlog", |group| known(group.totals.backlog)),
        ("flags", |group| flags(group.totals.flags)),
        ("trend", |group| known(group.totals.trend.map(Trend::name))),
        ("protocol", |group| known(group.protocol_name())),
        ("assignor", |group| known(group.membership.as_ref().and_then(|it| it.assignor.as_deref()).map(text))),
        ("coordinator", |group| known(group.coordinator)),
        ("age_seconds", |group| known(group.totals.age.exact().map(round))),
        ("age_at_least", |group| known(group.totals.age.at_least.map(round))),
        ("age_at_most", |group| known(group.totals.age.at_most.map(round))),
    ]
}

fn committed_at(last: Option<LastCommit>) -> String {
    known(last.and_then(|last| last.at).map(|at| words::time(crate::analysis::time::timestamp(at))))
}

pub(super) fn known(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn of(member: Option<&Member>, field: fn(&Member) -> Option<&String>) -> String {
    known(member.and_then(field).map(|value| text(value)))
}

fn flags(flags: Flags) -> String {
    flags.iter().map(Flag::name).collect::<Vec<_>>().join(" ")
}

/// A spreadsheet would run a cell that starts like a formula. The apostrophe keeps it text.
pub fn text(name: &str) -> String {
    let name = identifying(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.into_owned() }
}
