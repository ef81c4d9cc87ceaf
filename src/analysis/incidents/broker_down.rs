//! A broker that the cluster no longer lists, or that does not answer while others do.

use std::collections::BTreeSet;

use super::symptoms::unanswering;
use super::{Incident, Kind, Part};
use crate::analysis::finding::Code;
use crate::analysis::{GroupReport, Status, time};
use crate::snapshot::{Partition, Snapshot};
use crate::words::count;

pub const TOLD: &[Code] = &[Code::NoLeader, Code::Unreplicated];

pub fn find(look: &Snapshot, all: &[&GroupReport]) -> Vec<Incident> {
    let mut incidents = Vec::<Incident>::new();
    for broker in absent_brokers(look) {
        let misses_it =
            |group: &&GroupReport| group.symptoms.as_ref().is_some_and(|it| it.missed_brokers.contains(&broker));
        let is_free = |group: &&GroupReport| !incidents.iter().any(|it| it.has(&group.name));
        let harmed = Vec::from_iter(all.iter().copied().filter(misses_it).filter(is_free));
        incidents.push(incident(look, broker, &harmed, all));
    }
    incidents
}

fn partitions(look: &Snapshot) -> impl Iterator<Item = &Partition> {
    look.topics.values().flat_map(|topic| &topic.partitions).flatten()
}

fn absent_brokers(look: &Snapshot) -> BTreeSet<i32> {
    // Old recordings have no list of brokers.
    let is_unlisted = |broker: &i32| !look.brokers.is_empty() && !look.brokers.contains_key(broker);
    let replicas = partitions(look).filter(|it| !it.placement.is_whole()).flat_map(|it| &it.placement.replicas);
    let mut absent = BTreeSet::from_iter(replicas.copied().filter(is_unlisted));

    let of_groups = look.groups.iter().filter_map(|group| group.commits.as_ref().err());
    let faults = partitions(look)
        .filter_map(|it| it.log.as_ref().err())
        .chain(of_groups)
        .chain(look.problems.iter().map(|it| &it.fault));
    let silent = BTreeSet::from_iter(faults.filter_map(unanswering));
    if !silent.is_empty() {
        // A broker that has answered for any partition is not down. The time-out was only too short.
        let leaders = partitions(look).filter(|it| it.log.is_ok()).filter_map(|it| it.placement.leader);
        let answering = BTreeSet::from_iter(leaders.chain(look.groups.iter().filter_map(|group| group.coordinator)));
        absent.extend(silent.difference(&answering).filter(|_| !answering.is_empty()));
    }
    absent
}

fn incident(look: &Snapshot, broker: i32, harmed: &[&GroupReport], all: &[&GroupReport]) -> Incident {
    let held = Vec::from_iter(partitions(look).filter(|it| it.placement.replicas.contains(&broker)));
    let leaderless = held.iter().filter(|it| it.placement.leader.is_none()).count();
    let is_listed = look.brokers.contains_key(&broker);
    let state = if is_listed { "does not answer laglens" } else { "is down or hangs" };
    let effect = match harmed.len() {
        _ if leaderless > 0 => format!("{} no leader", has(leaderless, "partition")),
        0 if is_listed => "what it holds is unknown".to_owned(),
        0 if all.iter().all(|group| group.totals.status <= Status::Ok) => "every group reads on".to_owned(),
        0 => "other brokers have taken over".to_owned(),
        groups if is_listed => format!("{} lag that is unknown", has(groups, "group")),
        groups => format!("{} records that cannot be read", has(groups, "group")),
    };
    let evidence = match is_listed {
        true => "The cluster still lists it, and other brokers answer.".to_owned(),
        false => {
            format!("The cluster no longer lists it. It holds replicas of {} in view.", count(held.len(), "partition"))
        }
    };
    let (cause, step) = match is_listed {
        true => (
            "The broker hangs, or the way to it from here is cut.",
            "Call whoever runs Kafka, unless its advertised address is out of reach only from here.",
        ),
        false if leaderless > 0 => (
            "Every replica of those partitions that was in sync is offline. The consumers cannot mend that.",
            "Have whoever runs Kafka bring it back, with its data. An unclean election would lose records.",
        ),
        false => (
            "The broker has stopped, hangs or is restarting. Its partitions have one replica less meanwhile.",
            "Unless a restart is planned, tell whoever runs Kafka.",
        ),
    };
    let since =
        harmed.iter().filter_map(|group| group.symptoms.as_ref()?.led_until).reduce(f64::max).map(time::timestamp);
    let last = since.map(|since| format!("The last commit on its partitions without a leader came at {since:.0}."));
    let (summary, part) = (format!("Broker {broker} {state}, and {effect}."), Part::Told(TOLD));
    Incident::new(Kind::BrokerFault { broker }, harmed, since, summary, part).explained(
        [evidence].into_iter().chain(last).collect(),
        cause,
        step,
    )
}

fn has(number: usize, noun: &str) -> String {
    format!("{} {}", count(number, noun), if number == 1 { "has" } else { "have" })
}
