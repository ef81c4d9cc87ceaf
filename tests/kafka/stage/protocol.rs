//! librdkafka joins only as a well-behaved consumer, so other members' requests are written out here.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::Cluster;
use crate::common::PATIENCE;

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

    /// Sends version 2 of a request, and returns what follows the answer's error code.
    fn exchange(&self, key: u8, body: Vec<u8>) -> Vec<u8> {
        let request = [vec![0, key, 0, 2], int(1), text("worker"), body].concat();
        let mut socket = TcpStream::connect(&self.bootstrap).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(&[int(request.len()), request].concat()).unwrap();
        let mut length = [0; 4];
        socket.read_exact(&mut length).unwrap();
        let mut reply = vec![0; u32::from_be_bytes(length) as usize];
        socket.read_exact(&mut reply).unwrap();
        assert_eq!(reply[8..10], [0, 0], "the error code");
        reply.split_off(10)
    }
}
