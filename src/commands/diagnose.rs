use anyhow::Result;

use super::connection::Connection;
use super::options::{DEFAULT_WINDOW, Format, Output, Sampling};
use super::selection::Selection;
use super::session::{FollowUps, Session};
use super::{Exit, output};
use crate::render::{View, diagnosis, messages};

/// Say why a group lags, and what to do
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens diagnose orders-service -b broker:9092
  laglens diagnose orders-service --window 2m --show-record
  laglens diagnose --all-groups --json
  laglens diagnose --demo --window 3s

It judges the last 15m, or --since, and answers at once. With --window it samples for that long
instead, and for 30s where the cluster's past cannot be read.")]
pub struct Args {
    /// Also show the value of a record on which a partition is stuck: escaped, and up to 512 bytes
    #[arg(long, conflicts_with = "no_age")]
    show_record: bool,

    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<Exit> {
    let scope = args.selection.scope(args.connection.demo || args.sampling.replay.is_some())?;
    let follow_ups = FollowUps { ages: true, keys: true, age_limit: None };
    let mut session = Session::open(&args.connection, scope, &args.sampling, follow_ups)?;
    session.criteria.show_values = args.show_record;
    session.look_back(|it| Some(if args.sampling.window.is_some() { it } else { it.as_window() }));
    let report = session.observe(args.sampling.window.or(Some(DEFAULT_WINDOW)))?;
    if args.output.format() != Format::Table {
        return Ok(output::show(&report, args.output.format(), View::default(), &session.invocation));
    }
    let written = output::to_stdout(|out, screen| diagnosis::write(out, screen, &report, &session.invocation));
    output::remarks(&report);
    output::to_stderr(|out, screen| messages::history_hint(out, screen, &report, &session.invocation));
    Ok(output::conclude(written, &report.problems))
}
