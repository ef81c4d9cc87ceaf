//! Replication lag, on three brokers.

use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use crate::common::*;
use crate::sick::three;
use crate::stage::{Cluster, shared};

fn field(document: &Value, name: &str) -> Value {
    document["replicas"].as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn await_sync(kafka: &Cluster) {
    eventually("followers in sync", || {
        let document = kafka.laglens("replicas --lagging --json").run().json();
        let leaders = field(&kafka.laglens("replicas triple --json").run().json(), "leader");
        document["complete"] == true && document["replicas"] == json!([]) && leaders == json!([1, 1, 2, 2, 3, 3])
    });
}

#[test]
fn a_topic_without_followers_and_one_that_is_absent_are_told() {
    let kafka = shared();
    kafka.create("unreplicated", 2, &[]);
    assert_has(
        &kafka.laglens("replicas unreplicated").json(0),
        json!({"replicas": [], "notes": ["2 partitions have a single replica, and so no follower."]}),
    );
    assert_has(
        &kafka.laglens("replicas lonley").json(3)["errors"][0],
        json!({"kind": "unknown-topic", "topic": "lonley"}),
    );
    assert_eq!(kafka.partition_count("lonley"), 0);

    // That no group reads the topic is no fault where its followers are asked for.
    let (running, address) = serving(kafka.laglens("serve --replicas --topic unreplicated"));
    eventually("a look", || get(&address, "/metrics").1.contains("laglens_replicas_complete 1"));
    assert!(get(&address, "/metrics").1.contains("laglens_complete 1"));
    running.signal("TERM").finish().exits(0);
}

#[test]
fn healthy_followers_have_no_lag_in_every_format() {
    let kafka = three();
    await_sync(&kafka);
    let document = kafka.laglens("replicas triple").json(0);
    assert_eq!(field(&document, "follower"), json!([2, 3, 1, 3, 1, 2]));
    assert_eq!(field(&document, "follower_end_offset"), json!([10, 10, 20, 20, 30, 30]));
    assert_has(&document["brokers"][0], json!({"broker": 1, "followers": 2, "total_lag": 0, "status": "ok"}));
    kafka.laglens("replicas").run().exits(0).says("__consumer_offsets").says("3 partitions have a single replica");
    kafka.laglens("replicas triple -o csv").run().exits(0).says("triple,2,3,1,30,30,0,true,,,\n");
    let series = r#"laglens_replica_lag{topic="triple",partition="0",follower="3"} 0"#;
    kafka.laglens("replicas -o prometheus").run().exits(0).says(series).says("laglens_replicas_complete 1");
    let (running, address) = serving(kafka.laglens("serve --replicas"));
    eventually("the series", || get(&address, "/metrics").1.contains(series));
    running.signal("TERM").finish().exits(0);
    let without = kafka.laglens("replicas triple --no-direct").json(3);
    assert_eq!(
        (field(&without, "lag"), field(&without, "in_sync")),
        (json!(vec![Value::Null; 6]), json!(vec![true; 6]))
    );
}

#[test]
fn a_follower_that_does_not_answer_is_unknown_and_costs_no_other() {
    let kafka = three();
    await_sync(&kafka);
    kafka.control("pause-broker 3");
    let run = kafka.laglens("replicas triple --timeout 2s --json").run();
    kafka.control("resume-broker 3");
    let document = run.exits(3).json();
    assert_eq!(field(&document, "lag"), json!([0, null, 0, null, null, null]));
    assert_has(&document["errors"][0], json!({"kind": "timeout", "broker": 3, "topic": "triple", "partition": 0}));
    assert_has(&document["brokers"][2], json!({"unknown": 2, "total_lag": null, "status": "unknown"}));
}

#[test]
fn a_throttled_follower_has_its_lag_its_trend_and_a_finding() {
    let kafka = three();
    kafka.place("throttled", &[&[1, 2, 3]]);
    kafka.commit("throttled", "throttled", &[0]);
    let configure =
        |entity: &str, change: &str| kafka.tool(&format!("ConfigCommand --alter --entity-type {entity} {change}"));
    configure("topics --entity-name throttled", "--add-config follower.replication.throttled.replicas=0:3");
    configure("brokers --entity-name 3", "--add-config follower.replication.throttled.rate=20000");
    kafka.control("stop-broker 3");
    let value = "x".repeat(1000);
    let records = (0..5000).map(|_| BaseRecord::to("throttled").partition(0).payload(value.as_str()));
    kafka.producer(&[("batch.num.messages", "5")]).send(records);
    let offline = kafka.laglens("replicas throttled --json").run();
    kafka.control("start-broker 3");
    assert_eq!(field(&offline.exits(3).says("broker 3 is offline").json(), "lag"), json!([0, null]));

    let look = |line: &str| kafka.laglens(&format!("replicas throttled --lagging {line}"));
    eventually("the first fetch", || {
        look("--json").run().json()["replicas"][0]["follower_end_offset"].as_i64() > Some(0)
    });
    let recording = tempfile::NamedTempFile::new().unwrap();
    let document = look("--window 12s --record").arg(recording.path()).json(0);
    let table = kafka.laglens("replicas").run();
    let finding = kafka.laglens("describe throttled --json").run().json()["groups"][0]["findings"][0].take();
    let theirs = kafka.tool("TopicCommand --describe --topic throttled --under-replicated-partitions");
    let end = kafka.tool("GetOffsetShell --topic throttled");
    configure("brokers --entity-name 3", "--delete-config follower.replication.throttled.rate");
    await_sync(&kafka);

    let row = &document["replicas"][0];
    assert_has(row, json!({"follower": 3, "leader_end_offset": 5000, "in_sync": false, "trend": "draining"}));
    // The throttle lets about 20 records through in a second, and its bursts blur that in a short window.
    let pace = row["lag"].as_f64().unwrap() / row["catch_up_seconds"].as_f64().unwrap();
    assert!((5.0..80.0).contains(&pace), "{document:#}");
    assert_eq!(laglens("replicas --lagging --replay").arg(recording.path()).json(0)["replicas"], document["replicas"]);
    assert!(table.stdout.lines().nth(1).unwrap().starts_with("throttled"), "{table}");
    let size = regex::Regex::new(r"out of sync on broker 3 \(\d{4} offsets behind\)").unwrap();
    assert!(finding["code"] == "replicas-behind" && size.is_match(&finding.to_string()), "{finding:#}");
    end.says("throttled:0:5000");
    theirs.says("Isr: 1,2\t");
    kafka.delete("throttled");
}
