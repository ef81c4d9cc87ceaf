//! Draws a case from a seed: one group, what goes wrong with it, what hides that, and the command that is run.

use fastrand::Rng;

use super::traffic::{Stamps, Traffic};
use super::{DAY, END, MINUTE, Millis, SECOND};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Service {
        members: usize,
    },
    /// Commits without joining, as Flink does.
    WithoutMembers,
    /// Joins at this interval, catches up and leaves. A service that scales to zero does the same.
    Job {
        every: Millis,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    /// The consumers end.
    Stop,
    /// The consumers stay in the group, and commit nothing.
    Hang,
    /// Partition 0 gets no further.
    StuckPartition,
    /// The consumers handle 0.6 of what is written.
    Crawl,
    /// The consumers join for three seconds in every ten, and commit nothing.
    CrashLoop,
    /// The consumers handle a fiftieth of what is written.
    Trickle,
    /// Twenty times as much is written.
    Surge,
    /// The consumers stay in the group, and restore their state for ten minutes.
    Restore,
}

/// What the group has to do with a second topic, on which it has commits too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SecondTopic {
    Reads,
    /// The topic has long been quiet, and a few records were never read.
    ReadsNoMore,
    LeftAt(Millis),
    /// The members still subscribe to it, but have not been given it since then.
    UnassignedAt(Millis),
    /// The members subscribe to it, and were never given it.
    NeverAssigned,
    /// The topic is compacted. The members are given it, and commit nothing there.
    Changelog,
}

#[derive(Debug, Clone)]
pub struct Consumer {
    pub kind: Kind,
    pub is_classic: bool,
    pub commit_interval: Millis,
    /// Whether it commits an offset again that has not moved, as Java's consumer does.
    pub repeats: bool,
    pub is_transactional: bool,
    pub started_at: Millis,
    /// The records that waited at its start arrived over this long.
    pub backlog: Millis,
    /// How many times as fast as the producer it can be.
    pub speed: f64,
    pub restarted_at: Option<Millis>,
    pub trouble: Option<(Trouble, Millis)>,
    pub partitions: usize,
    pub traffic: Traffic,
    pub second_topic: Option<SecondTopic>,
    /// Chooses its members' host, its coordinator and its partitions' leaders.
    pub site: i32,
}

/// Another group on the same partition of the offsets topic.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Neighbour {
    CommitsEvery(Millis),
    /// The neighbour has written more than laglens reads by default, from this time on.
    BusyFrom(Millis),
    HasTransactionOpenFrom(Millis),
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Hindrances {
    pub hides_past: bool,
    pub denies_records: bool,
    pub compacted_before: Option<Millis>,
    pub neighbour: Option<Neighbour>,
    /// After each look, requests time out once so many were made.
    pub times_out_after: Option<usize>,
    pub clock_ahead_by: Millis,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Condition {
    None,
    MaxLag(i64),
    MaxTotalLag(i64),
    MaxAge(Millis),
    MaxDrainTime(Millis),
    MaxSilence(Millis),
    MinMembers,
    Frozen,
    Stale,
    Growing,
    Negative,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Command {
    Groups,
    Diagnose,
    Check(Condition),
    Wait { max_lag: i64 },
    IdleFor,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Choice {
    Named,
    AllGroups,
    Pattern,
    PatternAndTypo,
    /// All groups, and `--topic` with the second topic.
    SecondTopicOnly,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limit {
    MaxLag,
    MaxAge(Millis),
    MinMembers,
    MinMembersOfAMissingGroup,
}

#[derive(Debug, Clone)]
pub struct Story {
    pub consumer: Consumer,
    pub hindrances: Hindrances,
    pub command: Command,
    pub choice: Choice,
    pub limit: Option<Limit>,
}

struct Dice(Rng);

impl Dice {
    fn one_of<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.0.usize(..all.len())]
    }

    fn percent(&mut self, chance: u8) -> bool {
        self.0.u8(..100) < chance
    }

    /// A time from so long ago to so long ago.
    fn ago(&mut self, least: Millis, most: Millis) -> Millis {
        -self.0.i64(least..=most)
    }

    fn maybe<T>(&mut self, chance: u8, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.percent(chance).then(|| draw(self))
    }
}

impl Story {
    pub fn of(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let consumer = consumer(&mut dice);
        let hindrances = dice.maybe(70, hindrances).unwrap_or_default();
        let conditions = [
            Condition::MaxLag(100),
            Condition::MaxTotalLag(500),
            Condition::MaxAge(2 * MINUTE),
            Condition::MaxDrainTime(10 * MINUTE),
            Condition::MinMembers,
            Condition::Frozen,
            Condition::Stale,
            Condition::Growing,
            Condition::Negative,
        ];
        let (check, wait) =
            (Command::Check(dice.one_of(&conditions)), Command::Wait { max_lag: dice.one_of(&[0, 100]) });
        let plain = Command::Check(Condition::None);
        let command = dice.one_of(&[
            Command::Groups,
            Command::Groups,
            plain,
            plain,
            plain,
            check,
            check,
            check,
            wait,
            Command::IdleFor,
        ]);
        let choice = match consumer.second_topic {
            Some(_) if dice.percent(30) => Choice::SecondTopicOnly,
            _ if dice.percent(4) => Choice::PatternAndTypo,
            _ => dice.one_of(&[Choice::Named, Choice::AllGroups, Choice::Pattern]),
        };
        let limits = [Limit::MaxLag, Limit::MaxAge(8 * MINUTE), Limit::MinMembers, Limit::MinMembersOfAMissingGroup];
        let story = Self { consumer, hindrances, command, choice, limit: dice.maybe(20, |dice| dice.one_of(&limits)) };
        // The commands about silence are drawn more often where there is one, or where timestamps look like one.
        let Traffic { quiet, stamps, .. } = story.consumer.traffic;
        let about_silence = [Command::Diagnose, Command::Check(Condition::MaxSilence(2 * MINUTE))];
        let chance = if quiet.is_some() || stamps != Stamps::True { 35 } else { 7 };
        match dice.maybe(chance, |dice| dice.one_of(&about_silence)).filter(|_| command != plain) {
            Some(Command::Diagnose) => Self { command: Command::Diagnose, choice: Choice::Named, ..story },
            Some(command) => Self { command, ..story },
            None => story,
        }
    }
}

fn consumer(dice: &mut Dice) -> Consumer {
    let (service, job) =
        (Kind::Service { members: dice.one_of(&[1, 1, 2]) }, Kind::Job { every: dice.one_of(&[MINUTE, 3 * MINUTE]) });
    let kind = dice.one_of(&[service, service, service, service, Kind::WithoutMembers, job]);
    let trouble = dice.maybe(65, |dice| {
        use Trouble::*;
        let trouble = if kind == service {
            dice.one_of(&[Stop, Stop, Hang, StuckPartition, StuckPartition, Crawl, CrashLoop, Trickle, Surge, Restore])
        } else {
            dice.one_of(&[Stop, Stop, Stop, StuckPartition, Crawl, Trickle])
        };
        let (least, most) =
            dice.one_of(&[(5 * SECOND, 2 * MINUTE), (2 * MINUTE, 4 * MINUTE), (4 * MINUTE, DAY), (DAY, 2 * DAY)]);
        (trouble, dice.ago(least, most))
    });
    let trouble_at = trouble.map_or(0, |(_, at)| at);
    let started_at =
        trouble_at + if kind == job { dice.ago(12 * MINUTE, 15 * MINUTE) } else { dice.ago(4 * MINUTE, 7 * MINUTE) };
    let quiet = dice.maybe(20, |dice| match dice.percent(50) {
        true => (trouble_at + dice.ago(0, MINUTE), dice.ago(0, -trouble_at)),
        false => (dice.ago(0, -started_at), END + DAY),
    });
    let slipping = Stamps::SlipFrom(dice.ago(0, 10 * MINUTE));
    let traffic = Traffic {
        spacing: dice.one_of(&[10, 50, 50, 250, 1000, 7000]),
        bursts: dice.one_of(&[1, 1, 1, 20 * SECOND]),
        quiet,
        stamps: dice.maybe(20, |dice| dice.one_of(&[Stamps::HoursOld, slipping])).unwrap_or(Stamps::True),
        retention: dice.maybe(10, |_| 5 * MINUTE),
        surges_at: trouble.filter(|(kind, _)| *kind == Trouble::Surge).map(|(_, at)| at),
    };
    let second_topic = dice.maybe(25, |dice| {
        let at = dice.ago(0, -started_at - MINUTE);
        match kind == service {
            true => {
                use SecondTopic::*;
                dice.one_of(&[Reads, LeftAt(at), UnassignedAt(at), NeverAssigned, Changelog])
            }
            false => dice.one_of(&[SecondTopic::Reads, SecondTopic::ReadsNoMore]),
        }
    });
    Consumer {
        kind,
        is_classic: dice.percent(60),
        commit_interval: dice.one_of(&[1, 5, 5, 5, 10, 30, 60]) * SECOND,
        repeats: dice.percent(50),
        is_transactional: dice.percent(15),
        started_at,
        backlog: dice
            .maybe(20, |dice| dice.one_of(&[4 * MINUTE, 20 * MINUTE]))
            .filter(|_| traffic.retention.is_none())
            .unwrap_or(0),
        speed: dice.one_of(&[1.5, 3.0, 10.0]),
        restarted_at: dice.maybe(20, |dice| dice.ago(4 * SECOND, MINUTE)),
        trouble,
        partitions: dice.one_of(&[1, 2, 3, 4]),
        traffic,
        second_topic,
        site: dice.0.i32(0..900),
    }
}

fn hindrances(dice: &mut Dice) -> Hindrances {
    let neighbours = [
        Neighbour::CommitsEvery(dice.one_of(&[5, 40]) * SECOND),
        Neighbour::BusyFrom(dice.ago(MINUTE, DAY - MINUTE)),
        Neighbour::HasTransactionOpenFrom(dice.ago(SECOND, 2 * DAY)),
    ];
    Hindrances {
        hides_past: dice.percent(35),
        denies_records: dice.percent(10),
        compacted_before: dice.maybe(25, |dice| dice.ago(SECOND, DAY)),
        neighbour: dice.maybe(50, |dice| dice.one_of(&neighbours)),
        times_out_after: dice.maybe(10, |dice| dice.0.usize(..8)),
        clock_ahead_by: dice.maybe(10, |dice| dice.one_of(&[-2 * MINUTE, 2 * MINUTE, 40 * MINUTE])).unwrap_or(0),
    }
}
