//! What else to ask the cluster about, given the history so far.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;

use super::age::{self, Searched};
use super::diagnose::Code;
use super::unread::{Found, unread};
use super::{Criteria, History, Report, progress, series};
use crate::snapshot::{Commits, FaultKind, Name, Position, Read, Snapshot, TopicPartition};

/// How many of a hot partition's latest offsets are sampled, and for how many partitions.
const KEY_SAMPLE: i64 = 500;
const MOST_KEY_SAMPLES: usize = 3;
const MOST_TRANSACTIONS: usize = 100;

/// For which groups records are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReadPolicy {
    Never,
    /// On the partitions of a member with a commit that has stood still, where a broker refused the
    /// search by time, and once to confirm `stale`.
    WhereInDoubt,
    Always,
}

/// The time that partitions are searched for: whatever was written before it is stale.
pub fn stale_before(history: &History, criteria: &Criteria) -> Option<Timestamp> {
    history.latest().taken_at.checked_sub(criteria.stale_after).ok().filter(|time| time.as_second() > 0)
}

/// The lagging partitions of the groups that are not read everywhere, each once.
pub fn searches(history: &History, policy: impl Fn(&str) -> ReadPolicy) -> Vec<TopicPartition> {
    let (latest, mut lagging) = (history.latest(), BTreeMap::new());
    let groups = latest.groups.iter().filter(|group| policy(&group.name) == ReadPolicy::WhereInDoubt);
    for commits in groups.flat_map(|group| &group.commits) {
        for (name, topic) in commits.topics().filter_map(|name| Some((name, latest.topics.get(name)?))) {
            let partitions: &mut BTreeSet<_> = lagging.entry(name).or_default();
            for (partition, commit) in commits.of_topic(name) {
                if commit
                    .as_ref()
                    .ok()
                    .zip(topic.log(*partition))
                    .is_some_and(|(it, log)| log.start.max(*it) < log.high_watermark)
                {
                    partitions.insert(*partition);
                }
            }
        }
    }
    lagging.into_iter().flat_map(|(name, all)| all.into_iter().map(|partition| (name.clone(), partition))).collect()
}

/// The partitions on which a read was denied, and that have not been searched for this time.
pub fn searches_for_denied(history: &History, time: Timestamp) -> Vec<TopicPartition> {
    let denied = history.probes.reads.iter().filter(|(_, read)| matches!(read, Read::Denied(_)));
    let partitions: BTreeSet<_> = denied.map(|(position, _)| (position.topic.clone(), position.partition)).collect();
    let is_new =
        |(topic, partition): &TopicPartition| !history.probes.search.contains_key(&(topic.clone(), *partition, time));
    partitions.into_iter().filter(is_new).collect()
}

/// The reads that the latest sample lacks. Their answers may call for one more each.
pub fn reads(history: &History, policy: impl Fn(&str) -> ReadPolicy) -> Vec<Position> {
    let mut wanted = Vec::new();
    for group in &history.latest().groups {
        let policy = policy(&group.name);
        if policy == ReadPolicy::Never {
            continue;
        }
        // The longest run of old offsets is the likeliest to hold a record.
        let mut longest = (-1, None);
        // A partition that stands still is judged by the ages on its member's others.
        let (mut unread_of, mut in_doubt) = (Vec::new(), HashSet::new());
        series::for_each(history, group, |series| {
            let (Some(commit), Some(log)) = (series.commit, series.log) else { return };
            let searched = age::searched(history, &series, commit, log);
            let search_failed = matches!(series.search, Some((_, Err(fault))) if fault.kind == FaultKind::Broker);
            let is_longest = matches!(searched, Some(Searched::Old { offsets, .. }) if offsets > longest.0);
            if !(policy == ReadPolicy::Always || search_failed || is_longest || series.memory.is_some()) {
                return;
            }
            let (unread, owner) = (unread(history, &series, commit, log), series.owner.map(Arc::as_ptr));
            if progress::wait(history, &series, commit, log, &unread).is_some_and(|wait| wait.fills_window) {
                in_doubt.insert(owner);
            }
            // A share group's age has a bound at either end.
            let start = series.share.and_then(|share| share.start).filter(|_| commit < log.high_watermark);
            if let Some(start) = start.filter(|_| policy == ReadPolicy::Always)
                && let Found::Needs(position) = super::unread::unread(history, &series, start, log).found
            {
                wanted.push(position);
            }
            let needed = if let Found::Needs(position) = unread.found { Some(position) } else { None };
            if let (true, Some(Searched::Old { offsets, .. })) = (is_longest, searched) {
                longest = (offsets, needed.clone());
            }
            match policy == ReadPolicy::Always || search_failed {
                true => wanted.extend(needed),
                false => unread_of.extend(needed.map(|position| (owner, position))),
            }
        });
        wanted
            .extend(unread_of.into_iter().filter(|(owner, _)| in_doubt.contains(owner)).map(|(_, position)| position));
        wanted.extend(longest.1);
    }
    wanted.sort();
    wanted.dedup();
    wanted
}

/// The groups to describe again and again until the next sample, each with its coordinator. They are empty
/// while records wait, and a consumer that crashes on its first record is a member for only a moment.
pub fn empty_groups(history: &History, policy: impl Fn(&str) -> ReadPolicy) -> Vec<(Name, i32)> {
    let latest = history.latest();
    let groups = latest.groups.iter().filter(|group| {
        group.membership.as_ref().is_ok_and(|it| it.members.is_empty())
            && !group.is_share()
            && policy(&group.name) == ReadPolicy::Always
            && group.commits.as_ref().is_ok_and(|commits| has_backlog(latest, commits))
    });
    groups.filter_map(|group| Some((group.name.clone(), group.coordinator?))).collect()
}

/// The topics with lag whose retention is not known yet. One look has no pace to hold against it.
pub fn configs(history: &History) -> Vec<Name> {
    let latest = history.latest();
    let all = latest.groups.iter().flat_map(|group| &group.commits).filter(|_| history.window_seconds().is_some());
    let wanted = all.flat_map(|commits| {
        commits.topics().filter(|topic| !history.probes.configs.contains_key(*topic) && lags_on(latest, commits, topic))
    });
    wanted.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

/// The topics that were searched for past log ends. Their settings say how far those hold.
pub fn configs_of_past(history: &History) -> Vec<Name> {
    let topics = history.past.iter().flat_map(|past| past.log_ends.keys()).map(|(topic, _)| topic);
    topics.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

pub fn has_backlog(snapshot: &Snapshot, commits: &Commits) -> bool {
    commits.topics().any(|topic| lags_on(snapshot, commits, topic))
}

fn lags_on(snapshot: &Snapshot, commits: &Commits, topic: &str) -> bool {
    let end = |partition| Some(snapshot.topics.get(topic)?.log(partition)?.high_watermark);
    commits
        .of_topic(topic)
        .iter()
        .any(|(partition, commit)| commit.as_ref().is_ok_and(|it| Some(*it) < end(*partition)))
}

/// The offsets whose keys would explain a hot partition.
pub fn key_samples(history: &History, report: &Report) -> Vec<(Name, i32, Range<i64>)> {
    let findings = report.groups.iter().flat_map(|group| &group.findings);
    let hot: BTreeSet<_> = findings.filter(|it| it.code == Code::HotPartition).flat_map(|it| &it.partitions).collect();
    let latest = |(topic, partition): &TopicPartition| {
        let log = history.latest().topics.get(topic)?.log(*partition)?;
        Some((topic.clone(), *partition, (log.stable - KEY_SAMPLE).max(log.start)..log.stable))
    };
    hot.into_iter().filter_map(latest).filter(|(_, _, offsets)| !offsets.is_empty()).take(MOST_KEY_SAMPLES).collect()
}

/// The partitions whose open transactions have a finding, sorted.
pub fn transactions(history: &History, criteria: Criteria) -> Vec<TopicPartition> {
    let mut logs =
        history.latest().topics.values().flat_map(|it| it.partitions.iter().flatten()).flat_map(|it| &it.log);
    if !logs.any(|log| log.stable < log.high_watermark) {
        return Vec::new();
    }
    let findings = Report::new(history, criteria).groups.into_iter().flat_map(|group| group.findings);
    let held: BTreeSet<_> =
        findings.filter(|it| it.code == Code::OpenTransaction).flat_map(|it| it.partitions).collect();
    held.into_iter().take(MOST_TRANSACTIONS).collect()
}
