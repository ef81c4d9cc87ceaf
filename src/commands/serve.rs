use std::collections::BTreeSet;
use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::exit::Exit;
use super::follow_ups::FollowUps;
use super::looking::Looking;
use super::output;
use super::session::Session;
use crate::config::{Scope, labels};
use crate::exporter::Exporter;
use crate::kafka;
use crate::render::Invocation;
use crate::render::prometheus::PartitionSeries;

const INTERVAL: Duration = Duration::from_secs(15);

/// Serve lag to Prometheus, on /metrics, /status and /healthz
#[derive(clap::Args)]
#[command(
    mut_arg("interval", |it| it.help("Time between samples [default: 15s]")),
    mut_arg("replay", |it| it.hide(true)),
    after_help = "\
Examples:
  laglens serve -b broker:9092
  laglens serve --listen 0.0.0.0:9308 --group-regex '^orders' --age
  laglens serve --limits limits.toml --label cluster=production
  laglens serve --demo --interval 1s")]
pub struct Args {
    /// Where to listen. There is no authentication
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9308")]
    listen: String,

    /// Add this label to every series, as cluster=production; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = labels::parse)]
    label: Vec<(String, String)>,

    /// Also export the lag of every follower, on the chosen topics or else on all
    #[arg(long)]
    replicas: bool,

    /// Which series each partition has. Fewer make a much smaller page on a large cluster
    #[arg(long, value_name = "WHICH", default_value = "all")]
    partition_series: PartitionSeries,

    #[command(flatten)]
    looking: Looking,
}

pub fn run(args: Args) -> Result<Exit> {
    let Looking { selection, sampling, connection } = &args.looking;
    kafka::use_one_memory_pool();
    ensure!(sampling.recordings.replay.is_none(), "a recording cannot be served. Use describe --replay -o prometheus.");
    let listener = TcpListener::bind(&args.listen).map_err(|cause| {
        anyhow!("cannot listen on {}: {cause}. Give a free ADDRESS:PORT with --listen.", args.listen)
    })?;
    let scope = selection.scope(true)?;
    let scope = Scope { replicas: args.replicas, unread_topics: scope.is_open(), ..scope };
    let mut session =
        Session::open(connection, scope, sampling, FollowUps { is_patient: true, ..FollowUps::default() })?;
    let mut names = BTreeSet::from_iter(session.criteria.limits.entries.iter().flat_map(|entry| entry.labels.keys()));
    if let Some((name, _)) = args.label.iter().find(|(name, _)| !names.insert(name)) {
        bail!("the label {name} is given twice, by --label or in the limits file. Remove one of the two.");
    }
    let interval = sampling.watching.interval.unwrap_or(INTERVAL);
    session.run_on(sampling.watching.window, Some(interval));
    output::progress(&format!("serving on http://{}/metrics", listener.local_addr()?));

    // Whoever can reach the port can read the findings, so they tell nothing of records or of how we connect.
    session.criteria.show_keys = false;
    let mut invocation = Invocation::default();
    invocation.add_variable("-b ", "bootstrap.server");
    let mut exporter = Exporter::start(listener, args.partition_series, args.label, invocation);
    let mut changes = output::Changes::default();
    session.follow(u64::MAX, true, |report| {
        changes.tell(&report);
        exporter.publish(&report);
        true
    })?;
    Ok(Exit::Success)
}
