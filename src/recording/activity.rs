//! Version 2 of the state file, which holds the activity and nothing that is derived from it.
//!
//! Times are milliseconds since 1970.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::decode::{self, each, signed};
use super::{encode, format, past};
use crate::analysis::activity::{
    self, CommitList, GroupActivity, LogEnd, LogEnds, RestoreProgress, Shrink, TimedCommit, TopicCommits, TopicEnds,
};
use crate::analysis::time::{LONG_AGO, Time};
use crate::snapshot::Name;

pub const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct State {
    pub format: String,
    pub version: u64,
    pub cluster_id: Option<Name>,
    groups: BTreeMap<Name, Group>,
    topics: BTreeMap<Name, Topic>,
}

#[derive(Serialize, Deserialize)]
struct Group {
    since: u64,
    topics: BTreeMap<Name, Commits>,
    members: Vec<past::MemberChange>,
    /// Each has a topic and a partition, the offset that its restore has reached, and since when.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    restores: Vec<(Name, i32, u64, u64)>,
}

#[derive(Serialize, Deserialize)]
struct Commits {
    topic_id: Option<String>,
    seen_at: u64,
    /// For each partition, these are its offsets. Each comes with the earliest time at which it may have been
    /// committed, if that is known, and the latest.
    partitions: Vec<Vec<(u64, Option<u64>, u64)>>,
    /// For each partition of a share group, this is its start offset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    share_starts: Vec<Option<u64>>,
}

#[derive(Serialize, Deserialize)]
struct Topic {
    id: Option<String>,
    partitions: Vec<Ends>,
}

#[derive(Serialize, Deserialize)]
struct Ends {
    /// Each has its time, the log end, and the log start if a look gave it.
    points: Vec<(u64, u64, Option<u64>)>,
    /// It has the time, the ends before and after, and whether the topic was made anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shrink: Option<(u64, u64, u64, bool)>,
}

pub fn encode(activity: &activity::Activity, cluster_id: Option<Name>) -> State {
    let commit = |it: &TimedCommit| (it.offset as u64, it.is_move().then(|| millis(it.after)), millis(it.at));
    let commits = |it: &TopicCommits| {
        let starts = it.partitions.iter().map(|list| list.share_start.map(i64::cast_unsigned));
        Commits {
            topic_id: it.id.map(encode::id),
            seen_at: millis(it.seen_at),
            partitions: it.partitions.iter().map(|list| list.moves.iter().map(commit).collect()).collect(),
            share_starts: if starts.clone().any(|start| start.is_some()) { starts.collect() } else { Vec::new() },
        }
    };
    let group = |it: &GroupActivity| Group {
        since: millis(it.since),
        topics: it.topics.iter().map(|(name, it)| (name.clone(), commits(it))).collect(),
        members: it.members.changes().iter().map(past::encode_change).collect(),
        restores: it
            .restores
            .iter()
            .map(|((topic, number), it)| (topic.clone(), *number, it.offset as u64, millis(it.since)))
            .collect(),
    };
    let ends = |it: &LogEnds| Ends {
        points: it.points.iter().map(|it| (millis(it.at), it.end as u64, it.start.map(i64::cast_unsigned))).collect(),
        shrink: it.shrink.map(|it| (millis(it.at), it.from as u64, it.to as u64, it.is_new_topic)),
    };
    let topic =
        |it: &TopicEnds| Topic { id: it.id.map(encode::id), partitions: it.partitions.iter().map(ends).collect() };
    State {
        format: format::STATE.to_owned(),
        version: VERSION,
        cluster_id,
        groups: activity.groups.iter().map(|(name, it)| (name.clone(), group(it))).collect(),
        topics: activity.topics.iter().map(|(name, it)| (name.clone(), topic(it))).collect(),
    }
}

pub fn decode(state: State) -> Result<activity::Activity> {
    let topic = |it: Topic| {
        Ok::<_, anyhow::Error>(TopicEnds { id: decode::id(it.id)?, partitions: each(it.partitions, ends)? })
    };
    Ok(activity::Activity {
        groups: each(state.groups, |(name, it)| Ok((name, group(it)?)))?.into_iter().collect(),
        topics: each(state.topics, |(name, it)| Ok((name, topic(it)?)))?.into_iter().collect(),
        followers: BTreeMap::new(),
    })
}

fn group(it: Group) -> Result<GroupActivity> {
    let topics = each(it.topics, |(name, it)| Ok((name, commits(it)?)))?.into_iter().collect();
    let restore = |(topic, number, offset, since)| {
        Ok((
            (topic, number),
            RestoreProgress { offset: signed(offset)?, since: time(since), has_moved: false, rate: None },
        ))
    };
    let restores = each(it.restores, restore)?.into_iter().collect();
    let mut group = GroupActivity { since: time(it.since), topics, restores, ..GroupActivity::default() };
    each(it.members, past::decode_change)?.into_iter().for_each(|change| group.members.add(change));
    Ok(group)
}

fn commits(it: Commits) -> Result<TopicCommits> {
    let mut starts = it.share_starts.into_iter();
    let partitions = each(it.partitions, |moves| {
        let is_in_order = moves.is_sorted_by_key(|(.., at)| at)
            && moves.iter().all(|(_, after, at)| after.is_none_or(|after| after <= *at));
        ensure!(is_in_order, "its commits are out of order");
        let moves = each(moves, |(offset, after, at)| {
            Ok(TimedCommit { offset: signed(offset)?, after: after.map_or(LONG_AGO, time), at: time(at) })
        })?;
        Ok(CommitList {
            moves: moves.into(),
            logged_at: None,
            share_start: starts.next().flatten().map(signed).transpose()?,
        })
    })?;
    Ok(TopicCommits { id: decode::id(it.topic_id)?, seen_at: time(it.seen_at), partitions })
}

fn ends(it: Ends) -> Result<LogEnds> {
    ensure!(it.points.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1), "its log ends are out of order");
    let shrink = |(at, from, to, is_new_topic)| {
        Ok::<_, anyhow::Error>(Shrink { at: time(at), from: signed(from)?, to: signed(to)?, is_new_topic })
    };
    Ok(LogEnds {
        points: each(it.points, |(at, end, start)| {
            Ok(LogEnd { at: time(at), end: signed(end)?, start: start.map(signed).transpose()? })
        })?,
        shrink: it.shrink.map(shrink).transpose()?,
        is_misdated: false,
    })
}

/// It rounds down, so that no time comes to lie after the look that it is of.
fn millis(time: Time) -> u64 {
    (time * 1000.0 + 0.01) as u64
}

fn time(millis: u64) -> Time {
    millis as f64 / 1000.0
}
