//! How old the oldest unread record is: exactly from a read, or as bounds from searches by time.

use jiff::Timestamp;

use super::observations::Observations;
use super::row_inputs::RowInputs;
use super::thresholds::CLOCK_SKEW;
use crate::snapshot::{Log, Record, Written};

/// A consumer of transactions often rests on the one marker that follows its last record.
pub const MARKER: i64 = 1;

/// An age in seconds, as far as it is known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AgeBounds {
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
}

impl AgeBounds {
    pub fn exact(self) -> Option<f64> {
        if self.at_least == self.at_most { self.at_least } else { None }
    }

    /// The bounds on the greater of two ages.
    pub fn or_older(self, other: Self) -> Self {
        Self {
            at_least: self.at_least.into_iter().chain(other.at_least).reduce(f64::max),
            at_most: self.at_most.zip(other.at_most).map(|(one, other)| one.max(other)),
        }
    }
}

/// What a search found: `count` offsets from the commit on are older than `seconds`. They may be only markers. The
/// count is 0 if a timestamp in the future hides later records from the search.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct OldOffsets {
    pub seconds: f64,
    pub count: i64,
}

/// What the searches of a partition say about the entry at a commit.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Searched {
    /// An upper bound on the age: an entry at or before the commit was written this many seconds ago.
    pub at_most: Option<f64>,
    pub oldest: Option<OldOffsets>,
    /// Like `oldest`, but with more offsets than a single transaction marker would explain.
    pub oldest_run: Option<OldOffsets>,
}

impl Searched {
    /// Whether a search for `age` is needless, because the record is known to be younger, or several are known to be
    /// older.
    pub fn settles(&self, age: f64) -> bool {
        self.at_most.is_some_and(|at_most| at_most <= age) || self.oldest_run.is_some_and(|run| run.seconds >= age)
    }
}

pub fn age(observed: &Observations, inputs: &RowInputs, record: &Record) -> Option<f64> {
    let age = plausible(observed, inputs, record.timestamp?.0)?;
    Some(seen_arriving(observed, inputs, record.offset).map_or(age, |seen| age.min(seen)))
}

pub fn bounds(observed: &Observations, inputs: &RowInputs, written: Written) -> AgeBounds {
    AgeBounds {
        at_least: written.before.map(|time| observed.seconds_since(time)).filter(|age| *age > 0.0),
        at_most: written.from.and_then(|time| plausible(observed, inputs, time)),
    }
}

pub fn searched(observed: &Observations, inputs: &RowInputs, commit: i64, log: Log) -> Searched {
    let (from, mut searched) = (commit.max(log.start), Searched::default());
    if inputs.searches.is_empty() || from >= log.high_watermark {
        return searched;
    }
    let seen = seen_arriving(observed, inputs, from);
    for (time, found) in inputs.searches {
        let (Ok(first), seconds) = (found, observed.seconds_since(*time)) else { continue };
        let count = first.map_or(log.high_watermark, |(offset, _)| offset.min(log.high_watermark)) - from;
        let by_timestamp = match first {
            Some((_, at)) if count <= 0 => plausible(observed, inputs, *at),
            _ => None,
        };
        if by_timestamp.is_some() || seen.is_some_and(|seen| seen <= seconds) {
            searched.at_most = [searched.at_most, by_timestamp, seen].into_iter().flatten().reduce(f64::min);
            continue;
        }
        let old = OldOffsets { seconds, count: count.max(0) };
        searched.oldest.get_or_insert(old);
        if count > MARKER {
            searched.oldest_run.get_or_insert(old);
        }
    }
    searched
}

/// Producers may set old timestamps, but a record that we saw arrive is no older than that.
fn seen_arriving(observed: &Observations, inputs: &RowInputs, offset: i64) -> Option<f64> {
    inputs.ends.last_without(offset).filter(|point| point.was_seen()).map(|point| observed.now() - point.at)
}

/// The age of a timestamp. One that is a little ahead of our clock counts as just now.
fn plausible(observed: &Observations, inputs: &RowInputs, time: Timestamp) -> Option<f64> {
    let age = observed.seconds_since(time);
    (age > -CLOCK_SKEW && !inputs.is_clock_behind).then(|| age.max(0.0))
}
