//! The stored form of followers. It is a part of version 1.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::decode::{each, signed};
use super::format::{Outcome, Problem};
use super::{decode, encode};
use crate::snapshot::{self, Fault, Name};

#[derive(Serialize, Deserialize)]
pub struct Replicas {
    has_all: bool,
    /// They are kept by topic.
    followers: BTreeMap<Name, Vec<Follower>>,
    /// So many partitions have only their leader.
    unreplicated: u32,
    errors: Vec<Problem>,
    /// Each partition whose high watermark has stopped comes with its leader's log end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stopped: Vec<(Name, u32, Outcome<u64>)>,
}

#[derive(Serialize, Deserialize)]
struct Follower {
    partition: u32,
    broker: i32,
    leader: Option<i32>,
    in_sync: bool,
    leader_end: Outcome<u64>,
    end: Outcome<u64>,
}

pub fn encode(replicas: &snapshot::Replicas) -> Option<Replicas> {
    let end = |end: &Result<i64, Arc<Fault>>| match end {
        Ok(offset) => Outcome::Ok(offset.cast_unsigned()),
        Err(fault) => Outcome::Error(encode::fault(fault)),
    };
    let follower = |it: &snapshot::Follower| Follower {
        partition: it.partition.cast_unsigned(),
        broker: it.broker,
        leader: it.leader,
        in_sync: it.is_in_sync,
        leader_end: end(&it.leader_end),
        end: end(&it.end),
    };
    let topics = replicas.followers.chunk_by(|a, b| a.topic == b.topic);
    let stopped = replicas.stopped.iter().map(|((topic, number), end)| {
        (topic.clone(), number.cast_unsigned(), encode::outcome(end, |end| end.cast_unsigned()))
    });
    (replicas.has_all || !replicas.followers.is_empty() || !replicas.stopped.is_empty()).then(|| Replicas {
        has_all: replicas.has_all,
        followers: topics.map(|all| (all[0].topic.clone(), all.iter().map(follower).collect())).collect(),
        unreplicated: replicas.single_replicas as u32,
        errors: replicas.problems.iter().map(encode::problem).collect(),
        stopped: stopped.collect(),
    })
}

pub fn decode(it: Replicas) -> Result<snapshot::Replicas> {
    let end = |end| anyhow::Ok(decode::outcome(end, signed)?.map_err(Arc::new));
    let all = it.followers.into_iter().flat_map(|(topic, all)| all.into_iter().map(move |it| (topic.clone(), it)));
    let followers = each(all, |(topic, it)| {
        Ok(snapshot::Follower {
            topic,
            partition: signed(it.partition)?,
            broker: it.broker,
            leader: it.leader,
            is_in_sync: it.in_sync,
            leader_end: end(it.leader_end)?,
            end: end(it.end)?,
        })
    })?;
    ensure!(followers.is_sorted_by(|a, b| a.key() < b.key()), "the followers are out of order");
    let problems = each(it.errors, decode::problem)?;
    let stopped =
        each(it.stopped, |(topic, number, end)| Ok(((topic, signed(number)?), decode::outcome(end, signed)?)))?;
    let stopped = stopped.into_iter().collect();
    Ok(snapshot::Replicas {
        has_all: it.has_all,
        followers,
        single_replicas: it.unreplicated as usize,
        problems,
        stopped,
    })
}
