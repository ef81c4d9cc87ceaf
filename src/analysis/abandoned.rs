//! Groups that nobody runs any more, and topics that a live group has left. Either is excused only on proof.

use std::collections::BTreeMap;

use super::activity::Use;
use super::criteria::GroupCriteria;
use super::flag::Flag;
use super::observations::Observations;
use super::progress::Progress;
use super::reading::Reading;
use super::thresholds::SLOW_COMMIT_INTERVAL;
use crate::snapshot::{Group, GroupState, Name};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disuse {
    /// The group or topic has had no member and no commit for `--abandoned-after`, and a record has waited that long.
    Proven,
    /// A record has waited that long, and nothing shows whether anybody read meanwhile.
    Unproven,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Abandoned {
    Group(Disuse),
    /// The topics of a group that are, or may be, abandoned. Nearly every group has none.
    Topics(BTreeMap<Name, Disuse>),
}

impl Abandoned {
    /// `progress` has an entry for each row, or none at all.
    pub fn of(
        observed: &Observations,
        group: &Group,
        rows: &[Reading],
        progress: &[(Progress, Option<f64>)],
        criteria: &GroupCriteria,
    ) -> Self {
        let nothing = Self::Topics(BTreeMap::new());
        let (Ok(membership), Ok(_)) = (&group.membership, &group.commits) else { return nothing };
        let is_empty = group.is_known_to_be_empty();
        if is_empty && criteria.must_run {
            return nothing;
        } else if is_empty && is_console_consumer(&group.name) {
            return Self::Group(Disuse::Proven);
        } else if progress.is_empty() {
            return nothing;
        }

        // A job that seldom runs must be critical before it is abandoned, so its time counts from when it became
        // critical.
        let facts = progress.iter().filter_map(|(it, _)| Some(it.verdict?.facts));
        let habits = facts
            .filter(|it| it.interval.is_some_and(|interval| interval > SLOW_COMMIT_INTERVAL))
            .map(|it| it.thresholds.critical);
        let seconds = criteria.abandoned_after.as_secs_f64() + habits.fold(0.0, f64::max);
        let (now, activity) = (observed.now(), observed.activity.groups.get(&group.name));
        let disuse = |rows: &[Reading], usage: Option<Use>| {
            rows.iter().any(|row| has_waited(observed, row, seconds)).then_some(())?;
            match usage {
                Some(usage) if now - usage.none_since >= seconds => Some(Disuse::Proven),
                Some(Use { was_seen: true, .. }) => None,
                // A commit outside the log stays a fault without proof. Only an old record makes its group a candidate.
                _ => rows.iter().any(|row| is_older(row, seconds)).then_some(Disuse::Unproven),
            }
        };
        if is_empty {
            return disuse(rows, activity.map(|it| it.use_of_group(now))).map_or(nothing, Self::Group);
        } else if membership.state != GroupState::Stable {
            return nothing;
        }
        let of_topic = |rows: &[Reading]| {
            let topic = &rows[0].topic;
            let is_subscribed = membership.subscribes_to(topic);
            (rows.iter().all(|row| row.owner_count() == 0) && is_subscribed != Some(true)).then_some(())?;
            let disuse = disuse(rows, activity.map(|it| it.use_of_topic(topic, now)))?;
            Some((topic.clone(), if is_subscribed.is_some() { disuse } else { Disuse::Unproven }))
        };
        Self::Topics(rows.chunk_by(|a, b| a.topic == b.topic).filter_map(of_topic).collect())
    }

    pub fn of_row(&self, row: &Reading) -> Option<Disuse> {
        match self {
            Self::Group(disuse) => Some(*disuse),
            Self::Topics(topics) => topics.get(&row.topic).copied(),
        }
    }
}

/// Whether a record has waited for `seconds`. A commit outside the log has no record to date it by, so it counts as
/// that old unless a look saw it come later.
pub fn has_waited(observed: &Observations, row: &Reading, seconds: f64) -> bool {
    let came_later = || {
        let ends = observed.activity.topics.get(&row.topic)?.partitions.get(row.partition as usize)?;
        ends.last_without(row.committed()?).filter(|point| observed.now() - point.at < seconds)
    };
    is_older(row, seconds)
        || row.look_flags.contains(Flag::Negative)
        || (row.look_flags.contains(Flag::Expired) && came_later().is_none())
}

pub fn is_older(row: &Reading, seconds: f64) -> bool {
    row.age_at_least().is_some_and(|age| age >= seconds)
}

/// Kafka's console consumer makes up a new name for each run, so it never comes back to one.
pub fn is_console_consumer(group: &str) -> bool {
    group.strip_prefix("console-consumer-").is_some_and(|number| number.parse::<u32>().is_ok())
}
