//! A partition has followers out of sync.

use std::collections::BTreeSet;

use super::evidence::{each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::{Row, replicas};
use crate::words;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let behind = |row: &Row| case.placement(row).filter(|it| it.leader.is_some()).map_or(&[][..], |it| &it.out_of_sync);
    let rows =
        case.rows(|row| !behind(row).is_empty() && !case.is_claimed(row, &[Code::Unreplicated, Code::FollowerBehind]));
    let Some(first) = rows.first() else { return Vec::new() };
    let all = words::brokers(BTreeSet::from_iter(rows.iter().flat_map(|row| behind(row))));
    let summary = format!("Replicas of {} are behind or offline, on {all}.", places(&rows));
    let finding = Finding::new(Code::ReplicasBehind, Severity::Info, &rows, summary)
        .seen(each(&rows, |row| {
            let followers = behind(row).iter().map(|broker| format!("broker {broker}{}", size(case, row, *broker)));
            Some(format!("led by broker {}; out of sync on {}.", case.placement(row)?.leader?, words::some_of(followers)))
        }))
        .because("A broker is down, restarting or overloaded. This is replication lag, not the group's: its consumers cannot mend it.")
        .say(format!("Check the health of {all}, and see whether its followers catch up:"))
        .run(Action::ListReplicas(first.topic.clone()));
    vec![finding]
}

/// Says how far a follower is behind, if it was asked.
fn size(case: &Case, row: &Row, broker: i32) -> String {
    match case.observed.latest().replicas.get((&row.topic, row.partition, broker)).map(replicas::lag) {
        Some(Some(lag @ 0..)) => format!(" ({} behind)", words::count(lag, "offset")),
        Some(Some(lag)) => format!(" ({} ahead)", words::count(-lag, "offset")),
        Some(None) => " (lag unknown)".to_owned(),
        None => String::new(),
    }
}
