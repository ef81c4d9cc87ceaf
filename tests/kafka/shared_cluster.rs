//! A cluster that many teams share: 40 groups, of which 18 are left-overs and one gets stuck.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, Kind, Pace, PastCommit, Prometheus};

const LIMITS: &str = r#"
[[groups]]
match = "^orders$"
labels = { team = "shop" }

[[groups]]
match = "^nightly-export$"
max-age = "26h"

[[groups]]
match = "^test-"
ignore = true
"#;

/// The topic `ledger` has a record for each of the past hours.
const LEDGER_HOURS: u64 = 120;

static IS_STUCK: AtomicBool = AtomicBool::new(false);

fn junk() -> BTreeSet<String> {
    let retired = (1..=12).map(|number| format!("old-service-{number}"));
    retired.chain((1..=6).map(|number| format!("console-consumer-{number}4711"))).collect()
}

fn stage_the_past(kafka: &Cluster) {
    kafka.create("ledger", 1, &[]);
    let producer = kafka.producer(&[]);
    for hours in (0..LEDGER_HOURS).rev() {
        producer.write_aged("ledger", 0, 1, Duration::from_mins(hours * 60 + 30));
    }
    let caught_up = |group: &str, hours: u64| PastCommit {
        group: group.to_owned(),
        topic: "ledger",
        offset: (LEDGER_HOURS - hours) as i64,
        ago: Duration::from_hours(hours),
    };
    let mut commits: Vec<_> = junk().iter().zip(50..).map(|(group, hours)| caught_up(group, hours)).collect();
    commits.extend([101, 77, 53, 29, 5].map(|hours| caught_up("nightly-report", hours)));
    commits.extend([caught_up("nightly-export", 5), caught_up("moved-on", 72), caught_up("test-stopped", 2)]);
    kafka.back_date(commits);
}

/// The services commit every 5s, as clients do by default. The job commits every 10s without being a member.
fn start_the_living(kafka: &Cluster) -> Vec<Background> {
    kafka.create("events", 2, &[]);
    kafka.create("orders", 3, &[]);
    let names = (1..=16).map(|number| format!("app-{number}")).chain(["moved-on".to_owned()]);
    let services: Vec<_> = names.map(|name| kafka.consumer(&name, &[("enable.auto.commit", "true")])).collect();
    services.iter().for_each(|service| service.subscribe(&["events"]).unwrap());
    let job = kafka.consumer("flink-job", &[]);
    let chokes = |partition, _| partition == 1 && IS_STUCK.load(Ordering::Relaxed);
    vec![
        kafka.traffic("events", &[1, 1]),
        kafka.traffic("orders", &[1, 1, 1]),
        kafka.member("orders", &[], Pace { chokes, ..Pace::QUICK }),
        every(200, move || services.iter().for_each(|service| while service.poll(Duration::ZERO).is_some() {})),
        every(10_000, move || {
            let ends = (0..2).filter_map(|it| Some((it, job.fetch_watermarks("events", it, PATIENCE).ok()?.1)));
            commit(&job, "events", ends);
        }),
    ]
}

fn names_with(document: &Value, test: impl Fn(&Value) -> bool) -> BTreeSet<String> {
    let groups = document["groups"].as_array().unwrap().iter().filter(|group| test(group));
    groups.map(|group| group["group"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn only_the_outage_pages_and_one_command_deletes_the_junk() {
    let kafka = Cluster::start(Kind::chosen(), |_| "offsets.topic.num.partitions=1\n".to_owned());
    stage_the_past(&kafka);
    let _living = start_the_living(&kafka);
    let limits = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&limits, LIMITS).unwrap();
    let with_limits = |line: &str| kafka.laglens(line).arg("--limits").arg(limits.path());
    eventually("all groups to commit", || {
        let document = kafka.laglens("groups --no-age --json").run().json();
        let has_committed =
            |group: &Value| group["state"] == "empty" || !group["flags"].to_string().contains("no-commit");
        names_with(&document, |group| group["total_lag"].is_number() && has_committed(group)).len() == 40
    });

    let (_serve, address) = serving(with_limits("serve --label cluster=east"));
    let prometheus = Prometheus::start(&address, "15s");
    eventually("a scrape", || prometheus.query("laglens_group_info").len() == 39);
    IS_STUCK.store(true, Ordering::Relaxed);
    let stalled = Instant::now();
    let alerts = |state: &str| {
        let found = prometheus.query(&format!(r#"max_over_time(ALERTS{{alertstate="{state}"}}[1h])"#));
        Vec::from_iter(found.iter().map(|alert| alert["metric"].clone()))
    };
    while alerts("firing").is_empty() {
        assert!(stalled.elapsed() < Duration::from_mins(3), "no page:\n{}", get(&address, "/status").1);
        std::thread::sleep(Duration::from_secs(1));
    }
    println!("the page came {:.0?} after the stall", stalled.elapsed());
    let page = json!({"alertname": "KafkaGroupCritical", "consumergroup": "orders", "team": "shop", "cluster": "east"});
    assert_eq!(alerts("firing").len(), 1);
    assert_has(&alerts("firing")[0], page);
    // The other rules wait for longer, so no other group may even be on its way to an alert.
    assert!(alerts("pending").iter().all(|alert| alert["consumergroup"] == "orders"), "{:#?}", alerts("pending"));
    let age = prometheus.query(r#"laglens_group_age_at_least_seconds{consumergroup="orders"} > 60"#);
    assert_eq!(age.len(), 1);

    the_outage_comes_first(&with_limits);
    the_junk_is_deleted_and_restored(&kafka);
}

fn the_outage_comes_first(with_limits: &dyn Fn(&str) -> Laglens) {
    let document = with_limits("diagnose --all-groups").json(0);
    assert_eq!(names_with(&document, |group| group["status"] == "abandoned"), junk());
    assert_eq!(names_with(&document, |group| group["status"] == "ok").len(), 19, "{document:#}");
    // Its habit shows that it has not stopped, but nobody has declared that its records may wait for so long.
    assert_eq!(names_with(&document, |group| group["status"] == "warning"), ["nightly-report".to_owned()].into());
    assert_has(&group(&document, "moved-on")["findings"][0], json!({"code": "abandoned", "severity": "info"}));
    assert_eq!(with_limits("groups test-stopped").json(0)["groups"][0]["status"], "critical");

    let names = names_with(&document, |_| true);
    for (line, code) in [("groups", 0), ("watch --count 1", 0), ("diagnose --all-groups", 0), ("check --all-groups", 1)]
    {
        let piped = with_limits(line).run().exits(code).stdout;
        let first = piped.split([' ', ':', '\n']).find(|word| names.contains(*word));
        assert_eq!(first, Some("orders"), "{piped}");
    }
    let screen = |line: &str| Terminal::run(with_limits(line), 80, 200).exits(0).contents();
    let (groups, diagnosis) = (screen("groups"), screen("diagnose --all-groups"));
    println!("{groups}\n{diagnosis}");
    assert!(groups.contains("18 abandoned groups") && !groups.contains("old-service-7"), "{groups}");
    assert!(diagnosis.lines().count() <= 2 * 24, "{diagnosis}");
    with_limits("check --group-regex ^(old|console|nightly|moved|flink)").run().exits(0);
    with_limits("check old-service-1").run().exits(1).says("abandoned");
}

fn the_junk_is_deleted_and_restored(kafka: &Cluster) {
    let names = || names_with(&kafka.laglens("groups --no-age").json(0), |_| true);
    let offsets = || {
        let document = kafka.laglens("describe --no-age --group-regex ^(old|console)-").json(0);
        Vec::from_iter(junk().iter().map(|name| group(&document, name)["partitions"][0]["committed_offset"].clone()))
    };
    let (all, committed) = (names(), offsets());
    let plan = kafka.laglens("delete-group --all-groups --idle-for 24h").run().exits(0);
    println!("{plan}");
    assert_eq!(
        plan.stdout.lines().filter(|line| line.contains(" empty ") && line.contains(" 2d")).count(),
        18,
        "{plan}"
    );
    assert_eq!(names(), all);

    let done = kafka.laglens("delete-group --all-groups --idle-for 24h --execute").run().exits(0);
    println!("{done}");
    assert_eq!(names(), &all - &junk());
    paste("bash", &done.suggestion()).run().exits(0);
    assert_eq!((names(), offsets()), (all, committed));
}
