//! Acknowledged records lie above a high watermark that has stopped.

use super::evidence::{each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::{Flag, Row};
use crate::words::{self, count};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.flagged(Flag::Unreplicated);
    let Some(first) = rows.first() else { return Vec::new() };
    let total = rows.iter().map(|row| row.unreplicated()).fold(0, i64::saturating_add);
    let summary = format!(
        "No consumer can read the last {} on {}, and no lag counts them.",
        count(total, "offset"),
        places(&rows)
    );
    let finding = Finding::new(Code::Unreplicated, Severity::Critical, &rows, summary)
        .seen(each(&rows, |row| evidence(case, row)))
        .because("The leader has acknowledged them to a producer with acks=1. Consumers get them only once every in-sync replica has them, and at least min.insync.replicas are in sync. They are lost if the leader's disk fails first.")
        .say("Bring the followers back, and do not restart the leader meanwhile. To see which they are:")
        .run(Action::ListReplicas(first.topic.clone()));
    vec![finding]
}

fn evidence(case: &Case, row: &Row) -> Option<String> {
    let placement = case.placement(row)?;
    let followers = match &placement.out_of_sync[..] {
        [] => "a follower that still counts as in sync has stopped".to_owned(),
        behind => format!("out of sync on {}", words::some_of(behind.iter().map(|broker| format!("broker {broker}")))),
    };
    let (stopped, leader) = (row.log()?.high_watermark, placement.leader?);
    let end = stopped + row.unreplicated();
    Some(format!(
        "the high watermark has stopped at {stopped}, and the log on broker {leader} ends at {end}; {followers}."
    ))
}
