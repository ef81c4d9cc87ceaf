//! The rounds that read the past of groups in doubt, and then find where their logs ended meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::ages::Doubts;
use super::ask::{AskedSpan, Questions};
use super::clock;
use super::cluster::Cluster;
use crate::analysis::Observations;
use crate::analysis::questions::{self, KnownAges, SearchSet, ages, chart, log_ends, past};
use crate::analysis::thresholds::TREND_SPAN;
use crate::analysis::time::{self, Time};
use crate::budget::{SEARCHES_OF_A_ROUND, TIME_FOR_A_CHART, TIME_FOR_PAST_LOG_ENDS, TIME_FOR_THE_OFFSETS_TOPIC};
use crate::snapshot::{Fault, GroupPast, GroupPasts, Name, Reach, Read, Round, Search, Searches};

/// How many times are searched for in one round. Few, because the answers often make later searches needless.
const TIMES_OF_A_ROUND: usize = 24;

pub fn learn(
    questions: &Questions,
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    Doubts { mut reaches, unowned }: Doubts,
    asked: Option<AskedSpan>,
) {
    let end = asked.and_then(|asked| asked.until).map_or(observed.now(), |until| time::of(until).min(observed.now()));
    // ListOffsets takes negative times for other requests, so the span starts no earlier than 1970.
    let asked_since = asked.map(|asked| time::timestamp((end - asked.length.as_secs_f64()).max(1.0)));
    if let Some(needed) = asked_since {
        let wanted = needed.min(time::timestamp(observed.now() - TREND_SPAN));
        for group in observed.latest().groups.iter().filter(|group| group.commits.is_ok()) {
            let reach = reaches.entry(group.name.clone()).or_insert(Reach { needed, wanted, ..Reach::default() });
            (reach.needed, reach.wanted) = (reach.needed.min(needed), reach.wanted.min(wanted));
        }
    }
    read(questions, cluster, observed, &reaches, asked_since);
    let mut further = search_for_abandoned(questions, cluster, observed, &unowned, &reaches);
    further.extend(reaches.iter().filter_map(|(name, before)| {
        let reach =
            past::reach_for_a_trickle(observed, observed.latest().group(name)?, &questions.criteria.of(name), before);
        Some((name.clone(), reach?))
    }));
    read(questions, cluster, observed, &further, None);
    if reaches.is_empty() {
        return;
    }

    let is_chart = asked.is_some_and(|asked| asked.is_chart);
    let dated = if is_chart {
        chart::partitions(observed)
    } else {
        log_ends::partitions_with_rates(observed, &questions.criteria)
    };
    let misdated = clock::misdated_topics(cluster, observed, dated);
    observed.add_misdated(misdated.keys().cloned());
    let last_round = Instant::now() + cluster.time_left().mul_f64(TIME_FOR_PAST_LOG_ENDS);
    for searches in rounds(log_ends::lacking(observed, &questions.criteria)) {
        if !search_until(cluster, observed, searches, &misdated, last_round) {
            break;
        }
    }
    if let Some(since) = asked_since.filter(|_| is_chart) {
        chart_past(cluster, observed, time::of(since)..=end, &misdated);
    }
}

fn read(
    questions: &Questions,
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    reaches: &BTreeMap<Name, Reach>,
    asked_since: Option<Timestamp>,
) {
    if reaches.is_empty() {
        return;
    }
    let (look, time) = (observed.latest(), cluster.time_left().mul_f64(TIME_FOR_THE_OFFSETS_TOPIC));
    let mut groups = cluster.within(time, |cluster| cluster.pasts(look, reaches));
    // Only a group that is on its way to being abandoned is worth a wait for the brokers' clock.
    let is_excusing = |(name, past): (&Name, &Result<GroupPast, Fault>)| {
        let long_ago = observed.now() - questions.criteria.of(name).abandoned_after.as_secs_f64() / 2.0;
        past.as_ref().is_ok_and(|past| time::of(past.used_at.unwrap_or(past.read_since)) < long_ago)
    };
    let least_patience = if groups.iter().any(is_excusing) { clock::BRIEF_PATIENCE } else { Duration::ZERO };
    clock::check_ours(cluster, look, &mut groups, least_patience);
    let pasts = GroupPasts { asked_since, until: look.taken_at, groups, times: Vec::new() };
    let keeps_commits = questions.is_recorded || asked_since.or(observed.asked_since).is_some();
    observed.add_past(pasts, keeps_commits);
}

/// Searches the logs of groups for which nothing has yet told whether they may be abandoned. Gives a new reach for each
/// that may be, and whose old commits were not looked for.
fn search_for_abandoned(
    questions: &Questions,
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    unowned: &[Name],
    reaches: &BTreeMap<Name, Reach>,
) -> BTreeMap<Name, Reach> {
    let mut searches = SearchSet::default();
    let is_open = |name: &&Name| {
        let group = observed.latest().group(name);
        group.is_some_and(|it| ages::search_for_abandoned(observed, it, &questions.criteria.of(name), &mut searches))
    };
    let open = Vec::from_iter(unowned.iter().filter(is_open));
    cluster.ask_for(observed, Round { searches: searches.into_searches(), ..Round::default() });
    let further = |name: &Name| {
        let before = reaches.get(name).filter(|it| it.old_before.is_none())?;
        observed.past.as_ref()?.of(name)?;
        let (group, criteria) = (observed.latest().group(name)?, questions.criteria.of(name));
        let rows = KnownAges::of(observed, group, &criteria).rows;
        let (reach, _) = past::whole_reach(observed, group, &rows, &criteria, questions.is_patient)?;
        let reach = Reach { needed: reach.needed.min(before.needed), wanted: reach.wanted.min(before.wanted), ..reach };
        reach.old_before.map(|_| (name.clone(), reach))
    };
    open.into_iter().filter_map(further).collect()
}

fn chart_past(
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    span: RangeInclusive<Time>,
    misdated: &BTreeMap<Name, Fault>,
) {
    let (times, last_round) =
        (chart::times(observed, span), Instant::now() + cluster.time_left().mul_f64(TIME_FOR_A_CHART));
    let size = (SEARCHES_OF_A_ROUND / chart::partitions(observed).len().max(1)).clamp(1, TIMES_OF_A_ROUND);
    // On an idle partition, the answers for the first few times make all later searches needless.
    let (first, rest) = times.split_at(times.len().min(size).min(3));
    let mut drawn = BTreeSet::new();
    for times in [first].into_iter().chain(rest.chunks(size)) {
        drawn.extend(times.iter().map(|time| time::timestamp(*time)));
        if !search_until(cluster, observed, chart::searches(observed, times), misdated, last_round) {
            break;
        }
    }
    observed.past.iter_mut().for_each(|past| past.times = drawn.iter().copied().collect());

    let round = Round { reads: chart::reads(observed).into_iter().collect(), ..Round::default() };
    let reads = if round.is_empty() { Vec::new() } else { cluster.ask(&round, observed.latest()).reads };
    observed
        .probes
        .reads
        .extend(reads.into_iter().filter(|(_, it)| matches!(it, Read::Record(_) | Read::NothingBefore(_))));
}

/// Cuts the searches into rounds. In each list, the latest times come first.
fn rounds(lists: [Searches; 2]) -> Vec<Searches> {
    let (mut rounds, mut count) = (Vec::<Searches>::new(), 0);
    for (time, partitions) in lists.into_iter().flat_map(|list| list.into_iter().rev()) {
        count += partitions.len();
        match rounds.last_mut() {
            Some(round) if count <= SEARCHES_OF_A_ROUND && round.len() < 4 * TIMES_OF_A_ROUND => {
                round.entry(time).or_default().extend(partitions);
            }
            _ => {
                count = partitions.len();
                rounds.push([(time, partitions)].into());
            }
        }
    }
    rounds
}

/// Sends one round of searches, with the settings that are still unknown, and returns whether there is time for another.
/// A round that timed out would still hold up later requests.
fn search_until(
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    mut searches: Searches,
    misdated: &BTreeMap<Name, Fault>,
    last_round: Instant,
) -> bool {
    let mut refused = Search::new();
    for (time, partitions) in &mut searches {
        for (topic, partition) in partitions.extract_if(.., |(topic, _)| misdated.contains_key(topic)) {
            refused.insert((topic.clone(), partition, *time), Err(misdated[&topic].clone()));
        }
    }
    observed.add_search(refused);
    cluster.ask_for(observed, Round { searches, ..questions::settings(observed) });
    Instant::now() < last_round && !cluster.time_left().is_zero()
}
