//! The searches that tell how old each backlog is.
//!
//! A search by time is cheap, and serves every group on the partition. So one search finds the groups that may be in
//! doubt, and only those cost more. No search is made whose answer an earlier one implies.

use std::collections::BTreeMap;

use super::known_ages::{Effort, KnownAges};
use super::reads;
use super::search_set::{SearchSet, time_for};
use crate::analysis::abandoned;
use crate::analysis::criteria::GroupCriteria;
use crate::analysis::flag::Flag;
use crate::analysis::observations::Observations;
use crate::analysis::reading::{self, Reading};
use crate::analysis::thresholds::{IN_DOUBT, LONG_WAIT, RECENT};
use crate::snapshot::{Commit, Group, Name, Position};

/// Gives the ages at which a verdict can change, the least first.
pub fn limits(observed: &Observations, criteria: &GroupCriteria) -> [f64; 3] {
    let first = criteria.at_most_the_limit(IN_DOUBT).min(observed.asked_window().unwrap_or(IN_DOUBT));
    [first, criteria.at_most_the_limit(LONG_WAIT), criteria.stale_after.as_secs_f64()]
}

/// Whether the group has no member, and no commit of it was seen to move lately. Its records are then probably old.
pub fn seems_stopped(observed: &Observations, group: &Group) -> bool {
    let moved_at = observed.activity.groups.get(&group.name).and_then(|it| it.last_move_at());
    group.is_known_to_be_empty() && !group.is_share() && moved_at.is_none_or(|at| observed.now() - at > RECENT)
}

pub fn has_lag(observed: &Observations, group: &Group) -> bool {
    let Ok(commits) = &group.commits else { return false };
    let mut topics =
        commits.topics().filter_map(|name| Some((commits.of_topic(name), observed.latest().topics.get(name)?)));
    topics.any(|(commits, topic)| {
        let lags = |(number, commit): &(i32, Commit)| Some(*commit.as_ref().ok()? < topic.log(*number)?.high_watermark);
        commits.iter().any(|commit| lags(commit) == Some(true))
    })
}

/// Adds a search of the group's lagging partitions for one age. `with_commits` false leaves only those without a commit.
pub fn search_lagging(observed: &Observations, group: &Group, age: f64, with_commits: bool, searches: &mut SearchSet) {
    let (Some(time), mut lagging) = (time_for(observed, age), Vec::new()) else { return };
    for_each_lagging(observed, group, with_commits, |topic, partition, _| lagging.push((topic, partition)));
    for topic in lagging.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        searches.add(time, topic[0].0, topic.iter().map(|(_, partition)| *partition));
    }
}

/// Adds the searches and reads that the group's ages still lack, and returns whether there were any. With `reads_all`,
/// every oldest record is read, and only unreadable ones are searched for.
pub fn add_lacking(
    observed: &Observations,
    group: &Group,
    known: &KnownAges,
    reads_all: bool,
    (searches, positions): (&mut SearchSet, &mut Vec<Position>),
) -> bool {
    let mut wanted = if reads_all { reads::all(observed, group) } else { reads::few(observed, known) };
    // A topic that the user has left out is not read, since they may lack the right.
    wanted.retain(|it| !observed.latest().other_topics.contains(&it.topic));

    let mut lacks_any = !wanted.is_empty();
    for (index, (age, time)) in known.limits.into_iter().enumerate() {
        let lacks_it = |(row, effort): &(&Reading, &Effort)| {
            // A share group's age has a bound at its start offset too.
            let is_known = effort.has_searched[index] || (effort.searched.settles(age) && !row.is_share());
            !is_known && has_unread_offsets(row) && (!reads_all || cannot_be_read(row))
        };
        let (Some(time), lacking) = (time, Vec::from_iter(known.iter().filter(lacks_it))) else { continue };
        for rows in lacking.chunk_by(|(a, _), (b, _)| a.topic == b.topic) {
            searches.add(time, &rows[0].0.topic, rows.iter().map(|(row, _)| row.partition));
            lacks_any = true;
        }
    }
    positions.append(&mut wanted);
    lacks_any
}

fn cannot_be_read(row: &Reading) -> bool {
    row.committed().is_none() || row.bracket().is_some() || row.damage().is_some()
}

fn has_unread_offsets(row: &Reading) -> bool {
    let first_unread = |start: i64| row.committed().unwrap_or(start).max(start);
    row.is_expected_to_be_read()
        && row.fault().is_none()
        && row.log().is_some_and(|log| first_unread(log.start) < log.high_watermark)
}

/// Whether only a search can tell if a record on this row is old enough for it to be abandoned.
pub fn may_be_older(row: &Reading) -> bool {
    row.owner_count() == 0 && !row.is_age_settled() && row.look_flags.contains(Flag::Stale)
}

/// Adds the searches for records that are older than `--abandoned-after`, and returns whether there were any. They are
/// needless where one such record is known, or where the past shows that somebody has read meanwhile.
pub fn search_for_abandoned(
    observed: &Observations,
    group: &Group,
    criteria: &GroupCriteria,
    searches: &mut SearchSet,
) -> bool {
    let (age, now, is_empty) = (criteria.abandoned_after.as_secs_f64(), observed.now(), group.is_known_to_be_empty());
    let activity = observed.activity.groups.get(&group.name);
    let was_used = |topic: Option<&Name>| {
        let usage = activity.map(|it| topic.map_or_else(|| it.use_of_group(now), |topic| it.use_of_topic(topic, now)));
        usage.is_some_and(|usage| usage.was_seen && now - usage.none_since < age)
    };
    let (Some(time), false) = (time_for(observed, age), is_empty && (criteria.must_run || was_used(None))) else {
        return false;
    };
    let (rows, mut has_added) = (reading::of_group(observed, group, criteria), false);
    let has_an_old_record = |rows: &[Reading]| rows.iter().any(|row| abandoned::is_older(row, age));
    if is_empty && has_an_old_record(&rows) {
        return false;
    }
    for rows in rows.chunk_by(|a, b| a.topic == b.topic) {
        if rows.iter().any(may_be_older) && !has_an_old_record(rows) && (is_empty || !was_used(Some(&rows[0].topic))) {
            searches.add(time, &rows[0].topic, rows.iter().filter(|row| may_be_older(row)).map(|row| row.partition));
            has_added = true;
        }
    }
    has_added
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
    let whole = commits.topics().take_while(|_| group.external.is_some()).chain(group.unassigned_topics());
    for (name, topic) in whole.filter_map(|name| Some((name, topics.get(name)?))) {
        owned.extend((0..).zip(topic.partitions.iter().flatten()).map(|(number, _)| (name, number)));
    }
    for (name, partition) in owned.into_iter().filter(|(name, partition)| commits.get(name, *partition).is_none()) {
        if let Some(log) = topics.get(name).and_then(|it| it.log(partition)).filter(|it| it.start < it.high_watermark) {
            visit(name, partition, log.start);
        }
    }
}

/// Tells which groups may be in doubt. Those have a record that no search has shown to be younger than `age`, a commit
/// outside the log, or a partition without a leader.
pub fn maybe_in_doubt(observed: &Observations, age: f64) -> impl Fn(&Group) -> bool + Sync {
    // For each partition, the first offset that is known to be young.
    let mut young = BTreeMap::<&Name, Vec<i64>>::new();
    for ((topic, partition, _), found) in &observed.probes.search {
        let is_young = |(_, at): &(i64, _)| (-IN_DOUBT / 3.0..=age + 0.001).contains(&observed.seconds_since(*at));
        if let Some((offset, _)) = found.as_ref().ok().and_then(|first| first.filter(is_young)) {
            let (offsets, index) = (young.entry(topic).or_default(), *partition as usize);
            offsets.resize(offsets.len().max(index + 1), i64::MAX);
            offsets[index] = offsets[index].min(offset);
        }
    }
    move |group| {
        let (mut has_old, mut known) = (false, None::<(&Name, &[i64])>);
        for_each_lagging(observed, group, true, |topic, partition, offset| {
            if known.is_none_or(|(name, _)| !std::ptr::eq(name, topic)) {
                known = Some((topic, young.get(topic).map_or(&[], Vec::as_slice)));
            }
            has_old |=
                known.and_then(|(_, offsets)| offsets.get(partition as usize)).is_none_or(|young| offset < *young);
        });
        has_old || has_a_commit_outside(observed, group)
    }
}

fn has_a_commit_outside(observed: &Observations, group: &Group) -> bool {
    let Ok(commits) = &group.commits else { return false };
    commits.topics().filter_map(|name| Some((name, observed.latest().topics.get(name)?))).any(|(name, topic)| {
        commits.of_topic(name).iter().any(|(number, commit)| match (commit, topic.log(*number)) {
            (Ok(commit), Some(log)) => !(log.start..=log.high_watermark).contains(commit),
            (Ok(_), None) => topic.partition(*number).is_some_and(|it| it.placement.leader.is_none()),
            (Err(_), _) => false,
        })
    })
}
