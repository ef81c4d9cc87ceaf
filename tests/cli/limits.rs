//! Limits by group, and the options for a cluster that many teams share.

use serde_json::{Value, json};

use crate::common::*;
use crate::history::recording;
use crate::recordings::replay;

const LIMITS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/parsers/limits/limits.toml");
const WITHOUT_THE_INCIDENT: &str = "--exclude-group-regex ^(emails|invoices|shipping)$";

fn statuses(document: &Value) -> Value {
    document["groups"].as_array().unwrap().iter().map(|group| json!([group["group"], group["status"]])).collect()
}

#[test]
fn every_command_reads_the_same_file() {
    let expected = json!([["analytics", "critical"], ["billing", "ok"], ["orders-service", "ok"]]);
    for (line, code) in
        [("groups", 0), ("describe", 0), ("diagnose", 0), ("history", 0), ("watch --count 1", 0), ("check", 1)]
    {
        let document = laglens(&format!("{line} --demo {WITHOUT_THE_INCIDENT} --limits")).arg(LIMITS).json(code);
        assert_eq!(statuses(&document), expected, "{line}");
        assert_eq!(group(&document, "billing")["labels"], json!({"team": "payments"}));
        assert_eq!(document["notes"].to_string().matches("limits for").count(), 0, "{document:#}");
    }
    let failed = laglens(&format!("check --demo {WITHOUT_THE_INCIDENT} --limits")).arg(LIMITS).run().exits(1);
    let failed = failed.says("and the limit is 1000. The same goes for 1 more partition.").never_says("fail-on");
    paste("bash", &failed.suggestion()).run().says("max-lag = 1000 (limits.toml, line 16)");
    assert_eq!(
        statuses(&laglens("groups mirror --demo --limits").arg(LIMITS).json(0)),
        json!([["mirror", "critical"]])
    );
}

#[test]
fn the_lines_that_a_finding_shows_settle_it() {
    let finding = laglens("diagnose orders-service --demo").json(0)["groups"][0]["findings"][0].take();
    assert_has(&finding["record"], json!({"topic": "orders", "partition": 1, "offset": 480, "saved_in": null}));
    let unknown = json!({"error": {"kind": "unsupported", "message": "unknown", "broker": null}});
    let empty = json!({"ok": {"assignor": null, "members": [], "protocol": "classic", "state": "empty"}});
    let job = recording((0..400).map(|second| (second, 5, 100))).replace(&unknown.to_string(), &empty.to_string());
    let finding = replay("diagnose --json", &job).exits(0).json()["groups"][0]["findings"][0].take();
    let lines = finding["next_steps"].as_array().unwrap().last().unwrap().as_str().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{lines}\n[[groups]]\nmatch = '^typo'\n")).unwrap();
    let run = laglens("groups --demo --json --limits").arg(file.path()).run().exits(0);
    run.says("no group gets the limits for").says("^typo");
    std::fs::write(&file, "[[groups]]\nmatch = '^orders-service$'\nmax-age = '15m'\n").unwrap();
    let document = laglens("groups --demo --status ok --limits").arg(file.path()).json(0);
    assert_eq!(statuses(&document), json!([["billing", "ok"], ["orders-service", "ok"]]));

    std::fs::write(&file, "[[groups]]\nmatch = 'a'\nmax-age = '5 minits'\n").unwrap();
    laglens("serve --demo --listen 127.0.0.1:0 --limits").arg(file.path()).run().exits(2).says("line 3: max-age");
}

#[test]
fn a_profile_names_its_limits_beside_itself() {
    let (mock, folder) = (crate::mock::Mock::mixed(), tempfile::tempdir().unwrap());
    let profile =
        format!("default = 'p'\n[profiles.p]\nbootstrap-server = '{}'\nlimits = 'own.toml'\n", mock.bootstrap);
    std::fs::write(folder.path().join("config.toml"), profile).unwrap();
    std::fs::write(folder.path().join("own.toml"), "[[groups]]\nmatch = '^g$'\nmax-lag = 0\n").unwrap();
    let describe = || laglens("describe g --topic t").env("LAGLENS_CONFIG", folder.path().join("config.toml"));
    describe().run().says("max-lag = 0 (own.toml, line 3)");
    describe().arg("--limits").arg(LIMITS).run().never_says("max-lag");
}

#[test]
fn labels_reach_the_metrics() {
    let serve = || laglens("serve --demo --interval 200ms --limits").arg(LIMITS);
    let (_serve, address) = serving(serve().arg("--label").arg("cluster=a \"b\"").arg("--age"));
    eventually("a look", || get(&address, "/healthz").0 == 200);
    let page = get(&address, "/metrics").1;
    assert!(
        page.contains(r#"laglens_group_info{cluster="a \"b\"",consumergroup="billing",team="payments"} 1"#),
        "{page}"
    );
    assert!(page.lines().all(|line| line.starts_with('#') || line.contains(r#"{cluster="a \"b\"""#)), "{page}");

    // No label that a series has can be added a second time.
    let names = regex::Regex::new(r#"[{,]([a-z_]+)=""#).unwrap();
    let names: std::collections::BTreeSet<_> = names.captures_iter(&page).map(|it| it[1].to_owned()).collect();
    for name in names.iter().filter(|name| *name != "cluster") {
        serve().arg("--listen=127.0.0.1:0").arg(format!("--label={name}=x")).run().exits(2).says(name);
    }
}

#[test]
fn by_topic_gives_a_row_a_topic() {
    let document = laglens("describe orders-service --by-topic --demo").json(0);
    assert_has(
        &document["groups"][0]["topics"][0],
        json!({"topic": "orders", "partition_count": 3, "status": "critical"}),
    );
    let csv =
        laglens(&format!("describe --by-topic --demo -o csv --status critical {WITHOUT_THE_INCIDENT}")).run().exits(0);
    let places = csv.stdout.lines().map(|line| Vec::from_iter(line.split(',').take(2)).join(" "));
    assert_eq!(Vec::from_iter(places), ["group topic", "mirror payments", "orders-service orders"]);
    laglens("groups --demo --status abandoned")
        .run()
        .exits(0)
        .says("no group has that status")
        .never_says("cluster has no");
}

#[test]
fn short_help_has_about_a_dozen_options() {
    for command in ["groups", "describe", "diagnose", "history", "check", "wait", "watch", "serve", "reset-offsets"] {
        let options = |flag| {
            let help = laglens(command).arg(flag).run().exits(0).says("Examples:");
            help.stdout.lines().filter(|line| line.starts_with("  ") && line.trim_start().starts_with('-')).count()
        };
        assert!((10..=17).contains(&options("-h")) && options("--help") > 25, "{command}: {}", options("-h"));
    }
}

#[test]
fn a_gate_says_so_if_no_entry_matches_a_named_group() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "[[groups]]\nmatch = '^analytcs$'\nmax-lag = 1\n[[groups]]\nmatch = '^billing$'\nmax-lag = 900",
    )
    .unwrap();
    let run = laglens("check analytics billing --demo --limits").arg(file.path()).run();
    run.exits(0).says("no entry of the limits file matches analytics. ");
}

#[test]
fn a_limits_file_always_fails_a_critical_group() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "[[groups]]\nmatch = '.'\nmax-lag = 1000000\n").unwrap();
    let check = |group: &str| laglens("check --demo --fail-on negative --limits").arg(file.path()).arg(group).run();
    check("orders-service").exits(1).says("critical");
    check("billing").exits(0);
}

#[test]
fn each_pattern_of_a_gate_must_match() {
    for gate in ["check", "wait --for 1s --max-lag 1000"] {
        let run = |line: &str| laglens(&format!("{gate} --demo --group-regex ^bill {line}")).run();
        run("--group-regex lling$").exits(0);
        run("--group-regex ^ordres").exits(3).says("^ordres");
    }
}

#[test]
fn a_group_that_must_run_is_missed_once_it_is_gone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let entries = "[[groups]]\nmatch = '^billing$'\nmin-members = 1\n[[groups]]\nmatch = '^gone$'\nmin-members = 1\n";
    std::fs::write(&file, format!("{entries}labels = {{ team = 'a' }}\n[[groups]]\nmatch = '.'\nignore = true\n"))
        .unwrap();
    let run = |line: &str| laglens(line).arg("--demo").arg("--limits").arg(file.path()).run();
    run("check --all-groups").exits(1).says("^gone$");
    run("check billing").exits(0);
    let series =
        run("groups -o prometheus").exits(0).says(r#"laglens_group_missing{consumergroup="^gone$",team="a"} 1"#);
    series.never_says(r#"laglens_group_missing{consumergroup="^billing$""#);
}

#[test]
fn an_empty_file_gets_a_note() {
    let file = tempfile::NamedTempFile::new().unwrap();
    laglens("groups --demo --limits").arg(file.path()).run().exits(0).says("has no entry");
}
