//! Plays a consumer's story: who was a member when, and what was committed.

use super::story::{Consumer, Kind, SecondTopic, Trouble};
use super::traffic::{Stamps, Traffic};
use super::{BEGINNING, DAY, END, Millis, SECOND};

pub const TOPICS: [&str; 2] = ["first", "second"];
pub const RESTORE: Millis = 600 * SECOND;
const RESTART: Millis = 3 * SECOND;
/// A commit passes the records that had arrived this long before it.
const HANDLING: Millis = 40;

pub struct Partition {
    pub topic: &'static str,
    pub number: i32,
    pub traffic: Traffic,
    /// Each commit with its time, also those that repeat an offset.
    pub commits: Vec<(Millis, i64)>,
    /// No consumer gets the partition from this time on.
    pub dropped_at: Option<Millis>,
    /// The times at which retention had deleted records before they were read.
    pub losses: Vec<Millis>,
}

#[derive(Clone, PartialEq)]
pub struct Member {
    pub id: String,
    /// Indices into the world's partitions.
    pub partitions: Vec<usize>,
}

pub struct World {
    pub consumer: Consumer,
    pub partitions: Vec<Partition>,
    /// From each time on, these were the members.
    pub generations: Vec<(Millis, Vec<Member>)>,
}

impl Partition {
    pub fn commit_at(&self, at: Millis) -> Option<i64> {
        Some(self.commits[..self.commits.partition_point(|(time, _)| *time <= at)].last()?.1)
    }
}

impl World {
    pub fn of(consumer: &Consumer) -> Self {
        let partition = |topic, number, traffic, dropped_at| Partition {
            topic,
            number,
            traffic,
            commits: Vec::new(),
            dropped_at,
            losses: Vec::new(),
        };
        let mut partitions: Vec<_> = (0..)
            .take(consumer.partitions)
            .map(|number| partition(TOPICS[0], number, consumer.traffic, None))
            .collect();
        partitions.extend(consumer.second_topic.map(|second| {
            let steady = Traffic {
                spacing: 500,
                bursts: 1,
                quiet: None,
                stamps: Stamps::True,
                retention: None,
                surges_at: None,
            };
            // The time varies, or all groups that have left such a topic would have stopped together.
            let left_at = BEGINNING + 10 * SECOND + i64::from(consumer.site) * SECOND / 2;
            let ended = Traffic { quiet: Some((left_at + 10 * SECOND, END + DAY)), ..steady };
            match second {
                SecondTopic::NeverAssigned => partition(TOPICS[1], 0, steady, Some(BEGINNING)),
                SecondTopic::Reads | SecondTopic::Changelog => partition(TOPICS[1], 0, steady, None),
                SecondTopic::ReadsNoMore => Partition {
                    commits: vec![(left_at, steady.end(left_at) - 5)],
                    ..partition(TOPICS[1], 0, ended, Some(BEGINNING))
                },
                SecondTopic::LeftAt(at) | SecondTopic::UnassignedAt(at) => partition(TOPICS[1], 0, steady, Some(at)),
            }
        }));
        let mut world = Self { consumer: consumer.clone(), partitions, generations: Vec::new() };
        let runs = world.runs();
        for (number, (from, until)) in runs.iter().enumerate() {
            world.join(number, *from, *until);
        }
        (0..world.partitions.len()).for_each(|index| world.consume(index, &runs));
        world
    }

    pub fn members_at(&self, at: Millis) -> &[Member] {
        self.generations.iter().rfind(|(time, _)| *time <= at).map_or(&[], |(_, members)| members)
    }

    pub fn subscription_at(&self, at: Millis) -> &'static [&'static str] {
        match self.consumer.second_topic {
            None => &TOPICS[..1],
            Some(SecondTopic::LeftAt(left)) if left <= at => &TOPICS[..1],
            Some(_) => &TOPICS,
        }
    }

    pub fn is_changelog(&self, topic: &str) -> bool {
        topic == TOPICS[1] && self.consumer.second_topic == Some(SecondTopic::Changelog)
    }

    pub fn trouble_from(&self, trouble: Trouble) -> Millis {
        self.consumer.trouble.filter(|(kind, _)| *kind == trouble).map_or(Millis::MAX, |(_, at)| at)
    }

    /// The spans in which its processes run.
    fn runs(&self) -> Vec<(Millis, Millis)> {
        let Consumer { kind, started_at, restarted_at, .. } = self.consumer;
        let crashes_from = self.trouble_from(Trouble::CrashLoop);
        let end = self.trouble_from(Trouble::Stop).min(crashes_from).min(END + SECOND);
        let brief = |from: Millis, until: Millis, every: Millis| {
            (from..until).step_by(every as usize).map(|at| (at, at + RESTART))
        };
        let mut runs: Vec<_> = match (kind, restarted_at.filter(|at| (started_at..end - RESTART).contains(at))) {
            (Kind::Job { every }, _) => brief(started_at, end, every).collect(),
            (_, Some(at)) => vec![(started_at, at), (at + RESTART, end)],
            (_, None) => vec![(started_at, end)],
        };
        runs.extend(brief(crashes_from.saturating_add(RESTART), END, 10 * SECOND));
        runs
    }

    fn join(&mut self, run: usize, from: Millis, until: Millis) {
        let count = match self.consumer.kind {
            Kind::Service { members } => members,
            Kind::Job { .. } => 1,
            Kind::WithoutMembers => return,
        };
        let dropped = self.partitions.iter().filter_map(|it| it.dropped_at).filter(|at| (from + 1..until).contains(at));
        for at in Vec::from_iter([from].into_iter().chain(dropped)) {
            let is_given = |index: &usize| self.partitions[*index].dropped_at.is_none_or(|dropped| at < dropped);
            let member = |number| Member {
                id: format!("member-{run}-{number}"),
                partitions: (number..self.partitions.len()).step_by(count).filter(is_given).collect(),
            };
            self.generations.push((at, (0..count).map(member).collect()));
        }
        self.generations.push((until, Vec::new()));
    }

    fn consume(&mut self, index: usize, runs: &[(Millis, Millis)]) {
        if self.is_changelog(self.partitions[index].topic) {
            return;
        }
        let consumer = &self.consumer;
        let restore = self.trouble_from(Trouble::Restore)..self.trouble_from(Trouble::Restore).saturating_add(RESTORE);
        let silent_from = self.trouble_from(Trouble::Hang).min(self.trouble_from(Trouble::CrashLoop));
        let stuck_from = if index == 0 { self.trouble_from(Trouble::StuckPartition) } else { Millis::MAX };
        let (crawls_from, trickles_from) = (self.trouble_from(Trouble::Crawl), self.trouble_from(Trouble::Trickle));
        let Partition { traffic, commits, dropped_at, losses, .. } = &mut self.partitions[index];
        let silent_from = silent_from.min(dropped_at.unwrap_or(Millis::MAX));
        // A job commits once in each run, and does the work of its whole pause.
        let (step, work) = match consumer.kind {
            Kind::Job { every } => (RESTART - SECOND, every),
            _ => (consumer.commit_interval, consumer.commit_interval),
        };
        let times = runs.iter().flat_map(|(from, until)| (from + step..*until).step_by(step as usize));
        let mut position = traffic.end(consumer.started_at - consumer.backlog) as f64;
        for at in times.take_while(|at| *at < silent_from).filter(|at| !restore.contains(at)) {
            if at < stuck_from {
                if (position as i64) < traffic.start(at - work) {
                    losses.push(at);
                    position = traffic.start(at) as f64;
                }
                let speed = if at >= trickles_from {
                    0.02
                } else if at >= crawls_from {
                    0.6
                } else {
                    consumer.speed
                };
                position =
                    (position + speed * work as f64 / traffic.spacing as f64).min(traffic.end(at - HANDLING) as f64);
            }
            if consumer.repeats || commits.last().is_none_or(|(_, last)| *last != position as i64) {
                commits.push((at, position as i64));
            }
        }
    }
}
