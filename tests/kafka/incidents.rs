//! Stages the causes that several groups share, and keeps each run as a fixture if `RECORD` is set.
//!
//! The tests of the analysis hold those fixtures at every moment. These tests ask the real cluster once.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::applications::FIXTURES;
use crate::common::*;
use crate::stage::{Cluster, Kind, Prometheus, WebServer};

const TEAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/incidents/teams.toml");
/// Each cause of the set `incidents` pages each of its teams once, and so does each group with a fault of its own.
const PAGES: [&str; 7] = [
    "billing: critical stopped-together 8",
    "kafka: critical broker-fault 1",
    "logistics: critical broker-fault 5",
    "logistics: critical shipping 1",
    "shop: critical poisoned 1",
    "shop: critical stopped-together 4",
    "shop: critical stopped-together 7",
];

struct Run<'a> {
    kafka: &'a Cluster,
    set: &'static str,
    java: Running,
    started: Instant,
    recording: tempfile::NamedTempFile,
    recorder: Running,
}

impl<'a> Run<'a> {
    fn start(kafka: &'a Cluster, set: &'static str) -> Self {
        let (java, recording) = (kafka.stage_set(set), tempfile::NamedTempFile::new().unwrap());
        let watch = "watch --age --since 0 --interval 5s --record-whole --record";
        let recorder = kafka.laglens(watch).arg(recording.path()).spawn();
        Self { kafka, set, java, started: Instant::now(), recording, recorder }
    }

    fn until(&mut self, second: u64) {
        std::thread::sleep(Duration::from_secs(second).saturating_sub(self.started.elapsed()));
        assert!(self.java.is_running(), "{}", self.java.stderr());
    }

    fn diagnose_at(&mut self, second: u64, choice: &str) -> Value {
        self.until(second);
        println!("{}", self.kafka.laglens("diagnose").arg(choice).run());
        self.kafka.laglens("diagnose --json").arg(choice).run().json()
    }

    /// Ends the recording, and gives the applications, which run until they are dropped.
    fn end(self) -> Running {
        self.recorder.signal("INT").finish();
        if std::env::var_os("RECORD").is_some() {
            let history = "history --all-groups --since 15m --timeout 60s --record";
            self.kafka.laglens(history).arg(self.recording.path()).run();
            let path = format!("{FIXTURES}/incidents/{}.jsonl", self.set);
            std::fs::copy(self.recording.path(), &path).unwrap();
            Running::start(Command::new("gzip").args(["-9nf", &path])).finish().exits(0);
        }
        self.java
    }
}

/// Gives each incident's code, what it names, and the number of its groups.
fn incidents(document: &Value) -> Vec<Value> {
    let brief = |it: &Value| {
        let named = ["broker", "topic", "host"].map(|field| &it[field]).into_iter().find(|it| !it.is_null());
        json!([it["code"], named, it["groups"].as_array().unwrap().len()])
    };
    let mut all: Vec<_> = document["incidents"].as_array().into_iter().flatten().map(brief).collect();
    all.sort_by_key(Value::to_string);
    all
}

#[test]
fn one_cause_gives_each_team_one_notification() {
    let mut recording = tempfile::NamedTempFile::new().unwrap();
    let compressed = std::fs::File::open(format!("{FIXTURES}/incidents/incidents.jsonl.gz")).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(compressed), &mut recording).unwrap();
    let page = laglens("groups -o prometheus --limits").arg(TEAMS).arg("--replay").arg(recording.path()).run().stdout;
    // A recording has no present time of its own, which the alert about old figures would notice.
    let page = Vec::from_iter(page.split_inclusive('\n').filter(|line| !line.contains("last_success"))).concat();
    let exporter = WebServer::start(move |_| page.clone());
    let prometheus = Prometheus::start(&exporter.address, "1s");
    // The rules wait for 30s, and the route for 30s more.
    std::thread::sleep(Duration::from_secs(70));
    eventually("the pages", || prometheus.alertmanager.notifications().len() >= PAGES.len());
    assert_eq!(prometheus.alertmanager.notifications(), PAGES);
}

#[test]
#[ignore = "it takes ten minutes"]
fn each_shared_cause_is_one_incident() {
    let kafka = Cluster::start(Kind { brokers: 3, is_proxied: true, ..Kind::chosen() }, |_| String::new());
    let mut run = Run::start(&kafka, "incidents");
    let (_serve, address) = serving(kafka.laglens("serve --limits").arg(TEAMS));
    let prometheus = Prometheus::start(&address, "15s");
    let of_one = run.diagnose_at(220, "database-1");
    let of_all = run.diagnose_at(320, "--all-groups");
    let (pages, java) = (&prometheus.alertmanager, run.end());
    // The surge is a warning, which waits for five minutes.
    std::thread::sleep(Duration::from_secs(210));
    drop(java);
    // Five minutes after they hung, the members on the host are expelled. The two groups without another member stay down,
    // and then page for themselves.
    let mut notifications = pages.notifications();
    notifications.retain(|line| !line.contains("pods-1-"));
    assert_eq!(notifications, [&PAGES[..], &["shop: warning traffic-surge 6"]].concat());
    assert_eq!(incidents(&of_one), [json!(["stopped-together", null, 12])]);
    let expected = [
        json!(["broker-fault", 2, 5]),
        json!(["stopped-together", "/127.0.0.7", 7]),
        json!(["stopped-together", null, 12]),
        json!(["traffic-surge", "clicks", 6]),
    ];
    assert_eq!(incidents(&of_all), expected);
}

#[test]
#[ignore = "it takes five minutes"]
fn a_broker_that_hangs_falls_behind_or_dies_is_named() {
    // A throttled follower gets one small fetch, and then none for over five minutes.
    let properties = "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector\n\
        replica.fetch.max.bytes=20000\nreplication.quota.window.size.seconds=30\n";
    let kafka = Cluster::start(Kind { brokers: 3, ..Kind::chosen() }, |_| properties.to_owned());
    let mut run = Run::start(&kafka, "brokers");
    kafka.tool("ConfigCommand --alter --entity-type brokers --entity-name 3 --add-config follower.replication.throttled.rate=1");
    kafka.tool("ConfigCommand --alter --entity-type topics --entity-name nearby --add-config follower.replication.throttled.replicas=0:3");
    run.until(50);
    kafka.control("pause-broker 3");
    let hung = run.diagnose_at(62, "--all-groups");
    run.until(72);
    kafka.control("resume-broker 3");
    let behind = run.diagnose_at(170, "--all-groups");
    run.until(180);
    kafka.control("kill-broker 2");
    let dead = run.diagnose_at(230, "--all-groups");
    run.end();
    assert_eq!(incidents(&hung), [json!(["broker-fault", 3, 0])]);
    assert_eq!(group(&hung, "replicated")["status"], "ok");
    assert_eq!(group(&behind, "nearby")["findings"][0]["code"], "follower-behind");
    assert_eq!(group(&behind, "faraway")["status"], "ok");
    assert_eq!(incidents(&dead), [json!(["broker-fault", 2, 3])]);
    assert_has(&group(&dead, "unreplicated")["findings"][0], json!({"code": "no-leader", "severity": "critical"}));
}
