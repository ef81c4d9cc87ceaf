//! What a command that writes was asked to do, and the look that makes a plan of it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::background;
use crate::analysis::reset::{self, Operation, Partitions, Plan, Request, Target, Unseen};
use crate::analysis::{Criteria, Observations, Report, Window};
use crate::commands::output;
use crate::config::Scope;
use crate::kafka::Collector;
use crate::offsets::backup::Backup;
use crate::render::kafka_tool::Asked;
use crate::snapshot::{Fault, FaultKind, Name, Problem, Round, Search, Snapshot};
use crate::words::duration;

/// A plan waits this long at most, to see whether regular commits go on.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Which groups are taken from a plan that they would stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LeavesOut {
    Nothing,
    /// Those with members, as a reset by Kafka's tool does.
    ActiveGroups,
    /// All that are refused or unknown.
    AnyGroup,
}

pub enum Change {
    Reset(Request),
    Delete(Operation, Partitions),
}

pub struct WriteRequest {
    pub change: Change,
    pub scope: Scope,
    /// These commits are written with their metadata and leader epochs.
    pub restoring: Option<Backup>,
    /// Its commits are the target.
    pub copied_group: Option<Name>,
    pub may_create: bool,
    pub leaves_out: LeavesOut,
    /// Whether commits that we cannot see, and so cannot back up, are deleted without `--force`.
    pub may_delete_hidden: bool,
    /// As in Kafka's tool, an export leaves the group out only if exactly one was named.
    pub exports_groups: bool,
    pub notes: Vec<String>,
}

impl WriteRequest {
    pub fn to_delete(operation: Operation, topics: Partitions, scope: Scope) -> Self {
        let (change, notes) = (Change::Delete(operation, topics), Vec::new());
        Self {
            change,
            scope,
            restoring: None,
            copied_group: None,
            may_create: false,
            leaves_out: LeavesOut::Nothing,
            may_delete_hidden: false,
            exports_groups: true,
            notes,
        }
    }

    /// It also gives the groups that do not exist and may be created.
    fn look(&self, collector: &mut Collector, scope: &Scope) -> (Snapshot, Vec<Name>) {
        let mut snapshot = collector.look(scope);
        let new_groups = if self.may_create { reset::admit_new_groups(&mut snapshot) } else { Vec::new() };
        (snapshot, new_groups)
    }

    pub fn look_again(&self, collector: &mut Collector, groups: &[Name]) -> Snapshot {
        let named = groups.iter().cloned().collect();
        self.look(
            collector,
            &Scope { named, all_groups: false, group_patterns: Default::default(), ..self.scope.clone() },
        )
        .0
    }

    pub fn plan(&mut self, collector: &mut Collector, force: bool) -> Result<(Observations, Plan)> {
        if let Some(Err(problems)) = self.copied_group.clone().map(|source| self.copy(collector, &source)) {
            let observed =
                Observations::new(Snapshot { taken_at: jiff::Timestamp::now(), ..Snapshot::default() }, Window::None);
            let plan = Plan { taken_at: observed.latest().taken_at, problems, ..Plan::default() };
            return Ok((observed, plan));
        }
        let (observed, plan) = self.plan_once(collector, force)?;
        // A script's resets are as regular as a job's commits, but they stop while this one waits.
        let overdue = |unseen: &Unseen| match unseen {
            Unseen::AtWork { overdue_at, .. } => Duration::try_from(overdue_at.duration_since(plan.taken_at)).ok(),
            _ => None,
        };
        match plan.unseen.values().filter_map(overdue).filter(|wait| *wait <= LONGEST_WAIT).max() {
            Some(wait) if !plan.is_forced => {
                output::progress(&format!(
                    "waiting {} to see whether regular commits go on",
                    duration(wait.as_secs_f64())
                ));
                collector.sleep_until(Instant::now() + wait);
                self.plan_once(collector, force)
            }
            _ => Ok((observed, plan)),
        }
    }

    fn plan_once(&self, collector: &mut Collector, force: bool) -> Result<(Observations, Plan)> {
        let (snapshot, mut new_groups) = self.look(collector, &self.scope);
        let theirs = self.restoring.as_ref().and_then(|backup| backup.cluster_id.as_ref());
        if let Some((theirs, ours)) = theirs.zip(snapshot.cluster_id.as_ref()) {
            ensure!(
                theirs == ours,
                "the backup is of cluster {theirs}, and this is cluster {ours}. Connect to that one."
            );
        }
        let mut observed = Observations::new(snapshot, Window::None);
        let plan = match &self.change {
            Change::Reset(request) => plan_reset(collector, request, &mut observed, &self.scope),
            Change::Delete(operation, topics) => {
                reset::plan_deletion(*operation, topics, observed.latest(), &self.scope.named)
            }
        };
        new_groups.retain(|group| plan.moves[plan.moves_of(group)].iter().any(|step| step.new.is_some()));
        let is_undo = matches!(self.change, Change::Reset(Request { target: Target::Restored(_), .. }));
        let mut plan = Plan {
            new_groups,
            is_forced: force || is_undo,
            may_delete_hidden: force || self.may_delete_hidden,
            ..plan
        };
        background::add(collector, &mut plan, observed.latest());
        if plan.operation == Operation::Reset && !is_undo && !plan.moves.is_empty() {
            background::add_metadata(collector, &mut plan);
        }
        Ok((observed, plan))
    }

    /// Gives what Kafka's output tells of, besides the plan.
    pub fn asked<'a>(&'a self, look: &'a Snapshot) -> Asked<'a> {
        let (topics, is_by_time) = match &self.change {
            Change::Reset(request) => (&request.topics, matches!(request.target, Target::Time(_))),
            Change::Delete(_, topics) => (topics, false),
        };
        Asked { look, named: &self.scope.named, topics, is_by_time }
    }

    /// Gives the refusals for exclusions that match nothing, since the write would reach what they were meant to spare.
    pub fn judge_exclusions(&self, snapshot: &Snapshot) -> Vec<String> {
        if snapshot.groups.is_empty() {
            return Vec::new();
        }
        let idle = snapshot.idle_exclusions.iter();
        idle.map(|exclusion| format!("{exclusion} matches nothing. Correct it, or remove it.")).collect()
    }

    /// Makes the commits of `source` the target.
    fn copy(&mut self, collector: &mut Collector, source: &Name) -> Result<(), Vec<Problem>> {
        let snapshot = collector.look(&Scope { named: [source.clone()].into(), ..self.scope.clone() });
        let failure = |fault: Fault| vec![Problem::of_group(source, fault)];
        let (Some(group), []) = (snapshot.group(source), &snapshot.problems[..]) else {
            return Err(snapshot.problems);
        };
        let commits = group.commits.as_ref().map_err(|fault| failure(fault.clone()))?;
        let places: Vec<_> = commits.iter().map(|(topic, number, _)| (topic.clone(), number)).collect();
        if places.is_empty() || group.is_share() {
            return Err(failure(Fault::new(FaultKind::NoMatch, "it has no commits to copy. Name another group.")));
        }
        if let Some(why) = self.judge_exclusions(&snapshot).pop() {
            return Err(failure(Fault::new(FaultKind::NoMatch, why)));
        }
        let stored = collector.stored(&[(source.clone(), places[..].into())].into()).remove(source);
        let stored = stored.transpose().map_err(failure)?.unwrap_or_default();
        if group.membership.as_ref().is_ok_and(|it| !it.members.is_empty()) {
            self.notes.push(format!("{source} is running, so what it handles from now on will be handled twice."));
        }
        let mut copy = Backup { cluster_id: None, commits: Default::default() };
        for ((topic, partition), commit) in stored.into_iter().filter(|(_, commit)| commit.is_some()) {
            copy.commits
                .extend(self.scope.named.iter().map(|it| ((it.clone(), topic.clone(), partition), commit.clone())));
        }
        if let Change::Reset(request) = &mut self.change {
            request.target = Target::Listed(copy.offsets());
        }
        self.scope.topics.extend(places.into_iter().map(|(topic, _)| topic));
        (self.scope.topic_patterns, self.scope.excluded_topics) = Default::default();
        self.restoring = Some(copy);
        Ok(())
    }
}

fn plan_reset(collector: &mut Collector, request: &Request, observed: &mut Observations, scope: &Scope) -> Plan {
    let in_scope = |observed: &Observations| {
        let all = observed.latest().groups.iter().flat_map(|group| request.partitions(observed, group));
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    };
    let mut search = Search::new();
    match request.target {
        Target::Time(time) => search = collector.search([(time, in_scope(observed).into_iter().collect())].into()),
        Target::SkipRecord { .. } if let [partition] = &in_scope(observed)[..] => {
            // A second round reads what the first has shown to be needed, such as the start of an open transaction.
            for _ in 0..2 {
                let round = Round {
                    reads: reset::reads_for_skip(observed, partition).into_iter().collect(),
                    ..Round::default()
                };
                observed.add_answers(collector.ask(&round, observed.latest()));
            }
        }
        _ => {}
    }
    request.plan(observed, &Report::new(observed, &Criteria::default()), &scope.named, &search)
}
