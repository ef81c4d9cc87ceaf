//! Made-up checkpoints of Spark jobs, beside a real broker and in a real store with S3's API.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::common::*;
use crate::stage::{free_ports, shared};

/// Gives the files of a job that has read one record in each batch, a second apart. The last began this long ago.
fn files(topic: &str, batches: i64, seconds_ago: i64) -> Vec<(String, String)> {
    let first_at = Timestamp::now().as_millisecond() - 1000 * (seconds_ago + batches - 1);
    let mut files = vec![("sources/0/0".to_owned(), format!("\0v1\n{}", json!({topic: {"0": 0}})))];
    for number in 0..batches {
        let (metadata, offsets) =
            (json!({"batchTimestampMs": first_at + 1000 * number}), json!({topic: {"0": number + 1}}));
        files.push((format!("offsets/{number}"), format!("v1\n{metadata}\n{offsets}")));
        files.push((format!("commits/{number}"), "v1\n{}".to_owned()));
    }
    files
}

fn save(folder: &Path, files: &[(String, String)]) {
    for (name, text) in files {
        std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
}

#[test]
fn a_batch_that_claims_records_from_after_its_time_is_refused() {
    let (kafka, folder) = (shared(), tempfile::tempdir().unwrap());
    let hour = Duration::from_hours(1);
    for (topic, age) in [("read-by-spark", 2 * hour), ("filled-later", hour / 2), ("stamped-ahead", hour / 2)] {
        kafka.create(topic, 1, &[]);
        kafka.producer(&[]).write_aged(topic, 0, 10, age);
        kafka.await_searches(topic);
        save(&folder.path().join(topic), &files(topic, 10, 3600));
    }
    let ahead = (Timestamp::now() + hour / 2).as_millisecond();
    kafka.producer(&[]).send([rdkafka::producer::BaseRecord::to("stamped-ahead").payload("x").timestamp(ahead)]);
    let run = |line: &str, job: &str| kafka.laglens(line).arg("--spark-checkpoint").arg(folder.path().join(job));
    run("wait --for 1s", "read-by-spark").run().exits(0);
    run("wait --for 1s", "filled-later").run().exits(3).says("probably of another cluster");
    assert_has(&run("describe", "filled-later").json(3)["groups"][0], json!({"status": "unknown", "total_lag": null}));
    assert_has(&run("describe", "stamped-ahead").json(0)["groups"][0], json!({"total_lag": 1}));
}

#[test]
fn a_checkpoint_in_s3_gives_the_report_of_the_same_files_in_a_folder() {
    let (kafka, folder, port) = (shared(), tempfile::tempdir().unwrap(), free_ports());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/s3.sh");
    let mut store = Running::start(Command::new(script).arg(folder.path()).arg(port.to_string()));
    kafka.create("in-s3", 1, &[]);
    kafka.producer(&[]).write_aged("in-s3", 0, 1200, Duration::from_hours(1));
    let agent = ureq::config::Config::builder().proxy(None).build().new_agent();
    let put = |path: &str, text: &str| {
        agent.put(format!("http://127.0.0.1:{}/buckets/jobs/{}", port + 1, path.replace(' ', "%20"))).send(text).is_ok()
    };
    eventually("the store", || {
        assert!(store.is_running(), "{}", store.stderr());
        put("first", "file") && get(&format!("127.0.0.1:{port}"), "/jobs/first").0 == 403
    });
    let in_s3 = |line: &str, url: &str| {
        let run = kafka.laglens(line).arg("--spark-checkpoint").arg(url);
        let run = run.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"));
        run.env("AWS_ACCESS_KEY_ID", "reader").env("AWS_SECRET_ACCESS_KEY", "s3-secret")
    };

    // The second needs two pages of a listing, and its last batch is on the first.
    for (job, batches) in [("day=1 of 2", 100), ("long", 1100)] {
        let files = files("in-s3", batches, 600);
        save(&folder.path().join(job), &files);
        assert!(files.iter().all(|(name, text)| put(&format!("spark/{job}/{name}"), text)));
        let of_folder = kafka.laglens("diagnose --since 1h --spark-checkpoint").arg(folder.path().join(job)).json(0);
        let of_s3 = in_s3("diagnose --since 1h", &format!("s3a://jobs/spark/{job}/")).json(0);
        assert_has(&of_s3["groups"][0], json!({"status": "critical", "total_lag": 1200 - batches}));
        for field in ["group", "status", "flags", "last_commit_at", "commit_interval_seconds"] {
            assert_eq!(of_s3["groups"][0][field], of_folder["groups"][0][field], "{field}");
        }
        assert_eq!(column(&of_s3, "committed_offset"), column(&of_folder, "committed_offset"));
        assert_eq!(of_s3["groups"][0]["findings"][0]["cause"], of_folder["groups"][0]["findings"][0]["cause"]);
    }

    let recording = folder.path().join("recording");
    in_s3("describe -v", "s3://jobs/spark/long").arg("--record").arg(&recording).run().exits(0).never_says("s3-secret");
    assert!(!std::fs::read_to_string(recording).unwrap().contains("s3-secret"));
    let check = |url: &str| in_s3("check --max-lag 10000", url);
    check("s3://jobs/spark/long").run().exits(0);
    check("s3://jobs/spark/long").env("AWS_SECRET_ACCESS_KEY", "wrong").run().exits(3).says("refuses the credentials");
    check("s3://jobs/spark/long").env("AWS_ACCESS_KEY_ID", "nobody").run().exits(3).says("refuses the credentials");
    check("s3://absent/spark/long").run().exits(3).says("has no bucket absent");
    check("s3://jobs/spark").run().exits(3).says("checkpointLocation");
}
