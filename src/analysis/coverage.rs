//! The notes and errors for a past that is unknown or cut short.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::activity::PastEvidence;
use super::group::GroupReport;
use super::observations::Observations;
use super::rules::Meaning;
use super::thresholds::LONG_WAIT;
use super::time;
use crate::snapshot::{Cutoff, Fault, FaultKind, Group, GroupPast, GroupPasts, Name, Problem};
use crate::words::some_of;

/// The notes of a command that can do without the past. A past that nobody asked for is mentioned only where the
/// verdict depends on it.
pub fn notes(observed: &Observations, groups: &[GroupReport]) -> Vec<String> {
    let matters = |group: &&GroupReport| {
        observed.asked_since.is_some()
            || group.rows.iter().any(|row| row.rule().is_some_and(|rule| rule.means(Meaning::Unproven)))
    };
    let faults = groups
        .iter()
        .filter(matters)
        .filter_map(|group| Some((fault(observed, &group.name)?.message, group.name.clone())));
    let mut notes: Vec<_> =
        by_cause(faults).map(|(why, names)| format!("the past of {names} is not known: {why}")).collect();
    if let Some(past) = observed.past.as_ref() {
        notes.extend(cutoffs(past));
        if observed.asked_since.is_some() {
            notes.extend(on_timestamps(observed));
        }
    }
    notes
}

/// Gives a problem for each past that was asked for and could not be read.
pub fn problems(observed: &Observations) -> Vec<Problem> {
    let groups = &observed.latest().groups;
    let of_groups =
        groups.iter().filter_map(|group| Some(Problem::of_group(&group.name, fault(observed, &group.name)?)));
    // One or two failed searches, as at a damaged batch, only cost points of the chart. So do searches that ran out of
    // time.
    let mut failures = BTreeMap::<_, Vec<_>>::new();
    for ((topic, partition, _), found) in &observed.probes.search {
        let fault = found.as_ref().err().filter(|it| !matches!(it.kind, FaultKind::Timeout | FaultKind::Interrupted));
        failures.entry((topic, partition)).or_default().extend(fault);
    }
    let read: BTreeSet<_> = groups.iter().flat_map(Group::topics).collect();
    let failed = failures.into_iter().filter(|((topic, _), faults)| read.contains(topic) && faults.len() > 2);
    let topics: BTreeMap<_, _> = failed.map(|((topic, _), faults)| (topic, faults[0].clone())).collect();
    of_groups.chain(topics.into_iter().map(|(topic, fault)| Problem::of_topic(topic, fault))).collect()
}

fn fault(observed: &Observations, group: &str) -> Option<Fault> {
    match &observed.activity.groups.get(group)?.past {
        PastEvidence::NotAsked => None,
        PastEvidence::Unread { why, .. } => Some(why.clone()),
        PastEvidence::Known(known) => Some(pending(time::timestamp(known.pending_since?))),
    }
}

pub fn pending(since: Timestamp) -> Fault {
    let why = format!(
        "a transaction is open in __consumer_offsets, and may hold its commits from {since:.0} on. If that lasts, run kafka-transactions find-hanging."
    );
    Fault::new(FaultKind::Unmeasured, why)
}

fn by_cause<T: Ord>(named: impl Iterator<Item = (T, Name)>) -> impl Iterator<Item = (T, String)> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    named.for_each(|(why, name)| causes.entry(why).or_default().push(name));
    causes.into_iter().map(|(why, names)| (why, some_of(names)))
}

/// Says where the past starts later than was asked for.
pub fn cutoffs(past: &GroupPasts) -> Vec<String> {
    let Some(asked_since) = past.asked_since else { return Vec::new() };
    let of_group = |name: &Name| {
        let known = past.of(name).filter(|known| known.whole_since > asked_since)?;
        let why = match known.cutoff? {
            Cutoff::Compaction => "compaction may have removed earlier commits.",
            Cutoff::Budget => "the topic that holds its commits is too busy to read further back.",
            Cutoff::Batches => "a checkpoint keeps only the latest batches.",
        };
        Some(((format!("{:.0}", known.whole_since), why), name.clone()))
    };
    let causes = by_cause(past.groups.keys().filter_map(of_group));
    let notes: Vec<_> =
        causes.map(|((time, why), names)| format!("the past of {names} is known only from {time}: {why}")).collect();
    let in_short = "the past of many groups is shorter than --since. In JSON, covered_since has the start of each.";
    if notes.len() > 3 { vec![in_short.to_owned()] } else { notes }
}

/// Gives the notes that someone who reads past lags needs.
pub fn cautions(past: &GroupPasts, observed: &Observations) -> Vec<String> {
    let look = observed.latest();
    let starts_late = |known: &GroupPast| {
        let is_new = known.commits.values().all(|history| matches!(history.changes[..], [(_, None), ..]));
        let start = past.asked_since.map(|asked| time::of(asked.max(known.whole_since)));
        !is_new && known.first_commit_at().zip(start).is_some_and(|(first, start)| time::of(first) - start > LONG_WAIT)
    };
    let late = some_of(look.groups.iter().filter(|it| past.of(&it.name).is_some_and(starts_late)).map(|it| &it.name));
    let late = (!late.is_empty()).then(|| {
        format!("{late} made no commit at the start of the span, and the one before was not read. The group is new, was idle or had stalled; a longer --since tells.")
    });
    let read: BTreeSet<_> =
        look.groups.iter().filter(|it| past.of(&it.name).is_some()).flat_map(Group::topics).collect();
    let answered = observed.probes.search.iter().filter(|((topic, ..), found)| found.is_ok() && read.contains(topic));
    let searched: BTreeSet<_> = answered.map(|((topic, ..), _)| topic).collect();
    let is_compacted = |topic: &&&Name| observed.config(topic).is_some_and(|it| it.cleanup_policy.contains("compact"));
    let compacted = some_of(searched.iter().filter(is_compacted));
    let compacted = (!compacted.is_empty())
        .then(|| format!("past lags on {compacted} are upper bounds, since compaction removes records."));
    [late, compacted].into_iter().flatten().collect()
}

fn on_timestamps(observed: &Observations) -> Option<String> {
    let topics = some_of(&observed.probes.misdated);
    (!topics.is_empty()).then(|| {
        format!(
            "the timestamps on {topics} are off, so ages and past lags there may be wrong. Check its producers' clocks."
        )
    })
}
