//! Applies a plan: check again, back up, write, read back.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::order::Order;
use crate::analysis::reset::{self, Move, Operation, Place, Plan};
use crate::commands::output;
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::offsets::backup::{self, Backup};
use crate::render::{Invocation, Reset};
use crate::snapshot::{Fault, FaultKind, Name, Problem, StoredCommit, TopicPartition};

/// Long enough to catch a consumer without membership that commits every second.
const SETTLE: Duration = Duration::from_millis(1200);

pub struct Job<'a> {
    pub order: &'a Order,
    pub backup: Option<&'a Path>,
    pub invocation: Invocation,
    pub interrupt: &'a Interrupt,
}

impl Job<'_> {
    /// An error is a refusal: nothing in the cluster was changed.
    pub fn run(&self, collector: &mut Collector, reset: &mut Reset) -> Result<()> {
        let before = self.check_again(collector, &reset.plan)?;
        if let Some((group, ..)) = before.commits.keys().next() {
            let now = jiff::Timestamp::now();
            let path =
                self.backup.map_or_else(|| backup::default_path(group, now), |path| Ok(std::path::absolute(path)?))?;
            before.write(&path, now)?;
            // Said now as well, in case the process does not live to say it later.
            output::progress(&format!(
                "the old commits are saved in {}",
                crate::words::printable(&path.to_string_lossy())
            ));
            reset.undo = Some(self.invocation.undo(&path));
            reset.backup = Some(path);
        }
        reset.has_begun = true;

        let (plan, mut problems) = (&mut reset.plan, Vec::new());
        if plan.operation == Operation::DeleteGroups {
            problems = self.delete_groups(collector, plan);
        } else {
            for moves in plan.moves.chunk_by_mut(|a, b| a.place.0 == b.place.0) {
                problems.extend(self.apply(collector, moves, &before));
            }
        }
        let is_untouched = plan.moves.iter().all(|step| step.applied == Some(false) || step.new == step.old)
            && plan.deleted_groups.values().all(|is_gone| *is_gone == Some(false));
        let is_definite = problems.iter().all(|it| is_refusal(&it.fault));
        let is_refused = !problems.is_empty() && is_untouched && is_definite;
        reset.plan.problems.extend(problems);
        ensure!(!is_refused, "the broker turned the write down.");
        Ok(())
    }

    /// The commits as they are, if they are still those of the plan and the groups still empty.
    fn check_again(&self, collector: &mut Collector, plan: &Plan) -> Result<Backup> {
        self.interrupt.sleep_until(Instant::now() + SETTLE, || {});
        plan.new_groups.iter().for_each(|group| collector.find_coordinator(group));
        let (again, _) = self.order.look(collector);
        ensure!(!self.interrupt.is_raised(), "a signal came before the write.");
        if let Some(refusal) = reset::refusals(plan, &again).into_iter().next() {
            bail!(refusal);
        }
        let mut commits = BTreeMap::new();
        for group in &plan.groups() {
            let moves = &plan.moves[plan.moves_of(group)];
            let Some(Ok(now)) = again.group(group).map(|it| &it.commits) else {
                bail!("{group} could not be measured a second time. Run it again.");
            };
            // What is not in the plan would not be in the backup.
            ensure!(
                plan.operation != Operation::DeleteGroups || now.count() == moves.len(),
                "the commits of {group} changed since the plan was made. Something still commits to the group: stop it."
            );
            if moves.is_empty() {
                continue;
            }
            let stored = collector
                .stored(group, &partitions(moves))
                .map_err(|it| anyhow!("{group} could not be read again: {}", it.message))?;
            commits.extend(
                stored.into_iter().map(|((topic, partition), commit)| ((group.clone(), topic, partition), commit)),
            );
        }
        for Move { place: place @ (group, topic, partition), old, .. } in &plan.moves {
            let shown = |commit: Option<i64>| commit.map_or("none".to_owned(), |offset| offset.to_string());
            let now = offset(commits.get(place));
            ensure!(
                now == *old,
                "the commit of {group} on {topic}/{partition} changed from {} to {} since the plan was made. Something still commits to the group: stop it.",
                shown(*old),
                shown(now)
            );
        }
        Ok(Backup { cluster_id: again.cluster_id, commits })
    }

    fn delete_groups(&self, collector: &mut Collector, plan: &mut Plan) -> Vec<Problem> {
        let delete = |group: Name| {
            let answer = if collector.is_out_of_time() { None } else { Some(collector.delete_group(&group)) };
            (group, answer)
        };
        let answers: Vec<_> = plan.groups().into_iter().map(delete).collect();
        let scope = Scope { named: plan.groups(), catalog: self.order.scope.catalog.clone(), ..Scope::default() };
        let (after, mut problems) = (collector.look(&scope), Vec::new());
        for (group, answer) in answers {
            let is_absent =
                |it: &Problem| it.group.as_ref() == Some(&group) && it.fault.kind == FaultKind::UnknownGroup;
            let is_back = after.group(&group).is_some_and(|it| it.commits.is_ok());
            let (is_gone, fault) = match answer {
                _ if after.problems.iter().any(is_absent) => (Some(true), None),
                None => (Some(false), Some(too_late())),
                Some(Err(fault)) if is_refusal(&fault) => (Some(false), Some(fault)),
                Some(Err(fault)) => (None, Some(uncertain(&fault))),
                Some(Ok(())) if is_back => {
                    let why = "it was deleted, but is there again. Something still uses the group: stop it.";
                    (Some(false), Some(Fault::new(FaultKind::Unmeasured, why)))
                }
                Some(Ok(())) => {
                    let why = "the broker agreed, but the group could not be looked up again. Describe it.";
                    (None, Some(uncertain(&Fault::new(FaultKind::Unmeasured, why))))
                }
            };
            let moves = plan.moves_of(&group);
            plan.moves[moves].iter_mut().for_each(|step| step.applied = is_gone);
            problems.extend(fault.map(|fault| Problem::of_group(&group, fault)));
            plan.deleted_groups.insert(group, is_gone);
        }
        problems
    }

    /// For the moves of one group.
    fn apply(&self, collector: &mut Collector, moves: &mut [Move], before: &Backup) -> Vec<Problem> {
        let group = moves[0].place.0.clone();
        if collector.is_out_of_time() {
            moves.iter_mut().for_each(|step| step.applied = Some(false));
            return vec![Problem::of_group(&group, too_late())];
        }
        let commit = |step: &Move| {
            // Metadata describes its offset, so it goes only where that one does.
            let sources = self
                .order
                .restoring
                .iter()
                .chain([before])
                .filter_map(|backup| backup.commits.get(&step.place)?.as_ref());
            let metadata = sources
                .filter(|it| Some(it.offset) == step.new)
                .map(|it| it.metadata.clone())
                .next()
                .unwrap_or_default();
            (key(&step.place), step.new.map(|offset| StoredCommit { offset, metadata }))
        };
        let wanted = moves.iter().filter(|step| step.old.or(step.new).is_some()).map(commit).collect();
        let refused = collector.write(&group, &wanted);
        let stored = collector.stored(&group, &partitions(moves));
        let mut problems = Vec::new();
        for step in moves {
            let (topic, partition) = key(&step.place);
            step.applied = stored.as_ref().ok().map(|stored| offset(stored.get(&key(&step.place))) == step.new);
            let refusal = refused.get(&key(&step.place));
            // A write that got no answer may still be on its way.
            let pending = refusal.filter(|fault| !is_refusal(fault) && step.applied != Some(true));
            let fault = match (pending.or(stored.as_ref().err()), refusal) {
                (Some(fault), _) => {
                    step.applied = None;
                    uncertain(fault)
                }
                (_, Some(fault)) if step.applied == Some(false) => fault.clone(),
                _ if step.applied == Some(false) => Fault::new(
                    FaultKind::Unmeasured,
                    "it was written, but reads back as another offset. Something else commits to the group: stop it.",
                ),
                _ => continue,
            };
            problems.push(Problem::of_row(&group, topic, partition, fault));
        }
        problems
    }
}

fn too_late() -> Fault {
    Fault::new(FaultKind::Interrupted, "a signal came before it was written. Run it again.")
}

fn uncertain(fault: &Fault) -> Fault {
    Fault { message: format!("it is unknown whether the write took: {}", fault.message).into(), ..fault.clone() }
}

/// Whether the broker answered the write, and said no.
fn is_refusal(fault: &Fault) -> bool {
    matches!(
        fault.kind,
        FaultKind::Authorization | FaultKind::Broker | FaultKind::UnknownTopic | FaultKind::Unsupported
    )
}

fn key((_, topic, partition): &Place) -> TopicPartition {
    (topic.clone(), *partition)
}

fn partitions(moves: &[Move]) -> Vec<TopicPartition> {
    moves.iter().map(|step| key(&step.place)).collect()
}

fn offset(commit: Option<&Option<StoredCommit>>) -> Option<i64> {
    Some(commit?.as_ref()?.offset)
}
