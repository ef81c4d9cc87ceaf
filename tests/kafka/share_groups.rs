//! Share groups, with Java's share consumer.

use std::time::Duration;

use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, newest};

/// Leaves a group without members that has acknowledged so many records on each partition.
pub fn drained(kafka: &Cluster, name: &str, counts: &[i64]) {
    kafka.create(name, counts.len() as i32, &[]);
    kafka.fill(name, counts);
    let java = kafka.clients(&format!("share:{name}:1:0"));
    kafka.await_lags(name, json!(vec![0; counts.len()]));
    java.signal("TERM").finish();
    eventually("an empty group", || kafka.laglens("groups").arg(name).json(0)["groups"][0]["state"] == "empty");
}

/// Gives each partition's start offset and lag, by Kafka's tool.
fn by_kafkas_tool(kafka: &Cluster, name: &str) -> Value {
    let table = kafka.tool(&format!("consumer.group.ShareGroupCommand --describe --group {name}")).stdout;
    let lines = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let rows = lines.filter(|row| row.first() == Some(&name));
    rows.map(|row| json!([row[3].parse::<i64>().ok(), row[4].parse::<i64>().ok()])).collect()
}

fn starts_and_lags(document: &Value) -> Value {
    rows(document).iter().map(|row| json!([row["committed_offset"], row["lag"]])).collect()
}

#[test]
fn rows_equal_kafkas_tool_in_every_command() {
    let kafka = newest();
    drained(kafka, "jobs", &[25, 7]);
    kafka.fill("jobs", &[300, 0]);
    let (theirs, recording) = (by_kafkas_tool(kafka, "jobs"), tempfile::NamedTempFile::new().unwrap());
    for choice in ["describe jobs", "describe --group-regex ^jobs$", "watch jobs --count 1"] {
        let document = kafka.laglens(choice).arg("--record").arg(recording.path()).json(0);
        assert_eq!((starts_and_lags(&document), column(&document, "lag")), (theirs.clone(), json!([300, 0])));
        assert_has(&document["groups"][0], json!({"protocol": "share", "backlog": 300, "flags": ["unassigned"]}));
        assert_eq!(rows(&laglens("describe --replay").arg(recording.path()).json(0))[0]["lag"], 300);
    }
    assert_has(&kafka.laglens("topic jobs").json(0)["topics"][0]["groups"][0], json!({"total_lag": 300}));
    let lag = r#"kafka_consumergroup_lag{consumergroup="jobs",topic="jobs",partition="0"} 300"#;
    kafka.laglens("groups jobs -o prometheus").run().exits(0).says(lag);
    kafka.laglens("check --group-regex ^jobs$ --max-lag 299").run().exits(1);
    kafka.laglens("check jobs --max-lag 300 --max-age 1h").run().exits(0);
    kafka.laglens("history jobs").run().exits(3).says("keep watch --record running");
    let finding = &kafka.laglens("diagnose jobs --window 2s --stale-after 500ms").json(0)["groups"][0]["findings"][0];
    assert_has(finding, json!({"code": "consumer-stopped", "partitions": [{"topic": "jobs", "partition": 0}]}));
}

#[test]
fn without_the_direct_client_it_is_named_as_unmeasured_and_a_reset_refuses_it() {
    let kafka = newest();
    drained(kafka, "hidden", &[3]);
    for line in ["describe hidden", "groups", "check --all-groups --topic hidden --max-lag 100", "topic hidden"] {
        let document = kafka.laglens(line).arg("--no-direct").json(3);
        let mut errors = document["errors"].as_array().unwrap().iter();
        assert!(errors.any(|it| it["group"] == "hidden" && it["kind"] == "not-consumer-group"), "{document:#}");
    }
    let before = by_kafkas_tool(kafka, "hidden");
    for flags in ["", "--execute", "--execute --no-direct"] {
        let reset = kafka.laglens(&format!("reset-offsets hidden --topic hidden --to-earliest {flags}"));
        reset.run().exits(1).says("kafka-share-groups");
    }
    kafka.laglens("--delete --group hidden").run().exits(1).says("kafka-share-groups");
    kafka.commit("hidden-reader", "hidden", &[3]);
    let all = kafka.laglens("reset-offsets --all-groups --topic hidden --to-earliest --execute").run().exits(0);
    all.says("this leaves out hidden.").says("1 of 1");
    assert_eq!(by_kafkas_tool(kafka, "hidden"), before);
}

#[test]
fn a_start_offset_that_trails_is_neither_stale_nor_expired() {
    let kafka = newest();
    kafka.create("trailing", 1, &[]);
    kafka.producer(&[]).write_aged("trailing", 0, 8, Duration::from_secs(3600));
    let java = kafka.clients("share:trailing:1:0");
    kafka.await_lags("trailing", json!([0]));
    java.signal("TERM").finish();
    kafka.fill("trailing", &[5]);
    let look = || kafka.laglens("describe trailing").json(0);
    assert!(rows(&look())[0]["committed_offset"].as_i64() < Some(8), "{:#}", look());
    assert_has(&rows(&look())[0], json!({"lag": 5, "flags": ["unassigned"], "age_seconds": null}));
    assert_eq!(kafka.laglens("groups --group-regex ^trailing$").json(0)["groups"][0]["flags"], json!(["unassigned"]));
    kafka.laglens("check trailing --max-age 10m").run().exits(3).says("both sides of the limit");
    kafka.delete_records("trailing", 0, 8);
    assert_has(&rows(&look())[0], json!({"lag": 5, "flags": ["unassigned"]}));
    kafka.laglens("check trailing --max-age 10m").run().exits(0);

    kafka.delete_records("trailing", 0, 10);
    assert_has(&rows(&look())[0], json!({"lag": 5, "backlog": 3, "flags": ["expired", "unassigned"]}));
    kafka.laglens("diagnose trailing --window 1s").run().exits(0).says("2 of that").never_says("laglens reset-offsets");
}

#[test]
fn causes_are_found_and_healthy_groups_are_left_alone() {
    let kafka = newest();
    let names = ["queue-steady", "queue-one-slow-record", "queue-replay", "queue-blocked", "queue-overloaded"];
    names.iter().for_each(|name| kafka.create(name, if *name == "queue-replay" { 3 } else { 1 }, &[]));
    kafka.fill("queue-replay", &[3000, 3000, 3000]);
    let _java = kafka.clients(
        "share:queue-steady:3:1 share:queue-one-slow-record:2:1 share:queue-replay:1:20 share:queue-blocked:1:1 share:queue-overloaded:2:100",
    );
    let busy = names.into_iter().filter(|name| *name != "queue-replay");
    let _traffic: Vec<_> = busy.map(|name| kafka.traffic(name, &[4])).collect();
    for (name, members) in names.into_iter().zip([3, 2, 1, 1, 2]) {
        kafka.await_members(name, members);
        eventually("a lag", || kafka.laglens("groups").arg(name).json(0)["groups"][0]["total_lag"].is_number());
    }
    ["queue-blocked", "queue-one-slow-record"].iter().for_each(|name| kafka.producer(&[]).write_blocker(name, 0));
    // An acknowledgement that was still on its way would be a move within the window.
    eventually("the member to block", || {
        kafka.laglens("groups queue-blocked").json(0)["groups"][0]["total_lag"].as_i64().is_some_and(|lag| lag > 120)
    });
    let watch = kafka.laglens("describe queue-one-slow-record --window 20s --json").spawn();
    let diagnosis = kafka.laglens("diagnose --group-regex ^queue- --window 34s --stale-after 10m").json(0);
    let causes = |name| -> Vec<_> {
        let findings = group(&diagnosis, name)["findings"].as_array().unwrap().iter();
        findings.filter(|it| it["severity"] != "info").map(|it| it["code"].as_str().unwrap()).collect()
    };
    assert_eq!(causes("queue-blocked"), ["consumer-stopped"], "{diagnosis:#}");
    assert_eq!(causes("queue-overloaded"), ["under-capacity"], "{diagnosis:#}");
    for healthy in ["queue-steady", "queue-replay"] {
        assert_has(group(&diagnosis, healthy), json!({"status": "ok"}));
    }
    assert_has(&group(&diagnosis, "queue-steady")["partitions"][0], json!({"owner": null, "owner_count": 3}));
    // One record holds the start offset back, while the other member goes on.
    let held = watch.finish().exits(0).json();
    assert_has(&rows(&held)[0], json!({"flags": []}));
    let members = kafka.laglens("describe queue-steady --members").json(0)["groups"][0]["members"].take();
    assert!(members.as_array().unwrap().iter().all(|it| it["partitions"][0]["topic"] == "queue-steady"), "{members:#}");
    kafka.laglens("wait queue-steady --until-current").run().exits(0);
}

#[test]
fn a_broker_that_gives_no_lag_leaves_an_upper_bound() {
    let kafka = Cluster::start(Kind { version: "4.1.1".to_owned(), ..Kind::chosen() }, |_| String::new());
    kafka.tool(&format!("FeatureCommand --bootstrap-server {} upgrade --feature share.version=1", kafka.bootstrap));
    kafka.create("early", 1, &[]);
    kafka.fill("early", &[20]);
    let java = kafka.clients("share:early:1:0");
    let look = || kafka.laglens("describe early --json").run();
    eventually("a start offset", || look().json()["groups"][0]["partitions"][0]["committed_offset"].is_number());
    java.signal("TERM").finish();
    kafka.fill("early", &[100]);
    let document = look().exits(3).json();
    assert_eq!(starts_and_lags(&document), by_kafkas_tool(&kafka, "early"));
    let bound = 120 - rows(&document)[0]["committed_offset"].as_i64().unwrap();
    assert_has(&rows(&document)[0], json!({"lag": null, "lag_at_most": bound, "flags": ["unknown"]}));
    kafka.laglens("describe early").run().exits(3).says(&format!("<={bound}"));
    kafka.laglens("check early --max-lag 1000").run().exits(3);
}
