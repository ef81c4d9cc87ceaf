use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::looking::Looking;
use super::options::{DEFAULT_WINDOW, Format, Output, Statuses};
use super::output;
use super::save_record::save_suspects;
use super::session::Session;
use crate::analysis::{Kept, Report};
use crate::config::duration;
use crate::render::{View, diagnosis, messages};
use crate::sampling::AskedSpan;

/// Say why a group lags, and what to do
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens diagnose orders-service -b broker:9092
  laglens diagnose orders-service --window 2m --show-record
  laglens diagnose --all-groups --json
  laglens diagnose --demo

It usually answers at once. If a group's past commits cannot be read, or its timestamps are wrong, it watches for up to 30s.
With --window it watches for that long.")]
pub struct Args {
    /// Show the first 512 bytes of the record on which a partition is stuck
    #[arg(long, conflicts_with = "no_age")]
    show_record: bool,

    /// Save that record's key, value and headers in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["no_age", "replay"])]
    save_record: Option<PathBuf>,

    /// Say how many consumers clear a backlog in this time
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse_positive)]
    drain_within: Duration,

    #[command(flatten)]
    looking: Looking,
    #[command(flatten)]
    statuses: Statuses,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let Looking { sampling, connection, .. } = &args.looking;
    let scope = args.looking.scope()?;
    let past = (!scope.named.is_empty()).then_some(AskedSpan::OF_A_DIAGNOSIS);
    let follow_ups = FollowUps { ages: true, keys: true, past, is_diagnosis: true, ..FollowUps::default() };
    let mut session = Session::open(connection, scope, sampling, follow_ups)?;
    (session.criteria.show_values, session.criteria.drain_within) = (args.show_record, args.drain_within);
    session.criteria.kept = if args.output.format() == Format::Table { Kept::Curves } else { Kept::Rows };
    session.statuses = args.statuses.status;
    let mut report = session.observe(sampling.watching.window)?;
    if sampling.watching.window.is_none() && !session.is_replay() && report.needs_watching() {
        let patience = |report: &Report| if report.needs_watching() { DEFAULT_WINDOW } else { Duration::ZERO };
        report = session.observe_while(DEFAULT_WINDOW, &patience)?;
    }
    if session.look_at_others(&report, sampling)? {
        report = session.report()?;
    }
    args.save_record.iter().for_each(|folder| save_suspects(folder, &mut session, &mut report));
    if args.output.format() != Format::Table {
        return Ok(output::show(&report, args.output.format(), View::default(), &session.invocation));
    }
    let written = output::to_stdout(|out, screen| diagnosis::write(out, screen, &report, &session.invocation));
    output::remarks(&report);
    output::to_stderr(|out, screen| messages::history_hint(out, screen, &report, &session.invocation));
    Ok(output::conclude(written, &report.problems))
}
