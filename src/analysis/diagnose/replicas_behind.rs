//! A partition has followers out of sync, or no leader.

use std::collections::BTreeSet;

use super::evidence::{each, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::Row;
use crate::words;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let placement =
        |row: &Row| Some(&*case.history.latest().topics.get(&row.topic)?.partition(row.partition)?.placement);
    let mut rows = case.rows(|row| placement(row).is_some_and(|placement| !placement.is_whole()));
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
            let (leader, who) = (placement(row)?.leader, brokers(absent(row)?.iter().collect()));
            Some(leader.map_or(format!("no leader, so nobody can read it; its replicas are on {who}."), |leader| format!("led by broker {leader}; out of sync on {who}.")))
        }))
        .because("A broker is down, restarting or overloaded. This is replication lag, not the group's: its consumers cannot mend it.")
        .say(format!("Check the health of {all}."));
    vec![finding]
}
