//! Runs the applications in `tests/kafka/applications/`, and their members that use librdkafka.

use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use rdkafka::{Message, TopicPartitionList};

use super::Cluster;
use crate::common::*;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/applications");

/// The group, the milliseconds that a record takes, and the partition that it pauses for good.
const LIBRDKAFKA_MEMBERS: &[(&str, u64, Option<i32>)] = &[
    ("librdkafka-steady", 1, None),
    ("librdkafka-steady", 1, None),
    ("librdkafka-replay", 6, None),
    ("librdkafka-paused", 1, Some(1)),
    ("librdkafka-bursts", 30, None),
    ("librdkafka-slow", 2, None),
    ("librdkafka-slow", 55, None),
];

/// They stop when this is dropped.
pub struct Applications {
    pub java: Running,
    _members: Vec<Background>,
}

impl Cluster {
    pub fn applications(&self) -> Applications {
        let java = self.stage_set("applications");
        let members = LIBRDKAFKA_MEMBERS.iter().map(|&(group, millis, paused)| self.librdkafka(group, millis, paused));
        Applications { java, _members: members.collect() }
    }

    /// Starts one of the sets that `Stage.java` names.
    pub fn stage_set(&self, set: &str) -> Running {
        self.java("Stage", &[&self.data().display().to_string(), set])
    }

    /// Starts streams, share and transactional clients. `Kinds.java` says how to name them.
    pub fn clients(&self, clients: &str) -> Running {
        self.java("Kinds", &clients.split(' ').collect::<Vec<_>>())
    }

    fn java(&self, class: &str, arguments: &[&str]) -> Running {
        static CLASS_PATH: OnceLock<String> = OnceLock::new();
        let class_path = CLASS_PATH.get_or_init(|| {
            let (classes, jars) =
                (concat!(env!("CARGO_TARGET_TMPDIR"), "/classes"), format!("{}/*", Self::newest_jars()));
            let sources = std::fs::read_dir(SOURCES).unwrap().map(|entry| entry.unwrap().path());
            let mut compile = Command::new("javac");
            compile.args(["-Xlint:all,-path,-processing", "-Werror", "-cp", &jars, "-d", classes]);
            Running::start(compile.args(sources.filter(|path| path.extension() == Some("java".as_ref()))))
                .finish()
                .exits(0);
            format!("{jars}:{classes}")
        });
        let mut run = Command::new("java");
        run.args([
            "-Xmx2g",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            class_path,
            &format!("applications.{class}"),
            &self.bootstrap,
        ]);
        let mut java = Running::start(run.args(arguments));
        eventually("the applications' start", || {
            assert!(java.is_running(), "{}", java.stderr());
            java.stdout().contains("started")
        });
        java
    }

    /// A consumer that commits automatically, as librdkafka's does by default.
    fn librdkafka(&self, group: &'static str, millis: u64, paused: Option<i32>) -> Background {
        let consumer = self.consumer(group, &[("enable.auto.commit", "true")]);
        consumer.subscribe(&[group]).unwrap();
        every(0, move || {
            let started = Instant::now();
            let Some(Ok(record)) = consumer.poll(Duration::from_millis(200)) else { return };
            if Some(record.partition()) == paused && record.offset() >= 30 {
                let mut list = TopicPartitionList::new();
                list.add_partition(group, record.partition());
                consumer.pause(&list).unwrap();
            }
            std::thread::sleep(Duration::from_millis(millis).saturating_sub(started.elapsed()));
        })
    }
}
