//! Who holds a transaction open.

use std::time::Duration;

use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Kind, shared};

pub fn finding(document: &Value) -> String {
    let finding = &document["groups"][0]["findings"][0];
    assert_eq!(finding["code"], "open-transaction", "{document:#}");
    finding.to_string()
}

fn is_too_old() -> bool {
    Kind::chosen().version.starts_with("2.")
}

#[test]
fn a_live_producer_is_named_as_kafkas_tool_names_it() {
    let kafka = shared();
    kafka.stage("ledger", &[5], &[5]);
    let _java = kafka.clients("transaction:ledger");
    let recording = tempfile::NamedTempFile::new().unwrap();
    let document = kafka.laglens("diagnose ledger --window 1s --record").arg(recording.path()).json(0);
    let without = kafka.laglens("diagnose ledger --window 1s --no-direct").json(0);
    assert!(finding(&without).contains("describe-producers") && without["notes"].to_string().contains("--no-direct"));
    if is_too_old() {
        assert!(finding(&document).contains("describe-producers"), "{document:#}");
        return assert!(document["notes"].to_string().contains("Kafka 3.0 or later"), "{document:#}");
    }
    let tool =
        format!("TransactionsCommand --bootstrap-server {} describe --transactional-id ledger-writer", kafka.bootstrap);
    let theirs = kafka.tool(&tool).stdout;
    let theirs: Vec<_> = theirs.lines().nth(1).unwrap().split_whitespace().collect();
    let start = jiff::Timestamp::from_millisecond(theirs[6].parse().unwrap()).unwrap();
    let end = start + Duration::from_millis(theirs[5].parse().unwrap());
    let expected = format!(
        "held by transactional id ledger-writer (producer id {}), which began it at {start:.0}. The broker times it out at {end:.0}",
        theirs[2]
    );
    assert!(
        finding(&document).contains(&expected) && !finding(&document).contains("hanging"),
        "{expected} {document:#}"
    );
    assert_eq!(finding(&laglens("diagnose --replay").arg(recording.path()).json(0)), finding(&document));
}

#[test]
fn a_hanging_transaction_is_ended_by_the_advice() {
    let kafka = shared();
    kafka.stage("haunted", &[5], &[5]);
    kafka.hang_transaction("haunted", 987_654, jiff::Timestamp::now() - Duration::from_secs(3600));
    let document = kafka.laglens("describe haunted --stale-after 1ms").json(0);
    assert_has(&document["groups"][0], json!({"status": "critical"}));
    if is_too_old() {
        return assert!(!finding(&document).contains("is hanging"), "{document:#}");
    }
    assert!(finding(&document).contains("producer id 987654. No coordinator knows"), "{document:#}");
    let steps = document["groups"][0]["findings"][0]["next_steps"].as_array().unwrap().iter();
    let mut commands = steps.map(|step| step.as_str().unwrap().split_once("kafka-transactions").unwrap().1);
    let mut follow = || {
        kafka.tool(&format!("TransactionsCommand{}", commands.next().unwrap().replace("HOST:PORT", &kafka.bootstrap)))
    };
    follow().says("987654");
    follow();
    eventually("its end", || column(&kafka.laglens("describe haunted").json(0), "flags") == json!([["markers-only"]]));
}
