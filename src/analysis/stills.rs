//! Since when each commit has stood still with something to read. It outlasts the samples, so
//! that a short history can say "frozen for 14m".

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::snapshot::{Isolation, Log, Name, Position, Probes, Read, Snapshot};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Still {
    pub commit: i64,
    pub since: Timestamp,
    /// The log at that time.
    pub log: Log,
    pub topic_id: Option<u128>,
}

/// By topic and partition.
pub type OfGroup = BTreeMap<(Name, i32), Still>;

#[derive(Debug, Clone, Default)]
pub struct Stills(pub BTreeMap<Name, OfGroup>);

impl Stills {
    /// What a snapshot could not measure is carried over.
    pub(super) fn update(&mut self, snapshot: &Snapshot, probes: &Probes) {
        let may_lack_groups =
            snapshot.problems.iter().any(|problem| problem.group.is_none() && problem.topic.is_none());
        self.0.retain(|group, _| may_lack_groups || snapshot.group(group).is_some());
        for group in &snapshot.groups {
            let Ok(commits) = &group.commits else { continue };
            let before = self.0.remove(&group.name).unwrap_or_default();
            let mut now = OfGroup::new();
            for name in commits.topics() {
                let topic = snapshot.topics.get(name);
                for (partition, commit) in commits.of_topic(name) {
                    let key = (name.clone(), *partition);
                    let earlier = before.get(&key).copied();
                    let still = match (commit, topic.and_then(|topic| Some((topic.id, topic.log(*partition)?)))) {
                        (&Ok(commit), Some((topic_id, log))) => {
                            let same = earlier.filter(|it| {
                                (it.commit, it.topic_id) == (commit, topic_id) && was_waiting(&key, it, probes)
                            });
                            let fresh = Still { commit, since: snapshot.taken_at, log, topic_id };
                            (commit.max(log.start) < readable_end(commit, log)).then(|| same.unwrap_or(fresh))
                        }
                        _ => earlier,
                    };
                    now.extend(still.map(|still| (key, still)));
                }
            }
            if !now.is_empty() {
                self.0.insert(group.name.clone(), now);
            }
        }
    }
}

/// A commit beyond the last stable offset belongs to a consumer that reads past it.
pub fn readable_end(commit: i64, log: Log) -> i64 {
    if commit > log.stable { log.end } else { log.stable }
}

/// Not if a read has shown that there were only markers back then.
fn was_waiting((topic, partition): &(Name, i32), still: &Still, probes: &Probes) -> bool {
    let position =
        Position { topic: topic.clone(), partition: *partition, offset: still.commit, isolation: Isolation::Committed };
    match probes.reads.get(&position) {
        Some(Read::NothingBefore(_)) => false,
        Some(Read::Record(record)) => record.offset < still.log.end,
        _ => true,
    }
}
