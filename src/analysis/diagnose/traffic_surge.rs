//! A topic's input has at least tripled, and the group falls behind on it.

use super::evidence::{self, places};
use super::{Case, Code, Finding, severity};
use crate::analysis::Row;
use crate::analysis::incidents::surge;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let behind = case.falling_behind();
    let surges = behind.iter().flat_map(|(pace, _)| &pace.change.surges);
    let Some((topic, shift)) = surges.max_by(|a, b| (a.1.after - a.1.before).total_cmp(&(b.1.after - b.1.before)))
    else {
        return Vec::new();
    };
    let readers = behind.iter().filter(|(_, rows)| rows.iter().any(|row| row.topic == *topic));
    let rows: Vec<&Row> = readers.flat_map(|(_, rows)| rows).copied().collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("{}, and the group falls behind.", surge::rise(topic, shift, case.observed.now()));
    let finding = Finding::new(Code::TrafficSurge, severity(&rows), &rows, summary)
        .seen([format!("Lag grows on {}: {}", places(&rows), evidence::waited(&rows))])
        .because(surge::CAUSE)
        .say(surge::STEP);
    vec![Finding { surge: Some(Box::new((topic.clone(), *shift))), ..finding }]
}
