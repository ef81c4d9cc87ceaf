use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::connection::Connection;
use super::follow_ups::FollowUps;
use super::options::{AgeOptions, Format, Output, Sampling};
use super::selection::{TopicFilters, name};
use super::session::Session;
use super::{Exit, output};
use crate::config::{Scope, duration};
use crate::render::replicas;
use crate::snapshot::Name;

/// Show how far each follower is behind its leader, worst first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens replicas -b broker:9092
  laglens replicas orders.events payments --json
  laglens replicas --lagging --window 30s")]
pub struct Args {
    /// Topics, by their literal names [default: all]
    #[arg(value_name = "TOPIC", value_parser = name)]
    topics: Vec<Name>,

    /// A topic, by its literal name; repeatable
    #[arg(long, value_parser = name)]
    topic: Vec<Name>,

    /// Hide followers that are in sync and have no lag; the brokers' lines still count them
    #[arg(long)]
    lagging: bool,

    /// Sample for this long, for the trend and the time to catch up (like 30s or 2m)
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    window: Option<Duration>,

    /// Time between samples [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive)]
    interval: Option<Duration>,

    /// Append each sample to this recording
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Read a recording instead of a cluster
    #[arg(long, value_name = "FILE", conflicts_with_all = ["record", "demo"])]
    replay: Option<PathBuf>,

    #[command(flatten)]
    topic_filters: TopicFilters,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<Exit> {
    let Args { window, interval, record, replay, .. } = args;
    let scope =
        args.topic_filters.apply(Scope { replicas: true, ..Scope::default() }, [args.topics, args.topic].concat())?;
    let sampling = Sampling {
        window,
        since: None,
        interval,
        ages: AgeOptions::none(),
        record,
        record_whole: false,
        replay,
        state_file: None,
    };
    let report = Session::open(&args.connection, scope, &sampling, FollowUps::default())?.observe(window)?;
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
