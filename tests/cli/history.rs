//! `history` from recordings, and what the commands do where the cluster has no past.

use serde_json::{Value, json};

use crate::common::*;
use crate::mock::Mock;
use crate::recordings::{fixture, replay};

const INCIDENT: &str = "recording-v1-past.jsonl";

/// One sample of a group with one partition for each triple of second, commit and log end.
pub fn recording(samples: impl IntoIterator<Item = (i64, i64, i64)>) -> String {
    let line = |(second, commit, end)| {
        let log = json!({"ok": {"start": 0, "stable": end, "end": end}});
        let group = json!({"group": "g", "coordinator": 1, "commits": {"ok": {"t": [[0, commit]]}},
            "membership": {"error": {"kind": "unsupported", "message": "unknown", "broker": null}}});
        let sample = json!({"format": "laglens-recording", "version": 1, "cluster_id": "c", "starts_window": false,
            "taken_at": jiff::Timestamp::from_second(1_798_156_800 + second).unwrap(), "horizon": {"millis": 30_000, "least": 0},
            "groups": [group], "topics": {"t": {"id": null, "partitions": {"ok": [{"leader": 1, "replicas": [1], "log": log}]}}},
            "errors": [], "reads": [], "configs": {}, "key_samples": []});
        format!("{sample}\n")
    };
    samples.into_iter().map(line).collect()
}

/// Commits come every 5s, but not from second 60 to 240.
fn outage() -> String {
    recording((0..300).map(|t| (t, if (60..240).contains(&t) { 600 } else { t / 5 * 50 }, 10 * t)))
}

/// Each as its kind and its minutes and seconds.
fn events(document: &Value) -> Vec<String> {
    let event = |it: &Value| format!("{} {}", it["kind"].as_str().unwrap(), time(&it["at"]).strftime("%M:%S"));
    document["groups"][0]["events"].as_array().unwrap().iter().map(event).collect()
}

#[test]
fn a_recorded_past_of_version_1_opens() {
    let text = replay("history", fixture(INCIDENT)).exits(0).stdout;
    insta::assert_snapshot!(text.split(" --replay").next().unwrap());
    let document = replay("describe --json", fixture(INCIDENT)).exits(0).json();
    assert!(time(&document["groups"][0]["covered_since"]) < time(&rows(&document)[0]["last_commit_at"]));
    replay("describe", fixture(INCIDENT)).exits(0).says("LAST-COMMIT");
    replay("groups -o csv", fixture(INCIDENT)).exits(0).says(",last_commit_at\n");
}

#[test]
fn an_outage_that_has_ended_shows_in_its_recording() {
    replay("diagnose", outage()).exits(0).says("g: ok. No finding");
    let document = replay("history --json", outage()).exits(0).json();
    assert_eq!(events(&document), ["stalled 01:01", "peak 03:59", "resumed 04:00"]);
    assert_has(&document["groups"][0], json!({"status": "ok", "covered_since": "2026-12-25T00:00:00.000Z"}));
    replay("history", outage())
        .exits(0)
        .says("moved again, after 2m59s")
        .says("At the end of the recording, 00:04:59: ok");
    let csv = replay("history -o csv", outage()).exits(0).stdout;
    assert_eq!(csv.lines().next(), Some("group,topic,partition,at,committed_offset,log_end_offset,lag"));
    assert_eq!((csv.lines().count(), csv.lines().nth(101)), (301, Some("g,t,0,2026-12-25T00:01:40.000Z,600,1000,400")));
}

#[test]
fn a_span_is_cut_out_by_since_and_until() {
    let span = "history --since 1m --until 2026-12-25T00:03:00Z";
    let document = replay(&format!("{span} --json"), outage()).exits(0).json();
    assert_eq!(rows(&document)[0]["points"].as_array().unwrap().len(), 61);
    assert_eq!(events(&document), ["stalled 02:00", "peak 03:00"]);
    replay(span, outage()).exits(0).says("had stood still at 600 since 00:01:01");
    let between = "history --since 2026-12-25T00:02:00Z --until 2026-12-25T00:03:00Z --json";
    assert_eq!(replay(between, outage()).exits(0).json(), document);
    replay("history --since 2026-12-25T00:04:00Z --until 2026-12-25T00:03:00Z", outage()).exits(2).says("--since");
    replay("history --until 2026-12-24T00:00:00Z", outage()).exits(3).says("nothing is known of it in that span");
}

#[test]
fn a_job_is_no_series_of_stalls() {
    let job = recording((0..900).map(|t| (t, t / 120 * 1200, 10 * t)));
    assert_eq!(events(&replay("history --json", job).exits(0).json()), ["peak 01:59"]);
}

#[test]
fn a_time_without_samples_is_drawn_as_unknown() {
    let two_runs = || recording((0..30).chain(600..630).map(|t| (t, 10 * t, 10 * t + 5)));
    replay("history", two_runs()).exits(0).says("··········").says("the lag is unknown");
    assert_eq!(replay("history -o html", two_runs()).exits(0).stdout.matches("<polyline").count(), 2);
    replay("history", outage()).never_says("·");
}

#[test]
fn the_page_fetches_nothing_and_names_stay_text() {
    let name = r#"</title></style><script src=//x>\"&\u001b[2J"#;
    let page = replay("history -o html", fixture(INCIDENT).replace("incident", name)).exits(0).stdout;
    assert!(page.contains(r"&lt;script src=//x&gt;&quot;&amp;\u{1b}[2J") && page.contains("default-src 'none'"));
    let tags = regex::Regex::new("<[^>]*>").unwrap();
    let fetching = regex::Regex::new(r"(?i)<script|<link|<img|src=|href=|url\(|@import").unwrap();
    assert_eq!(tags.find_iter(&page).find(|tag| fetching.is_match(tag.as_str())), None);
    assert!(!page.contains("url(") && page.contains("prefers-color-scheme: dark"));
}

#[test]
fn a_cluster_without_an_offsets_topic_has_no_past() {
    let mock = Mock::mixed();
    let document = mock.laglens("history g --topic t").json(3);
    assert_has(&document["errors"][0], json!({"kind": "unsupported", "group": "g"}));
    assert_eq!(column(&document, "lag"), json!([0, 70, -50, null]));
    let document = mock.laglens("describe g --topic t --since 1h").json(0);
    assert_has(&document["groups"][0], json!({"covered_since": null, "last_commit_at": null}));
    assert!(document["notes"].to_string().contains("does not show __consumer_offsets"), "{document:#}");
}

#[test]
fn options_that_rule_out_the_past_are_refused() {
    for (line, words) in [
        ("history g --no-age -b localhost:1", "--no-age rules out"),
        ("describe g --since 1h --no-age -b localhost:1", "--no-age rules out"),
        ("describe --since 1h --replay file", "cannot be used with"),
        ("history g --since 0", "at least 1ms"),
        ("history g --until soon", "is not a time"),
    ] {
        laglens(line).run().exits(2).says(words);
    }
}

#[test]
fn a_rewind_that_is_long_over_is_an_event_and_no_finding() {
    let rewound = |seconds_ago: i64| {
        let mut sample: Value = serde_json::from_str(&recording([(600, 100, 100)])).unwrap();
        let millis = |age: i64| time(&sample["taken_at"]).as_millisecond() - 1000 * age;
        let changes = json!([[millis(500), 0], [millis(400), 500], [millis(seconds_ago), 100]]);
        let group = json!({"whole_since": "2026-12-25T00:00:00Z", "members": [], "commits": [{"topic": "t", "partition": 0, "changes": changes}]});
        sample["past"] = json!({"since": "2026-12-25T00:00:00Z", "window_millis": 75_000, "groups": {"g": {"ok": group}},
            "ages": Vec::from_iter((1..500).rev().step_by(3)), "log_ends": [["t", 0, {"ok": [[600, null]]}]], "reads": []});
        sample["horizon"]["millis"] = 75_000.into();
        sample["topics"]["t"]["partitions"]["ok"][0]["log"]["ok"] = json!({"start": 0, "stable": 500, "end": 500});
        sample.to_string()
    };
    replay("diagnose", rewound(60)).exits(0).says("offsets-rewound");
    replay("diagnose", rewound(90)).exits(0).never_says("rewound");
    replay("history", rewound(90)).exits(0).says("00:08:30  rewound");
}

#[test]
fn marks_that_are_close_in_time_do_not_cover_each_other() {
    let commit = |second: i64| 10 * second - if (3000..3060).contains(&second) && second % 10 == 5 { 500 } else { 0 };
    let seconds = (0..3000).step_by(10).chain((3000..3600).step_by(5));
    let page = replay("history -o html", recording(seconds.map(|it| (it, commit(it), 10 * it)))).exits(0).stdout;
    let marks = regex::Regex::new(r"left:([\d.]+)%;--row:(\d+)").unwrap();
    let marks: Vec<(f64, u8)> =
        marks.captures_iter(&page).map(|it| (it[1].parse().unwrap(), it[2].parse().unwrap())).collect();
    assert!(marks.len() > 3, "{page}");
    for (index, (left, row)) in marks.iter().enumerate() {
        assert!(marks[..index].iter().all(|(other, other_row)| row != other_row || left - other >= 4.0), "{marks:?}");
    }
}
