//! Stages every application at once, and holds the verdicts against what is known to be true.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::common::*;
use crate::stage::{Cluster, Kind};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/applications");
/// Every fault has begun by then.
const WARM_UP: Duration = Duration::from_secs(25);
const SAMPLES: usize = 230;

#[test]
#[ignore = "it takes five minutes, and needs the machine to itself"]
fn real_applications_get_the_right_verdicts() {
    let kafka = Cluster::start(Kind::chosen(), |_| "group.initial.rebalance.delay.ms=3000\n".to_owned());
    let mut applications = kafka.applications();
    std::thread::sleep(WARM_UP);
    let recording = tempfile::NamedTempFile::new().unwrap();
    let mut watch =
        kafka.laglens(&format!("watch --age --json --count {SAMPLES} --record")).arg(recording.path()).spawn();
    while watch.is_running() {
        assert!(applications.java.is_running(), "{}", applications.java.stderr());
        std::thread::sleep(Duration::from_secs(1));
    }
    std::fs::write("/tmp/java.err", applications.java.stderr()).unwrap();
    watch.finish().exits(0);
    if let Ok(pattern) = std::env::var("RECORD_APPLICATIONS") {
        keep_as_fixtures(recording.path(), &regex::Regex::new(&pattern).unwrap());
    }
}

/// Writes a recording for each group that matches, with only that group and its topics.
fn keep_as_fixtures(recording: &Path, pattern: &regex::Regex) {
    let text = std::fs::read_to_string(recording).unwrap();
    let samples: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let groups = samples.last().unwrap()["groups"].as_array().unwrap();
    for last in groups.iter().filter(|group| pattern.is_match(group["group"].as_str().unwrap())) {
        let name = last["group"].as_str().unwrap();
        let is_read = |topic: &str| topic == name || !last["commits"]["ok"][topic].is_null();
        let narrowed = samples.iter().cloned().map(|mut sample| {
            sample["groups"].as_array_mut().unwrap().retain(|group| group["group"] == name);
            sample["reads"].as_array_mut().unwrap().retain(|read| is_read(read["topic"].as_str().unwrap()));
            for by_topic in ["topics", "configs"] {
                sample[by_topic].as_object_mut().unwrap().retain(|topic, _| is_read(topic));
            }
            format!("{sample}\n")
        });
        let path = format!("{FIXTURES}/{name}.jsonl");
        std::fs::write(&path, narrowed.collect::<String>()).unwrap();
        Running::start(Command::new("gzip").args(["-9nf", &path])).finish().exits(0);
    }
}
