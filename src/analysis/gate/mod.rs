//! Holds a report against conditions. A gate never passes on what is not known.

mod events;
mod flags;
mod waiting;

use super::finding::{Code, Severity};
pub use super::limits::Counting;
use super::limits::{Answer, Hear};
pub use super::violation::{Value, Violation};
use super::{Flag, Flags, GroupReport, Report, Row};
use crate::config::{Limits, Scope};
use crate::snapshot::{Fault, FaultKind, Problem};

pub use waiting::{Waited, Waiting};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailOn {
    Flag(Flag),
    Growing,
    Critical,
}

impl FailOn {
    pub fn all() -> impl Iterator<Item = Self> {
        Flags::all().into_iter().map(Self::Flag).chain([Self::Growing, Self::Critical])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flag(flag) => flag.name(),
            Self::Growing => "growing",
            Self::Critical => "critical",
        }
    }

    /// Whether it can also happen to a group that is not in doubt.
    pub fn needs_every_past(self) -> bool {
        matches!(self, Self::Growing | Self::Flag(Flag::Rewound | Flag::Skipped))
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
    pub limits: Limits,
    pub fail_on: Vec<FailOn>,
    pub counting: Counting,
    /// `check` also holds each group to its own limits, and fails on an abandoned group that is named. `wait` asks only
    /// what it was told to.
    pub is_check: bool,
}

impl Conditions {
    /// The conditions of `check`, given those that were typed.
    pub fn of_check(limits: Limits, mut fail_on: Vec<FailOn>, counting: Counting, _scope: &Scope) -> Self {
        if limits == Limits::default() && fail_on.is_empty() {
            fail_on.push(FailOn::Critical);
        }
        Self { limits, fail_on, counting, is_check: true }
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
        report.excused =
            report.groups.iter().filter(|it| self.counting.excuses_all_of(it)).map(|it| it.name.clone()).collect();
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

    fn ask<'g>(&self, group: &'g GroupReport, report: &Report, hear: &mut Hear<'_, 'g>) {
        let (counting, is_abandonment_asked) = (&self.counting, self.fail_on.contains(&FailOn::Flag(Flag::Abandoned)));
        if group.is_abandoned && (is_abandonment_asked || (self.is_check && !counting.excuses_all_of(group))) {
            hear("fail-on", None, None, Answer::Violated(Value::Word(Flag::Abandoned.name()), None));
        }
        counting.ask(&self.limits, group, hear);
        let own = match &group.entry {
            Some(entry) if self.is_check => entry.limits,
            _ => Limits::default(),
        };
        counting.ask(&own, group, hear);
        if group.is_abandoned {
            return;
        }
        for row in &group.rows {
            for &fail_on in &self.fail_on {
                let answer = match flags::answer(fail_on, row, group, report) {
                    answer if fail_on == FailOn::Flag(Flag::Abandoned) => answer,
                    _ if counting.excuses(group, row) => continue,
                    _ if row.flags.contains(Flag::Abandoned) => {
                        Answer::Violated(Value::Word(Flag::Abandoned.name()), None)
                    }
                    // The limits have said that already.
                    Answer::Violated(..)
                        if fail_on == FailOn::Critical && self.is_check && is_only_over_limit(group, row) =>
                    {
                        continue;
                    }
                    answer @ Answer::Violated(..) => answer,
                    // The group's own limits settle whether a wait is harmless.
                    _ if counting.ignores(row) || (fail_on == FailOn::Critical && own.bound_the_lag()) => continue,
                    answer => answer,
                };
                hear("fail-on", None, Some(row), answer);
            }
        }
    }
}

fn is_only_over_limit(group: &GroupReport, row: &Row) -> bool {
    let critical = group.findings.iter().filter(|it| it.severity == Severity::Critical && it.covers(row));
    critical.map(|finding| finding.code == Code::OverLimit).reduce(|all, next| all && next).unwrap_or(false)
}
