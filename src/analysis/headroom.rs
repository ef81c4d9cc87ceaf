//! How long a healthy group could be down before it loses records, and how fast it has caught up before.

use super::facts::MemberCommits;
use super::group::GroupReport;
use super::input::last_write::PartitionLog;
use super::observations::Observations;
use super::thresholds::{CHANCE_RECORDS, CLOCK_SKEW, FASTER_PEER};
use super::time::Time;
use super::{Row, backlogs, reading, retention};
use crate::snapshot::{Group, Name};

#[derive(Debug, Clone, PartialEq)]
pub enum Downtime {
    /// The seconds, and the topic whose retention ends them.
    AtMost(f64, Name),
    Unlimited,
    /// Something about this topic is unknown.
    Unknown(Name),
}

/// Offsets a second.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CatchUp {
    pub best_pace: f64,
    pub present_input: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Headroom {
    pub downtime: Downtime,
    pub catch_up: Option<CatchUp>,
}

impl Headroom {
    pub fn of(observed: &Observations, group: &Group, report: &GroupReport) -> Option<Self> {
        let rows = Vec::from_iter(
            report.rows.iter().filter(|row| row.committed().is_some() && row.status == report.totals.status),
        );
        (!rows.is_empty())
            .then(|| Self { downtime: downtime(observed, &rows), catch_up: catch_up(observed, group, report) })
    }
}

fn downtime(observed: &Observations, rows: &[&Row]) -> Downtime {
    let mut least = Downtime::Unlimited;
    for row in rows {
        let misdated = PartitionLog::new(observed, &row.topic, row.partition).filter(PartitionLog::has_old_timestamps);
        let stamp_age = misdated.and_then(|it| it.newest()).map_or(0.0, |(_, at)| observed.now() - at);
        let outlook = retention::if_stopped(observed, row, row.produce_rate(), stamp_age);
        // An empty log has no record to measure, but it is far from its limit of size.
        if outlook.is_in_doubt
            && (observed.config(&row.topic).is_none() || row.log().is_some_and(|it| it.start < it.high_watermark))
        {
            return Downtime::Unknown(row.topic.clone());
        }
        if let Some(loss) =
            outlook.loss.filter(|loss| !matches!(least, Downtime::AtMost(seconds, _) if seconds <= loss.seconds))
        {
            least = Downtime::AtMost(loss.seconds, row.topic.clone());
        }
    }
    least
}

/// Gives the span of at least a few seconds and two commits in which a member went fastest. A span is rated by its
/// slower half, since a single leap may be a reset or the commit of a long poll.
pub fn fastest_span(member: &MemberCommits) -> Option<(Time, Time)> {
    let mut ends = Vec::<Time>::new();
    for commit in &member.times {
        ends.extend(ends.last().is_none_or(|last| commit.at - last >= CLOCK_SKEW / 2.0).then_some(commit.at));
    }
    let pace = |from: Time, to: Time| member.advance(from, to) / (to - from);
    let spans = ends.windows(3).map(|it| (pace(it[0], it[1]).min(pace(it[1], it[2])), (it[0], it[2])));
    spans.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, span)| span)
}

/// A pace shows what a consumer can do only if records were waiting for it. So every member must have had a backlog.
fn catch_up(observed: &Observations, group: &Group, report: &GroupReport) -> Option<CatchUp> {
    let partitions = backlogs::partitions(observed, group, &reading::of_group(observed, group, &report.criteria));
    let of_member = |member: &MemberCommits| {
        let (from, to) = fastest_span(member)?;
        let (handled, waiting) = (member.advance(from, to), member.lag_at(from)?);
        let has_leapt =
            member.indices.iter().filter_map(|index| report.rows[*index].progress()).any(|it| it.latest_skip.is_some());
        (waiting >= handled.max(CHANCE_RECORDS) / 2.0 && handled >= CHANCE_RECORDS && !has_leapt)
            .then(|| handled / (to - from))
    };
    let members = MemberCommits::of_group(&partitions);
    let best_pace = members.iter().filter(|it| !it.times.is_empty()).map(of_member).sum::<Option<f64>>()?;
    let present_input =
        report.rows.iter().filter(|row| row.committed().is_some()).map(Row::produce_rate).sum::<Option<f64>>()?;
    let are_dated = !report.inputs.iter().any(|it| it.has_doubtful_timestamps);
    (best_pace > FASTER_PEER * present_input && are_dated).then_some(CatchUp { best_pace, present_input })
}
