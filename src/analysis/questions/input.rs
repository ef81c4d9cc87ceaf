//! What to ask about the writes to a topic.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::criteria::Criteria;
use crate::analysis::input::last_write::PartitionLog;
use crate::analysis::input::{Input, traffic};
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::{SHORTEST_SILENCE, TREND_SPAN, WATCHED};
use crate::analysis::time;
use crate::budget::{LONGEST_WAIT_FOR_A_WRITE, MOST_SEARCHES, SEARCHES_OF_A_SILENT_TOPIC};
use crate::snapshot::{Group, Name, Reach, Searches, TopicPartition};

/// Gives the partitions whose last writes are to be shown or judged, and are not known yet. Only a named group needs them
/// for a topic that has just been seen to grow.
pub fn last_writes(observed: &Observations, criteria: &Criteria, of_all_topics: bool) -> BTreeSet<TopicPartition> {
    let mut topics =
        BTreeMap::from_iter(observed.latest().topics.keys().take_while(|_| of_all_topics).map(|it| (it, false)));
    for group in &observed.latest().groups {
        let is_named = criteria.named.contains(&group.name);
        if is_named || criteria.max_silence_of(&group.name).is_some() {
            chosen_topics(observed, group).for_each(|topic| *topics.entry(topic).or_default() |= is_named);
        }
    }
    let mut wanted = BTreeSet::new();
    for (topic, is_shown) in topics {
        let partitions = PartitionLog::of_topic(observed, topic).flatten();
        if is_shown || !partitions.clone().filter_map(|it| it.seen_growing()).any(|it| it.latest >= observed.now()) {
            wanted.extend(partitions.filter(|it| it.log.high_watermark > 0).map(|it| (topic.clone(), it.number)));
        }
    }
    wanted.retain(|partition| !observed.probes.last_writes.contains_key(partition));
    wanted
}

fn chosen_topics<'a>(observed: &'a Observations, group: &'a Group) -> impl Iterator<Item = &'a Name> {
    group.topics().into_iter().filter(|topic| !observed.latest().other_topics.contains(*topic))
}

/// A topic whose timestamps are old enough for a finding or a violation.
pub struct Suspect {
    group: Name,
    input: Input,
    is_diagnosed: bool,
}

pub fn suspects(observed: &Observations, criteria: &Criteria) -> Vec<Suspect> {
    let mut all = Vec::new();
    for group in observed.latest().groups.iter().take_while(|_| !observed.probes.last_writes.is_empty()) {
        let (is_diagnosed, limit) = (criteria.diagnoses(&group.name), criteria.max_silence_of(&group.name));
        let limits = limit.map(|it| it.as_secs_f64()).into_iter().chain(is_diagnosed.then_some(SHORTEST_SILENCE));
        let Some(shortest) = limits.reduce(f64::min) else { continue };
        let inputs = chosen_topics(observed, group).map(|topic| Input::of(observed, &group.name, topic));
        let old = inputs.filter(|input| input.last_write.is_some_and(|at| observed.now() - at > shortest));
        all.extend(old.map(|input| Suspect { group: group.name.clone(), input, is_diagnosed }));
    }
    all
}

/// A group's commits can prove a silence at once, or show that the timestamps are old.
pub fn reaches(observed: &Observations, suspects: &[Suspect]) -> Vec<(Name, Reach)> {
    let is_unread =
        |it: &&Suspect| observed.activity.groups.get(&it.group).is_none_or(|it| it.past.tried_at().is_none());
    let ago = |seconds: f64| time::timestamp((observed.now() - seconds).max(1.0));
    let reach = Reach { needed: ago(2.0 * WATCHED), wanted: ago(TREND_SPAN), ..Reach::default() };
    suspects.iter().filter(is_unread).map(|it| (it.group.clone(), reach)).collect()
}

/// The searches that show what the traffic was before.
pub fn searches(observed: &Observations, suspects: &[Suspect]) -> Searches {
    let needs_traffic = |it: &&Suspect| it.is_diagnosed || it.input.needed_rest.is_some();
    let topics = suspects.iter().filter(needs_traffic).filter_map(|it| Some((&it.input.topic, it.input.last_write?)));
    let mut searches = Searches::new();
    for (topic, last_write) in BTreeMap::from_iter(topics) {
        let newest =
            PartitionLog::of_topic(observed, topic).flatten().filter_map(|it| Some((it.number, it.newest()?.1)));
        let (newest, times) = (Vec::from_iter(newest), traffic::times(last_write, observed.now()));
        let step = (times.len() * newest.len()).div_ceil(SEARCHES_OF_A_SILENT_TOPIC).max(1);
        for time in times.into_iter().rev().step_by(step) {
            let later = newest.iter().filter(|(_, at)| *at >= time).map(|(number, _)| (topic.clone(), *number));
            searches.entry(time::timestamp(time)).or_default().extend(later);
        }
        if searches.values().map(BTreeSet::len).sum::<usize>() >= MOST_SEARCHES {
            break;
        }
    }
    searches
}

/// Gives the topics that a short wait can prove to be silent, and the seconds to wait.
pub fn to_watch(suspects: &[Suspect], criteria: &Criteria) -> (BTreeSet<Name>, f64) {
    let matters = |it: &&Suspect| it.input.may_have_stopped() || criteria.max_silence_of(&it.group).is_some();
    let waits =
        suspects.iter().filter(matters).filter_map(|it| Some((&it.input.topic, it.input.needed_rest? - it.input.rest)));
    let short = Vec::from_iter(waits.filter(|(_, seconds)| *seconds <= LONGEST_WAIT_FOR_A_WRITE.as_secs_f64()));
    (
        short.iter().map(|(topic, _)| (*topic).clone()).collect(),
        short.iter().map(|(_, seconds)| *seconds).fold(0.0, f64::max),
    )
}
