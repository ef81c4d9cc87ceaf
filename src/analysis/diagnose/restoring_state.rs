//! A Streams application restores its state, and handles no record meanwhile.

use super::evidence::{self, each, places};
use super::{Case, Code, Finding, Severity};
use crate::analysis::Row;
use crate::snapshot::{Protocol, Restore};
use crate::words::{duration, rate};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows_for(Code::RestoringState);
    let (done, all) = rows
        .iter()
        .filter_map(|row| restore(row))
        .fold((0.0, 0.0), |(done, all), it| (done + it.offset as f64, all + it.end as f64));
    if rows.is_empty() || all == 0.0 {
        return Vec::new();
    }
    let summary = format!(
        "The application is restoring its state, and has read {:.0}% of it. Until then, records wait on {}.",
        (100.0 * done / all).floor(),
        places(&rows)
    );
    let finding = Finding::new(Code::RestoringState, Severity::Warning, &rows, summary)
        .seen([evidence::waited(&rows)])
        .seen(each(&rows, |row| {
            let Restore { offset, end } = restore(row)?;
            Some(format!("its task is at offset {offset} of {end} in its changelogs. {}", time_left(case, row)?))
        }))
        .because("A task that starts on a new instance reads its changelogs first. Its progress reaches the broker about once a minute.")
        .say("Wait. After a restart, a store in memory would begin again. To shorten the next restore, set num.standby.replicas.");
    vec![finding]
}

fn restore(row: &Row) -> Option<Restore> {
    row.owner.as_ref()?.restores.get(&row.partition_id()).copied()
}

fn time_left(case: &Case, row: &Row) -> Option<String> {
    let (Restore { offset, end }, now) = (restore(row)?, case.observed.now());
    let left = |pace: f64| duration((end - offset) as f64 / pace);
    let seen = case.activity().and_then(|it| it.restores.get(&row.partition_id())?.rate);
    Some(match (seen, row.facts()?.untouched_since) {
        (Some(pace), _) => format!("At {} a second, about {} are left.", rate(pace), left(pace)),
        (None, Some(since)) if offset > 0 => {
            format!("If it began with an empty store, up to {} are left.", left(offset as f64 / (now - since)))
        }
        _ => "Its pace is not known yet.".to_owned(),
    })
}

/// Replaces a finding's cause and steps if a Streams application may be restoring its state. With the classic protocol
/// that is only a guess. A restore that has stalled is reported as a fault.
pub(super) fn reconsider(case: &Case, finding: Finding, rows: &[&Row]) -> Finding {
    let membership = case.group.membership.as_ref();
    let is_streams =
        membership.is_some_and(|it| it.protocol == Some(Protocol::Streams) || it.assignor.as_deref() == Some("stream"));
    let is_untouched = |row: &&Row| row.facts().is_some_and(|it| it.untouched_since.is_some() || !it.knows_past);
    match rows.iter().find_map(|row| restore(row)) {
        Some(Restore { offset, end }) => finding
            .without_advice()
            .seen([format!("A task restores its state, and has stalled at offset {offset} of {end}.")])
            .because("The application cannot read its changelogs, or cannot write its stores.")
            .say("Read the application's log, and check its disk."),
        None if is_streams && rows.iter().all(is_untouched) => finding
            .without_advice()
            .because("This Streams application has not been seen to commit since it got these partitions, so it may be restoring its state. A call that hangs on its first record looks the same.")
            .say("Look for \"Restoration in progress\" in its log. While that goes on, a restart only sets it back."),
        None => finding,
    }
}
