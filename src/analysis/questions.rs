//! What else to ask the cluster about, given the history so far.

use std::collections::BTreeSet;
use std::ops::Range;

use super::diagnose::Code;
use super::unread::{Found, unread};
use super::{History, Report, series};
use crate::snapshot::{Name, Position};

/// How many of a hot partition's latest offsets are sampled, and for how many partitions.
const KEY_SAMPLE: i64 = 500;
const MOST_KEY_SAMPLES: usize = 3;

/// For which groups records are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReadPolicy {
    Never,
    /// Only where a commit has stood still, to tell frozen from markers.
    WhereStill,
    Always,
}

/// The reads that the latest sample lacks. Their answers may call for one more each.
pub fn reads(history: &History, policy: impl Fn(&str) -> ReadPolicy) -> Vec<Position> {
    let mut wanted = Vec::new();
    for group in &history.latest().groups {
        let policy = policy(&group.name);
        if policy == ReadPolicy::Never || (policy == ReadPolicy::WhereStill && history.window_seconds().is_none()) {
            continue;
        }
        series::for_each(history, group, |series| {
            let (Some(commit), Some(log)) = (series.commit, series.log) else { return };
            if (policy == ReadPolicy::Always || series.has_stood_still(history))
                && let Found::Needs(position) = unread(history, &series, commit, log).found
            {
                wanted.push(position);
            }
        });
    }
    wanted
}

/// The topics with lag whose retention is not known yet. One look has no pace to hold against it.
pub fn configs(history: &History) -> Vec<Name> {
    let latest = history.latest();
    let mut wanted = BTreeSet::new();
    for commits in latest.groups.iter().flat_map(|group| &group.commits).filter(|_| history.window_seconds().is_some())
    {
        for name in commits.topics().filter(|name| !history.probes.configs.contains_key(*name)) {
            let end = |partition| Some(latest.topics.get(name)?.log(partition)?.end);
            if commits
                .of_topic(name)
                .iter()
                .any(|(partition, commit)| commit.as_ref().is_ok_and(|it| Some(*it) < end(*partition)))
            {
                wanted.insert(name.clone());
            }
        }
    }
    wanted.into_iter().collect()
}

/// The offsets whose keys would explain a hot partition.
pub fn key_samples(history: &History, report: &Report) -> Vec<(Name, i32, Range<i64>)> {
    let findings = report.groups.iter().flat_map(|group| &group.findings);
    let hot: BTreeSet<_> = findings.filter(|it| it.code == Code::HotPartition).flat_map(|it| &it.partitions).collect();
    let latest = |(topic, partition): &(Name, i32)| {
        let log = history.latest().topics.get(topic)?.log(*partition)?;
        Some((topic.clone(), *partition, (log.stable - KEY_SAMPLE).max(log.start)..log.stable))
    };
    hot.into_iter().filter_map(latest).filter(|(_, _, offsets)| !offsets.is_empty()).take(MOST_KEY_SAMPLES).collect()
}
