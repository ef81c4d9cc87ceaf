//! Where one commit goes. Each mode means what it means to Kafka's own tool.

use super::{Move, Target};
use crate::analysis::{Flag, Row};
use crate::snapshot::{Fault, FaultKind, Search};

/// The inner error says why the request makes no sense here.
pub fn aim(
    target: &Target,
    mut step: Move,
    row: Option<&Row>,
    search: &Search,
) -> Result<Result<Move, &'static str>, Fault> {
    let (log, (_, topic, partition)) = (step.log, step.place.clone());
    let unknown = |why| Fault::new(FaultKind::Unmeasured, why);
    let mut clamped = |asked: i64| {
        let new = asked.clamp(log.start, log.end);
        step.clamped_from = (new != asked).then_some(asked);
        new
    };
    let new = match (target, step.old) {
        (Target::Earliest, _) => Some(log.start),
        (Target::Latest, _) => Some(log.end),
        (Target::Current, old) => old.or(Some(log.end)),
        (Target::Offset(offset), _) => Some(clamped(*offset)),
        (Target::Shift(by), Some(old)) => Some(clamped(old.saturating_add(*by))),
        (Target::Shift(_) | Target::SkipRecord, None) => {
            return Ok(Err("it has no commit to move from. Leave it out with --topic T:N, or use --to-offset."));
        }
        (Target::Time(time), _) => {
            let found = search
                .get(&(topic, partition, *time))
                .cloned()
                .ok_or_else(|| unknown("it was not searched by time. Run it again."))??;
            // A record may have come since the end was read.
            Some(found.map_or(log.end, |(offset, _)| offset.clamp(log.start, log.end)))
        }
        (Target::Listed(offsets), _) => offsets.get(&step.place).copied().flatten().map(clamped),
        (Target::Restored(offsets), _) => offsets.get(&step.place).copied().flatten(),
        (Target::SkipRecord, Some(_)) => {
            let row = row.ok_or_else(|| unknown("it could not be measured. Run it again."))?;
            match row.record() {
                _ if row.backlog() == Some(0) => {
                    return Ok(Err("no record follows the commit, so there is none to skip."));
                }
                _ if row.flags.has(Flag::OpenTransaction) => {
                    return Ok(Err(
                        "the next record is in an open transaction, which is what holds the group back. Wait for it to end.",
                    ));
                }
                Some(record) => step.skipped_record = Some(record.clone()),
                None => {
                    return Err(row.read_fault().cloned().unwrap_or_else(|| {
                        unknown("the record at the commit could not be read. Ask for the Read right on the topic.")
                    }));
                }
            }
            row.record().map(|record| record.offset + 1)
        }
    };
    Ok(Ok(Move { new, ..step }))
}
