//! Why lag is there, and what to do next. Each rule is a file with one `find` function.

mod commit_off_by_one;
mod consumer_stopped;
mod data_expired;
mod draining;
mod evidence;
mod finding;
mod hot_partition;
mod log_shrank;
mod negative_lag;
mod offsets_rewound;
mod offsets_skipped;
mod open_transaction;
mod rebalancing;
mod replicas_behind;
mod retention_risk;
mod stuck_member;
mod stuck_partition;
mod under_capacity;

use std::cmp::Reverse;

use super::{Criteria, Flag, GroupReport, History, Row, Status, Trend};

pub use evidence::{longer_window, retention};
pub use finding::{Code, Finding, Severity, Step};

/// Seconds between commits.
const SLOWEST_COMMITS: f64 = 60.0;

type Rule = fn(&Case) -> Vec<Finding>;

/// A rule sees the findings of those before it, and leaves their partitions alone where the
/// cause is the same. So the more specific come first.
const RULES: [Rule; 16] = [
    log_shrank::find,
    negative_lag::find,
    data_expired::find,
    commit_off_by_one::find,
    rebalancing::find,
    consumer_stopped::find,
    stuck_member::find,
    stuck_partition::find,
    open_transaction::find,
    hot_partition::find,
    under_capacity::find,
    retention_risk::find,
    offsets_skipped::find,
    offsets_rewound::find,
    replicas_behind::find,
    draining::find,
];

pub(super) fn all(history: &History, groups: &mut [GroupReport], criteria: Criteria) {
    let mut partitions = history.latest().topics.values().flat_map(|topic| &topic.partitions).flatten();
    let replicas_whole = partitions.all(|partition| partition.placement.is_whole());
    for group in groups {
        // One look at ten thousand groups should not pay for rules that cannot hold.
        let may_hold =
            [Flag::Negative, Flag::Expired, Flag::OpenTransaction].iter().any(|it| group.totals.flags.has(*it));
        if replicas_whole && history.window_seconds().is_none() && !may_hold {
            continue;
        }
        let mut case = Case { history, group, criteria, found: Vec::new() };
        for rule in RULES {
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
    /// Worst first, then by lag.
    fn rows(&self, test: impl Fn(&Row) -> bool) -> Vec<&'a Row> {
        let mut rows: Vec<_> = self.group.rows.iter().filter(|row| test(row)).collect();
        rows.sort_by_key(|row| Reverse((row.status, row.lag().map(i64::saturating_abs))));
        rows
    }

    fn flagged(&self, flag: Flag) -> Vec<&'a Row> {
        self.rows(|row| row.flags.has(flag))
    }

    fn is_claimed(&self, row: &Row, by: &[Code]) -> bool {
        self.found.iter().any(|finding| by.contains(&finding.code) && finding.covers(row))
    }

    fn window(&self) -> f64 {
        self.history.window_seconds().unwrap_or(0.0)
    }

    /// For how long: frozen, or stopped during the window and for at least a third of it.
    fn halted(&self, row: &Row) -> Option<f64> {
        let stalled = row.motion()?.stalled.filter(|_| !row.flags.has(Flag::OpenTransaction));
        // One commit and then none is also how a slow committer looks, up to a point.
        let is_telling = |seconds: f64| row.moves() > 1 || seconds > SLOWEST_COMMITS || self.lost_its_members();
        row.frozen_seconds().or(stalled.filter(|seconds| *seconds >= self.window() / 3.0 && is_telling(*seconds)))
    }

    fn lost_its_members(&self) -> bool {
        let mut described =
            self.history.samples().filter_map(|it| it.group(&self.group.name)?.membership.as_ref().ok());
        self.group.member_count() == Some(0) && described.any(|membership| !membership.members.is_empty())
    }

    /// The halted rows that no finding explains yet.
    fn unexplained_halts(&self) -> Vec<&'a Row> {
        let causes = [Code::CommitOffByOne, Code::Rebalancing, Code::ConsumerStopped, Code::StuckMember];
        self.rows(|row| self.halted(row).is_some() && !self.is_claimed(row, &causes))
    }

    fn is_moving(&self, row: &Row) -> bool {
        row.moves() > 0 && self.halted(row).is_none()
    }

    /// Consumed, but more slowly than it is written.
    fn is_outpaced(&self, row: &Row) -> bool {
        row.trend() == Some(Trend::Growing)
            && self.is_moving(row)
            && row.motion().is_some_and(|motion| motion.stalled.is_none())
            && !row.flags.has(Flag::OpenTransaction)
    }
}

/// That of the worst row, and at least a warning.
fn severity(rows: &[&Row]) -> Severity {
    if rows.iter().any(|row| row.status == Status::Critical) { Severity::Critical } else { Severity::Warning }
}
