use anyhow::{Context, Result, ensure};

use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::looking::Looking;
use super::options::{Output, Statuses};
use super::output;
use super::session::Session;
use super::spelling::Spelling;
use crate::analysis::Report;
use crate::config::Scope;
use crate::render::{Sort, Subject, View, kafka_tool};
use crate::snapshot::{Fault, FaultKind, Problem};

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
    /// Show a row for each partition (the default)
    #[arg(long, group = "subject")]
    offsets: bool,

    /// Show a row for each topic, with its totals
    #[arg(long, group = "subject")]
    by_topic: bool,

    /// Show a row for each member, with its partitions and lag
    #[arg(long, group = "subject")]
    members: bool,

    /// Show a row for each group, with its state and coordinator
    #[arg(long, group = "subject")]
    state: bool,

    /// Sort the rows of a table or CSV
    #[arg(long, default_value = "name")]
    sort: Sort,

    /// Hide rows with nothing to read and nothing wrong; totals still count them
    #[arg(long)]
    lagging: bool,

    #[command(flatten)]
    looking: Looking,
    #[command(flatten)]
    statuses: Statuses,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args, spelling: Spelling) -> Result<Exit> {
    let Looking { sampling, connection, .. } = &args.looking;
    let subject = match (args.members, args.state) {
        _ if args.by_topic => Subject::Topics,
        (true, _) => Subject::Members,
        (_, true) => Subject::States,
        _ => Subject::Partitions,
    };
    let scope = args.looking.scope()?;
    if args.output.spelling(spelling) == Spelling::Kafka {
        ensure!(
            !args.by_topic && args.statuses.status.is_empty(),
            "Kafka's output has no place for --by-topic or --status. Add -o table."
        );
        ensure!(scope.external.is_empty(), "Kafka's output has no place for a Spark job or a mirror. Add -o table.");
        return as_kafkas_tool(args, scope, subject);
    }
    let mut session = Session::open(connection, scope, sampling, FollowUps::default())?;
    session.statuses = args.statuses.status;
    let report = session.observe(sampling.watching.window)?;
    let view = View { subject, sort: args.sort, lagging_only: args.lagging, last_commits: report.has_past };
    let exit = output::show(&report, args.output.format(), view, &session.invocation);
    session.end_with(report);
    Ok(exit)
}

fn as_kafkas_tool(mut args: Args, scope: Scope, subject: Subject) -> Result<Exit> {
    let Looking { sampling, connection, .. } = &mut args.looking;
    if args.lagging || args.sort != Sort::Name || sampling.watching.window.or(sampling.since).is_some() {
        output::note("Kafka's output has no place for --lagging, --sort, --window or --since. Add -o table.");
    }
    // To Kafka's tool, --verbose means more columns.
    let is_verbose = std::mem::take(&mut connection.verbose);
    sampling.ages.no_age |= sampling.since.is_none() && sampling.recordings.record.is_none();
    let scope = Scope { consumer_groups_only: true, epochs: subject != Subject::Partitions, ..scope };
    let mut session = Session::open(connection, scope, sampling, FollowUps::default())?;
    let Report { mut problems, groups, .. } = session.observe(sampling.watching.window)?;
    let commits = if is_verbose && subject == Subject::Partitions {
        session.stored_commits(&mut problems)
    } else {
        Default::default()
    };
    let look = session.observed().context("no look was taken")?.latest();
    let why = "another run recorded it, and Kafka's output shows one look. Describe it alone, or add -o table.";
    let of_other_runs = groups.iter().filter(|group| look.group(&group.name).is_none());
    problems.extend(of_other_runs.map(|group| Problem::of_group(&group.name, Fault::new(FaultKind::Unmeasured, why))));
    let described = kafka_tool::Described { look, subject, is_verbose, commits: &commits };
    problems.retain(|problem| described.needs(problem));
    problems.extend(described.unknown());
    let written = output::to_stdout(|out, _| described.write(out, &mut std::io::stderr(), &problems));
    look.notes.iter().for_each(|note| output::note(note));
    Ok(output::conclude(written, &problems))
}
