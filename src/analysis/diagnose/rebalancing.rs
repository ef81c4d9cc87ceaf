//! Members or state keep changing. One rebalance is normal.

use super::evidence;
use super::{Case, Code, Finding, severity};
use crate::snapshot::Membership;
use crate::words::{self, count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let described =
        case.history.samples().filter_map(|sample| sample.group(&case.group.name)?.membership.as_ref().ok());
    let samples: Vec<_> = described.collect();
    let restless: Vec<_> =
        samples.windows(2).map(|pair| pair[1].state.is_rebalancing() || pair[0].members != pair[1].members).collect();
    // One rebalance shows in several samples in a row.
    let episodes = restless.chunk_by(|a, b| a == b).filter(|run| run[0]).count();
    let unsettled = restless.iter().filter(|restless| **restless).count();
    if episodes < 2 && unsettled < restless.len().div_ceil(2).max(3) {
        return Vec::new();
    }
    let (mut joined, mut left) = (Vec::new(), Vec::new());
    for pair in samples.windows(2) {
        joined.extend(only_in(pair[1], pair[0]));
        left.extend(only_in(pair[0], pair[1]));
    }
    let mut states: Vec<_> = samples.iter().filter_map(|sample| sample.state.name()).collect();
    states.dedup();
    let changes = [("joined", joined), ("left", left)].into_iter().filter(|(_, who)| !who.is_empty());
    let changes =
        changes.map(|(verb, who)| format!("{} {verb}: {}.", count(who.len(), "member"), words::some_of(&who)));

    // While nothing moves, this is why.
    let all_halted = !case.group.rows.iter().any(|row| case.is_moving(row));
    let rows = if all_halted { case.unexplained_halts() } else { Vec::new() };
    let summary = format!(
        "The group does not settle: it was changing in {unsettled} of {} samples over {}.",
        samples.len(),
        duration(case.window())
    );
    let finding = Finding::new(Code::Rebalancing, severity(&rows), &rows, summary)
        .seen(changes)
        .seen([format!("Its state: {}{}.", states[..states.len().min(8)].join(", then "), if states.len() > 8 { ", and so on" } else { "" })])
        .seen((!rows.is_empty()).then(|| format!("No commit moved meanwhile: {}", evidence::waited(&rows))))
        .because("A deployment, consumers that crash and restart, or one that exceeds max.poll.interval.ms. A deployment ends by itself; the consumers' logs tell the others apart.")
        .say("Search the consumers' logs for why they leave. If handling is slow, lower max.poll.records or raise max.poll.interval.ms.");
    vec![finding]
}

fn only_in<'a>(these: &'a Membership, those: &'a Membership) -> impl Iterator<Item = &'a str> {
    let absent =
        these.members.iter().filter(|member| those.members.iter().all(|other| other.consumer_id != member.consumer_id));
    absent.map(|member| member.label())
}
