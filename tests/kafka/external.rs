//! Real MirrorMaker 2 and real Spark. Each takes minutes, so CI leaves them out and relies on their fixtures.

use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rdkafka::producer::{BaseRecord, Producer as _};
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Listener, SECRET, secure, shared};

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/frameworks/run.sh");

/// Two clusters with the id that all from Apache's Docker image have.
fn twins() -> [Cluster; 2] {
    [(); 2].map(|()| Cluster::start(Kind { id: "5L6g3nShT-eMCtK--X86sw", ..Kind::chosen() }, |_| String::new()))
}

fn start(program: &str, arguments: &[&str]) -> Running {
    // Two tests must not download into the same folder at once.
    static DOWNLOADING: Mutex<()> = Mutex::new(());
    let _only_one = DOWNLOADING.lock();
    assert!(Command::new(RUN).arg(format!("build-{program}")).status().unwrap().success());
    Running::start(Command::new(RUN).arg(program).args(arguments))
}

fn own_cluster() -> Cluster {
    Cluster::start(Kind::chosen(), |_| String::new())
}

/// Looks every two seconds, and returns the seconds that it took until the group was as wanted.
fn look_until(look: impl Fn() -> Laglens, wanted: impl Fn(&Value) -> bool) -> f64 {
    let started = Instant::now();
    loop {
        let (seconds, run) = (started.elapsed().as_secs_f64(), look().arg("--json").run());
        if run.code == Some(0) && wanted(&run.json()["groups"][0]) {
            return seconds;
        }
        assert!(seconds < 960.0, "{run}");
        std::thread::sleep(Duration::from_secs(2));
    }
}

fn stays_ok(look: impl Fn() -> Laglens, seconds: u64) {
    for _ in 0..seconds / 2 {
        assert_has(&look().json(0)["groups"][0], json!({"status": "ok", "flags": []}));
        std::thread::sleep(Duration::from_secs(2));
    }
}

/// `history` must date the stall to the first record that was left waiting.
fn assert_stalled_at(history: Laglens, expected: Timestamp) {
    let document = history.json(0);
    let events = document["groups"][0]["events"].as_array().unwrap();
    let stalls: Vec<_> = events.iter().filter(|event| event["kind"] == "stalled").collect();
    assert_eq!(stalls.len(), 3, "{events:#?}");
    assert!(stalls.iter().all(|it| time(&it["at"]).duration_since(expected).as_secs_f64().abs() < 3.0), "{events:#?}");
}

fn total_of_log_ends(cluster: &Cluster, topic: &str) -> i64 {
    let document = cluster.laglens("topic").arg(topic).json(0);
    let partitions = document["topics"][0]["partitions"].as_array().unwrap();
    partitions.iter().map(|it| it["log_end_offset"].as_i64().unwrap()).sum()
}

/// Copies from east to west, with these further settings.
fn start_mirror(east: &Cluster, west: &Cluster, further: &str) -> (Running, tempfile::NamedTempFile) {
    let factors = ["", "checkpoints.topic.", "heartbeats.topic.", "offset-syncs.topic."]
        .into_iter()
        .chain(["offset.storage.", "status.storage.", "config.storage."])
        .map(|prefix| format!("{prefix}replication.factor=1\n"));
    let settings = format!(
        "clusters=east,west\neast.bootstrap.servers={}\nwest.bootstrap.servers={}\neast->west.enabled=true\ntasks.max=2\n{}{further}",
        east.bootstrap,
        west.bootstrap,
        String::from_iter(factors)
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, settings).unwrap();
    (start("mirror", &[file.path().to_str().unwrap()]), file)
}

#[test]
#[ignore = "it takes three minutes"]
fn real_mirror_maker_with_an_empty_alias_between_clusters_of_one_id() {
    let [east, west] = twins();
    east.create("orders", 3, &[]);
    east.fill("orders", &[30, 20, 10]);
    let without_prefix = "replication.policy.separator=\nsource.cluster.alias=\ntarget.cluster.alias=\n";
    let mirror = start_mirror(&east, &west, without_prefix);
    let run = |command: &str| east.laglens(&format!("{command} --topic orders --mirror-to {}", west.bootstrap));
    look_until(|| run("groups"), |group| group["total_lag"] == 0 && group["flags"] == json!([]));
    run("wait --until-current --for 5s").run().exits(0);
    assert_eq!(total_of_log_ends(&west, "orders"), 60);
    drop(mirror);
    east.fill("orders", &[7, 5, 3]);
    println!("{}", run("describe").run().exits(0).says("mirror:east"));
    assert_eq!(column(&run("describe").json(0), "lag"), json!([7, 5, 3]));
    west.laglens(&format!("check --mirror-to {}", west.bootstrap)).run().exits(3).says("the same cluster");
}

#[test]
#[ignore = "it takes eight minutes"]
fn real_mirror_maker() {
    let (east, west) = (own_cluster(), own_cluster());
    east.create("orders", 3, &[]);
    let mirror = start_mirror(&east, &west, "");
    let run = |command: &str| east.laglens(&format!("{command} --mirror-to {}", west.bootstrap));
    let of_orders = |command: &str| run(&format!("{command} --topic orders"));

    let traffic = east.traffic("orders", &[3, 2, 1]);
    look_until(|| run("groups"), |group| group["flags"] == json!([]));
    stays_ok(|| run("groups"), 130);
    println!("{}", run("describe").run().exits(0));
    drop(traffic);
    of_orders("wait --until-current --for 2m").run().exits(0);
    assert_eq!(total_of_log_ends(&west, "east.orders"), total_of_log_ends(&east, "orders"));

    drop(mirror);
    let stopped_at = Timestamp::now();
    east.fill("orders", &[70, 50, 30]);
    assert_eq!(column(&of_orders("describe").json(0), "lag"), json!([70, 50, 30]));
    assert_eq!(total_of_log_ends(&east, "orders") - total_of_log_ends(&west, "east.orders"), 150);
    let seconds = look_until(|| run("groups"), |group| group["status"] == "critical");
    println!("critical after {seconds:.0}s\n{}", run("diagnose").run().says("The mirror has stored no offset"));
    assert!(seconds < 183.0);
    assert_stalled_at(of_orders("history"), stopped_at);
    println!("{}", run("history").run());
    run("check").run().exits(1);
}

#[test]
#[ignore = "it takes half an hour"]
fn real_spark() {
    const HEALTHY: [&str; 8] =
        ["orders", "two-sources", "union", "read-twice", "named", "default", "continuous", "available-now"];
    let (kafka, folder) = (own_cluster(), format!("{}/checkpoints", env!("CARGO_TARGET_TMPDIR")));
    let _ = std::fs::remove_dir_all(&folder);
    kafka.create("orders", 3, &[]);
    kafka.create("payments", 2, &[]);
    kafka.fill("payments", &[5, 5]);
    let spark = start("spark", &[&kafka.bootstrap, &folder]);
    let run = |command: &str, job: &str| kafka.laglens(&format!("{command} --spark-checkpoint {folder}/{job}"));
    let of_all = |command: &str| {
        let others = HEALTHY.map(|job| format!("--spark-checkpoint={folder}/{job}"));
        run(&format!("{command} {}", others.join(" ")), "real-time")
    };
    let statuses =
        |run: &Run| Vec::from_iter(run.json()["groups"].as_array().unwrap().iter().map(|it| it["status"].clone()));
    let handled = || -> i64 {
        spark.stdout().lines().filter_map(|line| line.strip_prefix("orders handled ")?.parse::<i64>().ok()).sum()
    };

    let traffic = kafka.traffic("orders", &[3, 2, 1]);
    look_until(|| of_all("groups"), |_| spark.stdout().contains("hanging handled"));
    kafka.producer(&[]).write_blocker("payments", 0);
    // The real-time job ends two batches meanwhile.
    let (started, mut looks, mut wrong) = (Instant::now(), 0, Vec::new());
    while started.elapsed() < Duration::from_mins(11) {
        let look = of_all("groups --json").run();
        if look.code != Some(0) || statuses(&look) != ["ok"; 9] {
            wrong.push(format!("after {:.0?}: {}", started.elapsed(), of_all("diagnose").run()));
        }
        looks += 1;
        std::thread::sleep(Duration::from_secs(2));
    }
    println!("{} of {looks} looks were wrong\n{}", wrong.len(), of_all("groups").run().exits(0));
    of_all("check").run().exits(0);
    drop(traffic);
    run("wait --for 1m", "orders").run().exits(0);
    assert_eq!(handled(), total_of_log_ends(&kafka, "orders"));
    run("describe", "no-kafka").run().exits(3).says("reads no Kafka topic");
    println!("{}", run("diagnose", "hanging").run().says("consumer-stopped").says("has not finished"));

    drop(spark);
    let (stopped_at, stopped) = (Timestamp::now(), Instant::now());
    kafka.fill("orders", &[70, 50, 30]);
    assert_eq!(column(&run("describe", "orders").json(0), "lag"), json!([70, 50, 30]));
    for job in HEALTHY.into_iter().chain(["real-time"]) {
        look_until(|| run("groups", job), |group| group["status"] == "critical");
        println!("{job} was critical after {:.0?}", stopped.elapsed());
        assert!(job == "real-time" || stopped.elapsed() < Duration::from_secs(185));
    }
    println!("{}", of_all("diagnose").run().says("has begun no batch").says("has finished no batch"));
    assert_stalled_at(run("history", "orders"), stopped_at);
    run("check", "hanging").run().exits(1);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_mirrors_failed_task_is_told_from_tasks_that_flush_in_turn() {
    let (source, target) = (shared(), &secure().cluster);
    source.create("by-tasks", 3, &[]);
    target.create("tasks-offsets", 3, &[]);
    let (records, offsets, now) = (source.producer(&[]), target.producer(&[]), Timestamp::now().as_millisecond());
    for partition in 0..3 {
        // A record has come every ten seconds, for ten minutes.
        let record =
            |offset: i64| BaseRecord::to("by-tasks").partition(partition).timestamp(now - 600_000 + 10_000 * offset);
        records.send((0..60).map(record));
        for (alias, last) in [("in-turn", 59), ("failed", if partition == 0 { 35 } else { 59 })] {
            let key = format!(r#"["copy",{{"cluster":"{alias}","partition":{partition},"topic":"by-tasks"}}]"#);
            for offset in (2 * i64::from(partition) + 1..=last).step_by(6) {
                let (value, time) = (format!(r#"{{"offset":{offset}}}"#), now - 599_000 + 10_000 * offset);
                offsets
                    .send([BaseRecord::to("tasks-offsets").key(key.as_str()).payload(value.as_str()).timestamp(time)]);
            }
        }
    }
    let diagnose = |name: &str| {
        source
            .laglens(&format!("diagnose {name} --mirror-offsets-topic tasks-offsets --mirror-to {}", target.bootstrap))
    };
    assert_has(&diagnose("mirror:in-turn").json(0)["groups"][0], json!({"status": "ok", "findings": []}));
    let run = diagnose("mirror:failed").run().exits(0).says("stuck-partition (critical): The offset on by-tasks/0 has");
    run.says("tasks has failed").never_says("member").never_says("reset-offsets");
    target.delete("tasks-offsets");
}

#[test]
fn no_gate_passes_on_records_that_were_never_copied() {
    let (source, target) = (shared(), &secure().cluster);
    target.create("gate-offsets", 1, &[]);
    for (topic, age) in [("just-made", 0), ("never-copied", 3600), ("uncopied-and-gone", 0)] {
        source.create(topic, 1, &[]);
        source.producer(&[]).write_aged(topic, 0, 50, Duration::from_secs(age));
    }
    source.await_searches("just-made");
    let key = r#"["copy",{"cluster":"east","partition":0,"topic":"uncopied-and-gone"}]"#;
    target.producer(&[]).send([BaseRecord::to("gate-offsets").key(key).payload(r#"{"offset":9}"#)]);
    source.delete_records("uncopied-and-gone", 0, 50);
    let run = |line: &str| {
        source.laglens(&format!("{line} --mirror-offsets-topic gate-offsets --mirror-to {}", target.bootstrap)).run()
    };
    run("describe --topic just-made").exits(0).says("mirror:east: ok.");
    run("check --topic never-copied").exits(3).says("records and no commit");
    run("diagnose --topic never-copied").says("never-commits (warning): No offset has been stored");
    run("wait --until-current --for 1s").exits(1).says("records left the log before they were read");
    target.delete("gate-offsets");
}

/// The records are staged. Only a real broker has ACLs, searches by time and transactions.
#[test]
fn a_mirrors_target_has_its_own_login_and_rights() {
    const OFFSETS: &str = "mm2-offsets.guarded.internal";
    let (source, target) = (shared(), secure());
    source.create("copied", 2, &[]);
    for minutes in (0..10).rev() {
        source.producer(&[]).write_aged("copied", 0, 10, Duration::from_secs(60 * minutes + 30));
    }
    target.cluster.create(OFFSETS, 3, &[]);
    let key = r#"["MirrorSourceConnector",{"cluster":"guarded","partition":0,"topic":"copied"}]"#;
    let producer = target.cluster.producer(&[("transactional.id", "mirror")]);
    let store = |last_copied: i64, minutes_ago: i64| {
        let (value, time) =
            (format!(r#"{{"offset":{last_copied}}}"#), Timestamp::now().as_millisecond() - minutes_ago * 60_000);
        producer.0.begin_transaction().unwrap();
        producer.send([BaseRecord::to(OFFSETS).key(key).payload(value.as_str()).timestamp(time)]);
    };
    producer.0.init_transactions(PATIENCE).unwrap();
    for flush in 0..5 {
        store(10 * flush + 9, 9 - flush);
        producer.0.commit_transaction(PATIENCE).unwrap();
    }
    store(99, 0);
    producer.0.abort_transaction(PATIENCE).unwrap();

    let profiles = tempfile::NamedTempFile::new().unwrap();
    let profile = |user: &str| {
        format!(
            "[profiles.{user}]\nbootstrap-server = '{}'\n[profiles.{user}.properties]\nsecurity.protocol = 'SASL_PLAINTEXT'\nsasl.mechanism = 'PLAIN'\nsasl.username = '{user}'\nsasl.password = '{SECRET}'\n",
            target.address(Listener::Sasl)
        )
    };
    std::fs::write(&profiles, profile("admin") + &profile("stranger")).unwrap();
    let run = |line: &str| source.laglens(line).arg("--profile-file").arg(profiles.path());

    let document = run("describe --mirror-to-profile admin").json(0);
    assert_has(&document["groups"][0], json!({"group": "mirror:guarded", "status": "critical", "total_lag": 50}));
    let suggested = run("describe --mirror-to-profile admin").run().never_says(SECRET).suggestion();
    paste("sh", &suggested).run().exits(0).says("The mirror has stored no offset").never_says("reset-offsets");
    run("history --mirror-to-profile admin").run().exits(0).says("The commit on copied/0 stopped at 50");
    run("check --mirror-to-profile stranger").run().exits(3).says("the Describe right");
    run("check mirror:guarded --mirror-to-profile stranger")
        .run()
        .exits(3)
        .says("--operation Read --topic mm2-offsets");
    target.cluster.delete(OFFSETS);
}

fn store(target: &Cluster, topic: &str, key: &str, last_copied: i64) {
    let value = format!(r#"{{"offset":{last_copied}}}"#);
    target.producer(&[]).send([BaseRecord::to(topic).key(key).payload(value.as_str())]);
}

fn key_of(topic: &str) -> String {
    format!(r#"["copy",{{"cluster":"east","partition":0,"topic":"{topic}"}}]"#)
}

/// The Connect worker keeps its offsets on the source cluster.
#[test]
fn the_end_of_an_emptied_log_passes_only_where_it_was_seen_to_be_markers() {
    let kafka = shared();
    for topic in ["worker-offsets", "ends-in-markers", "ends-in-a-record", "never-begun"] {
        kafka.create(topic, 1, &[]);
    }
    let producers = ["marker-a", "marker-b"].map(|id| kafka.producer(&[("transactional.id", id)]));
    for producer in &producers {
        producer.0.init_transactions(PATIENCE).unwrap();
        producer.0.begin_transaction().unwrap();
        producer.write("ends-in-markers", 0, 1);
    }
    producers.iter().for_each(|producer| producer.0.commit_transaction(PATIENCE).unwrap());
    eventually("both markers", || total_of_log_ends(kafka, "ends-in-markers") == 4);
    ["ends-in-a-record", "never-begun"].into_iter().for_each(|topic| kafka.fill(topic, &[3]));
    for topic in ["ends-in-markers", "ends-in-a-record"] {
        store(kafka, "worker-offsets", &key_of(topic), 1);
    }
    let run = |line: &str| {
        kafka.laglens(&format!("{line} --mirror-offsets-topic worker-offsets --mirror-to {}", kafka.bootstrap))
    };
    run("wait --until-current --for 1s --topic ends-in-markers").run().exits(0);

    let watch = run("watch --json --interval 100ms").spawn();
    eventually("three looks", || watch.stdout().lines().count() > 3);
    for (topic, end) in [("ends-in-markers", 4), ("ends-in-a-record", 3), ("never-begun", 3)] {
        kafka.delete_records(topic, 0, end);
    }
    let seen = watch.stdout().lines().count();
    eventually("more looks", || watch.stdout().lines().count() > seen + 3);
    let last = document(watch.stdout().lines().nth(seen + 2).unwrap());
    assert_eq!(column(&last, "lag"), json!([null, 0]), "{last:#}");

    let gate = |topic: &str| run(&format!("wait --until-current --for 1s --topic {topic}"));
    for topic in ["ends-in-markers", "ends-in-a-record"] {
        gate(topic).run().exits(3).says("markers or records");
    }
    gate("never-begun").run().exits(3).says("all records have left the log");
    run("check --topic never-begun").run().exits(3).says("all records have left the log");

    kafka.delete("worker-offsets");
}

#[test]
fn two_clusters_may_have_one_id() {
    const OFFSETS: &str = "mm2-offsets.east.internal";
    let [east, west] = twins();
    east.create("orders", 1, &[]);
    east.fill("orders", &[9]);
    west.create(OFFSETS, 1, &[]);
    store(&west, OFFSETS, &key_of("orders"), 4);
    let describe = |source: &Cluster| source.laglens(&format!("describe --mirror-to {}", west.bootstrap));
    assert_eq!(column(&describe(&east).json(0), "lag"), json!([4]));
    east.create(OFFSETS, 1, &[]);
    assert_eq!(column(&describe(&east).json(0), "lag"), json!([4]));
    describe(&west).run().exits(3).says("the same cluster");
}
