//! Looking harms nothing, and neither does pasting what it suggests.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rdkafka::producer::BaseRecord;
use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kind, shared};

#[test]
fn a_read_from_tiered_storage_breaks_no_other_consumer() {
    let kafka = Cluster::start(Kind { version: "3.7.2".to_owned(), ..Kind::chosen() }, |_| String::new());
    kafka.create("cold", 2, &[("local.retention.ms", "1000"), ("segment.bytes", "1048576")]);
    let (transactions, value) = (kafka.transactions("cold"), "v".repeat(10_000));
    transactions.open(5).abort();
    let (producer, time) = (kafka.producer(&[]), (jiff::Timestamp::now() - Duration::from_secs(3600)).as_millisecond());
    for partition in [0, 1] {
        producer.send(
            (0..400).map(|_| BaseRecord::to("cold").partition(partition).payload(value.as_str()).timestamp(time)),
        );
    }
    kafka.commit("cold", "cold", &[20, 150]);
    eventually("the move to the remote tier", || !kafka.first_segment("cold").exists());

    for line in
        ["describe cold", "describe cold", "describe --all-groups --stale-after 1ms", "diagnose cold --window 1s"]
    {
        let document = kafka.laglens(line).json(0);
        assert!(rows(&document)[0]["age_seconds"].as_f64() >= Some(3600.0), "{line}: {document:#}");
        assert_eq!(document["notes"], json!([]));
    }
    let options = "--isolation-level read_committed --partition 0 --offset 20 --max-messages 300 --timeout-ms 30000";
    kafka.tool(&format!("consumer.ConsoleConsumer --topic cold {options}")).says("a total of 300 messages");
    let log = kafka.log();
    assert!(!log.contains("Interrupt") && !log.contains("ClosedChannel"), "{log}");
}

/// The broker has room for 60 remote reads, of which a default consumer would take 50.
fn cluster_with_a_slow_remote_tier(classes: &Path) -> Cluster {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/applications/SlowStore.java");
    let jars = format!("{}/*", Cluster::newest_jars());
    Running::start(Command::new("javac").args(["-proc:none", "-cp", &jars, source, "-d"]).arg(classes))
        .finish()
        .exits(0);
    let properties = [
        "remote.log.storage.system.enable=true",
        "remote.log.storage.manager.class.name=SlowStore",
        &format!("remote.log.storage.manager.class.path={}/", classes.display()),
        "remote.log.reader.max.pending.tasks=50",
        "inter.broker.listener.name=PLAINTEXT",
        "remote.log.metadata.manager.listener.name=PLAINTEXT",
        "rlmm.config.remote.log.metadata.topic.replication.factor=1",
        "rlmm.config.remote.log.metadata.topic.min.isr=1",
        "rlmm.config.remote.log.metadata.topic.num.partitions=1",
        "log.initial.task.delay.ms=1000",
        "log.retention.check.interval.ms=1000",
        "remote.log.manager.task.interval.ms=1000",
    ];
    Cluster::start(Kind { version: String::new(), ..Kind::chosen() }, |_| properties.join("\n"))
}

#[test]
fn no_more_remote_reads_start_at_once_than_a_default_consumer_starts() {
    let classes = tempfile::tempdir().unwrap();
    let kafka = cluster_with_a_slow_remote_tier(classes.path());
    kafka.create(
        "wide",
        300,
        &[("remote.storage.enable", "true"), ("local.retention.ms", "1000"), ("segment.ms", "1000")],
    );
    let producer = kafka.producer(&[]);
    for age in [Duration::from_hours(1), Duration::ZERO] {
        (0..300).for_each(|partition| producer.write_aged("wide", partition, 3, age));
    }
    kafka.commit("wide", "wide", &[1; 300]);
    let first_segment = |partition| kafka.data().join(format!("wide-{partition}/{:020}.log", 0));
    eventually("the move to the remote tier", || (0..300).all(|partition| !first_segment(partition).exists()));

    for (line, ages) in [("groups", 0), ("describe wide", 300), ("describe wide --no-direct", 300)] {
        let document = kafka.laglens(line).arg("--timeout=1m").json(0);
        let rows = document["groups"][0]["partitions"].as_array().into_iter().flatten();
        assert!(rows.filter(|row| row["age_seconds"].as_f64() >= Some(3600.0)).count() >= ages, "{line}");
        assert_eq!(document["notes"], json!([]), "{line}");
        let log = kafka.log();
        let is_rejection = |line: &&str| line.contains("RejectedExecution") || line.contains("Unable to fetch data");
        assert_eq!(log.lines().find(is_rejection), None, "{line}");
    }
}

/// A fetch that waited at the end of a log would take longer than this time-out.
#[test]
fn no_fetch_waits_at_the_end_of_a_log() {
    let kafka = shared();
    kafka.stage("tail", &[0], &[0]);
    kafka.transactions("tail").open(200).commit();
    kafka.await_lags("tail", json!([201]));
    [100, 199, 200].iter().for_each(|commit| kafka.commit(&format!("tail-{commit}"), "tail", &[*commit]));
    let document = kafka.laglens("describe --group-regex ^tail --age --timeout 4900ms").json(0);
    assert_eq!((&group(&document, "tail-200")["flags"], &document["notes"]), (&json!(["markers-only"]), &json!([])));
}

#[test]
fn a_new_cluster_is_left_without_an_offsets_topic() {
    let kafka = Cluster::start(Kind::chosen(), |_| String::new());
    kafka.create("first", 1, &[]);
    kafka.laglens("topic first").run().exits(0).says("No group");
    kafka.laglens("groups").run().exits(0).says("has no consumer groups");
    let document = kafka.laglens("describe nobody --timeout 1m").json(3);
    assert_has(&document["errors"][0], json!({"kind": "unknown-group", "group": "nobody"}));
    kafka.tool("TopicCommand --list").says("first").never_says("__consumer_offsets");
}

#[test]
fn a_hostile_name_is_text_in_every_shell() {
    let (kafka, folder) = (shared(), tempfile::tempdir().unwrap());
    kafka.stage("hostile", &[10], &[10]);
    for name in [
        r"x\'; touch hit; #",
        r"x\",
        "%self",
        "(touch hit)$(touch hit)`touch hit`{a,b}~",
        "-é\u{1b}[2J\n%s\\'\"!\u{202e}",
    ] {
        kafka.commit(name, "hostile", &[4]);
        let line =
            kafka.laglens("describe --stale-after 1ms").arg(format!("--group={name}")).run().exits(0).suggestion();
        for shell in ["sh", "bash", "zsh", "fish"] {
            let mut pasted = paste(shell, &format!("{line} --json"));
            pasted.0.current_dir(&folder);
            assert_eq!(pasted.run().exits(0).json()["groups"][0]["group"], name, "{shell}: {line}");
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
