//! Drives `cluster.sh`.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, Ordering};

use crate::common::{Clients, Run, Running};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/cluster.sh");

pub struct Cluster {
    clients: Clients,
    folder: PathBuf,
    kind: Kind,
    /// The first of ten that are this cluster's.
    pub port: u16,
}

#[derive(Clone)]
pub struct Kind {
    /// Empty for the newest.
    pub version: String,
    pub brokers: u8,
    pub jvm_flags: String,
    /// Empty for a random one.
    pub id: &'static str,
    /// Broker N then also listens on the first port plus N+2, and advertises that as plus N+5.
    pub is_proxied: bool,
}

impl Kind {
    /// One broker of the version that `KAFKA_VERSION` names.
    pub fn chosen() -> Self {
        Self {
            version: std::env::var("KAFKA_VERSION").unwrap_or_default(),
            brokers: 1,
            jvm_flags: String::new(),
            id: "",
            is_proxied: false,
        }
    }

    /// Kafka 3.7 is the one whose tiered storage a client can harm, so there it is always on.
    fn is_tiered(&self) -> bool {
        self.version.starts_with("3.7.")
    }
}

impl std::ops::Deref for Cluster {
    type Target = Clients;

    fn deref(&self) -> &Clients {
        &self.clients
    }
}

/// One broker for all tests that break nothing. Each uses names of its own.
pub fn shared() -> &'static Cluster {
    static SHARED: OnceLock<Cluster> = OnceLock::new();
    let properties = "log.cleaner.backoff.ms=200\ntransaction.partition.verification.enable=false\n";
    SHARED.get_or_init(|| Cluster::start(Kind::chosen(), |_| properties.to_owned()))
}

/// One broker for streams and share groups, which would slow or spoil other tests' looks at all groups.
pub fn newest() -> &'static Cluster {
    static NEWEST: OnceLock<Cluster> = OnceLock::new();
    let quick = |kind| format!("group.{kind}.heartbeat.interval.ms=500\ngroup.{kind}.min.heartbeat.interval.ms=500\n");
    let properties = quick("share") + &quick("streams") + "group.streams.initial.rebalance.delay.ms=0\n";
    NEWEST.get_or_init(|| Cluster::start(Kind { version: String::new(), ..Kind::chosen() }, |_| properties))
}

/// Below the range that the system hands out to clients.
pub fn free_ports() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let block = |_| 20_000 + ((std::process::id() % 50) as u16 * 20 + TRIED.fetch_add(1, Ordering::Relaxed)) * 10;
    (0..100).map(block).find(|first| (*first..first + 10).all(is_free)).expect("ten free ports")
}

impl Cluster {
    /// `properties` is given the first port.
    pub fn start(kind: Kind, properties: impl FnOnce(u16) -> String) -> Self {
        let port = free_ports();
        let folder = std::env::temp_dir().join(format!("laglens-kafka-{}-{port}", std::process::id()));
        let config = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&config, properties(port)).unwrap();
        let mut cluster = Self { clients: Clients { bootstrap: String::new() }, folder, kind, port };
        let (brokers, tiered) = (cluster.kind.brokers, if cluster.is_tiered() { "--tiered" } else { "" });
        let proxied = if cluster.kind.is_proxied { format!("--proxied {}", port + 6) } else { String::new() };
        let start = format!(
            "start {tiered} {proxied} --brokers {brokers} --port {port} --owner {} --config",
            std::process::id()
        );
        let run = Running::start(cluster.command(&start).arg(config.path())).finish();
        assert_eq!(run.code, Some(0), "Kafka did not start: {}", run.stderr);
        cluster.clients.bootstrap = run.stdout.trim().to_owned();
        cluster
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("bash");
        command.arg(SCRIPT).args(line.split_whitespace()).env("KAFKA_CLUSTER_DIR", &self.folder);
        command.env("JDK_JAVA_OPTIONS", format!("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC {}", self.kind.jvm_flags));
        command.env("KAFKA_VERSION", &self.kind.version).env("KAFKA_CLUSTER_ID", self.kind.id);
        command
    }

    pub fn is_tiered(&self) -> bool {
        self.kind.is_tiered()
    }

    /// What the first broker has logged.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.join("1/log")).unwrap()).into_owned()
    }

    /// The file of the first segment of partition 0, on the first broker.
    pub fn first_segment(&self, topic: &str) -> PathBuf {
        self.data().join(format!("{topic}-0/{:020}.log", 0))
    }

    /// The first broker's data folder.
    pub fn data(&self) -> PathBuf {
        self.folder.join("1/data")
    }

    /// The folder that holds the jars of the newest Kafka.
    pub fn newest_jars() -> String {
        Running::start(Command::new("bash").args([SCRIPT, "fetch"]).env("KAFKA_VERSION", ""))
            .finish()
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }

    /// A line for `cluster.sh`, such as `stop-broker 2`.
    #[track_caller]
    pub fn control(&self, line: &str) {
        Running::start(&mut self.command(line)).finish().exits(0);
    }

    /// One of Kafka's own tools, by its class.
    pub fn spawn_tool(&self, line: &str) -> Running {
        let servers =
            if line.contains("--bootstrap-server") { "" } else { &format!("--bootstrap-server {}", self.bootstrap) };
        Running::start(&mut self.command(&format!("tool {line} {servers}")))
    }

    #[track_caller]
    pub fn tool(&self, line: &str) -> Run {
        self.spawn_tool(line).finish().exits(0)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command("stop").output();
    }
}
