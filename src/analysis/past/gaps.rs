//! What a past lacks, in words.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::covered_since;
use crate::analysis::progress::rhythm::LATE_SECONDS;
use crate::analysis::{GroupReport, History, Row, Trend};
use crate::snapshot::{
    Cutoff, Fault, FaultKind, Group, GroupPast, Name, Past, Problem, Snapshot, TimestampType, TopicConfig,
};
use crate::words::{duration, some_of};

/// A little under the default window.
const LEAST_SECONDS: f64 = 28.0;
const LEAST_TIMES: usize = 20;

/// For a command that can do without the past.
pub fn notes(history: &History, groups: &[GroupReport]) -> Vec<String> {
    let Some(past) = history.past.as_deref() else { return Vec::new() };
    let mut notes = unknowns(past, history.latest());
    if history.past_window.is_some() {
        notes.extend(cutoffs(past, history.latest()));
        // Old timestamps make up a backlog that then seems to drain, or to have come in a burst.
        let has_trend = |row: &&Row| row.trend() > Some(Trend::Steady) && row.halt().is_none();
        let rows = groups.iter().flat_map(|group| &group.rows).filter(has_trend);
        notes.extend(on_timestamps(history, rows.map(|row| &row.topic).collect()));
    }
    notes
}

/// What was asked of the past of these groups, and is unknown.
pub fn problems(past: &Past, look: &Snapshot) -> Vec<Problem> {
    let of_group = |group: &Group| match past.groups.get(&group.name)? {
        Ok(known) => known.whole_until.map(hidden_end),
        Err(fault) => Some(fault.clone()),
    };
    let groups = look.groups.iter().filter_map(|group| Some(Problem::of_group(&group.name, of_group(group)?)));
    let read: BTreeSet<_> = look.groups.iter().flat_map(Group::topics).collect();
    let failed = past.log_ends.iter().filter_map(|((topic, _), ends)| Some((topic, ends.as_ref().err()?)));
    let topics: BTreeMap<_, _> = failed.filter(|(topic, _)| read.contains(topic)).collect();
    groups.chain(topics.into_iter().map(|(topic, fault)| Problem::of_topic(topic, fault.clone()))).collect()
}

fn hidden_end(until: Timestamp) -> Fault {
    let why = format!(
        "a transaction is open in __consumer_offsets, and hides the commits after {until:.0}. If that lasts, run kafka-transactions find-hanging."
    );
    Fault::new(FaultKind::Unmeasured, why)
}

/// The same, for a command that does without.
pub fn unknowns(past: &Past, look: &Snapshot) -> Vec<String> {
    let named = problems(past, look).into_iter().filter_map(|it| Some((it.fault.message, it.group.or(it.topic)?)));
    by_cause(named).map(|(why, names)| format!("the past of {names} is not known: {why}")).collect()
}

fn by_cause<T: Ord>(named: impl Iterator<Item = (T, Name)>) -> impl Iterator<Item = (T, String)> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    named.for_each(|(why, name)| causes.entry(why).or_default().push(name));
    causes.into_iter().map(|(why, names)| (why, some_of(names)))
}

/// Why the past cannot stand in for a window.
pub fn shortfall(past: &Past, look: &Snapshot) -> Option<String> {
    let seconds = |time| past.until.duration_since(time).as_secs_f64().max(0.0);
    let of_group = |group: &Group| {
        let known = past.of(&group.name)?;
        let covered = seconds(covered_since(past, known).max(known.first_commit_at().unwrap_or(past.since)));
        if covered < LEAST_SECONDS.min(seconds(past.asked_since)) {
            return Some(format!("only {} of the past of {} is known.", duration(covered), group.name));
        }
        // A rebalance is written when it ends. Where those before came often, they tell enough.
        let is_calm = known.members.iter().all(|change| !change.is_rebalance || seconds(change.at) > LATE_SECONDS);
        let is_rebalancing = group.membership.as_ref().is_ok_and(|now| now.state.is_rebalancing());
        (is_calm && is_rebalancing)
            .then(|| format!("{} is rebalancing, and the past does not say since when.", group.name))
    };
    let is_thin = past.times.len() < LEAST_TIMES.min(seconds(past.asked_since) as usize) && !past.log_ends.is_empty();
    let thin = || is_thin.then(|| "the brokers could not be asked for enough of the past in time.".to_owned());
    unknowns(past, look).into_iter().next().or_else(|| look.groups.iter().find_map(of_group)).or_else(thin)
}

/// Where the past starts later than was asked for.
pub fn cutoffs(past: &Past, look: &Snapshot) -> Vec<String> {
    let of_group = |group: &Group| {
        let known = past.of(&group.name)?;
        let why = match known.cutoff.filter(|_| known.whole_since > past.asked_since)? {
            Cutoff::Compaction => "compaction may have removed earlier commits.",
            Cutoff::Budget => "its part of __consumer_offsets is too busy to read further back.",
        };
        Some(((format!("{:.0}", known.whole_since), why), group.name.clone()))
    };
    let mut notes: Vec<_> = by_cause(look.groups.iter().filter_map(of_group))
        .map(|((time, why), names)| format!("the past of {names} is whole only from {time}: {why}"))
        .collect();
    if notes.len() > 3 {
        notes = vec![
            "the past of many groups is shorter than --since. In JSON, covered_since has the start of each.".to_owned(),
        ];
    }
    notes
}

/// What else a reader of past lags must know.
pub fn cautions(past: &Past, history: &History) -> Vec<String> {
    let look = history.latest();
    let starts_late = |known: &GroupPast| {
        let is_new = known.commits.values().all(|history| matches!(history.changes[..], [(_, None), ..]));
        let start = past.asked_since.max(known.whole_since);
        !is_new && known.first_commit_at().is_some_and(|first| first.duration_since(start).as_secs_f64() > LATE_SECONDS)
    };
    let late = some_of(look.groups.iter().filter(|it| past.of(&it.name).is_some_and(starts_late)).map(|it| &it.name));
    let late = (!late.is_empty()).then(|| {
        format!("{late} made no commit at the start of the span, and the one before was not read. The group is new, was idle or had stalled; a longer --since tells.")
    });

    let read: BTreeSet<_> = look.groups.iter().flat_map(Group::topics).collect();
    let searched = past.log_ends.iter().filter(|((topic, _), ends)| ends.is_ok() && read.contains(topic));
    let searched: BTreeSet<_> = searched.map(|((topic, _), _)| topic).collect();
    let is_compacted = |topic: &&&Name| config(history, topic).is_some_and(|it| it.cleanup_policy.contains("compact"));
    let compacted = some_of(searched.iter().filter(is_compacted));
    let compacted = (!compacted.is_empty())
        .then(|| format!("past lags on {compacted} are upper bounds, since compaction removes records."));
    [late, on_timestamps(history, searched), compacted].into_iter().flatten().collect()
}

fn on_timestamps(history: &History, mut topics: BTreeSet<&Name>) -> Option<String> {
    topics.retain(|topic| {
        config(history, topic).is_none_or(|it| it.timestamp_type != Some(TimestampType::LogAppendTime))
    });
    (!topics.is_empty()).then(|| {
        let topics = some_of(topics);
        format!("past lags on {topics} rest on producers' timestamps. Records with old ones show as a backlog that never was.")
    })
}

fn config<'a>(history: &'a History, topic: &str) -> Option<&'a TopicConfig> {
    history.probes.configs.get(topic)?.as_ref().ok()
}
