//! The searches and reads that tell how old each backlog is.
//!
//! A search by time is cheap, and serves every group on the partition. So one search finds the groups that may be in
//! doubt, and only those cost more.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::analysis::criteria::GroupCriteria;
use crate::analysis::flag::Flag;
use crate::analysis::observations::Observations;
use crate::analysis::reading::{self, Reading};
use crate::analysis::row_inputs::{self, RowInputs};
use crate::analysis::thresholds::{IN_DOUBT, LONG_WAIT, RESTART};
use crate::analysis::time;
use crate::analysis::unread::{Found, unread};
use crate::snapshot::{FaultKind, Group, Name, Position, Read, TopicPartition};

/// Beyond what settles a group's status, so many of its partitions are read for its findings.
const MOST_READS_OF_A_GROUP: usize = 16;
/// This is for one look at the past. Each search of a partition costs its broker a look-up.
pub const MOST_SEARCHES: usize = 25_000;

pub type Searches = Vec<(Timestamp, Vec<TopicPartition>)>;

/// Gives the ages at which a verdict can change, the least first.
pub fn limits(observed: &Observations, criteria: &GroupCriteria) -> Vec<f64> {
    let first = criteria.at_most_the_limit(IN_DOUBT).min(observed.asked_window().unwrap_or(IN_DOUBT));
    let mut limits = vec![first, criteria.at_most_the_limit(LONG_WAIT), criteria.stale_after.as_secs_f64()];
    limits.dedup();
    limits
}

/// Searches the lagging partitions of these groups for each age. Where a group is read, that leaves its partitions
/// without a commit.
pub fn searches(
    observed: &Observations,
    groups: &[&Group],
    ages: &[f64],
    is_read: impl Fn(&Group) -> bool,
) -> Searches {
    let mut lagging = BTreeMap::<&Name, Vec<bool>>::new();
    for group in groups {
        for_each_lagging(observed, group, !is_read(group), |topic, partition, _| {
            let flags = lagging.entry(topic).or_default();
            flags.resize(flags.len().max(partition as usize + 1), false);
            flags[partition as usize] = true;
        });
    }
    let partitions = lagging.into_iter().flat_map(|(topic, flags)| {
        (0..).zip(flags).filter(|(_, is_lagging)| *is_lagging).map(move |(partition, _)| (topic.clone(), partition))
    });
    for_ages(observed, partitions.collect(), ages)
}

/// Searches the partitions on which a read was denied, or met a damaged batch.
pub fn searches_for_unread(observed: &Observations, ages: &[f64]) -> Searches {
    let unread = observed.probes.reads.iter().filter(|(_, read)| matches!(read, Read::Denied(_) | Read::Damaged(_)));
    let partitions: BTreeSet<_> = unread.map(|(position, _)| (position.topic.clone(), position.partition)).collect();
    for_ages(observed, partitions.into_iter().collect(), ages)
}

/// Searches the partitions without an owner on which records are stale, and may be old enough to be abandoned.
pub fn searches_for_abandoned(observed: &Observations, groups: &[&Group], criteria: &GroupCriteria) -> Searches {
    let age = criteria.abandoned_after.as_secs_f64();
    let is_open =
        |row: &Reading| row.owner_count() == 0 && !row.is_age_settled() && row.look_flags.contains(Flag::Stale);
    let rows = groups.iter().flat_map(|group| reading::of_group(observed, group, criteria));
    let partitions: BTreeSet<_> = rows.filter(is_open).map(|row| row.partition_id()).collect();
    for_ages(observed, partitions.into_iter().collect(), &[age])
}

fn for_ages(observed: &Observations, partitions: Vec<TopicPartition>, ages: &[f64]) -> Searches {
    let search = |age: &f64| {
        let time = observed.latest().taken_at.checked_sub(std::time::Duration::try_from_secs_f64(*age).ok()?).ok()?;
        let is_new =
            |(topic, number): &&TopicPartition| !observed.probes.search.contains_key(&(topic.clone(), *number, time));
        // Kafka takes times below 1 for requests of another kind.
        (time::of(time) > 1.0).then(|| (time, partitions.iter().filter(is_new).cloned().collect()))
    };
    ages.iter().filter_map(search).collect()
}

/// Visits the first unread offset of each partition that has one. `with_commits` false leaves only those that have an
/// owner and no commit.
fn for_each_lagging<'a>(
    observed: &Observations,
    group: &'a Group,
    with_commits: bool,
    mut visit: impl FnMut(&'a Name, i32, i64),
) {
    let (Ok(commits), topics) = (&group.commits, &observed.latest().topics) else { return };
    if with_commits {
        for (name, topic) in commits.topics().filter_map(|name| Some((name, topics.get(name)?))) {
            for (partition, commit) in commits.of_topic(name) {
                if let (Ok(commit), Some(log)) = (commit, topic.log(*partition))
                    && log.start.max(*commit) < log.high_watermark
                {
                    visit(name, *partition, log.start.max(*commit));
                }
            }
        }
    }
    let members = group.membership.iter().flat_map(|it| &it.members);
    let mut owned: Vec<_> = members.flat_map(|it| &it.partitions).map(|(name, number)| (name, *number)).collect();
    // A Spark job or a mirror reads every partition of its topics.
    if group.external.is_some() {
        for (name, topic) in commits.topics().filter_map(|name| Some((name, topics.get(name)?))) {
            owned.extend((0..).zip(topic.partitions.iter().flatten()).map(|(number, _)| (name, number)));
        }
    }
    for (name, partition) in owned.into_iter().filter(|(name, partition)| commits.get(name, *partition).is_none()) {
        if let Some(log) = topics.get(name).and_then(|it| it.log(partition)).filter(|it| it.start < it.high_watermark) {
            visit(name, partition, log.start);
        }
    }
}

/// Gives the groups for which the searches so far have not shown every unread record to be young, and those with a
/// commit outside the log.
pub fn maybe_in_doubt<'a>(observed: &Observations, groups: &[&'a Group]) -> Vec<&'a Group> {
    // For each partition, this is the first offset that is known to be young.
    let mut young = BTreeMap::<&Name, Vec<i64>>::new();
    for ((topic, partition, _), found) in &observed.probes.search {
        let offsets = young.entry(topic).or_default();
        offsets.resize(offsets.len().max(*partition as usize + 1), i64::MAX);
        let first =
            found.as_ref().ok().and_then(|first| first.filter(|(_, at)| observed.seconds_since(*at) > -IN_DOUBT / 3.0));
        offsets[*partition as usize] = first.map_or(i64::MAX, |(offset, _)| offset);
    }
    let has_old = |group: &&Group| {
        let (mut has_old, mut known) = (false, None::<(&Name, &[i64])>);
        for_each_lagging(observed, group, true, |topic, partition, offset| {
            if known.is_none_or(|(name, _)| !std::ptr::eq(name, topic)) {
                known = Some((topic, young.get(topic).map_or(&[], Vec::as_slice)));
            }
            has_old |=
                known.and_then(|(_, offsets)| offsets.get(partition as usize)).is_none_or(|young| offset < *young);
        });
        has_old
    };
    groups.iter().copied().filter(|group| has_old(group) || has_a_commit_outside(observed, group)).collect()
}

fn has_a_commit_outside(observed: &Observations, group: &Group) -> bool {
    let Ok(commits) = &group.commits else { return false };
    commits.topics().filter_map(|name| Some((name, observed.latest().topics.get(name)?))).any(|(name, topic)| {
        commits.of_topic(name).iter().any(|(number, commit)| match (commit, topic.log(*number)) {
            (Ok(commit), Some(log)) => !(log.start..=log.high_watermark).contains(commit),
            _ => false,
        })
    })
}

/// Gives every read that the group lacks. Their answers may call for one more each.
pub fn all_reads(observed: &Observations, group: &Group) -> Vec<Position> {
    let mut wanted = Vec::new();
    row_inputs::for_each(observed, group, |inputs| {
        wanted.extend(inputs.commit.and_then(|commit| needed(observed, &inputs, commit)));
        // A share group's age has a bound at either end.
        let start = inputs.share.filter(|share| share.lag.is_some_and(|lag| lag > 0)).and_then(|share| share.start);
        wanted.extend(start.and_then(|start| needed(observed, &inputs, start)));
    });
    wanted
}

/// Gives the few reads that settle what the searches have left open.
pub fn few_reads(observed: &Observations, group: &Group, criteria: &GroupCriteria) -> Vec<Position> {
    let rows = reading::of_group(observed, group, criteria);
    // The oldest and longest run of offsets is the likeliest to hold a record.
    let old = rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.committed().is_some() && !observed.latest().other_topics.contains(&row.topic))
        .filter_map(|(index, row)| Some((index, row.old_offsets()?)));
    let oldest =
        old.reduce(|best, next| if (next.1.count > 1, next.1) > (best.1.count > 1, best.1) { next } else { best });
    let has_plain_records = rows.iter().any(|row| row.age_seconds().is_some_and(|age| age > 0.0))
        && rows.iter().all(|row| row.gap().is_none_or(|gap| gap <= 0));
    let first_limit = limits(observed, criteria)[0];

    let (mut wanted, mut extra, mut rows) = (Vec::new(), Vec::new(), rows.iter().enumerate());
    let mut already_read = 0;
    row_inputs::for_each(observed, group, |inputs| {
        let Some((index, row)) = rows.next() else { return };
        let Some(position) = inputs.commit.and_then(|commit| needed(observed, &inputs, commit)) else {
            already_read += usize::from(row.lag().is_some_and(|lag| lag > 0));
            return;
        };
        let is_refused = matches!(inputs.searches, [(_, Err(fault)), ..] if fault.kind == FaultKind::Broker);
        let is_open = row.old_offsets().is_some_and(|old| row.age_at_least().is_none_or(|age| age < old.seconds));
        let seen = seen_waiting(observed, &inputs, row);
        if is_refused || oldest.is_some_and(|(oldest, _)| oldest == index) || (is_open && seen >= first_limit) {
            wanted.push(position);
        } else if (is_open && has_plain_records) || seen > RESTART {
            extra.push(position);
        }
    });
    wanted.extend(extra.into_iter().take(MOST_READS_OF_A_GROUP.saturating_sub(already_read)));
    wanted
}

/// Gives the seconds for which looks have found the same offset unread.
fn seen_waiting(observed: &Observations, inputs: &RowInputs, row: &Reading) -> f64 {
    let since = || Some(inputs.ends.first_seen(row.committed()?)?.max(inputs.commits.moves.last()?.at));
    since().map_or(0.0, |since| observed.now() - since)
}

fn needed(observed: &Observations, inputs: &RowInputs, offset: i64) -> Option<Position> {
    match unread(observed, inputs, offset, inputs.log?).found {
        Found::Needs(position) => Some(position),
        _ => None,
    }
}
