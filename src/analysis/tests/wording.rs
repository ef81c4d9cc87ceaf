//! What the findings on real applications say, and how long they are.

use super::recorded::{APPLICATIONS, application};
use super::table::has_words;
use crate::render::{Invocation, Screen, diagnosis};

#[test]
fn each_incident_is_told_in_the_words_that_help() {
    let cases: [(&str, &[&str]); 23] = [
        ("throttled", &["quota of client id throttled holds", "20000", "!cale", "!poison", "!thread dump"]),
        ("forwarder", &["to 1.0 offsets a second", "More consumers will not help", "!cale"]),
        ("surge", &["Input on surge rose from 11 to 119", "!cale"]),
        ("restore", &["of 80000", "are left", "!skip"]),
        ("classic-restore", &["may be restoring its state", "!skip", "!thread dump"]),
        ("backing-off", &["keep starting and dying", "!max.poll.interval.ms"]),
        ("roomy-quota", &["More consumers help", "!quota is"]),
        ("replay", &["replay-0 handles", "take turns", "gone in about"]),
        ("file-sink", &["buffering sink", "!--skip-record"]),
        ("connect-file-sink", &["buffering sink", "!--skip-record"]),
        ("deserializer-crash", &["deserializer-crash/1 at offset 30"]),
        ("handler-crash", &["handler-crash/4", "offset 49"]),
        ("dies-without-leaving", &["its heartbeats stopped", "!max.poll.interval.ms"]),
        ("slow-member", &["The member slow-member-1", "slow-member-0 handles", "!gone in"]),
        ("long-poll", &["max.poll.interval.ms"]),
        ("range-assignor", &["3 of the 4 members are idle", "partition.assignment.strategy", "!Add partitions"]),
        ("five-on-two", &["3 of the 5 members are idle"]),
        ("damaged-gzip", &["offsets 10 to 19", "from offset 20"]),
        ("connect-failed-task", &["whether a task has failed"]),
        ("flink-restarting", &["without membership, as Flink's do", "!oldest unread record"]),
        ("franz-go-crashing", &["keep starting and dying", "!paused"]),
        ("python-slow-member", &["is slower than its peers", "!restart it"]),
        ("sarama-never-marks", &["commits elsewhere, but has never committed"]),
    ];
    for (name, words) in cases {
        let application = application(name);
        has_words(&application.diagnose(application.seconds()).groups[0].findings[0], words);
    }
}

#[test]
fn a_finding_fits_in_15_lines_of_80_columns() {
    for application in APPLICATIONS.iter() {
        let report = application.diagnose(application.seconds());
        let mut text = Vec::new();
        diagnosis::write(&mut text, Screen::of_width(80), &report, &Invocation::default()).unwrap();
        for part in String::from_utf8(text).unwrap().split("\n\n") {
            assert!(part.lines().count() <= 15, "{part}");
        }
    }
}
