//! What stops a plan from being applied, and what its reader must know.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Expiry, Move, Operation, Plan, SHARE_TOOL, Skipped, Unseen};
use crate::snapshot::{FaultKind, Group, Name, Snapshot};
use crate::words::{self, count, duration};

const HIDDEN: &str =
    "you may not describe every topic, or no broker confirmed it, so the backup would lack any commits on the others";

pub fn refusals(plan: &Plan, snapshot: &Snapshot) -> Vec<String> {
    let groups = plan.groups().into_iter().filter_map(|name| snapshot.group(&name));
    let step = "Besides the Delete right on the group, ask for Describe on all topics. Or delete the commits that you see with delete-offsets, or add --force.";
    let hidden = (plan.may_hide_commits && !plan.may_delete_hidden).then(|| format!("{HIDDEN}. {step}"));
    plan.objections.iter().cloned().chain(groups.filter_map(|group| refusal(plan, group))).chain(hidden).collect()
}

/// Says why the group cannot be written to. `group` must have only the topics in scope.
pub fn refusal(plan: &Plan, group: &Group) -> Option<String> {
    let job = || match at_work(plan, &group.name) {
        Some(evidence) if !plan.is_forced => Some(format!("{evidence} Stop it, or add --force.")),
        _ => None,
    };
    of_members(plan.operation, group).or_else(job)
}

fn at_work(plan: &Plan, group: &Name) -> Option<String> {
    let ago = |at: &Timestamp| duration(plan.taken_at.duration_since(*at).as_secs_f64().max(0.0));
    match plan.unseen.get(group)? {
        Unseen::AtWork { interval_seconds, last_at, .. } => Some(format!(
            "something without membership, such as a Flink or Spark job, commits to {group} every {}, last {} ago.",
            duration(*interval_seconds),
            ago(last_at)
        )),
        Unseen::JustCommitted { last_at } if plan.operation != Operation::Reset => Some(format!(
            "something without membership committed to {group} {} ago, and compaction hides whether it goes on.",
            ago(last_at)
        )),
        Unseen::Pending => Some(format!("something has a commit to {group} pending in an open transaction.")),
        Unseen::JustCommitted { .. } | Unseen::Possible | Unseen::RuledOut => None,
    }
}

fn of_members(operation: Operation, group: &Group) -> Option<String> {
    let members = match &group.membership {
        Ok(membership) => membership.with_departed(),
        // Where groups cannot be described, the broker itself turns down one that has members.
        Err(fault) if fault.kind == FaultKind::Unsupported => return None,
        Err(_) => return Some(format!("whether {} has members is unknown.", group.name)),
    };
    let only_readers = operation == Operation::DeleteOffsets;
    let members: Vec<_> = members.filter(|it| !only_readers || !it.partitions.is_empty()).collect();
    let who = words::some_of(members.iter().map(|it| format!("{} on {} ({})", it.label(), it.host, it.consumer_id)));
    let (which, step) = match only_readers {
        true => (" on the chosen topics", "Unsubscribe them, or stop them."),
        false if group.membership.as_ref().is_ok_and(|it| it.members.is_empty()) => {
            ("", "They are static and have closed, so wait until their sessions end.")
        }
        false => ("", "Stop its consumers, and wait until they have left."),
    };
    (!members.is_empty())
        .then(|| format!("{} has {}{which}: {who}. {step}", group.name, count(members.len(), "member")))
}

pub fn warnings(plan: &Plan, snapshot: &Snapshot) -> Vec<String> {
    let all = if plan.operation == Operation::Reset { of_reset(plan) } else { of_deletion(plan, snapshot) };
    all.into_iter().flatten().chain(of_unseen(plan)).chain(of_expiry(plan)).collect()
}

fn of_unseen(plan: &Plan) -> Vec<String> {
    let groups = plan.groups();
    let effect =
        if plan.operation == Operation::Reset { "may overwrite or ignore a reset" } else { "will commit again" };
    let forced = groups.iter().filter_map(|group| if plan.is_forced { at_work(plan, group) } else { None });
    let is_doubtful = |group: &&Name| {
        plan.unseen.get(*group).is_some_and(|it| *it != Unseen::RuledOut) && at_work(plan, group).is_none()
    };
    let doubtful = some_of(groups.iter().filter(is_doubtful));
    let doubtful = doubtful.map(|names| {
        format!(
            "consumers without membership, such as Flink's and Spark's, may be running unseen in {names}, and {effect}."
        )
    });
    forced.map(|sentence| format!("{sentence} It {effect}.")).chain(doubtful).collect()
}

fn of_expiry(plan: &Plan) -> Vec<String> {
    const RULE: &str = "Kafka counts offsets.retention.minutes from when the last member left, and a reset does not restart that. Start the consumers soon.";
    let groups = plan.groups();
    let expiries = || plan.expiries.iter().filter(|(group, _)| groups.contains(*group));
    let near = expiries().filter_map(|(group, it)| if let Expiry::In(left) = it { Some((*left, group)) } else { None });
    let near = near.clone().min().zip(some_of(near.map(|(_, group)| group))).map(|((left, _), names)| {
        let when =
            if left.is_zero() { "at any moment".to_owned() } else { format!("in {}", duration(left.as_secs_f64())) };
        format!("the commits of {names} may expire {when}. {RULE}")
    });
    let unknown = some_of(expiries().filter(|(_, it)| **it == Expiry::Unknown).map(|(group, _)| group));
    near.into_iter()
        .chain(unknown.map(|names| format!("laglens cannot tell when the commits of {names} expire. {RULE}")))
        .collect()
}

fn some_of<'a>(groups: impl IntoIterator<Item = &'a Name>) -> Option<String> {
    Some(words::some_of(groups)).filter(|names| !names.is_empty())
}

fn of_deletion(plan: &Plan, snapshot: &Snapshot) -> Vec<Option<String>> {
    let groups = plan.groups();
    let has_members =
        |name: &&Name| snapshot.group(name).is_some_and(|it| it.has_members() && refusal(plan, it).is_none());
    vec![
        some_of(&plan.share_groups).map(|names| format!("share groups cannot be backed up, so this leaves out {names}. Kafka's kafka-share-groups deletes them.")),
        some_of(groups.iter().filter(|it| plan.moves_of(it).is_empty())).map(|names| format!("no commit of {names} is to be seen, so the undo has nothing to restore there.")),
        plan.moves.first().map(|_| "a consumer that comes back to these partitions starts where auto.offset.reset says: it skips what it has missed, or reads all again.".to_owned()),
        some_of(groups.iter().filter(has_members)).map(|names| format!("Kafka allows an undo only while there are no members, which {names} has.")),
        (plan.may_hide_commits && plan.may_delete_hidden).then(|| format!("{HIDDEN}. Those are deleted too.")),
    ]
}

fn of_reset(plan: &Plan) -> Vec<Option<String>> {
    let about = |test: fn(&Move) -> bool| {
        let places: BTreeSet<_> = plan.moves.iter().filter(|step| test(step)).map(Move::partition).collect();
        Some(words::some_of(places.iter().map(|(topic, partition)| format!("{topic}/{partition}"))))
            .filter(|places| !places.is_empty())
    };
    let total = |of: fn(&Move) -> Option<i64>| {
        Some(plan.moves.iter().filter_map(of).fold(0, i64::saturating_add)).filter(|sum| *sum > 0)
    };
    let skipped = plan.moves.iter().find_map(|step| step.skipped_record.as_ref());
    let aborted_until = if let Some(Skipped::Record { aborted_until, .. }) = skipped { *aborted_until } else { None };
    let aborted = aborted_until.map(|until| {
        format!("that record was aborted, so only a consumer with isolation.level=read_uncommitted, which is Java's default, gets it. To skip all the aborted records use --to-offset {until}. A read_committed consumer goes on from there, so for that one use --skip-record after it.")
    });
    let skipped_record = skipped.map(|skipped| match skipped {
        Skipped::Record { record, .. } => {
            let key = record.content.as_ref().and_then(|content| content.key.as_ref());
            let (size, key) = (count(record.size, "byte"), key.map_or("no key".to_owned(), |key| format!("key {key}")));
            format!("the record at offset {} ({size}, {key}) will never be handled.", record.offset)
        }
        Skipped::DamagedBatch { first, next } => format!(
            "the batch at offsets {first} to {} is damaged, and will be skipped whole. Another replica may hold a sound copy.",
            next - 1
        ),
    });
    let is_outside =
        |step: &Move| step.new.zip(step.log).is_some_and(|(new, log)| !(log.start..=log.high_watermark).contains(&new));
    vec![
        some_of(&plan.new_groups).map(|names| format!("this creates {names}, since there is no such group.")),
        some_of(&plan.share_groups).map(|names| format!("share groups have no commits, so this leaves out {names}. {SHARE_TOOL}")),
        some_of(&plan.streams_groups).map(|names| format!("only the commits of {names} move. Kafka Streams keeps its state stores, which will count twice what is read again, and purges repartition topics behind their commits.")),
        about(|step| step.clamped_from.is_some()).map(|places| format!("the target for {places} lies outside the log, and was clamped to it.")),
        about(|step| step.log_begins_at.is_some()).zip(plan.moves.iter().filter_map(|step| step.log_begins_at).max()).map(|(places, at)| {
            let length = duration(plan.taken_at.duration_since(at).as_secs_f64().max(0.0));
            format!("the log of {places} does not reach back to that time, so this starts at the log start. That is as little as {length} ago, at {at:.0}.")
        }),
        about(is_outside).map(|places| format!("the commit on {places} will be outside the log, so consumers will fall back on auto.offset.reset.")),
        skipped_record.or(total(Move::skipped).map(|sum| format!("{} will be skipped, and those records never handled.", count(sum, "offset")))),
        aborted,
        total(Move::read_again).map(|sum| format!("{} will be read again. Those records will be handled twice, which consumers must tolerate.", count(sum, "offset"))),
        about(|step| step.clears_metadata).map(|places| format!("the commit on {places} has metadata, which does not move with it. If the consumer notes there which later records are done, as Confluent's parallel consumer does, it will handle those again.")),
        about(|step| step.old.is_none() && step.new.is_some()).map(|places| format!("there was no commit on {places} before. The undo deletes the new one, so that auto.offset.reset applies again.")),
        about(|step| step.new.is_none()).map(|places| format!("there was no commit on {places} at the time of the backup, so it will have none.")),
    ]
}
