//! `--fail-on`. That a flag is absent counts only where all that it needs was measured.

use super::{FailOn, Value};
use crate::analysis::limits::{self, Answer, NO_TREND};
use crate::analysis::thresholds::IN_DOUBT;
use crate::analysis::{Flag, GroupReport, Report, Row, Rule, Status, Trend};

const NOT_WATCHED: &str = "neither its past nor a window was seen. Look again, with --window.";

pub fn answer(fail_on: FailOn, row: &Row, group: &GroupReport, report: &Report) -> Answer {
    let raised = match fail_on {
        FailOn::Flag(flag) => row.flags.contains(flag),
        FailOn::Growing => row.trend() == Some(Trend::Growing),
        FailOn::Critical => row.status == Status::Critical,
    };
    let violated = |remark| Answer::Violated(Value::Word(fail_on.name()), remark);
    if raised {
        let rests_on_a_read = row.flags.contains(Flag::Frozen) && fail_on.needs_past();
        return violated(if rests_on_a_read { limits::unread(row) } else { None });
    }
    if row.flags.contains(Flag::Unknown) {
        return Answer::Holds;
    }

    let is_waiting = row.committed().is_some() && row.has_backlog();
    let is_young = row.is_younger_than(group.criteria.at_most_the_limit(IN_DOUBT));
    let was_watched = report.was_watched && row.motion().is_some();
    let is_past_known = row.motion().is_some() && group.covered_since.is_some();
    // Only markers may lie between the commit and the transaction. A commit that moves is not held.
    let is_before_open = row
        .log()
        .is_some_and(|log| row.committed().is_none_or(|commit| commit < log.stable) && log.stable < log.high_watermark);
    let may_be_held_back = is_before_open && row.record().is_none() && row.moves() == 0;
    match fail_on {
        FailOn::Flag(Flag::LogShrank) if !was_watched => Answer::TooEarly(NOT_WATCHED),
        FailOn::Flag(Flag::Rewound | Flag::Skipped) if !was_watched && !is_past_known => Answer::TooEarly(NOT_WATCHED),
        FailOn::Flag(Flag::Unreplicated) | FailOn::Critical if row.replication_fault().is_some() => {
            Answer::Unknown(limits::NO_LOG_END)
        }
        FailOn::Critical if let Some(answer) = of_verdict(row) => answer,
        _ if !is_waiting => Answer::Holds,
        FailOn::Flag(Flag::Stale) => match limits::age(row, group.criteria.stale_after.as_secs_f64()) {
            Answer::Violated(_, remark) => violated(remark),
            other => other,
        },
        FailOn::Flag(Flag::Frozen | Flag::Queued) if row.rule() == Some(Rule::Unproven) && row.moves() == 0 => {
            Answer::TooEarly(NOT_WATCHED)
        }
        FailOn::Flag(Flag::Frozen | Flag::Queued | Flag::RetentionRisk) if !is_young && row.motion().is_none() => {
            Answer::TooEarly(NOT_WATCHED)
        }
        FailOn::Critical if row.age_at_most().is_none() && row.age_at_least().is_none() && row.moves() == 0 => {
            Answer::TooEarly(limits::NO_AGE)
        }
        FailOn::Growing if row.trend().is_none() && !(row.keeps_up() && (report.is_sampled || is_past_known)) => {
            Answer::TooEarly(NO_TREND)
        }
        FailOn::Flag(Flag::Unassigned) if group.membership.is_none() => {
            Answer::Unknown("the group's members are unknown.")
        }
        FailOn::Flag(Flag::OpenTransaction) | FailOn::Critical if may_be_held_back => Answer::Unknown(
            "a transaction is open, and no record could be read to tell whether it holds the group back.",
        ),
        FailOn::Flag(Flag::MarkersOnly) if row.record().is_none() => Answer::Unknown("no record could be read."),
        FailOn::Flag(Flag::RetentionRisk) if row.is_retention_in_doubt() => Answer::Unknown(
            "the retention, the age or the pace is unknown. They take the DescribeConfigs and Read rights, and three commits.",
        ),
        _ => Answer::Holds,
    }
}

/// A wait that is not critical passes only if it is known to be harmless.
fn of_verdict(row: &Row) -> Option<Answer> {
    let verdict = row.verdict().filter(|verdict| !verdict.rule.is_at_work())?;
    Some(match verdict.rule {
        Rule::NeverCommitted => Answer::Unknown(limits::NO_COMMIT),
        Rule::WithinLimit | Rule::LessThanACommit if verdict.status == Status::Ok => Answer::Holds,
        Rule::LessThanACommit => Answer::Unknown(
            "a few old records wait, and a sink's buffer cannot be told from a stuck partition. Give the group a max-age with --limits, or use --max-lag or --max-age.",
        ),
        Rule::Unproven if !verdict.facts.has_commit => Answer::TooEarly(limits::NO_COMMIT),
        Rule::Unproven => Answer::TooEarly(
            "old records wait, and too little is known to tell an outage from slow progress. Use a longer --window, or laglens diagnose.",
        ),
        _ => Answer::TooEarly(
            "a commit is late, and it is too early to tell an outage from a restart or a long poll. Look again in a minute.",
        ),
    })
}
