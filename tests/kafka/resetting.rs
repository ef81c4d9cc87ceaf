//! `reset-offsets`, beside Kafka's own tool.

use std::collections::BTreeSet;
use std::time::Duration;

use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, shared};

const THEIRS: &str = "consumer.group.ConsumerGroupCommand --reset-offsets";

fn commits(name: &str) -> Value {
    column(&shared().laglens("describe --no-age").arg(name).json(0), "committed_offset")
}

fn lines(csv: &str) -> BTreeSet<String> {
    csv.lines().filter(|line| line.contains("modes")).map(|line| line.replace('"', "")).collect()
}

#[test]
fn every_mode_plans_what_kafkas_tool_plans() {
    let (kafka, folder) = (shared(), tempfile::tempdir().unwrap());
    kafka.create("modes", 5, &[]);
    let producer = kafka.producer(&[]);
    for (partition, hours) in (0..4).flat_map(|partition| [(partition, 5), (partition, 3), (partition, 1)]) {
        producer.write_aged("modes", partition, 20 + i64::from(partition), Duration::from_secs(hours * 3600));
    }
    kafka.delete_records("modes", 1, 30);
    // In range, expired, negative, and two without a commit.
    kafka.commit("modes", "modes", &[25, 5, 500]);
    kafka.commit("modes-too", "modes", &[1, 2]);
    let then = format!("{:.3}", jiff::Timestamp::now() - Duration::from_secs(4 * 3600)).replace('Z', "");
    let (three, four) = (folder.path().join("three.csv"), folder.path().join("four.csv"));
    std::fs::write(&three, "modes,0,7\nmodes,1,3\nmodes,3,9999\n").unwrap();
    std::fs::write(&four, "modes,modes,0,7\nmodes-too,modes,1,45\n").unwrap();
    for mode in [
        "--all-topics --to-earliest",
        "--topic modes --to-latest",
        "--topic modes --to-current",
        "--topic modes:1,3,4 --to-offset 22",
        "--all-topics --shift-by -10",
        "--group modes-too --all-topics --shift-by 40",
        &format!("--topic modes --to-datetime {then}"),
        &format!("--topic modes --to-datetime {then}-02:00"),
        "--topic modes --to-datetime 2099-01-01T00:00:00.000Z",
        "--topic modes --by-duration PT2H",
        &format!("--from-file {}", three.display()),
        &format!("--group modes-too --from-file {}", four.display()),
    ] {
        let theirs = lines(&kafka.tool(&format!("{THEIRS} --group modes {mode} --dry-run --export")).stdout);
        let ours = kafka.laglens(&format!("--reset-offsets --group modes {mode} --dry-run --export")).run().exits(0);
        assert!(theirs.len() >= 2, "{mode}");
        assert_eq!(lines(&ours.stdout), theirs, "{mode}");
    }
    assert_eq!(commits("modes"), json!([25, 5, 500, null, null]));
}

#[test]
fn files_pass_both_ways() {
    let (kafka, folder) = (shared(), tempfile::tempdir().unwrap());
    let (name, file) = ("a-name-that-is-long-enough-to-be-quoted", folder.path().join("plan.csv"));
    kafka.stage(name, &[10, 10], &[1, 2]);
    std::fs::write(
        &file,
        kafka.laglens(&format!("reset-offsets {name} --all-topics --shift-by 3 --export")).run().exits(0).stdout,
    )
    .unwrap();
    kafka.tool(&format!("{THEIRS} --group {name} --from-file {} --execute", file.display()));
    assert_eq!(commits(name), json!([4, 5]));
    std::fs::write(
        &file,
        kafka.tool(&format!("{THEIRS} --group {name} --all-topics --shift-by 3 --dry-run --export")).stdout,
    )
    .unwrap();
    kafka.laglens(&format!("reset-offsets {name} --execute --from-file")).arg(&file).run().exits(0);
    assert_eq!(commits(name), json!([7, 8]));
}

#[test]
fn the_undo_gives_back_exactly_what_was() {
    let kafka = shared();
    kafka.stage("undo", &[100; 4], &[25, 5, 500]);
    kafka.delete_records("undo", 1, 30);
    let (consumer, mut list) = (kafka.consumer("undo", &[]), TopicPartitionList::new());
    list.add_partition_offset("undo", 0, Offset::Offset(25)).unwrap();
    list.find_partition("undo", 0).unwrap().set_metadata("stream time");
    consumer.commit(&list, CommitMode::Sync).unwrap();

    let run = kafka.laglens("reset-offsets undo --topic undo --to-offset 20 --execute").run().exits(0);
    assert_eq!(commits("undo"), json!([20, 30, 20, 20]));
    let run =
        run.says("was clamped").says("handled twice").says("no commit on undo/3 before").says("without membership");
    paste("sh", &run.suggestion()).run().exits(0).says("4 of 4");
    assert_eq!(commits("undo"), json!([25, 5, 500, null]));
    assert_eq!(consumer.committed_offsets(list, PATIENCE).unwrap().elements()[0].metadata(), "stream time");
}

#[test]
fn a_group_that_is_in_use_is_refused() {
    let kafka = shared();
    kafka.stage("in-use", &[1000], &[4]);
    let reset = || kafka.laglens("reset-offsets in-use --all-topics --to-latest --execute").run().exits(1);
    let member = kafka.member("in-use", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("in-use", 1);
    reset().says("has 1 member: worker on /127.0.0.1");
    kafka.laglens("reset-offsets in-use --all-topics --to-latest").run().exits(0).says("would be refused");
    drop(member);
    assert_eq!(commits("in-use"), json!([4]));
    let (consumer, mut offset) = (kafka.consumer("in-use", &[]), 4);
    let _job = every(300, move || {
        offset += 1;
        commit(&consumer, "in-use", [(0, offset)]);
    });
    reset().says("add --force");
}

#[test]
fn a_mistyped_name_creates_nothing() {
    let kafka = shared();
    kafka.stage("typed", &[10], &[4]);
    for (line, words) in [
        ("tpyed --topic typed", "no such group"),
        ("typed --topic typed --topic tpyed", "no such topic"),
        ("typed --topic typed:0,9", "no such partition"),
    ] {
        kafka.laglens(&format!("reset-offsets {line} --to-latest --execute")).run().exits(3).says(words);
    }
    kafka.laglens("--list").run().never_says("tpyed");
    assert_eq!((kafka.partition_count("tpyed"), commits("typed")), (0, json!([4])));
}

#[test]
fn skip_record_steps_over_exactly_one() {
    let kafka = shared();
    kafka.stage("skip", &[0], &[2]);
    let transactions = kafka.transactions("skip");
    transactions.open(2).commit();
    kafka.await_lags("skip", json!([1]));
    let skip = || kafka.laglens("reset-offsets skip --topic skip:0 --skip-record --execute").run();
    skip().exits(1).says("none to skip");
    transactions.open(2);
    skip().exits(1).says("open transaction");
    transactions.commit();
    kafka.await_lags("skip", json!([4]));
    skip().exits(0).says("the record at offset 3").never_says("aborted");
    assert_eq!(commits("skip"), json!([4]));
}

#[test]
fn a_suggested_skip_that_is_typed_twice_loses_one_record() {
    let kafka = shared();
    kafka.stage("twice", &[0], &[0]);
    let consumer = kafka.member("twice", &[], Pace { chokes: |_, offset| offset == 3, ..Pace::QUICK });
    kafka.fill("twice", &[9]);
    kafka.await_lags("twice", json!([6]));
    let mut suggested = String::new();
    eventually("a skip to be suggested", || {
        let run = kafka.laglens("diagnose twice --window 1s --stale-after 1s").run();
        let skip = run.stdout.lines().find(|line| line.contains("--skip-record --expect-offset 3"));
        suggested = skip.unwrap_or_default().replacen("$ ", "", 1);
        skip.is_some()
    });
    drop(consumer);
    let skip = || paste("bash", &format!("{suggested} --execute")).run();
    eventually("the member to leave", || skip().code == Some(0));
    skip().exits(1).says("its commit is 4, and not 3 as expected");
    assert_eq!(commits("twice"), json!([4]));
}

#[test]
fn skip_record_skips_the_least_that_any_isolation_level_needs() {
    let kafka = shared();
    kafka.stage("aborted", &[0], &[0]);
    let transactions = kafka.transactions("aborted");
    transactions.open(5).abort();
    kafka.await_lags("aborted", json!([6]));
    let skip = || kafka.laglens("reset-offsets aborted --topic aborted:0 --skip-record --json").run().exits(0);
    for sound_records in [0, 1] {
        kafka.fill("aborted", &[sound_records]);
        let plan = skip().says("that record was aborted").says("aborted records use --to-offset 6").json();
        assert_eq!(column(&plan, "new_offset"), json!([1]));
    }
    let member = kafka.member("aborted", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("aborted", 1);
    kafka
        .laglens("diagnose aborted --window 1s --stale-after 1ms")
        .run()
        .says("may be stuck on one of them")
        .says("the next one, aborted or not");
    drop(member);
    kafka.delete_records("aborted", 0, 6);
    kafka.laglens("reset-offsets aborted --topic aborted:0 --skip-record").run().exits(1).says("Use --to-earliest");
    kafka.laglens("diagnose aborted --window 1s").run().says("data-expired").never_says("--skip-record");
}

#[test]
fn all_groups_export_and_import_as_in_kafkas_tool() {
    let (kafka, file) = (Cluster::start(Kind::chosen(), |_| String::new()), tempfile::NamedTempFile::new().unwrap());
    kafka.stage("modes", &[10], &[4]);
    std::fs::write(&file, "modes,modes,0,7\n").unwrap();
    for mode in ["--all-topics --to-latest".to_owned(), format!("--from-file {}", file.path().display())] {
        let options = format!("--all-groups {mode} --dry-run --export");
        let ours = kafka.laglens(&format!("--reset-offsets {options}")).run().exits(0).says("modes,modes,0,");
        assert_eq!(lines(&ours.stdout), lines(&kafka.tool(&format!("{THEIRS} {options}")).stdout));
    }
}

#[test]
fn the_commands_that_diagnose_suggests_lead_to_a_healthy_group() {
    let kafka = shared();
    let pace = Pace { chokes: |partition, offset| (partition, offset) == (1, 5), ..Pace::QUICK };
    let suggested = |name: &str| {
        let document = kafka.laglens("diagnose --window 5s --interval 500ms --stale-after 3s").arg(name).json(0);
        let steps = document["groups"][0]["findings"][0]["next_steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| step.as_str().unwrap().to_owned());
        steps.filter(|step| step.starts_with("laglens reset-offsets")).collect::<Vec<_>>()
    };
    kafka.stage("cure-pill", &[9, 9], &[0, 0]);
    let live = (kafka.member("cure-pill", &[], pace), kafka.traffic("cure-pill", &[1, 1]));
    eventually("the pill", || commits("cure-pill")[1] == 5);
    let for_pill = suggested("cure-pill");
    drop(live);
    kafka.stage("cure-negative", &[9, 3], &[500, 3]);
    for (name, commands) in [("cure-pill", for_pill), ("cure-negative", suggested("cure-negative"))] {
        assert_eq!(commands.len(), 1, "{commands:?}");
        paste("sh", &commands[0]).run().exits(0).says("Nothing was changed").says("--execute");
        paste("sh", &format!("{} --execute", commands[0])).run().exits(0).says("1 of 1 partition read back");
        let _member = kafka.member(name, &[], pace);
        kafka.await_lags(name, json!([0, 0]));
        assert_has(
            &kafka.laglens("diagnose --window 1s").arg(name).json(0)["groups"][0],
            json!({"status": "ok", "findings": []}),
        );
    }
}
