use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU64;
use std::sync::mpsc;

use anyhow::Result;

use super::exit::{Exit, Written};
use super::follow_ups::FollowUps;
use super::looking::Looking;
use super::options::{Format, Output, Statuses};
use super::output;
use super::session::Session;
use crate::analysis::{Kept, Report};
use crate::kafka;
use crate::render::{Screen, Sort, Subject, View, json, table};
use crate::tui;
use crate::words::printable;

/// Follow lag live
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens watch -b broker:9092
  laglens watch --demo
  laglens watch orders-service -o json --interval 10s --record incident.jsonl
  laglens watch --replay incident.jsonl --interval 100ms")]
pub struct Args {
    /// End after this many samples
    #[arg(long)]
    count: Option<NonZeroU64>,

    #[command(flatten)]
    looking: Looking,
    #[command(flatten)]
    statuses: Statuses,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let Looking { selection, sampling, connection } = &args.looking;
    kafka::use_one_memory_pool();
    let format = args.output.table_or_json("watch")?;
    let mut session = Session::open(connection, selection.scope(true)?, sampling, FollowUps::default())?;
    session.run_on(sampling.watching.window, None);
    session.statuses = args.statuses.status;
    let count = args.count.map_or(u64::MAX, NonZeroU64::get);
    // The steps of --verbose would be written across the screen.
    let has_screen = io::stdout().is_terminal() && io::stdin().is_terminal() && !connection.verbose;
    if format == Format::Table && has_screen && !Screen::is_dumb() {
        session.criteria.kept = Kept::Curves;
        on_screen(session, count)
    } else {
        piped(session, count, format)
    }
}

fn piped(mut session: Session, count: u64, format: Format) -> Result<Exit> {
    let view = match session.scope.is_open() && format == Format::Table {
        true => View { subject: Subject::Groups, sort: Sort::Status, ..View::default() },
        false => View::default(),
    };
    if view.subject == Subject::Groups {
        session.criteria.kept = Kept::Totals;
    }
    let (invocation, mut changes, mut exit) =
        (session.invocation.clone(), output::Changes::default(), Exit::Incomplete);
    let is_paced = !session.is_replay();
    session.follow(count, is_paced, |report| {
        let written = output::to_stdout(|out, screen| match format {
            Format::Json => json::write(out, Screen::default(), &report, view, &invocation),
            _ => {
                let cluster = printable(invocation.cluster_name(report.cluster_id.as_deref()));
                writeln!(out, "== {:.3}  {}{cluster}", report.taken_at, if is_paced { "" } else { "replay of " })?;
                table::write(out, screen, &report, view, &invocation)?;
                writeln!(out)
            }
        });
        changes.tell(&report);
        exit = Exit::of(written, &report.problems);
        written == Written::All
    })?;
    Ok(exit)
}

fn on_screen(mut session: Session, count: u64) -> Result<Exit> {
    let (interrupt, invocation, is_replay) =
        (session.interrupt.clone(), session.invocation.clone(), session.is_replay());
    // Without room in between, a paused replay stays where it is.
    let (sender, reports) = mpsc::sync_channel::<Report>(0);
    let sampler = std::thread::spawn(move || session.follow(count, true, |report| sender.send(report).is_ok()));
    let last = tui::run(
        reports,
        &interrupt,
        tui::Options { invocation, is_replay, stays_open: is_replay && count == u64::MAX },
    );
    interrupt.raise();
    sampler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(last?.map_or(Exit::Incomplete, |problems| output::conclude(Written::All, &problems)))
}
