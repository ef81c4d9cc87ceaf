//! What else to ask the cluster about, given what is known so far.

pub mod ages;
pub mod chart;
pub mod past;

use std::collections::BTreeSet;
use std::ops::Range;

use super::finding::Code;
use super::observations::Observations;
use super::report::Report;
use crate::snapshot::{Name, TopicPartition};

/// How many of a hot partition's latest offsets are sampled, and for how many partitions.
const KEY_SAMPLE: i64 = 500;
const MOST_KEY_SAMPLES: usize = 3;
const MOST_TRANSACTIONS: usize = 100;

/// Gives the topics whose retention matters and is not known yet. One look has no pace to hold against it.
pub fn configs(observed: &Observations) -> Vec<Name> {
    let mut wanted = BTreeSet::new();
    for (name, commits) in observed.activity.groups.values().flat_map(|group| &group.topics) {
        let Some(topic) = observed.latest().topics.get(name) else { continue };
        let lags = (0..).zip(&commits.partitions).any(|(number, list)| {
            list.moves.last().zip(topic.log(number)).is_some_and(|(last, log)| last.offset < log.high_watermark)
        });
        if (lags || observed.asked_since.is_some()) && !observed.probes.configs.contains_key(name) {
            wanted.insert(name.clone());
        }
    }
    wanted.into_iter().collect()
}

/// Gives the offsets whose keys would explain a hot partition.
pub fn key_samples(observed: &Observations, report: &Report) -> Vec<(TopicPartition, Range<i64>)> {
    let latest = |place: TopicPartition| {
        let log = observed.latest().topics.get(&place.0)?.log(place.1)?;
        Some((place, (log.stable - KEY_SAMPLE).max(log.start)..log.stable))
    };
    let samples = with_finding(report, Code::HotPartition).filter_map(latest);
    samples.filter(|(_, offsets)| !offsets.is_empty()).take(MOST_KEY_SAMPLES).collect()
}

pub fn has_open_transactions(observed: &Observations) -> bool {
    let partitions = observed.latest().topics.values().flat_map(|topic| topic.partitions.iter().flatten());
    partitions.flat_map(|partition| &partition.log).any(|log| log.stable < log.high_watermark)
}

/// Gives the partitions whose open transactions have a finding, sorted.
pub fn transactions(report: &Report) -> Vec<TopicPartition> {
    with_finding(report, Code::OpenTransaction).take(MOST_TRANSACTIONS).collect()
}

fn with_finding(report: &Report, code: Code) -> impl Iterator<Item = TopicPartition> {
    let findings = report.groups.iter().flat_map(|group| &group.findings).filter(|finding| finding.code == code);
    findings.flat_map(|finding| finding.partitions.clone()).collect::<BTreeSet<_>>().into_iter()
}
