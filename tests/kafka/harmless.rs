//! Looking harms nothing, and neither does pasting what it suggests.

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
