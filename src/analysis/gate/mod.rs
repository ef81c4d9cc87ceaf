//! Holds a report against conditions. A gate never passes on what is not known.

mod events;
mod flags;
mod waiting;

use std::time::Duration;

use enumset::EnumSet;

use super::answer::{Answer, Proof};
use super::finding::{Code, Severity};
pub use super::limits::Counting;
use super::limits::Hear;
use super::thresholds::{IN_DOUBT, LONG_WAIT};
pub use super::violation::{Value, Violation};
use super::{Flag, Flags, GroupReport, Report, Row};
use crate::config::{Limits, Scope};
use crate::snapshot::{Fault, FaultKind, Problem};

pub use waiting::{Waited, Waiting};

const USUAL_PATIENCE: Duration = Duration::from_secs(30);
/// The longest that `check` watches. By then, a record that put its group in doubt has outlasted even a slow commit.
pub const LONGEST_PATIENCE: Duration = Duration::from_secs((LONG_WAIT - IN_DOUBT) as u64);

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

    /// Whether the condition can also fail on a group that is not in doubt, so that every group's past must be read.
    pub fn needs_every_past(self) -> bool {
        matches!(self, Self::Growing | Self::Flag(Flag::Rewound | Flag::Skipped))
    }

    /// Whether judging the condition takes the past, or more than one look.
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

#[derive(Default)]
pub struct Assessment {
    pub violations: Vec<Violation>,
    /// What could not be judged.
    pub unknown: Vec<Problem>,
    proofs: EnumSet<Proof>,
}

impl Conditions {
    /// The conditions of `check`, given those that were typed. A limits file always includes `--fail-on critical`.
    pub fn of_check(limits: Limits, mut fail_on: Vec<FailOn>, counting: Counting, scope: &Scope) -> Self {
        let has_none = limits == Limits::default() && fail_on.is_empty();
        if (has_none || scope.limits.is_given()) && !fail_on.contains(&FailOn::Critical) {
            fail_on.push(FailOn::Critical);
        }
        Self { limits, fail_on, counting, is_check: true }
    }

    /// How long `check` may watch in all. Zero once something is violated, or if more looks would tell nothing.
    pub fn patience(&self, report: &Report) -> Duration {
        let (mut patience, mut is_violated) = (Duration::ZERO, self.missing_groups(report).next().is_some());
        for group in &report.groups {
            self.ask(group, report, &mut |_, _, _, answer| match answer {
                Answer::TooEarly(_) => patience = patience.max(USUAL_PATIENCE),
                Answer::AwaitsCommit(_) => patience = LONGEST_PATIENCE,
                Answer::Violated(..) => is_violated = true,
                Answer::Holds(_) | Answer::Unknown(_) | Answer::Unmeasured => {}
            });
        }
        if is_violated { Duration::ZERO } else { patience }
    }

    /// Sets the report's violations, and adds to its problems what could not be judged.
    pub fn judge(&self, report: &mut Report, scope: &Scope) {
        let Assessment { violations, unknown, proofs } = self.assess(report);
        report.problems.extend(unknown);
        let is_excused = |group: &GroupReport| self.counting.excuses_all_of(group);
        report.excused = report.groups.iter().filter(|it| is_excused(it)).map(|it| it.name.clone()).collect();
        // Kafka hides the commits on topics that we may not describe.
        let may_hide_rows = |group: &&GroupReport| {
            let must_have_rows = scope.named.contains(&group.name) || !report.shows_every_topic;
            group.rows.is_empty() && group.fault.is_none() && !is_excused(group) && must_have_rows
        };
        let why = "it shows no partition, so its lag is unknown. Check that it has committed, and the Describe right on its topics.";
        let hidden = report.groups.iter().filter(may_hide_rows);
        let hidden: Vec<_> =
            hidden.map(|it| Problem::of_group(&it.name, Fault::new(FaultKind::Unmeasured, why))).collect();
        report.problems.extend(hidden);

        let has_judged = !proofs.is_empty() && report.rows().any(|(group, row)| !self.counting.excuses(group, row));
        if !has_judged && violations.is_empty() && report.problems.is_empty() {
            let why = match report.rows().next() {
                None => "there is no partition to judge. Check the cluster, and your rights on it.",
                Some(_) => {
                    "no partition was judged, since all that was chosen is abandoned or has no commit. Check the choice of groups and topics."
                }
            };
            report.problems.push(Fault::new(FaultKind::NoMatch, why).into());
        }
        report.violations = Some(violations);
    }

    pub fn assess(&self, report: &Report) -> Assessment {
        let mut all = Assessment { violations: self.missing_groups(report).collect(), ..Assessment::default() };
        for group in &report.groups {
            self.ask(group, report, &mut |condition, limit, row, answer| {
                let (group, partition) = (group.name.clone(), row.map(|row| row.partition_id()));
                match answer {
                    Answer::Holds(proof) => all.proofs |= proof,
                    Answer::Violated(value, remark) => {
                        all.violations.push(Violation { condition, group, partition, value, limit, remark });
                    }
                    Answer::Unknown(why) | Answer::TooEarly(why) | Answer::AwaitsCommit(why) => {
                        let (topic, partition) = partition.unzip();
                        let message = match self.fail_on[..] {
                            [FailOn::Critical] if condition == "fail-on" => {
                                format!("its health cannot be judged: {why}")
                            }
                            _ => format!("--{condition} cannot be judged: {why}"),
                        };
                        let fault = Fault::new(FaultKind::Unmeasured, message);
                        all.unknown.push(Problem { fault, group: Some(group), topic, partition });
                    }
                    Answer::Unmeasured => {}
                }
            });
        }
        all
    }

    /// A violation for each entry with `min-members` that matches no group, as after Kafka has removed a stopped one.
    /// The entry's pattern takes the place of the group's name.
    fn missing_groups(&self, report: &Report) -> impl Iterator<Item = Violation> {
        report.missing_groups.iter().filter(|_| self.is_check).map(|entry| Violation {
            condition: "min-members",
            group: entry.pattern.clone(),
            partition: None,
            value: Value::Count(0),
            limit: entry.limits.min_members.map(|least| Value::Count(least as i64)),
            remark: Some("no group matches this entry of the limits file"),
        })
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
        let mut is_over_own_limit = false;
        counting.ask(&own, group, &mut |condition, limit, row, answer| {
            is_over_own_limit |= matches!(answer, Answer::Violated(..));
            hear(condition, limit, row, answer);
        });
        // A limit on the whole group may be broken on topics that have no rows here.
        let is_critical = group.findings.iter().any(|it| it.severity == Severity::Critical && it.partitions.is_empty());
        if is_critical && !is_over_own_limit && !counting.ignore_uncommitted && self.fail_on.contains(&FailOn::Critical)
        {
            hear("fail-on", None, None, Answer::Violated(Value::Word(FailOn::Critical.name()), None));
        }
        for row in group.rows.iter().filter(|_| !group.is_abandoned) {
            for &fail_on in &self.fail_on {
                let answer = self.answer(fail_on, row, group, report);
                answer.into_iter().for_each(|answer| hear("fail-on", None, Some(row), answer));
            }
        }
    }

    /// Gives no answer for a row that is proven to be abandoned, that the user has left out, or that is reported already.
    fn answer(&self, fail_on: FailOn, row: &Row, group: &GroupReport, report: &Report) -> Option<Answer> {
        let answer = flags::answer(fail_on, row, group, report, &self.counting);
        if row.flags.contains(Flag::Abandoned) {
            let counts = fail_on == FailOn::Flag(Flag::Abandoned) || !self.counting.excuses(group, row);
            return counts.then_some(Answer::Violated(Value::Word(Flag::Abandoned.name()), None));
        }
        let is_told = match answer {
            Answer::Violated(..) => fail_on == FailOn::Critical && self.is_check && is_only_over_limit(group, row),
            Answer::Holds(_) | Answer::Unmeasured => false,
            Answer::Unknown(_) | Answer::TooEarly(_) | Answer::AwaitsCommit(_) => {
                // Only a `max-age` settles whether a wait is harmless, and that limit gives its own answer.
                self.counting.ignores(row)
                    || (fail_on == FailOn::Critical && self.is_check && group.criteria.has_max_age)
            }
        };
        (!is_told).then_some(answer)
    }
}

fn is_only_over_limit(group: &GroupReport, row: &Row) -> bool {
    let critical = group.findings.iter().filter(|it| it.severity == Severity::Critical && it.covers(row));
    critical.map(|finding| finding.code == Code::OverLimit).reduce(|all, next| all && next).unwrap_or(false)
}
