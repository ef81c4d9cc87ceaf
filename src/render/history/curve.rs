//! Lag over time as lines, and the time axis under them. The terminal and the page draw the same.

use std::cmp::Reverse;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::analysis::timeline::Points;
use crate::snapshot::TopicPartition;

/// The seconds between two labels of the axis.
const STEPS: [i64; 17] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600, 43_200, DAY];
const DAY: i64 = 86_400;

#[derive(Clone, Copy)]
pub struct Axis {
    pub start: Timestamp,
    pub end: Timestamp,
}

pub struct Curve {
    /// Each is a stretch without a gap, as pairs of a place on the axis and a lag.
    pub lines: Vec<Vec<(f64, i64)>>,
    pub peak: i64,
    pub last: Option<i64>,
}

impl Axis {
    pub fn of(points: &Points) -> Option<Self> {
        Some(Self { start: points.all().first()?.at, end: points.all().last()?.at })
    }

    /// From 0 at the start to 1 at the end.
    pub fn place(self, time: Timestamp) -> f64 {
        let seconds = |time: Timestamp| time.duration_since(self.start).as_secs_f64();
        if self.end > self.start { (seconds(time) / seconds(self.end)).clamp(0.0, 1.0) } else { 1.0 }
    }

    /// At most so many round times, each with its place.
    pub fn ticks(self, most: usize) -> Vec<(f64, String)> {
        let (start, end) = (self.start.as_second() + 1, self.end.as_second());
        let least = (end - start) / most.max(1) as i64 + 1;
        let step = STEPS.into_iter().find(|step| *step >= least).unwrap_or((least / DAY + 1) * DAY);
        let format = match step {
            ..60 => "%H:%M:%S",
            DAY.. => "%b %d",
            _ if end - start > DAY => "%b %d %H:%M",
            _ => "%H:%M",
        };
        let seconds = ((start + step - 1).div_euclid(step)..=end.div_euclid(step)).map(|index| index * step);
        let times = seconds.filter_map(|second| Timestamp::from_second(second).ok());
        times.map(|time| (self.place(time), time.strftime(format).to_string())).collect()
    }

    /// With the date, unless it and the whole axis lie in one day.
    pub fn time(self, time: Timestamp) -> String {
        let day = |time| TimeZone::UTC.to_datetime(time).date();
        let is_one_day = day(self.start) == day(self.end) && day(time) == day(self.end);
        time.strftime(if is_one_day { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
    }

    pub fn title(self) -> String {
        format!("from {} to {} UTC", self.start.strftime("%Y-%m-%d %H:%M:%S"), self.time(self.end))
    }
}

impl Curve {
    pub fn total(points: &Points, axis: Axis) -> Self {
        Self::new(points, axis, points.all().iter().map(|point| point.total_lag))
    }

    /// Up to `count` of the partitions with any lag: the one whose lag went furthest from 0 first.
    pub fn worst(points: &Points, axis: Axis, count: usize) -> Vec<(&TopicPartition, Self)> {
        let lags = |partition| points.of(partition).map(|(_, offsets)| offsets.lag);
        let furthest = |partition| lags(partition).flatten().map(i64::unsigned_abs).max().filter(|lag| *lag > 0);
        let mut ranked: Vec<_> = points.partitions().filter_map(|it| Some((Reverse(furthest(it)?), it))).collect();
        ranked.sort();
        ranked.into_iter().take(count).map(|(_, it)| (it, Self::new(points, axis, lags(it)))).collect()
    }

    fn new(points: &Points, axis: Axis, lags: impl Iterator<Item = Option<i64>>) -> Self {
        let (mut lines, mut last) = (Vec::<Vec<_>>::new(), None);
        for (point, lag) in points.all().iter().zip(lags) {
            let goes_on = std::mem::replace(&mut last, lag).is_some() && !point.follows_gap;
            let Some(lag) = lag else { continue };
            match lines.last_mut() {
                Some(line) if goes_on => line.push((axis.place(point.at), lag)),
                _ => lines.push(vec![(axis.place(point.at), lag)]),
            }
        }
        Self { peak: lines.iter().flatten().map(|(_, lag)| *lag).max().unwrap_or(0), lines, last }
    }

    /// The greatest lag in each of so many columns. It is `None` where none is known.
    pub fn columns(&self, count: usize) -> Vec<Option<i64>> {
        let mut columns = vec![None; count];
        let column = |place: f64| ((place * count as f64) as usize).min(count - 1);
        for line in &self.lines {
            for &(place, lag) in line {
                columns[column(place)] = columns[column(place)].max(Some(lag));
            }
            for (&(from, before), &(to, after)) in line.iter().zip(&line[1..]) {
                for (index, between) in columns.iter_mut().enumerate().take(column(to)).skip(column(from) + 1) {
                    let share = ((index as f64 + 0.5) / count as f64 - from) / (to - from);
                    *between = Some((before as f64 + share * (after as f64 - before as f64)).round() as i64);
                }
            }
        }
        columns
    }

    /// `peak 900, last 0`.
    pub fn figures(&self) -> String {
        format!("peak {}, last {}", self.peak, self.last.map_or("unknown".to_owned(), |lag| lag.to_string()))
    }
}
