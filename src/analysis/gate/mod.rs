//! Holds a report against conditions. A gate never passes on what is not known.

mod events;
mod flags;
mod limits;

use std::collections::BTreeMap;
use std::time::Duration;

pub use super::violation::{Value, Violation};
use super::{Flag, GroupReport, Report, Row};
use crate::config::Scope;
use crate::snapshot::{Fault, FaultKind, Membership, Problem, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailOn {
    Flag(Flag),
    Growing,
    Critical,
}

impl FailOn {
    pub fn all() -> impl Iterator<Item = Self> {
        Flag::ALL.into_iter().map(Self::Flag).chain([Self::Growing, Self::Critical])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flag(flag) => flag.name(),
            Self::Growing => "growing",
            Self::Critical => "critical",
        }
    }

    /// Whether it takes more than one look, or else the past.
    pub fn needs_past(self) -> bool {
        use Flag::*;
        matches!(
            self,
            Self::Growing
                | Self::Critical
                | Self::Flag(Frozen | Queued | Rewound | Skipped | LogShrank | RetentionRisk)
        )
    }
}

#[derive(Debug, Clone, Default)]
pub struct Conditions {
    pub max_lag: Option<i64>,
    pub max_total_lag: Option<i64>,
    pub max_age: Option<Duration>,
    pub max_drain_time: Option<Duration>,
    pub min_members: Option<usize>,
    pub fail_on: Vec<FailOn>,
    pub ignore_uncommitted: bool,
    /// On each of these partitions, the offsets from this one on do not count.
    pub until: BTreeMap<TopicPartition, i64>,
}

/// What one condition makes of one row or group.
enum Answer {
    Holds,
    Violated(Value, Option<&'static str>),
    /// It cannot be judged. The text gives the reason and the next step.
    Unknown(&'static str),
    /// The same, but more looks may tell.
    TooEarly(&'static str),
}

fn certain_members(membership: &Membership) -> usize {
    membership.members.iter().filter(|it| !membership.may_hide_departed || it.instance_id.is_none()).count()
}

impl Conditions {
    /// Whether it asks about something that can also happen to a group that is not in doubt.
    pub fn needs_every_past(&self) -> bool {
        self.fail_on.iter().any(|it| matches!(it, FailOn::Growing | FailOn::Flag(Flag::Rewound | Flag::Skipped)))
    }

    /// Whether nothing is violated so far, and more looks may tell what cannot be judged yet.
    pub fn needs_more_looks(&self, report: &Report) -> bool {
        let (mut is_early, mut is_violated) = (false, false);
        for group in &report.groups {
            self.ask(group, report, &mut |_, _, _, answer| {
                is_early |= matches!(answer, Answer::TooEarly(_));
                is_violated |= matches!(answer, Answer::Violated(..));
            });
        }
        is_early && !is_violated
    }

    /// Sets the report's violations, and adds to its problems what could not be judged.
    pub fn judge(&self, report: &mut Report, scope: &Scope) {
        let (violations, mut unknown) = self.assess(report);
        let is_hidden =
            |group: &&GroupReport| group.rows.is_empty() && group.fault.is_none() && scope.named.contains(&group.name);
        let why = "it shows no partition, so its lag is unknown. Check that it has committed, and the Describe right on its topics.";
        unknown.extend(
            report
                .groups
                .iter()
                .filter(is_hidden)
                .map(|it| Problem::of_group(&it.name, Fault::new(FaultKind::Unmeasured, why))),
        );
        report.problems.extend(unknown);
        if report.rows().next().is_none() && report.problems.is_empty() {
            let why = "there is no partition to judge. Check the cluster, and your rights on it.";
            report.problems.push(Fault::new(FaultKind::NoMatch, why).into());
        }
        report.violations = Some(violations);
    }

    /// The violations, and what could not be judged.
    pub fn assess(&self, report: &Report) -> (Vec<Violation>, Vec<Problem>) {
        let (mut violations, mut unknown) = (Vec::new(), Vec::new());
        for group in &report.groups {
            self.ask(group, report, &mut |condition, limit, row, answer| {
                let partition = row.map(|row| row.partition_id());
                match answer {
                    Answer::Holds => {}
                    Answer::Violated(value, remark) => {
                        violations.push(Violation {
                            condition,
                            group: group.name.clone(),
                            partition,
                            value,
                            limit,
                            remark,
                        });
                    }
                    Answer::Unknown(why) | Answer::TooEarly(why) => {
                        let (topic, partition) = partition.unzip();
                        let fault = Fault::new(FaultKind::Unmeasured, format!("--{condition} cannot be judged: {why}"));
                        unknown.push(Problem { fault, group: Some(group.name.clone()), topic, partition });
                    }
                }
            });
        }
        (violations, unknown)
    }

    fn ask(
        &self,
        group: &GroupReport,
        report: &Report,
        hear: &mut impl FnMut(&'static str, Option<Value>, Option<&Row>, Answer),
    ) {
        let seconds = |limit: Duration| Some(Value::Seconds(limit.as_secs_f64()));
        // A row that could not be measured is among the report's problems already.
        let counts = |row: &&Row| !row.flags.has(Flag::Unknown) && !self.ignores(row);
        for row in group.rows.iter().filter(counts) {
            if let Some(limit) = self.max_lag {
                hear("max-lag", Some(Value::Count(limit)), Some(row), limits::lag(&[row], self.left(row), limit));
            }
            if let Some(limit) = self.max_age {
                hear("max-age", seconds(limit), Some(row), limits::age(row, limit.as_secs_f64()));
            }
            if let Some(limit) = self.max_drain_time {
                hear("max-drain-time", seconds(limit), Some(row), limits::drain_time(row, limit.as_secs_f64(), report));
            }
        }
        for (row, fail_on) in group.rows.iter().flat_map(|row| self.fail_on.iter().map(move |it| (row, *it))) {
            let answer = flags::answer(fail_on, row, group, report);
            if matches!(answer, Answer::Violated(..)) || !self.ignores(row) {
                hear("fail-on", None, Some(row), answer);
            }
        }
        if let Some(limit) = self.max_total_lag {
            let rows: Vec<_> = group.rows.iter().filter(counts).collect();
            let total = rows.iter().map(|row| self.left(row)).fold(0, i64::saturating_add);
            hear("max-total-lag", Some(Value::Count(limit)), None, limits::lag(&rows, total, limit));
        }
        if let Some(least) = self.min_members {
            let answer = match group.member_count() {
                Some(count) if count < least => Answer::Violated(Value::Count(count as i64), None),
                Some(_) if group.membership.as_ref().is_some_and(|it| certain_members(it) < least) => Answer::Unknown(
                    "static members that have closed are listed like the others. Only the direct client tells them apart, which is off with --no-direct and with Kerberos.",
                ),
                None if group.fault.is_none() => {
                    Answer::Unknown("the group's members are unknown. Use another condition.")
                }
                _ => Answer::Holds,
            };
            hear("min-members", Some(Value::Count(least as i64)), None, answer);
        }
    }

    fn ignores(&self, row: &Row) -> bool {
        self.ignore_uncommitted && row.flags.has(Flag::NoCommit)
    }

    /// The backlog, as far as it counts, and the records that no consumer can read yet.
    pub fn left(&self, row: &Row) -> i64 {
        let until = self.until.get(&row.partition_id()).zip(row.log());
        let room = until.map_or(i64::MAX, |(until, log)| (until - log.high_watermark).max(0));
        let unreplicated = if self.ignores(row) { 0 } else { row.unreplicated().min(room) };
        self.readable_left(row).saturating_add(unreplicated)
    }

    fn readable_left(&self, row: &Row) -> i64 {
        let backlog = row.backlog().filter(|_| !self.ignores(row)).unwrap_or(0);
        match self.until.get(&row.partition_id()).zip(row.log()) {
            // Of a share group's records only those before the start offset are known to be done with.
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
