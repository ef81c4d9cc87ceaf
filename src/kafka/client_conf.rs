//! The librdkafka configuration of each client. Every value here is one that a broker acts on, so
//! none may ask more of it than a consumer with default settings does.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::ffi::{Client, Conf};
use crate::config::Settings;
use crate::snapshot::Isolation;

/// The longest pause between two attempts to connect, as in Kafka's Java client.
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// A broker answers a connection's requests in order, so fetches, which can wait on tiered
/// storage, have clients of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Admin,
    Reader(Isolation),
    CommitLog,
}

const COMMON: &[(&str, &str)] = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("allow.auto.create.topics", "false"),
    ("enable.metrics.push", "false"),
    // With sparse connections the first one is throttled, and one hung address can delay it by 1 s.
    ("enable.sparse.connections", "false"),
    // A host name's addresses are tried one per attempt, and `localhost` often has a dead one.
    ("reconnect.backoff.ms", "10"),
    ("socket.nagle.disable", "true"),
    // The reason that a connection failed is told in log lines, some of them at this level.
    ("log_level", "6"),
    ("log.thread.name", "false"),
];

const READER: &[(&str, &str)] = &[
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
    // Java's consumer checks them, so a batch that fails here halts it too.
    ("check.crcs", "true"),
    // One record is wanted from each partition, so little is fetched.
    ("max.partition.fetch.bytes", "16384"),
    ("fetch.max.bytes", "4194304"),
    ("queued.max.messages.kbytes", "4096"),
    ("fetch.queue.backoff.ms", "1"),
    // This is the Java client's retry.backoff.ms.
    ("fetch.error.backoff.ms", "100"),
];

/// The commit log is read in bulk, with the fetch size of a default consumer. Its records are tiny,
/// and each takes far more memory than its bytes.
const COMMIT_LOG: &[(&str, &str)] =
    &[("max.partition.fetch.bytes", "1048576"), ("fetch.max.bytes", "1048576"), ("queued.min.messages", "20000")];

/// Kafka 3.7 takes `fetch.wait.max.ms` as the deadline of a read from tiered storage, and to
/// interrupt that read closes an index that other consumers need. So it is ten times the default.
/// No other fetch waits, since ours ask for a minimum of 0 bytes.
const FETCH_WAIT_MS: &str = "5000";
/// The demo's mock cluster has no tiers, and waits whatever the minimum.
const DEMO_FETCH_WAIT_MS: &str = "0";

pub fn client(settings: &Settings, role: Role) -> Result<Client> {
    let failed = |cause| anyhow!("cannot set up the Kafka client: {cause}");
    let mut conf = Conf::new().map_err(failed)?;
    conf.set("client.id", "laglens").map_err(failed)?;
    for property in &settings.client.properties {
        // librdkafka's own words would quote the value.
        let refused = |_| property.error("has a value that librdkafka does not accept. Correct it, or remove it.");
        conf.set(&property.key, &property.value).map_err(refused)?;
    }
    let backoff = LONGEST_BACKOFF.as_millis().to_string();
    let mut fixed = [COMMON, &[("reconnect.backoff.max.ms", &backoff)]].concat();
    if role != Role::Admin {
        // Commits in aborted transactions are no commits.
        let level = if role == Role::Reader(Isolation::Uncommitted) { "read_uncommitted" } else { "read_committed" };
        let wait = if settings.is_demo { DEMO_FETCH_WAIT_MS } else { FETCH_WAIT_MS };
        fixed.extend(READER.iter().chain(&[("isolation.level", level), ("fetch.wait.max.ms", wait)]));
        fixed.extend(COMMIT_LOG.iter().filter(|_| role == Role::CommitLog));
    }
    for (key, value) in fixed {
        conf.set(key, value).map_err(failed)?;
    }
    let (bootstrap, anchors) = (settings.bootstrap.join(","), settings.client.anchors.clone());
    match role {
        Role::Admin => Client::admin(conf, &bootstrap, anchors),
        Role::Reader(_) | Role::CommitLog => Client::reader(conf, &bootstrap, anchors),
    }
    .map_err(failed)
}
