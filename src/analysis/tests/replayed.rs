//! A cluster that answers as that of a recording did at some second.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;

use super::recorded::Application;
use crate::analysis::time::{self, Time};
use crate::sampling::Cluster;
use crate::snapshot::*;

/// How much of the offsets topic can be read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    Whole,
    /// The offsets topic is so busy that no more is read than is needed.
    Busy,
    Denied,
}

/// The timestamps of one partition's records. Reads and searches gave some, and the looks show when the
/// others came.
pub struct Timestamps {
    own: Vec<Time>,
    /// The latest timestamp up to each offset, which is what a search goes by.
    latest: Vec<Time>,
}

impl Timestamps {
    pub fn of(samples: &[(Snapshot, Probes)]) -> BTreeMap<TopicPartition, Self> {
        let mut known = BTreeMap::<TopicPartition, BTreeMap<usize, Time>>::new();
        let mut ends = BTreeMap::<TopicPartition, Vec<(Time, usize)>>::new();
        for (look, probes) in samples {
            let read = probes.reads.iter().filter_map(|(at, read)| match read {
                Read::Record(record) => Some(((at.topic.clone(), at.partition), (record.offset, record.timestamp?.0))),
                _ => None,
            });
            let found = probes
                .search
                .iter()
                .filter_map(|((topic, number, _), it)| Some(((topic.clone(), *number), it.clone().ok()??)));
            for (place, (offset, at)) in read.chain(found) {
                known.entry(place).or_default().insert(offset as usize, time::of(at));
            }
            for (name, topic) in &look.topics {
                for (number, partition) in (0..).zip(topic.partitions.iter().flatten()) {
                    let end = partition.log.iter().map(|log| (time::of(look.taken_at), log.high_watermark as usize));
                    ends.entry((name.clone(), number)).or_default().extend(end);
                }
            }
        }
        ends.into_iter()
            .map(|(place, ends)| (place.clone(), Self::fill(&ends, &known.remove(&place).unwrap_or_default())))
            .collect()
    }

    fn fill(ends: &[(Time, usize)], known: &BTreeMap<usize, Time>) -> Self {
        let ((started_at, backlog), mut own) = (ends[0], Vec::new());
        let between = |(from, to): (Time, Time), share: f64| from + (to - from) * share;
        for offset in 0..backlog {
            let after =
                known.range(offset..backlog).next().map_or((backlog, started_at), |(offset, at)| (*offset, *at));
            let before = known.range(..=offset).next_back().map_or(after, |(offset, at)| (*offset, *at));
            own.push(between(
                (before.1, after.1),
                offset.saturating_sub(before.0) as f64 / (after.0 - before.0).max(1) as f64,
            ));
        }
        let mut delay = 0.0;
        for pair in ends.windows(2) {
            for offset in pair[0].1..pair[1].1 {
                let came = between(
                    (pair[0].0, pair[1].0),
                    (offset - pair[0].1 + 1) as f64 / (pair[1].1 - pair[0].1 + 1) as f64,
                );
                delay = known.get(&offset).map_or(delay, |at| if came - at > 5.0 { came - at } else { 0.0 });
                own.push(known.get(&offset).copied().unwrap_or(came - delay));
            }
        }
        let latest = own.iter().scan(f64::MIN, |latest, at| {
            *latest = at.max(*latest);
            Some(*latest)
        });
        Self { latest: latest.collect(), own }
    }
}

pub struct Replayed<'a> {
    pub application: &'a Application,
    pub second: usize,
    pub access: Access,
}

impl Replayed<'_> {
    fn search_logs(&self, wanted: &Searches) -> Search {
        let (look, mut search) = (&self.application.samples[self.second].0, Search::new());
        for (at, partitions) in wanted {
            for place @ (topic, number) in partitions {
                let Some(log) = look.topics[topic].log(*number) else { continue };
                let (timestamps, end) = (&self.application.timestamps[place], log.high_watermark);
                let offset = timestamps.latest.partition_point(|latest| *latest < time::of(*at));
                let first = ((offset as i64) < end).then(|| (offset as i64, time::timestamp(timestamps.own[offset])));
                search.insert((topic.clone(), *number, *at), Ok(first));
            }
        }
        search
    }

    fn read(&self, positions: &BTreeSet<Position>) -> Vec<(Position, Read)> {
        let (earlier, later) = self.application.samples.split_at(self.second + 1);
        let read = |position: Position| {
            let recorded =
                earlier.iter().rev().chain(later).find_map(|(_, probes)| probes.reads.get(&position)).cloned();
            let made_up = || {
                let at = self.application.timestamps[&(position.topic.clone(), position.partition)].own
                    [position.offset as usize];
                let timestamp = Some((time::timestamp(at), TimestampType::CreateTime));
                Read::Record(Record { offset: position.offset, timestamp, size: 100, stored_size: None, content: None })
            };
            (position.clone(), recorded.unwrap_or_else(made_up))
        };
        positions.iter().cloned().map(read).collect()
    }

    fn configs(&self, topics: &[Name]) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
        let config =
            |topic: &Name| self.application.samples.iter().find_map(|(_, probes)| probes.configs.get(topic).cloned());
        topics.iter().filter_map(|topic| Some((topic.clone(), config(topic)?))).collect()
    }
}

impl Cluster for Replayed<'_> {
    fn time_left(&self) -> Duration {
        Duration::from_hours(1)
    }

    fn within<T>(&mut self, _: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        work(self)
    }

    fn ask(&mut self, round: &Round, _: &Snapshot) -> Answers {
        let newest = |place: &TopicPartition| {
            let end = self.application.samples[self.second].0.topics[&place.0].log(place.1)?.high_watermark;
            let latest = &self.application.timestamps[place].latest[..end as usize];
            Some((latest.partition_point(|it| Some(it) < latest.last()) as i64, time::timestamp(*latest.last()?)))
        };
        Answers {
            last_writes: round.last_writes.iter().map(|it| (it.clone(), Ok(newest(it)))).collect(),
            search: self.search_logs(&round.searches),
            reads: self.read(&round.reads),
            configs: self.configs(&round.configs),
            quotas: self.application.quotas.clone().filter(|_| round.quotas),
        }
    }

    fn pasts(&mut self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let past = |whole: &GroupPast, reach: &Reach| match self.access {
            Access::Whole => Ok(cut(whole, reach.wanted, look)),
            Access::Busy => Ok(cut(whole, reach.needed, look)),
            Access::Denied => Err(Fault::new(FaultKind::Authorization, "it is denied.")),
        };
        reaches
            .iter()
            .map(|(name, reach)| (name.clone(), past(self.application.pasts.of(name).unwrap(), reach)))
            .collect()
    }

    fn check_clock(&mut self, _: Timestamp, _: Duration) -> Result<(), Fault> {
        Ok(())
    }

    fn topics_after(&mut self, _: &[Name], _: Timestamp, _: Duration) -> BTreeMap<Name, Topic> {
        self.application.samples[(self.second + 1).min(self.application.seconds())].0.topics.clone()
    }

    fn transactions(&mut self, _: &[TopicPartition]) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>> {
        self.application.samples[self.second].1.transactions.clone()
    }

    fn sample_keys(&mut self, _: &TopicPartition, _: Range<i64>) -> KeySample {
        KeySample::default()
    }
}

/// Leaves what the offsets topic held from one time to the look. A recording does not say when a commit was repeated.
fn cut(whole: &GroupPast, since: Timestamp, look: &Snapshot) -> GroupPast {
    let whole_since = since.max(whole.whole_since);
    let mut past = GroupPast { whole_since, read_since: whole_since, ..GroupPast::default() };
    for (place, history) in &whole.commits {
        let mut changes: Vec<_> = history.changes.iter().copied().filter(|(at, _)| *at <= look.taken_at).collect();
        let Some(&(last_at, offset @ Some(_))) = changes.last() else { continue };
        changes.retain(|(at, _)| *at >= since || whole.first_commit_at() >= Some(since));
        let last_at =
            (!changes.is_empty()).then(|| history.last_at.filter(|at| *at <= look.taken_at).unwrap_or(last_at));
        if changes.is_empty() {
            changes.push((since, offset));
        }
        past.commits.insert(place.clone(), CommitHistory { changes: changes.into(), last_at });
    }
    let mut members = BTreeMap::new();
    let mut first = MemberChange { at: since, ..MemberChange::default() };
    for change in whole.members.iter().filter(|change| change.at <= look.taken_at) {
        if change.at < since {
            change.left.iter().for_each(|id| _ = members.remove(id));
            members.extend(change.members.iter().map(|member| (member.consumer_id.clone(), member.clone())));
        } else {
            past.members.push(change.clone());
        }
    }
    if whole.members.first().is_some_and(|first| first.at < since) {
        first.members = members.into_values().collect();
        past.members.insert(0, first);
    }
    past
}
