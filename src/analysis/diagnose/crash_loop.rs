//! Members keep joining and soon leaving, and none gets past a commit.

use super::evidence::{self, places};
use super::suspect::suspects;
use super::{Case, Code, Finding, severity};
use crate::analysis::progress::HaltKind;
use crate::words::duration;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.halted(&[HaltKind::CrashLoop]);
    let Some(since) = rows.iter().filter_map(|row| Some(row.wait()?.since)).min() else { return Vec::new() };
    let suspects = suspects(&rows);
    let (seconds, places) = (duration(evidence::halted_for(&suspects)), places(&rows));
    let memory = case.history.memory.groups.get(&case.group.name);
    let was_seen_whole = memory.is_some_and(|memory| memory.turnover.summary(since).came_and_went > 0);
    let summary = match was_seen_whole {
        true => format!("Consumers keep starting and dying, and for {seconds} none has got further on {places}."),
        false => format!(
            "A consumer died without leaving the group, and old records on {places} suggest that it was not the first."
        ),
    };
    let finding = Finding::new(Code::CrashLoop, severity(&rows), &rows, summary)
        .seen(evidence::turnover(case, Some(since)))
        .seen([evidence::waited(&rows)])
        .because("Each new consumer probably fails on the same record, and its other partitions starve. A dependency that is down, too little memory, or a poll that outlasts max.poll.interval.ms looks the same.")
        .say("Find the error that ends the consumers: the log of one that has died has it.")
        .show(case, &suspects)
        .say("If a record is at fault, the cure that loses nothing is a consumer that handles it, or sends it to a retry topic.");
    match was_seen_whole {
        true => vec![finding.offer_to_skip(case, &suspects)],
        false => vec![
            finding
                .because("So does one kill of a consumer that was behind, which ends within a minute.")
                .look_longer(case),
        ],
    }
}
