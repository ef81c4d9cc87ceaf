//! The numbers, flags and status of one partition of one group.

mod flags;

use std::num::NonZeroU64;
use std::sync::Arc;

use super::age::{AgeBounds, Searched};
use super::past::LastCommit;
use super::progress::{Halt, Motion, Progress, Wait};
use super::retention::Risk;
use super::{Criteria, Flag, Flags, Status, Trend};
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
    /// It is `None` also where several members of a share group have the partition.
    pub owner: Option<Arc<Member>>,
    pub flags: Flags,
    pub status: Status,
    extra: Option<Box<Extra>>,
}

/// With one pointer for both, a row takes 64 bytes.
#[derive(Debug, Clone, Default)]
struct Extra {
    searched: Option<Searched>,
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
    /// The offsets above a high watermark that has stopped, or why they are unknown where it may have.
    unreplicated: Option<Result<i64, Fault>>,
    risk: Option<Risk>,
    is_retention_judged: bool,
    last_commit: Option<LastCommit>,
    share: Option<Share>,
}

/// What only the row of a share group has. Its commit is the start offset, and its record is that at its position.
#[derive(Debug, Clone, Copy, Default)]
struct Share {
    lag: Option<i64>,
    members: usize,
    is_age_exact: bool,
    age_at_most: Option<f64>,
}

impl Row {
    pub fn is_young(&self, criteria: &Criteria) -> bool {
        self.age_at_most().is_some_and(|age| age <= criteria.stale_after.as_secs_f64())
    }

    /// Retention also removes a last transaction marker, which nobody misses.
    pub fn lost_at_most_a_marker(&self) -> bool {
        self.log().is_some_and(|log| log.start == log.high_watermark) && self.lag() == Some(1)
    }

    fn detail(&mut self) -> &mut Detail {
        self.extra.get_or_insert_default().detail.get_or_insert_default()
    }

    fn any_detail(&self) -> Option<&Detail> {
        self.extra.as_ref()?.detail.as_deref()
    }

    fn searched(&self) -> Option<Searched> {
        self.extra.as_ref()?.searched
    }

    pub fn committed(&self) -> Option<i64> {
        self.committed.map(Offset::get)
    }

    pub fn log(&self) -> Option<Log> {
        let (start, high_watermark) = self.log.map(|(start, end)| (start.get(), end.get()))?;
        let stable = self.any_detail().and_then(|detail| detail.last_stable).unwrap_or(high_watermark);
        Some(Log { start, stable, high_watermark })
    }

    fn share(&self) -> Option<&Share> {
        self.any_detail()?.share.as_ref()
    }

    pub fn is_share(&self) -> bool {
        self.share().is_some()
    }

    pub fn owner_count(&self) -> usize {
        self.share().map_or(self.owner.is_some().into(), |share| share.members)
    }

    pub fn lag(&self) -> Option<i64> {
        match self.share() {
            Some(share) => share.lag,
            None => Some(lag(self.committed()?, self.log()?)),
        }
    }

    /// It stands in for a share group's lag that the broker does not give.
    pub fn lag_at_most(&self) -> Option<i64> {
        self.share().filter(|share| share.lag.is_none())?;
        Some(lag(self.committed()?, self.log()?)).filter(|bound| *bound >= 0)
    }

    /// What is left to read.
    pub fn backlog(&self) -> Option<i64> {
        let log = self.log().filter(|_| !self.flags.has(Flag::Unknown))?;
        let from = self.committed().unwrap_or(log.start).max(log.start);
        let left = lag(from, log).max(0).min(self.share().and_then(|share| share.lag).unwrap_or(i64::MAX));
        Some(if self.flags.has(Flag::MarkersOnly) { 0 } else { left })
    }

    pub fn age_seconds(&self) -> Option<f64> {
        match self.backlog()? {
            0 => self.committed().map(|_| 0.0),
            _ => self.record_age().filter(|_| self.share().is_none_or(|share| share.is_age_exact)),
        }
    }

    fn record_age(&self) -> Option<f64> {
        self.any_detail()?.record.as_ref()?.0
    }

    /// Where there is no exact age.
    pub fn age_bounds(&self) -> Option<AgeBounds> {
        let Some(share) = self.share() else { return self.searched_bounds() };
        let at_least = self.record_age().or_else(|| self.searched_bounds()?.at_least);
        Some(AgeBounds { at_least, at_most: share.age_at_most })
            .filter(|bounds| *bounds != AgeBounds::default() && self.age_seconds().is_none())
    }

    fn searched_bounds(&self) -> Option<AgeBounds> {
        if let Some(bracket) = self.bracket() {
            return Some(bracket);
        }
        match self.searched().filter(|_| !self.is_age_settled())? {
            Searched::AtMost(seconds) => Some(AgeBounds { at_least: None, at_most: Some(seconds) }),
            Searched::Old { at_least, .. } => {
                self.flags.has(Flag::Stale).then_some(AgeBounds { at_least: Some(at_least), at_most: None })
            }
        }
    }

    /// The bounds on the age, where reading is denied.
    pub fn bracket(&self) -> Option<AgeBounds> {
        self.any_detail()?.bracket
    }

    /// Whether a search has nothing to add: a read has told, or the log has no timestamps.
    pub(super) fn is_age_settled(&self) -> bool {
        self.record().is_some() || self.flags.has(Flag::MarkersOnly) || self.bracket() == Some(AgeBounds::default())
    }

    /// How many offsets from the commit on a search found to be older than `limit` seconds.
    pub(super) fn old_offsets(&self, limit: f64) -> Option<i64> {
        match self.searched()? {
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
        Some(&self.any_detail()?.record.as_ref()?.1)
    }

    /// How many offsets from the commit on hold no committed record, where a read has told.
    pub fn gap(&self) -> Option<i64> {
        let log = self.log().filter(|_| !self.is_share())?;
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
        self.any_detail()?.fault.as_ref()
    }

    pub fn read_fault(&self) -> Option<&Fault> {
        self.any_detail()?.read_fault.as_ref()
    }

    pub fn motion(&self) -> Option<&Motion> {
        self.any_detail()?.motion.as_ref()
    }

    /// Samples see a wait only from the first of them on. The commit log and the record's age reach further back.
    pub fn frozen_seconds(&self) -> Option<f64> {
        let logged = self.last_commit().zip(self.age_at_least()).map(|(last, age)| last.unchanged_seconds.min(age));
        Some(self.wait().filter(|_| self.flags.has(Flag::Frozen))?.seconds.max(logged.unwrap_or(0.0)))
    }

    pub fn last_commit(&self) -> Option<LastCommit> {
        self.any_detail()?.last_commit
    }

    pub fn is_stalled(&self) -> bool {
        self.halt().is_some() || self.wait().is_some_and(|wait| wait.is_late)
    }

    pub fn is_frozen_beyond_rhythm(&self) -> bool {
        self.flags.has(Flag::Frozen) && self.progress() != Progress::InRhythm
    }

    pub fn wait(&self) -> Option<Wait> {
        self.any_detail()?.wait
    }

    pub fn progress(&self) -> Progress {
        self.any_detail().map_or(Progress::Advancing, |detail| detail.progress)
    }

    pub fn halt(&self) -> Option<Halt> {
        if let Progress::Halted(halt) = self.progress() { Some(halt) } else { None }
    }

    pub fn damage(&self) -> Option<Damage> {
        self.any_detail()?.damage
    }

    pub fn shrink(&self) -> Option<(i64, i64)> {
        self.any_detail()?.shrink
    }

    /// How many offsets lie above a high watermark that has stopped. They are no part of the lag.
    pub fn unreplicated(&self) -> i64 {
        self.any_detail().and_then(|detail| detail.unreplicated.clone()?.ok()).unwrap_or(0)
    }

    /// Why it is unknown whether the high watermark has stopped, where that is likely.
    pub fn replication_fault(&self) -> Option<&Fault> {
        self.any_detail()?.unreplicated.as_ref()?.as_ref().err()
    }

    pub fn risk(&self) -> Option<Risk> {
        self.any_detail()?.risk
    }

    /// Whether all was known that `retention-risk` needs.
    pub fn is_retention_judged(&self) -> bool {
        self.any_detail().is_some_and(|detail| detail.is_retention_judged)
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
