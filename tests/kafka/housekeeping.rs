//! Deleting commits and groups, and seeding new groups.

use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, shared};

fn commits(kafka: &Cluster, name: &str) -> Value {
    column(&kafka.laglens("describe --no-age").arg(name).json(0), "committed_offset")
}

fn exists(kafka: &Cluster, name: &str) -> bool {
    kafka.laglens("--list").run().stdout.lines().any(|line| line == name)
}

#[test]
fn a_running_group_is_cleared_of_a_topic_that_it_has_left() {
    let kafka = shared();
    kafka.stage("moved", &[10], &[10]);
    kafka.create("moved-old", 2, &[]);
    kafka.fill("moved-old", &[10, 10]);
    kafka.commit("moved", "moved-old", &[3, 4]);
    let member = kafka.member("moved", &[], Pace::QUICK);
    kafka.await_members("moved", 1);

    let diagnosis = kafka.laglens("diagnose moved --window 2s --stale-after 1s").json(0);
    let plan =
        diagnosis["groups"][0]["findings"][0]["next_steps"].as_array().unwrap().last().unwrap().as_str().unwrap();
    paste("sh", plan).run().exits(0).says("Add --execute to delete 2 commits").says("only while there are no members");
    kafka.laglens("delete-offsets moved --topic moved --execute").run().exits(1).says("1 member on the chosen topics");
    kafka.laglens("delete-offsets moved --topic moved-odl --execute").run().exits(3);
    kafka.laglens("delete-offsets moved --topic moved-old:7 --execute").run().exits(3).says("no commit on the chosen");
    assert_eq!(commits(kafka, "moved"), json!([10, 3, 4]));

    let first = kafka.laglens("--delete-offsets --group moved --topic moved-old:1").json(0);
    assert_has(&rows(&first)[0], json!({"partition": 1, "old_offset": 4, "new_offset": null, "applied": true}));
    let second = kafka.laglens("delete-offsets --all-groups --topic-regex ^moved-o --execute").json(0);
    assert_eq!(commits(kafka, "moved"), json!([10]));

    drop(member);
    eventually("an empty group", || kafka.laglens("groups moved").json(0)["groups"][0]["state"] == "empty");
    [first, second].iter().for_each(|it| _ = paste("sh", it["undo"].as_str().unwrap()).run().exits(0));
    assert_eq!(commits(kafka, "moved"), json!([10, 3, 4]));
}

#[test]
fn a_deleted_group_comes_back_with_its_metadata() {
    let kafka = shared();
    kafka.stage("retired", &[10, 10], &[3, 99]);
    let mut list = TopicPartitionList::new();
    list.add_partition_offset("retired", 0, Offset::Offset(3)).unwrap();
    list.find_partition("retired", 0).unwrap().set_metadata("stream-time=7");
    kafka.consumer("retired", &[]).commit(&list, CommitMode::Sync).unwrap();
    let metadata = |group| {
        let stored = kafka.consumer(group, &[]).committed_offsets(list.clone(), PATIENCE).unwrap();
        stored.elements()[0].metadata().to_owned()
    };

    kafka.laglens("delete-group retired").run().exits(0).says("Add --execute to delete 1 group");
    kafka.laglens("delete-group retired retierd --execute").run().exits(3).says("Did you mean retired?");
    let deleted = kafka.laglens("delete-group retired --execute").run().exits(0).says("1 of 1 group deleted");
    assert!(!exists(kafka, "retired"));
    kafka.laglens("--delete --group retired").run().exits(3).says("no such group");
    paste("sh", &deleted.suggestion()).run().exits(0);
    assert_eq!((commits(kafka, "retired"), metadata("retired")), (json!([3, 99]), "stream-time=7".to_owned()));

    let copy = "reset-offsets heir --from-group retired --execute";
    kafka.laglens(copy).run().exits(3).says("no such group");
    kafka.laglens("reset-offsets heir --create --from-group retierd --execute").run().exits(3).says("retierd");
    kafka.laglens("reset-offsets heir --create --from-group retired").run().exits(0).says("this creates heir");
    assert!(!exists(kafka, "heir"));
    kafka.laglens(copy).arg("--create").run().exits(0).says("clamped");
    assert_eq!((commits(kafka, "heir"), metadata("heir")), (json!([3, 10]), "stream-time=7".to_owned()));
}

#[test]
fn a_group_with_members_stops_all_unless_it_is_told_to_keep_going() {
    let kafka = shared();
    kafka.stage("purge-live", &[5], &[5]);
    ["purge-a", "purge-b", "purge-kept"].iter().for_each(|group| kafka.commit(group, "purge-live", &[2]));
    let _member = kafka.member("purge-live", &[], Pace::QUICK);
    kafka.await_members("purge-live", 1);
    let choice = "--group-regex ^purge- --exclude-group purge-kept";
    kafka.laglens(&format!("delete-group {choice} --execute")).run().exits(1).says("purge-live has 1 member");
    assert!(exists(kafka, "purge-a"));

    let document = kafka.laglens(&format!("--delete {choice}")).json(1);
    assert_has(&document["groups"][1], json!({"group": "purge-b", "deleted": true}));
    assert!(document["executed"] == true && document["refusals"].to_string().contains("purge-live"), "{document:#}");
    let left = kafka.laglens("--list --group-regex ^purge-").run().stdout;
    assert_eq!(left, "purge-kept\npurge-live\n");

    // A group outlives its last commit for a while.
    kafka.laglens("delete-offsets purge-kept --topic purge-live --execute").run().exits(0);
    kafka.laglens("delete-group purge-kept --execute").run().exits(0).says("nothing to restore").never_says("To undo");
    assert!(!exists(kafka, "purge-kept"));
}

#[test]
fn a_mistake_in_the_choice_changes_nothing() {
    let kafka = shared();
    kafka.stage("slip-a", &[10, 10], &[3, 4]);
    kafka.commit("slip-b", "slip-a", &[5, 6]);
    let delete = "delete-offsets --execute --group-regex ^slip-";
    for (line, exit, says) in [
        ("delete-group --execute --group-regex ^slip- --exclude-group slip-*", 1, "--exclude-group-regex"),
        ("--delete --group-regex ^slip- --exclude-group slip-bb", 1, "slip-bb matches nothing"),
        ("delete-group --execute --group-regex ^slip- --exclude-group-regex ^slip-bb", 1, "matches nothing"),
        (
            "reset-offsets slip-a --all-topics --exclude-topic slip-aa --to-latest --execute",
            1,
            "slip-aa matches nothing",
        ),
        ("reset-offsets slip-b --from-group slip-a --exclude-topic slip-aa --execute", 3, "slip-aa matches nothing"),
        (&format!("{delete} --topic-regex ^slip --exclude-topic slip-aa"), 1, "slip-aa matches nothing"),
        (&format!("{delete} --topic-regex ^slip --exclude-topic slip-*"), 1, "--exclude-topic-regex"),
        (&format!("{delete} --topic slip-a:0,7"), 3, "no such partition"),
        ("reset-offsets slip-a --topic-regex ^spil --to-earliest --execute", 3, "no partition"),
        ("reset-offsets slip-a --all-topics --exclude-topic slip-a --to-earliest --execute", 3, "no partition"),
        ("--delete --group slip-a --dry-run", 0, "Add --execute"),
    ] {
        kafka.laglens(line).run().exits(exit).says(says).says("Nothing was changed");
    }
    let export = "reset-offsets slip-a --all-topics --exclude-topic slip-aa --to-latest --export";
    assert_eq!(kafka.laglens(export).run().exits(1).stdout, "");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "slip-a,slip-a,0,9\nslip-b,slip-a,0,9\n").unwrap();
    let from_file = |line: &str| kafka.laglens(&format!("reset-offsets {line} --from-file")).arg(file.path()).run();
    from_file("--execute --exclude-group slip-bb").exits(2).says("slip-bb matches none of the file's groups");
    from_file("--exclude-group slip-b").exits(0).says("slip-b are left out");
    from_file("--exclude-topic slip-*").exits(2).says("--exclude-topic-regex");
    let narrowed = "reset-offsets slip-c --create --from-group slip-a --only negative --execute";
    kafka.laglens(narrowed).run().exits(0).never_says("creates");
    assert_eq!([commits(kafka, "slip-a"), commits(kafka, "slip-b")], [json!([3, 4]), json!([5, 6])]);
}

#[test]
fn an_undo_finds_its_way_around_a_topic_that_is_gone() {
    let kafka = shared();
    kafka.stage("tidied", &[10], &[3]);
    kafka.create("tidied-old", 1, &[]);
    kafka.commit("tidied", "tidied-old", &[0]);
    let deleted = kafka.laglens("--delete --group tidied --group tidied-too").run().exits(3).never_says("1 of 1");
    kafka.delete("tidied-old");
    let undone = paste("sh", &deleted.suggestion()).run().exits(3).says("The undo goes on without it");
    assert_eq!(undone.stderr.matches("error:").count(), 1, "{undone}");
    assert_eq!(commits(kafka, "tidied"), json!([3]));
}

#[test]
fn a_group_is_seeded_on_a_cluster_that_has_had_none() {
    let kafka = Cluster::start(Kind::chosen(), |_| String::new());
    kafka.create("fresh", 2, &[]);
    kafka.fill("fresh", &[5, 8]);
    let seed = "reset-offsets first --topic fresh --to-offset 4";
    kafka.laglens(seed).arg("--execute").run().exits(3);
    kafka.laglens(seed).arg("--create").run().exits(0);
    assert_eq!(kafka.partition_count("__consumer_offsets"), 0);
    kafka.laglens(seed).arg("--create").arg("--execute").run().exits(0).says("2 of 2");
    assert_eq!(commits(&kafka, "first"), json!([4, 4]));
}

#[test]
fn patterns_choose_topics_on_a_real_broker() {
    let kafka = shared();
    kafka.stage("pat.a", &[10], &[1]);
    for topic in ["pat.b", "pat.unread"] {
        kafka.create(topic, 1, &[]);
    }
    kafka.commit("pat.a", "pat.b", &[0]);
    kafka.commit("pat.*", "pat.b", &[0]);
    let topics = |line: &str| column(&kafka.laglens(line).json(0), "topic");
    assert_eq!(topics("describe pat.a --topic pat.a --topic-regex b$"), json!(["pat.a", "pat.b"]));
    assert_eq!(topics("reset-offsets pat.a --topic-regex ^pat --exclude-topic-regex b$ --to-latest"), json!(["pat.a"]));
    let document = kafka.laglens("topic --topic-regex ^pat[.] --exclude-topic pat.a --exclude-group pat.*").json(0);
    assert_has(&document["topics"][1], json!({"topic": "pat.unread", "groups": []}));
    assert_eq!((document["topics"][0]["groups"].as_array().unwrap().len(), &document["notes"]), (1, &json!([])));
    for line in ["topic", "replicas", "groups", "delete-offsets pat.a"] {
        assert_eq!(kafka.laglens(line).arg("--topic-regex=^pta").json(3)["errors"][0]["kind"], "no-match", "{line}");
    }
}
