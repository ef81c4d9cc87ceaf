//! Producers and consumers that stage a case, on the mock cluster or a real one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use super::{Laglens, eventually, laglens};

pub const PATIENCE: Duration = Duration::from_secs(60);

pub type Settings<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Clients {
    pub bootstrap: String,
}

impl Clients {
    pub fn laglens(&self, line: &str) -> Laglens {
        laglens(&format!("-b {} {line}", self.bootstrap))
    }

    pub fn config(&self, settings: Settings) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.bootstrap).set("enable.sparse.connections", "false");
        config.set("enable.metrics.push", "false").set_log_level(RDKafkaLogLevel::Emerg);
        for (key, value) in settings {
            config.set(*key, *value);
        }
        config
    }

    pub fn producer(&self, settings: Settings) -> Producer {
        let mut config = self.config(settings);
        config.set("enable.idempotence", "true").set("linger.ms", "1");
        Producer(config.create_with_context(Failures::default()).unwrap())
    }

    /// Writes this many records to each partition, from partition 0 on.
    pub fn fill(&self, topic: &str, counts: &[i64]) {
        let producer = self.producer(&[]);
        (0..).zip(counts).for_each(|(partition, count)| producer.write(topic, partition, *count));
    }

    pub fn consumer(&self, group: &str, settings: Settings) -> BaseConsumer {
        let defaults = [("group.id", group), ("enable.auto.commit", "false"), ("auto.offset.reset", "earliest")];
        self.config(&[&defaults, settings].concat()).create().unwrap()
    }

    /// Commits from partition 0 on, at any offset, in range or not. A negative one is left out.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[i64]) {
        let consumer = self.consumer(group, &[]);
        eventually("a commit", || commit(&consumer, topic, (0..).zip(offsets.iter().copied())));
    }
}

pub fn commit(consumer: &BaseConsumer, topic: &str, offsets: impl IntoIterator<Item = (i32, i64)>) -> bool {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets.into_iter().filter(|(_, offset)| *offset >= 0) {
        list.add_partition_offset(topic, partition, Offset::Offset(offset)).unwrap();
    }
    consumer.commit(&list, CommitMode::Sync).is_ok()
}

#[derive(Default)]
pub struct Failures(AtomicUsize);

impl ClientContext for Failures {}

impl ProducerContext for Failures {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        self.0.fetch_add(result.is_err().into(), Ordering::Relaxed);
    }
}

pub struct Producer(pub BaseProducer<Failures>);

impl Producer {
    pub fn write(&self, topic: &str, partition: i32, count: i64) {
        let keys: Vec<_> = (0..count).map(|number| format!("key-{number}")).collect();
        self.send(keys.iter().map(|key| BaseRecord::to(topic).partition(partition).key(key.as_str()).payload("value")));
    }

    pub fn write_aged(&self, topic: &str, partition: i32, count: i64, age: Duration) {
        let time = (jiff::Timestamp::now() - age).as_millisecond();
        self.send((0..count).map(|_| BaseRecord::to(topic).partition(partition).payload("old").timestamp(time)));
    }

    /// The Java clients of the tests block on this record.
    pub fn write_blocker(&self, topic: &str, partition: i32) {
        self.send([BaseRecord::to(topic).partition(partition).key("key").payload("block")]);
    }

    /// Returns when the broker has them all.
    pub fn send<'a>(&self, records: impl IntoIterator<Item = BaseRecord<'a, str, str>>) {
        for record in records {
            self.0.send(record).map_err(|(error, _)| error).unwrap();
        }
        let started = Instant::now();
        while self.0.in_flight_count() > 0 {
            assert!(started.elapsed() < PATIENCE, "records were not delivered");
            self.0.poll(Duration::from_millis(1));
        }
        assert_eq!(self.0.context().0.load(Ordering::Relaxed), 0, "records were refused");
    }
}

/// Work on a thread, until it is dropped or ten minutes have passed. That outlasts the test of the applications.
pub struct Background {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

pub fn every(millis: u64, mut work: impl FnMut() + Send + 'static) -> Background {
    let stop = Arc::new(AtomicBool::new(false));
    let stopped = stop.clone();
    let thread = std::thread::spawn(move || {
        let started = Instant::now();
        let mut due = started;
        while !stopped.load(Ordering::Relaxed) && started.elapsed() < Duration::from_secs(600) {
            work();
            due += Duration::from_millis(millis);
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    });
    Background { stop, thread: Some(thread) }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        let outcome = self.thread.take().unwrap().join();
        assert!(outcome.is_ok() || std::thread::panicking(), "background work failed");
    }
}
