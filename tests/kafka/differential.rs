//! Every row equals that of Kafka's own tool, and is the same with and without the direct client.

use std::collections::BTreeSet;

use rdkafka::producer::BaseRecord;
use serde_json::json;

use crate::common::*;
use crate::stage::{Kind, Pace, shared};

#[test]
fn seeded_topics_and_commits_match_kafka_consumer_groups() {
    let kafka = shared();
    let mut random = fastrand::Rng::with_seed(20);
    let topics: Vec<_> = (0..6).map(|number| (format!("diff-{number}"), random.i32(1..9))).collect();
    for (topic, partitions) in &topics {
        kafka.create(topic, *partitions, &[]);
        let ends: Vec<_> = (0..*partitions).map(|_| random.i64(0..300)).collect();
        kafka.fill(topic, &ends);
        kafka.delete_records(topic, 0, random.i64(0..=ends[0]));
    }
    let transactions = kafka.transactions("diff-0");
    transactions.open(7).abort();
    transactions.open(5);
    let mut named = String::new();
    for number in 0..8 {
        let name = format!("diff-group-{number}");
        let consumer = kafka.consumer(&name, &[]);
        for (topic, partitions) in random.choose_multiple(&topics, number % 4 + 1) {
            // Some are beyond the end, some below the start, and the negative ones are left out.
            let offsets: Vec<_> =
                (0..*partitions).map(|index| (index, random.i64(-60 * i64::from(index.min(1))..350))).collect();
            eventually("a commit", || commit(&consumer, topic, offsets.clone()));
        }
        named += &format!(" --group {name}");
    }

    let theirs = kafka.tool(&format!("consumer.group.ConsumerGroupCommand --describe {named}")).stdout;
    let first_six = |table: &str| -> BTreeSet<String> {
        let lines = table.lines().map(|line| line.split_whitespace().take(6).collect::<Vec<_>>());
        let rows = lines.filter(|row| row.len() == 6 && row[1].starts_with("diff-") && row[3] != "-");
        rows.map(|row| row.join(" ")).collect()
    };
    assert!(first_six(&theirs).len() > 50, "{theirs}");
    for choice in [named.as_str(), "--group-regex ^diff-group-"] {
        let ours = kafka.laglens(&format!("--describe {choice}")).run().exits(0).stdout;
        assert_eq!(first_six(&ours), first_six(&theirs));
    }
}

#[test]
fn the_direct_client_gives_what_librdkafka_does() {
    let kafka = shared();
    kafka.stage("both", &[30, 20, 10], &[3, -1, 12]);
    (0..12).for_each(|number| kafka.commit(&format!("both-empty-é{number}"), "both", &[number, 2 * number]));
    // Version 0 of an assignment gives partition 1 of the topic.
    let assignment = [&[0, 0, 0, 0, 0, 1, 0, 4][..], b"both", &[0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0]].concat();
    (0..10).for_each(|number| kafka.join(&format!("both-classic-{number}"), "consumer", &assignment));
    kafka.join("both-connect", "connect", b"");
    let mut members = Vec::new();
    for name in ["both-new-a", "both-new-b"].into_iter().filter(|_| Kind::chosen().version.starts_with('4')) {
        kafka.stage(name, &[0, 0], &[0, 0]);
        members.push(kafka.member(name, &[("group.protocol", "consumer"), ("group.instance.id", "pod")], Pace::QUICK));
        kafka.await_members(name, 1);
    }
    let compare = |choice: &str, code| {
        let [direct, plain] =
            ["", "--no-direct"].map(|flag| kafka.laglens(&format!("{choice} -v {flag} --json")).run().exits(code));
        let (direct, plain) = (
            direct.says("direct client: connected").never_says("left to librdkafka"),
            plain.never_says("direct client"),
        );
        let varying = regex::Regex::new(r#"\d{4}-\d\d-\d\dT[\d:.]+Z| --no-direct"#).unwrap();
        assert_eq!(varying.replace_all(&direct.stdout, ""), varying.replace_all(&plain.stdout, ""));
        direct.json()["groups"].as_array().unwrap().len()
    };
    assert_eq!(compare("describe --no-age --group-regex ^both", 0), 23 + members.len());
    assert_eq!(compare("describe --no-age --members --group-regex ^both", 0), 23 + members.len());
    // A request that holds a member with a damaged assignment is left to librdkafka whole.
    kafka.join("both-damaged", "consumer", &[0]);
    assert_eq!(compare("describe --no-age --group-regex ^both both-connect both-absent", 3), 24 + members.len());
}

#[test]
fn offsets_of_many_partitions_are_the_same_in_bulk() {
    let kafka = shared();
    let ends: Vec<i64> = (0..260).map(|partition| 10 + partition % 7).collect();
    kafka.stage("bulk", &ends, &ends.iter().map(|end| end - 6).collect::<Vec<_>>());
    kafka.delete_records("bulk", 1, 2);
    kafka.delete_records("bulk", 259, 9);
    let transactions = kafka.transactions("bulk");
    transactions.open(5);
    kafka.commit("bulk", "bulk", &[10]);

    let [direct, plain] = ["", "--no-direct"]
        .map(|flag| kafka.laglens(&format!("describe bulk --no-age -v --json {flag}")).run().exits(0));
    let (direct, plain) =
        (direct.says("direct client: connected").never_says("left to librdkafka").json(), plain.json());
    let found = rows(&direct);
    assert_eq!(found, rows(&plain));
    assert_has(&found[0], json!({"lag": 5, "flags": ["open-transaction", "unassigned"]}));
    assert_has(&found[1], json!({"log_start_offset": 2, "flags": ["unassigned"]}));
    assert_has(&found[259], json!({"log_start_offset": 9, "flags": ["expired", "unassigned"]}));
    transactions.abort();
    kafka.delete("bulk");
}

#[test]
fn ages_of_many_partitions_are_the_same_in_bulk() {
    const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];
    let (kafka, now, value) = (shared(), jiff::Timestamp::now(), "x".repeat(500));
    // A broker packs a batch anew with the topic's codec, and Java's formats differ from librdkafka's.
    let topics = ["producer", "gzip", "snappy", "lz4", "zstd"].map(|codec| (format!("packed-{codec}"), codec));
    topics.iter().for_each(|(topic, codec)| kafka.create(topic, 50, &[("compression.type", codec)]));
    for (first, codec) in (0..).zip(CODECS) {
        let producer = kafka.producer(&[("compression.type", codec)]);
        let places = topics.iter().flat_map(|(topic, _)| (first..50).step_by(5).map(move |number| (topic, number)));
        // The record at offset N is 10 - N hours old.
        producer.send(places.flat_map(|(topic, number)| {
            let record = || BaseRecord::to(topic).partition(number).payload(value.as_str());
            (0..6)
                .map(move |offset| record().timestamp(now.as_millisecond() - (10 - offset) * 3_600_000))
                .collect::<Vec<_>>()
        }));
    }
    for (topic, _) in &topics {
        kafka.commit("packed-early", topic, &[1; 50]);
        kafka.commit("packed-late", topic, &[4; 50]);
    }
    kafka.create("packed-transactions", 1, &[]);
    let transactions = kafka.transactions("packed-transactions");
    transactions.open(2).abort();
    transactions.open(2).commit();
    transactions.open(2).commit();
    kafka.commit("packed-early", "packed-transactions", &[0]);
    kafka.commit("packed-late", "packed-transactions", &[5]);

    for (flag, in_bulk) in [("", 502), ("--no-direct", 0)] {
        let run = kafka.laglens(&format!("describe packed-early packed-late --since 0 -v --json {flag}")).run();
        let document = run.exits(0).says(&format!("records read in bulk: {in_bulk},")).json();
        for (group, hours) in [(0, 9.0), (1, 6.0)] {
            for row in document["groups"][group]["partitions"].as_array().unwrap() {
                let expected = if row["topic"] == "packed-transactions" { 0.0 } else { hours };
                assert_eq!((row["age_seconds"].as_f64().unwrap() / 3600.0).round(), expected, "{row}");
            }
        }
    }
    topics.iter().for_each(|(topic, _)| kafka.delete(topic));
}
