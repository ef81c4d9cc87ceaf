//! Applies a plan: check again, back up, write, read back.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::args::Order;
use crate::analysis::reset::{self, Move, Place, Plan};
use crate::commands::output;
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::offsets::backup::{self, Backup};
use crate::render::{Invocation, Reset};
use crate::snapshot::{Fault, FaultKind, Problem, StoredCommit, TopicPartition};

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
        let now = jiff::Timestamp::now();
        let path = match self.backup {
            Some(path) => std::path::absolute(path)?,
            None => backup::default_path(reset.plan.moves.first().map_or("", |step| &step.place.0), now)?,
        };
        before.write(&path, now)?;
        // Said now as well, in case the process does not live to say it later.
        output::progress(&format!("the old commits are saved in {}", crate::words::printable(&path.to_string_lossy())));
        reset.undo = Some(self.invocation.undo(&path));
        reset.backup = Some(path);

        let mut problems = Vec::new();
        for moves in reset.plan.moves.chunk_by_mut(|a, b| a.place.0 == b.place.0) {
            problems.extend(self.apply(collector, moves, &before));
        }
        let is_untouched = reset.plan.moves.iter().all(|step| step.applied == Some(false) || step.new == step.old);
        let is_definite = problems.iter().all(|it| is_refusal(&it.fault));
        let is_refused = !problems.is_empty() && is_untouched && is_definite;
        reset.plan.problems.extend(problems);
        ensure!(!is_refused, "the broker turned the write down.");
        Ok(())
    }

    /// The commits as they are, if they are still those of the plan and the groups still empty.
    fn check_again(&self, collector: &mut Collector, plan: &Plan) -> Result<Backup> {
        self.interrupt.sleep_until(Instant::now() + SETTLE, || {});
        let again = collector.look(&self.order.scope);
        ensure!(!self.interrupt.is_raised(), "a signal came before the write.");
        if let Some(refusal) = reset::refusals(plan, &again).into_iter().next() {
            bail!(refusal);
        }
        let mut commits = BTreeMap::new();
        for moves in plan.moves.chunk_by(|a, b| a.place.0 == b.place.0) {
            let group = &moves[0].place.0;
            ensure!(again.group(group).is_some(), "{group} could not be measured a second time. Run it again.");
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

    /// For the moves of one group.
    fn apply(&self, collector: &mut Collector, moves: &mut [Move], before: &Backup) -> Vec<Problem> {
        let group = moves[0].place.0.clone();
        if collector.is_out_of_time() {
            moves.iter_mut().for_each(|step| step.applied = Some(false));
            let fault = Fault::new(FaultKind::Interrupted, "a signal came before it was written. Run it again.");
            return vec![Problem::of_group(&group, fault)];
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
                    Fault {
                        message: format!("it is unknown whether the write took: {}", fault.message).into(),
                        ..fault.clone()
                    }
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
