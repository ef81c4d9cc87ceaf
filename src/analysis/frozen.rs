//! Whether a commit is frozen, and for how long.

use super::History;
use super::series::Series;
use super::stills::readable_end;
use super::unread::{Found, Unread};
use crate::snapshot::Log;

pub fn frozen_seconds(history: &History, series: &Series, commit: i64, log: Log, unread: &Unread) -> Option<f64> {
    let record = match &unread.found {
        _ if unread.held_back => return None,
        Found::Nothing | Found::MarkersOnly => return None,
        Found::Record(record) => Some(record.offset),
        Found::Needs(_) | Found::Denied(_) | Found::Failed(_) => None,
    };
    let was_waiting = |then: Log| {
        let from = commit.max(then.start);
        // The log may have been cut since, so that today's oldest record says nothing of back then.
        record.filter(|_| log.start <= from).unwrap_or(from) < readable_end(commit, then)
    };
    let window = history.window_seconds()?;
    let throughout = match series.points {
        [first, _, ..] if series.points.iter().all(|point| point.commit == Some(commit)) => {
            Some(-first.at).filter(|watched| *watched >= window / 2.0 && was_waiting(first.log))
        }
        _ => None,
    };
    let remembered = series.still.filter(|still| still.commit == commit && was_waiting(still.log));
    let remembered = remembered.and_then(|still| history.long_still(still));
    throughout.into_iter().chain(remembered).reduce(f64::max)
}
