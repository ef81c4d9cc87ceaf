//! A partition has followers out of sync, or no leader.

use std::collections::BTreeSet;

use super::evidence::{each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::{Row, replicas};
use crate::words;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let placement = |row: &Row| case.placement(row);
    let mut rows = case.rows(|row| placement(row).is_some_and(|placement| !placement.is_whole()));
    rows.retain(|row| !case.is_claimed(row, &[Code::Unreplicated]));
    let is_leaderless = |row: &Row| placement(row).is_some_and(|placement| placement.leader.is_none());
    rows.sort_by_key(|row| !is_leaderless(row));
    if rows.is_empty() {
        return Vec::new();
    }
    let absent = |row: &Row| placement(row).map(|it| if it.leader.is_some() { &it.out_of_sync } else { &it.replicas });
    let brokers = |ids: BTreeSet<&i32>| {
        format!(
            "broker{} {}",
            if ids.len() == 1 { "" } else { "s" },
            words::some_of(ids.iter().map(ToString::to_string))
        )
    };
    let all = brokers(rows.iter().filter_map(|row| absent(row)).flatten().collect());
    // A row without a leader is unknown, which ranks above this warning.
    let finding = Finding::new(Code::ReplicasBehind, Severity::Warning, &rows, format!("Replicas of {} are behind or offline, on {all}.", places(&rows)))
        .seen(each(&rows, |row| {
            let Some(leader) = placement(row)?.leader else {
                return Some(format!("no leader, so nobody can read it; its replicas are on {}.", brokers(absent(row)?.iter().collect())));
            };
            let behind = absent(row)?.iter().map(|broker| format!("broker {broker}{}", size(case, row, *broker)));
            Some(format!("led by broker {leader}; out of sync on {}.", words::some_of(behind)))
        }))
        .because("A broker is down, restarting or overloaded. This is replication lag, not the group's: its consumers cannot mend it.")
        .say(format!("Check the health of {all}, and see whether its followers catch up:"))
        .run(Action::ListReplicas(rows[0].topic.clone()));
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
