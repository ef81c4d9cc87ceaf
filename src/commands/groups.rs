use anyhow::{Result, ensure};

use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::looking::Looking;
use super::options::{Format, Output, Statuses};
use super::output;
use super::session::Session;
use super::spelling::Spelling;
use crate::analysis::{Kept, Note};
use crate::config::Scope;
use crate::interrupt::Interrupt;
use crate::kafka::Listed;
use crate::render::{Sort, Subject, View, kafka_tool, table};
use crate::sampling::narrow_to_idle;
use crate::snapshot::{Fault, FaultKind, GroupState, Listing, Protocol};

/// Show every group, worst first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens groups -b broker:9092
  laglens groups --group-regex '^orders' --window 30s
  laglens groups --topic orders.events --lagging
  laglens groups --status critical,warning --limits limits.toml
  laglens groups --list")]
pub struct Args {
    /// Sort the rows of a table or CSV
    #[arg(long, default_value = "status")]
    sort: Sort,

    /// Hide groups with nothing to read and nothing wrong
    #[arg(long)]
    lagging: bool,

    /// Print bare names, one a line, and measure nothing
    #[arg(long, conflicts_with_all = ["sort", "lagging", "status", "window", "since", "topic", "topic_regex", "exclude_topic", "exclude_topic_regex", "json", "groups", "group", "record", "replay", "state_file"])]
    list: bool,

    /// With --list: add each group's state, and keep only those in these states
    #[arg(long, requires = "list", num_args = 0..=1, value_delimiter = ',', value_parser = state)]
    state: Option<Vec<GroupState>>,

    /// With --list: add each group's type, and keep only these: classic, consumer, streams, share
    #[arg(long = "type", value_name = "TYPE", requires = "list", num_args = 0..=1, value_delimiter = ',', value_parser = protocol)]
    protocol: Option<Vec<Protocol>>,

    #[command(flatten)]
    looking: Looking,
    #[command(flatten)]
    statuses: Statuses,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args, spelling: Spelling) -> Result<Exit> {
    let Looking { selection, sampling, connection } = &args.looking;
    let scope = selection.scope(true)?;
    if args.list {
        return list(&args, scope, args.output.spelling(spelling) == Spelling::Kafka);
    }
    let mut session = Session::open(connection, scope, sampling, FollowUps::default())?;
    session.statuses = args.statuses.status;
    if args.output.format() == Format::Table {
        session.criteria.kept = Kept::Totals;
    }
    let report = session.observe(sampling.watching.window)?;
    let view =
        View { subject: Subject::Groups, sort: args.sort, lagging_only: args.lagging, last_commits: report.has_past };
    let exit = output::show(&report, args.output.format(), view, &session.invocation);
    session.end_with(report);
    Ok(exit)
}

fn list(args: &Args, mut scope: Scope, is_kafkas: bool) -> Result<Exit> {
    let Looking { sampling, connection, .. } = &args.looking;
    ensure!(
        args.output.format() == Format::Table,
        "a list has no such format. For that one, use groups without --list."
    );
    let (states, protocols) = (args.state.as_deref().unwrap_or_default(), args.protocol.as_deref().unwrap_or_default());
    ensure!(
        !is_kafkas || protocols.iter().all(|it| it.is_of_consumers()),
        "Kafka's --list has only classic and consumer groups. For the others, use groups --list --type."
    );
    ensure!(scope.external.is_empty(), "--list has only the groups that Kafka knows. Use groups without it.");
    scope.consumer_groups_only = is_kafkas;
    let (mut cluster, _) = connection.connect(&mut scope, &Interrupt::on_signals()?)?;
    let criteria = sampling.ages.criteria(cluster.limits_of_profile.as_deref(), &mut scope)?;
    narrow_to_idle(&mut cluster, &mut scope, &criteria);
    let Listed { groups: mut listings, release, mut problems, notes } = cluster.collector.list(&scope);

    let others = listings.extract_if(.., |listing| listing.other_protocol_type.is_some());
    let others: Vec<_> = others.filter_map(|listing| Some((listing.name, listing.other_protocol_type?))).collect();
    let is_undecided = |it: &Listing| {
        (!states.is_empty() && it.state == GroupState::Unknown) || (!protocols.is_empty() && it.protocol.is_none())
    };
    if listings.iter().any(is_undecided) {
        let why = "the list does not give every group's state or type, so some may be missing. Leave the filter out.";
        problems.push(Fault::new(FaultKind::Unsupported, why).into());
    }
    listings.retain(|it| states.is_empty() || states.iter().any(|wanted| wanted.may_be(it.state)));
    listings.retain(|it| protocols.is_empty() || it.protocol.is_some_and(|it| protocols.contains(&it)));
    let (with_state, with_type) = (args.state.is_some(), args.protocol.is_some());
    let written = output::to_stdout(|out, screen| match problems.first() {
        Some(problem) if is_kafkas => kafka_tool::failure(out, problem),
        None if is_kafkas && (with_state || with_type) => {
            kafka_tool::list(out, &listings, release, with_state, with_type)
        }
        _ => table::listings(out, screen, &listings, with_state, with_type),
    });
    Note::without_offsets(&others).iter().chain(&notes).for_each(|note| output::note(note));
    Ok(output::conclude(written, &problems))
}

/// In our spelling or Kafka's.
fn state(text: &str) -> Result<GroupState, String> {
    let plain = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    let known = GroupState::ALL.into_iter().find(|state| state.name().is_some_and(|name| plain(name) == plain(text)));
    known
        .or_else(|| (plain(text) == "assigning").then_some(GroupState::Assigning))
        .or_else(|| (plain(text) == "reconciling").then_some(GroupState::Reconciling))
        .ok_or_else(|| {
            format!(
                "use one of {}",
                GroupState::ALL.into_iter().filter_map(GroupState::name).collect::<Vec<_>>().join(", ")
            )
        })
}

fn protocol(text: &str) -> Result<Protocol, &'static str> {
    text.trim().parse().map_err(|_| "use classic, consumer, streams or share")
}
