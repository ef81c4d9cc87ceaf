use std::time::Duration;

use anyhow::Result;

use super::Exit;
use super::connection::Connection;
use super::gate::{self, Uncommitted};
use super::options::{DEFAULT_WINDOW, Output, Sampling};
use super::selection::Selection;
use super::session::{FollowUps, Session};
use crate::analysis::gate::{Conditions, FailOn};
use crate::config::{Scope, duration};

/// Turn conditions into an exit code; with none, fail on a critical status
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens check orders-service --max-lag 1000 --max-age 2m -b broker:9092
  laglens check orders-service --fail-on frozen,growing --window 1m
  laglens check --all-groups --json

Exit codes: 0 holds, 1 violated, 2 bad usage, 3 unknown.
Conditions that need a window get 30s unless --window is given. With --since, the past stands
in for that window, and the answer comes at once.")]
pub struct Args {
    /// The most offsets left to read on any one partition
    #[arg(long, value_name = "OFFSETS", value_parser = gate::offsets, allow_negative_numbers = true)]
    max_lag: Option<i64>,

    /// The most offsets left to read in a group
    #[arg(long, value_name = "OFFSETS", value_parser = gate::offsets, allow_negative_numbers = true)]
    max_total_lag: Option<i64>,

    /// The oldest that an unread record may be
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, conflicts_with = "no_age")]
    max_age: Option<Duration>,

    /// The longest that a backlog may take to drain
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    max_drain_time: Option<Duration>,

    /// The fewest members that a group may have
    #[arg(long, value_name = "COUNT")]
    min_members: Option<u32>,

    /// Flags that no partition may have, or growing or critical; comma-separated
    #[arg(long, value_name = "FLAG", value_delimiter = ',', value_parser = gate::fail_on)]
    fail_on: Vec<FailOn>,

    /// What limits make of partitions without a commit
    #[arg(long, default_value = "count")]
    uncommitted: Uncommitted,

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
    let has_limit = args.max_lag.or(args.max_total_lag).is_some() || args.max_age.or(args.max_drain_time).is_some();
    let has_condition = has_limit || args.min_members.is_some() || !args.fail_on.is_empty();
    let conditions = Conditions {
        max_lag: args.max_lag,
        max_total_lag: args.max_total_lag,
        max_age: args.max_age,
        max_drain_time: args.max_drain_time,
        min_members: args.min_members.map(|count| count as usize),
        fail_on: if has_condition { args.fail_on } else { vec![FailOn::Critical] },
        ignore_uncommitted: args.uncommitted == Uncommitted::Ignore,
        ..Conditions::default()
    };
    let scope = args.selection.scope(args.connection.demo || args.sampling.replay.is_some())?;
    let scope = Scope { all_high_watermarks: true, ..scope };
    let follow_ups = FollowUps { ages: true, keys: false, age_limit: args.max_age };
    let mut session = Session::open(&args.connection, scope, &args.sampling, follow_ups)?;
    // Earlier runs stand in for a window.
    let default_window = (conditions.needs_window() && !session.is_resumed()).then_some(DEFAULT_WINDOW);
    let judges_the_past = args.sampling.since.is_some() && args.sampling.window.is_none();
    session.look_back(|it| match judges_the_past {
        true => Some(it.as_window()),
        false => (it.is_asked_for || conditions.needs_window()).then_some(it),
    });
    let mut report = session.observe(args.sampling.window.or(default_window))?;
    conditions.judge(&mut report, &session.scope);
    for history in session.histories().filter(|history| judges_the_past || history.past_window.is_some()) {
        conditions.judge_events(&mut report, history);
    }
    Ok(gate::finish(report, args.output.format(), &session))
}
