//! When one partition's commit stalled, resumed, went back and skipped ahead.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::event::Began;
use super::members::MemberEvents;
use super::{Event, EventKind};
use crate::analysis::progress::rhythm::LATE_SECONDS;
use crate::analysis::skip::Sign;
use crate::analysis::{Flag, Progress, Row};
use crate::snapshot::{CommitHistory, Isolation, Position, Snapshot, TopicPartition};

/// A stall is held against so many rests before it, and as many after. Shorter rests are not kept.
const NEIGHBOURS: usize = 4;
const LEAST_REST_SECONDS: f64 = 8.0;
/// More steps ahead than this without members are a consumer that needs no membership, and no resets.
const MOST_RESETS: usize = 2;

/// From one move of the commit to the next.
type Rest = (Timestamp, Timestamp);

#[derive(Default)]
pub struct PartitionEvents {
    /// The commit in the latest sample that had one, and that sample's time.
    last: Option<(i64, Timestamp)>,
    first_seen_at: Option<Timestamp>,
    moved_at: Option<Timestamp>,
    rests: VecDeque<Rest>,
    stalls: Vec<Stall>,
    leaps: Vec<(Timestamp, EventKind)>,
    /// The last change of members, and how often the commit has advanced since.
    steps_since: (Option<Timestamp>, usize),
}

struct Stall {
    at: Timestamp,
    offset: i64,
    /// Whether `at` is only the earliest time that is known.
    may_be_older: bool,
    /// The last time at which it was seen to last, and whether it ended then.
    until: Timestamp,
    has_ended: bool,
    /// The move before it.
    moved_at: Option<Timestamp>,
    was_read: bool,
    /// Whether more waited than the one marker that ends a transaction.
    exceeds_a_marker: bool,
    neighbours: Vec<Rest>,
}

impl PartitionEvents {
    /// `logged` has the moves between two samples too, and their exact times.
    pub fn add(&mut self, row: &Row, now: Timestamp, logged: Option<&CommitHistory>, members: &MemberEvents) {
        let Some(commit) = row.committed() else { return };
        self.first_seen_at.get_or_insert(now);
        match self.last.replace((commit, now)) {
            None => self.moved_at = logged.and_then(|logged| logged.moved_at(now)),
            Some(_) if row.flags.has(Flag::LogShrank) => {}
            Some((before, seen_at)) => {
                let changes = logged.map_or(&[][..], |logged| &logged.up_to(now)[logged.up_to(seen_at).len()..]);
                let mut steps: Vec<_> = changes.iter().filter_map(|(at, offset)| Some((*at, (*offset)?))).collect();
                // A look reads its commits a moment before its time, so it may lack the last of these.
                let reached = steps.iter().rposition(|(_, offset)| *offset == commit);
                steps.truncate(reached.map_or(if commit == before { 0 } else { steps.len() }, |index| index + 1));
                steps.extend(reached.is_none().then_some((now, commit)));
                let skip =
                    row.motion().and_then(|motion| motion.skip).filter(|it| (it.from, it.to) == (before, commit));
                // Between samples that are far apart, many ordinary steps add up to a leap.
                let sign = skip.map(|skip| skip.sign).filter(|_| steps.len() <= 2);
                let offsets = || [before].into_iter().chain(steps.iter().map(|(_, offset)| *offset));
                let longest = offsets().zip(offsets().skip(1)).map(|(from, to)| to - from).max();
                for (from, &(at, to)) in offsets().zip(&steps).filter(|(from, (_, to))| from != to) {
                    self.add_move(at, from, to, sign.filter(|_| Some(to - from) == longest), members);
                }
            }
        }
        self.add_wait(row, commit, now, logged);
    }

    fn add_move(&mut self, at: Timestamp, from: i64, to: i64, sign: Option<Sign>, members: &MemberEvents) {
        if let Some(rest) =
            self.moved_at.replace(at).map(|moved| (moved, at)).filter(|it| seconds(*it) >= LEAST_REST_SECONDS)
        {
            let ended = self.stalls.iter_mut().rev().take(NEIGHBOURS).filter(|stall| stall.has_ended);
            ended.filter(|stall| stall.neighbours.len() < 2 * NEIGHBOURS).for_each(|stall| stall.neighbours.push(rest));
            self.rests.push_back(rest);
            self.rests.drain(..self.rests.len().saturating_sub(NEIGHBOURS));
        }
        if to < from {
            return self.leaps.push((at, EventKind::Rewound { from, to }));
        }
        let changed_at = members.changed_at(at);
        self.steps_since = (changed_at, 1 + if self.steps_since.0 == changed_at { self.steps_since.1 } else { 0 });
        let had_no_members = members.had_emptied(at) || sign == Some(Sign::WithoutMembers);
        if self.steps_since.1 == MOST_RESETS + 1 {
            let is_unattended = |kind: &EventKind| matches!(kind, EventKind::Skipped { had_no_members: true, .. });
            self.leaps.retain(|(at, kind)| Some(*at) < changed_at || !is_unattended(kind));
        }
        if if had_no_members { self.steps_since.1 <= MOST_RESETS } else { sign.is_some() } {
            self.leaps.push((at, EventKind::Skipped { from, to, had_no_members }));
        } else if let Some(stall) = self.stalls.last_mut().filter(|stall| !stall.has_ended) {
            (stall.until, stall.has_ended) = (at, true);
        }
    }

    fn add_wait(&mut self, row: &Row, offset: i64, now: Timestamp, logged: Option<&CommitHistory>) {
        let Some(wait) = row.wait() else { return };
        // Until its member's first commit is seen, a partition that waits for its turn looks stalled.
        if let Some(first) = self.first_seen_at.filter(|_| row.progress() == Progress::Queued) {
            self.stalls.pop_if(|stall| !stall.has_ended && stall.at <= first && seconds((first, now)) < LATE_SECONDS);
        }
        if row.is_stalled() && self.stalls.last().is_none_or(|stall| stall.has_ended) {
            // It began when the commit had stopped and the record had come, which a sample saw some time later.
            let written = row.record().and_then(|record| record.timestamp).map(|(time, _)| time);
            let rested_since = logged.and_then(|logged| logged.up_to(now).last()).map(|(at, _)| *at).or(self.moved_at);
            let at = written.and(rested_since).max(written.filter(|_| rested_since.is_some())).unwrap_or(wait.since);
            let is_first = Some(wait.since) <= self.first_seen_at;
            self.stalls.push(Stall {
                at: at.min(wait.since),
                offset,
                may_be_older: is_first && (written.is_none() || (self.moved_at.is_none() && written < Some(at))),
                until: now,
                has_ended: false,
                moved_at: self.moved_at,
                was_read: false,
                exceeds_a_marker: false,
                neighbours: self.rests.iter().copied().collect(),
            });
        }
        if let Some(stall) = self.stalls.last_mut().filter(|stall| !stall.has_ended) {
            stall.until = now;
            stall.was_read |= row.record().is_some() || row.damage().is_some();
            stall.exceeds_a_marker |= row.backlog() > Some(1);
        }
    }

    /// Each with the stall's length in seconds.
    pub fn unread_stalls(&self, (topic, partition): &TopicPartition, look: &Snapshot) -> Vec<(f64, Position)> {
        let Some(log) = look.topics.get(topic).and_then(|it| it.log(*partition)) else { return Vec::new() };
        let unread = self.stalls.iter().filter(|it| !it.was_read && (log.start..log.stable).contains(&it.offset));
        let position =
            |offset| Position { topic: topic.clone(), partition: *partition, offset, isolation: Isolation::Committed };
        unread.map(|stall| (seconds((stall.at, stall.until)), position(stall.offset))).collect()
    }

    /// `start` is the time of the first sample that is shown.
    pub fn finish(self, place: TopicPartition, start: Timestamp) -> impl Iterator<Item = Event> {
        let is_shown = move |it: &Stall| (it.was_read || it.exceeds_a_marker) && !it.is_rhythm() && it.until >= start;
        let stalls = self.stalls.into_iter().filter(is_shown).flat_map(move |stall| {
            let began = match stall.may_be_older {
                false if stall.at >= start => Began::Then,
                false => Began::Earlier(Some(stall.at)),
                true => Began::Earlier(None),
            };
            let resumed = (stall.until, EventKind::Resumed { seconds: seconds((stall.at, stall.until)) });
            let stalled = (stall.at.max(start), EventKind::Stalled { offset: stall.offset, began });
            [stalled].into_iter().chain(stall.has_ended.then_some(resumed))
        });
        stalls.chain(self.leaps).map(move |(at, kind)| Event { at, partition: Some(place.clone()), kind })
    }
}

impl Stall {
    /// Whether two rests near it were as long. A job's first gaps look like stalls until its rhythm is learnt.
    fn is_rhythm(&self) -> bool {
        let own = seconds((self.moved_at.unwrap_or(self.at), self.until));
        let is_cut = self.moved_at.is_none() || !self.has_ended;
        let is_alike = |rest: &&Rest| {
            let distance = seconds((self.until, rest.0)).max(seconds((rest.1, self.at)));
            let length = seconds(**rest);
            distance < 2.0 * length && length >= 0.8 * own && (is_cut || length <= 1.25 * own)
        };
        self.neighbours.iter().filter(is_alike).count() >= 2
    }
}

fn seconds((from, to): Rest) -> f64 {
    to.duration_since(from).as_secs_f64()
}
