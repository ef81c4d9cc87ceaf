//! Frozen, or only quiet.

use std::time::Duration;

use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Pace, shared};

fn row_over_a_window(name: &str) -> Value {
    rows(&shared().laglens("describe --window 1s --interval 250ms").arg(name).json(0))[0].clone()
}

#[test]
fn markers_and_aborted_records_are_not_a_backlog() {
    let kafka = shared();
    kafka.stage("markers", &[0], &[10]);
    let transactions = kafka.transactions("markers");
    transactions.open(10).commit();
    kafka.await_lags("markers", json!([1]));
    assert_has(&row_over_a_window("markers"), json!({"backlog": 0, "flags": ["markers-only"], "status": "ok"}));
    kafka.laglens("describe markers").run().says("nothing to do");
    transactions.open(5).abort();
    kafka.await_lags("markers", json!([7]));
    assert_has(&row_over_a_window("markers"), json!({"backlog": 0, "flags": ["markers-only"], "age_seconds": 0.0}));
    kafka.laglens("describe markers").run().says("still gets any aborted records").never_says("nothing to do");
}

#[test]
fn a_record_that_waits_for_a_short_window_is_frozen_but_no_fault() {
    shared().stage("one", &[11], &[10]);
    assert_has(&row_over_a_window("one"), json!({"flags": ["frozen", "unassigned"], "status": "ok"}));
    shared().laglens("describe one --window 1s").run().says("too short to tell why");
}

#[test]
fn an_open_transaction_holds_a_consumer_back() {
    let kafka = shared();
    kafka.stage("open", &[200], &[200]);
    let transactions = kafka.transactions("open");
    transactions.open(50);
    let document = kafka.laglens("describe open").json(0);
    assert_has(&rows(&document)[0], json!({"lag": 50, "flags": ["open-transaction", "unassigned"]}));
    assert!(rows(&document)[0]["age_seconds"].is_number() && document["notes"] == json!([]), "{document:#}");
    assert_eq!(kafka.laglens("describe open --stale-after 1ms").json(0)["groups"][0]["status"], "critical");
}

#[test]
fn a_marker_before_an_open_transaction_is_still_held_back() {
    let kafka = shared();
    kafka.stage("open-next", &[0], &[10]);
    let transactions = kafka.transactions("open-next");
    transactions.open(10).commit();
    transactions.open(5);
    assert_has(&row_over_a_window("open-next"), json!({"lag": 6, "flags": ["open-transaction", "unassigned"]}));
}

#[test]
fn a_commit_beyond_an_open_transaction_is_frozen() {
    let kafka = shared();
    kafka.stage("open-past", &[5], &[20]);
    let transactions = kafka.transactions("open-past");
    transactions.open(5);
    kafka.fill("open-past", &[100]);
    let row = row_over_a_window("open-past");
    assert_has(&row, json!({"lag": 90, "flags": ["frozen", "unassigned"]}));
    assert!(row["age_seconds"].is_number(), "{row}");
}

#[test]
fn a_consumer_that_never_commits_is_neither_frozen_nor_stale() {
    let kafka = shared();
    kafka.create("latest", 1, &[]);
    kafka.producer(&[]).write_aged("latest", 0, 10, Duration::from_secs(3600));
    let _member = kafka.member("latest", &[("auto.offset.reset", "latest")], Pace::QUICK);
    kafka.await_members("latest", 1);
    assert_has(&row_over_a_window("latest"), json!({"lag": null, "age_seconds": null, "flags": ["no-commit"]}));
}

#[test]
fn keeping_up_with_transactions_is_ok() {
    let kafka = shared();
    kafka.stage("busy", &[0], &[0]);
    let transactions = kafka.transactions("busy");
    let _member = kafka.member("busy", &[], Pace::QUICK);
    kafka.await_members("busy", 1);
    let _producer = every(100, move || transactions.open(5).commit());
    for line in ["describe busy --window 3s", "describe busy", "describe busy", "describe busy"] {
        let document = kafka.laglens(line).json(0);
        assert_eq!(document["groups"][0]["status"], "ok", "{document:#}");
    }
}

#[test]
fn a_record_that_arrives_late_in_the_window_is_not_frozen() {
    let kafka = shared();
    kafka.stage("idle", &[10], &[10]);
    let document = kafka.laglens("describe idle --json").during(|| kafka.fill("idle", &[1])).exits(0).json();
    assert_has(&rows(&document)[0], json!({"lag": 1, "flags": ["unassigned"]}));
}

#[test]
fn a_paused_partition_is_frozen_with_its_owner() {
    let kafka = shared();
    kafka.stage("paused", &[10, 10, 10], &[0, 0, 0]);
    let _member = kafka.member("paused", &[], Pace { chokes: |partition, _| partition == 1, ..Pace::QUICK });
    kafka.await_lags("paused", json!([0, 10, 0]));
    let quiet = kafka.laglens("describe paused --window 1s").json(0);
    assert_eq!(column(&quiet, "flags"), json!([[], ["frozen"], []]));
    let _producer = kafka.traffic("paused", &[2, 2, 2]);
    let busy = kafka.laglens("describe paused --window 3s").json(0);
    assert_has(&rows(&busy)[1], json!({"flags": ["frozen"], "trend": "growing"}));
    assert_eq!(column(&busy, "flags"), column(&quiet, "flags"));

    // With no option, the past shows the same, and the wait becomes an outage.
    std::thread::sleep(Duration::from_secs(12));
    let document = kafka.laglens("describe paused").json(0);
    assert_eq!(column(&document, "flags"), column(&quiet, "flags"));
    assert_has(&document["groups"][0]["findings"][0], json!({"code": "stuck-partition", "rule": "passed-over"}));
    kafka.laglens("check paused --stale-after 15s").run().exits(1).never_says("sampling");
    kafka.laglens("diagnose paused").run().says("Owned by worker on /127.0.0.1").never_says("sampling");
}

#[test]
fn staying_a_hundred_behind_is_steady() {
    let kafka = shared();
    kafka.stage("behind", &[100], &[0]);
    let (producer, consumer, mut offset) = (kafka.producer(&[]), kafka.consumer("behind", &[]), 0);
    let _both = every(100, move || {
        producer.write("behind", 0, 5);
        offset += 5;
        commit(&consumer, "behind", [(0, offset)]);
    });
    let document = kafka.laglens("describe behind --window 4s").json(0);
    assert_has(&rows(&document)[0], json!({"trend": "steady", "flags": [], "status": "ok"}));
}

#[test]
fn a_commit_that_goes_back_is_rewound() {
    let kafka = shared();
    kafka.stage("back", &[100], &[100]);
    let document = kafka.laglens("describe back --json").during(|| kafka.commit("back", "back", &[20])).exits(0).json();
    assert_has(&rows(&document)[0], json!({"flags": ["rewound"], "consume_rate": null}));
}
