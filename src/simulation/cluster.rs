//! Answers laglens as the brokers of a simulated world would, and counts its requests.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::offsets_topic::{self, BUSY_BYTES, Entry, GROUP, topic_id};
use super::story::{Hindrances, Trouble};
use super::world::{RESTORE, World};
use super::{MINUTE, Millis, SECOND, millis, timestamp};
use crate::budget::ReadBudget;
use crate::kafka::RangeReader;
use crate::kafka::api::RawRecord;
use crate::kafka::offsets_topic::{Logs, OffsetsTopic, read_pasts};
use crate::sampling::Cluster;
use crate::snapshot::*;

const BROKERS: i32 = 3;

/// In proportion to the real one, for an offsets topic that is a hundredth of the size.
const BUDGET: ReadBudget = ReadBudget {
    first_run: 100,
    longest_run: 1000,
    lead_in: 60,
    optional_bytes: 120 * BUSY_BYTES,
    optional_bytes_of_a_commit: 1,
    most_bytes: 2500 * BUSY_BYTES,
    most_kept_bytes: 24 * BUSY_BYTES,
};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Requests {
    /// Each is a wait for the brokers.
    pub rounds: usize,
    /// Searches and reads are counted by partition.
    pub searches: usize,
    pub reads: usize,
    /// The most searches on any one partition, apart from those of the offsets topic.
    pub most_searches: usize,
    /// The rounds that fetch from the offsets topic, in runs that the simulation keeps very short.
    pub runs: usize,
}

pub struct Simulated<'a> {
    world: &'a World,
    hindrances: Hindrances,
    entries: Vec<Entry>,
    pub now: Millis,
    pub requests: Requests,
    rounds_before_look: usize,
    searches_of_partitions: BTreeMap<TopicPartition, usize>,
}

impl<'a> Simulated<'a> {
    pub fn new(world: &'a World, hindrances: Hindrances) -> Self {
        let entries = if hindrances.hides_past { Vec::new() } else { offsets_topic::entries(world, &hindrances) };
        Self {
            world,
            hindrances,
            entries,
            now: 0,
            requests: Requests::default(),
            rounds_before_look: 0,
            searches_of_partitions: BTreeMap::new(),
        }
    }

    pub fn look(&mut self) -> Snapshot {
        self.rounds_before_look = self.requests.rounds;
        let (world, mut commits) = (self.world, Commits::default());
        for partition in &world.partitions {
            let commit = partition.commit_at(self.now);
            commit.into_iter().for_each(|offset| commits.insert(&partition.topic.into(), partition.number, Ok(offset)));
        }
        let members = world.members_at(self.now).iter().map(|member| {
            let partitions = member.partitions.iter().map(|index| &world.partitions[*index]);
            let partitions: Vec<_> = partitions.map(|it| (Name::from(it.topic), it.number)).collect();
            // A restore is reported once a minute.
            let restored = self.now.saturating_sub(world.trouble_from(Trouble::Restore));
            let restore = (0..RESTORE)
                .contains(&restored)
                .then_some(Restore { offset: restored / MINUTE, end: RESTORE / MINUTE });
            let restores = partitions.iter().filter_map(|it| Some((it.clone(), restore?))).collect();
            let (consumer_id, client_id, host) =
                (member.id.clone(), "client".to_owned(), format!("host-{}", world.consumer.site / 9));
            let subscription = Some(Subscription::of(world.subscription_at(self.now).iter().map(|it| Name::from(*it))));
            Arc::new(Member { consumer_id, client_id, host, partitions, subscription, restores, instance_id: None })
        });
        let members: Vec<_> = members.collect();
        let state = if members.is_empty() { GroupState::Empty } else { GroupState::Stable };
        let protocol = if world.consumer.is_classic { Protocol::Classic } else { Protocol::Consumer };
        let is_unassigned =
            |topic: &&&str| !members.iter().flat_map(|it| &it.partitions).any(|(name, _)| **name == ***topic);
        let subscribed = world.subscription_at(self.now).iter().take_while(|_| !members.is_empty());
        let unassigned_topics = subscribed.filter(is_unassigned).map(|topic| Name::from(*topic)).collect();
        let membership =
            Ok(Membership { members, unassigned_topics, ..Membership::without_members(state, Some(protocol)) });
        let (name, commits) = (GROUP.into(), Ok(commits));
        let group = Group {
            name,
            coordinator: Some(world.consumer.site / 3 % BROKERS),
            commits,
            membership,
            brief_members: Vec::new(),
            external: None,
        };
        Snapshot {
            taken_at: self.now(),
            groups: vec![group],
            topics: self.topics(self.now),
            brokers: (0..BROKERS).map(|id| (id, None)).collect(),
            ..Snapshot::default()
        }
    }

    /// Kafka shows its clock only in the timestamps of new commits. Without one, no client can tell that its own is off.
    pub fn shows_its_clock(&self) -> bool {
        self.has_a_commit_in(1..SECOND)
    }

    fn has_a_commit_in(&self, span: Range<Millis>) -> bool {
        self.entries.iter().any(|entry| span.contains(&entry.at))
    }

    fn topics(&self, at: Millis) -> BTreeMap<Name, Topic> {
        let topics = self.world.partitions.chunk_by(|a, b| a.topic == b.topic).map(|all| {
            let (start, end) = (all[0].traffic.start(at), all[0].traffic.end(at));
            let partition = |it: &super::world::Partition| {
                let leader = (self.world.consumer.site + it.number) % BROKERS;
                let placement = Placement { leader: Some(leader), replicas: vec![leader], out_of_sync: Vec::new() };
                Partition { placement: placement.into(), log: Ok(Log { start, stable: end, high_watermark: end }) }
            };
            (
                all[0].topic.into(),
                Topic { id: Some(topic_id(all[0].topic)), partitions: Ok(all.iter().map(partition).collect()) },
            )
        });
        topics.collect()
    }

    fn traffic(&self, topic: &str) -> &'a super::traffic::Traffic {
        &self.world.partitions.iter().find(|it| it.topic == topic).unwrap().traffic
    }

    fn written(&self) -> &[Entry] {
        &self.entries[..self.entries.partition_point(|entry| entry.at <= self.now)]
    }

    fn round(&mut self) -> Result<(), Fault> {
        self.requests.rounds += 1;
        match self.hindrances.times_out_after {
            Some(count) if self.requests.rounds - self.rounds_before_look > count => {
                Err(Fault::new(FaultKind::Timeout, "the time ran out."))
            }
            _ => Ok(()),
        }
    }

    fn answer_all(
        &mut self,
        wanted: &Searches,
        in_time: &Result<(), Fault>,
        find: impl Fn(&Self, &str, Millis) -> FirstOffset,
    ) -> Search {
        let all =
            wanted.iter().flat_map(|(at, places)| places.iter().map(|(topic, number)| (topic.clone(), *number, *at)));
        let all: Vec<_> = all.collect();
        self.requests.searches += all.len();
        all.into_iter().map(|key| (key.clone(), in_time.clone().map(|()| find(self, &key.0, millis(key.2))))).collect()
    }
}

impl OffsetsTopic for Simulated<'_> {
    fn partition_count(&mut self) -> Result<usize, Fault> {
        match self.hindrances.hides_past {
            true => Err(Fault::new(FaultKind::Authorization, "reading __consumer_offsets is denied.")),
            false => Ok(1),
        }
    }

    fn measure(&mut self, _: &BTreeSet<i32>, searches: &Searches) -> Result<(Logs, Search), Fault> {
        self.round()?;
        let end = self.written().last().map_or(0, |last| last.offset + 1);
        let stable = self.written().iter().find(|entry| entry.is_pending).map_or(end, |entry| entry.offset);
        let search = self.answer_all(searches, &Ok(()), |cluster, _, at| {
            cluster.written().iter().find(|entry| entry.at >= at).map(|entry| (entry.offset, timestamp(entry.at)))
        });
        Ok((vec![Ok(Log { start: 0, stable, high_watermark: end })], search))
    }

    fn scan(&mut self, reader: &mut impl RangeReader, partitions: &[i32], _: Isolation) -> Result<(), Fault> {
        let mut next_record = 0;
        while let Some(range) = partitions.first().and_then(|partition| reader.next_range(*partition, next_record)) {
            self.round()?;
            self.requests.runs += 1;
            let first = self.entries.partition_point(|entry| entry.offset < range.start);
            next_record =
                self.entries[first..].iter().map(|it| it.offset).find(|it| *it >= range.end).unwrap_or(range.end);
            for Entry { offset, at, key, value, .. } in
                self.entries[first..].iter().take_while(|it| it.offset < range.end)
            {
                reader.take(
                    0,
                    &RawRecord {
                        offset: *offset,
                        timestamp: Some(timestamp(*at)),
                        key: Some(key),
                        value: value.as_deref(),
                    },
                );
                if reader.has_had_enough() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn now(&self) -> Timestamp {
        timestamp(self.now + self.hindrances.clock_ahead_by)
    }
}

impl Simulated<'_> {
    fn read(
        &self,
        positions: &BTreeSet<Position>,
        ages: &[Duration],
        in_time: &Result<(), Fault>,
    ) -> Vec<(Position, Read)> {
        let read = |position: &Position| {
            let at = timestamp(self.traffic(&position.topic).stamp(position.offset));
            let limits =
                [0, 5, 15, 60, 300, 900, 3600].map(Duration::from_secs).into_iter().chain(ages.iter().copied());
            match in_time {
                Err(fault) => Read::Failed(fault.clone()),
                Ok(()) if self.hindrances.denies_records => {
                    let limits = limits.map(|age| self.now() - age);
                    let before = limits.clone().filter(|limit| at < *limit).min();
                    Read::Denied(Written { from: limits.filter(|limit| *limit <= at).max(), before })
                }
                Ok(()) => Read::Record(Record {
                    offset: position.offset,
                    timestamp: Some((at, TimestampType::CreateTime)),
                    size: 100,
                    stored_size: Some(110),
                    content: None,
                }),
            }
        };
        positions.iter().map(|position| (position.clone(), read(position))).collect()
    }

    fn configs(&self, topics: &[Name], in_time: &Result<(), Fault>) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
        let config = |topic: &str| TopicConfig {
            retention_ms: self.traffic(topic).retention,
            retention_bytes: None,
            segment_ms: None,
            segment_bytes: None,
            cleanup_policy: if self.world.is_changelog(topic) { "compact" } else { "delete" }.to_owned(),
            timestamp_type: Some(TimestampType::CreateTime),
            min_insync_replicas: None,
        };
        topics.iter().map(|topic| (topic.clone(), in_time.clone().map(|()| config(topic)))).collect()
    }
}

impl Cluster for Simulated<'_> {
    fn time_left(&self) -> Duration {
        Duration::from_hours(1)
    }

    fn within<T>(&mut self, _: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        work(self)
    }

    fn ask(&mut self, round: &Round, _: &Snapshot) -> Answers {
        let in_time = self.round();
        let search = self.answer_all(&round.searches, &in_time, |cluster, topic, at| {
            let traffic = cluster.traffic(topic);
            traffic.search(at, cluster.now).map(|offset| (offset, timestamp(traffic.stamp(offset))))
        });
        self.requests.reads += round.reads.len();
        for (topic, number, _) in search.keys() {
            *self.searches_of_partitions.entry((topic.clone(), *number)).or_default() += 1;
        }
        self.requests.most_searches = self.searches_of_partitions.values().copied().max().unwrap_or(0);
        let reads = self.read(&round.reads, &round.age_limits, &in_time);
        let newest = |(topic, _): &TopicPartition| {
            let traffic = self.traffic(topic);
            let last = (traffic.start(self.now)..traffic.end(self.now)).next_back()?;
            Some((last, timestamp(traffic.stamp(last))))
        };
        Answers {
            last_writes: round
                .last_writes
                .iter()
                .map(|it| (it.clone(), in_time.clone().map(|()| newest(it))))
                .collect(),
            search,
            reads,
            configs: self.configs(&round.configs, &in_time),
            quotas: round.quotas.then(|| in_time.map(|()| Vec::new())),
        }
    }

    fn pasts(&mut self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let groups = Vec::from_iter(look.groups.iter().filter(|group| reaches.contains_key(&group.name)));
        read_pasts(self, &groups, look, reaches, BUDGET).unwrap_or_else(|fault| [(GROUP.into(), Err(fault))].into())
    }

    fn check_clock(&mut self, look: Timestamp, patience: Duration) -> Result<(), Fault> {
        self.round()?;
        let (recent, end) = (millis(look) - 10 * SECOND, self.now + patience.as_millis() as Millis);
        match self.has_a_commit_in(self.now..end) && !self.has_a_commit_in(recent..end) {
            true => Err(Fault::new(FaultKind::Unmeasured, "the brokers' clock is behind this machine's.")),
            false => Ok(()),
        }
    }

    fn topics_after(&mut self, _: &[Name], _: Timestamp, pause: Duration) -> BTreeMap<Name, Topic> {
        self.now += pause.as_millis() as Millis;
        self.round().map_or(BTreeMap::new(), |()| self.topics(self.now))
    }

    fn transactions(&mut self, _: &[TopicPartition]) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>> {
        BTreeMap::new()
    }

    fn sample_keys(&mut self, _: &TopicPartition, _: Range<i64>) -> KeySample {
        KeySample::default()
    }
}
