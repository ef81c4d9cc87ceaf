//! Retention will reach a commit within a day.

use super::evidence::{self, each, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::{Flag, Row};
use crate::words::duration;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let left = |row: &Row| row.seconds_to_loss().unwrap_or(f64::INFINITY);
    let mut rows = case.flagged(Flag::RetentionRisk);
    rows.sort_by(|a, b| left(a).total_cmp(&left(b)));
    let Some(worst) = rows.first() else { return Vec::new() };
    let when = |row: &Row| {
        if left(row) < 1.0 { "at any moment".to_owned() } else { format!("in about {}", duration(left(row))) }
    };
    let summary = format!("Retention will reach the commit on {} {}.", places(&rows), when(worst));
    let finding = Finding::new(Code::RetentionRisk, Severity::Warning, &rows, summary)
        .seen([evidence::retention_of(case, worst)])
        .seen(each(&rows, |row| {
            Some(match row.loss()?.record_bytes {
                Some(bytes) => format!("{} offsets wait. At {bytes} bytes each in the log, the size limit is reached {}.", row.backlog()?, when(row)),
                None => format!("by the timestamp of the oldest unread record, the time limit is reached {}.", when(row)),
            })
        }))
        .because("The group does not gain on its backlog. Kafka deletes whole segments, so the loss may come later.")
        .say(format!("To buy time, raise retention.ms or retention.bytes on {} with kafka-configs. Then mend what holds the group up.", worst.topic));
    vec![finding]
}
