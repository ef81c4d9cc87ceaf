//! Version 2 of a recording, in which a large sample is told by its changes.

use std::path::Path;

use serde_json::Value;

use crate::common::*;
use crate::mock::Mock;
use crate::recordings::{fixture, replay};

const WATCH: &str = "watch g --topic t --json --no-age --interval 50ms";

/// Its samples are large enough to be told by their changes.
fn wide() -> Mock {
    Mock::with(1, &[9; 150], &[1; 150])
}

fn versions(recording: &str) -> Vec<i64> {
    recording.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["version"].as_i64().unwrap()).collect()
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap()
}

fn total_lags(run: &Run) -> Vec<i64> {
    run.stdout.lines().map(|line| document(line)["groups"][0]["total_lag"].as_i64().unwrap()).collect()
}

#[test]
fn a_replay_shows_what_the_run_saw_from_a_fraction_of_the_bytes() {
    let (mock, folder) = (wide(), tempfile::tempdir().unwrap());
    let [changes, whole] = ["changes", "whole"].map(|name| folder.path().join(name));
    let running = mock.laglens(WATCH).arg("--record").arg(&changes).spawn();
    for commit in 2..6 {
        mock.commit("g", "t", &[commit; 150]);
        let lag = format!("\"total_lag\":{}", 150 * (9 - commit));
        eventually("the commit", || running.stdout().contains(&lag));
    }
    let live = running.signal("TERM").finish().exits(0);
    let rows_of = |run: &Run| run.stdout.lines().map(|line| rows(&document(line)).to_vec()).collect::<Vec<_>>();
    assert_eq!(rows_of(&replay("watch --json", read(&changes)).exits(0)), rows_of(&live));

    mock.laglens(WATCH).arg("--count=2").arg("--record-whole").arg("--record").arg(&whole).run().exits(0);
    assert_eq!((&versions(&read(&changes))[..3], versions(&read(&whole))), (&[1, 2, 2][..], vec![1, 1]));
    let last_length = |file| read(file).lines().last().unwrap().len();
    assert!(10 * last_length(&changes) < last_length(&whole));
}

#[test]
fn a_file_of_version_1_can_be_added_to() {
    let (mock, file, old) = (wide(), tempfile::NamedTempFile::new().unwrap(), fixture("recording-v1.jsonl"));
    std::fs::write(&file, &old).unwrap();
    mock.laglens(WATCH).arg("--count=3").arg("--record").arg(file.path()).run().exits(0);
    let both = read(file.path());
    assert_eq!(versions(both.strip_prefix(&old).unwrap()), [1, 2, 2]);
    let (before, after) = (replay("watch --json", old).exits(0), replay("watch --json", both).exits(0));
    assert_eq!(total_lags(&after), [total_lags(&before), vec![1200; 3]].concat());
}

#[test]
fn runs_can_share_a_file() {
    let (mock, file) = (wide(), tempfile::NamedTempFile::new().unwrap());
    let start = |_| mock.laglens(WATCH).arg("--count=6").arg("--record").arg(file.path()).spawn();
    for running in [0, 1, 2].map(start) {
        running.finish().exits(0);
    }
    assert_eq!(total_lags(&replay("watch --json", read(file.path())).exits(0).never_says("missing")), [1200; 18]);
}

#[test]
fn a_recording_of_version_2_opens() {
    let recording = fixture("recording-v2.jsonl");
    assert_eq!(versions(&recording), [1, 2, 2, 2]);
    assert_eq!(total_lags(&replay("watch --json", recording).exits(0)), [1961, 1946, 2242, 2159]);
}

#[test]
fn a_line_that_is_cut_damaged_or_missing_never_gives_a_wrong_number() {
    let recording = fixture("recording-v2.jsonl");
    let (all, lines) = (total_lags(&replay("watch --json", &recording)), Vec::from_iter(recording.lines()));
    let cut = replay("watch --json", &recording[..recording.len() - 30]).exits(0).says("is cut off");
    assert_eq!(total_lags(&cut), all[..3]);

    let gap = replay("watch --json", [lines[0], lines[1], lines[3], lines[0], lines[1]].join("\n"));
    assert_eq!(total_lags(&gap.exits(0).says("1 line of the recording cannot be used")), all[..2].repeat(2));

    let mut swapped: Value = serde_json::from_str(lines[2]).unwrap();
    swapped["moving"] = serde_json::from_str::<Value>(lines[3]).unwrap()["moving"].take();
    replay("describe", format!("{}\n{}\n{swapped}\n", lines[0], lines[1])).exits(2).says("line 3: it is damaged");
    replay("describe", lines[1..].join("\n")).exits(2).says("no whole sample");
}
