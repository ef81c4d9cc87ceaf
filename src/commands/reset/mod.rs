//! The only command that writes to Kafka.

mod args;
mod execute;

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, ensure};

use super::options::Format;
use super::session::{connect, read_records};
use super::{Exit, output};
use crate::analysis::reset::{self, Plan, Target};
use crate::analysis::{Criteria, History, Report};
use crate::interrupt::Interrupt;
use crate::kafka::Collector;
use crate::offsets::export;
use crate::render::{Reset, json, table};
use crate::snapshot::{FaultKind, Search};
use args::Order;

pub use args::Args;

pub fn run(args: Args) -> Result<Exit> {
    let format = if args.export || args.output.format() == Format::Csv {
        Format::Csv
    } else {
        args.output.table_or_json("reset-offsets")?
    };
    let (mut order, interrupt) = (args.order()?, Interrupt::on_signals()?);
    let (mut collector, invocation) = connect(&args.connection, &mut order.scope, &interrupt)?;
    let (history, plan) = make_plan(&mut collector, &order)?;
    // Before anything is written, since it can fail.
    let csv = (format == Format::Csv).then(|| export::csv(&plan, !args.names_one_group())).transpose()?;

    let mut reset = Reset {
        refusals: reset::refusals(&plan, history.latest()),
        warnings: order.notes.iter().cloned().chain(reset::warnings(&plan)).collect(),
        plan,
        backup: None,
        undo: None,
    };
    // What does not exist or cannot be reached at all is unknown, and no matter of refusal.
    let is_lost =
        history.latest().groups.is_empty()
            || reset.plan.problems.iter().any(|it| {
                matches!(it.fault.kind, FaultKind::UnknownGroup | FaultKind::UnknownTopic | FaultKind::NoMatch)
            });
    if args.execute && !is_lost && !reset.plan.problems.is_empty() {
        reset.refusals.push(
            "not every partition in scope could be measured. Wait for the cluster, or leave those out with --topic."
                .to_owned(),
        );
    }
    if args.execute && reset.refusals.is_empty() && reset.plan.problems.is_empty() && !reset.plan.moves.is_empty() {
        let job = execute::Job { order: &order, backup: args.backup.as_deref(), invocation, interrupt: &interrupt };
        if let Err(refusal) = job.run(&mut collector, &mut reset) {
            reset.refusals.push(format!("{refusal:#}"));
        }
    }

    let written = output::to_stdout(|out, screen| match (&csv, format) {
        // Half a plan must not pass for a whole one in a file.
        (Some(_), _) if !reset.plan.problems.is_empty() || !reset.plan.objections.is_empty() => Ok(()),
        (Some(csv), _) => out.write_all(csv),
        (_, Format::Json) => json::write_reset(out, screen, &reset),
        _ => table::reset(out, screen, &reset, args.execute),
    });
    if format != Format::Table {
        output::to_stderr(|out, screen| table::reset_outcome(out, screen, &reset, args.execute));
    }
    let exit = output::conclude(written, &reset.plan.problems);
    let is_refused = if args.execute { !reset.refusals.is_empty() } else { !reset.plan.objections.is_empty() };
    Ok(if is_refused && !is_lost { Exit::Failed } else { exit })
}

fn make_plan(collector: &mut Collector, Order { request, scope, restoring, .. }: &Order) -> Result<(History, Plan)> {
    let mut history = History::new(collector.look(scope), None);
    if let Some((theirs, ours)) =
        restoring.as_ref().and_then(|it| it.cluster_id.as_ref()).zip(history.latest().cluster_id.as_ref())
    {
        ensure!(theirs == ours, "the backup is of cluster {theirs}, and this is cluster {ours}. Connect to that one.");
    }
    let in_scope = |history: &History| {
        let all = history.latest().groups.iter().flat_map(|group| request.partitions(history, group));
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    };
    let mut search = Search::new();
    match request.target {
        Target::Time(time) => search = collector.search(&in_scope(&history), time),
        Target::SkipRecord if let [partition] = &in_scope(&history)[..] => {
            read_records(collector, &mut history, &[], |history| reset::reads_for_skip(history, partition))
        }
        _ => {}
    }
    let plan = request.plan(&history, &Report::new(&history, Criteria::default()), &scope.named, &search);
    Ok((history, plan))
}
