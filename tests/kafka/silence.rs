//! Topics that have fallen silent, and those that only look so.

use std::time::Duration;

use jiff::Timestamp;
use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, shared};

/// Writes records that are `step` milliseconds apart to two partitions, and has the group of the same name read them.
/// Gives the last timestamp, which is so many seconds old.
pub fn written_until(kafka: &Cluster, name: &str, count: i64, step: i64, seconds_ago: i64) -> Timestamp {
    kafka.create(name, 2, &[]);
    let last = Timestamp::now().as_millisecond() - 1000 * seconds_ago;
    let record = |index: i64| {
        BaseRecord::to(name).partition(index as i32 % 2).payload("value").timestamp(last - step * (count - 1 - index))
    };
    kafka.producer(&[]).send((0..count).map(record));
    kafka.commit(name, name, &[count / 2; 2]);
    kafka.await_lags(name, json!([0, 0]));
    Timestamp::from_millisecond(last).unwrap()
}

fn codes(document: &Value) -> Vec<&str> {
    document["groups"][0]["findings"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect()
}

#[test]
fn a_producer_that_stopped_is_found_and_dated_or_else_unknown() {
    let kafka = shared();
    let last = written_until(kafka, "silent", 1200, 500, 600);
    let (described, topic) = (kafka.laglens("describe silent").json(0), kafka.laglens("topic silent").json(0));
    let of_topic = &topic["topics"][0]["partitions"][1];
    let diagnosed = kafka.laglens("diagnose silent").json(0);
    assert!(of_topic["produce_rate"].is_null(), "{topic:#}");
    if Kind::chosen().version.starts_with("2.") {
        assert_eq!(
            (column(&described, "last_write_at"), &of_topic["last_write_at"]),
            (json!([null, null]), &Value::Null)
        );
        assert_eq!(codes(&diagnosed), [""; 0]);
        kafka.laglens("topic silent").run().exits(0).says("Kafka 3.0");
        kafka.laglens("check silent --max-silence 5m --window 1s").run().exits(3).says("Kafka 3.0");
        return;
    }
    assert_eq!([time(&rows(&described)[1]["last_write_at"]), time(&of_topic["last_write_at"])], [last; 2]);
    assert_has(&diagnosed["groups"][0], json!({"status": "ok"}));
    let finding = &diagnosed["groups"][0]["findings"][0];
    assert_has(finding, json!({"code": "input-silent", "severity": "info"}));
    assert!(
        finding.to_string().contains(&format!("since {last:.0}")) && finding.to_string().contains("2.0 offsets"),
        "{finding}"
    );

    kafka.laglens("describe silent").run().exits(0).says("LAST-WRITE");
    kafka.laglens("check silent").run().exits(0);
    kafka.laglens("check silent --max-silence 5m").run().exits(1).says("has had no write for 10m");
    kafka.laglens("check silent --max-silence 20m").run().exits(0);
    assert_eq!(column(&kafka.laglens("describe silent --no-direct").json(0), "last_write_at"), json!([null, null]));

    let limits = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&limits, "[[groups]]\nmatch = '^silent$'\nmax-silence = '5m'\n").unwrap();
    let limited = |line: &str| kafka.laglens(&format!("{line} --group-regex ^silent$ --limits")).arg(limits.path());
    assert_eq!(codes(&limited("groups").json(0)), ["over-limit"]);
    let (_serve, address) = serving(limited("serve --interval 500ms"));
    let series = format!("laglens_topic_last_write_timestamp_seconds{{topic=\"silent\"}} {}", last.as_second());
    let critical = r#"laglens_group_status{consumergroup="silent",status="critical"}"#;
    eventually("the series", || [&series, critical].iter().all(|it| get(&address, "/metrics").1.contains(it)));
}

#[test]
fn a_replay_finds_the_same_silence() {
    let (kafka, recording) = (shared(), tempfile::NamedTempFile::new().unwrap());
    written_until(kafka, "silent-replayed", 600, 100, 300);
    let live = kafka.laglens("diagnose silent-replayed --record").arg(recording.path()).json(0);
    let replayed = laglens("diagnose silent-replayed --replay").arg(recording.path()).json(0);
    assert_eq!(codes(&live), ["input-silent"]);
    // The recording has no other group, so it names none that stopped at that time.
    for field in ["/findings/0/summary", "/findings/0/evidence/0", "/headroom"] {
        assert_eq!(live["groups"][0].pointer(field), replayed["groups"][0].pointer(field));
    }
}

#[test]
fn a_record_every_fifteen_minutes_and_an_empty_log_are_no_finding() {
    let kafka = shared();
    written_until(kafka, "seldom", 40, 900_000, 840);
    assert_eq!(codes(&kafka.laglens("diagnose seldom").json(0)), [""; 0]);

    kafka.stage("never-written", &[0], &[0]);
    let document = kafka.laglens("diagnose never-written").json(0);
    assert_eq!((codes(&document), column(&document, "last_write_at")), (vec![], json!([null])));
    kafka.laglens("check never-written --max-silence 5m --window 1s").run().exits(3);
    assert_eq!(kafka.laglens("topic never-written").json(0)["topics"][0]["partitions"][0]["produce_rate"], 0.0);
}

#[test]
fn a_backfill_with_old_timestamps_is_not_silent() {
    let kafka = shared();
    written_until(kafka, "backfilled", 600, 100, 3600);
    let producer = kafka.producer(&[]);
    let _backfill = every(100, move || producer.write_aged("backfilled", 0, 1, Duration::from_hours(1)));
    let _member = kafka.member("backfilled", &[], Pace::QUICK);
    kafka.await_members("backfilled", 1);
    assert!(!codes(&kafka.laglens("diagnose backfilled").json(0)).contains(&"input-silent"));
    kafka.laglens("check backfilled --max-silence 1m").run().exits(0);
    assert!(kafka.laglens("topic backfilled").json(0)["topics"][0]["partitions"][0]["produce_rate"].is_null());
}

#[test]
fn a_trailing_marker_is_dated_like_its_transaction_and_topic_gives_the_rate() {
    let kafka = shared();
    kafka.create("marked", 1, &[]);
    let now = Timestamp::now().as_millisecond();
    kafka
        .producer(&[])
        .send((0..1000).map(|index| BaseRecord::to("marked").payload("value").timestamp(now - 100 * (1000 - index))));
    kafka.transactions("marked").open(1).commit();
    let partition = || kafka.laglens("topic marked").json(0)["topics"][0]["partitions"][0].clone();
    eventually("the marker", || partition()["log_end_offset"] == 1002);
    let (partition, after) = (partition(), Timestamp::now());
    assert!(
        (now..=after.as_millisecond()).contains(&time(&partition["last_write_at"]).as_millisecond()),
        "{partition}"
    );
    let expected = 10.0 * (85.0 - (after.as_millisecond() - now) as f64 / 1000.0) / 85.0;
    assert!((expected - 0.5..=10.5).contains(&partition["produce_rate"].as_f64().unwrap()), "{partition}");
}

/// Copies a topic to the next, in a group that is named like the first.
fn stage_of_a_pipeline(kafka: &Cluster, from: &'static str, to: Option<&'static str>) -> Background {
    use rdkafka::consumer::Consumer;
    let consumer = kafka.consumer(from, &[("enable.auto.commit", "true")]);
    let producer = kafka.producer(&[]);
    consumer.subscribe(&[from]).unwrap();
    every(50, move || {
        while let Some(Ok(_)) = consumer.poll(Duration::from_millis(1)) {
            to.iter().for_each(|to| producer.write(to, 0, 1));
        }
    })
}

#[test]
fn the_last_stage_of_a_pipeline_names_the_first_when_that_stops() {
    // On the shared broker, the groups of other tests stop in the same seconds.
    let kafka = &Cluster::start(Kind::chosen(), |_| String::new());
    ["stage-1", "stage-2", "stage-3"].iter().for_each(|topic| kafka.create(topic, 1, &[]));
    let first = stage_of_a_pipeline(kafka, "stage-1", Some("stage-2"));
    let _others = [stage_of_a_pipeline(kafka, "stage-2", Some("stage-3")), stage_of_a_pipeline(kafka, "stage-3", None)];
    ["stage-1", "stage-2", "stage-3"].iter().for_each(|group| kafka.await_members(group, 1));
    let _traffic = kafka.traffic("stage-1", &[1]);
    std::thread::sleep(Duration::from_secs(20));
    drop(first);
    // A stop is a warning after 55s.
    std::thread::sleep(Duration::from_secs(58));
    let run = kafka.laglens("diagnose stage-3").run().exits(0).says("Nothing has been written to stage-3");
    let upstream = run.stdout.lines().find(|line| line.contains("may be a stage upstream"));
    assert!(upstream.is_some_and(|line| line.contains("stage-1") && !line.contains("stage-2")), "{run}");
}
