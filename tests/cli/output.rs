//! What a pipe receives.

use std::process::Stdio;

use serde_json::json;

use crate::common::*;
use crate::mock::Mock;

fn shown(mock: &Mock, line: &str) -> String {
    mock.laglens(line).run().to_string().replace(&mock.bootstrap, "BROKER")
}

#[test]
fn table_csv_and_json_show_the_same_report() {
    let mock = Mock::mixed();
    insta::assert_snapshot!("table", shown(&mock, "describe g --topic t --no-age"));
    insta::assert_snapshot!("csv", shown(&mock, "describe g --topic t --no-age -o csv"));
    insta::assert_snapshot!("groups", shown(&mock, "groups g --topic t --no-age"));
    let run = mock.laglens("describe g --topic t --no-age --json").run().exits(0);
    let taken_at = run.json()["taken_at"].as_str().unwrap().to_owned();
    let cluster_id = run.json()["cluster_id"].as_str().unwrap().to_owned();
    assert!(taken_at.parse::<jiff::Timestamp>().is_ok());
    insta::assert_snapshot!(
        "json",
        run.stdout
            .replace(&taken_at, "TIME")
            .replace(&cluster_id, "ID")
            .replace(&mock.bootstrap, "BROKER")
            .replace("{\"topic\"", "\n{\"topic\"")
    );
}

#[test]
fn sorting_and_hiding_leave_the_totals_alone() {
    let mock = Mock::mixed();
    let run = mock.laglens("describe g --topic t --lagging --sort lag -o csv").run().exits(0);
    let partitions: Vec<_> = run.stdout.lines().skip(1).map(|line| line.split(',').nth(2).unwrap()).collect();
    assert_eq!(partitions, ["1", "2", "3"]);
    let document = mock.laglens("describe g --topic t --lagging").json(0);
    assert_eq!((column(&document, "partition"), &document["groups"][0]["total_lag"]), (json!([1, 2, 3]), &json!(70)));
}

#[test]
fn names_stay_text() {
    let mock = Mock::mixed();
    let name = "=cmd|'x'\u{1b}[2J\n\u{9b}$(touch y)";
    mock.commit(name, "t", &[3]);
    let run = |format| mock.laglens("describe --topic t g").arg(format!("-o{format}")).arg(name).run().exits(0);
    for format in ["table", "csv", "json"] {
        run(format).never_says("\u{1b}").never_says("\u{9b}");
    }
    assert_eq!(run("json").json()["groups"][0]["group"], name);
    run("csv").says("\n'=cmd");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    for (line, code) in [("", 0), ("-o csv", 0), ("--json", 0), ("billing nobody --json", 3)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            laglens(&format!("describe --demo {line}")).0.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(!String::from_utf8_lossy(&output.stderr).contains("pipe"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_not_a_success() {
    let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let output = laglens("describe --demo").0.stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
}
