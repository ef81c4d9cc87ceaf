//! The numbers, flags and status of one partition of one group.

use std::num::NonZeroU64;
use std::sync::Arc;

use super::age::{self, AgeBounds, Searched};
use super::past::LastCommit;
use super::progress::{self, Halt, Motion, Progress, Wait};
use super::retention::{self, Risk};
use super::series::Series;
use super::unread::{Found, unread};
use super::{Criteria, Flag, Flags, History, Status, Trend};
use crate::snapshot::{Damage, Fault, Log, Member, Name, Record, TimestampType, TopicPartition};

/// The one definition. Neither offset is negative, so it cannot overflow.
pub fn lag(commit: i64, log: Log) -> i64 {
    log.high_watermark - commit
}

/// A report can have half a million rows. An `Option` of this takes 8 bytes, and one of `i64` takes 16.
#[derive(Debug, Clone, Copy)]
struct Offset(NonZeroU64);

impl Offset {
    fn new(offset: i64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(offset.cast_unsigned()))
    }

    fn get(self) -> i64 {
        (self.0.get() - 1).cast_signed()
    }
}

#[derive(Debug, Clone)]
pub struct Row {
    pub topic: Name,
    pub partition: i32,
    committed: Option<Offset>,
    /// These are the log start and the high watermark.
    log: Option<(Offset, Offset)>,
    pub owner: Option<Arc<Member>>,
    pub flags: Flags,
    pub status: Status,
    searched: Option<Box<Searched>>,
    /// Most rows of a large report have none of this.
    detail: Option<Box<Detail>>,
}

#[derive(Debug, Clone, Default)]
struct Detail {
    fault: Option<Fault>,
    /// It is kept only where it is below the high watermark.
    last_stable: Option<i64>,
    /// The age of the oldest unread record, and that record.
    record: Option<(Option<f64>, Record)>,
    /// Why that could not be read, or else searched for.
    read_fault: Option<Fault>,
    /// The bounds from several searches, where reading is denied.
    bracket: Option<AgeBounds>,
    motion: Option<Motion>,
    wait: Option<Wait>,
    progress: Progress,
    damage: Option<Damage>,
    /// The log end before and after it went back.
    shrink: Option<(i64, i64)>,
    risk: Option<Risk>,
    is_retention_judged: bool,
    last_commit: Option<LastCommit>,
}

impl Row {
    /// What the partition shows alone. Its progress and `judge` follow, once the group's other rows are known.
    pub(super) fn measure(history: &History, series: Series, criteria: &Criteria) -> Self {
        let mut row = Self {
            topic: series.topic.clone(),
            partition: series.partition,
            committed: series.commit.map(Offset::new),
            log: series.log.map(|log| (Offset::new(log.start), Offset::new(log.high_watermark))),
            owner: series.owner.cloned(),
            flags: Flags::default(),
            status: Status::Unknown,
            searched: None,
            detail: None,
        };
        if let Some(log) = series.log.filter(|log| log.stable != log.high_watermark) {
            row.detail().last_stable = Some(log.stable);
        }
        if let Some(last) = LastCommit::of(history, &series) {
            row.detail().last_commit = Some(last);
        }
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
            if let Some(wait) = progress::wait(history, &series, commit, log, &unread) {
                row.detail().wait = Some(wait);
            }
            match unread.found {
                Found::Record(record) => {
                    row.detail().record = Some((age::age(history, series.points, &record), record))
                }
                Found::Denied(written) => row.detail().bracket = Some(age::bounds(history, written)),
                Found::Damaged(damage) => row.detail().damage = Some(damage),
                Found::Failed(fault) => row.detail().read_fault = Some(fault),
                Found::Needs(_) if let Some((_, Err(fault))) = series.search => {
                    row.detail().read_fault = Some(fault.clone())
                }
                _ => {}
            }
            row.searched = age::searched(history, &series, commit, log).map(Box::new);
            row.flags
                .raise_if(Flag::Stale, row.age_seconds().is_some_and(|age| age > criteria.stale_after.as_secs_f64()));
        }
        if let Some(motion) = progress::motion(series.points, row.backlog().unwrap_or(0)) {
            // The old topic's commit can outlive it by a moment.
            row.flags.raise_if(Flag::Rewound, motion.rewind.is_some() && series.former_end.is_none());
            row.flags.raise_if(Flag::Skipped, motion.skip.is_some());
            row.detail().motion = Some(motion);
        }
        let ends = || series.points.iter().map(|point| point.log.high_watermark);
        let went_back = ends().zip(ends().skip(1)).rfind(|(before, after)| after < before);
        if let Some(shrink) = went_back.or(series.former_end.zip(ends().next())) {
            row.flags.raise_if(Flag::LogShrank, true);
            row.detail().shrink = Some(shrink);
        }
        row
    }

    /// Raises `frozen` or `queued`, for a row on which a record waits.
    pub(super) fn set_progress(&mut self, progress: Progress, is_late: bool) {
        let Some(wait) = self.wait() else { return };
        self.detail().wait = Some(Wait { is_late, ..wait });
        let is_frozen = wait.fills_window && progress != Progress::Queued;
        self.flags.raise_if(Flag::Frozen, is_frozen);
        self.flags.raise_if(Flag::Queued, wait.fills_window && !is_frozen);
        self.detail().progress = progress;
        // Commits from before a halt say nothing of the trend now.
        let has_stopped = self.halt().is_some() || (is_frozen && progress == Progress::Undecided);
        if let Some(motion) = self.detail().motion.as_mut().filter(|motion| has_stopped && motion.is_orderly()) {
            motion.trend = Some(if wait.written > 0 { Trend::Growing } else { Trend::Steady });
            (motion.drain_seconds, motion.keeps_up) = (None, false);
        }
    }

    /// Gives the row its member's trend, as one of so many `partitions` that take turns.
    pub(super) fn share_pace(&mut self, member: &Motion, consume_rate: Option<f64>, partitions: usize) {
        let has_backlog = self.backlog() > Some(0);
        let Some(motion) = &mut self.detail().motion else { return };
        motion.consume_rate = consume_rate;
        motion.lasting_consume_rate = member.consume_rate.map(|rate| rate / partitions as f64);
        if has_backlog {
            (motion.trend, motion.drain_seconds, motion.keeps_up) =
                (member.trend, member.drain_seconds, member.keeps_up);
        }
    }

    /// Raises the flags that depend on its progress, and settles its status.
    pub(super) fn judge(&mut self, history: &History, owners_known: bool, criteria: &Criteria) {
        if let Some(Ok(config)) = history.probes.configs.get(&self.topic).filter(|_| retention::matters(self)) {
            let risk = retention::risk(self, config);
            self.flags.raise_if(Flag::RetentionRisk, risk.is_some());
            (self.detail().risk, self.detail().is_retention_judged) = (risk, retention::can_tell(self, config));
        }
        let is_tended = match self.progress() {
            Progress::Queued | Progress::InRhythm => true,
            _ => self.moves() > 0 && !self.flags.has(Flag::Frozen),
        };
        self.flags
            .raise_if(Flag::Unassigned, self.backlog() > Some(0) && owners_known && self.owner.is_none() && !is_tended);

        let of_flag = |flag| match flag {
            Flag::Expired if self.lost_at_most_a_marker() => Status::Ok,
            Flag::Negative | Flag::LogShrank | Flag::Expired => Status::Critical,
            Flag::Frozen if self.progress() == Progress::InRhythm => Status::Ok,
            Flag::OpenTransaction if self.flags.has(Flag::Stale) => Status::Critical,
            Flag::OpenTransaction if self.is_young(criteria) => Status::Ok,
            Flag::Unknown => Status::Unknown,
            Flag::MarkersOnly | Flag::Queued => Status::Ok,
            Flag::NoCommit if self.backlog() == Some(0) => Status::Ok,
            _ => Status::Warning,
        };
        let of_progress = match self.halt() {
            Some(halt) if halt.is_critical => Status::Critical,
            None if self.trend() != Some(Trend::Growing) && self.damage().is_none() => Status::Ok,
            _ => Status::Warning,
        };
        self.status = self.flags.iter().map(of_flag).fold(of_progress, Status::max);
    }

    pub fn is_young(&self, criteria: &Criteria) -> bool {
        self.age_at_most().is_some_and(|age| age <= criteria.stale_after.as_secs_f64())
    }

    /// Retention also removes a last transaction marker, which nobody misses.
    pub fn lost_at_most_a_marker(&self) -> bool {
        self.log().is_some_and(|log| log.start == log.high_watermark) && self.lag() == Some(1)
    }

    fn detail(&mut self) -> &mut Detail {
        self.detail.get_or_insert_default()
    }

    pub fn committed(&self) -> Option<i64> {
        self.committed.map(Offset::get)
    }

    pub fn log(&self) -> Option<Log> {
        let (start, high_watermark) = self.log.map(|(start, end)| (start.get(), end.get()))?;
        let stable = self.detail.as_ref().and_then(|detail| detail.last_stable).unwrap_or(high_watermark);
        Some(Log { start, stable, high_watermark })
    }

    pub fn lag(&self) -> Option<i64> {
        Some(lag(self.committed()?, self.log()?))
    }

    /// What is left to read.
    pub fn backlog(&self) -> Option<i64> {
        let log = self.log().filter(|_| !self.flags.has(Flag::Unknown))?;
        let from = self.committed().unwrap_or(log.start).max(log.start);
        Some(if self.flags.has(Flag::MarkersOnly) { 0 } else { lag(from, log).max(0) })
    }

    pub fn age_seconds(&self) -> Option<f64> {
        match self.backlog()? {
            0 => self.committed().map(|_| 0.0),
            _ => self.detail.as_ref()?.record.as_ref()?.0,
        }
    }

    /// Where there is no exact age.
    pub fn age_bounds(&self) -> Option<AgeBounds> {
        if let Some(bracket) = self.bracket() {
            return Some(bracket);
        }
        match **self.searched.as_ref().filter(|_| !self.is_age_settled())? {
            Searched::AtMost(seconds) => Some(AgeBounds { at_least: None, at_most: Some(seconds) }),
            Searched::Old { at_least, .. } => {
                self.flags.has(Flag::Stale).then_some(AgeBounds { at_least: Some(at_least), at_most: None })
            }
        }
    }

    /// The bounds on the age, where reading is denied.
    pub fn bracket(&self) -> Option<AgeBounds> {
        self.detail.as_ref()?.bracket
    }

    /// Whether a search has nothing to add: a read has told, or the log has no timestamps.
    pub(super) fn is_age_settled(&self) -> bool {
        self.record().is_some() || self.flags.has(Flag::MarkersOnly) || self.bracket() == Some(AgeBounds::default())
    }

    /// How many offsets from the commit on a search found to be older than `limit` seconds.
    pub(super) fn old_offsets(&self, limit: f64) -> Option<i64> {
        match **self.searched.as_ref()? {
            Searched::Old { offsets, at_least } if at_least >= limit => Some(offsets),
            _ => None,
        }
    }

    pub fn age_at_least(&self) -> Option<f64> {
        self.age_seconds().or_else(|| self.age_bounds()?.at_least)
    }

    pub fn age_at_most(&self) -> Option<f64> {
        self.age_seconds().or_else(|| self.age_bounds()?.at_most)
    }

    pub fn record(&self) -> Option<&Record> {
        Some(&self.detail.as_ref()?.record.as_ref()?.1)
    }

    /// How many offsets from the commit on hold no committed record, where a read has told.
    pub fn gap(&self) -> Option<i64> {
        let log = self.log()?;
        let next = self
            .record()
            .map(|record| record.offset)
            .or(self.flags.has(Flag::MarkersOnly).then_some(log.high_watermark))?;
        Some(next - self.committed()?.max(log.start))
    }

    /// An aborted record is followed by its marker, so a gap of one holds none.
    pub fn may_hide_aborted_records(&self) -> bool {
        self.gap() > Some(1)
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

    /// Samples see a wait only from the first of them on. The commit log and the record's age reach further back.
    pub fn frozen_seconds(&self) -> Option<f64> {
        let logged = self.last_commit().zip(self.age_at_least()).map(|(last, age)| last.unchanged_seconds.min(age));
        Some(self.wait().filter(|_| self.flags.has(Flag::Frozen))?.seconds.max(logged.unwrap_or(0.0)))
    }

    pub fn last_commit(&self) -> Option<LastCommit> {
        self.detail.as_ref()?.last_commit
    }

    pub fn is_stalled(&self) -> bool {
        self.halt().is_some() || self.wait().is_some_and(|wait| wait.is_late)
    }

    pub fn is_frozen_beyond_rhythm(&self) -> bool {
        self.flags.has(Flag::Frozen) && self.progress() != Progress::InRhythm
    }

    pub fn wait(&self) -> Option<Wait> {
        self.detail.as_ref()?.wait
    }

    pub fn progress(&self) -> Progress {
        self.detail.as_ref().map_or(Progress::Advancing, |detail| detail.progress)
    }

    pub fn halt(&self) -> Option<Halt> {
        if let Progress::Halted(halt) = self.progress() { Some(halt) } else { None }
    }

    pub fn damage(&self) -> Option<Damage> {
        self.detail.as_ref()?.damage
    }

    pub fn shrink(&self) -> Option<(i64, i64)> {
        self.detail.as_ref()?.shrink
    }

    pub fn risk(&self) -> Option<Risk> {
        self.detail.as_ref()?.risk
    }

    /// Whether all was known that `retention-risk` needs.
    pub fn is_retention_judged(&self) -> bool {
        self.detail.as_ref().is_some_and(|detail| detail.is_retention_judged)
    }

    pub fn partition_id(&self) -> TopicPartition {
        (self.topic.clone(), self.partition)
    }

    /// Its name, as `topic/partition`.
    pub fn place(&self) -> String {
        format!("{}/{}", self.topic, self.partition)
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

    /// Whether all that it has left is what came since a commit that had caught up.
    pub fn keeps_up(&self) -> bool {
        let was_just_caught_up = |it: &Motion| it.caught_up.is_some_and(|seconds_ago| seconds_ago <= it.seconds / 3.0);
        self.halt().is_none() && self.motion().is_some_and(|motion| motion.keeps_up || was_just_caught_up(motion))
    }

    /// Whether there is anything to read, or anything wrong.
    pub fn is_lagging(&self) -> bool {
        self.backlog() != Some(0) || self.status != Status::Ok
    }
}
