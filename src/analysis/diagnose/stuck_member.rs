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
            "The member {} commits on none of its {}, while the rest of the group goes on.",
            first.label(),
            count(first.partitions.len(), "partition")
        ),
        many => format!("{many} of the group's {} members commit nothing.", case.group.member_count().unwrap_or(many)),
    };
    let who = words::some_of(stuck.iter().map(|(member, _)| evidence::member(member)));
    let finding = Finding::new(Code::StuckMember, severity(&rows), &rows, summary)
        .seen([format!("Stuck: {who}.")])
        .seen([format!("{} stood still for {}: {}", places(&rows), evidence::length_of_wait(&rows), evidence::waited(&rows))])
        .seen(evidence::last_commit(case, &rows))
        .because("Heartbeats still come, but no progress: a call that never returns, a deadlock, one bad record that blocks the only thread, or a poll so slow that it may outlast max.poll.interval.ms.")
        .say(format!("Take two thread dumps of {} on {}, a few seconds apart.", first.label(), first.host));
    let finding = match finding.severity {
        Severity::Critical => finding.say("If both show it in the same call, restart it."),
        _ => finding,
    };
    reconsider(case, finding.show(case, &suspects(&rows)).may_be_slow_commits(&rows), &rows)
}
