//! The group has members and traffic, and no commit at all.

use super::evidence::places;
use super::{Case, Code, Finding, Severity};
use crate::analysis::progress::rhythm::LATE_SECONDS;
use crate::analysis::{Flag, Row};
use crate::words::{count, duration, rate};

/// A little over the default of `auto.commit.interval.ms`.
const AUTO_COMMIT_SECONDS: f64 = 6.0;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = uncommitted(case);
    let is_at_work = |sample: &&crate::snapshot::Snapshot| {
        let membership = sample.group(&case.group.name).and_then(|group| group.membership.as_ref().ok());
        membership.is_none_or(|membership| membership.members.iter().any(|member| !member.partitions.is_empty()))
    };
    let first =
        case.history.samples_of(&case.group.name).rev().take_while(is_at_work).last().filter(|_| !rows.is_empty());
    let seconds = first.map_or(0.0, |first| case.history.seconds_before_latest(first));
    if seconds < AUTO_COMMIT_SECONDS {
        return Vec::new();
    }
    let written: f64 = rows.iter().filter_map(|row| row.produce_rate()).sum();
    let members = count(case.group.member_count().unwrap_or_default(), "member");
    let summary = format!("The group has never committed, so its lag on {} is unknown.", places(&rows));
    let finding = Finding::new(Code::NeverCommits, Severity::Warning, &rows, summary)
        .seen([format!("It has {members}, and {} records a second were written for {}.", rate(written), duration(seconds))])
        .because("The application has enable.auto.commit=false and does not commit, or it keeps its offsets outside Kafka. Unless it does that, a restart falls back on auto.offset.reset, and skips or repeats records.")
        .say("Have it commit, if only so that its lag can be seen. Until then, its own metric records-lag-max shows whether it keeps up.");
    match seconds < LATE_SECONDS {
        true => vec![
            finding.because("A new group that commits once a minute looks the same until it has.").look_longer(case),
        ],
        false => vec![finding],
    }
}

/// The owned rows that were written to, if the group has no commit on any row.
pub(super) fn uncommitted<'a>(case: &Case<'a>) -> Vec<&'a Row> {
    let has_none = case.group.rows.iter().all(|row| row.flags.has(Flag::NoCommit));
    case.rows(|row| has_none && row.owner.is_some() && row.produce_rate() > Some(0.0))
}
