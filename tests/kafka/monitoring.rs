//! Gates, the recipes of the manual, and a real Prometheus.

use std::process::Command;

use serde_json::json;

use crate::common::*;
use crate::sick::three;
use crate::stage::{Pace, Prometheus, shared};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
fn program(name: &str, line: &str) -> Command {
    assert!(
        Command::new(name).arg("--version").output().is_ok(),
        "{name} is missing. Debian: apt-get install prometheus jq"
    );
    let mut command = Command::new(name);
    command.args(line.split_whitespace()).current_dir(ROOT);
    command
}

#[test]
fn markers_fail_no_gate() {
    let kafka = shared();
    kafka.stage("gate", &[0, 3], &[10]);
    kafka.transactions("gate").open(10).commit();
    kafka.await_lags("gate", json!([1, null]));
    kafka.laglens("check gate --max-lag 0").run().exits(1).says("--uncommitted ignore would lift it");
    kafka
        .laglens("check --group-regex ^gate$ --max-lag 0 --max-total-lag 0 --max-age 1ms --uncommitted ignore")
        .run()
        .exits(0);
    kafka.laglens("wait gate --uncommitted ignore").run().exits(0);
    kafka.laglens("check gate --min-members 1").run().exits(1).says("has 0 members, and the minimum is 1");
}

#[test]
fn wait_sees_a_group_appear_and_ends_under_traffic() {
    let kafka = shared();
    kafka.create("deploy", 1, &[]);
    kafka.fill("deploy", &[50]);
    let _traffic = kafka.traffic("deploy", &[10]);
    let running = kafka.laglens("wait deploy --topic deploy --until-current --json").spawn();
    eventually("progress", || running.stderr().contains("no such group"));
    // Slower than the producer, so that the backlog itself never ends.
    let _member = kafka.member("deploy", &[], Pace { rate: 50.0, ..Pace::QUICK });
    assert!(rows(&running.finish().exits(0).json())[0]["lag"].as_i64() > Some(0));
}

#[test]
fn wait_and_serve_ride_out_a_restart() {
    let kafka = three();
    kafka.commit("riding", "single", &[10, 20, 29]);
    let mut waiting = kafka.laglens("wait riding --interval 200ms").spawn();
    let (_serve, address) = serving(kafka.laglens("serve riding --interval 200ms"));
    let has = |series: &str| get(&address, "/metrics").1.contains(series);
    let last = "kafka_consumergroup_lag{consumergroup=\"riding\",topic=\"single\",partition=\"2\"}";
    eventually("the series", || has(last));
    kafka.control("stop-broker 3");
    eventually("its absence", || !has(last) && has("kafka_consumergroup_lag{") && !has("lag_sum"));
    kafka.control("start-broker 3");
    eventually("its return", || has(&format!("{last} 1")));
    assert!(waiting.is_running());
    kafka.commit("riding", "single", &[10, 20, 30]);
    waiting.finish().exits(0);
}

#[test]
fn prometheus_scrapes_serve() {
    let (kafka, folder) = (shared(), tempfile::tempdir().unwrap());
    kafka.stage("scraped", &[10, 10], &[4, 12]);
    let (_serve, address) =
        serving(kafka.laglens("serve --group-regex ^scraped$ --topic-regex ^scraped --interval 200ms --window 1s"));
    eventually("a window", || get(&address, "/metrics").1.contains("frozen_seconds"));
    let page = folder.path().join("page");
    std::fs::write(&page, get(&address, "/metrics").1).unwrap();
    Running::start(program("promtool", "check metrics").stdin(std::fs::File::open(page).unwrap())).finish().exits(0);
    Running::start(&mut program("promtool", "test rules deploy/alerts.test.yml")).finish().exits(0);

    let prometheus = Prometheus::start(&address, "1s");
    eventually("the scrape", || prometheus.query("kafka_consumergroup_lag_sum").iter().any(|it| it["value"][1] == "6"));
}

#[test]
fn serve_has_kafka_exporters_series_also_for_topics_that_no_group_reads() {
    let kafka = three();
    kafka.place("unread", &[&[2, 3]]);
    kafka.fill("unread", &[7]);
    let (serve, address) = serving(kafka.laglens("serve --since 1h --interval 500ms --exclude-topic-regex ^__"));
    let page = || get(&address, "/metrics").1;
    let of_partition = |(name, value): (&str, i32)| {
        format!("kafka_topic_partition_{name}{{topic=\"unread\",partition=\"0\"}} {value}\n")
    };
    let has = |series: &[(&str, i32)]| series.iter().copied().map(of_partition).all(|line| page().contains(&line));
    let offsets = [("current_offset", 7), ("oldest_offset", 0), ("replicas", 2)];
    eventually("the topic", || {
        has(&offsets)
            && has(&[
                ("leader", 2),
                ("leader_is_preferred", 1),
                ("in_sync_replica", 2),
                ("under_replicated_partition", 0),
            ])
    });
    for line in [
        "kafka_brokers 3\n",
        &format!("kafka_broker_info{{address=\"127.0.0.1:{}\",id=\"2\"}} 1\n", kafka.port + 1),
        "kafka_topic_partitions{topic=\"unread\"} 1\n",
        "kafka_consumergroup_current_offset_sum{consumergroup=\"sick-0\",topic=\"triple\"} 6\n",
        "laglens_group_state{consumergroup=\"sick-0\",state=\"empty\"} 1\n",
        "laglens_group_age_at_least_seconds{consumergroup=\"sick-0\"}",
        "laglens_group_last_commit_timestamp_seconds{consumergroup=\"sick-0\"}",
    ] {
        assert!(page().contains(line), "no {line} in {}", page());
    }
    assert!(!page().contains("__consumer_offsets"));

    kafka.control("stop-broker 2");
    let moved = [("leader", 3), ("leader_is_preferred", 0), ("in_sync_replica", 1), ("under_replicated_partition", 1)];
    eventually("the new leader", || has(&moved) && page().contains("kafka_brokers 2\n"));
    kafka.control("start-broker 2");
    serve.signal("TERM").finish().exits(0);
    kafka.delete("unread");
}

#[test]
fn the_recipes_of_the_manual_work() {
    let (kafka, folder) = (shared(), tempfile::tempdir().unwrap());
    kafka.stage("orders-service", &[10, 2000], &[10, 4]);
    let blocks =
        include_str!("../../docs/scripting.md").split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let [gate, deployment, cron] = blocks.collect::<Vec<_>>()[..] else { panic!("the manual has other recipes now") };
    program("jq", "");
    let run = |recipe: &str, group: &str| {
        let mut shell = Command::new("bash");
        shell.args(["-c", &recipe.replace("orders-service", group)]).current_dir(folder.path());
        Running::start(isolate(&mut shell).env("LAGLENS_BOOTSTRAP_SERVER", &kafka.bootstrap)).finish()
    };
    run(gate, "orders-service").exits(1);
    run(cron, "orders-service").exits(0);
    run(cron, "orders-service").exits(0);
    assert!(std::fs::read_to_string(folder.path().join("laglens.prom")).unwrap().contains("produce_rate"));
    let _member = kafka.member("orders-service", &[], Pace::QUICK);
    run(deployment, "orders-service").exits(0);
    run(gate, "orders-service").exits(0);
    run(gate, "nobody").exits(1);
}
