//! Stages every application at once, and holds the verdicts against what is known to be true.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::alerts::Monitor;
use crate::common::*;
use crate::stage::{Applications, Cluster, Kind};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/applications");
/// Every fault has begun by then.
const WARM_UP: Duration = Duration::from_secs(25);
const SAMPLES: usize = 230;
const LIVE_SECONDS: usize = 30;
/// The last faults begin 5s before the first sample.
const TWO_MINUTES_IN: usize = 115;
/// The faults in which a partition is no longer consumed at all.
const OUTAGES: [&str; 6] =
    ["crash-loop", "stuck-partition", "stuck-member", "consumer-stopped", "rebalancing", "damaged-batch"];

type Truths = BTreeMap<String, Value>;

#[test]
#[ignore = "it takes seven minutes, and needs the machine to itself"]
fn real_applications_get_the_right_verdicts() {
    let kafka = Cluster::start(Kind::chosen(), |_| "group.initial.rebalance.delay.ms=3000\n".to_owned());
    let truths: Truths = toml::from_str(&std::fs::read_to_string(format!("{FIXTURES}/truth.toml")).unwrap()).unwrap();
    let mut applications = kafka.applications();
    let _still_polling = stage_quiet_groups(&kafka);
    let monitor = Monitor::start(&kafka);
    std::thread::sleep(WARM_UP);
    let recording = tempfile::NamedTempFile::new().unwrap();
    let mut watch = kafka
        .laglens(&format!("watch --age --json --count {SAMPLES} --record-whole --record"))
        .arg(recording.path())
        .spawn();
    await_watch(&mut watch, &mut applications, TWO_MINUTES_IN);
    let at_once = AtOnce::run(&kafka, &truths);
    await_watch(&mut watch, &mut applications, SAMPLES - LIVE_SECONDS - 10);
    let live = |line: &str| kafka.laglens(&format!("{line} --window {LIVE_SECONDS}s --json")).spawn();
    let (diagnose, groups) = (live("diagnose --all-groups"), live("groups --since 15m"));
    let without_past = live("groups");
    let (failing, passing) = (live("check dies-without-leaving"), live("check replay minute-job file-sink"));
    await_watch(&mut watch, &mut applications, SAMPLES);
    let watched = watch.finish().exits(0).stdout;
    if let Ok(pattern) = std::env::var("RECORD_APPLICATIONS") {
        keep_as_fixtures(recording.path(), &regex::Regex::new(&pattern).unwrap());
    }
    failing.finish().exits(1);
    passing.finish().exits(0);

    at_once.assess(&truths);
    let (diagnosed, listed) = (diagnose.finish().exits(0).json(), groups.finish().exits(0).json());
    let lines = watched.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    for document in lines.chain([diagnosed.clone(), listed.clone(), without_past.finish().exits(0).json()]) {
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
    // Both have the same past and window. But they read different records, and their samples fall a moment apart.
    let differs = |name: &&String| group(&diagnosed, name)["status"] != group(&listed, name)["status"];
    let differing: Vec<_> = truths.keys().filter(differs).collect();
    println!("diagnose and groups differ on: {differing:?}");
    assert!(differing.len() * 10 <= truths.len(), "{differing:?}");

    let those = |test: fn(&Value) -> bool| Vec::from_iter(truths.iter().filter(|it| test(it.1)).map(|it| it.0));
    monitor.assess(&those(|truth| truth["fault"].is_null()), &those(is_outage));
}

fn is_outage(truth: &Value) -> bool {
    truth["fault"].as_str().is_some_and(|fault| OUTAGES.contains(&fault))
}

/// Two groups repeat their commit of a topic without traffic, as Java's consumers do. Then records come,
/// and one falls silent, while the other holds them back as a retry topic's consumer does.
fn stage_quiet_groups(kafka: &Cluster) -> Background {
    kafka.create("quiet", 1, &[]);
    let (producer, mut rounds) = (kafka.producer(&[]), 0);
    let groups = ["quiet-holding", "quiet-silent"].map(|name| kafka.consumer(name, &[]));
    every(5000, move || {
        rounds += 1;
        groups.iter().take(if rounds <= 4 { 2 } else { 1 }).for_each(|group| _ = commit(group, "quiet", [(0, 0)]));
        producer.write("quiet", 0, if rounds == 4 { 20 } else { 0 });
    })
}

/// The commands that judge by the past, with nothing running beforehand.
struct AtOnce {
    diagnoses: Vec<Value>,
    together: Value,
    /// With a window, and with the past in its place.
    checks: [Running; 2],
}

impl AtOnce {
    fn run(kafka: &Cluster, truths: &Truths) -> Self {
        let (recording, names) = (tempfile::NamedTempFile::new().unwrap(), Vec::from_iter(truths.keys()));
        let diagnose =
            |name: &&String| kafka.laglens("diagnose --json --record").arg(recording.path()).arg(name).spawn();
        let diagnoses = names.chunks(6).flat_map(|some| some.iter().map(diagnose).collect::<Vec<_>>());
        let diagnoses = diagnoses.map(|it| it.finish().exits(0).never_says("sampling").json()).collect();
        if std::env::var_os("RECORD_PASTS").is_some() {
            std::fs::copy(&recording, format!("{FIXTURES}/pasts.jsonl")).unwrap();
            Running::start(Command::new("gzip").arg("-9nf").arg(format!("{FIXTURES}/pasts.jsonl"))).finish().exits(0);
        }
        let together = kafka.laglens("diagnose --all-groups --since 15m --timeout 30s").json(0);
        let check = |line: &str| kafka.laglens(&format!("check --all-groups --timeout 30s --json {line}")).spawn();
        Self { diagnoses, together, checks: [check("--window 30s --since 15m"), check("--since 15m")] }
    }

    fn assess(self, truths: &Truths) {
        let alone: Vec<_> = self.diagnoses.iter().map(|document| &document["groups"][0]).collect();
        for (how, groups) in
            [("alone", alone), ("together", truths.keys().map(|it| group(&self.together, it)).collect())]
        {
            let firsts = truths.iter().zip(groups.iter().map(|group| &group["findings"][0]));
            let (faults, healthy): (Vec<_>, Vec<_>) = firsts.partition(|((_, truth), _)| truth["fault"].is_string());
            let wrong: Vec<_> = faults.iter().filter(|((_, truth), first)| first["code"] != truth["fault"]).collect();
            let alarms: Vec<_> =
                healthy.iter().filter(|(_, first)| !first.is_null() && first["severity"] != "info").collect();
            println!(
                "from the past, {how}: {} of {} causes wrong: {wrong:?}; false alarms: {alarms:?}",
                wrong.len(),
                faults.len()
            );
            assert!(wrong.len() * 20 <= faults.len() && alarms.is_empty());
        }
        for check in self.checks {
            let document = check.finish().exits(1).json();
            let fails = |name: &str| document["violations"].as_array().unwrap().iter().any(|it| it["group"] == name);
            let misjudged: Vec<_> =
                truths.iter().filter(|(name, truth)| fails(name) != is_outage(truth)).map(|it| it.0).collect();
            println!("check misjudges: {misjudged:?}");
            // The first has committed only once, so it has no rhythm to break.
            assert!(misjudged.iter().all(|name| *name == "long-poll"));
            assert_eq!((fails("quiet-silent"), fails("quiet-holding")), (true, false));
        }
    }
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
