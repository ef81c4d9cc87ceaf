//! Real MirrorMaker 2 and real Spark. Each takes minutes, so CI leaves them out and relies on their fixtures.

use std::process::Command;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rdkafka::producer::{BaseRecord, Producer as _};
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Listener, SECRET, secure, shared};

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/frameworks/run.sh");

fn start(program: &str, arguments: &[&str]) -> Running {
    assert!(Command::new(RUN).arg(format!("build-{program}")).status().unwrap().success());
    Running::start(Command::new(RUN).arg(program).args(arguments))
}

fn own_cluster() -> Cluster {
    Cluster::start(Kind::chosen(), |_| String::new())
}

/// Looks every two seconds, and returns the seconds that it took until the group was as wanted.
fn look_until(look: impl Fn() -> Laglens, wanted: impl Fn(&Value) -> bool) -> f64 {
    let started = Instant::now();
    loop {
        let (seconds, run) = (started.elapsed().as_secs_f64(), look().arg("--json").run());
        if run.code == Some(0) && wanted(&run.json()["groups"][0]) {
            return seconds;
        }
        assert!(seconds < 240.0, "{run}");
        std::thread::sleep(Duration::from_secs(2));
    }
}

fn stays_ok(look: impl Fn() -> Laglens, seconds: u64) {
    for _ in 0..seconds / 2 {
        assert_has(&look().json(0)["groups"][0], json!({"status": "ok", "flags": []}));
        std::thread::sleep(Duration::from_secs(2));
    }
}

/// `history` must date the stall to the first record that was left waiting.
fn assert_stalled_at(history: Laglens, expected: Timestamp) {
    let document = history.json(0);
    let events = document["groups"][0]["events"].as_array().unwrap();
    let stalls: Vec<_> = events.iter().filter(|event| event["kind"] == "stalled").collect();
    assert_eq!(stalls.len(), 3, "{events:#?}");
    assert!(stalls.iter().all(|it| time(&it["at"]).duration_since(expected).as_secs_f64().abs() < 3.0), "{events:#?}");
}

fn total_of_log_ends(cluster: &Cluster, topic: &str) -> i64 {
    let document = cluster.laglens("topic").arg(topic).json(0);
    let partitions = document["topics"][0]["partitions"].as_array().unwrap();
    partitions.iter().map(|it| it["log_end_offset"].as_i64().unwrap()).sum()
}

#[test]
#[ignore = "it takes eight minutes"]
fn real_mirror_maker() {
    let (east, west) = (own_cluster(), own_cluster());
    east.create("orders", 3, &[]);
    let factors = ["", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic."]
        .into_iter()
        .chain(["offset.storage.", "status.storage.", "config.storage."])
        .map(|prefix| format!("{prefix}replication.factor=1\n"));
    let settings = format!(
        "clusters=east,west\neast.bootstrap.servers={}\nwest.bootstrap.servers={}\neast->west.enabled=true\ntasks.max=2\n{}",
        east.bootstrap,
        west.bootstrap,
        String::from_iter(factors)
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, settings).unwrap();
    let mirror = start("mirror", &[file.path().to_str().unwrap()]);
    let run = |command: &str| east.laglens(&format!("{command} --mirror-to {}", west.bootstrap));
    let of_orders = |command: &str| run(&format!("{command} --topic orders"));

    let traffic = east.traffic("orders", &[3, 2, 1]);
    look_until(|| run("groups"), |group| group["flags"] == json!([]));
    stays_ok(|| run("groups"), 130);
    println!("{}", run("describe").run().exits(0));
    drop(traffic);
    of_orders("wait --until-current --for 2m").run().exits(0);
    assert_eq!(total_of_log_ends(&west, "east.orders"), total_of_log_ends(&east, "orders"));

    drop(mirror);
    let stopped_at = Timestamp::now();
    east.fill("orders", &[70, 50, 30]);
    assert_eq!(column(&of_orders("describe").json(0), "lag"), json!([70, 50, 30]));
    assert_eq!(total_of_log_ends(&east, "orders") - total_of_log_ends(&west, "east.orders"), 150);
    let seconds = look_until(|| run("groups"), |group| group["status"] == "critical");
    println!("critical after {seconds:.0}s\n{}", run("diagnose").run().says("The mirror has stored no offset"));
    assert!(seconds < 183.0);
    assert_stalled_at(of_orders("history"), stopped_at);
    println!("{}", run("history").run());
    run("check").run().exits(1);
}

#[test]
#[ignore = "it takes five minutes"]
fn real_spark() {
    let (kafka, folder) = (own_cluster(), format!("{}/checkpoints", env!("CARGO_TARGET_TMPDIR")));
    let _ = std::fs::remove_dir_all(&folder);
    kafka.create("orders", 3, &[]);
    kafka.create("payments", 2, &[]);
    kafka.fill("payments", &[5, 5]);
    let spark = start("spark", &[&kafka.bootstrap, &folder]);
    let run = |command: &str, job: &str| kafka.laglens(&format!("{command} --spark-checkpoint {folder}/{job}"));
    let handled = || -> i64 {
        spark.stdout().lines().filter_map(|line| line.strip_prefix("orders handled ")?.parse::<i64>().ok()).sum()
    };

    let traffic = kafka.traffic("orders", &[3, 2, 1]);
    eventually("a batch", || spark.stdout().contains("hanging handled") && handled() > 0);
    kafka.producer(&[]).write_blocker("payments", 0);
    stays_ok(|| run("groups", "orders"), 100);
    stays_ok(|| run("groups", "two-sources"), 10);
    println!("{}", run("describe", "orders").run().exits(0));
    drop(traffic);
    run("wait --for 1m", "orders").run().exits(0);
    assert_eq!(handled(), total_of_log_ends(&kafka, "orders"));
    run("describe", "no-kafka").run().exits(3).says("reads no Kafka topic");
    println!("{}", run("diagnose", "hanging").run().says("consumer-stopped").says("has not finished"));

    drop(spark);
    let stopped_at = Timestamp::now();
    kafka.fill("orders", &[70, 50, 30]);
    assert_eq!(column(&run("describe", "orders").json(0), "lag"), json!([70, 50, 30]));
    let seconds = look_until(|| run("groups", "orders"), |group| group["status"] == "critical");
    println!("critical after {seconds:.0}s\n{}", run("diagnose", "orders").run().says("has begun no batch"));
    assert!(seconds < 120.0);
    assert_stalled_at(run("history", "orders"), stopped_at);
    println!("{}", run("history", "orders").run());
    run("check", "hanging").run().exits(1);
}

#[test]
fn a_mirrors_failed_task_is_told_from_tasks_that_flush_in_turn() {
    let (source, target) = (shared(), &secure().cluster);
    source.create("by-tasks", 3, &[]);
    target.create("tasks-offsets", 3, &[]);
    let (records, offsets, now) = (source.producer(&[]), target.producer(&[]), Timestamp::now().as_millisecond());
    for partition in 0..3 {
        // A record has come every ten seconds, for ten minutes.
        let record =
            |offset: i64| BaseRecord::to("by-tasks").partition(partition).timestamp(now - 600_000 + 10_000 * offset);
        records.send((0..60).map(record));
        for (alias, last) in [("in-turn", 59), ("failed", if partition == 0 { 35 } else { 59 })] {
            let key = format!(r#"["copy",{{"cluster":"{alias}","partition":{partition},"topic":"by-tasks"}}]"#);
            for offset in (2 * i64::from(partition) + 1..=last).step_by(6) {
                let (value, time) = (format!(r#"{{"offset":{offset}}}"#), now - 599_000 + 10_000 * offset);
                offsets
                    .send([BaseRecord::to("tasks-offsets").key(key.as_str()).payload(value.as_str()).timestamp(time)]);
            }
        }
    }
    let diagnose = |name: &str| {
        source
            .laglens(&format!("diagnose {name} --mirror-offsets-topic tasks-offsets --mirror-to {}", target.bootstrap))
    };
    assert_has(&diagnose("mirror:in-turn").json(0)["groups"][0], json!({"status": "ok", "findings": []}));
    let run = diagnose("mirror:failed").run().exits(0).says("stuck-partition (critical): The offset on by-tasks/0 has");
    run.says("tasks has failed").never_says("member").never_says("reset-offsets");
    target.delete("tasks-offsets");
}

#[test]
fn no_gate_passes_on_records_that_were_never_copied() {
    let (source, target) = (shared(), &secure().cluster);
    target.create("gate-offsets", 1, &[]);
    for (topic, age) in [("just-made", 0), ("never-copied", 3600), ("uncopied-and-gone", 0)] {
        source.create(topic, 1, &[]);
        source.producer(&[]).write_aged(topic, 0, 50, Duration::from_secs(age));
    }
    source.await_searches("just-made");
    let key = r#"["copy",{"cluster":"east","partition":0,"topic":"uncopied-and-gone"}]"#;
    target.producer(&[]).send([BaseRecord::to("gate-offsets").key(key).payload(r#"{"offset":9}"#)]);
    source.delete_records("uncopied-and-gone", 0, 50);
    let run = |line: &str| {
        source.laglens(&format!("{line} --mirror-offsets-topic gate-offsets --mirror-to {}", target.bootstrap)).run()
    };
    run("describe --topic just-made").exits(0).says("mirror:east: ok.");
    run("check --topic never-copied").exits(3).says("records and no commit");
    run("diagnose --topic never-copied").says("never-commits (warning): No offset has been stored");
    run("wait --until-current --for 1s").exits(1).says("records left the log before they were read");
    target.delete("gate-offsets");
}

/// The records are staged. Only a real broker has ACLs, searches by time and transactions.
#[test]
fn a_mirrors_target_has_its_own_login_and_rights() {
    const OFFSETS: &str = "mm2-offsets.guarded.internal";
    let (source, target) = (shared(), secure());
    source.create("copied", 2, &[]);
    for minutes in (0..10).rev() {
        source.producer(&[]).write_aged("copied", 0, 10, Duration::from_secs(60 * minutes + 30));
    }
    target.cluster.create(OFFSETS, 3, &[]);
    let key = r#"["MirrorSourceConnector",{"cluster":"guarded","partition":0,"topic":"copied"}]"#;
    let producer = target.cluster.producer(&[("transactional.id", "mirror")]);
    let store = |last_copied: i64, minutes_ago: i64| {
        let (value, time) =
            (format!(r#"{{"offset":{last_copied}}}"#), Timestamp::now().as_millisecond() - minutes_ago * 60_000);
        producer.0.begin_transaction().unwrap();
        producer.send([BaseRecord::to(OFFSETS).key(key).payload(value.as_str()).timestamp(time)]);
    };
    producer.0.init_transactions(PATIENCE).unwrap();
    for flush in 0..5 {
        store(10 * flush + 9, 9 - flush);
        producer.0.commit_transaction(PATIENCE).unwrap();
    }
    store(99, 0);
    producer.0.abort_transaction(PATIENCE).unwrap();

    let profiles = tempfile::NamedTempFile::new().unwrap();
    let profile = |user: &str| {
        format!(
            "[profiles.{user}]\nbootstrap-server = '{}'\n[profiles.{user}.properties]\nsecurity.protocol = 'SASL_PLAINTEXT'\nsasl.mechanism = 'PLAIN'\nsasl.username = '{user}'\nsasl.password = '{SECRET}'\n",
            target.address(Listener::Sasl)
        )
    };
    std::fs::write(&profiles, profile("admin") + &profile("stranger")).unwrap();
    let run = |line: &str| source.laglens(line).arg("--profile-file").arg(profiles.path());

    let document = run("describe --mirror-to-profile admin").json(0);
    assert_has(&document["groups"][0], json!({"group": "mirror:guarded", "status": "critical", "total_lag": 50}));
    let suggested = run("describe --mirror-to-profile admin").run().never_says(SECRET).suggestion();
    paste("sh", &suggested).run().exits(0).says("The mirror has stored no offset").never_says("reset-offsets");
    run("history --mirror-to-profile admin").run().exits(0).says("The commit on copied/0 stopped at 50");
    run("check --mirror-to-profile stranger").run().exits(3).says("the Describe right");
    run("check mirror:guarded --mirror-to-profile stranger")
        .run()
        .exits(3)
        .says("--operation Read --topic mm2-offsets");
    target.cluster.delete(OFFSETS);
}
