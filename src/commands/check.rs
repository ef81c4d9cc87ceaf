use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::gate::{self, Uncommitted};
use super::looking::Looking;
use super::options::Output;
use super::session::Session;
use crate::analysis::gate::{Conditions, Counting, FailOn, LONGEST_PATIENCE};
use crate::analysis::thresholds::RECENT;
use crate::config::{Limits, Scope, duration};
use crate::sampling::AskedSpan;
use crate::words;

/// Fail if a condition is broken. Without any, fail if a group is critical
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens check orders-service --max-lag 1000 --max-age 2m -b broker:9092
  laglens check orders-service --fail-on frozen,growing --window 1m
  laglens check --all-groups --limits limits.toml --json

Exit codes: 0 holds, 1 violated, 2 bad usage, 3 unknown.
It usually answers at once. If a group's past commits leave the answer open, it watches for up to 30s,
or for up to 70s while it awaits the first commit of a group whose past it cannot read.")]
pub struct Args {
    /// Fail if more offsets are left to read on any partition
    #[arg(long, value_name = "OFFSETS", value_parser = gate::offsets, allow_negative_numbers = true)]
    max_lag: Option<i64>,

    /// Fail if more offsets are left to read in a group
    #[arg(long, value_name = "OFFSETS", value_parser = gate::offsets, allow_negative_numbers = true)]
    max_total_lag: Option<i64>,

    /// Fail if an unread record is older than this
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, conflicts_with = "no_age")]
    max_age: Option<Duration>,

    /// Fail if a backlog takes longer to drain
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    max_drain_time: Option<Duration>,

    /// Fail if one of a group's topics has had no write for this long
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_positive, conflicts_with = "no_age")]
    max_silence: Option<Duration>,

    /// Fail if a group has fewer members
    #[arg(long, value_name = "COUNT")]
    min_members: Option<u32>,

    /// Fail if a partition has one of these flags, such as frozen,stale,negative, or is growing or critical
    #[arg(long, value_name = "FLAG", value_delimiter = ',', value_parser = gate::fail_on)]
    fail_on: Vec<FailOn>,

    /// How to count partitions without a commit
    #[arg(long, default_value = "count")]
    uncommitted: Uncommitted,

    #[command(flatten)]
    looking: Looking,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let Looking { sampling, connection, .. } = &args.looking;
    let Args { max_lag, max_total_lag, max_age, max_drain_time, max_silence, .. } = args;
    let min_members = args.min_members.map(|count| count as usize);
    let limits = Limits { max_lag, max_total_lag, max_age, max_drain_time, max_silence, min_members };
    let scope = args.looking.scope()?;
    let scope = Scope { is_gate: true, ..scope };
    let past = AskedSpan { length: Duration::from_secs_f64(RECENT), until: None, is_chart: false };
    let past =
        (args.fail_on.iter().any(|it| it.needs_every_past()) && sampling.watching.window.is_none()).then_some(past);
    let follow_ups = FollowUps { ages: true, age_limit: args.max_age, past, max_silence, ..FollowUps::default() };
    let mut session = Session::open(connection, scope, sampling, follow_ups)?;
    let counting = Counting {
        has_window: sampling.watching.window.is_some() || session.is_replay(),
        ..gate::counting(args.uncommitted, &session.scope)
    };
    let conditions = Conditions::of_check(limits, args.fail_on, counting, &session.scope);
    let mut report = session.observe(sampling.watching.window)?;
    if sampling.watching.window.is_none() && !session.is_replay() && !conditions.patience(&report).is_zero() {
        report = session.observe_while(LONGEST_PATIENCE, &|report| conditions.patience(report))?;
    }
    conditions.judge(&mut report, &session.scope);
    // A mistyped pattern would otherwise let a group pass in silence.
    let unlimited = report.groups.iter().filter(|it| it.entry.is_none() && session.scope.named.contains(&it.name));
    let unlimited = words::some_of(unlimited.map(|group| &group.name));
    if sampling.ages.limits.is_some() && !unlimited.is_empty() {
        report.add_notes([format!("no entry of the limits file matches {unlimited}. Check its patterns.")]);
    }
    if sampling.watching.window.is_none() && (sampling.since.is_some() || session.is_replay()) {
        session.all_observed().for_each(|observed| conditions.judge_events(&mut report, observed));
    }
    Ok(gate::finish(report, args.output.format(), &session))
}
