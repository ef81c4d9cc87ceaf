use std::time::Duration;

use serde_json::json;

use crate::common::*;
use crate::stage::shared;

#[test]
fn a_topic_shows_offsets_settings_and_readers() {
    let kafka = shared();
    kafka.create("facts", 2, &[("retention.ms", "86400000"), ("retention.bytes", "1000000")]);
    for hours in [3, 1] {
        kafka.producer(&[]).write_aged("facts", 0, 10, Duration::from_secs(hours * 3600));
    }
    kafka.delete_records("facts", 0, 4);
    let transactions = kafka.transactions("facts");
    transactions.open(5);
    kafka.stage("facts-other", &[9], &[0]);
    kafka.commit("facts-other", "facts", &[18, 0]);

    let document = kafka.laglens("topic facts --at 2h").json(0);
    let topic = &document["topics"][0];
    assert_has(
        topic,
        json!({"retention_ms": 86_400_000, "retention_bytes": 1_000_000, "cleanup_policy": "delete", "timestamp_type": "create-time"}),
    );
    let first = json!({"log_start_offset": 4, "log_end_offset": 25, "last_stable_offset": 20, "offset_at": 10, "leader": 1, "replicas": [1], "out_of_sync": []});
    assert_has(&topic["partitions"][0], first);
    assert_has(&topic["partitions"][1], json!({"log_end_offset": 0, "offset_at": 0}));
    assert_eq!(topic["groups"].as_array().unwrap().len(), 1);
    assert_has(&topic["groups"][0], json!({"group": "facts-other", "total_lag": 7}));
    kafka
        .laglens("topic facts --at 2020-01-01")
        .run()
        .exits(0)
        .says("Retention 1d or 1000000 bytes")
        .says("taken as UTC");
}

#[test]
fn an_unread_topic_is_an_answer_and_a_missing_one_an_error() {
    let kafka = shared();
    kafka.create("lonely", 1, &[("retention.ms", "-1")]);
    kafka.laglens("topic lonely").run().exits(0).says("Retention no limit").says("No group");
    let document = kafka.laglens("topic lonely nowhere").json(3);
    assert_has(&document["topics"][0], json!({"topic": "lonely", "retention_known": true, "retention_ms": null}));
    assert_has(&document["errors"][0], json!({"kind": "unknown-topic", "topic": "nowhere"}));
    assert_eq!(kafka.partition_count("nowhere"), 0);
}

#[test]
fn the_clusters_names_are_offered_for_a_slip_and_for_completion() {
    let kafka = shared();
    kafka.create("spelled.events", 1, &[]);
    kafka.commit("spelled-service", "spelled.events", &[0]);
    kafka.laglens("diagnose spelled.events").run().exits(3).says("laglens topic spelled.events");
    for line in ["topic spelled.evnets", "replicas spelled.evnets", "describe spelled-service --topic spelled.evnets"] {
        kafka.laglens(line).run().exits(3).says("Did you mean spelled.events?");
    }
    for (command, name) in [("describe", "spelled-service"), ("topic", "spelled.events")] {
        let before = format!("laglens {command} -b {} spell", kafka.bootstrap);
        // Completion gives up after a second, which a busy machine can take.
        eventually(name, || laglens("__complete").arg(&before).arg("").run().stdout == format!("spell\n{name}\n"));
    }
}
