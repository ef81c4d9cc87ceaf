//! librdkafka is only a well-behaved consumer and producer, so other clients' requests are written out here.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use kafka_protocol::records::{Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType};

use rdkafka::TopicPartitionList;
use rdkafka::consumer::Consumer;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::Cluster;
use crate::common::{PATIENCE, eventually};

const PRODUCE: u8 = 0;
const OFFSET_COMMIT: u8 = 8;
const JOIN_GROUP: u8 = 11;
const SYNC_GROUP: u8 = 14;

fn text(text: impl AsRef<[u8]>) -> Vec<u8> {
    [&(text.as_ref().len() as i16).to_be_bytes(), text.as_ref()].concat()
}

fn int(number: usize) -> Vec<u8> {
    (number as i32).to_be_bytes().to_vec()
}

impl Cluster {
    /// Becomes the group's only member. The one broker must be the coordinator already.
    pub fn join(&self, group: &str, protocol_type: &str, assignment: &[u8]) {
        self.join_with(group, protocol_type, &[], assignment);
    }

    /// Joins as a consumer of several topics, whose assignor gives out only partition 0 of the first.
    pub fn join_for_one_of(&self, group: &str, topics: &[&str]) {
        let (version, no_user_data) = (vec![0, 0], int(0));
        let subscription = [version.clone(), int(topics.len()), topics.iter().flat_map(text).collect(), int(0)];
        let assignment = [version, int(1), text(topics[0]), int(1), int(0), no_user_data];
        self.join_with(group, "consumer", &subscription.concat(), &assignment.concat());
    }

    fn join_with(&self, group: &str, protocol_type: &str, subscription: &[u8], assignment: &[u8]) {
        let subscription = [int(subscription.len()), subscription.to_vec()].concat();
        let protocols = [text(protocol_type), int(1), text("range"), subscription].concat();
        let joined = self.exchange(JOIN_GROUP, [text(group), int(300_000), int(300_000), text(""), protocols].concat());
        // The generation comes first, then the protocol's name, and then the leader's id, which is ours.
        let (generation, leader) = (joined[..4].to_vec(), &joined[4 + text("range").len()..]);
        let member = text(&leader[2..2 + usize::from(leader[1])]);
        let assignments = [int(1), member.clone(), int(assignment.len()), assignment.to_vec()].concat();
        self.exchange(SYNC_GROUP, [text(group), generation, member, assignments].concat());
    }

    /// Commits on partition 0 as Java's consumer does, and to a group of any id. The one broker must be a coordinator already.
    pub fn commit_with_epoch(&self, group: &str, topic: &str, offset: i64, leader_epoch: usize) {
        let partition = [int(0), offset.to_be_bytes().to_vec(), int(leader_epoch), text("")].concat();
        let no_generation = vec![0xff; 4];
        let reply = self.request(
            OFFSET_COMMIT,
            6,
            [text(group), no_generation, text(""), int(1), text(topic), int(1), partition].concat(),
        );
        assert!(reply.ends_with(&[0, 0]), "the error code");
    }

    /// Writes a transactional record to partition 0 that no coordinator has heard of, as a delayed request once could.
    pub fn hang_transaction(&self, topic: &str, producer_id: i64, timestamp: jiff::Timestamp) {
        let record = Record {
            transactional: true,
            control: false,
            delete_horizon: false,
            partition_leader_epoch: -1,
            producer_id,
            producer_epoch: 0,
            timestamp_type: TimestampType::Creation,
            offset: 0,
            sequence: 0,
            timestamp: timestamp.as_millisecond(),
            key: None,
            value: Some("orphan".into()),
            headers: Default::default(),
        };
        let mut batch = bytes::BytesMut::new();
        let options = RecordEncodeOptions { version: 2, compression: Compression::None };
        RecordBatchEncoder::encode(&mut batch, [&record], &options).unwrap();
        let data = [int(1), text(topic), int(1), int(0), int(batch.len()), batch.to_vec()].concat();
        let reply = self.request(PRODUCE, 7, [text("ghost"), vec![0xff, 0xff], int(30_000), data].concat());
        assert_eq!(reply[12 + text(topic).len()..][..2], [0, 0], "the error code");
    }

    /// Sends version 2 of a request, and returns what follows the answer's error code.
    fn exchange(&self, key: u8, body: Vec<u8>) -> Vec<u8> {
        let mut reply = self.request(key, 2, body);
        assert_eq!(reply[4..6], [0, 0], "the error code");
        reply.split_off(6)
    }

    fn request(&self, key: u8, version: u8, body: Vec<u8>) -> Vec<u8> {
        let request = [vec![0, key, 0, version], int(1), text("worker"), body].concat();
        let mut socket = TcpStream::connect(&self.bootstrap).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(&[int(request.len()), request].concat()).unwrap();
        let mut length = [0; 4];
        socket.read_exact(&mut length).unwrap();
        let mut reply = vec![0; u32::from_be_bytes(length) as usize];
        socket.read_exact(&mut reply).unwrap();
        reply.split_off(4)
    }
}

/// A commit on partition 0 that is to look as if it had been made `ago`.
pub struct PastCommit<'a> {
    pub group: String,
    pub topic: &'a str,
    pub offset: i64,
    pub ago: Duration,
}

impl Cluster {
    /// A broker stamps each commit with its own clock, so these are written to `__consumer_offsets` as records. The
    /// topic must have one partition. The broker is restarted, since it reads that topic only when it starts.
    pub fn back_date(&self, commits: Vec<PastCommit>) {
        self.write_commits(commits, "");
        self.control("stop-broker 1");
        self.control("start-broker 1");
    }

    /// Only writes the records, each with this metadata.
    pub fn write_commits(&self, mut commits: Vec<PastCommit>, metadata: &str) {
        // Asking for a commit makes the broker create the topic.
        let mut any = TopicPartitionList::new();
        any.add_partition(commits[0].topic, 0);
        eventually("a coordinator", || self.consumer("nobody", &[]).committed_offsets(any.clone(), PATIENCE).is_ok());

        // Kafka lets only a client of this name write to its internal topics.
        let producer: BaseProducer = self.config(&[("client.id", "__admin_client")]).create().unwrap();
        commits.sort_by_key(|commit| std::cmp::Reverse(commit.ago));
        for PastCommit { group, topic, offset, ago } in commits {
            let millis = (jiff::Timestamp::now() - ago).as_millisecond();
            let (key_version, value_version, no_epoch) = (vec![0, 1], vec![0, 3], vec![0xff; 4]);
            let key = [key_version, text(group), text(topic), int(0)].concat();
            let value =
                [value_version, offset.to_be_bytes().into(), no_epoch, text(metadata), millis.to_be_bytes().into()]
                    .concat();
            let record = BaseRecord::to("__consumer_offsets").partition(0).key(&key).payload(&value).timestamp(millis);
            producer.send(record).map_err(|(error, _)| error).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    }
}
