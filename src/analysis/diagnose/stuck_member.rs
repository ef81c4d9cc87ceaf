//! A member commits on none of its partitions, two or more of which have records waiting, while
//! the rest of the group goes on.

use super::evidence::{self, SHOWN, places};
use super::restoring_state::reconsider;
use super::suspect::suspects;
use super::{Case, Code, Finding, Severity, severity};
use crate::analysis::Row;
use crate::snapshot::Member;
use crate::words::{self, count};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let stuck = case.group.paces.iter().filter_map(|pace| {
        let mut rows = case.rows_of(pace);
        rows.retain(|row| case.calls_for(row, Code::StuckMember));
        if rows.len() > 1 { Some((pace.member.as_deref()?, rows)) } else { None }
    });
    // Many members that stop together have one cause.
    let stuck: Vec<_> = stuck.collect();
    stuck.chunks(if stuck.len() > SHOWN { stuck.len() } else { 1 }).map(|members| finding(case, members)).collect()
}

fn finding(case: &Case, stuck: &[(&Member, Vec<&Row>)]) -> Finding {
    let (first, rows) = (stuck[0].0, stuck.iter().flat_map(|(_, rows)| rows).copied().collect::<Vec<_>>());
    let summary = match stuck.len() {
        1 => format!(
            "The member {} has committed on none of its {} for {}, while the rest of the group goes on.",
            first.label(),
            count(first.partitions.len(), "partition"),
            evidence::length_of_wait(&rows)
        ),
        many => format!("{many} of the group's {} members commit nothing.", case.group.member_count().unwrap_or(many)),
    };
    let who = words::some_of(stuck.iter().map(|(member, _)| evidence::member(case, member)));
    let finding = Finding::new(Code::StuckMember, severity(&rows), &rows, summary)
        .seen([format!("Stuck: {who}.")])
        .seen([format!("On {}: {}", places(&rows), evidence::waited(&rows))])
        .seen(evidence::last_commit(case, &rows))
        .because("Heartbeats still come. A call never returns, a bad record blocks the thread, or a poll is so slow that it may outlast max.poll.interval.ms.")
        .say(match severity(&rows) {
            Severity::Critical => "Take two thread dumps. If both show the same call, restart it.",
            _ => "Take two thread dumps, a few seconds apart.",
        });
    reconsider(case, finding.mention(case, &suspects(&rows)).may_be_slow_commits(&rows), &rows)
}
