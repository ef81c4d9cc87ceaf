use serde_json::json;

use crate::common::*;
use crate::mock::{Mock, dead_address};

#[test]
fn check_prints_each_violation_with_its_value_and_limit() {
    let mock = Mock::mixed();
    let run = mock.laglens("check g --topic t --max-lag 4 --max-total-lag 72").run();
    insta::assert_snapshot!(run.to_string().replace(&mock.bootstrap, "BROKER"));
    let document = mock.laglens("check g --topic t --max-lag 69").json(1);
    assert_has(
        &document["violations"][0],
        json!({"condition": "max-lag", "group": "g", "topic": "t", "partition": 1, "value": 70, "limit": 69}),
    );
    mock.laglens("check g --topic t --max-lag 69 --no-age").run().exits(1).says("may be transaction markers");
}

#[test]
fn check_passes_only_on_what_it_knows() {
    assert_eq!(laglens("check --demo billing --max-lag 100").json(0)["violations"], json!([]));
    laglens("check --demo billing --window 1s").run().exits(0).says("passed");
    laglens("check --demo orders-service --window 1s")
        .run()
        .exits(1)
        .says("stuck-partition: orders/1 of orders-service is critical (frozen, stale)")
        .never_says("fail-on");
    Mock::with(1, &[1], &[1]).laglens("check g --topic t --min-members 1").run().exits(3).says("members are unknown");
    laglens("check --demo billing nobody --max-lag 100").run().exits(3);
    laglens("check --demo mirror nobody --max-lag 100").run().exits(1);
    assert_has(
        &laglens(&format!("check g -b {}", dead_address())).json(3),
        json!({"complete": false, "violations": []}),
    );
    laglens("check --demo --fail-on frozn").run().exits(2).says("use one of negative");
    laglens("check --demo --max-lag -1").run().exits(2).says("0 or more");
}

#[test]
fn a_signal_leaves_a_gate_without_a_verdict() {
    for (line, progress) in [("check --demo mirror --window 1m", "sampling"), ("wait --demo mirror", "not drained")] {
        let running = laglens(line).arg("--json").spawn();
        eventually(progress, || running.stderr().contains(progress));
        assert_eq!(running.signal("TERM").finish().exits(3).json()["complete"], false);
    }
}

#[test]
fn wait_ends_when_the_backlog_does() {
    let mock = Mock::with(1, &[10], &[4]);
    let mut running = mock.laglens("wait g --topic t --interval 50ms").spawn();
    eventually("progress", || running.stderr().contains("left: 6 offsets to go"));
    assert!(running.is_running());
    mock.commit("g", "t", &[10]);
    running.finish().exits(0).says("passed");
}

#[test]
fn wait_gives_up_with_the_right_code() {
    laglens("wait --demo mirror --for 300ms").run().exits(1).says("timed out").says("negative lag violates");
    laglens("wait --demo orders-service --for 1h --fail-on frozen --window 1s").run().exits(1).says("is frozen");
    laglens("wait --demo orders-service --max-lag 999999 --fail-on stale").run().exits(1).says("is stale");
    laglens("wait --demo nobody --for 300ms").run().exits(3).says("no such group");
    laglens(&format!("wait g --for 300ms -b {}", dead_address())).run().exits(3).says("refused the connection");
}

#[test]
fn a_wait_that_traffic_outruns_suggests_until_current() {
    let mock = Mock::with(1, &[10], &[4]);
    for (commit, is_outrun) in [(4, false), (15, true)] {
        let running = mock.laglens("wait g --topic t --interval 50ms --for 4s").spawn();
        eventually("progress", || running.stderr().contains("offsets to go"));
        mock.fill("t", &[5]);
        mock.commit("g", "t", &[commit]);
        let run = running.finish().exits(1);
        assert_eq!(run.suggestion().contains("--until-current"), is_outrun, "{run}");
    }
}

#[test]
fn a_gate_that_passes_owns_up_to_a_finding_and_suggestions_keep_the_limit() {
    laglens("check --demo analytics --window 3s").run().exits(0).says("passed").says("Lag grows on clicks/0");
    let run = laglens("check --demo orders-service --fail-on stale --stale-after 90s").run().exits(1);
    assert_eq!(run.suggestion(), "laglens diagnose orders-service --stale-after 90s --demo");
    for since in ["0m", "10m"] {
        let run = laglens("check --demo orders-service --max-lag 1 --since").arg(since).run().exits(1);
        assert_eq!(run.suggestion(), format!("laglens diagnose orders-service --since {since} --demo"));
    }
}

#[test]
fn a_log_that_grows_past_a_commit_does_not_end_a_wait() {
    let (mock, recording) = (Mock::with(1, &[50], &[100]), tempfile::NamedTempFile::new().unwrap());
    let line = "wait g --topic t --until-current --no-age --interval 100ms --record";
    let mut waiting = mock.laglens(line).arg(recording.path()).spawn();
    await_samples(recording.path(), 2);
    mock.fill("t", &[60]);
    await_samples(recording.path(), 3);
    assert!(waiting.is_running());
    mock.commit("g", "t", &[50]);
    waiting.finish().exits(0);
}
