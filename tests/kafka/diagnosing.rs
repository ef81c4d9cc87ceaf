//! Each finding, staged with real producers and consumers.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Pace, shared};

/// Asserts the codes, worst first, and that the first finding says each of `words`.
#[track_caller]
fn finds(document: &Value, codes: &[&str], words: &[&str]) {
    let findings = document["groups"][0]["findings"].as_array().unwrap();
    assert_eq!(
        findings.iter().map(|finding| finding["code"].as_str().unwrap()).collect::<Vec<_>>(),
        codes,
        "{document:#}"
    );
    for word in words {
        assert!(findings[0].to_string().replace("\\\"", "\"").contains(word), "no {word} in {:#}", findings[0]);
    }
}

fn diagnose(name: &str, seconds: u32) -> Value {
    shared().laglens(&format!("diagnose {name} --window {seconds}s --interval 500ms")).json(0)
}

/// The diagnosis of a window in which `event` happens.
fn diagnose_during(name: &str, event: impl FnOnce()) -> Value {
    shared().laglens("diagnose --json").arg(name).during(event).exits(0).json()
}

#[test]
fn a_healthy_group_gets_one_line_and_its_headroom() {
    let kafka = shared();
    kafka.stage("well", &[0, 0], &[0, 0]);
    let _live = (kafka.traffic("well", &[3, 3]), kafka.member("well", &[], Pace::QUICK));
    kafka.await_members("well", 1);
    let run = kafka.laglens("diagnose well --window 3s").run().exits(0).says("well: ok.").says("No finding.");
    assert!(run.stdout.lines().count() == 2 && run.stdout.contains("Headroom"), "{run}");
}

#[test]
fn stuck_partition_shows_the_record_but_not_its_value() {
    let kafka = shared();
    kafka.stage("pill", &[5, 5], &[0, 0]);
    let headers = OwnedHeaders::new().insert(Header { key: "trace-id", value: Some("private") });
    let value = format!("private\u{1b}[2J{}", "x".repeat(900_000));
    kafka.producer(&[]).send([BaseRecord::to("pill")
        .partition(1)
        .key("order-7")
        .payload(value.as_str())
        .headers(headers)]);
    let pace = Pace { chokes: |partition, offset| (partition, offset) == (1, 5), ..Pace::QUICK };
    let _member = kafka.member("pill", &[], pace);
    kafka.await_lags("pill", json!([0, 1]));
    let _traffic = kafka.traffic("pill", &[2, 2]);
    let document = diagnose("pill --stale-after 3s", 5);
    finds(
        &document,
        &["stuck-partition"],
        &["critical", "worker on /127.0.0.1", "offset 5,", "900033 bytes", "\"order-7\"", "\"trace-id\""],
    );
    assert!(!document.to_string().contains("private"));
    let run =
        kafka.laglens("diagnose pill --window 2s --stale-after 3s --show-record").run().exits(0).never_says("\u{1b}");
    run.says("\"private\\u{1b}[2Jxxx").says("(the first 512 of 900011 bytes)").says("█  lag ");

    let folder = tempfile::tempdir().unwrap();
    let save = || kafka.laglens("diagnose pill --window 2s --stale-after 3s --save-record").arg(folder.path());
    let saved = folder.path().join("pill-1-5");
    let line = format!("diagnose pill --window 2s --stale-after 3s -b {} --save-record", kafka.bootstrap);
    let on_a_full_disk = format!("trap '' XFSZ; ulimit -f 100; laglens {line} {}", folder.path().display());
    paste("bash", &on_a_full_disk).run().exits(3).says("cannot save the record");
    assert_has(&save().json(0)["groups"][0]["findings"][0]["record"], json!({"offset": 5, "saved_in": saved}));
    for (name, content) in
        [("key", "order-7"), ("value", &value), ("header-1.name", "trace-id"), ("header-1.value", "private")]
    {
        assert!(std::fs::read(saved.join(name)).unwrap() == content.as_bytes(), "{name}");
        assert_eq!(saved.join(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    std::fs::write(saved.join("key"), "of another cluster").unwrap();
    save().run().exits(3).says("Choose another folder");
    assert_eq!(std::fs::read(saved.join("key")).unwrap(), b"of another cluster");
}

#[test]
fn stuck_member() {
    let kafka = shared();
    kafka.stage("hung", &[0; 4], &[0; 4]);
    let _members = (
        kafka.member("hung", &[], Pace::QUICK),
        kafka.member("hung", &[("client.id", "sleeper")], Pace { rate: 0.0, ..Pace::QUICK }),
    );
    kafka.await_members("hung", 2);
    kafka.fill("hung", &[1; 4]);
    let _traffic = kafka.traffic("hung", &[1; 4]);
    finds(&diagnose("hung --stale-after 4s", 6), &["stuck-member"], &["The member sleeper"]);
}

#[test]
fn consumer_stopped_and_retention_risk() {
    let kafka = shared();
    for (name, policy, codes) in [
        ("halt", "delete", &["consumer-stopped", "retention-risk"][..]),
        ("halt-kept", "compact", &["consumer-stopped"]),
    ] {
        kafka.create(name, 1, &[("retention.ms", "3600000"), ("cleanup.policy", policy)]);
        let time = (jiff::Timestamp::now() - Duration::from_secs(1200)).as_millisecond();
        kafka.producer(&[]).send((0..5).map(|_| BaseRecord::to(name).key("k").payload("v").timestamp(time)));
        kafka.commit(name, name, &[1]);
        let document = diagnose(&format!("{name} --stale-after 1s"), 2);
        finds(&document, codes, &["critical", "members are gone", "the oldest is"]);
        assert!(rows(&document)[0]["age_seconds"].as_f64() >= Some(1200.0), "{document:#}");
    }
    kafka.laglens("describe halt --window 1s").run().says("Retention will reach the commit on halt/0 in about");
    let _member = kafka.member("halt-kept", &[], Pace { rate: 0.0, ..Pace::QUICK });
    kafka.await_members("halt-kept", 1);
    finds(&diagnose("halt-kept --stale-after 1s", 2), &["consumer-stopped"], &["present but silent", "thread dump"]);
}

#[test]
fn under_capacity() {
    let kafka = shared();
    kafka.stage("slow", &[100, 100], &[0, 0]);
    let _live = (kafka.traffic("slow", &[10, 10]), kafka.member("slow", &[], Pace { rate: 12.0, ..Pace::QUICK }));
    kafka.await_members("slow", 1);
    let document = diagnose("slow --drain-within 20s", 20);
    finds(&document, &["under-capacity"], &["a second are written and", "no more than 2 can be at work", "within 20s"]);
    // The topic gets 200 records a second, and a consumer handles 24. The backlog is about 20s of the difference.
    let needed = |field: &str| document["groups"][0]["findings"][0][field].as_i64().unwrap();
    assert!((8..=10).contains(&needed("consumers_to_keep_up")), "{document:#}");
    assert!(needed("consumers_to_drain") >= needed("consumers_to_keep_up") + 6, "{document:#}");
}

#[test]
fn hot_partition() {
    let kafka = shared();
    kafka.stage("hot", &[0; 3], &[0; 3]);
    let producer = kafka.producer(&[]);
    let _whale = every(100, move || {
        producer.send((0..20).map(|_| BaseRecord::to("hot").partition(2).key("whale").payload("v")))
    });
    let _live = (kafka.traffic("hot", &[1; 3]), kafka.member("hot", &[], Pace { rate: 50.0, ..Pace::QUICK }));
    kafka.await_members("hot", 1);
    let document = diagnose("hot", 24);
    finds(&document, &["hot-partition"], &["% of the traffic", "the key \"whale\" is on"]);
    assert_eq!(document["groups"][0]["findings"][0]["partitions"], json!([{"topic": "hot", "partition": 2}]));
}

#[test]
fn keys_that_only_start_alike_are_not_one_key() {
    let kafka = shared();
    kafka.stage("alike", &[0; 2], &[0; 2]);
    let (producer, mut numbers) = (kafka.producer(&[]), 100_000..);
    let _writer = every(100, move || {
        let keys: Vec<_> = numbers.by_ref().take(20).map(|number| format!("{}{number}", "k".repeat(128))).collect();
        producer.send(keys.iter().map(|key| BaseRecord::to("alike").partition(1).key(key.as_str()).payload("v")));
    });
    let _member = kafka.member("alike", &[], Pace { rate: 50.0, ..Pace::QUICK });
    kafka.await_members("alike", 1);
    finds(&diagnose("alike", 24), &["hot-partition"], &["no key dominates; the commonest is on 1 of"]);
}

#[test]
fn retention_by_size_waits_for_a_segment_to_roll() {
    let kafka = shared();
    for (name, segment_ms, is_at_risk) in [("size-kept", "604800000", false), ("size-lost", "3600000", true)] {
        kafka.create(name, 1, &[("retention.bytes", "1000"), ("segment.ms", segment_ms)]);
        kafka.fill(name, &[532]);
        kafka.commit(name, name, &[0]);
        let _traffic = kafka.traffic(name, &[1]);
        let document = diagnose(name, 2);
        assert_eq!(rows(&document)[0]["flags"].to_string().contains("retention-risk"), is_at_risk, "{document:#}");
        assert!(!document.to_string().contains("at any moment"), "{document:#}");
    }
}

#[test]
fn draining() {
    let kafka = shared();
    kafka.stage("burst", &[9000], &[0]);
    let _live = (kafka.traffic("burst", &[1]), kafka.member("burst", &[], Pace { rate: 60.0, ..Pace::QUICK }));
    kafka.await_members("burst", 1);
    finds(&diagnose("burst", 16), &["draining"], &["will be gone in about"]);
}

#[test]
fn negative_lag_and_data_expired() {
    let kafka = shared();
    kafka.stage("astray", &[100, 100], &[150, 10]);
    kafka.delete_records("astray", 1, 100);
    let document = diagnose("astray", 1);
    finds(&document, &["negative-lag", "data-expired"], &["commit 150, log end 100"]);
    assert_eq!(document["groups"][0]["findings"][1]["evidence"][1], "The retention of astray is 7d.");
}

#[test]
fn offsets_skipped_and_rewound() {
    let kafka = shared();
    kafka.stage("leap", &[5000], &[10]);
    let reset = "consumer.group.ConsumerGroupCommand --reset-offsets --group leap --all-topics --to-latest --execute";
    finds(&diagnose_during("leap", || drop(kafka.tool(reset))), &["offsets-skipped"], &["from 10 to 5000"]);
    finds(&diagnose_during("leap", || kafka.commit("leap", "leap", &[20])), &["offsets-rewound"], &["from 5000 to 20"]);
}

#[test]
fn a_big_batch_is_no_skip() {
    let kafka = shared();
    kafka.stage("batch", &[5000], &[10]);
    let mut member = None;
    let document = diagnose_during("batch", || {
        member = Some(kafka.member("batch", &[], Pace::QUICK));
        kafka.await_lags("batch", json!([0]));
    });
    finds(&document, &[], &[]);
}

#[test]
fn log_shrank() {
    let kafka = shared();
    kafka.stage("anew", &[100], &[100]);
    let document = diagnose_during("anew", || {
        kafka.delete("anew");
        kafka.stage("anew", &[7], &[7]);
    });
    finds(&document, &["log-shrank"], &["went from 100 to", "its id changed"]);
}

#[test]
fn open_transaction() {
    let kafka = shared();
    kafka.stage("held", &[20], &[20]);
    let transactions = kafka.transactions("held");
    transactions.open(5);
    let _member = kafka.member("held", &[], Pace::QUICK);
    kafka.await_members("held", 1);
    for (limit, severity, status) in [("5m", "info", "ok"), ("1ms", "critical", "critical")] {
        let document = kafka.laglens("diagnose held --window 1s --stale-after").arg(limit).json(0);
        finds(&document, &["open-transaction"], &["open from offset 20 since"]);
        assert_has(&document["groups"][0]["findings"][0], json!({"severity": severity}));
        assert_has(&document["groups"][0], json!({"status": status}));
    }
}

#[test]
fn rebalancing() {
    let kafka = shared();
    kafka.stage("churn", &[0, 0], &[0, 0]);
    let _steady = kafka.member("churn", &[], Pace::QUICK);
    kafka.await_members("churn", 1);
    let document = diagnose_during("churn", || {
        for _ in 0..2 {
            let flapping = kafka.member("churn", &[("client.id", "flapper")], Pace::QUICK);
            kafka.await_members("churn", 2);
            std::thread::sleep(Duration::from_millis(1500));
            drop(flapping);
            kafka.await_members("churn", 1);
        }
    });
    finds(&document, &["rebalancing"], &["2 joined (flapper), and 2 left", "no harm shows"]);
    assert_eq!(document["groups"][0]["status"], "ok");
}

#[test]
fn commit_off_by_one() {
    let kafka = shared();
    kafka.stage("fence", &[5, 9, 7], &[0; 3]);
    let _member = kafka.member("fence", &[], Pace { commit_ahead: 0, ..Pace::QUICK });
    kafka.await_lags("fence", json!([1, 1, 1]));
    finds(&diagnose("fence", 1), &["commit-off-by-one"], &["instead of the next"]);
}

#[test]
fn a_crash_loop_whose_members_fall_between_samples() {
    let kafka = shared();
    kafka.stage("fleeting", &[5], &[2]);
    let recording = tempfile::NamedTempFile::new().unwrap();
    let line = "diagnose fleeting --json --window 2m --interval 10s --stale-after 5s --record";
    let running = kafka.laglens(line).arg(recording.path()).spawn();
    eventually("the first sample", || recording.path().metadata().unwrap().len() > 0);
    for _ in 0..2 {
        let _member = kafka.member("fleeting", &[], Pace { rate: 0.0, ..Pace::QUICK });
        kafka.await_members("fleeting", 1);
        std::thread::sleep(Duration::from_millis(500));
    }
    await_samples(recording.path(), 1);
    let document = running.signal("INT").finish().exits(0).json();
    finds(&document, &["crash-loop"], &["critical", "2 joined", "2 left", "--topic fleeting:0 --skip-record"]);
    finds(&laglens("diagnose --stale-after 5s --replay").arg(recording.path()).json(0), &["crash-loop"], &[]);
}
