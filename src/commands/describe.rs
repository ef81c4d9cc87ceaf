use anyhow::Result;

use super::connection::Connection;
use super::options::{Output, Sampling};
use super::selection::Selection;
use super::session::{FollowUps, Session};
use super::{Exit, output};
use crate::render::{Sort, Subject, View};

/// Show the lag of every partition of a group
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens describe orders-service -b broker:9092
  laglens describe orders-service --window 30s --lagging --sort lag
  laglens describe orders-service --since 1h
  laglens describe orders-service --members
  laglens describe --all-groups --json")]
pub struct Args {
    /// A row a partition (the default)
    #[arg(long, group = "subject")]
    offsets: bool,

    /// A row a member, with its partitions and lag
    #[arg(long, group = "subject")]
    members: bool,

    /// A row a group, with its state and coordinator
    #[arg(long, group = "subject")]
    state: bool,

    /// The order of a table or CSV
    #[arg(long, default_value = "name")]
    sort: Sort,

    /// Hide rows with nothing to read and nothing wrong; totals still count them
    #[arg(long)]
    lagging: bool,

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
    let subject = match (args.members, args.state) {
        (true, _) => Subject::Members,
        (_, true) => Subject::States,
        _ => Subject::Partitions,
    };
    let scope = args.selection.scope(args.connection.demo || args.sampling.replay.is_some())?;
    let mut session = Session::open(&args.connection, scope, &args.sampling, FollowUps::default())?;
    let report = session.observe_as_asked(args.sampling.window)?;
    let view = View { subject, sort: args.sort, lagging_only: args.lagging, last_commits: report.has_past };
    let exit = output::show(&report, args.output.format(), view, &session.invocation);
    // The process is about to end, and freeing half a million rows takes time.
    std::mem::forget((report, session));
    Ok(exit)
}
