//! When a partition's commit stalled, and when it moved again.

use std::collections::{BTreeMap, HashMap};

use super::event::{Began, EventKind};
use crate::analysis::activity::{GroupActivity, TimedCommit, up_to};
use crate::analysis::age::MARKER;
use crate::analysis::criteria::GroupCriteria;
use crate::analysis::facts::{Backlog, Facts, GroupFacts, MemberCommits, Partition};
use crate::analysis::incidents::moments::Moment;
use crate::analysis::leaps::Leap;
use crate::analysis::observations::Observations;
use crate::analysis::rules::{self, Meaning, Verdict};
use crate::analysis::thresholds::{CLOCK_SKEW, IN_DOUBT, LATE_INTERVALS, RESTART, SAME_COMMIT, SLOW_COMMIT_INTERVAL};
use crate::analysis::time::{self, Time};
use crate::snapshot::{Isolation, Position, Read};

/// A rest is judged by this many of the commits before it.
const EARLIER_COMMITS: usize = 256;

#[derive(Debug, Clone, Copy)]
pub struct Stall {
    offset: i64,
    since: Time,
    /// Whether `since` is only the earliest time that is known.
    may_be_older: bool,
    /// When the consumer stopped, as closely as its commit interval tells.
    moment: Option<Moment>,
    /// The last time at which the stall was seen to last.
    until: Time,
    ended_at: Option<Time>,
    /// Whether other rests near it were as long. A job's first gaps look like stalls until its habit is known.
    is_habit: bool,
}

impl Stall {
    /// `None` unless the verdict on the partition at this time is a stall.
    fn of(partition: &Partition, verdict: Verdict, now: Time) -> Option<Self> {
        let (last, since) = (partition.commits.last()?, now - verdict.facts.wait);
        // A chart shows what happened, and not what old timestamps suggest about the time before the first look.
        let seen = Facts { knows_past: true, ..verdict.facts };
        let rule = if verdict.facts.began_unseen() { rules::decide(seen, None)?.rule } else { verdict.rule };
        let is_stall = rule.is_stuck() || rule.means(Meaning::Paused);
        let may_be_older =
            !last.is_move() && since <= last.at + SAME_COMMIT && partition.logged_at.is_none_or(|at| at > last.at);
        is_stall.then_some(Self {
            offset: last.offset,
            since,
            may_be_older,
            moment: Moment::of_stop(partition.commits, since, verdict.facts.interval),
            until: now,
            ended_at: None,
            is_habit: false,
        })
    }
}

#[derive(Default)]
pub struct Stalls(Vec<Stall>);

impl Stalls {
    /// A stall goes on through a reset, until a consumer moves the commit.
    pub fn add(&mut self, stall: Stall) {
        match self.0.last_mut() {
            Some(last) if last.offset == stall.offset && stall.since <= last.until => {
                (last.since, last.until) = (last.since.min(stall.since), last.until.max(stall.until));
                last.may_be_older &= stall.may_be_older;
            }
            _ => self.0.push(stall),
        }
    }

    /// `verdict` is the partition's verdict now.
    pub fn update(&mut self, partition: &Partition, verdict: Option<Verdict>, leaps: &[Leap], now: Time) {
        verdict.and_then(|verdict| Stall::of(partition, verdict, now)).into_iter().for_each(|stall| self.add(stall));
        let is_consumed = |commit: &&TimedCommit| commit.is_move() && !leaps.iter().any(|leap| leap.at == commit.at);
        let is_open = |stall: &&mut Stall| stall.ended_at.is_none_or(|at| now - at < 4.0 * (at - stall.since));
        for stall in
            self.0.iter_mut().rev().take(EARLIER_COMMITS).filter(|stall| stall.ended_at.is_none() || is_open(stall))
        {
            let later = &partition.commits[up_to(partition.commits, stall.since + SAME_COMMIT).len()..];
            let resumed = later.iter().filter(|commit| commit.offset != stall.offset).find(is_consumed);
            stall.ended_at = stall.ended_at.or(resumed.map(|commit| commit.at));
            stall.is_habit |= recurs(stall, partition.commits);
        }
        self.0.dedup_by(|later, kept| {
            let is_same = kept.ended_at.is_none_or(|ended_at| later.since < ended_at - SAME_COMMIT);
            kept.until = if is_same { kept.until.max(later.until) } else { kept.until };
            is_same
        });
    }

    /// Gives the moments of the stalls that outlasted a restart.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        self.0.iter().filter(|it| !it.is_habit && it.until - it.since > RESTART).filter_map(|stall| stall.moment)
    }

    /// `start` is the first time that is shown.
    pub fn events(self, start: Time) -> Vec<(Time, EventKind)> {
        let mut events = Vec::new();
        for stall in self.0.into_iter().filter(|it| !it.is_habit && it.ended_at.is_none_or(|at| at >= start)) {
            let began = match stall.may_be_older {
                true => Began::Earlier(None),
                false if stall.since < start - 1.0 => Began::Earlier(Some(time::timestamp(stall.since))),
                false => Began::Then,
            };
            events.push((stall.since.max(start), EventKind::Stalled { offset: stall.offset, began }));
            events.extend(stall.ended_at.map(|at| (at, EventKind::Resumed { seconds: at - stall.since })));
        }
        events
    }
}

/// Whether two other rests near a stall that has ended were as long as its own.
fn recurs(stall: &Stall, commits: &[TimedCommit]) -> bool {
    let Some(ended_at) = stall.ended_at else { return false };
    let began_at =
        up_to(commits, stall.since + SAME_COMMIT).last().filter(|commit| commit.is_move()).map(|commit| commit.at);
    let own = ended_at - began_at.unwrap_or(stall.since);
    let is_alike = |pair: &&[TimedCommit]| {
        let (from, until) = (pair[0].at, pair[1].at);
        let distance = (from - ended_at).max(stall.since - until);
        // Where its start is unknown, a longer rest may be alike too.
        let may_be_as_long = is_as_long(until - from, own) || (began_at.is_none() && until - from > own);
        until != ended_at && may_be_as_long && distance < 2.0 * (until - from)
    };
    commits.windows(2).filter(is_alike).count() >= 2
}

fn is_as_long(one: f64, other: f64) -> bool {
    one <= other * LATE_INTERVALS && other <= one * LATE_INTERVALS
}

/// Finds the stalls that have ended, by the index of their partition. The rules are applied to the last moment of each
/// rest in the offsets topic.
pub fn ended(
    observed: &Observations,
    activity: &GroupActivity,
    partitions: &[Partition],
    criteria: &GroupCriteria,
    after: Time,
) -> HashMap<usize, Vec<Stall>> {
    // Rests that one commit ended are judged together.
    let mut rests = BTreeMap::<i64, Vec<(usize, Backlog)>>::new();
    for (index, partition) in partitions.iter().enumerate() {
        for (place, pair) in
            partition.commits.windows(2).enumerate().filter(|(_, pair)| pair[1].at > after && pair[1].is_exact())
        {
            if let Some(backlog) = backlog(observed, partition, place, criteria) {
                rests.entry((pair[1].at * 1000.0).round() as i64 - 1).or_default().push((index, backlog));
            }
        }
    }
    let mut stalls = HashMap::<_, Vec<_>>::new();
    for (millis, backlogs) in rests {
        let time = millis as f64 / 1000.0;
        let members = activity.members.at(time).unwrap_or_default();
        let owners: HashMap<_, _> = members
            .iter()
            .flat_map(|it| it.partitions.iter().map(move |(topic, number)| ((topic, *number), *it)))
            .collect();
        let as_it_was = |partition: &Partition<'_>| {
            (up_to(partition.commits, time).len(), owners.get(&(partition.topic, partition.number)).copied())
        };
        let mut then: Vec<_> = partitions
            .iter()
            .map(|partition| {
                let (count, owner) = as_it_was(partition);
                let commits = &partition.commits[count.saturating_sub(EARLIER_COMMITS)..count];
                Partition { owner, has_commit: count > 0, commits, logged_at: None, backlog: None, ..*partition }
            })
            .collect();
        backlogs.into_iter().for_each(|(index, backlog)| then[index].backlog = Some(backlog));

        let facts = GroupFacts::new(activity, time, criteria);
        for member in MemberCommits::of_group(&then) {
            for (index, facts) in member.indices.iter().zip(facts.of_member(&member)) {
                let stall = facts.and_then(|facts| Stall::of(&then[*index], rules::decide(facts, None)?, time));
                stall.into_iter().for_each(|stall| stalls.entry(*index).or_default().push(stall));
            }
        }
    }
    stalls
}

/// Gives the records that are known to have waited, for long enough to matter, between this commit and the next.
fn backlog(observed: &Observations, partition: &Partition, place: usize, criteria: &GroupCriteria) -> Option<Backlog> {
    let (commit, until) = (partition.commits[place], partition.commits[place + 1].at);
    let least = criteria.at_most_the_limit(IN_DOUBT);
    // Most long rests come from a slow commit timer. They are skipped here, since judging them is costly and finds
    // nothing.
    let is_alike = |pair: &&[TimedCommit]| is_as_long(pair[1].at - pair[0].at, until - commit.at);
    let earlier = partition.commits[..=place].windows(2).rev().take(2);
    if until - commit.at <= least || earlier.filter(is_alike).count() == 2 {
        return None;
    }
    let position = Position {
        topic: partition.topic.clone(),
        partition: partition.number,
        offset: commit.offset,
        isolation: Isolation::Committed,
    };
    let record = match observed.probes.reads.get(&position) {
        Some(Read::Record(record)) => Some(record),
        Some(Read::NothingBefore(_)) => return None,
        _ => None,
    };
    let first = record.map_or(commit.offset, |record| record.offset);
    let first_sure = first.saturating_add(if record.is_some() { 0 } else { MARKER });
    let written_at = record.and_then(|record| record.timestamp).map(|(at, _)| time::of(at));
    let arrived_at = [written_at, partition.ends.first_with(first_sure).map(|point| point.at)]
        .into_iter()
        .flatten()
        .reduce(f64::min)?;
    // A timestamp from before the commit proves a wait only if the consumer was at work on a backlog then, or if newer
    // records joined it.
    let was_at_work = match partition.commits[..place].last() {
        Some(before) => commit.at - before.at <= SLOW_COMMIT_INTERVAL,
        None => !commit.is_move(),
    };
    let newest = partition.ends.last_without(partition.commits[place + 1].offset - 1);
    let is_proven = arrived_at >= commit.at - CLOCK_SKEW || was_at_work || newest.is_some_and(|it| it.at >= commit.at);
    let count = partition.ends.estimate(until).map_or(1, |end| end as i64 - commit.offset).max(1);
    (until - arrived_at > least && is_proven).then_some(Backlog {
        first,
        first_sure,
        count,
        age: Some(until - arrived_at),
        age_at_most: Some(until - arrived_at),
        ..Backlog::default()
    })
}
