//! What groups and logs did over time: commits, log ends and changes of members.
//!
//! An `Activity` is all that the rules know of any time but now. Looks, the offsets topic, searches by time,
//! recordings, state files and the demo fill it alike.

mod commits;
mod evidence;
mod log_ends;
mod members;
mod restores;

use std::collections::{BTreeMap, BTreeSet};

use super::thresholds::CLOCK_SKEW;
use super::thresholds::TREND_SPAN;
use super::time::{self, LONG_AGO, Time};
use crate::parallel::{self, GROUPS_AT_ONCE};
use crate::snapshot::{External, Group, GroupPast, GroupPasts, Log, Name, Search, Snapshot};

pub use commits::{CommitList, LastCommit, TimedCommit, offset_at, share_position, up_to};
pub use evidence::{PastEvidence, Use};
pub use log_ends::{LogEnd, LogEnds, Shrink};
pub use members::Members;
pub use restores::{RestoreProgress, Restores};

/// How many entries all lists may hold together before they are thinned. Each list's share stays within the bounds
/// below.
const MOST_ENTRIES: usize = 400_000;
const LIST_LENGTHS: (usize, usize) = (32, 256);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activity {
    pub groups: BTreeMap<Name, GroupActivity>,
    pub topics: BTreeMap<Name, TopicEnds>,
    /// By topic, partition and broker.
    pub followers: BTreeMap<(Name, i32, i32), FollowerActivity>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TopicEnds {
    pub id: Option<u128>,
    /// Indexed by partition.
    pub partitions: Vec<LogEnds>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GroupActivity {
    /// Every move of a commit from this time on is known.
    pub since: Time,
    pub topics: BTreeMap<Name, TopicCommits>,
    pub members: Members,
    pub restores: Restores,
    pub past: PastEvidence,
    /// The latest time at which the offsets topic shows a member or a commit. The true time may be later.
    pub used_at: Option<Time>,
    /// The offsets topic is known from this time on, and shows no member after `used_at`.
    pub logged_empty_since: Option<Time>,
    /// What the latest look showed of a Spark job or a mirror.
    pub external: Option<External>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TopicCommits {
    pub id: Option<u128>,
    /// The last look that had commits on this topic.
    pub seen_at: Time,
    /// Indexed by partition.
    pub partitions: Vec<CommitList>,
}

/// A follower advances fetch by fetch, as a consumer does commit by commit.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FollowerActivity {
    pub copied: CommitList,
    pub leader_ends: LogEnds,
}

impl Activity {
    /// Adds a look's topics, its followers, and the groups that are `chosen`. What the look could not measure stays as
    /// it was. Adding the same look twice changes nothing.
    pub fn add_look(&mut self, look: &Snapshot, chosen: impl Fn(&str) -> bool) {
        let now = time::of(look.taken_at);
        for group in look.groups.iter().filter(|group| group.commits.is_ok() && chosen(&group.name)) {
            let known = self.groups.entry(group.name.clone()).or_insert_with(|| GroupActivity::starting_at(now));
            known.add_look(group, look, &self.topics);
        }
        for (name, topic) in &look.topics {
            let Ok(partitions) = &topic.partitions else { continue };
            let known = self.topics.entry(name.clone()).or_default();
            let is_new_topic = is_another(std::mem::replace(&mut known.id, topic.id), topic.id);
            known.partitions.resize_with(partitions.len(), LogEnds::default);
            for (ends, partition) in known.partitions.iter_mut().zip(partitions) {
                partition.log.iter().for_each(|log| ends.add_look(*log, now, is_new_topic));
            }
        }
        for follower in &look.replicas.followers {
            let Some((leader_end, end)) = follower.ends() else { continue };
            let known =
                self.followers.entry((follower.topic.clone(), follower.partition, follower.broker)).or_default();
            known.copied.add_look(end, known.leader_ends.points.last().map_or(LONG_AGO, |last| last.at), now);
            known.leader_ends.add_look(Log { start: 0, stable: leader_end, high_watermark: leader_end }, now, false);
        }
    }

    /// Forgets what the look shows to be gone, and keeps the rest within bounds.
    pub fn trim(&mut self, look: &Snapshot) {
        let may_lack_groups = look.problems.iter().any(|problem| problem.group.is_none() && problem.topic.is_none());
        if !may_lack_groups {
            self.groups.retain(|name, _| look.group(name).is_some());
            self.followers
                .retain(|(topic, partition, broker), _| look.replicas.get((topic, *partition, *broker)).is_some());
        }
        if !may_lack_groups && look.groups.iter().all(|group| group.commits.is_ok()) {
            // A re-created topic is missing from a few looks. Its old log ends are kept meanwhile, since only they show
            // what was lost.
            let since = time::of(look.taken_at) - TREND_SPAN;
            let was_seen = |ends: &LogEnds| ends.points.last().is_some_and(|last| last.at > since);
            self.topics.retain(|name, topic| look.topics.contains_key(name) || topic.partitions.iter().any(was_seen));
        }

        let rows = self.groups.values().flat_map(|group| group.topics.values()).map(|topic| topic.partitions.len());
        let length =
            (MOST_ENTRIES / (rows.sum::<usize>() + self.followers.len()).max(1)).clamp(LIST_LENGTHS.0, LIST_LENGTHS.1);
        let now = time::of(look.taken_at);
        self.groups.values_mut().for_each(|group| group.members.thin());
        let (copied, leader_ends): (Vec<_>, Vec<_>) =
            self.followers.values_mut().map(|it| (&mut it.copied, &mut it.leader_ends)).unzip();
        let commits = self.groups.values_mut().flat_map(|it| it.topics.values_mut()).flat_map(|it| &mut it.partitions);
        commits.chain(copied).filter(|list| list.moves.len() >= length).for_each(|list| list.thin(now));
        let ends = self.topics.values_mut().flat_map(|topic| &mut topic.partitions);
        ends.chain(leader_ends).filter(|ends| ends.points.len() >= length).for_each(|ends| ends.thin(now));
    }

    /// Adds the pasts, and what the look has of their groups. The look's topics must have been added. Without
    /// `keeps_commits`, each past's commits are freed once they are copied.
    pub fn add_pasts(&mut self, pasts: &mut GroupPasts, look: &Snapshot, keeps_commits: bool) {
        let (now, is_heavy) = (time::of(look.taken_at), pasts.groups.len() > GROUPS_AT_ONCE);
        let groups = pasts.groups.iter_mut().filter_map(|(name, past)| {
            let group = look.group(name)?;
            let known =
                self.groups.remove(name).or_else(|| group.commits.is_ok().then(|| GroupActivity::starting_at(now)))?;
            Some((group, known, past))
        });
        let added = parallel::map_all(groups.collect(), is_heavy, |(group, mut known, past)| {
            known.add_look(group, look, &self.topics);
            match past {
                Ok(past) => known.add_past(group, past, look),
                Err(fault) => known.past = PastEvidence::Unread { at: now, why: fault.clone() },
            }
            past.iter_mut().filter(|_| !keeps_commits).for_each(|past| past.commits.clear());
            (group.name.clone(), known)
        });
        self.groups.extend(added);
    }

    pub fn distrust_timestamps(&mut self, topics: &BTreeSet<Name>) {
        for name in topics {
            self.topics
                .get_mut(name)
                .into_iter()
                .flat_map(|it| &mut it.partitions)
                .for_each(LogEnds::distrust_timestamps);
        }
    }

    /// The look must have been added before.
    pub fn add_search(&mut self, search: &Search, look: &Snapshot) {
        let latest = time::of(look.taken_at) + 2.0 * CLOCK_SKEW;
        let mut of_topic = None::<(&Name, _, _)>;
        for ((name, partition, searched), found) in search {
            if of_topic.as_ref().is_none_or(|(known, ..)| *known != name) {
                of_topic = Some((name, self.topics.get_mut(name), look.topics.get(name)));
            }
            let Some((_, Some(known), Some(topic))) = &mut of_topic else { continue };
            let (ends, log) = (known.partitions.get_mut(*partition as usize), topic.log(*partition));
            let (Some(ends), Some(log), Ok(found)) = (ends, log, found) else { continue };
            let first = found.map(|(offset, written_at)| (offset, time::of(written_at)));
            // A record with a timestamp in the future hides all that follows it from a search.
            if first.is_none_or(|(offset, written_at)| written_at <= latest || offset >= log.high_watermark) {
                ends.add_search(time::of(*searched), first, log);
            }
        }
    }
}

impl GroupActivity {
    fn starting_at(since: Time) -> Self {
        Self { since, ..Self::default() }
    }

    /// The activity that a single look shows, which is very little.
    pub fn of_one_look(group: &Group, look: &Snapshot) -> Self {
        let mut activity = Self::starting_at(time::of(look.taken_at));
        activity.add_members(group, look);
        activity
    }

    fn add_look(&mut self, group: &Group, look: &Snapshot, ends: &BTreeMap<Name, TopicEnds>) {
        let (Ok(commits), now) = (&group.commits, time::of(look.taken_at)) else { return };
        self.external = group.external;
        let names = group.topics();
        self.topics.retain(|name, _| names.contains(name));
        for name in names {
            let known =
                self.topics.entry(name.clone()).or_insert(TopicCommits { seen_at: LONG_AGO, ..Default::default() });
            let topic = look.topics.get(name);
            if let Some((topic, Ok(partitions))) = topic.map(|topic| (topic, &topic.partitions)) {
                if is_another(std::mem::replace(&mut known.id, topic.id), topic.id) {
                    (known.seen_at, known.partitions) = (LONG_AGO, Vec::new());
                }
                known.partitions.resize_with(partitions.len(), CommitList::default);
            }
            let after = std::mem::replace(&mut known.seen_at, now);
            for (number, list) in (0..).zip(&mut known.partitions) {
                match (commits.get(name, number), &commits.share_lags) {
                    (None, _) => *list = CommitList::default(),
                    (Some(Err(_)), _) => {}
                    (Some(Ok(offset)), None) => list.add_look(*offset, after, now),
                    (Some(Ok(start)), Some(lags)) => {
                        let (lag, log) = (lags.get(&(name.clone(), number)), topic.and_then(|it| it.log(number)));
                        let ends = ends.get(name).and_then(|it| it.partitions.get(number as usize));
                        let end_before = ends.and_then(|it| it.points.iter().rfind(|it| it.at < now)).map(|it| it.end);
                        if let (Some(lag), Some(log)) = (lag, log) {
                            list.add_share_look(*start, *lag, log, end_before, (after, now));
                        }
                    }
                }
            }
        }
        self.add_members(group, look);
    }

    fn add_members(&mut self, group: &Group, look: &Snapshot) {
        let all = || {
            group.commits.iter().flat_map(|it| it.iter()).map(|(topic, number, _)| (topic.clone(), number)).collect()
        };
        group.brief_members.iter().for_each(|brief| self.members.add_brief(brief, all(), [look.taken_at; 2]));
        if let Ok(membership) = &group.membership {
            self.members.add_look(membership, look.taken_at, all);
            self.restores = restores::after_look(&self.restores, membership, time::of(look.taken_at));
        }
    }

    fn add_past(&mut self, group: &Group, past: &GroupPast, look: &Snapshot) {
        let now = time::of(look.taken_at);
        let whole_since = time::of(past.whole_since).min(now);
        for (topic, commits) in &mut self.topics {
            for ((_, partition), logged) in past.commits.range((topic.clone(), 0)..=(topic.clone(), i32::MAX)) {
                commits
                    .partitions
                    .get_mut(*partition as usize)
                    .into_iter()
                    .for_each(|it| it.add_logged(logged, whole_since, now));
            }
        }
        self.members.add_logged(&past.members, look.taken_at);
        if let Some(membership) = group.membership.as_ref().ok().filter(|it| !self.members.are_newer_than(it, now)) {
            self.members.add_look(membership, look.taken_at, Vec::new);
        }
        let known = self.past.extend(past, now);
        self.since = self.since.min(known.whole_since);
        self.used_at = [self.used_at, past.used_at.map(time::of)].into_iter().flatten().reduce(f64::max);
        let empty_since = [self.logged_empty_since, Some(known.read_since), past.rested_since.map(time::of)];
        self.logged_empty_since = empty_since.into_iter().flatten().reduce(f64::min);
    }

    /// Gives the commits on one topic, or on all.
    fn lists(&self, topic: Option<&Name>) -> impl Iterator<Item = &CommitList> {
        let topics = self.topics.iter().filter(move |(name, _)| topic.is_none_or(|topic| topic == *name));
        topics.flat_map(|(_, commits)| &commits.partitions)
    }

    pub fn commits_on(&self, topic: &str, partition: i32) -> &[TimedCommit] {
        self.topics.get(topic).and_then(|it| it.partitions.get(partition as usize)).map_or(&[], |list| &list.moves)
    }

    /// Gives the time of the latest commit that was seen to move.
    pub fn last_move_at(&self) -> Option<Time> {
        self.lists(None).filter_map(|list| list.moves.last().filter(|it| it.is_move())).map(|it| it.at).reduce(f64::max)
    }

    /// Gives when the commit that has rested longest last moved.
    pub fn oldest_move_at(&self) -> Option<Time> {
        self.lists(None).filter_map(|list| Some(list.moves.last()?.at)).reduce(f64::min)
    }

    /// Gives the last commit on one topic, or on any.
    pub fn last_commit(&self, topic: Option<&Name>, now: Time) -> Option<LastCommit> {
        let read_since = self.past.known().map_or(now, |known| known.read_since);
        let lasts =
            self.lists(topic).filter_map(|it| Some(LastCommit::new(it.moves.last()?, it.logged_at, read_since, now)));
        lasts.reduce(LastCommit::or_later)
    }

    /// Gives the time from which the group's past is known without gaps.
    pub fn logged_since(&self) -> Option<Time> {
        Some(self.past.known()?.whole_since)
    }
}

/// Whether two ids show that a topic was re-created. Brokers before 2.8 give no ids.
fn is_another(before: Option<u128>, now: Option<u128>) -> bool {
    before.zip(now).is_some_and(|(before, now)| before != now)
}
