use anyhow::Result;

use super::connection::Connection;
use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::options::{AgeOptions, Format, Output, Recordings, Sampling, Watching};
use super::output;
use super::selection::Topics;
use super::session::Session;
use crate::config::Scope;
use crate::render::replicas;

/// Show how far each follower is behind its leader, worst first
#[derive(clap::Args)]
#[command(
    mut_arg("topics", |it| it.help("Topics, by their literal names [default: all]")),
    after_help = "\
Examples:
  laglens replicas -b broker:9092
  laglens replicas orders.events payments --json
  laglens replicas --lagging --window 30s")]
pub struct Args {
    /// Hide followers that are in sync and have no lag; the brokers' lines still count them
    #[arg(long)]
    lagging: bool,

    #[command(flatten)]
    topics: Topics,
    #[command(flatten)]
    watching: Watching,
    #[command(flatten)]
    recordings: Recordings,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<Exit> {
    let scope = args.topics.apply(Scope { replicas: true, ..Scope::default() })?;
    let sampling = Sampling::of(args.watching, AgeOptions::none(), args.recordings);
    let report =
        Session::open(&args.connection, scope, &sampling, FollowUps::default())?.observe(sampling.watching.window)?;
    let shown = replicas::Shown::new(&report, args.lagging);
    let written = output::to_stdout(|out, screen| match args.output.format() {
        Format::Table => replicas::table(out, screen, &shown),
        Format::Json => replicas::json(out, screen, &shown),
        Format::Csv => replicas::csv(out, &shown),
        Format::Prometheus => replicas::prometheus(out, &report),
    });
    shown.notes.iter().for_each(|note| output::note(note));
    Ok(output::conclude(written, &shown.problems))
}
