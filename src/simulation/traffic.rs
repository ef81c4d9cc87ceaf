//! When the records of one partition arrive, and what their timestamps say.

use super::{BEGINNING, MINUTE, Millis};

const SURGE: i64 = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stamps {
    True,
    HoursOld,
    /// From this time on they advance at 0.4 of the clock, as behind a producer's queue that backs up.
    SlipFrom(Millis),
}

#[derive(Debug, Clone, Copy)]
pub struct Traffic {
    /// The time between two records.
    pub spacing: Millis,
    /// Records are held back, and arrive together at this interval.
    pub bursts: Millis,
    /// Nothing is written from the one time to the other.
    pub quiet: Option<(Millis, Millis)>,
    pub stamps: Stamps,
    pub retention: Option<Millis>,
    pub surges_at: Option<Millis>,
}

impl Traffic {
    pub fn arrival(&self, offset: i64) -> Millis {
        let due = BEGINNING + 7 + offset * self.spacing;
        let due = self.surges_at.map_or(due, |at| due.min(at + (due - at) / SURGE));
        let due = due + self.quiet.filter(|(from, _)| due >= *from).map_or(0, |(from, until)| until - from);
        due + (-due).rem_euclid(self.bursts)
    }

    pub fn stamp(&self, offset: i64) -> Millis {
        let arrival = self.arrival(offset);
        match self.stamps {
            Stamps::True => arrival,
            Stamps::HoursOld => arrival - 120 * MINUTE,
            Stamps::SlipFrom(from) => arrival.min(from + (arrival - from) * 2 / 5),
        }
    }

    pub fn end(&self, at: Millis) -> i64 {
        first_offset(0..(at - BEGINNING).max(0) * SURGE / self.spacing + 2 * SURGE, |offset| self.arrival(offset) > at)
    }

    pub fn start(&self, at: Millis) -> i64 {
        self.retention.map_or(0, |retention| self.end(at - retention))
    }

    /// The first offset in the log at `now` whose timestamp is at least `stamp`.
    pub fn search(&self, stamp: Millis, now: Millis) -> Option<i64> {
        let end = self.end(now);
        Some(first_offset(self.start(now)..end, |offset| self.stamp(offset) >= stamp)).filter(|offset| *offset < end)
    }
}

/// Gives the end of the range if the test holds for no offset.
fn first_offset(mut range: std::ops::Range<i64>, holds: impl Fn(i64) -> bool) -> i64 {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end - 1);
        if holds(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.start
}
