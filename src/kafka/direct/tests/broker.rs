//! The client against a broker that misbehaves.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiVersionsResponse, ListGroupsResponse};

use super::messages::bytes_of;
use crate::config::Settings;
use crate::kafka::api::{Broker, Delivery, ListGroups, Request};
use crate::kafka::direct::{Direct, Host};
use crate::trace::Trace;

impl Host for String {
    fn address(&self, _: i32) -> Option<String> {
        Some(self.clone())
    }

    fn wake(&self) {}
}

/// Gives the next request's correlation id.
fn next_request(socket: &mut TcpStream) -> Option<Vec<u8>> {
    let mut size = [0; 4];
    socket.read_exact(&mut size).ok()?;
    let mut request = vec![0; u32::from_be_bytes(size) as usize];
    socket.read_exact(&mut request).ok().map(|()| request[4..8].to_vec())
}

fn frame(id: Vec<u8>, body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes()[..], &id, body].concat()
}

/// The broker speaks ListGroups up to `newest`. It answers once on each connection, through `damage`, and hangs up.
fn client(newest: i16, timeout: Duration, damage: fn(&mut Vec<u8>)) -> Direct {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let versions = ApiVersionsResponse::default()
        .with_api_keys(vec![ApiVersion::default().with_api_key(16).with_max_version(newest)]);
    let serve = move |mut socket: TcpStream| {
        let greeting = frame(next_request(&mut socket)?, &bytes_of(&versions, 0));
        socket.write_all(&greeting).ok()?;
        let mut list =
            frame(next_request(&mut socket)?, &[&[0], &bytes_of(&ListGroupsResponse::default(), 5)[..]].concat());
        damage(&mut list);
        socket.write_all(&list).ok()
    };
    std::thread::spawn(move || listener.incoming().take(3).flatten().filter_map(serve).count());
    let settings =
        Settings { allows_direct: true, ..Settings::for_demo(address.clone(), Some(timeout), Trace::default()) };
    Direct::new(&settings, None, Arc::default(), Arc::new(address)).unwrap()
}

const LONG: Duration = Duration::from_secs(3600);

pub fn list(client: &mut Direct) -> Delivery {
    client.send(1, 1, &ListGroups.into_any());
    let mut polls = (0..60_000).inspect(|_| std::thread::sleep(Duration::from_millis(1)));
    polls.find_map(|_| client.poll()).expect("a delivery").1
}

#[test]
fn a_connection_that_the_broker_closed_is_made_anew() {
    let mut client = client(5, LONG, |_| {});
    (0..3).for_each(|_| assert!(matches!(list(&mut client), Delivery::Response(Ok(_)))));
}

#[test]
fn a_garbled_cut_or_oversized_response_leaves_the_broker_to_librdkafka() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        |frame| frame[7] ^= 1,
        |frame| frame[15] = 0x7f,
        |frame| frame.truncate(10),
        |frame| frame[..4].copy_from_slice(&99_000_000_u32.to_be_bytes()),
        |frame| frame[..4].fill(0xff),
    ];
    for damage in damages {
        let mut client = client(5, LONG, damage);
        assert!(matches!(list(&mut client), Delivery::Declined));
        // The broker is now left to librdkafka, so the next request is declined without a new attempt.
        client.send(2, 1, &ListGroups.into_any());
        assert!(client.workers.is_empty() && matches!(client.poll(), Some((2, Delivery::Declined))));
    }
}

#[test]
fn an_old_or_silent_broker_is_left_to_librdkafka() {
    assert!(matches!(list(&mut client(3, LONG, |_| {})), Delivery::Declined));
    let mut silent = client(5, Duration::from_secs(1), |_| std::thread::sleep(Duration::from_secs(120)));
    assert!(matches!(list(&mut silent), Delivery::Declined));
}

#[test]
fn a_broker_that_has_moved_is_not_asked_at_its_old_address() {
    let mut client = client(5, LONG, |_| {});
    assert!(matches!(list(&mut client), Delivery::Response(Ok(_))));
    let new = TcpListener::bind("127.0.0.1:0").unwrap();
    client.set_brokers(&[Broker { id: 1, address: Some(new.local_addr().unwrap().to_string()) }]);
    std::thread::spawn(move || drop(new.accept()));
    assert!(matches!(list(&mut client), Delivery::Declined));
}
