//! Sentences and steps that several rules share.

use super::{Case, Finding};
use crate::analysis::{Flag, Row};
use crate::snapshot::{Member, TopicConfig};
use crate::words::{self, count, duration};

/// How many partitions get a line of their own.
pub const SHOWN: usize = 3;

/// `a/0, a/1, a/2 and 4 more`.
pub fn places(rows: &[&Row]) -> String {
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

/// The record at the commit, as a possible poison pill.
pub fn record(case: &Case, row: &Row) -> Vec<String> {
    let Some(record) = row.record() else {
        return vec![
            "No read has confirmed a record at the commit: what is left may be only transaction markers.".to_owned(),
        ];
    };
    let mut facts = vec![format!("offset {}", record.offset)];
    facts.push(record.timestamp.map_or("no timestamp".to_owned(), |(time, _)| format!("written {time:.3}")));
    facts.extend(row.age_seconds().map(|age| format!("{} old", duration(age))));
    facts.push(count(record.size, "byte"));
    let mut value = None;
    if let Some(content) = &record.content {
        facts.push(content.key.as_ref().map_or("no key".to_owned(), |key| format!("key {key}")));
        let names: Vec<_> = content.header_names.iter().map(ToString::to_string).collect();
        facts.push(if names.is_empty() { "no headers".to_owned() } else { format!("headers {}", names.join(" ")) });
        value =
            Some(content.value.as_ref().map_or("It has no value.".to_owned(), |value| format!("Its value: {value}")));
    }
    let line = format!("The record at the commit of {}: {}.", row.place(), facts.join(", "));
    let aborted = row.may_hide_aborted_records().then(|| {
        "Offsets before it hold no committed record. If they hold aborted ones, a read_uncommitted consumer (Java's default) gets those first, and may be stuck on one of them.".to_owned()
    });
    [line].into_iter().chain(value.filter(|_| case.criteria.show_values)).chain(aborted).collect()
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

/// Long enough to see a consumer that commits once a minute, and longer than the last.
pub fn longer_window(window_seconds: Option<f64>) -> String {
    window_seconds.map_or("30s".to_owned(), |seconds| format!("{}m", (seconds / 30.0).ceil().max(2.0)))
}

impl Finding {
    /// Unless another commit went through a whole cycle meanwhile.
    pub(super) fn may_be_slow_commits(self, case: &Case, rows: &[&Row]) -> Self {
        if rows.iter().all(|row| row.sat_out(case.group.last_cycle)) {
            return self;
        }
        let seconds = rows.iter().filter_map(|row| case.halted(row)).fold(0.0, f64::max);
        let caveat = format!(
            "A consumer that commits less often than every {} looks the same; a longer window tells them apart.",
            duration(seconds)
        );
        self.because(&caveat).look_longer(case)
    }

    pub(super) fn look_longer(self, case: &Case) -> Self {
        self.say("Watch for longer:").run("diagnose", &["--window", &longer_window(case.history.window_seconds())])
    }

    /// The plan, and then the same with `--execute`.
    pub(super) fn reset(self, purpose: &str, rows: &[&Row], how: &[&str]) -> Self {
        let mut partitions: Vec<_> = rows.iter().map(|row| (&row.topic, row.partition)).collect();
        partitions.sort();
        let mut arguments = Vec::new();
        for same in partitions.chunk_by(|a, b| a.0 == b.0) {
            let numbers: Vec<_> = same.iter().map(|(_, partition)| partition.to_string()).collect();
            // `--only` picks the same partitions, and keeps the command short.
            let whole = how.contains(&"--only") && same.len() > 10;
            let topic = if whole { same[0].0.to_string() } else { format!("{}:{}", same[0].0, numbers.join(",")) };
            arguments.extend(if topic.starts_with('-') {
                vec![format!("--topic={topic}")]
            } else {
                vec!["--topic".to_owned(), topic]
            });
        }
        arguments.extend(how.iter().map(|word| word.to_string()));
        let finding = self.say(format!("{purpose}, stop the group's consumers, read the plan, and then apply it:"));
        let finding = finding.run("reset-offsets", &arguments);
        arguments.push("--execute".to_owned());
        finding.run("reset-offsets", &arguments)
    }

    pub(super) fn offer_to_skip(self, row: &Row) -> Self {
        // Below the log start, the record that was read is not the one at the commit.
        match row.record().filter(|_| !row.flags.has(Flag::Expired)) {
            Some(_) if row.may_hide_aborted_records() => {
                self.reset("If the next record, aborted or not, may be lost", &[row], &["--skip-record"])
            }
            Some(record) => self.reset(
                &format!("If the record at offset {} may be lost", record.offset),
                &[row],
                &["--skip-record"],
            ),
            None => self,
        }
    }
}
