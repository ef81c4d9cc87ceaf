//! A commit leapt ahead in a way that consuming does not explain.

use super::evidence::{each, places};
use super::{Case, Code, Finding, Reset, Severity};
use crate::analysis::leaps::Sign;
use crate::words::{count, duration};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| row.progress().is_some_and(|it| it.latest_skip.is_some()));
    let Some((worst, skip)) = rows.first().and_then(|row| Some((row, row.progress()?.latest_skip?))) else {
        return Vec::new();
    };
    let ago = duration(case.observed.now() - skip.at);
    let summary =
        format!("The commit on {} leapt ahead {ago} ago, so records may not have been handled.", places(&rows));
    let finding = Finding::new(Code::OffsetsSkipped, Severity::Warning, &rows, summary)
        .seen(each(&rows, |row| {
            let skip = row.progress()?.latest_skip?;
            let gone = (row.log()?.start.min(skip.to) - skip.from).max(0);
            let gone = if gone > 0 { format!(" {gone} of them are no longer in the log.") } else { String::new() };
            Some(format!("from {} to {}, over {}.{gone}", skip.from, skip.to, count(skip.to - skip.from, "offset")))
        }))
        .because(match skip.skip.unwrap_or(Sign::BeyondItsPace) {
            Sign::FromExpired => "Retention had overtaken the commit, and auto.offset.reset or a reset moved it.",
            Sign::WithoutMembers => "The group had no members, so its offsets were probably reset. A consumer without membership that commits one big batch looks the same; its log tells which.",
            Sign::BeyondItsPace => "It is over ten times what the consumer had managed until then: a seek to the end, or records dropped unhandled.",
        });
    let back = worst.log().map_or(skip.from, |log| log.start.max(skip.from));
    match back < skip.to {
        true => vec![finding.plan(
            &format!("Only if the consumer's log shows that those on {} were not handled", worst.place()),
            &[worst],
            Reset::ToOffset(back),
        )],
        false => vec![finding.say("Restore the lost records from their source, if they matter.")],
    }
}
