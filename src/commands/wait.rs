use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::gate::{self, Uncommitted};
use super::looking::Looking;
use super::options::{DEFAULT_WINDOW, Output};
use super::progress::StatusLine;
use super::session::Session;
use crate::analysis::gate::{Conditions, Counting, FailOn, Waited, Waiting};
use crate::analysis::{GroupReport, Observations, Report};
use crate::config::{Scope, duration};
use crate::snapshot::{FaultKind, TopicPartition};
use crate::words;

/// What a look may take when it starts just before the time is up.
const LAST_LOOK: Duration = Duration::from_secs(2);

/// Block until the backlog is drained
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  laglens wait orders-service -b broker:9092
  laglens wait orders-service --until-current --for 30m --fail-on frozen
  laglens wait --group-regex '^orders' --max-lag 100

Exit codes: 0 drained, 1 not drained, 2 bad usage, 3 unknown.")]
pub struct Args {
    /// The most offsets that may be left on any one partition
    #[arg(long, value_name = "OFFSETS", default_value = "0", value_parser = gate::offsets, allow_negative_numbers = true)]
    max_lag: i64,

    /// Wait only for what had been written at the start, so that it ends under live traffic
    #[arg(long)]
    until_current: bool,

    /// Give up after this long
    #[arg(long = "for", value_name = "DURATION", default_value = "10m", value_parser = duration::parse_positive)]
    patience: Duration,

    /// Give up early on these flags. For frozen, that takes 30s, or --window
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
    ensure!(sampling.recordings.replay.is_none(), "a recording cannot be waited for. Use check --replay.");
    let (started, follow_ups) = (Instant::now(), FollowUps { ages: true, ..FollowUps::default() });
    let scope = Scope { is_gate: true, ..args.looking.scope()? };
    let mut session = Session::open(connection, scope, sampling, follow_ups)?;
    let window = sampling.watching.window.unwrap_or(DEFAULT_WINDOW);
    session.run_on(Some(window), None);
    let mut waiting = Waiting::new(args.max_lag, gate::counting(args.uncommitted, &session.scope), args.fail_on);
    let (mut schedule, mut progress) = (session.schedule(), StatusLine::new());
    let end = started + args.patience;
    session.end_by(end + LAST_LOOK);

    let (mut is_first, mut first_ends) = (true, BTreeMap::new());
    let mut report = loop {
        let mut report = match session.next()? {
            Some(report) => report,
            None => session.report()?,
        };
        let ends = if args.until_current { &mut waiting.conditions.counting.until } else { &mut first_ends };
        log_ends(&session).for_each(|(partition, end)| _ = ends.entry(partition).or_insert(end));
        let is_hopeless = match waiting.judge(&mut report, &session.scope, started.elapsed() >= window) {
            Waited::Drained => break report,
            Waited::InVain => true,
            Waited::NotYet => std::mem::take(&mut is_first) && is_locked_out(&report),
        };
        report.waited = (Instant::now() >= end).then_some(args.patience);
        if is_hopeless || report.waited.is_some() {
            break report;
        }
        progress.show(&status(&report, &waiting.conditions, end));
        if !schedule.wait(Some(end), || {}) {
            break report;
        }
    };
    drop(progress);
    let Waiting { conditions, fail_on } = waiting;
    let until_current =
        Conditions { counting: Counting { until: first_ends, ..conditions.counting.clone() }, fail_on, ..conditions };
    report.is_outrun = !args.until_current && until_current.assess(&report).violations.is_empty();
    session.close();
    Ok(gate::finish(report, args.output.format(), &session))
}

/// The log ends of the latest look. They include records above a high watermark that has stopped.
fn log_ends(session: &Session) -> impl Iterator<Item = (TopicPartition, i64)> {
    let looks = session.observed().into_iter().map(Observations::latest);
    looks.flat_map(|look| look.topics.iter().map(move |topic| (look, topic))).flat_map(|(look, (name, topic))| {
        (0..).zip(topic.partitions.iter().flatten()).filter_map(|(number, partition)| {
            let place = (name.clone(), number);
            let end = look.replicas.stopped.get(&place).cloned();
            let end = end.unwrap_or(partition.log.clone().map(|log| log.high_watermark));
            Some((place, end.ok()?))
        })
    })
}

/// Wrong credentials do not mend themselves, as a broker that restarts does.
fn is_locked_out(report: &Report) -> bool {
    report.groups.is_empty()
        && report.problems.iter().any(|it| matches!(it.fault.kind, FaultKind::Authentication | FaultKind::Tls))
}

fn status(report: &Report, conditions: &Conditions, end: Instant) -> String {
    let left_on = |group, row| if conditions.counting.excuses(group, row) { 0 } else { conditions.counting.left(row) };
    let left = report.rows().map(|(group, row)| left_on(group, row)).fold(0, i64::saturating_add);
    let behind = report.groups.iter().filter(|group| group.rows.iter().any(|row| left_on(group, row) > 0));
    let drain = behind.map(GroupReport::drain_seconds).reduce(|a, b| Some(a?.max(b?))).flatten().filter(|it| *it > 0.0);
    let state = match (report.problems.first(), report.rows().any(|(_, row)| row.lag().is_some_and(i64::is_negative))) {
        (Some(problem), _) => problem.fault.message.to_string(),
        (None, true) => "lag is negative, which is not drained".to_owned(),
        (None, false) => format!(
            "{} to go{}",
            words::count(left, "offset"),
            drain.map_or(String::new(), |it| format!(", about {}", words::duration(it)))
        ),
    };
    format!(
        "waiting, {} left: {state}",
        words::duration(end.saturating_duration_since(Instant::now()).as_secs_f64().ceil())
    )
}
