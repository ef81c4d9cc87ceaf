//! Stages many applications at once, and holds the verdicts against what is known to be true of them.
//!
//! With `RECORD=PATTERN`, the groups that match are also kept as fixtures.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::alerts::Monitor;
use crate::common::*;
use crate::stage::{Cluster, Kind};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
const FRAMEWORKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/frameworks/run.sh");
/// The faults in which a partition is no longer consumed at all.
const OUTAGES: [&str; 7] = [
    "crash-loop",
    "stuck-partition",
    "stuck-member",
    "consumer-stopped",
    "rebalancing",
    "damaged-batch",
    "open-transaction",
];

type Truths = BTreeMap<String, Value>;

#[test]
#[ignore = "it takes six minutes, and needs the machine to itself"]
fn plain_clients_get_the_right_verdicts() {
    let (kafka, truths) = (broker(), truths("applications"));
    let mut applications = kafka.applications();
    let monitor = Monitor::start(&kafka);
    observe(&kafka, &mut applications.java, "applications", 20).assess(&truths);

    let those = |test: fn(&Value) -> bool| Vec::from_iter(truths.iter().filter(|it| test(it.1)).map(|it| it.0));
    // A sink that buffers gets the warning of a frozen partition, since nothing tells the two apart.
    let mut healthy = those(|truth| truth["fault"].is_null());
    healthy.retain(|name| !name.ends_with("file-sink"));
    monitor.assess(&healthy, &those(is_outage));
}

#[test]
#[ignore = "it takes eight minutes"]
fn causes_outside_the_code_are_named() {
    let kafka = broker();
    observe(&kafka, &mut kafka.stage_set("causes"), "causes", 200).assess(&truths("causes"));
}

#[test]
#[ignore = "it takes ten minutes, and needs Maven, Go, Node and Python"]
fn frameworks_get_the_right_verdicts() {
    assert!(Command::new(FRAMEWORKS).arg("build").status().unwrap().success());
    let kafka = broker();
    let mut frameworks = Frameworks(Running::start(Command::new(FRAMEWORKS).args(["start", &kafka.bootstrap])));
    eventually("the applications' start", || frameworks.0.stdout().contains("started"));
    observe(&kafka, &mut frameworks.0, "frameworks", 200).assess(&truths("frameworks"));
}

/// The script needs a moment to stop what it has started.
struct Frameworks(Running);

impl Drop for Frameworks {
    fn drop(&mut self) {
        if self.0.is_running() {
            send("TERM", self.0.id());
            eventually("the applications' end", || !self.0.is_running());
        }
    }
}

fn broker() -> Cluster {
    Cluster::start(Kind::chosen(), |_| "group.initial.rebalance.delay.ms=3000\n".to_owned())
}

fn truths(set: &str) -> Truths {
    toml::from_str(&std::fs::read_to_string(format!("{FIXTURES}/{set}/truth.toml")).unwrap()).unwrap()
}

fn is_outage(truth: &Value) -> bool {
    truth["outage"] == true || truth["fault"].as_str().is_some_and(|fault| OUTAGES.contains(&fault))
}

/// What the commands said, with no option but those that choose all groups and JSON.
struct Observed {
    watched: Vec<Value>,
    after_two_minutes: Moment,
    after_four_minutes: Moment,
}

struct Moment {
    diagnose: Value,
    /// These are `groups`, `describe` and `history`.
    others: [Value; 3],
    check: Value,
}

/// Every fault has begun by the second `last_fault`.
fn observe(kafka: &Cluster, applications: &mut Running, set: &str, last_fault: usize) -> Observed {
    let (recording, seconds) = (tempfile::NamedTempFile::new().unwrap(), last_fault + 270);
    let record = format!("watch --age --since 0 --json --count {seconds} --record-whole --record");
    let mut recorder = kafka.laglens(&record).arg(recording.path()).spawn();
    let watch = kafka.laglens("watch --json --interval 5s").spawn();
    let mut run_until = |second: usize| {
        while recorder.is_running() && recorder.stdout().lines().count() < second {
            assert!(applications.is_running(), "{}", applications.stderr());
            std::thread::sleep(Duration::from_secs(2));
        }
    };
    let mut ask_at = |second: usize| {
        run_until(second);
        ["diagnose", "groups", "describe", "history", "check"]
            .map(|command| kafka.laglens(command).arg("--all-groups").arg("--json").spawn())
    };
    let asked = [ask_at(last_fault + 120), ask_at(last_fault + 240)];
    run_until(seconds);
    if let Ok(pattern) = std::env::var("RECORD") {
        kafka.laglens("history --all-groups --since 15m --timeout 60s --record").arg(recording.path()).run();
        keep_as_fixtures(recording.path(), set, &regex::Regex::new(&pattern).unwrap());
    }
    let watched = watch.signal("INT").finish().stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let [after_two_minutes, after_four_minutes] = asked.map(|commands| {
        let [diagnose, groups, describe, history, check] = commands.map(|it| it.finish().json());
        Moment { diagnose, others: [groups, describe, history], check }
    });
    Observed { watched, after_two_minutes, after_four_minutes }
}

impl Observed {
    fn assess(&self, truths: &Truths) {
        let status = |document: &Value, name: &str| group(document, name)["status"].as_str().unwrap().to_owned();
        let (mut wrongs, mut wrong_causes) = (Vec::new(), Vec::new());
        for (name, truth) in truths {
            let statuses = |moment: &Moment| -> Vec<_> {
                moment.others.iter().chain([&moment.diagnose]).map(|it| status(it, name)).collect()
            };
            let fails =
                |moment: &Moment| moment.check["violations"].as_array().unwrap().iter().any(|it| it["group"] == *name);
            let (early, late) = (statuses(&self.after_two_minutes), statuses(&self.after_four_minutes));
            let is_right = if is_outage(truth) {
                early.iter().all(|it| it != "ok")
                    && late.iter().all(|it| it == "critical")
                    && status(self.watched.last().unwrap(), name) == "critical"
                    && fails(&self.after_four_minutes)
            } else if truth["may_stall"] == true {
                early.iter().chain(&late).all(|it| it != "ok")
            } else {
                let mut watched = self.watched.iter().flat_map(|it| it["groups"].as_array().unwrap());
                early.iter().chain(&late).all(|it| it != "critical")
                    && !watched.any(|it| it["group"] == *name && it["status"] == "critical")
                    && !fails(&self.after_two_minutes)
                    && !fails(&self.after_four_minutes)
            };
            if !is_right {
                wrongs.push(format!("{name}: {early:?}, and then {late:?}"));
            }

            let cause = &group(&self.after_two_minutes.diagnose, name)["findings"][0]["code"];
            let is_also_true = truth["also"].as_array().is_some_and(|also| also.contains(cause));
            if truth["fault"].is_string() && *cause != truth["fault"] && !is_also_true {
                wrong_causes.push(format!("{name}: {cause}"));
            }
        }
        let faults = truths.values().filter(|truth| truth["fault"].is_string()).count();
        println!("wrong causes among {faults} faults: {wrong_causes:?}");
        assert!(wrongs.is_empty(), "{wrongs:#?}");
        assert!(wrong_causes.len() * 20 <= faults.max(20));
    }
}

/// Writes a recording for each group that matches, with only that group and its topics.
fn keep_as_fixtures(recording: &Path, set: &str, pattern: &regex::Regex) {
    let text = std::fs::read_to_string(recording).unwrap();
    let samples: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let truths = truths(set);
    for name in truths.keys().filter(|name| pattern.is_match(name)) {
        let last = group(samples.last().unwrap(), name).to_string();
        let is_read = |topic: &str| last.contains(&format!("\"{topic}\""));
        let narrowed = samples.iter().cloned().map(|mut sample| {
            retain(sample.get_mut("groups"), |_, group| group["group"] == *name);
            for list in ["reads", "searches", "key_samples", "transactions"] {
                retain(sample.get_mut(list), |_, entry| is_read(entry["topic"].as_str().unwrap()));
            }
            for by_topic in ["topics", "configs"] {
                retain(sample.get_mut(by_topic), |topic, _| is_read(topic));
            }
            retain(sample.pointer_mut("/past/groups"), |group, _| group == name);
            retain(sample.pointer_mut("/past/log_ends"), |_, entry| is_read(entry[0].as_str().unwrap()));
            retain(sample.pointer_mut("/past/reads"), |_, read| is_read(read["topic"].as_str().unwrap()));
            format!("{sample}\n")
        });
        let path = format!("{FIXTURES}/{set}/{name}.jsonl");
        std::fs::write(&path, narrowed.collect::<String>()).unwrap();
        Running::start(Command::new("gzip").args(["-9nf", &path])).finish().exits(0);
    }
}

/// An item of a list has the empty key.
fn retain(collection: Option<&mut Value>, keep: impl Fn(&str, &Value) -> bool) {
    match collection {
        Some(Value::Array(items)) => items.retain(|item| keep("", item)),
        Some(Value::Object(fields)) => fields.retain(|key, value| keep(key, value)),
        _ => {}
    }
}
