//! Measures a row, raises its flags and settles its status.

use super::{Offset, Row, Share, lag};
use crate::analysis::age::{self, Searched};
use crate::analysis::past::LastCommit;
use crate::analysis::progress::{self, Motion, Progress, Wait};
use crate::analysis::series::Series;
use crate::analysis::unread::{Found, unread};
use crate::analysis::{Criteria, Flag, Flags, History, Status, Trend, retention};
use crate::snapshot::{Fault, FaultKind, Log};

const NO_SHARE_LAG: &str = "the broker gives no lag for the share group, so only an upper bound is known. Kafka gives it from version 4.2 on, unless the start offset is beyond the log end or was stored by an older version.";

impl Row {
    /// What the partition shows alone. Its progress and `judge` follow, once the group's other rows are known.
    pub(in crate::analysis) fn measure(history: &History, series: Series, criteria: &Criteria) -> Self {
        let mut row = Self {
            topic: series.topic.clone(),
            partition: series.partition,
            committed: series.share.map_or(series.commit, |share| share.start).map(Offset::new),
            log: series.log.map(|log| (Offset::new(log.start), Offset::new(log.high_watermark))),
            owner: series.owner.cloned(),
            flags: Flags::default(),
            status: Status::Unknown,
            extra: None,
        };
        if let Some(log) = series.log.filter(|log| log.stable != log.high_watermark) {
            row.detail().last_stable = Some(log.stable);
        }
        if let Some(last) = LastCommit::of(history, &series) {
            row.detail().last_commit = Some(last);
        }
        if let Some(share) = series.share {
            row.detail().share = Some(Share { lag: share.lag, members: share.members, ..Share::default() });
        }
        let fault = series.fault.clone().or_else(|| row.share_fault(&series));
        let (Some(log), None) = (series.log, &fault) else {
            row.flags.raise_if(Flag::Unknown, true);
            row.detail().fault = fault;
            return row;
        };
        let stopped = &history.latest().replicas.stopped;
        if let Some(log_end) = (!stopped.is_empty()).then(|| stopped.get(&row.partition_id())).flatten() {
            row.detail().unreplicated = Some(log_end.clone().map(|end| end.saturating_sub(log.high_watermark).max(0)));
            row.flags.raise_if(Flag::Unreplicated, row.unreplicated() > 0);
        }
        row.flags.raise_if(Flag::NoCommit, series.commit.is_none());
        if let Some(commit) = series.commit {
            let unread = unread(history, &series, commit, log);
            row.flags.raise_if(Flag::Negative, lag(commit, log) < 0);
            row.flags.raise_if(Flag::Expired, commit < log.start);
            row.flags.raise_if(Flag::OpenTransaction, unread.held_back);
            row.flags
                .raise_if(Flag::MarkersOnly, unread.found == Found::MarkersOnly && row.committed() == Some(commit));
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
            if let Some(searched) = age::searched(history, &series, commit, log) {
                row.extra.get_or_insert_default().searched = Some(searched);
            }
            row.bound_share_age(history, &series, log);
            let age = row.age_seconds().or(row.record_age());
            row.flags.raise_if(Flag::Stale, age.is_some_and(|age| age > criteria.stale_after.as_secs_f64()));
        }
        if let Some(mut motion) = progress::motion(series.points, row.backlog().unwrap_or(0)) {
            // What tells a skip was learnt from consumers that work in order.
            motion.skip.take_if(|_| series.share.is_some());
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
    pub(in crate::analysis) fn set_progress(&mut self, progress: Progress, is_late: bool) {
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
    pub(in crate::analysis) fn share_pace(&mut self, member: &Motion, consume_rate: Option<f64>, partitions: usize) {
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
    pub(in crate::analysis) fn judge(&mut self, history: &History, owners_known: bool, criteria: &Criteria) {
        if let Some(Ok(config)) = history.probes.configs.get(&self.topic).filter(|_| retention::matters(self)) {
            let risk = retention::risk(self, config);
            self.flags.raise_if(Flag::RetentionRisk, risk.is_some());
            (self.detail().risk, self.detail().is_retention_judged) = (risk, retention::can_tell(self, config));
        }
        let is_tended = match self.progress() {
            Progress::Queued | Progress::InRhythm => true,
            _ => self.moves() > 0 && !self.flags.has(Flag::Frozen),
        };
        self.flags.raise_if(
            Flag::Unassigned,
            self.backlog() > Some(0) && owners_known && self.owner_count() == 0 && !is_tended,
        );

        let of_flag = |flag| match flag {
            Flag::Expired if self.lost_at_most_a_marker() => Status::Ok,
            Flag::Negative | Flag::LogShrank | Flag::Expired | Flag::Unreplicated => Status::Critical,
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

    /// Gives up on the lag where the broker gives none. Its start offset may still be seen to lie beyond the log end.
    fn share_fault(&mut self, series: &Series) -> Option<Fault> {
        let start = series.share.filter(|share| share.lag.is_none())?.start?;
        self.flags.raise_if(Flag::Negative, start > series.log?.high_watermark);
        Some(Fault::new(FaultKind::Unsupported, NO_SHARE_LAG))
    }

    /// No record that waits is older than the first from the start offset on.
    fn bound_share_age(&mut self, history: &History, series: &Series, log: Log) {
        let Some(start) = series.share.and_then(|share| share.start) else { return };
        let (is_same_record, at_most) = match unread(history, series, start, log).found {
            Found::Record(first) => (self.record() == Some(&first), age::age(history, series.points, &first)),
            Found::Denied(written) => (false, age::bounds(history, written).at_most),
            _ if let Some(Searched::AtMost(seconds)) = age::searched(history, series, start, log) => {
                (false, Some(seconds))
            }
            _ => (false, None),
        };
        self.detail().share.iter_mut().for_each(|it| (it.is_age_exact, it.age_at_most) = (is_same_record, at_most));
    }
}
