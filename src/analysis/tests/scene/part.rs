//! One partition of a scene: its log, its commit and its owner at each second.

use jiff::{SignedDuration, Timestamp};

use super::{Over, time};
use crate::snapshot::*;

#[derive(Clone, Copy)]
enum Age {
    /// A record's timestamp is the second in which it came. Those that are there at the start are 20s old.
    AsWritten,
    /// Every record is this old at the latest look.
    Fixed(f64),
    NoTimestamp,
}

pub struct Part {
    pub(super) commit: Over<Option<i64>>,
    start: Over<i64>,
    end: Over<i64>,
    open_from: Option<i64>,
    /// The offsets that hold no record.
    markers: std::ops::Range<i64>,
    pub(super) owner: Over<Option<&'static str>>,
    age: Age,
    timestamp_type: TimestampType,
    /// The offsets below this are an hour old, whatever `age` says.
    old_before: i64,
    /// By how many seconds each timestamp is before the record came.
    delay: i64,
    /// Whether its commit is made again every second, even if it has not moved.
    pub(super) repeats: bool,
    readable: bool,
    measured: Over<bool>,
    out_of_sync: Vec<i32>,
    /// The lag of a share group, whose commit is then its start offset.
    pub(super) share_lag: Option<Over<Option<i64>>>,
}

pub fn part(commit: impl Fn(i64) -> i64 + 'static, end: impl Fn(i64) -> i64 + 'static) -> Part {
    Part {
        commit: Box::new(move |second| Some(commit(second))),
        start: Box::new(|_| 0),
        end: Box::new(end),
        open_from: None,
        markers: 0..0,
        owner: Box::new(|_| Some("a")),
        age: Age::AsWritten,
        timestamp_type: TimestampType::CreateTime,
        old_before: 0,
        delay: 0,
        repeats: false,
        readable: true,
        measured: Box::new(|_| true),
        out_of_sync: Vec::new(),
        share_lag: None,
    }
}

pub fn still(commit: i64, end: i64) -> Part {
    part(move |_| commit, move |_| end)
}

/// Ten records a second, committed as they come.
pub fn keeping_up() -> Part {
    part(|t| 100 + 10 * t, |t| 100 + 10 * t)
}

impl Part {
    pub fn uncommitted(self) -> Self {
        Self { commit: Box::new(|_| None), ..self }
    }

    pub fn starting(self, start: impl Fn(i64) -> i64 + 'static) -> Self {
        Self { start: Box::new(start), ..self }
    }

    pub fn open_from(self, offset: i64) -> Self {
        Self { open_from: Some(offset), ..self }
    }

    pub fn markers(self, markers: std::ops::Range<i64>) -> Self {
        Self { markers, ..self }
    }

    pub fn owned(self, owner: impl Fn(i64) -> Option<&'static str> + 'static) -> Self {
        Self { owner: Box::new(owner), ..self }
    }

    pub fn unowned(self) -> Self {
        self.owned(|_| None)
    }

    pub fn aged(self, age: impl Into<Option<f64>>) -> Self {
        Self { age: age.into().map_or(Age::NoTimestamp, Age::Fixed), ..self }
    }

    pub fn stamped_by_the_broker(self) -> Self {
        Self { timestamp_type: TimestampType::LogAppendTime, ..self }
    }

    pub fn old_before(self, old_before: i64) -> Self {
        Self { old_before, ..self }
    }

    pub fn stamped_earlier_by(self, delay: i64) -> Self {
        Self { delay, ..self }
    }

    pub fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    pub fn unreadable(self) -> Self {
        Self { readable: false, ..self }
    }

    pub fn measured(self, measured: impl Fn(i64) -> bool + 'static) -> Self {
        Self { measured: Box::new(measured), ..self }
    }

    pub fn behind_on(self, broker: i32) -> Self {
        Self { out_of_sync: vec![broker], ..self }
    }

    pub fn shared<T: Into<Option<i64>>>(self, lag: impl Fn(i64) -> T + 'static) -> Self {
        Self { share_lag: Some(Box::new(move |second| lag(second).into())), ..self }
    }

    pub(super) fn partition(&self, second: i64) -> Partition {
        let end = (self.end)(second);
        let log = Log {
            start: (self.start)(second).min(end),
            stable: self.open_from.unwrap_or(end).min(end),
            high_watermark: end,
        };
        let log = if (self.measured)(second) { Ok(log) } else { Err(Fault::new(FaultKind::NoLeader, "no leader.")) };
        let placement =
            Placement { leader: log.is_ok().then_some(1), replicas: vec![1, 2], out_of_sync: self.out_of_sync.clone() };
        Partition { placement: placement.into(), log }
    }

    fn written(&self, offset: i64, now: i64) -> Option<Timestamp> {
        let age = match self.age {
            _ if offset < self.old_before => 3600.0,
            Age::AsWritten if offset < (self.end)(0) => now as f64 + 20.0,
            Age::AsWritten => (now - (0..now).find(|second| (self.end)(*second) > offset).unwrap_or(now)) as f64,
            Age::Fixed(age) => age,
            Age::NoTimestamp => return None,
        };
        Some(time(now - self.delay) - SignedDuration::from_secs_f64(age))
    }

    pub(super) fn newest(&self, now: i64) -> FirstOffset {
        let last = ((self.start)(now)..(self.end)(now)).next_back()?;
        Some((last, self.written(last, now)?))
    }

    pub(super) fn search(&self, at: Timestamp, now: i64) -> FirstOffset {
        let firsts = [(self.start)(now), self.old_before].into_iter().chain((0..now).map(&self.end));
        let mut firsts = firsts.filter(|offset| ((self.start)(now)..(self.end)(now)).contains(offset));
        let is_late = |offset: &i64| match self.age {
            // This spares a long scene the search for each offset's second.
            Age::AsWritten if *offset >= (self.end)(0).max(self.old_before) => {
                let before = at.duration_since(time(-self.delay)).as_secs_f64().ceil() as i64 - 1;
                before < now && *offset >= (self.end)(before.max(0))
            }
            _ => self.written(*offset, now).is_some_and(|written| written >= at),
        };
        let offset = firsts.find(is_late)?;
        Some((offset, self.written(offset, now)?))
    }

    pub(super) fn read(&self, position: &Position, log: Log, now: i64) -> Read {
        let offset = if self.markers.contains(&position.offset) { self.markers.end } else { position.offset };
        let limit = if position.isolation == Isolation::Committed { log.stable } else { log.high_watermark };
        let timestamp = self.written(offset, now).map(|time| (time, self.timestamp_type));
        match self.readable {
            false if offset < self.old_before => {
                Read::Denied(Written { from: None, before: Some(time(now) - SignedDuration::from_mins(15)) })
            }
            // Searches by time bracket the age at these limits.
            false if let (Age::AsWritten, Some((written, _))) = (self.age, timestamp) => {
                let mut limits = [300, 85, 15].into_iter().map(|age| time(now - age));
                Read::Denied(Written { from: None, before: limits.find(|limit| written < *limit && now > 85) })
            }
            false => Read::Denied(Written::default()),
            true if offset >= limit => Read::NothingBefore(limit),
            true => Read::Record(Record { offset, timestamp, size: 90, stored_size: Some(100), content: None }),
        }
    }
}
