//! How long the oldest unread record has waited.

use super::History;
use super::series::Point;
use crate::snapshot::{Record, Written};

/// A timestamp may be this far ahead of our clock and still count as just now.
const CLOCK_SKEW_SECONDS: f64 = 5.0;

/// The age of what lies at the commit, in seconds, as far as a search by time tells.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AgeBounds {
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
}

pub fn age(history: &History, points: &[Point], record: &Record) -> Option<f64> {
    let age = plausible(history.seconds_since(record.timestamp?.0))?;
    // Producers may set old timestamps, but a record that we saw arrive is no older than that.
    let arrived_after = points.iter().rfind(|point| point.log.end <= record.offset);
    Some(arrived_after.map_or(age, |point| age.min(point.at.abs())))
}

pub fn bounds(history: &History, written: Written) -> AgeBounds {
    AgeBounds {
        at_least: written.before.map(|time| history.seconds_since(time)).filter(|age| *age > 0.0),
        at_most: written.from.and_then(|time| plausible(history.seconds_since(time))),
    }
}

fn plausible(age: f64) -> Option<f64> {
    (age > -CLOCK_SKEW_SECONDS).then(|| age.max(0.0))
}
