//! The fewest ACLs, under StandardAuthorizer.

use std::sync::Once;
use std::time::Duration;

use serde_json::json;

use crate::common::*;
use crate::stage::{Listener, SECRET, secure};

/// Groups `acl-open` and `acl-closed` read the topic `acl`, whose oldest unread record is 20 minutes old.
fn as_user(user: &str, line: &str) -> Laglens {
    static STAGED: Once = Once::new();
    STAGED.call_once(|| {
        let kafka = &secure().cluster;
        kafka.create("acl", 1, &[]);
        for minutes in [40, 20, 0] {
            kafka.producer(&[]).write_aged("acl", 0, 5, Duration::from_secs(minutes * 60));
        }
        kafka.commit("acl-open", "acl", &[7]);
        kafka.commit("acl-closed", "acl", &[1]);
        kafka.commit("acl-fixed", "acl", &[1]);
        kafka.commit("acl-undone", "acl", &[1]);
        for grant in [
            "viewer --allow-principal User:reader --allow-principal User:lister --allow-principal User:watcher --operation Describe --group acl-open --topic acl",
            "reader --operation Read --topic acl",
            "watcher --operation Read --operation DescribeConfigs --topic acl",
            "watcher --operation Read --topic __consumer_offsets",
            "blind --operation Describe --group acl-open",
            "fixer --operation Read --group acl-fixed --group acl-undone --topic acl --topic safe",
            "fixer --operation Delete --group acl-undone",
            "fixer --operation DescribeConfigs --topic acl",
        ] {
            kafka.tool(&format!("AclCommand --add --allow-principal User:{grant}"));
        }
    });
    let settings =
        format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password={SECRET}");
    secure().laglens(line, Listener::Sasl, settings)
}

#[test]
fn describe_alone_gives_lag_and_bounds_the_age() {
    let run = as_user("viewer", "describe acl-open --json").run().exits(0).says("Ask for the Read right");
    let document = run.json();
    assert_has(&rows(&document)[0], json!({"lag": 8, "age_seconds": null, "flags": ["stale", "unassigned"]}));
    let bounds = &rows(&document)[0]["age_bounds"];
    assert!((899.0..901.0).contains(&bounds["at_least"].as_f64().unwrap()), "{bounds}");
    assert!((1200.0..2700.0).contains(&bounds["at_most"].as_f64().unwrap()), "{bounds}");
    as_user("viewer", "describe acl-open --window 1s").run().exits(0).says(" >15m ").says("No read has confirmed it");
    assert_eq!(as_user("viewer", "--list").run().exits(0).stdout, "acl-open\n");
}

#[test]
fn describe_alone_finds_a_stale_group_among_all() {
    let document = as_user("viewer", "groups").json(0);
    assert_has(&document["groups"][0], json!({"flags": ["stale", "unassigned"], "age_seconds": null}));
    assert!(document["groups"][0]["age_bounds"]["at_least"].as_f64() >= Some(899.0), "{document:#}");
    assert_has(&as_user("viewer", "groups --stale-after 2h").json(0)["groups"][0], json!({"flags": ["unassigned"]}));
}

#[test]
fn the_authorizer_logs_no_denial_that_can_be_avoided() {
    let denials = |user: &str, line: &str| {
        let recording = tempfile::NamedTempFile::new().unwrap();
        let (running, _) = serving(as_user(user, line).arg("--interval=100ms").arg("--record").arg(recording.path()));
        await_samples(recording.path(), 30);
        running.signal("TERM").finish().exits(0);
        let denied =
            regex::Regex::new(&format!(r"User:{user} is Denied operation = (\w+) .* resource = (\S+)")).unwrap();
        let mut all: Vec<_> =
            denied.captures_iter(&secure().cluster.log()).map(|it| format!("{} {}", &it[1], &it[2])).collect();
        all.sort();
        all
    };
    assert_eq!(denials("watcher", "serve acl-open"), [""; 0]);
    let expected = [
        "DESCRIBE Group:LITERAL:laglens-probe-0",
        "DESCRIBE Topic:LITERAL:__consumer_offsets",
        "DESCRIBE_CONFIGS Topic:LITERAL:acl",
        "READ Topic:LITERAL:acl",
    ];
    assert_eq!(denials("lister", "serve"), expected);
}

#[test]
fn read_on_the_topic_adds_ages() {
    let document = as_user("reader", "describe acl-open").json(0);
    assert_has(&rows(&document)[0], json!({"flags": ["stale", "unassigned"]}));
    assert_eq!(document["notes"], json!([]));
    as_user("reader", "topic acl")
        .run()
        .exits(0)
        .says("Retention unknown")
        .says("the DescribeConfigs right")
        .says("acl-open");
    as_user("reader", "diagnose acl-open --window 1s").run().exits(0).says("retention-risk is not judged on acl");
}

#[test]
fn a_denied_group_is_named_and_the_other_is_whole() {
    let document = as_user("viewer", "describe acl-open acl-closed").json(3);
    assert_has(group(&document, "acl-open"), json!({"complete": true, "total_lag": 8}));
    assert_has(group(&document, "acl-closed"), json!({"status": "unknown", "total_lag": null}));
    assert_has(&document["errors"][0], json!({"kind": "authorization", "group": "acl-closed"}));
}

#[test]
fn denied_groups_among_many_are_named_with_and_without_the_direct_client() {
    let line = (0..10).fold("groups acl-open".to_owned(), |line, number| format!("{line} acl-denied-{number}"));
    let [direct, plain] = ["", "--no-direct"].map(|flag| as_user("viewer", &format!("{line} {flag}")).json(3));
    assert_has(group(&direct, "acl-open"), json!({"complete": true, "total_lag": 8}));
    assert_eq!((direct["errors"].as_array().unwrap().len(), &direct["errors"]), (10, &plain["errors"]));
}

#[test]
fn hidden_topics_make_a_group_unknown() {
    assert_has(
        &as_user("blind", "describe acl-open").json(0)["groups"][0],
        json!({"status": "unknown", "total_lag": null}),
    );
    as_user("blind", "describe acl-open").run().says("the Describe right on its topics is missing");
    assert_eq!(as_user("blind", "describe acl-open --topic acl").json(3)["errors"][0]["kind"], "authorization");
}

#[test]
fn a_bound_settles_an_age_limit() {
    as_user("viewer", "check acl-open --max-age 19m").run().exits(1).says("may be transaction markers");
    as_user("viewer", "check acl-open --max-age 2h").run().exits(0);
    as_user("viewer", "wait acl-open --max-lag 8").run().exits(0);
    as_user("blind", "check acl-open --max-lag 8").run().exits(3).says("shows no partition");
}

#[test]
fn a_reset_takes_read_on_the_group_and_the_topic() {
    as_user("viewer", "reset-offsets acl-open --all-topics --by-duration 30m").run().exits(0);
    as_user("reader", "reset-offsets acl-open --all-topics --to-latest --execute")
        .run()
        .exits(1)
        .says("the Read right on the group");
    as_user("fixer", "reset-offsets acl-fixed --topic acl:0 --skip-record --execute").run().exits(0);
}

#[test]
fn retention_takes_describe_configs_and_removing_a_commit_takes_delete() {
    as_user("fixer", "topic acl").run().exits(0).says("Retention 7d");
    for (group, code) in [("acl-undone", 0), ("acl-fixed", 1)] {
        let reset = as_user("fixer", &format!("reset-offsets {group} --topic safe --to-latest --execute")).json(0);
        let undo =
            as_user("fixer", "reset-offsets --execute").arg("--undo").arg(reset["backup"].as_str().unwrap()).run();
        undo.exits(code).says(if code == 0 { "1 of 1" } else { "the Delete right" });
    }
}
