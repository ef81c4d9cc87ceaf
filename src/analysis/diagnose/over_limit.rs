//! A group breaks a limit that its owner has declared.

use super::evidence::SHOWN;
use super::{Case, Code, Finding, Severity};
use crate::analysis::answer::Answer;
use crate::analysis::limits::{Counting, LOST};
use crate::analysis::violation::Violation;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let Some(entry) = &case.group.entry else { return Vec::new() };
    let mut violations = Vec::new();
    Counting::default().ask(&entry.limits, case.group, &mut |condition, limit, row, answer| {
        // Lost records break every limit, and have a finding of their own.
        if let Answer::Violated(value, remark) = answer
            && answer != LOST
        {
            let (group, partition) = (case.group.name.clone(), row.map(|row| row.partition_id()));
            violations.push((Violation { condition, group, partition, value, limit, remark }, row));
        }
    });
    violations.sort_by(|(a, _), (b, _)| a.condition.cmp(b.condition).then(b.size().total_cmp(&a.size())));
    let of_one_limit = violations.chunk_by(|(a, _), (b, _)| a.condition == b.condition).map(|all| {
        let (worst, rows) = (&all[0].0, Vec::from_iter(all.iter().filter_map(|(_, row)| *row)));
        let limit = worst.limit.map_or(String::new(), |limit| limit.to_string());
        let summary =
            format!("The group breaks its limit {} = {limit} ({}).", worst.condition, entry.place_of(worst.condition));
        let evidence = all.iter().take(SHOWN).map(|(it, _)| {
            let place = it.partition.as_ref().map_or("It".to_owned(), |(topic, number)| format!("{topic}/{number}"));
            format!("{place} {}.", it.what_was_found())
        });
        let finding = Finding::new(Code::OverLimit, Severity::Critical, &rows, summary).seen(evidence);
        if worst.condition == "max-silence" {
            return finding
                .because("Its producer has stopped, or a stage before that one.")
                .say("Call the owner of the producer. If this is harmless, raise the limit.");
        }
        match case.found.iter().find(|other| other.code.is_about_a_wait() || other.severity > Severity::Info) {
            Some(other) => finding.because(&format!("See the finding {}.", other.code.name())),
            None => finding.because(
                "Nothing else was found to be wrong, so the limit may be too tight for how often the group commits.",
            ),
        }
        .say("Mend the cause. If this is harmless, raise the limit.")
    });
    of_one_limit.collect()
}
