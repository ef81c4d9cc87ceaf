//! The steps that every command which writes goes through.

use std::io::Write;

use anyhow::Result;

use super::execute;
use super::options::Writing;
use super::request::{LeavesOut, WriteRequest};
use crate::analysis::Criteria;
use crate::analysis::reset::{self, Operation, Plan};
use crate::commands::exit::Exit;
use crate::commands::options::{Format, limits};
use crate::commands::output;
use crate::commands::spelling::Spelling;
use crate::interrupt::Interrupt;
use crate::offsets::export;
use crate::render::{Cluster, Reset, json, kafka_tool, table};
use crate::sampling::narrow_to_idle;
use crate::snapshot::{FaultKind, Snapshot};

/// `spelling` is Kafka's only where the output is to be Kafka's.
pub fn run(mut request: WriteRequest, writing: &Writing, format: Format, spelling: Spelling) -> Result<Exit> {
    let (execute, interrupt) = (writing.execute, Interrupt::on_signals()?);
    let (mut cluster, invocation) = writing.connection.connect(&mut request.scope, &interrupt)?;
    if request.scope.idle_for.is_some() {
        let limits = limits(writing.limits.as_deref().or(cluster.limits_of_profile.as_deref()))?;
        narrow_to_idle(&mut cluster, &mut request.scope, &Criteria { limits, ..Criteria::default() });
    }
    let mut collector = cluster.collector;
    let (observed, mut plan) = request.plan(&mut collector, writing.force)?;
    // The choice of idle groups has read further back than the plan does.
    plan.last_commits.extend(cluster.idle_groups);
    let snapshot = observed.latest();
    let left_out = leave_out_refused(&mut plan, snapshot, request.leaves_out);
    // The export is made before anything is written, since it can fail.
    let csv = (format == Format::Csv).then(|| export::csv(&plan, request.exports_groups, spelling == Spelling::Kafka));
    let csv = csv.transpose()?;
    let idle_exclusions = request.judge_exclusions(snapshot);
    // Such a plan is not what was meant, and a later run could apply its export.
    let is_mistaken = !idle_exclusions.is_empty() || !plan.objections.is_empty();
    let mut reset = Reset {
        cluster: Cluster::new(snapshot.cluster_id.clone(), &invocation),
        refusals: [idle_exclusions, reset::refusals(&plan, snapshot)].concat(),
        warnings: [&request.notes[..], &snapshot.notes, &reset::warnings(&plan, snapshot)].concat(),
        states: snapshot.groups.iter().map(|it| (it.name.clone(), it.state())).collect(),
        left_out,
        plan,
        ..Reset::default()
    };
    // What does not exist or cannot be reached at all is unknown, and no matter of refusal.
    let is_absent = |kind| matches!(kind, FaultKind::UnknownGroup | FaultKind::UnknownTopic | FaultKind::NoMatch);
    let is_lost = snapshot.groups.is_empty() || reset.plan.problems.iter().any(|it| is_absent(it.fault.kind));
    let is_measured = reset.plan.problems.is_empty() || request.leaves_out == LeavesOut::AnyGroup;
    if execute && !is_lost && !is_measured {
        let why = "not everything in scope could be measured. Wait for the cluster, or leave that out.";
        reset.refusals.push(why.to_owned());
    }
    if execute && reset.refusals.is_empty() && is_measured && !reset.plan.groups().is_empty() {
        let backup = writing.backup.as_deref();
        let job = execute::Job { request: &request, backup, invocation: &invocation, interrupt: &interrupt };
        if let Err(refusal) = job.run(&mut collector, &mut reset) {
            reset.refusals.push(format!("{refusal:#}"));
        }
    }
    // Kafka's tool has no plan of a deletion to imitate.
    let is_kafkas = spelling == Spelling::Kafka && (execute || reset.plan.operation == Operation::Reset);
    let written = output::to_stdout(|out, screen| match (&csv, format) {
        _ if is_kafkas => kafka_tool::write(out, &reset, &request.asked(snapshot), csv.as_deref()),
        // Half a plan must not pass for a whole one in a file.
        (Some(_), _) if !reset.plan.problems.is_empty() || is_mistaken => Ok(()),
        (Some(csv), _) => out.write_all(csv),
        (_, Format::Json) => json::write_reset(out, screen, &reset),
        _ => table::reset(out, screen, &reset, execute),
    });
    if is_kafkas || format != Format::Table {
        output::to_stderr(|out, screen| table::reset_outcome(out, screen, &reset, execute));
    }
    let exit = output::conclude(written, &reset.plan.problems);
    // Kafka's plan lacks what would be refused, and so must not pass for a whole one.
    let is_refused = if execute || is_kafkas { reset.all_refusals().next().is_some() } else { is_mistaken };
    Ok(if is_refused && !is_lost { Exit::Failed } else { exit })
}

/// Takes the groups from the plan that would stop it, and gives the reasons.
fn leave_out_refused(plan: &mut Plan, snapshot: &Snapshot, leaves_out: LeavesOut) -> Vec<String> {
    let takes_any = leaves_out == LeavesOut::AnyGroup;
    let mut reasons = if takes_any { std::mem::take(&mut plan.objections) } else { Vec::new() };
    for group in plan.groups().iter().filter_map(|name| snapshot.group(name)) {
        if takes_any || (leaves_out == LeavesOut::ActiveGroups && group.has_members()) {
            let refusal = reset::refusal(plan, group);
            if refusal.is_some() || plan.problems.iter().any(|it| it.group.as_ref() == Some(&group.name)) {
                plan.leave_out(&group.name);
            }
            reasons.extend(refusal);
        }
    }
    reasons
}
