use serde_json::json;

use crate::common::*;

#[test]
fn a_window_tells_the_groups_apart() {
    let document = laglens("describe --demo --window 3s").json(0);
    assert_has(&document, json!({"schema_version": 1, "complete": true, "errors": []}));
    assert_has(group(&document, "billing"), json!({"status": "ok", "flags": []}));
    assert_has(group(&document, "analytics"), json!({"status": "warning", "trend": "growing"}));
    assert_has(group(&document, "mirror"), json!({"status": "critical", "flags": ["negative"]}));
    let orders = &group(&document, "orders-service")["partitions"];
    assert_has(&orders[1], json!({"committed_offset": 480, "flags": ["frozen", "stale"], "consume_rate": 0.0}));
    assert_eq!(orders[0]["flags"], json!([]));
}

#[test]
fn groups_come_worst_first() {
    let run = laglens("groups --demo").run().exits(0).says("$ laglens diagnose orders-service --demo");
    assert!(run.stdout.lines().nth(1).unwrap().starts_with("orders-service "), "{run}");
    assert!(laglens("groups --demo").json(0)["groups"][0].get("partitions").is_none());
}

#[test]
fn kafkas_spellings_work() {
    assert_eq!(
        laglens("--demo --list").run().exits(0).stdout,
        "analytics\nbilling\nemails\ninvoices\nmirror\norders-service\nshipping\n"
    );
    laglens("--demo --describe --group billing --offsets").run().exits(0).says("CURRENT-OFFSET");
    laglens("--demo --describe --group billing --state").run().exits(0).says("COORDINATOR (ID)").says("Stable");
    laglens("--demo --describe --group billing --members").run().exits(0).says("#PARTITIONS").says("billing-1");
    laglens("--demo --describe --group billing -o table").run().exits(0).says("Total lag");
    laglens("--demo --describe --group billing --lagging").run().exits(0).says("Add -o table").never_says("Total lag");
    laglens("--demo --list --state Stable -o table").run().exits(0).says("stable");
    laglens("--demo --list --type streams").run().exits(2).says("groups --list --type");
}

#[test]
fn a_signal_ends_the_window_with_what_was_seen() {
    for signal in ["INT", "TERM"] {
        let running = laglens("describe --demo billing --window 1h --json").spawn();
        eventually("progress", || running.stderr().contains("sampling for 1h"));
        let run = running.signal(signal).finish().exits(0).says("a signal ended the window");
        assert_eq!(rows(&run.json()).len(), 2);
    }
}

#[test]
fn what_matches_nothing_is_not_a_pass() {
    laglens("describe --demo biling").run().exits(3).says("Did you mean billing?");
    for line in ["--group-regex nothing", "billing --topic orders", "billing --exclude-topic payments"] {
        let document = laglens(&format!("describe --demo {line}")).json(3);
        assert_eq!((&document["complete"], &document["errors"][0]["kind"]), (&json!(false), &json!("no-match")));
    }
}

#[test]
fn diagnose_names_each_cause() {
    let document = laglens("diagnose --demo --window 3s").json(0);
    let first_code = |name| group(&document, name)["findings"][0]["code"].clone();
    let codes = ["billing", "orders-service", "analytics", "mirror"].map(first_code);
    assert_eq!(json!(codes), json!([null, "stuck-partition", "under-capacity", "negative-lag"]));
}

#[test]
fn topic_works_where_settings_cannot_be_read() {
    laglens("topic payments --demo").run().exits(0).says("Retention unknown").says("mirror");
    laglens("topic payments --demo -o csv").run().exits(2).says("Use -o table or -o json");
}
