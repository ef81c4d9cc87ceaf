//! librdkafka is only a well-behaved consumer and producer, so other clients' requests are written out here.

use std::io::{Read, Write};
use std::net::TcpStream;

use kafka_protocol::records::{Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType};

use super::Cluster;
use crate::common::PATIENCE;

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
        let protocols = [text(protocol_type), int(1), text("range"), int(0)].concat();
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
