//! Stages an incident, and holds `history` against a client that sampled it as it happened.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use rdkafka::consumer::Consumer;
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::common::*;
use crate::stage::{Cluster, shared};

const COMMIT_SECONDS: u64 = 2;
/// Of each of the two partitions.
const RECORDS_A_SECOND: i64 = 20;

#[derive(Clone, Copy)]
struct Sample {
    began: Timestamp,
    ended: Timestamp,
    commits: [i64; 2],
    ends: [i64; 2],
}

fn witness(kafka: &Cluster, name: &'static str) -> (Background, Arc<Mutex<Vec<Sample>>>) {
    let (consumer, samples) = (kafka.consumer(name, &[]), Arc::new(Mutex::new(Vec::new())));
    let mut list = TopicPartitionList::new();
    list.add_partition_range(name, 0, 1);
    let kept = samples.clone();
    let sampling = every(200, move || {
        let began = Timestamp::now();
        let committed = consumer.committed_offsets(list.clone(), PATIENCE).unwrap();
        let commits = [0, 1].map(|it| committed.find_partition(name, it).unwrap().offset()).map(Offset::to_raw);
        let ends = [0, 1].map(|partition| consumer.fetch_watermarks(name, partition, PATIENCE).unwrap().1);
        kept.lock().unwrap().push(Sample {
            began,
            ended: Timestamp::now(),
            commits: commits.map(Option::unwrap),
            ends,
        });
    });
    (sampling, samples)
}

/// It commits on a timer, and leaves partition 1 alone while it is stuck.
fn member(kafka: &Cluster, name: &'static str, settings: Settings, is_stuck: Arc<AtomicBool>) -> Background {
    let consumer = kafka.consumer(name, &[&[("fetch.wait.max.ms", "50")], settings].concat());
    consumer.subscribe(&[name]).unwrap();
    let (mut handled, mut rounds) = (BTreeMap::new(), 0);
    every(100, move || {
        while let Some(Ok(record)) = consumer.poll(Duration::from_millis(1)) {
            handled.insert(record.partition(), record.offset() + 1);
        }
        rounds += 1;
        if rounds % (10 * COMMIT_SECONDS) == 0 {
            let is_stuck = is_stuck.load(Ordering::Relaxed);
            commit(&consumer, name, handled.clone().into_iter().filter(|(partition, _)| *partition == 0 || !is_stuck));
        }
    })
}

/// A partition stalls and resumes. Then the member leaves, the group is reset back and ahead, and a member returns.
fn incident(name: &'static str, settings: Settings) {
    let (kafka, pause) = (shared(), |seconds| sleep(Duration::from_secs(seconds)));
    kafka.stage(name, &[0, 0], &[0, 0]);
    kafka.await_searches(name);
    let (_witness, samples) = witness(kafka, name);
    let (_traffic, is_stuck) = (kafka.traffic(name, &[RECORDS_A_SECOND / 10; 2]), Arc::new(AtomicBool::new(false)));
    let join = || {
        let (started, member) = (Timestamp::now(), member(kafka, name, settings, is_stuck.clone()));
        kafka.await_members(name, 1);
        (member, started..Timestamp::now())
    };
    let (first, joined) = join();
    pause(9);
    is_stuck.store(true, Ordering::Relaxed);
    pause(20);
    let stuck = kafka.laglens("diagnose --stale-after 15s").arg(name).json(0);
    let described = kafka.laglens("describe --stale-after 15s").arg(name).json(0);
    kafka.laglens("check --stale-after 15s").arg(name).run().exits(1).never_says("sampling");
    is_stuck.store(false, Ordering::Relaxed);
    pause(5);
    let leaving = Timestamp::now();
    drop(first);
    let left = leaving..Timestamp::now();
    pause(2);
    kafka.commit(name, name, &[100]);
    pause(2);
    kafka.laglens("reset-offsets --to-latest --execute --topic").arg(format!("{name}:0")).arg(name).run().exits(0);
    pause(1);
    let (_second, rejoined) = join();
    pause(7);
    let recording = tempfile::NamedTempFile::new().unwrap();
    let history = kafka.laglens("history --record").arg(recording.path()).arg(name).json(0);
    pause(1);
    let samples = samples.lock().unwrap().clone();
    if let Ok(path) = std::env::var("RECORD_INCIDENT") {
        std::fs::copy(recording.path(), path).unwrap();
    }

    let worst = (0..2).map(|partition| lag_error(&rows(&history)[partition], partition, &samples)).max().unwrap();
    println!("{name}: the greatest error of a lag is {worst} offsets, at {RECORDS_A_SECOND} a second");
    assert!(worst <= RECORDS_A_SECOND / 2);

    // Each move of a commit, with the offsets that it passed and the time in which it must have come.
    let moves = |partition: usize| {
        let moved = samples.windows(2).filter(move |pair| pair[0].commits[partition] != pair[1].commits[partition]);
        moved
            .map(move |it| (it[1].commits[partition] - it[0].commits[partition], it[0].began..it[1].ended))
            .collect::<Vec<_>>()
    };
    let (of_first, of_second) = (moves(0), moves(1));
    let rewind = of_first.iter().position(|(offsets, _)| *offsets < 0).unwrap();
    let rest = of_second.windows(2).max_by_key(|pair| pair[1].1.start.duration_since(pair[0].1.start)).unwrap();
    let expected = [
        ("rebalanced", None, &joined),
        ("stalled", Some(1), &rest[0].1),
        ("resumed", Some(1), &rest[1].1),
        ("emptied", None, &left),
        ("rewound", Some(0), &of_first[rewind].1),
        ("skipped", Some(0), &of_first[rewind + 1].1),
        ("peak", None, &of_first[rewind + 1].1),
        ("rebalanced", None, &rejoined),
    ];
    let mut events = history["groups"][0]["events"].as_array().unwrap().clone();
    for (kind, partition, when) in expected {
        let index = events.iter().position(|it| it["kind"] == kind && it["partition"] == json!(partition));
        let at = time(&events.remove(index.unwrap_or_else(|| panic!("no {kind} in {events:#?}")))["at"]);
        let error = when.start.duration_since(at).max(at.duration_since(when.end)).as_secs_f64().max(0.0);
        println!("{name}: {kind} is off by {error:.2}s");
        assert!(error <= 1.0, "{kind} at {at}, and not in {when:?}");
    }
    assert_eq!(events, [Value::Null; 0]);

    assert_has(&stuck["groups"][0]["findings"][0], json!({"code": "stuck-partition", "severity": "critical"}));
    let (row, stopped) = (&rows(&described)[1], &rest[0].1);
    assert!((stopped.start..=stopped.end).contains(&time(&row["last_commit_at"])), "{row:#}");
    let frozen = time(&described["taken_at"]).duration_since(stopped.start).as_secs_f64();
    assert!((row["frozen_seconds"].as_f64().unwrap() - frozen).abs() <= 1.0, "{row:#}");

    kafka.laglens("check --since 1h --fail-on rewound,skipped").arg(name).run().exits(1).says("2 violations");
    kafka.laglens("check --since 4s --fail-on rewound,skipped").arg(name).run().exits(0).never_says("sampling");
    let replayed = laglens("history --replay").arg(recording.path()).json(0);
    assert_eq!(replayed["groups"][0]["events"], history["groups"][0]["events"]);
    assert_eq!(column(&replayed, "points"), column(&history, "points"));
}

/// By how much any point's lag lies outside those of the samples around it.
fn lag_error(row: &Value, partition: usize, samples: &[Sample]) -> i64 {
    let errors = row["points"].as_array().unwrap().iter().filter_map(|point| {
        let at = time(&point["at"]);
        let around =
            &samples[samples.iter().rposition(|it| it.ended < at)?..=samples.iter().position(|it| it.began > at)?];
        let (lags, lag) =
            (around.iter().map(|it| it.ends[partition] - it.commits[partition]), point["lag"].as_i64().unwrap());
        Some((lags.clone().min()? - lag).max(lag - lags.max()?).max(0))
    });
    let errors: Vec<_> = errors.collect();
    assert!(errors.len() >= 40, "{row:#}");
    errors.into_iter().max().unwrap()
}

#[test]
fn classic_members() {
    incident("incident", &[]);
}

#[test]
fn members_of_the_new_protocol() {
    incident("incident-848", &[("group.protocol", "consumer")]);
}
