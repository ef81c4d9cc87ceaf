//! What else to ask the cluster about, given what is known so far.

pub mod ages;
pub mod chart;
pub mod input;
mod known_ages;
pub mod log_ends;
pub mod past;
pub mod reads;
pub mod retention;
mod search_set;

use std::collections::BTreeSet;
use std::ops::Range;

pub use known_ages::KnownAges;
pub use search_set::SearchSet;

use super::finding::Code;
use super::group::GroupReport;
use super::observations::Observations;
use crate::budget::{KEY_SAMPLE, MOST_KEY_SAMPLES, MOST_TRANSACTIONS};
use crate::snapshot::{Group, Name, Round, Topic, TopicPartition};
use past::SETTLING_SECONDS;

/// A round that asks for the settings which findings need, and which are not known yet.
pub fn settings(observed: &Observations) -> Round {
    Round { configs: configs(observed), quotas: needs_quotas(observed), ..Round::default() }
}

/// A quota can explain the lag of a group that has members, and is in doubt.
fn needs_quotas(observed: &Observations) -> bool {
    let is_recent = |at| observed.now() - at <= SETTLING_SECONDS;
    let mut in_doubt = observed.activity.groups.iter().filter(|(_, it)| it.past.tried_at().is_some_and(is_recent));
    let is_behind = |group: &Group| group.has_members() && ages::has_lag(observed, group);
    observed.probes.quotas.is_none() && in_doubt.any(|(name, _)| observed.latest().group(name).is_some_and(is_behind))
}

/// Gives the topics whose settings are needed: for their retention, or because they have no commit and may be
/// changelogs.
fn configs(observed: &Observations) -> Vec<Name> {
    let mut wanted = BTreeSet::new();
    for (name, commits) in observed.activity.groups.values().flat_map(|group| &group.topics) {
        let Some(topic) = observed.latest().topics.get(name) else { continue };
        let lags = (0..).zip(&commits.partitions).any(|(number, list)| {
            topic
                .log(number)
                .is_some_and(|log| list.moves.last().map_or(log.start, |it| it.offset) < log.high_watermark)
        });
        if (lags || observed.asked_since.is_some()) && !observed.probes.configs.contains_key(name) {
            wanted.insert(name.clone());
        }
    }
    wanted.into_iter().collect()
}

/// Gives the offsets whose keys would explain a hot partition.
pub fn key_samples(observed: &Observations, groups: &[GroupReport]) -> Vec<(TopicPartition, Range<i64>)> {
    let latest = |place: TopicPartition| {
        let log = observed.latest().topics.get(&place.0)?.log(place.1)?;
        Some((place, (log.stable - KEY_SAMPLE).max(log.start)..log.stable))
    };
    let samples = with_finding(groups, Code::HotPartition).filter_map(latest);
    samples.filter(|(_, offsets)| !offsets.is_empty()).take(MOST_KEY_SAMPLES).collect()
}

/// A partition is hot by its rate of writes, which takes a past or a second look.
pub fn may_have_a_hot_partition(observed: &Observations, group: &Group) -> bool {
    let moved_at = observed.activity.groups.get(&group.name).and_then(|it| it.last_move_at());
    moved_at.is_some() && ages::has_lag(observed, group)
}

/// Gives the topics on which a transaction is open.
pub fn with_open_transactions(observed: &Observations) -> BTreeSet<&Name> {
    let is_held = |topic: &Topic| {
        topic.partitions.iter().flatten().flat_map(|it| &it.log).any(|log| log.stable < log.high_watermark)
    };
    observed.latest().topics.iter().filter(|(_, topic)| is_held(topic)).map(|(name, _)| name).collect()
}

/// Gives the partitions whose open transactions have a finding, sorted.
pub fn transactions(groups: &[GroupReport]) -> Vec<TopicPartition> {
    with_finding(groups, Code::OpenTransaction).take(MOST_TRANSACTIONS).collect()
}

fn with_finding(groups: &[GroupReport], code: Code) -> impl Iterator<Item = TopicPartition> {
    let findings = groups.iter().flat_map(|group| &group.findings).filter(|finding| finding.code == code);
    findings.flat_map(|finding| finding.partitions.clone()).collect::<BTreeSet<_>>().into_iter()
}
