//! The past has the clocks of brokers and producers, and the look has ours. These checks find where they disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::cluster::Cluster;
use crate::analysis::History;
use crate::analysis::questions::chart;
use crate::analysis::thresholds::{LATE_INTERVALS, RESTART};
use crate::snapshot::{
    CLOCK_TOLERANCE, Fault, FaultKind, Group, GroupPast, Name, Search, Snapshot, Topic, TopicPartition,
};

/// It is a little over the default of `auto.commit.interval.ms`.
const CLOCK_PATIENCE: Duration = Duration::from_millis(5500);
/// For how long after the look a log is given to grow.
const GROWTH_PATIENCE: Duration = Duration::from_secs(1);

/// If our clock is ahead, live members seem to have been silent for long. Where nothing at all is recent by that clock,
/// this waits for one commit of any group to tell.
pub fn check_ours(
    cluster: &mut impl Cluster,
    look: &Snapshot,
    pasts: &BTreeMap<Name, Result<GroupPast, Fault>>,
) -> Result<(), Fault> {
    let last_commit = pasts.values().flatten().filter_map(GroupPast::last_commit_at).max();
    if last_commit.is_none_or(|at| look.taken_at.duration_since(at).as_secs_f64() < RESTART) {
        return Ok(());
    }
    let usual_pause = |group: &&Group| pasts.get(&group.name)?.as_ref().ok()?.longest_pause;
    let live: Vec<_> = look.groups.iter().filter(|group| group.has_members() && usual_pause(group).is_some()).collect();
    let Some(pause) = live.iter().filter_map(usual_pause).min() else { return Ok(()) };

    let owned =
        live.iter().flat_map(|group| &group.membership).flat_map(|it| &it.members).flat_map(|it| &it.partitions);
    let some: BTreeSet<_> = owned.take(100).cloned().collect();
    let recent = cluster.search(&[(look.taken_at - CLOCK_TOLERANCE, Vec::from_iter(some))]);
    if recent.values().any(|found| matches!(found, Ok(Some(_)))) {
        return Ok(());
    }
    let patience = pause.mul_f64(LATE_INTERVALS).min(CLOCK_PATIENCE).min(cluster.time_left() * 2 / 3);
    cluster.check_clock(look.taken_at, patience)
}

/// Finds the topics whose past log ends a search by time cannot tell, each with the reason.
pub fn misdated_topics(cluster: &mut impl Cluster, history: &History) -> BTreeMap<Name, Fault> {
    let (look, all) = (history.latest(), chart::partitions(history));
    let (recent, future) = (look.taken_at - CLOCK_TOLERANCE, Timestamp::now().max(look.taken_at) + CLOCK_TOLERANCE);
    let found = cluster.search(&[(recent, all.clone()), (future, all)]);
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

    let mut quiet = with_answer(&found, recent, false);
    if quiet.is_empty() {
        return misdated;
    }
    let names = Vec::from_iter(quiet.iter().map(|(topic, _)| topic.clone()).collect::<BTreeSet<_>>());
    let pause = GROWTH_PATIENCE.min(cluster.time_left() / 4);
    let later = cluster.topics_after(&names, look.taken_at, pause);
    quiet.retain(|(topic, partition)| {
        let log = |topics: &BTreeMap<Name, Topic>| topics.get(topic)?.log(*partition);
        log(&look.topics).zip(log(&later)).is_some_and(|(before, after)| after.high_watermark > before.high_watermark)
    });
    let why = "its new records have old timestamps, so a search by time cannot tell its past log ends. Unless a backfill or a mirror writes them, check the producers' clocks, and this one.";
    let still_old = with_answer(&cluster.search(&[(recent, quiet)]), recent, false);
    misdated.extend(still_old.into_iter().map(|(topic, _)| (topic, Fault::new(FaultKind::Unmeasured, why))));
    misdated
}
