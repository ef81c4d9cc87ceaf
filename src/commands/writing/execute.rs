//! Applies a plan: check again, back up, write, read back.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::order::{LeavesOut, Order};
use super::write::{self, is_refusal};
use crate::analysis::reset::{self, Move, Operation, Plan};
use crate::commands::output;
use crate::commands::progress::StatusLine;
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::offsets::backup::{self, Backup};
use crate::render::{Invocation, Reset};
use crate::snapshot::{Fault, FaultKind, Name, Problem, Snapshot, TopicPartition};
use crate::words::{count, printable};

/// Long enough to catch a consumer without membership that commits every second.
const SETTLE: Duration = Duration::from_millis(1200);

/// A group is checked again if its last check is older than this when its turn comes.
const CHECK_KEEPS: Duration = Duration::from_secs(5);

const GROUPS_AT_ONCE: usize = 100;

pub struct Job<'a> {
    pub order: &'a Order,
    pub backup: Option<&'a Path>,
    pub invocation: &'a Invocation,
    pub interrupt: &'a Interrupt,
}

impl Job<'_> {
    /// An error is a refusal: nothing in the cluster was changed.
    pub fn run(&self, collector: &mut Collector, reset: &mut Reset) -> Result<()> {
        self.interrupt.sleep_until(Instant::now() + SETTLE, || {});
        reset.plan.new_groups.iter().for_each(|group| collector.find_coordinator(group));
        let groups = Vec::from_iter(reset.plan.groups());
        let again = self.order.look_again(collector, &groups);
        let checked_at = Instant::now();
        let before = self.check(collector, reset, &again)?;
        if reset.plan.groups().is_empty() {
            return Ok(());
        }
        self.back_up(&before, reset)?;
        reset.has_begun = true;
        let plan = &mut reset.plan;
        let problems = self.write_all(collector, plan, &before, checked_at);
        let is_untouched = plan.moves.iter().all(|step| step.applied == Some(false) || step.new == step.old)
            && plan.deleted_groups.values().all(|is_gone| *is_gone == Some(false));
        let is_refused = !problems.is_empty() && is_untouched && problems.iter().all(|it| is_refusal(&it.fault));
        plan.problems.extend(problems);
        ensure!(!is_refused, "the broker turned the write down.");
        Ok(())
    }

    /// Gives the commits as they are, of the groups that may still be changed.
    fn check(&self, collector: &mut Collector, reset: &mut Reset, again: &Snapshot) -> Result<Backup> {
        ensure!(!self.interrupt.is_raised(), "a signal came before the write.");
        for group in reset.plan.groups() {
            if let Some(why) = obstacle(&reset.plan, again, &group) {
                self.stop_at(&group, why, reset)?;
            }
        }
        let mut commits = BTreeMap::new();
        for (group, stored) in collector.stored(&partitions_by_group(&reset.plan.moves)) {
            match stored {
                Ok(stored) => {
                    commits.extend(stored.into_iter().map(|((topic, number), it)| ((group.clone(), topic, number), it)))
                }
                Err(fault) => {
                    self.stop_at(&group, format!("{group} could not be read again: {}", fault.message), reset)?
                }
            }
        }
        Ok(Backup { cluster_id: again.cluster_id.clone(), commits })
    }

    /// Leaves the group out if the others may go on without it.
    fn stop_at(&self, group: &Name, why: String, reset: &mut Reset) -> Result<()> {
        if self.order.leaves_out != LeavesOut::AnyGroup {
            bail!(why);
        }
        reset.plan.leave_out(group);
        reset.left_out.push(why);
        Ok(())
    }

    fn back_up(&self, before: &Backup, reset: &mut Reset) -> Result<()> {
        let Some((group, ..)) = before.commits.keys().next() else { return Ok(()) };
        let now = jiff::Timestamp::now();
        let path = self.backup.map_or_else(|| backup::default_path(group, now), |it| Ok(std::path::absolute(it)?))?;
        before.write(&path, now)?;
        // Said now as well, in case the process does not live to say it later.
        output::progress(&format!("the old commits are saved in {}", printable(&path.to_string_lossy())));
        reset.undo = Some(self.invocation.undo(&path));
        reset.backup = Some(path);
        Ok(())
    }

    fn write_all(
        &self,
        collector: &mut Collector,
        plan: &mut Plan,
        before: &Backup,
        checked_at: Instant,
    ) -> Vec<Problem> {
        let (groups, mut progress, mut problems) = (Vec::from_iter(plan.groups()), StatusLine::new(), Vec::new());
        for (index, batch) in groups.chunks(GROUPS_AT_ONCE).enumerate() {
            if groups.len() > GROUPS_AT_ONCE {
                progress.show(&format!("writing: {} of {} done", index * GROUPS_AT_ONCE, count(groups.len(), "group")));
            }
            let is_stale = checked_at.elapsed() > CHECK_KEEPS && !collector.is_out_of_time();
            let again = is_stale.then(|| self.order.look_again(collector, batch));
            let mut cleared = Vec::new();
            for group in batch {
                let fault = if collector.is_out_of_time() {
                    Fault::new(FaultKind::Interrupted, "a signal came before it was written. Run it again.")
                } else if let Some(why) = again.as_ref().and_then(|again| obstacle(plan, again, group)) {
                    Fault::new(FaultKind::Unmeasured, format!("it was not written: {why}"))
                } else {
                    cleared.push(group.clone());
                    continue;
                };
                plan.set_outcome(group, Some(false));
                problems.push(Problem::of_group(group, fault));
            }
            problems.extend(match plan.operation {
                _ if cleared.is_empty() => Vec::new(),
                Operation::DeleteGroups => write::delete_groups(collector, plan, &cleared, &self.order.scope),
                _ => write::commits(collector, plan, &cleared, self.order.restoring.iter().chain([before])),
            });
        }
        problems
    }
}

/// Why the group may not be changed after all.
fn obstacle(plan: &Plan, again: &Snapshot, name: &Name) -> Option<String> {
    const STILL_COMMITS: &str = "Something still commits to the group: stop it";
    let unmeasured = || Some("a group could not be measured a second time. Run it again.".to_owned());
    let Some((group, Ok(commits))) = again.group(name).map(|group| (group, &group.commits)) else {
        return unmeasured();
    };
    if let Some(refusal) = reset::refusal(plan, group) {
        return Some(refusal);
    }
    let moves = &plan.moves[plan.moves_of(name)];
    // What is not in the plan would not be in the backup.
    if plan.operation == Operation::DeleteGroups && commits.count() != moves.len() {
        return Some(format!("the commits of {name} changed since the plan was made. {STILL_COMMITS}."));
    }
    for Move { place: (_, topic, partition), old, .. } in moves {
        let Ok(now) = commits.get(topic, *partition).cloned().transpose() else { return unmeasured() };
        if now != *old && !plan.is_forced {
            let [old, now] = [*old, now].map(|commit| commit.map_or("none".to_owned(), |offset| offset.to_string()));
            return Some(format!(
                "the commit of {name} on {topic}/{partition} changed from {old} to {now} since the plan was made. {STILL_COMMITS}, or add --force."
            ));
        }
    }
    None
}

fn partitions_by_group(moves: &[Move]) -> BTreeMap<Name, Arc<[TopicPartition]>> {
    let of_group = |moves: &[Move]| (moves[0].place.0.clone(), moves.iter().map(Move::partition).collect());
    moves.chunk_by(|a, b| a.place.0 == b.place.0).map(of_group).collect()
}
