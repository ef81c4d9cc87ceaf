//! Where one commit goes. Each mode means what it means to Kafka's own tool.

use super::{Move, Skipped, Target};
use crate::analysis::questions::reads;
use crate::analysis::{Flag, Observations, Row};
use crate::snapshot::{Damage, Fault, FaultKind, Isolation, Log, Name, Position, Read, Search, TopicPartition};

/// Gives the reads that a skip needs. A group's isolation level is unknown, so the next record is read at both levels.
pub fn reads_for_skip(observed: &Observations, (topic, partition): &TopicPartition) -> Vec<Position> {
    let latest = observed.latest();
    let mut wanted: Vec<_> = latest.groups.iter().flat_map(|group| reads::all(observed, group)).collect();
    wanted.retain(|it| (&it.topic, it.partition) == (topic, *partition));
    let commits = latest.groups.iter().filter_map(|it| it.commits.as_ref().ok()?.get(topic, *partition)?.clone().ok());
    let log = latest.topics.get(topic).and_then(|it| it.log(*partition));
    let next = commits.filter_map(|commit| next_uncommitted(topic, *partition, commit, log?));
    wanted.extend(next.filter(|position| !observed.probes.reads.contains_key(position)));
    wanted
}

fn next_uncommitted(topic: &Name, partition: i32, commit: i64, log: Log) -> Option<Position> {
    let offset = commit.max(log.start);
    (offset < log.high_watermark).then(|| Position {
        topic: topic.clone(),
        partition,
        offset,
        isolation: Isolation::Uncommitted,
    })
}

/// The inner error says why the request makes no sense here.
pub fn aim(
    target: &Target,
    mut step: Move,
    log: Log,
    row: Option<&Row>,
    observed: &Observations,
    search: &Search,
) -> Result<Result<Move, &'static str>, Fault> {
    let (_, topic, partition) = step.place.clone();
    let unknown = |why| Fault::new(FaultKind::Unmeasured, why);
    let mut clamped = |asked: i64| {
        let new = asked.clamp(log.start, log.high_watermark);
        step.clamped_from = (new != asked).then_some(asked);
        new
    };
    let new = match (target, step.old) {
        (Target::Earliest, _) => Some(log.start),
        (Target::Latest, _) => Some(log.high_watermark),
        (Target::Current, old) => old.or(Some(log.high_watermark)),
        (Target::Offset(offset), _) => Some(clamped(*offset)),
        (Target::Shift(by), Some(old)) => Some(clamped(old.saturating_add(*by))),
        (Target::SkipRecord { .. }, None) => return Ok(Err("it has no commit to move from. Use --to-offset.")),
        (Target::SkipRecord { .. }, Some(commit)) if commit < log.start => {
            return Ok(Err(
                "the record at the commit has left the log, so a skip would lose another. Use --to-earliest.",
            ));
        }
        (Target::Shift(_), None) => {
            return Ok(Err("it has no commit to move from. Leave it out with --topic T:N, or use --to-offset."));
        }
        (Target::Time(time), _) => {
            let found = search
                .get(&(topic, partition, *time))
                .cloned()
                .ok_or_else(|| unknown("it was not searched by time. Run it again."))??;
            step.log_begins_at = found.filter(|(offset, at)| *offset <= log.start && at > time).map(|(_, at)| at);
            // A record may have come since the end was read.
            Some(found.map_or(log.high_watermark, |(offset, _)| offset.clamp(log.start, log.high_watermark)))
        }
        (Target::Listed(offsets), _) => offsets.get(&step.place).copied().flatten().map(clamped),
        (Target::Restored(offsets), _) => offsets.get(&step.place).copied().flatten(),
        // The least that can be skipped is the next record of any kind, which may be an aborted one.
        (Target::SkipRecord { .. }, Some(commit)) => {
            const NOTHING: &str = "no record follows the commit, so there is none to skip.";
            let row = row.ok_or_else(|| unknown("it could not be measured. Run it again."))?;
            let Some(position) = next_uncommitted(&topic, partition, commit, log) else { return Ok(Err(NOTHING)) };
            let record = match observed.probes.reads.get(&position) {
                Some(Read::Record(record)) if record.offset < log.high_watermark => record.clone(),
                Some(Read::Record(_) | Read::NothingBefore(_)) => return Ok(Err(NOTHING)),
                Some(Read::Damaged(Damage { next: None, .. })) => {
                    return Err(unknown(
                        "the batch at the commit is damaged, and its end was not found. Run it again.",
                    ));
                }
                // No consumer can read any record of a damaged batch, so the whole batch is skipped.
                Some(Read::Damaged(Damage { first, next: Some(next) })) => {
                    let skipped = Some(Skipped::DamagedBatch { first: *first, next: *next });
                    return Ok(Ok(Move { new: Some(log.high_watermark.min(*next)), skipped_record: skipped, ..step }));
                }
                Some(Read::Failed(fault)) => return Err(fault.clone()),
                Some(Read::Denied(_)) | None => {
                    return Err(unknown(
                        "the record at the commit could not be read. Ask for the Read right on the topic.",
                    ));
                }
            };
            if row.flags.contains(Flag::OpenTransaction) && record.offset >= log.stable {
                return Ok(Err(
                    "the next record is in an open transaction, which is what holds the group back. Wait for it to end.",
                ));
            }
            let aborted_until = row.gap().map(|gap| commit + gap).filter(|until| *until > record.offset);
            let past = record.offset + 1;
            step.skipped_record = Some(Skipped::Record { record, aborted_until });
            Some(past)
        }
    };
    Ok(Ok(Move { new, ..step }))
}
