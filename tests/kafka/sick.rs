//! Three brokers, some of them dead, hung or restarting.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, shared};

const LAGS: [i64; 3] = [9, 18, 27];
const GROUPS: usize = 12;

/// Healthy, and for one test at a time. Partition N of `single` is on broker N+1 alone, and
/// `triple` is on all. Groups `sick-N` read both, and are spread over the coordinators.
pub fn three() -> MutexGuard<'static, Cluster> {
    static THREE: OnceLock<Mutex<Cluster>> = OnceLock::new();
    let start = || {
        let kafka = Cluster::start(Kind { brokers: 3, ..Kind::chosen() }, |_| {
            // A throttle is measured over 11s by default, so a throttled follower could rest for a whole short window.
            "leader.imbalance.check.interval.seconds=1\nreplica.fetch.max.bytes=16384\nreplication.quota.window.num=2\n"
                .to_owned()
        });
        kafka.place("single", &[&[1], &[2], &[3]]);
        kafka.place("triple", &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]);
        for topic in ["single", "triple"] {
            kafka.fill(topic, &[10, 20, 30]);
            (0..GROUPS).for_each(|number| kafka.commit(&format!("sick-{number}"), topic, &[1, 2, 3]));
        }
        Mutex::new(kafka)
    };
    let kafka = THREE.get_or_init(start).lock().unwrap_or_else(PoisonError::into_inner);
    eventually("a healthy cluster", || {
        let document = kafka.laglens("groups --json").run().json();
        let groups = document["groups"].as_array().unwrap();
        document["complete"] == true && (1..=3).all(|id| groups.iter().any(|group| group["coordinator"] == id))
    });
    kafka
}

fn coordinated_by(kafka: &Cluster, broker: i32) -> String {
    let document = kafka.laglens("groups --group-regex ^sick").json(0);
    let found = document["groups"].as_array().unwrap().iter().find(|group| group["coordinator"] == broker);
    found.unwrap()["group"].as_str().unwrap().to_owned()
}

/// Whether it is complete. Panics on a wrong number, or on a gap that is not owned up to.
fn audit(run: &Run, expected_groups: usize) -> bool {
    let document = run.json();
    let mut measured = 0;
    for row in document["groups"].as_array().unwrap().iter().flat_map(|group| group["partitions"].as_array().unwrap()) {
        match &row["lag"] {
            Value::Null => assert!(row["flags"] == json!(["unknown"]) && row["error"].is_string(), "{run}"),
            lag => {
                assert_eq!(*lag, LAGS[row["partition"].as_u64().unwrap() as usize], "{run}");
                measured += 1;
            }
        }
    }
    let complete = document["complete"] == true;
    assert!(!complete || measured == 6 * expected_groups, "{run}");
    assert_eq!(run.code, Some(if complete { 0 } else { 3 }), "{run}");
    complete
}

#[test]
fn a_stopped_broker_costs_only_its_rows() {
    let kafka = three();
    let name = coordinated_by(&kafka, 3);
    kafka.control("stop-broker 3");
    let run = kafka.laglens("describe --json").arg(&name).run();
    let table = kafka.laglens("describe").arg(&name).run();
    let diagnosis = kafka.laglens("diagnose --window 1s --json").arg(&name).run();
    let topic = kafka.laglens("topic triple --json").run();
    kafka.control("start-broker 3");
    let findings = diagnosis.json()["groups"][0]["findings"].take();
    assert_has(&findings[0], json!({"code": "no-leader", "severity": "critical"}));
    assert_eq!(findings[0]["evidence"][0], "single/2: its lag is unknown, and its replicas are on broker 3.");
    assert_has(&diagnosis.json()["incidents"][0], json!({"code": "broker-fault", "broker": 3, "severity": "critical"}));
    assert_has(&topic.json()["topics"][0]["partitions"][0], json!({"replicas": [1, 2, 3], "out_of_sync": [3]}));
    let document = run.exits(3).json();
    assert_eq!(column(&document, "lag"), json!([9, 18, null, 9, 18, 27]));
    assert_has(&document["groups"][0], json!({"complete": false, "total_lag": 81, "status": "critical"}));
    assert_has(&document["errors"][0], json!({"kind": "no-leader", "topic": "single", "partition": 2}));
    table.says("Total lag at least 81");
}

#[test]
fn a_paused_broker_is_named_and_the_list_is_incomplete() {
    let kafka = three();
    let name = coordinated_by(&kafka, 1);
    kafka.control("pause-broker 2");
    let runs = [name.as_str(), "--group-regex=^sick"]
        .map(|choice| kafka.laglens("describe --timeout 2s --json").arg(choice).spawn());
    let [one, all] = runs.map(Running::finish);
    kafka.control("resume-broker 2");
    assert!(!audit(&one, 1) && !audit(&all, GROUPS));
    assert_eq!(column(&one.json(), "lag"), json!([9, null, 27, 9, null, 27]), "{one}");
    assert_has(&one.json()["errors"][0], json!({"kind": "timeout", "broker": 2}));
    assert!(all.json()["groups"][0]["total_lag"].is_number(), "{all}");
    all.says("the list of groups is incomplete: broker 2");
}

#[test]
fn records_are_read_after_the_bootstrap_broker_has_gone() {
    let kafka = three();
    // The group is not named, so its records are read only once they are old.
    let (name, third) = (coordinated_by(&kafka, 1), kafka.bootstrap.split(',').nth(2).unwrap());
    let describe =
        laglens(&format!("describe --group-regex ^{name}$ --topic single --stale-after 1s --json -b {third}"));
    let run = describe.during(|| kafka.control("stop-broker 3"));
    kafka.control("start-broker 3");
    assert!(rows(&run.json()).iter().any(|row| row["age_seconds"].is_number()), "{run}");
}

/// Runs a write, and holds it between its backup and its first request until `event` is over.
fn write_after(write: Laglens, event: impl FnOnce(u32)) -> Run {
    // With stderr full, the command stops at the line that it prints there.
    let (mut full, mut stderr) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(b"\n").is_ok() {}
    full.set_nonblocking(false).unwrap();
    let backup = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("backup-{}", fastrand::u64(..)));
    let mut write = write.arg("--execute").arg("--backup").arg(&backup);
    let child = write.0.stdout(Stdio::piped()).stderr(OwnedFd::from(full)).spawn().unwrap();
    drop(write);
    eventually("the backup", || backup.exists());
    event(child.id());
    let errors = std::thread::spawn(move || {
        let mut errors = String::new();
        stderr.read_to_string(&mut errors).unwrap();
        errors.trim().to_owned()
    });
    let output = child.wait_with_output().unwrap();
    Run {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: errors.join().unwrap(),
    }
}

#[test]
fn a_signal_during_a_write_leaves_a_report_and_an_undo() {
    let kafka = three();
    kafka.commit("signalled", "triple", &[1, 2, 3]);
    let coordinator = kafka.laglens("groups signalled").json(0)["groups"][0]["coordinator"].clone();
    let run = write_after(kafka.laglens("reset-offsets signalled --all-topics --to-latest --timeout 1h"), |process| {
        kafka.control(&format!("pause-broker {coordinator}"));
        send("TERM", process);
    });
    kafka.control(&format!("resume-broker {coordinator}"));
    let run = run.exits(3).says("uncertain: 0 of 3").says("unknown whether the write took");
    eventually("the undo", || paste("sh", &run.suggestion()).run().code == Some(0));
    kafka.await_lags("signalled", json!(LAGS));
}

#[test]
fn a_write_whose_check_has_gone_stale_is_checked_again() {
    let (kafka, file) = (three(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, (0..400).map(|number| format!("many-{number},triple,0,1\n")).collect::<String>()).unwrap();
    kafka.laglens("reset-offsets --create --execute --from-file").arg(file.path()).run().exits(0);
    let run = write_after(kafka.laglens("reset-offsets --group-regex ^many- --all-topics --to-latest --json"), |_| {
        kafka.control("kill-broker 3");
        kafka.commit("many-7", "triple", &[2]);
        // A check keeps for five seconds.
        std::thread::sleep(Duration::from_secs(5));
    });
    kafka.control("start-broker 3");
    let document = run.exits(3).says("writing: 0 of 400 groups done").says("changed from 1 to 2").json();
    let applied = |name: &str| group(&document, name)["partitions"][0]["applied"].clone();
    assert_eq!(["many-7", "many-8"].map(applied), [false, true]);
    kafka.await_lags("many-7", json!([8, null, null]));
    eventually("the groups' end", || {
        kafka
            .laglens("delete-group --group-regex ^many- --keep-going --execute")
            .run()
            .stderr
            .contains("no group matches")
    });
}

/// Looks while `trouble` runs, and at least `least` times. Counts the outcomes. A look that runs
/// over its time-out by more than `allowance` is late.
fn looks_during(
    kafka: &Cluster,
    least: usize,
    allowance: Duration,
    trouble: impl Fn(usize) + Sync,
) -> BTreeMap<&'static str, usize> {
    let counts = Mutex::new(BTreeMap::new());
    let done = || counts.lock().unwrap().values().sum::<usize>();
    std::thread::scope(|scope| {
        let troubles = scope.spawn(|| (0..90).take_while(|round| *round < 3 || done() < least).for_each(&trouble));
        for look in (0..).take_while(|_| !troubles.is_finished()) {
            let (choice, groups) = if look % 3 == 0 {
                ("--group-regex=^sick".to_owned(), GROUPS)
            } else {
                (format!("sick-{}", look % GROUPS), 1)
            };
            let started = Instant::now();
            let describe = kafka.laglens("describe --timeout 3s --json").arg(choice);
            let run = if look % 2 == 0 { describe } else { describe.with_slow_locks() }.run();
            let outcome = match (started.elapsed() > Duration::from_secs(3) + allowance, audit(&run, groups)) {
                (true, _) => "late",
                (_, true) => "complete",
                (_, false) => "incomplete",
            };
            *counts.lock().unwrap().entry(outcome).or_default() += 1;
            std::thread::sleep(Duration::from_millis(150));
        }
    });
    counts.into_inner().unwrap()
}

#[test]
fn a_rolling_restart_gives_the_true_lag_or_unknown() {
    let kafka = three();
    // Other tests share the machine, so the allowance is wider than the soak's.
    let counts = looks_during(&kafka, 0, Duration::from_secs(3), |round| {
        kafka.control(&format!("stop-broker {}", round + 1));
        kafka.control(&format!("start-broker {}", round + 1));
    });
    assert!(counts.contains_key("incomplete") && !counts.contains_key("late"), "{counts:?}");
}

#[test]
fn a_restarted_brokers_list_is_never_complete_too_soon() {
    let kafka = Cluster::start(Kind::chosen(), |_| "offsets.topic.num.partitions=50\n".to_owned());
    kafka.stage("restarted-0", &[5], &[1]);
    (1..GROUPS).for_each(|number| kafka.commit(&format!("restarted-{number}"), "restarted-0", &[1]));
    kafka.control("stop-broker 1");
    std::thread::scope(|scope| {
        scope.spawn(|| kafka.control("start-broker 1"));
        // The moment is short, so looks follow each other without a pause.
        let mut lists = (0..2_000).map(|_| kafka.laglens("--list").run());
        let first = lists.find(|run| run.code == Some(0)).expect("a complete list");
        assert_eq!(first.stdout.lines().count(), GROUPS, "{first}");
    });
}

/// Moves the replicas of `single` one broker on, and back.
fn reassign(kafka: &Cluster) {
    for shift in [1, 2, 0] {
        let partition =
            |number: i32| json!({"topic": "single", "partition": number, "replicas": [(number + shift) % 3 + 1]});
        let mut plan = tempfile::NamedTempFile::new().unwrap();
        write!(plan, "{}", json!({"version": 1, "partitions": [partition(0), partition(1), partition(2)]})).unwrap();
        let options = format!("--execute --additional --reassignment-json-file {}", plan.path().display());
        kafka.tool(&format!("reassign.ReassignPartitionsCommand {options}"));
    }
}

#[test]
#[ignore = "takes minutes; run with: cargo test --test kafka -- --ignored --nocapture soak"]
fn soak() {
    let kafka = three();
    let counts = looks_during(&kafka, 500, Duration::from_millis(250), |round| {
        let one = round % 3 + 1;
        let (hurt, heal, brokers) = match round % 5 {
            0 => ("kill", "start", one..=one),
            1 => ("pause", "resume", one..=one),
            2 => ("stop", "start", one..=one),
            3 => ("kill", "start", 1..=3),
            _ => return reassign(&kafka),
        };
        brokers.clone().for_each(|broker| kafka.control(&format!("{hurt}-broker {broker}")));
        std::thread::sleep(Duration::from_secs(6));
        std::thread::scope(|scope| {
            let kafka = &*kafka;
            brokers.for_each(|broker| drop(scope.spawn(move || kafka.control(&format!("{heal}-broker {broker}")))));
        });
        std::thread::sleep(Duration::from_secs(4));
    });
    println!("{counts:?}");
    assert!(counts.values().sum::<usize>() >= 500 && !counts.contains_key("late"));
}

#[test]
fn topics_may_change_between_samples() {
    let kafka = shared();
    kafka.stage("changing", &[10], &[5]);
    for topic in ["changing-gone", "changing-anew"] {
        kafka.create(topic, 2, &[]);
        kafka.fill(topic, &[100, 100]);
        kafka.commit("changing", topic, &[50, 50]);
    }
    let run = kafka.laglens("describe changing --json").during(|| {
        kafka.widen("changing", 2);
        kafka.delete("changing-gone");
        kafka.delete("changing-anew");
        kafka.create("changing-anew", 1, &[]);
        kafka.fill("changing-anew", &[7]);
        kafka.commit("changing", "changing-anew", &[3]);
    });
    let document = run.exits(0).json();
    assert_eq!(column(&document, "topic"), json!(["changing", "changing", "changing-anew"]));
    assert_eq!(column(&document, "lag"), json!([5, null, 4]));
    assert!(rows(&document)[2]["age_seconds"].is_number(), "{document:#}");
    assert!(!rows(&document)[2]["flags"].to_string().contains("rewound"), "{document:#}");
}
