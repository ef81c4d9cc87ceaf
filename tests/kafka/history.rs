//! What looks like a past and is none: compaction, aborted commits, old timestamps and missing rights.

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use rdkafka::consumer::Consumer;
use rdkafka::producer::{BaseRecord, Producer as _};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, shared};

/// One field of each point of the first partition.
fn points(document: &Value, field: &str) -> Vec<Value> {
    rows(document)[0]["points"].as_array().unwrap().iter().map(|point| point[field].clone()).collect()
}

/// The kinds of the events, but for the peak.
fn events(document: &Value) -> Vec<&str> {
    let kinds = document["groups"][0]["events"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap());
    kinds.filter(|kind| *kind != "peak").collect()
}

/// Ends `diagnose` as soon as it has begun to sample.
fn falls_back(diagnose: Laglens) -> Run {
    let running = diagnose.spawn();
    eventually("a window", || running.stderr().contains("sampling for up to 30s"));
    let run = running.signal("INT").finish().exits(0);
    assert_eq!(run.stderr.lines().filter(|line| line.contains("the past")).count(), 1, "{run}");
    run
}

#[test]
fn nothing_is_claimed_of_the_time_that_compaction_has_thinned() {
    let properties = "log.roll.ms=6000\nlog.cleaner.backoff.ms=200\nlog.cleaner.min.cleanable.ratio=0.01\noffsets.topic.num.partitions=1\n";
    let kafka = Cluster::start(Kind::chosen(), |_| properties.to_owned());
    let started = Timestamp::now();
    kafka.stage("thinned", &[5], &[0]);
    kafka.commit("left-alone", "thinned", &[2]);
    let left_alone = started..Timestamp::now();
    let (consumer, producer, mut commits) = (kafka.consumer("thinned", &[]), kafka.producer(&[]), Vec::new());
    // It ends a few seconds into a segment.
    while Timestamp::now().duration_since(left_alone.start).as_secs() < 22 {
        producer.write("thinned", 0, 10);
        let (offset, before) = (10 * commits.len() as i64 + 15, Timestamp::now());
        assert!(commit(&consumer, "thinned", [(0, offset)]));
        commits.push((before..Timestamp::now(), offset));
        sleep(Duration::from_millis(700));
    }
    let history = || kafka.laglens("history thinned").json(0);
    eventually("compaction", || time(&history()["groups"][0]["covered_since"]) > commits[5].0.end);

    let document = history();
    assert!(document["notes"][0].as_str().unwrap().contains("is known only from"), "{document:#}");
    assert_eq!(events(&document), [""; 0]);
    for (at, commit) in points(&document, "at").iter().map(time).zip(points(&document, "committed_offset")) {
        let least = commits.iter().rfind(|(when, _)| when.end < at).unwrap().1;
        let most = commits.iter().rfind(|(when, _)| when.start <= at).unwrap().1;
        assert!(
            at >= time(&document["groups"][0]["covered_since"]) && (least..=most).contains(&commit.as_i64().unwrap()),
            "{at}: {commit}"
        );
    }
    // Compaction keeps the last commit, and its time.
    let last = time(&kafka.laglens("groups left-alone --since 7d").json(0)["groups"][0]["last_commit_at"]);
    assert!(left_alone.contains(&last), "{last}");
    let gate = kafka.laglens("check thinned --since 1h --fail-on rewound --json").spawn();
    kafka.laglens("diagnose thinned --since 1h").run().exits(0).says("the past of thinned is known only from");
    gate.finish().exits(3).says("--fail-on cannot be judged: the past is known only from");
}

#[test]
fn a_commit_in_an_aborted_or_open_transaction_is_none() {
    let kafka = Cluster::start(Kind::chosen(), |_| String::new());
    kafka.stage("aborted", &[1000], &[0]);
    kafka.commit("aborted", "aborted", &[1]);
    kafka.await_searches("aborted");
    let (group, producer) = (kafka.consumer("aborted", &[]), kafka.producer(&[("transactional.id", "aborted")]).0);
    producer.init_transactions(PATIENCE).unwrap();
    let send = |offset| {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset("aborted", 0, Offset::Offset(offset)).unwrap();
        producer.begin_transaction().unwrap();
        producer.send_offsets_to_transaction(&list, &group.group_metadata().unwrap(), PATIENCE).unwrap();
    };
    let started = Timestamp::now();
    for offset in [2, 3, 4] {
        send(offset);
        producer.commit_transaction(PATIENCE).unwrap();
        send(900 + offset);
        sleep(Duration::from_millis(1500));
        producer.abort_transaction(PATIENCE).unwrap();
    }
    let document = kafka.laglens("history aborted").json(0);
    let mut commits = points(&document, "committed_offset");
    commits.dedup();
    assert!(
        commits.ends_with(&[json!(2), json!(3), json!(4)]) && commits.iter().all(|it| it.as_i64() < Some(5)),
        "{commits:?}"
    );
    // The gaps that markers and aborted commits leave are not taken for compaction.
    assert!(time(&document["groups"][0]["covered_since"]) < started, "{document:#}");
    assert!(!events(&document).contains(&"rewound") && !document["notes"].to_string().contains("compaction"));

    send(999);
    let run =
        kafka.laglens("history aborted --json").run().exits(3).says("a transaction is open in __consumer_offsets");
    assert!(!points(&run.json(), "committed_offset").contains(&json!(999)));
}

#[test]
fn log_ends_are_unknown_where_timestamps_are_not_of_the_time() {
    let kafka = shared();
    let hour = Duration::from_secs(3600);
    for name in ["mirrored", "long-idle", "ahead"] {
        kafka.stage(name, &[0], &[0]);
    }
    kafka.create("stamped", 1, &[("message.timestamp.type", "LogAppendTime")]);
    kafka.commit("stamped", "stamped", &[0]);
    let producer = kafka.producer(&[]);
    producer.write_aged("long-idle", 0, 50, hour);
    producer.send([BaseRecord::to("ahead").payload("early").timestamp((Timestamp::now() + hour / 2).as_millisecond())]);
    let _backfill =
        every(100, move || ["mirrored", "stamped"].iter().for_each(|it| producer.write_aged(it, 0, 5, hour)));
    ["mirrored", "long-idle", "ahead", "stamped"].iter().for_each(|name| kafka.await_searches(name));
    sleep(Duration::from_secs(4));

    for (name, why) in [("mirrored", "have old timestamps"), ("ahead", "timestamps in the future")] {
        let document = kafka.laglens("history --json").arg(name).run().exits(3).says(why).json();
        assert_has(&document["errors"][0], json!({"kind": "unmeasured", "topic": name}));
        let (lags, commits) = (points(&document, "lag"), points(&document, "committed_offset"));
        let (now, earlier) = lags.split_last().unwrap();
        assert!(now.is_i64() && earlier.len() >= 3 && earlier.iter().all(Value::is_null), "{lags:?}");
        assert!(commits.iter().all(|commit| *commit == 0), "{commits:?}");
        assert_eq!(document["groups"][0]["events"], json!([]));
    }

    kafka.laglens("history long-idle").run().exits(0).never_says("timestamps");
    kafka.laglens("describe mirrored --since 5m").run().says("the timestamps on mirrored are off");
    let document = kafka.laglens("history stamped --json").run().exits(0).never_says("timestamps").json();
    assert!(points(&document, "lag").iter().map(Value::as_i64).is_sorted(), "{document:#}");
}

#[test]
fn a_clock_that_is_wrong_makes_no_group_silent() {
    let kafka = shared();
    kafka.stage("off-clock", &[1000], &[0]);
    let _member = kafka.member("off-clock", &[], Pace { rate: 1.0, ..Pace::QUICK });
    kafka.await_members("off-clock", 1);
    sleep(Duration::from_secs(4));
    for (seconds, words) in [(120, "is over 10s behind"), (-120, "ahead of this machine's")] {
        kafka
            .laglens("history off-clock")
            .with_clock_shifted(seconds)
            .run()
            .exits(3)
            .says(words)
            .never_says("critical");
    }
}

#[test]
fn a_new_group_has_not_lost_a_member() {
    let kafka = shared();
    kafka.create("newborn", 1, &[]);
    kafka.fill("newborn", &[5]);
    let _member = kafka.member("newborn", &[], Pace::QUICK);
    kafka.await_lags("newborn", json!([0]));
    kafka.await_searches("newborn");
    sleep(Duration::from_secs(2));
    assert_eq!(events(&kafka.laglens("history newborn").json(0)), ["rebalanced"]);
}

#[test]
fn without_the_right_history_fails_and_the_others_go_on() {
    let authorizer = match Kind::chosen().version.starts_with("2.") {
        true => "kafka.security.authorizer.AclAuthorizer",
        false => "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    };
    let kafka = Cluster::start(Kind::chosen(), |_| {
        format!("authorizer.class.name={authorizer}\nallow.everyone.if.no.acl.found=true\n")
    });
    kafka.create("guarded", 1, &[]);
    kafka.producer(&[]).write_aged("guarded", 0, 10, Duration::from_secs(3600));
    kafka.commit("guarded", "guarded", &[4]);
    kafka.await_searches("guarded");
    let acl = "--operation Read --topic __consumer_offsets";
    let grant =
        |line: &str| kafka.tool(&format!("AclCommand --add --topic __consumer_offsets --allow-principal User:{line}"));

    // The first hides the topic, and the second shows it and lets nothing be read.
    for line in ["someone --operation Read", "ANONYMOUS --operation Describe"] {
        grant(line);
        eventually("the ACL", || kafka.laglens("history guarded").run().code == Some(3));
        let document = kafka.laglens("history guarded --json").run().exits(3).says(acl).json();
        assert_has(&document["errors"][0], json!({"kind": "authorization", "group": "guarded"}));
        assert_has(&document["groups"][0], json!({"total_lag": 6, "covered_since": null, "events": []}));
        assert_has(&rows(&document)[0], json!({"last_commit_at": null, "points": []}));
        falls_back(kafka.laglens("diagnose guarded")).says(acl);
        kafka.laglens("describe guarded").run().exits(0).says(acl).says("guarded: warning");
        kafka.laglens("check guarded --window 1s").run().exits(3).says(acl);
        kafka.laglens("check guarded --window 1s --since 0").run().exits(3).never_says(acl);
    }
    grant("ANONYMOUS --operation Read");
    eventually("the ACL", || kafka.laglens("history guarded").run().code == Some(0));
}
