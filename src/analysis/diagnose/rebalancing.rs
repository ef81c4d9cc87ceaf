//! Members or their assignments keep changing. That is a fault only where it holds records up.

use super::evidence::{self, places};
use super::suspect::suspects;
use super::{Case, Code, Finding, Severity, severity};
use crate::analysis::{Row, time};
use crate::words::{count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    if case.rows_for(Code::Rebalancing).is_empty() {
        return while_commits_move(case).into_iter().collect();
    }
    // The group's other partitions stand still for the same reason.
    let rows = case.rows(|row| case.calls_for(row, Code::Rebalancing) || case.calls_for(row, Code::ConsumerStopped));
    let summary = format!(
        "The group does not settle, and has committed nothing on {} for {}.",
        places(&rows),
        evidence::length_of_wait(&rows)
    );
    let finding = Finding::new(Code::Rebalancing, severity(&rows), &rows, summary)
        .seen(evidence::turnover(case, evidence::stuck_for(&rows)))
        .seen([evidence::waited(&rows)])
        .because("A member takes longer over a poll than max.poll.interval.ms, is expelled, and gets the same records again. Or one was killed: the group then waits out its session.timeout.ms, 45s by default, and goes on by itself.")
        .say("Find out from the consumers' logs why they leave. If a poll takes too long, lower max.poll.records or raise max.poll.interval.ms.");
    vec![finding.mention(case, &suspects(&rows))]
}

fn while_commits_move(case: &Case) -> Option<Finding> {
    let (members, since) = (&case.activity()?.members, case.observed.now() - case.window());
    let changes = members.changes()[members.up_to(since).len()..].iter().filter(|change| change.is_rebalance);
    let times: Vec<_> = changes.map(|change| time::of(change.at)).collect();
    // A job is without members between its runs, and a stuck partition has a finding of its own.
    let is_job = times.iter().any(|time| members.emptied_at(*time).is_some());
    if times.len() < 2 || is_job || case.group.rows.iter().any(Row::is_stuck) {
        return None;
    }
    let (rebalances, rows) = (times.len(), case.rows_for(Code::UnderCapacity));
    let (severity, harm) = match rows.is_empty() {
        true => (Severity::Info, "no harm shows".to_owned()),
        // A group that grows to catch up rebalances too.
        false if times.iter().all(|time| members.up_to(*time).last().is_some_and(|it| it.left.is_empty())) => {
            return None;
        }
        false => (Severity::Warning, format!("lag grows on {}", places(&rows))),
    };
    let summary =
        format!("The group rebalanced {} in {}, and {harm}.", count(rebalances, "time"), duration(case.window()));
    let finding = Finding::new(Code::Rebalancing, severity, &rows, summary)
        .seen(evidence::turnover(case, case.window()))
        .because("A deployment or a change of scale, which ends by itself. Otherwise a member keeps failing, or exceeds max.poll.interval.ms.")
        .say("If nobody is deploying, find out from the consumers' logs why they leave.");
    Some(finding)
}
