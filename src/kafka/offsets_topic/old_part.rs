//! Looks for groups' present commits in the old part of the offsets topic.
//!
//! On a busy cluster the last day is too much to read. What is older has been compacted, and is small. A commit that is
//! found there has not moved since, and one that is not there was made later.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;

use super::record::{Entry, Key, MemberRecord};
use super::scan::Mark;
use super::{Pasts, disagreement};
use crate::kafka::api::ErrorCode;
use crate::kafka::api::RawRecord;
use crate::kafka::records::ranges::RangeReader;
use crate::snapshot::{Fault, Group, GroupPast, LEAST_SILENCE, Name};

/// The commits of one group that the newer runs did not hold.
pub struct Sought<'a> {
    group: &'a Group,
    /// By topic and partition: the present offset, and since when the records read so far have had it.
    commits: BTreeMap<Name, BTreeMap<i32, (i64, Option<Timestamp>)>>,
    missing: usize,
    /// The members by the records so far, and the time of the last record of any kind.
    members: HashSet<String>,
    last_at: Option<Timestamp>,
}

impl<'a> Sought<'a> {
    /// `None` if the old part could add nothing. Only partitions without an owner can be abandoned.
    pub fn of(group: &'a Group, past: &GroupPast, old_before: Timestamp) -> Option<Self> {
        if !past.lacks_a_commit || (group.is_known_to_be_empty() && past.used_at.is_some_and(|at| at > old_before)) {
            return None;
        }
        let (owners, mut commits) = (group.owners(), BTreeMap::<_, BTreeMap<_, _>>::new());
        for ((topic, number), history) in &past.commits {
            if let (None, [(_, Some(offset))]) = (history.last_at, &history.changes[..])
                && !owners.contains_key(&(&**topic, *number))
            {
                commits.entry(topic.clone()).or_default().insert(*number, (*offset, None));
            }
        }
        let missing = commits.values().map(BTreeMap::len).sum();
        (missing > 0).then(|| Self { group, commits, missing, members: HashSet::new(), last_at: None })
    }

    fn note(&mut self, at: Timestamp, entry: Entry) {
        self.last_at = Some(at);
        match entry {
            Entry::Commit { topic, partition, offset } => {
                let Some((sought, since)) = self.commits.get_mut(topic).and_then(|it| it.get_mut(&partition)) else {
                    return;
                };
                self.missing -= usize::from(since.is_none());
                *since = if offset == Some(*sought) { since.or(Some(at)) } else { None };
                self.missing += usize::from(since.is_none());
            }
            Entry::Members(MemberRecord::Generation(generation)) => {
                self.members = generation.into_iter().flat_map(|it| it.members).map(|it| it.consumer_id).collect();
            }
            Entry::Members(MemberRecord::Metadata(id, Some(_))) => _ = self.members.insert(id),
            Entry::Members(MemberRecord::Metadata(id, None)) => _ = self.members.remove(&id),
            Entry::Members(MemberRecord::Assignment(..)) | Entry::Epoch => {}
        }
    }

    /// The members of an empty group must be seen to leave, or they may have stayed until a few minutes ago.
    fn is_found(&self) -> bool {
        self.missing == 0 && (self.members.is_empty() || !self.group.is_known_to_be_empty())
    }

    fn add_to(&self, past: &mut GroupPast, part: &OldPartition, look: Timestamp) -> Result<(), Fault> {
        for (topic, commits) in &self.commits {
            for (number, (offset, since)) in commits {
                if let Some((history, since)) = past.commits.get_mut(&(topic.clone(), *number)).zip(*since) {
                    history.changes = [(since.min(past.read_since), Some(*offset))].into_iter().collect();
                }
            }
        }
        past.lacks_a_commit = self.missing > 0 || self.group.has_members();
        if self.is_found() {
            past.used_at = past.used_at.max(self.last_at);
            let is_silent = self.group.is_known_to_be_empty() && look.duration_since(past.read_since) >= LEAST_SILENCE;
            past.rested_since = self.last_at.filter(|_| is_silent);
        } else if part.is_read_to_its_end() && part.leaves_a_gap {
            past.used_at = past.used_at.max(Some(part.before));
        } else if part.is_read_to_its_end() && self.missing > 0 {
            return Err(disagreement());
        }
        Ok(())
    }
}

/// The old part of one partition. It is read from its start, where what is compacted lies.
pub struct OldPartition<'a> {
    unread: Range<i64>,
    /// Where the run under way ends.
    run_end: Option<i64>,
    before: Timestamp,
    /// Whether unread offsets lie between the old part and the newer runs.
    leaves_a_gap: bool,
    groups: HashMap<&'a [u8], Sought<'a>>,
}

impl<'a> OldPartition<'a> {
    /// `unread` are the offsets that the newer runs have left.
    pub fn new(unread: Range<i64>, end: Mark, groups: Vec<Sought<'a>>) -> Self {
        Self {
            leaves_a_gap: end.offset < unread.end,
            unread: unread.start..unread.end.min(end.offset),
            run_end: None,
            before: end.time,
            groups: groups.into_iter().map(|it| (it.group.name.as_bytes(), it)).collect(),
        }
    }

    pub fn is_read_to_its_end(&self) -> bool {
        self.unread.is_empty()
    }
}

pub struct OldParts<'a> {
    pub all: BTreeMap<i32, OldPartition<'a>>,
    pub bytes_left: usize,
    /// How many offsets are read before checking whether all commits have been found.
    pub run_length: i64,
}

impl OldParts<'_> {
    pub fn add_to(self, pasts: &mut Pasts, look: Timestamp) {
        for part in self.all.values() {
            for sought in part.groups.values() {
                let Some(outcome) = pasts.get_mut(&sought.group.name) else { continue };
                if let Ok(Err(fault)) = outcome.as_mut().map(|past| sought.add_to(past, part, look)) {
                    *outcome = Err(fault);
                }
            }
        }
    }
}

impl RangeReader for OldParts<'_> {
    fn next_range(&mut self, partition: i32, next_record: i64) -> Option<Range<i64>> {
        let part = self.all.get_mut(&partition)?;
        // Compaction leaves gaps of millions of offsets, which would take many runs to cross.
        part.unread.start = part.run_end.map_or(part.unread.start, |end| end.max(next_record));
        let run = part.unread.start..part.unread.end.min(part.unread.start.saturating_add(self.run_length));
        part.run_end = Some(run.end);
        (!run.is_empty() && !part.groups.values().all(Sought::is_found)).then_some(run)
    }

    fn take(&mut self, partition: i32, record: &RawRecord) {
        self.bytes_left = self.bytes_left.saturating_sub(record.size());
        if let Some(key) = record.key.and_then(Key::parse)
            && let Some(sought) = self.all.get_mut(&partition).and_then(|part| part.groups.get_mut(key.group))
            && let Some((at, entry)) = record.timestamp.zip(key.entry(record.value))
        {
            sought.note(at, entry);
        }
    }

    /// A partition that fails stays unread from there on, so its groups are not proven to be abandoned.
    fn fail(&mut self, _: i32, _: ErrorCode) {}

    fn has_had_enough(&self) -> bool {
        self.bytes_left == 0
    }
}
