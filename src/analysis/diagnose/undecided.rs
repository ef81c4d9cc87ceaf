//! Too little is known to tell a healthy consumer from a failing one.

use super::evidence::{self, places};
use super::suspect::UNREAD;
use super::{Case, Code, Finding, Severity};
use crate::analysis::{Flag, Meaning, Row, Rule, Status};
use crate::words::duration;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    if case.found.iter().any(|finding| finding.severity > Severity::Info) {
        return Vec::new();
    }
    let is_open = |row: &Row| match row.verdict() {
        Some(verdict) if verdict.rule == Rule::WithinHabit => row.is_frozen_beyond_habit(),
        Some(verdict) if verdict.rule.is_at_work() => case.calls_for(row, Code::Undecided),
        Some(_) => row.is_for(Code::Undecided) && !row.flags.contains(Flag::OpenTransaction),
        None => false,
    };
    let rows = case.rows(is_open);
    let Some(worst) = rows.iter().filter_map(|row| row.verdict()).rev().max_by_key(|verdict| verdict.status) else {
        return Vec::from_iter(stale_between_runs(case).or_else(|| stays_behind(case)));
    };
    let (places, facts) = (places(&rows), worst.facts);

    let is_unproven = worst.rule.means(Meaning::Unproven);
    let (summary, cause) = if (worst.rule.is_at_work() && worst.status != Status::Ok)
        || (facts.possible_wait <= facts.thresholds.long && is_unproven)
    {
        (
            format!("The group commits, but old records wait on {places}, and their backlog is not seen to drain."),
            "Lag is compared just after commits, and it takes a few of them. A consumer that is behind also serves its partitions in turn.",
        )
    } else if facts.is_lone_batch && is_unproven {
        (
            format!("The records on {places} have old timestamps, but nothing shows that they have waited."),
            "They are a single batch. Change data capture and mirrors write such records with old timestamps, so they may have come just now.",
        )
    } else {
        let summary = match is_unproven {
            true if facts.age == 0.0 => {
                format!("Records of unknown age wait on {places}, and no commit is known.")
            }
            true => format!("Old records wait on {places}, and too little is known to tell why."),
            false => format!(
                "The commit on {places} has not moved for {}, which is too short to tell why.",
                evidence::length_of_wait(&rows)
            ),
        };
        let cause = match case.group.member_count() {
            _ if case.group.external.is_some() => {
                "One that has just started, stores its offsets seldom or works on a large batch looks like this, and so does one that has stopped."
            }
            Some(0) => {
                "It has no members. A restart or a job between its runs looks like this, and so does a consumer that has stopped, or that commits without membership, as Flink's do."
            }
            _ => {
                "A consumer that has just started, commits seldom or is in a long poll looks like this, and so does one that is stuck."
            }
        };
        (summary, cause)
    };
    let severity = if worst.status == Status::Ok { Severity::Info } else { Severity::Warning };
    let finding = Finding::new(Code::Undecided, severity, &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(rows.iter().all(|row| row.record().is_none()).then(|| UNREAD.to_owned()))
        .seen(evidence::interval(&rows));
    vec![finding.because(cause).look_longer(case)]
}

/// Stale records need no finding where their row is ok, as during one batch of a real-time Spark job.
fn is_behind(row: &Row) -> bool {
    row.flags.contains(Flag::Stale) && row.status != Status::Ok
}

/// A job keeps to its habit, but its runs are so far apart that records go stale.
fn stale_between_runs(case: &Case) -> Option<Finding> {
    let limit = case.group.criteria.stale_after.as_secs_f64();
    let runs_seldom = |row: &Row| row.facts().and_then(|facts| facts.interval).is_some_and(|interval| interval > limit);
    let rows = case.rows(|row| row.rule() == Some(Rule::WithinHabit) && is_behind(row) && runs_seldom(row));
    if rows.is_empty() || case.group.criteria.has_max_age {
        return None;
    }
    let summary =
        format!("The group commits so seldom that records on {} wait for over {}.", places(&rows), duration(limit));
    let finding = Finding::new(Code::Undecided, Severity::Warning, &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(evidence::interval(&rows))
        .because("It looks like a job between its runs. Only its owner can say whether so long a wait is harmless.");
    Some(finding.offer_a_limit(case, &rows, "it is meant to run so seldom"))
}

/// The commits come on time and lag does not grow, but stale records are not worked off.
fn stays_behind(case: &Case) -> Option<Finding> {
    let rows = case.rows(|row| row.rule().is_some_and(Rule::is_at_work) && is_behind(row));
    if rows.is_empty() || case.group.criteria.has_max_age {
        return None;
    }
    let summary = format!("The group commits on time, but it is not seen to catch up on {}.", places(&rows));
    let finding = Finding::new(Code::Undecided, Severity::Warning, &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(evidence::interval(&rows))
        .because("It may handle little more than is written, or delay its records on purpose.");
    Some(finding.look_longer(case))
}
