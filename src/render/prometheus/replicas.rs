//! The series of followers.

use std::io::{self, Write};

use super::{family, label};
use crate::analysis::Report;
use crate::snapshot::Follower;
use crate::words::round;

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let followers = || {
        report.replicas.iter().flat_map(|replicas| &replicas.followers).map(|it| {
            let Follower { topic, partition, broker, .. } = &it.follower;
            (format!("{},partition=\"{partition}\",follower=\"{broker}\"", label("topic", topic)), it)
        })
    };
    let lags = followers().filter_map(|(labels, it)| Some((labels, it.lag?)));
    family(out, "laglens_replica_lag", "The leader's log end minus the follower's.", lags)?;
    let in_sync = followers().map(|(labels, it)| (labels, u8::from(it.follower.is_in_sync)));
    family(out, "laglens_replica_in_sync", "Whether the follower is among the in-sync replicas.", in_sync)?;
    let times = followers().filter_map(|(labels, it)| Some((labels, round(it.catch_up_seconds?))));
    family(out, "laglens_replica_catch_up_seconds", "Time until the follower has caught up, at the net rate.", times)?;
    let brokers = report.replicas.iter().flat_map(|replicas| &replicas.brokers).filter(|broker| broker.unknown == 0);
    let sums = brokers.filter_map(|broker| Some((format!("follower=\"{}\"", broker.id), broker.total_lag?)));
    family(out, "laglens_broker_replica_lag", "The positive lags of a broker's followers, summed.", sums)?;
    let complete = u8::from(report.replicas.as_ref().is_some_and(|replicas| replicas.problems.is_empty()));
    family(out, "laglens_replicas_complete", "Whether every follower was measured.", [(String::new(), complete)])
}
