//! A mirror's offset rests before the transaction markers at the end of a log. Retention deletes those in time, and
//! they then look like records that were never copied. So a run that goes on remembers the markers that it has seen.

use std::collections::BTreeMap;

use crate::kafka::Collector;
use crate::snapshot::{ExternalKind, Isolation, Position, Read, Round, Snapshot, TopicPartition};

#[derive(Clone, Copy)]
struct Seen {
    /// Only markers lay between the mirror's offset and this one.
    end: i64,
    /// Whether that was the log end, so that more markers may follow.
    may_grow: bool,
}

#[derive(Default)]
pub struct Markers {
    /// By the partition and the mirror's offset on it.
    known: BTreeMap<(TopicPartition, i64), Seen>,
    /// A single look has no use for the reads.
    has_looked: bool,
}

impl Markers {
    /// Reads the short ends of logs, and moves each offset past the markers that are gone.
    pub fn pass_over(&mut self, source: &mut Collector, look: &mut Snapshot) {
        let (mut known, mut round) = (BTreeMap::new(), Round::default());
        let mirrors = look.groups.iter_mut().filter(|it| it.external.is_some_and(|it| it.kind == ExternalKind::Mirror));
        for commits in mirrors.flat_map(|group| &mut group.commits) {
            let stored =
                commits.iter().filter_map(|(topic, number, it)| Some(((topic.clone(), number), *it.as_ref().ok()?)));
            for key in Vec::from_iter(stored) {
                let ((topic, partition), offset) = key.clone();
                let Some(log) = look.topics.get(&topic).and_then(|it| it.log(partition)) else { continue };
                let seen = self.known.get(&key).copied();
                if seen.is_some_and(|it| offset < log.start && log.start <= it.end) {
                    commits.insert(&topic, partition, Ok(log.start));
                }
                let is_short = (1..=ExternalKind::Mirror.most_markers()).contains(&(log.high_watermark - offset));
                let is_open = seen.is_none_or(|it| it.may_grow && it.end < log.high_watermark);
                if self.has_looked && is_short && is_open && offset >= log.start {
                    round.reads.insert(Position { topic, partition, offset, isolation: Isolation::Uncommitted });
                }
                known.extend(seen.map(|seen| (key, seen)));
            }
        }
        if !round.is_empty() {
            for (Position { topic, partition, offset, .. }, read) in source.ask(&round, look).reads {
                let seen = match read {
                    Read::NothingBefore(end) => Seen { end, may_grow: true },
                    Read::Record(record) => Seen { end: record.offset, may_grow: false },
                    Read::Denied(_) | Read::Damaged(_) => Seen { end: offset, may_grow: false },
                    Read::Failed(_) => continue,
                };
                known.insert(((topic, partition), offset), seen);
            }
        }
        (self.known, self.has_looked) = (known, true);
    }
}
