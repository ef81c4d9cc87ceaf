//! The times at which the past is sampled. Each costs the brokers a search of every partition, so
//! they are few: a grid, and the moments around whatever stands out in the commit log.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::covered_since;
use crate::snapshot::{GroupPast, Past, Snapshot, TopicPartition};

/// Searches of a partition, and rows of a sample, over all times. They leave no fewer times than the least.
const MOST_SEARCHES: usize = 25_000;
const MOST_ROWS: usize = 1_000_000;
const LEAST_TIMES: usize = 8;
const MOST_TIMES: usize = 240;
/// The state now is judged by this much, however long a chart is.
const RECENT_SECONDS: i64 = 900;

/// A shorter rest of a commit is never remarked on.
const LEAST_REST_SECONDS: f64 = 10.0;
/// A moment stands out as much as a rest of so many seconds.
const LEAP_WEIGHT: f64 = 300.0;
const REBALANCE_WEIGHT: f64 = 30.0;

/// The partitions whose log ends are wanted.
pub fn partitions(past: &Past, look: &Snapshot) -> Vec<TopicPartition> {
    let groups = look.groups.iter().filter(|group| past.of(&group.name).is_some());
    let names: BTreeSet<_> = groups.flat_map(|group| group.topics()).collect();
    let topics = names.into_iter().filter_map(|name| Some((name, look.topics.get(name)?.partitions.as_ref().ok()?)));
    let partitions = topics.flat_map(|(name, all)| (0..).zip(all).map(move |(number, it)| (name, number, it)));
    partitions.filter(|(.., it)| it.log.is_ok()).map(|(name, number, _)| (name.clone(), number)).collect()
}

/// The most useful first, so that any start of the list covers the whole span. They are densest near
/// the present. For a chart that ends at `chart_end`, an even grid is added.
pub fn choose(past: &Past, partitions: usize, chart_end: Option<Timestamp>) -> Vec<Timestamp> {
    let age = |time: Timestamp| past.until.duration_since(time).as_secs();
    let groups = || past.groups.values().flatten();
    let Some(oldest) = groups().map(|group| age(covered_since(past, group))).max() else { return Vec::new() };
    let rows: usize = groups().map(|group| group.commits.len()).sum();
    let count = (MOST_SEARCHES / partitions.max(1)).min(MOST_ROWS / rows.max(1)).clamp(LEAST_TIMES, MOST_TIMES);

    let mut moments = Moments { past, favours_recent: chart_end.is_none(), weights: HashMap::new() };
    groups().for_each(|group| moments.add_group(group));
    let mut lists = vec![moments.by_weight(count / 3)];
    match chart_end {
        Some(end) => {
            lists.push(coarse_first(even(age(end) + 1, oldest.min(age(past.asked_since)), count * 2 / 3)));
            lists.push(coarse_first(widening(oldest.min(RECENT_SECONDS), count / 2)));
        }
        None => lists.push(coarse_first(widening(oldest, count * 2 / 3))),
    }
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    let in_turn = (0..longest).flat_map(|index| lists.iter().rev().filter_map(move |list| list.get(index).copied()));
    let mut seen = HashSet::new();
    let ages = in_turn.filter(|age| (1..=oldest).contains(age) && seen.insert(*age));
    ages.filter_map(|age| past.until.checked_sub(SignedDuration::from_secs(age)).ok()).collect()
}

/// Ages in whole seconds, as all below.
fn even(newest: i64, oldest: i64, count: usize) -> Vec<i64> {
    let step = ((oldest - newest).max(1) as usize).div_ceil(count);
    (newest..oldest).step_by(step).chain([oldest]).collect()
}

/// Each second at first, and then steps that grow with the age.
fn widening(oldest: i64, count: usize) -> Vec<i64> {
    let dense = (count / 3) as i64;
    let (steps, factor) = (count as i64 - dense, oldest as f64 / dense as f64);
    let wide = (1..=steps).map(|step| (dense as f64 * factor.powf(step as f64 / steps as f64)).round() as i64);
    let ages: BTreeSet<_> =
        if oldest <= count as i64 { (1..=oldest).collect() } else { (1..=dense).chain(wide).collect() };
    ages.into_iter().collect()
}

/// The oldest, and then ever finer steps between.
fn coarse_first(ages: Vec<i64>) -> Vec<i64> {
    let mut numbered: Vec<_> = (0_u32..).zip(ages.into_iter().rev()).collect();
    numbered.sort_by_key(|(index, _)| index.reverse_bits());
    numbered.into_iter().map(|(_, age)| age).collect()
}

struct Moments<'a> {
    past: &'a Past,
    favours_recent: bool,
    /// By age.
    weights: HashMap<i64, f64>,
}

impl Moments<'_> {
    fn add_group(&mut self, group: &GroupPast) {
        let start = covered_since(self.past, group);
        self.add(REBALANCE_WEIGHT, start, [], [start]);
        for change in group.members.iter().filter(|change| change.is_rebalance) {
            self.add(REBALANCE_WEIGHT, change.at, [change.at], [change.at]);
        }
        for history in group.commits.values() {
            (0..history.changes.len()).for_each(|index| self.add_rest(&history.changes, index));
        }
    }

    /// The time from one change of a commit to the next, if it or the next step is out of the ordinary.
    fn add_rest(&mut self, changes: &[(Timestamp, Option<i64>)], index: usize) {
        let (from, commit) = changes[index];
        let (before, next) = (index.checked_sub(1).map(|index| changes[index]), changes.get(index + 1));
        let until = next.map_or(self.past.until, |(at, _)| *at);
        let seconds = until.duration_since(from).as_secs_f64();
        let usual = before.map_or(0.0, |(at, _)| from.duration_since(at).as_secs_f64());
        let step = |from: Option<i64>, to: Option<i64>| Some(to? - from?);
        let is_leap = next.and_then(|(_, to)| step(commit, *to)).is_some_and(|leap| {
            leap < 0 || before.and_then(|(_, earlier)| step(earlier, commit)).is_some_and(|it| leap / 10 > it.max(10))
        });
        let is_long = seconds >= LEAST_REST_SECONDS.max(2.0 * usual);
        if is_long || is_leap {
            // The commits before it show the rhythm and the pace, and the second after it whether records wait.
            let moves = changes[index.saturating_sub(2)..=index].iter().map(|(at, _)| *at);
            let soon = from.checked_add(SignedDuration::from_secs(1)).ok();
            let weight = if is_leap { seconds.max(LEAP_WEIGHT) } else { seconds };
            self.add(weight, until, [until], moves.chain(soon).chain([until]));
        }
    }

    /// Wants the last second before some times, and the first after others.
    fn add<const N: usize>(
        &mut self,
        weight: f64,
        end: Timestamp,
        before: [Timestamp; N],
        after: impl IntoIterator<Item = Timestamp>,
    ) {
        let age = |time: Timestamp| self.past.until.duration_since(time).as_secs();
        let weight = if self.favours_recent { weight / (age(end).max(0) + 60) as f64 } else { weight };
        let wanted = before.into_iter().map(|time| age(time) + 1).chain(after.into_iter().map(age));
        for age in wanted.filter(|it| (1..=age(self.past.since)).contains(it)) {
            let known = self.weights.entry(age).or_default();
            *known = known.max(weight);
        }
    }

    fn by_weight(self, count: usize) -> Vec<i64> {
        let mut ages = Vec::from_iter(BTreeMap::from_iter(self.weights));
        ages.sort_by(|a, b| b.1.total_cmp(&a.1));
        ages.into_iter().take(count).map(|(age, _)| age).collect()
    }
}
