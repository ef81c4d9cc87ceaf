//! The stored form of a past, and the ways to it and back. Times are milliseconds since 1970.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decode::{self, each, signed};
use super::encode;
use super::format::{self, Outcome};
use crate::analysis::History;
use crate::snapshot::{self, CommitHistory, Cutoff, LogEnds, Name};

/// Each becomes a whole sample, and no release searches for nearly so many.
const MOST_TIMES: usize = 2000;

#[derive(Serialize, Deserialize)]
pub struct Past {
    since: Timestamp,
    /// Absent where it is the same.
    asked_since: Option<Timestamp>,
    /// Set where it stood in for a window.
    window_millis: Option<u64>,
    groups: BTreeMap<Name, Outcome<Group>>,
    /// How many seconds before the sample each search was for, oldest first.
    ages: Vec<u32>,
    /// Topic, partition, and for each age that was asked the first offset from then on, with its time.
    log_ends: Vec<(Name, u32, Outcome<Vec<Answer>>)>,
    reads: Vec<format::Read>,
}

type Answer = (u32, Option<(u64, i64)>);

#[derive(Serialize, Deserialize)]
struct Group {
    whole_since: Timestamp,
    cutoff: Option<String>,
    whole_until: Option<Timestamp>,
    commits: Vec<Commits>,
    longest_pause_millis: Option<u64>,
    members: Vec<MemberChange>,
}

#[derive(Serialize, Deserialize)]
struct Commits {
    topic: Name,
    partition: u32,
    /// Pairs of time and offset.
    changes: Vec<(i64, Option<u64>)>,
    last_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct MemberChange {
    at: Timestamp,
    members: Vec<format::Member>,
    left: Vec<String>,
    is_rebalance: bool,
    session_millis: Option<u64>,
}

const CUTOFFS: [(Cutoff, &str); 2] = [(Cutoff::Compaction, "compaction"), (Cutoff::Budget, "budget")];

/// `None` unless the latest sample is the one that the past leads up to.
pub fn encode(history: &History) -> Option<Past> {
    let past = history.past.as_deref().filter(|past| past.until == history.latest().taken_at)?;
    let age = |time: &Timestamp| past.until.duration_since(*time).as_secs() as u32;
    let answers = |ends: &LogEnds| {
        let first = |(offset, at): (i64, Timestamp)| (offset as u64, at.as_millisecond());
        ends.0.iter().map(|(time, found)| (age(time), found.map(first))).collect()
    };
    let log_ends = past.log_ends.iter().map(|(it, ends)| (it.0.clone(), it.1 as u32, encode::outcome(ends, answers)));
    Some(Past {
        since: past.since,
        asked_since: Some(past.asked_since).filter(|asked| *asked != past.since),
        window_millis: history.past_window.map(|window| window.as_millis() as u64),
        groups: past.groups.iter().map(|(name, it)| (name.clone(), encode::outcome(it, encode_group))).collect(),
        ages: past.times.iter().map(age).collect(),
        log_ends: log_ends.collect(),
        reads: past.reads.iter().map(encode::read).collect(),
    })
}

fn encode_group(group: &snapshot::GroupPast) -> Group {
    let commits = group.commits.iter().map(|((topic, partition), history)| Commits {
        topic: topic.clone(),
        partition: *partition as u32,
        changes: history.changes.iter().map(|(at, it)| (at.as_millisecond(), it.map(i64::cast_unsigned))).collect(),
        last_at: history.last_at,
    });
    let members = group.members.iter().map(|change| MemberChange {
        at: change.at,
        members: change.members.iter().map(|member| encode::member(member)).collect(),
        left: change.left.clone(),
        is_rebalance: change.is_rebalance,
        session_millis: change.session_timeout.map(|timeout| timeout.as_millis() as u64),
    });
    Group {
        whole_since: group.whole_since,
        cutoff: CUTOFFS.into_iter().find(|(cutoff, _)| Some(*cutoff) == group.cutoff).map(|(_, name)| name.to_owned()),
        whole_until: group.whole_until,
        commits: commits.collect(),
        longest_pause_millis: group.longest_pause.map(|pause| pause.as_millis() as u64),
        members: members.collect(),
    }
}

/// With the window that it stood in for. `until` is the time of its sample.
pub fn decode(it: Past, until: Timestamp) -> Result<(snapshot::Past, Option<Duration>)> {
    ensure!(it.ages.len() <= MOST_TIMES, "its past has too many times");
    ensure!(it.ages.is_sorted_by(|a, b| a > b) && it.ages.last() != Some(&0), "the times of its past are out of order");
    let before = |age: u32| until.checked_sub(Duration::from_secs(age.into())).context("a time is out of range");
    let answer = |(age, found): Answer| {
        Ok((before(age)?, found.map(|(offset, at)| Ok::<_, anyhow::Error>((signed(offset)?, time(at)?))).transpose()?))
    };
    let log_ends = each(it.log_ends, |(topic, partition, ends)| {
        let ends = decode::outcome(ends, |all| Ok(LogEnds(each(all, answer)?.into_iter().collect())))?;
        Ok(((topic, signed(partition)?), ends))
    })?;
    let groups = each(it.groups, |(name, group)| Ok((name, decode::outcome(group, decode_group)?)))?;
    let past = snapshot::Past {
        since: it.since,
        asked_since: it.asked_since.unwrap_or(it.since),
        until,
        groups: groups.into_iter().collect(),
        times: each(it.ages, before)?,
        log_ends: log_ends.into_iter().collect(),
        reads: each(it.reads, decode::read)?.into_iter().collect(),
    };
    Ok((past, it.window_millis.map(Duration::from_millis)))
}

fn decode_group(it: Group) -> Result<snapshot::GroupPast> {
    let commits = each(it.commits, |it| {
        ensure!(it.changes.is_sorted_by_key(|(at, _)| at), "the commits of its past are out of order");
        let changes = each(it.changes, |(at, offset)| Ok((time(at)?, offset.map(signed).transpose()?)))?;
        Ok(((it.topic, signed(it.partition)?), CommitHistory { changes, last_at: it.last_at }))
    })?;
    ensure!(it.members.is_sorted_by_key(|change| change.at), "the members of its past are out of order");
    let members = each(it.members, |MemberChange { at, members, left, is_rebalance, session_millis }| {
        let (members, session_timeout) = (each(members, decode::member)?, session_millis.map(Duration::from_millis));
        Ok(snapshot::MemberChange { at, members, left, is_rebalance, session_timeout })
    })?;
    Ok(snapshot::GroupPast {
        whole_since: it.whole_since,
        cutoff: CUTOFFS.into_iter().find(|(_, name)| Some(*name) == it.cutoff.as_deref()).map(|(cutoff, _)| cutoff),
        whole_until: it.whole_until,
        commits: commits.into_iter().collect(),
        longest_pause: it.longest_pause_millis.map(Duration::from_millis),
        members,
        ..Default::default()
    })
}

fn time(millis: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(millis).context("a time is out of range")
}
