//! One partition of one group, with its flags and its status.

use std::ops::Deref;
use std::sync::Arc;

use super::activity::LastCommit;
use super::answer::{Answer, EMPTIED_UNREAD, NO_AGE, Proof};
use super::criteria::GroupCriteria;
use super::facts::Facts;
use super::finding::Code;
use super::flag::{Flag, Flags, Status};
use super::observations::Observations;
use super::progress::{Motion, Progress};
use super::reading::Reading;
use super::retention::{self, Loss};
use super::rules::{self, Meaning, Rule, Verdict};
use super::thresholds::{IN_DOUBT, LONG_WAIT, SLOW_DRAIN};
use super::trend::Trend;

/// A row dereferences to its `Reading`.
#[derive(Debug, Clone)]
pub struct Row {
    reading: Reading,
    pub flags: Flags,
    pub status: Status,
    /// Offsets a second, or NaN. It lies outside `over_time`, because it differs between rows that share all of that.
    produce_rate: f32,
    /// The verdict, the rates and the trend. Most rows of one look at many groups have none.
    over_time: Option<Arc<OverTime>>,
}

type OverTime = (Progress, retention::Outlook);

/// Lets a group's rows share equal values of `OverTime`. A group that has wholly stopped then keeps only one.
#[derive(Default)]
pub struct Shared(Vec<Arc<OverTime>>);

impl Shared {
    fn share(&mut self, new: OverTime) -> Arc<OverTime> {
        /// How many earlier values a new one is compared with.
        const LATEST: usize = 4;
        self.0.iter().rev().take(LATEST).find(|known| ***known == new).cloned().unwrap_or_else(|| {
            self.0.push(Arc::new(new));
            self.0[self.0.len() - 1].clone()
        })
    }
}

impl Deref for Row {
    type Target = Reading;

    fn deref(&self) -> &Reading {
        &self.reading
    }
}

impl Row {
    pub fn new(
        observed: &Observations,
        reading: Reading,
        progress: Option<(Progress, Option<f64>)>,
        owners_known: bool,
        criteria: &GroupCriteria,
        shared: &mut Shared,
    ) -> Self {
        let produce_rate = progress.as_ref().and_then(|(_, rate)| *rate).map_or(f32::NAN, |rate| rate as f32);
        let over_time = progress.map(|(progress, rate)| {
            let outlook = retention::outlook(observed, &reading, &progress, rate);
            shared.share((progress, outlook))
        });
        let mut row = Self { flags: reading.look_flags, reading, status: Status::Ok, produce_rate, over_time };
        row.flags = row.all_flags(owners_known);
        let by_rule = row.verdict().map_or(Status::Ok, |verdict| verdict.status);
        row.status = row.flags.iter().map(|flag| row.status_of(flag, criteria)).fold(by_rule, Status::max);
        if row.outlook().is_some_and(|it| it.is_within_a_day() && (row.status > Status::Ok || it.is_near)) {
            row.flags |= Flag::RetentionRisk;
            row.status = row.status.max(row.status_of(Flag::RetentionRisk, criteria));
        }
        row
    }

    /// A row that keeps its lag and what one look shows. It has no pace and no risks, since nobody reads the partition.
    pub fn abandoned(reading: Reading, progress: Option<Progress>, shared: &mut Shared) -> Self {
        let flags = reading.look_flags | Flag::Abandoned;
        let status = if flags.contains(Flag::Unknown) { Status::Unknown } else { Status::Abandoned };
        let progress = progress.map(|it| Progress { last_commit: it.last_commit, ..Progress::default() });
        Self {
            reading,
            flags,
            status,
            produce_rate: f32::NAN,
            over_time: progress.map(|it| shared.share((it, retention::Outlook::default()))),
        }
    }

    /// Like `abandoned`, so that a group which may be abandoned pages nobody.
    pub fn maybe_abandoned(reading: Reading, progress: Option<Progress>, shared: &mut Shared) -> Self {
        let flags = reading.look_flags | Flag::Unassigned.only_if(reading.has_backlog());
        let status = if flags.contains(Flag::Unknown) { Status::Unknown } else { Status::Warning };
        let Progress { last_commit, verdict, .. } = progress.unwrap_or_default();
        let facts = Facts { may_be_abandoned: true, ..verdict.map(|it| it.facts).unwrap_or_default() };
        let progress = Progress { last_commit, verdict: rules::decide(facts, None), ..Progress::default() };
        Self {
            reading,
            flags,
            status,
            produce_rate: f32::NAN,
            over_time: Some(shared.share((progress, retention::Outlook::default()))),
        }
    }

    /// Whether the two rows have the same flags, status, facts and notes.
    pub fn differs_only_in_numbers(&self, other: &Self) -> bool {
        let kind = |row: &Self| {
            let over_time = row.over_time.as_ref().map(Arc::as_ptr);
            (row.flags, row.status, over_time, row.lag().map(i64::signum))
        };
        kind(self) == kind(other) && self.topic == other.topic && self.shares_detail_with(other)
    }

    pub fn may_be_abandoned(&self) -> bool {
        self.facts().is_some_and(|facts| facts.may_be_abandoned)
    }

    fn all_flags(&self, owners_known: bool) -> Flags {
        let mut flags = self.look_flags;
        let is_worked_on = self.rule().is_none_or(Rule::is_at_work) && self.moves() > 0;
        let is_queued =
            self.facts().is_some_and(|it| it.is_waiting_its_turn) && self.rule().is_some_and(Rule::is_at_work);
        let has_habit = !self.is_share()
            && self.rule() == Some(Rule::WithinHabit)
            && self.facts().is_some_and(|it| it.interval.is_some());
        let is_unowned = owners_known && self.owner_count() == 0 && self.has_backlog();
        flags |= Flag::Unassigned.only_if(is_unowned && !(is_worked_on || is_queued || has_habit));
        let Some(progress) = self.progress() else { return flags };
        let has_rested_long = progress.has_rested_long && !flags.contains(Flag::OpenTransaction);
        flags |= Flag::Frozen.only_if(has_rested_long && !is_queued);
        flags |= Flag::Queued.only_if(has_rested_long && is_queued);
        flags |= Flag::Rewound.only_if(progress.rewind.is_some());
        flags |= Flag::Skipped.only_if(progress.skip.is_some());
        flags |= Flag::LogShrank.only_if(progress.shrink.is_some());
        flags
    }

    fn status_of(&self, flag: Flag, criteria: &GroupCriteria) -> Status {
        match flag {
            Flag::Expired if self.lost_at_most_a_marker() => Status::Ok,
            Flag::Negative | Flag::LogShrank | Flag::Expired | Flag::Unreplicated => Status::Critical,
            Flag::Stale if self.is_catching_up(criteria) || self.is_buffered() => Status::Ok,
            Flag::Stale if self.facts().is_some_and(|it| it.is_in_its_batch) => Status::Ok,
            Flag::Stale | Flag::RetentionRisk | Flag::Rewound | Flag::Skipped => Status::Warning,
            Flag::Unknown => Status::Unknown,
            Flag::Frozen | Flag::Queued | Flag::MarkersOnly | Flag::Abandoned => Status::Ok,
            Flag::NoCommit if self.is_changelog() => Status::Ok,
            // These flags say why records wait. If the length of the wait is known, the rules decide whether it does
            // harm.
            Flag::NoCommit | Flag::Unassigned | Flag::OpenTransaction => {
                let is_judged = self.facts().is_some_and(|it| {
                    it.is_within_limit
                        || it.is_waiting_its_turn
                        || (it.has_commit && (it.age > 0.0 || it.interval.is_some()))
                });
                let is_young = self.is_younger_than(criteria.at_most_the_limit(LONG_WAIT));
                if self.backlog() == Some(0) || is_judged || is_young { Status::Ok } else { Status::Warning }
            }
        }
    }

    /// Whether its records wait in a sink's buffer, which is not full yet.
    pub fn is_buffered(&self) -> bool {
        self.verdict().is_some_and(|it| it.rule.means(Meaning::HoldsBack) && it.facts.is_buffered)
    }

    /// Old records do no harm where they will soon be read, or where only their timestamps are old.
    fn is_catching_up(&self, criteria: &GroupCriteria) -> bool {
        let (Some(Verdict { rule, facts, .. }), Some(motion)) = (self.verdict(), self.motion()) else { return false };
        let came_lately = motion.keeps_up && facts.possible_wait <= criteria.stale_after.as_secs_f64();
        rule.is_at_work() && (came_lately || motion.drain_seconds.is_some_and(|seconds| seconds <= SLOW_DRAIN))
    }

    /// What a gate makes of a wait that is not critical.
    pub fn proof_of_work(&self) -> Answer {
        match self.verdict() {
            _ if self.has_lost_records() => {
                Answer::Unknown("retention has deleted what waited, so nothing shows whether the group is at work.")
            }
            _ if self.was_emptied_unread() => Answer::Unknown(EMPTIED_UNREAD),
            Some(verdict) => (verdict.rule.row().gate)(verdict),
            None if !self.has_backlog() || !self.is_expected_to_be_read() => Answer::Holds(Proof::NothingWaits),
            None if self.is_younger_than(IN_DOUBT) => Answer::Holds(Proof::ShortWait),
            None => Answer::TooEarly(NO_AGE),
        }
    }

    pub fn progress(&self) -> Option<&Progress> {
        Some(&self.over_time.as_ref()?.0)
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.progress()?.verdict.as_ref()
    }

    pub fn rule(&self) -> Option<Rule> {
        Some(self.verdict()?.rule)
    }

    pub fn facts(&self) -> Option<&Facts> {
        Some(&self.verdict()?.facts)
    }

    /// Whether the finding `code` can explain the row's rule.
    pub fn is_for(&self, code: Code) -> bool {
        self.rule().is_some_and(|rule| rule.is_explained_by(code))
    }

    pub fn is_stuck(&self) -> bool {
        self.rule().is_some_and(Rule::is_stuck)
    }

    pub fn is_frozen_beyond_habit(&self) -> bool {
        self.flags.contains(Flag::Frozen)
            && self.verdict().is_some_and(|it| it.rule != Rule::WithinHabit || it.facts.interval.is_none())
    }

    pub fn frozen_seconds(&self) -> Option<f64> {
        self.flags.contains(Flag::Frozen).then_some(self.facts()?.wait)
    }

    pub fn last_commit(&self) -> Option<LastCommit> {
        self.progress()?.last_commit
    }

    fn outlook(&self) -> Option<&retention::Outlook> {
        Some(&self.over_time.as_ref()?.1)
    }

    pub fn loss(&self) -> Option<Loss> {
        self.outlook()?.loss
    }

    /// How long until retention reaches the commit at the present pace. `None` for unknown or never.
    pub fn seconds_to_loss(&self) -> Option<f64> {
        let has_come = self.has_lost_records() && !self.flags.contains(Flag::Abandoned) && !self.may_be_abandoned();
        if has_come { Some(0.0) } else { Some(self.loss()?.seconds) }
    }

    /// Whether `retention-risk` might hold, but something that it needs is unknown.
    pub fn is_retention_in_doubt(&self) -> bool {
        self.outlook().is_some_and(|it| it.is_in_doubt)
    }

    pub fn motion(&self) -> Option<&Motion> {
        self.progress()?.motion.as_ref()
    }

    pub fn moves(&self) -> usize {
        self.motion().map_or(0, |motion| motion.moves)
    }

    pub fn produce_rate(&self) -> Option<f64> {
        (!self.produce_rate.is_nan()).then_some(self.produce_rate.into())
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

    /// Whether all unread records came just now, or since a commit that had caught up.
    pub fn keeps_up(&self) -> bool {
        let is_young = self.is_younger_than(IN_DOUBT) && self.trend().is_none_or(|trend| trend == Trend::Steady);
        self.backlog() == Some(0) || is_young || self.motion().is_some_and(|motion| motion.keeps_up)
    }

    /// Whether there is anything to read, or anything wrong.
    pub fn is_lagging(&self) -> bool {
        (self.backlog() != Some(0) && !self.is_changelog()) || self.status > Status::Ok
    }
}
