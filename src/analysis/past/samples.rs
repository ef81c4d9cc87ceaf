//! What a look would have found at each time of the past, as far as that is known.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::covered_since;
use crate::analysis::progress::turnover::BRIEF_SECONDS;
use crate::snapshot::{
    Commits, Fault, FaultKind, Group, GroupPast, GroupState, Log, Member, MemberChange, Membership, Name, Partition,
    Past, Snapshot, Topic,
};

/// The coordinator notices this much later at most that a session has ended.
const EXPIRY_SECONDS: f64 = 5.0;

/// Oldest first. They have the groups and topics of `look`, each group from when its past is covered.
pub fn samples<'a>(past: &'a Past, look: &'a Snapshot) -> impl Iterator<Item = Snapshot> + 'a {
    let unknown = Fault::new(FaultKind::Unmeasured, "the cluster does not hold this of its past.");
    let of_group = |now: &'a Group| {
        let group = past.of(&now.name).filter(|_| now.commits.is_ok())?;
        Some(Cursor { now, past: group, since: covered_since(past, group), members: BTreeMap::new(), applied: 0 })
    };
    let mut cursors: Vec<_> = look.groups.iter().filter_map(of_group).collect();
    past.times.iter().enumerate().filter_map(move |(index, &time)| {
        let groups: Vec<_> = cursors.iter_mut().filter_map(|cursor| cursor.advance(time, &unknown)).collect();
        let next = past.times.get(index + 1).copied();
        let topics = look.topics.iter().map(|(name, now)| {
            let logs = Logs { past, topic: name, time, next, commits: furthest_commits(&groups, name, now) };
            (name.clone(), logs.topic(now, &unknown))
        });
        let (topics, cluster_id) = (topics.collect(), look.cluster_id.clone());
        (!groups.is_empty()).then(|| Snapshot {
            taken_at: time,
            cluster_id,
            groups,
            topics,
            is_past: true,
            ..Snapshot::default()
        })
    })
}

/// Walks through one group's past.
struct Cursor<'a> {
    now: &'a Group,
    past: &'a GroupPast,
    since: Timestamp,
    members: BTreeMap<&'a str, &'a Arc<Member>>,
    /// How many changes of members lie behind.
    applied: usize,
}

impl<'a> Cursor<'a> {
    /// Times must rise.
    fn advance(&mut self, time: Timestamp, unknown: &Fault) -> Option<Group> {
        let unsampled = self.apply_changes(time);
        if time < self.since || self.past.whole_until.is_some_and(|until| time > until) {
            return None;
        }
        let is_brief = |(_, seconds): &&(Arc<Member>, f64)| *seconds <= BRIEF_SECONDS;
        let state = match self.past.members[..self.applied].last() {
            Some(last) if may_have_died(last, self.past.members.get(self.applied)) => GroupState::Unknown,
            _ if !self.members.is_empty() => GroupState::Stable,
            // Whatever was committed since the sample before may be those members' work.
            _ if !unsampled.iter().all(|it| is_brief(&it)) => GroupState::Unknown,
            _ => GroupState::Empty,
        };
        let membership = match &self.now.membership {
            Ok(now) if self.applied > 0 => {
                let members = self.members.values().copied().cloned().collect();
                Ok(Membership { members, ..Membership::without_members(state, now.protocol) })
            }
            _ => Err(unknown.clone()),
        };
        let brief_members = unsampled.iter().filter(is_brief).map(|(member, _)| member.clone()).collect();
        let (name, commits) = (self.now.name.clone(), Ok(self.commits(time, unknown)));
        Some(Group { name, coordinator: None, commits, membership, brief_members })
    }

    /// Returns the members that both came and went meanwhile, each with its seconds in the group.
    fn apply_changes(&mut self, time: Timestamp) -> Vec<(Arc<Member>, f64)> {
        let (mut joined, mut unsampled) = (HashMap::new(), Vec::new());
        for change in self.past.members[self.applied..].iter().take_while(|change| change.at <= time) {
            for id in &change.left {
                if let Some((member, at)) = self.members.remove(id.as_str()).zip(joined.remove(id)) {
                    unsampled.push((member.clone(), change.at.duration_since(at).as_secs_f64()));
                }
            }
            for member in &change.members {
                if self.members.insert(&member.consumer_id, member).is_none() && change.at >= self.since {
                    joined.insert(&member.consumer_id, change.at);
                }
            }
            self.applied += 1;
        }
        unsampled
    }

    fn commits(&self, time: Timestamp, unknown: &Fault) -> Commits {
        let mut commits = Commits::default();
        for topic in self.now.topics() {
            let histories = self.past.commits.range((topic.clone(), 0)..=(topic.clone(), i32::MAX));
            let then = histories.filter_map(|((_, partition), history)| match history.up_to(time).last() {
                Some((_, commit)) => Some((*partition, Ok((*commit)?))),
                None => Some((*partition, Err(unknown.clone().into()))),
            });
            // That the past has nothing on a partition shows only that the look found no commit there.
            let now = self.now.commits.iter().flat_map(|now| now.of_topic(topic));
            let refused = now.filter(|(_, commit)| commit.is_err()).cloned();
            commits.extend(topic, then.chain(refused).collect());
        }
        commits
    }
}

/// Whether members left just as their sessions would have ended, had they died at once.
fn may_have_died(change: &MemberChange, next: Option<&MemberChange>) -> bool {
    let (Some(session), Some(next)) = (change.session_timeout, next) else { return false };
    let late = next.at.duration_since(change.at).as_secs_f64() - session.as_secs_f64();
    !next.left.is_empty() && (-1.0..EXPIRY_SECONDS).contains(&late)
}

/// For each partition, the highest of the groups' commits that the log has reached by now.
fn furthest_commits(groups: &[Group], topic: &str, now: &Topic) -> Vec<i64> {
    let mut furthest = vec![0; now.partitions.as_ref().map_or(0, Vec::len)];
    for (partition, commit) in groups.iter().flat_map(|group| &group.commits).flat_map(|it| it.of_topic(topic)) {
        if let (Ok(commit), Some(log)) = (commit, now.log(*partition))
            && *commit <= log.high_watermark
        {
            furthest[*partition as usize] = furthest[*partition as usize].max(*commit);
        }
    }
    furthest
}

/// One topic at one time.
struct Logs<'a> {
    past: &'a Past,
    topic: &'a Name,
    time: Timestamp,
    /// The time of the next sample.
    next: Option<Timestamp>,
    commits: Vec<i64>,
}

impl Logs<'_> {
    fn topic(&self, now: &Topic, unknown: &Fault) -> Topic {
        let partition = |(number, now): (i32, &Partition)| Partition {
            placement: now.placement.clone(),
            log: now.log.as_ref().ok().and_then(|now| self.log(number, *now)).ok_or_else(|| unknown.clone()),
        };
        let partitions = now.partitions.as_ref().map(|all| (0..).zip(all).map(partition).collect());
        Topic { id: now.id, partitions: partitions.map_err(Fault::clone) }
    }

    /// The first offset from a time on is the log end as of then.
    fn log(&self, partition: i32, now: Log) -> Option<Log> {
        let ends = self.past.log_ends.get(&(self.topic.clone(), partition))?.as_ref().ok()?;
        let end_at =
            |time| Some(ends.at(time)?.map_or(now.high_watermark, |(offset, _)| offset.min(now.high_watermark)));
        let (found, commit) = (end_at(self.time)?, self.commits[partition as usize]);
        let end = if commit > found {
            // Timestamps are a little out of order. Where they are far ahead of the broker's clock, they tell nothing.
            Some(commit).filter(|_| commit <= self.next.and_then(end_at).unwrap_or(now.high_watermark))?
        } else {
            // A search cannot find what retention has deleted.
            Some(found).filter(|_| found > now.start || found == commit)?
        };
        // Of the start back then only 0 is sure, and of transactions only the one that is still open.
        Some(Log { start: 0, stable: end.min(now.stable), high_watermark: end })
    }
}
