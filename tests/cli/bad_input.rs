use crate::common::*;
use crate::mock::dead_address;

#[test]
fn bad_usage_names_the_cause_and_the_next_step() {
    let cases = [
        ("describe --demo --window 30", "Write 30s"),
        ("describe --demo --window soon", "like 500ms"),
        ("describe --demo --timeout 0", "at least 1ms"),
        ("describe --demo --group-regex *orders", "Write .* for any text"),
        ("describe --demo --topic a --exclude-topic a", "Remove one"),
        ("describe g -b 127.0.0.1:port", "Write HOST:PORT"),
        ("describe -b 127.0.0.1:1", "no group was named"),
        ("delete-group g --execute --dry-run --demo", "cannot be used with"),
        ("--demo --delete --group g --all-groups", "Remove one of the two"),
        ("delete-offsets --all-groups --group-regex g --topic t --demo", "Remove one of the two"),
        ("delete-group --group-regex= --demo", "shell variable"),
        ("delete-offsets g --demo", "no topic was named"),
        ("delete-group --demo", "no group was named"),
        ("reset-offsets new --create --all-topics --to-earliest --demo", "Name them with --topic"),
        ("reset-offsets g --from-group g --demo", "to itself"),
        ("groups --topic-regex *.v1 --demo", "not a valid --topic-regex"),
        ("describe g --exclude-group-regex ^g --demo", "both named and excluded"),
        ("--demo", "no command was given"),
    ];
    for (line, words) in cases {
        assert_eq!(laglens(line).run().exits(2).says(words).stdout, "");
    }
}

#[test]
fn an_unreachable_broker_still_gives_a_document() {
    let address = dead_address();
    let run = laglens("describe g --json").env("LAGLENS_BOOTSTRAP_SERVER", &address).run().exits(3);
    assert_has(&run.json(), serde_json::json!({"complete": false, "groups": []}));
    run.says(&format!("{address} refused the connection")).says("that the broker is running");
}

#[test]
fn a_silent_port_ends_at_the_deadline() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let document = laglens(&format!("groups --timeout 500 -b {}", listener.local_addr().unwrap())).json(3);
    assert_eq!(document["errors"][0]["kind"], "timeout");
}

#[test]
fn arguments_are_not_echoed_raw() {
    for line in ["describe --demo --window", "describe --demo --group-regex", "describe --demo", "describe --demo -o"] {
        let run = laglens(line).arg("(\u{1b}]0;x\u{7}\u{9b}").run();
        assert!(matches!(run.code, Some(2 | 3)), "{run}");
        run.never_says("\u{1b}").never_says("\u{7}").never_says("\u{9b}");
    }
}
