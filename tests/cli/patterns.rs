//! Patterns and exclusions, live and in a replay.

use serde_json::json;

use crate::common::*;

#[test]
fn they_choose_the_same_live_and_in_a_replay() {
    let recording = tempfile::NamedTempFile::new().unwrap();
    laglens("groups --demo --record").arg(recording.path()).run().exits(0);
    let cases = [
        ("--topic-regex ^pay", 0, json!(["billing", "invoices", "mirror"]), ""),
        ("--topic clicks --topic-regex ^ord", 0, json!(["analytics", "emails", "orders-service", "shipping"]), ""),
        ("--exclude-topic-regex s$ --exclude-group billing", 3, json!([]), ""),
        ("--exclude-group billing --exclude-group-regex ^(a|e|i|o|s)", 0, json!(["mirror"]), ""),
        ("--group-regex ^b --group-regex ^m --exclude-group mirror", 0, json!(["billing"]), ""),
        ("--group-regex ^b --exclude-group b.*", 0, json!(["billing"]), "use --exclude-group-regex"),
        ("--group-regex ^b --exclude-topic pay*", 0, json!(["billing"]), "use --exclude-topic-regex"),
        ("--group-regex ^b --exclude-group absent", 0, json!(["billing"]), ""),
        ("--exclude-group-regex .", 3, json!([]), ""),
        ("--topic-regex ^nothing", 3, json!([]), ""),
    ];
    for (options, code, expected, hint) in cases {
        for source in ["--demo".to_owned(), format!("--replay={}", recording.path().display())] {
            let document = laglens(&format!("groups {options} {source}")).json(code);
            let names: Vec<_> = document["groups"].as_array().unwrap().iter().map(|it| &it["group"]).collect();
            assert_eq!(json!(names), expected, "{options} {source}");
            let notes = document["notes"].to_string();
            assert!(notes.contains(hint) && notes.contains("literal") != hint.is_empty(), "{options}: {notes}");
        }
    }
}
