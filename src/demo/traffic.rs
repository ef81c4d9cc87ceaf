//! Plays the script: real records and real commits, over loopback.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::script::{GROUPS, Group, TOPICS, Topic};

const TICK: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Traffic {
    cluster: MockCluster<'static, DefaultProducerContext>,
    producer: BaseProducer,
    consumers: Vec<(&'static Group, BaseConsumer)>,
    /// How many records each partition of each topic has been given.
    written: [i64; TOPICS.len()],
    started: Instant,
    pub started_millis: i64,
}

impl Traffic {
    pub fn start() -> Result<Self> {
        let cluster = MockCluster::new(1)?;
        for topic in TOPICS {
            cluster.create_topic(topic.name, topic.partitions, 1)?;
        }
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", cluster.bootstrap_servers()).set("enable.sparse.connections", "false");
        config.set("enable.metrics.push", "false");
        let consumer = |group: &'static Group| Ok((group, config.clone().set("group.id", group.name).create()?));
        let mut traffic = Self {
            consumers: GROUPS.iter().map(consumer).collect::<Result<_>>()?,
            // The mock keeps a limited number of bytes, and returns whole batches.
            producer: config.clone().set("batch.num.messages", "200").set("linger.ms", "1").create()?,
            cluster,
            written: [0; TOPICS.len()],
            started: Instant::now(),
            started_millis: jiff::Timestamp::now().as_millisecond(),
        };
        traffic.tick()?;
        Ok(traffic)
    }

    pub fn bootstrap(&self) -> String {
        self.cluster.bootstrap_servers()
    }

    pub fn run(mut self) {
        loop {
            std::thread::sleep(TICK);
            // A tick that fails is made up for by the next.
            let _ = self.tick();
        }
    }

    fn tick(&mut self) -> Result<()> {
        let seconds = self.started.elapsed().as_secs_f64();
        for (index, topic) in TOPICS.iter().enumerate() {
            while self.written[index] < topic.past + (topic.rate as f64 * seconds) as i64 {
                self.write(topic, self.written[index])?;
                self.written[index] += 1;
            }
        }
        let deadline = Instant::now() + PATIENCE;
        while self.producer.in_flight_count() > 0 && Instant::now() < deadline {
            self.producer.poll(Duration::from_millis(1));
        }
        for (group, consumer) in &self.consumers {
            let index =
                TOPICS.iter().position(|topic| topic.name == group.topic.name).ok_or(anyhow!("no such topic"))?;
            let mut offsets = TopicPartitionList::new();
            for partition in 0..group.topic.partitions {
                let commit = (group.commit)(partition, self.written[index], seconds);
                offsets.add_partition_offset(group.topic.name, partition, Offset::Offset(commit))?;
            }
            consumer.commit(&offsets, CommitMode::Sync)?;
        }
        Ok(())
    }

    fn write(&self, topic: &Topic, offset: i64) -> Result<()> {
        let key = format!("{}-{offset}", topic.name);
        let timestamp = self.started_millis + topic.written_at(offset);
        for partition in 0..topic.partitions {
            let record = BaseRecord::to(topic.name).partition(partition).key(&key).payload("{}").timestamp(timestamp);
            self.producer.send(record).map_err(|(error, _)| error)?;
        }
        Ok(())
    }
}
