//! The batch at a commit fails its CRC check.

use super::evidence::{each, places};
use super::{Case, Code, Finding, Reset, severity};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| row.damage().is_some());
    let Some(worst) = rows.first() else { return Vec::new() };
    let summary = format!("The next batch of records on {} is damaged: it fails its CRC check.", places(&rows));
    let finding = Finding::new(Code::DamagedBatch, severity(&rows), &rows, summary)
        .seen(each(&rows, |row| {
            let damage = row.damage()?;
            let offsets = damage.next.map_or(format!("starts at offset {}", damage.first), |next| format!("holds offsets {} to {}", damage.first, next - 1));
            Some(format!("the commit is {}, and the damaged batch {offsets}.", row.committed()?))
        }))
        .because("Its bytes changed after it was written, most likely on the leader's disk. Java's consumer checks CRCs and fails there every time, so a restart does not help.")
        .say("Check the leader's disk, and the segment with kafka-dump-log. If another replica has a sound copy, make that one the leader: then nothing is lost.");
    match worst.damage().and_then(|damage| damage.next).zip(worst.committed()) {
        Some((next, commit)) => vec![finding.plan(
            &format!("Only if no copy is sound, and the group may go on from offset {next} of {}", worst.place()),
            &[worst],
            Reset::SkipRecord(commit),
        )],
        None => vec![finding],
    }
}
