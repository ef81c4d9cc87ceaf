//! Sentences and steps that several findings share.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Action, Case, Finding, Severity, Step, longer_window};
use crate::analysis::facts::Facts;
use crate::analysis::thresholds::{IN_DOUBT, NEAR_RETENTION, SAME_COMMIT};
use crate::analysis::{LastCommit, Row, time};
use crate::snapshot::{Member, TopicConfig};
use crate::words::{self, count, duration};

/// How many partitions get a line of their own.
pub const SHOWN: usize = 3;
/// How many characters a list of partitions may spend on repeating its topic.
const REPEATED_NAMES: usize = 36;
/// Consumers that committed steadily for longer than these seconds are taken for a service.
const LONGEST_RUN_OF_A_JOB: f64 = 300.0;

/// Names the rows, as `a/0, a/1, a/2 and 4 more`. A long topic is named once, as `3 partitions of TOPIC`.
pub fn places(rows: &[&Row]) -> String {
    let mut rows = rows.to_vec();
    let shown = rows.len().min(SHOWN);
    rows[..shown].sort_by_key(|row| row.partition_id());
    let topic = rows.first().map(|row| &row.topic).filter(|topic| rows.iter().all(|row| row.topic == **topic));
    match topic.filter(|topic| shown > 1 && shown * topic.len() > REPEATED_NAMES) {
        Some(topic) if rows.len() > SHOWN => format!("{} partitions of {topic}", rows.len()),
        Some(topic) => format!("partitions {} of {topic}", words::some_of(rows.iter().map(|row| row.partition))),
        None => words::some_of(rows.iter().map(|row| std::fmt::from_fn(move |out| write!(out, "{}", row.place())))),
    }
}

/// A line for each of the first rows.
pub fn each(rows: &[&Row], line: impl Fn(&Row) -> Option<String>) -> Vec<String> {
    rows.iter().take(SHOWN).filter_map(|row| Some(format!("{}: {}", row.place(), line(row)?))).collect()
}

pub fn backlog(rows: &[&Row]) -> i64 {
    rows.iter().filter_map(|row| row.backlog()).fold(0, i64::saturating_add)
}

/// A consumer id is long, so it is added only where another member has the same name and host.
pub fn member(case: &Case, member: &Member) -> String {
    let all = case.group.membership.iter().flat_map(|it| &it.members);
    match all.filter(|it| it.label() == member.label() && it.host == member.host).count() {
        0 | 1 => format!("{} on {}", member.label(), member.host),
        _ => format!("{} on {} (consumer id {})", member.label(), member.host, member.consumer_id),
    }
}

/// Names the owners of the rows, each once.
pub fn owners(case: &Case, rows: &[&Row]) -> String {
    let owners: BTreeMap<_, _> =
        rows.iter().filter_map(|row| row.owner.as_deref()).map(|it| (&it.consumer_id, it)).collect();
    match Vec::from_iter(owners.into_values())[..] {
        [] => "The owner is unknown.".to_owned(),
        [only] => format!("Owned by {}.", member(case, only)),
        ref several => format!("Owned by {}.", on_hosts(several.iter().copied())),
    }
}

pub fn on_hosts<'a>(members: impl Iterator<Item = &'a Member>) -> String {
    words::some_of(members.map(|member| format!("{} on {}", member.label(), member.host)))
}

pub fn waited(rows: &[&Row]) -> String {
    let oldest = rows.iter().filter_map(|row| row.age_at_least()).reduce(f64::max);
    let at_least = if rows.iter().all(|row| row.age_seconds().is_some()) { "" } else { "at least " };
    let age = oldest
        .map_or("their age is unknown".to_owned(), |age| format!("the oldest is {at_least}{} old", duration(age)));
    format!("{} to read, and {age}.", count(backlog(rows), "offset"))
}

/// Gives the seconds for which the longest of these waits is known to have lasted.
pub fn stuck_for(rows: &[&Row]) -> f64 {
    rows.iter().filter_map(|row| Some(row.facts()?.wait)).fold(0.0, f64::max)
}

/// The longest wait in words, with "at least" if its start was not seen.
pub fn length_of_wait(rows: &[&Row]) -> String {
    let longest = rows.iter().filter_map(|row| row.facts()).max_by(|a, b| a.wait.total_cmp(&b.wait));
    longest.map_or(duration(0.0), Facts::length_of_wait)
}

/// Says when the last commit on these rows came. The group's other partitions may have had later ones.
pub fn last_commit(case: &Case, rows: &[&Row]) -> Option<String> {
    let last = rows.iter().filter_map(|row| row.last_commit()).reduce(LastCommit::or_later)?;
    let ago = duration(last.seconds);
    let Some(at) = last.at.map(time::timestamp) else {
        return Some(format!("No commit has come there for over {ago}. A longer --since finds the last one."));
    };
    let unread = case.activity()?.past.tried_at().map_or(0.0, |read_at| case.observed.now() - read_at);
    Some(match last.unchanged_seconds - last.seconds > SAME_COMMIT {
        true if last.seconds - unread < IN_DOUBT => {
            format!("The same offset was committed again {ago} ago, so a consumer still polls.")
        }
        true => format!("The last commit there came at {at:.0}, {ago} ago, and only repeated the offset."),
        false => format!("The last commit there came at {at:.0}, {ago} ago."),
    })
}

pub fn interval(rows: &[&Row]) -> Option<String> {
    let seconds = rows.iter().filter_map(|row| row.facts()?.interval).reduce(f64::max)?;
    Some(format!("Before that, records waited up to about {} for a commit.", duration(seconds)))
}

/// Says who joined and left in the last `seconds`.
pub fn turnover(case: &Case, seconds: f64) -> Option<String> {
    let members = &case.activity()?.members;
    let earlier = members.up_to(case.observed.now() - seconds).len().max(1);
    let mut known: BTreeSet<_> =
        members.changes().iter().take(earlier).flat_map(|it| &it.members).map(|it| &it.consumer_id).collect();
    let changes = members.changes().get(earlier..)?;
    let joined: Vec<_> = changes.iter().flat_map(|it| &it.members).filter(|it| known.insert(&it.consumer_id)).collect();
    let left: usize = changes.iter().map(|change| change.left.len()).sum();
    let rebalances = count(changes.iter().filter(|change| change.is_rebalance).count(), "time");
    let who: BTreeSet<_> = joined.iter().map(|member| member.label()).collect();
    let who = if (1..=2).contains(&who.len()) { format!(" ({})", words::some_of(who)) } else { String::new() };
    (!changes.is_empty())
        .then(|| format!("Meanwhile the members changed {rebalances}: {} joined{who}, and {left} left.", joined.len()))
}

/// As `3 of the 5 members are idle`. `None` if each has a partition.
pub fn idle_members(case: &Case) -> Option<String> {
    let members = &case.group.membership.as_ref()?.members;
    let idle = Some(members.iter().filter(|member| member.partitions.is_empty()).count()).filter(|idle| *idle > 0)?;
    Some(format!("{idle} of the {} members {} idle", members.len(), if idle == 1 { "is" } else { "are" }))
}

pub fn retention(config: &TopicConfig) -> String {
    let time = config.retention_ms.map(|millis| duration(millis as f64 / 1000.0));
    let limits: Vec<_> =
        time.into_iter().chain(config.retention_bytes.map(|bytes| format!("{bytes} bytes a partition"))).collect();
    match limits.is_empty() || !config.deletes() {
        true => format!("no limit (cleanup.policy={})", config.cleanup_policy),
        false => limits.join(" or "),
    }
}

pub fn retention_of(case: &Case, row: &Row) -> String {
    match case.observed.probes.configs.get(&row.topic) {
        Some(Ok(config)) => format!("The retention of {} is {}.", row.topic, retention(config)),
        Some(Err(fault)) => format!("The retention of {} is unknown: {}", row.topic, fault.message),
        None => format!("The retention of {} was not read; laglens topic shows it.", row.topic),
    }
}

/// Whether the commit moved on for a good while before this wait, with no pause like it. Such a wait is not on purpose.
fn was_steady(case: &Case, row: &Row) -> bool {
    let commits = case.activity().and_then(|it| it.topics.get(&row.topic)?.partitions.get(row.partition as usize));
    let times = Vec::from_iter(commits.into_iter().flat_map(|it| &it.moves).filter(|it| it.is_exact()).map(|it| it.at));
    let [first, _, _, .., last] = times[..] else { return false };
    let pauses = times.windows(2).map(|pair| pair[1] - pair[0]);
    // Without an owner, a short spell of commits may have been one run of a job.
    let least = if row.owner.is_some() { 3.0 * IN_DOUBT } else { LONGEST_RUN_OF_A_JOB };
    last - first >= least && pauses.fold(0.0, f64::max) <= IN_DOUBT
}

impl Finding {
    /// Admits that a slow committer looks the same, unless the member's commit interval rules that out.
    pub(super) fn may_be_slow_commits(self, rows: &[&Row]) -> Self {
        match (interval(rows), self.severity) {
            (Some(interval), Severity::Critical) => self.seen([interval]),
            (Some(interval), _) => {
                self.seen([interval]).because("A restart or one slow poll looks the same, and ends by itself.")
            }
            (None, _) if !rows.iter().filter_map(|row| row.facts()).any(|facts| facts.knows_past) => {
                self.because("A consumer that commits seldom looks the same, and its past could not be read.")
            }
            (None, _) => self.because("A job that seldom runs looks the same, but it was not seen to pause before."),
        }
    }

    /// Suggests a `max-age`, since only the group's owner can say that a wait is meant. `when` describes that case.
    pub(super) fn offer_a_limit(mut self, case: &Case, rows: &[&Row], when: &str) -> Self {
        if case.group.criteria.has_max_age || rows.iter().all(|row| was_steady(case, row)) {
            return self;
        }
        let waits = rows.iter().flat_map(|row| [row.age_at_least(), row.facts().and_then(|facts| facts.interval)]);
        let age = waits.flatten().fold(0.0, f64::max);
        let mut usual = [15, 60, 6 * 60, 26 * 60, 8 * 24 * 60].map(Duration::from_mins).into_iter();
        let limit = usual.find(|limit| limit.as_secs_f64() > 1.05 * age).unwrap_or(Duration::from_hours(32 * 24));
        // A limit beyond the retention would excuse a wait that loses records.
        let retentions = rows.iter().filter_map(|row| case.observed.config(&row.topic)?.time_limit());
        let longest = NEAR_RETENTION * retentions.fold(f64::INFINITY, f64::min);
        let limit = if limit.as_secs_f64() > longest { Duration::from_mins(longest as u64 / 60) } else { limit };
        if limit.as_secs_f64() <= age {
            return self;
        }
        self = self.say(format!("If {when}, add this to the --limits file:"));
        self.next_steps.push(Step::Declare(limit));
        self
    }

    pub(super) fn look_longer(self, case: &Case) -> Self {
        let window = longer_window(case.observed.sampled_seconds(), case.group.commit_interval());
        self.say(format!("Look for {}:", duration(window.as_secs_f64()))).run(Action::DiagnoseFor(window))
    }
}
