//! Asks the cluster what a plan does not show: who else commits, when commits expire, and what is hidden from us.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::analysis::reset::{Expiry, Operation, Plan, SILENCE, Unseen};
use crate::analysis::{LastCommit, time};
use crate::budget::ReadBudget;
use crate::kafka::Collector;
use crate::snapshot::{Reach, Snapshot};

const BUDGET: ReadBudget = ReadBudget { most_bytes: 32 << 20, ..ReadBudget::USUAL };

/// Notes which of the commits that a reset moves have metadata. Where that cannot be read, the write is refused anyway.
pub fn add_metadata(collector: &mut Collector, plan: &mut Plan) {
    let mut moved = BTreeMap::<_, Vec<_>>::new();
    for step in plan.moves.iter().filter(|step| step.old.is_some() && step.new != step.old) {
        moved.entry(step.place.0.clone()).or_default().push(step.partition());
    }
    let stored = collector.stored(&moved.into_iter().map(|(group, partitions)| (group, partitions.into())).collect());
    for step in &mut plan.moves {
        let commit = stored.get(&step.place.0).and_then(|all| all.as_ref().ok()?.get(&step.partition())?.as_ref());
        step.clears_metadata = commit.is_some_and(|commit| !commit.metadata.is_empty());
    }
}

pub fn add(collector: &mut Collector, plan: &mut Plan, look: &Snapshot) {
    let groups = plan.groups().into_iter().filter(|name| !plan.new_groups.contains(name));
    let groups = groups.filter_map(|name| look.group(&name).cloned());
    let empty = groups.filter(|group| !group.has_members());
    let look = Snapshot {
        taken_at: look.taken_at,
        groups: empty.collect(),
        topics: look.topics.clone(),
        ..Snapshot::default()
    };
    let Some(first) = look.groups.first() else { return };
    if plan.operation == Operation::DeleteGroups {
        plan.may_hide_commits = !collector.shows_every_topic();
    }
    let is_reset = plan.operation == Operation::Reset;
    let coordinator = if is_reset { first.coordinator } else { None };
    let retention = coordinator.and_then(|it| collector.within(collector.time_left() / 4, |c| c.offsets_retention(it)));
    let length = retention.unwrap_or(Duration::ZERO).max(SILENCE.unsigned_abs());
    // Kafka takes times below 1 for requests of another kind.
    let since = look.taken_at.checked_sub(length).unwrap_or_default().max(Timestamp::UNIX_EPOCH + SILENCE);
    // The plan of a deletion shows each group's last commit, so it reads on while that is cheap.
    let wanted = if plan.operation == Operation::DeleteGroups { Timestamp::UNIX_EPOCH + SILENCE } else { since };
    let reach = Reach { needed: since, wanted, ..Reach::default() };
    let reaches = look.groups.iter().map(|group| (group.name.clone(), reach)).collect();
    let pasts = collector.within(collector.time_left() / 2, |it| it.pasts(&look, &reaches, BUDGET));
    for group in &look.groups {
        let past = pasts.get(&group.name).and_then(|past| past.as_ref().ok());
        plan.unseen.insert(group.name.clone(), Unseen::of(past, look.taken_at));
        if let Some(past) = past.filter(|past| past.whole_until.is_none()) {
            plan.last_commits.insert(group.name.clone(), LastCommit::of_past(past, time::of(look.taken_at)));
        }
        if is_reset {
            plan.expiries.insert(group.name.clone(), Expiry::of(group, past, retention, look.taken_at));
        }
    }
}
