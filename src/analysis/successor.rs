//! A group that has stopped because a new version of it has taken over.

use std::collections::HashMap;

use super::finding::Code;
use super::step::Action;
use super::{GroupReport, Status};

/// Rewords the advice to start a group's consumers, where a group of nearly the same name reads all of its topics.
pub fn note(groups: &mut [GroupReport], others: &[GroupReport]) {
    let is_running = |group: &&GroupReport| group.member_count() > Some(0) && group.totals.status < Status::Unknown;
    let mut running = HashMap::<_, Vec<_>>::new();
    groups
        .iter()
        .chain(others)
        .filter(is_running)
        .for_each(|group| running.entry(stem(&group.name)).or_default().push(group));
    let successor = |old: &GroupReport| {
        let reads_all = |new: &&&GroupReport| {
            old.rows.chunk_by(|a, b| a.topic == b.topic).all(|rows| new.totals_on(&rows[0].topic).is_some())
        };
        let is_stopped = old.member_count() == Some(0) && !old.findings.is_empty();
        Some(running.get(stem(&old.name)).filter(|_| is_stopped)?.iter().find(reads_all)?.name.clone())
    };
    let successors = Vec::from_iter(groups.iter().map(successor));

    for (group, new) in groups.iter_mut().zip(successors).filter_map(|(group, new)| Some((group, new?))) {
        for finding in group.findings.iter_mut().filter(|it| it.code == Code::ConsumerStopped && !it.is_of_incident) {
            let bare = finding.clone().without_advice();
            *finding = bare
                .seen([format!("It has no members, and {new} reads the same topics.")])
                .because(&format!("{new} has probably taken over. If both ran, each record would be handled twice."))
                .say("Ask its owner before you start it. Only if it is retired, see this plan to delete it. It changes nothing:")
                .run(Action::PlanGroupDeletion);
        }
    }
}

/// A name without the version at its end, so that `orders`, `orders-v2` and `orders.green` have one stem. A bare number
/// stays, since it more often counts instances that each read all records.
fn stem(name: &str) -> &str {
    let is_version = |word: &str| {
        matches!(word, "blue" | "green" | "new" | "old")
            || word.strip_prefix(['v', 'V']).is_some_and(|number| number.parse::<u32>().is_ok())
    };
    name.rsplit_once(['-', '_', '.']).filter(|(_, last)| is_version(last)).map_or(name, |(stem, _)| stem)
}
