//! The commit rests where a follower that is out of sync ends, so the consumer probably reads from that follower.

use std::collections::BTreeSet;

use super::evidence::{self, each, places};
use super::{Action, Case, Code, Finding, severity};
use crate::analysis::Row;
use crate::words;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    if case.observed.latest().replicas.followers.is_empty() {
        return Vec::new();
    }
    let rows = case.unexplained(|row| follower(case, row).is_some());
    let Some(first) = rows.first() else { return Vec::new() };
    let brokers = BTreeSet::from_iter(rows.iter().filter_map(|row| Some(follower(case, row)?.0)));
    let brokers = words::brokers(&brokers);
    let summary =
        format!("The commit on {} rests where the follower on {brokers} ends, which is out of sync.", places(&rows));
    let finding = Finding::new(Code::FollowerBehind, severity(&rows), &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(each(&rows, |row| {
            let (broker, end) = follower(case, row)?;
            Some(format!("the commit is {}, broker {broker} ends at {end}, and the leader at {}.", row.committed()?, row.log()?.high_watermark))
        }))
        .because("With client.rack, a consumer reads from a follower nearby. It stays with one that has fallen behind for up to metadata.max.age.ms, 5m by default.")
        .say("Restart the consumer, or unset its client.rack, so that it reads from the leader. Nothing is lost.")
        .say(format!("Have whoever runs Kafka check {brokers}, and any throttle on replication:"))
        .run(Action::ListReplicas(first.topic.clone()));
    vec![finding]
}

/// Gives the broker and log end of the follower at which the commit rests. A slow follower still fetches now and then,
/// so the commit may trail it by one fetch. Offset 0 is left out, since any new replica ends there.
fn follower(case: &Case, row: &Row) -> Option<(i32, i64)> {
    let (commit, leader_end) = (row.committed().filter(|commit| *commit > 0)?, row.log()?.high_watermark);
    let step = match case.activity().map(|it| it.commits_on(&row.topic, row.partition)) {
        Some([.., before, last]) if !row.is_stuck() => last.offset - before.offset,
        _ => 0,
    };
    case.placement(row)?.out_of_sync.iter().find_map(|broker| {
        let end = case.observed.latest().replicas.get((&row.topic, row.partition, *broker))?.end.clone().ok()?;
        let is_close = (0..=step.saturating_add(1)).contains(&(end - commit))
            && leader_end - end > (end - commit).saturating_mul(10);
        is_close.then_some((*broker, end))
    })
}
