//! What a command that writes was asked to do, and the look that makes a plan of it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::analysis::reset::{self, Operation, Partitions, Plan, Request, Target};
use crate::analysis::{Criteria, History, Report};
use crate::commands::session::read_records;
use crate::config::Scope;
use crate::kafka::Collector;
use crate::offsets::backup::Backup;
use crate::snapshot::{Fault, FaultKind, Name, Problem, Search, Snapshot};
use crate::words::shell;

pub enum Change {
    Reset(Request),
    Delete(Operation, Partitions),
}

pub struct Order {
    pub change: Change,
    pub scope: Scope,
    /// These commits are written with their metadata.
    pub restoring: Option<Backup>,
    /// Its commits are the target.
    pub copied_group: Option<Name>,
    pub may_create: bool,
    /// Whether a group that is refused or unknown leaves the others to be changed.
    pub keeps_going: bool,
    /// As in Kafka's tool, an export leaves the group out only if exactly one was named.
    pub exports_groups: bool,
    pub notes: Vec<String>,
}

impl Order {
    pub fn to_delete(operation: Operation, topics: Partitions, scope: Scope) -> Self {
        let (change, notes) = (Change::Delete(operation, topics), Vec::new());
        Self {
            change,
            scope,
            restoring: None,
            copied_group: None,
            may_create: false,
            keeps_going: false,
            exports_groups: true,
            notes,
        }
    }

    /// It also gives the groups that do not exist and may be created.
    pub fn look(&self, collector: &mut Collector) -> (Snapshot, Vec<Name>) {
        let mut snapshot = collector.look(&self.scope);
        let new_groups = if self.may_create { reset::admit_new_groups(&mut snapshot) } else { Vec::new() };
        (snapshot, new_groups)
    }

    pub fn plan(&mut self, collector: &mut Collector) -> Result<(History, Plan)> {
        if let Some(Err(problems)) = self.copied_group.clone().map(|source| self.copy(collector, &source)) {
            let history = History::new(Snapshot { taken_at: jiff::Timestamp::now(), ..Snapshot::default() }, None);
            let plan = Plan { taken_at: history.latest().taken_at, problems, ..Plan::default() };
            return Ok((history, plan));
        }
        let (snapshot, mut new_groups) = self.look(collector);
        let theirs = self.restoring.as_ref().and_then(|backup| backup.cluster_id.as_ref());
        if let Some((theirs, ours)) = theirs.zip(snapshot.cluster_id.as_ref()) {
            ensure!(
                theirs == ours,
                "the backup is of cluster {theirs}, and this is cluster {ours}. Connect to that one."
            );
        }
        let mut history = History::new(snapshot, None);
        let plan = match &self.change {
            Change::Reset(request) => plan_reset(collector, request, &mut history, &self.scope),
            Change::Delete(operation, topics) => {
                reset::plan_deletion(*operation, topics, history.latest(), &self.scope.named)
            }
        };
        new_groups.retain(|group| plan.moves[plan.moves_of(group)].iter().any(|step| step.new.is_some()));
        Ok((history, Plan { new_groups, ..plan }))
    }

    /// Gives the refusals for exclusions that match nothing, since the write would reach what they were meant to spare.
    pub fn judge_exclusions(&mut self, snapshot: &Snapshot) -> Vec<String> {
        let refusal = |group: &Name| {
            format!(
                "--exclude-group {} matches no group. Correct the name. For a pattern, or a group that may not exist, use --exclude-group-regex.",
                shell(group)
            )
        };
        let listed = snapshot.absent_exclusions.iter().filter(|_| !snapshot.groups.is_empty());
        let mut refusals: Vec<_> = listed.map(refusal).collect();
        // Released scripts may reset with such an exclusion of a topic.
        let of_topics = if matches!(self.change, Change::Reset(_)) { &mut self.notes } else { &mut refusals };
        of_topics.extend(self.scope.hints(|_| true));
        refusals
    }

    /// Makes the commits of `source` the target.
    fn copy(&mut self, collector: &mut Collector, source: &Name) -> Result<(), Vec<Problem>> {
        let snapshot = collector.look(&Scope { named: [source.clone()].into(), ..self.scope.clone() });
        let failure = |fault: Fault| vec![Problem::of_group(source, fault)];
        let Some(group) = snapshot.group(source).filter(|_| snapshot.problems.is_empty()) else {
            return Err(snapshot.problems);
        };
        let commits = group.commits.as_ref().map_err(|fault| failure(fault.clone()))?;
        let places =
            commits.topics().flat_map(|topic| commits.of_topic(topic).iter().map(|(it, _)| (topic.clone(), *it)));
        let places: Vec<_> = places.filter(|_| !group.is_share()).collect();
        if places.is_empty() {
            return Err(failure(Fault::new(FaultKind::NoMatch, "it has no commits to copy. Name another group.")));
        }
        let stored = collector.stored(source, &places).map_err(failure)?;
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
        self.scope.topic_patterns = Default::default();
        self.restoring = Some(copy);
        Ok(())
    }
}

fn plan_reset(collector: &mut Collector, request: &Request, history: &mut History, scope: &Scope) -> Plan {
    let in_scope = |history: &History| {
        let all = history.latest().groups.iter().flat_map(|group| request.partitions(history, group));
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    };
    let mut search = Search::new();
    match request.target {
        Target::Time(time) => search = collector.search(&in_scope(history), time),
        Target::SkipRecord if let [partition] = &in_scope(history)[..] => {
            read_records(collector, history, &[], |history| reset::reads_for_skip(history, partition))
        }
        _ => {}
    }
    request.plan(history, &Report::new(history, Criteria::default()), &scope.named, &search)
}
