//! A member has had a partition with records for long, and has never committed there.

use super::evidence::{self, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::Flag;
use crate::words::count;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows_for(Code::NeverCommits);
    if rows.is_empty() {
        return Vec::new();
    }
    let (summary, cause) = match case.group.rows.iter().all(|row| row.flags.contains(Flag::NoCommit)) {
        true => (
            format!("The group has never committed, so its lag on {} is unknown.", places(&rows)),
            "The application has enable.auto.commit=false and does not commit, keeps its offsets outside Kafka, or has not got past its first records.",
        ),
        false => (
            format!("The group commits elsewhere, but has never committed on {}.", places(&rows)),
            "The consumer does not mark that partition's records as done, has paused it, or has not got past its first records. With auto.offset.reset=latest, no record may have come there since it started.",
        ),
    };
    let finding = Finding::new(Code::NeverCommits, Severity::Warning, &rows, summary)
        .seen([format!("Records have waited for {}, and the log holds {}.", evidence::length_of_wait(&rows), count(evidence::backlog(&rows), "offset"))])
        .seen([evidence::owners(case, &rows)])
        .because(cause)
        .because("Without a commit, a restart falls back on auto.offset.reset, and skips or repeats records.")
        .say("Have it commit, if only so that its lag can be seen. Until then, its own metric records-lag-max shows whether it keeps up.");
    vec![finding]
}
