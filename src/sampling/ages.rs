//! The rounds that tell how old each backlog is, and so which groups are in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::ask::Questions;
use super::cluster::Cluster;
use crate::analysis::Observations;
use crate::analysis::questions::{KnownAges, SearchSet, ages, input, past, reads};
use crate::budget::FURTHER_ROUNDS_FOR_AGES;
use crate::parallel::{self, GROUPS_AT_ONCE};
use crate::snapshot::{Name, Position, Reach, Round};

/// What the ages leave open.
#[derive(Default)]
pub struct Doubts {
    /// The groups whose past is needed.
    pub reaches: BTreeMap<Name, Reach>,
    /// The groups with stale records that wait for nobody, and may be much older.
    pub unowned: Vec<Name>,
}

/// What the groups need from the next round, and the result for those that need nothing more.
#[derive(Default)]
struct Wishes {
    searches: SearchSet,
    reads: Vec<Position>,
    /// Indices of the groups that need another round.
    open: Vec<usize>,
    doubts: Doubts,
}

pub fn learn(questions: &Questions, cluster: &mut impl Cluster, observed: &mut Observations) -> Doubts {
    let criteria = observed.latest().groups.iter().map(|group| questions.criteria.of(&group.name));
    let limits = Vec::from_iter(BTreeSet::from_iter(criteria).iter().map(|it| ages::limits(observed, it)));
    let first_age = limits.iter().map(|limits| limits[0]).fold(f64::INFINITY, f64::min);
    let seconds = limits.iter().flatten().filter_map(|seconds| Duration::try_from_secs_f64(*seconds).ok());
    let age_limits = Vec::from_iter(BTreeSet::from_iter(seconds.chain(questions.age_limit)));

    let last_writes = input::last_writes(observed, &questions.criteria, questions.has_every_last_write);
    cluster.ask_for(
        observed,
        Round { age_limits: age_limits.clone(), last_writes, ..first_round(questions, observed, first_age) },
    );
    let (mut open, mut doubts) = (to_measure(questions, observed, first_age), Doubts::default());
    for rounds_left in (0..=FURTHER_ROUNDS_FOR_AGES).rev() {
        let (mut searches, mut reads, mut still_open) = (SearchSet::default(), BTreeSet::new(), Vec::new());
        let wishes_of = |groups: &[usize]| wishes(questions, observed, groups, rounds_left > 0);
        for wishes in parallel::map_all_runs(&open, GROUPS_AT_ONCE, wishes_of) {
            searches.append(wishes.searches);
            reads.extend(wishes.reads);
            still_open.extend(wishes.open);
            doubts.reaches.extend(wishes.doubts.reaches);
            doubts.unowned.extend(wishes.doubts.unowned);
        }
        let (searches, age_limits) = (searches.into_searches(), age_limits.clone());
        cluster.ask_for(observed, Round { searches, reads, age_limits, ..Round::default() });
        open = still_open;
    }
    if !questions.skips_past {
        for (group, reach) in input::reaches(observed, &input::suspects(observed, &questions.criteria)) {
            doubts.reaches.entry(group).or_insert(reach);
        }
    }
    doubts
}

/// The first round rests on the look alone. For a group that seems to have stopped, it also asks what would follow anyway.
fn first_round(questions: &Questions, observed: &Observations, first_age: f64) -> Round {
    let (mut round, mut searches, mut topics) = (Round::default(), SearchSet::default(), BTreeSet::new());
    for group in &observed.latest().groups {
        let (reads_all, seems_stopped) = (questions.reads_all_of(group), ages::seems_stopped(observed, group));
        // A group that seems stopped is searched at the second age at once, since records that old are past the first
        // too.
        let age =
            if seems_stopped { ages::limits(observed, &questions.criteria.of(&group.name))[1] } else { first_age };
        ages::search_lagging(observed, group, age, !reads_all, &mut searches);
        if reads_all {
            round.reads.extend(reads::all(observed, group));
        }
        let is_new = !observed.activity.groups.contains_key(&group.name);
        if seems_stopped && is_new && !questions.skips_past && ages::has_lag(observed, group) {
            round.expects_past |= group.external.is_none();
            topics.extend(group.topics());
            // This group's ages come from reads. One search still gives the rate at which each partition is written.
            if reads_all {
                ages::search_lagging(observed, group, observed.recent_seconds(), true, &mut searches);
            }
        }
    }
    round.reads.retain(|it| !observed.latest().other_topics.contains(&it.topic));
    topics
        .retain(|topic| observed.latest().topics.contains_key(*topic) && !observed.probes.configs.contains_key(*topic));
    Round { searches: searches.into_searches(), configs: topics.into_iter().cloned().collect(), ..round }
}

/// Gives the indices of the groups that the first round has not shown to be fine.
fn to_measure(questions: &Questions, observed: &Observations, first_age: f64) -> Vec<usize> {
    let (groups, may_be_in_doubt) = (&observed.latest().groups, ages::maybe_in_doubt(observed, first_age));
    let is_open =
        |index: usize| (questions.reads_all_of(&groups[index]) || may_be_in_doubt(&groups[index])).then_some(index);
    parallel::map_all((0..groups.len()).collect(), groups.len() > GROUPS_AT_ONCE, is_open)
        .into_iter()
        .flatten()
        .collect()
}

fn wishes(questions: &Questions, observed: &Observations, groups: &[usize], may_ask: bool) -> Wishes {
    let mut wishes = Wishes::default();
    for index in groups {
        let group = &observed.latest().groups[*index];
        let (criteria, reads_all) = (questions.criteria.of(&group.name), questions.reads_all_of(group));
        let known = KnownAges::of(observed, group, &criteria);
        let round = (&mut wishes.searches, &mut wishes.reads);
        if may_ask && ages::add_lacking(observed, group, &known, reads_all, round) {
            wishes.open.push(*index);
            continue;
        }
        let reach = past::reach(observed, group, &known.rows, &criteria, questions.is_patient);
        wishes.doubts.reaches.extend(reach.filter(|_| !questions.skips_past).map(|it| (group.name.clone(), it)));
        wishes.doubts.unowned.extend(known.rows.iter().any(ages::may_be_older).then(|| group.name.clone()));
    }
    wishes
}
