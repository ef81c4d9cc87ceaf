//! The series of brokers and topics.

use std::io::{self, Write};

use super::{family, label, seconds};
use crate::analysis::Report;
use crate::snapshot::Partition;

type OfPartition = fn(&Partition) -> Option<i64>;

const MEASURES: [(&str, &str, OfPartition); 7] = [
    ("current_offset", "The log end.", |it| Some(it.log.as_ref().ok()?.high_watermark)),
    ("oldest_offset", "The log start.", |it| Some(it.log.as_ref().ok()?.start)),
    ("leader", "The id of the leader.", |it| it.placement.leader.map(i64::from)),
    ("leader_is_preferred", "Whether the first replica leads.", |it| {
        Some((it.placement.leader? == *it.placement.replicas.first()?).into())
    }),
    ("replicas", "The number of replicas.", |it| Some(it.placement.replicas.len() as i64)),
    ("in_sync_replica", "The number of replicas in sync.", |it| {
        Some(it.placement.replicas.len().saturating_sub(it.placement.out_of_sync.len()) as i64)
    }),
    ("under_replicated_partition", "Whether a replica is out of sync or offline.", |it| {
        Some((!it.placement.is_whole()).into())
    }),
];

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let count = Some(report.brokers.len()).filter(|count| *count > 0);
    family(out, "kafka_brokers", "The number of live brokers.", count.map(|count| (String::new(), count)))?;
    let brokers = report
        .brokers
        .iter()
        .filter_map(|(id, address)| Some((format!("{},id=\"{id}\"", label("address", address.as_ref()?)), 1)));
    family(out, "kafka_broker_info", "1 for each live broker.", brokers)?;
    let topics =
        report.topics.iter().filter_map(|(name, it)| Some((label("topic", name), it.partitions.as_ref().ok()?.len())));
    family(out, "kafka_topic_partitions", "The number of partitions.", topics)?;
    let last_writes = report.last_writes.iter().map(|(name, at)| (label("topic", name), seconds(*at)));
    family(out, "laglens_topic_last_write_timestamp_seconds", "The last write on any partition.", last_writes)?;
    let is_complete = count.is_some()
        && report.are_topics_listed
        && report.topics.values().all(|it| it.partitions.as_ref().is_ok_and(|all| all.iter().all(|it| it.log.is_ok())));
    let help = "Whether every topic in scope was measured.";
    family(
        out,
        "laglens_topics_complete",
        help,
        (count.is_some() || !report.is_complete()).then(|| (String::new(), u8::from(is_complete))),
    )
}

pub fn write_partitions(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for (name, help, value) in MEASURES {
        let series = report.topics.iter().flat_map(|(name, topic)| {
            let (partitions, topic) = (topic.partitions.iter().flatten().enumerate(), label("topic", name));
            partitions.filter_map(move |(number, it)| Some((format!("{topic},partition=\"{number}\""), value(it)?)))
        });
        family(out, &format!("kafka_topic_partition_{name}"), help, series)?;
    }
    Ok(())
}
