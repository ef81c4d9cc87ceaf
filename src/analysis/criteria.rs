//! What the user has chosen about verdicts and findings.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::config::{Limits, LimitsFile};
use crate::snapshot::Name;

#[derive(Debug, Clone)]
pub struct Criteria {
    pub stale_after: Duration,
    pub abandoned_after: Duration,
    pub limits: Arc<LimitsFile>,
    /// Findings say how many consumers clear a backlog in this time.
    pub drain_within: Duration,
    /// Whether findings may quote a record's value.
    pub show_values: bool,
    /// Whether findings may quote a record's key and the names of its headers.
    pub show_keys: bool,
    pub kept: Kept,
    /// The groups that were named, and whose rows show their last writes.
    pub named: Arc<BTreeSet<Name>>,
    /// Whether a named group also gets a finding on silent input, and its headroom.
    pub is_diagnosis: bool,
    /// From `check --max-silence`.
    pub max_silence: Option<Duration>,
}

/// How much of each group a report keeps, once the group has been judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    /// Enough for one line on each group. Of rows that differ only in their numbers, only the first is kept.
    Totals,
    Rows,
    /// Each row also gets the curve of its recent lag.
    Curves,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            stale_after: Duration::from_mins(5),
            abandoned_after: Duration::from_hours(24),
            limits: Arc::default(),
            drain_within: Duration::from_mins(10),
            show_values: false,
            show_keys: true,
            kept: Kept::Rows,
            named: Arc::default(),
            is_diagnosis: false,
            max_silence: None,
        }
    }
}

impl Criteria {
    pub fn diagnoses(&self, group: &str) -> bool {
        self.is_diagnosis && self.named.contains(group)
    }

    /// The shortest silence that would break a limit of the group.
    pub fn max_silence_of(&self, group: &str) -> Option<Duration> {
        self.limits.entry(group).and_then(|entry| entry.limits.max_silence).into_iter().chain(self.max_silence).min()
    }

    pub fn of(&self, group: &str) -> GroupCriteria {
        let Limits { max_age, min_members, .. } =
            self.limits.entry(group).map(|entry| entry.limits).unwrap_or_default();
        GroupCriteria {
            stale_after: max_age.unwrap_or(self.stale_after),
            has_max_age: max_age.is_some(),
            is_diagnosed: self.diagnoses(group),
            must_run: min_members.is_some_and(|least| least > 0),
            abandoned_after: self.abandoned_after + max_age.unwrap_or_default(),
        }
    }
}

/// The criteria as they hold for one group, whose owner may have declared a `max-age`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupCriteria {
    /// The group's `max-age`, or else `--stale-after`.
    pub stale_after: Duration,
    pub has_max_age: bool,
    pub is_diagnosed: bool,
    /// Whether the group has `min-members`. It is then never abandoned, however long its outage.
    pub must_run: bool,
    /// `--abandoned-after` plus the group's `max-age`, so that a nightly job that fails is critical before it is
    /// abandoned.
    pub abandoned_after: Duration,
}

impl GroupCriteria {
    /// Caps one of our thresholds at the user's limit, since someone who sets a short limit wants a verdict by then.
    pub fn at_most_the_limit(&self, seconds: f64) -> f64 {
        seconds.min(self.stale_after.as_secs_f64())
    }
}
