//! Sentences and steps that several rules share.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Action, Case, Finding, Severity, longer_window};
use crate::analysis::Row;
use crate::analysis::past::LastCommit;
use crate::analysis::progress::turnover::BRIEF_SECONDS;
use crate::snapshot::{Member, TopicConfig};
use crate::words::{self, count, duration};

/// How many partitions get a line of their own.
pub const SHOWN: usize = 3;

/// Names the rows, as `a/0, a/1, a/2 and 4 more`.
pub fn places(rows: &[&Row]) -> String {
    let mut rows = rows.to_vec();
    let shown = rows.len().min(SHOWN);
    rows[..shown].sort_by_key(|row| row.partition_id());
    words::some_of(rows.iter().map(|row| row.place()))
}

/// A line for each of the first rows.
pub fn each(rows: &[&Row], line: impl Fn(&Row) -> Option<String>) -> Vec<String> {
    rows.iter().take(SHOWN).filter_map(|row| Some(format!("{}: {}", row.place(), line(row)?))).collect()
}

pub fn backlog(rows: &[&Row]) -> i64 {
    rows.iter().filter_map(|row| row.backlog()).fold(0, i64::saturating_add)
}

pub fn member(member: &Member) -> String {
    format!("{} on {} (consumer id {})", member.label(), member.host, member.consumer_id)
}

pub fn waited(rows: &[&Row]) -> String {
    let oldest = rows.iter().filter_map(|row| row.age_at_least()).reduce(f64::max);
    let at_least = if rows.iter().all(|row| row.age_seconds().is_some()) { "" } else { "at least " };
    let age = oldest
        .map_or("their age is unknown".to_owned(), |age| format!("the oldest is {at_least}{} old", duration(age)));
    format!("{} to read, and {age}.", count(backlog(rows), "offset"))
}

/// For how many seconds the longest of these halts is known to have lasted, with none of the commits moving.
pub fn halted_for(rows: &[&Row]) -> f64 {
    let longest = rows.iter().filter_map(|row| row.frozen_seconds().or(Some(row.halt()?.seconds))).fold(0.0, f64::max);
    let unchanged = rows.iter().filter_map(|row| row.last_commit()).map(|last| last.unchanged_seconds);
    unchanged.filter(|seconds| *seconds > 0.0).fold(longest, f64::min)
}

/// What the commit log adds on halted rows.
pub fn last_commit(case: &Case, rows: &[&Row]) -> Option<String> {
    let last = rows.iter().filter_map(|row| row.last_commit()).reduce(LastCommit::or_later)?;
    let (ago, unchanged) = (duration(last.seconds), duration(last.unchanged_seconds));
    // The commit log was read before a window, and says nothing of what was repeated in it.
    let window = case.history.reported_past().map_or(0.0, |past| case.history.seconds_since(past.until));
    match last.at {
        _ if last.unchanged_seconds == 0.0 => None,
        Some(_) if last.was_repeated && last.seconds - window < BRIEF_SECONDS => Some(format!(
            "The same offset has been committed again and again for {unchanged}, last {ago} ago, so a consumer still polls."
        )),
        Some(at) if last.was_repeated => {
            Some(format!("The last commit came at {at:.0}, {ago} ago, and only repeated the offset."))
        }
        Some(at) => Some(format!("The last commit came at {at:.0}, {ago} ago.")),
        None => Some(format!("No commit has come for over {ago}. A longer --since finds the last one.")),
    }
}

pub fn rhythm(case: &Case) -> Option<String> {
    case.group
        .progress
        .commit_interval
        .map(|seconds| format!("The group's members commit at least every {}.", duration(seconds)))
}

/// Who joined and left, and how long a rebalance has taken: after `since`, or else in the window.
pub fn turnover(case: &Case, since: Option<Timestamp>) -> Vec<String> {
    let Some(memory) = case.history.memory.groups.get(&case.group.name) else { return Vec::new() };
    let since =
        since.or(case.history.samples_of(&case.group.name).next().map(|first| first.taken_at)).unwrap_or_default();
    let (summary, mut lines) = (memory.turnover.summary(since), Vec::new());
    let who: BTreeSet<_> = memory.turnover.since(since).map(|change| change.member.label()).collect();
    if !who.is_empty() {
        let (joined, left) = (count(summary.joined, "member"), summary.left);
        lines.push(format!("Meanwhile {joined} joined and {left} left: {}.", words::some_of(who)));
    }
    if summary.rebalance_seconds > BRIEF_SECONDS {
        lines.push(format!(
            "A rebalance waited {} for a member that did not answer.",
            duration(summary.rebalance_seconds)
        ));
    }
    lines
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
    match case.history.probes.configs.get(&row.topic) {
        Some(Ok(config)) => format!("The retention of {} is {}.", row.topic, retention(config)),
        Some(Err(fault)) => format!("The retention of {} is unknown: {}", row.topic, fault.message),
        None => format!("The retention of {} was not read; laglens topic shows it.", row.topic),
    }
}

impl Finding {
    /// Owns up to the doubt in a halt that a member's rhythm has not confirmed.
    pub(super) fn may_be_slow_commits(self, case: &Case) -> Self {
        match (rhythm(case), self.severity) {
            (Some(rhythm), Severity::Critical) => self.seen([rhythm]),
            (Some(rhythm), _) => {
                self.seen([rhythm]).because("A restart or one slow poll looks the same, and ends by itself.")
            }
            (None, severity) => {
                let finding = self.because(
                    "The group's rhythm is unknown, so a consumer or a job that seldom commits looks the same.",
                );
                if severity == Severity::Critical { finding } else { finding.look_longer(case) }
            }
        }
    }

    pub(super) fn look_longer(self, case: &Case) -> Self {
        let window = longer_window(case.group.window_seconds, case.group.progress.commit_interval);
        self.say(format!("Look for {}:", duration(window.as_secs_f64()))).run(Action::DiagnoseFor(window))
    }
}
