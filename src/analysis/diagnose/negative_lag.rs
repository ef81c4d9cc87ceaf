//! A commit is beyond the log end.

use super::evidence::{each, places};
use super::{Case, Code, Finding, Reset, Severity};
use crate::analysis::Flag;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.flagged(Flag::Negative);
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("The commit on {} is beyond the log end, so records may be skipped.", places(&rows));
    let cause = match rows.iter().all(|row| row.flags.contains(Flag::LogShrank)) {
        true => "The log shrank under the commit: the topic was re-created, or its log truncated.",
        false => {
            "The topic was re-created, its log was truncated after an unclean leader election, or the offsets were set by hand or mirrored from another cluster. Offsets alone cannot tell which; the brokers' logs can."
        }
    };
    let finding = Finding::new(Code::NegativeLag, Severity::Critical, &rows, summary)
        .seen(each(&rows, |row| Some(format!("commit {}, log end {}, lag {}.", row.committed()?, row.log()?.high_watermark, row.lag()?))))
        .because(cause)
        .because("A consumer that starts now falls back on auto.offset.reset; one that starts after the log has grown skips all below the commit.")
        .plan("To read all that the log holds", &rows, Reset::NegativeToEarliest);
    vec![finding]
}
