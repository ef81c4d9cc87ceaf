//! A group is deleted or left out only if it is proven to be unused, whatever transactions and compaction hide.

use std::time::Duration;

use rdkafka::consumer::Consumer;
use rdkafka::producer::Producer;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, PastCommit};

const COMPACTS_AT_ONCE: &str = "offsets.topic.num.partitions=1
log.roll.ms=1000
log.cleaner.backoff.ms=200
log.cleaner.min.cleanable.ratio=0.001
log.cleaner.delete.retention.ms=100
";

const GROUPS: [&str; 7] = ["unused", "must-run", "visited", "repeating", "hidden", "pending", "subscriber"];

#[test]
fn only_a_group_that_is_proven_unused_is_deleted() {
    let kafka = Cluster::start(Kind { version: String::new(), ..Kind::chosen() }, |_| COMPACTS_AT_ONCE.to_owned());
    kafka.create("visited", 1, &[]);
    kafka.create("empty", 1, &[]);
    kafka.producer(&[]).write_aged("visited", 0, 10, Duration::from_hours(60));
    let ago = Duration::from_hours(48);
    kafka.back_date(GROUPS.map(|name| PastCommit { group: name.to_owned(), topic: "visited", offset: 4, ago }).into());
    let limits = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&limits, "[[groups]]\nmatch = '^must-run$'\nmin-members = 1\n").unwrap();
    let delete = || kafka.laglens("delete-group --idle-for 24h --limits").arg(limits.path());
    eventually("all groups but one to be idle", || delete().run().stdout.contains("delete 6 groups"));

    a_subscribed_topic_is_not_left(&kafka);
    let job = kafka.consumer("repeating", &[]);
    let job = every(1000, move || _ = commit(&job, "visited", [(0, 4)]));
    a_member_visits_and_compaction_forgets_it(&kafka);
    eventually("compaction to leave few of the job's commits", || keys_of(&kafka, "repeating").len() <= 2);
    kafka.laglens("--delete --group repeating").run().exits(1).says("--force");
    drop(job);

    // No consumer that reads only what is committed gets past this transaction.
    let producer = kafka.producer(&[("transactional.id", "pending"), ("transaction.timeout.ms", "300000")]).0;
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset("visited", 0, Offset::Offset(9)).unwrap();
    let metadata = kafka.consumer("pending", &[]).group_metadata().unwrap();
    producer.send_offsets_to_transaction(&offsets, &metadata, PATIENCE).unwrap();
    kafka.commit("hidden", "visited", &[4]);

    delete().arg("--execute").run().exits(0).says("1 of 1 group deleted").says("leaves out must-run");
    assert_eq!(kafka.laglens("--list").run().stdout, "hidden\nmust-run\npending\nrepeating\nsubscriber\nvisited\n");
}

fn a_subscribed_topic_is_not_left(kafka: &Cluster) {
    kafka.join_for_one_of("subscriber", &["empty", "visited"]);
    let document = kafka.laglens("describe subscriber").json(0);
    assert!(document["groups"][0]["status"] != "ok" && !column(&document, "flags").to_string().contains("abandoned"));
}

/// The member speaks KIP-848, and commits nothing.
fn a_member_visits_and_compaction_forgets_it(kafka: &Cluster) {
    let member = kafka.member("visited", &[("group.protocol", "consumer")], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("visited", 1);
    drop(member);
    let is_of_a_member = |version: &u8| [5, 7, 8].contains(version);
    eventually("the member's records to go", || !keys_of(kafka, "visited").iter().any(is_of_a_member));
    let document = kafka.laglens("groups visited unused").json(0);
    assert_has(group(&document, "unused"), json!({"status": "abandoned"}));
    assert_ne!(group(&document, "visited")["status"], "abandoned");
}

/// Gives the version of each key of the group that `__consumer_offsets` still holds, which tells the kind of record.
fn keys_of(kafka: &Cluster, name: &str) -> Vec<u8> {
    let reader = kafka.consumer("reader", &[("enable.partition.eof", "true"), ("fetch.wait.max.ms", "10")]);
    let mut all = TopicPartitionList::new();
    all.add_partition_offset("__consumer_offsets", 0, Offset::Beginning).unwrap();
    reader.assign(&all).unwrap();
    let keys = std::iter::from_fn(|| Some(reader.poll(PATIENCE)?.ok()?.key()?.to_vec()));
    // The name follows the version and a length of one or two bytes.
    let is_of_group = |key: &Vec<u8>| key[3..].starts_with(name.as_bytes()) || key[4..].starts_with(name.as_bytes());
    keys.filter(is_of_group).map(|key| key[1]).collect()
}
