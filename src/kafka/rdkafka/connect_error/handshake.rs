//! A broker's TLS port hangs up on plaintext, and so do many other servers. A handshake tells which.

use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::Duration;

use openssl::ssl::{HandshakeError, Ssl, SslContext, SslMethod};

/// `None` if that could not be told in time. Nothing is sent but the handshake.
pub fn speaks_tls(address: &str, timeout: Duration) -> Option<bool> {
    let (sender, receiver) = mpsc::channel();
    let address = address.to_owned();
    // On a thread, since a name look-up has no time-out.
    std::thread::spawn(move || sender.send(attempt(&address, timeout)));
    receiver.recv_timeout(timeout).ok()?
}

fn attempt(address: &str, timeout: Duration) -> Option<bool> {
    let socket =
        address.to_socket_addrs().ok()?.find_map(|address| TcpStream::connect_timeout(&address, timeout).ok())?;
    socket.set_read_timeout(Some(timeout)).ok()?;
    let context = SslContext::builder(SslMethod::tls_client()).ok()?.build();
    match Ssl::new(&context).ok()?.connect(socket) {
        Ok(_) => Some(true),
        // It may have gone far enough to ask for a client certificate.
        Err(HandshakeError::Failure(half)) => Some(half.ssl().peer_cert_chain().is_some()),
        Err(_) => None,
    }
}
