//! A log end went back, or the topic was re-created.

use super::evidence::{each, places};
use super::{Action, Case, Code, Finding, Severity};
use crate::analysis::{Flag, Row};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let (rows, shrink) = (case.flagged(Flag::LogShrank), |row: &Row| row.progress()?.shrink);
    let Some(worst) = rows.first() else { return Vec::new() };
    let has_id = case.observed.latest().topics.get(&worst.topic).is_some_and(|topic| topic.id.is_some());
    let (what, cause) = match (shrink(worst).is_some_and(|it| it.is_new_topic), has_id) {
        (true, _) => ("is that of a new topic", "The topic was deleted and made again: its id changed."),
        (false, true) => (
            "went back",
            "The topic is the same one, so its log was truncated: an unclean leader election, or a broker that lost its disk.",
        ),
        (false, false) => (
            "went back",
            "The topic was deleted and made again, or its log was truncated. This cluster gives no topic ids, which would tell.",
        ),
    };
    let summary = format!("The log end of {} {what}, and records are gone.", places(&rows));
    let finding = Finding::new(Code::LogShrank, Severity::Critical, &rows, summary)
        .seen(each(&rows, |row| shrink(row).map(|it| format!("the log end went from {} to {}.", it.from, it.to))))
        .because(cause)
        .say("Find the deletion or the election in the controller's log, and have the producers send again what is missing.")
        .say("Check that the commits still make sense:")
        .run(Action::ListLagging);
    vec![finding]
}
