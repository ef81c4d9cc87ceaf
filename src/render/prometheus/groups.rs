//! The series of a whole group, and of a group on one topic.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use super::{family, label, of, seconds};
use crate::analysis::{Flag, GroupReport, Report, Row, Totals};
use crate::config::limits::Entry;
use crate::words::round;

type OfGroup = fn(&GroupReport) -> Option<f64>;

const MEASURES: [(&str, &str, OfGroup); 5] = [
    ("laglens_group_age_seconds", "Age of the oldest unread record, where it is exact.", |it| it.totals.age.exact()),
    ("laglens_group_age_at_least_seconds", "The oldest unread record is at least this old.", at_least),
    ("laglens_group_age_at_most_seconds", "The oldest unread record is at most this old.", |it| it.totals.age.at_most),
    ("laglens_group_seconds_to_loss", "How long until retention reaches a commit.", GroupReport::seconds_to_loss),
    ("laglens_group_last_commit_timestamp_seconds", "The latest commit that is known. A repeat may be missed.", |it| {
        it.latest_known_commit_at.map(seconds)
    }),
];

/// It is 0 beside a mere upper bound, so that one series serves for alerts on all groups.
fn at_least(GroupReport { totals, .. }: &GroupReport) -> Option<f64> {
    totals.age.at_least.or(totals.age.at_most.map(|_| 0.0))
}

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    sums(out, report)?;
    let all = || report.groups.iter();
    let with_labels = |first: String, entry: Option<&Arc<Entry>>| {
        let labels = entry.into_iter().flat_map(|entry| &entry.labels).map(|(name, value)| label(name, value));
        (Vec::from_iter([first].into_iter().chain(labels)).join(","), 1)
    };
    // Two entries may have one pattern, and a series must not come twice.
    let missing = BTreeSet::from_iter(
        report.missing_groups.iter().map(|it| with_labels(label("consumergroup", &it.pattern), Some(it))),
    );
    family(out, "laglens_group_missing", "1 for each pattern with min-members that matches no group.", missing)?;
    let info = all().map(|group| with_labels(of(group), group.entry.as_ref()));
    family(out, "laglens_group_info", "1, with the labels that the limits file gives the group.", info)?;
    let members = all().filter_map(|it| Some((of(it), it.member_count()?)));
    family(out, "kafka_consumergroup_members", "The group's members.", members)?;
    for (name, help, value) in MEASURES {
        family(out, name, help, all().filter_map(|group| Some((of(group), round(value(group)?)))))?;
    }
    let marked = |group, name, word| (format!("{},{}", of(group), label(name, word)), 1);
    let states = all().filter_map(|group| Some(marked(group, "state", group.state().name()?)));
    family(out, "laglens_group_state", "1 for the group's state.", states)?;
    let statuses = all().map(|group| marked(group, "status", group.totals.status.name()));
    family(out, "laglens_group_status", "1 for the group's status.", statuses)?;
    let flags =
        all().flat_map(|group| group.totals.flags.iter().map(Flag::name).map(move |flag| marked(group, "flag", flag)));
    family(out, "laglens_group_flag", "1 for each flag that is raised on any partition.", flags)?;
    let findings = all().flat_map(|group| {
        let kinds: BTreeSet<_> = group.findings.iter().map(|it| (it.code.name(), it.severity.name())).collect();
        kinds.into_iter().map(|(code, severity)| (format!("{},code=\"{code}\",severity=\"{severity}\"", of(group)), 1))
    });
    family(out, "laglens_group_finding", "1 for each kind of finding.", findings)?;
    let complete = all().map(|it| (of(it), u8::from(it.totals.complete)));
    family(out, "laglens_group_complete", "Whether all of the group was measured.", complete)
}

/// A sum that lacks a partition would look like lag that fell, so there is none.
fn sums(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let of_topics = |sum: fn(&[Row]) -> Option<i64>| {
        let topics =
            report.groups.iter().flat_map(|it| it.rows.chunk_by(|a, b| a.topic == b.topic).map(move |rows| (it, rows)));
        let measured = topics.filter(|(_, rows)| Totals::of(rows.iter()).complete);
        measured.filter_map(move |(group, rows)| {
            Some((format!("{},{}", of(group), label("topic", &rows[0].topic)), sum(rows)?))
        })
    };
    let lags = of_topics(|rows| Totals::of(rows.iter()).total_lag);
    family(out, "kafka_consumergroup_lag_sum", "The positive lags on a topic, summed.", lags)?;
    let commits = of_topics(|rows| rows.iter().filter_map(|row| row.committed()).reduce(i64::saturating_add));
    family(out, "kafka_consumergroup_current_offset_sum", "The committed offsets on a topic, summed.", commits)
}
