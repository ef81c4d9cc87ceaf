//! Groups in each state and of each kind.

use std::time::Duration;

use rdkafka::consumer::Consumer;
use serde_json::json;

use crate::common::*;
use crate::stage::{Pace, shared};

pub fn shows_state_members_and_owners(name: &'static str, protocol: &str) {
    let kafka = shared();
    kafka.stage(name, &[10, 10], &[0, 0]);
    let pace = Pace { chokes: |_, offset| offset >= 7, ..Pace::QUICK };
    let _member = kafka.member(name, &[("group.protocol", protocol), ("group.instance.id", "pod-0")], pace);
    kafka.await_members(name, 1);
    kafka.await_lags(name, json!([3, 3]));
    for choice in [name.to_owned(), format!("--group-regex ^{name}$")] {
        let document = kafka.laglens(&format!("describe {choice}")).json(0);
        let expected = json!({"state": "stable", "member_count": 1, "protocol": protocol, "status": "ok"});
        assert_has(&document["groups"][0], expected);
        let owner = json!({"client_id": "worker", "instance_id": "pod-0", "host": "/127.0.0.1"});
        assert_has(&rows(&document)[1]["owner"], owner);
    }
    let members = kafka.laglens(&format!("describe {name} --members")).json(0);
    assert_eq!(members["groups"][0]["members"][0]["subscription"], json!([name]));
    kafka.laglens(&format!("describe {name} --members")).run().exits(0).says(&format!("6  ok      {name}:0-1"));
    kafka.laglens("--list --state Stable --type").arg(protocol).run().exits(0).says(name);
    let other = if protocol == "classic" { "consumer" } else { "classic" };
    kafka.laglens("--list --type").arg(other).run().exits(0).never_says(name);
}

#[test]
fn a_classic_group_shows_state_members_and_owners() {
    shows_state_members_and_owners("live-classic", "classic");
}

#[test]
fn a_consumer_that_left_leaves_unassigned_lag() {
    let kafka = shared();
    kafka.stage("left", &[10], &[0]);
    let member = kafka.member("left", &[], Pace::QUICK);
    kafka.await_lags("left", json!([0]));
    drop(member);
    kafka.fill("left", &[50]);
    let expected = json!({"state": "empty", "member_count": 0, "total_lag": 50, "flags": ["unassigned"]});
    assert_has(&kafka.laglens("describe left").json(0)["groups"][0], expected);
    kafka.laglens("describe left").run().says("without membership");
}

#[test]
fn a_consumer_without_membership_is_alive_over_a_window() {
    let kafka = shared();
    kafka.stage("flink", &[1000], &[0]);
    let (consumer, mut offset) = (kafka.consumer("flink", &[]), 0);
    let _job = every(1000, move || {
        offset += 5;
        commit(&consumer, "flink", [(0, offset)]);
    });
    let document = kafka.laglens("groups --group-regex ^flink$ --window 3s").json(0);
    assert_has(&document["groups"][0], json!({"state": "empty", "flags": [], "status": "ok"}));
}

#[test]
fn a_topic_that_members_left_is_unassigned_and_can_be_excluded() {
    let kafka = shared();
    kafka.stage("two-a", &[5], &[5]);
    kafka.stage("two-b", &[5], &[5]);
    kafka.commit("two-a", "two-b", &[1]);
    let _member = kafka.member("two-a", &[], Pace::QUICK);
    kafka.await_members("two-a", 1);
    assert_eq!(column(&kafka.laglens("describe two-a").json(0), "flags"), json!([[], ["unassigned"]]));
    assert_eq!(column(&kafka.laglens("describe two-a --exclude-topic two-b").json(0), "topic"), json!(["two-a"]));
}

#[test]
fn a_group_in_mid_rebalance_keeps_its_lag() {
    let kafka = shared();
    kafka.stage("moving", &[10, 10], &[4, 4]);
    let first = kafka.consumer("moving", &[("heartbeat.interval.ms", "200")]);
    first.subscribe(&["moving"]).unwrap();
    eventually("a record", || first.poll(Duration::from_millis(100)).is_some());
    // The first no longer polls, so the rebalance that the second starts cannot end.
    let _second = kafka.member("moving", &[], Pace { rate: 0.0, ..Pace::QUICK });
    let look = || kafka.laglens("describe moving").json(0);
    eventually("a rebalance", || look()["groups"][0]["state"] == "preparing-rebalance");
    assert_has(&look()["groups"][0], json!({"member_count": 2, "total_lag": 12, "complete": true}));
    drop(first);
}

#[test]
fn a_connect_group_is_counted_and_is_never_lag_zero() {
    let kafka = shared();
    kafka.stage("connect-plain", &[5], &[1]);
    kafka.join("connect", "connect", b"");
    let note = "1 group without offsets is left out: connect (connect).";
    for flag in ["", "--no-direct"] {
        let named = kafka.laglens(&format!("describe connect {flag}")).json(3);
        assert_eq!((&named["groups"], &named["errors"][0]["kind"]), (&json!([]), &json!("not-consumer-group")));
        let document = kafka.laglens(&format!("groups --group-regex ^connect {flag}")).json(0);
        assert_eq!((document["groups"].as_array().unwrap().len(), &document["notes"]), (1, &json!([note])));
        assert_has(&document["groups"][0], json!({"group": "connect-plain", "total_lag": 4}));
        let list = kafka.laglens(&format!("groups --list --group-regex ^connect {flag}")).run().exits(0).says(note);
        assert_eq!(list.stdout, "connect-plain\n");
    }
}

#[test]
fn a_gate_says_which_groups_it_did_not_judge() {
    let kafka = shared();
    kafka.stage("judged", &[5], &[5]);
    kafka.join("judged-not", "consumer", b"");
    let run = kafka.laglens("check --group-regex ^judged --max-lag 0").run().exits(0);
    let last = "passed: 1 partition of 1 group. Not judged: 1 group with no partition to be seen (judged-not).";
    assert_eq!(run.stdout.lines().last(), Some(last), "{run}");
}

#[test]
fn names_that_print_alike_are_two_series() {
    let kafka = shared();
    kafka.create("twin", 1, &[]);
    ["twin\tb", r"twin\tb"].iter().for_each(|name| kafka.commit(name, "twin", &[0]));
    let run = kafka.laglens("groups --group-regex ^twin -o prometheus").run().exits(0);
    run.says(r#"_lag{consumergroup="twin\\u{9}b","#).says(r#"_lag{consumergroup="twin\\tb","#);
}

#[test]
fn a_damaged_assignment_is_not_blamed_on_the_broker() {
    let kafka = shared();
    for (number, assignment) in
        [&[0, 0, 0, 0, 0, 1, 0, 9, b't'][..], &[0], &[0, 0, 127, 255, 255, 255]].into_iter().enumerate()
    {
        let name = format!("garbled-{number}");
        kafka.stage(&name, &[5], &[1]);
        kafka.join(&name, "consumer", assignment);
        let run = kafka.laglens("describe --json").arg(&name).run().exits(3);
        let document = run.says("cannot decode a member's assignment").never_says("the broker").json();
        assert_eq!(column(&document, "lag"), json!([4]));
        assert_has(&document["errors"][0], json!({"kind": "client", "broker": null}));
    }
}

#[test]
fn looking_changes_nothing() {
    let kafka = shared();
    kafka.stage("watched", &[20, 20], &[5, 5]);
    let _member = kafka.member("watched", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("watched", 1);
    let theirs = || kafka.tool("consumer.group.ConsumerGroupCommand --describe --group watched --verbose").stdout;
    let before = theirs();
    for _ in 0..100 {
        let document = kafka
            .laglens("describe watched -X group.id=watched -X enable.auto.commit=true -X auto.commit.interval.ms=1")
            .json(0);
        assert!(rows(&document)[0]["age_seconds"].as_f64() > Some(0.0));
    }
    assert_eq!(theirs(), before);
    kafka.tool("GroupsCommand --list").says("watched").never_says("laglens");
}
