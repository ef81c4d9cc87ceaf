//! The last stable offset holds readers back, and does not move.

use std::collections::BTreeSet;

use super::evidence::{SHOWN, each, places};
use super::{Action, Case, Code, Finding, Severity, severity};
use crate::analysis::thresholds::SLOW_COMMIT_INTERVAL;
use crate::analysis::{Flag, Row, Status};
use crate::snapshot::{OpenTransaction, TransactionState};
use crate::words::{count, duration, shell};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    // Short transactions are normal, so only one that lasts is a finding.
    let lasts = |row: &Row| {
        row.progress().is_some_and(|it| it.has_rested_long)
            || row.is_for(Code::OpenTransaction)
            || row.facts().is_some_and(|it| it.interval.is_none() && it.age > SLOW_COMMIT_INTERVAL)
    };
    let rows = case.rows(|row| row.flags.contains(Flag::OpenTransaction) && lasts(row));
    let Some(worst) = rows.first() else { return Vec::new() };
    let since = |row: &Row| match (row.record().and_then(|record| record.timestamp), row.age_seconds()) {
        (Some((time, _)), Some(age)) => format!("since {time:.0}, for {}", duration(age)),
        _ => format!("for at least {}", duration(row.age_at_least().unwrap_or(0.0).max(case.window()))),
    };
    let summary = format!("An open transaction on {} holds read_committed consumers back.", places(&rows));
    // A young transaction may simply be a long one.
    let severity = if rows.iter().all(|row| row.status == Status::Ok) { Severity::Info } else { severity(&rows) };
    let hanging = rows.iter().find(|row| holder(case, row).is_some_and(|it| it.state == TransactionState::Hanging));
    let severity = if hanging.is_some() { severity.max(Severity::Warning) } else { severity };
    let mut producers = BTreeSet::new();
    let holders = hanging.into_iter().chain(&rows).filter_map(|row| Some((row, holder(case, row)?)));
    let holders = holders.filter(|(_, it)| producers.insert(it.producer_id)).take(SHOWN);
    let holders = holders.map(|(row, it)| format!("{}: {}", row.place(), told(case, it)));
    let finding = Finding::new(Code::OpenTransaction, severity, &rows, summary)
        .seen(each(&[worst], |row| {
            let log = row.log()?;
            Some(format!(
                "open from offset {} {}, with {} behind it.",
                log.stable,
                since(row),
                count(log.high_watermark - log.stable, "offset")
            ))
        }))
        .seen(holders);
    vec![advise(finding, hanging.unwrap_or(worst), holder(case, hanging.unwrap_or(worst)))]
}

/// Gives the transaction that holds the row back. One that began after the look is a different transaction, and is
/// ignored.
fn holder<'a>(case: &Case<'a>, row: &Row) -> Option<&'a OpenTransaction> {
    let found = case.observed.probes.transactions.get(&row.partition_id())?.as_ref().ok()?;
    Some(found).filter(|it| row.log().is_some_and(|log| it.first_offset <= log.stable))
}

fn told(case: &Case, OpenTransaction { producer_id, transactional_id, state, .. }: &OpenTransaction) -> String {
    let who = match transactional_id {
        Some(id) => format!("held by transactional id {} (producer id {producer_id})", shell(id)),
        None => format!("held by producer id {producer_id}"),
    };
    match *state {
        TransactionState::Ongoing { started_at, times_out_at } => {
            let end = match times_out_at.map(|time| (time, -case.observed.seconds_since(time))) {
                Some((time, left)) if left > 0.0 => {
                    format!("The broker times it out at {time:.0}, in {}.", duration(left))
                }
                Some((time, _)) => {
                    format!("Its time ran out at {time:.0}, and the broker checks every 10s by default.")
                }
                None => "It has no time-out, as in a two-phase commit.".to_owned(),
            };
            format!("{who}, which began it at {started_at:.0}. {end}")
        }
        TransactionState::Ending => format!("{who}, which has ended it. The coordinator has yet to write the marker."),
        TransactionState::Hanging => format!(
            "{who}. No coordinator knows this transaction, so it is hanging, unless an ACL hides its id from you."
        ),
    }
}

fn advise(finding: Finding, row: &Row, holder: Option<&OpenTransaction>) -> Finding {
    let tool = |command| {
        format!(
            "kafka-transactions --bootstrap-server HOST:PORT {command} --topic {} --partition {}",
            shell(&row.topic),
            row.partition
        )
    };
    match holder.map(|it| (it.state, it.first_offset)) {
        None => finding
            .because("A producer has neither committed nor aborted; the group is not at fault. It ends at transaction.timeout.ms, unless it hangs.")
            .say(format!("Find the producer with Kafka's own tool: {}", tool("describe-producers"))),
        Some((TransactionState::Ongoing { .. }, _)) => finding
            .because("That producer is slow, blocked or dead. The group is not at fault.")
            .say("Check the application with this transactional id. Restarting it aborts the transaction, as the time-out does. Its records are then lost unless the application sends them again."),
        Some((TransactionState::Ending, _)) => finding
            .because("The producer is done, and the group is not at fault. The marker cannot be written while the partition has too few replicas in sync.")
            .say("If it lasts, check the partition's replicas:")
            .run(Action::ListReplicas(row.topic.clone())),
        Some((TransactionState::Hanging, offset)) => finding
            .because("A write reached the partition without its coordinator's knowledge, so no time-out will end it. The group is not at fault.")
            .say(format!("First confirm it with an administrator's rights. Kafka lists it once it is 15m old: {}", tool("find-hanging")))
            .say(format!("Only if that lists it, abort it, which discards its records for read_committed consumers: {} --start-offset {offset}", tool("abort"))),
    }
}
