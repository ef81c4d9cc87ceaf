//! What is learnt of each group from sample to sample. It outlasts the samples, so that a short
//! window can say "frozen for 14m", and knows a rhythm that is longer than itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::by_member;
use super::rhythm::Rhythm;
use super::turnover::Turnover;
use super::turns::OwnTurns;
use super::wait::readable_end;
use crate::snapshot::{Group, Isolation, Log, Member, Name, Position, Probes, Read, Snapshot, TopicPartition};

#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub groups: BTreeMap<Name, GroupMemory>,
}

#[derive(Debug, Clone, Default)]
pub struct GroupMemory {
    /// The time of the last sample that had its commits.
    pub seen_at: Option<Timestamp>,
    /// The last commit that was read from its past, even one that changed nothing.
    pub logged_commit_at: Option<Timestamp>,
    pub partitions: BTreeMap<TopicPartition, PartitionMemory>,
    pub rhythm: Rhythm,
    pub turnover: Turnover,
}

#[derive(Debug, Clone, Default)]
pub struct PartitionMemory {
    pub commit: i64,
    pub topic_id: Option<u128>,
    pub waiting: Option<Waiting>,
    /// The last two, the latest first.
    pub moves: [Option<Move>; 2],
    pub catch_ups: CatchUps,
    pub own_turns: OwnTurns,
    pub owner: Option<Arc<Member>>,
    /// When it last changed hands.
    pub owned_since: Option<Timestamp>,
    /// When the member that had it at the time last committed on any partition.
    pub member_committed_at: Option<Timestamp>,
}

/// The commit has stood still with something to read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Waiting {
    pub since: Timestamp,
    /// The log at that time.
    pub log: Log,
    /// How many offsets its member has committed meanwhile, on average over its other partitions.
    pub others_advanced: f64,
    /// Whether one member has meanwhile fetched and handled new records twice on another partition.
    /// Between two such fetches, every partition gets its turn.
    pub was_passed_over: bool,
}

/// A commit that differed from the one before.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Move {
    pub at: Timestamp,
    pub offsets: i64,
    /// The lag in the sample before.
    pub lag_before: i64,
}

/// A catch-up starts in some sample, and ends when the commit has passed that sample's log end.
/// To get there, the consumer must have fetched again.
#[derive(Debug, Clone, Copy, Default)]
pub struct CatchUps {
    /// When the one under way started, and the log end to pass.
    under_way: Option<(Timestamp, i64)>,
    /// When the last two that have ended started, the latest first.
    started: [Option<Timestamp>; 2],
    /// The log end in the latest sample.
    high_watermark: i64,
}

impl Memory {
    /// What a snapshot could not measure is carried over. `before` is the sample before it.
    pub fn update(&mut self, snapshot: &Snapshot, before: Option<&Snapshot>, probes: &Probes) {
        let may_lack_groups =
            snapshot.problems.iter().any(|problem| problem.group.is_none() && problem.topic.is_none());
        self.groups.retain(|group, _| may_lack_groups || snapshot.group(group).is_some());
        for group in &snapshot.groups {
            let earlier = before.and_then(|before| before.group(&group.name));
            self.groups.entry(group.name.clone()).or_default().update(snapshot, group, earlier, probes);
        }
    }

    /// Takes what was learnt from the past of some groups, each from its time on. It keeps what is older.
    pub fn join(&mut self, learnt: Self, starts: &BTreeMap<&Name, Timestamp>) {
        for (name, mut group) in learnt.groups {
            match (self.groups.remove(&name), starts.get(&name)) {
                (Some(older), Some(start)) => group.reach_back(older, *start),
                (Some(older), None) => group = older,
                (None, _) => {}
            }
            self.groups.insert(name, group);
        }
    }
}

impl GroupMemory {
    /// Samples show only commits that move, so a later one may have repeated its offsets.
    pub fn latest_known_commit_at(&self) -> Option<Timestamp> {
        self.partitions.values().filter_map(PartitionMemory::moved_at).chain(self.logged_commit_at).max()
    }

    fn reach_back(&mut self, older: Self, start: Timestamp) {
        self.rhythm.reach_back(older.rhythm, start);
        for (place, older) in older.partitions {
            let unmoved =
                self.partitions.get_mut(&place).filter(|it| it.commit == older.commit && it.moved_at().is_none());
            let Some(memory) = unmoved else { continue };
            memory.moves = older.moves;
            if let Some(waiting) = older.waiting.filter(|it| memory.waiting.is_none_or(|own| it.since < own.since)) {
                let was_passed_over = waiting.was_passed_over || memory.waiting.is_some_and(|own| own.was_passed_over);
                memory.waiting = Some(Waiting { was_passed_over, ..waiting });
            }
        }
    }

    fn update(&mut self, snapshot: &Snapshot, group: &Group, earlier: Option<&Group>, probes: &Probes) {
        let now = snapshot.taken_at;
        group.membership.iter().for_each(|membership| self.turnover.update(membership, &group.brief_members, now));
        let Ok(commits) = &group.commits else { return };
        let (owners, mut known) = (group.owners(), std::mem::take(&mut self.partitions));
        let earlier_topics = earlier.filter(|it| it.commits.is_ok()).map(Group::topics).unwrap_or_default();
        let mut partitions = Vec::with_capacity(commits.count());
        for name in commits.topics() {
            let topic = snapshot.topics.get(name);
            for (partition, commit) in commits.of_topic(name) {
                let place = (name.clone(), *partition);
                let memory = known.remove(&place);
                let (&Ok(commit), Some(log)) = (commit, topic.and_then(|topic| topic.log(*partition))) else {
                    partitions.extend(memory.map(|memory| (place, memory, None)));
                    continue;
                };
                let topic_id = topic.and_then(|topic| topic.id);
                // A partition's first commit is a move too, if it was seen to have none.
                let had_none = earlier_topics.contains(name)
                    && earlier.is_some_and(|it| it.commits.as_ref().is_ok_and(|it| it.get(name, *partition).is_none()));
                let fresh =
                    PartitionMemory { commit: if had_none { -1 } else { commit }, topic_id, ..Default::default() };
                let mut memory = memory.filter(|memory| memory.topic_id == topic_id).unwrap_or(fresh);
                if group.membership.is_ok() {
                    memory.own(owners.get(&(&**name, *partition)).copied(), self.seen_at.map(|_| now));
                }
                memory.waiting = memory.waiting.filter(|waiting| held_a_record(&place, memory.commit, waiting, probes));
                partitions.push((place, memory, Some((commit, log))));
            }
        }
        for indices in by_member(partitions.iter().map(|(_, memory, _)| memory.owner.as_ref())) {
            self.update_member(&mut partitions, &indices, now);
        }
        self.partitions = partitions.into_iter().map(|(place, memory, _)| (place, memory)).collect();
        self.seen_at = Some(now);
    }

    fn update_member(&mut self, partitions: &mut [Measured], indices: &[usize], now: Timestamp) {
        let member = || indices.iter().map(|index| &partitions[*index]);
        let steps = member().filter_map(|(_, memory, sample)| memory.step_to(sample.as_ref()?.0));
        let advanced = steps.filter(|offsets| *offsets > 0).reduce(i64::saturating_add);
        if let Some(seen_at) = self.seen_at.filter(|_| advanced.is_some()) {
            let committed = member().filter_map(|(_, memory, _)| memory.tended_at()).max();
            let waiting = member().filter_map(|(_, memory, _)| Some(memory.waiting?.since)).min();
            self.rhythm.note_commit(
                now,
                committed,
                waiting.map(|since| (since.max(committed.unwrap_or(since)), seen_at)),
            );
        }
        let others_advanced = advanced.unwrap_or(0) as f64 / (indices.len() - 1).max(1) as f64;
        for index in indices {
            if let (_, memory, Some((commit, log))) = &mut partitions[*index] {
                memory.update(*commit, *log, others_advanced, now);
                memory.member_committed_at = advanced.map(|_| now).or(memory.member_committed_at);
            }
        }
        let twice_since = indices.iter().filter_map(|index| partitions[*index].1.catch_ups.started[1]).max();
        for index in indices {
            let memory = &mut partitions[*index].1;
            if let Some(waiting) = &mut memory.waiting {
                waiting.was_passed_over |= twice_since >= Some(waiting.since).max(memory.owned_since);
            }
        }
    }
}

/// A partition, its memory, and its commit and log if this sample has them.
type Measured = (TopicPartition, PartitionMemory, Option<(i64, Log)>);

impl PartitionMemory {
    pub fn moved_at(&self) -> Option<Timestamp> {
        self.moves[0].map(|latest| latest.at)
    }

    /// A partition that waited for its turn with one member has not been neglected by the next.
    pub fn tended_at(&self) -> Option<Timestamp> {
        self.moved_at().max(self.member_committed_at)
    }

    /// `None` if the commit is the same.
    fn step_to(&self, commit: i64) -> Option<i64> {
        (commit != self.commit).then(|| commit - self.commit.max(0))
    }

    /// `now` is `None` in the first sample, which shows no change of hands.
    fn own(&mut self, owner: Option<&Arc<Member>>, now: Option<Timestamp>) {
        if self.owner.as_ref().map(|it| &it.consumer_id) != owner.map(|it| &it.consumer_id) {
            self.owned_since = now;
            self.waiting.iter_mut().for_each(|waiting| waiting.others_advanced = 0.0);
        }
        self.owner = owner.cloned();
    }

    fn update(&mut self, commit: i64, log: Log, others_advanced: f64, now: Timestamp) {
        if let Some(offsets) = self.step_to(commit) {
            let lag_before = (self.catch_ups.high_watermark - self.commit.max(0)).max(0);
            let step = Move { at: now, offsets, lag_before };
            self.own_turns.note_move(step);
            (self.commit, self.waiting, self.moves) = (commit, None, [Some(step), self.moves[0]]);
        } else if others_advanced > 0.0 {
            self.own_turns.note_rest();
        }
        self.catch_ups.update(commit, log, now);
        let goes_on = |it: Waiting| Waiting { others_advanced: it.others_advanced + others_advanced, ..it };
        let waiting =
            self.waiting.map_or(Waiting { since: now, log, others_advanced: 0.0, was_passed_over: false }, goes_on);
        self.waiting = (commit.max(log.start) < readable_end(commit, log)).then_some(waiting);
    }
}

impl Move {
    /// How many offsets it left unread of those that were there in the sample before.
    pub fn left(&self) -> i64 {
        self.lag_before.saturating_sub(self.offsets)
    }
}

impl CatchUps {
    fn update(&mut self, commit: i64, log: Log, now: Timestamp) {
        self.high_watermark = log.high_watermark;
        match self.under_way {
            Some((started, end)) if commit > end => self.started = [Some(started), self.started[0]],
            // While nothing is written, it may as well start now.
            Some((_, end)) if end < log.high_watermark => return,
            _ => {}
        }
        self.under_way = Some((now, log.high_watermark));
    }
}

/// False if a read has shown that there were only markers when the wait began.
fn held_a_record((topic, partition): &TopicPartition, commit: i64, waiting: &Waiting, probes: &Probes) -> bool {
    let position =
        Position { topic: topic.clone(), partition: *partition, offset: commit, isolation: Isolation::Committed };
    match probes.reads.get(&position) {
        Some(Read::NothingBefore(_)) => false,
        Some(Read::Record(record)) => record.offset < waiting.log.high_watermark,
        _ => true,
    }
}
