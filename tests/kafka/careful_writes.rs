//! What stops a write, and what must not.

use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, shared};

const UNSEEN: &str = "without membership";

#[test]
fn a_job_without_membership_stops_a_write_unless_it_is_forced() {
    let kafka = shared();
    kafka.stage("job", &[1000], &[0]);
    let undo = kafka.laglens("reset-offsets job --all-topics --to-offset 1 --execute").run().exits(0).suggestion();
    let (consumer, mut offset) = (kafka.consumer("job", &[]), 1);
    let _job = every(5000, move || {
        offset += 1;
        commit(&consumer, "job", [(0, offset)]);
    });
    let await_commit = || {
        let offset = || column(&kafka.laglens("describe job --no-age").json(0), "committed_offset");
        let before = offset();
        eventually("the next commit", || offset() != before);
    };
    (0..3).for_each(|_| await_commit());
    let lines = ["reset-offsets job --all-topics --to-latest", "delete-group job", "delete-offsets job --topic job"];
    for running in lines.map(|line| kafka.laglens(line).arg("--execute").spawn()) {
        running.finish().exits(1).says("commits to job every").says("--force").says("Nothing was changed");
    }
    await_commit();
    paste("sh", &undo).run().says("the old commits are saved").never_says("--force");
    kafka.laglens(lines[0]).arg("--execute").arg("--force").run().says("the old commits are saved");
}

#[test]
fn members_that_have_just_left_and_repeated_resets_stop_nothing() {
    let kafka = shared();
    kafka.stage("repeated", &[1000], &[0]);
    let member = kafka.member("repeated", &[], Pace { rate: 10.0, ..Pace::QUICK });
    eventually("some commits", || {
        rows(&kafka.laglens("describe repeated").json(0))[0]["committed_offset"].as_i64() > Some(30)
    });
    drop(member);
    let reset =
        |target: &str| kafka.laglens(&format!("reset-offsets repeated --all-topics {target} --execute")).run().exits(0);
    reset("--to-offset 100").never_says(UNSEEN).never_says("expire");
    (0..6).for_each(|_| drop(reset("--shift-by 1")));
    kafka.await_lags("repeated", json!([894]));
}

#[test]
fn an_exact_copy_of_a_commit_keeps_its_leader_epoch() {
    let kafka = shared();
    kafka.stage("epoch", &[10], &[0]);
    kafka.commit_with_epoch("epoch", "epoch", 4, 0);
    let epoch = |group: &str| {
        let table = kafka.laglens("--describe --verbose --group").arg(group).run().exits(0).stdout;
        table.lines().last().unwrap().split_whitespace().nth(3).unwrap().to_owned()
    };
    kafka.laglens("reset-offsets epoch-copy --create --from-group epoch --execute").run().exits(0);
    let reset = kafka.laglens("reset-offsets epoch --all-topics --to-latest --execute").run().exits(0);
    assert_eq!(["epoch-copy", "epoch"].map(epoch), ["0", "-"]);
    paste("sh", &reset.suggestion()).run().exits(0);
    assert_eq!(epoch("epoch"), "0");
}

#[test]
fn an_undo_restores_every_group_that_it_can() {
    let kafka = Cluster::start(Kind::chosen(), |_| String::new());
    kafka.stage("back", &[10], &[3]);
    kafka.stage("joined", &[10], &[4]);
    kafka.commit_with_epoch("", "back", 5, 0);
    let deleted = kafka.laglens("delete-group --all-groups --execute").run().exits(0).says("3 of 3 groups deleted");
    assert_eq!(kafka.laglens("--list").run().exits(0).stdout, "");
    let _member = kafka.member("joined", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("joined", 1);
    paste("sh", &deleted.suggestion()).run().exits(1).says("joined has 1 member").says("applied in part");
    let document = kafka.laglens("describe --all-groups").json(0);
    assert_eq!(["", "back"].map(|name| group(&document, name)["total_lag"].clone()), [5, 7]);
}

#[test]
fn a_plan_warns_of_an_expiry_that_a_reset_does_not_put_off() {
    let kafka = Cluster::start(Kind::chosen(), |_| "offsets.retention.minutes=10\n".to_owned());
    kafka.stage("brief", &[10], &[0]);
    kafka.commit("never-joined", "brief", &[0]);
    let member = kafka.member("brief", &[], Pace::QUICK);
    kafka.await_lags("brief", json!([0]));
    drop(member);
    let plan = |group: &str| kafka.laglens("reset-offsets --all-topics --to-earliest").arg(group).run().exits(0);
    plan("brief").says("the commits of brief may expire in ");
    plan("never-joined").never_says("expire");
}

#[test]
fn a_plan_warns_that_it_clears_metadata_and_does_not_move_it() {
    let kafka = shared();
    kafka.stage("noted", &[10, 10], &[3, 3]);
    let (consumer, mut list) = (kafka.consumer("noted", &[]), TopicPartitionList::new());
    list.add_partition_offset("noted", 0, Offset::Offset(3)).unwrap();
    list.find_partition("noted", 0).unwrap().set_metadata("done: 5 to 9");
    consumer.commit(&list, CommitMode::Sync).unwrap();
    let metadata = || consumer.committed_offsets(list.clone(), PATIENCE).unwrap().elements()[0].metadata().to_owned();

    kafka.laglens("reset-offsets noted --topic noted:1 --to-latest").run().exits(0).never_says("metadata");
    kafka.laglens("reset-offsets noted --all-topics --to-latest").run().exits(0).says("metadata");
    let skip = kafka.laglens("reset-offsets noted --topic noted:0 --skip-record --execute").run();
    let undo = skip.exits(0).says("metadata").suggestion();
    assert_eq!(metadata(), "");
    paste("sh", &undo).run().exits(0);
    assert_eq!(metadata(), "done: 5 to 9");
}

#[test]
fn a_plan_says_how_far_back_a_short_log_reaches() {
    let kafka = shared();
    kafka.create("short-log", 1, &[]);
    for minutes in [180, 30, 10] {
        kafka.producer(&[]).write_aged("short-log", 0, 5, Duration::from_mins(minutes));
    }
    kafka.commit("short-log", "short-log", &[15]);
    kafka.delete_records("short-log", 0, 5);
    let plan = |length: &str| kafka.laglens("reset-offsets short-log --all-topics --by-duration").arg(length).run();
    plan("2h").exits(0).says("does not reach back").says("30m");
    plan("20m").exits(0).never_says("reach back");
}
