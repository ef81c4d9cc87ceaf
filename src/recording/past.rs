//! The stored form of a past, and the ways to it and back. Times are milliseconds since 1970.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decode::{self, each, signed};
use super::encode;
use super::format::{self, Outcome};
use crate::analysis::Observations;
use crate::snapshot::{self, CommitHistory, Cutoff, Name, Probes};

/// No release searches for nearly so many.
const MOST_TIMES: usize = 2000;

#[derive(Serialize, Deserialize)]
pub struct StoredPasts {
    since: Timestamp,
    /// Absent where it is the same.
    asked_since: Option<Timestamp>,
    /// Set where the past of every group was asked for. Its value is no longer used.
    window_millis: Option<u64>,
    groups: BTreeMap<Name, Outcome<Group>>,
    /// The times for which lag is drawn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    times: Vec<Timestamp>,
    /// These three are no longer written, since searches and reads are kept with the sample. The first says how many
    /// seconds before the sample each search was for, oldest first.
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
    /// Absent where it is `whole_since`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    read_since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    used_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rested_since: Option<Timestamp>,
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
pub struct MemberChange {
    at: Timestamp,
    members: Vec<format::Member>,
    left: Vec<String>,
    is_rebalance: bool,
    session_millis: Option<u64>,
}

const CUTOFFS: [(Cutoff, &str); 3] =
    [(Cutoff::Compaction, "compaction"), (Cutoff::Budget, "budget"), (Cutoff::Batches, "batches")];

/// `None` unless the latest sample is the one that the past leads up to.
pub fn encode(observed: &Observations) -> Option<StoredPasts> {
    let past = observed.past.as_ref()?;
    Some(StoredPasts {
        since: past.asked_since.unwrap_or(past.until),
        asked_since: None,
        window_millis: past.asked_since.map(|_| 0),
        groups: past.groups.iter().map(|(name, it)| (name.clone(), encode::outcome(it, encode_group))).collect(),
        times: past.times.clone(),
        ages: Vec::new(),
        log_ends: Vec::new(),
        reads: Vec::new(),
    })
}

fn encode_group(group: &snapshot::GroupPast) -> Group {
    let commits = group.commits.iter().map(|((topic, partition), history)| Commits {
        topic: topic.clone(),
        partition: *partition as u32,
        changes: history.changes.iter().map(|(at, it)| (at.as_millisecond(), it.map(i64::cast_unsigned))).collect(),
        last_at: history.last_at,
    });

    Group {
        whole_since: group.whole_since,
        cutoff: CUTOFFS.into_iter().find(|(cutoff, _)| Some(*cutoff) == group.cutoff).map(|(_, name)| name.to_owned()),
        whole_until: group.whole_until,
        commits: commits.collect(),
        longest_pause_millis: group.longest_pause.map(|pause| pause.as_millis() as u64),
        read_since: Some(group.read_since).filter(|since| *since != group.whole_since),
        used_at: group.used_at,
        rested_since: group.rested_since,
        members: group.members.iter().map(encode_change).collect(),
    }
}

pub fn encode_change(change: &snapshot::MemberChange) -> MemberChange {
    MemberChange {
        at: change.at,
        members: change.members.iter().map(|member| encode::member(member)).collect(),
        left: change.left.clone(),
        is_rebalance: change.is_rebalance,
        session_millis: change.session_timeout.map(|timeout| timeout.as_millis() as u64),
    }
}

pub fn decode_change(
    MemberChange { at, members, left, is_rebalance, session_millis }: MemberChange,
) -> Result<snapshot::MemberChange> {
    let (members, session_timeout) = (each(members, decode::member)?, session_millis.map(Duration::from_millis));
    Ok(snapshot::MemberChange { at, members, left, is_rebalance, session_timeout })
}

/// `until` is the time of its sample. Its searches and reads are added to that sample's `probes`.
pub fn decode(it: StoredPasts, until: Timestamp, probes: &mut Probes) -> Result<snapshot::GroupPasts> {
    ensure!(it.ages.len() + it.times.len() <= MOST_TIMES, "its past has too many times");
    ensure!(it.ages.is_sorted_by(|a, b| a > b) && it.ages.last() != Some(&0), "the times of its past are out of order");
    let before = |age: u32| until.checked_sub(Duration::from_secs(age.into())).context("a time is out of range");
    let answer = |(age, found): Answer| {
        Ok((before(age)?, found.map(|(offset, at)| Ok::<_, anyhow::Error>((signed(offset)?, time(at)?))).transpose()?))
    };
    let times = [each(it.ages, before)?, it.times].concat();
    for (topic, partition, answers) in it.log_ends {
        let partition = signed(partition)?;
        let found: Vec<_> = match decode::outcome(answers, |all| each(all, answer))? {
            Ok(answers) => answers.into_iter().map(|(time, first)| (time, Ok(first))).collect(),
            Err(fault) => times.iter().map(|time| (*time, Err(fault.clone()))).collect(),
        };
        probes.search.extend(found.into_iter().map(|(time, found)| ((topic.clone(), partition, time), found)));
    }
    for (position, read) in each(it.reads, decode::read)? {
        probes.reads.entry(position).or_insert(read);
    }
    let groups = each(it.groups, |(name, group)| Ok((name, decode::outcome(group, decode_group)?)))?;
    let asked_since = it.window_millis.map(|_| it.asked_since.unwrap_or(it.since));
    Ok(snapshot::GroupPasts { asked_since, until, groups: groups.into_iter().collect(), times })
}

fn decode_group(it: Group) -> Result<snapshot::GroupPast> {
    let commits = each(it.commits, |it| {
        ensure!(it.changes.is_sorted_by_key(|(at, _)| at), "the commits of its past are out of order");
        let changes = each(it.changes, |(at, offset)| Ok((time(at)?, offset.map(signed).transpose()?)))?;
        Ok(((it.topic, signed(it.partition)?), CommitHistory { changes: changes.into(), last_at: it.last_at }))
    })?;
    ensure!(it.members.is_sorted_by_key(|change| change.at), "the members of its past are out of order");
    let members = each(it.members, decode_change)?;
    Ok(snapshot::GroupPast {
        whole_since: it.whole_since,
        cutoff: CUTOFFS.into_iter().find(|(_, name)| Some(*name) == it.cutoff.as_deref()).map(|(cutoff, _)| cutoff),
        whole_until: it.whole_until,
        commits: commits.into_iter().collect(),
        longest_pause: it.longest_pause_millis.map(Duration::from_millis),
        members,
        read_since: it.read_since.unwrap_or(it.whole_since),
        used_at: it.used_at,
        rested_since: it.rested_since,
        ..Default::default()
    })
}

fn time(millis: i64) -> Result<Timestamp> {
    Timestamp::from_millisecond(millis).context("a time is out of range")
}
