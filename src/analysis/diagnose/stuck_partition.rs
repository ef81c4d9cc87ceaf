//! A commit is halted while the group's others move.

use super::evidence::{self, SHOWN, each, places};
use super::{Case, Code, Finding, severity};
use crate::words::{count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.unexplained_halts();
    let Some(worst) = rows.first() else { return Vec::new() };
    let moving = case.rows(|row| case.is_moving(row));
    let summary = format!(
        "The commit on {} does not move, while the group commits on {}.",
        places(&rows),
        count(moving.len(), "other partition")
    );
    let mut finding = Finding::new(Code::StuckPartition, severity(&rows), &rows, summary)
        .seen(each(&rows, |row| {
            let owner = row.owner.as_deref().map_or("Its owner is unknown".to_owned(), |it| format!("Owned by {}", evidence::member(it)));
            Some(format!("at {} for {}, with {} to read. {owner}.", row.committed?, duration(case.halted(row)?), row.backlog()?))
        }))
        .seen(rows.iter().take(SHOWN).flat_map(|row| evidence::record(case, row)))
        .because("The consumer may be failing on that record again and again (a poison pill), or the partition is paused or its worker blocked.");
    if worst.owner.is_some() && !moving.iter().any(|row| row.owner == worst.owner) {
        finding = finding.because("Its owner moves no other partition, so a hung consumer looks the same; its log or a thread dump tells which.");
    }
    let offset = worst.record().map(|record| record.offset).or(worst.committed).unwrap_or_default();
    finding = finding.say(format!("Search the consumer's log for {} and offset {offset}.", worst.place()));
    if worst.record().is_some() && !case.criteria.show_values {
        finding = finding.say("See the record's value:").run("diagnose", &["--show-record"]);
    }
    vec![finding.may_be_slow_commits(case, &rows).offer_to_skip(worst)]
}
