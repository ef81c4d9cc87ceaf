//! Members or their assignments keep changing. That is a fault only where it holds records up.

use super::evidence::{self, places};
use super::suspect::suspects;
use super::{Case, Code, Finding, Severity, severity};
use crate::analysis::Trend;
use crate::analysis::progress::HaltKind;
use crate::words::{count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.halted(&[HaltKind::Rebalancing]);
    let Some(since) = rows.iter().filter_map(|row| Some(row.wait()?.since)).min() else {
        return while_commits_move(case).into_iter().collect();
    };
    let summary = format!(
        "The group does not settle, and has committed nothing on {} for {}.",
        places(&rows),
        duration(evidence::halted_for(&rows))
    );
    let finding = Finding::new(Code::Rebalancing, severity(&rows), &rows, summary)
        .seen(evidence::turnover(case, Some(since)))
        .seen([evidence::waited(&rows)])
        .because("A member takes longer over a poll than max.poll.interval.ms, is expelled, and gets the same records again. Or one was killed: the group then waits out its session.timeout.ms, 45s by default, and goes on by itself.")
        .say("Find out from the consumers' logs why they leave. If a poll takes too long, lower max.poll.records or raise max.poll.interval.ms.");
    vec![finding.show(case, &suspects(&rows))]
}

fn while_commits_move(case: &Case) -> Option<Finding> {
    let described =
        case.history.samples().filter_map(|sample| sample.group(&case.group.name)?.membership.as_ref().ok());
    let samples: Vec<_> = described.collect();
    // A job is without members between its runs, and a halt has a finding of its own.
    if samples.iter().any(|it| it.members.is_empty()) || case.group.rows.iter().any(|row| row.halt().is_some()) {
        return None;
    }
    let restless: Vec<_> =
        samples.windows(2).map(|pair| pair[1].state.is_rebalancing() || pair[0].members != pair[1].members).collect();
    // One rebalance shows in several samples in a row.
    let rebalances = Some(restless.chunk_by(|a, b| a == b).filter(|run| run[0]).count()).filter(|count| *count > 1)?;
    let rows = case.rows(|row| row.trend() == Some(Trend::Growing) && case.is_worked_on(row));
    let (severity, harm) = match rows.is_empty() {
        true => (Severity::Info, "no harm shows".to_owned()),
        false => (Severity::Warning, format!("lag grows on {}", places(&rows))),
    };
    let summary =
        format!("The group rebalanced {} in {}, and {harm}.", count(rebalances, "time"), duration(case.window()));
    let finding = Finding::new(Code::Rebalancing, severity, &rows, summary)
        .seen(evidence::turnover(case, None))
        .because("A deployment or a change of scale, which ends by itself. Otherwise a member keeps failing, or exceeds max.poll.interval.ms.")
        .say("If nobody is deploying, find out from the consumers' logs why they leave.");
    Some(finding)
}
