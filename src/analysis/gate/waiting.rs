//! What `wait` makes of each look.

use super::{Conditions, Counting, FailOn};
use crate::analysis::{Flag, Report};
use crate::config::{Limits, Scope};
use crate::snapshot::FaultKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waited {
    Drained,
    NotYet,
    /// No later look can pass.
    InVain,
}

pub struct Waiting {
    pub conditions: Conditions,
    /// The flags on which to give up early.
    pub fail_on: Vec<FailOn>,
}

impl Waiting {
    pub fn new(max_lag: i64, counting: Counting, fail_on: Vec<FailOn>) -> Self {
        let limits = Limits { max_lag: Some(max_lag), ..Limits::default() };
        Self { conditions: Conditions { limits, counting, ..Conditions::default() }, fail_on }
    }

    /// Sets the report's violations and problems.
    pub fn judge(&mut self, report: &mut Report, scope: &Scope, has_watched_a_window: bool) -> Waited {
        self.conditions.counting.note_negative_lag(report);
        self.conditions.counting.note_losses(report);
        // Flags that need time wait for the whole window. Two samples a second apart would fail every slow committer.
        let takes_time =
            [FailOn::Flag(Flag::Frozen), FailOn::Flag(Flag::RetentionRisk), FailOn::Growing, FailOn::Critical];
        let is_ripe = |fail_on: &FailOn| !takes_time.contains(fail_on) || has_watched_a_window;
        let early = Conditions {
            fail_on: self.fail_on.iter().copied().filter(is_ripe).collect(),
            counting: Counting { ignore_uncommitted: false, ..self.conditions.counting.clone() },
            ..Conditions::default()
        };
        let reasons = early.assess(report).violations;
        self.conditions.judge(report, scope);
        // A file that cannot be written changes the exit code, but waiting would not mend it.
        let is_measured = report.problems.iter().all(|problem| problem.fault.kind == FaultKind::File);
        if !reasons.is_empty() || !self.conditions.counting.once_lost.is_empty() {
            report.violations.get_or_insert_default().extend(reasons);
            Waited::InVain
        } else if is_measured && !report.is_violated() {
            Waited::Drained
        } else {
            Waited::NotYet
        }
    }
}
