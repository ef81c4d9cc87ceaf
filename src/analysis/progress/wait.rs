//! Since when a record has waited at a commit that does not move.

use jiff::{SignedDuration, Timestamp};

use super::rhythm::overdue;
use crate::analysis::History;
use crate::analysis::series::Series;
use crate::analysis::unread::{Found, Unread};
use crate::snapshot::Log;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Wait {
    pub since: Timestamp,
    /// Above 0.
    pub seconds: f64,
    /// Whether it has lasted for the whole window, which makes the row `frozen` or `queued`.
    pub fills_window: bool,
    /// How many offsets were written meanwhile.
    pub written: i64,
    /// Whether its member has shown that the partition gets no turn.
    pub was_passed_over: bool,
    /// Whether it has outlasted a known rhythm without a cause that is harmless. A restart does that too.
    pub is_late: bool,
}

/// The time over which a group is judged.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub seconds: f64,
    /// A wait of so many seconds counts as having filled it.
    frozen_after: Option<f64>,
}

impl Window {
    /// `None` for a single look.
    pub fn of(history: &History, group: &str) -> Option<Self> {
        let seconds = history.window_of(group)?;
        let interval = || history.memory.groups.get(group)?.rhythm.interval();
        let frozen_after = match history.past_window {
            Some(_) => Some(interval().map_or(super::halt::DEFAULT_WINDOW_SECONDS, overdue)),
            None => history.horizon.map(|horizon| horizon.span.as_secs_f64()),
        };
        Some(Self { seconds, frozen_after })
    }
}

/// `None` unless the same record waited in the latest sample and in one before it.
pub fn wait(history: &History, series: &Series, commit: i64, log: Log, unread: &Unread) -> Option<Wait> {
    let record = match &unread.found {
        _ if unread.held_back => return None,
        Found::Nothing | Found::MarkersOnly => return None,
        Found::Record(record) => Some(record.offset),
        Found::Needs(_) | Found::Damaged(_) | Found::Denied(_) | Found::Failed(_) => None,
    };
    let was_waiting = |then: Log| {
        let from = commit.max(then.start);
        // The log may have been cut since, so that today's oldest record says nothing of back then.
        record.filter(|_| log.start <= from).unwrap_or(from) < readable_end(commit, then)
    };
    let (window, now) = (series.window?, history.latest().taken_at);
    let remembered = series.memory.filter(|memory| memory.commit == commit).and_then(|memory| memory.waiting);
    let remembered = remembered.filter(|waiting| was_waiting(waiting.log));
    let (since, then) = match remembered {
        Some(waiting) => (waiting.since, waiting.log),
        // The wait that is remembered began with markers alone, and the record came later.
        None => {
            let resting = series.points.iter().rev().take_while(|it| it.commit == Some(commit) && was_waiting(it.log));
            let first = resting.last()?;
            (now.checked_add(SignedDuration::from_secs_f64(first.at)).ok()?, first.log)
        }
    };
    let seconds = Some(history.seconds_since(since)).filter(|seconds| *seconds > 0.0)?;
    let watched = -series.points.first()?.at;
    let fills_window = (seconds >= watched && watched >= window.seconds / 2.0)
        || window.frozen_after.is_some_and(|limit| seconds >= limit);
    // A wait can reach far into the past, whose traffic says nothing of the trend now.
    let start = series.points.first().filter(|_| history.past_window.is_some()).map_or(0, |it| it.log.high_watermark);
    let was_passed_over = remembered.is_some_and(|waiting| waiting.was_passed_over);
    Some(Wait {
        since,
        seconds,
        fills_window,
        was_passed_over,
        is_late: false,
        written: (log.high_watermark - then.high_watermark.max(start)).max(0),
    })
}

/// A commit beyond the last stable offset belongs to a consumer that reads past it.
pub(super) fn readable_end(commit: i64, log: Log) -> i64 {
    if commit > log.stable { log.high_watermark } else { log.stable }
}
