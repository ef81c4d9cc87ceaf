//! A finding: a likely cause, with its evidence and next steps.

use std::cmp::{Ordering, Reverse};

use super::change::Shift;
use super::flag::{Flag, Status};
use super::row::Row;
use super::step::{Action, Reset, Step};
use crate::snapshot::{Name, Record, TopicPartition};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    StuckPartition,
    StuckMember,
    ConsumerStopped,
    UnderCapacity,
    HotPartition,
    Draining,
    NegativeLag,
    DataExpired,
    RetentionRisk,
    OffsetsSkipped,
    OffsetsRewound,
    LogShrank,
    OpenTransaction,
    Rebalancing,
    CommitOffByOne,
    ReplicasBehind,
    CrashLoop,
    SlowMember,
    UnevenAssignment,
    NeverCommits,
    DamagedBatch,
    Unreplicated,
    OverLimit,
    Abandoned,
    Undecided,
    NoLeader,
    BrokerFault,
    TrafficSurge,
    SlowedDown,
    Throttled,
    FollowerBehind,
    NotAssigned,
    NotSubscribed,
    RestoringState,
    InputSilent,
}

impl Code {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a rule from `rules.rs` decides this finding. Any other finding is its own rule, under the same name.
    pub fn is_about_a_wait(self) -> bool {
        use Code::*;
        matches!(
            self,
            StuckPartition
                | StuckMember
                | ConsumerStopped
                | UnderCapacity
                | HotPartition
                | SlowMember
                | UnevenAssignment
                | NeverCommits
                | CrashLoop
                | Undecided
        ) || (self.lies_outside_the_code() && self != NoLeader)
    }

    /// Whether the cause lies elsewhere than in the consumer's code. No other finding then explains the same wait.
    pub fn lies_outside_the_code(self) -> bool {
        use Code::*;
        matches!(
            self,
            NoLeader
                | BrokerFault
                | TrafficSurge
                | SlowedDown
                | Throttled
                | FollowerBehind
                | NotAssigned
                | NotSubscribed
                | RestoringState
        )
    }

    /// Whether a finding of this code leaves nothing more to say about the flag on its partitions.
    pub fn explains(self, flag: Flag) -> bool {
        use Flag::*;
        let flags: &[Flag] = match self {
            Self::StuckPartition
            | Self::StuckMember
            | Self::ConsumerStopped
            | Self::CommitOffByOne
            | Self::CrashLoop
            | Self::DamagedBatch
            | Self::Undecided
            | Self::Rebalancing => &[Frozen, Stale, Unassigned],
            Self::BrokerFault
            | Self::Throttled
            | Self::FollowerBehind
            | Self::NotAssigned
            | Self::NotSubscribed
            | Self::RestoringState => &[Frozen, Stale, Unassigned, NoCommit, Queued],
            Self::TrafficSurge | Self::SlowedDown => &[Stale, Queued],
            Self::NoLeader => &[Unknown],
            Self::UnderCapacity
            | Self::HotPartition
            | Self::SlowMember
            | Self::UnevenAssignment
            | Self::Draining
            | Self::OverLimit => &[Stale],
            Self::Abandoned => return flag != Unknown,
            Self::NeverCommits => &[NoCommit],
            Self::NegativeLag => &[Negative],
            Self::DataExpired => &[Expired, Stale],
            Self::RetentionRisk => &[RetentionRisk, Stale],
            Self::OffsetsSkipped => &[Skipped],
            Self::OffsetsRewound => &[Rewound, Stale],
            Self::LogShrank => &[LogShrank],
            Self::OpenTransaction => &[OpenTransaction, Stale],
            Self::Unreplicated => &[Unreplicated],
            Self::ReplicasBehind | Self::InputSilent => &[],
        };
        flags.contains(&flag)
    }
}

/// Ordered so that the worst is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn status(self) -> Status {
        match self {
            Self::Info => Status::Ok,
            Self::Warning => Status::Warning,
            Self::Critical => Status::Critical,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub code: Code,
    /// The name of the rule that decided the finding.
    pub rule: &'static str,
    pub severity: Severity,
    /// Sorted.
    pub partitions: Vec<TopicPartition>,
    pub summary: String,
    pub evidence: Vec<String>,
    pub cause: String,
    pub next_steps: Vec<Step>,
    /// The records on which a consumer may be failing, the likeliest first.
    pub suspects: Vec<Suspect>,
    pub consumers_needed: Option<ConsumersNeeded>,
    /// The longest wait on its partitions, in seconds.
    pub wait: f64,
    pub(super) has_stopped: bool,
    /// The topic and the rates of a `traffic-surge`.
    pub(super) surge: Option<Box<(Name, Shift)>>,
    /// Whether an incident gives the cause and the next steps in its place.
    pub is_of_incident: bool,
}

#[derive(Debug, Clone)]
pub struct Suspect {
    pub partition: TopicPartition,
    pub record: Record,
    /// Set once `--save-record` has saved the record.
    pub saved_in: Option<std::path::PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConsumersNeeded {
    pub to_keep_up: usize,
    /// The consumers that also clear the backlog within `--drain-within`.
    pub to_drain: usize,
}

impl Finding {
    pub(super) fn new(code: Code, severity: Severity, rows: &[&Row], summary: String) -> Self {
        let mut partitions: Vec<_> = rows.iter().map(|row| row.partition_id()).collect();
        partitions.sort_unstable_by(|a, b| compare_names(&a.0, &b.0).then(a.1.cmp(&b.1)));
        let worst = rows.iter().filter_map(|row| row.verdict()).rev().max_by_key(|verdict| verdict.status);
        let rule = match worst {
            Some(verdict) if code.is_about_a_wait() => verdict.rule.name(),
            _ => code.name(),
        };
        Self {
            code,
            rule,
            severity,
            partitions,
            summary,
            evidence: Vec::new(),
            cause: String::new(),
            next_steps: Vec::new(),
            suspects: Vec::new(),
            consumers_needed: None,
            wait: rows.iter().filter_map(|row| row.facts()).map(|facts| facts.wait).fold(0.0, f64::max),
            has_stopped: rows.iter().any(|row| row.is_stuck()),
            surge: None,
            is_of_incident: false,
        }
    }

    /// Whether commits have stopped, for a reason that the finding looks for within the group.
    pub(super) fn is_an_outage(&self) -> bool {
        use Code::*;
        self.has_stopped
            && matches!(self.code, StuckPartition | StuckMember | ConsumerStopped | CrashLoop | Rebalancing)
    }

    /// A sort key: a cause before its effects, and otherwise the worst first.
    pub(super) fn order(&self) -> impl Ord + use<> {
        let is_effect = self.code == Code::OverLimit;
        (self.severity == Severity::Info, !self.code.lies_outside_the_code(), is_effect, Reverse(self.severity))
    }

    /// Keeps only the first line of evidence, which says what waits, so that another cause can be given.
    pub(super) fn without_advice(mut self) -> Self {
        self.evidence.truncate(1);
        Self { cause: String::new(), next_steps: Vec::new(), suspects: Vec::new(), ..self }
    }

    pub(super) fn keep_only_summary(&mut self) {
        (self.partitions, self.evidence, self.cause, self.next_steps, self.suspects) = Default::default();
    }

    pub fn covers(&self, row: &Row) -> bool {
        self.partitions
            .binary_search_by(|(topic, partition)| compare_names(topic, &row.topic).then(partition.cmp(&row.partition)))
            .is_ok()
    }

    pub(super) fn seen(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    /// Adds to the likely cause.
    pub(super) fn because(mut self, text: &str) -> Self {
        self.cause = format!("{} {text}", self.cause).trim().to_owned();
        self
    }

    pub(super) fn say(mut self, text: impl Into<String>) -> Self {
        self.next_steps.push(Step::Say(text.into()));
        self
    }

    pub(super) fn run(mut self, action: Action) -> Self {
        self.next_steps.push(Step::Run(action));
        self
    }

    /// Suggests the plan of a reset. The plan changes nothing, and its output says how to apply it.
    pub(super) fn plan(self, purpose: &str, rows: &[&Row], reset: Reset) -> Self {
        let mut partitions: Vec<_> = rows.iter().map(|row| row.partition_id()).collect();
        partitions.sort();
        self.say(format!("{purpose}, see this plan. It changes nothing:")).run(Action::PlanReset(partitions, reset))
    }
}

/// The rows of a topic share one copy of its name, which `Ord` would compare byte by byte.
fn compare_names(one: &Name, other: &Name) -> Ordering {
    if Name::ptr_eq(one, other) { Ordering::Equal } else { one.cmp(other) }
}
