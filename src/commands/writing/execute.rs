//! Applies a plan: check again, back up, write, read back.

use std::collections::BTreeMap;
use std::path::Path;

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::request::{LeavesOut, WriteRequest};
use super::write::{self, is_refusal};
use crate::analysis::reset::{self, Move, Operation, Plan};
use crate::commands::output;
use crate::commands::progress::StatusLine;
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::offsets::backup::{self, Backup};
use crate::render::{Invocation, Reset};
use crate::snapshot::{Fault, FaultKind, GroupCommits, Name, Problem, Snapshot};
use crate::words::{count, printable};

/// Long enough to catch a consumer without membership that commits every second.
const SETTLE: Duration = Duration::from_millis(1200);

/// A group is checked again if its last check is older than this when its turn comes.
const CHECK_KEEPS: Duration = Duration::from_secs(5);

const GROUPS_AT_ONCE: usize = 100;

const STILL_COMMITS: &str = "Something still commits to the group: stop it";

pub struct Job<'a> {
    pub request: &'a WriteRequest,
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
        let again = self.request.look_again(collector, &groups);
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
        for name in reset.plan.groups() {
            let refusal = match again.group(&name).map(|group| (group, &group.commits)) {
                Some((group, Ok(commits))) => {
                    reset::refusal(&reset.plan, group).or_else(|| more_commits(&reset.plan, &name, commits.count()))
                }
                _ => Some(format!("{name} could not be measured a second time. Run it again.")),
            };
            refusal.into_iter().try_for_each(|why| self.stop_at(&name, why, reset))?;
        }
        let mut commits = BTreeMap::new();
        let groups = reset.plan.groups().into_iter().filter(|group| !reset.plan.moves_of(group).is_empty());
        let wanted = groups.map(|group| (group.clone(), reset.plan.partitions_of(&group).collect())).collect();
        for (group, stored) in collector.stored(&wanted) {
            match unchanged(&reset.plan, &group, stored) {
                Ok(stored) => {
                    commits.extend(stored.into_iter().map(|((topic, number), it)| ((group.clone(), topic, number), it)))
                }
                Err(why) => self.stop_at(&group, why, reset)?,
            }
        }
        Ok(Backup { cluster_id: again.cluster_id.clone(), commits })
    }

    /// Leaves the group out if the others may go on without it.
    fn stop_at(&self, group: &Name, why: String, reset: &mut Reset) -> Result<()> {
        if self.request.leaves_out != LeavesOut::AnyGroup {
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
            let (cleared, held_back) = clear(collector, plan, batch, checked_at);
            for (group, fault) in held_back {
                plan.set_outcome(&group, Some(false));
                problems.push(Problem::of_group(&group, fault));
            }
            problems.extend(match plan.operation {
                _ if cleared.is_empty() => Vec::new(),
                Operation::DeleteGroups => write::delete_groups(collector, plan, &cleared, &self.request.scope),
                _ => write::commits(collector, plan, &cleared, self.request.restoring.iter().chain([before])),
            });
        }
        problems
    }
}

/// Gives the groups whose check is fresh, and why the others may not be written. Only commits are checked again,
/// since the broker itself turns down a group that has members.
fn clear(
    collector: &mut Collector,
    plan: &Plan,
    batch: &[Name],
    mut checked_at: Instant,
) -> (Vec<Name>, Vec<(Name, Fault)>) {
    let (mut cleared, mut held_back) = (batch.to_vec(), Vec::new());
    let not_written = |why: &str| Fault::new(FaultKind::Unmeasured, format!("it was not written: {why}"));
    // A broker that has died makes the first round slow, and its groups are not in the second.
    for _ in 0..2 {
        if checked_at.elapsed() <= CHECK_KEEPS || collector.is_out_of_time() {
            break;
        }
        checked_at = Instant::now();
        // To name no partition is to ask for all.
        let named = |group| {
            if plan.operation == Operation::DeleteGroups {
                Default::default()
            } else {
                plan.partitions_of(group).collect()
            }
        };
        let answers = collector.stored(&cleared.iter().map(|group| (group.clone(), named(group))).collect());
        cleared.clear();
        for (group, stored) in answers {
            match unchanged(plan, &group, stored) {
                Ok(_) => cleared.push(group),
                Err(why) => held_back.push((group, not_written(&why))),
            }
        }
    }
    let fault = if collector.is_out_of_time() {
        Fault::new(FaultKind::Interrupted, "a signal came before it was written. Run it again.")
    } else if checked_at.elapsed() > CHECK_KEEPS {
        not_written("the cluster answers too slowly for a check to stay fresh. Run it again.")
    } else {
        return (cleared, held_back);
    };
    held_back.extend(cleared.into_iter().map(|group| (group, fault.clone())));
    (Vec::new(), held_back)
}

/// Gives the commits back if they are still those of the plan, or else why the group may not be changed.
fn unchanged(plan: &Plan, group: &Name, stored: Result<GroupCommits, Fault>) -> Result<GroupCommits, String> {
    let stored = stored.map_err(|fault| format!("the commits could not be read again: {}", fault.message))?;
    more_commits(plan, group, stored.len()).map_or(Ok(()), Err)?;
    for step @ Move { place: (_, topic, partition), old, .. } in &plan.moves[plan.moves_of(group)] {
        let now = stored.get(&step.partition()).and_then(|commit| Some(commit.as_ref()?.offset));
        if now != *old && !plan.is_forced {
            let [old, now] = [*old, now].map(|commit| commit.map_or("none".to_owned(), |offset| offset.to_string()));
            return Err(format!(
                "the commit of {group} on {topic}/{partition} changed from {old} to {now} since the plan was made. {STILL_COMMITS}, or add --force."
            ));
        }
    }
    Ok(stored)
}

/// A group is deleted whole, and a commit that is not in the plan would not be in the backup.
fn more_commits(plan: &Plan, group: &Name, count: usize) -> Option<String> {
    (plan.operation == Operation::DeleteGroups && count > plan.moves_of(group).len())
        .then(|| format!("the commits of {group} changed since the plan was made. {STILL_COMMITS}."))
}
