//! Just enough HTTP for a scraper: GET, one request a connection, and limits on everything.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MOST_CONNECTIONS: usize = 128;
const LONGEST_REQUEST: usize = 16 * 1024;
const TO_ASK: Duration = Duration::from_secs(5);
const TO_READ: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Response {
    pub status: &'static str,
    pub body: Arc<Vec<u8>>,
}

impl Response {
    pub fn text(status: &'static str, line: &str) -> Self {
        Self { status, body: format!("{line}\n").into_bytes().into() }
    }
}

/// Each connection has a thread, so that a slow client holds up no other.
pub fn serve(listener: TcpListener, page: impl Fn(&str) -> Response + Send + Sync + 'static) {
    let page = Arc::new(page);
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            match socket {
                Ok(socket) if Arc::strong_count(&page) <= MOST_CONNECTIONS => {
                    let page = page.clone();
                    let _ = std::thread::Builder::new().spawn(move || answer(socket, &*page));
                }
                Ok(_) => {}
                // Out of file descriptors, most likely.
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    });
}

fn answer(mut socket: TcpStream, page: &impl Fn(&str) -> Response) -> io::Result<()> {
    let started = Instant::now();
    // A time-out of zero is an error, which ends the connection.
    let left = |limit: Duration| Some(limit.saturating_sub(started.elapsed()));
    let (mut buffer, mut length) = (vec![0; LONGEST_REQUEST], 0);
    let (response, with_body) = loop {
        socket.set_read_timeout(left(TO_ASK))?;
        let count = socket.read(&mut buffer[length..])?;
        length += count;
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        match (request.parse(&buffer[..length]), request.method) {
            (Ok(httparse::Status::Partial), _) if count > 0 => {}
            (Ok(httparse::Status::Complete(_)), Some(method @ ("GET" | "HEAD"))) => {
                break (
                    page(request.path.and_then(|path| path.split('?').next()).unwrap_or_default()),
                    method == "GET",
                );
            }
            (Ok(httparse::Status::Complete(_)), _) => {
                break (Response::text("405 Method Not Allowed", "use GET"), true);
            }
            _ => break (Response::text("400 Bad Request", "this is not an HTTP request"), true),
        }
    };
    let Response { status, body } = response;
    let kind = "text/plain; version=0.0.4; charset=utf-8";
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
        body.len()
    );
    for part in [head.as_bytes()].into_iter().chain(body.chunks(64 * 1024).filter(|_| with_body)) {
        socket.set_write_timeout(left(TO_READ))?;
        socket.write_all(part)?;
    }
    Ok(())
}
