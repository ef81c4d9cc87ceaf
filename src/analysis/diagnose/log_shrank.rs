//! A log end went back, or the topic was made anew.

use super::evidence::{each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::Flag;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.flagged(Flag::LogShrank);
    let Some(worst) = rows.first() else { return Vec::new() };
    let mut ids: Vec<_> = case.history.samples().filter_map(|sample| sample.topics.get(&worst.topic)?.id).collect();
    ids.dedup();
    let (what, cause) = match ids.len() {
        0 => (
            "went back",
            "The topic was deleted and made again, or its log was truncated. This cluster gives no topic ids, which would tell.",
        ),
        1 => (
            "went back",
            "The topic is the same one, so its log was truncated: an unclean leader election, or a broker that lost its disk.",
        ),
        _ => ("is that of a new topic", "The topic was deleted and made again: its id changed."),
    };
    let summary = format!("The log end of {} {what}, and records are gone.", places(&rows));
    let finding = Finding::new(Code::LogShrank, Severity::Critical, &rows, summary)
        .seen(each(&rows, |row| row.shrink().map(|(from, to)| format!("the log end went from {from} to {to}."))))
        .because(cause)
        .say("Find the deletion or the election in the controller's log, and have the producers send again what is missing.")
        .say("Check that the commits still make sense:")
        .run(Action::ListLagging);
    vec![finding]
}
