//! What `--idle-for` makes of a group. The choice may lead to a deletion, so the whole span of its past must have been
//! read.

use jiff::Timestamp;

use super::activity::LastCommit;
use super::coverage;
use super::criteria::GroupCriteria;
use super::time::{self, Time};
use crate::snapshot::{Fault, FaultKind, Group, GroupPast};

#[derive(Debug, Clone, PartialEq)]
pub enum Idleness {
    Idle(LastCommit),
    Active,
    /// The group's owner has declared that it must run, or that it may rest for longer than it has.
    Spared,
    Unproven(Fault),
}

impl Idleness {
    /// How many seconds of the past must be read.
    pub fn span(seconds: f64, criteria: &GroupCriteria) -> f64 {
        if criteria.has_max_age { seconds.max(criteria.stale_after.as_secs_f64()) } else { seconds }
    }

    pub fn of(
        group: &Group,
        past: Option<&Result<GroupPast, Fault>>,
        look: Timestamp,
        seconds: f64,
        criteria: &GroupCriteria,
    ) -> Self {
        let unproven = |why| Self::Unproven(Fault::new(FaultKind::Unmeasured, why));
        let past = match (past, group.commits.as_ref().err().or(group.membership.as_ref().err())) {
            (_, Some(fault)) if !group.has_members() => return Self::Unproven(fault.clone()),
            _ if !group.is_known_to_be_empty() => return Self::Active,
            (Some(Ok(past)), _) => past,
            (Some(Err(fault)), _) => return Self::Unproven(fault.clone()),
            (None, _) => return unproven("its past was not read."),
        };
        let now: Time = time::of(look);
        let is_within = |at: Timestamp, seconds: f64| now - time::of(at) < seconds;
        let (used_at, span) = (past.used_at.max(past.last_commit_at()), Self::span(seconds, criteria));
        if used_at.is_some_and(|at| is_within(at, seconds)) {
            Self::Active
        } else if criteria.must_run || used_at.is_some_and(|at| is_within(at, span)) {
            Self::Spared
        } else if let Some(since) = past.whole_until {
            Self::Unproven(coverage::pending(since))
        } else if is_within(past.read_since, span) || past.lacks_a_commit {
            unproven("__consumer_offsets could not be read that far back in time. Raise --timeout.")
        } else {
            Self::Idle(LastCommit::of_past(past, now))
        }
    }
}
