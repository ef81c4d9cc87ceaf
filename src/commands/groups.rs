use anyhow::Result;

use super::connection::Connection;
use super::options::{Output, Sampling};
use super::selection::Selection;
use super::session::{FollowUps, Session, connect};
use super::{Exit, output};
use crate::analysis::Note;
use crate::interrupt::Interrupt;
use crate::kafka::Listed;
use crate::render::{Sort, Subject, View, table};
use crate::snapshot::Listing;
use crate::snapshot::{Fault, FaultKind, GroupState, Protocol};

/// Show every group, worst first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens groups -b broker:9092
  laglens groups --group-regex '^orders' --window 30s
  laglens groups --topic orders.events --lagging
  laglens groups --since 7d
  laglens groups --list")]
pub struct Args {
    /// The order of a table or CSV
    #[arg(long, default_value = "status")]
    sort: Sort,

    /// Hide groups with nothing to read and nothing wrong
    #[arg(long)]
    lagging: bool,

    /// Print bare names, one a line, and measure nothing
    #[arg(long, conflicts_with_all = ["sort", "lagging", "window", "since", "topic", "topic_regex", "exclude_topic", "exclude_topic_regex", "output", "json", "groups", "group", "record", "replay", "state_file"])]
    list: bool,

    /// With --list: add each group's state, and keep only those in these states
    #[arg(long, requires = "list", num_args = 0..=1, value_delimiter = ',', value_parser = state)]
    state: Option<Vec<GroupState>>,

    /// With --list: add each group's type, and keep only these: classic, consumer, streams, share
    #[arg(long = "type", value_name = "TYPE", requires = "list", num_args = 0..=1, value_delimiter = ',', value_parser = protocol)]
    protocol: Option<Vec<Protocol>>,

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
    let mut scope = args.selection.scope(true)?;
    if args.list {
        let (mut collector, _) = connect(&args.connection, &mut scope, &Interrupt::on_signals()?)?;
        let Listed { groups: mut listings, mut problems, hints } = collector.list(&scope);
        let others = listings.extract_if(.., |listing| listing.other_protocol_type.is_some());
        let others: Vec<_> = others.filter_map(|listing| Some((listing.name, listing.other_protocol_type?))).collect();
        let is_undecided = |it: &Listing| {
            (is_narrowed(&args.state) && it.state == GroupState::Unknown)
                || (is_narrowed(&args.protocol) && it.protocol.is_none())
        };
        if listings.iter().any(is_undecided) {
            let why =
                "the list does not give every group's state or type, so some may be missing. Leave the filter out.";
            problems.push(Fault::new(FaultKind::Unsupported, why).into());
        }
        listings.retain(|listing| admits(&args.state, Some(listing.state)) && admits(&args.protocol, listing.protocol));
        let written = output::to_stdout(|out, screen| {
            table::listings(out, screen, &listings, args.state.is_some(), args.protocol.is_some())
        });
        Note::without_offsets(&others).iter().chain(&hints).for_each(|note| output::note(note));
        return Ok(output::conclude(written, &problems));
    }
    let mut session = Session::open(&args.connection, scope, &args.sampling, FollowUps::default())?;
    let report = session.observe_as_asked(args.sampling.window)?;
    let view =
        View { subject: Subject::Groups, sort: args.sort, lagging_only: args.lagging, last_commits: report.has_past };
    Ok(output::show(&report, args.output.format(), view, &session.invocation))
}

fn is_narrowed<T>(filter: &Option<Vec<T>>) -> bool {
    filter.as_ref().is_some_and(|wanted| !wanted.is_empty())
}

fn admits<T: PartialEq>(filter: &Option<Vec<T>>, value: Option<T>) -> bool {
    filter.as_ref().is_none_or(|wanted| wanted.is_empty() || value.is_some_and(|value| wanted.contains(&value)))
}

/// In our spelling or Kafka's.
fn state(text: &str) -> Result<GroupState, String> {
    let plain = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    let known = GroupState::ALL.into_iter().find(|state| state.name().is_some_and(|name| plain(name) == plain(text)));
    known
        .or_else(|| ["assigning", "reconciling"].contains(&plain(text).as_str()).then_some(GroupState::Rebalancing))
        .ok_or_else(|| {
            format!(
                "use one of {}",
                GroupState::ALL.into_iter().filter_map(GroupState::name).collect::<Vec<_>>().join(", ")
            )
        })
}

fn protocol(text: &str) -> Result<Protocol, &'static str> {
    Protocol::ALL
        .into_iter()
        .find(|protocol| protocol.name().eq_ignore_ascii_case(text.trim()))
        .ok_or("use classic, consumer, streams or share")
}
