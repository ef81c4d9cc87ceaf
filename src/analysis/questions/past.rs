//! Whose past to read, how far back, and for which times to search the logs then.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::ages::{MOST_SEARCHES, Searches};
use crate::analysis::activity::GroupActivity;
use crate::analysis::criteria::{Criteria, GroupCriteria};
use crate::analysis::facts::{self, GroupFacts, MemberCommits, Partition, habit};
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::*;
use crate::analysis::time::{self, Time};
use crate::analysis::{abandoned, progress, reading, trend};
use crate::snapshot::{Group, LEAST_SILENCE, Reach, TopicPartition};

/// So much of the past is enough for a verdict, unless the group usually pauses for longer between commits.
const SETTLING_SECONDS: f64 = 300.0;
/// It takes a few runs of a job to learn how often it runs.
const JOB_SECONDS: f64 = 3600.0;
const JOB_RUNS: f64 = 4.0;
/// For a partition that nobody has read for long, so much of the past shows a nightly job, or that it is abandoned.
const DAYS_SECONDS: f64 = 8.0 * 86_400.0;
/// So many of a member's partitions are searched, to see whether records waited during its earlier long gaps.
const PARTITIONS_OF_A_GAP: usize = 8;

/// Says how much of a group's past is needed. It is `None` unless the group is in doubt. `is_patient` says that nobody
/// waits for the answer, so days of the past may take all the time that there is.
pub fn reach(observed: &Observations, group: &Group, criteria: &GroupCriteria, is_patient: bool) -> Option<Reach> {
    let rows = reading::of_group(observed, group, criteria);
    let in_doubt = rows.iter().filter(|row| progress::is_in_doubt(row, criteria) || progress::is_stranded(row));
    let is_unread_for_long = in_doubt.clone().any(|row| {
        progress::is_stranded(row)
            || (row.owner_count() == 0
                && row.age_at_least().is_some_and(|age| age >= criteria.at_most_the_limit(LONG_WAIT)))
    });
    if group.is_known_to_be_empty() && abandoned::is_console_consumer(&group.name) {
        return None;
    }
    let age = in_doubt
        .map(|row| row.age_at_least().or(row.searched_age().at_least).unwrap_or(SETTLING_SECONDS))
        .reduce(f64::max)?;
    let ago = |seconds: f64| time::timestamp((observed.now() - seconds).max(1.0));

    // Looks miss repeated commits, and members that leave at once. So a run that goes on reads what is new.
    let evidence = observed.activity.groups.get(&group.name).map(|it| &it.past);
    if let Some((evidence, read_at)) = evidence.and_then(|it| Some((it, it.tried_at()?))) {
        let elapsed = observed.now() - read_at;
        if group.is_share() || elapsed < (age / 8.0).clamp(LATE_SLACK, SETTLING_SECONDS) {
            return None;
        } else if evidence.known().is_some() && elapsed <= 2.0 * SETTLING_SECONDS {
            return Some(Reach {
                needed: ago(elapsed + IN_DOUBT),
                wanted: ago(elapsed + IN_DOUBT),
                ..Reach::default()
            });
        }
    }
    let wanted = match (is_unread_for_long, group.has_members()) {
        (true, _) => DAYS_SECONDS.max(JOB_RUNS * age),
        (false, true) => age.min(JOB_SECONDS) + TREND_SPAN,
        (false, false) => JOB_SECONDS,
    };
    let old = criteria.abandoned_after.as_secs_f64();
    let may_be_abandoned = rows.iter().any(|row| row.owner_count() == 0 && abandoned::has_waited(observed, row, old));
    let needed = match (is_unread_for_long && is_patient, may_be_abandoned) {
        (true, _) => DAYS_SECONDS,
        (false, true) => LEAST_SILENCE.as_secs_f64() + 1.0,
        (false, false) => (age + IN_DOUBT).min(SETTLING_SECONDS),
    };
    Some(Reach {
        needed: ago(needed),
        wanted: ago(wanted.max(needed)),
        needs_a_record: group.has_members() && age >= LONG_WAIT,
        old_before: may_be_abandoned.then(|| ago(old)),
        is_exhaustive: false,
    })
}

/// Gives the groups whose past was just read.
fn with_new_past(observed: &Observations) -> impl Iterator<Item = (&Group, &GroupActivity)> {
    let is_read = |group: &&Group| observed.past.as_ref().is_some_and(|it| it.of(&group.name).is_some());
    let groups = observed.latest().groups.iter().filter(is_read);
    groups.filter_map(|group| Some((group, observed.activity.groups.get(&group.name)?)))
}

/// Whether timestamps show that a member caught up at its last commit, which is all that the rules will ask.
fn is_calm(observed: &Observations, member: &MemberCommits) -> bool {
    let silence = member.times.last().map_or(f64::INFINITY, |last| observed.now() - last.at);
    let has_caught_up = |age| age < IN_DOUBT || (silence >= IN_DOUBT && age <= (silence + CLOCK_SKEW).min(LONG_WAIT));
    let lacks_an_age = |it: &&Partition| it.backlog.is_some_and(|backlog| backlog.is_undated || !it.has_commit);
    member.age().is_none_or(has_caught_up)
        && !member.partitions.iter().any(lacks_an_age)
        && observed.asked_since.is_none()
}

/// Gives the partitions of members at work whose rates and trends would rest on timestamps.
pub fn partitions_with_rates(observed: &Observations, criteria: &Criteria) -> Vec<TopicPartition> {
    let mut all = BTreeSet::new();
    let is_recent = |at: Time| observed.now() - at < RECENT;
    for (group, _) in with_new_past(observed).filter(|(_, activity)| activity.last_move_at().is_some_and(is_recent)) {
        let rows = reading::of_group(observed, group, &criteria.of(&group.name));
        let partitions = progress::partitions(observed, group, &rows);
        for member in MemberCommits::of_group(&partitions) {
            if member.times.last().is_some_and(|last| is_recent(last.at)) && !is_calm(observed, &member) {
                let untested = member.partitions.iter().filter(|it| !it.ends.is_misdated);
                all.extend(untested.map(|it| (it.topic.clone(), it.number)));
            }
        }
    }
    all.into_iter().take(MOST_SEARCHES / 10).collect()
}

/// Gives the searches that the facts and trends of the groups whose past was just read still lack. Where not all can be
/// made, those for verdicts come first, and among them those of the groups that most need one.
pub fn log_ends(observed: &Observations, criteria: &Criteria) -> Searches {
    let (mut for_verdicts, mut for_trends) = (Wanted::new(observed), Wanted::new(observed));
    let mut groups: Vec<_> = with_new_past(observed).collect();
    groups.sort_by_cached_key(|(group, activity)| {
        // A group that runs has more to tell apart, and the longer its commits rest, the likelier is an outage.
        let rest = observed.now() - activity.oldest_move_at().unwrap_or(0.0);
        (!group.has_members(), Reverse(rest as u64))
    });
    for (group, activity) in groups {
        let criteria = &criteria.of(&group.name);
        let partitions = progress::partitions(observed, group, &reading::of_group(observed, group, criteria));
        let (facts, mut needs_rates) =
            (GroupFacts::new(activity, observed.now(), criteria), observed.asked_since.is_some());
        for member in MemberCommits::of_group(&partitions).iter().filter(|member| !is_calm(observed, member)) {
            needs_rates = true;
            for_verdicts.add_for_waits(member);
            if facts.of_member(member).iter().flatten().any(|it| it.silence > LONGEST_POLL) {
                continue;
            }
            let compared = trend::compared_commits(member, observed.now(), observed.recent_seconds());
            for (place, commit) in compared.iter().rev().enumerate() {
                let wanted = if place < 2 && member.partitions.len() <= MOST_SEARCHES / 100 {
                    &mut for_verdicts
                } else {
                    &mut for_trends
                };
                member.partitions.iter().for_each(|partition| wanted.add(partition, commit.at));
            }
        }
        if !needs_rates {
            continue;
        }
        for partition in &partitions {
            for_verdicts.add_exactly(partition, observed.now() - observed.recent_seconds());
            super::chart::leaps(partition, observed.now() - observed.recent_seconds())
                .for_each(|at| for_trends.add(partition, at));
        }
    }
    let mut room = MOST_SEARCHES - for_verdicts.count;
    let fits = |(_, partitions): &(_, Vec<_>)| room.checked_sub(partitions.len()).map(|left| room = left).is_some();
    [for_verdicts.into_searches(), for_trends.into_searches().into_iter().filter(fits).collect()].concat()
}

/// The partitions to search, by the millisecond.
struct Wanted {
    now: Time,
    count: usize,
    searches: BTreeMap<i64, BTreeSet<TopicPartition>>,
}

impl Wanted {
    fn new(observed: &Observations) -> Self {
        Self { now: observed.now(), count: 0, searches: BTreeMap::new() }
    }

    /// Whole seconds let the commits of many partitions and groups share a request.
    fn add(&mut self, partition: &Partition, time: Time) {
        if partition.ends.closely(time).is_none() {
            self.add_exactly(partition, time.ceil());
        }
    }

    fn add_exactly(&mut self, partition: &Partition, time: Time) {
        let is_known = partition.ends.exactly(time).is_some()
            || partition.ends.before(time).is_some_and(|it| it.was_seen() || time - it.at < 0.002);
        let can_tell =
            (1.0..self.now).contains(&time) && !partition.ends.points.is_empty() && !partition.ends.is_misdated;
        if !is_known && can_tell && self.count < MOST_SEARCHES {
            let partitions = self.searches.entry((time * 1000.0) as i64).or_default();
            self.count += usize::from(partitions.insert((partition.topic.clone(), partition.number)));
        }
    }

    /// Adds the searches that tell since when each record has waited, and whether records waited during earlier long gaps.
    fn add_for_waits(&mut self, member: &MemberCommits) {
        let latest_long =
            |gaps: Vec<habit::Gap>| gaps.into_iter().rev().filter(habit::Gap::is_long).take(JOB_RUNS as usize);
        let gaps: Vec<_> = latest_long(habit::of_member(member)).collect();
        let waiting = member.partitions.iter().filter_map(|partition| Some((*partition, partition.backlog?)));
        for (index, (partition, backlog)) in waiting.enumerate() {
            let Some(last) = partition.commits.last() else { continue };
            let is_dated = backlog.is_stale
                || backlog.record_bytes.is_some()
                || backlog.age.is_some_and(|age| self.now - age <= last.at);
            if !is_dated {
                self.add_exactly(partition, last.at.ceil());
            }
            if let Some(at) =
                backlog.written_at.filter(|at| self.now - at > RESTART && facts::stands_alone(partition, &backlog, *at))
                && (partition.owner.is_some() || partition.logged_at.is_some_and(|logged| logged > last.at))
            {
                for time in [at - IN_DOUBT + 1.0, at + IN_DOUBT + 1.0] {
                    self.add_exactly(partition, time.floor());
                }
            }
            if index < PARTITIONS_OF_A_GAP {
                gaps.iter().for_each(|gap| self.add_gap(partition, gap));
            }
            if self.now - last.at > RESTART && !member.after(last.at).is_empty() {
                latest_long(habit::of_partition(partition)).for_each(|gap| self.add_gap(partition, &gap));
            }
        }
    }

    /// A search finds only the first offset after a time, which may be a marker. One a little later finds the next.
    fn add_gap(&mut self, partition: &Partition, gap: &habit::Gap) {
        for share in [0.0, 0.1] {
            self.add_exactly(partition, (gap.from + share * (gap.until - gap.from)).ceil());
        }
    }

    /// The latest come first.
    fn into_searches(self) -> Searches {
        let search = |(millis, partitions): (i64, BTreeSet<_>)| {
            (time::timestamp(millis as f64 / 1000.0), Vec::from_iter(partitions))
        };
        self.searches.into_iter().rev().map(search).collect()
    }
}
