//! Why lag is there, and what to do next. Each kind of finding is a file with one `find` function.

mod abandoned;
mod commit_off_by_one;
mod consumer_stopped;
mod consumers_needed;
mod crash_loop;
mod damaged_batch;
mod data_expired;
mod draining;
mod evidence;
mod external;
mod follower_behind;
mod hot_partition;
mod input_silent;
mod log_shrank;
mod negative_lag;
mod never_commits;
mod no_leader;
mod offsets_rewound;
mod offsets_skipped;
mod open_transaction;
mod over_limit;
mod rebalancing;
mod replicas_behind;
mod restoring_state;
mod retention_risk;
mod share_group;
mod slow_member;
mod slowed_down;
mod stuck_member;
mod stuck_partition;
mod subscriptions;
mod suspect;
mod throttled;
mod traffic_surge;
mod undecided;
mod under_capacity;
mod uneven_assignment;
mod unreplicated;

use std::cmp::Reverse;

use super::progress::MemberPace;
use super::{Criteria, Flag, GroupReport, Observations, Row, Rule, Status};
use crate::snapshot::{Placement, Read};

pub use super::finding::{Code, Finding, Severity, Suspect};
pub use super::step::{Action, Reset, Step, longer_window};
pub use evidence::retention;

type Finder = fn(&Case) -> Vec<Finding>;

/// Each finder sees the findings before its own, and skips partitions that they explain. So the more specific come
/// first.
const FINDERS: &[Finder] = &[
    no_leader::find,
    unreplicated::find,
    log_shrank::find,
    negative_lag::find,
    data_expired::find,
    damaged_batch::find,
    commit_off_by_one::find,
    restoring_state::find,
    subscriptions::not_assigned,
    subscriptions::not_subscribed,
    follower_behind::find,
    throttled::find,
    crash_loop::find,
    rebalancing::find,
    consumer_stopped::find,
    stuck_member::find,
    stuck_partition::find,
    open_transaction::find,
    never_commits::find,
    slow_member::find,
    slowed_down::find,
    hot_partition::find,
    traffic_surge::find,
    uneven_assignment::find,
    under_capacity::find,
    retention_risk::find,
    offsets_skipped::find,
    offsets_rewound::find,
    replicas_behind::find,
    draining::find,
    undecided::find,
];

/// A share group has no owner to blame and no commit to reset, so most of those above are not true of it.
const SHARE_FINDERS: &[Finder] = &[
    no_leader::find,
    unreplicated::find,
    log_shrank::find,
    share_group::beyond_the_log,
    share_group::expired,
    share_group::halted,
    open_transaction::find,
    slowed_down::find,
    traffic_surge::find,
    share_group::under_capacity,
    retention_risk::find,
    replicas_behind::find,
    draining::find,
    share_group::undecided,
];

const EXTERNAL_FINDERS: &[Finder] = &[
    no_leader::find,
    unreplicated::find,
    log_shrank::find,
    external::beyond_the_log,
    external::expired,
    external::damaged,
    external::halted,
    open_transaction::find,
    external::never_begun,
    slowed_down::find,
    traffic_surge::find,
    external::too_slow,
    retention_risk::find,
    external::leapt,
    replicas_behind::find,
    draining::find,
    undecided::find,
];

/// The finders for groups of every kind. They run last, so that a cause is listed before the limit that it breaks.
const LAST_FINDERS: [Finder; 4] = [input_silent::find, over_limit::find, abandoned::unproven, abandoned::of_topics];

/// Whether every replica is in sync, and no batch that was read is damaged.
pub(super) fn are_logs_sound(observed: &Observations) -> bool {
    let mut partitions = observed.latest().topics.values().flat_map(|topic| &topic.partitions).flatten();
    partitions.all(|partition| partition.placement.is_whole())
        && !observed.probes.reads.values().any(|read| matches!(read, Read::Damaged(_)))
}

pub(super) fn add_findings(
    observed: &Observations,
    group: &mut GroupReport,
    criteria: &Criteria,
    are_logs_sound: bool,
) {
    // One look at ten thousand groups should not pay for findings that cannot hold.
    let may_hold = [Flag::Negative, Flag::Expired, Flag::OpenTransaction, Flag::Unreplicated, Flag::Abandoned]
        .iter()
        .any(|it| group.totals.flags.contains(*it));
    if are_logs_sound && group.paces.is_empty() && !may_hold && group.entry.is_none() && group.inputs.is_empty() {
        return;
    }
    let mut case = Case { observed, group, criteria, found: Vec::new() };
    if group.is_abandoned {
        case.found.push(abandoned::of_group(&case));
    } else {
        let of_its_kind = match (group.is_share, group.external) {
            (true, _) => SHARE_FINDERS,
            (_, Some(_)) => EXTERNAL_FINDERS,
            _ => FINDERS,
        };
        for find in of_its_kind.iter().chain(&LAST_FINDERS) {
            let found = find(&case);
            case.found.extend(found);
        }
    }
    let mut findings = case.found;
    findings.sort_by_key(Finding::order);
    findings.shrink_to_fit();
    group.set_findings(findings);
}

/// One group, with what has been found so far.
struct Case<'a> {
    observed: &'a Observations,
    group: &'a GroupReport,
    criteria: &'a Criteria,
    found: Vec<Finding>,
}

impl<'a> Case<'a> {
    /// The rows that pass a test: the worst first, and then by lag. Those that are or may be abandoned are left out.
    fn rows(&self, test: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
        let mut rows: Vec<_> = self
            .group
            .rows
            .iter()
            .filter(|row| !row.flags.contains(Flag::Abandoned) && !row.may_be_abandoned() && test(row))
            .collect();
        rows.sort_by_cached_key(|row| Reverse((row.status, row.lag().map(i64::saturating_abs))));
        rows
    }

    fn rows_of(&self, member: &MemberPace) -> Vec<&'a Row> {
        member.rows.iter().map(|index| &self.group.rows[*index]).collect()
    }

    fn placement(&self, row: &Row) -> Option<&'a Placement> {
        Some(&self.observed.latest().topics.get(&row.topic)?.partition(row.partition)?.placement)
    }

    fn activity(&self) -> Option<&'a super::activity::GroupActivity> {
        self.observed.activity.groups.get(&self.group.name)
    }

    fn flagged(&self, flag: Flag) -> Vec<&'a Row> {
        self.rows(|row| row.flags.contains(flag))
    }

    fn is_claimed(&self, row: &Row, by: &[Code]) -> bool {
        self.found.iter().any(|finding| by.contains(&finding.code) && finding.covers(row))
    }

    fn has_its_cause_outside(&self, row: &Row) -> bool {
        self.found.iter().any(|finding| finding.code.lies_outside_the_code() && finding.covers(row))
    }

    /// The rows on which records wait for too long, and for which no finding has a cause yet.
    fn unexplained(&self, test: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
        let is_told = |row: &Row| self.found.iter().any(|finding| finding.covers(row));
        let waits = |row: &Row| row.verdict().is_some_and(|it| it.status != Status::Ok && !it.facts.is_held_back);
        self.rows(|row| test(row) && waits(row) && !is_told(row))
    }

    fn window(&self) -> f64 {
        self.group.window_seconds.unwrap_or(0.0)
    }

    /// Whether a row's verdict is one that `code` can explain, and no earlier finding has explained it.
    fn calls_for(&self, row: &Row, code: Code) -> bool {
        use Code::*;
        let causes = [DamagedBatch, CommitOffByOne, CrashLoop, ConsumerStopped, StuckMember];
        let is_explained = || {
            self.is_claimed(row, &causes)
                || (row.is_stuck() && self.is_claimed(row, &[Rebalancing]))
                || self.has_its_cause_outside(row)
        };
        row.verdict().is_some_and(|it| it.rule.is_explained_by(code) && it.status != Status::Ok) && !is_explained()
    }

    fn rows_for(&self, code: Code) -> Vec<&'a Row> {
        self.rows(|row| self.calls_for(row, code))
    }

    /// Gives the members that consume more slowly than is written, each with the rows on which its lag grows. More
    /// consumers do not help a group that is stuck, so such a group has none.
    fn falling_behind(&self) -> Vec<(&'a MemberPace, Vec<&'a Row>)> {
        if self.group.rows.iter().any(|row| row.is_stuck() && !self.has_its_cause_outside(row)) {
            return Vec::new();
        }
        let causes = [Code::SlowMember, Code::HotPartition, Code::UnevenAssignment];
        let members = self.group.paces.iter().filter_map(|pace| {
            let mut rows = self.rows_of(pace);
            let is_explained = rows.iter().any(|row| self.is_claimed(row, &causes) || self.has_its_cause_outside(row));
            let is_growing = rows.iter().any(|row| row.is_for(Code::UnderCapacity));
            rows.retain(|row| {
                row.is_for(Code::UnderCapacity)
                    || (row.trend() == Some(super::Trend::Growing) && row.rule().is_some_and(Rule::is_at_work))
            });
            (is_growing && !is_explained).then_some((pace, rows))
        });
        members.collect()
    }
}

/// The severity of the worst row, and at least a warning.
fn severity(rows: &[&Row]) -> Severity {
    if rows.iter().any(|row| row.status == Status::Critical) { Severity::Critical } else { Severity::Warning }
}
