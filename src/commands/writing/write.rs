//! Sends the writes of some groups, and reads back what became of each.

use std::collections::BTreeMap;

use crate::analysis::reset::{Move, Plan};
use crate::config::Scope;
use crate::kafka::Collector;
use crate::offsets::backup::Backup;
use crate::snapshot::{Fault, FaultKind, Name, Problem, StoredCommit};

/// A commit whose offset is in one of the `sources` is written as an exact copy of that.
pub fn commits<'a>(
    collector: &mut Collector,
    plan: &mut Plan,
    groups: &[Name],
    sources: impl Iterator<Item = &'a Backup> + Clone,
) -> Vec<Problem> {
    // Metadata and the leader epoch describe their offset, so they go only where that one does.
    let commit = |step: &Move, offset: i64| {
        let mut known = sources.clone().filter_map(|backup| backup.commits.get(&step.place)?.as_ref());
        let plain = StoredCommit { offset, metadata: Vec::new(), leader_epoch: None };
        known.find(|it| it.offset == offset).cloned().unwrap_or(plain)
    };
    let (mut writes, mut partitions) = (BTreeMap::new(), BTreeMap::new());
    for group in groups {
        let moves = &plan.moves[plan.moves_of(group)];
        let changed = moves.iter().filter(|step| step.old.or(step.new).is_some());
        let changed = changed.map(|step| (step.partition(), step.new.map(|offset| commit(step, offset))));
        writes.insert(group.clone(), changed.collect());
        partitions.insert(group.clone(), plan.partitions_of(group).collect());
    }
    let (refused, mut problems) = (collector.write(&writes), Vec::new());
    for (group, stored) in collector.stored(&partitions) {
        let moves = plan.moves_of(&group);
        for step in &mut plan.moves[moves] {
            let read_back = stored.as_ref().map(|all| Some(all.get(&step.partition())?.as_ref()?.offset));
            let refusal = refused.get(&(group.clone(), step.partition()));
            let (applied, fault) = match (read_back, refusal) {
                (Ok(offset), _) if offset == step.new => (Some(true), None),
                // A write that got no answer may still be on its way.
                (_, Some(fault)) if !is_refusal(fault) => (None, Some(uncertain(fault))),
                (Err(fault), _) => (None, Some(uncertain(fault))),
                (Ok(_), Some(fault)) => (Some(false), Some(fault.clone())),
                (Ok(_), None) => {
                    let why = "it was written, but reads back as another offset. Something else commits to the group: stop it.";
                    (Some(false), Some(Fault::new(FaultKind::Unmeasured, why)))
                }
            };
            step.applied = applied;
            problems.extend(fault.map(|fault| Problem::of_row(&group, step.place.1.clone(), step.place.2, fault)));
        }
    }
    problems
}

pub fn delete_groups(collector: &mut Collector, plan: &mut Plan, groups: &[Name], scope: &Scope) -> Vec<Problem> {
    let answers = collector.delete_groups(groups);
    let named = groups.iter().cloned().collect();
    let after = collector.look(&Scope { named, catalog: scope.catalog.clone(), ..Scope::default() });
    let mut problems = Vec::new();
    for (group, answer) in answers {
        let is_absent = |it: &Problem| it.group.as_ref() == Some(&group) && it.fault.kind == FaultKind::UnknownGroup;
        let (is_gone, fault) = match answer {
            _ if after.problems.iter().any(is_absent) => (Some(true), None),
            Err(fault) if is_refusal(&fault) => (Some(false), Some(fault)),
            Err(fault) => (None, Some(uncertain(&fault))),
            Ok(()) if after.group(&group).is_some_and(|it| it.commits.is_ok()) => {
                let why = "it was deleted, but is there again. Something still uses the group: stop it.";
                (Some(false), Some(Fault::new(FaultKind::Unmeasured, why)))
            }
            Ok(()) => {
                let why = "the broker agreed, but the group could not be looked up again. Describe it.";
                (None, Some(uncertain(&Fault::new(FaultKind::Unmeasured, why))))
            }
        };
        plan.set_outcome(&group, is_gone);
        problems.extend(fault.map(|fault| Problem::of_group(&group, fault)));
    }
    problems
}

fn uncertain(fault: &Fault) -> Fault {
    fault.clone().within("it is unknown whether the write took")
}

/// Whether the broker answered the write, and said no.
pub fn is_refusal(fault: &Fault) -> bool {
    matches!(
        fault.kind,
        FaultKind::Authorization | FaultKind::Broker | FaultKind::UnknownTopic | FaultKind::Unsupported
    )
}
