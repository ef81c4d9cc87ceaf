//! A group's commits and log ends over time.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::snapshot::TopicPartition;

/// Points are thinned beyond this many for one group. The next limit is for all groups together, and takes about 64 MB.
const MOST_POINTS: usize = 1000;
const MOST_ROWS: usize = 2_000_000;
const LEAST_POINTS: usize = 16;
/// A pause between samples is drawn as a gap if it is this many seconds long, and three times the pause before.
const LEAST_GAP_SECONDS: f64 = 30.0;

#[derive(Debug, Clone, Default)]
pub struct Points {
    /// The index of each partition within a point.
    columns: BTreeMap<TopicPartition, usize>,
    points: Vec<Point>,
    /// One point is kept for each stretch of this many milliseconds. 0 until points are thinned.
    step: i64,
    /// The seconds between the last two samples. The next field says whether the last came from the past, and not from
    /// a look.
    last_pause: Option<f64>,
    was_past: bool,
}

#[derive(Debug, Clone)]
pub struct Point {
    pub at: Timestamp,
    /// The sum of the positive lags, which is a lower bound unless `is_complete`.
    pub total_lag: Option<i64>,
    pub is_complete: bool,
    /// Whether nothing was sampling for a while before this point.
    pub follows_gap: bool,
    offsets: Vec<Offsets>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Offsets {
    pub committed: Option<i64>,
    pub log_end: Option<i64>,
    pub lag: Option<i64>,
    /// Whether the partition could not be measured, as opposed to having no commit.
    pub is_unknown: bool,
}

impl Points {
    /// Adds a point, and forgets those before `start`. `all_rows` counts the partitions of all groups.
    pub(super) fn add(
        &mut self,
        at: Timestamp,
        is_past: bool,
        rows: Vec<(TopicPartition, Offsets)>,
        start: Timestamp,
        all_rows: usize,
    ) {
        let mut offsets = Vec::new();
        for (partition, row) in rows {
            let count = self.columns.len();
            let column = *self.columns.entry(partition).or_insert(count);
            offsets.resize(offsets.len().max(column + 1), Offsets::default());
            offsets[column] = row;
        }
        let total_lag = offsets.iter().filter_map(|it| Some(it.lag?.max(0))).reduce(i64::saturating_add);
        let is_complete = offsets.iter().all(|it| !it.is_unknown);
        let follows_gap = match self.points.pop_if(|last| last.at == at) {
            Some(same) => same.follows_gap,
            None => self.note_pause(at, is_past),
        };
        self.points.push(Point { at, total_lag, is_complete, follows_gap, offsets });
        self.start_at(start);
        let most = (MOST_ROWS / all_rows.max(1)).clamp(LEAST_POINTS, MOST_POINTS);
        if self.points.len() > most {
            let span = at.as_millisecond() - self.points[0].at.as_millisecond();
            self.step = self.step.max(span / (most as i64 / 2) + 1);
            self.thin();
        }
    }

    /// Whether the time since the last sample is a gap. The past has none, however few its samples.
    fn note_pause(&mut self, at: Timestamp, is_past: bool) -> bool {
        let pause = self.points.last().map(|last| at.duration_since(last.at).as_secs_f64());
        let usual = std::mem::replace(&mut self.last_pause, pause);
        !std::mem::replace(&mut self.was_past, is_past)
            && pause.zip(usual).is_some_and(|(pause, usual)| pause > LEAST_GAP_SECONDS.max(3.0 * usual))
    }

    /// Keeps the first, the last, and the one with the most lag in each step.
    fn thin(&mut self) {
        let (step, last) = (self.step, self.points.pop());
        let mut inner = self.points.split_off(1);
        inner.dedup_by(|later, kept| {
            let is_same_step = later.at.as_millisecond() / step == kept.at.as_millisecond() / step;
            if is_same_step && later.total_lag > kept.total_lag {
                later.follows_gap = kept.follows_gap;
                std::mem::swap(later, kept);
            }
            is_same_step
        });
        self.points.extend(inner.into_iter().chain(last));
    }

    pub(super) fn start_at(&mut self, start: Timestamp) {
        self.points.drain(..self.points.partition_point(|point| point.at < start));
    }

    /// Oldest first.
    pub fn all(&self) -> &[Point] {
        &self.points
    }

    /// The seconds from the first point to the last.
    pub fn seconds(&self) -> f64 {
        let ends = self.points.first().zip(self.points.last());
        ends.map_or(0.0, |(first, last)| last.at.duration_since(first.at).as_secs_f64())
    }

    pub fn partitions(&self) -> impl Iterator<Item = &TopicPartition> {
        self.columns.keys()
    }

    pub fn of(&self, partition: &TopicPartition) -> impl Iterator<Item = (Timestamp, Offsets)> + Clone + use<'_> {
        let column = self.columns.get(partition).copied();
        let offsets = move |point: &Point| column.and_then(|it| point.offsets.get(it).copied()).unwrap_or_default();
        self.points.iter().map(move |point| (point.at, offsets(point)))
    }

    /// The first time of the greatest total lag. `None` if there never was any lag, or if it is often unknown.
    pub fn peak(&self) -> Option<(Timestamp, i64)> {
        if self.points.iter().filter(|point| !point.is_complete).count() * 10 > self.points.len() {
            return None;
        }
        let lags = self.points.iter().rev().filter_map(|point| Some((point.at, point.total_lag?)));
        lags.max_by_key(|(_, lag)| *lag).filter(|(_, lag)| *lag > 0)
    }
}
