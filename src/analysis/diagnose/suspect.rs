//! The record on which a stuck consumer may be failing, and when to offer to skip it.

use super::evidence::SHOWN;
use super::{Action, Case, Code, Finding, Reset, Suspect};

use crate::analysis::thresholds::IN_DOUBT;
use crate::analysis::{Flag, Kept, Row};
use crate::words::{self, count, duration};

/// Records that are this close in time can come in one poll, in any order.
const SAME_POLL_SECONDS: f64 = 1.0;

pub const UNREAD: &str = "No read has confirmed a record at the commit: what is left may be only transaction markers.";

/// Gives the stuck rows with the oldest unread records, the oldest first. A consumer that kept up met that record
/// first. The largest lag is no clue, since it is often on a partition that only starves.
pub fn suspects<'a>(rows: &[&'a Row]) -> Vec<&'a Row> {
    // A record without an age may be the oldest.
    let age = |row: &Row| row.age_seconds().unwrap_or(f64::INFINITY);
    let oldest = rows.iter().filter_map(|row| row.age_seconds()).fold(0.0, f64::max);
    let mut rows = Vec::from_iter(
        rows.iter().map(|row| (age(row), row.backlog(), *row)).filter(|it| it.0 >= oldest - SAME_POLL_SECONDS),
    );
    rows.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let mut rows = Vec::from_iter(rows.into_iter().map(|(.., row)| row));
    // A much quieter partition is unlikely to have the oldest record by chance, so it stands out.
    let stands_out = |first: &Row, other: &Row| {
        age(first).is_finite() && age(first) > age(other) && first.backlog() < other.backlog().map(|it| it / 2)
    };
    if rows.split_first().is_some_and(|(first, others)| others.iter().all(|other| stands_out(first, other))) {
        rows.truncate(1);
    }
    rows
}

impl Finding {
    /// Keeps the suspects for JSON and `--save-record`, and lists them only for `--show-record`.
    pub(super) fn keep_suspects(self, case: &Case, suspects: &[&Row]) -> Self {
        if case.criteria.kept == Kept::Totals {
            return self;
        }
        let read: Vec<_> = suspects.iter().filter_map(|row| Some((*row, row.record()?))).take(SHOWN).collect();
        let suspects = read.iter().map(|(row, record)| Suspect {
            partition: row.partition_id(),
            record: (*record).clone(),
            saved_in: None,
        });
        Self { suspects: suspects.collect(), ..self }
            .seen(read.is_empty().then(|| UNREAD.to_owned()))
            .seen(read.iter().filter(|_| case.criteria.show_values).flat_map(|(row, _)| record(case, row)))
    }

    /// Shows a single suspect, or names several, and sends the reader to the log that can convict one.
    pub(super) fn show(self, case: &Case, suspects: &[&Row]) -> Self {
        let finding = self.keep_suspects(case, suspects);
        let (finding, search) = match (suspects, &finding.suspects[..]) {
            (_, []) => return finding.say("Read the consumer's log."),
            ([row], [only]) => {
                let search = format!("Search the consumer's log for errors from offset {} on.", only.record.offset);
                (if case.criteria.show_values { finding } else { finding.seen(record(case, row)) }, search)
            }
            (_, several) => {
                let place = |Suspect { partition: (topic, number), record, .. }: &Suspect| {
                    format!("{topic}/{number} at offset {}", record.offset)
                };
                let tie = format!("No one record stands out: {}.", words::some_of(several.iter().map(place)));
                (finding.seen([tie]), "Search the consumer's log for errors from those offsets on.".to_owned())
            }
        };
        match case.criteria.show_values {
            true => finding.say(format!("{search} --save-record DIR keeps a record whole.")),
            false => finding.say(search).run(Action::ShowRecord),
        }
    }

    /// For a consumer that has stopped on several partitions. One record may block it, but most such stops have other
    /// causes, so the record is only named.
    pub(super) fn mention(self, case: &Case, suspects: &[&Row]) -> Self {
        let finding = self.keep_suspects(case, suspects);
        let ([row], [only]) = (suspects, &finding.suspects[..]) else { return finding };
        let step = format!("If it fails on a record, look at {} from offset {} on.", row.place(), only.record.offset);
        finding.say(step)
    }

    /// Offers a skip only where the evidence singles one record out.
    pub(super) fn offer_to_skip(self, case: &Case, suspects: &[&Row]) -> Self {
        // The bad record may be on another partition with records about as old, and this one only starves behind it.
        let oldest = suspects.iter().filter_map(|row| row.age_at_least()).fold(0.0, f64::max);
        let is_as_old = |row: &Row| match row.age_seconds() {
            Some(age) => age > IN_DOUBT && (age - oldest).abs() <= IN_DOUBT,
            None => row.age_at_least().is_some_and(|age| age >= IN_DOUBT),
        };
        let may_only_starve = case.found.iter().any(|finding| finding.code == Code::CrashLoop)
            || case.group.rows.iter().any(|row| !self.covers(row) && is_as_old(row));
        let ([row], false) = (suspects, may_only_starve) else {
            return self.say("Skip nothing until the log has named the record.");
        };

        // Below the log start, the record that was read is not the one at the commit.
        let (Some(_), Some(commit), false) = (row.record(), row.committed(), row.flags.contains(Flag::Expired)) else {
            return self;
        };
        let which = if row.may_hide_aborted_records() { "the next one, aborted or not," } else { "this one" };
        let purpose =
            format!("A later record may be at fault. Only if the log names {which} and you can afford to lose it");
        self.plan(&purpose, &[row], Reset::SkipRecord(commit))
    }
}

fn record(case: &Case, row: &Row) -> Vec<String> {
    let Some(record) = row.record() else { return Vec::new() };
    let mut facts = vec![format!("offset {}", record.offset)];
    facts.push(record.timestamp.map_or("no timestamp".to_owned(), |(time, _)| format!("written {time:.3}")));
    facts.extend(row.age_seconds().map(|age| format!("{} old", duration(age))));
    facts.push(count(record.size, "byte"));
    let mut value = None;
    if let Some(content) = record.content.as_ref()
        && case.criteria.show_keys
    {
        facts.push(content.key.as_ref().map_or("no key".to_owned(), |key| format!("key {key}")));
        let names: Vec<_> = content.header_names.iter().map(ToString::to_string).collect();
        facts.push(if names.is_empty() { "no headers".to_owned() } else { format!("headers {}", names.join(" ")) });
        value =
            Some(content.value.as_ref().map_or("It has no value.".to_owned(), |value| format!("Its value: {value}")));
    }
    let line = format!("The oldest unread record on {}: {}.", row.place(), facts.join(", "));
    let aborted = row.may_hide_aborted_records().then(|| {
        "Offsets before it hold no committed record. If they hold aborted ones, a read_uncommitted consumer (Java's default) gets those first, and may be stuck on one of them.".to_owned()
    });
    [line].into_iter().chain(if case.criteria.show_values { value } else { None }).chain(aborted).collect()
}
