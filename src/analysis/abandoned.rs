//! Groups that nobody runs any more, and topics that a live group has left. Either is excused only on evidence.

use std::collections::BTreeSet;

use super::activity::{GroupActivity, LastCommit};
use super::criteria::GroupCriteria;
use super::history::History;
use super::progress::Progress;
use super::reading::Reading;
use super::thresholds::SLOW_COMMIT_INTERVAL;
use crate::snapshot::{Group, GroupState, Name};

#[derive(Debug, Clone, PartialEq)]
pub enum Abandoned {
    Group,
    /// It is empty for nearly every group.
    Topics(BTreeSet<Name>),
}

impl Abandoned {
    /// `progress` is that of the rows, or empty.
    pub fn of(
        history: &History,
        group: &Group,
        rows: &[Reading],
        progress: &[Progress],
        criteria: &GroupCriteria,
    ) -> Self {
        let nothing = Self::Topics(BTreeSet::new());
        let (Ok(membership), Ok(_)) = (&group.membership, &group.commits) else { return nothing };
        let is_empty = group.is_known_to_be_empty();
        if is_empty && criteria.must_run {
            return nothing;
        } else if is_empty && is_console_consumer(&group.name) {
            return Self::Group;
        }
        let activity = history.activity.groups.get(&group.name);
        if progress.is_empty() {
            return nothing;
        }

        // A job that runs seldom is first late and critical, like any other group.
        let facts = progress.iter().filter_map(|it| Some(it.verdict?.facts));
        let habits = facts
            .filter(|it| it.interval.is_some_and(|interval| interval > SLOW_COMMIT_INTERVAL))
            .map(|it| it.thresholds.critical);
        let seconds = criteria.abandoned_after.as_secs_f64() + habits.fold(0.0, f64::max);
        let (now, since) = (history.now(), history.now() - seconds);
        let is_silent = |topic: Option<&Name>, rows: &[Reading]| match activity.map(|it| it.last_commit(topic, now)) {
            Some(last) if last.at.is_some() || last.seconds >= seconds => last.seconds >= seconds,
            _ => rows.iter().any(|row| row.age_at_least().is_some_and(|age| age >= seconds)),
        };
        if is_empty {
            let has_had_members = activity.and_then(GroupActivity::last_rebalance_at).is_some_and(|at| at > since);
            return if !has_had_members && is_silent(None, rows) { Self::Group } else { nothing };
        }
        if membership.state != GroupState::Stable {
            return nothing;
        }
        let is_left = |rows: &&[Reading]| {
            let topic = &rows[0].topic;
            rows.iter().all(|row| row.owner_count() == 0)
                && !activity.is_some_and(|it| it.members.have_read(topic, since))
                && is_silent(Some(topic), rows)
        };
        Self::Topics(rows.chunk_by(|a, b| a.topic == b.topic).filter(is_left).map(|it| it[0].topic.clone()).collect())
    }

    pub fn covers(&self, row: &Reading) -> bool {
        match self {
            Self::Group => true,
            Self::Topics(topics) => topics.contains(&row.topic),
        }
    }
}

/// Kafka's console consumer makes up a new name for each run, so it never comes back to one.
pub fn is_console_consumer(group: &str) -> bool {
    group.strip_prefix("console-consumer-").is_some_and(|number| number.parse::<u32>().is_ok())
}

/// What `--idle-for` makes of a group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Idleness {
    Idle(LastCommit),
    Active,
    /// Its owner has declared that it may rest for longer than it has.
    WithinItsLimit,
    Unproven,
}

impl Idleness {
    /// Only commits count here. Old records prove too little for a choice that may lead to a deletion.
    pub fn of(history: &History, group: &Group, seconds: f64, criteria: &GroupCriteria) -> Self {
        if group.has_members() {
            return Self::Active;
        }
        let activity = history.activity.groups.get(&group.name).filter(|it| it.logged_since().is_some());
        let (Some(activity), true) = (activity, group.is_known_to_be_empty()) else { return Self::Unproven };
        let (now, last) = (history.now(), activity.last_commit(None, history.now()));
        let has_had_members = activity.last_rebalance_at().is_some_and(|at| now - at < seconds);
        if has_had_members || (last.at.is_some() && last.seconds < seconds) {
            Self::Active
        } else if last.seconds < seconds {
            Self::Unproven
        } else if criteria.has_max_age && last.seconds < criteria.stale_after.as_secs_f64() {
            Self::WithinItsLimit
        } else {
            Self::Idle(last)
        }
    }
}
