//! The past has the clocks of brokers and producers, and the look has ours. These checks find where they disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::cluster::Cluster;
use crate::analysis::questions::log_ends;
use crate::analysis::thresholds::{LATE_INTERVALS, RESTART};
use crate::analysis::{Observations, time};
use crate::budget::{TIME_FOR_A_LOG_TO_GROW, TIME_FOR_THE_BROKERS_CLOCK};
use crate::snapshot::{CLOCK_TOLERANCE, Fault, FaultKind, GroupPast, Name, Search, Snapshot, Topic, TopicPartition};

/// How long to wait for any group's commit: a little over the default of `auto.commit.interval.ms`.
pub const CLOCK_PATIENCE: Duration = Duration::from_millis(5500);
/// How long to wait for a log to grow, when an operator is waiting for the answer.
pub const BRIEF_PATIENCE: Duration = Duration::from_secs(1);

/// Drops the pasts if our clock is ahead, since running groups would seem to have been silent for long.
///
/// If no commit is recent by our clock, this waits for one from any group. It waits for as long as those groups usually
/// pause, and at least for `least_patience`.
pub fn check_ours(
    cluster: &mut impl Cluster,
    look: &Snapshot,
    pasts: &mut BTreeMap<Name, Result<GroupPast, Fault>>,
    least_patience: Duration,
) {
    let last_use = pasts.values().flatten().filter_map(|past| past.used_at.or_else(|| past.last_commit_at())).max();
    if last_use.is_some_and(|at| look.taken_at.duration_since(at).as_secs_f64() < RESTART) {
        return;
    }
    let recent = look.taken_at - CLOCK_TOLERANCE;
    if pasts.values().flatten().any(|past| past.newest_record_at >= Some(recent)) {
        return;
    }
    let read = || look.groups.iter().filter_map(|group| Some((group, pasts.get(&group.name)?.as_ref().ok()?)));
    let pauses = read().filter(|(group, _)| group.has_members()).filter_map(|(_, past)| past.longest_pause);
    let patience = pauses.min().unwrap_or_default().mul_f64(LATE_INTERVALS).max(least_patience);
    if patience.is_zero() || read().next().is_none() {
        return;
    }
    let some: BTreeSet<_> = read().flat_map(|(_, past)| past.commits.keys()).take(100).cloned().collect();
    if cluster.search([(recent, some)].into()).values().any(|found| matches!(found, Ok(Some(_)))) {
        return;
    }
    if let Err(fault) = cluster.check_clock(
        look.taken_at,
        patience.min(CLOCK_PATIENCE).min(cluster.time_left().mul_f64(TIME_FOR_THE_BROKERS_CLOCK)),
    ) {
        pasts.values_mut().for_each(|past| *past = Err(fault.clone()));
    }
}

/// Finds the topics whose past log ends a search by time cannot tell, each with the reason.
pub fn misdated_topics(
    cluster: &mut impl Cluster,
    observed: &Observations,
    all: Vec<TopicPartition>,
) -> BTreeMap<Name, Fault> {
    let look = observed.latest();
    let (recent, future) =
        (look.taken_at - CLOCK_TOLERANCE, look.taken_at + cluster.time_since(look.taken_at) + CLOCK_TOLERANCE);
    let found = cluster.search([recent, future].map(|time| (time, all.iter().cloned().collect())).into());
    let with_answer = |search: &Search, time, has_record: bool| -> Vec<TopicPartition> {
        let matching = search
            .iter()
            .filter(|((.., at), found)| *at == time && found.as_ref().is_ok_and(|it| it.is_some() == has_record));
        matching.map(|((topic, partition, _), _)| (topic.clone(), *partition)).collect()
    };

    let why = "it has records with timestamps in the future, so a search by time cannot tell its past log ends. Check its producers' clocks, and this one.";
    let ahead = with_answer(&found, future, true).into_iter();
    let mut misdated: BTreeMap<_, _> =
        ahead.map(|(topic, _)| (topic, Fault::new(FaultKind::Unmeasured, why))).collect();

    // One recent timestamp clears its whole topic, so that nobody waits for partitions that are seldom written.
    let dated = BTreeSet::from_iter(with_answer(&found, recent, true).into_iter().map(|(topic, _)| topic));
    let mut quiet = with_answer(&found, recent, false);
    quiet.retain(|(topic, _)| !dated.contains(topic));
    if !quiet.is_empty() {
        let at_rest = log_ends::at_rest_since(observed, time::of(recent));
        quiet.retain(|partition| !at_rest.contains(partition));
    }
    if quiet.is_empty() {
        return misdated;
    }
    let names = Vec::from_iter(quiet.iter().map(|(topic, _)| topic.clone()).collect::<BTreeSet<_>>());
    let pause = BRIEF_PATIENCE.min(cluster.time_left().mul_f64(TIME_FOR_A_LOG_TO_GROW));
    let later = cluster.topics_after(&names, look.taken_at, pause);
    quiet.retain(|(topic, partition)| {
        let log = |topics: &BTreeMap<Name, Topic>| topics.get(topic)?.log(*partition);
        log(&look.topics).zip(log(&later)).is_some_and(|(before, after)| after.high_watermark > before.high_watermark)
    });
    let why = "its new records have old timestamps, so a search by time cannot tell its past log ends. Unless a backfill or a mirror writes them, check the producers' clocks, and this one.";
    let still_old = with_answer(&cluster.search([(recent, quiet.into_iter().collect())].into()), recent, false);
    misdated.extend(still_old.into_iter().map(|(topic, _)| (topic, Fault::new(FaultKind::Unmeasured, why))));
    misdated
}
