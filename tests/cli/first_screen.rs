//! What someone on call sees first, at 80 columns.

use serde_json::{Value, json};

use crate::common::*;
use crate::history::recording;

/// A recording of healthy groups, and of one stopped group for each of the names.
fn cluster(healthy: usize, stopped: &[&str]) -> tempfile::NamedTempFile {
    let with_groups = |line: &str| {
        let mut sample: Value = serde_json::from_str(line).unwrap();
        let end = sample["topics"]["t"]["partitions"]["ok"][0]["log"]["ok"]["end"].clone();
        let group = |name: &str, commit: &Value| {
            let mut group = sample["groups"][0].clone();
            (group["group"], group["commits"]) = (json!(name), json!({"ok": {"t": [[0, commit]]}}));
            group
        };
        let mut groups = Vec::from_iter((0..healthy).map(|number| group(&format!("fine-{number:02}"), &end)));
        groups.extend(stopped.iter().map(|name| group(name, &json!(5))));
        sample["groups"] = json!(groups);
        format!("{sample}\n")
    };
    let samples = recording((0..300).step_by(5).map(|second| (second, 5, 1_000_000 + second)));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, samples.lines().map(with_groups).collect::<String>()).unwrap();
    file
}

#[test]
fn each_group_takes_one_line_and_healthy_ones_make_way() {
    const LONG: &str = "payments-reconciliation-service-eu-west-1";
    let file = cluster(25, &[LONG, "shop"]);
    let groups = |options: &str| laglens(&format!("groups {options} --replay")).arg(file.path());
    let text = Terminal::run(groups(""), 80, 24).exits(0).contents();
    for name in [LONG, "shop"] {
        assert!(
            text.lines().any(|line| line.starts_with(name) && line.ends_with("critical  consumer-stopped")),
            "{text}"
        );
    }
    assert!(
        text.contains("25 healthy groups are not shown. --status ok lists them.") && !text.contains("fine-"),
        "{text}"
    );
    assert!(
        text.contains("this is a replay of cluster c, as of 2026-12-25T00:04:55Z") && !text.contains("FLAGS"),
        "{text}"
    );

    let shown = |options, rows| Terminal::run(groups(options), 80, rows).exits(0).contents().matches("fine-").count();
    assert_eq!([shown("", 40), shown("--sort name", 24)], [25, 15]);
    let piped = groups("").run().exits(0).says("fine-24").stdout;
    assert!(piped.lines().next().unwrap().ends_with("FINDING") && piped.contains("FLAGS"), "{piped}");
    laglens("diagnose --replay").arg(file.path()).run().exits(0).says("25 groups are ok").never_says("fine-");
}

#[test]
fn the_page_of_history_has_keys_only_if_asked() {
    laglens("history --demo orders-service -o html").run().exits(0).says("offset 480").never_says("orders-480");
    laglens("history --demo orders-service -o html --show-keys").run().exits(0).says("orders-480");
}

#[test]
fn a_name_that_does_not_exist_gets_the_likely_meaning() {
    laglens("diagnose orders --demo").run().exits(3).says("laglens topic orders");
    for line in ["topic ordres", "describe billing --topic ordres", "reset-offsets mirror --to-latest --topic ordres"] {
        laglens(line).arg("--demo").run().exits(3).says("Did you mean orders?");
    }
}

#[test]
fn every_document_names_its_cluster() {
    for line in ["groups", "check billing", "history billing", "topic orders", "replicas", "delete-group mirror"] {
        let document = laglens(line).arg("--demo").arg("--json").run().json();
        assert!(document["cluster_id"].is_string(), "{line}: {document:#}");
    }
}

#[test]
fn watch_names_its_cluster_and_finds_groups_by_host() {
    let terminal = Terminal::run(laglens("watch --demo"), 80, 24);
    terminal.shows("laglens  demo  data is");
    terminal.press("/10.0.3.7\r");
    terminal.shows("filter 10.0.3.7");
    let text = terminal.screen().contents();
    let has_row = |name: &str| text.lines().any(|line| line.starts_with(name) && line.contains("critical "));
    assert!(has_row("invoices") && !has_row("orders-service"), "{text}");
}
