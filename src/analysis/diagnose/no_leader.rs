//! A partition has no leader, because its replicas are offline.

use std::collections::BTreeSet;

use super::evidence::{self, each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::words;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| row.lacks_a_leader() && case.placement(row).is_some_and(|it| it.leader.is_none()));
    let Some(first) = rows.first() else { return Vec::new() };
    let all: BTreeSet<_> = rows.iter().filter_map(|row| case.placement(row)).flat_map(|it| &it.replicas).collect();
    let summary = format!("Nobody can read or write {}, for lack of a leader.", places(&rows));
    let finding = Finding::new(Code::NoLeader, Severity::Critical, &rows, summary)
        .seen(each(&rows, |row| {
            Some(format!(
                "its lag is unknown, and its replicas are on {}.",
                words::brokers(&case.placement(row)?.replicas)
            ))
        }))
        .seen(evidence::last_commit(case, &rows))
        .because("Every replica that was in sync is offline. The consumers cannot mend that.")
        .say(format!(
            "Have whoever runs Kafka bring {} back, with the data. An unclean election would lose records.",
            words::brokers(all)
        ))
        .run(Action::ListReplicas(first.topic.clone()));
    vec![finding]
}
