//! Whose past to read, how far back, and for which times to search the logs then.

use std::collections::{BTreeMap, BTreeSet};

use super::ages::{MOST_SEARCHES, Searches};
use crate::analysis::criteria::{Criteria, GroupCriteria};
use crate::analysis::facts::{self, GroupFacts, MemberCommits, Partition, habit};
use crate::analysis::history::History;
use crate::analysis::thresholds::*;
use crate::analysis::time::{self, Time};
use crate::analysis::{abandoned, progress, reading, trend};
use crate::snapshot::{Group, Reach, TopicPartition};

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
pub fn reach(history: &History, group: &Group, criteria: &GroupCriteria, is_patient: bool) -> Option<Reach> {
    let rows = reading::of_group(history, group, criteria);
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
    let ago = |seconds: f64| time::timestamp((history.now() - seconds).max(1.0));

    // Looks miss repeated commits, and members that leave at once. So a run that goes on reads what is new.
    if let Some((read_at, outcome)) = history.activity.groups.get(&group.name).and_then(|it| it.commit_log.as_ref()) {
        let elapsed = history.now() - read_at;
        if group.is_share() || elapsed < (age / 8.0).clamp(LATE_SLACK, SETTLING_SECONDS) {
            return None;
        } else if outcome.is_ok() && elapsed <= 2.0 * SETTLING_SECONDS {
            return Some(Reach {
                needed: ago(elapsed + IN_DOUBT),
                wanted: ago(elapsed + IN_DOUBT),
                needs_a_record: false,
            });
        }
    }
    let wanted = match (is_unread_for_long, group.has_members()) {
        (true, _) => DAYS_SECONDS.max(JOB_RUNS * age),
        (false, true) => age.min(JOB_SECONDS) + TREND_SPAN,
        (false, false) => JOB_SECONDS,
    };
    Some(Reach {
        needed: ago(if is_unread_for_long && is_patient {
            DAYS_SECONDS
        } else {
            (age + IN_DOUBT).min(SETTLING_SECONDS)
        }),
        wanted: ago(wanted),
        needs_a_record: group.has_members() && age >= LONG_WAIT,
    })
}

/// Gives the searches that the facts and trends of the groups whose past was just read still lack.
pub fn log_ends(history: &History, criteria: &Criteria) -> Searches {
    let (mut for_verdicts, mut for_trends) = (Wanted::new(history), Wanted::new(history));
    let groups = history
        .latest()
        .groups
        .iter()
        .filter(|group| history.past.as_ref().is_some_and(|it| it.of(&group.name).is_some()));
    for group in groups {
        let Some(activity) = history.activity.groups.get(&group.name) else { continue };
        let criteria = &criteria.of(&group.name);
        let partitions = progress::partitions(history, group, &reading::of_group(history, group, criteria));
        let (facts, mut needs_rates) =
            (GroupFacts::new(activity, history.now(), criteria), history.asked_since.is_some());
        for member in MemberCommits::of_group(&partitions) {
            // Timestamps show that it caught up at its last commit, and that is all that the rules will ask.
            let silence = member.times.last().map_or(f64::INFINITY, |last| history.now() - last.at);
            let is_calm = member.age().is_none_or(|age| {
                age < IN_DOUBT || (silence >= IN_DOUBT && age <= (silence + CLOCK_SKEW).min(LONG_WAIT))
            });
            let lacks_an_age = member
                .partitions
                .iter()
                .any(|it| it.backlog.is_some_and(|backlog| backlog.is_undated || !it.has_commit));
            if is_calm && !lacks_an_age && history.asked_since.is_none() {
                continue;
            }
            needs_rates = true;
            for_verdicts.add_for_waits(&member);
            if facts.of_member(&member).iter().flatten().any(|it| it.silence > LONGEST_POLL) {
                continue;
            }
            let compared = trend::compared_commits(&member, history.now(), history.recent_seconds());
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
            for_verdicts.add_exactly(partition, history.now() - history.recent_seconds());
            super::chart::leaps(partition, history.now() - history.recent_seconds())
                .for_each(|at| for_trends.add(partition, at));
        }
    }
    let (mut searches, mut count) = (Searches::new(), 0);
    for search in for_verdicts.into_searches().into_iter().chain(for_trends.into_searches()) {
        count += search.1.len();
        if count <= MOST_SEARCHES {
            searches.push(search);
        }
    }
    searches
}

/// The partitions to search, by the millisecond.
struct Wanted {
    now: Time,
    searches: BTreeMap<i64, BTreeSet<TopicPartition>>,
}

impl Wanted {
    fn new(history: &History) -> Self {
        Self { now: history.now(), searches: BTreeMap::new() }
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
        if !is_known && (1.0..self.now).contains(&time) && !partition.ends.points.is_empty() {
            self.searches
                .entry((time * 1000.0) as i64)
                .or_default()
                .insert((partition.topic.clone(), partition.number));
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
