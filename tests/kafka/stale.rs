//! `stale` for groups that are not named.

use std::time::Duration;

use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Pace, shared};

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn a_blocked_member_is_stale_in_every_command() {
    let kafka = shared();
    kafka.create("blocked", 3, &[]);
    (0..3).for_each(|partition| kafka.producer(&[]).write_aged("blocked", partition, 10, HOUR));
    kafka.fill("blocked", &[5; 3]);
    kafka.commit("blocked", "blocked", &[2, 4, 6]);
    kafka.commit("blocked-not", "blocked", &[10, 12, 15]);
    let _member = kafka.member("blocked", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("blocked", 1);
    kafka.await_searches("blocked");

    let verdicts = |groups: &Value| {
        groups.as_array().unwrap().iter().map(|it| json!([it["status"], it["flags"]])).collect::<Value>()
    };
    let expected = json!([["warning", ["stale"]], ["ok", ["unassigned"]]]);
    let all = "--group-regex ^blocked";
    for line in [
        "describe blocked blocked-not".to_owned(),
        format!("describe {all}"),
        format!("groups {all}"),
        format!("watch {all} --count 1"),
    ] {
        assert_eq!(verdicts(&kafka.laglens(&line).json(0)["groups"]), expected, "{line}");
    }
    assert_eq!(verdicts(&kafka.laglens("topic blocked").json(0)["topics"][0]["groups"]), expected);
    let (_serve, address) = serving(kafka.laglens(&format!("serve {all} --interval 1h")));
    let is_stale = |line: &&str| line.starts_with("laglens_partition_flag{") && line.contains("flag=\"stale\"");
    eventually("the flags", || get(&address, "/metrics").1.lines().filter(is_stale).count() == 3);

    // The recording holds every question that was put to the broker.
    let recording = tempfile::NamedTempFile::new().unwrap();
    let table =
        kafka.laglens(&format!("groups {all} --record")).arg(recording.path()).run().exits(0).says(" >1h ").says(" <");
    let sample: Value = serde_json::from_slice(&std::fs::read(&recording).unwrap()).unwrap();
    assert_eq!([&sample["searches"][0]["partitions"], &sample["reads"]].map(|it| it.as_array().unwrap().len()), [3, 1]);
    assert_eq!(laglens("groups --replay").arg(recording.path()).run().exits(0).stdout, table.stdout);
    assert_eq!(kafka.laglens(&format!("groups {all} --no-age")).json(0)["groups"][0]["flags"], json!([]));
}

#[test]
fn old_markers_are_not_stale_and_one_old_record_is() {
    let kafka = shared();
    kafka.stage("quiet", &[0], &[10]);
    let transactions = kafka.transactions("quiet");
    transactions.open(10).commit();
    transactions.open(5).abort();
    kafka.await_lags("quiet", json!([7]));
    let flags =
        || kafka.laglens("groups --group-regex ^quiet$ --stale-after 1ms").json(0)["groups"][0]["flags"].clone();
    assert_eq!(flags(), json!(["markers-only"]));
    kafka.fill("quiet", &[1]);
    kafka.commit("quiet", "quiet", &[17]);
    assert!(flags().as_array().unwrap().contains(&json!("stale")));
}

#[test]
fn one_timestamp_in_the_future_hides_nothing() {
    let kafka = shared();
    kafka.create("skewed", 1, &[]);
    let (producer, ahead) = (kafka.producer(&[]), (jiff::Timestamp::now() + HOUR / 2).as_millisecond());
    producer.send([BaseRecord::to("skewed").payload("v").timestamp(ahead)]);
    producer.write_aged("skewed", 0, 100, HOUR);
    kafka.commit("skewed", "skewed", &[10]);
    assert_eq!(kafka.laglens("groups --group-regex ^skewed$").json(0)["groups"][0]["flags"][0], "stale");
}

#[test]
fn a_group_that_may_have_died_long_ago_is_listed_after_one_that_has_just_stopped() {
    let kafka = shared();
    for (name, records, age) in [("ranked-dead", 900, 48 * HOUR), ("ranked-down", 9, HOUR)] {
        kafka.create(name, 1, &[]);
        kafka.producer(&[]).write_aged(name, 0, records, age);
        kafka.commit(name, name, &[1]);
    }
    // The offsets topic would show that both commits were staged a moment ago.
    let run = kafka.laglens("groups --group-regex ^ranked- --since 0 --window 2s --stale-after 1s").run().exits(0);
    let rows: Vec<Vec<_>> = run.stdout.lines().skip(1).map(|line| line.split_whitespace().collect()).collect();
    let statuses: Vec<_> = rows.iter().map(|row| (row[0], row[7])).collect();
    assert_eq!(statuses, [("ranked-down", "critical"), ("ranked-dead", "warning")], "{run}");
}
