//! A forwarder on loopback, as a tunnel or a load balancer is.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Forwarded {
    /// What clients have sent through it.
    pub sent: Vec<u8>,
    pub connections: usize,
    /// While this is set, it accepts each connection and closes it.
    pub has_no_backend: bool,
    clients: Vec<TcpStream>,
}

impl Forwarded {
    /// Closes every connection, and counts anew.
    pub fn cut(&mut self) {
        self.clients.drain(..).for_each(|client| drop(client.shutdown(Shutdown::Both)));
        self.connections = 0;
    }
}

/// Gives its own address, which is in no certificate.
pub fn forward(port: u16) -> (String, Arc<Mutex<Forwarded>>) {
    let (listener, state) = (TcpListener::bind("127.0.0.2:0").unwrap(), Arc::<Mutex<Forwarded>>::default());
    let answer = (listener.local_addr().unwrap().to_string(), state.clone());
    let copy = |mut from: TcpStream, mut to: TcpStream, seen: Arc<Mutex<Forwarded>>| {
        std::thread::spawn(move || {
            let mut buffer = [0; 16_384];
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                seen.lock().unwrap().sent.extend(&buffer[..count]);
                let _ = to.write_all(&buffer[..count]);
            }
            to.shutdown(Shutdown::Both)
        })
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut locked = state.lock().unwrap();
            locked.connections += 1;
            if !locked.has_no_backend
                && let Ok(broker) = TcpStream::connect(("127.0.0.1", port))
            {
                locked.clients.push(client.try_clone().unwrap());
                copy(client.try_clone().unwrap(), broker.try_clone().unwrap(), state.clone());
                copy(broker, client, Arc::default());
            }
        }
    });
    answer
}
