//! The numbers, flags and status of one partition of one group.

use std::sync::Arc;

use super::motion::{Motion, motion};
use super::series::{Point, Series};
use super::unread::{Found, Unread, unread};
use super::{Criteria, Flag, Flags, History, Status, Trend};
use crate::snapshot::{Fault, Log, Member, Name, Record, TimestampType, Written};

/// A timestamp may be this far ahead of our clock and still count as just now.
const CLOCK_SKEW_SECONDS: f64 = 5.0;

/// The one definition. Neither offset is negative, so it cannot overflow.
pub fn lag(commit: i64, log: Log) -> i64 {
    log.end - commit
}

/// The age of what lies at the commit, in seconds, as far as a search by time tells.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct AgeBounds {
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub topic: Name,
    pub partition: i32,
    pub committed: Option<i64>,
    pub log: Option<Log>,
    pub owner: Option<Arc<Member>>,
    pub flags: Flags,
    pub status: Status,
    /// Boxed, as most rows of a large report have none of it.
    detail: Option<Box<Detail>>,
}

#[derive(Debug, Clone, Default)]
struct Detail {
    fault: Option<Fault>,
    /// The oldest unread record, and its age.
    record: Option<(Record, Option<f64>)>,
    /// Why that could not be read.
    read_fault: Option<Fault>,
    /// Where reading is denied.
    age_bounds: Option<AgeBounds>,
    motion: Option<Motion>,
}

impl Row {
    /// The status is settled by `judge`, once the group's other rows are known.
    pub(super) fn measure(history: &History, series: Series, owners_known: bool, criteria: &Criteria) -> Self {
        let mut row = Self {
            topic: series.topic.clone(),
            partition: series.partition,
            committed: series.commit,
            log: series.log,
            owner: series.owner.cloned(),
            flags: Flags::default(),
            status: Status::Unknown,
            detail: None,
        };
        let (Some(log), None) = (series.log, &series.fault) else {
            row.flags.raise_if(Flag::Unknown, true);
            row.detail().fault = series.fault;
            return row;
        };
        row.flags.raise_if(Flag::NoCommit, series.commit.is_none());
        if let Some(commit) = series.commit {
            let unread = unread(history, &series, commit, log);
            row.flags.raise_if(Flag::Negative, lag(commit, log) < 0);
            row.flags.raise_if(Flag::Expired, commit < log.start);
            row.flags.raise_if(Flag::OpenTransaction, unread.held_back);
            row.flags.raise_if(Flag::MarkersOnly, unread.found == Found::MarkersOnly);
            row.flags.raise_if(Flag::Frozen, is_frozen(history, series.points, commit, &unread));
            match unread.found {
                Found::Record(record) => row.detail().record = Some((record, age(history, series.points, record))),
                Found::Denied(written) => row.detail().age_bounds = Some(age_bounds(history, written)),
                Found::Failed(fault) => row.detail().read_fault = Some(fault),
                _ => {}
            }
            row.flags
                .raise_if(Flag::Stale, row.age_seconds().is_some_and(|age| age > criteria.stale_after.as_secs_f64()));
        }
        let backlog = row.backlog().unwrap_or(0);
        if let Some(motion) = motion(series.points, backlog, row.flags.has(Flag::Frozen)) {
            row.flags.raise_if(Flag::Rewound, motion.rewind.is_some());
            row.detail().motion = Some(motion);
        }
        row.flags.raise_if(Flag::Unassigned, backlog > 0 && owners_known && row.owner.is_none() && row.moves() == 0);
        row
    }

    /// `group_is_committing`: one of the group's commits moved twice, so a whole cycle was seen.
    pub(super) fn judge(&mut self, group_is_committing: bool, criteria: &Criteria) {
        let young = self.age_at_most().is_some_and(|age| age <= criteria.stale_after.as_secs_f64());
        let stale = self.flags.has(Flag::Stale);
        let of_flag = |flag| match flag {
            // Retention also removes a last transaction marker, which nobody misses.
            Flag::Expired if self.log.is_some_and(|log| log.start == log.end) && self.lag() == Some(1) => Status::Ok,
            Flag::Negative | Flag::Expired => Status::Critical,
            Flag::Frozen if stale || group_is_committing => Status::Critical,
            Flag::OpenTransaction if stale => Status::Critical,
            Flag::OpenTransaction if young => Status::Ok,
            Flag::Unknown => Status::Unknown,
            Flag::MarkersOnly => Status::Ok,
            Flag::NoCommit if self.backlog() == Some(0) => Status::Ok,
            _ => Status::Warning,
        };
        let of_trend = if self.trend() == Some(Trend::Growing) { Status::Warning } else { Status::Ok };
        self.status = self.flags.iter().map(of_flag).fold(of_trend, Status::max);
    }

    fn detail(&mut self) -> &mut Detail {
        self.detail.get_or_insert_default()
    }

    pub fn lag(&self) -> Option<i64> {
        Some(lag(self.committed?, self.log?))
    }

    /// What is left to read.
    pub fn backlog(&self) -> Option<i64> {
        let log = self.log.filter(|_| !self.flags.has(Flag::Unknown))?;
        let from = self.committed.unwrap_or(log.start).max(log.start);
        Some(if self.flags.has(Flag::MarkersOnly) { 0 } else { lag(from, log).max(0) })
    }

    pub fn age_seconds(&self) -> Option<f64> {
        match self.backlog()? {
            0 => self.committed.map(|_| 0.0),
            _ => self.detail.as_ref()?.record?.1,
        }
    }

    pub fn age_bounds(&self) -> Option<AgeBounds> {
        self.detail.as_ref()?.age_bounds
    }

    pub fn age_at_least(&self) -> Option<f64> {
        self.age_seconds().or_else(|| self.age_bounds()?.at_least)
    }

    pub fn age_at_most(&self) -> Option<f64> {
        self.age_seconds().or_else(|| self.age_bounds()?.at_most)
    }

    pub fn record(&self) -> Option<Record> {
        Some(self.detail.as_ref()?.record?.0)
    }

    pub fn timestamp_type(&self) -> Option<TimestampType> {
        Some(self.record()?.timestamp?.1)
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.detail.as_ref()?.fault.as_ref()
    }

    pub fn read_fault(&self) -> Option<&Fault> {
        self.detail.as_ref()?.read_fault.as_ref()
    }

    pub fn motion(&self) -> Option<&Motion> {
        self.detail.as_ref()?.motion.as_ref()
    }

    pub fn moves(&self) -> usize {
        self.motion().map_or(0, |motion| motion.moves)
    }

    pub fn produce_rate(&self) -> Option<f64> {
        self.motion()?.produce_rate
    }

    pub fn consume_rate(&self) -> Option<f64> {
        self.motion()?.consume_rate
    }

    pub fn trend(&self) -> Option<Trend> {
        self.motion()?.trend
    }

    pub fn drain_seconds(&self) -> Option<f64> {
        self.motion()?.drain_seconds
    }

    /// Whether there is anything to read, or anything wrong.
    pub fn is_lagging(&self) -> bool {
        self.backlog() != Some(0) || self.status != Status::Ok
    }
}

fn is_frozen(history: &History, points: &[Point], commit: i64, unread: &Unread) -> bool {
    let ([first, _, ..], Some(window)) = (points, history.window_seconds()) else { return false };
    let waiting = match unread.found {
        Found::Nothing | Found::MarkersOnly => return false,
        Found::Record(record) => record.offset,
        Found::Needs(_) | Found::Denied(_) | Found::Failed(_) => commit.max(first.log.start),
    };
    // A commit beyond the last stable offset belongs to a consumer that reads past it.
    let readable_at_first = if commit > first.log.stable { first.log.end } else { first.log.stable };
    // The log may have been cut since, so that today's oldest record says nothing of back then.
    let cut_since = points.last().is_some_and(|last| last.log.start > commit.max(first.log.start));
    let waiting = if cut_since { commit.max(first.log.start) } else { waiting };
    let watched_enough = -first.at >= window / 2.0;
    !unread.held_back
        && watched_enough
        && waiting < readable_at_first
        && points.iter().all(|point| point.commit == Some(commit))
}

fn age(history: &History, points: &[Point], record: Record) -> Option<f64> {
    let age = history.latest().taken_at.duration_since(record.timestamp?.0).as_secs_f64();
    // Producers may set old timestamps, but a record that we saw arrive is no older than that.
    let arrived_after = points.iter().rfind(|point| point.log.end <= record.offset);
    (age > -CLOCK_SKEW_SECONDS).then(|| arrived_after.map_or(age, |point| age.min(-point.at)).max(0.0))
}

fn age_bounds(history: &History, written: Written) -> AgeBounds {
    let age = |time| history.latest().taken_at.duration_since(time).as_secs_f64();
    AgeBounds {
        at_least: written.before.map(age).filter(|age| *age > 0.0),
        at_most: written.from.map(age).filter(|age| *age > -CLOCK_SKEW_SECONDS).map(|age| age.max(0.0)),
    }
}
