//! librdkafka joins only as a consumer, so a Connect worker's request is written by hand.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::Cluster;
use crate::common::PATIENCE;

impl Cluster {
    /// JoinGroup, version 2. The one broker must be the coordinator already.
    pub fn join_as_connect_worker(&self, group: &str) {
        let text = |text: &str| [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat();
        let int = |number: i32| number.to_be_bytes().to_vec();
        let header = [vec![0, 11, 0, 2], int(1), text("worker")];
        let member = [text(group), int(300_000), int(300_000), text("")];
        let protocols = [text("connect"), int(1), text("sessioned"), int(0)];
        let request = [header.concat(), member.concat(), protocols.concat()].concat();

        let mut socket = TcpStream::connect(&self.bootstrap).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(&[int(request.len() as i32), request].concat()).unwrap();
        let mut reply = [0; 14];
        socket.read_exact(&mut reply).unwrap();
        assert_eq!(reply[12..], [0, 0], "the error code");
    }
}
