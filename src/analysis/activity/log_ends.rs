//! Where one partition's log ended, over time.

use crate::analysis::thresholds::{CLOCK_SKEW, IN_DOUBT};
use crate::analysis::time::Time;
use crate::snapshot::Log;

/// The timestamps of records are in milliseconds.
const MOMENT: f64 = 0.001;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LogEnd {
    pub at: Time,
    pub end: i64,
    /// The log start, for a point from a look. `None` marks a point from a search by time, which rests on the
    /// producers' timestamps.
    pub start: Option<i64>,
}

impl LogEnd {
    pub fn was_seen(&self) -> bool {
        self.start.is_some()
    }
}

/// The log end went back, or the topic was re-created.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shrink {
    pub at: Time,
    pub from: i64,
    pub to: i64,
    pub is_new_topic: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LogEnds {
    /// In order of time. Ends never fall, and points from searches come before the first look.
    pub points: Vec<LogEnd>,
    /// The latest shrink. Points from before it are dropped.
    pub shrink: Option<Shrink>,
    /// Whether new records were seen to have old timestamps. Searches by time then give no points.
    pub is_misdated: bool,
}

impl LogEnds {
    pub fn add_look(&mut self, log: Log, at: Time, is_new_topic: bool) {
        let (to, last) = (log.high_watermark, self.points.last().copied());
        if let Some(last) = last.filter(|last| is_new_topic || to < last.end) {
            self.shrink = Some(Shrink { at, from: last.end, to, is_new_topic });
            self.points.clear();
        }
        self.points.retain(|point| point.at < at);
        self.points.push(LogEnd { at, end: to, start: Some(log.start) });
    }

    /// Adds the answer of a search for `time`. `first` is the offset that it found, with its timestamp, or `None` if no
    /// record is that late.
    pub fn add_search(&mut self, time: Time, first: Option<(i64, Time)>, log: Log) {
        // The search claims that all records before `end` are older than `time`. If a look saw one of them arrive
        // later, the timestamps are wrong.
        let end = first.map_or(log.high_watermark, |(offset, _)| offset.min(log.high_watermark));
        if self.last_without(end - 1).is_some_and(|it| it.was_seen() && it.at > time + 2.0 * CLOCK_SKEW) {
            self.distrust_timestamps();
        }
        if self.is_misdated {
            return;
        }
        let Some((offset, written_at)) = first else { return self.insert(time, log.high_watermark) };
        // A search cannot find what retention has deleted.
        if offset > log.start || offset == 0 {
            self.insert(time, offset);
            self.insert((written_at - MOMENT).max(time), offset);
        }
        self.insert(written_at.max(time + MOMENT), offset.saturating_add(1));
    }

    pub fn distrust_timestamps(&mut self) {
        self.is_misdated = true;
        self.points.retain(LogEnd::was_seen);
    }

    pub fn first_look(&self) -> Option<&LogEnd> {
        self.points.get(self.points.partition_point(|point| !point.was_seen()))
    }

    /// Whether searches found recent timestamps at the first look. `None` if no point rests on timestamps.
    pub fn had_recent_timestamps(&self) -> Option<bool> {
        let look = self.first_look()?;
        let is_recent = |point: &LogEnd| point.at >= look.at - IN_DOUBT - MOMENT && point.end < look.end;
        let mut searched = self.points.iter().take_while(|point| !point.was_seen()).peekable();
        (self.is_misdated || searched.peek().is_some()).then(|| searched.any(is_recent))
    }

    fn insert(&mut self, at: Time, end: i64) {
        let index = self.points.partition_point(|point| point.at < at);
        let before = self.points[..index].last();
        let Some(after) = self.points.get(index).filter(|after| after.at > at) else { return };
        if !before.is_some_and(LogEnd::was_seen) {
            let end = end.min(after.end).max(before.map_or(0, |before| before.end));
            self.points.insert(index, LogEnd { at, end, start: None });
        }
    }

    /// Keeps fewer points the older they are.
    pub fn thin(&mut self, now: Time) {
        let mut kept: Vec<LogEnd> = Vec::new();
        for (index, point) in self.points.iter().enumerate() {
            let neighbours = kept.last().zip(self.points.get(index + 1));
            if neighbours.is_none_or(|(before, after)| after.at - before.at > (now - after.at) / 4.0) {
                kept.push(*point);
            }
        }
        self.points = kept;
    }

    /// Gives the last point up to a time.
    pub fn before(&self, time: Time) -> Option<&LogEnd> {
        self.points[..self.points.partition_point(|point| point.at <= time)].last()
    }

    fn around(&self, time: Time) -> Option<(&LogEnd, &LogEnd)> {
        let before = self.before(time)?;
        Some((before, self.points.get(self.points.partition_point(|point| point.at < time)).unwrap_or(before)))
    }

    /// Gives the end at a time, if the points leave no doubt about it.
    pub fn exactly(&self, time: Time) -> Option<i64> {
        self.around(time).filter(|(before, after)| before.end == after.end).map(|(before, _)| before.end)
    }

    /// Gives the end at a time, taking records to come evenly between two points.
    pub fn estimate(&self, time: Time) -> Option<f64> {
        let (before, after) = self.around(time)?;
        let share = if after.at > before.at { (time - before.at) / (after.at - before.at) } else { 0.0 };
        Some(before.end as f64 + share * (after.end - before.end) as f64)
    }

    /// Like `estimate`, but only between looks, or near a time that was searched for. Elsewhere one burst of records
    /// would make the estimate far off.
    pub fn closely(&self, time: Time) -> Option<f64> {
        let index = self.points.partition_point(|point| point.at < time);
        let next = self.points.get(index).filter(|next| next.at - time <= 1.0);
        match self.around(time) {
            Some((before, after)) if before.was_seen() || before.end == after.end => self.estimate(time),
            _ => next.map(|next| next.end as f64),
        }
    }

    /// Gives the first point at which the log held this offset.
    pub fn first_with(&self, offset: i64) -> Option<&LogEnd> {
        self.points.get(self.points.partition_point(|point| point.end <= offset))
    }

    /// Gives the last point at which the log did not hold this offset yet.
    pub fn last_without(&self, offset: i64) -> Option<&LogEnd> {
        self.points[..self.points.partition_point(|point| point.end <= offset)].last()
    }

    /// Gives the time of the first look that found this offset in the log.
    pub fn first_seen(&self, offset: i64) -> Option<Time> {
        let index = self.points.partition_point(|point| point.end <= offset || !point.was_seen());
        Some(self.points.get(index)?.at)
    }
}
