//! Checkpoints that Spark wrote, and others in their format.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::json;
use tempfile::TempDir;

use crate::common::*;
use crate::mock::Mock;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/spark");

/// A checkpoint in a folder `job`, which reads the topic `t`.
struct Job(TempDir);

impl Job {
    /// Its batches began ten seconds apart, and have all finished.
    fn new(ends: &[[i64; 2]], seconds_since_last: u64) -> Self {
        let job = Self(tempfile::tempdir().unwrap());
        job.write("sources/0/0", "\0v1\n{\"t\":{\"0\":1,\"1\":2}}", 3600);
        for (number, end) in ends.iter().enumerate() {
            let age = seconds_since_last + 10 * (ends.len() - 1 - number) as u64;
            job.begin(number, *end, age);
            job.write(&format!("commits/{number}"), "v1\n{\"nextBatchWatermarkMs\":0}", age);
        }
        job
    }

    fn begin(&self, number: usize, [first, second]: [i64; 2], age: u64) {
        let millis = jiff::Timestamp::now().as_millisecond() - 1000 * age as i64;
        let text = format!("v1\n{{\"batchTimestampMs\":{millis}}}\n{{\"t\":{{\"0\":{first},\"1\":{second}}}}}");
        self.write(&format!("offsets/{number}"), &text, age);
    }

    /// Like Spark, it writes under another name first.
    fn write(&self, name: &str, text: &str, age: u64) {
        let (path, temporary) = (self.folder().join(name), self.folder().join(".tmp"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&temporary, text).unwrap();
        std::fs::File::open(&temporary).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        std::fs::rename(temporary, path).unwrap();
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("job")
    }

    fn run(&self, mock: &Mock, line: &str) -> Laglens {
        mock.laglens(line).arg("--spark-checkpoint").arg(self.folder())
    }
}

/// Both partitions of `t` have 100 records of this age.
fn aged(seconds: u64) -> Mock {
    let mock = Mock::with(1, &[0, 0], &[0]);
    (0..2).for_each(|partition| mock.producer(&[]).write_aged("t", partition, 100, Duration::from_secs(seconds)));
    mock
}

#[test]
fn spark_4_3_is_read_with_each_trigger_and_a_union() {
    let mock = Mock::with(1, &[0], &[0]);
    mock.cluster.create_topic("orders", 3, 1).unwrap();
    mock.fill("orders", &[18_001, 12_002, 6003]);
    for job in ["real-time", "continuous", "named", "union"] {
        let document = mock.laglens(&format!("describe --no-age --spark-checkpoint {FIXTURES}/{job}")).json(0);
        assert_eq!(column(&document, "lag"), json!([1, 2, 3]), "{job}");
    }
}

#[test]
fn sparks_own_files_give_the_last_finished_batch() {
    let mock = Mock::with(1, &[0], &[0]);
    for (topic, ends) in [("orders", &[3645, 2430, 1215][..]), ("payments", &[6, 5])] {
        mock.cluster.create_topic(topic, ends.len() as i32, 1).unwrap();
        mock.fill(topic, ends);
    }
    let describe = |job: &str| mock.laglens(&format!("describe --no-age --spark-checkpoint {FIXTURES}/{job}"));
    let document = describe("orders").json(0);
    let expected = json!({"group": "spark:orders", "protocol": "spark", "state": null, "member_count": null});
    assert_has(&document["groups"][0], expected);
    assert_eq!(column(&document, "committed_offset"), json!([3645, 2430, 1215]));
    assert_eq!(column(&describe("two-sources").json(0), "committed_offset"), json!([3378, 2252, 1126]));
    assert_eq!(column(&describe("hanging").json(0), "lag"), json!([1, 0]));
    describe("no-kafka").run().exits(3).says("reads no Kafka topic");
}

#[test]
fn before_its_first_batch_has_finished_a_job_is_at_its_starting_offsets() {
    let (mock, job) = (aged(0), Job::new(&[], 0));
    job.begin(0, [100, 100], 1);
    assert_eq!(column(&job.run(&mock, "describe").json(0), "lag"), json!([99, 98]));
}

#[test]
fn a_job_between_batches_is_ok_and_one_that_has_stopped_is_critical() {
    let batches = [[10, 10], [20, 20], [30, 30], [40, 40]];
    let document = Job::new(&batches, 8).run(&aged(8), "describe").json(0);
    assert_has(&document["groups"][0], json!({"status": "ok", "flags": [], "total_lag": 120}));
    Job::new(&[[100, 100]], 7200).run(&aged(7300), "check").run().exits(0);

    let (mock, job) = (aged(100), Job::new(&batches, 100));
    let run = job.run(&mock, "describe").run().exits(0).says("critical. Spark job.").says("no batch for 1m4");
    paste("sh", &run.suggestion()).run().exits(0).says("has begun no batch for 1m4").never_says("member");
    job.run(&mock, "check").run().exits(1);
    job.begin(4, [100, 100], 95);
    job.run(&mock, "diagnose").run().exits(0).says("Batch 4 began 1m3").never_says("reset-offsets");
}

#[test]
fn a_copy_with_new_file_times_is_dated_by_its_batches() {
    let (mock, job) = (aged(600), Job::new(&[[10, 10], [20, 20], [30, 30]], 600));
    for name in ["offsets/2", "commits/2"] {
        job.write(name, &std::fs::read_to_string(job.folder().join(name)).unwrap().replace('\n', "\r\n"), 0);
    }
    job.run(&mock, "describe").run().exits(0).says("no batch for 10m").says("If the folder is a copy");
}

#[test]
fn a_recording_keeps_the_job_and_its_unfinished_batch() {
    let (mock, job) = (aged(300), Job::new(&[[10, 10], [20, 20], [30, 30]], 300));
    job.begin(3, [100, 100], 290);
    let recording = job.0.path().join("recording");
    let live = job.run(&mock, "diagnose").arg("--record").arg(&recording).json(0);
    let replayed = laglens("diagnose spark:job --replay").arg(&recording).json(0);
    for field in ["status", "protocol", "last_commit_at"] {
        assert_eq!(replayed["groups"][0][field], live["groups"][0][field]);
    }
    assert_eq!(replayed["groups"][0]["findings"][0]["summary"], live["groups"][0]["findings"][0]["summary"]);
}

#[test]
fn offsets_outside_the_log_get_no_advice_to_reset() {
    let run = Job::new(&[[500, 10]], 1).run(&aged(0), "diagnose").run().exits(0);
    run.says("negative-lag (critical)").says("another cluster").never_says("reset");
}

#[test]
fn a_job_may_write_and_delete_files_meanwhile() {
    let (mock, job) = (aged(60), std::sync::Arc::new(Job::new(&[[1, 1]; 20], 0)));
    let (running, mut number) = (job.clone(), 20);
    let _batches = every(20, move || {
        running.begin(number, [50, 50], 0);
        running.write(&format!("commits/{number}"), "v1\n{}", 0);
        for folder in ["offsets", "commits"] {
            std::fs::remove_file(running.folder().join(format!("{folder}/{}", number - 20))).unwrap();
        }
        number += 1;
    });
    for _ in 0..10 {
        let document = job.run(&mock, "describe --since 1m").json(0);
        assert!(document["groups"][0]["last_commit_at"].is_string(), "{document:#}");
    }
}

#[test]
fn bad_input_is_an_error_and_never_a_lag() {
    let mock = aged(0);
    let head = "v1\n{\"batchTimestampMs\":1}";
    for (name, text, error) in [
        ("offsets/1", "v3\n{}\n0:{}", "version 3 of Spark's format"),
        ("offsets/1", "v2\n{\"batchTimestampMs\":1}\nshop", "cut off"),
        ("offsets/1", &format!("{head}\n{{\"t\":{{\"0\":10,\"1\":1"), "cut off"),
        ("offsets/1", head, "cut off"),
        ("offsets/1", "", "cut off"),
        ("offsets/2", head, "cut off"),
        ("sources/1/0", "\0v1\n{}", "lacks one of the job's sources"),
        ("offsets/1", "dear\ndiary", "no file of a Spark checkpoint"),
        ("offsets/1", &format!("{head}\n{{\"t\":{{\"0\":-2}}}}"), "that Kafka cannot have"),
        ("offsets/1", &format!("{head}\n{{\"elsewhere\":{{\"0\":2}}}}"), "this cluster has no such topic"),
        ("offsets/1", &" ".repeat(5 << 20), "larger than 4 MB"),
    ] {
        let job = Job::new(&[[100, 100], [100, 100]], 60);
        job.write(name, text, 60);
        let document = job.run(&mock, "check --json").run().exits(3).says(error).json();
        assert_has(&document["groups"][0], json!({"status": "unknown", "total_lag": null}));
    }
    let job = Job::new(&[[100, 100], [100, 100]], 60);
    job.run(&mock, "describe --topic other").run().exits(3).says("no partition");
    job.run(&mock, "--describe").run().exits(2).says("Add -o table");
    mock.laglens("describe --spark-checkpoint").arg(job.0.path()).run().exits(2).says("no Spark checkpoint");
    mock.laglens("describe --spark-checkpoint gs://bucket/job").run().exits(2).says("Mount the checkpoint");
    std::fs::remove_dir_all(job.folder().join("commits")).unwrap();
    job.run(&mock, "wait --for 1s").run().exits(3).says("which batch finished last");
}

#[test]
fn the_commands_that_write_refuse_a_job() {
    let (mock, job) = (aged(0), Job::new(&[[1, 1]], 0));
    for line in ["reset-offsets --all-topics --to-latest", "delete-offsets --topic t", "delete-group"] {
        job.run(&mock, &format!("{line} --execute")).run().exits(2).says("only reads the offsets of Spark jobs");
    }
}

#[test]
fn limits_metrics_and_watch_take_a_job_as_any_group() {
    let (mock, job) = (aged(300), Job::new(&[[10, 10], [20, 20], [30, 30]], 300));
    let limits = job.0.path().join("limits.toml");
    std::fs::write(&limits, "[[groups]]\nmatch = '^spark:job$'\nmax-age = '1h'").unwrap();
    job.run(&mock, "check").run().exits(1);
    job.run(&mock, "check").arg("--limits").arg(limits).run().exits(0);
    let metrics = job.run(&mock, "describe -o prometheus").run().exits(0).never_says("kafka_consumergroup_members{");
    metrics.says(r#"kafka_consumergroup_lag{consumergroup="spark:job",topic="t",partition="0"} 70"#);
    let samples = job.run(&mock, "watch --count 2 --interval 100ms --json").run().exits(0).stdout;
    assert_eq!(Vec::from_iter(samples.lines().map(|it| document(it)["groups"][0]["status"].clone())), ["critical"; 2]);
}

#[test]
fn a_real_time_job_is_ok_through_its_batch_and_critical_after_three() {
    // A real batch runs a little over its five minutes, which is also the age at which a record is stale.
    const BATCH: u64 = 301;
    for (batches, seconds, status) in [
        (0, 290, "ok"),
        (1, 0, "ok"),
        (3, 0, "ok"),
        (1, 305, "ok"),
        (3, 20, "ok"),
        (3, 305, "ok"),
        (3, 500, "warning"),
        (3, 910, "critical"),
    ] {
        let job = Job::new(&[], 0);
        std::fs::create_dir(job.folder().join("offsets")).unwrap();
        job.write("sources/0/0", "\0v1\n{\"t\":{\"0\":1,\"1\":2}}", seconds + BATCH * batches);
        for number in 0..batches {
            let age = seconds + BATCH * (batches - 1 - number);
            job.begin(number as usize, [10 * (number as i64 + 1); 2], age + BATCH);
            let name = format!("offsets/{number}");
            job.write(&name, &std::fs::read_to_string(job.folder().join(&name)).unwrap(), age);
            job.write(&format!("commits/{number}"), "v1\n{}", age);
        }
        let (mock, recording) = (aged(seconds), job.0.path().join("recording"));
        let run = job.run(&mock, "diagnose --json").arg("--record").arg(&recording).run().exits(0);
        assert_eq!(run.json()["groups"][0]["status"], status, "{batches} batches, {seconds}s: {run}");
        assert_eq!(laglens("groups --replay").arg(&recording).json(0)["groups"][0]["status"], status);
        if batches > 0 && seconds == 0 {
            std::fs::remove_file(job.folder().join(format!("commits/{}", batches - 1))).unwrap();
            let before_the_commit = job.run(&aged(BATCH), "groups").json(0);
            assert_eq!(before_the_commit["groups"][0]["status"], "ok", "{batches} batches");
        }
    }
}

/// Replaces the offsets of each batch with these lines, given the line that it had.
fn with_lines(job: Job, lines: impl Fn(&str) -> String) -> Job {
    for entry in std::fs::read_dir(job.folder().join("offsets")).unwrap().map(Result::unwrap) {
        let (text, time) =
            (std::fs::read_to_string(entry.path()).unwrap(), entry.metadata().unwrap().modified().unwrap());
        let (head, line) = text.rsplit_once('\n').unwrap();
        std::fs::write(entry.path(), format!("{head}\n{}", lines(line))).unwrap();
        std::fs::File::open(entry.path()).unwrap().set_modified(time).unwrap();
    }
    job
}

#[test]
fn a_dead_job_with_a_union_is_critical() {
    let job = with_lines(Job::new(&[[10, 10], [20, 20], [30, 30]], 100), |line| format!("{line}\n{line}"));
    job.run(&aged(100), "diagnose")
        .run()
        .exits(0)
        .says("consumer-stopped (critical)")
        .says("asyncProgressTrackingEnabled");
}

#[test]
fn two_sources_of_one_topic_must_be_close_together() {
    let (mock, batches) = (aged(0), [[10, 10], [50, 50], [90, 90]]);
    let close = with_lines(Job::new(&batches, 0), |line| format!("{}\n{line}", line.replace("90", "92")));
    assert_eq!(column(&close.run(&mock, "describe").json(0), "lag"), json!([10, 10]));
    let apart = with_lines(Job::new(&batches, 0), |line| format!("{line}\n{}", line.replace("90", "60")));
    let document = apart.run(&mock, "describe --json").run().exits(3).says("two clusters").json();
    assert_eq!(column(&document, "lag"), json!([null, null]));
}

#[test]
fn a_source_without_an_offset_has_no_commit_yet() {
    let (mock, job) = (aged(0), with_lines(Job::new(&[[1, 1]], 0), |_| "-\n7".to_owned()));
    assert_eq!(column(&job.run(&mock, "describe").json(0), "flags"), json!([["no-commit"], ["no-commit"]]));
    std::fs::remove_dir_all(job.folder().join("sources")).unwrap();
    job.run(&mock, "describe").run().exits(3).says("no commit yet");
}

#[test]
fn a_mount_that_hangs_ends_with_the_time_out_and_holds_up_no_other_job() {
    let (mock, hanging, other) = (aged(0), Job::new(&[[1, 1]], 0), Job::new(&[[60, 70]], 0));
    let file = hanging.folder().join("offsets/0");
    std::fs::remove_file(&file).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(file).status().unwrap().success());
    let run = hanging.run(&mock, "describe --json --timeout 4s");
    let run = run.arg(format!("--spark-checkpoint=z={}", other.folder().display())).run().exits(3);
    assert_eq!(group(&run.says("could not be read in time").json(), "z")["total_lag"], 70);
}
