//! A commit went back.

use super::evidence::{each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::Flag;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    // Where the log shrank, the commit has only followed it.
    let rows = case.rows(|row| row.flags.contains(Flag::Rewound) && !row.flags.contains(Flag::LogShrank));
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("The commit on {} went back, so records will be handled twice.", places(&rows));
    let finding = Finding::new(Code::OffsetsRewound, Severity::Warning, &rows, summary)
        .seen(each(&rows, |row| row.progress()?.rewind.map(|it| format!("from {} to {}.", it.from, it.to))))
        .because("The offsets were reset, or two applications commit to this group. A reset happens once; two writers go back and forth.")
        .say("If nobody meant to replay, look for a second user of this group id:")
        .run(Action::ListMembers);
    vec![finding]
}
