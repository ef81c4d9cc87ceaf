//! What a reset does when things go wrong. Its modes are tested against Apache Kafka.

use rdkafka::types::RDKafkaApiKey as Api;
use rdkafka::types::RDKafkaRespErr::*;
use serde_json::{Value, json};

use crate::common::*;
use crate::mock::Mock;

fn commits(mock: &Mock) -> Value {
    column(&mock.laglens("describe g --topic t --no-age").json(0), "committed_offset")
}

#[test]
fn without_execute_it_only_shows_the_plan() {
    let mock = Mock::mixed();
    let plan = mock
        .laglens("reset-offsets g --topic t --to-offset 20")
        .run()
        .says(&format!("cluster: {}, id ", mock.bootstrap));
    insta::assert_snapshot!(regex::Regex::new("cluster: .*").unwrap().replace(&plan.to_string(), "cluster: CLUSTER"));
    assert_eq!(
        mock.laglens("reset-offsets g --topic t:1,2 --shift-by -40 --export").run().exits(0).stdout,
        "t,1,0\nt,2,100\n"
    );
    assert_eq!(
        column(&mock.laglens("reset-offsets g --topic t --only negative --to-latest").json(0), "partition"),
        json!([2])
    );
    assert_eq!(commits(&mock), json!([10, 30, 150, null]));
}

#[test]
fn bad_usage_is_refused_before_any_look() {
    for (line, words) in [
        ("g --all-topics", "--to-earliest"),
        ("g --to-latest", "no topic was named"),
        ("--all-topics --to-latest", "no group was named"),
        ("g --all-topics --to-latest --to-earliest", "cannot be used with"),
        ("g --all-topics --to-latest --dry-run --execute", "cannot be used with"),
        ("g --topic t --skip-record", "one partition"),
        ("g --topic t:a --to-latest", "like orders:0,2"),
        ("g --topic t --to-datetime 01/02/2026", "it is not a time"),
        ("g --from-file nowhere.csv", "cannot read"),
    ] {
        laglens(&format!("reset-offsets -b 127.0.0.1:1 {line}")).run().exits(2).says(words);
    }
}

#[test]
fn no_write_takes_more_than_its_command_line_seems_to_say() {
    for command in
        ["reset-offsets --to-latest --topic-regex=t", "delete-offsets --topic-regex=t", "delete-group", "--delete"]
    {
        for (choice, words) in [
            ("--group-regex=", "--group-regex is empty"),
            ("--group-regex=^", "matches the empty string"),
            ("--group-regex=^a|", "matches the empty string"),
            ("--group-regex=^a --group-regex=.*", "matches the empty string"),
            ("--all-groups --group-regex=^a", "Remove one of the two"),
            ("--all-groups --group a", "Remove one of the two"),
            ("--group=", "it is empty"),
            ("", "no group was named"),
        ] {
            laglens(&format!("{command} {choice} --execute -b 127.0.0.1:1")).run().exits(2).says(words);
        }
    }
    for command in ["reset-offsets --to-latest", "delete-offsets"] {
        laglens(&format!("{command} g --topic-regex=^ -b 127.0.0.1:1")).run().exits(2).says("matches the empty string");
    }
    laglens("groups --group-regex= -b 127.0.0.1:1").run().exits(2).says("--group-regex is empty");
}

#[test]
fn a_large_file_is_read_whole_or_refused_at_its_first_bad_line() {
    let (mock, file) = (Mock::with(1, &[10], &[4]), tempfile::NamedTempFile::new().unwrap());
    let plan = |content: String| {
        std::fs::write(&file, content).unwrap();
        mock.laglens("reset-offsets g --export --from-file").arg(file.path()).run()
    };
    let others: String = (0..100_000).map(|number| format!("größe-{number},t,0,1\n")).collect();
    assert_eq!(plan(others + "g,t,0,7\n").exits(0).stdout, "t,0,7\n");
    let run =
        plan(format!("Ann,{0},Oslo\n", "x".repeat(30_000)).repeat(300)).exits(2).says("line 1: the partition 'xxx");
    assert!(run.stderr.len() < 400, "{run}");
}

#[test]
fn no_backup_no_write() {
    let (mock, folder) = (Mock::with(1, &[10], &[4]), tempfile::tempdir().unwrap());
    let taken = folder.path().join("taken");
    std::fs::write(&taken, "mine").unwrap();
    for path in [&taken, &folder.path().join("no/such")] {
        mock.laglens("reset-offsets g --topic t --to-latest --execute --backup")
            .arg(path)
            .run()
            .exits(1)
            .says("cannot be written");
    }
    assert_eq!((commits(&mock), std::fs::read_to_string(taken).unwrap()), (json!([4]), "mine".to_owned()));
}

#[test]
fn a_partition_that_cannot_be_measured_stops_it() {
    let mock = Mock::with(2, &[10, 10], &[4, 4]);
    mock.cluster.broker_down(2).unwrap();
    assert_eq!(mock.laglens("reset-offsets g --topic t --to-latest --export").run().exits(3).stdout, "");
    assert_has(
        &mock.laglens("reset-offsets g --topic t --to-latest --execute").json(1),
        json!({"executed": false, "backup": null}),
    );
    mock.cluster.broker_up(2).unwrap();
    assert_eq!(commits(&mock), json!([4, 4]));
}

#[test]
fn a_write_that_takes_for_some_says_which() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.commit("h", "t", &[5]);
    let denial = RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
    let reset = || mock.laglens("reset-offsets g h --topic t --to-latest --execute");
    mock.cluster.request_errors(Api::OffsetCommit, &[denial; 2]);
    reset().run().exits(1).says("Ask for the Read right on the group").says("Nothing was changed");
    mock.cluster.request_errors(Api::OffsetCommit, &[denial]);
    let document = reset().json(3);
    let applied = ["g", "h"].map(|name| group(&document, name)["partitions"][0]["applied"].as_bool().unwrap());
    assert_ne!(applied[0], applied[1], "{document:#}");
    assert!(document["undo"].is_string());
}

#[test]
fn a_backup_of_version_1_restores_exactly_and_only_on_its_cluster() {
    let (mock, folder) = (Mock::mixed(), tempfile::tempdir().unwrap());
    let (stored, file) = (include_str!("../fixtures/backup-v1.json"), folder.path().join("backup"));
    let undo = |content: &str, line: &str| {
        std::fs::write(&file, content).unwrap();
        mock.laglens(&format!("reset-offsets {line}")).arg(&file)
    };
    undo(stored, "--undo").run().exits(2).says("the backup is of cluster");
    undo(stored, "g --from-file").run().exits(2).says("Restore it with --undo");
    undo(&stored.replace("\"version\": 1", "\"version\": 2"), "--undo").run().exits(2).says("Upgrade laglens");
    undo(&stored.replace("\"offset\": 7,", ""), "--undo").run().exits(2).says("damaged");
    let mut anywhere: Value = serde_json::from_str(stored).unwrap();
    anywhere["cluster_id"] = Value::Null;
    assert_eq!(column(&undo(&anywhere.to_string(), "--undo").json(0), "new_offset"), json!([7, 900, null]));
    undo(&anywhere.to_string(), "--topic t:3 --execute --undo").run().exits(3).says("no offset to take");
}
