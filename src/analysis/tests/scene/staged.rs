//! A scene's cluster at one second, which answers the questions that follow a look.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::{Scene, time};
use crate::sampling::Cluster;
use crate::snapshot::*;

pub struct Staged<'a> {
    pub scene: &'a Scene,
    pub now: i64,
}

impl Staged<'_> {
    fn in_time(&self) -> Result<(), Fault> {
        if self.scene.times_out { Err(Fault::new(FaultKind::Timeout, "the time ran out.")) } else { Ok(()) }
    }

    fn search_logs(&self, wanted: &Searches) -> Search {
        let all = wanted
            .iter()
            .flat_map(|(at, partitions)| partitions.iter().map(move |(topic, number)| (topic.clone(), *number, *at)));
        let search = |number: i32, at| self.in_time().map(|()| self.scene.parts[number as usize].search(at, self.now));
        all.map(|key| (key.clone(), search(key.1, key.2))).collect()
    }

    fn read(&self, positions: &BTreeSet<Position>, look: &Snapshot) -> Vec<(Position, Read)> {
        let read = |at: &Position| match self.in_time() {
            Ok(()) => {
                self.scene.parts[at.partition as usize].read(at, look.topics["t"].log(at.partition).unwrap(), self.now)
            }
            Err(fault) => Read::Failed(fault),
        };
        positions.iter().map(|position| (position.clone(), read(position))).collect()
    }

    fn configs(&self, topics: &[Name]) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
        topics.iter().map(|topic| (topic.clone(), Ok(self.scene.config.clone()))).collect()
    }
}

impl Cluster for Staged<'_> {
    fn time_left(&self) -> Duration {
        Duration::from_hours(1)
    }

    fn within<T>(&mut self, _: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        work(self)
    }

    fn ask(&mut self, round: &Round, look: &Snapshot) -> Answers {
        let newest =
            |(_, number): &TopicPartition| self.in_time().map(|()| self.scene.parts[*number as usize].newest(self.now));
        Answers {
            last_writes: round.last_writes.iter().map(|it| (it.clone(), newest(it))).collect(),
            search: self.search_logs(&round.searches),
            reads: self.read(&round.reads, look),
            configs: self.configs(&round.configs),
            quotas: round.quotas.then(|| self.scene.quotas.clone()),
        }
    }

    fn pasts(&mut self, _: &Snapshot, _: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        let hidden = Fault::new(FaultKind::Unsupported, "it is hidden.");
        let past = if self.scene.has_past { Ok(self.scene.pasts(self.now)) } else { Err(hidden) };
        [(self.scene.name.into(), self.in_time().and(past))].into()
    }

    fn check_clock(&mut self, _: Timestamp, _: Duration) -> Result<(), Fault> {
        if self.scene.is_our_clock_ahead {
            Err(Fault::new(FaultKind::Unmeasured, "our clock is ahead."))
        } else {
            Ok(())
        }
    }

    fn topics_after(&mut self, _: &[Name], _: Timestamp, pause: Duration) -> BTreeMap<Name, Topic> {
        self.scene.snapshot(self.now + pause.as_secs().max(1) as i64).topics
    }

    fn transactions(&mut self, _: &[TopicPartition]) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>> {
        BTreeMap::new()
    }

    fn sample_keys(&mut self, _: &TopicPartition, _: std::ops::Range<i64>) -> KeySample {
        KeySample::default()
    }
}

impl Scene {
    fn pasts(&self, now: i64) -> GroupPast {
        let longest_pause = Some(Duration::from_secs(5));
        let mut past = GroupPast { whole_since: time(0), read_since: time(0), longest_pause, ..GroupPast::default() };
        past.whole_until = self.logged_until.filter(|until| *until < now).map(time);
        let now = now.min(self.logged_until.unwrap_or(now));
        let mut members = crate::analysis::activity::Members::default();
        for second in 0..=now {
            members.add_look(self.snapshot(second).groups[0].membership.as_ref().unwrap(), time(second), Vec::new);
        }
        past.members = members.changes().to_vec();
        for (number, part) in (0..).zip(&self.parts) {
            let mut changes: Vec<_> = (0..=now).map(|second| (time(second), (part.commit)(second))).collect();
            changes.dedup_by_key(|(_, offset)| *offset);
            let last_at = if part.repeats { Some(time(now)) } else { changes.last().map(|(at, _)| *at) };
            past.commits.insert(("t".into(), number), CommitHistory { changes: changes.into(), last_at });
        }
        past
    }
}
