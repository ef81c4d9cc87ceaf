//! Three brokers, of which the third has died for good.

use std::sync::OnceLock;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use crate::common::*;
use crate::share_groups::drained;
use crate::stage::{Cluster, Kind};

/// The groups `held` and `spared` have read all of their topics, and 3,500 records have come to each since.
fn without_the_third() -> &'static Cluster {
    static CLUSTER: OnceLock<Cluster> = OnceLock::new();
    CLUSTER.get_or_init(|| {
        let properties = "group.share.heartbeat.interval.ms=500\ngroup.share.min.heartbeat.interval.ms=500\n";
        let kafka = Cluster::start(Kind { brokers: 3, ..Kind::chosen() }, |_| properties.to_owned());
        // None of the groups is on the partition that is lost.
        kafka.place("__consumer_offsets", &[&[1], &[1], &[3], &[2], &[1], &[2]]);
        kafka.place("__share_group_state", &[&[3]]);
        drained(&kafka, "queue", &[5]);
        kafka.fill("queue", &[7000]);
        for topic in ["held", "spared"] {
            kafka.place(topic, &[&[1, 3]]);
            kafka.fill(topic, &[10]);
            kafka.commit(topic, topic, &[10]);
        }
        kafka.tool("ConfigCommand --alter --entity-type topics --entity-name held --add-config min.insync.replicas=2");
        kafka.laglens("wait held spared").run().exits(0);
        kafka.control("kill-broker 3");
        let producer: BaseProducer = kafka.config(&[("acks", "1")]).create().unwrap();
        for topic in ["held", "spared"].repeat(3500) {
            producer.send(BaseRecord::<str, str>::to(topic).payload("value")).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
        kafka.await_lags("spared", json!([3500]));
        kafka.commit("spared", "spared", &[3510]);
        kafka.await_lags("held", json!([0]));
        kafka
    })
}

#[test]
fn records_above_a_stopped_high_watermark_are_told_and_pass_no_gate() {
    let (kafka, recording) = (without_the_third(), tempfile::NamedTempFile::new().unwrap());
    let document = kafka.laglens("describe held --record").arg(recording.path()).json(0);
    for document in [document, laglens("describe --replay").arg(recording.path()).json(0)] {
        assert_has(&rows(&document)[0], json!({"lag": 0, "flags": ["unreplicated"], "status": "critical"}));
        let finding = &document["groups"][0]["findings"][0];
        assert_has(finding, json!({"code": "unreplicated", "severity": "critical"}));
        assert!(finding["summary"].to_string().contains("3500 offsets"), "{finding:#}");
    }
    for (gate, code) in [
        ("wait --for 1s", 1),
        ("wait --until-current --for 1s", 1),
        ("check --max-age 10s", 3),
        ("check --window 1s", 1),
    ] {
        kafka.laglens(gate).arg("held").run().exits(code);
        // It has lost the same follower, and needs none.
        kafka.laglens(gate).arg("spared").run().exits(0).never_says("unreplicated");
    }
    kafka.laglens("wait held --for 1s --no-direct").run().exits(3).says("too few replicas may be in sync");
    kafka.laglens("wait spared --for 1s --no-direct").run().exits(0);
}

#[test]
fn a_share_group_whose_state_has_no_leader_is_unknown() {
    for timeout in ["", "--timeout 60s"] {
        let document = without_the_third().laglens(&format!("describe queue {timeout}")).json(3);
        assert_has(&document["groups"][0], json!({"status": "unknown", "total_lag": null}));
        assert!(document["errors"][0]["message"].to_string().contains("__share_group_state"), "{document:#}");
    }
}

#[test]
fn the_past_is_read_although_a_bootstrap_address_is_dead() {
    let kafka = without_the_third();
    let addresses: Vec<_> = kafka.bootstrap.split(',').collect();
    for _ in 0..5 {
        let run =
            laglens(&format!("diagnose spared --since 1h --json -b {},{}", addresses[2], addresses[0])).run().exits(0);
        assert!(run.json()["groups"][0]["last_commit_at"].is_string(), "{run}");
    }
}
