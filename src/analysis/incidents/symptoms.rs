//! What a group in trouble may share with others. These facts are noted before `Kept::Totals` drops the group's rows.

use std::collections::BTreeSet;

use super::moments::Moment;
use crate::analysis::activity::{GroupActivity, TimedCommit};
use crate::analysis::finding::Code;
use crate::analysis::thresholds::SAME_COMMIT;
use crate::analysis::time::Time;
use crate::analysis::{Flag, GroupReport, Observations, Row, Status};
use crate::snapshot::{Fault, Name, Placement, TopicPartition};

#[derive(Debug, Clone, Default)]
pub struct Symptoms {
    /// The brokers whose absence leaves a partition of the group unreadable or unmeasured.
    pub(super) missed_brokers: BTreeSet<i32>,
    /// When a commit last moved on its partitions that have no leader.
    pub(super) led_until: Option<Time>,
    pub(super) stop: Option<Stop>,
}

/// The partitions of one group that have stopped, at a time that is known.
#[derive(Debug, Clone)]
pub(super) struct Stop {
    pub moment: Moment,
    pub topics: Vec<Name>,
    pub partition_count: usize,
    pub first_partition: TopicPartition,
    /// The leader of all of them, if they have the same.
    pub leader: Option<i32>,
    /// The leaders of the partitions on which the group reads on.
    pub working_leaders: BTreeSet<i32>,
    /// Whether a member that owns one of them commits elsewhere.
    pub has_working_owner: bool,
    /// The host of all their owners, if those have the same, and the hosts of the members that read on.
    pub host: Option<String>,
    pub working_hosts: BTreeSet<String>,
}

impl Symptoms {
    pub fn of(observed: &Observations, group: &GroupReport) -> Option<Box<Self>> {
        if group.totals.status <= Status::Ok {
            return None;
        }
        let mut symptoms = Self::default();
        symptoms.missed_brokers.extend(group.fault.as_ref().and_then(unanswering));
        let may_miss_a_broker = !group.totals.complete || group.totals.flags.contains(Flag::Unreplicated);
        for row in group.rows.iter().take_while(|_| may_miss_a_broker) {
            match placement(observed, row) {
                Some(placement) if placement.leader.is_none() => {
                    symptoms.missed_brokers.extend(&placement.replicas);
                    let moved_at = last_move(observed.activity.groups.get(&group.name), row).map(|(_, at)| at);
                    symptoms.led_until = symptoms.led_until.into_iter().chain(moved_at).reduce(f64::max);
                }
                Some(placement) if row.unreplicated() > 0 => symptoms.missed_brokers.extend(&placement.out_of_sync),
                _ => symptoms.missed_brokers.extend(row.fault().and_then(unanswering)),
            }
        }
        let has_its_cause = |code: Code| code.lies_outside_the_code() || code == Code::DamagedBatch;
        if group.findings.iter().any(|it| it.is_an_outage()) && !group.findings.iter().any(|it| has_its_cause(it.code))
        {
            symptoms.stop = Stop::of(observed, group);
        }
        Some(symptoms.into())
    }
}

/// Gives the broker that did not answer, if that is the fault.
pub(super) fn unanswering(fault: &Fault) -> Option<i32> {
    fault.broker.filter(|_| fault.kind.is_unavailable())
}

fn placement<'a>(observed: &'a Observations, row: &Row) -> Option<&'a Placement> {
    Some(&observed.latest().topics.get(&row.topic)?.partition(row.partition)?.placement)
}

fn commits<'a>(activity: Option<&'a GroupActivity>, row: &Row) -> &'a [TimedCommit] {
    activity.map_or(&[], |it| it.commits_on(&row.topic, row.partition))
}

/// Gives the earliest and the latest time at which the row's commit may have moved last.
fn last_move(activity: Option<&GroupActivity>, row: &Row) -> Option<(Time, Time)> {
    let last = commits(activity, row).last()?;
    last.is_move().then_some((last.after, last.at))
}

impl Stop {
    fn of(observed: &Observations, group: &GroupReport) -> Option<Self> {
        let (now, activity) = (observed.now(), observed.activity.groups.get(&group.name));
        let (stopped, others): (Vec<&Row>, Vec<&Row>) =
            group.rows.iter().partition(|row| row.is_stuck() && row.status > Status::Ok);
        let facts = || stopped.iter().filter_map(|row| row.facts());
        let interval = facts().filter_map(|facts| facts.interval).reduce(f64::max);
        let moved = stopped.iter().filter_map(|row| Some((last_move(activity, row)?, commits(activity, row))));
        let ((after, _), latest_commits) = moved.max_by(|a, b| a.0.1.total_cmp(&b.0.1))?;
        let waits_since = now - facts().map(|facts| facts.wait).fold(0.0, f64::max);
        let moment = Moment::of_stop(latest_commits, waits_since, interval)?;
        let works =
            |row: &&&Row| last_move(activity, row).is_some_and(|(after, _)| after > moment.latest + SAME_COMMIT);
        let working: Vec<&Row> = others.iter().filter(works).copied().collect();
        let leader = |row: &&Row| placement(observed, row)?.leader;
        let mut topics: Vec<_> = stopped.iter().map(|row| &row.topic).collect();
        topics.dedup();
        let host = match stopped.iter().all(|row| row.owner.is_none()) {
            true => the_same(activity?.members.at(after).iter().flatten().map(|member| Some(&member.host))).cloned(),
            false => the_same(stopped.iter().map(|row| Some(&row.owner.as_ref()?.host))).cloned(),
        };
        let working_owners =
            BTreeSet::from_iter(working.iter().filter_map(|row| Some(&row.owner.as_ref()?.consumer_id)));
        Some(Self {
            moment,
            topics: topics.into_iter().cloned().collect(),
            partition_count: stopped.len(),
            first_partition: stopped.first()?.partition_id(),
            leader: the_same(stopped.iter().map(leader)),
            working_leaders: working.iter().filter_map(leader).collect(),
            has_working_owner: stopped
                .iter()
                .flat_map(|row| &row.owner)
                .any(|it| working_owners.contains(&it.consumer_id)),
            host,
            working_hosts: working.iter().filter_map(|row| Some(row.owner.as_ref()?.host.clone())).collect(),
        })
    }
}

/// Gives the value that all have, unless one is unknown.
pub(super) fn the_same<T: PartialEq>(mut values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = values.next()??;
    values.all(|value| value.as_ref() == Some(&first)).then_some(first)
}
