//! A web server on loopback, for Prometheus and Alertmanager to call.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::common::*;

pub fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

pub struct WebServer {
    _accepting: Background,
    pub address: String,
}

impl WebServer {
    /// `answer` gets the body of each request, and gives that of the response.
    pub fn start(answer: impl Fn(&[u8]) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        listener.set_nonblocking(true).unwrap();
        // A caller that hangs up tries again by itself.
        let accepting = every(20, move || drop(listener.accept().and_then(|(stream, _)| respond(&stream, &answer))));
        Self { _accepting: accepting, address }
    }
}

fn respond(mut stream: &TcpStream, answer: impl Fn(&[u8]) -> String) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    let mut request = BufReader::new(stream);
    let head = Vec::from_iter(request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    request.read_exact(&mut body)?;
    write!(stream, "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n{}", answer(&body))
}
