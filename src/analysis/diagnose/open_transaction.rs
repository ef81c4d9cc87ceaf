//! The last stable offset holds readers back, and does not move.

use super::evidence::{each, places};
use super::{Case, Code, Finding, Severity, severity};
use crate::analysis::{Flag, Row};
use crate::words::duration;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    // Transactions that come and go are how such a producer works.
    let lasts = |row: &Row| row.flags.has(Flag::Stale) || row.motion().is_some_and(|motion| motion.stable_stood);
    let rows = case.rows(|row| row.flags.has(Flag::OpenTransaction) && lasts(row));
    let Some(worst) = rows.first() else { return Vec::new() };
    let since = |row: &Row| match (row.record().and_then(|record| record.timestamp), row.age_seconds()) {
        (Some((time, _)), Some(age)) => format!("since {time:.0}, for {}", duration(age)),
        _ => format!("for at least {}", duration(row.age_at_least().unwrap_or(0.0).max(case.window()))),
    };
    let summary = format!("An open transaction on {} holds read_committed consumers back.", places(&rows));
    // A young transaction may simply be a long one.
    let severity = if rows.iter().all(|row| row.is_young(&case.criteria)) { Severity::Info } else { severity(&rows) };
    let finding = Finding::new(Code::OpenTransaction, severity, &rows, summary)
        .seen(each(&rows, |row| {
            let log = row.log()?;
            Some(format!("open from offset {} {}; {} offsets wait behind it.", log.stable, since(row), log.high_watermark - log.stable))
        }))
        .because("A producer has neither committed nor aborted; the group is not at fault. It ends at transaction.timeout.ms, unless it hangs.")
        .say(format!("Find the producer with Kafka's own tool: kafka-transactions --bootstrap-server HOST:PORT describe-producers --topic {} --partition {}", crate::words::shell(&worst.topic), worst.partition));
    vec![finding]
}
