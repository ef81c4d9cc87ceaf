//! Records that MirrorMaker 2 wrote, and others in their format, on a second mock cluster.

use std::time::Duration;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::json;

use crate::common::*;
use crate::mock::{Mock, dead_address};

const OFFSETS: &str = "mm2-offsets.east.internal";

struct Clusters {
    source: Mock,
    target: Mock,
}

impl Clusters {
    /// Each of the three partitions of the source's topic `t` has 100 records of this age.
    fn new(seconds: u64) -> Self {
        let (source, target) = (Mock::with(1, &[0, 0, 0], &[0]), Mock::with(1, &[0], &[0]));
        (0..3).for_each(|partition| source.producer(&[]).write_aged("t", partition, 100, Duration::from_secs(seconds)));
        target.cluster.create_topic(OFFSETS, 2, 1).unwrap();
        Self { source, target }
    }

    fn write(&self, topic: &str, key: &str, value: Option<&str>, age: i64) {
        let time = jiff::Timestamp::now().as_millisecond() - 1000 * age;
        let record = BaseRecord { payload: value, ..BaseRecord::to(topic).key(key).timestamp(time) };
        self.target.producer(&[]).send([record]);
    }

    fn store(&self, partition: i32, last_copied: i64, age: i64) {
        self.write(OFFSETS, &key("east", partition), Some(&format!(r#"{{"offset":{last_copied}}}"#)), age);
    }

    /// A task has stored the partition's offset five times, a minute apart.
    fn run_task(&self, partition: i32, seconds_since_last: i64) {
        (0..5).for_each(|flush| self.store(partition, 10 * flush, seconds_since_last + 60 * (4 - flush)));
    }

    fn run(&self, line: &str) -> Laglens {
        self.source.laglens(&format!("{line} --mirror-to {}", self.target.bootstrap))
    }
}

fn key(alias: &str, partition: i32) -> String {
    format!(r#"["MirrorSourceConnector",{{"cluster":"{alias}","partition":{partition},"topic":"t"}}]"#)
}

#[test]
fn mirror_makers_own_records_give_the_next_offsets_to_copy() {
    let clusters = Clusters::new(0);
    for (topic, ends) in [("orders", &[10, 10, 10][..]), ("heartbeats", &[120])] {
        clusters.source.cluster.create_topic(topic, ends.len() as i32, 1).unwrap();
        clusters.source.fill(topic, ends);
    }
    for line in include_str!("../fixtures/mirror-offsets.tsv").lines() {
        let (key, value) = line.split_once('\t').unwrap();
        clusters.write(OFFSETS, key, Some(value), 0);
    }
    let run = clusters
        .run("describe --no-age --json")
        .run()
        .exits(0)
        .says("A topic that it has never copied cannot be known");
    assert_has(&run.json()["groups"][0], json!({"group": "mirror:east", "protocol": "mirror", "member_count": null}));
    assert_eq!(column(&run.json(), "committed_offset"), json!([117, 10, 10, 10]));
}

#[test]
fn what_was_never_copied_has_no_commit_and_holds_up_a_cut_over() {
    let clusters = Clusters::new(0);
    clusters.run("describe").run().exits(3).says("holds no offsets of this mirror");
    assert_eq!(column(&clusters.run("describe --topic t").json(0), "backlog"), json!([100, 100, 100]));
    (0..3).for_each(|partition| clusters.store(partition, 99, 5));
    clusters.run("wait --until-current --for 1s").run().exits(0);
    clusters.write(OFFSETS, &key("east", 1), None, 0);
    let document = clusters.run("describe").json(0);
    assert_eq!((column(&document, "lag"), &rows(&document)[1]["flags"]), (json!([0, null, 0]), &json!(["no-commit"])));
    clusters.run("wait --until-current --for 1s").run().exits(1);
}

#[test]
fn tasks_that_flush_in_turn_are_ok() {
    let in_turn = Clusters::new(58);
    [58, 38, 18].into_iter().zip(0..).for_each(|(seconds, partition)| in_turn.run_task(partition, seconds));
    assert_has(&in_turn.run("describe").json(0)["groups"][0], json!({"status": "ok", "flags": []}));
}

#[test]
fn a_mirror_that_has_stopped_is_critical_after_three_flushes() {
    for (seconds, status) in [(70, "ok"), (120, "warning"), (185, "critical")] {
        let clusters = Clusters::new(seconds as u64);
        (0..3).for_each(|partition| clusters.run_task(partition, seconds));
        let run = clusters.run("describe --json").run().exits(0);
        assert_eq!(run.json()["groups"][0]["status"], status, "{run}");
    }
}

#[test]
fn on_connect_the_topic_is_shared_and_a_mirror_must_be_named() {
    let clusters = Clusters::new(0);
    clusters.target.cluster.create_topic("connect-offsets", 1, 1).unwrap();
    for (key, value, age) in [
        (key("east", 0).replace("MirrorSourceConnector", "new"), r#"{"offset":49}"#, 1),
        (key("east", 1).replace("MirrorSourceConnector", "new"), "garbled", 1),
        (key("north", 0), r#"{"offset":99}"#, 1),
        (r#"["files",{"filename":"t"}]"#.to_owned(), r#"{"position":7}"#, 1),
        ("no JSON".to_owned(), "at all", 1),
    ] {
        clusters.write("connect-offsets", &key, Some(value), age);
    }
    let describe =
        |name: &str| clusters.run(&format!("describe {name} --no-age --mirror-offsets-topic connect-offsets"));
    describe("").run().exits(3).says("several mirrors (mirror:east and mirror:north)");
    let run = describe("mirror:east --json").run().exits(3).says("holds no offset");
    assert_eq!(column(&run.json(), "lag"), json!([50, null, null]));
    describe("mirror:south").run().exits(3).says("holds no offsets of this mirror");
}

#[test]
fn the_empty_topic_of_another_pair_of_clusters_is_passed_over() {
    let clusters = Clusters::new(0);
    clusters.target.cluster.create_topic("mm2-offsets.north.internal", 1, 1).unwrap();
    clusters.run("check --max-lag 0").run().exits(3).says("several mirrors (mirror:east and mirror:north)");
    (0..3).for_each(|partition| clusters.store(partition, 99, 0));
    clusters.run("check --max-lag 0").run().exits(0).says("nothing was copied by mirror:north");
    clusters.write("mm2-offsets.north.internal", &key("north", 0), Some(r#"{"offset":1}"#), 0);
    clusters.run("check --max-lag 0").run().exits(3).says("several mirrors (mirror:east and mirror:north)");
    clusters.run("check mirror:east --max-lag 0").run().exits(0);
}

#[test]
fn each_connector_that_copies_a_topic_is_a_group() {
    let clusters = Clusters::new(0);
    for (connector, value, age) in [("backup", r#"{"offset":9}"#, 5), ("main", r#"{"offset":99}"#, 0)] {
        let key = |partition| key("east", partition).replace("MirrorSourceConnector", connector);
        (0..3).for_each(|partition| clusters.write(OFFSETS, &key(partition), Some(value), age));
    }
    let document = clusters.run("describe").json(0);
    assert_eq!(["backup", "main"].map(|it| &group(&document, &format!("mirror:east/{it}"))["total_lag"]), [270, 0]);
    clusters.run("wait --until-current --for 1s --topic t").run().exits(1);
    clusters.run("wait mirror:east/main --until-current --for 1s --topic t").run().exits(0);
    clusters.run("describe mirror:east/absent").run().exits(3).says("holds no offsets");
}

#[test]
fn a_pattern_holds_up_a_cut_over_for_a_topic_that_was_never_copied() {
    let clusters = Clusters::new(0);
    (0..3).for_each(|partition| clusters.store(partition, 99, 0));
    clusters.run("wait --until-current --for 1s --topic-regex ^t").run().exits(0);
    clusters.source.cluster.create_topic("t2", 1, 1).unwrap();
    clusters.source.fill("t2", &[5]);
    clusters.run("wait --until-current --for 1s --topic-regex ^t").run().exits(1).says("t2");
    clusters.run("wait --until-current --for 1s --topic-regex ^t --exclude-topic t2").run().exits(0);
}

#[test]
fn the_alias_in_the_keys_may_be_empty() {
    let clusters = Clusters::new(0);
    clusters.store(0, 9, 600);
    (0..3).for_each(|partition| clusters.write(OFFSETS, &key("", partition), Some(r#"{"offset":89}"#), 0));
    for line in ["describe", "describe mirror:east"] {
        assert_has(&clusters.run(line).json(0)["groups"][0], json!({"group": "mirror:east", "total_lag": 30}));
    }
}

#[test]
fn offsets_that_were_seeded_count_as_mirror_maker_reads_them() {
    let clusters = Clusters::new(0);
    let write = |partition: i32, key: &str, value: &str, age: i64| {
        let time = jiff::Timestamp::now().as_millisecond() - 1000 * age;
        clusters.target.producer(&[]).send([BaseRecord::to(OFFSETS)
            .partition(partition)
            .key(key)
            .payload(value)
            .timestamp(time)]);
    };
    write(0, &key("east", 0), r#"{"offset":49}"#, 5);
    write(0, &key("east", 0).replace(',', ", "), r#"{"offset":99}"#, 0);
    write(0, &key("east", 1), r#"{"offset":99}"#, 600);
    write(1, &key("east", 1), r#"{ "offset": 59 }"#, 5);
    write(1, &key("east", 2), r#"{"offset":99}"#, 5);
    write(1, &key("east", 2), r#"{"offset":-2}"#, 0);
    let run = clusters.run("describe --json").run().exits(0).says("keys that MirrorMaker does not read");
    assert_eq!(column(&run.json(), "committed_offset"), json!([50, 60, null]));
}

#[test]
fn a_wrong_target_is_an_error_and_never_a_lag() {
    let clusters = Clusters::new(0);
    clusters.store(0, 99, 0);
    let (source, target) = (&clusters.source, &clusters.target);
    target.laglens(&format!("check --mirror-to {}", source.bootstrap)).run().exits(3).says("-b is the source");
    target.laglens(&format!("check --mirror-to {}", target.bootstrap)).run().exits(3).says("the same cluster");
    source.laglens(&format!("check --mirror-to {}", dead_address())).run().exits(3).says("target cannot be reached");
    clusters.run("check --mirror-offsets-topic absent").run().exits(3).says("has no topic absent");
    clusters.run("reset-offsets --all-topics --to-latest").run().exits(2).says("only reads the offsets");
}

#[test]
fn neither_cluster_gets_the_others_credentials() {
    let (clusters, profiles) = (Clusters::new(0), tempfile::NamedTempFile::new().unwrap());
    let login = "security.protocol = 'SASL_SSL'\nsasl.mechanism = 'PLAIN'\nsasl.username = 'u'\nsasl.password = 'p'";
    std::fs::write(&profiles, format!("default = 'any'\n[profiles.any.properties]\n{login}")).unwrap();
    let run = |line: &str| {
        let run = clusters.run(&format!("describe -v --timeout 500ms {line}")).env("LAGLENS_CONFIG", profiles.path());
        run.env("LAGLENS_TOKEN_COMMAND", "echo token").run()
    };
    let over = |mock: &Mock, protocol: &str| format!("settings: {} over {protocol}", mock.bootstrap);
    let (source, target) = (&clusters.source, &clusters.target);
    run("").says(&over(source, "SASL_SSL")).says(&over(target, "PLAINTEXT\n"));
    run("--no-profile -X security.protocol=SASL_PLAINTEXT").says(&over(target, "PLAINTEXT\n"));
    run("--no-profile --mirror-to-profile any").says(&over(target, "SASL_SSL"));
    run("--mirror-to-profile any").exits(2).says("would serve the source too");
}

#[test]
fn a_topic_of_offsets_that_is_read_only_in_part_never_passes_for_whole() {
    let clusters = Clusters::new(0);
    clusters.target.cluster.create_topic("long", 1, 1).unwrap();
    clusters.write("long", &key("east", 1), Some(r#"{"offset":9}"#), 600);
    // The newest records come in one fetch, and every later fetch fails.
    let (producer, key): (BaseProducer, _) =
        (clusters.target.config(&[("linger.ms", "10000")]).create().unwrap(), key("east", 0));
    (0..4000).for_each(|_| producer.send(BaseRecord::to("long").key(&key).payload(r#"{"offset":99}"#)).unwrap());
    producer.flush(PATIENCE).unwrap();
    let describe = |line: &str| {
        let mut errors = vec![RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 500];
        errors[0] = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;
        clusters.target.cluster.clear_request_errors(RDKafkaApiKey::Fetch);
        clusters.target.cluster.request_errors(RDKafkaApiKey::Fetch, &errors);
        clusters.run(&format!("describe {line} --no-age --json --mirror-offsets-topic long")).run().exits(3)
    };
    describe("").says("Name the mirror as the group");
    let document = describe("mirror:east").says("topics may be missing").json();
    assert_eq!(column(&document, "lag"), json!([0, null, null]));
    assert_eq!(rows(&document)[1]["flags"], json!(["unknown"]));
}
