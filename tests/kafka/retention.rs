//! Holds the time to loss against the moment at which a broker really deletes records.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use serde_json::json;

use crate::common::*;
use crate::stage::{Cluster, Kind};

/// A broker that looks for old segments five times a second, so that it deletes them as early as any can.
fn eager() -> &'static Cluster {
    static EAGER: OnceLock<Cluster> = OnceLock::new();
    let properties = "log.retention.check.interval.ms=200\nlog.initial.task.delay.ms=200\n";
    EAGER.get_or_init(|| Cluster::start(Kind::chosen(), |_| properties.to_owned()))
}

/// Writes one small record a batch, ten times a second, for a group that has stopped. Each has a timestamp that old.
fn predicts_the_loss(name: &'static str, settings: Settings, stamp_age: Duration) {
    let kafka = eager();
    kafka.create(name, 1, &[&[("segment.ms", "1000")], settings].concat());
    kafka.commit(name, name, &[0]);
    let (_serve, address) = serving(kafka.laglens("serve --interval 1s --group-regex").arg(format!("^{name}$")));
    let producer = kafka.producer(&[]);
    let _traffic = every(100, move || producer.write_aged(name, 0, 1, stamp_age));
    let served = || {
        let series = format!("laglens_group_seconds_to_loss{{consumergroup=\"{name}\"}} ");
        get(&address, "/metrics").1.lines().find_map(|line| line.strip_prefix(&series)?.parse::<f64>().ok())
    };
    eventually("a figure from serve", || served().is_some());

    let started = Instant::now();
    let mut predicted = vec![("serve".to_owned(), served().unwrap())];
    for line in [
        "groups --group-regex",
        "groups --age --group-regex",
        "describe",
        "diagnose --window 1s",
        "check --fail-on retention-risk",
    ] {
        let document = kafka.laglens(line).arg(name).arg("--json").run().json();
        let seconds =
            document["groups"][0]["seconds_to_loss"].as_f64().unwrap_or_else(|| panic!("{line}: {document:#}"));
        predicted.push((line.to_owned(), started.elapsed().as_secs_f64() + seconds));
    }
    eventually("the loss", || {
        column(&kafka.laglens("describe --no-age").arg(name).json(0), "log_start_offset") != json!([0])
    });
    let lost_after = started.elapsed().as_secs_f64();
    println!("{name}: lost after {lost_after:.1}s, and predicted {predicted:.1?}");
    // Each figure is as old as its command took, or as the last look of serve.
    let is_right = |seconds: f64| seconds > 15.0 && (0.9 * seconds - 2.0..=1.2 * seconds + 5.0).contains(&lost_after);
    assert!(predicted.iter().all(|(_, seconds)| is_right(*seconds)), "{lost_after}: {predicted:?}");
}

#[test]
fn a_loss_by_time_comes_when_it_was_predicted() {
    predicts_the_loss("by-time", &[("retention.ms", "55000")], Duration::ZERO);
}

#[test]
fn a_loss_by_old_timestamps_comes_when_it_was_predicted() {
    predicts_the_loss("by-old-stamps", &[("retention.ms", "3655000")], Duration::from_hours(1));
}

#[test]
fn a_loss_by_size_comes_when_it_was_predicted() {
    predicts_the_loss("by-size", &[("retention.bytes", "39000")], Duration::ZERO);
}

#[test]
fn a_consumer_that_retention_overtook_is_reported_after_it_has_caught_up() {
    let kafka = eager();
    kafka.create("overtaken", 1, &[("retention.ms", "10000"), ("segment.ms", "1000")]);
    let _traffic = kafka.traffic("overtaken", &[5]);
    // It fetches only what it handles next, so that it meets the log start, and then goes on from the end.
    let settings = [
        ("auto.offset.reset", "latest"),
        ("enable.auto.commit", "true"),
        ("auto.commit.interval.ms", "1000"),
        ("queued.min.messages", "1"),
        ("max.partition.fetch.bytes", "100"),
        ("fetch.queue.backoff.ms", "10"),
    ];
    let consumer = kafka.consumer("overtaken", &settings);
    consumer.subscribe(&["overtaken"]).unwrap();
    let (mut last, mut is_slow) = (None, true);
    let _member = every(500, move || {
        while let Some(Ok(message)) = consumer.poll(Duration::from_millis(20)) {
            let offset = rdkafka::Message::offset(&message);
            is_slow &= last.replace(offset).is_none_or(|last| offset == last + 1);
            if is_slow {
                break;
            }
        }
    });
    let diagnosis = || kafka.laglens("diagnose overtaken").run().stdout;
    eventually("the finding", || diagnosis().contains("Retention had overtaken the commit"));
}

#[test]
fn a_healthy_group_has_the_retention_as_its_headroom() {
    let kafka = eager();
    kafka.create("roomy", 1, &[("retention.ms", "3600000")]);
    kafka.fill("roomy", &[5]);
    kafka.commit("roomy", "roomy", &[5]);
    kafka.laglens("diagnose roomy").run().exits(0).says("could be down for about 1h before retention on roomy");
    let expected = json!({"unlimited": false, "seconds": 3600.0, "best_consume_rate": null});
    assert_has(&kafka.laglens("diagnose roomy").json(0)["groups"][0]["headroom"], expected);
}
