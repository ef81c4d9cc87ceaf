//! Gathers one group's records from the runs of the offsets topic.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::commits::{Change, Commits, RESOLUTION};
use super::members;
use super::record::{Entry, Generation, Key, MemberRecord};
use super::runs::{Extent, Runs, keep_in_order};
use crate::snapshot::{Cutoff, Fault, FaultKind, Group, GroupPast, Name, Reach, Snapshot};

/// Pauses are measured between this many of a group's last commits. The next constant limits how far back those may
/// lie.
const TIMED_COMMITS: usize = 32;
const TIMED_SPAN: SignedDuration = SignedDuration::from_mins(30);
const LEAST_PAUSES: usize = 2;

pub struct Gatherer<'a> {
    pub group: &'a Group,
    look: &'a Snapshot,
    /// Sorted by name. Each list is indexed by partition.
    topics: Vec<(&'a Name, Vec<Commits>)>,
    /// Whether the run under way has had a record of the group.
    is_in_this_run: bool,
    members: Runs<(Timestamp, MemberRecord)>,
    members_changed_at: Option<Timestamp>,
    /// The times of its last commits on any topic.
    commit_times: Runs<Timestamp>,
    last_commit_at: Option<Timestamp>,
    /// The time of its first commit that an open transaction may hold.
    pending_at: Option<Timestamp>,
    pub kept_bytes: usize,
    /// Set once the group has used up its share of memory. Of what is older, only last commits are kept.
    full_since: Option<Timestamp>,
    pub lacks_a_needed_record: bool,
    has_undecodable_commit: bool,
    has_undecodable_members: bool,
}

impl<'a> Gatherer<'a> {
    pub fn new(group: &'a Group, look: &'a Snapshot, reach: &Reach) -> Self {
        let of_topic = |name: &'a Name| {
            let count = look.topics.get(name).and_then(|it| it.partitions.as_ref().ok()).map_or(0, Vec::len);
            let mut commits = vec![Commits::default(); count];
            for (partition, now) in group.commits.iter().flat_map(|commits| commits.of_topic(name)) {
                commits.get_mut(*partition as usize).into_iter().for_each(|it| it.now = now.as_ref().ok().copied());
            }
            (name, commits)
        };
        Self {
            group,
            look,
            topics: group.topics().into_iter().map(of_topic).collect(),
            is_in_this_run: false,
            members: Runs::default(),
            members_changed_at: None,
            commit_times: Runs::default(),
            last_commit_at: None,
            pending_at: None,
            kept_bytes: 0,
            full_since: None,
            lacks_a_needed_record: reach.needs_a_record,
            has_undecodable_commit: false,
            has_undecodable_members: false,
        }
    }

    /// `is_unstable` says that the record lies beyond the last stable offset. Returns about how many bytes of it are kept.
    pub fn note(&mut self, at: Timestamp, key: &Key, value: Option<&[u8]>, is_unstable: bool) -> usize {
        (self.lacks_a_needed_record, self.is_in_this_run) = (false, true);
        let kept_before = self.kept_bytes;
        match key.entry(value) {
            Some(Entry::Commit { topic, partition, offset }) => {
                self.note_commit(at, (topic, partition), offset, is_unstable)
            }
            Some(Entry::Epoch) => self.members_changed_at = self.members_changed_at.max(Some(at)),
            Some(Entry::Members(record)) => {
                // A commit from outside creates its group with a record of generation 0. That is no sign of members.
                if !matches!(record, MemberRecord::Generation(None | Some(Generation { number: 0, .. }))) {
                    self.members_changed_at = self.members_changed_at.max(Some(at));
                }
                if self.full_since.is_none() {
                    self.members.push((at, record));
                    self.kept_bytes += size_of::<MemberRecord>() + 4 * value.map_or(0, <[u8]>::len);
                }
            }
            None if key.is_commit() => self.has_undecodable_commit = true,
            None => {
                self.has_undecodable_members = true;
                self.members_changed_at = self.members_changed_at.max(Some(at));
            }
        }
        self.kept_bytes - kept_before
    }

    fn note_commit(&mut self, at: Timestamp, (topic, partition): (&str, i32), offset: Option<i64>, is_unstable: bool) {
        if offset.is_some() {
            self.last_commit_at = self.last_commit_at.max(Some(at));
            let is_apart =
                self.commit_times.under_way().last().is_none_or(|last| at.duration_since(*last) >= RESOLUTION);
            if is_apart && self.commit_times.complete().len() < TIMED_COMMITS {
                self.commit_times.push(at);
            }
        }
        let index = self.topics.binary_search_by(|(name, _)| (***name).cmp(topic)).ok();
        let commits = index.and_then(|index| self.topics[index].1.get_mut(usize::try_from(partition).ok()?));
        // A record does not say whether it is part of a transaction. One from before the look that the look did not see
        // must be.
        if is_unstable && at < self.look.taken_at && offset > commits.as_ref().and_then(|it| it.now) {
            self.pending_at = Some(self.pending_at.map_or(at, |first| first.min(at)));
        } else if let Some(commits) = commits.filter(|it| self.full_since.is_none() || !it.has_moved()) {
            self.kept_bytes += usize::from(commits.note(at, offset)) * size_of::<Change>();
        }
    }

    pub fn complete_run(&mut self) {
        if !std::mem::take(&mut self.is_in_this_run) {
            return;
        }
        self.members.complete_run();
        self.commit_times.complete_run();
        self.commit_times.keep_newest(TIMED_COMMITS);
        self.topics.iter_mut().flat_map(|(_, commits)| commits).for_each(Commits::complete_run);
    }

    /// From now on, keeps only the last commit of each partition. The runs that are still to come are older than
    /// `time`.
    pub fn keep_less_before(&mut self, time: Timestamp) {
        self.full_since.get_or_insert(time);
    }

    pub fn finish(self, mut extent: Extent) -> Result<GroupPast, Fault> {
        if self.has_undecodable_commit {
            let why = "laglens cannot decode this cluster's commits in __consumer_offsets. Upgrade laglens.";
            return Err(Fault::new(FaultKind::Unsupported, why));
        }
        if self.lacks_a_needed_record && extent.is_all_read {
            let why = "it has members, but __consumer_offsets has no record of it, as when a proxy renames groups. To have a past of it, keep watch --record running.";
            return Err(Fault::new(FaultKind::Unmeasured, why));
        }
        if let Some(whole_since) = self.full_since.filter(|since| *since > extent.whole_since) {
            extent = Extent { whole_since, cutoff: Some(Cutoff::Budget), is_all_whole: false, ..extent };
        }
        let (mut histories, mut lacks_a_commit) =
            (Vec::with_capacity(self.topics.iter().map(|(_, all)| all.len()).sum()), false);
        for (name, all) in self.topics {
            for (partition, commits) in (0..).zip(all) {
                lacks_a_commit |= commits.is_missing();
                histories.extend(commits.finish(extent, self.look.taken_at)?.map(|it| ((name.clone(), partition), it)));
            }
        }
        let mut records = Vec::from_iter(self.members.oldest_first());
        keep_in_order(records.iter_mut().map(|(at, _)| at));
        let members = match self.has_undecodable_members {
            true => Vec::new(),
            false => members::changes(&records, extent.whole_since, self.group, self.look),
        };
        let mut times = Vec::from_iter(self.commit_times.oldest_first());
        times.retain(|at| self.last_commit_at.is_some_and(|last| last.duration_since(*at) <= TIMED_SPAN));
        let pauses = times.windows(2).map(|pair| pair[1].duration_since(pair[0]).unsigned_abs());
        Ok(GroupPast {
            whole_since: extent.whole_since,
            cutoff: extent.cutoff,
            read_since: extent.read_since,
            whole_until: self.pending_at,
            used_at: self.last_commit_at.max(self.members_changed_at),
            rested_since: None,
            newest_record_at: None,
            lacks_a_commit,
            commits: BTreeMap::from_iter(histories),
            longest_pause: if times.len() > LEAST_PAUSES { pauses.max() } else { None },
            members,
            members_changed_at: self.members_changed_at,
            latest_commits: times[times.len().saturating_sub(3)..].to_vec(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::{GroupState, Membership};

    /// A proxy that renames groups leaves the offsets topic without any record of them.
    #[test]
    fn a_live_group_without_a_record_has_a_past_unless_all_was_read() {
        let look = Snapshot { taken_at: Timestamp::from_second(1_800_000_000).unwrap(), ..Snapshot::default() };
        let group = Group {
            name: "renamed".into(),
            coordinator: Some(1),
            commits: Ok(Default::default()),
            membership: Ok(Membership::without_members(GroupState::Stable, None)),
            brief_members: Vec::new(),
            external: None,
        };
        let since = look.taken_at - TIMED_SPAN;
        let past = |is_all_read| {
            let extent =
                Extent { read_since: since, whole_since: since, cutoff: None, is_all_read, is_all_whole: false };
            Gatherer::new(&group, &look, &Reach { needs_a_record: true, ..Reach::default() }).finish(extent)
        };
        assert!(past(true).unwrap_err().message.contains("a proxy renames groups"));
        assert_eq!(past(false).unwrap().whole_since, since);
    }
}
