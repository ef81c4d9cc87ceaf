//! What stops a plan from being applied, and what its reader must know.

use super::{Move, Plan, SHARE_TOOL, Skipped};
use crate::snapshot::{FaultKind, Name, Snapshot};
use crate::words::{self, count};

pub fn refusals(plan: &Plan, snapshot: &Snapshot) -> Vec<String> {
    let mut refusals = plan.objections.clone();
    for group in snapshot
        .groups
        .iter()
        .filter(|group| plan.moves.binary_search_by_key(&&group.name, |step| &step.place.0).is_ok())
    {
        match &group.membership {
            Ok(membership) if !membership.members.is_empty() => {
                let who =
                    membership.members.iter().map(|it| format!("{} on {} ({})", it.label(), it.host, it.consumer_id));
                let members = count(membership.members.len(), "member");
                refusals.push(format!(
                    "{} has {members}: {}. Stop its consumers, and wait until they have left.",
                    group.name,
                    words::some_of(who)
                ));
            }
            // Where groups cannot be described, the broker itself turns down one that has members.
            Err(fault) if fault.kind != FaultKind::Unsupported => {
                refusals.push(format!("whether {} has members is unknown.", group.name))
            }
            _ => {}
        }
    }
    refusals
}

pub fn warnings(plan: &Plan) -> Vec<String> {
    let about = |test: fn(&Move) -> bool| {
        let places = plan
            .moves
            .iter()
            .filter(|step| test(step))
            .map(|Move { place: (_, topic, partition), .. }| format!("{topic}/{partition}"));
        Some(words::some_of(places)).filter(|places| !places.is_empty())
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
        |step: &Move| step.new.is_some_and(|new| !(step.log.start..=step.log.high_watermark).contains(&new));
    let groups = |names: &[Name]| Some(words::some_of(names)).filter(|names| !names.is_empty());
    [
        groups(&plan.share_groups).map(|names| format!("share groups have no commits, so this leaves out {names}. {SHARE_TOOL}")),
        groups(&plan.streams_groups).map(|names| format!("only the commits of {names} move. Kafka Streams keeps its state stores, which will count twice what is read again, and purges repartition topics behind their commits.")),
        about(|step| step.clamped_from.is_some()).map(|places| format!("the target for {places} lies outside the log, and was clamped to it.")),
        about(is_outside).map(|places| format!("the commit on {places} will be outside the log, so consumers will fall back on auto.offset.reset.")),
        skipped_record.or(total(Move::skipped).map(|sum| format!("{} will be skipped, and those records never handled.", count(sum, "offset")))),
        aborted,
        total(Move::read_again).map(|sum| format!("{} will be read again. Those records will be handled twice, which consumers must tolerate.", count(sum, "offset"))),
        about(|step| step.old.is_none() && step.new.is_some()).map(|places| format!("there was no commit on {places} before. The undo deletes the new one, so that auto.offset.reset applies again.")),
        about(|step| step.new.is_none()).map(|places| format!("there was no commit on {places} at the time of the backup, so it will have none.")),
        plan.moves.first().map(|_| "consumers without membership, such as Flink's and Spark's, may be running unseen, and may overwrite or ignore a reset.".to_owned()),
    ]
    .into_iter()
    .flatten()
    .collect()
}
