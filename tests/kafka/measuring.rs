//! The numbers of one look.

use std::time::Duration;

use rdkafka::producer::BaseRecord;
use serde_json::json;

use crate::common::*;
use crate::stage::{Pace, shared};

#[test]
fn no_commit_is_not_zero() {
    shared().stage("none", &[10, 10, 10], &[10, 0]);
    let document = shared().laglens("describe none").json(0);
    assert_eq!(column(&document, "lag"), json!([0, 10, null]));
    assert_eq!(column(&document, "flags")[2], json!(["no-commit", "unassigned"]));
    assert_eq!(document["groups"][0]["total_lag"], 10);
}

#[test]
fn deleted_records_are_expired_and_never_frozen() {
    let kafka = shared();
    kafka.stage("cut", &[100], &[10]);
    kafka.delete_records("cut", 0, 60);
    // The offsets topic shows that something has just committed here, so the partition is not `unassigned`.
    let expected = json!({"lag": 90, "backlog": 40, "flags": ["expired"], "status": "critical"});
    assert_has(&rows(&kafka.laglens("describe cut").json(0))[0], expected);
    kafka.laglens("describe cut").run().says("Up to 50 records on cut/0 left the log");
    kafka.delete_records("cut", 0, 100);
    let document = kafka.laglens("describe cut --window 1s").json(0);
    assert_has(&rows(&document)[0], json!({"lag": 90, "backlog": 0, "flags": ["expired"]}));
}

#[test]
fn negative_lag_is_flagged_and_cancels_nothing() {
    shared().stage("beyond", &[100, 100], &[150, 50]);
    let document = shared().laglens("describe beyond").json(0);
    assert_eq!(column(&document, "lag"), json!([-50, 50]));
    assert_eq!(column(&document, "flags")[0], json!(["negative"]));
    assert_has(&document["groups"][0], json!({"total_lag": 50, "status": "critical"}));
}

#[test]
fn a_consumer_on_the_heels_of_a_producer_is_never_negative() {
    let kafka = shared();
    kafka.stage("race", &[0], &[0]);
    let (producer, consumer, mut end) = (kafka.producer(&[]), kafka.consumer("race", &[]), 0);
    let _both = every(0, move || {
        producer.write("race", 0, 1);
        end += 1;
        commit(&consumer, "race", [(0, end)]);
    });
    let looks: Vec<_> = (0..200).map(|_| rows(&kafka.laglens("describe race --no-age").json(0))[0].clone()).collect();
    assert!(looks.iter().all(|row| row["lag"].as_i64().unwrap() >= 0));
    assert!(looks[199]["committed_offset"].as_i64() > looks[0]["committed_offset"].as_i64().map(|first| first + 50));
}

#[test]
fn an_unknown_group_gets_near_names_and_causes() {
    shared().stage("invoices", &[1], &[1]);
    let run = shared().laglens("describe invoicse --json").run().exits(3);
    assert_has(&run.json()["errors"][0], json!({"kind": "unknown-group", "group": "invoicse"}));
    run.says("Did you mean invoices?").says("expired").says("outside Kafka");
}

#[test]
fn odd_names_are_literal_and_exact() {
    let kafka = shared();
    kafka.stage("odd", &[10], &[10]);
    for (commit, name) in (1..).zip(["odd/a", "odd a", "odd,a", "odd-größe-組", "odd.*", "-odd"]) {
        kafka.commit(name, "odd", &[commit]);
        let document = kafka.laglens("describe").arg(format!("--group={name}")).json(0);
        assert_eq!(document["groups"].as_array().unwrap().len(), 1);
        assert_has(&document["groups"][0], json!({"group": name, "total_lag": 10 - commit}));
    }
}

#[test]
fn a_missing_topic_is_not_created() {
    let kafka = shared();
    kafka.stage("present", &[5], &[1]);
    let document = kafka.laglens("describe present --topic present --topic absent --window 1s").json(3);
    assert_has(&document["errors"][0], json!({"kind": "unknown-topic", "topic": "absent"}));
    assert_eq!(column(&document, "lag"), json!([4]));
    assert_eq!(kafka.partition_count("absent"), 0);
}

#[test]
fn age_comes_from_the_record_at_the_commit_in_every_codec() {
    let kafka = shared();
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    kafka.create("codecs", 5, &[]);
    for (partition, codec) in (0..).zip(codecs) {
        let producer = kafka.producer(&[("compression.type", codec)]);
        producer.write_aged("codecs", partition, 200, Duration::from_secs(7200));
        producer.write_aged("codecs", partition, 200, Duration::from_secs(3600));
    }
    kafka.commit("codecs", "codecs", &[200; 5]);
    for row in rows(&kafka.laglens("describe codecs").json(0)) {
        assert!((3600.0..3900.0).contains(&row["age_seconds"].as_f64().unwrap()), "{row}");
        assert_has(row, json!({"timestamp_type": "create-time", "flags": ["stale", "unassigned"]}));
    }
}

#[test]
fn groups_that_share_a_partition_each_get_their_own_age() {
    let kafka = shared();
    kafka.create("ages", 1, &[]);
    let producer = kafka.producer(&[]);
    for hours in [3, 2, 1] {
        producer.write_aged("ages", 0, 100, Duration::from_secs(hours * 3600));
    }
    for (name, commit) in [("ages-a", 99), ("ages-b", 100), ("ages-c", 250)] {
        kafka.commit(name, "ages", &[commit]);
    }
    let document = kafka.laglens("describe --group-regex ^ages- --age").json(0);
    let hours = |name| group(&document, name)["partitions"][0]["age_seconds"].as_f64().unwrap() as i64 / 3600;
    assert_eq!(["ages-a", "ages-b", "ages-c"].map(hours), [3, 2, 1]);
}

#[test]
fn a_commit_in_a_compacted_gap_takes_the_next_record() {
    let kafka = shared();
    let eager = [("cleanup.policy", "compact"), ("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0.01")];
    kafka.create("compacted", 1, &eager);
    let producer = kafka.producer(&[]);
    let write = |key, count, hours: i64| {
        let time = jiff::Timestamp::now().as_millisecond() - hours * 3_600_000;
        producer.send((0..count).map(|_| BaseRecord::to("compacted").key(key).payload("v").timestamp(time)));
    };
    write("kept", 1, 5);
    write("same", 50, 5);
    write("same", 1, 2);
    write("last", 1, 0);
    kafka.commit("compacted", "compacted", &[10]);
    // The cleaner may take two passes, and after the first a record of five hours is still next.
    let hours = || rows(&kafka.laglens("describe compacted").json(0))[0]["age_seconds"].as_f64().unwrap() as i64 / 3600;
    eventually("compaction", || hours() == 2);
    kafka.laglens("describe compacted").run().says("41 offsets past the commit").says("lag is an upper bound");
}

#[test]
fn records_that_were_deleted_unread_have_not_drained() {
    let kafka = shared();
    kafka.stage("overtaken", &[10], &[2]);
    let waiting = kafka.laglens("wait overtaken").spawn();
    kafka.delete_records("overtaken", 0, 10);
    waiting.finish().exits(1);
    kafka.laglens("check overtaken --max-lag 100").run().exits(1);
}

#[test]
fn a_marker_that_was_deleted_does_not_end_a_wait() {
    let kafka = shared();
    kafka.stage("last-marker", &[10], &[8]);
    kafka.delete_records("last-marker", 0, 9);
    let waiting = kafka.laglens("wait last-marker").spawn();
    eventually("a first look", || waiting.stderr().contains("last-marker") || waiting.stderr().contains("left"));
    kafka.commit("last-marker", "last-marker", &[10]);
    waiting.finish().exits(0);
}

#[test]
fn a_topic_filter_does_not_hide_that_a_group_is_over_its_total() {
    let kafka = shared();
    kafka.stage("total", &[10], &[10]);
    kafka.create("total-other", 1, &[]);
    kafka.fill("total-other", &[10]);
    kafka.commit("total", "total-other", &[0]);
    let file = tempfile::NamedTempFile::new().unwrap();
    for (limit, code) in [(5, 1), (10, 0)] {
        std::fs::write(&file, format!("[[groups]]\nmatch = '.'\nmax-total-lag = {limit}\n")).unwrap();
        kafka.laglens("check total --topic total --limits").arg(file.path()).run().exits(code);
    }
}

#[test]
fn a_member_that_never_commits_is_not_proven_to_be_at_work() {
    let kafka = shared();
    kafka.create("mute", 1, &[]);
    kafka.producer(&[]).write_aged("mute", 0, 10, Duration::from_hours(1));
    let _member = kafka.member("mute", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("mute", 1);
    let check = || kafka.laglens("check mute --fail-on growing --window 1s");
    check().run().exits(3).says("--uncommitted ignore");
}
