//! Which records to read at a group's commits.

use crate::analysis::observations::Observations;
use crate::analysis::reading::{Measured, Reading};
use crate::analysis::row_inputs::{self, RowInputs};
use crate::analysis::thresholds::RESTART;
use crate::analysis::unread::{Found, unread};
use crate::budget::MOST_READS_OF_A_GROUP;
use crate::snapshot::{FaultKind, Group, Position};

/// Gives every read that the group lacks. Their answers may call for one more each.
pub fn all(observed: &Observations, group: &Group) -> Vec<Position> {
    let mut wanted = Vec::new();
    row_inputs::for_each(observed, group, |inputs| {
        wanted.extend(inputs.commit.and_then(|commit| needed(observed, &inputs, commit)));
        // A share group's age has a bound at either end.
        let start = inputs.share.filter(|share| share.lag.is_some_and(|lag| lag > 0)).and_then(|share| share.start);
        wanted.extend(start.and_then(|start| needed(observed, &inputs, start)));
    });
    wanted
}

/// Gives the few reads that settle what the searches have left open. `first_limit` is the age that puts a group in doubt.
pub fn few(observed: &Observations, group: &Group, measured: &Measured, first_limit: f64) -> Vec<Position> {
    let Measured { rows, searched } = measured;
    // The oldest and longest run of offsets is the likeliest to hold a record.
    let old = rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.committed().is_some() && !observed.latest().other_topics.contains(&row.topic))
        .filter_map(|(index, _)| Some((index, searched[index].oldest?)));
    let oldest =
        old.reduce(|best, next| if (next.1.count > 1, next.1) > (best.1.count > 1, best.1) { next } else { best });
    let has_plain_records = rows.iter().any(|row| row.age_seconds().is_some_and(|age| age > 0.0))
        && rows.iter().all(|row| row.gap().is_none_or(|gap| gap <= 0));

    let (mut wanted, mut extra, mut rows) = (Vec::new(), Vec::new(), rows.iter().enumerate());
    let mut already_read = 0;
    row_inputs::for_each(observed, group, |inputs| {
        let Some((index, row)) = rows.next() else { return };
        if row.is_read() {
            already_read += usize::from(row.lag().is_some_and(|lag| lag > 0));
            return;
        }
        let position = || inputs.commit.and_then(|commit| needed(observed, &inputs, commit));
        let is_refused = matches!(inputs.searches, [(_, Err(fault)), ..] if fault.kind == FaultKind::Broker);
        let is_open = searched[index].oldest.is_some_and(|old| row.age_at_least().is_none_or(|age| age < old.seconds));
        let seen = seen_waiting(observed, &inputs, row);
        if is_refused || oldest.is_some_and(|(oldest, _)| oldest == index) || (is_open && seen >= first_limit) {
            wanted.extend(position());
        } else if (is_open && has_plain_records) || seen > RESTART {
            extra.extend(position());
        }
    });
    wanted.extend(extra.into_iter().take(MOST_READS_OF_A_GROUP.saturating_sub(already_read)));
    wanted
}

/// Gives the seconds for which looks have found the same offset unread.
fn seen_waiting(observed: &Observations, inputs: &RowInputs, row: &Reading) -> f64 {
    let since = || Some(inputs.ends.first_seen(row.committed()?)?.max(inputs.commits.moves.last()?.at));
    since().map_or(0.0, |since| observed.now() - since)
}

fn needed(observed: &Observations, inputs: &RowInputs, offset: i64) -> Option<Position> {
    match unread(observed, inputs, offset, inputs.log?).found {
        Found::Needs(position) => Some(position),
        _ => None,
    }
}
