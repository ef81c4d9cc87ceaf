use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::connection::Connection;
use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::options::{AgeOptions, Recordings, Sampling, Watching};
use super::output;
use super::selection::Selection;
use super::session::Session;
use crate::analysis::timeline::Span;
use crate::config::duration;
use crate::config::time::{self, Moment};
use crate::render::{csv, history, json};

const DEFAULT_LENGTH: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    Html,
}

#[derive(Clone, Copy)]
enum Start {
    Length(Duration),
    At(Moment),
}

fn start(text: &str) -> Result<Start, String> {
    match (duration::parse(text), time::parse(text)) {
        (Ok(_), _) => duration::parse_positive(text).map(Start::Length),
        (Err(_), Ok(moment)) => Ok(Start::At(moment)),
        (Err(cause), Err(_)) => Err(format!("{cause}. A time like 2026-12-25T10:00:00Z will do too")),
    }
}

/// Draw a group's lag over the last hour, and say what happened when
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens history orders-service -b broker:9092
  laglens history orders-service --since 2026-12-25T08:00:00Z --until 2026-12-25T10:00:00Z
  laglens history orders-service -o html > incident.html
  laglens history --replay incident.jsonl
  laglens history orders-service --demo

It reads past commits from the cluster, so nothing has to be set up. That needs the Read right on
the topic __consumer_offsets. Times are in UTC.")]
pub struct Args {
    /// The length of the span, or its start as a time [default: 1h, or all of a recording]
    #[arg(long, value_name = "DURATION|TIME", value_parser = start)]
    since: Option<Start>,

    /// The end of the span, like 2026-12-25T10:00:00Z, or 2h for two hours ago [default: now]
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    until: Option<Moment>,

    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,

    /// Short for -o json
    #[arg(long, conflicts_with = "output")]
    json: bool,

    /// Keep record keys and header names in the page of -o html
    #[arg(long)]
    show_keys: bool,

    #[command(flatten)]
    ages: AgeOptions,
    #[command(flatten)]
    recordings: Recordings,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<Exit> {
    let Args { ages, recordings, .. } = args;
    let replay = &recordings.replay;
    let scope = args.selection.scope(args.connection.demo || replay.is_some())?;
    ensure!(
        !ages.no_age || replay.is_some(),
        "the past is read and searched for, which --no-age rules out. Leave that option out."
    );
    let (length, since) = match args.since {
        Some(Start::At(moment)) => (None, Some(moment)),
        Some(Start::Length(length)) => (Some(length), None),
        None => (replay.is_none().then_some(DEFAULT_LENGTH), None),
    };
    let span = Span { length, since: since.map(|it| it.time), until: args.until.map(|it| it.time) };
    ensure!(
        span.since.is_none_or(|since| since < span.until.unwrap_or(Timestamp::MAX).min(Timestamp::now())),
        "--since is not before the end of the span. Choose an earlier time; one without a zone is taken as UTC."
    );
    let sampling = Sampling { record_whole: true, ..Sampling::of(Watching::default(), ages, recordings) };

    let follow_ups = FollowUps { ages: true, keys: true, ..FollowUps::default() };
    let mut session = Session::open(&args.connection, scope, &sampling, follow_ups)?;
    // The page goes into tickets, and keys often name customers.
    session.criteria.show_keys = args.show_keys || !matches!(args.output, Format::Html);
    let mut shown = session.retrace(span, &sampling)?;
    shown.report.add_notes([since, args.until].into_iter().flatten().filter_map(Moment::note));

    let invocation = &session.invocation;
    let written = output::to_stdout(|out, screen| match if args.json { Format::Json } else { args.output } {
        Format::Table => history::write(out, screen, &shown, invocation),
        Format::Json => json::write_history(out, screen, &shown, invocation),
        Format::Csv => csv::write_history(out, &shown),
        Format::Html => history::html::write(out, &shown, invocation),
    });
    output::remarks(&shown.report);
    Ok(output::conclude(written, &shown.report.problems))
}
