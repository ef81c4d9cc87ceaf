//! Topics.

use pollster::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::{Offset, TopicPartitionList};

use super::Cluster;
use crate::common::{PATIENCE, Settings, eventually};

impl Cluster {
    fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.config(&[]).create().unwrap()
    }

    /// A topic with these log ends, and a group of the same name with these commits.
    pub fn stage(&self, name: &str, ends: &[i64], commits: &[i64]) {
        self.create(name, ends.len() as i32, &[]);
        self.fill(name, ends);
        self.commit(name, name, commits);
    }

    pub fn create(&self, topic: &str, partitions: i32, settings: Settings) {
        let mut config = settings.to_vec();
        // A compacted topic cannot be tiered.
        if self.is_tiered() && !settings.contains(&("cleanup.policy", "compact")) {
            config.push(("remote.storage.enable", "true"));
        }
        self.add(NewTopic { config, ..NewTopic::new(topic, partitions, TopicReplication::Fixed(1)) });
    }

    /// With these replicas for each partition, the leader first.
    pub fn place(&self, topic: &str, replicas: &[&[i32]]) {
        self.add(NewTopic::new(topic, replicas.len() as i32, TopicReplication::Variable(replicas)));
    }

    pub fn widen(&self, topic: &str, partitions: i32) {
        let wider = NewPartitions::new(topic, partitions as usize);
        block_on(self.admin().create_partitions([&wider], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.await_partitions(topic, partitions);
    }

    pub fn delete(&self, topic: &str) {
        block_on(self.admin().delete_topics(&[topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.await_partitions(topic, 0);
    }

    fn add(&self, topic: NewTopic) {
        block_on(self.admin().create_topics([&topic], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.await_partitions(topic.name, topic.num_partitions);
    }

    fn await_partitions(&self, topic: &str, count: i32) {
        eventually("the topic's partitions", || self.partition_count(topic) == count);
    }

    /// A broker refuses to search a new topic by time until it has loaded its tiered storage.
    pub fn await_searches(&self, topic: &str) {
        eventually("a search by time", || self.laglens("topic --at 1h").arg(topic).run().code == Some(0));
    }

    /// Those with a leader. Asks for all topics, since to name one would create it.
    pub fn partition_count(&self, topic: &str) -> i32 {
        let metadata = self.admin().inner().fetch_metadata(None, PATIENCE).unwrap();
        let found = metadata.topics().iter().filter(|found| found.name() == topic);
        found.flat_map(|found| found.partitions()).filter(|partition| partition.leader() >= 0).count() as i32
    }

    pub fn delete_records(&self, topic: &str, partition: i32, before: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(topic, partition, Offset::Offset(before)).unwrap();
        let cut = block_on(self.admin().delete_records(&list, &AdminOptions::new())).unwrap();
        assert_eq!(cut.elements()[0].offset(), Offset::Offset(before));
    }
}
