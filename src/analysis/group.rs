//! A group's rows, and what they add up to.

use std::sync::Arc;

use super::diagnose::Finding;
use super::{Criteria, Flag, Flags, History, Row, Status, Trend, series};
use crate::snapshot::{Fault, FaultKind, Group, GroupState, Member, Membership, Name};

#[derive(Debug, Clone)]
pub struct GroupReport {
    pub name: Name,
    pub coordinator: Option<i32>,
    pub membership: Option<Membership>,
    /// Why its commits or its members could not be read.
    pub fault: Option<Fault>,
    pub rows: Vec<Row>,
    pub totals: Totals,
    /// How many seconds ago its latest whole commit cycle began, on any partition.
    pub last_cycle: Option<f64>,
    /// Worst first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone)]
pub struct MemberReport {
    /// `None` for the partitions that no member owns.
    pub member: Option<Arc<Member>>,
    pub partitions: Vec<(Name, i32)>,
    pub totals: Totals,
}

/// Each number is `None` when no row has one, and a lower bound unless `complete`.
#[derive(Debug, Clone, PartialEq)]
pub struct Totals {
    pub status: Status,
    pub complete: bool,
    pub flags: Flags,
    pub total_lag: Option<i64>,
    pub max_lag: Option<i64>,
    pub backlog: Option<i64>,
    /// The worst of the rows'.
    pub trend: Option<Trend>,
}

impl Totals {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Self {
        let flags: Flags = rows.clone().map(|row| row.flags).collect();
        let lags = rows.clone().filter_map(Row::lag);
        let all_trends_known = rows.clone().all(|row| row.trend().is_some() || row.flags.has(Flag::NoCommit));
        Self {
            status: rows.clone().map(|row| row.status).max().unwrap_or(Status::Ok),
            complete: !flags.has(Flag::Unknown),
            flags,
            // A negative lag must not cancel a real one.
            total_lag: lags.clone().map(|lag| lag.max(0)).reduce(i64::saturating_add),
            max_lag: lags.max(),
            backlog: rows.clone().filter_map(Row::backlog).reduce(i64::saturating_add),
            trend: rows.filter_map(Row::trend).max().filter(|trend| all_trends_known || *trend == Trend::Growing),
        }
    }
}

impl GroupReport {
    pub(super) fn new(history: &History, group: &Group, criteria: &Criteria) -> Self {
        let mut rows = Vec::with_capacity(group.commits.as_ref().map_or(0, |commits| commits.count()));
        series::for_each(history, group, |series| {
            rows.push(Row::measure(history, series, group.membership.is_ok(), criteria))
        });
        let last_cycle = rows.iter().filter_map(|row| row.motion()?.last_cycle).reduce(f64::min);
        rows.iter_mut().for_each(|row| row.judge(last_cycle, criteria));

        // A cluster that never describes its groups has still given all that it can.
        let undescribed = group.membership.as_ref().err().filter(|fault| fault.kind != FaultKind::Unsupported);
        let fault = group.commits.as_ref().err().or(undescribed).cloned();
        let mut totals = Totals::of(rows.iter());
        totals.flags.raise_if(Flag::Unknown, fault.is_some());
        totals.complete &= fault.is_none();
        // Kafka hides the topics that we may not describe, so no rows is no proof of no lag.
        if fault.is_some() || rows.is_empty() {
            totals.status = totals.status.max(Status::Unknown);
        }
        Self {
            name: group.name.clone(),
            coordinator: group.coordinator,
            membership: group.membership.clone().ok(),
            fault,
            rows,
            totals,
            last_cycle,
            findings: Vec::new(),
        }
    }

    pub fn state(&self) -> GroupState {
        self.membership.as_ref().map_or(GroupState::Unknown, |membership| membership.state)
    }

    pub fn member_count(&self) -> Option<usize> {
        self.membership.as_ref().map(|membership| membership.members.len())
    }

    /// Every member, idle ones too, and then whatever no member owns.
    pub fn members(&self) -> Vec<MemberReport> {
        let members = self.membership.iter().flat_map(|membership| &membership.members);
        let report = |member: Option<&Arc<Member>>| {
            let rows =
                self.rows.iter().filter(move |row| row.owner.as_ref().map(Arc::as_ptr) == member.map(Arc::as_ptr));
            let partitions = rows.clone().map(|row| (row.topic.clone(), row.partition)).collect();
            MemberReport { member: member.cloned(), partitions, totals: Totals::of(rows) }
        };
        let unowned = Some(report(None)).filter(|unowned| !unowned.partitions.is_empty());
        members.map(|member| report(Some(member))).chain(unowned).collect()
    }
}
