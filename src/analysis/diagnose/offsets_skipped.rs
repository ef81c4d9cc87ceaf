//! A commit leapt ahead in a way that consuming does not explain.

use super::evidence::{each, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::Flag;
use crate::analysis::skip::Sign;
use crate::words::count;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.flagged(Flag::Skipped);
    let Some((worst, skip)) = rows.first().and_then(|row| Some((row, row.motion()?.skip?))) else { return Vec::new() };
    let summary = format!("The commit on {} leapt ahead, so records may not have been handled.", places(&rows));
    let finding = Finding::new(Code::OffsetsSkipped, Severity::Warning, &rows, summary)
        .seen(each(&rows, |row| {
            let skip = row.motion()?.skip?;
            Some(format!("from {} to {}, over {}.", skip.from, skip.to, count(skip.to - skip.from, "offset")))
        }))
        .because(match skip.sign {
            Sign::FromExpired => "The commit had fallen off the log, and auto.offset.reset or a reset moved it.",
            Sign::WithoutMembers => "The group had no members, so its offsets were probably reset. A consumer without membership that commits one big batch looks the same; its log tells which.",
            Sign::BeyondItsPace => "It is over ten times what the consumer had managed until then: a seek to the end, or records dropped unhandled.",
        })
        .reset(&format!("To read them again on {}", worst.place()), &[worst], &["--to-offset", &skip.from.to_string()]);
    vec![finding]
}
