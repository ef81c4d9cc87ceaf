//! The questions that follow a look, in the order in which each needs the answers before it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::clock;
use super::cluster::Cluster;
use crate::analysis::questions::ages::{self, Searches};
use crate::analysis::questions::{self, chart, past};
use crate::analysis::thresholds::TREND_SPAN;
use crate::analysis::{Criteria, GroupCriteria, Observations, Report, time};
use crate::snapshot::{Fault, Group, GroupPast, GroupPasts, Name, Position, Reach, Read, Snapshot};

/// Searches go out in waves, so that time can run out between them and not within one.
const SEARCHES_AT_ONCE: usize = 1500;
const TIMES_AT_ONCE: usize = 24;

/// Whose oldest unread records are read on every partition. For other groups, searches by time do most of the work.
#[derive(Debug, Clone, Default)]
pub enum ExactAges {
    /// Nothing is read or searched at all.
    Never,
    Of(BTreeSet<Name>),
    #[default]
    All,
}

/// A span of the past that is wanted for every group, whether it is in doubt or not.
#[derive(Debug, Clone, Copy)]
pub struct AskedSpan {
    pub length: Duration,
    /// It is `None` for the time of the look.
    pub until: Option<Timestamp>,
    /// Whether lag is to be drawn over the whole of it.
    pub is_chart: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Questions {
    pub criteria: Criteria,
    pub ages: ExactAges,
    /// It is an age that a gate turns on.
    pub age_limit: Option<Duration>,
    pub skips_past: bool,
    /// Whether nobody waits for the answers, so that they may take all of the time-out.
    pub is_patient: bool,
    /// It is taken once it has been read.
    pub asked: Option<AskedSpan>,
    /// Whether to sample the keys of hot partitions.
    pub keys: bool,
}

impl Questions {
    /// Asks all that the latest look leaves open.
    pub fn ask(&mut self, cluster: &mut impl Cluster, observed: &mut Observations) {
        if !matches!(self.ages, ExactAges::Never) {
            // Reads can take all the time that they get.
            let time = if self.skips_past { cluster.time_left() } else { cluster.time_left() * 2 / 3 };
            let maybe_in_doubt = cluster.within(time, |cluster| self.learn_ages(cluster, observed));
            if !self.skips_past {
                self.learn_past(cluster, observed, &maybe_in_doubt);
            }
        }
        let topics = questions::configs(observed);
        if !topics.is_empty() {
            observed.probes.configs.extend(cluster.configs(&topics));
        }
        // Without an age or a second look, no transaction is seen to last.
        let can_last = !matches!(self.ages, ExactAges::Never) || observed.sampled_seconds().is_some();
        if can_last && questions::has_open_transactions(observed) {
            let held = questions::transactions(&Report::new(observed, &self.criteria));
            if !held.is_empty() {
                observed.probes.transactions = cluster.transactions(&held);
            }
        }
        if self.keys && !matches!(self.ages, ExactAges::Never) {
            for (partition, offsets) in questions::key_samples(observed, &Report::new(observed, &self.criteria)) {
                let sample = cluster.sample_keys(&partition, offsets);
                observed.probes.keys.insert(partition, sample);
            }
        }
    }

    fn reads_all_of(&self, group: &Group) -> bool {
        match &self.ages {
            ExactAges::Never => false,
            ExactAges::Of(named) => named.contains(&group.name) || group.external.is_some(),
            ExactAges::All => true,
        }
    }

    /// It returns the groups that may be in doubt.
    fn learn_ages(&self, cluster: &mut impl Cluster, observed: &mut Observations) -> BTreeSet<Name> {
        let is_read = |group: &Group| self.reads_all_of(group);
        let all: Vec<_> = observed.latest().groups.iter().collect();
        let shortest = all.iter().map(|group| self.criteria.of(&group.name)).min();
        let first = shortest.map(|it| ages::searches(observed, &all, &ages::limits(observed, &it)[..1], is_read));
        observed.add_search(cluster.search(&first.unwrap_or_default()));

        let (read, searched): (Vec<_>, Vec<_>) = observed.latest().groups.iter().partition(|group| is_read(group));
        let groups = [read, ages::maybe_in_doubt(observed, &searched)].concat();
        let names: BTreeSet<_> = groups.iter().map(|group| group.name.clone()).collect();
        let (mut limits, mut later) = (Vec::new(), Searches::new());
        for (criteria, groups) in self.by_criteria(groups) {
            let own = ages::limits(observed, &criteria);
            later.extend(ages::searches(observed, &groups, &own, is_read));
            limits.extend(own);
        }
        observed.add_search(cluster.search(&merged(later)));

        limits.sort_by(f64::total_cmp);
        limits.dedup();
        let seconds = limits.iter().filter_map(|seconds| Duration::try_from_secs_f64(*seconds).ok());
        let ages = Vec::from_iter(seconds.chain(self.age_limit));
        read_records(
            observed,
            |positions, look| cluster.read(positions, look, &ages),
            |observed| {
                let groups = names.iter().filter_map(|name| observed.latest().group(name));
                let reads = |group| {
                    if is_read(group) {
                        ages::all_reads(observed, group)
                    } else {
                        ages::few_reads(observed, group, &self.criteria.of(&group.name))
                    }
                };
                // Whoever leaves a topic out may have no right to read it.
                groups.flat_map(reads).filter(|it| !observed.latest().other_topics.contains(&it.topic)).collect()
            },
        );
        let unread = ages::searches_for_unread(observed, &limits);
        observed.add_search(cluster.search(&unread));

        let groups = self.by_criteria(names.iter().filter_map(|name| observed.latest().group(name)));
        let oldest =
            groups.iter().flat_map(|(criteria, groups)| ages::searches_for_abandoned(observed, groups, criteria));
        observed.add_search(cluster.search(&merged(oldest.collect())));
        names
    }

    fn by_criteria<'a>(&self, groups: impl IntoIterator<Item = &'a Group>) -> BTreeMap<GroupCriteria, Vec<&'a Group>> {
        let mut sorted = BTreeMap::<_, Vec<_>>::new();
        groups.into_iter().for_each(|group| sorted.entry(self.criteria.of(&group.name)).or_default().push(group));
        sorted
    }

    fn learn_past(&mut self, cluster: &mut impl Cluster, observed: &mut Observations, maybe_in_doubt: &BTreeSet<Name>) {
        let look = observed.latest();
        let groups = maybe_in_doubt.iter().filter_map(|name| look.group(name));
        let mut reaches: BTreeMap<_, _> = groups
            .filter_map(|group| {
                Some((
                    group.name.clone(),
                    past::reach(observed, group, &self.criteria.of(&group.name), self.is_patient)?,
                ))
            })
            .collect();
        let measured = || look.groups.iter().filter(|group| group.commits.is_ok());
        let asked = self.asked.take_if(|_| measured().next().is_some());
        let end =
            asked.and_then(|asked| asked.until).map_or(observed.now(), |until| time::of(until).min(observed.now()));
        // Kafka takes times below 1 for requests of another kind.
        let asked_since = asked.map(|asked| time::timestamp((end - asked.length.as_secs_f64()).max(1.0)));
        if let Some(needed) = asked_since {
            let wanted = needed.min(time::timestamp(observed.now() - TREND_SPAN));
            for group in measured() {
                let reach = reaches.entry(group.name.clone()).or_insert(Reach { needed, wanted, ..Reach::default() });
                (reach.needed, reach.wanted) = (reach.needed.min(needed), reach.wanted.min(wanted));
            }
        }
        if reaches.is_empty() {
            return;
        }

        // Each step leaves a part of the time-out to those after it.
        let mut groups = cluster.within(cluster.time_left() / 2, |cluster| cluster.pasts(look, &reaches));
        // Only a group that is on its way to being abandoned is worth a wait for the brokers' clock.
        let is_excusing = |(name, past): (&Name, &Result<GroupPast, Fault>)| {
            let long_ago = observed.now() - self.criteria.of(name).abandoned_after.as_secs_f64() / 2.0;
            past.as_ref().is_ok_and(|past| time::of(past.used_at.unwrap_or(past.read_since)) < long_ago)
        };
        let least_patience = if groups.iter().any(is_excusing) { clock::BRIEF_PATIENCE } else { Duration::ZERO };
        clock::check_ours(cluster, look, &mut groups, least_patience);
        observed.add_past(Arc::new(GroupPasts { asked_since, until: look.taken_at, groups, times: Vec::new() }));
        let is_chart = asked.is_some_and(|asked| asked.is_chart);
        let dated =
            if is_chart { chart::partitions(observed) } else { past::partitions_with_rates(observed, &self.criteria) };
        let misdated = clock::misdated_topics(cluster, observed.latest(), dated);
        observed.add_misdated(misdated.keys().cloned());
        let last_wave = Instant::now() + cluster.time_left() / 3;
        for wave in waves(past::log_ends(observed, &self.criteria)) {
            if !search_until(cluster, observed, wave, &misdated, last_wave) {
                break;
            }
        }
        if let Some(since) = asked_since
            && is_chart
        {
            chart_past(cluster, observed, time::of(since)..=end, &misdated);
        }
    }
}

fn chart_past(
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    span: std::ops::RangeInclusive<f64>,
    misdated: &BTreeMap<Name, Fault>,
) {
    let (times, last_wave) = (chart::times(observed, span), Instant::now() + cluster.time_left() / 2);
    let size = (SEARCHES_AT_ONCE / chart::partitions(observed).len().max(1)).clamp(1, TIMES_AT_ONCE);
    // On an idle partition, the answers for the first few times make all later searches needless.
    let (first, rest) = times.split_at(times.len().min(size).min(3));
    let mut drawn = BTreeSet::new();
    for wave in [first].into_iter().chain(rest.chunks(size)) {
        drawn.extend(wave.iter().map(|time| time::timestamp(*time)));
        if !search_until(cluster, observed, chart::searches(observed, wave), misdated, last_wave) {
            break;
        }
    }
    observed.past.iter_mut().for_each(|past| Arc::make_mut(past).times = drawn.iter().copied().collect());

    let positions = chart::reads(observed);
    let reads = if positions.is_empty() { Vec::new() } else { cluster.read(positions, observed.latest(), &[]) };
    observed
        .probes
        .reads
        .extend(reads.into_iter().filter(|(_, read)| matches!(read, Read::Record(_) | Read::NothingBefore(_))));
}

/// A broker refuses a request that names a partition twice.
fn merged(searches: Searches) -> Searches {
    let mut by_time = BTreeMap::<_, BTreeSet<_>>::new();
    searches.into_iter().for_each(|(time, partitions)| by_time.entry(time).or_default().extend(partitions));
    by_time.into_iter().map(|(time, partitions)| (time, Vec::from_iter(partitions))).collect()
}

fn waves(searches: Searches) -> Vec<Searches> {
    let (mut waves, mut count) = (Vec::<Searches>::new(), 0);
    for search in searches {
        count += search.1.len();
        match waves.last_mut() {
            Some(wave) if count <= 4 * SEARCHES_AT_ONCE && wave.len() < 4 * TIMES_AT_ONCE => wave.push(search),
            _ => {
                count = search.1.len();
                waves.push(vec![search]);
            }
        }
    }
    waves
}

/// Sends one wave of searches, and returns whether there is time for another. A wave that timed out would still hold up later requests.
fn search_until(
    cluster: &mut impl Cluster,
    observed: &mut Observations,
    mut wave: Searches,
    misdated: &BTreeMap<Name, Fault>,
    last_wave: Instant,
) -> bool {
    let mut found = BTreeMap::new();
    for (time, partitions) in &mut wave {
        for (topic, partition) in partitions.extract_if(.., |(topic, _)| misdated.contains_key(topic)) {
            found.insert((topic.clone(), partition, *time), Err(misdated[&topic].clone()));
        }
    }
    found.append(&mut cluster.search(&wave));
    observed.add_search(found);
    Instant::now() < last_wave && !cluster.time_left().is_zero()
}

/// Makes the reads that `wanted` asks for.
pub fn read_records(
    observed: &mut Observations,
    mut read: impl FnMut(Vec<Position>, &Snapshot) -> Vec<(Position, Read)>,
    wanted: impl Fn(&Observations) -> Vec<Position>,
) {
    // A second round reads what the first has shown to be needed, such as the start of an open transaction.
    for _ in 0..2 {
        let positions: BTreeSet<_> = wanted(observed).into_iter().collect();
        if positions.is_empty() {
            break;
        }
        let reads = read(positions.into_iter().collect(), observed.latest());
        observed.probes.reads.extend(reads);
    }
}
