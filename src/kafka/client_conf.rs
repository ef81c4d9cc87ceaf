//! The librdkafka configuration that a look runs on.

use anyhow::{Result, anyhow};

use super::ffi::{Client, Conf};
use crate::config::Settings;
use crate::snapshot::Isolation;

/// What keeps a look harmless, truthful and quick.
const FIXED: &[(&str, &str)] = &[
    // Never joined and never committed to. The client needs one all the same: see `Client::new`.
    ("group.id", "laglens-never-joins"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("allow.auto.create.topics", "false"),
    ("enable.metrics.push", "false"),
    ("auto.offset.reset", "error"),
    ("enable.partition.eof", "true"),
    // With sparse connections the first one is throttled, and one hung address can delay it by 1 s.
    ("enable.sparse.connections", "false"),
    // A host name's addresses are tried one per attempt, and `localhost` often has a dead one.
    ("reconnect.backoff.ms", "10"),
    ("reconnect.backoff.max.ms", "500"),
    ("socket.nagle.disable", "true"),
    // One record is wanted from each partition: fetch little, and do not wait for more.
    ("fetch.wait.max.ms", "0"),
    ("fetch.queue.backoff.ms", "1"),
    ("fetch.error.backoff.ms", "100"),
    ("max.partition.fetch.bytes", "16384"),
    ("fetch.max.bytes", "4194304"),
    ("queued.max.messages.kbytes", "4096"),
    // The reason that a connection failed is told in log lines, some of them at this level.
    ("log_level", "6"),
    ("log.thread.name", "false"),
];

pub fn client(settings: &Settings, isolation: Isolation) -> Result<Client> {
    let bootstrap = settings.bootstrap.join(",");
    let isolation = match isolation {
        Isolation::Committed => "read_committed",
        Isolation::Uncommitted => "read_uncommitted",
    };
    let own = [("bootstrap.servers", bootstrap.as_str()), ("isolation.level", isolation)];
    let failed = |cause| anyhow!("cannot set up the Kafka client: {cause}");
    let mut conf = Conf::new().map_err(failed)?;
    conf.set("client.id", "laglens").map_err(failed)?;
    for property in &settings.client.properties {
        // librdkafka's own words would quote the value.
        let refused = |_| property.error("has a value that librdkafka does not accept. Correct it, or remove it.");
        conf.set(&property.key, &property.value).map_err(refused)?;
    }
    for (key, value) in own.iter().chain(FIXED) {
        conf.set(key, value).map_err(failed)?;
    }
    Client::new(conf, settings.client.anchors.clone()).map_err(failed)
}
