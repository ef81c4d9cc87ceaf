//! A checkpoint does not name its cluster. But no batch can have read a record that was written after it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::kafka::Collector;
use crate::snapshot::{CLOCK_TOLERANCE, Fault, FaultKind, Name, Snapshot};

/// Makes the job's offsets unknown on each topic where it claims such a record. The job had its offsets by `known_by`.
pub fn refuse(source: &mut Collector, look: &mut Snapshot, job: &Name, known_by: Timestamp, is_gate: bool) {
    let group = look.groups.iter_mut().find(|it| it.name == *job && it.external.is_some());
    let Some(Ok(commits)) = group.map(|group| &mut group.commits) else { return };
    if look.taken_at.duration_since(known_by) <= CLOCK_TOLERANCE {
        return;
    }
    // An offset outside the log has a finding of its own.
    let claims = BTreeMap::from_iter(commits.iter().filter_map(|(topic, number, commit)| {
        let (log, commit) = (look.topics.get(topic)?.log(number)?, *commit.as_ref().ok()?);
        (log.start < commit && commit <= log.high_watermark).then(|| ((topic.clone(), number), commit))
    }));
    let (after, future) =
        (known_by.max(Timestamp::UNIX_EPOCH) + CLOCK_TOLERANCE, Timestamp::now() + CLOCK_TOLERANCE / 2);
    let partitions = BTreeSet::from_iter(claims.keys().cloned());
    let found = source.search([(after, partitions.clone()), (future, partitions)].into());

    let (mut faults, mut stamped_ahead) = (BTreeMap::new(), BTreeSet::new());
    for ((topic, number), commit) in &claims {
        if matches!(found.get(&(topic.clone(), *number, future)), Some(Ok(Some(_)))) {
            stamped_ahead.insert(topic);
        }
        match found.get(&(topic.clone(), *number, after)) {
            Some(Ok(Some((offset, written_at)))) if offset < commit => {
                let why = format!(
                    "the checkpoint is probably of another cluster: its last batch, of {known_by:.0}, claims a record that was written at {written_at:.0}. Check that -b is the cluster that the job reads, that the topic was not re-created, and the producers' clocks."
                );
                faults.insert(topic, Fault::new(FaultKind::Unmeasured, why));
            }
            Some(Err(fault)) if is_gate => {
                faults
                    .entry(topic)
                    .or_insert_with(|| fault.clone().within("the checkpoint cannot be held against the topic"));
            }
            _ => {}
        }
    }
    // Timestamps prove nothing where a producer's clock is seen to be ahead.
    for (topic, fault) in faults.into_iter().filter(|(topic, _)| !stamped_ahead.contains(topic)) {
        let unknown = commits.of_topic(topic).iter().map(|(number, _)| (*number, Err(fault.clone().into())));
        commits.extend(topic, unknown.collect());
    }
}
