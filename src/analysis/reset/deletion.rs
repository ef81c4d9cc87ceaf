//! Plans to delete commits, or whole groups.

use std::collections::BTreeSet;

use super::{Move, Operation, Partitions, Plan, is_among, may_be_share, no_such_partition};
use crate::snapshot::{Fault, FaultKind, Name, Problem, Snapshot};

/// Plans a deletion. A partition need not have a leader for that, or even exist.
pub fn plan_deletion(operation: Operation, chosen: &Partitions, snapshot: &Snapshot, named: &BTreeSet<Name>) -> Plan {
    let mut plan =
        Plan { operation, taken_at: snapshot.taken_at, problems: snapshot.problems.clone(), ..Plan::default() };
    for group in &snapshot.groups {
        let name = &group.name;
        let commits = match &group.commits {
            _ if may_be_share(group) && !named.contains(name) => {
                plan.share_groups.push(name.clone());
                continue;
            }
            _ if group.is_share() => {
                let why = "is a share group, whose state cannot be backed up. Kafka's kafka-share-groups deletes it.";
                plan.objections.push(format!("{name} {why}"));
                continue;
            }
            Err(fault) => {
                plan.problems.push(Problem::of_group(name, fault.clone()));
                continue;
            }
            Ok(commits) => commits,
        };
        let mut all =
            commits.iter().filter(|(topic, number, _)| is_among(chosen, &(Name::clone(topic), *number))).peekable();
        if operation == Operation::DeleteGroups {
            plan.deleted_groups.insert(name.clone(), None);
        } else if all.peek().is_none() && named.contains(name) && snapshot.problems.is_empty() {
            let why = "it has no commit on the chosen partitions. Describe it to see those that it has.";
            plan.problems.push(Problem::of_group(name, Fault::new(FaultKind::NoMatch, why)));
        }
        for (topic, number, commit) in all {
            let (place, log) =
                ((name.clone(), topic.clone(), number), snapshot.topics.get(topic).and_then(|it| it.log(number)));
            match commit {
                Ok(offset) => plan.moves.push(Move { new: None, ..Move::unmoved(place, log, Some(*offset)) }),
                Err(fault) => plan.problems.push(Problem::of_row(name, topic.clone(), number, Fault::clone(fault))),
            }
        }
    }
    if plan.problems.is_empty() {
        plan.problems = mistyped_partitions(chosen, snapshot, &plan.moves);
    }
    plan
}

/// Gives the partitions that were named, do not exist, and have no commit.
fn mistyped_partitions(chosen: &Partitions, snapshot: &Snapshot, moves: &[Move]) -> Vec<Problem> {
    let named = chosen.iter().flat_map(|(topic, numbers)| numbers.iter().flatten().map(move |number| (topic, *number)));
    let is_absent = |(topic, number): &(&Name, i32)| {
        snapshot.topics.get(*topic).is_some_and(|it| it.partitions.is_ok() && it.partition(*number).is_none())
            && !moves.iter().any(|step| (&step.place.1, step.place.2) == (*topic, *number))
    };
    let problem =
        |(topic, number)| Problem { partition: Some(number), ..Problem::of_topic(topic, no_such_partition()) };
    named.filter(is_absent).map(problem).collect()
}
