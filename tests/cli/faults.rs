//! Errors that the mock cluster injects.

use std::time::{Duration, Instant};

use rdkafka::types::RDKafkaApiKey as Api;
use rdkafka::types::RDKafkaRespErr::*;
use serde_json::json;

use crate::common::*;
use crate::mock::{Mock, dead_address};

const DESCRIBE: &str = "describe g --topic t";

#[test]
fn a_moving_or_loading_coordinator_is_asked_again() {
    let mock = Mock::with(1, &[10], &[4]);
    for error in [RD_KAFKA_RESP_ERR_NOT_COORDINATOR, RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS] {
        mock.cluster.request_errors(Api::OffsetFetch, &[error; 5]);
        assert_eq!(column(&mock.laglens(DESCRIBE).json(0), "lag"), json!([6]));
    }
}

#[test]
fn a_coordinator_that_never_settles_gives_unknown() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.cluster.request_errors(Api::OffsetFetch, &[RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS; 200]);
    let document = mock.laglens(DESCRIBE).arg("--timeout=2s").json(3);
    assert_has(&document["groups"][0], json!({"status": "unknown", "total_lag": null, "complete": false}));
    assert_has(&document["errors"][0], json!({"kind": "no-coordinator", "group": "g"}));
}

#[test]
fn a_moving_leader_is_asked_again() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.cluster.request_errors(Api::ListOffsets, &[RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 6]);
    assert_eq!(column(&mock.laglens(DESCRIBE).json(0), "lag"), json!([6]));
}

/// Each NOT_LEADER_OR_FOLLOWER takes the topic from librdkafka's cache while further requests are being made.
#[test]
#[cfg(target_os = "linux")]
fn leaders_that_move_on_a_busy_machine_cause_no_crash() {
    let mock = Mock::with(1, &[1; 600], &[0]);
    for _ in 0..8 {
        mock.cluster.request_errors(Api::ListOffsets, &[RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 20]);
        let document = mock.laglens(DESCRIBE).arg("--no-age").arg("--timeout=1m").with_slow_locks().json(0);
        assert_eq!(document["groups"][0]["total_lag"], 1);
    }
}

/// The first metadata comes just as librdkafka has let go of its lock to wait for it.
#[test]
#[cfg(target_os = "linux")]
fn connecting_on_a_busy_machine_does_not_stall() {
    let mock = Mock::with(1, &[10], &[4]);
    for delay in 0..30 {
        mock.cluster.broker_round_trip_time(1, Duration::from_millis(delay)).unwrap();
        assert_eq!(column(&mock.laglens(DESCRIBE).arg("--no-age").with_slow_locks().json(0), "lag"), json!([6]));
    }
}

#[test]
fn a_dead_or_slow_leader_costs_only_its_rows() {
    for slow in [false, true] {
        let mock = Mock::with(3, &[10, 20, 30], &[1, 2, 3]);
        match slow {
            true => mock.cluster.broker_round_trip_time(2, Duration::from_secs(60)).unwrap(),
            false => mock.cluster.broker_down(2).unwrap(),
        }
        let document = mock.laglens(DESCRIBE).arg("--timeout=4s").json(3);
        assert_eq!(column(&document, "lag"), json!([9, null, 27]));
        assert_eq!(column(&document, "flags"), json!([[], ["unknown"], []]));
        assert!(rows(&document)[2]["age_seconds"].is_number(), "{document:#}");
        // The mock stops listing a broker that is down, which leaves its partition without a leader.
        let status = if slow { "unknown" } else { "critical" };
        assert_has(&document["groups"][0], json!({"status": status, "total_lag": 36, "complete": false}));
    }
}

#[test]
fn an_outage_at_the_end_of_a_window_leaves_what_was_seen() {
    let mock = Mock::with(1, &[10], &[4]);
    let run = mock.laglens(DESCRIBE).arg("--json").during(|| mock.cluster.broker_down(1).unwrap());
    let document = run.exits(3).says("the end of the window could not be measured").json();
    assert_eq!((column(&document, "lag"), &document["complete"]), (json!([6]), &json!(false)));
}

#[test]
fn a_signal_at_the_start_of_a_look_leaves_the_sample_before_its_ages() {
    let (mock, recording) = (Mock::with(1, &[10], &[4]), tempfile::NamedTempFile::new().unwrap());
    let running = mock.laglens(DESCRIBE).arg("--window=1h").arg("--json").arg("--record").arg(recording.path()).spawn();
    await_samples(recording.path(), 2);
    // The next look starts after a second, and its first answer is then held back.
    mock.cluster.broker_round_trip_time(1, Duration::from_millis(700)).unwrap();
    std::thread::sleep(Duration::from_millis(1200));
    let running = running.signal("INT");
    std::thread::sleep(Duration::from_millis(100));
    mock.cluster.broker_round_trip_time(1, Duration::ZERO).unwrap();
    let run = running.finish().exits(0);
    assert!(rows(&run.json())[0]["age_seconds"].is_number(), "{run}");
}

/// The allowance is far above what a busy machine adds, and below the default time-out.
#[test]
fn a_silent_broker_holds_no_command_past_its_time_out() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.cluster.broker_round_trip_time(1, Duration::from_secs(600)).unwrap();
    for line in [
        DESCRIBE,
        "groups",
        "topic t",
        "check g --max-lag 0",
        "wait g --for 1ms",
        "reset-offsets g --topic t --to-latest",
    ] {
        let started = Instant::now();
        mock.laglens(line).arg("--timeout=500ms").run().exits(3).says("in time");
        assert!(started.elapsed() < Duration::from_secs(5), "{line} overran its time-out");
    }
}

#[test]
fn one_dead_bootstrap_address_is_no_error() {
    let mock = Mock::with(1, &[10], &[4]);
    let document = laglens(DESCRIBE).arg(format!("-b{}, {}", dead_address(), mock.bootstrap)).json(0);
    assert_eq!(column(&document, "lag"), json!([6]));
}

#[test]
fn without_the_read_right_only_ages_are_missing() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.cluster.request_errors(Api::Fetch, &[RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED; 100]);
    let run = mock.laglens(DESCRIBE).arg("--json").run().exits(0).says("Ask for the Read right");
    assert_has(&rows(&run.json())[0], json!({"lag": 6, "age_seconds": null, "flags": []}));
}

#[test]
fn no_age_sends_no_fetch() {
    let mock = Mock::with(1, &[10], &[4]);
    mock.cluster.request_errors(Api::Fetch, &[RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED]);
    mock.laglens("diagnose g --topic t --no-age --window=300ms").run().exits(0).says("No read has confirmed");
    // The one error is still there for the first fetch that comes. Unlike Kafka, the mock holds an error back for 5s,
    // which is longer than the direct client waits.
    mock.laglens(DESCRIBE).arg("--no-direct").run().exits(0).says("Ask for the Read right");
}

#[test]
fn a_cluster_that_lists_no_groups_says_what_to_do() {
    Mock::with(1, &[1], &[1]).laglens("groups").run().exits(3).says("Name them, and their topics with --topic");
    laglens("--demo --list --type classic").run().exits(3).says("does not give every group's state or type");
}
