//! Kafka Streams with `group.protocol=streams`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, newest};

/// Starts an application, and waits until it has handled 10 records on each of its four source partitions.
pub fn application(kafka: &Cluster, name: &str) -> Running {
    for topic in [name, &format!("{name}-other")] {
        kafka.create(topic, 2, &[]);
        kafka.fill(topic, &[10, 10]);
    }
    let java = kafka.clients(&format!("streams:{name}"));
    kafka.await_lags(name, json!([0, 0, 0, 0, 0]));
    eventually("the repartitioned records", || {
        rows(&kafka.laglens("describe").arg(name).json(0))[2]["committed_offset"] == 40
    });
    java
}

#[test]
fn a_blocked_application_fails_every_gate_and_matches_kafkas_tool() {
    let kafka = newest();
    let _java = application(kafka, "wordcount");
    kafka.laglens("check --group-regex ^wordcount$ --window 2s --fail-on critical,frozen,unassigned").run().exits(0);
    kafka.producer(&[]).write_blocker("wordcount", 1);
    kafka.fill("wordcount", &[0, 4999]);

    let theirs = kafka.tool("streams.StreamsGroupCommand --describe --group wordcount").stdout;
    let theirs: BTreeSet<_> =
        theirs.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for choice in ["wordcount", "--group-regex ^wordcount$"] {
        let document = kafka.laglens(&format!("describe {choice}")).json(0);
        let expected = json!({"protocol": "streams", "state": "stable", "member_count": 1, "total_lag": 5000});
        assert_has(&document["groups"][0], expected);
        let topics = ["wordcount", "wordcount", "wordcount-again-repartition", "wordcount-other", "wordcount-other"];
        assert_eq!(column(&document, "topic"), json!(topics));
        for row in rows(&document) {
            assert!(row["owner"]["client_id"].as_str().unwrap().starts_with("wordcount-StreamThread-1"), "{row}");
            let line = format!("wordcount {} {} {}", row["topic"].as_str().unwrap(), row["partition"], row["lag"]);
            assert!(theirs.contains(&line), "no {line} in {theirs:#?}");
        }
    }
    for flag in ["", "--no-direct"] {
        kafka.laglens(&format!("check --group-regex ^wordcount$ --max-lag 100 {flag}")).run().exits(1).says("5000");
        kafka.laglens(&format!("groups --list {flag}")).run().exits(0).says("wordcount\n");
    }
    kafka.laglens("describe wordcount --no-direct").run().exits(0).says("members and owners are unknown");
    kafka.laglens("groups --list --type streams --state Stable").run().exits(0).says("wordcount");
    assert_has(&kafka.laglens("topic wordcount").json(0)["topics"][0]["groups"][0], json!({"total_lag": 5000}));
    let sum = r#"kafka_consumergroup_lag_sum{consumergroup="wordcount",topic="wordcount"} 5000"#;
    kafka.laglens("groups --topic wordcount -o prometheus").run().exits(0).says(sum);

    let recording = tempfile::NamedTempFile::new().unwrap();
    let diagnose = kafka.laglens("diagnose wordcount --window 12s --stale-after 1s --record").arg(recording.path());
    let (live, replayed) =
        (diagnose.json(0), laglens("diagnose wordcount --stale-after 1s --replay").arg(recording.path()).json(0));
    assert_has(&live["groups"][0]["findings"][0], json!({"code": "consumer-stopped", "severity": "critical"}));
    assert_eq!((rows(&replayed), &replayed["groups"][0]["protocol"]), (rows(&live), &json!("streams")));
    let reset = kafka.laglens("reset-offsets wordcount --topic wordcount --to-latest --execute");
    reset.run().exits(1).says("wordcount has 1 member");
}

#[test]
fn a_stopped_application_has_a_history_and_can_be_reset() {
    let kafka = newest();
    application(kafka, "replayed").signal("TERM").finish();
    eventually("an empty group", || kafka.laglens("groups replayed").json(0)["groups"][0]["state"] == "empty");
    kafka.fill("replayed", &[5, 0]);

    let history = kafka.laglens("history replayed --since 10m").json(0);
    let events = history["groups"][0]["events"].as_array().unwrap().iter().map(|event| &event["kind"]);
    let of_members: Vec<&Value> = events.filter(|kind| *kind == "rebalanced" || *kind == "emptied").collect();
    assert_eq!(of_members, ["rebalanced", "emptied"], "{history:#}");

    kafka.laglens("reset-offsets replayed --all-topics --to-earliest --no-direct").run().exits(0).says("state stores");
    let reset = kafka.laglens("reset-offsets replayed --topic replayed --to-earliest --execute").run();
    let undo = reset.exits(0).says("state stores").says("2 of 2").suggestion();
    kafka.await_lags("replayed", json!([15, 10, 0, 0, 0]));
    paste("sh", &undo).run().exits(0);
    kafka.await_lags("replayed", json!([5, 0, 0, 0, 0]));
}

#[test]
fn an_application_without_its_source_topic_is_not_ready_and_is_never_left_out() {
    let kafka = newest();
    kafka.create("unready", 1, &[]);
    let _java = kafka.clients("streams:unready");
    eventually("the group", || {
        kafka.laglens("groups unready --json").run().json()["groups"][0]["state"] == "not-ready"
    });
    let document = kafka.laglens("groups --group-regex ^unready$").json(0);
    assert_has(&document["groups"][0], json!({"protocol": "streams", "member_count": 1, "status": "unknown"}));
    let document = kafka.laglens("groups --group-regex ^unready$ --no-direct").json(3);
    assert_has(&document["errors"][0], json!({"group": "unready", "kind": "not-consumer-group"}));
}

#[test]
fn a_task_has_no_row_for_a_partition_that_the_narrower_of_its_topics_lacks() {
    let kafka = newest();
    kafka.create("uneven", 2, &[]);
    kafka.create("uneven-other", 1, &[]);
    let _java = kafka.clients("streams:uneven");
    kafka.await_members("uneven", 1);
    let document = kafka.laglens("describe uneven").json(0);
    assert_eq!(column(&document, "topic"), json!(["uneven", "uneven", "uneven-again-repartition", "uneven-other"]));
}
