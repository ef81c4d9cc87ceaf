//! Which records to read at a group's commits.

use super::known_ages::KnownAges;
use crate::analysis::observations::Observations;
use crate::analysis::row_inputs;
use crate::analysis::thresholds::RESTART;
use crate::analysis::unread::{Found, unread};
use crate::budget::MOST_READS_OF_A_GROUP;
use crate::snapshot::{Group, Log, Name, Position};

/// Gives every read that the group lacks. Their answers may call for one more each.
pub fn all(observed: &Observations, group: &Group) -> Vec<Position> {
    let mut wanted = Vec::new();
    row_inputs::for_each(observed, group, |inputs| {
        let needed = |offset| needed(observed, (inputs.topic, inputs.partition), offset, inputs.log?);
        wanted.extend(inputs.commit.and_then(needed));
        // A share group's age has a bound at either end.
        let start = inputs.share.filter(|share| share.lag.is_some_and(|lag| lag > 0)).and_then(|share| share.start);
        wanted.extend(start.and_then(needed));
    });
    wanted
}

/// Gives the few reads that settle what the searches have left open.
pub fn few(observed: &Observations, known: &KnownAges) -> Vec<Position> {
    // The oldest and longest run of offsets is the likeliest to hold a record.
    let old = known.iter().enumerate().filter_map(|(index, (row, effort))| {
        let may_be_read = row.committed().is_some() && !observed.latest().other_topics.contains(&row.topic);
        Some((index, effort.searched.oldest.filter(|_| may_be_read)?))
    });
    let oldest =
        old.reduce(|best, next| if (next.1.count > 1, next.1) > (best.1.count > 1, best.1) { next } else { best });
    let has_plain_records = known.rows.iter().any(|row| row.age_seconds().is_some_and(|age| age > 0.0))
        && known.rows.iter().all(|row| row.gap().is_none_or(|gap| gap <= 0));
    let (first_limit, _) = known.limits[0];

    let (mut wanted, mut extra, mut already_read) = (Vec::new(), Vec::new(), 0);
    for (index, (row, effort)) in known.iter().enumerate() {
        if row.is_read() {
            already_read += usize::from(row.lag().is_some_and(|lag| lag > 0));
            continue;
        }
        let position = || needed(observed, (&row.topic, row.partition), effort.commit?, row.log()?);
        let is_open = effort.searched.oldest.is_some_and(|old| row.age_at_least().is_none_or(|age| age < old.seconds));
        let is_oldest = oldest.is_some_and(|(oldest, _)| oldest == index);
        if effort.is_refused || is_oldest || (is_open && effort.seen_waiting >= first_limit) {
            wanted.extend(position());
        } else if (is_open && has_plain_records) || effort.seen_waiting > RESTART {
            extra.extend(position());
        }
    }
    wanted.extend(extra.into_iter().take(MOST_READS_OF_A_GROUP.saturating_sub(already_read)));
    wanted
}

fn needed(observed: &Observations, partition: (&Name, i32), offset: i64, log: Log) -> Option<Position> {
    match unread(observed, partition, offset, log).found {
        Found::Needs(position) => Some(position),
        _ => None,
    }
}
