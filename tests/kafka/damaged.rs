//! Batches that were damaged on the broker's disk.

use std::os::unix::fs::FileExt;
use std::time::Duration;

use jiff::Timestamp;
use rdkafka::producer::{BaseRecord, Producer};
use serde_json::json;

use crate::common::*;
use crate::stage::shared;

fn stage(name: &str, compression: &str, damaged: usize) {
    shared().create(name, 1, &[]);
    write_batches(name, compression, damaged, Timestamp::now(), Duration::ZERO);
}

/// Three batches of ten, with timestamps `apart` from `first` on, and twelve bytes of one of them overwritten.
fn write_batches(name: &str, compression: &str, damaged: usize, first: Timestamp, apart: Duration) {
    let kafka = shared();
    let mut config = kafka.config(&[("compression.type", compression), ("batch.num.messages", "10")]);
    let producer: rdkafka::producer::BaseProducer = config.set("linger.ms", "10000").create().unwrap();
    producer.client().fetch_metadata(Some(name), PATIENCE).unwrap();
    for number in 0..30 {
        let (value, time) = (format!("{number:0200}"), (first + apart * (number / 10)).as_millisecond());
        producer.send(BaseRecord::<str, str>::to(name).partition(0).payload(&value).timestamp(time)).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
    // A batch gives its length in bytes 8 to 12, and its records follow a header of 61 bytes.
    let bytes = std::fs::read(kafka.first_segment(name)).unwrap();
    let next =
        |start: usize| start + 12 + u32::from_be_bytes(bytes[start + 8..start + 12].try_into().unwrap()) as usize;
    let start = (0..damaged).fold(0, |start, _| next(start));
    let segment = std::fs::OpenOptions::new().write(true).open(kafka.first_segment(name)).unwrap();
    segment.write_all_at(&[0xff; 12], start as u64 + 81).unwrap();
}

#[test]
fn a_damaged_batch_is_named_and_skipped_whole() {
    let kafka = shared();
    for (name, compression, batch) in [("damaged", "none", 1), ("damaged-gzip", "gzip", 1), ("damaged-last", "none", 2)]
    {
        let (first, next) = (10 * batch as i64, 10 * batch + 10);
        stage(name, compression, batch);
        kafka.commit(name, name, &[first]);
        let document = kafka.laglens("diagnose --window 1s --stale-after 500ms").arg(name).json(0);
        assert_has(&rows(&document)[0], json!({"lag": 30 - first, "backlog": 30 - first, "age_seconds": null}));
        assert_has(&document["groups"][0]["findings"][0], json!({"code": "damaged-batch", "severity": "critical"}));
        let run =
            kafka.laglens("diagnose --window 1s").arg(name).run().says(&format!("offsets {first} to {}", next - 1));
        paste("sh", &format!("{} --execute", run.suggestion())).run().exits(0).says("skipped whole");
        assert_eq!(column(&kafka.laglens("describe").arg(name).json(0), "committed_offset"), json!([next]));
    }
}

#[test]
fn sound_batches_around_a_damaged_one_are_read() {
    let kafka = shared();
    stage("scarred", "none", 1);
    for (group, commit) in [("scarred-before", 9), ("scarred-within", 15), ("scarred-after", 20)] {
        kafka.commit(group, "scarred", &[commit]);
    }
    let document = kafka.laglens("describe scarred-before scarred-within scarred-after").json(0);
    for (name, is_sound) in [("scarred-before", true), ("scarred-within", false), ("scarred-after", true)] {
        let group = group(&document, name);
        assert_eq!(group["partitions"][0]["age_seconds"].is_number(), is_sound, "{group:#}");
        assert_eq!(group["findings"][0]["code"] != "damaged-batch", is_sound, "{group:#}");
    }
}

#[test]
fn a_search_that_ends_in_a_damaged_batch_costs_the_past_only_that_point() {
    let kafka = shared();
    // The past is searched once a second, so this many searches end in each damaged batch.
    let cases = [("damaged-briefly", 1), ("damaged-for-long", 4)];
    for (name, seconds) in cases {
        kafka.stage(name, &[0], &[0]);
        write_batches(name, "gzip", 1, Timestamp::now(), Duration::from_secs(seconds));
        kafka.await_searches(name);
    }
    // The timestamps are checked with a search for 10s ago, which must end past the damage.
    std::thread::sleep(Duration::from_secs(15));

    let document = kafka.laglens("history damaged-briefly").json(0);
    let mut lags = Vec::from_iter(rows(&document)[0]["points"].as_array().unwrap().iter().map(|it| it["lag"].as_i64()));
    assert!(lags.len() >= 10 && lags.is_sorted() && lags[1].is_some(), "{lags:?}");
    assert_eq!(lags.pop(), Some(Some(30)));
    kafka.laglens("history damaged-for-long").run().exits(3).says("a compressed batch is damaged");
}

#[test]
fn a_batch_that_unpacks_past_the_limit_is_refused_in_every_format() {
    let kafka = shared();
    for compression in ["gzip", "lz4", "zstd"] {
        let name = &format!("unpacks-{compression}");
        kafka.create(name, 2, &[("max.message.bytes", "200000000")]);
        let config = kafka.config(&[("compression.type", compression), ("message.max.bytes", "200000000")]);
        let producer: rdkafka::producer::BaseProducer = config.create().unwrap();
        for (partition, bytes) in [(0, 101_000_000), (1, 20_000_000)] {
            producer.send(BaseRecord::<str, [u8]>::to(name).partition(partition).payload(&vec![0; bytes])).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
        kafka.commit(name, name, &[0, 0]);
        let document = kafka.laglens("describe").arg(name).json(0);
        assert_eq!((rows(&document)[0]["age_seconds"].as_f64(), &rows(&document)[0]["lag"]), (None, &json!(1)));
        assert!(rows(&document)[1]["age_seconds"].is_number(), "{document}");
        kafka.laglens("describe").arg(name).run().says("unpacks to over 100 MB").never_says("damaged");
        kafka.delete(name);
    }
}
