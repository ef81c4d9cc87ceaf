//! The librdkafka configuration of each client. Every value here is one that a broker acts on, so
//! none may ask more of it than a consumer with default settings does.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use openssl::x509::X509;

use super::ffi::{Anchors, Callbacks, Client, Conf};
use crate::config::client::{ClientSettings, Sasl, Tls, Trust, stores, system_authorities};
use crate::config::{Property, Settings};
use crate::kafka::api::{BULK_FETCH_BYTES, FETCH_MAX_BYTES, FETCH_WAIT_MS, PARTITION_FETCH_BYTES};
use crate::kafka::throttles::Throttles;
use crate::snapshot::Isolation;

/// The longest pause between two attempts to connect, as in Kafka's Java client.
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// A host name's addresses are tried one per attempt, and `localhost` often has a dead one.
const FIRST_BACKOFF_MS: &str = "10";
/// Each look of an outage has new clients, whose back-off starts anew.
const FIRST_BACKOFF_IN_OUTAGE_MS: &str = "300";

/// A broker answers a connection's requests in order, so fetches, which can wait on tiered
/// storage, have clients of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Admin,
    Reader(Isolation),
    OffsetsTopic(Isolation),
}

const COMMON: &[(&str, &str)] = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("allow.auto.create.topics", "false"),
    ("enable.metrics.push", "false"),
    // With sparse connections the first one is throttled, and one hung address can delay it by 1 s.
    ("enable.sparse.connections", "false"),
    // By default librdkafka starts over as soon as all brokers are down, without any back-off. The next look does that.
    ("metadata.recovery.strategy", "none"),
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
    ("queued.max.messages.kbytes", "4096"),
    // A tiny record takes far more memory than its bytes.
    ("queued.min.messages", "20000"),
    ("fetch.queue.backoff.ms", "1"),
    // This is the Java client's retry.backoff.ms.
    ("fetch.error.backoff.ms", "100"),
];

/// The demo's mock cluster has no tiers, and waits whatever the minimum.
const DEMO_FETCH_WAIT_MS: i32 = 0;

pub fn client(settings: &Settings, role: Role, throttles: Arc<Throttles>) -> Result<Client> {
    let failed = |cause| anyhow!("cannot set up the Kafka client: {cause}");
    let mut conf = Conf::new().map_err(failed)?;
    conf.set("client.id", "laglens").map_err(failed)?;
    for property in properties(&settings.client)? {
        // librdkafka's own words would quote the value.
        let refused = |_| property.error("has a value that librdkafka does not accept. Correct it, or remove it.");
        conf.set(&property.key, &property.value).map_err(refused)?;
    }
    let backoff = LONGEST_BACKOFF.as_millis().to_string();
    let first_backoff = if settings.had_outage { FIRST_BACKOFF_IN_OUTAGE_MS } else { FIRST_BACKOFF_MS };
    let mut fixed =
        [COMMON, &[("reconnect.backoff.ms", first_backoff), ("reconnect.backoff.max.ms", &backoff)]].concat();
    if let Role::Reader(isolation) | Role::OffsetsTopic(isolation) = role {
        let level = if isolation == Isolation::Uncommitted { "read_uncommitted" } else { "read_committed" };
        fixed.extend(READER.iter().chain(&[("isolation.level", level)]));
        let wait = if settings.is_demo { DEMO_FETCH_WAIT_MS } else { FETCH_WAIT_MS };
        let (of_partition, of_all) = match role {
            Role::OffsetsTopic(_) => (BULK_FETCH_BYTES, BULK_FETCH_BYTES),
            _ => (PARTITION_FETCH_BYTES, FETCH_MAX_BYTES),
        };
        for (key, number) in
            [("fetch.wait.max.ms", wait), ("max.partition.fetch.bytes", of_partition), ("fetch.max.bytes", of_all)]
        {
            conf.set(key, &number.to_string()).map_err(failed)?;
        }
    }
    for (key, value) in fixed {
        conf.set(key, value).map_err(failed)?;
    }
    let anchors = match settings.client.tls.as_ref().map(|tls| &tls.trust) {
        None | Some(Trust::Anyone) => None,
        Some(Trust::Certificates(it)) => {
            Some(Anchors { trusted: stores::der(&it.trusted)?, rejected: stores::der(&it.rejected)? })
        }
        Some(Trust::System | Trust::Folder(_)) => Some(Anchors::default()),
    };
    let (bootstrap, callbacks) =
        (settings.bootstrap.join(","), Callbacks { anchors, tunnels: settings.tunnels.clone(), throttles });
    match role {
        Role::Admin => Client::admin(conf, &bootstrap, callbacks),
        Role::Reader(_) | Role::OffsetsTopic(_) => Client::reader(conf, &bootstrap, callbacks),
    }
    .map_err(failed)
}

fn property(key: &str, value: &str) -> Property {
    Property::new(key, value, "the client settings")
}

/// Spells the user's settings as librdkafka does.
fn properties(client: &ClientSettings) -> Result<Vec<Property>> {
    let mut all = vec![property("security.protocol", client.protocol().name())];
    all.extend(client.passed_on.iter().cloned());
    all.extend(client.tls.as_ref().map(tls).transpose()?.into_iter().flatten());
    let Some(sasl) = &client.sasl else { return Ok(all) };
    all.push(property("sasl.mechanism", sasl.mechanism()));
    match sasl {
        Sasl::Password { logins, .. } => {
            all.extend(logins.iter().take(1).flat_map(|it| [&it.name, &it.password]).cloned())
        }
        Sasl::Token { .. } => {}
        Sasl::UnsecuredToken { claims } => {
            all.extend(claims.iter().cloned().chain([property("enable.sasl.oauthbearer.unsecure.jwt", "true")]))
        }
        // The second keeps librdkafka from running kinit through a shell.
        Sasl::Kerberos { service, .. } => {
            all.extend(service.iter().cloned().chain([property("sasl.kerberos.min.time.before.relogin", "0")]))
        }
    }
    Ok(all)
}

fn tls(tls: &Tls) -> Result<Vec<Property>> {
    let mut all = vec![match &tls.trust {
        Trust::Anyone => property("enable.ssl.certificate.verification", "false"),
        // The bundled OpenSSL does not know where this system keeps its certificates.
        Trust::System => property("ssl.ca.location", system_authorities().and_then(Path::to_str).unwrap_or("probe")),
        Trust::Folder(path) => property("ssl.ca.location", path),
        Trust::Certificates(authorities) => property("ssl.ca.pem", &pem(&authorities.trusted)?),
    }];
    if let Some(identity) = tls.identities.first() {
        all.push(property("ssl.certificate.pem", &pem(&identity.chain)?));
        all.push(property("ssl.key.pem", str::from_utf8(&identity.key.private_key_to_pem_pkcs8()?)?));
    }
    let optional = [
        ("ssl.endpoint.identification.algorithm", (!tls.checks_host_name).then_some("none")),
        ("ssl.cipher.suites", tls.ciphers.as_deref()),
        ("ssl.curves.list", tls.curves.as_deref()),
        ("ssl.sigalgs.list", tls.signature_algorithms.as_deref()),
        ("ssl.crl.location", tls.revocations.as_deref()),
    ];
    all.extend(optional.into_iter().filter_map(|(key, value)| Some(property(key, value?))));
    Ok(all)
}

fn pem(certificates: &[X509]) -> Result<String> {
    certificates.iter().map(|certificate| Ok(String::from_utf8(certificate.to_pem()?)?)).collect()
}
