//! Why lag is there, and what to do next. Each rule is a file with one `find` function.

mod commit_off_by_one;
mod consumer_stopped;
mod crash_loop;
mod damaged_batch;
mod data_expired;
mod draining;
mod evidence;
mod finding;
mod hot_partition;
mod log_shrank;
mod negative_lag;
mod never_commits;
mod offsets_rewound;
mod offsets_skipped;
mod open_transaction;
mod rebalancing;
mod replicas_behind;
mod retention_risk;
mod share_group;
mod slow_member;
mod step;
mod stuck_member;
mod stuck_partition;
mod suspect;
mod undecided;
mod under_capacity;
mod uneven_assignment;
mod unreplicated;

use std::cmp::Reverse;

use super::progress::{HaltKind, MemberPace};
use super::{Criteria, Flag, GroupReport, History, Progress, Row, Status, Trend};
use crate::snapshot::{Placement, Read};

pub use evidence::retention;
pub use finding::{Code, Finding, Severity};
pub use step::{Action, Reset, Step, longer_window};

type Rule = fn(&Case) -> Vec<Finding>;

/// A rule sees the findings of those before it, and leaves their partitions alone where the
/// cause is the same. So the more specific come first.
const RULES: [Rule; 23] = [
    unreplicated::find,
    log_shrank::find,
    negative_lag::find,
    data_expired::find,
    damaged_batch::find,
    commit_off_by_one::find,
    crash_loop::find,
    rebalancing::find,
    consumer_stopped::find,
    stuck_member::find,
    stuck_partition::find,
    open_transaction::find,
    never_commits::find,
    slow_member::find,
    hot_partition::find,
    uneven_assignment::find,
    under_capacity::find,
    retention_risk::find,
    offsets_skipped::find,
    offsets_rewound::find,
    replicas_behind::find,
    draining::find,
    undecided::find,
];

/// A share group has no owner to blame and no commit to reset, so most of the rules above are not true of it.
const SHARE_RULES: [Rule; 11] = [
    unreplicated::find,
    log_shrank::find,
    share_group::beyond_the_log,
    share_group::expired,
    share_group::halted,
    open_transaction::find,
    share_group::under_capacity,
    retention_risk::find,
    replicas_behind::find,
    draining::find,
    share_group::undecided,
];

pub(super) fn all(history: &History, groups: &mut [GroupReport], criteria: Criteria) {
    let mut partitions = history.latest().topics.values().flat_map(|topic| &topic.partitions).flatten();
    let replicas_whole = partitions.all(|partition| partition.placement.is_whole());
    let batches_sound = !history.probes.reads.values().any(|read| matches!(read, Read::Damaged(_)));
    for group in groups {
        // One look at ten thousand groups should not pay for rules that cannot hold.
        let may_hold = [Flag::Negative, Flag::Expired, Flag::OpenTransaction, Flag::Unreplicated]
            .iter()
            .any(|it| group.totals.flags.has(*it));
        if replicas_whole && batches_sound && history.window_seconds().is_none() && !may_hold {
            continue;
        }
        let mut case = Case { history, group, criteria, found: Vec::new() };
        for rule in if group.is_share { &SHARE_RULES[..] } else { &RULES[..] } {
            let found = rule(&case);
            case.found.extend(found);
        }
        let mut findings = case.found;
        findings.sort_by_key(|finding| Reverse(finding.severity));
        group.set_findings(findings);
    }
}

/// One group, as a rule sees it.
struct Case<'a> {
    history: &'a History,
    group: &'a GroupReport,
    criteria: Criteria,
    found: Vec<Finding>,
}

impl<'a> Case<'a> {
    /// The rows that pass a test: the worst first, and then by lag.
    fn rows(&self, test: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
        let mut rows: Vec<_> = self.group.rows.iter().filter(|row| test(row)).collect();
        rows.sort_by_key(|row| Reverse((row.status, row.lag().map(i64::saturating_abs))));
        rows
    }

    fn rows_of(&self, member: &MemberPace) -> Vec<&'a Row> {
        member.rows.iter().map(|index| &self.group.rows[*index]).collect()
    }

    fn placement(&self, row: &Row) -> Option<&'a Placement> {
        Some(&self.history.latest().topics.get(&row.topic)?.partition(row.partition)?.placement)
    }

    fn flagged(&self, flag: Flag) -> Vec<&'a Row> {
        self.rows(|row| row.flags.has(flag))
    }

    fn is_claimed(&self, row: &Row, by: &[Code]) -> bool {
        self.found.iter().any(|finding| by.contains(&finding.code) && finding.covers(row))
    }

    fn window(&self) -> f64 {
        self.group.window_seconds.unwrap_or(0.0)
    }

    /// Whether a row is halted in one of these ways, and no finding explains that yet.
    fn is_halted(&self, row: &Row, kinds: &[HaltKind]) -> bool {
        let causes = [Code::DamagedBatch, Code::CommitOffByOne, Code::ConsumerStopped, Code::StuckMember];
        row.halt().is_some_and(|halt| kinds.contains(&halt.kind)) && !self.is_claimed(row, &causes)
    }

    fn halted(&self, kinds: &[HaltKind]) -> Vec<&'a Row> {
        self.rows(|row| self.is_halted(row, kinds))
    }

    /// Whether a consumer was seen to commit on it, or to work towards it.
    fn is_worked_on(&self, row: &Row) -> bool {
        match row.progress() {
            Progress::Advancing | Progress::InRhythm => row.moves() > 0 || row.flags.has(Flag::Frozen),
            Progress::Queued => true,
            Progress::Undecided | Progress::Halted(_) => false,
        }
    }

    /// The members that consume more slowly than is written, each with the rows on which its lag
    /// grows. Those are left out whose growth a halt or an earlier finding explains.
    fn falling_behind(&self) -> Vec<(&'a MemberPace, Vec<&'a Row>)> {
        let causes = [Code::SlowMember, Code::HotPartition, Code::UnevenAssignment];
        let is_crashing = self.found.iter().any(|finding| finding.code == Code::CrashLoop);
        let members = self.group.progress.members.iter().filter(|_| !is_crashing).filter_map(|pace| {
            let rows = || self.rows_of(pace).into_iter();
            let is_retrying = |row: &Row| row.halt().is_some_and(|halt| halt.kind == HaltKind::PassedOver);
            let is_outpaced = |row: &&Row| {
                row.trend() == Some(Trend::Growing)
                    && !row.flags.has(Flag::OpenTransaction)
                    && (pace.takes_turns || self.is_worked_on(row))
                    && row.halt().is_none()
            };
            let outpaced: Vec<_> = rows().filter(is_outpaced).collect();
            (!outpaced.is_empty() && !rows().any(|row| is_retrying(row) || self.is_claimed(row, &causes)))
                .then_some((pace, outpaced))
        });
        members.collect()
    }
}

/// The severity of the worst row, and at least a warning.
fn severity(rows: &[&Row]) -> Severity {
    if rows.iter().any(|row| row.status == Status::Critical) { Severity::Critical } else { Severity::Warning }
}
