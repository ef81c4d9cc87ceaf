//! Who was in a group when, from its records and its members now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::record::MemberRecord;
use crate::snapshot::{Group, Member, MemberChange, Protocol, Snapshot, TopicPartition};

type Members = BTreeMap<String, Arc<Member>>;

/// `records` are oldest first, and none is missing from `whole_since` on.
pub fn changes(
    records: &[(Timestamp, MemberRecord)],
    whole_since: Timestamp,
    group: &Group,
    look: &Snapshot,
) -> Vec<MemberChange> {
    let Some((known_since, mut members)) = start(records, whole_since, group) else { return Vec::new() };
    let (mut changes, mut before) = (Vec::new(), Members::new());
    // Compaction keeps a group's last generation however old it is, and that says who was there when the span began.
    let (earlier, records) = records.split_at(records.partition_point(|(at, _)| *at < known_since));
    earlier.iter().for_each(|(_, record)| apply(&mut members, record, group, look));
    if records.iter().all(|(at, _)| *at != known_since) {
        changes.push(MemberChange { is_rebalance: false, ..difference(known_since, &before, &members) });
        before = members.clone();
    }
    // The records that one request writes have the same timestamp, and make one change.
    for batch in records.chunk_by(|a, b| a.0 == b.0) {
        let (at, ids) = (batch[0].0, members.keys().cloned().collect::<Vec<_>>());
        batch.iter().for_each(|(_, record)| apply(&mut members, record, group, look));
        let generation = batch.iter().rev().find_map(|(_, record)| match record {
            MemberRecord::Generation(generation) => generation.as_ref(),
            _ => None,
        });
        let change = difference(at, &before, &members);
        let stays_empty = !changes.is_empty() && before.is_empty() && members.is_empty();
        let is_rebalance = !stays_empty && (generation.is_some_and(|it| it.number > 0) || !members.keys().eq(&ids));
        if is_rebalance || changes.is_empty() || !change.members.is_empty() {
            let session_timeout = generation.and_then(|it| it.session_timeout);
            changes.push(MemberChange { is_rebalance, session_timeout, ..change });
        }
        before = members.clone();
    }
    changes
}

/// Gives the time from which all members are known, and the members that were already there then.
fn start(records: &[(Timestamp, MemberRecord)], whole_since: Timestamp, group: &Group) -> Option<(Timestamp, Members)> {
    let now = group.membership.as_ref().ok()?;
    if let Some((at, _)) = records.iter().find(|(_, record)| matches!(record, MemberRecord::Generation(_))) {
        return Some((whole_since.max(*at), Members::new()));
    }
    // A classic rebalance is written only when it ends, and until then its members have no partitions.
    if matches!(now.protocol, Some(Protocol::Classic) | None) && now.state.is_rebalancing() {
        return None;
    }
    let (mut known_since, mut assigned, mut described) = (whole_since, BTreeSet::new(), BTreeSet::new());
    for (at, record) in records {
        match record {
            MemberRecord::Metadata(id, _) => drop(described.insert(id)),
            MemberRecord::Assignment(id, assignment) if assigned.insert(id) => {
                let has_joined = described.contains(id) && assignment.as_ref().is_some_and(|it| it.is_first);
                // A member that did not join within the records was there before, with partitions that are unknown.
                known_since = if has_joined { known_since } else { known_since.max(*at) };
            }
            _ => {}
        }
    }
    let is_unchanged = |member: &&Arc<Member>| !assigned.contains(&member.consumer_id);
    let unchanged = now.members.iter().filter(is_unchanged).map(|it| (it.consumer_id.clone(), it.clone()));
    Some((known_since, unchanged.collect()))
}

fn apply(members: &mut Members, record: &MemberRecord, group: &Group, look: &Snapshot) {
    let mut put = |mut member: Member| {
        member.partitions.retain(|(topic, _)| look.topics.contains_key(topic));
        member.partitions.sort();
        (member.consumer_id.clone(), Arc::new(member))
    };
    match record {
        MemberRecord::Generation(generation) => {
            *members = generation.iter().flat_map(|it| &it.members).cloned().map(&mut put).collect();
        }
        MemberRecord::Metadata(id, None) | MemberRecord::Assignment(id, None) => drop(members.remove(id)),
        MemberRecord::Metadata(id, Some(member)) => {
            let partitions = members.get(id).map(|known| known.partitions.clone()).unwrap_or_default();
            members.extend([put(Member { partitions, ..member.clone() })]);
        }
        MemberRecord::Assignment(id, Some(assignment)) => {
            let name = |id: u128| Some(look.topics.iter().find(|(_, topic)| topic.id == Some(id))?.0);
            let topics = assignment.partitions.iter().filter_map(|(id, numbers)| Some((name(*id)?, numbers)));
            let mut partitions: Vec<_> =
                topics.flat_map(|(name, all)| all.iter().map(|it| (name.clone(), *it))).collect();
            // Kafka does not let a group change its topology, so today's also holds for the past.
            if let Some(topology) = group.membership.as_ref().ok().and_then(|it| it.topology.as_ref()) {
                let exists = |(topic, number): &TopicPartition| {
                    look.topics.get(topic).and_then(|it| it.partition(*number)).is_some()
                };
                partitions.extend(assignment.tasks.iter().flat_map(|tasks| topology.partitions(tasks)).filter(exists));
            }
            let unnamed = || Member { consumer_id: id.clone(), ..Member::default() };
            let known = members.get(id).map_or_else(unnamed, |known| Member::clone(known));
            members.extend([put(Member { partitions, ..known })]);
        }
    }
}

fn difference(at: Timestamp, before: &Members, after: &Members) -> MemberChange {
    MemberChange {
        at,
        members: after.iter().filter(|(id, member)| before.get(*id) != Some(member)).map(|it| it.1.clone()).collect(),
        left: before.keys().filter(|id| !after.contains_key(*id)).cloned().collect(),
        ..MemberChange::default()
    }
}
