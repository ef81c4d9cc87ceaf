//! The fewest ACLs, under StandardAuthorizer.

use std::sync::Once;
use std::time::Duration;

use serde_json::json;

use crate::common::*;
use crate::stage::{Listener, Pace, SECRET, secure};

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
    logged_in(user, line)
}

pub fn logged_in(user: &str, line: &str) -> Laglens {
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
    as_user("viewer", "describe acl-open --window 1s").run().exits(0).says(" >15m ");
    as_user("viewer", "diagnose acl-open --window 1s").run().exits(0).says("No read has confirmed");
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
fn quotas_are_read_with_describe_configs_on_the_cluster_and_denied_once_without() {
    let kafka = &secure().cluster;
    kafka.stage("metered", &[1], &[0]);
    kafka.producer(&[]).write_aged("metered", 0, 5, Duration::from_secs(60));
    let _member = kafka.member("metered", &[], Pace { chokes: |_, offset| offset >= 1, ..Pace::QUICK });
    kafka.await_lags("metered", json!([5]));
    kafka.tool("ConfigCommand --alter --entity-type clients --entity-name metered --add-config consumer_byte_rate=900");
    kafka.tool("AclCommand --add --allow-principal User:metered --operation Read --group metered --topic metered");
    let quotas = |user: &str| {
        let recording = tempfile::NamedTempFile::new().unwrap();
        let watch = "watch metered --interval 100ms --count 20 --record-whole";
        logged_in(user, watch).arg("--record").arg(recording.path()).run().exits(0);
        std::fs::read_to_string(recording.path()).unwrap()
    };
    assert!(quotas("admin").contains(r#""bytes_per_second":900"#));
    assert!(quotas("metered").contains("the DescribeConfigs right on the cluster"));
    let denial =
        regex::Regex::new("User:metered is Denied operation = DESCRIBE_CONFIGS .* resource = Cluster").unwrap();
    assert_eq!(denial.find_iter(&kafka.log()).count(), 1);
}

#[test]
fn describe_alone_finds_a_silent_producer() {
    let kafka = &secure().cluster;
    crate::silence::written_until(kafka, "hushed", 600, 500, 600);
    kafka.tool("AclCommand --add --allow-principal User:listener --operation Describe --group hushed --topic hushed");
    logged_in("listener", "diagnose hushed").run().exits(0).says("Nothing has been written to hushed since");
    logged_in("listener", "check hushed --max-silence 5m").run().exits(1);
}

#[test]
fn read_on_the_topic_adds_ages() {
    let document = as_user("reader", "describe acl-open").json(0);
    assert_has(&rows(&document)[0], json!({"flags": ["stale", "unassigned"]}));
    let [note] = &document["notes"].as_array().unwrap()[..] else { panic!("{document:#}") };
    assert!(note.as_str().unwrap().starts_with("the past of acl-open is not known"), "{note}");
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

fn grant(rights: &str) {
    secure().cluster.tool(&format!("AclCommand --add --allow-principal User:{rights}"));
}

#[test]
fn streams_groups_share_groups_and_replicas_take_only_describe() {
    let kafka = &secure().cluster;
    let _java = crate::streams_groups::application(kafka, "kinds-streams");
    crate::share_groups::drained(kafka, "kinds-share", &[5]);
    kafka.fill("kinds-share", &[4]);
    grant(
        "sharer --allow-principal User:stranger --operation Describe --group kinds- --resource-pattern-type prefixed",
    );
    grant("sharer --operation Describe --topic kinds- --resource-pattern-type prefixed");
    let document = logged_in("sharer", "groups").json(0);
    assert_has(group(&document, "kinds-share"), json!({"protocol": "share", "total_lag": 4, "member_count": 0}));
    assert_has(group(&document, "kinds-streams"), json!({"protocol": "streams", "total_lag": 0, "member_count": 1}));
    let denials = || kafka.log().matches("Topic:LITERAL:__share_group_state").count();
    let before = denials();
    logged_in("sharer", "watch kinds-share --count 5 --interval 100ms").run().exits(0);
    assert_eq!(denials() - before, 1, "a right that is denied is not asked for in every look");
    logged_in("sharer", "replicas").run().exits(0).says("6 partitions have a single replica");
    assert_eq!(logged_in("sharer", "replicas safe").json(3)["errors"][0]["kind"], "authorization");
    // Without the right on their topics, neither may pass for a group without lag.
    let document = logged_in("stranger", "check --all-groups --max-lag 100").json(3);
    for name in ["kinds-share", "kinds-streams"] {
        assert_has(group(&document, name), json!({"status": "unknown", "total_lag": null}));
    }
}

#[test]
fn a_transaction_that_acls_hide_is_not_called_hanging() {
    let kafka = &secure().cluster;
    kafka.stage("audited", &[5], &[5]);
    kafka.stage("audited-orphan", &[5], &[5]);
    let open = kafka.transactions("audited");
    open.open(1);
    kafka.hang_transaction("audited-orphan", 987_654, jiff::Timestamp::now());
    let look = |name: &str| {
        let document = logged_in("auditor", &format!("diagnose {name} --window 1s --since 0")).json(0);
        format!("{} {}", crate::transactions::finding(&document), document["notes"])
    };
    let expected = [
        (
            "Describe --group audited --group audited-orphan --topic audited --topic audited-orphan",
            "is denied. Ask for the Read right on the topic",
            "is denied. Ask for the Read right on the topic",
        ),
        ("Read --topic audited --topic audited-orphan", "transactional ids is denied", "transactional ids is denied"),
        ("Describe --transactional-id *", "transactional id audited", "the Describe right on __transaction_state"),
        ("Describe --topic __transaction_state", "transactional id audited", "so it is hanging"),
    ];
    for (rights, of_live, of_orphan) in expected {
        grant(&format!("auditor --operation {rights}"));
        eventually(rights, || look("audited").contains(of_live) && look("audited-orphan").contains(of_orphan));
        assert!(!look("audited").contains("is hanging"));
        assert_eq!(look("audited-orphan").contains("is hanging"), of_orphan.contains("is hanging"));
    }
}

#[test]
fn a_group_is_not_deleted_where_the_backup_may_lack_commits() {
    let kafka = &secure().cluster;
    kafka.stage("partly-seen", &[5], &[1]);
    kafka.commit("partly-seen", "safe", &[2]);
    grant("deleter --operation Describe --operation Delete --group partly-seen --topic safe");
    let delete = || logged_in("deleter", "delete-group partly-seen --execute");
    eventually("the refusal", || delete().run().stdout.contains("refused: you may not describe every topic"));
    logged_in("admin", "delete-group partly-seen").run().exits(0).never_says("backup would lack");
    delete().arg("--force").run().exits(0).says("Those are deleted too");
}

#[test]
fn a_deletion_without_the_delete_right_is_refused() {
    for line in ["delete-group acl-fixed --execute --force", "delete-offsets acl-fixed --topic acl --execute"] {
        as_user("fixer", line).run().exits(1).says("Delete right on the group");
    }
}
