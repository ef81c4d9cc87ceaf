//! What the latest look and its reads show of one partition of one group.

mod measure;

use std::num::NonZeroU64;
use std::sync::Arc;

use super::age::AgeBounds;
use super::flag::{Flag, Flags};
use crate::snapshot::{Damage, Fault, FaultKind, Log, Member, Name, Record, TimestampType, TopicPartition};

pub use measure::{Measured, of_group, stale_is_in_doubt};

/// The only place that computes lag. Neither offset is negative, so this cannot overflow.
pub fn lag(commit: i64, log: Log) -> i64 {
    log.high_watermark - commit
}

/// An offset whose `Option` takes 8 bytes, where that of an `i64` takes 16. A report can have half a million rows.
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
pub struct Reading {
    pub topic: Name,
    pub partition: i32,
    committed: Option<Offset>,
    /// The log start and the high watermark.
    log: Option<(Offset, Offset)>,
    /// `None` without an owner, and also if several members of a share group have the partition.
    pub owner: Option<Arc<Member>>,
    /// The flags that one look can raise.
    pub look_flags: Flags,
    /// The upper bound that a search gives on the age of the oldest unread record, or NaN.
    searched_at_most: f32,
    /// False while the record at the commit has yet to be read.
    is_read: bool,
    /// The fields that most rows of a large report do not need.
    detail: Option<Arc<Detail>>,
}

/// The large fields that few rows need are boxed.
#[derive(Debug, Clone, Default)]
struct Detail {
    fault: Option<Box<Fault>>,
    /// The last stable offset, if it is below the high watermark.
    last_stable: Option<i64>,
    /// The age of the oldest unread record, and that record.
    record: Option<Box<(Option<f64>, Record)>>,
    /// Why the record could not be read or searched for.
    read_fault: Option<Box<Fault>>,
    /// The bounds from several searches, where reading is denied.
    bracket: Option<AgeBounds>,
    /// The age of old offsets that a search has found, and that are believed to hold a record.
    searched_at_least: Option<f64>,
    /// How many offsets a search has found to be stale, where they may hold no record.
    maybe_stale: Option<i64>,
    damage: Option<Damage>,
    /// The offsets above a high watermark that has stopped, or why they are unknown where it may have.
    unreplicated: Option<Box<Result<i64, Fault>>>,
    share: Option<Box<Share>>,
    /// Why a partition without a commit is not treated like others, if it is not.
    uncommitted: Option<Uncommitted>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Uncommitted {
    /// A Spark job or a mirror owns no partition, and reads all of its topics.
    OfExternal,
    /// Members subscribe to the topic, and none has been given any of it.
    Unassigned,
    /// The group has the whole of a compacted topic without a commit, and commits elsewhere. That is how
    /// stream frameworks keep their state.
    Changelog,
}

/// What only the row of a share group has. Its commit is the start offset, and its record is that at its position.
#[derive(Debug, Clone, Copy, Default)]
struct Share {
    lag: Option<i64>,
    members: usize,
    is_age_exact: bool,
    age_at_most: Option<f64>,
}

impl Reading {
    /// Retention also removes a last transaction marker, which nobody misses.
    pub fn lost_at_most_a_marker(&self) -> bool {
        self.log().is_some_and(|log| log.start == log.high_watermark) && self.lag() == Some(1)
    }

    pub fn has_lost_records(&self) -> bool {
        self.look_flags.contains(Flag::Expired) && !self.lost_at_most_a_marker()
    }

    /// Whether a Spark job or a mirror never began the partition, and all of its records are gone.
    pub fn was_emptied_unread(&self) -> bool {
        self.uncommitted() == Some(Uncommitted::OfExternal)
            && self.log().is_some_and(|log| log.start > 0 && log.start == log.high_watermark)
    }

    pub fn committed(&self) -> Option<i64> {
        self.committed.map(Offset::get)
    }

    pub fn log(&self) -> Option<Log> {
        let (start, high_watermark) = self.log.map(|(start, end)| (start.get(), end.get()))?;
        let stable = self.detail.as_ref().and_then(|detail| detail.last_stable).unwrap_or(high_watermark);
        Some(Log { start, stable, high_watermark })
    }

    fn share(&self) -> Option<&Share> {
        self.detail.as_ref()?.share.as_deref()
    }

    pub fn is_share(&self) -> bool {
        self.share().is_some()
    }

    pub fn owner_count(&self) -> usize {
        self.share().map_or(self.owner.is_some().into(), |share| share.members)
    }

    /// Whether the group has read the partition, or is meant to. Only then do records wait there.
    pub fn is_expected_to_be_read(&self) -> bool {
        match self.uncommitted() {
            Some(Uncommitted::OfExternal | Uncommitted::Unassigned) => true,
            Some(Uncommitted::Changelog) => false,
            None => self.committed.is_some() || self.owner.is_some(),
        }
    }

    fn uncommitted(&self) -> Option<Uncommitted> {
        self.detail.as_ref()?.uncommitted
    }

    pub fn is_changelog(&self) -> bool {
        self.uncommitted() == Some(Uncommitted::Changelog)
    }

    pub fn is_unassigned(&self) -> bool {
        self.uncommitted() == Some(Uncommitted::Unassigned)
    }

    pub fn lacks_a_leader(&self) -> bool {
        self.fault().is_some_and(|fault| fault.kind == FaultKind::NoLeader)
    }

    pub fn lag(&self) -> Option<i64> {
        match self.share() {
            Some(share) => share.lag,
            None => Some(lag(self.committed()?, self.log()?)),
        }
    }

    /// The upper bound that is shown for a share group whose broker gives no lag.
    pub fn lag_at_most(&self) -> Option<i64> {
        self.share().filter(|share| share.lag.is_none())?;
        Some(lag(self.committed()?, self.log()?)).filter(|bound| *bound >= 0)
    }

    pub fn has_backlog(&self) -> bool {
        self.backlog().is_some_and(|backlog| backlog > 0)
    }

    /// What is left to read.
    pub fn backlog(&self) -> Option<i64> {
        if self.look_flags.contains(Flag::Unknown) {
            return None;
        }
        let log = self.log()?;
        let from = self.committed().unwrap_or(log.start).max(log.start);
        let left = lag(from, log).max(0).min(self.share().and_then(|share| share.lag).unwrap_or(i64::MAX));
        Some(if self.look_flags.contains(Flag::MarkersOnly) { 0 } else { left })
    }

    pub fn age_seconds(&self) -> Option<f64> {
        match self.backlog()? {
            0 => self.committed().map(|_| 0.0),
            _ if self.share().is_some_and(|share| !share.is_age_exact) => None,
            _ => self.record_age(),
        }
    }

    fn record_age(&self) -> Option<f64> {
        self.detail.as_ref()?.record.as_ref()?.0
    }

    /// The bounds on the age, if there is no exact one.
    pub fn age_bounds(&self) -> Option<AgeBounds> {
        let Some(share) = self.share() else { return self.searched_bounds() };
        let at_least = self.record_age().or_else(|| self.searched_bounds()?.at_least);
        // The two bounds come from different records, whose timestamps need not be in order.
        let at_most = share.age_at_most.map(|at_most| at_most.max(at_least.unwrap_or(0.0)));
        Some(AgeBounds { at_least, at_most })
            .filter(|bounds| *bounds != AgeBounds::default() && self.age_seconds().is_none())
    }

    /// Whether only the row's offsets are known, and perhaps that its records are young.
    pub fn is_plain(&self) -> bool {
        self.detail.is_none()
    }

    pub fn shares_detail_with(&self, other: &Self) -> bool {
        self.detail.as_ref().map(Arc::as_ptr) == other.detail.as_ref().map(Arc::as_ptr)
    }

    /// The bounds on the age, where reading is denied.
    pub fn bracket(&self) -> Option<AgeBounds> {
        self.detail.as_ref()?.bracket
    }

    /// Whether a search has nothing to add: a read has told, or the log has no timestamps.
    pub fn is_age_settled(&self) -> bool {
        self.record().is_some()
            || self.look_flags.contains(Flag::MarkersOnly)
            || self.bracket() == Some(AgeBounds::default())
    }

    pub fn age_at_least(&self) -> Option<f64> {
        self.age_seconds().or_else(|| self.age_bounds()?.at_least)
    }

    pub fn age_at_most(&self) -> Option<f64> {
        self.age_seconds().or_else(|| self.age_bounds()?.at_most)
    }

    pub fn is_read(&self) -> bool {
        self.is_read
    }

    pub fn record(&self) -> Option<&Record> {
        Some(&self.detail.as_ref()?.record.as_ref()?.1)
    }

    /// How many offsets from the commit on hold no committed record, where a read has told.
    pub fn gap(&self) -> Option<i64> {
        if self.is_share() {
            return None;
        }
        let log = self.log()?;
        let next = self
            .record()
            .map(|record| record.offset)
            .or(self.look_flags.contains(Flag::MarkersOnly).then_some(log.high_watermark))?;
        Some(next - self.committed()?.max(log.start))
    }

    /// An aborted record is followed by its marker, so a gap of one holds none.
    pub fn may_hide_aborted_records(&self) -> bool {
        self.gap().is_some_and(|gap| gap > 1)
    }

    pub fn timestamp_type(&self) -> Option<TimestampType> {
        Some(self.record()?.timestamp?.1)
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.detail.as_ref()?.fault.as_deref()
    }

    pub fn read_fault(&self) -> Option<&Fault> {
        self.detail.as_ref()?.read_fault.as_deref()
    }

    pub fn damage(&self) -> Option<Damage> {
        self.detail.as_ref()?.damage
    }

    /// How many offsets lie above a high watermark that has stopped. They are no part of the lag.
    pub fn unreplicated(&self) -> i64 {
        self.detail.as_ref().and_then(|detail| detail.unreplicated.as_deref()?.clone().ok()).unwrap_or(0)
    }

    /// Why it is unknown whether the high watermark has stopped, where that is likely.
    pub fn replication_fault(&self) -> Option<&Fault> {
        self.detail.as_ref()?.unreplicated.as_deref()?.as_ref().err()
    }

    pub fn partition_id(&self) -> TopicPartition {
        (self.topic.clone(), self.partition)
    }

    /// Its name, as `topic/partition`.
    pub fn place(&self) -> String {
        format!("{}/{}", self.topic, self.partition)
    }

    fn searched_bounds(&self) -> Option<AgeBounds> {
        if self.bracket().is_some() || self.is_age_settled() {
            return self.bracket();
        }
        Some(self.searched_age()).filter(|bounds| *bounds != AgeBounds::default() && self.committed.is_some())
    }

    /// Gives what searches say of the age. Without a commit, it is that of the log's first record.
    pub fn searched_age(&self) -> AgeBounds {
        let at_least = self.detail.as_ref().and_then(|detail| detail.searched_at_least);
        if self.searched_at_most.is_nan() {
            return AgeBounds { at_least, at_most: None };
        }
        // An f32 turns 85.2 into 85.19999, so the age is rounded to the milliseconds that timestamps have.
        let at_most = (f64::from(self.searched_at_most) * 1000.0).round() / 1000.0;
        AgeBounds { at_least, at_most: Some(at_most).filter(|at_most| *at_most >= at_least.unwrap_or(0.0)) }
    }

    /// Whether its oldest record is known to be no older than this.
    pub fn is_younger_than(&self, seconds: f64) -> bool {
        self.age_at_most().or(self.searched_age().at_most).is_some_and(|age| age <= seconds)
    }
}
