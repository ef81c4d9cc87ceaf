//! Groups that stopped at the same moment, and what else they have in common: a broker, a host or a record.

use std::collections::BTreeSet;

use super::moments::{self, Coincidence, LEAST_GROUPS, UNLIKELY};
use super::symptoms::{Stop, the_same};
use super::{Incident, Kind, Part, reading_on};
use crate::analysis::finding::Code;
use crate::analysis::thresholds::SLOW_COMMIT_INTERVAL;
use crate::analysis::time::{self, Time};
use crate::analysis::{GroupReport, Status};
use crate::snapshot::{Name, Snapshot};
use crate::words::{self, count, duration};

type Stopped<'a> = (&'a GroupReport, &'a Stop);

/// A broker is blamed if unrelated stops would fit it so well with less than this chance.
const UNLIKELY_PATTERN: f64 = 0.05;

pub fn find(look: &Snapshot, free: &[&GroupReport], all: &[&GroupReport], is_a_broker_down: bool) -> Vec<Incident> {
    let stops = free.iter().filter_map(|group| Some((*group, group.symptoms.as_ref()?.stop.as_ref()?)));
    let (stops, mut incidents) = (stops.map(|it| (it, it.1.moment)).collect(), Vec::new());
    moments::each_coincidence(stops, free.len(), time::of(look.taken_at), |coincidence| {
        let shared = Shared::new(look, all, coincidence, is_a_broker_down);
        let incident =
            shared.of_a_broker(coincidence.chance).or_else(|| coincidence.is_shared_stop().then(|| shared.together()));
        incident.map(|incident| incidents.push(incident)).is_some()
    });
    incidents
}

struct Shared<'a> {
    look: &'a Snapshot,
    all: &'a [&'a GroupReport],
    stopped: Vec<Stopped<'a>>,
    at: Time,
    /// The waits that belong to the moment are no longer than this.
    longest_wait: f64,
    is_a_broker_down: bool,
}

impl<'a> Shared<'a> {
    fn new(
        look: &'a Snapshot,
        all: &'a [&'a GroupReport],
        coincidence: &Coincidence<Stopped<'a>>,
        is_a_broker_down: bool,
    ) -> Self {
        let earliest = coincidence.members.iter().map(|(_, it)| it.earliest).fold(f64::INFINITY, f64::min);
        Self {
            look,
            all,
            stopped: coincidence.members.iter().map(|(stopped, _)| *stopped).collect(),
            at: coincidence.at(),
            longest_wait: time::of(look.taken_at) - earliest + SLOW_COMMIT_INTERVAL,
            is_a_broker_down,
        }
    }

    fn when(&self) -> String {
        format!("at {:.0}, {} ago", time::timestamp(self.at), duration(time::of(self.look.taken_at) - self.at))
    }

    fn topics(stopped: &[Stopped<'a>]) -> BTreeSet<&'a Name> {
        stopped.iter().flat_map(|(_, stop)| &stop.topics).collect()
    }

    fn incident(&self, kind: Kind, stopped: &[Stopped], summary: String, part: Part) -> Incident {
        let groups = Vec::from_iter(stopped.iter().map(|(group, _)| *group));
        Incident::new(kind, &groups, Some(time::timestamp(self.at)), summary, part)
    }

    /// Whether all rest on the same single partition, where one record can stop them.
    fn share_a_record(&self) -> bool {
        the_same(self.stopped.iter().map(|(_, stop)| (stop.partition_count == 1).then_some(&stop.first_partition)))
            .is_some()
    }

    /// The partitions that have stopped are those that one broker leads, and the groups that have wholly stopped are those
    /// that it coordinates.
    fn of_a_broker(&self, chance: f64) -> Option<Incident> {
        let broker_of = |(group, stop): &Stopped| match stop.working_leaders.is_empty() {
            true => group.coordinator,
            false => stop.leader.filter(|leader| !stop.working_leaders.contains(leader)),
        };
        let of_broker = |broker: &i32| {
            (*broker, Vec::from_iter(self.stopped.iter().copied().filter(|it| broker_of(it) == Some(*broker))))
        };
        let (broker, stopped) = self.look.brokers.keys().map(of_broker).max_by_key(|(_, stopped)| stopped.len())?;
        // With n brokers, each partition and each coordinator is on that broker by luck with a chance of 1 in n.
        let (wholly, partly): (Vec<Stopped>, Vec<Stopped>) =
            stopped.iter().partition(|(_, it)| it.working_leaders.is_empty());
        let partitions = partly.iter().map(|(_, stop)| (&stop.first_partition, stop.partition_count));
        let draws = wholly.len() + BTreeSet::from_iter(partitions).iter().map(|(_, count)| count).sum::<usize>();
        let misfits = (self.stopped.len() - stopped.len()) as i32;
        let luck = (self.look.brokers.len() as f64).powi(1 - draws as i32) * (self.stopped.len() as f64).powi(misfits);
        let is_a_host = partly.iter().all(|(_, stop)| !stop.has_working_owner) && self.host(&stopped).is_some();
        if stopped.len() < 2 || luck > UNLIKELY_PATTERN || luck * chance > UNLIKELY * UNLIKELY_PATTERN || is_a_host {
            return None;
        }

        let summary = format!(
            "{} lost broker {broker} {}, although laglens can reach it.",
            count(stopped.len(), "group"),
            self.when()
        );
        let mut evidence = Vec::new();
        evidence.extend((!partly.is_empty()).then(|| {
            format!(
                "In {}, only the partitions that it leads have stopped. Those of other brokers move.",
                count(partly.len(), "group")
            )
        }));
        evidence.extend(
            (!wholly.is_empty())
                .then(|| format!("It coordinates the {} in which nothing moves.", count(wholly.len(), "group"))),
        );
        let others = reading_on(self.all, &Self::topics(&stopped));
        let (cause, step) = if others.is_empty() {
            (
                "The consumers cannot reach that broker, or it fails their fetches and commits.",
                "Call whoever runs Kafka. Test that broker's advertised address from a consumer's host.",
            )
        } else {
            evidence.push(format!("{}, so the broker serves some clients.", read_on(&others)));
            (
                "The way from these consumers to that broker is cut: its listener, a proxy, a firewall or DNS.",
                "Call whoever runs Kafka or the network. Test that broker's advertised address from a consumer's host.",
            )
        };
        let incident = self.incident(Kind::BrokerFault { broker }, &stopped, summary, Part::Stops(self.longest_wait));
        Some(incident.explained(evidence, cause, step))
    }

    /// Gives the host of the stopped members, if members on other hosts read on, and none on that one. A few groups may
    /// have stopped at the same moment for reasons of their own.
    fn host(&self, stopped: &[Stopped<'a>]) -> Option<&'a String> {
        let on = |host: &String| stopped.iter().filter(|(_, stop)| stop.host.as_ref() == Some(host)).count();
        let hosts = stopped.iter().filter_map(|(_, stop)| stop.host.as_ref()).take(LEAST_GROUPS);
        let host = hosts.max_by_key(|host| on(host)).filter(|host| on(host) >= stopped.len() - stopped.len() / 5)?;
        let has_fresh_records =
            |group: &&GroupReport| group.totals.status == Status::Ok && group.totals.total_lag > Some(0);
        let healthy = reading_on(self.all, &Self::topics(stopped))
            .into_iter()
            .chain(self.all.iter().copied().filter(has_fresh_records));
        let members = healthy
            .flat_map(|group| &group.membership)
            .flat_map(|it| &it.members)
            .filter(|it| !it.partitions.is_empty());
        let working = BTreeSet::from_iter(
            members.map(|it| &it.host).chain(stopped.iter().flat_map(|(_, stop)| &stop.working_hosts)),
        );
        (!working.is_empty() && !working.contains(host)).then_some(host)
    }

    fn together(&self) -> Incident {
        let (host, groups) = (self.host(&self.stopped), count(self.stopped.len(), "group"));
        let stopped =
            Vec::from_iter(self.stopped.iter().copied().filter(|(_, it)| host.is_none() || it.host.as_ref() == host));
        let summary = match host {
            Some(host) => {
                format!("The members on {host} stopped together in {}, {}.", count(stopped.len(), "group"), self.when())
            }
            None => format!("{groups} stopped together {}.", self.when()),
        };
        let topics = Self::topics(&stopped);
        let mut evidence = vec![match reading_on(self.all, &topics) {
            others if !others.is_empty() => format!("{}, so Kafka is not the cause.", read_on(&others)),
            _ if self.is_a_broker_down => "A broker is down too, and may be the cause.".to_owned(),
            _ => "No other group is seen to read their topics. The brokers answer laglens.".to_owned(),
        }];
        let empty = stopped.iter().filter(|(group, _)| group.member_count() == Some(0)).count();
        evidence.push(match empty {
            _ if host.is_some() => "Members on other hosts read on, and none on that one.".to_owned(),
            0 => "The groups still have members, so their processes are alive.".to_owned(),
            _ if empty == stopped.len() => "None of the groups has a member left.".to_owned(),
            _ => format!("{empty} of the groups have no member left."),
        });
        let common = topics.iter().find(|topic| stopped.iter().all(|(_, stop)| stop.topics.contains(topic)));
        evidence.push(match common {
            Some(topic) => format!("All of them have stopped on {topic}."),
            None => "They read different topics, so no one record is the cause.".to_owned(),
        });

        let (cause, step) = match host {
            Some(_) => (
                "That host hangs, or has lost its way to something that the consumers need.",
                "Call whoever runs that host. Once its members leave, others take their partitions.",
            ),
            None if self.share_a_record() => (
                "All have stopped on one partition, so a record there may be one that none can handle.",
                "Run laglens diagnose on one of the groups, and call the owner of the topic's producer.",
            ),
            None if empty == stopped.len() => (
                "Whatever runs them stopped them all: a deployment, a lost node, or a dependency without which they exit.",
                "Call whoever runs their platform, and ask what changed at that time.",
            ),
            None => (
                "They probably wait for something that they share, such as a database or a service.",
                "Find what they all depend on, and call its owner. The log of any one of them should name it.",
            ),
        };
        let part = if self.share_a_record() && host.is_none() {
            Part::Told(&[Code::StuckPartition, Code::ConsumerStopped, Code::CrashLoop])
        } else {
            Part::Stops(self.longest_wait)
        };
        self.incident(Kind::StoppedTogether { host: host.cloned() }, &stopped, summary, part)
            .explained(evidence, cause, step)
    }
}

fn read_on(others: &[&GroupReport]) -> String {
    let names = words::some_of(others.iter().map(|group| &group.name));
    format!("{names} {} on in the same topics", if others.len() == 1 { "reads" } else { "read" })
}
