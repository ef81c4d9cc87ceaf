//! Gathers one group's records. They come in runs: the newest run first, and each oldest first.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::members;
use super::record::{Entry, Generation, Key, MemberRecord};
use crate::snapshot::{CLOCK_TOLERANCE, CommitHistory, Cutoff, Fault, FaultKind, Group, GroupPast, Name, Snapshot};

/// Of commits that advance more often than this, some are left out.
const RESOLUTION: SignedDuration = SignedDuration::from_millis(500);

/// The pauses between commits are measured in this much before the look, once there are so many.
const RECENT: SignedDuration = SignedDuration::from_mins(30);
const LEAST_PAUSES: usize = 2;

type Change = (Timestamp, Option<i64>);

/// How much of the commit log was read.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// The last record of every key from this time on was read, since compaction keeps those.
    pub read_since: Timestamp,
    pub whole_since: Timestamp,
    pub cutoff: Option<Cutoff>,
    pub whole_until: Option<Timestamp>,
    pub shared_silence: Option<(Timestamp, Timestamp)>,
    /// Whether no record at all is older.
    pub is_all: bool,
}

pub struct Gatherer<'a> {
    pub group: &'a Group,
    /// Indexed by partition.
    topics: BTreeMap<&'a str, (&'a Name, Vec<Commits>)>,
    members: Runs<(Timestamp, MemberRecord)>,
    /// The times of its commits from `recent_since` on.
    recent_commits: Runs<Timestamp>,
    recent_since: Timestamp,
    lacks_a_needed_record: bool,
    has_undecodable_commit: bool,
    has_undecodable_members: bool,
}

#[derive(Clone, Default)]
struct Commits {
    /// What the look found.
    now: Option<i64>,
    has_met_now: bool,
    changes: Runs<Change>,
    /// Of the runs that are complete, and of the one under way.
    last_at: [Option<Timestamp>; 2],
}

#[derive(Clone)]
struct Runs<T> {
    newest_first: Vec<T>,
    under_way: Vec<T>,
}

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Self { newest_first: Vec::new(), under_way: Vec::new() }
    }
}

impl<T> Runs<T> {
    fn complete(&mut self) {
        // A stopped group has one record for each partition, and a vector would make room for four.
        self.newest_first.reserve_exact(self.under_way.len());
        self.newest_first.extend(std::mem::take(&mut self.under_way).into_iter().rev());
    }

    /// A run that was cut short does not reach the others, and is left out.
    fn oldest_first(mut self) -> Vec<T> {
        self.newest_first.reverse();
        self.newest_first
    }
}

impl<'a> Gatherer<'a> {
    pub fn new(group: &'a Group, look: &'a Snapshot, needs_a_record: bool) -> Self {
        let of_topic = |name: &'a Name| {
            let count = look.topics.get(name).and_then(|it| it.partitions.as_ref().ok()).map_or(0, Vec::len);
            let now = |partition| group.commits.as_ref().ok()?.get(name, partition)?.as_ref().ok().copied();
            let commits = (0..).take(count).map(|partition| Commits { now: now(partition), ..Commits::default() });
            (&**name, (name, commits.collect()))
        };
        let topics = group.topics().into_iter().map(of_topic).collect();
        Self {
            group,
            topics,
            members: Runs::default(),
            recent_commits: Runs::default(),
            recent_since: look.taken_at - RECENT,
            lacks_a_needed_record: needs_a_record,
            has_undecodable_commit: false,
            has_undecodable_members: false,
        }
    }

    pub fn lacks_a_needed_record(&self) -> bool {
        self.lacks_a_needed_record
    }

    /// Returns about how many bytes of it are kept.
    pub fn note(&mut self, at: Timestamp, key: &Key, value: Option<&[u8]>) -> usize {
        self.lacks_a_needed_record = false;
        match key.entry(value) {
            Some(Entry::Commit { topic, partition, offset }) => {
                let last = self.recent_commits.under_way.last().unwrap_or(&self.recent_since);
                if offset.is_some() && at.duration_since(*last) >= RESOLUTION {
                    self.recent_commits.under_way.push(at);
                }
                let commits = self.topics.get_mut(topic).and_then(|it| it.1.get_mut(usize::try_from(partition).ok()?));
                return usize::from(commits.is_some_and(|commits| commits.note(at, offset))) * size_of::<Change>();
            }
            Some(Entry::Members(record)) => self.members.under_way.push((at, record)),
            None if key.is_commit() => self.has_undecodable_commit = true,
            None => self.has_undecodable_members = true,
        }
        size_of::<MemberRecord>() + 4 * value.map_or(0, <[u8]>::len)
    }

    pub fn complete_run(&mut self) {
        self.members.complete();
        self.recent_commits.complete();
        for commits in self.topics.values_mut().flat_map(|(_, commits)| commits) {
            commits.changes.complete();
            commits.last_at = [commits.last_at[0].or(commits.last_at[1]), None];
        }
    }

    pub fn finish(self, extent: Extent, look: &Snapshot) -> Result<GroupPast, Fault> {
        if self.has_undecodable_commit {
            let why = "laglens cannot decode this cluster's commits in __consumer_offsets. Upgrade laglens.";
            return Err(Fault::new(FaultKind::Unsupported, why));
        }
        if self.lacks_a_needed_record {
            let why = "it has members, but what was read of __consumer_offsets has no record of it. It has been silent for very long, or a proxy renames groups. To have a past of it, keep watch --record running.";
            return Err(Fault::new(FaultKind::Unmeasured, why));
        }
        let mut histories = Vec::new();
        for (name, all) in self.topics.into_values() {
            for (partition, commits) in (0..).zip(all) {
                histories.extend(commits.finish(extent, look.taken_at)?.map(|it| ((name.clone(), partition), it)));
            }
        }
        let mut records = self.members.oldest_first();
        keep_in_order(records.iter_mut().map(|(at, _)| at));
        let Extent { whole_since, cutoff, whole_until, shared_silence, .. } = extent;
        // Who was a member all along is known from the look, which a hidden end cuts off from the records.
        let is_readable = !self.has_undecodable_members && whole_until.is_none();
        let members = if is_readable { members::changes(&records, whole_since, self.group, look) } else { Vec::new() };
        // The record that creates a group for a commit from outside is no sign of members.
        let is_of_members = |record: &MemberRecord| {
            !matches!(record, MemberRecord::Generation(None | Some(Generation { number: 0, .. })))
        };
        let members_changed_at = records.iter().rfind(|(_, record)| is_of_members(record)).map(|(at, _)| *at);
        let times = self.recent_commits.oldest_first();
        let pauses = times.windows(2).map(|pair| pair[1].duration_since(pair[0]).unsigned_abs());
        let longest_pause = if times.len() > LEAST_PAUSES { pauses.max() } else { None };
        let latest_commits = times[times.len().saturating_sub(3)..].to_vec();
        Ok(GroupPast {
            whole_since,
            cutoff,
            whole_until,
            commits: BTreeMap::from_iter(histories),
            longest_pause,
            members,
            shared_silence,
            members_changed_at,
            latest_commits,
        })
    }
}

impl Commits {
    /// Whether it takes more room.
    fn note(&mut self, at: Timestamp, offset: Option<i64>) -> bool {
        (self.last_at[1], self.has_met_now) = (offset.map(|_| at), self.has_met_now || offset == self.now);
        match &mut self.changes.under_way[..] {
            [.., (_, last)] if *last == offset => return false,
            [.., (earlier, Some(before)), last]
                if at.duration_since(*earlier) < RESOLUTION
                    && last.1.zip(offset).is_some_and(|(last, next)| *before < last && last < next) =>
            {
                *last = (at, offset);
                return false;
            }
            _ => self.changes.under_way.push((at, offset)),
        }
        true
    }

    /// `None` if there is no commit, and was none.
    fn finish(self, extent: Extent, look: Timestamp) -> Result<Option<CommitHistory>, Fault> {
        let mut changes = self.changes.oldest_first();
        keep_in_order(changes.iter_mut().map(|(at, _)| at));
        changes.dedup_by_key(|(_, offset)| *offset);
        let should_have_met_now = match changes.first() {
            Some((first, _)) => look.duration_since(*first) > CLOCK_TOLERANCE,
            None => extent.is_all && self.now.is_some(),
        };
        if should_have_met_now && !self.has_met_now && self.now.is_some() && extent.whole_until.is_none() {
            return Err(disagreement());
        }
        // What came before a deletion may belong to an earlier topic of the same name.
        if let Some(deleted) = changes.iter().rposition(|(_, offset)| offset.is_none()) {
            changes.drain(..deleted);
        } else if changes.is_empty() {
            let Some(now) = self.now else { return Ok(None) };
            changes.extend(extent.whole_until.is_none().then_some((extent.read_since, Some(now))));
        } else if extent.is_all {
            changes.insert(0, (extent.read_since.min(changes[0].0), None));
        }
        Ok(Some(CommitHistory { changes, last_at: if extent.whole_until.is_none() { self.last_at[0] } else { None } }))
    }
}

/// A new coordinator's clock may be a little behind that of the last.
fn keep_in_order<'a>(times: impl Iterator<Item = &'a mut Timestamp>) {
    times.fold(Timestamp::MIN, |latest, time| {
        *time = latest.max(*time);
        *time
    });
}

pub fn disagreement() -> Fault {
    Fault::new(
        FaultKind::Unsupported,
        "__consumer_offsets does not hold the commits where Apache Kafka keeps them. To have a past on this cluster, keep watch --record running.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::{GroupState, Membership};

    /// A proxy that renames groups leaves the commit log without any record of them.
    #[test]
    fn no_record_of_a_live_group_is_no_past() {
        let look = Snapshot { taken_at: Timestamp::from_second(1_800_000_000).unwrap(), ..Snapshot::default() };
        let group = Group {
            name: "renamed".into(),
            coordinator: Some(1),
            commits: Ok(Default::default()),
            membership: Ok(Membership::without_members(GroupState::Stable, None)),
            brief_members: Vec::new(),
            external: None,
        };
        let since = look.taken_at - RECENT;
        let extent = Extent {
            read_since: since,
            whole_since: since,
            cutoff: None,
            whole_until: None,
            shared_silence: None,
            is_all: false,
        };
        let past = |needs_a_record| Gatherer::new(&group, &look, needs_a_record).finish(extent, &look);
        assert!(past(true).unwrap_err().message.contains("a proxy renames groups"));
        assert_eq!(past(false).unwrap().whole_since, since);
    }
}
