//! The times for which logs are searched to draw a span of the past: a grid, and the moments around what stands out.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;

use crate::analysis::activity::TimedCommit;
use crate::analysis::facts::Partition;
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::{IMPOSSIBLE_SPEED_UP, IN_DOUBT, SMALLEST_LEAP};
use crate::analysis::time::{self, Time};
use crate::budget::{MOST_READS_FOR_A_CHART, MOST_SEARCHES};
use crate::snapshot::{Isolation, Name, Position, Searches, TopicPartition};

/// However many partitions there are, the number of times stays within these bounds.
const TIMES: (usize, usize) = (8, 240);
/// When times are ranked, a leap weighs as much as a rest of this many seconds.
const LEAP_WEIGHT: f64 = 300.0;

/// Gives the times to search for. Any first part of the list covers the whole span, so a chart survives running out of
/// time.
pub fn times(observed: &Observations, span: RangeInclusive<Time>) -> Vec<Time> {
    let known_since = observed.activity.groups.values().filter_map(|group| group.logged_since()).reduce(f64::min);
    let first_commit = lists(observed).filter_map(|(.., commits)| Some(commits.first()?.at)).reduce(f64::min);
    let Some(start) = known_since.zip(first_commit).map(|(known, first)| known.max(first).max(*span.start()).ceil())
    else {
        return Vec::new();
    };
    let count = (MOST_SEARCHES / partitions(observed).len().max(1)).clamp(TIMES.0, TIMES.1);
    let step = ((span.end() - start) / (count * 2 / 3) as f64).ceil().max(1.0);
    let mut grid: Vec<u32> = (0..=((span.end() - start) / step).max(0.0) as u32).collect();
    grid.sort_by_key(|index| index.reverse_bits());
    let grid = grid.into_iter().map(|index| start + f64::from(index) * step);

    let (mut grid, mut moments, mut seen) =
        (grid.chain([span.end().floor()]), moments(observed, start, count / 3).into_iter(), HashSet::new());
    let in_turn = std::iter::from_fn(|| Some([grid.next(), moments.next(), grid.next()]).filter(|it| *it != [None; 3]));
    in_turn
        .flatten()
        .flatten()
        .filter(|time| (start..observed.now()).contains(time) && seen.insert(*time as i64))
        .collect()
}

/// Gives the starts and ends of the longest rests, and the commits that lead up to leaps.
fn moments(observed: &Observations, start: Time, count: usize) -> Vec<Time> {
    let mut weights = BTreeMap::<i64, f64>::new();
    let mut add = |time: Time, weight: f64| {
        let known = weights.entry(time as i64).or_default();
        *known = known.max(weight);
    };
    for (.., commits) in lists(observed) {
        for (from, until) in rests(commits, observed.now()).map(|(commit, until)| (commit.at, until)) {
            [from.ceil(), until.floor(), until.ceil()].into_iter().for_each(|time| add(time, until - from));
        }
        leap_times(commits, start).for_each(|time| add(time.ceil(), LEAP_WEIGHT));
    }
    let mut moments: Vec<_> = weights.into_iter().filter(|(second, _)| *second as f64 >= start).collect();
    moments.sort_by(|a, b| b.1.total_cmp(&a.1));
    moments.into_iter().take(count).map(|(second, _)| second as f64).collect()
}

/// Gives each commit that rested for far longer than the one before it, with the end of its rest.
fn rests(commits: &[TimedCommit], now: Time) -> impl Iterator<Item = (&TimedCommit, Time)> {
    commits.iter().enumerate().filter_map(move |(index, commit)| {
        let until = commits.get(index + 1).map_or(now, |next| next.after);
        let usual = commits[..index].last().map_or(0.0, |before| commit.at - before.at);
        (until - commit.at >= IN_DOUBT.max((2.0 * usual).min(LEAP_WEIGHT))).then_some((commit, until))
    })
}

/// Gives the times whose log ends tell whether a step from some time on was a skip.
pub fn leaps<'a>(partition: &Partition<'a>, since: Time) -> impl Iterator<Item = Time> + use<'a> {
    leap_times(partition.commits, since)
}

fn leap_times(commits: &[TimedCommit], since: Time) -> impl Iterator<Item = Time> {
    let is_leap = move |three: &&[TimedCommit]| {
        let (step, leap) = (three[1].offset - three[0].offset, three[2].offset - three[1].offset);
        three[2].at >= since && (leap < 0 || (leap >= SMALLEST_LEAP && leap as f64 > IMPOSSIBLE_SPEED_UP * step as f64))
    };
    commits.windows(3).filter(is_leap).flat_map(|three| [three[0].at, three[1].at, three[2].at - 1.0, three[2].at])
}

/// Searches, for each time, the partitions whose log end is not known for it yet.
pub fn searches(observed: &Observations, times: &[Time]) -> Searches {
    let all = partitions(observed);
    let open = |time: Time| {
        let is_open = |(topic, number): &&TopicPartition| {
            observed.activity.topics[topic].partitions[*number as usize].exactly(time).is_none()
        };
        all.iter().filter(is_open).cloned().collect()
    };
    times.iter().map(|time| (time::timestamp(*time), open(*time))).collect()
}

/// Gives the partitions of the groups whose past is known.
pub fn partitions(observed: &Observations) -> Vec<TopicPartition> {
    let groups = observed.activity.groups.values().filter(|group| group.logged_since().is_some());
    let names: BTreeSet<_> = groups.flat_map(|group| group.topics.keys()).collect();
    let topics = names.into_iter().filter_map(|name| Some((name, observed.activity.topics.get(name)?)));
    let all =
        topics.flat_map(|(name, topic)| (0..).zip(&topic.partitions).map(move |(number, ends)| (name, number, ends)));
    all.filter(|(.., ends)| !ends.points.is_empty()).map(|(name, number, _)| (name.clone(), number)).collect()
}

/// Gives the reads that tell whether records or only markers waited through the longest rests.
pub fn reads(observed: &Observations) -> Vec<Position> {
    let mut wanted = Vec::new();
    for (topic, partition, commits) in lists(observed) {
        let Some(log) = observed.latest().topics.get(topic).and_then(|it| it.log(partition)) else { continue };
        for (commit, until) in
            rests(commits, observed.now()).filter(|(it, _)| (log.start..log.stable).contains(&it.offset))
        {
            let position =
                Position { topic: topic.clone(), partition, offset: commit.offset, isolation: Isolation::Committed };
            wanted.extend((!observed.probes.reads.contains_key(&position)).then_some((until - commit.at, position)));
        }
    }
    wanted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let longest: BTreeSet<_> = wanted.into_iter().take(MOST_READS_FOR_A_CHART).map(|(_, position)| position).collect();
    longest.into_iter().collect()
}

fn lists(observed: &Observations) -> impl Iterator<Item = (&Name, i32, &[TimedCommit])> {
    let topics = observed
        .activity
        .groups
        .values()
        .filter(|group| group.logged_since().is_some())
        .flat_map(|group| &group.topics);
    topics.flat_map(|(name, topic)| {
        (0..).zip(&topic.partitions).map(move |(number, list)| (name, number, &list.moves[..]))
    })
}
