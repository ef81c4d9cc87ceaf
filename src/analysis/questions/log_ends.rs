//! For which times to search the logs, once a group's past has been read.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::ages;
use crate::analysis::activity::GroupActivity;
use crate::analysis::criteria::{Criteria, GroupCriteria};
use crate::analysis::facts::{self, MemberCommits, Partition, habit};
use crate::analysis::observations::Observations;
use crate::analysis::thresholds::*;
use crate::analysis::time::{self, Time};
use crate::analysis::{backlogs, change, reading, trend};
use crate::budget::MOST_SEARCHES;
use crate::parallel::{self, GROUPS_AT_ONCE};
use crate::snapshot::{Group, Searches, TopicPartition};

/// How many of a member's partitions to search, to see whether records waited between two commits that were far apart.
const PARTITIONS_OF_A_GAP: usize = 8;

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
        let partitions = backlogs::partitions(observed, group, &rows);
        for member in MemberCommits::of_group(&partitions) {
            if member.times.last().is_some_and(|last| is_recent(last.at)) && !is_calm(observed, &member) {
                let untested = member.partitions.iter().filter(|it| !it.ends.is_misdated);
                all.extend(untested.map(|it| (it.topic.clone(), it.number)));
            }
        }
    }
    all.into_iter().take(MOST_SEARCHES / 10).collect()
}

/// Gives the partitions that have not been written since a time. A commit at today's log end proves that, and so does a
/// look.
pub fn at_rest_since(observed: &Observations, since: Time) -> BTreeSet<TopicPartition> {
    let mut at_rest = BTreeSet::new();
    for (name, commits) in observed.activity.groups.values().flat_map(|group| &group.topics) {
        let Some(topic) = observed.activity.topics.get(name) else { continue };
        for (number, (list, ends)) in (0..).zip(commits.partitions.iter().zip(&topic.partitions)) {
            let Some(end) = ends.points.last().map(|point| point.end) else { continue };
            let is_committed = list.moves.last().is_some_and(|last| last.offset == end && last.at <= since);
            if is_committed || ends.first_seen(end - 1).is_some_and(|at| at <= since) {
                at_rest.insert((name.clone(), number));
            }
        }
    }
    at_rest
}

/// Gives the searches that the groups whose past was just read still need: first those for verdicts, then those only
/// for trends. The groups that most need a verdict come first, in case time runs out.
pub fn lacking(observed: &Observations, criteria: &Criteria) -> [Searches; 2] {
    let mut groups: Vec<_> = with_new_past(observed).collect();
    groups.sort_by_cached_key(|(group, activity)| {
        // Groups with members come first, and among them those whose commits have rested longest.
        let rest = observed.now() - activity.oldest_move_at().unwrap_or(0.0);
        (!group.has_members(), Reverse(rest as u64))
    });
    let of_groups = |groups: &[(&Group, &GroupActivity)]| {
        let mut wanted = [Wanted::new(observed), Wanted::new(observed)];
        for (group, activity) in groups {
            add_for_group(observed, (group, activity), &criteria.of(&group.name), &mut wanted);
        }
        wanted
    };
    let (mut for_verdicts, mut for_trends) = (Wanted::new(observed), Wanted::new(observed));
    for [of_verdicts, of_trends] in parallel::map_all_runs(&groups, GROUPS_AT_ONCE, of_groups) {
        for_verdicts.append(of_verdicts);
        for_trends.append(of_trends);
    }
    let mut room = MOST_SEARCHES - for_verdicts.count;
    let fits =
        |(_, partitions): &(_, BTreeSet<_>)| room.checked_sub(partitions.len()).map(|left| room = left).is_some();
    [for_verdicts.searches, for_trends.searches.into_iter().rev().filter(fits).collect()]
}

fn add_for_group(
    observed: &Observations,
    (group, activity): (&Group, &GroupActivity),
    criteria: &GroupCriteria,
    [for_verdicts, for_trends]: &mut [Wanted; 2],
) {
    let (now, recent) = (observed.now(), observed.recent_seconds());
    let partitions = backlogs::partitions(observed, group, &reading::of_group(observed, group, criteria));
    let mut needs_rates = observed.asked_since.is_some();
    for member in MemberCommits::of_group(&partitions).iter().filter(|member| !is_calm(observed, member)) {
        needs_rates = true;
        for_verdicts.add_for_waits(member, activity);
        if facts::is_beyond_any_poll(member, activity, now) {
            continue;
        }
        // The first round skipped the shortest age for a group that seemed to have stopped. This one has commits after
        // all.
        if group.is_known_to_be_empty() && !member.times.is_empty() {
            let unread = member.partitions.iter().filter(|it| it.backlog.is_some_and(|it| it.record_bytes.is_none()));
            unread.for_each(|partition| for_verdicts.add_exactly(partition, now - ages::limits(observed, criteria)[0]));
        }
        let mut compared = trend::compared_commits(member, now, recent);
        let earlier = trend::compared_commits(member, now, change::span(member)).into_iter();
        compared.splice(..0, earlier.filter(|commit| commit.at < now - TREND_SPAN.max(recent)));
        for (place, commit) in compared.iter().rev().enumerate() {
            let is_for_verdict = place < 2 && member.partitions.len() <= MOST_SEARCHES / 100;
            let wanted = if is_for_verdict { &mut *for_verdicts } else { &mut *for_trends };
            member.partitions.iter().for_each(|partition| wanted.add(partition, commit.at));
        }
    }
    for partition in partitions.iter().take_while(|_| needs_rates) {
        for_verdicts.add_exactly(partition, now - recent);
        super::chart::leaps(partition, observed.skips_since().min(now - recent))
            .for_each(|at| for_trends.add(partition, at));
    }
}

/// Whether unowned partitions get the same status for any wait from `LONG_WAIT` to three slow commits. One record then
/// gives the length of the wait, and the other partitions need no search.
fn needs_only_statuses(member: &MemberCommits, activity: &GroupActivity, now: Time) -> bool {
    let is_short = |gap: &habit::Gap| CRITICAL_INTERVALS * gap.longest_next_poll() <= LONG_WAIT;
    member.partitions.iter().all(|it| it.owner.is_none())
        && member.has_stopped_together()
        && member.partitions.iter().any(|it| it.backlog.is_some_and(|it| it.record_bytes.is_some()))
        && habit::gaps_that_count(member, activity, now).iter().all(is_short)
}

struct Wanted {
    now: Time,
    count: usize,
    searches: Searches,
}

impl Wanted {
    fn new(observed: &Observations) -> Self {
        Self { now: observed.now(), count: 0, searches: Searches::new() }
    }

    fn append(&mut self, other: Self) {
        for (time, partitions) in other.searches.into_iter().rev() {
            partitions.into_iter().for_each(|partition| self.insert(time, partition));
        }
    }

    fn insert(&mut self, time: Timestamp, partition: TopicPartition) {
        if self.count < MOST_SEARCHES {
            self.count += usize::from(self.searches.entry(time).or_default().insert(partition));
        }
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
        if !is_known && can_tell {
            let millisecond = (time * 1000.0).floor() / 1000.0;
            self.insert(time::timestamp(millisecond), (partition.topic.clone(), partition.number));
        }
    }

    /// Adds the searches that tell since when each record has waited, and whether records waited during earlier long gaps.
    fn add_for_waits(&mut self, member: &MemberCommits, activity: &GroupActivity) {
        let latest_long = |gaps: &[habit::Gap]| {
            Vec::from_iter(gaps.iter().rev().filter(|gap| gap.needs_proof).take(JOB_RUNS as usize).copied())
        };
        let gaps = latest_long(&habit::of_member(member));
        let needs_only_statuses = needs_only_statuses(member, activity, self.now);
        let is_a_little_old =
            |it: &&Partition| it.backlog.is_some_and(|it| !it.is_young && it.age.is_none_or(|age| age <= LONG_WAIT));
        if member.partitions.len() > 1 && member.partitions.iter().any(is_a_little_old) {
            for pause in habit::pauses(member, activity, self.now) {
                self.add_exactly(pause.partition, (pause.from - IN_DOUBT).floor());
                self.add_exactly(pause.partition, (pause.until - IN_DOUBT).floor());
            }
        }
        let waiting = member.partitions.iter().filter_map(|partition| Some((*partition, partition.backlog?)));
        for (index, (partition, backlog)) in waiting.enumerate() {
            let Some(last) = partition.commits.last() else { continue };
            let is_dated = backlog.is_stale
                || backlog.record_bytes.is_some()
                || backlog.age.is_some_and(|age| self.now - age <= last.at);
            let has_its_status = backlog.age.is_some_and(|age| age >= LONG_WAIT)
                && self.now - last.at <= CRITICAL_INTERVALS * SLOW_COMMIT_INTERVAL;
            if !(is_dated || (needs_only_statuses && has_its_status)) {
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
                latest_long(&habit::of_partition(partition)).iter().for_each(|gap| self.add_gap(partition, gap));
            }
        }
    }

    /// A search finds only the first offset after a time, which may be a marker. One a little later finds the next.
    fn add_gap(&mut self, partition: &Partition, gap: &habit::Gap) {
        for share in [0.0, 0.1] {
            self.add_exactly(partition, (gap.from + share * (gap.until - gap.from)).ceil());
        }
    }
}
