//! How long the oldest unread record has waited: exactly from a read, or as a bound from a search by time.

use super::History;
use super::series::{Point, Series};
use crate::snapshot::{Log, Record, Written};

/// A timestamp may be this far ahead of our clock and still count as just now.
const CLOCK_SKEW_SECONDS: f64 = 5.0;

/// An age in seconds, as far as it is known.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AgeBounds {
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
}

impl AgeBounds {
    pub fn exact(self) -> Option<f64> {
        self.at_least.filter(|_| self.at_least == self.at_most)
    }

    /// The bounds on the greater of two ages.
    pub fn or_older(self, other: Self) -> Self {
        Self {
            at_least: self.at_least.into_iter().chain(other.at_least).reduce(f64::max),
            at_most: self.at_most.zip(other.at_most).map(|(one, other)| one.max(other)),
        }
    }
}

/// What the one search of a partition says about the entry at a commit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Searched {
    /// Something at or before the commit was written this many seconds ago.
    AtMost(f64),
    /// This many offsets from the commit on are older than this. They may hold no record. The count is 0
    /// where a timestamp in the future hides all that follows it from a search.
    Old { offsets: i64, at_least: f64 },
}

pub fn age(history: &History, points: &[Point], record: &Record) -> Option<f64> {
    let age = plausible(history.seconds_since(record.timestamp?.0))?;
    Some(seen_arriving(points, record.offset).map_or(age, |seen| age.min(seen)))
}

pub fn bounds(history: &History, written: Written) -> AgeBounds {
    AgeBounds {
        at_least: written.before.map(|time| history.seconds_since(time)).filter(|age| *age > 0.0),
        at_most: written.from.and_then(|time| plausible(history.seconds_since(time))),
    }
}

/// `None` where nothing is unread, or no search has answered.
pub fn searched(history: &History, series: &Series, commit: i64, log: Log) -> Option<Searched> {
    let (from, (time, found)) = (commit.max(log.start), series.search?);
    let (first, at_least) = (found.as_ref().ok().filter(|_| from < log.high_watermark)?, history.seconds_since(time));
    let seen = seen_arriving(series.points, from);
    match *first {
        Some((offset, timestamp)) if offset <= from => {
            let by_timestamp = plausible(history.seconds_since(timestamp));
            let at_most = by_timestamp
                .into_iter()
                .chain(seen)
                .reduce(f64::min)
                .filter(|seconds| by_timestamp.is_some() || *seconds <= at_least);
            Some(at_most.map_or(Searched::Old { offsets: 0, at_least }, Searched::AtMost))
        }
        _ if let Some(seen) = seen.filter(|seen| *seen <= at_least) => Some(Searched::AtMost(seen)),
        _ => Some(Searched::Old {
            offsets: first.map_or(log.high_watermark, |(offset, _)| offset.min(log.high_watermark)) - from,
            at_least,
        }),
    }
}

/// Producers may set old timestamps, but a record that we saw arrive is no older than that.
fn seen_arriving(points: &[Point], offset: i64) -> Option<f64> {
    points.iter().rfind(|point| point.log.high_watermark <= offset).map(|point| point.at.abs())
}

fn plausible(age: f64) -> Option<f64> {
    (age > -CLOCK_SKEW_SECONDS).then(|| age.max(0.0))
}
