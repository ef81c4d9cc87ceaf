//! Holds a group against limits: those of a gate, or those that its owner has declared.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::answer::{Answer, EMPTIED_UNREAD, NO_AGE, NO_COMMIT, Proof};
use super::input::Input;
use super::violation::Value;
use super::{Flag, GroupReport, Report, Row, Trend};
use crate::config::Limits;
use crate::snapshot::{Membership, Name, TopicPartition};

const UNREAD: &str = "no record could be read, so some of this may be transaction markers";
const UNCOMMITTED: &str = "this counts a partition without a commit; --uncommitted ignore would lift it";
const SHARE_AGE: &str = "the age has bounds on both sides of the limit: Kafka does not tell which records a share group is done with. Look again, or use --max-lag.";
const NO_TREND: &str = "too few commits were seen to tell the trend. Use a --window of at least three commits.";

const UNREPLICATED: &str = "this counts records above a high watermark that has stopped";
pub const NO_LOG_END: &str = "too few replicas may be in sync, and whether the leader holds records above the high watermark is unknown. laglens replicas says why.";

pub const LOST: Answer = Answer::Violated(Value::Word("expired"), Some("records left the log before they were read"));

/// Receives each answer, with its condition's name, its limit, and the row that it is about.
pub type Hear<'a, 'g> = dyn FnMut(&'static str, Option<Value>, Option<&'g Row>, Answer) + 'a;

/// Which rows and offsets count towards a limit.
#[derive(Debug, Clone, Default)]
pub struct Counting {
    pub ignore_uncommitted: bool,
    /// On each of these partitions, the offsets from this one on do not count.
    pub until: BTreeMap<TopicPartition, i64>,
    /// The commits that were seen beyond the log end, by group and partition. Once the log grows past one, it looks
    /// caught up, although the records below it were never read.
    pub once_negative: BTreeMap<(Name, TopicPartition), i64>,
    /// The partitions on which records were seen to wait, each with its commit then. `once_lost` has those whose
    /// records retention has since deleted.
    pub once_waiting: BTreeMap<(Name, TopicPartition), Option<i64>>,
    pub once_lost: BTreeSet<(Name, TopicPartition)>,
    /// Whether `--window` says for how long a trend must have lasted.
    pub has_window: bool,
    /// An abandoned group counts only if it is among these.
    pub named_groups: BTreeSet<Name>,
    pub named_topics: BTreeSet<Name>,
}

impl Counting {
    pub fn ask<'g>(&self, limits: &Limits, group: &'g GroupReport, hear: &mut Hear<'_, 'g>) {
        let seconds = |limit: Duration| Some(Value::Seconds(limit.as_secs_f64()));
        let counted = || group.rows.iter().filter(|row| !self.ignores(row) && !self.excuses(group, row));
        let is_measured = |row: &&Row| !row.flags.contains(Flag::Unknown);
        for row in counted() {
            let mut ask = |condition, limit, answer: &dyn Fn() -> Answer| {
                hear(condition, limit, Some(row), if is_measured(&row) { answer() } else { Answer::Unmeasured });
            };
            if let Some(limit) = limits.max_lag {
                ask("max-lag", Some(Value::Count(limit)), &|| {
                    self.missed(group, row).unwrap_or_else(|| lag(&[row], self.left(row), limit))
                });
            }
            if let Some(limit) = limits.max_age {
                ask("max-age", seconds(limit), &|| age(row, limit.as_secs_f64()));
            }
            if let Some(limit) = limits.max_silence {
                ask("max-silence", seconds(limit), &|| silence(group.input(&row.topic), limit.as_secs_f64()));
            }
            if let Some(limit) = limits.max_drain_time {
                ask("max-drain-time", seconds(limit), &|| self.drain_time(row, limit.as_secs_f64(), group));
            }
        }
        let rows: Vec<_> = limits.max_total_lag.iter().flat_map(|_| counted().filter(is_measured)).collect();
        if let Some(limit) = limits.max_total_lag.filter(|_| !rows.is_empty()) {
            let total = rows.iter().map(|row| self.left(row)).fold(0, i64::saturating_add);
            hear("max-total-lag", Some(Value::Count(limit)), None, lag(&rows, total, limit));
        }
        if let Some(least) = limits.min_members
            && !self.excuses_all_of(group)
        {
            hear("min-members", Some(Value::Count(least as i64)), None, members(group, least));
        }
    }

    /// A commit is remembered until it goes back, which shows that it was reset.
    pub fn note_negative_lag(&mut self, report: &Report) {
        for (group, row) in report.rows().filter(|(_, row)| !row.flags.contains(Flag::Unknown)) {
            let place = (group.name.clone(), row.partition_id());
            match (row.committed(), self.once_negative.get(&place)) {
                (Some(commit), _) if row.flags.contains(Flag::Negative) => _ = self.once_negative.insert(place, commit),
                (Some(commit), Some(negative)) if commit >= *negative => {}
                _ => _ = self.once_negative.remove(&place),
            }
        }
    }

    /// Remembers the unread records that retention deletes during a run. Once a consumer starts, no trace of the loss
    /// is left.
    pub fn note_losses(&mut self, report: &Report) {
        for (group, row) in report.rows() {
            if row.flags.contains(Flag::Unknown) || self.ignores(row) || self.excuses(group, row) {
                continue;
            }
            let place = (group.name.clone(), row.partition_id());
            let is_empty = row.log().is_some_and(|log| log.start == log.high_watermark);
            let is_gone = row.flags.contains(Flag::Expired) || (is_empty && row.lag() != Some(0));
            let has_vanished = is_gone && self.once_waiting.get(&place) == Some(&row.committed());
            // One offset may have been a marker, which the consumer's next commit passes.
            let has_lost_several = row.log().zip(row.committed()).is_some_and(|(log, commit)| commit < log.start - 1);
            if has_vanished || (row.has_lost_records() && has_lost_several) {
                self.once_lost.insert(place);
            } else if !is_gone && (row.record().is_some() || (row.committed().is_none() && row.has_backlog())) {
                self.once_waiting.insert(place, row.committed());
            }
        }
    }

    /// Gives a violation if records were passed over earlier in this run, although no backlog shows now.
    fn missed(&self, group: &GroupReport, row: &Row) -> Option<Answer> {
        if self.once_negative.contains_key(&(group.name.clone(), row.partition_id()))
            && !row.flags.contains(Flag::Negative)
        {
            let why = "the commit was beyond the log end during this run, so the records below it were not read";
            return Some(Answer::Violated(Value::Word(Flag::Negative.name()), Some(why)));
        }
        self.once_lost.contains(&(group.name.clone(), row.partition_id())).then_some(LOST)
    }

    /// Proves that lag is not growing. A partition that keeps up needs no trend. Any other must be at work, with a
    /// trend that has lasted.
    pub fn proof_of_trend(&self, row: &Row) -> Answer {
        let has_lasted =
            row.trend().is_some() && (self.has_window || row.motion().is_some_and(|it| it.is_trend_proven));
        row.proof_of_work()
            .and(|| Answer::holds_if(row.keeps_up() || has_lasted, Proof::Watched, Answer::TooEarly(NO_TREND)))
    }

    fn drain_time(&self, row: &Row, limit: f64, group: &GroupReport) -> Answer {
        outside_the_log(&[row]).unwrap_or_else(|| match (row.trend(), row.drain_seconds()) {
            _ if row.unreplicated() > 0 => Answer::Violated(Value::Word(Flag::Unreplicated.name()), None),
            _ if row.replication_fault().is_some() => Answer::Unknown(NO_LOG_END),
            _ if row.backlog() == Some(0) => Answer::Holds(Proof::NothingWaits),
            _ if row.committed().is_none() => Answer::Unknown(NO_COMMIT),
            _ if row.is_frozen_beyond_habit() => Answer::Violated(Value::Word("frozen"), unread(row)),
            (Some(Trend::Growing), _) => Answer::Violated(Value::Word("growing"), None),
            (Some(Trend::Steady), _) => match age(row, group.criteria.stale_after.as_secs_f64()) {
                Answer::Violated(_, remark) => Answer::Violated(Value::Word("stale"), remark),
                other => other.and(|| self.proof_of_trend(row)),
            },
            (Some(Trend::Draining), Some(seconds)) if seconds > limit => {
                Answer::Violated(Value::Seconds(seconds), None)
            }
            (Some(Trend::Draining) | None, _) => self.proof_of_trend(row),
        })
    }

    pub fn ignores(&self, row: &Row) -> bool {
        (self.ignore_uncommitted && row.flags.contains(Flag::NoCommit)) || row.is_changelog()
    }

    pub fn excuses_all_of(&self, group: &GroupReport) -> bool {
        group.is_abandoned && !self.named_groups.contains(&group.name)
    }

    pub fn excuses(&self, group: &GroupReport, row: &Row) -> bool {
        match group.is_abandoned {
            true => self.excuses_all_of(group),
            false => row.flags.contains(Flag::Abandoned) && !self.named_topics.contains(&row.topic),
        }
    }

    /// The backlog, as far as it counts, and the records that no consumer can read yet.
    pub fn left(&self, row: &Row) -> i64 {
        let until = self.until.get(&row.partition_id()).zip(row.log());
        let room = until.map_or(i64::MAX, |(until, log)| (until - log.high_watermark).max(0));
        let unreplicated = if self.ignores(row) { 0 } else { row.unreplicated().min(room) };
        self.readable_left(row).saturating_add(unreplicated)
    }

    fn readable_left(&self, row: &Row) -> i64 {
        let backlog = if self.ignores(row) { 0 } else { row.backlog().unwrap_or(0) };
        match self.until.get(&row.partition_id()).zip(row.log()) {
            // In a share group, only the records before the start offset are known to be done.
            Some((until, _))
                if row.is_share()
                    && let Some(start) = row.committed() =>
            {
                backlog.min((until - start).max(0))
            }
            // Only markers lie before the first record.
            Some((until, _)) if row.record().is_some_and(|record| record.offset >= *until) => 0,
            Some((until, log)) => (backlog - (log.high_watermark - until).max(0)).max(0),
            None => backlog,
        }
    }
}

fn silence(input: Option<&Input>, limit: f64) -> Answer {
    let Some(input) = input else { return Answer::Unknown("the topic's writes were not looked at.") };
    match (input.silence.at_least, input.silence.at_most) {
        (_, Some(seconds)) if seconds <= limit => Answer::Holds(Proof::Measured),
        (Some(seconds), _) if seconds > limit => Answer::Violated(Value::Seconds(seconds), None),
        _ if input.last_write.is_some() => Answer::TooEarly(
            "the topic's timestamps are older than the limit, but its records may have come later. Use a --window as long as the limit, or a state file.",
        ),
        _ => Answer::TooEarly(
            "the last write is unknown. It takes Kafka 3.0, the direct client, and a record with a true timestamp. Or use a --window in which a record comes.",
        ),
    }
}

fn members(group: &GroupReport, least: usize) -> Answer {
    let certain =
        |it: &Membership| it.members.iter().filter(|one| !it.may_hide_departed || one.instance_id.is_none()).count();
    match group.member_count() {
        Some(count) if count < least => Answer::Violated(Value::Count(count as i64), None),
        Some(_) if group.membership.as_ref().is_some_and(|it| certain(it) < least) => Answer::Unknown(
            "static members that have closed are listed like the others. Only the direct client tells them apart, which is off with --no-direct and with Kerberos.",
        ),
        None if group.external.is_some() => {
            Answer::Unknown("a Spark job or a mirror has no members. Use another condition.")
        }
        None if group.fault.is_none() => Answer::Unknown("the group's members are unknown. Use another condition."),
        None => Answer::Unmeasured,
        Some(_) => Answer::Holds(Proof::Measured),
    }
}

/// A commit outside the log breaks every limit, although it may have little left to read.
fn outside_the_log(rows: &[&Row]) -> Option<Answer> {
    let negative = rows.iter().filter(|row| row.flags.contains(Flag::Negative)).filter_map(|row| row.lag()).min();
    let negative = negative.map(|lag| Answer::Violated(Value::Count(lag), Some("negative lag violates every limit")));
    let may_be_lost = || rows.iter().any(|row| row.was_emptied_unread()).then_some(Answer::Unknown(EMPTIED_UNREAD));
    negative.or(rows.iter().any(|row| row.has_lost_records()).then_some(LOST)).or_else(may_be_lost)
}

pub fn unread(row: &Row) -> Option<&'static str> {
    (row.committed().is_some() && row.has_backlog() && row.record().is_none()).then_some(UNREAD)
}

/// `backlog` is that of `rows` together.
fn lag(rows: &[&Row], backlog: i64, limit: i64) -> Answer {
    if backlog <= limit {
        let is_in_doubt = rows.iter().any(|row| row.replication_fault().is_some());
        return outside_the_log(rows).unwrap_or(Answer::holds_if(
            !is_in_doubt,
            Proof::Measured,
            Answer::Unknown(NO_LOG_END),
        ));
    } else if rows.iter().any(|row| row.unreplicated() > 0) {
        return Answer::Violated(Value::Count(backlog), Some(UNREPLICATED));
    }
    let uncommitted = rows
        .iter()
        .filter(|row| row.committed().is_none())
        .filter_map(|row| row.backlog())
        .fold(0, i64::saturating_add);
    let remark =
        if backlog - uncommitted <= limit { Some(UNCOMMITTED) } else { rows.iter().find_map(|row| unread(row)) };
    Answer::Violated(Value::Count(backlog), remark)
}

pub fn age(row: &Row, limit: f64) -> Answer {
    match readable_age(row, limit) {
        Answer::Holds(_) if row.unreplicated() > 0 => Answer::Unknown(
            "the partition is unreplicated: records wait above a high watermark that has stopped, where their age cannot be read. laglens diagnose says more.",
        ),
        Answer::Holds(_) if row.replication_fault().is_some() => Answer::Unknown(NO_LOG_END),
        answer => answer,
    }
}

fn readable_age(row: &Row, limit: f64) -> Answer {
    outside_the_log(&[row]).unwrap_or_else(|| match (row.age_at_least(), row.age_at_most()) {
        _ if row.backlog() == Some(0) => Answer::Holds(Proof::NothingWaits),
        _ if row.committed().is_none() => Answer::Unknown(NO_COMMIT),
        (Some(age), _) if row.age_seconds().map_or(age >= limit, |age| age > limit) => {
            Answer::Violated(Value::Seconds(age), unread(row))
        }
        (_, Some(age)) if age <= limit => Answer::Holds(Proof::Measured),
        (_, Some(_)) if row.is_share() => Answer::Unknown(SHARE_AGE),
        _ => Answer::Unknown(NO_AGE),
    })
}
