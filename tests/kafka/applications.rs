//! Stages every application at once, and holds the verdicts against what is known to be true.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::common::*;
use crate::stage::{Applications, Cluster, Kind};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/applications");
/// Every fault has begun by then.
const WARM_UP: Duration = Duration::from_secs(25);
const SAMPLES: usize = 230;
const LIVE_SECONDS: usize = 30;

#[test]
#[ignore = "it takes five minutes, and needs the machine to itself"]
fn real_applications_get_the_right_verdicts() {
    let kafka = Cluster::start(Kind::chosen(), |_| "group.initial.rebalance.delay.ms=3000\n".to_owned());
    let mut applications = kafka.applications();
    std::thread::sleep(WARM_UP);
    let recording = tempfile::NamedTempFile::new().unwrap();
    let mut watch =
        kafka.laglens(&format!("watch --age --json --count {SAMPLES} --record")).arg(recording.path()).spawn();
    await_watch(&mut watch, &mut applications, SAMPLES - LIVE_SECONDS - 10);
    let live = |line: &str| kafka.laglens(&format!("{line} --window {LIVE_SECONDS}s --json")).spawn();
    let (diagnose, groups) = (live("diagnose --all-groups"), live("groups"));
    let (failing, passing) = (live("check dies-without-leaving"), live("check replay minute-job file-sink"));
    await_watch(&mut watch, &mut applications, SAMPLES);
    let watched = watch.finish().exits(0).stdout;
    if let Ok(pattern) = std::env::var("RECORD_APPLICATIONS") {
        keep_as_fixtures(recording.path(), &regex::Regex::new(&pattern).unwrap());
    }
    failing.finish().exits(1);
    passing.finish().exits(0);

    let truths: BTreeMap<String, Value> =
        toml::from_str(&std::fs::read_to_string(format!("{FIXTURES}/truth.toml")).unwrap()).unwrap();
    let (diagnosed, listed) = (diagnose.finish().exits(0).json(), groups.finish().exits(0).json());
    let lines = watched.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    for document in lines.chain([diagnosed.clone(), listed.clone()]) {
        for (name, _) in truths.iter().filter(|(_, truth)| truth["fault"].is_null()) {
            let group = group(&document, name);
            assert!(group["status"] != "critical", "{group:#}");
        }
    }

    let whole = laglens("diagnose --window 200s --replay").arg(recording.path()).json(0);
    let cause = |document: &Value, name: &str| group(document, name)["findings"][0].clone();
    let is_right = |name: &str, truth: &Value| match (cause(&whole, name), truth.get("fault").or(truth.get("shows"))) {
        (finding, Some(code)) => finding["code"] == *code,
        (finding, None) => finding.is_null() || finding["severity"] == "info",
    };
    let wrong: Vec<_> = truths.iter().filter(|(name, truth)| !is_right(name, truth)).map(|(name, _)| name).collect();
    println!("wrong causes over 200s: {wrong:?}");
    assert!(wrong.len() * 10 <= truths.len(), "{wrong:?}");
    // These read different records, and their samples fall a moment apart.
    let differs = |name: &&String| group(&diagnosed, name)["status"] != group(&listed, name)["status"];
    let differing: Vec<_> = truths.keys().filter(differs).collect();
    println!("diagnose and groups differ on: {differing:?}");
    assert!(differing.len() * 10 <= truths.len(), "{differing:?}");
}

/// Until `watch` has printed this many reports, while the applications run on.
fn await_watch(watch: &mut Running, applications: &mut Applications, reports: usize) {
    while watch.is_running() && watch.stdout().lines().count() < reports {
        assert!(applications.java.is_running(), "{}", applications.java.stderr());
        std::thread::sleep(Duration::from_secs(2));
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
