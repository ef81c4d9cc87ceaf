//! The only commands that write to Kafka. All go the same way: plan, check again, back up, write, read back.

pub mod delete_group;
pub mod delete_offsets;
mod execute;
mod options;
mod order;
pub mod reset_offsets;

use std::io::Write;

use anyhow::Result;

use super::options::Format;
use super::session::connect;
use super::{Exit, output};
use crate::analysis::reset::{self, Plan};
use crate::interrupt::Interrupt;
use crate::offsets::export;
use crate::render::{Reset, json, table};
use crate::snapshot::{FaultKind, Snapshot};
use options::Writing;
use order::Order;

fn run(mut order: Order, Writing { execute, backup, connection, .. }: &Writing, format: Format) -> Result<Exit> {
    let (execute, interrupt) = (*execute, Interrupt::on_signals()?);
    let (mut collector, invocation) = connect(connection, &mut order.scope, &interrupt)?;
    let (history, mut plan) = order.plan(&mut collector)?;
    let snapshot = history.latest();
    // It is made before anything is written, since it can fail.
    let csv = (format == Format::Csv).then(|| export::csv(&plan, order.exports_groups)).transpose()?;

    let left_out = if order.keeps_going { leave_out_refused(&mut plan, snapshot) } else { Vec::new() };
    let mut reset = Reset {
        refusals: [order.judge_exclusions(snapshot), reset::refusals(&plan, snapshot)].concat(),
        warnings: order.notes.iter().cloned().chain(reset::warnings(&plan, snapshot)).collect(),
        left_out,
        plan,
        ..Reset::default()
    };
    // What does not exist or cannot be reached at all is unknown, and no matter of refusal.
    let is_absent = |kind| matches!(kind, FaultKind::UnknownGroup | FaultKind::UnknownTopic | FaultKind::NoMatch);
    let is_lost = snapshot.groups.is_empty() || reset.plan.problems.iter().any(|it| is_absent(it.fault.kind));
    let is_measured = reset.plan.problems.is_empty() || order.keeps_going;
    if execute && !is_lost && !is_measured {
        let why = "not everything in scope could be measured. Wait for the cluster, or leave that out.";
        reset.refusals.push(why.to_owned());
    }
    if execute && reset.refusals.is_empty() && is_measured && !reset.plan.groups().is_empty() {
        let job = execute::Job { order: &order, backup: backup.as_deref(), invocation, interrupt: &interrupt };
        if let Err(refusal) = job.run(&mut collector, &mut reset) {
            reset.refusals.push(format!("{refusal:#}"));
        }
    }

    let written = output::to_stdout(|out, screen| match (&csv, format) {
        // Half a plan must not pass for a whole one in a file.
        (Some(_), _) if !reset.plan.problems.is_empty() || !reset.plan.objections.is_empty() => Ok(()),
        (Some(csv), _) => out.write_all(csv),
        (_, Format::Json) => json::write_reset(out, screen, &reset),
        _ => table::reset(out, screen, &reset, execute),
    });
    if format != Format::Table {
        output::to_stderr(|out, screen| table::reset_outcome(out, screen, &reset, execute));
    }
    let exit = output::conclude(written, &reset.plan.problems);
    let is_refused = if execute { reset.all_refusals().next().is_some() } else { !reset.plan.objections.is_empty() };
    Ok(if is_refused && !is_lost { Exit::Failed } else { exit })
}

/// Takes the groups from the plan that would stop it, and gives the reasons.
fn leave_out_refused(plan: &mut Plan, snapshot: &Snapshot) -> Vec<String> {
    let mut reasons = std::mem::take(&mut plan.objections);
    for group in plan.groups().iter().filter_map(|name| snapshot.group(name)) {
        let refusal = reset::refusal(plan.operation, group);
        if refusal.is_some() || plan.problems.iter().any(|it| it.group.as_ref() == Some(&group.name)) {
            plan.leave_out(&group.name);
        }
        reasons.extend(refusal);
    }
    reasons
}
